"""The tutorial's steps run in order, and print what it says that they print."""

import re
import shlex
import shutil
from pathlib import Path

import duckdb
import pytest

import tablesurvey

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")


def check_output(printed, quoted):
    """An ellipsis stands for any text, and alone on a line for any lines."""
    lines = [".*".join(map(re.escape, line.split("…"))) + "\n" for line in quoted.splitlines()]
    pattern = "".join("(?:.*\n)*" if line == ".*\n" else line for line in lines)
    assert not quoted or re.fullmatch(pattern, printed.lstrip("\ufeff")), printed


def type_in(command, line, quoted):
    program, *arguments = shlex.split(line)
    if program == "cp":
        shutil.copy(*arguments)
    elif arguments[0] == "schedule":
        with command.serving(*arguments, "--port", 0) as process:
            check_output("".join(process.stdout.readline() for _ in quoted.splitlines()), quoted)
    else:
        status = 3 if "--fail-on-alarm" in arguments else 0
        check_output(command(*arguments, status=status).stdout, quoted)


# The schedule waits for minutes.
@pytest.mark.parametrize("until", ["## 7.", pytest.param(None, marks=pytest.mark.soak)])
def test_the_tutorial_can_be_followed(until, tmp_path, command_in, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    (folder := tmp_path / "tutorial").mkdir()
    shutil.copy(tmp_path / "data" / "weather.csv", folder)
    monkeypatch.chdir(folder)
    command, names = command_in(folder, BROWSER="true"), {}
    page = PAGE[: PAGE.index(until)] if until else PAGE
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.S | re.M):
        if language == "toml":
            Path("survey.toml").write_text(block)
        elif language == "python":
            exec(block, own := {})  # A reader may run each in a new process.
            names |= own
        elif language == "console":
            for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
                type_in(command, *step.split("\n", 1))

    survey = names["survey"]
    rain = survey.to_dict()["clusters"][5]
    assert len(tablesurvey.read_table("rain.xlsx")) == rain["rows"]
    assert round(rain["means"]["visib"]) == 5
    assert f"its lift of {survey.subgroups['lift'][0]:.2f}" in page


@pytest.mark.parametrize(
    ("words", "figure"),
    [
        ("{:,} rows and 10 columns", "count(DISTINCT time_hour)"),
        ("July ({:.1f})", "avg(temp) FILTER (time_hour LIKE '2013-07%')"),
        ("February ({:.1f})", "avg(temp) FILTER (time_hour LIKE '2013-02%')"),
        ("the next value, {}.", "max(wind_speed) FILTER (wind_speed < 1048)"),
        ("visib averages {:.2f}", "avg(visib)"),
        ("mean {:.2f} in 824 rows", "avg(visib) FILTER (humid >= 91)"),
        ("in {} rows, against", "count(*) FILTER (humid >= 91)"),
        ("The median went from {:.1f}", "median(temp)"),
    ],
)
def test_its_figures_are_those_that_duckdb_finds(words, figure):
    source = "read_csv(?, nullstr = 'NA', types = {'time_hour': 'VARCHAR'})"
    query = duckdb.execute(f"SELECT {figure} FROM {source}", [str(ROOT / "data" / "weather.csv")])
    assert words.format(*query.fetchall()[0]) in PAGE
