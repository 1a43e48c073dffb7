"""A dataset remembers how it was read."""

import tarfile
from datetime import date
from pathlib import Path

import polars as pl
import xlsxwriter

import tablesurvey
from tablesurvey.flows.precedent import recalling
from tablesurvey.flows.store.workspace import Workspace
from tablesurvey.tasks.ingest import Fetched


def write(path, day, code):
    path.write_text("day,shelf,units\n" + f"{day},12,3\n{day},{code},5\n{day},12,8\n")
    return path


def test_the_next_day_s_export_is_read_like_the_last(tmp_path):
    path, workspace = tmp_path / "daily.csv", tmp_path / "surveys"
    tablesurvey.survey(write(path, "31/01/2024", "007"), workspace=workspace)
    write(path, "01/02/2024", "14")
    for _ in range(2):
        survey = tablesurvey.survey(path, workspace=workspace)
        assert survey.labelled().row(1)[:2] == (date(2024, 2, 1), "14")
        assert survey.to_dict()["dataset"]["version"] == 2


def test_a_previous_survey_serves_without_a_workspace(tmp_path):
    first = tablesurvey.survey(write(tmp_path / "a.csv", "31/01/2024", "007"))
    second = tablesurvey.survey(write(tmp_path / "b.csv", "01/02/2024", "14"), previous=first)
    assert second.labelled().row(1)[:2] == (date(2024, 2, 1), "14")


def test_a_survey_of_the_first_format_serves_as_the_previous_version(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "stored" / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    precedent = recalling(Workspace.at(tmp_path), "penguins")(Fetched("new", None, "table"))
    assert (precedent.columns["species"].kind, precedent.decimal) == ("category", "point")


def test_read_table_gives_a_categorical_back():
    frame = pl.DataFrame({"size": pl.Series(["1", "2"], dtype=pl.Categorical)})
    assert tablesurvey.read_table(frame).schema == frame.schema


def version_of(source, workspace, **settings):
    survey = tablesurvey.survey(source, workspace=workspace, variants="auto", **settings)
    return survey.to_dict()["dataset"]["version"]


def test_a_second_table_is_other_content_but_another_header_is_not(tmp_path):
    upper = "".join(f"s{n},{n * 3},{n % 4}\n" for n in range(8))
    lower = "".join(f"{n * 2},r{n}\n" for n in range(8))
    (path := tmp_path / "two.csv").write_text(f"shop,sales,staff\n{upper}\ncost,route\n{lower}")
    skips = [None, 10, 1]
    assert [version_of(path, tmp_path / "w", skip_rows=n) for n in skips] == [1, 2, 1]


def test_another_sheet_is_other_content(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        for step, sheet in enumerate("ab", 2):
            pl.DataFrame({"x": range(0, 8 * step, step)}).write_excel(book, sheet)
    assert [version_of(path, tmp_path / "w", sheet=s) for s in (None, "b", "a")] == [1, 2, 1]
