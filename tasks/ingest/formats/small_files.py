"""Many small text files under one header, read as one.

Finding the table in a file takes as long as reading thousands of rows, however few it has.
"""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import polars as pl

from tablesurvey.tasks.ingest.formats.delimiter_sniffing import Tokeniser
from tablesurvey.tasks.ingest.formats.format_detection import read_file
from tablesurvey.tasks.ingest.inference.column import PADDING
from tablesurvey.tasks.ingest.layout.cell_types import CellType, Row, as_rows, cell_type
from tablesurvey.tasks.ingest.layout.footer_detection import MAX_FOOTER_ROWS, count_footer
from tablesurvey.tasks.ingest.layout.header_detection import HeadRows
from tablesurvey.tasks.ingest.layout.table_extraction import MIN_HEAD_ROWS
from tablesurvey.tasks.ingest.layout.totals import TOTAL
from tablesurvey.tasks.ingest.raw_table import RawTable, count_rows, new_file
from tablesurvey.tasks.ingest.sources.paths import TEXT_SUFFIXES, SourceFile, hashed_chunks
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError

SMALL_BYTES = 100_000
JOINED_FILES = 200
# Notes on the lines above the data, which hold for each file that starts with the same lines.
_OF_THE_TOP = {"separator", "title_rows", "header_rows", "no_header", "renamed"}


def read_together(
    files: Sequence[SourceFile], options: ReadOptions, folder: Path
) -> Iterator[RawTable | None]:
    """Each file's table, or None where it has more than plain rows and so needs its own look."""
    for start in range(0, len(files), JOINED_FILES):
        run = files[start : start + JOINED_FILES]
        texts = {file: text for file in run if not options.encoding and (text := _small_text(file))}
        found = {}
        with suppress(InputError):  # Read alone, the file that causes it is named.
            found = _read_run(texts, options, folder) if len(texts) > 2 else {}
        yield from map(found.get, run)


def _small_text(file: SourceFile) -> str | None:
    with suppress(OSError, UnicodeDecodeError):
        if file.path.suffix.lower() in TEXT_SUFFIXES and file.path.stat().st_size <= SMALL_BYTES:
            return b"".join(hashed_chunks(file)).decode()
    return None


def _read_run(
    texts: dict[SourceFile, str], options: ReadOptions, folder: Path
) -> dict[SourceFile, RawTable]:
    """The longest file shows the layout, and all that start like it must then agree with it."""
    longest = max(texts.values(), key=len)
    model = _read_text(longest, options, folder)
    if model.separator in (None, " ") or not {note.kind for note in model.notes} <= _OF_THE_TOP:
        return {}
    lines = _lines(longest)
    n_top = len(list(Tokeniser(lines, str(model.separator)))) - count_rows(model.rows)
    top = "".join(lines[:n_top])
    bodies = {}
    for file, text in texts.items():
        body = text.removeprefix(top)
        rows = list(Tokeniser(_lines(body), str(model.separator)))
        if text.startswith(top) and set(map(len, rows)) == {len(model.names)}:
            bodies[file] = body if body.endswith("\n") else body + "\n", rows
    joined = _read_text(top + "".join(body for body, _ in bodies.values()), options, folder)
    starts = [0, *accumulate(len(rows) for _, rows in bodies.values())]
    cells = joined.rows.lazy().collect()
    if (joined.names, joined.notes, cells.height) != (model.names, model.notes, starts[-1]):
        return {}
    typed = HeadRows(as_rows(cells.head(MIN_HEAD_ROWS))).typed
    found = {}
    for (file, (_, rows)), start in zip(bodies.items(), starts, strict=False):
        part = cells.slice(start, len(rows))
        if (top or typed) and _has_plain_ends(rows, typed, part):
            found[file] = replace(model, rows=part)
    return found


def _has_plain_ends(rows: Sequence[Row], typed: dict[int, CellType], cells: pl.DataFrame) -> bool:
    """Whether the first row is no header and the last no footer, which only its file can show."""
    head, tail = (
        [[cell.strip(PADDING) for cell in row] for row in end]
        for end in (rows[:MIN_HEAD_ROWS], rows[-MAX_FOOTER_ROWS:])
    )
    return (
        all(cell_type(head[0][col]) in (usual, "blank", "missing") for col, usual in typed.items())
        and not TOTAL.fullmatch(next(filter(None, tail[-1]), ""))
        and not count_footer(tail, head, cells.lazy())
    )


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _read_text(text: str, options: ReadOptions, folder: Path) -> RawTable:
    path = new_file(folder)
    path.write_bytes(text.encode())
    return read_file(path, "", options, folder)
