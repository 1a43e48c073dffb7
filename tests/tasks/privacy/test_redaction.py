"""The redacted findings themselves, from which every output is made."""

from dataclasses import fields, is_dataclass

import duckdb
import numpy as np
import polars as pl
import pytest

import tablesurvey
from tablesurvey.reports.outline import outline
from tablesurvey.tasks.outcomes import InputError, Skipped
from tablesurvey.tasks.rules import GroupHistogram
from tablesurvey.tasks.som.results import GridCounts

# Every ordinary value of `level` lies here, and no count, share or statistic does.
LOW, HIGH = 5e7, 6e7


def facts(fact):
    """Everything within a fact, itself included."""
    yield fact
    if is_dataclass(fact):
        fact = [getattr(fact, field.name) for field in fields(fact)]
    if isinstance(fact, np.ndarray):
        yield from fact.ravel().tolist()
    elif isinstance(fact, tuple | list):
        for item in fact:
            yield from facts(item)


def of_type(findings, kind):
    return [fact for fact in facts(findings) if isinstance(fact, kind)]


@pytest.fixture(scope="module")
def table(parcels):
    frame = parcels(n_rows=900)
    rng = np.random.default_rng(1)
    tail = rng.standard_t(3, 900) * 1e5
    depot = frame["depot"].scatter(range(9), "secret depot")
    level = 5.5e7 + 1e6 * (np.arange(900) % 3) + tail
    grade = np.where(level > np.sort(level)[-7], "secret grade", np.where(tail > 0, "even", "odd"))
    return frame.with_columns(depot=depot, level=level, grade=grade)


@pytest.fixture(scope="module", params=[None, "grade", "level"])
def findings(request, table):
    return tablesurvey.survey(table, private=True, target=request.param).findings


def test_no_number_lies_among_the_ten_most_extreme(findings, table):
    level = table["level"].sort()
    shown = [x for x in of_type(findings, int | float) if LOW < x < HIGH]
    for name in of_type(findings, str):
        words = name.replace(",", "").replace("<", " ").replace("≥", " ").split()
        shown += [int(word) for word in words if word.isdigit() and LOW < int(word) < HIGH]
    assert len(shown) > 20
    assert level[9] < min(shown) and max(shown) < level[-10]


def test_no_rare_value_is_anywhere(findings):
    assert not [text for text in of_type(findings, str) if "secret" in text]


def test_no_bar_dot_or_cell_holds_a_few_rows(findings):
    counts = [bars.counts for bars in of_type(findings, GroupHistogram)]
    counts += [cells.n_rows for cells in of_type(findings, GridCounts)] + [findings.view.hits]
    counts += [column.histogram.counts for column in findings.profile.columns if column.histogram]
    if not isinstance(findings.concepts, Skipped):
        counts += [item.counts for item in findings.concepts.induction.relation.tuples]
    counts = np.concatenate([np.ravel(found) for found in counts])
    assert counts[counts > 0].min() >= 10
    assert findings.view.projection.by_leaf.n_rows.sum() > 850


def test_the_sql_of_private_rules_still_gives_their_counts(findings, table):
    rules = [group.rule for group in findings.clusters.description.groups]
    assert all(rule.s2 > 0.9 for rule in rules)
    for rule in rules:
        n_rows = duckdb.from_arrow(table.to_arrow()).filter(rule.sql).count("*").fetchall()[0][0]
        assert n_rows == rule.n_covered + rule.n_intruding


def test_one_heavy_row_is_still_one_row(table):
    heavy = table.with_columns(
        weight=pl.when(pl.col("depot") == "secret depot").then(60).otherwise(1)
    )
    findings = tablesurvey.survey(heavy, private=True, weight="weight").findings
    assert not [text for text in of_type(findings, str) if "secret depot" in text]


def test_a_table_of_a_few_rows_shows_no_value():
    frame = pl.DataFrame(
        {"level": 5.5e7 + np.arange(9) ** 2 + 0.5, "depot": ["secret"] * 5 + ["secrets"] * 4}
    )
    findings = tablesurvey.survey(frame, private=True, target="depot").findings
    assert not [x for x in of_type(findings, int | float) if LOW < x < HIGH]
    assert not [text for text in of_type(findings, str) if "secret" in text]


def test_a_contrast_is_private_too(table):
    survey = tablesurvey.survey(table, private=True, target="grade")
    assert "secret" not in str(survey.contrast("even", "odd", classes=True))
    with pytest.raises(InputError, match="Unknown class"):
        survey.contrast("secret grade", "odd", classes=True)


@pytest.mark.parametrize(("n_rows", "n_clusters"), [(24, 4), (150, 16)])
def test_small_clusters_are_left_out_of_a_report_that_still_stands(n_rows, n_clusters, parcels):
    frame = parcels(n_rows=n_rows)
    survey = tablesurvey.survey(frame, private=True, clusters=n_clusters)
    sizes = survey.labels.value_counts()["count"]
    assert sizes.min() < 10
    shown = [cluster["rows"] for cluster in survey.to_dict()["clusters"]]
    assert sorted(shown) == sorted(sizes.filter(sizes >= 10))
    assert "variables" in outline(survey.findings).anchors
