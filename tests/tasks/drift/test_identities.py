"""Clusters keep their id, name and colour, and their fates are told."""

from functools import partial

import numpy as np
import polars as pl
import pytest

import tablesurvey
from tablesurvey.reports.palette import pick_colours
from tablesurvey.tasks.drift import compare_digests, diagnose
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.sample import draw_sample

col = pl.col
SIZES = (500, 300, 200)
survey = partial(tablesurvey.survey, variants="auto")


@pytest.fixture(scope="module")
def first(blobs):
    return survey(blobs(0, SIZES))


@pytest.fixture(scope="module")
def follow(first):
    return partial(survey, previous=first)


def looks(version):
    return {(c.id, c.name, c.colour) for c in version.outputs.identities.clusters}


def test_first_ids_go_by_size(first):
    assert first.labels.to_list() == np.repeat([1, 2, 3], SIZES).tolist()
    assert len({cluster.colour for cluster in first.outputs.identities.clusters}) == 3


def test_like_rows_keep_everything_and_change_nothing(first, follow, blobs):
    second = follow(blobs(1, SIZES))
    assert looks(second) == looks(first)
    assert second.findings.changes.entries == ()


def test_ids_follow_the_rows_and_not_the_sizes(first, follow, blobs):
    second = follow(blobs(1, (200, 300, 500)))
    assert second.labels.to_list() == np.repeat([1, 2, 3], (200, 300, 500)).tolist()
    stored = compare_digests(first.outputs.as_baseline("v1"), second.outputs.digest)
    for found in (second.findings.changes, stored):
        (entry,) = found.entries
        assert (entry.severity, entry.kind, entry.by) == ("note", "mix_shift", None)
        shares = {m.cluster.id: (m.share_before, m.share_after) for m in entry.clusters}
        assert shares == {1: (0.5, 0.2), 3: (0.2, 0.5)}


@pytest.mark.parametrize(
    "fault",
    [
        lambda rows: rows.with_columns(col("mass") * 1000),
        lambda rows: rows.with_columns(col("width") * 1.8 + 32),
        lambda rows: rows.with_columns(length="mass", mass="length"),
        lambda rows: rows.with_columns(mass=pl.lit(0.0)),
        lambda rows: rows.rename({"mass": "load"}),
        lambda rows: rows.drop("mass"),
        lambda rows: pl.concat([rows, rows[-200:]]),
    ],
)
def test_a_fault_is_not_told_again_as_churn_or_misfits(first, follow, blobs, fault):
    second = follow(fault(blobs(1, SIZES)))
    assert [entry.severity for entry in second.findings.changes.entries] == ["alarm"]
    assert looks(second) == looks(first)


@pytest.mark.parametrize(
    "fault",
    [{"mass": col("mass") * 1000}, {"length": col("mass"), "mass": col("length")}],
)
def test_a_fault_in_the_new_rows_alone_is_undone_on_those_alone(first, blobs, fault):
    table = read_table(pl.concat([blobs(0, SIZES), blobs(1, SIZES).with_columns(**fault)]))
    sample = draw_sample(table)
    diagnosis = diagnose(table, sample, first.outputs.as_baseline("v1"))
    assert [entry.severity for entry in diagnosis.entries] == ["note", "alarm"]
    planted = np.tile(np.repeat([1, 2, 3], SIZES), 2)[sample.index]
    # A few rows of any version lie too far out to fit their cluster.
    assert np.mean(diagnosis.predicted == planted) > 0.98


def test_a_column_that_left_its_range_is_one_shift_and_moves_no_cluster(first, follow, blobs):
    second = follow(blobs(1, SIZES).with_columns(col("mass") + 90))
    assert [entry.kind for entry in second.findings.changes.entries] == ["distribution_shift"]
    assert looks(second) == looks(first)


def test_a_new_group_gets_a_new_id_and_a_rule(first, follow, blobs):
    second = follow(blobs(1, (*SIZES, 250)))
    (entry,) = second.findings.changes.entries
    assert (entry.severity, entry.kind, entry.n_misfits) == ("note", "new_group", 250)
    assert [move.cluster.id for move in entry.clusters] == [4]
    assert (entry.rule.t, entry.rule.d) == (1, 1)
    assert looks(second) > looks(first)
    assert len({colour for *_, colour in looks(second)}) == 4


def test_a_vanished_cluster_is_told_and_its_id_is_never_reused(follow, blobs):
    second = follow(blobs(1, (500, 300, 0)))
    (entry,) = second.findings.changes.entries
    assert (entry.kind, [move.cluster.id for move in entry.clusters]) == ("cluster_vanished", [3])
    third = survey(blobs(2, (500, 300, 0, 200)), previous=second)
    assert set(third.labels) == {1, 2, 4}


@pytest.mark.parametrize("n_clusters", [2, 4])
def test_another_cut_of_the_same_rows_is_neither_an_arrival_nor_a_loss(follow, blobs, n_clusters):
    (entry,) = follow(blobs(1, SIZES), clusters=n_clusters).findings.changes.entries
    assert entry.kind == "clusters_regrouped"
    assert (len(entry.splits), len(entry.merges)) == ((0, 1) if n_clusters == 2 else (1, 0))


def test_every_node_has_a_label_of_its_own(first):
    labels = [node.label for node in first.outputs.identities.nodes]
    assert len(set(labels)) == len(labels)
    assert {"1", "2", "3", "1+2+3"} <= set(labels)


def test_surveys_made_apart_say_nothing_of_each_others_clusters(first, blobs):
    other = survey(blobs(1, (200, 300, 500)))
    assert compare_digests(first.outputs.as_baseline("v1"), other.outputs.digest).clusters == ()


@pytest.mark.parametrize("n_clusters", [2, 35, 120])
def test_colours_differ_and_avoid_those_taken(n_clusters):
    taken = pick_colours([0, 0.5])
    colours = pick_colours(np.linspace(0, 1, n_clusters), taken)
    assert len({*colours, *taken}) == n_clusters + 2


def test_colours_follow_the_similarity_order_and_not_the_sizes():
    assert pick_colours([0.9, 0.1, 0.5]) == [pick_colours([0.1, 0.5, 0.9])[i] for i in (2, 0, 1)]
