"""A metric over the versions as a small SVG chart, which fills any width without a script."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup, escape

from tablesurvey.reports.index.facts import Listed
from tablesurvey.reports.text import number, percent, rounded
from tablesurvey.tasks.drift import SOUND
from tablesurvey.tasks.drift.digest import Metric
from tablesurvey.tasks.drift.series import Series

HEIGHT, TOP, BOTTOM = 112, 8, 88  # pixels: the whole, and the ends of the scale
MOST_DOTS = 60  # with more versions, only alarms and the latest get a dot
LABEL_CHARACTERS = 13  # that fit along the narrowest chart
# A fault of a thousandfold would flatten the rest for good, so it is drawn at the edge.
FARTHEST = 2


@dataclass(frozen=True)
class Panel:
    title: str
    figure: str  # the latest
    since: str  # the first, to set it against
    svg: Markup
    colour: str | None = None


def panel(
    title: str, series: Series, versions: Sequence[Listed], colour: str | None = None
) -> Panel:
    low, high = _domain(series, versions)
    write = _writer(series, high - low)
    first, last = min(series.points), max(series.points)
    figure = write(series.points[last].figure)
    if last < len(versions) - 1:
        figure += f" in v{versions[last].version}"
    start, origin = write(series.points[first].figure), f"in v{versions[first].version}"
    since = f"as {origin}" if start == figure else f"from {start} {origin}"
    since *= first < last
    plot = _Plot(series, versions, low, high, write)
    label = escape(f"{title}: {figure} {since}")
    svg = f'<svg height="{HEIGHT}" role="group" aria-label="{label}">{"".join(plot.marks())}</svg>'
    return Panel(title, figure, since, Markup(svg), colour)


def _writer(series: Series, span: float) -> Callable[[float], str]:
    if series.name in ("missing", "share"):
        return percent
    if series.name == "rows":
        return lambda x: f"{x:,.0f}"
    # A level that moves in its fourth digit, such as a latitude, needs that digit.
    return lambda x: rounded(x, 10 * span) if 0 < span < abs(x) / 50 else number(x)


def _domain(series: Series, versions: Sequence[Listed]) -> tuple[float, float]:
    """All figures and ranges, but for a far fault and a range that a short history left wide."""
    figures = [metric.figure for metric in series.points.values()]
    sound = [m.figure for p, m in series.points.items() if versions[p].standing in SOUND]
    low, high = min(sound or figures), max(sound or figures)
    if series.name not in ("missing", "share"):
        reach = FARTHEST * max(high - low, abs(low), abs(high))
        figures = [min(max(x, low - reach), high + reach) if reach else x for x in figures]
    low, high = min(figures), max(figures)
    margin = max(high - low, abs(high) / 4) / 2
    ends = [end for m in series.points.values() for end in (m.low, m.high) if end is not None]
    return max(min([low, *ends]), low - margin), min(max([high, *ends]), high + margin)


@dataclass(frozen=True)
class _Plot:
    series: Series
    versions: Sequence[Listed]
    low: float
    high: float
    write: Callable[[float], str]

    def x(self, place: float) -> str:
        return f"{100 * (place + 0.5) / len(self.versions):.2f}"

    def y(self, figure: float) -> str:
        part = (figure - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return f"{BOTTOM - (BOTTOM - TOP) * min(max(part, 0), 1):.1f}"

    def brief(self, end: float) -> str:
        """An end of the scale, short enough for the margin."""
        for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
            if size <= abs(end) < 1e15:
                return f"{end / size:.4g}{suffix}"
        return self.write(end)

    def marks(self) -> Iterator[str]:
        points, n = self.series.points, len(self.versions)
        for end in dict.fromkeys((self.low, self.high)):
            yield f'<line class="rule" x2="100%" y1="{self.y(end)}" y2="{self.y(end)}"/>'
            yield f'<text class="end" x="-6" y="{self.y(end)}">{escape(self.brief(end))}</text>'
        bands = "".join(
            f"M{self.x(p - 0.5)} {self.y(m.low)}H{self.x(p + 0.5)}V{self.y(m.high)}"
            f"H{self.x(p - 0.5)}z"
            for p, m in points.items()
            if m.low is not None and m.high is not None
        )
        line = "".join(
            f"{'L' if p - 1 in points else 'M'}{self.x(p)} {self.y(m.figure)}"
            for p, m in points.items()
        )
        ticks = "".join(
            f"M{self.x(p)} {BOTTOM + 4}v6" for p, one in enumerate(self.versions) if one.alarms
        )
        yield (
            f'<svg viewBox="0 0 100 {HEIGHT}" preserveAspectRatio="none" aria-hidden="true">'
            f'<path class="band" d="{bands}"/><path class="line" d="{line}"/>'
            f'<path class="tick" d="{ticks}"/></svg>'
        )
        for place, metric in points.items():
            if n <= MOST_DOTS or place == n - 1 or place in self.series.alarmed:
                yield self.dot(place, metric)
        n_labels = LABEL_CHARACTERS // len(f"v{n}")
        for place in range(n - 1, -1, -1 - (n - 1) // n_labels):
            label = f"v{self.versions[place].version}"
            yield f'<text x="{self.x(place)}%" y="{HEIGHT - 4}">{label}</text>'

    def dot(self, place: int, metric: Metric) -> str:
        version, alarmed = self.versions[place], place in self.series.alarmed
        told = [f"v{version.version}: {self.write(metric.figure)}"]
        if metric.low is not None and metric.high is not None:
            told.append(f"predicted {self.write(metric.low)} to {self.write(metric.high)}")
        tip = escape("; ".join(filter(None, [*told, version.covered, "alarm" * alarmed])))
        x, y = f"{self.x(place)}%", self.y(metric.figure)
        marks = f'<circle cx="{x}" cy="{y}" r="{5.5 if alarmed else 3}"/>'
        if not self.low <= metric.figure <= self.high:
            side = 'dx="-9" class="end"' if 2 * place >= len(self.versions) else 'dx="9" class="go"'
            far = f"{'↑' if metric.figure > self.high else '↓'} {self.write(metric.figure)}"
            marks += f'<text x="{x}" y="{y}" {side}>{escape(far)}</text>'
        return (
            f'<a href="{escape(version.folder)}/report.html" tabindex="-1" '
            f'class="{"alarmed" if alarmed else "dot"}"><title>{tip}</title>{marks}</a>'
        )
