import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, entropy
from sklearn.metrics import mutual_info_score
from sklearn.metrics.cluster import contingency_matrix, homogeneity_score
from sklearn.tree import DecisionTreeClassifier

from tablesurvey.tasks.stats.information import score_relevance

PAIRS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3)), max_size=60)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(PAIRS)
def test_measures_agree_with_scipy_and_scikit_learn(pairs):
    values, labels = zip((0, 0), (1, 1), *pairs, strict=True)
    counts = contingency_matrix(values, labels)
    found = score_relevance(counts.astype(float))
    bits = mutual_info_score(values, labels) / math.log(2)
    assert found.information_gain == pytest.approx(bits, abs=1e-12)
    assert found.gain_ratio == pytest.approx(bits / entropy(counts.sum(1), base=2), abs=1e-12)
    assert found.uncertainty == pytest.approx(homogeneity_score(labels, values), abs=1e-12)
    assert found.chi_square == pytest.approx(chi2_contingency(counts, False).statistic, abs=1e-9)
    # A full tree on one variable parts all its values, so it removes the same impurity.
    tree = DecisionTreeClassifier().fit(np.c_[list(values)], labels).tree_
    assert found.gini == pytest.approx(tree.compute_feature_importances(False)[0], abs=1e-12)


def test_a_constant_variable_scores_zero():
    found = score_relevance(np.array([[3.0, 5.0], [0.0, 0.0]]))
    assert (found.information_gain, found.gain_ratio, found.chi_square) == (0, 0, 0)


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
