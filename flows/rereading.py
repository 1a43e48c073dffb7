"""A stored survey's rows, read again so that each lines up with its label."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tablesurvey.flows.labelling import assign_clusters
from tablesurvey.flows.settings import Settings
from tablesurvey.flows.store.entry import read_entry
from tablesurvey.flows.store.outputs import Outputs
from tablesurvey.flows.store.provenance import Provenance
from tablesurvey.tasks.ingest import (
    Fetched,
    Reading,
    RowOptions,
    conform_fetched,
    narrow,
    read,
    select_rows,
    streaming,
)
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.table import Table

# The reader's notes on rows that it leaves out, and that an earlier release may have kept.
_ROWS_LEFT_OUT = {"comment_rows", "subtotal_rows", "second_table", "header_rows"}


def read_again(
    outputs: Outputs, provenance: Provenance, folder: Path | None, source: object, scratch: Path
) -> Table:
    """The surveyed rows with all columns. `folder` holds the survey, if it is stored."""
    settings, fetched = provenance.settings, provenance.fetch_again(source, scratch)
    same_bytes = folder is not None and read_entry(folder).fingerprint.startswith(
        fetched.fingerprint
    )
    same_rows = False
    try:
        reading = _read(fetched, provenance, scratch)
    except InputError:
        if not same_bytes:
            raise
    else:
        if reading.table.digest == provenance.digest:
            return _with_all_columns(reading.table, settings, scratch)
        left_out = _ROWS_LEFT_OUT.intersection(note.kind for note in reading.notes)
        same_rows = not (left_out or settings.where) and reading.table.n_rows == len(outputs.labels)

    # The reader may have changed since, so the survey's own decisions are imposed on it.
    # The decisions that are stored with entities are about their columns, and not the log's.
    footers = [] if settings.per else [settings.footer_rows, settings.footer_rows or 0]
    for footer_rows in dict.fromkeys(footers):
        with suppress(InputError):
            table = _read_as_surveyed(outputs, provenance, fetched, footer_rows, scratch)
            if table.digest == provenance.digest or (same_bytes and same_rows):
                return table
            # A last row that does not add up was once dropped as a total.
            n_rows = min(table.n_rows, len(outputs.labels))
            table = replace(table, rows=table.scan().head(n_rows), n_rows=n_rows)
            if same_bytes and _gives_same_labels(outputs, table):
                return table
    if same_bytes:
        raise InputError(
            f"{fetched.origin} is now read as other rows than this survey labelled. "
            "Survey it again, or use assign to label the rows."
        )
    raise InputError(
        f"{fetched.origin or 'The table'} no longer holds the rows that were surveyed. "
        "Give a copy that does as source, or use assign to label the new rows."
    )


def _read(fetched: Fetched, provenance: Provenance, scratch: Path) -> Reading:
    """Streamed, a column of very many words is judged by its first rows, so its kind may differ."""
    options = provenance.settings.part(ReadOptions)
    reading = read(fetched, options, scratch, False, provenance.precedent)
    table = reading.table
    if table.run_rows and table.digest != provenance.digest:
        with streaming(False):
            return read(fetched, options, scratch, False, provenance.precedent)
    return reading


def _with_all_columns(read: Table, settings: Settings, scratch: Path) -> Table:
    """The surveyed rows with their ignored columns too. Entities have none."""
    options = settings.part(RowOptions)
    return select_rows(read, options if settings.per else replace(options, ignore=()), scratch)


def _read_as_surveyed(
    outputs: Outputs,
    provenance: Provenance,
    fetched: Fetched,
    footer_rows: int | None,
    scratch: Path,
) -> Table:
    settings, decided = provenance.settings, outputs.options
    options = replace(
        settings.part(ReadOptions),
        missing=decided.missing,
        not_missing=decided.not_missing,
        date_order=decided.date_order,
        decimal=decided.decimal,
        footer_rows=footer_rows,
    )
    as_text = not outputs.digest.lossless
    table = conform_fetched(fetched, outputs.columns, options, scratch, as_text)
    for column in outputs.columns:
        table.column(column.name)  # Under other names, the header may be other rows.
    return narrow(table, (), settings.where, settings.weight, scratch)


def _gives_same_labels(outputs: Outputs, table: Table) -> bool:
    """If the model puts each row where its label says, no label is on a wrong row."""
    if outputs.model is None:
        return table.n_rows == len(outputs.labels)
    nearest = assign_clusters(outputs, table).select("nearest_cluster").collect().to_series()
    return nearest.equals(outputs.labels)
