"""JSON, columnar files, frames and compressed files."""

import bz2
import gzip
import io
import json
import lzma
import struct
import sys
import zipfile
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import zstandard

from tablesurvey.tasks.ingest.raw_table import MAX_CELL_BYTES, MAX_COLUMNS, MAX_DEPTH
from tablesurvey.tasks.outcomes import InputError

TABLE = {"site": ["North", "South", None], "depth": [1.5, None, 4.0], "count": [3, 40, 7]}
FRAME = pl.DataFrame(TABLE)
CSV = FRAME.write_csv().encode()


def written(write, *arguments):
    buffer = io.BytesIO()
    write(*arguments, buffer)
    return buffer.getvalue()


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("table.csv", content)
    return buffer.getvalue()


FILES = {
    "t.csv.gz": gzip.compress(CSV),
    "t.csv.zst": zstandard.compress(CSV[:20]) + zstandard.compress(CSV[20:]),
    "t.csv.bz2": bz2.compress(CSV),
    "t.csv.xz": lzma.compress(CSV),
    "t.zip": zipped(CSV),
    "t.parquet": written(FRAME.write_parquet),
    "parquet-without-suffix": written(FRAME.write_parquet),
    "t.arrow": written(FRAME.write_ipc),
    "t.arrows": written(FRAME.write_ipc_stream),
    "t.xlsx": written(FRAME.write_excel),
    "tabs-called.xls": CSV.replace(b",", b"\t"),
    "[odd] *name.csv": CSV,
    "records.json": json.dumps(FRAME.to_dicts(), indent=2),
    "columns.json": json.dumps(TABLE),
    "arrays.json": json.dumps([FRAME.columns, *FRAME.rows()]),
    "wrapped.json": json.dumps({"ok": True, "result": {"items": FRAME.to_dicts()}}),
    "reply.json": json.dumps([{"page": 1}, FRAME.to_dicts()]),
    "pandas.json": pd.DataFrame(TABLE).to_json(),
    "split.json": pd.DataFrame(TABLE).to_json(orient="split"),
    "t.jsonl": FRAME.write_ndjson(),
    "t.jsonl.gz": gzip.compress(FRAME.write_ndjson().encode()),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table_and_digest(reading, name):
    table = reading(FILES[name], name).table
    assert table.to_polars().to_dict(as_series=False) == TABLE
    assert table.digest == reading(FRAME).table.digest


@pytest.mark.parametrize("source", [FRAME.lazy(), pd.DataFrame(TABLE), pa.table(TABLE)], ids=type)
def test_frames(columns, source):
    assert columns(source) == TABLE


def test_the_digest_follows_content_and_never_changes(reading):
    others = [FRAME.reverse(), FRAME.rename({"site": "Site"}), FRAME.fill_null(0)]
    assert len({reading(frame).table.digest for frame in [FRAME, *others]}) == 4
    # Stored surveys know their version by this value.
    assert reading(FRAME).table.digest == "beb439a763311ba15507ddb3a41f59c8"


@pytest.mark.parametrize("name", [name for name in FILES if name.startswith(("t.", "records"))])
def test_a_file_cut_short_is_refused(reading, name):
    with pytest.raises(InputError, match=r"damaged|not valid JSON"):
        reading(FILES[name][: len(FILES[name]) * 3 // 4], name)


@pytest.mark.parametrize(
    "content",
    [b"%PDF-1.7\n", b"<!DOCTYPE html><p>Sign in", b"MIME-Version: 1.0\n", bytes(range(256)) * 9],
)
def test_what_is_no_table_is_refused(reading, content):
    with pytest.raises(InputError, match=r"not a table|neither text"):
        reading(content)


def test_json_keeps_long_keys_late_fields_and_nested_values(reading):
    rows = [{"key": 10**22 + 1, "tags": ["a"], "any": [1], "n": "5"}] * 3
    table = reading(json.dumps([*rows, {"late": 2.5, "any": {"a": 1}, "n": 6}]), "t.json").table
    frame = table.to_polars()
    assert frame["key"][0] == "10000000000000000000001"
    assert frame["n"].to_list() == [5, 5, 5, 6]
    assert frame["late"].to_list() == [None, None, None, 2.5]
    assert frame["tags"].to_list() == [["a"]] * 3 + [None]
    assert [table.column(name).kind for name in ("tags", "any")] == ["nested", "nested"]


def test_stored_types_come_down_to_a_few(reading):
    frame = pl.DataFrame(
        [
            pl.Series("small", [3, 4], pl.UInt8),
            pl.Series("vast", [2**64 - 1, 2**64 - 2], pl.UInt64),
            pl.Series("float", [0.5, float("nan")], pl.Float32),
            pl.Series("money", [Decimal("1.25"), None]),
            pl.Series("level", ["1", "2"], pl.Categorical),
            pl.Series("wait", [timedelta(minutes=1), None]),
            pl.Series("bytes", [b"\xff", None]),
            pl.Series("blobs", [[b"\xff"], None]),
            pl.Series("nothing", [None, None]),
            pl.Series([datetime(2024, 1, 1, 12), None], dtype=pl.Datetime("ns", "CET")).alias(
                "^at$"
            ),
        ]
    )
    noon = frame.row(0)[-1].astimezone(UTC)
    assert reading(frame).table.to_polars().rows() == [
        (3, str(2**64 - 1), 0.5, 1.25, "1", 60.0, "ff", ["ff"], None, noon),
        (4, str(2**64 - 2), None, None, "2", *[None] * 5),
    ]


def test_pandas_index_mixed_objects_and_extension_types(columns):
    frame = pd.DataFrame(
        {
            0: [2, "3.5"],
            "n": pd.array([7, None], dtype="Int64"),
            "at": pd.to_datetime(["2024-01-01 01:00", None]).tz_localize("Europe/Oslo"),
            "c": pd.Categorical([1, 2]),
        },
        index=pd.Index(["a", "b"], name="who"),
    )
    assert columns(frame) == {
        "who": ["a", "b"],
        "0": [2, 3.5],
        "n": [7, None],
        "at": [datetime(2024, 1, 1, tzinfo=UTC), None],
        "c": ["1", "2"],
    }


def test_sql_names_are_those_that_duckdb_gives(reading):
    names = ["rate", "Rate", "RATE", "rate_1", "Rate_2", "É", "é"]
    table = reading(pl.DataFrame({name: [2] for name in names})).table
    found = duckdb.connect().register("t", table.to_polars()).sql("FROM t").columns
    assert [column.sql_name for column in table.columns] == found


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("wide.csv", lambda: ("1," * MAX_COLUMNS + "1\n") * 2),
        ("long.csv", lambda: "a,b\n1," + "x" * (MAX_CELL_BYTES + 1)),
        ("deep.json", lambda: '[{"a":' + "[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1) + "}]"),
        ("deeper.json", lambda: '[{"a":' + "[" * 800 + "]" * 800 + "}]"),
        ("bottomless.json", lambda: "[" * 100_000),
    ],
)
def test_limits(reading, name, make):
    with pytest.raises(InputError, match=r"the limit\b"):
        reading(make(), name)


def test_records_may_change_type_and_fields_between_batches(columns, monkeypatch):
    monkeypatch.setattr("tablesurvey.tasks.ingest.formats.json_tables.BATCH_ROWS", 2)
    monkeypatch.setattr("tablesurvey.tasks.ingest.formats.dataframes.JOINED_CELLS", 3)
    rows = [{"n": 5}] * 5 + [{"n": "6"}] * 5 + [{"n": 2.5, "late": "x"}]
    assert columns("\n".join(map(json.dumps, rows)), "t.jsonl") == {
        "n": [5] * 5 + [6] * 5 + [2.5],
        "late": [None] * 10 + ["x"],
    }


@pytest.mark.parametrize("name", ["t.jsonl", "t.json"])
@pytest.mark.parametrize(
    ("late", "expected"),
    [
        ({"n": 2.5}, {"n": 2.5}),
        ({"n": 2**70}, {"n": 2.0**70}),
        ({"^n$": 2.5}, {"^n$": 2.5}),
        ({"n": "007"}, {"n": "007"}),
        ({"word": 1.0}, {"word": "1.0"}),
        ({"x": 0.1 + 0.2, "flag": None}, {"x": 0.30000000000000004, "flag": None}),
        ({"x": float("inf")}, {"x": float("inf")}),
        ({'new "field"': "here"}, {'new "field"': "here"}),
    ],
)
def test_a_late_record_of_another_shape_loses_nothing(columns, monkeypatch, name, late, expected):
    monkeypatch.setattr("tablesurvey.tasks.ingest.formats.json_tables.BATCH_ROWS", 3)
    rows = [{"n": 7 * n + 5, "word": "né", "x": n + 0.5, "flag": n > 3} for n in range(14)]
    rows[7] |= late
    text = json.dumps(rows) if name == "t.json" else "\n".join(map(json.dumps, rows))
    found = columns(text, name)
    assert {field: found[field][7] for field in expected} == expected
    assert (found["x"][-1], found["word"][-1], found["flag"][-1]) == (13.5, "né", True)


def test_the_digest_does_not_depend_on_how_rows_are_chunked(reading):
    frame = pl.concat([FRAME] * 20_000, rechunk=True)
    chunked = pl.concat([frame, frame], rechunk=False)
    assert reading(chunked).table.digest == reading(chunked.rechunk()).table.digest


@pytest.mark.parametrize("start", [b"a,b\n1,", b'[{"a": "'])
def test_an_endless_line_is_refused_before_it_is_unpacked(reading, start):
    terabyte = zstandard.compress(start) + zstandard.compress(b"x" * 10**8) * 10_000
    with pytest.raises(InputError, match="a line of more than"):
        reading(terabyte, "t.zst")


def test_parquet_types_that_polars_lacks(columns, tmp_path, capfd):
    def saved(values):
        duckdb.sql(f"COPY (SELECT 7 AS n, {values} AS x) TO '{tmp_path}/t.parquet'")
        return columns(tmp_path / "t.parquet")["x"][0]

    assert saved("'POINT (1 2)'::GEOMETRY") in (
        "POINT (1 2)",
        struct.pack("<BIdd", 1, 1, 1, 2).hex(),
    )
    assert saved("INTERVAL 90 SECONDS") == 90
    assert saved("'a'::VARIANT") == "a"
    assert saved("{'m': MAP {1: 2}}") == {"m": [{"key": 1, "value": 2}]}
    assert saved("'infinity'::TIMESTAMP") is saved("'-infinity'::DATE") is None
    assert saved("DATE '12000-01-02'") == "+12000-01-02"
    assert capfd.readouterr().err == ""


def test_a_logical_type_from_the_future_is_read_as_it_is_stored(columns):
    table = pa.table({"x": pa.array(['"soap"'], pa.json_())})
    content = written(lambda file: pq.write_table(table, file, store_schema=False))
    # In Thrift's compact form, the union's field 12 (JSON) becomes the unassigned field 9.
    assert content.count(b"\x4c\xcc\x00\x00") == 1
    assert list(
        columns(content.replace(b"\x4c\xcc\x00\x00", b"\x4c\x9c\x00\x00"), "t.parquet")
    ) == ["x"]


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h"])
def test_pandas_periods_are_their_first_moments(columns, frequency):
    frame = pd.DataFrame({"p": pd.period_range("1969-12-30 05:00", periods=4, freq=frequency)})
    for source in ([frame], [written(frame.to_parquet), "t.parquet"]):
        assert list(map(pd.Timestamp, columns(*source)["p"])) == list(frame["p"].dt.start_time)


def test_an_index_without_a_name_stays_unless_it_counts_rows(columns):
    days = [datetime(2024, 1, 2, 3), datetime(2024, 1, 5, 6)]
    for index, expected in [(pd.DatetimeIndex(days), {"index": days}), ([4, 9], {})]:
        frame = pd.DataFrame({"n": [5, 6]}, index=index)
        assert columns(frame) == {"n": [5, 6]} | expected
        assert columns(written(frame.to_parquet), "t.parquet") == {"n": [5, 6]} | expected


@pytest.mark.parametrize(("kind", "extra"), [("sav", "spss"), ("dta", "stata"), ("xport", "sas")])
def test_statistical_files(columns, tmp_path, monkeypatch, kind, extra):
    frame = pd.DataFrame({"depth": [1.5, None, 4], "day": [date(2024, 1, 2)] * 3})
    getattr(pyreadstat, f"write_{kind}")(frame, path := tmp_path / "without-suffix")
    assert columns(path) == {"depth": [1.5, None, 4], "day": [date(2024, 1, 2)] * 3}
    with pytest.raises(InputError, match="damaged"):
        columns(path.read_bytes()[:150], "cut")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=rf"tablesurvey\[{extra}\]"):
        columns(path)


def test_value_labels_replace_codes_only_if_every_code_has_one(columns, tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"mode": [1, 2, 3], "age": [31, 99, 18]}),
        tmp_path / "t.sav",
        variable_value_labels={"mode": {1: "bus", 2: "other", 3: "other"}, "age": {18: "or less"}},
        missing_ranges={"age": [99]},
    )
    assert columns(tmp_path / "t.sav") == {
        "mode": ["bus", "other (2)", "other (3)"],
        "age": [31, None, 18],
    }


def test_nested_json_has_one_digest(reading):
    text = json.dumps([{"doc": {"a": {"z": 1}}}, {"doc": {"a": {"y": 2, "x": 1, "w": 3}}}])
    assert len({reading(text, "t.json").table.digest for _ in range(12)}) == 1
