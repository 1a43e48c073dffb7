"""The sentences and the section that open a later version's report."""

import polars as pl
import pytest

import tablesurvey
from tablesurvey.flows.replaying import follow
from tablesurvey.flows.settings import Settings
from tablesurvey.reports.charts import changes as charts
from tablesurvey.reports.document import DataTable, Figure, walk
from tablesurvey.reports.sections.change_figures import change_figure
from tablesurvey.reports.sections.changes import alarms_first, section
from tablesurvey.reports.words.changes import change_text
from tablesurvey.reports.words.comparison import BRIEFS, headlines
from tablesurvey.reports.words.moves import UNITS
from tablesurvey.tasks.drift import results as facts
from tablesurvey.tasks.drift.digest import ClusterSize
from tablesurvey.tasks.drift.units import KNOWN
from tablesurvey.tasks.ingest import read_table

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
    blocks = list(walk([*alarms_first(later.findings.changes), section(later.findings)]))
    figures = [block for block in blocks if isinstance(block, Figure)]
    assert [figure.title for figure in figures] == [
        "Rows with a value in the column",
        "mass",
        "depot",
    ]
    for figure in figures:
        (data_name,) = figure.chart.data
        spec = getattr(charts, figure.chart.kind.removeprefix("changes."))().to_dict()
        assert spec["data"] == {"name": data_name}
    assert {b.name: len(b.rows) for b in blocks if isinstance(b, DataTable)} == {
        "changes": 3,
        "changes-clusters": 3,
    }


ROW = pl.int_range(pl.len())
FAULTS = {
    "removed_column": lambda rows: rows.drop("width"),
    "renamed_column": lambda rows: rows.rename({"width": "w"}),
    "swapped_columns": lambda rows: rows.with_columns(width="length", length="width"),
    "type_change": lambda rows: rows.with_columns(width=pl.lit("wide")),
    "unit_change": lambda rows: rows.with_columns(pl.col("mass") * 1000),
    "recoded_category": lambda rows: rows.with_columns(pl.col("depot").str.to_uppercase()),
    "format_change": lambda rows: rows.with_columns(pl.col("label").str.to_uppercase()),
    "missing_values": lambda rows: rows.with_columns(pl.when(ROW % 2 == 0).then("mass")),
    "placeholder": lambda rows: rows.with_columns(
        mass=pl.when(ROW < 90).then(-1).otherwise("mass")
    ),
    "out_of_range": lambda rows: rows.with_columns(
        mass=pl.when(ROW < 40).then(ROW**3 * -917.13 - 5e4).otherwise("mass")
    ),
    "duplicate_rows": lambda rows: pl.concat([rows, rows[:90]]),
}
ALARMS = [
    facts.RowCount("alarm", (), 1000, 130),
    facts.BrokenRule("alarm", (), "check", 9, 0.1, place=1),
    facts.BrokenRule("alarm", ("a", "b"), "dependency", 9, 0.1, 3),
    facts.Shift("alarm", ("t",), (DRIFT,), 4.0),
    facts.Shift("alarm", ("t",), (WITHHELD,), 4.0),
]


def is_drawn(alarm):
    """Whether it has a picture, in which before and after differ."""
    (rows,) = change_figure(alarm, "figure", "v1").chart.data.values()
    figures = [row.get("share", row.get("p50")) for row in rows]
    return figures[::2] != figures[1::2]


def test_each_kind_of_alarm_is_tried_for_a_picture():
    assert {*FAULTS, *(alarm.kind for alarm in ALARMS)} == BRIEFS.keys()
    assert all(map(is_drawn, ALARMS))


@pytest.mark.parametrize("private", [False, True])
@pytest.mark.parametrize("kind", FAULTS)
def test_every_alarm_has_a_picture(parcels, kind, private):
    """At 180 rows, a private survey withholds all percentiles."""

    def version(seed, baseline=None, fault=lambda rows: rows):
        rows = parcels(seed, 180).with_columns(label=pl.format(f"parcel-{seed}-{{}}", ROW))
        table = read_table(fault(rows))
        return follow(baseline, table, f"v{seed}", Settings(private=private))

    alarms = version(1, version(0).baseline, FAULTS[kind]).changes.alarms
    assert kind in {alarm.kind for alarm in alarms} and all(map(is_drawn, alarms))
