"""Labels for the table's rows and for new ones."""

import numpy as np
import polars as pl
import pytest

from tablesurvey.tasks.clusters import ClusterModel
from tablesurvey.tasks.outcomes import InputError

NAMES = ["*", "^b$", "c", "d"]


@pytest.fixture(scope="module")
def frame(blobs):
    cells, truth = blobs(1500)
    cells[7, 2] = 90
    cells[9] = np.nan
    kinds = [None if i == 9 else "xyz"[group] for i, group in enumerate(truth)]
    return pl.DataFrame({**dict(zip(NAMES, cells.T, strict=True)), "kind": kinds}, nan_to_null=True)


@pytest.fixture(scope="module")
def run(cluster, frame):
    return cluster(frame)


def test_a_stored_model_labels_columns_in_any_order_as_the_survey_did(run, frame, tmp_path):
    np.savez(tmp_path / "model.npz", **run.clustering.model.to_arrays())
    with np.load(tmp_path / "model.npz", allow_pickle=False) as arrays:
        model = ClusterModel.from_arrays(arrays)
    assert np.array_equal(model.assign(frame[:, ::-1])[0], run.labels.leaves)
    assert model.assign(frame[3:4])[0] == run.labels.leaves[3]
    assert len(model.assign(frame[:0])[0]) == 0


def test_ordinary_new_rows_fit_and_far_ones_do_not(run, blobs):
    cells, truth = blobs(3000, seed=5)
    kinds = {"kind": np.array(list("xyz"))[truth]}
    near, far = (dict(zip(NAMES, rows.T, strict=True)) | kinds for rows in (cells, cells - 25))
    assert run.clustering.model.assign(pl.DataFrame(near))[1].all()
    assert not run.clustering.model.assign(pl.DataFrame(far))[1].any()


def test_a_missing_column_is_named(run, frame):
    with pytest.raises(InputError, match="'kind'"):
        run.clustering.model.assign(frame[:, :4])


def test_a_row_with_no_values_has_no_leaf(run):
    assert np.flatnonzero(run.labels.leaves < 0).tolist() == [9]


def test_an_unusual_row_comes_with_the_value_that_makes_it_so(run):
    assert run.labels.n_unusual == 1
    (unusual,) = run.labels.unusual
    assert unusual.row == 7
    assert [(odd.name, odd.value) for odd in unusual.values] == [("c", 90)]
    assert -1 < unusual.values[0].usual < 7


def test_typical_rows_lie_at_the_heart_of_their_clusters(run, frame):
    assert len(run.labels.typical) == 9
    cells = frame[:, :4].to_numpy()
    for typical in run.labels.typical:
        assert typical.cells == frame.row(typical.row)
        inside = np.isin(run.labels.leaves, run.clustering.hierarchy.nodes[typical.node].leaves)
        assert np.linalg.norm(cells[typical.row] - np.median(cells[inside], axis=0)) < 1.5
