"""Resolve a source and fingerprint its content, cheaply enough to do on every run."""

import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl
import xxhash

from tablesurvey.tasks.ingest.formats.dataframes import read_frame
from tablesurvey.tasks.ingest.notes import ReadNote, shorten
from tablesurvey.tasks.ingest.raw_table import (
    ROW_GROUP_ROWS,
    SPOOL_SUFFIX,
    RawTable,
    Rows,
    count_rows,
    missing_extra,
    new_file,
    write_rows,
)
from tablesurvey.tasks.ingest.sources.databases import find_databases, read_duckdb
from tablesurvey.tasks.ingest.sources.paths import (
    SourceFile,
    hash_files,
    is_delta,
    list_files,
    stem_of,
)
from tablesurvey.tasks.ingest.sources.sqlite import read_sqlite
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
    query: str | None = None  # still to run, since the source is no database

    @property
    def only_file(self) -> Path | None:
        """The source, if it is one file that is read as it stands."""
        is_plain = len(self.files) == 1 and not self.files[0].partition and not self.query
        return self.files[0].path.absolute() if is_plain else None


def fetch(
    source: object,
    options: ReadOptions,
    scratch: Path,
    password: str | None = None,
    *,
    settle: bool = True,
) -> Fetched:
    """Rows from a database, a Delta table or a pipe are kept in `scratch`, as `<hash>.source`.

    With `settle`, wait briefly to check that a just-written file has stopped changing.
    """
    check_options(options)
    if not isinstance(source, str | os.PathLike):
        # A frame has no bytes to hash before it is typed, and no later run can name it again.
        return Fetched(
            uuid.uuid4().hex, None, "table", frame=read_frame(source), query=options.query
        )
    text, written_password = split_password(os.fspath(source))
    match url_scheme(text):
        case "postgres" | "postgresql":
            return _fetch_postgres(text, written_password or password, options, scratch)
        case "sqlite" | "duckdb":
            text = unquote(text.partition("://")[2].removeprefix("/"))
        case "file":
            text = file_url_path(text, windows=os.name == "nt")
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


def origin_of(source: str, options: ReadOptions) -> str:
    """The origin that fetching a source with no password would give, even if it cannot be read."""
    match url_scheme(source):
        case "sqlite" | "duckdb":
            source = unquote(source.partition("://")[2].removeprefix("/"))
        case "file":
            source = file_url_path(source, windows=os.name == "nt")
        case str():
            return _origin(source, options)
    return _origin(os.path.abspath(Path(source).expanduser()), options)  # noqa: PTH100


def file_url_path(url: str, *, windows: bool) -> str:
    path = re.sub(r"(?i)^localhost(?=/)", "", unquote(url.partition("://")[2]))
    if not windows:
        return path
    if re.match(r"/?[A-Za-z]:", path):
        return path.removeprefix("/")
    return path if path.startswith("/") else f"//{path}"  # a host, and so a network path


@contextmanager
def working_folder(scratch: Path) -> Iterator[Path]:
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch, prefix=".reading-") as folder:
        yield Path(folder)


def _fetch_files(source: str, options: ReadOptions, scratch: Path, settle: bool) -> Fetched:
    paths, others = list_files(source, newest=options.newest)
    origin, stem = os.path.abspath(Path(source).expanduser()), stem_of(source)  # noqa: PTH100
    if is_delta(paths[0]) or paths[0].is_fifo():
        with working_folder(scratch) as folder:
            copy = new_file(folder)
            (_copy_pipe if paths[0].is_fifo() else _copy_delta)(paths[0], copy)
            files = _keep(copy, origin, stem, scratch).files
    elif not paths[0].is_file():
        raise InputError(f"{source} is empty, or a device rather than a file.")
    elif databases := find_databases(paths):
        path, engine = next(iter(databases.items()))
        if len(paths) > 1:
            raise InputError(
                f"{path} is a database, which is not joined with files. Name it alone."
            )
        with working_folder(scratch) as folder:
            rows = (read_sqlite if engine == "sqlite" else read_duckdb)(path, options, folder)
            return _keep_rows(rows, origin, stem, options, folder)
    else:
        files = hash_files(paths, settle=settle)
    content = [[file.content_hash, file.partition] for file in files]
    skipped = shorten(file.name for file in others)
    fingerprint = _hash([content, options.sheet, options.table, len(others), skipped])
    if options.query:
        fingerprint, origin = _hash([fingerprint, options.query]), _origin(origin, options)
    notes = (ReadNote("other_files", len(others), examples=skipped),) if others else ()
    return Fetched(fingerprint, origin, stem, files, notes=notes, query=options.query)


def _copy_pipe(pipe: Path, copy: Path) -> None:
    with pipe.open("rb") as source, copy.open("wb") as target:
        shutil.copyfileobj(source, target)


def _copy_delta(folder: Path, copy: Path) -> None:
    """The latest version's rows. The folder also holds those that were deleted or rewritten."""
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError(
            f"Cannot read {folder}. {missing_extra('a Delta table', 'delta')}"
        ) from None
    try:
        table = DeltaTable(folder.absolute())
        if any(url_scheme(file) not in (None, "file") for file in table.file_uris()):
            raise InputError(f"The Delta table {folder} has files on a server. Export it first.")
        write_rows(pl.scan_delta(table), copy, ROW_GROUP_ROWS)
    except (DeltaError, pl.exceptions.PolarsError, FileNotFoundError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"Cannot read the Delta table {folder}: {cause}.") from error


def _fetch_postgres(url: str, password: str | None, options: ReadOptions, scratch: Path) -> Fetched:
    from tablesurvey.tasks.ingest.sources.postgres import read_postgres

    with working_folder(scratch) as folder:
        rows = read_postgres(url, password, options, folder)
        database = unquote(url.partition("://")[2].partition("?")[0].partition("/")[2])
        return _keep_rows(rows, url, database or "query", options, folder)


def _keep_rows(rows: Rows, database: str, stem: str, options: ReadOptions, folder: Path) -> Fetched:
    if not rows.collect_schema() or not count_rows(rows):
        raise InputError(f"The {'query' if options.query else 'table'} is empty: it gives no rows.")
    path = new_file(folder)
    write_rows(rows, path, ROW_GROUP_ROWS)  # Its bytes are the fingerprint, so always alike.
    return _keep(path, _origin(database, options), options.table or stem, folder.parent)


def _origin(source: str, options: ReadOptions) -> str:
    """Two tables of one database are two sources, so the origin names the table or query."""
    part = options.table or (options.query and f"query-{_hash(options.query)[:8]}")
    return f"{source}#{part}" if part else source


def _keep(path: Path, origin: str, stem: str, scratch: Path) -> Fetched:
    (file,) = hash_files([path], settle=False)
    kept = path.replace(scratch / (file.content_hash + SPOOL_SUFFIX))
    return Fetched(file.content_hash, origin, stem, (replace(file, path=kept),))


def _hash(value: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value).encode())
