"""Ignored columns, the row filter, weights, and new rows for an earlier survey."""

from datetime import date

import polars as pl
import pytest

from tablesurvey.tasks.ingest import ReadOptions, conform, fetch, narrow, read, read_table
from tablesurvey.tasks.outcomes import InputError

FRAME = pl.DataFrame(
    {
        "site name": ["North", "South", "North", None],
        "rate": [0.5, 1.5, None, 3.5],
        "Rate": [10, 20, 30, 40],
        "day": [date(2024, 1, day) for day in (1, 2, 3, 4)],
    }
)


@pytest.mark.parametrize("snapshot", [False, True])
@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("\"site name\" = 'North'", [10, 30]),
        ("rate > 1 -- a comment", [20, 40]),
        ("Rate_1 >= 30 or day = '2024-01-01'", [10, 30, 40]),
        ("true", [10, 20, 30, 40]),
    ],
)
def test_a_row_filter_may_use_ignored_columns(tmp_path, where, kept, snapshot):
    options = ReadOptions()
    table = read(fetch(FRAME, options, tmp_path), options, tmp_path, snapshot).table
    narrowed = narrow(table, ["site name", "rate", "day"], where, None, tmp_path)
    assert narrowed.to_polars().to_dict(as_series=False) == {"Rate": kept}
    assert (narrowed.n_rows, narrowed.digest) == (len(kept), table.digest)
    assert narrowed.ignored == ("site name", "rate", "day")


@pytest.mark.parametrize(
    ("ignore", "where", "weight", "message"),
    [
        (["dy"], None, None, "Did you mean 'day'"),
        (FRAME.columns, None, None, "No column is left"),
        ([], "dy > 1", None, '"day"'),
        ([], "rate > 99", None, "no rows"),
        ([], "true); SELECT (1", None, "syntax error"),
        ([], "rate > 1) UNION (SELECT 7", None, "syntax error"),
        ([], "rate IN (FROM read_csv('rates.csv'))", None, "disabled"),
        ([], None, "rate", "missing in 1 of 4 rows"),
        ([], None, "site name", "not numbers"),
        (["Rate"], None, "Rate", "both the weight and ignored"),
    ],
)
def test_bad_choices_name_the_cause(tmp_path, ignore, where, weight, message):
    with pytest.raises(InputError, match=message):
        narrow(read_table(FRAME), ignore, where, weight, tmp_path)


def test_weights_are_checked_after_the_filter(tmp_path):
    table = narrow(read_table(FRAME), [], "rate >= 0", "rate", tmp_path)
    assert table.weights().tolist() == [0.5, 1.5, 3.5]


def test_one_new_row_reads_as_the_survey_s_rows_did(reading, tmp_path):
    header = "zip;day;size;level;land;n;store_id;flag\n"
    first = reading(
        header
        + "00501;25/01/2024;0,5;-999;NA;5;7;1\n10001;26/01/2024;2;3;ZA;6;8;0\n" * 2
        + "10001;26/01/2024;2;4;ZA;6;8;0\n"
    )
    (tmp_path / "new.csv").write_text(header + "10001;01/02/2024;1,234;-999;NA;2,5;8;1\n")
    new = conform(tmp_path / "new.csv", first.table.columns, first.options)
    assert new.to_polars().row(0) == ("10001", date(2024, 2, 1), 1.234, None, "NA", 2.5, 8, True)
    assert [c.kind for c in new.columns] == [c.kind for c in first.table.columns]


def test_new_rows_are_matched_by_name_and_may_be_wholly_missing():
    like = read_table(FRAME).columns
    new = conform(
        pl.DataFrame({"extra": [1], "day": [None], "rate": [2], "site name": [None]}), like
    )
    assert dict(new.to_polars().schema) == {"extra": pl.Int64, **FRAME.drop("Rate").schema}
    with pytest.raises(InputError, match="none of the survey's columns"):
        conform(pl.DataFrame({"extra": [1]}), like)


def test_unparsed_values_are_not_claimed_for_the_rows_that_a_filter_leaves(tmp_path):
    (tmp_path / "t.csv").write_text(
        "\n".join(["x", *(f"{n}.5" for n in range(40)), "about 3", "1"])
    )
    table = read_table(tmp_path / "t.csv")
    assert [values.n_cells for values in table.unparsed] == [1]
    assert narrow(table, [], "x > 2", None, tmp_path).unparsed == ()


@pytest.mark.parametrize(
    "source", [FRAME, FRAME.write_csv(separator=";", decimal_comma=True)], ids=type
)
def test_a_query_runs_over_the_typed_table(columns, source):
    query = """SELECT "site name", sum(rate) AS rate, sum(Rate_1) AS n, max(day) AS last
        FROM "my data" WHERE "site name" IS NOT NULL GROUP BY ALL ORDER BY ALL"""
    assert columns(source, query=query) == {
        "site name": ["North", "South"],
        "rate": [0.5, 1.5],
        "n": [40, 20],
        "last": [date(2024, 1, 3), date(2024, 1, 2)],
    }
    pivot = "PIVOT (SELECT 'x' AS a, rate FROM t) ON a USING sum(rate)"
    assert columns(source, query=pivot) == {"x": [5.5]}


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT dy FROM data", '"day"'),
        ("FROM data WHERE rate > 99", "no rows"),
        ("COPY (SELECT 1) TO 'out.csv'", "single SELECT"),
        ("FROM read_csv('rates.csv')", "disabled"),
        ("FROM data JOIN other USING (day)", "only the source"),
    ],
)
def test_bad_queries_name_the_cause(columns, query, message):
    with pytest.raises(InputError, match=message):
        columns(FRAME, query=query)


def test_each_query_of_a_file_is_a_source_of_its_own(tmp_path):
    FRAME.write_csv(path := tmp_path / "a.csv")
    queries = (None, "FROM t", "FROM t LIMIT 2")
    found = [fetch(path, ReadOptions(query=query), tmp_path, settle=False) for query in queries]
    assert len({f.fingerprint for f in found}) == len({f.origin for f in found}) == 3
    like = read_table(path).columns
    assert conform(path, like, ReadOptions(query=queries[2])).to_polars().height == 2
