"""Secrets planted in a table are absent from everything that a private run offers for sharing."""

import html
import json
import re
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from pypdf import PdfReader

N_ROWS = 900
# Every secret word starts like this, and every secret number is far from all ordinary ones.
WORD = "zq"
EXTREMES = [
    r"9[,.]?87[,.]?6\d\d",
    r"9\.88e",
    r"-4[,.]?321",
    r"\b1887-0",
    r"\b2187-0",
    r"7[,.]?654\.",
    r"8,?888,?88[234]",
]
SHAREABLE = (
    "report.html",
    "report.qmd",
    "report.pdf",
    "survey.json",
    "assets/*",
    "tables/*",
)


def patients(seed):
    """Three wards, with secrets in the first rows, where a preview or an example would look."""
    rng = np.random.default_rng(seed)
    ward = np.arange(N_ROWS) % 3
    age = (np.array([30, 55, 80])[ward] + rng.normal(0, 4, N_ROWS)).round(1)
    dose = (np.array([50, 200, 120])[ward] + rng.normal(0, 9, N_ROWS)).round(2)
    bill = (rng.lognormal(6, 0.3, N_ROWS) + 300 * ward).round(2)
    town = rng.choice(["Leeds", "York", "Hull"], N_ROWS).astype(object)
    outcome = np.array(["home", "clinic", "hospice"], dtype=object)[ward]
    visit = [date(2020, 1, 1) + timedelta(int(k)) for k in rng.integers(700, size=N_ROWS)]
    pulse = rng.integers(50, 100, N_ROWS).astype(str).astype(object)
    # A small, tight group far from all others, with a town and an outcome of its own.
    dose[:8], bill[:8] = 7654 + rng.random(8).round(2), 987_600 + rng.integers(99, size=8)
    town[:8], outcome[:8] = f"{WORD}town{seed}", f"{WORD}outcome"
    age[8], bill[9], town[10], town[11] = -4321.5, 8_888_881 + seed, f"{WORD}lone", f"{WORD}LONE"
    visit[12], visit[13], pulse[14] = date(1887, 3, 4), date(2187, 5, 6), f"{WORD}stray"
    return pl.DataFrame(
        {
            "patient": [f"{WORD}{seed}-{k:05}" for k in rng.permutation(N_ROWS)],
            "remark": [
                f"The {WORD}remark of that day was about matter number {k if k % 4 else 0}."
                for k in range(N_ROWS)
            ],
            "age": age,
            "dose": dose,
            "bill": bill,
            "town": town.tolist(),
            "visit": visit,
            "pulse": pulse.tolist(),
            "outcome": outcome.tolist(),
        }
    )


def write(frame, path):
    path.write_text(f"Export for {WORD}owner\n\n" + frame.write_csv())
    return path


def changed(frame):
    """A unit changes, values are recoded and lost, and new extremes come."""
    row = pl.int_range(pl.len())
    return frame.with_columns(
        pl.col("age") * pl.when(pl.col("age") > 0).then(12).otherwise(1),
        pl.col("town").replace({"York": "YORK"}),
        dose=pl.when(row.is_between(20, 25)).then(987_650.5).when(row % 3 != 1).then("dose"),
    )


def text_of(path):
    if path.suffix == ".pdf":
        return "\n".join(page.extract_text() for page in PdfReader(path).pages)
    # Any letters occur in the encoding of a font or a picture.
    text = path.read_text(errors="ignore")
    return html.unescape(re.sub(r"base64,[\w+/=]+", "", text))


def secrets_in(text):
    words = rf"{WORD}(?:town|outcome|lone|stray|remark|owner|filter|\d-\d)"
    numbers = rf"(?<![\d.])(?:{'|'.join(EXTREMES)})"
    found = re.finditer(f"{words}|{numbers}", text.lower())
    return [text[max(0, match.start() - 80) : match.end() + 40] for match in found]


@pytest.fixture(scope="module")
def versions(tmp_path_factory, command_in):
    """What each of three runs prints and writes: an ordinary one, then two private ones."""
    command = command_in(tmp_path_factory.mktemp("private"))
    private = ("--private", "--where", f"town <> '{WORD}filter'")
    runs = [
        (patients(1), ()),
        (
            changed(patients(2)),
            (*private, "--pdf", "--target", "outcome", "--keep-leaks", "--baseline", "v1"),
        ),
        (patients(3), private),
    ]
    found = []
    for number, (frame, options) in enumerate(runs, 1):
        run = command("run", write(frame, command.folder / "patients.csv"), "--direct", *options)
        patterns = ["index.html", *(f"v{number}/*/{pattern}" for pattern in SHAREABLE)]
        paths = [path for pattern in patterns for path in command.workspace.rglob(pattern)]
        paths = [path for path in paths if path.is_file()] + [
            *command.workspace.rglob(f"v{number}/*/assets/print/*.json")
        ]
        texts = {str(path.relative_to(command.workspace)): text_of(path) for path in paths}
        found.append(texts | {"terminal": run.stdout + run.stderr})
    return found


def test_the_secrets_do_show_in_an_ordinary_survey(versions):
    shown = "\n".join(versions[0].values())
    for secret in (f"{WORD}town", f"{WORD}remark", f"{WORD}1-0", f"{WORD}stray", *EXTREMES[2:]):
        assert re.search(secret, shown), secret


@pytest.mark.parametrize("version", [1, 2], ids=["after an ordinary one", "after a private one"])
def test_no_secret_is_in_any_output_of_a_private_survey(versions, version):
    texts = versions[version]
    assert {name.rsplit(".")[-1] for name in texts} >= {"html", "qmd", "js", "json", "csv"}
    assert any(name.endswith(".pdf") for name in versions[1])
    assert {name: found[:3] for name, text in texts.items() if (found := secrets_in(text))} == {}


def test_a_private_survey_still_tells_the_main_things(versions):
    found = json.loads(next(text for name, text in versions[1].items() if name.endswith(".json")))
    assert {group["value"] for group in found["classes"]} == {"home", "clinic", "hospice"}
    assert all(group["rule"]["s2"] > 0.9 for group in found["classes"])
    assert {each["class"] for each in found["drivers"]["subgroups"]} == {
        "home",
        "clinic",
        "hospice",
    }
    assert min(group["rows"] for group in found["clusters"]) >= 10
    assert not any({"min", "max", "mean"} & set(variable) for variable in found["variables"])
    changed_columns = {name for change in found["changes"] for name in change["variables"]}
    assert changed_columns >= {"age", "town", "dose"}
