"""The statistics core, against NumPy, SciPy, scikit-learn and arithmetic."""

from collections import Counter
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from tablesurvey.tasks.stats import binning, counts, hashing, matching, quantiles, significance
from tablesurvey.tasks.stats.dependencies import find_dependencies, majority_counts
from tablesurvey.tasks.stats.linalg import principal_axes

seeded = settings(derandomize=True, deadline=None, max_examples=50)
WEIGHTED = st.lists(st.tuples(st.integers(-30, 30), st.integers(1, 4)), min_size=1, max_size=40)
LABELS = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3)), min_size=2, max_size=50)


@seeded
@given(WEIGHTED, st.sampled_from([1, 0.25]))
def test_a_weight_counts_as_so_many_repeats(pairs, unit):
    values, weights = np.array(pairs).T
    repeated = np.repeat(values * unit, weights)
    distinct, expected = np.unique(repeated, return_counts=True)
    weighted = counts.count_numbers(values * unit, weights.astype(float))
    for found in (weighted, counts.count_numbers(repeated.copy())):
        assert (list(found.values), list(found.counts)) == (list(distinct), list(expected))
        found = quantiles.weighted_quantiles(found, 0, 0.05, 0.5, 1)
        assert found == pytest.approx(np.quantile(repeated, [0, 0.05, 0.5, 1]))
    ranked = sorted(Counter(repeated.tolist()).items(), key=lambda pair: (-pair[1], pair[0]))
    assert counts.count_values(pl.Series(values * unit), weights).rows() == ranked
    ranks = quantiles.mid_ranks(expected) * len(repeated) + 0.5
    assert np.repeat(ranks, expected) == pytest.approx(np.sort(stats.rankdata(repeated)))


@seeded
@given(LABELS)
def test_contingency_and_agreement_match_scikit_learn(pairs):
    first, second = (counts.renumber(labels) for labels in np.array(pairs).T)
    table = counts.contingency_table(np.append(first, [-1, 0]), np.append(second, [0, -1]))
    assert table.tolist() == contingency_matrix(first, second).tolist()
    assert matching.adjusted_rand(table) == pytest.approx(adjusted_rand_score(first, second))


def test_clusters_are_matched_for_the_most_overlap_in_all():
    overlap = np.array([[0.5, 0.4, 0.0], [0.45, 0.0, 0.0], [0.0, 0.0, 0.1]])
    assert matching.match_clusters(overlap, overlap > 0.15) == {0: 1, 1: 0}
    assert matching.match_clusters(overlap, overlap > 0.48) == {0: 0}


@pytest.mark.parametrize("n_edges", [3, 40, 200])
@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_every_route_to_a_bin_agrees_with_numpy(n_edges, dtype):
    values = np.random.default_rng(0).integers(-100, 100, 500).astype(dtype)
    edges = (np.arange(n_edges) * 2.5 - 30).tolist()
    assert binning.bin_codes(values, edges).tolist() == np.digitize(values, edges).tolist()


@pytest.mark.parametrize("low", [-5, 2**53, 2**63 - 12])
def test_looked_up_numbers_equal_computed_ones(low):
    numbers = [None, *range(low, low + 12)] * 10
    found = binning.map_numbers(np.sin, pl.Series(numbers))
    np.testing.assert_array_equal(found, np.sin(np.array(numbers, dtype=float)))


@pytest.mark.parametrize("n_listed", [1, 3_000])
def test_each_string_finds_its_place_among_listed_ones(n_listed):
    texts = [f"value {i}" for i in range(2 * n_listed + 500)]
    found = binning.category_codes(pl.Series([*texts, None]), texts[:n_listed])
    assert found.tolist() == [*(min(i, n_listed) for i in range(len(texts))), n_listed + 1]


def test_a_string_hashes_alike_however_rare_or_late_it_is():
    texts = ["a", "b", None] * 10_000 + ["c", ""] * 50 + [f"late {i}" for i in range(50)]
    alone = {t: hashing.stable_row_hashes(pl.DataFrame([[t]], {"c": str}))[0] for t in set(texts)}
    assert hashing.stable_row_hashes(pl.DataFrame([texts])).tolist() == [alone[t] for t in texts]


def test_round_edges_cover_the_range_in_round_steps():
    assert binning.round_edges("real", 0.12, 0.6, 0.11).tolist() == [0, 0.2, 0.4, 0.6, 0.8]
    assert binning.round_edges("integer", 3, 5, 0.2).tolist() == [3, 4, 5, 6]
    low, high, *expected = (
        datetime(2024, month, day, tzinfo=UTC).timestamp()
        for month, day in [(2, 10), (7, 1), (1, 1), (4, 1), (7, 1), (10, 1)]
    )
    assert binning.round_edges("date", low, high, 60 * binning.DAY).tolist() == expected


def test_tails_are_exact():
    freedom = np.array([[1, 2], [30, 3481]])
    limits = stats.chi2.isf(stats.norm.sf(4), freedom)
    assert significance.chi_square_exceeds(limits * 1.0001, freedom, 4).all()
    assert not significance.chi_square_exceeds(limits * 0.9999, freedom, 4).any()
    assert not significance.chi_square_exceeds(np.array([99.0]), np.array([0]), 4).any()
    assert significance.ks_critical(0.05) == pytest.approx(1.358, abs=1e-3)  # from tables
    assert significance.log_hypergeometric(3, 8, 10, 50) == pytest.approx(
        stats.hypergeom.logpmf(3, 50, 10, 8)
    )
    g = stats.chi2_contingency([[2, 98], [30, 170]], False, "log-likelihood").statistic
    assert significance.g_test(0.02, 100, 0.15, 200) == pytest.approx(g**0.5)


@pytest.mark.parametrize("n_columns", [5, 300])
def test_principal_axes_match_scikit_learn(n_columns):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(400, n_columns)) * np.r_[30, 12, np.ones(n_columns - 2)]
    squares, axes = principal_axes(matrix - matrix.mean(axis=0))
    expected = PCA(2, svd_solver="full").fit(matrix)
    assert squares[:2] / 399 == pytest.approx(expected.explained_variance_)
    assert axes.T[:2] == pytest.approx(expected.components_, abs=1e-6)


def test_duplicates_are_the_rows_that_equal_an_earlier_one(monkeypatch):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"n": rng.integers(0, 9, 200), "s": rng.choice(["a", "b", ""], 200)})
    frame = frame.with_columns(pl.when(pl.col("n") > 0).then("s"))
    rows = frame.rows()
    expected = [row in rows[:i] for i, row in enumerate(rows)]
    monkeypatch.setattr(hashing, "CHUNK_ROWS", 64)
    for hashes in (hashing.row_hashes(frame), hashing.stable_row_hashes(frame)):
        assert hashing.find_duplicates(hashes).tolist() == expected
        assert hashing.count_duplicates(hashes.copy()) == sum(expected)


def test_a_dependency_is_found_in_one_direction_and_its_exceptions_counted():
    town = np.arange(600) % 12
    codes = np.array([town, town // 4, np.random.default_rng(0).integers(0, 3, 600)])
    found = find_dependencies(codes, [np.bincount(line) for line in codes])
    assert found.tolist() == [[0, 1]]
    totals, most = majority_counts(pl.DataFrame({"town": [1, 1, 2], "n": [7, 2, 5]}), "town")
    assert (totals.sum(), most.sum()) == (14, 12)
