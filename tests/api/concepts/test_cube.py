import json
import re
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import vl_convert
from click.testing import CliRunner

import tablesurvey
from tablesurvey import InputError
from tablesurvey.commands.concepts import cube as cube_command

STATES = {"Austin": "Texas", "Dallas": "Texas", "Albany": "New York", "New York": "New York"}
STATES |= {"Fresno": "California", "Oakland": "California"}


@pytest.fixture(scope="module")
def orders():
    random = np.random.default_rng(0)
    cities = random.choice(list(STATES), 400)
    return pl.DataFrame(
        {
            "city": cities,
            "state": [STATES[city] for city in cities],
            "item": random.choice(["desk", "lamp", "<b>pen</b>"], 400),
            "day": [date(2020, 1, 1) + timedelta(int(i)) for i in random.integers(0, 700, 400)],
            "price": random.gamma(2, 40, 400).round(2),
        }
    )


def test_cells_and_aggregates_are_those_of_a_group_by(orders):
    cube = tablesurvey.cube(orders, "city", "item", aggregates=["sum:price", "mean:price"])
    cells = cube.roll_up("city").to_polars()
    expected = (
        orders.group_by("state", "item")
        .agg(pl.len(), total=pl.sum("price"), mean=pl.mean("price"))
        .sort("state", "item")
    )
    assert cells[:, :3].rows() == expected[:, :3].rows()
    assert cells[:, 3:].to_numpy() == pytest.approx(expected[:, 3:].to_numpy())


def test_drilling_down_undoes_rolling_up(orders):
    cube = tablesurvey.cube(orders, "day:month", "item")
    assert cube.roll_up("day").levels[0] == ("day", "quarter")
    assert cube.roll_up("day:year").drill_down("day").drill_down("day").to_dict() == cube.to_dict()


def test_a_dimension_goes_at_its_top_and_comes_back_by_drilling_down(orders):
    whole = tablesurvey.cube(orders, "item").roll_up("item")
    assert (whole.levels, whole.to_polars().rows()) == ([], [(400,)])
    assert whole.drill_down("item").levels == [("item", "item")]


def test_drilling_below_a_column_goes_down_its_chain(orders):
    assert tablesurvey.cube(orders, "state").drill_down("state").levels == [("city", "city")]


def test_a_slice_fixes_a_dimension_and_drops_it(orders):
    sliced = tablesurvey.cube(orders, "state", "item").slice("item", "lamp")
    assert sliced.levels == [("state", "state")]
    assert sliced.total == orders.filter(item="lamp").height


def test_a_dice_takes_concepts_of_any_level(orders):
    diced = tablesurvey.cube(orders, "city").dice({"city": ["Texas", "New York"], "day": 2021})
    expected = orders.filter(
        pl.col("city").is_in(["Austin", "Dallas", "New York"]), pl.col("day").dt.year() == 2021
    )
    assert dict(diced.to_polars().rows()) == dict(expected["city"].value_counts().rows())


def test_a_dice_that_leaves_nothing_is_an_empty_cube(orders):
    empty = tablesurvey.cube(orders, "city", "item").dice({"city": "Austin", "state": "New York"})
    assert (empty.total, empty.to_dict()["cells"]) == (0, [])
    assert re.search(r"\b0 rows in all", str(empty))


def test_pivoting_transposes_the_crosstab_and_swaps_t_with_d(orders):
    cube = tablesurvey.cube(orders, "state", "day:year")
    before, after = cube.crosstab().to_dict(), cube.pivot().crosstab().to_dict()
    assert np.array(after["count"]).T.tolist() == before["count"]
    assert np.array(after["t"]).T.tolist() == before["d"]


@pytest.mark.parametrize(
    ("operation", "name", "message"),
    [
        ("roll_up", "item", "dimensions are 'day'"),
        ("roll_up", "day:month", "Drill down to it"),
        ("drill_down", "day:year", "Roll up to it"),
    ],
)
def test_an_impossible_move_is_refused(orders, operation, name, message):
    with pytest.raises(InputError, match=message):
        getattr(tablesurvey.cube(orders, "day:quarter"), operation)(name)


def test_the_command_line_gives_what_python_does(orders, tmp_path):
    orders.write_parquet(tmp_path / "orders.parquet")
    options = "--rows city --columns item --roll-up city --drill-down day --slice day=2020 --pivot"
    arguments = [str(tmp_path / "orders.parquet"), *options.split(), "--dice", "item=desk"]
    result = CliRunner().invoke(cube_command, [*arguments, "--json"], catch_exceptions=False)
    cube = tablesurvey.cube(orders, "city", "item").roll_up("city").drill_down("day")
    expected = cube.slice("day", "2020").dice({"item": "desk"}).pivot()
    assert json.loads(result.stdout) == expected.to_dict()


def test_charts_draw_the_users_text_as_text(orders):
    answer = tablesurvey.compare_classes(orders, "state", attributes=["item", "day:year"])
    for chart in (answer.bar_chart(), answer.pie_chart("item"), answer.tree(prune=False).chart()):
        drawn = vl_convert.vegalite_to_svg(chart.to_json())
        assert "&lt;b&gt;pen" in drawn and "California" in drawn


def test_control_characters_do_not_reach_the_terminal():
    printed = str(tablesurvey.cube(pl.DataFrame({"x": ["\x1b[2Ja", "b\nc"] * 2}), "x"))
    assert "\x1b" not in printed and "b c" in printed


def test_a_flag_is_sliced_by_the_words_of_its_file(tmp_path):
    (path := tmp_path / "kunden.csv").write_text("aktiv,ort\nja,Ulm\nja,Bonn\nnein,Ulm\nja,Ulm\n")
    sliced = tablesurvey.cube(path, rows="ort").slice("aktiv", "ja")
    assert sliced.to_polars()["count"].to_list() == [1, 2]


def test_a_chart_is_saved_but_never_over_the_source(tmp_path):
    (source := tmp_path / "rows.json").write_text(rows := '[{"size": "S"}, {"size": "L"}]')

    def save(name):
        options = ["--rows", "size", "--bar-chart", str(tmp_path / name)]
        return CliRunner().invoke(cube_command, [str(source), *options])

    assert save("bars.json").exit_code == 0
    assert "vega-lite" in (tmp_path / "bars.json").read_text()
    assert "is the source" in str(save("rows.json").exception)
    assert source.read_text() == rows
