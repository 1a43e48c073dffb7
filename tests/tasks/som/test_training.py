import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from minisom import MiniSom
from sklearn.datasets import load_iris, load_wine, make_blobs

from tablesurvey.tasks.outcomes import InputError, Skipped
from tablesurvey.tasks.som.batch_som import train_map
from tablesurvey.tasks.som.bmu import find_two_winners, find_winners, winner_distances
from tablesurvey.tasks.som.lattice import Lattice
from tablesurvey.tasks.som.training import (
    MAX_EXACT_COLUMNS,
    find_axes,
    fit_matrix,
    schedule_radii,
    train,
)

pytestmark = pytest.mark.filterwarnings("error")


def z_scores(dataset):
    return (dataset.data - dataset.data.mean(axis=0)) / dataset.data.std(axis=0, ddof=1)


def with_missing(matrix, share, seed=0):
    return np.where(np.random.default_rng(seed).random(matrix.shape) < share, np.nan, matrix)


def squared_distances(matrix, prototypes):
    return np.nansum((matrix[:, None] - prototypes) ** 2, axis=2)


IRIS, WINE = z_scores(load_iris()), z_scores(load_wine())


# The SOM Toolbox's figures. An axis has no sign, so the second error is with one negated.
@pytest.mark.parametrize(
    ("matrix", "n_epochs", "errors"),
    [(IRIS, 5 + 18, (0.3925, 0.3939)), (WINE, 4 + 15, (1.8713, 1.8833))],
)
def test_maps_reproduce_the_som_toolbox(matrix, n_epochs, errors):
    fitted = fit_matrix(matrix.astype(np.float32))
    assert (fitted.lattice.shape, fitted.n_epochs) == ((11, 6), n_epochs)
    assert round(fitted.quantisation_error, 4) in errors
    assert round(train_map(matrix).quantization_error(matrix), 4) in errors
    assert round(train_map(matrix, (11, 6), n_epochs).quantization_error(matrix), 4) in errors


def test_topographic_error_of_iris_is_the_toolbox_one_row():
    assert fit_matrix(IRIS).topographic_error == pytest.approx(1 / 150)


@pytest.mark.parametrize("shape", [(7, 4), (4, 7), (6, 6), (1, 9), (9, 1)])
def test_winners_and_errors_equal_minisom_on_the_same_weights(shape):
    ours = train_map(WINE, shape, 8)
    theirs = MiniSom(*shape, WINE.shape[1], topology="hexagonal")
    theirs._weights = ours.get_weights()
    expected = [theirs.winner(row) for row in WINE]
    assert isinstance(ours, MiniSom)
    assert ours.get_weights().shape == (*shape, 13)
    assert [ours.winner(row) for row in WINE] == expected
    assert [divmod(unit, shape[1]) for unit in ours.winners(WINE)] == expected
    assert ours.quantization_error(WINE) == pytest.approx(theirs.quantization_error(WINE))
    np.testing.assert_array_equal(ours.quantization(WINE), theirs.quantization(WINE))
    np.testing.assert_array_equal(ours.activation_response(WINE), theirs.activation_response(WINE))
    assert ours.topographic_error(WINE) == pytest.approx(MiniSom.topographic_error(ours, WINE))


@pytest.mark.parametrize("scaling", ["sum", "mean"])
def test_distance_map_equals_minisom_with_the_axes_swapped(scaling):
    ours = train_map(IRIS)
    theirs = MiniSom(6, 11, 4, topology="hexagonal")
    theirs._weights = ours.get_weights().swapaxes(0, 1)
    np.testing.assert_allclose(ours.distance_map(scaling), theirs.distance_map(scaling).T)


def test_u_matrix_is_the_median_distance_to_units_one_step_away():
    som = train_map(IRIS)
    places = np.column_stack([side.ravel() for side in som.get_euclidean_coordinates()])
    touching = np.isclose(squared_distances(places, places), 1)
    apart = np.sqrt(squared_distances(som.prototypes, som.prototypes))
    expected = [np.median(row[near]) for row, near in zip(apart, touching, strict=True)]
    assert touching.sum(axis=1).max() == 6
    np.testing.assert_allclose(som.u_matrix().ravel(), expected)


def test_an_epoch_with_missing_follows_the_batch_formula():
    matrix, lattice = with_missing(IRIS, 0.2), Lattice(5, 4)
    before, after = (train(matrix, lattice, n_epochs).prototypes for n_epochs in (1, 2))
    assert schedule_radii(lattice, 150, 2).tolist() == [1, 1]
    winners = squared_distances(matrix, before).argmin(axis=1)
    pull = np.exp(-squared_distances(lattice.positions, lattice.positions[winners]) / 2)
    expected = pull @ np.nan_to_num(matrix) / (pull @ ~np.isnan(matrix))
    np.testing.assert_allclose(after, expected, atol=1e-5)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 700), st.integers(1, 6), st.integers(2, 300), st.sampled_from([0, 0.1, 0.7]))
def test_winners_equal_a_plain_search(n_rows, n_columns, n_units, missing_share):
    random = np.random.default_rng(n_rows)
    matrix = with_missing(random.normal(1e6, size=(n_rows, n_columns)), missing_share)
    prototypes = random.normal(1e6, size=(n_units, n_columns))
    squares = squared_distances(matrix, prototypes)
    expected = np.where(np.isnan(matrix).all(axis=1), -1, squares.argsort(axis=1)[:, :2].T)
    winners = find_winners(matrix, prototypes)
    np.testing.assert_array_equal(winners, expected[0])
    np.testing.assert_array_equal(find_two_winners(matrix, prototypes), expected)
    distances = winner_distances(matrix, prototypes, winners)
    np.testing.assert_allclose(distances**2, squares.min(axis=1))


def test_minisom_methods_work_on_rows_with_missing():
    matrix = with_missing(WINE, 0.2)
    som = train_map(matrix)
    assert som.quantization_error(WINE) < 1.1 * 1.8713
    assert [divmod(unit, 6) for unit in som.winners(matrix)] == [som.winner(x) for x in matrix]
    blank = np.vstack([matrix, np.full(13, np.nan)])
    assert som.quantization_error(blank) == som.quantization_error(matrix)
    assert som.activation_response(blank).sum() == len(matrix)
    som.train(matrix, 50)
    assert np.isfinite(som.get_weights()).all()


def test_a_growing_sample_fits_sorted_rows_as_well_as_every_row():
    matrix, groups = make_blobs(30_000, 6, centers=12, random_state=0)
    matrix = matrix[groups.argsort()]
    sampled, full = (train_map(matrix, (10, 10), 10, every_row=flag) for flag in (False, True))
    assert sampled.quantization_error(matrix) < 1.02 * full.quantization_error(matrix)


def test_threads_do_not_change_the_map():
    matrix = np.random.default_rng(0).normal(size=(40_000, 3))
    alone = train(matrix, Lattice(6, 5), 4).prototypes
    with ThreadPoolExecutor(2) as pool:
        for som in pool.map(lambda _: train_map(matrix, (6, 5), 4), range(2)):
            np.testing.assert_array_equal(som.prototypes, alone)


@pytest.mark.parametrize(("factor", "offset"), [(2.0**900, 0), (2.0**-900, 0), (1, 1e9)])
def test_unit_and_origin_do_not_change_the_map(factor, offset):
    moved = train_map(IRIS * factor + offset).get_weights()
    np.testing.assert_allclose((moved - offset) / factor, train_map(IRIS).get_weights(), atol=1e-4)


def test_one_column_gives_an_ordered_chain():
    weights = train_map(np.linspace(0, 1, 100)[:, None]).get_weights()
    assert weights.shape == (1, 49, 1)
    assert (np.diff(weights.ravel()) > 0).all()


@pytest.mark.parametrize(
    "matrix",
    [[[1, 2]], [[3.0]] * 9, [[1, 1], [2, 2]], [[1, np.nan], [2, np.nan]], [[np.inf, 1], [0, 2]]],
)
def test_degenerate_matrices_give_finite_maps(matrix):
    som = train_map(matrix)
    assert np.isfinite(som.get_weights()).all()
    assert np.isfinite(som.distance_map()).all()
    assert som.quantization_error(matrix) < 1


def test_a_map_survives_pickling():
    som = train_map(IRIS)
    assert pickle.loads(pickle.dumps(som)).winner(IRIS[7]) == som.winner(IRIS[7])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.empty((0, 3)),), "at least one row"),
        (([1, 2, 3],), "not shape"),
        (([["a", "b"]],), "matrix of numbers"),
        (([[np.nan]],), "is missing"),
        ((IRIS, (0, 4)), "shape must be"),
        ((IRIS, 20), "shape must be"),
        ((IRIS, None, 0), "epochs must be"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        train_map(*arguments)


def test_rows_without_values_have_no_unit():
    assert fit_matrix(np.vstack([IRIS, np.full(4, np.nan)])).winners[-1] == -1
    assert isinstance(fit_matrix(np.full((5, 2), np.nan)), Skipped)


@pytest.mark.parametrize("n_columns", [8, MAX_EXACT_COLUMNS + 1])
def test_axes_agree_with_the_singular_value_decomposition(n_columns):
    random = np.random.default_rng(0)
    matrix = random.normal(size=(300, 3)) * [5, 3, 1] @ random.normal(size=(3, n_columns))
    matrix += random.normal(size=matrix.shape)
    _, singular, directions = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    axes = find_axes(matrix)
    np.testing.assert_allclose(axes.shares[:3], singular[:3] ** 2 / (singular**2).sum(), rtol=1e-6)
    np.testing.assert_allclose(np.abs(axes.directions), np.abs(directions[:2]), atol=1e-6)
