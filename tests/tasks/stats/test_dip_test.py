"""The dip test against densities whose dips are known."""

import math

import numpy as np

from tablesurvey.tasks.stats.dip_test import find_any_dip, find_dip


def test_depth_is_a_little_under_that_of_two_normal_densities():
    rng = np.random.default_rng(0)
    values = rng.normal(size=100_000) + 5 * rng.integers(0, 2, 100_000)
    # Halfway, each bell is 2.5 deviations from its peak. Windows blur both peak and dip.
    exact = 1 - 2 * math.exp(-(2.5**2) / 2)
    assert exact - 0.15 < find_dip(values, 0, 5, 0).depth < exact


def test_a_slight_dip_is_no_evidence_however_many_rows_show_it():
    rng = np.random.default_rng(0)
    values = rng.random(1_000_000)
    kept = (np.abs(values - 0.5) > 0.1) | (rng.random(len(values)) > 0.05)
    assert find_dip(values[kept], 0.25, 0.75, 0).strength < 0


def test_spreading_over_the_step_fills_the_gaps_between_counts():
    counts = np.random.default_rng(0).poisson(4, 5000).astype(float)
    assert find_dip(counts, 3, 6, 0).strength > 10
    assert find_dip(counts, 3, 6, 1).strength < 0


def test_a_column_shows_a_small_group_at_its_end():
    values = np.sort(np.random.default_rng(0).normal(size=10_000))
    assert find_any_dip(values, 0).strength < 2
    assert find_any_dip(np.append(values, values[::300] / 3 + 9), 0).strength > 5
