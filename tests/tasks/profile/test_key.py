"""The key is the one that the table was built with, and never a lucky measurement."""

from itertools import product

import numpy as np
import polars as pl
import pytest

from tablesurvey.reports.words.alerts import alert_text
from tablesurvey.tasks import ingest, profile
from tablesurvey.tasks.sample import draw_sample


def examine(frame):
    table = ingest.read_table(frame)
    sample = draw_sample(table)
    found = profile.profile_table(table, sample)
    alerts = profile.find_alerts(table, sample, found, profile.associate(sample))
    return found, {alert.kind: str(alert_text(alert)) for alert in alerts}


def grid(**levels):
    frame = pl.DataFrame(list(product(*levels.values())), schema=list(levels), orient="row")
    rng = np.random.default_rng(0)
    return frame.with_columns(
        price=rng.normal(size=frame.height),
        population=rng.choice(10**7, frame.height, replace=False),
        colour=rng.choice(["red", "green", "blue"], frame.height),
    )


PANEL = grid(state=[f"s{c}" for c in "abcdefghijklmnopqrst"], year=range(1990, 2000))


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (PANEL, ("state", "year")),
        (PANEL.sample(fraction=0.7, seed=0), ("state", "year")),
        (PANEL.with_row_index("row_id"), ("row_id",)),
        (PANEL.drop("year"), None),
        (grid(a="uvw", b="xyz", c="klm", d="pqr"), ("a", "b", "c", "d")),
        (grid(order_id=range(1000, 1100), line=range(1, 4)), ("order_id", "line")),
    ],
)
def test_the_key_is_the_fewest_columns_that_name_a_row(frame, expected):
    key = examine(frame)[0].key
    assert (key and key.variables) == expected


def test_a_key_that_a_few_rows_break_is_an_alert():
    found, alerts = examine(
        pl.concat([PANEL, PANEL.head(2).with_columns(price=0.5, colour=pl.lit("pink"))])
    )
    assert found.key.n_repeats == 2
    assert alerts["repeated_keys"].startswith("state and year nearly name a row, but repeat")


def test_rows_that_are_equal_but_for_their_id_are_an_alert():
    assert "duplicate_records" not in examine(PANEL.with_row_index("ID"))[1]
    alerts = examine(pl.concat([PANEL, PANEL.head(12)]).with_row_index("ID"))[1]
    assert alerts["duplicate_records"] == "12 rows (5.7%) equal an earlier row in all but ID."
