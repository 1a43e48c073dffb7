"""A few rows more or fewer, an unused column or an earlier version change no conclusion."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.metrics import adjusted_rand_score


def customers(n_rows=2000, seed=0):
    """A continuum: skewed amounts and counts that rise with two hidden traits."""
    rng = np.random.default_rng(seed)
    wealth, habit = rng.normal(size=(2, n_rows))
    traits = [wealth, wealth, wealth + habit, habit, habit - wealth / 2]
    amounts = np.exp(np.array(traits) + rng.normal(size=(5, n_rows)) / 2).T.round(2)
    return pl.DataFrame(amounts).with_columns(visits=rng.poisson(np.exp(1 + habit / 2)))


def test_dropping_one_row_in_a_hundred_changes_little(cluster):
    rng = np.random.default_rng(0)
    loaders = (load_wine, load_breast_cancer, load_diabetes)
    agreements, same = [], []
    for frame in (customers(), *(pl.DataFrame(load().data) for load in loaders)):
        whole = cluster(frame)
        for _ in range(3):
            rows = np.flatnonzero(rng.random(len(frame)) > 0.01)
            fewer = cluster(frame[rows])
            agreements.append(adjusted_rand_score(whole.groups[rows], fewer.groups))
            answers = {(run.clustering.verdict, run.n_clusters) for run in (whole, fewer)}
            same.append(len(answers) == 1)
    assert np.mean(agreements) >= 0.88
    assert np.mean(same) >= 0.8


def test_an_unused_id_changes_no_label(cluster):
    frame = customers()
    keyed = frame.with_columns(customer_id=np.random.default_rng(0).permutation(len(frame)) + 1000)
    assert np.array_equal(cluster(frame).groups, cluster(keyed).groups)


def test_the_same_rows_again_give_the_same_clusters_and_keep_nothing(cluster):
    first = cluster(customers())
    again = cluster(customers(), previous=first.groups)
    assert again.clustering.kept_share is None
    assert np.array_equal(first.groups, again.groups)


def test_kept_clusters_say_how_well_they_still_fit(cluster):
    cells = np.random.default_rng(0).normal(size=(3000, 2))
    previous = (np.arctan2(*cells.T) // (2 * np.pi / 5)).astype(int) % 5
    run = cluster(cells, previous=previous)
    stayed = sum(np.bincount(run.groups[previous == old]).max() for old in range(5))
    assert run.clustering.kept_share == pytest.approx(stayed / 3000, abs=0.01)


def test_stability_is_what_surveys_of_fewer_rows_show(cluster):
    """Few rows in many dimensions have no steady slices, and must not be said to."""
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(110, 12))
    run = cluster(cells)
    seen = []
    for _ in range(6):
        rows = rng.permutation(110)[:99]
        seen.append(adjusted_rand_score(run.groups[rows], cluster(cells[rows]).groups))
    assert run.stability().agreement == pytest.approx(np.mean(seen), abs=0.25)
    assert run.stability().agreement < 0.7


def test_segments_lead_with_the_finest_steady_offer(cluster):
    run = cluster(customers())
    offers = {offer.n_segments: offer for offer in run.clustering.segmentations}
    assert list(offers) == [*range(2, 9)]
    assert np.all(np.diff([offer.explained for offer in offers.values()]) > 0)
    assert run.n_clusters > 2 and offers[run.n_clusters].agreement >= 0.75


def test_a_few_strays_get_no_segment_of_their_own(cluster):
    cells = np.random.default_rng(0).normal(size=(200, 4))
    cells[:4, :2] += 9
    assert np.bincount(cluster(cells, "standard", n_clusters=2).groups).min() > 40
