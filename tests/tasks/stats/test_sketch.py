import numpy as np
import pytest
from scipy.stats import ks_2samp

from tablesurvey.tasks.stats.counts import count_numbers
from tablesurvey.tasks.stats.sketch import QuantileSketch, compress, ks_distance


def sketch(values, size):
    counted = count_numbers(values.copy())
    return QuantileSketch.of(compress(counted, size), len(values), len(counted) > size)


def test_the_distance_of_whole_numbers_agrees_with_scipy():
    old, new = (np.random.default_rng(0).poisson(mean, 500).astype(float) for mean in (4, 6))
    expected = ks_2samp(old, new).statistic
    assert ks_distance(sketch(old, 100), sketch(new, 100)) == pytest.approx(expected)


def test_compression_understates_the_distance_by_a_few_slices_at_most():
    old, new = np.random.default_rng(0).normal([[0], [1]], 1, (2, 5000))
    lost = ks_2samp(old, new).statistic - ks_distance(sketch(old, 100), sketch(new, 100))
    assert 0 <= lost < 0.03


def test_compression_keeps_a_point_mass_and_every_row():
    kept = compress(count_numbers(np.append(np.arange(1.0, 701), np.zeros(300))), 10)
    assert (kept.values[0], kept.counts[0], kept.n_rows) == (0, 300, 1000)
    assert len(kept) <= 10
