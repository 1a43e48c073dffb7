"""Values that go round are encoded so, and codes for missing stay out of the distances."""

import numpy as np
import polars as pl
import pytest

from tablesurvey.tasks.ingest import ReadOptions, read_table
from tablesurvey.tasks.prepare import RECIPES, prepare
from tablesurvey.tasks.prepare.circular import fit_circle
from tablesurvey.tasks.sample import draw_sample

MINUTES = np.arange(0, 1440, 7)


@pytest.mark.parametrize(
    ("name", "values", "last", "first", "opposite"),
    [
        ("t", MINUTES // 60 * 100 + MINUTES % 60, 2359, 1, 1200),
        ("hour", np.arange(24), 23, 0, 12),
        ("DayOfWeek", np.arange(1, 8), 7, 1, 4),
        ("wind_dir", np.arange(0, 360, 10), 350, 0, 180),
        ("x", np.arange(-180, 180), 179, -180, 0),
    ],
)
def test_the_ends_of_a_turn_lie_together(name, values, last, first, opposite):
    code = fit_circle(name, values.astype(float))
    end, start, across = code.encode(np.array([last, first, opposite], float)).T
    assert np.linalg.norm(end - start) < np.linalg.norm(across - start) / 2


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("rating", np.arange(1, 8)),
        ("hours_per_day", np.arange(24)),
        ("price", np.arange(50, 2400, 50)),
        ("distance", np.arange(0, 2400, 7)),
        ("days", np.arange(1, 366)),
    ],
)
def test_other_numbers_are_not_circular(name, values):
    assert fit_circle(name, values.astype(float)) is None


@pytest.mark.parametrize(("kept", "n_missing"), [((), 4), (("age=999",), 0)])
def test_a_suspected_code_counts_as_missing_unless_the_user_keeps_it(kept, n_missing):
    frame = pl.DataFrame({"age": [*range(20, 68)] * 2 + [999] * 4})
    sample = draw_sample(read_table(frame, ReadOptions(not_missing=kept)))
    assert np.isnan(prepare(sample, RECIPES["standard"]).matrix).sum() == n_missing
