"""The index pages of a dataset and of a workspace."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

import jinja2

from tablesurvey.reports.assets import read_asset, stylesheet
from tablesurvey.reports.text import count, percent
from tablesurvey.tasks.rules import MIN_GROUP


class Listed(Protocol):
    """A stored survey. The template also reads its folder, date and alarms."""

    @property
    def version(self) -> int: ...
    @property
    def rows(self) -> int: ...
    @property
    def private(self) -> bool: ...
    @property
    def verdict(self) -> str: ...
    @property
    def clusters(self) -> Sequence[Any]: ...
    @property
    def forced(self) -> bool: ...


def groups_text(entry: Listed) -> str:
    if entry.verdict == "none":
        return "no clusters"
    if entry.forced:
        return f"{count(len(entry.clusters), 'group')} on request"
    return count(len(entry.clusters), f"{entry.verdict} cluster")


def dataset_page(name: str, surveys: Sequence[Listed]) -> str:
    """`surveys` has one for each arrival or return of a version, in that order."""
    versions, private = surveys, surveys[-1].private
    legend = {cluster.id: cluster for entry in versions for cluster in entry.clusters}
    return _page(
        title=name,
        versions=versions,
        private=private,
        legend=[legend[key] for key in sorted(legend)],
        smallest=MIN_GROUP if private else 0,
        most_rows=max(entry.rows for entry in versions),
    )


def workspace_page(datasets: Sequence[tuple[str, str, Sequence[Listed]]]) -> str:
    """Each dataset is its name, its folder and its surveys."""
    rows = [
        (name, folder, {entry.version for entry in surveys}, surveys[-1])
        for name, folder, surveys in datasets
        if surveys
    ]
    return _page(title="Datasets", datasets=rows)


def _page(**values: object) -> str:
    return _template().render(style=stylesheet(), **values)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(figure=count, percent=percent, groups=groups_text)
    return environment.from_string(read_asset("index.html"))
