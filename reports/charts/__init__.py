"""The report's charts as Altair objects. Altair is imported when the first is asked for."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from tablesurvey.reports.charts.catalogue import Catalogue, gather, read_catalogue
from tablesurvey.reports.outline import outline
from tablesurvey.tasks.findings import Findings

if TYPE_CHECKING:
    import altair as alt

WIDTH = 560  # pixels, for a chart that has no page to take its width from


class Charts(Mapping[str, "alt.TopLevelMixin"]):
    """Charts by name. Each is made, with its data, when it is looked up."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._names = {chart.get("key", name): name for name, chart in catalogue.charts.items()}
        # Planes also go by their place in the order of similarity.
        self._names |= {name: name for name in catalogue.charts if name.startswith("plane-")}

    def __getitem__(self, name: str) -> "alt.TopLevelMixin":
        import altair as alt

        spec = self._catalogue.spec(self._names.get(name, name), WIDTH)
        datasets = spec.pop("datasets")  # which Altair would check against its schema row by row
        chart = alt.Chart.from_dict(spec)
        chart.datasets = datasets
        return chart

    def __contains__(self, name: object) -> bool:
        return name in self._names or name in self._catalogue.charts

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"Charts({list(self)})"


def build(findings: Findings) -> Charts:
    """Every chart of a survey's report."""
    return Charts(gather(outline(findings).figures))


def load(folder: Path) -> Charts:
    """The same, from the folder of a rendered report."""
    return Charts(read_catalogue(folder / "assets" / "charts.js"))
