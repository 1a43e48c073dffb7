"""SQLite, DuckDB and a real PostgreSQL server."""

import pickle
import socket
import sqlite3
import subprocess
import sys
import traceback
import uuid
from contextlib import closing
from datetime import UTC, date, datetime

import duckdb
import psycopg
import pytest

from tablesurvey.tasks.ingest import ReadOptions, fetch, read, read_table
from tablesurvey.tasks.outcomes import InputError, SourceUnavailable
from tablesurvey.tasks.urls import split_password

SCRIPT = """
CREATE TABLE sales (zip TEXT, amount DOUBLE PRECISION, day DATE);
INSERT INTO sales VALUES ('00501', 1.234, '2024-01-02'), ('10001', NULL, NULL);
CREATE TABLE shops (name TEXT);
"""
SALES = {"zip": ["00501", "10001"], "amount": [1.234, None], "day": [date(2024, 1, 2), None]}


def rows(source, **settings):
    return read_table(source, ReadOptions(**settings)).to_polars().to_dict(as_series=False)


@pytest.fixture
def postgres(postgres_url):
    """The URL of a fresh database that holds SCRIPT's tables."""
    name = f"test_{uuid.uuid4().hex}"
    fresh = f"{postgres_url.rpartition('/')[0]}/{name}"
    with psycopg.connect(postgres_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        with psycopg.connect(fresh) as connection:
            connection.execute(SCRIPT)
        yield fresh
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop #1.db")) as connection:
        connection.executescript(SCRIPT)
    return tmp_path / "shop #1.db"


@pytest.fixture
def duck(tmp_path):
    with duckdb.connect(tmp_path / "shop's.db") as connection:
        connection.execute(SCRIPT)
    return tmp_path / "shop's.db"


@pytest.fixture(params=["sqlite", "duck", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


def test_a_table_or_a_query_is_read(database):
    assert rows(database, table="Sales") == SALES
    query = "SELECT zip, zip FROM sales WHERE amount > 0 AND zip LIKE '0%' -- paid"
    assert rows(database, query=query) == {"zip": ["00501"], "zip_1": ["00501"]}


def test_bad_choices_name_the_cause(database):
    for settings, message in [
        ({}, "2 tables: sales, shops.*--table"),
        ({"table": "sails"}, "Did you mean 'sales'"),
        ({"table": "shops"}, "no rows"),
        ({"query": "SELECT amont FROM sales"}, "amont"),
    ]:
        with pytest.raises(InputError, match=message):
            rows(database, **settings)


def test_a_query_cannot_write(database):
    for query in ["DELETE FROM sales RETURNING zip", "SELECT 1; DROP TABLE sales"]:
        with pytest.raises(
            InputError, match=r"SELECT|one statement|multiple commands|syntax error"
        ):
            rows(database, query=query)
    assert rows(database, table="sales") == SALES


def test_unchanged_rows_keep_their_fingerprint_and_tables_their_own_origin(database, tmp_path):
    first, again, other = (
        fetch(database, options, tmp_path / "scratch")
        for options in [ReadOptions(table="sales")] * 2 + [ReadOptions(query="SELECT 1 AS n")]
    )
    assert first.fingerprint == again.fingerprint != other.fingerprint
    assert first.origin != other.origin
    assert first.stem == "sales"


def test_a_query_reaches_no_other_file(sqlite, duck, tmp_path):
    (tmp_path / "other.csv").write_text("n\n5\n")
    with pytest.raises(InputError, match="disabled"):
        rows(duck, query=f"FROM read_csv('{tmp_path}/other.csv')")
    with pytest.raises(InputError, match="only a SELECT"):
        rows(sqlite, query=f"VACUUM INTO '{tmp_path}/copy.db'")
    assert not (tmp_path / "copy.db").exists()


@pytest.mark.parametrize("late", [-(2**63), 0.1 + 0.2, 5.0, b"\0", '"a"\0\né', None])
@pytest.mark.parametrize("field", ["n", "word"])
def test_a_sqlite_table_holds_what_its_query_gives(tmp_path, monkeypatch, field, late):
    """The driver hands over a query's cells one by one, where a table's are packed."""
    monkeypatch.setattr("tablesurvey.tasks.ingest.sources.sqlite.BATCH_ROWS", 2)
    if field == "word":
        monkeypatch.setattr("tablesurvey.tasks.ingest.sources.sqlite._READS_JSONB", True)
    with closing(sqlite3.connect(path := tmp_path / "t.db")) as connection, connection:
        connection.execute('CREATE TABLE "a""b" (n, x, word, rowid)')
        cells = [(n * n - 9, 3 * n, n / 7, f"[{n}]", 50 - n) for n in range(40)]
        connection.executemany(
            'INSERT INTO "a""b" (_rowid_, n, x, word, rowid) VALUES (?, ?, ?, ?, ?)', cells
        )
        connection.execute(f'UPDATE "a""b" SET {field} = ? WHERE rowid = 30', [late])
    found = rows(path)
    assert found == rows(path, query='SELECT * FROM "a""b"')
    assert found["x"] == [n / 7 for n in range(40)]


def test_sqlite_columns_may_mix_types(sqlite):
    query = "SELECT 2 AS n UNION ALL SELECT '3.5' UNION ALL SELECT ''"
    assert rows(sqlite, query=query) == {"n": [2, 3.5, None]}


@pytest.mark.parametrize("engine", ["duck", "postgres"])
def test_rich_types_keep_their_meaning(request, engine):
    query = """SELECT 1.250::numeric(6, 3) AS price, 73000000000000000000001::numeric(30, 0) AS big,
        true AS flag, interval '90 seconds' AS wait, ARRAY[1, 2] AS list, '{"a": 1}'::json AS doc,
        '2024-01-01 01:00+01'::timestamptz AS moment, 'infinity'::date AS never,
        '00000000-0000-0000-0000-00000000000a'::uuid AS token"""
    found = rows(request.getfixturevalue(engine), query=query)
    assert [values[0] for values in found.values()] == [
        *(1.25, "73000000000000000000001", True, 90, [1, 2], {"a": 1}),
        *(datetime(2024, 1, 1, tzinfo=UTC), None, "00000000-0000-0000-0000-00000000000a"),
    ]


@pytest.mark.parametrize("way", ["url", "argument", "environment"])
def test_a_password_opens_the_database_and_goes_nowhere(postgres, tmp_path, monkeypatch, way):
    bare, password = split_password(postgres)
    if way == "environment":
        monkeypatch.setenv("PGPASSWORD", password)
    options = ReadOptions(table="sales")
    source = postgres if way == "url" else bare
    fetched = fetch(source, options, tmp_path, password if way == "argument" else None)
    reading = read(fetched, options, tmp_path, snapshot=True)
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert reading.table.n_rows == 2
    assert password.encode() not in pickle.dumps((fetched, reading)) + stored


def test_a_wrong_password_is_bad_input(postgres):
    with pytest.raises(InputError, match="authentication failed"):
        rows(postgres.replace(split_password(postgres)[1], "wrong"), table="sales")


def test_a_server_that_is_down_is_a_transient_error_without_the_password():
    secret = "p@ss/w#rd"
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(SourceUnavailable) as caught:
            rows(f"postgresql://ann:{secret}@127.0.0.1:{silent.getsockname()[1]}/shop")
    assert "w#rd" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("source", "bare", "password"),
    [
        ("postgresql://ann:s%40t@db:5432/shop", "postgresql://ann@db:5432/shop", "s@t"),
        (
            "postgres://db/shop?password=s&sslmode=require",
            "postgres://db/shop?sslmode=require",
            "s",
        ),
        ("postgresql://db:5432/shop?user=a@b", "postgresql://db:5432/shop?user=a@b", None),
        ("data/a:b@c.csv", "data/a:b@c.csv", None),
    ],
)
def test_split_password(source, bare, password):
    assert split_password(source) == (bare, password)


def elsewhere(script, path):
    """What another process says on standard error when it runs the script on the file."""
    return subprocess.run(
        [sys.executable, "-c", script, path], capture_output=True, text=True
    ).stderr


def test_reading_leaves_the_caller_s_sqlite_locks_alone(sqlite):
    write = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('BEGIN IMMEDIATE')"
    with closing(sqlite3.connect(sqlite)) as own:
        own.execute("INSERT INTO shops VALUES ('new')")
        assert rows(sqlite, table="sales")["zip"] == SALES["zip"]
        (sqlite.parent / "other.db").write_text("n\n5\n")
        with pytest.raises(InputError, match="is a database"):
            rows(sqlite.parent / "*.db")
        assert "locked" in elsewhere(write, sqlite)


def test_a_duckdb_file_that_the_caller_has_open_is_read_and_stays_locked(duck):
    with duckdb.connect(duck, config={"threads": 1}) as own:
        own.execute("INSERT INTO shops VALUES ('new')")
        assert rows(duck, table="shops") == {"name": ["new"]}
        with pytest.raises(InputError, match="disabled"):
            rows(duck, query="FROM read_csv('other.csv')")
        assert "lock" in elsewhere("import duckdb, sys; duckdb.connect(sys.argv[1])", duck)


def test_a_duckdb_file_locked_on_windows_is_a_transient_error(duck, monkeypatch):
    def refuse(*_, **__):
        raise duckdb.IOException(
            'IO Error: Cannot open file "shop.db": The process cannot access the file because it '
            "is being used by another process.\n\nFile is already open in\npython.exe (PID 1)"
        )

    monkeypatch.setattr(duckdb, "connect", refuse)
    with pytest.raises(SourceUnavailable, match="locked"):
        rows(duck)


def test_a_full_text_table_is_read(tmp_path):
    with closing(sqlite3.connect(tmp_path / "notes.db")) as connection:
        connection.executescript(
            "CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('a b'), ('c')"
        )
    assert rows(tmp_path / "notes.db") == {"body": ["a b", "c"]}
    query = "/* one */ SELECT body FROM notes WHERE notes MATCH 'b'"
    assert rows(tmp_path / "notes.db", query=query) == {"body": ["a b"]}
    with pytest.raises(InputError, match="only a SELECT"):
        rows(tmp_path / "notes.db", query="WITH t AS (SELECT 1) DELETE FROM notes")


def test_duckdb_pivots_but_does_not_write_a_pivot(duck):
    pivot = "PIVOT (SELECT zip, 2 AS n FROM sales) ON zip USING sum(n)::INT"
    assert rows(duck, query=pivot + ";") == {"00501": [2], "10001": [2]}
    with pytest.raises(InputError, match="single SELECT"):
        rows(duck, query=f"CREATE TEMP TABLE t AS {pivot}")


@pytest.mark.parametrize("kind", ["TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"])
def test_infinite_timestamps_are_missing(duck, kind):
    query = f"SELECT unnest(['infinity', '2024-01-02 03:04:05', '-infinity'])::{kind} AS t"
    assert rows(duck, query=query) == {"t": [None, datetime(2024, 1, 2, 3, 4, 5), None]}


def test_postgres_types_that_look_like_numbers_arrive_unchanged(postgres):
    written = {
        "point": "(60,25)",
        "inet": "192.168.100.200",
        "bit(4)": "1010",
        "int4range": "[1,5)",
        "timetz": "10:15:00+02",
        "time": "24:00:00",
        "date": "0044-03-15 BC",
    }
    query = ", ".join(f"'{text}'::{kind} AS \"{kind}\"" for kind, text in written.items())
    assert rows(postgres, query=f"SELECT {query}") == {k: [text] for k, text in written.items()}


def test_a_timeout_or_a_refusal_of_tls_is_not_retried(postgres):
    with pytest.raises(InputError, match="statement timeout"):
        rows(postgres + "?options=-cstatement_timeout%3D100", query="SELECT pg_sleep(5)")
    with pytest.raises(InputError, match=r"SSL|certificate"):
        rows(postgres + "?sslmode=verify-full", table="sales")
