"""Three known groups as the leaves of a tree in which the first two are siblings."""

import numpy as np
import polars as pl
import pytest

from tablesurvey.flows.adapters import describe_clusters, find_classes
from tablesurvey.tasks.clusters.results import Clustering, ClusterTree, Labels, Node
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.rules import bin_columns, contrast, cross
from tablesurvey.tasks.sample import draw_sample

LEAVES = np.repeat([0, 1, 2, -1], [150, 100, 50, 2]).astype(np.int16)
NODES = (
    Node(0, (0,), 3, 0),
    Node(1, (1,), 3, 0),
    Node(2, (2,), 4, 0),
    Node(3, (0, 1), 4, 0.5),
    Node(4, (0, 1, 2), None, 1),
)
CLUSTERING = Clustering(
    "clear", ClusterTree(NODES, ((NODES[3], NODES[2]), NODES[:3]), 1), None, LEAVES, (), 302
)
LABELS = Labels(LEAVES, 0, (), ())


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    size = rng.uniform(size=302) + np.array([10, 20, 30, np.nan])[LEAVES]
    frame = {
        "size": size,
        "colour": np.where(LEAVES == 2, "purple", rng.choice(["green", "brown"], 302)),
        "noise": rng.normal(size=302),
        "outcome": np.array(["won", "lost", "lost", "won"])[LEAVES],
    }
    return read_table(pl.DataFrame(frame))


def describe(table, target=None):
    sample = draw_sample(table)
    return describe_clusters(table, sample, bin_columns(sample), CLUSTERING, LABELS, "s2", target)


def test_every_node_of_every_level_has_a_rule_that_selects_it(table, selected_by):
    description = describe(table)
    assert [group.group for group in description.groups] == [0, 1, 2, 3]
    for group in description.groups:
        inside = np.isin(LEAVES, group.parts)
        assert selected_by(table, group.rule.sql).tolist() == inside.tolist()
        assert (group.n_rows, group.rule.n_excluded) == (inside.sum(), (~inside).sum())


def test_the_rule_against_the_parent_counts_only_the_siblings(table):
    description = describe(table, "outcome")
    middle = description.of(1)
    assert (middle.parent, middle.siblings) == (3, (0,))
    assert (middle.parent_rule.sql, middle.parent_rule.n_excluded) == ("size >= 20", 150)
    assert description.of(2).parent_rule is None


def test_names_come_from_traits_and_leave_out_the_target(table):
    names = [group.name for group in describe(table, "outcome").groups]
    assert names[:2] == ["Low size", "Mid size"]
    assert "purple" in names[2]
    assert len(set(names)) == 4


def test_traits_give_medians_and_leave_out_noise(table):
    traits = {trait.column.name: trait for trait in describe(table).of(2).traits}
    size = table.to_polars()["size"]
    assert "noise" not in traits
    assert traits["size"].median == pytest.approx(size.filter(LEAVES == 2).median())
    assert (traits["colour"].value, traits["colour"].share, traits["colour"].contrast_share) == (
        "purple",
        1,
        0,
    )


def test_histograms_count_every_row_of_every_leaf(table):
    bars = next(d for d in describe(table).distributions if d.column.name == "size")
    size = table.to_polars()["size"].to_numpy()
    for leaf in range(3):
        expected = np.histogram(size[leaf == LEAVES], [-np.inf, *bars.edges, np.inf])[0]
        assert bars.counts[:-1, leaf].tolist() == expected.tolist()
    assert bars.counts[-1].tolist() == [0, 0, 0, 2]


def test_clusters_are_crossed_with_classes(table):
    found = cross(CLUSTERING, LABELS, find_classes(table, draw_sample(table), "outcome"), table)
    assert found.class_names == ("won", "lost")
    assert found.counts.tolist() == [[150, 0], [0, 100], [0, 50]]
    assert found.uncertainty == pytest.approx(1)


def test_any_two_sets_of_rows_can_be_contrasted(table):
    found = contrast(table, draw_sample(table), LEAVES == 1, LEAVES == 2)
    assert (found.rule.n_covered, found.rule.n_intruding, found.rule.n_excluded) == (100, 0, 50)
    with pytest.raises(InputError, match="both sides"):
        contrast(table, draw_sample(table), LEAVES == 1, LEAVES == 1)
