"""The manual's examples run, and it names every setting and no missing file."""

import dataclasses
import re
import shutil
from pathlib import Path

import pytest

from tablesurvey.flows.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = {str(p.relative_to(ROOT)): p for p in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"))}
EXAMPLES = {
    name: blocks
    for name, page in sorted(PAGES.items())
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in EXAMPLES[page]:
        exec(compile(block, page, "exec"), names)


def test_links_lead_somewhere():
    broken = [
        (name, target)
        for name, page in PAGES.items()
        for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
        if not (page.parent / target).exists()
    ]
    assert not broken


def test_every_setting_is_documented():
    manual = "".join(page.read_text() for page in PAGES.values())
    assert not [f.name for f in dataclasses.fields(Settings) if f"`{f.name}`" not in manual]


def test_the_example_settings_survey_both_datasets(command):
    documents = command.json("run", "--config", ROOT / "data" / "survey.toml", "--direct")
    assert [document["dataset"]["name"] for document in documents] == ["penguins", "students"]
    assert all(document["classes"] for document in documents)
