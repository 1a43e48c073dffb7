import numpy as np
import polars as pl
import pytest
from sklearn.decomposition import PCA

from tablesurvey.tasks.clusters import find_clusters, view_map
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.outcomes import Skipped, unless_skipped
from tablesurvey.tasks.prepare import RECIPES, prepare
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.som import fit_map
from tablesurvey.tasks.som.component_planes import MAX_PLANES, order_by_similarity
from tablesurvey.tasks.som.projection import GRID_SIZE, hues_of, snap_to_grid

pytestmark = pytest.mark.filterwarnings("error")


def survey_map(frame, leads=True):
    sample = draw_sample(read_table(frame))
    prepared = prepare(sample, RECIPES["standard"])
    fitted = unless_skipped(fit_map, prepared)
    clustering = unless_skipped(find_clusters, prepared, fitted, ())
    return (
        prepared,
        clustering,
        unless_skipped(view_map, prepared, fitted, clustering, sample, leads),
    )


@pytest.fixture(scope="module")
def two_groups():
    random = np.random.default_rng(0)
    large = np.arange(600) < 200
    return survey_map(
        pl.DataFrame(
            {
                "grams": random.normal(np.where(large, 5000, 1000), 100),
                "metres": random.normal(np.where(large, 9, 3), 0.3),
                "noise": random.normal(size=600),
                "size": np.where(large, "large", "small"),
            }
        )
    )


def test_projection_agrees_with_scikit_learn(two_groups):
    prepared, clustering, view = two_groups
    pca = PCA().fit(prepared.matrix.astype(float))
    points = pca.transform(prepared.matrix)[:, :2]
    np.testing.assert_allclose(view.projection.scree, pca.explained_variance_ratio_, atol=1e-6)
    for node in clustering.hierarchy.nodes:
        expected = points[np.isin(clustering.leaves, node.leaves)].mean(axis=0)
        found = view.projection.node_points[node.index]
        np.testing.assert_allclose(np.abs(found), np.abs(expected), atol=1e-4)
    first, second = ({part.column.name for part in axis} for axis in view.projection.loadings)
    assert "noise" not in first
    assert second == {"noise"}


def test_a_variant_that_does_not_lead_is_drawn_alike_without_base_clusters_or_planes():
    frame = pl.from_numpy(np.random.default_rng(0).normal(size=(400, 3)))
    whole, brief = (survey_map(frame, leads)[2] for leads in (True, False))
    assert whole.base_tree.n_bases > 1
    assert (brief.base_tree.n_bases, brief.base_tree.nodes[0].n_rows, brief.planes) == (1, 400, ())
    assert brief.projection.node_points == whole.projection.node_points
    assert brief.unit_leaves.tolist() == whole.unit_leaves.tolist()


def test_cells_count_every_row_under_its_leaf(two_groups):
    _, clustering, view = two_groups
    cells = view.projection.by_leaf
    assert (
        np.bincount(cells.labels, cells.n_rows).tolist() == np.bincount(clustering.leaves).tolist()
    )
    assert view.projection.by_base.n_rows.sum() == view.hits.sum() == 600


def test_planes_and_units_show_the_groups_in_original_units(two_groups):
    _, clustering, view = two_groups
    planes = {plane.column.name: plane for plane in view.planes}
    groups = clustering.hierarchy.groups(view.unit_leaves)
    for group, (size, grams) in enumerate([("small", 1000), ("large", 5000)]):
        units = (groups == group) & (view.hits > 0)
        assert np.median(planes["grams"].values[units]) == pytest.approx(grams, abs=60)
        share = np.median(planes["size"].values[units])
        assert share == pytest.approx(float(planes["size"].value == size), abs=0.01)
    assert 0.9 < view.explained_share < 1


def test_similar_and_inverted_planes_lie_side_by_side():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 100))
    order = order_by_similarity(np.column_stack([a, b, c, -a, b + noise / 5, 3 * c]))
    assert [order[i] % 3 == order[i + 1] % 3 for i in (0, 2, 4)] == [True] * 3


def test_hues_go_round_with_the_centroids():
    assert hues_of([(2, 0), (0, 1), (-3, 0), (1, -1)]) == (0, 0.25, 0.5, 0.875)


def test_a_stray_row_does_not_squeeze_the_projection():
    points = np.random.default_rng(0).random((1000, 2))
    points[0] = 1e6
    cells, centres = snap_to_grid(points)
    assert np.abs(centres[cells] - points)[1:].max() < 1 / GRID_SIZE


def test_a_wide_table_shows_some_planes_and_counts_the_rest():
    matrix = np.random.default_rng(0).normal(size=(60, 50))
    view = survey_map(pl.from_numpy(matrix))[2]
    assert (len(view.planes), view.n_planes_left_out) == (MAX_PLANES, 50 - MAX_PLANES)


@pytest.mark.parametrize(
    "columns",
    [
        {"x": [0.5 * i for i in range(40)]},
        {"kind": ["a", "b"] * 20},
        {"x": [1e300, -1e300, 2.5, np.inf] * 10, "y": [None, 1.5, 2.5, 4.0] * 10},
        {"x": [None, 1.5, 2.5, 4.0] * 10},
    ],
)
def test_odd_tables_give_finite_views(columns):
    view = survey_map(pl.DataFrame(columns))[2]
    cells = view.projection.by_leaf
    figures = [cells.x, cells.y, view.u_matrix, view.projection.scree, view.node_hues]
    assert np.isfinite(np.concatenate([*figures, *(p.values for p in view.planes)])).all()
    assert 0 <= view.explained_share <= 1


def test_the_reason_for_no_map_is_passed_on():
    prepared, _, view = survey_map(pl.DataFrame({"x": [1.5]}))
    assert isinstance(view, Skipped)
    assert view == prepared
