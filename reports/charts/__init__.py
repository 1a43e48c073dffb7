"""The report's charts as Altair objects. The modules here import Altair; the package does not."""

from pathlib import Path
from typing import TYPE_CHECKING

from tablesurvey.reports.charts.catalogue import Catalogue, gather
from tablesurvey.reports.charts.script import read_catalogue

if TYPE_CHECKING:
    import altair as alt

    from tablesurvey.tasks.findings import Findings

WIDTH = 560  # pixels, for a chart that has no page to take its width from


def build(findings: "Findings") -> dict[str, "alt.TopLevelMixin"]:
    """Every chart of a survey's report by name, each with its data."""
    from tablesurvey.reports.outline import outline

    return _objects(gather(outline(findings).figures))


def load(folder: Path) -> dict[str, "alt.TopLevelMixin"]:
    """The same, from the folder of a rendered report."""
    return _objects(read_catalogue(folder / "assets" / "charts.js"))


def _objects(catalogue: Catalogue) -> dict[str, "alt.TopLevelMixin"]:
    import altair as alt

    # Parsing a specification is slow, so charts of one kind are copies with their own data.
    by_kind: dict[int, alt.TopLevelMixin] = {}
    charts = {}
    for name, entry in catalogue.charts.items():
        spec = catalogue.spec(name, WIDTH)
        datasets = spec.pop("datasets")
        if entry["kind"] not in by_kind:
            by_kind[entry["kind"]] = alt.Chart.from_dict(spec, validate=False)
        chart = by_kind[entry["kind"]].copy(deep=True)
        chart.datasets = datasets
        charts[name] = chart
    return charts
