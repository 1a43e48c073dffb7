"""A dataset's dashboard: its metrics over the versions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from tablesurvey.reports.index import words
from tablesurvey.reports.index.charts import Panel, panel
from tablesurvey.reports.index.facts import ClusterShare, Feed, Listed
from tablesurvey.reports.index.pages import fill_template
from tablesurvey.reports.text import LONGEST_VALUE, listing, moment, truncate, value
from tablesurvey.tasks.drift.digest import Period, Record
from tablesurvey.tasks.drift.series import ranked, series_of

MOST_NUMBERS, MOST_SHARES, MOST_CLUSTERS = 12, 6, 12


@dataclass(frozen=True)
class Part:
    title: str
    anchor: str
    note: str
    panels: Sequence[Panel]


@dataclass(frozen=True)
class Charted(Listed):
    """A version with the metrics that the dashboard draws."""

    record: Record


def dataset_page(feed: Feed, versions: Sequence[Charted], now: datetime) -> str:
    """`versions` has one for each arrival or return of a version, in that order."""
    parts = [part for part in _parts(versions) if part.panels] if versions else []
    values = {"feed": feed, "versions": versions, "parts": parts, "now": now}
    return fill_template("dashboard.html", title=feed.name, **values)


def covered_text(period: Period | None, calendar: Sequence[tuple[str, float, float]]) -> str:
    """The days that a version's rows cover or, within one day, the hours.

    A table with no date may have parts of one, such as a year: `calendar` has their ranges.
    """
    if period is None:
        return ", ".join(
            f"{name} {value(low)}" + f" to {value(high)}" * (low < high)
            for name, low, high in calendar
        )
    first, last = moment(period.start, "date"), moment(period.end, "date")
    if first != last:
        return f"{first} to {last}"
    hours = f", {moment(period.start, 'time')} to {moment(period.end, 'time')}"
    return first + hours * (period.start != period.end)


def _parts(versions: Sequence[Charted]) -> Iterator[Part]:
    series = series_of([version.record for version in versions])
    grown = [f"v{version.version}" for version in versions if version.grew]
    grew = f" The table only grew in {listing(grown, most=4)}, so those show its new rows."
    grew *= bool(grown)

    panels = [
        panel("Rows", series["rows", None, None], versions),
        panel("Missing cells", series["missing", None, None], versions),
    ]
    missing = ranked(series, "missing")
    panels += [panel(f"Missing: {s.column}", s, versions) for s in missing[:MOST_SHARES]]
    note = _chosen(len(missing), MOST_SHARES, "columns with missing values") + grew
    yield Part("Rows and missing values", "rows", note, panels)

    private = versions[-1].private
    names = ("median", "interquartile range") if private else ("mean", "standard deviation")
    centres = ranked(series, "centre")
    panels = [
        panel(f"{centre.column}: {name}", one, versions)
        for centre in centres[:MOST_NUMBERS]
        for name, one in zip(names, (centre, series["spread", centre.column, None]), strict=True)
    ]
    note = _chosen(len(centres), MOST_NUMBERS, "numbers") + grew * (not private)
    yield Part("Centre and spread", "numbers", note, panels)

    shares = ranked(series, "share")
    panels = [
        panel(f"{s.column} is {truncate(str(s.value), LONGEST_VALUE)}", s, versions)
        for s in shares[:MOST_SHARES]
    ]
    note = "The share of each column's commonest value."
    yield Part("Categories", "values", note + _chosen(len(shares), MOST_SHARES, "columns"), panels)

    newest_first = (c for v in reversed(versions) for c in sorted(v.clusters, key=lambda c: c.id))
    clusters: dict[int, ClusterShare] = {}
    for cluster in newest_first:
        clusters.setdefault(cluster.id, cluster)
    panels = [
        panel(f"{c.id} · {c.name}", series["share", None, str(c.id)], versions, c.colour)
        for c in [*clusters.values()][:MOST_CLUSTERS]
    ]
    note = "Each one's share of the rows. It keeps its number, name and colour between versions."
    note += f" {len(clusters) - MOST_CLUSTERS:,} more are left out." * (len(panels) < len(clusters))
    title = "Segments" if versions[-1].groups == words.NO_CLUSTERS else "Clusters"
    yield Part(title, "clusters", note, panels)


def _chosen(n: int, most: int, what: str) -> str:
    return f" {most} of {n:,} {what} are drawn: alarms first, then the largest moves." * (n > most)
