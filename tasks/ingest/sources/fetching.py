"""Resolve a source and fingerprint its content, cheaply enough to do on every run."""

import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import xxhash

from tablesurvey.tasks.ingest.formats.compression_and_encoding import first_bytes
from tablesurvey.tasks.ingest.formats.dataframes import read_frame
from tablesurvey.tasks.ingest.notes import ReadNote, shorten
from tablesurvey.tasks.ingest.raw_table import (
    SPOOL_SUFFIX,
    RawTable,
    Rows,
    count_rows,
    new_file,
    write_rows,
)
from tablesurvey.tasks.ingest.sources.databases import read_database
from tablesurvey.tasks.ingest.sources.paths import SourceFile, hash_files, list_files, stem_of
from tablesurvey.tasks.options.reading import ReadOptions, check_options
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.urls import split_password, url_scheme


@dataclass(frozen=True)
class Fetched:
    """A source's content at one moment: files with their hashes, or a frame."""

    fingerprint: str  # of the content alone, never of a path or a time
    origin: str | None  # an absolute path, or a URL without its password; None for a frame
    stem: str  # the dataset's name, unless the user gives one
    files: tuple[SourceFile, ...] = ()
    frame: RawTable | None = None
    notes: tuple[ReadNote, ...] = ()


def fetch(
    source: object,
    options: ReadOptions,
    scratch: Path,
    password: str | None = None,
    *,
    settle: bool = True,
) -> Fetched:
    """Rows from a database or a pipe are kept in `scratch`, as `<hash>.source`.

    With `settle`, wait briefly to check that a just-written file has stopped changing.
    """
    check_options(options)
    if not isinstance(source, str | os.PathLike):
        # A frame has no bytes to hash before it is typed, and no later run can name it again.
        return Fetched(uuid.uuid4().hex, None, "table", frame=read_frame(source))
    text, written_password = split_password(os.fspath(source))
    match url_scheme(text):
        case "postgres" | "postgresql":
            return _fetch_postgres(text, written_password or password, options, scratch)
        case "sqlite" | "duckdb":
            text = unquote(text.partition("://")[2].removeprefix("/"))
        case "file":
            text = unquote(text.partition("://")[2])
        case str() as scheme:
            raise InputError(
                f"Cannot read {scheme}:// addresses. Download or export the table first; "
                "files, SQLite, DuckDB and PostgreSQL can be read."
            )
    if not text.strip() or "password=" in text:
        raise InputError("The source must be a path, or a URL such as postgresql://user@host/db.")
    try:
        return _fetch_files(text, options, scratch, settle)
    except OSError as error:
        ours = error.filename is None or str(error.filename).startswith(str(scratch))
        if ours:
            raise
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error


@contextmanager
def working_folder(scratch: Path) -> Iterator[Path]:
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch, prefix=".reading-") as folder:
        yield Path(folder)


def _fetch_files(source: str, options: ReadOptions, scratch: Path, settle: bool) -> Fetched:
    paths, others = list_files(source, newest=options.newest)
    origin, stem = os.path.abspath(Path(source).expanduser()), stem_of(source)  # noqa: PTH100
    if paths[0].is_fifo():
        with working_folder(scratch) as folder, paths[0].open("rb") as pipe:
            path = new_file(folder)
            with path.open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
            return _keep(path, origin, stem, scratch)
    if not paths[0].is_file():
        raise InputError(f"{source} is empty, or a device rather than a file.")
    if len(paths) == 1 and _is_database(paths[0]):
        with working_folder(scratch) as folder:
            rows = read_database(paths[0], options, folder)
            return _keep_rows(rows, origin, stem, options, folder)
    if options.query:
        raise InputError(f"{source} is not a database, so it takes no query. Use --where instead.")
    files = hash_files(paths, settle=settle)
    content = [[file.content_hash, file.partition] for file in files]
    skipped = shorten(file.name for file in others)
    fingerprint = _hash([content, options.sheet, options.table, len(others), skipped])
    notes = (ReadNote("other_files", len(others), examples=skipped),) if others else ()
    return Fetched(fingerprint, origin, stem, files, notes=notes)


def _is_database(path: Path) -> bool:
    start = first_bytes(path, 16)
    return start == b"SQLite format 3\0" or (start[8:12] == b"DUCK" and start[14:] == bytes(2))


def _fetch_postgres(url: str, password: str | None, options: ReadOptions, scratch: Path) -> Fetched:
    from tablesurvey.tasks.ingest.sources.postgres import read_postgres

    with working_folder(scratch) as folder:
        rows = read_postgres(url, password, options, folder)
        database = unquote(url.partition("://")[2].partition("?")[0].partition("/")[2])
        return _keep_rows(rows, url, database or "query", options, folder)


def _keep_rows(rows: Rows, database: str, stem: str, options: ReadOptions, folder: Path) -> Fetched:
    """Two tables of one database are two sources, so the origin names the table or query."""
    if not rows.collect_schema() or not count_rows(rows):
        raise InputError(f"The {'query' if options.query else 'table'} is empty: it gives no rows.")
    path = new_file(folder)
    write_rows(rows, path)
    part = options.table or (options.query and f"query-{_hash(options.query)[:8]}")
    origin = f"{database}#{part}" if part else database
    return _keep(path, origin, options.table or stem, folder.parent)


def _keep(path: Path, origin: str, stem: str, scratch: Path) -> Fetched:
    (file,) = hash_files([path], settle=False)
    kept = path.replace(scratch / (file.content_hash + SPOOL_SUFFIX))
    return Fetched(file.content_hash, origin, stem, (replace(file, path=kept),))


def _hash(value: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value).encode())
