import numpy as np
import polars as pl
import pytest


def test_the_textbook_gain_of_major_comes_from_weighted_rows(classes_of):
    """Han and Kamber's 120 graduates and 130 undergraduates, by major."""
    frame = {
        "major": ["Science", "Science", "Engineering", "Engineering", "Business"],
        "y": ["graduate", "undergraduate", "graduate", "undergraduate", "undergraduate"],
        "count": [84, 42, 36, 46, 42],
    }
    _, description = classes_of(frame, weight="count")
    (major,) = description.relevance
    assert major.information_gain == pytest.approx(0.2115, abs=1.5e-4)
    assert major.chi_square == pytest.approx(56.9106, abs=1e-4)


def test_many_values_do_not_outrank_a_real_but_weak_variable(classes_of):
    rng = np.random.default_rng(1)
    y = rng.choice(["p", "q"], 400)
    frame = {
        "key": [f"K{k:05}" for k in range(400)],
        "shop": [f"shop {k}" for k in rng.integers(150, size=400)],
        "noise": rng.normal(size=400),
        "real": rng.normal(size=400) + 0.6 * (y == "p"),
        "y": y,
    }
    _, description = classes_of(frame)
    by_name = {found.variable: found for found in description.relevance}
    assert description.relevance[0].variable == "real"
    assert by_name["key"].information_gain == 0
    assert "y" not in by_name


def test_missing_is_a_value_and_rows_without_a_class_are_left_out(classes_of):
    frame = pl.DataFrame({"v": ["a", "a", None, None, "a"], "y": ["p", "p", "q", "q", None]})
    assert classes_of(frame)[1].relevance[0].information_gain == pytest.approx(1)
