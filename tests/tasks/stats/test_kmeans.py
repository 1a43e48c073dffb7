import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from tablesurvey.tasks.stats.kmeans import explained_share, lloyd, lloyd_from_each
from tablesurvey.tasks.stats.linkage import link_weighted


@pytest.mark.parametrize("seed", range(3))
def test_lloyds_rounds_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(200, 3)).astype(np.float32), rng.integers(1, 5, 200) * 1.0
    starts = points[:8].reshape(4, 2, 3)
    centres = lloyd_from_each(points, weights, starts, 100)[0]
    for i in range(2):
        theirs = KMeans(4, init=starts[:, i], tol=0).fit(points, sample_weight=weights)
        assert centres[:, i] == pytest.approx(theirs.cluster_centers_, abs=1e-4)
        assert np.array_equal(lloyd(points, starts[:, i], 100, weights), theirs.labels_)


def test_the_explained_share_is_what_inertia_leaves():
    points = np.random.default_rng(0).normal(size=(300, 2))
    fit = KMeans(3, tol=0, random_state=0).fit(points)
    expected = 1 - fit.inertia_ / (300 * points.var(axis=0).sum())
    assert explained_share(points, fit.labels_) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_weight_links_as_that_many_copies_do(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(25, 2)), rng.integers(1, 6, 25)
    theirs = fcluster(linkage(points.repeat(weights, axis=0), "average"), 1.2, "distance")
    ours = link_weighted(cdist(points, points), weights, below=1.2)
    assert adjusted_rand_score(theirs, ours.repeat(weights)) == 1
