import numpy as np
import polars as pl
import pytest

import tablesurvey
from tablesurvey.reports.document import DataTable, Figure, plain, walk
from tablesurvey.reports.outline import outline


def section(findings):
    return next(b for b in outline(findings).blocks if getattr(b, "anchor", "") == "concepts")


def parts(survey):
    blocks = list(walk([section(survey.findings)]))
    return {block.name: block for block in blocks if isinstance(block, DataTable | Figure)}


def test_with_no_settings_the_clusters_get_a_relation_crosstabs_and_figures(parcels):
    survey = tablesurvey.survey(parcels())
    found = parts(survey)
    relation = found["concept-relation"]
    rows = relation.header.index("Rows")
    assert sum(row[rows].value for row in relation.rows) == 600
    assert any("★" in plain(cell) for row in relation.rows for cell in row)
    assert {"concept-bars", "concept-pies", "concept-tree", "concept-crosstab-2"} <= set(found)
    colours = {cluster["colour"] for cluster in survey.to_dict()["clusters"]}
    assert set(found["concept-bars"].chart.options["colours"]) == colours


@pytest.mark.parametrize("n_classes", [2, 6, 30])
def test_every_table_is_square_and_narrow_however_many_classes(n_classes):
    random = np.random.default_rng(0)
    y = random.integers(0, n_classes, 900)
    frame = pl.DataFrame({"x": random.normal(y), "y": [f"class {i}" for i in y]})
    found = parts(tablesurvey.survey(frame, target="y", variants="standard"))
    assert len(found["concept-tuples"].rows) >= n_classes
    for table in (part for part in found.values() if isinstance(part, DataTable)):
        assert {len(row) for row in table.rows} == {len(table.header)}
        assert len(table.header) <= 16
