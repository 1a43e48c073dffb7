"""JSON in the shapes that tables take, and JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from tablesurvey.tasks.ingest.formats.compression_and_encoding import CHUNK_BYTES, first_bytes
from tablesurvey.tasks.ingest.formats.dataframes import (
    BATCH_ROWS,
    PLAIN_TYPES,
    from_columns,
    from_named,
    stack,
    to_column,
    transpose,
)
from tablesurvey.tasks.ingest.layout.table_extraction import CellGrid, extract_table
from tablesurvey.tasks.ingest.names import unique_names
from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw_table import RawTable, check_width, key, too_deep
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError, unknown

_DECODER = json.JSONDecoder(strict=False)
_ARRAY_OF_RECORDS = re.compile(rb"\s*\[\s*\{")
# What sends a file on to `_documents`, which takes every shape and names the line of a fault.
_NOT_RECORDS = (msgspec.DecodeError, ValueError, TypeError, RecursionError)
_SEARCH_DEPTH = 4  # how far inside a wrapper, such as an API's reply, the rows may lie


def read_json(path: Path, options: ReadOptions, folder: Path, *, lines: bool) -> RawTable:
    """`path` holds UTF-8: one document, or (as `lines` promises) a document for each row."""
    if _ARRAY_OF_RECORDS.match(first_bytes(path)):
        with suppress(*_NOT_RECORDS):
            elements = msgspec.json.decode(path.read_bytes(), type=list[msgspec.Raw])
            return from_named(stack(_decoded_batches(iter(elements)), folder))
    documents = _documents(path)
    first = list(islice(documents, 2))
    if len(first) == 1 and not (lines and isinstance(first[0], dict)):
        return _from_document(first[0], options, folder)
    with suppress(*_NOT_RECORDS), path.open("rb", buffering=CHUNK_BYTES) as file:
        return from_named(stack(_decoded_batches(filterfalse(bytes.isspace, file)), folder))
    return _from_rows(chain(first, documents), options, folder)


def _decoded_batches(texts: Iterator[Any]) -> Iterator[pl.DataFrame]:
    """From the bytes of each record. Those with the fields and types of earlier ones are quick."""
    shape = _Shape({})
    while batch := list(islice(texts, BATCH_ROWS)):
        if (frame := shape.read(b"\n".join(batch))) is None:
            rows = [_decode(bytes(text).decode()) for text in batch]
            if any(isinstance(row, list) for row in rows):
                raise TypeError("Lists of cells are no records.")
            (frame,) = _batches(map(_as_record, rows))
            shape = shape.widened(frame.schema) if len(batch) == BATCH_ROWS else shape
        yield frame


class _Shape:
    """Known fields, which msgspec decodes without a dictionary for each record."""

    def __init__(self, dtypes: dict[str, pl.DataType | None]) -> None:
        """A field that may hold anything has None for its type."""
        self._dtypes, self._decoder = dtypes, None
        names = {key(col): name for col, name in enumerate(dtypes)}
        kinds = (PLAIN_TYPES[dtype] | None if dtype else Any for dtype in dtypes.values())
        fields = [(field, kind, None) for field, kind in zip(names, kinds, strict=True)]
        if dtypes and "properties" not in dtypes:  # which `_as_record` may have to unwrap
            with suppress(ValueError):  # It takes no name with a quote or a backslash.
                record = msgspec.defstruct(
                    "Record", fields, rename=names, forbid_unknown_fields=True, gc=False
                )
                self._decoder = msgspec.json.Decoder(record)

    def read(self, lines: bytes) -> pl.DataFrame | None:
        """None if any record has another field, or a value of another type."""
        if self._decoder is None:
            return None
        try:
            records = map(msgspec.structs.astuple, self._decoder.decode_lines(lines))
            columns = zip(self._dtypes.items(), transpose(records, len(self._dtypes)), strict=True)
            return pl.DataFrame(
                {
                    name: pl.Series(name, values, dtype) if dtype else _column(name, values)
                    for (name, dtype), values in columns
                }
            )
        except (msgspec.DecodeError, TypeError, OverflowError):  # The last two are beyond Int64.
            return None

    def widened(self, schema: pl.Schema) -> "_Shape":
        """With the fields of a batch that it could not read. If none is new, a type was wrong."""
        plain = {name: dtype if dtype in PLAIN_TYPES else None for name, dtype in schema.items()}
        if plain.keys() <= self._dtypes.keys():
            plain = {name: dtype if dtype != pl.String else None for name, dtype in plain.items()}
        check_width(len(dtypes := self._dtypes | plain))
        return _Shape(dtypes)


def _documents(path: Path) -> Iterator[Any]:
    """Line by line while each line is a whole document, which keeps memory flat."""
    with path.open(encoding="utf-8") as file:
        n_lines = 0
        try:
            for line in file:
                n_lines += 1
                if not line.strip():
                    continue
                try:
                    document = _decode(line)
                except json.JSONDecodeError:
                    yield from _series(line + file.read())
                    return
                yield document
        except RecursionError:
            raise too_deep("It") from None
        except ValueError as error:
            line_number = n_lines - 1 + getattr(error, "lineno", 1)
            cause = getattr(error, "msg", "a number has too many digits")
            raise InputError(f"Line {line_number:,} is not valid JSON: {cause}.") from error


def _decode(line: str) -> Any:
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:
        # Three times slower, but it takes the NaN and Infinity that Python writes.
        return _DECODER.decode(line)


def _series(text: str) -> Iterator[Any]:
    offset, end = len(text) - len(text.lstrip()), len(text.rstrip())
    while offset < end:
        document, offset = _DECODER.raw_decode(text, offset)
        yield document
        while offset < end and text[offset] in " \t\r\n,":
            offset += 1


def _from_document(document: Any, options: ReadOptions, folder: Path) -> RawTable:
    if isinstance(document, list):
        inner = [part for part in document if isinstance(part, list)]
        if len(inner) == 1 < len(document) and all(isinstance(row, dict) for row in inner[0]):
            # An API's reply of [metadata, rows].
            raw = _from_rows(iter(inner[0]), options, folder)
            return replace(raw, notes=(ReadNote("json_list", len(inner[0])), *raw.notes))
        return _from_rows(iter(document), options, folder)
    if not isinstance(document, dict):
        raise InputError("It holds a single JSON value, and so no rows.")
    names, data = document.get("columns"), document.get("data")
    if (
        isinstance(names, list)
        and isinstance(data, list)
        and all(isinstance(r, list) for r in data)
    ):
        if any(len(row) != len(names) for row in data):
            raise InputError("The rows under 'data' do not all have a value for each of 'columns'.")
        return _from_columns([(name, [row[col] for row in data]) for col, name in enumerate(names)])
    lists = dict(_row_lists(document, ""))
    values = list(document.values())
    lengths = {len(value) if isinstance(value, list) else -1 for value in values}
    as_columns = len(lengths) == 1 and -1 not in lengths and len(lists) < len(values)
    if options.table or (lists and not as_columns):
        chosen = options.table or max(lists, key=lambda name: len(lists[name]))
        if chosen not in lists:
            raise unknown("table", chosen, lists)
        raw = _from_rows(iter(lists[chosen]), options, folder)
        return replace(raw, notes=(ReadNote("json_key", len(lists[chosen]), chosen), *raw.notes))
    if as_columns:
        return _from_columns(list(document.items()))
    if values and all(isinstance(value, dict) for value in values):
        labels = list(dict.fromkeys(label for value in values for label in value))
        if all(label.isdecimal() for label in labels):  # pandas: {column: {row label: value}}
            return _from_columns(
                [(n, [v.get(label) for label in labels]) for n, v in document.items()]
            )
        field = unique_names([*labels, "key"])[0][-1]
        return _from_rows(({field: name} | row for name, row in document.items()), options, folder)
    return _from_rows(iter([document]), options, folder)


def _row_lists(document: dict, prefix: str) -> Iterator[tuple[str, list]]:
    for name, value in document.items():
        if isinstance(value, list) and value and all(isinstance(r, dict | list) for r in value):
            yield prefix + name, value
        elif isinstance(value, dict) and prefix.count(".") < _SEARCH_DEPTH:
            yield from _row_lists(value, f"{prefix}{name}.")


def _from_columns(columns: list[tuple[Any, list]]) -> RawTable:
    series = (_column(key(col), values) for col, (_, values) in enumerate(columns))
    return from_columns([str(name) for name, _ in columns], series)


def _from_rows(rows: Iterator[Any], options: ReadOptions, folder: Path) -> RawTable:
    first = list(islice(rows, 1))
    rows = chain(first, rows)
    if first and isinstance(first[0], list):
        texts = (
            {
                key(col): cell if cell is None or isinstance(cell, str) else json.dumps(cell)
                for col, cell in enumerate(row if isinstance(row, list) else [row])
            }
            for row in rows
        )
        return extract_table(CellGrid(stack(_batches(texts), folder).cast(pl.String)), options)
    return from_named(stack(_batches(map(_as_record, rows)), folder))


def _as_record(row: Any) -> dict:
    if not isinstance(row, dict):
        return {} if row is None else {"value": row}
    if row.get("type") == "Feature" and isinstance(row.get("properties"), dict):
        return row["properties"] | {"geometry": row.get("geometry")}
    return row


def _batches(records: Iterator[dict]) -> Iterator[pl.DataFrame]:
    while batch := list(islice(records, BATCH_ROWS)):
        names = dict.fromkeys(chain.from_iterable(batch))
        check_width(len(names))
        columns = transpose((map(row.get, names) for row in batch), len(names))
        yield pl.DataFrame(dict(zip(names, map(_column, names, columns), strict=True)))


def _column(name: str, values: Sequence[Any]) -> pl.Series:
    try:
        return to_column(name, values)
    except UnicodeEncodeError as error:
        raise InputError(f"Column {name!r} has an escape that is half a character.") from error
