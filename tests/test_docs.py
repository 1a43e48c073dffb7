"""The manual's examples run, its links hold, and its reference is up to date."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

import tablesurvey

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for pattern in ("*.md", "docs/**/*.md", "data/**/*.md")
    for path in ROOT.glob(pattern)
}
EXAMPLES = {
    name: blocks
    for name, page in sorted(PAGES.items())
    if name != "docs/tutorial.md"  # whose steps depend on its commands
    and (blocks := re.findall(r"^```python\n(.*?)^```", page, re.S | re.M))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in EXAMPLES[page]:
        exec(compile(block, page, "exec"), names)


def anchors(page):
    """As GitHub names headings: in lower case, without punctuation, and numbered if they repeat."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", re.sub(r"(?ms)^```.*?^```", "", page), re.M):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        found.add(f"{anchor}-1" if anchor in found else anchor)
    return found


def test_links_lead_to_a_file_and_a_heading():
    broken = []
    for name, page in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page):
            path = (ROOT / name).parent / target if target else ROOT / name
            if not path.exists() or (anchor and anchor not in anchors(path.read_text("utf-8"))):
                broken.append((name, target, anchor))
    assert not broken


def test_the_reference_is_that_of_the_docstrings():
    written = runpy.run_path(str(ROOT / "docs" / "reference.py"))["page"]()
    assert PAGES["docs/reference.md"] == written, "Run: uv run python docs/reference.py"
    assert not [name for name in tablesurvey.__all__ if f"### `{name}`" not in written]


def test_the_example_settings_survey_both_datasets(command):
    documents = command.json("run", "--config", ROOT / "data" / "survey.toml", "--direct")
    assert [document["dataset"]["name"] for document in documents] == ["penguins", "students"]
    assert all(document["classes"] for document in documents)
