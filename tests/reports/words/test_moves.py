"""Whatever the change, each sentence agrees with its own figures and with the rows."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tablesurvey.flows.replaying import follow
from tablesurvey.flows.settings import Settings
from tablesurvey.reports.words.changes import change_text
from tablesurvey.reports.words.moves import moved_text
from tablesurvey.tasks.ingest import read_table

NUMBER = r"(-?[\d,]*\.?\d+(?:e[-+]\d+)?)"
MOVE = re.compile(
    rf"(rose|fell|more spread|less spread)(?: [<>]? ?([\d.]+)%,| to {NUMBER} times as much,)?[^.]*?"
    rf" from {NUMBER} to {NUMBER}"
)


def check_figures(sentence):
    """Returns the two figures of the sentence's move."""
    verb, percentage, times, *ends = MOVE.search(sentence).groups()
    before, after = (float(end.replace(",", "")) for end in ends)
    assert (after > before) == (verb in ("rose", "more spread")) and after != before, sentence
    if percentage:
        assert float(percentage) / 100 == pytest.approx(abs(after / before - 1), abs=0.025), (
            sentence
        )
    if times:
        assert float(times.replace(",", "")) == pytest.approx(after / before, rel=0.02), sentence
    return before, after


def sentences(old, new):
    first = follow(None, read_table(old), "v1", Settings())
    changes = follow(first.baseline, read_table(new), "v2", Settings()).changes
    return [str(change_text(change)) for change in changes.entries]


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.integers(-(10**9), 10**9), min_size=2, max_size=2, unique=True))
def test_a_move_agrees_with_its_figures(ends):
    check_figures(moved_text(ends[0] / 1000, ends[1] / 1000))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.floats(-1, 1), st.floats(0.4, 2.5), st.booleans())
def test_a_shift_is_told_in_figures_that_the_rows_have(step, stretch, skewed):
    old, new = np.random.default_rng(0).normal(size=(2, 1500))
    old, new = (np.exp(x) if skewed else x + 9 for x in (old, new * stretch + step))
    for sentence in sentences(pl.DataFrame({"x": old}), pl.DataFrame({"x": new})):
        level = re.search(r"(\d+)th percentile", sentence)
        if "outside its old range" in sentence:
            continue
        if "average" in sentence or "spread" in sentence:
            true = [np.mean(x) if "average" in sentence else np.std(x) for x in (old, new)]
        else:
            true = [
                np.percentile(x, int(level[1]) if level else 50, method="higher")
                for x in (old, new)
            ]
        assert check_figures(sentence) == pytest.approx(true, rel=0.02), sentence


def test_a_mean_that_one_wild_cell_has_moved_is_not_told():
    old, new = np.random.default_rng(0).normal([[10], [11]], 1, size=(2, 700))
    new[0] = 5000
    (sentence,) = sentences(pl.DataFrame({"x": old}), pl.DataFrame({"x": new}))
    assert sentence.startswith("The median of x rose")
    assert check_figures(sentence) == pytest.approx((10, 11), abs=0.15)


@pytest.mark.parametrize(
    ("name", "has_percentage"),
    [("MaxTemp", False), ("wind_dir", False), ("attempts", True), ("cost per hour", True)],
)
def test_a_scale_with_no_true_zero_gets_no_percentage(name, has_percentage):
    old, new = np.random.default_rng(0).normal([[60], [50]], 5, size=(2, 700))
    (sentence,) = sentences(pl.DataFrame({name: old}), pl.DataFrame({name: new}))
    assert ("%" in sentence) == has_percentage


def test_missing_values_from_a_day_on_are_a_range_and_rose_from_what_they_were():
    random = np.random.default_rng(0)

    def month(days, n_rows=3000):
        day = random.integers(*days, n_rows)
        x = np.where(random.random(n_rows) < 0.09, np.nan, random.normal(size=n_rows))
        return pl.DataFrame({"day": day, "x": x, "y": random.normal(size=n_rows)})

    old, new = month((1, 16)), month((1, 31)).with_columns(pl.when(pl.col("day") < 16).then("x"))
    was = f"{old['x'].is_nan().mean():.1%}"
    assert f"100% of the rows where day is 16 or more, up from {was}," in sentences(old, new)[0]
