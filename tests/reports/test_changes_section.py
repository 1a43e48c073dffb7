"""The sentences and the section that open a later version's report."""

import polars as pl
import pytest

import tablesurvey
from tablesurvey.reports.charts import changes as charts
from tablesurvey.reports.document import DataTable, Figure, walk
from tablesurvey.reports.sections.changes import section
from tablesurvey.reports.words.changes import BRIEFS, change_text, headlines
from tablesurvey.reports.words.moves import UNITS
from tablesurvey.tasks.drift import results as facts
from tablesurvey.tasks.drift.digest import ClusterSize
from tablesurvey.tasks.drift.units import KNOWN

DRIFT = facts.Drift(
    "t",
    "number",
    facts.Percentiles((2, 10, 15, 20, 28), 90),
    facts.Percentiles((36, 50, 59, 68, 82), 90),
)
WITHHELD = facts.Drift("t", "number", facts.Percentiles((), 90), facts.Percentiles((), 90))
ROSE, FELL = facts.ShareChange("a", 10, 40, 0.1, 0.4), facts.ShareChange("b c", 30, 0, 0.3, 0)
SMALL, LARGE = ClusterSize(2, "Small", "#000000", 40), ClusterSize(1, "Large", "#111111", 60)
GREW = facts.ClusterMove(SMALL, 0.2, 0.4)

SENTENCES = {
    "t is 1.8 times what it was, plus 32: a change of unit, as from Celsius to Fahrenheit. "
    "The median went from 15 to 59.": facts.UnitChange(
        "alarm", ("t",), 1.8, 32, ("°C", "°F"), True, (DRIFT,)
    ),
    "Where s is x, t is about 150 times what it was: a change of unit.": facts.UnitChange(
        "alarm", ("t",), 150, 0, None, False, (DRIFT,), None, 0.3, facts.Where("s", ("x",), (9,))
    ),
    "s was recoded: “b c” became a (40 rows).": facts.Recoded("alarm", ("s",), ((FELL, ROSE),)),
    "a was renamed b and c was renamed d.": facts.Renamed("alarm", tuple("abcd")),
    "a is gone: the column was removed.": facts.Removed("alarm", ("a",)),
    "a and b were added as new columns.": facts.Added("note", ("a", "b")),
    "a changed type: it held numbers and now holds text.": facts.Retyped(
        "alarm", ("a",), "number", "string"
    ),
    "a is missing in 40% of the rows (40), up from 10%.": facts.MissingValues(
        "alarm", ("a",), (ROSE,)
    ),
    "t is far outside its old range in all rows: around 900, where most were 2 to 28.": (
        facts.OutOfRange("alarm", ("t",), DRIFT, 90, 1, 900)
    ),
    "20 rows (10%) are duplicates of other rows, in one block from row 181 to 200: "
    "they were loaded twice. The other entries leave the copies out.": facts.Duplicated(
        "alarm", (), 0, 20, 0.1, False, (180, 199)
    ),
    "The table only grew, by 50 rows, so the new rows were compared on their own.": facts.Grew(
        "note", (), 50, 0, 50, True
    ),
    "The median of t rose to 3.93 times as much, from 15 to 59.": facts.Shift(
        "note", ("t",), (DRIFT,)
    ),
    "t shifted.": facts.Shift("note", ("t",), (WITHHELD,)),
    "s has other values in place of old ones, in as many rows: “b c” (30%) is gone and a grew from "
    "10% to 40%.": facts.Recoded("alarm", ("s",), ((FELL, ROSE),), proven=False),
    "The number of rows fell 87%, from 1,000 to 130, where its history predicts 801 to 1,300.": (
        facts.RowCount("alarm", (), 1000, 130, (800.5, 1300.5))
    ),
    "a no longer determines b: it fails in 9 rows (10%). That held in 3 earlier versions.": (
        facts.BrokenRule("alarm", ("a", "b"), "dependency", 9, 0.1, 3)
    ),
    "Segment 2 (Small) grew from 20% to 40%.": facts.Resized(
        "note", (), (GREW,), grouping="segment"
    ),
    "The mix of s changed: “b c” has vanished (it had 30 rows, 30%) and a grew from 10% to 40%. "
    "That alone explains the shift in t, which hardly moved within each value of s. "
    "Cluster 2 (Small) grew from 20% to 40%.": facts.MixShift(
        "note", ("s", "t"), "s", (ROSE, FELL), ("t",), (GREW,)
    ),
    "Cluster 2 (Small) appeared, with 40 rows (40%). 38 rows (38%) fit no old cluster.": (
        facts.Appeared("note", (), (facts.ClusterMove(SMALL, 0, 0.4),), 38, 0.38, None)
    ),
    "The same kinds of rows are grouped anew: cluster 2 (Small) split from cluster 1 (Large).": (
        facts.Regrouped("note", (), ((SMALL, LARGE),), ())
    ),
}


@pytest.mark.parametrize("sentence", SENTENCES)
def test_each_entry_reads_as_a_sentence(sentence):
    change = SENTENCES[sentence]
    assert str(change_text(change)) == sentence
    assert change.severity == "note" or change.kind in BRIEFS


def test_every_unit_has_a_name():
    assert {unit for conversion in KNOWN for unit in conversion.units or ()} == UNITS.keys()


@pytest.fixture(scope="module")
def first(parcels):
    return tablesurvey.survey(parcels(0), variants="auto")


def test_a_first_version_has_no_section(first):
    assert section(first.findings) is None


def test_the_section_lists_draws_and_tabulates_the_changes(first, parcels):
    broken = parcels(1).with_columns(pl.col("mass") * 1000, pl.col("depot").replace("north", "N"))
    later = tablesurvey.survey(broken.rename({"width": "w"}), variants="auto", previous=first)
    assert [str(line) for line in headlines(later.findings.changes)] == [
        "width was renamed w.",
        "2 more alarms: a change of unit in mass and other values in depot.",
    ]
    blocks = list(walk([section(later.findings)]))
    figures = [block for block in blocks if isinstance(block, Figure)]
    assert [figure.title for figure in figures] == ["mass", "depot"]
    for figure in figures:
        (data_name,) = figure.chart.data
        spec = getattr(charts, figure.chart.kind.removeprefix("changes."))().to_dict()
        assert spec["data"] == {"name": data_name}
    assert {b.name: len(b.rows) for b in blocks if isinstance(b, DataTable)} == {
        "changes": 3,
        "changes-clusters": 3,
    }
