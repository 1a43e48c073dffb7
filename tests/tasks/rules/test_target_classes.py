from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tablesurvey.flows.adapters import find_classes
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.sample import draw_sample


def classes_in(values, private=False):
    table = read_table(pl.DataFrame({"x": np.zeros(len(values)), "y": values}))
    return find_classes(table, draw_sample(table), "y", private)


def test_a_number_is_cut_at_round_values_near_its_quartiles():
    y = np.arange(1000) * 0.41
    classes = classes_in(y)
    assert classes.values == ("under 100", "100 to under 200", "200 to under 300", "300 or more")
    assert classes.labels.tolist() == np.digitize(y, [100, 200, 300]).tolist()


def test_a_heap_at_zero_is_a_class_of_its_own():
    classes = classes_in([0.0] * 900 + [5.5 + k for k in range(100)])
    assert np.bincount(classes.labels).tolist() == [900, 100]


def test_dates_are_cut_at_round_dates():
    classes = classes_in([date(2020, 1, 1) + timedelta(k) for k in range(1461)])
    assert (classes.names[0], classes.names[-1]) == ("before 2021-01-01", "from 2023-01-01")


@pytest.mark.parametrize("values", [[3, 1, 2], [0.5, 2.5], [True, False], list(range(1, 32))])
def test_labels_keep_their_values(values):
    classes = classes_in([*values * 3, None])
    assert sorted(classes.values) == sorted(values)
    assert [classes.values[k] for k in classes.labels[:-1]] == values * 3
    assert classes.labels[-1] == -1


def test_only_the_hundred_largest_classes_are_kept():
    classes = classes_in([f"kind {k}" for k in range(120) for _ in range(5 if k < 100 else 3)])
    assert (len(classes.values), (classes.labels < 0).sum()) == (100, 60)


def test_a_private_survey_has_no_rare_class():
    assert classes_in(["a"] * 10 + ["b"] * 12 + ["c"] * 9, private=True).values == ("b", "a")


def test_an_identifier_is_no_target():
    with pytest.raises(InputError, match="nearly every row"):
        classes_in([f"K{k:05}" for k in range(500)])
