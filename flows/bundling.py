"""Small steps that hand one stage's result to the next in the form that it asks for."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from tablesurvey.tasks import ingest
from tablesurvey.tasks.findings import Extent, Findings, Heading
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError, Skipped
from tablesurvey.tasks.prepare import Prepared
from tablesurvey.tasks.privacy import redact
from tablesurvey.tasks.rules import Bins
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import Table

FIRST_ROWS = 5


def fetch(source: Any, options: ReadOptions, scratch: Path, secret: str | None) -> ingest.Fetched:
    """The password is looked up here, where it is used, so that no parameter carries it."""
    if secret is None:
        return ingest.fetch(source, options, scratch)
    from prefect.blocks.system import Secret

    try:
        password = cast(Secret[str], Secret.load(secret)).get()
    except ValueError:
        raise InputError(f"The Prefect server has no Secret block named {secret!r}.") from None
    return ingest.fetch(source, options, scratch, str(password))


def fingerprint(fetched: ingest.Fetched) -> str:
    return fetched.fingerprint


def narrow(
    reading: ingest.Reading,
    ignore: tuple[str, ...],
    where: str | None,
    weight: str | None,
    scratch: Path,
) -> Table:
    return ingest.narrow(reading.table, ignore, where, weight, scratch)


def content(table: Table) -> str:
    """A snapshot is named after the rows that it holds, so its folder does not matter."""
    return repr(replace(table, rows=Path(cast(Path, table.rows).name)))


def gather_findings(
    heading: Heading,
    private: bool,
    reading: ingest.Reading,
    table: Table,
    sample: Sample,
    bins: tuple[Bins, ...],
    prepared: Prepared | Skipped,
    *results: Any,
) -> Findings:
    """`results` are the fields of Findings from `profile` on, in order."""
    extent = Extent(
        table.columns,
        table.ignored,
        table.n_rows,
        reading.table.n_rows - table.n_rows,
        sample.n_rows,
        sample.complete,
        tuple(table.scan().select(c.key for c in table.columns).head(FIRST_ROWS).collect().rows()),
    )
    ignored = set(table.ignored)
    notes = tuple(
        replace(note, examples=()) if ignored & {*note.columns} else note
        for note in reading.notes
        if not note.columns or {*note.columns} - ignored
    )
    choices = () if isinstance(prepared, Skipped) else prepared.choices
    findings = Findings(heading, extent, notes, choices, *results)
    return redact(findings, table, sample, bins) if private else findings
