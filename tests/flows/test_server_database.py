"""New workspaces start from one empty database, which holds nothing of any of them."""

import sqlite3
import zlib
from contextlib import closing
from importlib.metadata import version

import pytest

from tablesurvey.flows import server_database
from tablesurvey.flows.server_database import empty_copy, prepare_database


def filled_tables(file):
    with closing(sqlite3.connect(file)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {t for (t,) in tables if database.execute(f'SELECT 1 FROM "{t}"').fetchone()}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Prepares a server's home, and says whether that took a migration."""
    monkeypatch.setattr(server_database, "cache_folder", lambda: tmp_path)

    def prepare(name):
        home, migrations = tmp_path / name, []

        def migrate():
            migrations.append(name)
            with closing(sqlite3.connect(home / "prefect.db")) as database:
                database.execute("CREATE TABLE IF NOT EXISTS runs (name)")

        monkeypatch.setattr(server_database, "_migrate", migrate)
        home.mkdir(exist_ok=True)
        prepare_database(home)
        return bool(migrations)

    return prepare


def test_only_the_first_workspace_is_migrated_until_the_copy_is_damaged(start):
    assert [start(name) for name in "aba"] == [True, False, False]
    empty_copy().write_bytes(empty_copy().read_bytes()[:-1])
    assert [start(name) for name in "cd"] == [True, False]


def test_an_upgrade_keeps_a_workspaces_runs_and_gives_them_to_no_other(
    start, tmp_path, monkeypatch
):
    start("a")
    with closing(sqlite3.connect(tmp_path / "a" / "prefect.db")) as database, database:
        database.execute("INSERT INTO runs VALUES ('mine')")
    monkeypatch.setattr(server_database, "version", lambda _: "99.0")
    assert [start(name) for name in "aab"] == [True, False, True]
    assert [filled_tables(tmp_path / name / "prefect.db") for name in "ab"] == [{"runs"}, set()]


def test_the_real_copy_is_migrated_and_otherwise_empty(ui, tmp_path):
    assert version("prefect") in empty_copy().name
    (tmp_path / "copy.db").write_bytes(zlib.decompress(empty_copy().read_bytes()))
    assert filled_tables(tmp_path / "copy.db") == {"alembic_version"}
