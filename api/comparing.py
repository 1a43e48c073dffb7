"""Tables compared in Python, and changes accepted as the new normal."""

import dataclasses
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from tablesurvey.destinations import destination
from tablesurvey.flows import ingesting
from tablesurvey.flows.config import PathLike
from tablesurvey.flows.precedent import precedent_of
from tablesurvey.flows.replaying import follow, replay
from tablesurvey.flows.settings import Settings
from tablesurvey.flows.store.history import baseline_after, marks_in
from tablesurvey.flows.store.workspace import Workspace
from tablesurvey.in_memory import survey_in_memory
from tablesurvey.keywords import CompareKeywords, with_keywords
from tablesurvey.rendering import quarto_for
from tablesurvey.reports.document import Document
from tablesurvey.reports.render import write_page
from tablesurvey.reports.sections.changes import comparison_page, replay_page
from tablesurvey.reports.summary import change_entry
from tablesurvey.results import Survey
from tablesurvey.surveying import settle
from tablesurvey.tasks import drift, ingest
from tablesurvey.tasks.drift.changes import Grouping
from tablesurvey.tasks.files import write_file
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError, Skipped
from tablesurvey.tasks.scratch import ScratchFolder
from tablesurvey.tasks.table import Table

Entries = list[dict[str, Any]]


@with_keywords
def compare(
    old: Any,
    new: Any = None,
    *,
    by: str | None = None,
    report: PathLike | None = None,
    config: PathLike | None = None,
    **settings: Unpack[CompareKeywords],
) -> list[dict[str, Any]]:
    """Say what changed from one table, or a history of them, to another.

    The comparison is private if any side is, by its survey or by the settings.

    Args:
        old: The earlier source or its Survey, or a list of those as the history, oldest first.
        new: The later source, or its Survey.
        by: In place of `new`, a column of `old` whose periods to replay as versions: `"year"`, or
            `"date:month"` with day, week, month, quarter or year. Each entry then has a `period`.
        report: An HTML file to write the comparison to, with its charts.
        config: A survey.toml to take settings from. A keyword that is given overrules it.
        **settings: The settings of survey.toml, by which each source is surveyed.

    Returns:
        An entry for each cause, alarms first, with `severity`, `kind`, `variables` and `text`.

    Raises:
        InputError: A source or a setting is wrong, or a private comparison lacks the newer source.
        SourceUnavailable: The source cannot be read now, but may be later.

    Examples:
        >>> old = tablesurvey.read_table("data/penguins.csv")
        >>> change = compare(old, old.rename({"year": "season"}), variants="auto")[0]
        >>> change["severity"], change["variables"]
        ('alarm', ['year', 'season'])
    """
    if (new is None) == (by is None):
        raise InputError("Give either a newer table to compare with, or a column to replay by.")
    if by is not None:
        periods = compare_periods(old, by, report, config, settings)
        return [{"period": p["period"], **change} for p in periods for change in p["changes"]]
    listed = isinstance(old, list | tuple)
    if listed and not old:
        raise InputError("The history is empty. Give at least one earlier table.")
    sides = [_side(side, config, settings) for side in [*(old if listed else [old]), new]]
    report = report and destination(report, *(side for side, _ in sides))
    *earlier, (new, chosen) = sides
    chosen = dataclasses.replace(chosen, private=any(own.private for _, own in sides))
    baseline, precedent = _go_through(earlier)
    if not isinstance(new, Survey):
        found = survey_in_memory(new, chosen, baseline, precedent)
        changes, name = found.findings.changes, found.findings.heading.name
        assert not isinstance(changes, Skipped)
    else:
        after = new.to_dict()
        private, name = chosen.private or after["private"], after["dataset"]["name"]
        if _follows(new, earlier) and after["private"] == private:
            if report is not None:
                new.to_html(report)
            return after["changes"]  # That survey had the rows, which tell more than a digest.
        if private:
            raise InputError("A private comparison needs the newer table's source, not its survey.")
        changes = drift.compare_digests(baseline, new.outputs.digest, _grouping(after))
    if report is not None:
        _write(comparison_page(name, changes), report, chosen)
    return [*map(change_entry, changes.entries)]


def compare_periods(
    source: Any, by: str, report: PathLike | None, config: PathLike | None, given: Mapping[str, Any]
) -> Entries:
    """For each period of a source: its `period`, `rows`, `baseline` and `changes`."""
    if isinstance(source, Survey):
        raise InputError("A replay needs the table's rows. Give its source, not its survey.")
    source, settings = _side(source, config, given)
    report = report and destination(report, source)
    with ScratchFolder() as scratch:
        name, _, table = _read(source, settings, None, scratch.path)
        periods = [(p.label, p.n_rows, p.changes) for p in replay(table, by, settings)]
    if report is not None:
        _write(replay_page(settings.name or name, by, periods), report, settings)
    return [
        {"period": label, "rows": n_rows, "baseline": None, "changes": []}
        | (
            {}
            if isinstance(changes, Skipped)
            else {"baseline": changes.baseline, "changes": [*map(change_entry, changes.entries)]}
        )
        for label, n_rows, changes in periods
    ]


def accept(name: str, workspace: PathLike = "surveys") -> list[str]:
    """Take a stored version's changes as the new normal, so that it may be the next baseline.

    Args:
        name: A dataset's name for its latest version, or `name@v2`.
        workspace: The folder that holds stored surveys.

    Returns:
        The texts of the alarms that were accepted.

    Raises:
        InputError: The workspace has no such dataset or version.

    Examples:
        >>> _ = tablesurvey.survey("data/penguins.csv", variants="auto", workspace="surveys")
        >>> accept("penguins")
        []
    """
    return list(Workspace.at(workspace).accept(name).alarms)


def _side(side: Any, config: PathLike | None, given: Mapping[str, Any]) -> tuple[Any, Settings]:
    """One side of a comparison, and its settings. Only the leading variant bears on changes."""
    if not isinstance(side, Survey):
        source, chosen = settle(side, config, given)
        if given.get("baseline"):
            raise InputError("baseline names a version in a workspace. Here, old is the baseline.")
        return source, dataclasses.replace(chosen, variants=chosen.variants[:1])
    document = side.outputs.document
    if document["private"] and given.get("private") is None:
        given = {**given, "private": True}
    return side, settle(document["dataset"]["name"], config, given)[1]


def _go_through(
    sides: Sequence[tuple[Any, Settings]],
) -> tuple[drift.Baseline, ingest.Precedent | None]:
    """The baseline that a history leaves, and how to read the next table."""
    baseline: drift.Baseline | None = None
    precedent = None
    for place, (side, settings) in enumerate(sides, 1):
        label = f"table {place}"
        if not isinstance(side, Survey) and place < len(sides):
            # Only the last one's clusters are needed.
            with ScratchFolder() as scratch:
                _, reading, table = _read(side, settings, precedent, scratch.path)
                done = follow(baseline, table, label, settings, drift.is_cut_off(reading))
            baseline, own = done.baseline, _precedent(reading, done.baseline)
        else:
            surveyed = side
            if not isinstance(side, Survey):
                surveyed = survey_in_memory(side, settings, baseline, precedent)
            own = precedent_of(surveyed.outputs)
            if len(sides) == 1:
                return baseline_after(surveyed.outputs, surveyed.label, pinned=True), own
            baseline = _advance(baseline, surveyed, label)
        precedent = own if baseline.label == label else precedent
    assert baseline is not None
    return baseline, precedent


def _advance(baseline: drift.Baseline | None, surveyed: Survey, label: str) -> drift.Baseline:
    outputs = surveyed.outputs
    marks = marks_in(outputs.document["changes"])
    if baseline and not outputs.document["dataset"]["baseline"]:
        alarms = drift.compare_digests(baseline, outputs.digest).alarms
        marks += drift.marks_of((alarm.kind, alarm.variables) for alarm in alarms)
    record = drift.record_of(label, outputs.digest, marks)
    return drift.advance(baseline, outputs.as_baseline(label), record)


def _precedent(reading: ingest.Reading, baseline: drift.Baseline) -> ingest.Precedent:
    return ingest.Precedent.of(
        reading.table.columns, reading.options, baseline.digest.empty_columns
    )


def _read(
    source: Any, settings: Settings, precedent: ingest.Precedent | None, scratch: Path
) -> tuple[str, ingest.Reading, Table]:
    options = settings.part(ReadOptions)
    fetched = ingesting.fetch(source, options, scratch, settings.password_secret)
    reading = ingest.read(fetched, options, scratch, False, precedent)
    table = ingest.select_rows(reading.table, settings.part(ingest.RowOptions), scratch)
    return fetched.stem, reading, table


def _follows(new: Survey, earlier: Sequence[tuple[Any, Settings]]) -> bool:
    """Whether the one earlier side is the stored version that `new` was compared with."""
    if len(earlier) > 1 or not isinstance(old := earlier[0][0], Survey):
        return False
    before, after = (side.outputs.document["dataset"] for side in (old, new))
    return (before["name"], f"v{before['version']}") == (after["name"], after["baseline"])


def _grouping(document: dict[str, Any]) -> Grouping:
    clustering = document["clustering"]
    if clustering["verdict"] == "none":
        return "segment"
    return "group" if clustering.get("requested") else "cluster"


def _write(document: Document, path: PathLike, settings: Settings) -> None:
    with tempfile.TemporaryDirectory() as folder, quarto_for(settings) as quarto:
        write_page(document, Path(folder), quarto)
        write_file(Path(path), Path(folder, "report.html").read_bytes())
