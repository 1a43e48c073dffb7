"""The wiring's first stage, from a source to its sample. It imports none of the analysis."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from tablesurvey.flows.executor import Future, Step, Submit, Unkeyed
from tablesurvey.flows.settings import Settings
from tablesurvey.tasks import ingest
from tablesurvey.tasks.ingest.raw_table import fits_memory
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.sample import Sample, draw_sample
from tablesurvey.tasks.table import Table

Recall = Callable[[ingest.Fetched], ingest.Precedent | None]


@dataclass(frozen=True)
class Scratch:
    """Where steps may write."""

    passing: Path  # removed when the run ends
    lasting: Path | None = None  # beside the cache, for files that cached results name
    is_shared: bool = False  # Steps run in other processes, which get a table only as a file.

    @property
    def results(self) -> Unkeyed:
        return Unkeyed(self.lasting or self.passing)


@dataclass(frozen=True)
class Ingested:
    fetched: Future[ingest.Fetched]
    reading: Future[ingest.Reading]
    table: Future[Table]
    sample: Future[Sample]


def read_source(
    submit: Submit,
    source: object,
    settings: Settings,
    scratch: Scratch,
    recall: Recall = lambda _: None,
) -> Ingested:
    """Fetch, read and choose the rows, and wait for them.

    `recall` tells how the previous version of the fetched source was read.
    """
    options = settings.part(ReadOptions)
    fetched = submit(
        Step("ingest", fetch, identify=fingerprint),
        Unkeyed(source),
        options,
        Unkeyed(scratch.passing),
        settings.password_secret,
    )
    precedent = submit(Step("ingest", _recall, identify=lambda it: it), Unkeyed(recall), fetched)
    snapshot = scratch.lasting is not None
    reading = submit(
        Step("ingest", ingest.read), fetched, options, scratch.results, snapshot, precedent
    )
    narrowing = (settings.part(ingest.RowOptions), scratch.results, Unkeyed(scratch.is_shared))
    # A row filter may name today's date, so it is never taken from the cache.
    table = submit(Step("ingest", narrow, identify=content), reading, *narrowing)
    sample = submit(Step("ingest", draw_sample), table)
    # A wrong name should end the run at once, and be the one error that is reported.
    narrowed = table.result()
    for name in columns_left_out(settings):
        narrowed.column(name)
    return Ingested(fetched, reading, table, sample)


def _recall(recall: Recall, fetched: ingest.Fetched) -> ingest.Precedent | None:
    return recall(fetched)


def columns_left_out(settings: Settings) -> tuple[str, ...]:
    return (*settings.leave_out, *([] if settings.target is None else [settings.target]))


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
    reading: ingest.Reading, options: ingest.RowOptions, scratch: Path, is_shared: bool
) -> Table:
    """A whole snapshot that fits in memory is loaded, or each step would decode it again."""
    table = ingest.select_rows(reading.table, options, scratch)
    is_whole = isinstance(table.rows, Path) and table.rows is reading.table.rows
    if is_whole and not is_shared and fits_memory(table.n_rows * len(reading.table.columns)):
        return table.loaded()
    return table


def content(table: Table) -> str:
    """A snapshot is named after the rows that it holds, so its folder does not matter."""
    name = table.rows.stem if isinstance(table.rows, Path) else table.digest
    return repr(replace(table, rows=Path(name)))
