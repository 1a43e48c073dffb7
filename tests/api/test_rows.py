"""From a finding to all of its rows."""

import openpyxl
import polars as pl
import pytest

import tablesurvey


@pytest.fixture(scope="module")
def rows(parcels):
    """The first 4 are far too heavy, and the 13th a little too long."""
    place = pl.int_range(pl.len())
    return parcels(n_rows=3000).with_columns(
        mass=pl.col("mass") + (place < 4) * 9000,
        length=pl.col("length") + (place == 12) * 150.123456789,
        parcel_id=place + 10**17,
    )


def test_the_command_writes_the_rows_of_each_finding(rows, command, tmp_path):
    rows.write_parquet(source := tmp_path / "parcels.parquet")
    document = command.json("run", source, "--direct", "--variants", "auto")
    command("rows", "parcels", "--alert", "outliers:mass", tmp_path / "heavy.parquet")
    assert pl.read_parquet(tmp_path / "heavy.parquet").select(rows.columns).equals(rows.head(4))
    printed = command("rows", "parcels", "--unusual").stdout
    assert printed.count("\n") - 1 == document["clustering"]["unusual_rows"] >= 5

    (file,) = tmp_path.rglob("unusual-rows.csv")
    unusual = pl.read_csv(file)
    assert unusual.select(rows.columns).equals(rows[unusual["Row"] - 1])
    assert unusual.height == document["clustering"]["unusual_rows"]
    assert 13 in unusual["Row"].head(2)


def test_a_wrong_choice_is_explained(rows):
    survey = tablesurvey.survey(rows, variants="auto", dismiss="outliers:length")
    assert survey.rows(cluster=2).equals(survey.labelled().filter(cluster=2))
    assert "outliers:length" not in survey.alerts["id"]
    for choice, message in [
        ({}, "Choose one"),
        ({"cluster": 1, "unusual": True}, "Choose one"),
        ({"cluster": 9}, "Unknown cluster"),
        ({"alert": "outlier:mass"}, "Did you mean 'outliers:mass'"),
        ({"alert": "unique:parcel_id"}, "whole columns"),
    ]:
        with pytest.raises(tablesurvey.InputError, match=message):
            survey.rows(**choice)


def test_a_private_alert_has_no_sql_that_cites_a_cell(rows):
    gappy = rows.with_columns(width=pl.when(pl.int_range(pl.len()) % 5 > 0).then("width"))
    survey = tablesurvey.survey(pl.concat([gappy, gappy.tail(50)]), variants="auto", private=True)
    assert survey.alerts["sql"].drop_nulls().to_list() == ["width IS NULL"]
    assert not any(alert.examples for alert in survey.findings.alerts)
    assert survey.rows(alert="duplicate_rows").height == 100
    with pytest.raises(tablesurvey.InputError, match="private"):
        survey.rows(alert="outliers:mass")


def test_streamed_rows_are_those_that_memory_gives(rows, command, monkeypatch, tmp_path):
    """Only the last block has a cell that a sheet would alter, and one that it would run."""
    last = pl.int_range(pl.len()) == pl.len() - 1
    odd = {
        "*": pl.when(last).then(10**16 + 1).otherwise(7),
        "^c.*$": pl.when(last).then(pl.lit("=1")),
    }
    wide = rows.drop("parcel_id").with_columns(a=odd["*"], b=odd["^c.*$"], cluster=1)
    wide.columns = [*wide.columns[:-3], *odd, "cluster"]
    wide.write_parquet(source := tmp_path / "parcels.parquet")
    workspace = tmp_path / "w"
    command(
        "run",
        source,
        "--direct",
        "--variants",
        "auto",
        "--where",
        "mass < 9000",
        "--workspace",
        workspace,
    )
    held = tablesurvey.open_survey("parcels", workspace)
    expected, counts = (
        held.labelled(),
        tablesurvey.cube(source, "mass", where="mass < 9000").to_dict(),
    )
    monkeypatch.setattr("tablesurvey.tasks.ingest.raw_table.MAX_CELLS_IF_STREAMED", 0)
    stored = tablesurvey.open_survey("parcels", workspace)

    assert pl.read_parquet(stored.export(tmp_path / "t.parquet")).equals(expected)
    with pytest.warns(UserWarning, match="1 cell"):
        assert pl.read_csv(stored.export(tmp_path / "t.csv"))["mass"].equals(expected["mass"])
    _, *cells = openpyxl.load_workbook(
        stored.export(tmp_path / "t.xlsx"), read_only=True
    ).active.values
    place = wide.columns.index("*")
    assert [row[place] for row in cells] == ["7"] * (expected.height - 1) + [str(10**16 + 1)]
    assert stored.rows(cluster=2)["mass"].equals(held.rows(cluster=2)["mass"])
    assert stored.rows(alert="outliers:length")["length"].equals(rows["length"][12:13])
    assigned = pl.read_parquet(stored.export(tmp_path / "new.parquet", source))
    assert assigned.equals(held.label_rows(source))
    assert tablesurvey.cube(source, "mass", where="mass < 9000").to_dict() == counts
