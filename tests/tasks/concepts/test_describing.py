import pickle

import numpy as np
import polars as pl
import pytest

from tablesurvey.flows.adapters import build_hierarchies, find_classes
from tablesurvey.tasks.concepts import ConceptOptions, GivenHierarchies, describe_concepts
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.sample import draw_sample

pytestmark = pytest.mark.filterwarnings("error")


def describe(frame, given=None):
    table = read_table(frame)
    sample = draw_sample(table)
    hierarchies = pickle.loads(
        pickle.dumps(build_hierarchies(table, sample, given or GivenHierarchies()))
    )
    classes = find_classes(table, sample, "y")
    return describe_concepts(table, sample, hierarchies, classes, ConceptOptions())


def blobs(n, n_noise=2):
    random = np.random.default_rng(0)
    y = random.integers(0, 3, n)
    noise = {f"noise {i}": random.normal(size=n) for i in range(n_noise)}
    return pl.DataFrame({**noise, "x": random.normal(100 * y, 20), "y": [f"c{i}" for i in y]})


def test_a_large_table_is_planned_on_the_sample_and_counted_in_full():
    frame = blobs(120_000, n_noise=8)
    concepts = describe(frame)
    relation = concepts.induction.relation
    assert concepts.sampled and [axis.attribute for axis in relation.axes] == ["x"]
    assert dict(zip(concepts.names, relation.totals, strict=True)) == dict(
        frame["y"].value_counts().rows()
    )
    assert len(pickle.dumps(concepts)) < 50_000


def test_the_main_crosstab_comes_at_each_level_with_the_same_totals():
    concepts = describe(blobs(900))
    sizes = [len(crosstab.tuples) for crosstab in concepts.crosstabs]
    assert len(sizes) >= 3 and sizes == sorted(set(sizes))
    assert {crosstab.totals for crosstab in concepts.crosstabs} == {concepts.tree.counts}


def test_the_order_of_the_rows_changes_nothing():
    frame = blobs(900)
    first, second = describe(frame), describe(frame.reverse())
    assert (first.induction.relation, first.tree) == (second.induction.relation, second.tree)


def test_groups_that_nothing_explains_still_get_a_relation():
    concepts = describe(blobs(900).drop("x"))
    assert 1 < len(concepts.induction.relation.tuples) <= ConceptOptions().relation_threshold


@pytest.mark.parametrize("cells", [[7] * 60, [None] * 60, [f"id{i:03}x" for i in range(60)]])
def test_a_table_with_no_usable_attribute_is_skipped(cells):
    assert isinstance(describe(blobs(60).select("y", x=pl.Series(cells))), Skipped)


def test_a_column_that_the_hierarchy_file_names_may_be_gone_from_a_later_version():
    concepts = describe(blobs(90), GivenHierarchies(parents={"town": "land"}))
    assert concepts.absent == ("town", "land")
