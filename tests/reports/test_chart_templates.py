import json
import subprocess
import sys

import altair as alt
import numpy as np
import polars as pl
import pytest

import tablesurvey
from tablesurvey.reports.charts import templates
from tablesurvey.reports.outline import outline

TITLE = 'a "title" with <<height>>, \\1 and é'
PROJECTION = {"x_title": TITLE, "y_title": "", "height": 217, "noun": "sampled row"}


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setattr(templates, "cache_folder", lambda: tmp_path)
    return tmp_path / "charts"


def test_a_filled_template_is_the_chart_that_altair_builds(parcels):
    rows = parcels(n_rows=900).with_columns(
        day=pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(900) // 3),
        late=pl.col("length") + np.random.default_rng(1).normal(0, 9, 900) > 40,
    )
    charts = [f.chart for f in outline(tablesurvey.survey(rows, "late").findings).figures]
    assert len({chart.kind for chart in charts if chart.options}) > 12
    for chart in charts:
        built = templates.build_kind(chart.kind, chart.options)
        assert templates.specify(chart.kind, chart.options) == built, chart.kind


def test_a_template_keeps_nothing_of_the_table_or_of_the_programs_theme(kept):
    with alt.theme.enable("dark"):
        spec = templates.specify("maps.projection", PROJECTION)
    assert spec == templates.build_kind("maps.projection", PROJECTION)
    assert spec["layer"][0]["encoding"]["x"]["axis"]["title"] == TITLE
    (file,) = kept.iterdir()
    assert not any(word in file.read_text() for word in ("title\\", "217", "sampled", "#333"))


@pytest.mark.parametrize("damage", ["cut off", "a folder"])
def test_a_damaged_template_is_built_again(kept, damage):
    spec = templates.specify("maps.projection", PROJECTION)
    (file,) = kept.iterdir()
    if damage == "cut off":
        file.write_bytes(file.read_bytes()[:100])
    else:
        file.unlink()
        file.mkdir()
    assert templates.specify("maps.projection", PROJECTION) == spec


def test_a_kind_that_was_built_once_needs_no_altair_for_other_values():
    templates.specify("maps.projection", PROJECTION)
    script = (
        "import sys, json; from tablesurvey.reports.charts.templates import specify\n"
        "spec = specify('maps.projection', json.loads(sys.argv[1]))\n"
        "print(spec['height'], 'altair' in sys.modules)"
    )
    other = json.dumps(PROJECTION | {"x_title": "other", "height": 90})
    done = subprocess.run([sys.executable, "-c", script, other], capture_output=True, text=True)
    assert done.stdout == "90 False\n"
