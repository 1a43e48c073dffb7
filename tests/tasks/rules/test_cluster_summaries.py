"""What is said of all clusters at once, for labels that the tests set themselves."""

from dataclasses import replace
from datetime import date, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier

from tablesurvey.tasks.clusters.results import Clustering, ClusterTree, Labels, Node
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.rules import bin_columns, describe_clusters
from tablesurvey.tasks.rules.decision_list import SPARE_LEAVES
from tablesurvey.tasks.sample import draw_sample

N = 900
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(2, N))
NODES = (
    Node(0, (0,), 3, 0),
    Node(1, (1,), 3, 0),
    Node(2, (2,), 4, 0),
    Node(3, (0, 1), 4, 0.5),
    Node(4, (0, 1, 2), None, 1),
)


def describe(columns, leaves, *, level=1, weight=None, target=None):
    """Level 1 is the three leaves, and level 0 joins the first two."""
    table = read_table(pl.DataFrame(columns))
    table = replace(table, weight=table.column(weight)) if weight else table
    sample, leaves = draw_sample(table), np.asarray(leaves, np.int16)
    tree = ClusterTree(NODES, ((NODES[3], NODES[2]), NODES[:3]), level)
    clustering = Clustering("clear", tree, None, leaves[sample.index], (), len(leaves))
    labels = Labels(leaves, 0, (), ())
    found = describe_clusters(table, sample, bin_columns(sample), clustering, labels, "s2", target)
    return table, found


def run_sql(table, found):
    with duckdb.connect() as connection:
        connection.register("typed", table.to_polars().to_arrow())
        query = f"SELECT {found.decision_list.sql([0, 1, 2])} FROM typed"
        return np.array([row[0] for row in connection.execute(query).fetchall()])


def test_the_expression_places_every_row_and_its_agreement_is_duckdbs():
    kind = RANDOM.choice(["it's", "b", "c", None], N)
    day = [date(2020, 1, 1) + timedelta(days=int(40 * y)) for y in Y]
    leaves = np.where(kind == "it's", 2, X + Y > 0)
    leaves[:5] = -1
    weights = RANDOM.integers(0, 4, N)
    columns = {"x": pl.Series(X).scatter(range(0, N, 9), None), "select": kind.tolist()}
    table, found = describe(columns | {"day": day, "n": weights}, leaves, weight="n")
    given = run_sql(table, found)
    assert set(given) == {0, 1, 2}
    expected = np.average(given == leaves, weights=weights)
    assert found.decision_list.agreement == pytest.approx(expected)
    assert 0.9 < expected < 1


def test_the_expression_agrees_about_as_well_as_a_tree_with_as_many_leaves():
    leaves = np.digitize(np.arctan2(Y, X), [-1, 1])
    _, found = describe({"x": X, "y": Y}, leaves)
    n_lines, points = len(found.decision_list.lines), np.column_stack([X, Y])
    tree = DecisionTreeClassifier(max_leaf_nodes=n_lines, random_state=0).fit(points, leaves)
    assert n_lines < 3 + SPARE_LEAVES  # some were pruned
    assert found.decision_list.agreement > tree.score(points, leaves) - 0.01
    assert found.restatement is None


def test_groups_that_lie_apart_get_a_line_each_even_if_rare_or_missing():
    leaves = np.repeat([0, 1, 2], [N - 104, 4, 100])
    table, found = describe({"x": X + np.array([0, 50, np.nan])[leaves], "y": Y}, leaves)
    assert run_sql(table, found).tolist() == leaves.tolist()
    assert len(found.decision_list.lines) == 3


def test_the_target_is_not_in_the_expression():
    leaves = np.digitize(X, [-0.5, 0.5])
    _, found = describe({"x": X + Y, "outcome": leaves}, leaves, target="outcome")
    assert {c.column.name for c in found.decision_list.conditions} == {"x"}
    assert found.restatement is None


def test_clusters_that_restate_a_column_are_told_by_what_divides_them_inside():
    leaves = np.where(np.arange(N) % 3 == 0, 2, X > 0)
    columns = {
        "backup": np.where(leaves == 2, "No internet service", "Yes"),
        "internet": np.where(leaves == 2, "none", "fibre"),
        "tenure": X,
        "noise": Y,
    }
    restated = describe(columns, leaves, level=0)[1].restatement
    assert (restated.column.name, restated.agreement) == ("internet", 1)
    assert [(each.node, each.parts) for each in restated.interiors] == [(3, (0, 1))]
    assert restated.variables == ("tenure",)


def test_means_and_shares_of_amounts_are_weighted_and_cover_all_rows():
    leaves, weights = np.arange(N) % 4 - 1, RANDOM.integers(1, 5, N)
    sales = np.exp(X) * 100 * (leaves + 2)
    columns = {"sales": sales, "year": 2000 + np.arange(N) % 20, "paid": Y > 0, "n": weights}
    columns["wind_speed"] = np.exp(Y) * 10
    means = {m.column.name: m for m in describe(columns, leaves, weight="n")[1].means}
    for place in range(3):
        own = weights * (leaves == place)
        assert means["sales"].by_group[place] == pytest.approx(np.average(sales, weights=own))
        assert means["sales"].total_shares[place] == pytest.approx(sales @ own / (sales @ weights))
        assert means["paid"].by_group[place] == pytest.approx(np.average(Y > 0, weights=own))
    assert means["year"].total_shares == means["wind_speed"].total_shares == ()
