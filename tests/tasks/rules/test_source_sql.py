"""The query that "Copy SQL" starts with gives, in DuckDB, the rows that the reader gave."""

import duckdb
import polars as pl
import pytest

import tablesurvey

ROWS = range(60)
FILES = {
    "words and flags.csv": [
        "id,size,paid,kind,day,the price",
        *(
            f"{i:03},{'NA' if i == 7 else i % 9},{['Yes', 'No'][i % 2]},"
            f"{[' a', 'b ', 'N/A'][i % 3]},2024-03-{1 + i % 28:02},{-999 if i < 3 else i / 8}"
            for i in ROWS
        ),
    ],
    "it's german.csv": [
        "Umsatz im März\n\nTag;Wert;select",
        *(f"{1 + i % 28:02}.03.2024;{i},25;{['ja', 'nein'][i % 2]}" for i in ROWS),
    ],
    "headless.data": [f"{i / 4}, {'xy'[i % 2]}, {'?' if i == 5 else i % 7}" for i in ROWS],
}


def assert_same_rows(path, **settings):
    sql = tablesurvey.survey(path, variants=["auto"], **settings).findings.extent.source_sql
    assert duckdb.connect().sql(sql).fetchall() == tablesurvey.read_table(path, **settings).rows()


@pytest.mark.parametrize("name", FILES)
def test_a_text_file_is_typed_alike(name, tmp_path):
    (tmp_path / name).write_text("\n".join(FILES[name]) + "\n\n", encoding="utf-8")
    assert_same_rows(tmp_path / name)


def test_parquet_is_typed_alike_and_filtered(tmp_path):
    frame = pl.DataFrame(
        {
            "x": [float("nan") if i == 20 else i / 3 for i in ROWS],
            "paid": [i % 2 for i in ROWS],
            "digits": [["1", "", "2.5"][i % 3] for i in ROWS],
            "kind": [["a", "", "b"][i % 3] for i in ROWS],
        }
    )
    frame.write_parquet(tmp_path / "rows.parquet")
    assert_same_rows(tmp_path / "rows.parquet", where="paid OR x IS NULL -- a remark")


def test_there_is_none_where_duckdb_would_differ_or_the_survey_is_private(tmp_path, penguins_csv):
    priced = tmp_path / "priced.csv"
    priced.write_text("kind,price\n" + "".join(f"{'ab'[i % 2]},${i}.50\n" for i in ROWS))
    for source, private in ((priced, False), (penguins_csv, True)):
        survey = tablesurvey.survey(source, variants=["auto"], private=private)
        assert survey.findings.extent.source_sql is None
