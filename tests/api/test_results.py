"""What a finished survey gives and writes, whatever else is going on."""

import errno
import shutil
import tempfile

import altair as alt
import polars as pl
import pytest
from click.testing import CliRunner

import tablesurvey
from tablesurvey.commands import running
from tablesurvey.reports import spreadsheet


@pytest.fixture(scope="module")
def rows(parcels):
    return parcels().insert_column(0, pl.Series("key", [f"=k{i}" for i in range(600)]))


@pytest.fixture(scope="module")
def found(rows):
    return tablesurvey.survey(rows, ignore="key", where="length > 15", variants="auto")


def test_labelled_rows_keep_ignored_columns(found, rows, tmp_path):
    tablesurvey.survey(rows, ignore="key", where="length > 15", variants="auto", workspace=tmp_path)
    for survey in (found, tablesurvey.open_survey("table", tmp_path, source=rows)):
        labelled = survey.labelled()
        assert labelled.columns == [*rows.columns, "cluster", "cluster_name"]
        assert labelled["key"].equals(rows.filter(pl.col("length") > 15)["key"])


def test_new_rows_keep_ignored_and_new_columns_in_their_order(found, rows, tmp_path):
    new = rows.head(3).insert_column(2, pl.Series("zip", ["00501", "02134", "90210"]))
    new.write_csv(tmp_path / "new.csv")
    labelled = found.label_rows(tmp_path / "new.csv")
    assert labelled.columns[: new.width] == new.columns
    assert labelled["key", "zip"].equals(new["key", "zip"])


def test_an_export_says_how_many_cells_it_guarded_and_a_workbook_needs_none(found, tmp_path):
    with pytest.warns(UserWarning, match=f"apostrophe before {len(found.labels)} cells"):
        found.export(tmp_path / "rows.csv")
    assert pl.read_excel(found.export(tmp_path / "rows.xlsx"), engine="openpyxl")["key"].equals(
        found.labelled()["key"]
    )


def test_a_failed_export_keeps_the_old_file(found, tmp_path, monkeypatch):
    def fill_the_disk(_, file):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    (old := tmp_path / "rows.csv").write_text("old")
    monkeypatch.setattr(spreadsheet, "write_csv", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        found.export(old)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("wrong", [{"skip_rows": "x"}, {"types": "mass"}, {"types": {"x": "text"}}])
def test_reading_keywords_are_checked(found, rows, wrong):
    with pytest.raises(tablesurvey.InputError, match=r"is not valid|Unknown column"):
        found.assign(rows, **wrong)


def test_one_missing_code_needs_no_list(found, rows):
    assert "north" not in found.label_rows(rows, missing="north")["depot"]


def test_a_report_outlasts_a_cleaned_temporary_folder_and_vegafusion(rows, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    tablesurvey.rendering.load_quarto_early.cache_clear()
    survey = tablesurvey.survey(rows, variants="auto")
    with alt.data_transformers.enable("vegafusion"):
        for name in ("first.html", "second.html"):
            shutil.rmtree(temporary, ignore_errors=True)
            assert "600 rows" in survey.to_html(tmp_path / name).read_text()


def test_a_comparison_obeys_private_in_the_file(found, parcels, tmp_path):
    (config := tmp_path / "survey.toml").write_text("[datasets.table]\nsource='x'\nprivate=true")
    later = parcels(1)
    later[list(range(9)), "depot"] = "Ada Lovelace"
    with pytest.raises(tablesurvey.InputError, match="private comparison"):
        tablesurvey.compare(found, found, config=config)
    earlier = tablesurvey.survey(parcels(0, 3000), variants="auto")
    assert "Lovelace" in str(tablesurvey.compare(earlier, later))
    assert "Lovelace" not in str(tablesurvey.compare(earlier, later, config=config))


def test_the_compare_command_obeys_the_file(parcels, tmp_path, monkeypatch):
    def compare(*arguments):
        return CliRunner().invoke(running.compare, ["old.csv", "new.csv", *arguments])

    monkeypatch.chdir(tmp_path)
    later = parcels(1)
    later[list(range(9)), "depot"] = "Ada Lovelace"
    parcels(0, 3000).write_csv("old.csv")
    later.write_csv("new.csv")
    (tmp_path / "survey.toml").write_text("[datasets.old]\nsource='old.csv'\nprivate=true")
    result = compare()
    assert result.exit_code == 0 and "Lovelace" not in result.stdout
    (tmp_path / "own.toml").write_text("variants=['own']\n[recipes.own.columns.nope]\nweight=2")
    assert "nope" in str(compare("--config", "own.toml").exception)


def test_a_tilde_means_home_and_does_not_hide_the_source(parcels, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    parcels(n_rows=60).write_csv(tmp_path / "new.csv")
    survey = tablesurvey.survey(parcels(n_rows=60), variants="auto")
    assert survey.export("~/out.csv") == tmp_path / "out.csv"
    with pytest.raises(tablesurvey.InputError, match="is the source"):
        survey.export("~/new.csv", "~/new.csv")


def test_the_papers_clusters_go_through_report_and_storage(penguins_csv, tmp_path):
    tablesurvey.survey(penguins_csv, method="paper", workspace=tmp_path, variants="auto")
    stored = tablesurvey.open_survey("penguins", tmp_path)
    document = stored.to_dict()
    assert document["clustering"]["method"] == "paper"
    assert all(cluster["rule"]["conditions"] for cluster in document["clusters"])
    assert stored.assign(penguins_csv).equals(stored.labels)
