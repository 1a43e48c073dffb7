"""Calendar levels, measures in the pivot, and DMQL's comparisons, against Polars."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import tablesurvey
from tablesurvey.tasks.outcomes import InputError

RNG = np.random.default_rng(0)
SALES = pl.DataFrame(
    {
        "at": [datetime(2024, 1, 1) + timedelta(hours=int(h)) for h in RNG.integers(0, 5000, 400)],
        "year": RNG.integers(1990, 2020, 400),
        "shop": RNG.choice(["web", "mall"], 400),
        "size": RNG.choice(["big", "small"], 400),
        "price": RNG.integers(1, 90, 400),
        "n": RNG.integers(1, 4, 400),
    }
)
PRICE = pl.col("price")
MEASURES = {
    "min": PRICE.min(),
    "max": PRICE.max(),
    "median": PRICE.median(),
    "distinct": PRICE.n_unique(),
}


def test_timestamps_have_weekdays_and_hours():
    cells = tablesurvey.cube(SALES, "weekday", "at:hour").to_polars()
    names = pl.col("at").dt.strftime("%A").alias("day"), pl.col("at").dt.strftime("%Hh")
    assert set(cells.rows()) == set(SALES.group_by(names).len().rows())
    assert cells.row(0)[0] == "Monday"
    by_month = tablesurvey.cube(SALES, "at:month").drill_down("at:weekday")
    assert by_month.levels == [("at", "month"), ("at", "weekday")]


def test_years_stay_years():
    assert tablesurvey.cube(SALES, "year").to_polars().height == SALES["year"].n_unique()


@pytest.mark.parametrize("function", MEASURES)
def test_a_weighted_measure_fills_the_pivot_and_its_margins(function):
    cube = tablesurvey.cube(SALES, "shop", "size", aggregates=f"{function}:price", weight="n")
    copies = SALES.with_columns(n=pl.int_ranges("n")).explode("n")
    expected = [
        [
            copies.filter(pl.col("shop").is_in(shop), pl.col("size").is_in(size))
            .select(MEASURES[function])
            .item()
            for size in (["big"], ["small"], ["big", "small"])
        ]
        for shop in (["mall"], ["web"], ["mall", "web"])
    ]
    assert cube.to_dict()["pivots"][0]["values"] == expected
    line = next(line for line in str(cube).splitlines() if line.startswith("web"))
    assert [*map(float, line.split()[1:])] == expected[1]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("price > 70", PRICE > 70),
        (
            "price between 10 and 20 and size = big",
            PRICE.is_between(10, 20) & (pl.col("size") == "big"),
        ),
        ("size <> 'big' and price <= 1.5e1", (pl.col("size") != "big") & (PRICE <= 15)),
        ("at >= 2024-05-01", pl.col("at") >= datetime(2024, 5, 1)),
    ],
)
def test_dmql_compares_and_analyzes(condition, expected):
    query = f"""use database shops mine characteristics in relevance to shop from sales
        where {condition} analyze sum(price), count%, count(distinct year)"""
    found = tablesurvey.mine(query, SALES).to_polars()
    by_shop = (
        SALES.filter(expected).group_by("shop").agg(pl.len(), PRICE.sum(), pl.n_unique("year"))
    )
    assert set(found.select("shop", "count", "sum:price", "distinct:year").rows()) == set(
        by_shop.rows()
    )


def test_words_cannot_be_compared_as_numbers():
    with pytest.raises(InputError, match="'size' holds no numbers or dates"):
        tablesurvey.mine("mine characteristics in relevance to shop from t where size > 3", SALES)
