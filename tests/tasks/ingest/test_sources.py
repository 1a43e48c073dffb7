"""Paths, folders, globs, files that change, and snapshots."""

import os
import pickle
import sys
import threading
import time
from pathlib import Path, PureWindowsPath

import polars as pl
import pytest
from deltalake import DeltaTable, write_deltalake

from tablesurvey.tasks.ingest import ReadOptions, fetch, raw_table, read, read_table
from tablesurvey.tasks.ingest.inference import column
from tablesurvey.tasks.ingest.sources.fetching import file_url_path
from tablesurvey.tasks.ingest.sources.sqlite import sqlite_uri
from tablesurvey.tasks.outcomes import InputError, SourceUnavailable

DEFAULTS = ReadOptions()


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_a_folder_s_files_are_joined_by_name_and_typed_together(tmp_path, columns):
    files = {
        "part-10.csv": "Zip,n,extra\n00501,2.5,x\n",
        "part-2.csv": "n,zip\n7,10001\n",
        "part-3.csv": "n,zip\n",
        "README.md": "Sales by day",
        "surveys/old/labels.csv": "cluster\n1\n",
        "_SUCCESS": "",
        ".part-4.csv": "n,zip\n9,9\n",
    }
    expected = {"n": [7, 2.5], "zip": ["10001", "00501"], "extra": [None, "x"]}
    assert columns(save(tmp_path / "sales", files)) == expected


def test_partition_folders_become_columns(tmp_path, columns):
    folder = save(tmp_path / "sales", {"year=2023/a.csv": "n\n5\n", "year=2024/a.csv": "n\n6\n"})
    assert columns(folder) == {"n": [5, 6], "year": [2023, 2024]}


def test_unlike_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="different columns"):
        read_table(save(tmp_path, {"a.csv": "x,y\n1,2\n", "b.csv": "p,q\n1,2\n"}))


def test_the_newest_match_of_a_glob_keeps_the_glob_s_identity(tmp_path, columns):
    save(tmp_path, {"sales-a.csv": "n\n5\n", "sales-b.csv": "n\n6\n"})
    os.utime(tmp_path / "sales-b.csv", (0, 0))
    pattern = tmp_path / "sales-*.csv"
    assert columns(pattern) == {"n": [5, 6]}
    assert columns(pattern, newest=True) == {"n": [5]}
    fetched = fetch(pattern, ReadOptions(newest=True), tmp_path, settle=False)
    assert (fetched.stem, fetched.origin) == ("sales", str(pattern))


def test_the_fingerprint_follows_bytes_and_not_paths_or_times(tmp_path):
    save(tmp_path, {"a.csv": "n\n5\n", "b.csv": "n\n5\n", "c.csv": "n\n6\n"})
    os.utime(tmp_path / "b.csv", (0, 0))
    a, b, c = (fetch(tmp_path / f"{n}.csv", DEFAULTS, tmp_path, settle=False) for n in "abc")
    assert a.fingerprint == b.fingerprint != c.fingerprint


def test_a_file_that_changes_after_fetching_is_a_transient_error(tmp_path):
    path = save(tmp_path, {"a.csv": "n\n5\n"}) / "a.csv"
    fetched = fetch(path, DEFAULTS, tmp_path, settle=False)
    path.write_text("n\n6\n")
    with pytest.raises(SourceUnavailable, match="changed while"):
        read(fetched, DEFAULTS, tmp_path)


def test_a_file_still_being_written_is_a_transient_error(tmp_path):
    path, done = save(tmp_path, {"a.csv": "n\n5"}) / "a.csv", threading.Event()

    def keep_writing():
        while not done.is_set():
            with path.open("a") as file:
                file.write("\n5")
            time.sleep(0.02)

    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        with pytest.raises(SourceUnavailable, match="changed while"):
            fetch(path, DEFAULTS, tmp_path)
    finally:
        done.set()
        writer.join()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("sails.csv", r"not found.*Did you mean sales\.csv"),
        ("*.parquet", "No file matches"),
        ("hollow", "empty"),
        ("x" * 300, "too long"),
        ("", "must be a path"),
        (42, "Cannot read a int"),
    ],
)
def test_bad_sources_name_the_cause(tmp_path, monkeypatch, source, message):
    monkeypatch.chdir(save(tmp_path, {"sales.csv": "n\n5\n", "hollow/.keep": ""}))
    with pytest.raises(InputError, match=message):
        read_table(source)


def test_a_snapshot_is_named_by_digest_and_leaves_nothing_else(tmp_path):
    path = save(tmp_path, {"a.csv": "n,site\n" + "5,North\n6,South\n" * 5000}) / "a.csv"
    scratch = tmp_path / "scratch"
    reading = read(fetch(path, DEFAULTS, scratch, settle=False), DEFAULTS, scratch, snapshot=True)
    assert list(scratch.iterdir()) == [reading.table.rows]
    assert reading.table.rows.stem == read_table(path).digest
    assert len(pickle.dumps(reading)) < 2000


def test_a_table_too_large_to_hold_reads_as_a_small_one_does(tmp_path, monkeypatch, reading):
    lines = [
        f'{n},{n % 28 + 1}/2/2024,"{n},5",{n % 5 if n % 9 else -999}, key{n} ,'
        + ("NA" if n % 7 else "yes")
        for n in range(300)
    ]
    text = "Title\n\nrow,day,size,score,key,flag\n" + "\n".join(lines) + "\n\nTotal,,45000,2,,\n"
    small = reading(text)
    monkeypatch.setattr(raw_table, "MAX_CELLS_IN_MEMORY", 0)
    monkeypatch.setattr(raw_table, "BLOCK_ROWS", 64)
    monkeypatch.setattr(column, "MAX_DISTINCT_IN_MEMORY", 100)
    large = reading(text)
    assert isinstance(large.table.rows, Path)
    assert small.table.n_rows == 300
    assert large.table.to_polars().equals(small.table.to_polars())
    assert (large.table.digest, large.notes) == (small.table.digest, small.notes)


@pytest.mark.parametrize("top", ["", "shop;size;price\r\n", "Sales\n\nshop;size;price\n"])
@pytest.mark.parametrize(
    "odd",
    [
        "{top}{rows}",
        "{top}{rows}Total;;31,5\n",
        "{top}{rows};;31,5",
        "{top}{rows}\n# a remark\n{rows}",
        "{top}{rows}east;3\n",
        '{top}"two\nlines";3;2,5\n{rows}',
        "{top};kg;€\n{rows}",
        "shop;price;size\n{rows}",
        "{top}",
    ],
)
def test_small_files_read_together_as_each_does_alone(tmp_path, monkeypatch, reading, top, odd):
    (folder := tmp_path / "days").mkdir()
    rows = "west;4;10,5\nnorth;9;7,25\nsouth;6;8,25\nwest;2;5,5\n"
    for day in range(6):
        text = odd.format(top=top, rows=rows) if day == 3 else top + rows * (1 + 3 * (day == 1))
        (folder / f"{day}.csv").write_bytes(text.encode())

    def outcome():
        try:
            found = reading(folder)
        except InputError as error:
            return str(error)
        return found.table.digest, found.notes

    together = outcome()
    monkeypatch.setattr("tablesurvey.tasks.ingest.formats.small_files.SMALL_BYTES", -1)
    assert together == outcome()


def test_a_delta_table_has_only_its_present_rows(tmp_path, columns, monkeypatch):
    folder = tmp_path / "lake" / "sales"
    for year in (2023, 2024):
        rows = pl.DataFrame({"n": [5, 6, 7], "year": year})
        write_deltalake(folder, rows, partition_by=["year"], mode="append")
    DeltaTable(folder).delete("n = 6")
    found = columns(folder)
    assert sorted(zip(*found.values(), strict=True)) == [(5, 2023), (5, 2024), (7, 2023), (7, 2024)]
    assert len({fetch(folder, DEFAULTS, tmp_path / "s").fingerprint for _ in range(4)}) == 1
    with pytest.raises(InputError, match=r"is a Delta table.*Name that folder"):
        columns(folder.parent)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(InputError, match=r"tablesurvey\[delta\]"):
        columns(folder)


@pytest.mark.parametrize(
    ("url", "windows", "path"),
    [
        ("file:///C:/My%20data/a.csv", True, "C:/My data/a.csv"),
        ("file://C:/a.csv", True, "C:/a.csv"),
        ("file://server/share/a.csv", True, "//server/share/a.csv"),
        ("file:////server/share/a.csv", True, "//server/share/a.csv"),
        ("file://localhost/data/a.csv", False, "/data/a.csv"),
        ("file:///C:/a.csv", False, "/C:/a.csv"),
    ],
)
def test_file_urls(url, windows, path):
    assert file_url_path(url, windows=windows) == path


def test_sqlite_gets_windows_paths_with_an_empty_host():
    # Section 3.1 of sqlite.org/uri.html
    assert sqlite_uri(PureWindowsPath(r"C:\a #1.db")) == "file:///C:/a%20%231.db?mode=ro"
    assert sqlite_uri(PureWindowsPath(r"\\host\share\a.db")) == "file:////host/share/a.db?mode=ro"
