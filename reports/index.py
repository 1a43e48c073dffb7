"""The index pages of a dataset and of a workspace."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

import jinja2

from tablesurvey.reports.assets import read_asset, stylesheet
from tablesurvey.reports.text import count, percent
from tablesurvey.tasks.rules import MIN_GROUP


class Listed(Protocol):
    """A stored survey. The template also reads its folder, version, date and alarms."""

    @property
    def rows(self) -> int: ...
    @property
    def private(self) -> bool: ...
    @property
    def verdict(self) -> str: ...
    @property
    def clusters(self) -> Sequence[Any]: ...


def groups_text(entry: Listed) -> str:
    if entry.verdict == "none":
        return "no clusters"
    return count(len(entry.clusters), f"{entry.verdict} cluster")


def dataset_page(name: str, versions: Sequence[Listed], latest: Listed) -> str:
    """While the latest survey is private, the page quotes nothing from one that was not."""
    quotable = [entry for entry in versions if entry.private or not latest.private]
    legend = {cluster.id: cluster for entry in quotable for cluster in entry.clusters}
    return _page(
        title=name,
        versions=versions,
        quotable=quotable,
        legend=[legend[key] for key in sorted(legend)],
        smallest=MIN_GROUP if latest.private else 0,
        most_rows=max(entry.rows for entry in versions),
    )


def workspace_page(datasets: Sequence[tuple[str, str, Sequence[Listed], Listed]]) -> str:
    """Each dataset is its name, its folder, its versions and its latest survey."""
    return _page(title="Datasets", datasets=datasets)


def _page(**values: object) -> str:
    return _template().render(style=stylesheet(), **values)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(figure=count, percent=percent, groups=groups_text)
    return environment.from_string(read_asset("index.html"))
