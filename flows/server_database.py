"""The SQLite database of a workspace's server.

Migrating a new one takes seconds, so the user's cache keeps an empty one for each Prefect release.
"""

import asyncio
import sqlite3
import zlib
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from tablesurvey.reports.cache import cache_folder
from tablesurvey.tasks.files import write_file
from tablesurvey.tasks.outcomes import InputError

DATABASE = "prefect.db"


def prepare_database(home: Path) -> None:
    """Make it, or bring it up to date. Call it once Prefect is configured, and before it serves."""
    release = version("prefect").encode()
    database, migrated, unfinished = home / DATABASE, home / "migrated", home / "unfinished"
    # A database whose first build was cut short cannot be opened, so it is built again.
    if unfinished.exists() or not database.exists():
        write_file(unfinished, b"")
        for file in home.glob(f"{DATABASE}*"):
            file.unlink()
        _create(database)
    elif migrated.exists() and migrated.read_bytes() == release:
        return
    else:
        _migrate()
    write_file(migrated, release)
    unfinished.unlink(missing_ok=True)


def _create(database: Path) -> None:
    """The copy is taken before there is a server, so it can hold no run, block or key."""
    with suppress(InputError, OSError, zlib.error):  # The checksum of zlib shows any damage.
        write_file(database, zlib.decompress(empty_copy().read_bytes()))
        return
    _migrate()
    with closing(sqlite3.connect(database)) as connection:
        is_blocked, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if not is_blocked:  # The one file holds all of it.
        with suppress(InputError, OSError):
            write_file(empty_copy(), zlib.compress(database.read_bytes()))


def empty_copy() -> Path:
    return cache_folder() / f"prefect-{version('prefect')}.db.zlib"


def _migrate() -> None:
    from prefect.server.database import provide_database_interface

    asyncio.run(provide_database_interface().create_db())
