"""From a DMQL query to its rows and classes: find the database and the table that it names."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tablesurvey.flows.concepts import TaskData, load
from tablesurvey.flows.config import PathLike
from tablesurvey.tasks.concepts.classes import ClassPartition, partition_by_predicates
from tablesurvey.tasks.concepts.dmql import Query, parse_query
from tablesurvey.tasks.outcomes import InputError, unknown

HIERARCHY_FILE = "hierarchies.toml"
# The setting that picks a table within a file of each kind.
TABLE_SETTINGS = {
    **dict.fromkeys((".db", ".sqlite", ".sqlite3", ".duckdb", ".ddb"), "table"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "sheet"),
}


def load_query(
    query: PathLike, source: Any, settings: Mapping[str, Any]
) -> tuple[Query, TaskData, ClassPartition]:
    text, home = _query_text(query)
    parsed = parse_query(text)
    rows, implied = _table(_database(parsed.database, source, home), parsed.table)
    given = {name: value for name, value in settings.items() if value is not None}
    data = load(rows, implied | given, shared_file=True)
    aggregates = (*parsed.aggregates, *data.options.aggregates)
    data = replace(data, options=replace(data.options, aggregates=aggregates))
    classes = partition_by_predicates(data.table, data.hierarchies, parsed.target, parsed.versus)
    return parsed, data, classes


def _query_text(query: PathLike) -> tuple[str, Path]:
    # `os.path` takes a name of any length, where `Path` would raise on a long query.
    if isinstance(query, str) and not (os.path.isfile(query) or query.endswith(".dmql")):  # noqa: PTH113
        return query, Path()
    try:
        return Path(query).read_text(encoding="utf-8-sig"), Path(query).parent
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the query in {query}: {error}.") from error


def _database(name: str | None, source: Any, home: Path) -> Any:
    if source is not None and not _is_folder(source):
        return source
    folder = home if source is None else Path(source)
    if name is None:
        return folder
    if "://" in name:
        return name
    if os.sep in name and os.path.exists(folder / name):  # noqa: PTH110
        return folder / name
    databases = [p for p in folder.iterdir() if p.is_dir() or p.suffix.lower() in TABLE_SETTINGS]
    if found := _named(databases, name):
        return found
    if source is not None or folder.resolve().name == name:
        return folder
    raise InputError(
        f"There is no database or folder {name!r} in {folder.resolve()}. "
        "Give the folder that holds it as the source (--source)."
    )


def _table(database: Any, name: str) -> tuple[Any, dict[str, str]]:
    """The source to read, and the settings that the database implies."""
    if _is_folder(database):
        entries = [
            path for path in Path(database).iterdir() if path.suffix not in (".toml", ".dmql")
        ]
        if (path := _named(entries, name)) is None:
            raise unknown(f"table in {database}:", name, sorted(path.stem for path in entries))
        return path, _hierarchy_setting(Path(database, HIERARCHY_FILE))
    if isinstance(database, str) and "://" in database:
        return database, {"table": name}
    if not isinstance(database, str | os.PathLike):
        return database, {}
    path = Path(database)
    setting = TABLE_SETTINGS.get(path.suffix.lower())
    found = _hierarchy_setting(path.parent / f"{path.stem}.{HIERARCHY_FILE}")
    return database, found | ({setting: name} if setting else {})


def _is_folder(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isdir(source)  # noqa: PTH112


def _named(paths: Iterable[Path], name: str) -> Path | None:
    """The entry with that name, with or without its suffixes; case counts only in a tie."""
    found = [p for p in paths if f"{p.name}.".lower().startswith(f"{name.lower()}.")]
    exact = [p for p in found if p.name == name] or [p for p in found if p.stem == name] or found
    if len(exact) > 1:
        choices = " or ".join(f'"{path.name}"' for path in sorted(exact))
        raise InputError(f"{name!r} could mean several files. Write {choices}.")
    return exact[0] if exact else None


def _hierarchy_setting(path: Path) -> dict[str, str]:
    return {"hierarchies": str(path)} if path.is_file() else {}
