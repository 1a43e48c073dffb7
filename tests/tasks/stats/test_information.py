"""The measures of relevance, against SciPy and scikit-learn."""

import math

import numpy as np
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
