"""A card for each variable."""

from collections import defaultdict
from collections.abc import Sequence

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Box,
    Bullets,
    ChartRows,
    Facts,
    Figure,
    Item,
    Paragraph,
    Section,
    variable_anchor,
)
from tablesurvey.reports.sections.distributions import (
    bar_chart,
    from_distribution,
    from_profile,
    one_part,
)
from tablesurvey.reports.shown_clusters import UNGROUPED, ShownClusters
from tablesurvey.reports.text import Text, code, link, say
from tablesurvey.reports.words import variables as words
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.profile.results import Association, ColumnProfile
from tablesurvey.tasks.table import Column

# A PDF has cards for this many; the table of columns lists the others.
MOST_PRINTED = 100
MOST_PARTNERS = 3
SQUEEZED_SHARE = 0.8


def section(findings: Findings, shown: ShownClusters | None) -> Section:
    cards = _Cards(findings, shown)
    pairs = zip(findings.extent.columns, findings.profile.columns, strict=True)
    boxes: list[Block] = [cards.card(place, *pair) for place, pair in enumerate(pairs)]
    if len(boxes) > MOST_PRINTED:
        boxes[MOST_PRINTED:] = [Box("more-variables", boxes[MOST_PRINTED:])]
    opening = "Counts, minima, maxima and means cover all rows."
    if shown:
        opening += (
            f" Bars are coloured by {shown.noun}. When one is lit up, its own distribution stands "
            "in front of that of all rows, in grey."
        )
    blocks: list[Block] = [Paragraph(say(opening)), Box("variables", boxes, bulk=True)]
    return Section("Variables", "variables", blocks)


class _Cards:
    """What the cards draw on, looked up by name, since a table may have thousands of columns."""

    def __init__(self, findings: Findings, shown: ShownClusters | None) -> None:
        self.anchors = {column.name: variable_anchor(column) for column in findings.extent.columns}
        clusters = shown.description if shown else None
        classes = None if isinstance(findings.classes, Skipped) else findings.classes
        self.distributions = {d.column.key: d for d in clusters.distributions} if clusters else {}
        self.parts = _leaf_parts(shown) if shown else []
        self.noun = shown.noun if shown else ""
        explained = classes or clusters
        self.explained = "the classes" if classes else f"the {self.noun}s"
        self.relevance = {r.variable: r for r in explained.relevance} if explained else {}
        self.alerts: dict[str, list[tuple[float, Item]]] = defaultdict(list)
        # A card says what its variable goes with anyway.
        for alert in (alert for alert in findings.alerts if alert.kind != "correlation"):
            for name, item in words.alert_items(alert):
                self.alerts[name].append((alert.harm, item))
        self.partners: dict[str, list[tuple[str, Association]]] = defaultdict(list)
        for pair in findings.associations.pairs:
            for name, other in (pair.variables, pair.variables[::-1]):
                self.partners[name].append((other, pair))

    def card(self, place: int, column: Column, profile: ColumnProfile) -> Box:
        alerts = self.alerts[column.name]
        relevance = self.relevance.get(column.name)
        facts = words.counts(profile)
        if relevance and (column.ordered or column.discrete):
            facts.append((f"Explains {self.explained}", text.percent(relevance.uncertainty)))
        blocks: list[Block] = [Facts(facts), *self._figure(column, profile)]
        if figures := words.statistics(profile):
            blocks.append(Facts(figures))
        notes = [*words.remarks(profile), self._related(self.partners[column.name])]
        blocks += [Paragraph(note, "note") for note in notes if note]
        if alerts:
            blocks.append(Bullets([item for _, item in alerts]))
        data = {
            "place": place,
            "relevance": round(max(0, relevance.beyond_chance), 4) if relevance else 0,
            "alerts": round(sum(harm for harm, _ in alerts), 3),
            "missing": round(profile.missing_share, 6),
        }
        return Box("variable", [Section(column.name, self.anchors[column.name], blocks)], data)

    def _figure(self, column: Column, profile: ColumnProfile) -> list[Block]:
        if column.kind in ("text", "identifier", "nested"):
            return []
        if profile.n_distinct < 2 and not profile.n_missing:
            return []
        distribution = self.distributions.get(column.key)
        bars = distribution and from_distribution(distribution)
        parts, colouring = self.parts, f", by {self.noun}"
        # Where far values squeeze the rest into one bar, the profile's histogram leaves them out.
        if not bars or (bars.ticks and bars.tallest_share > SQUEEZED_SHARE):
            whole = from_profile(column, profile)
            if not bars or (whole and whole.tallest_share <= SQUEEZED_SHARE):
                bars, parts, colouring = whole, one_part(), ""
        if not bars:
            return []
        chart = bar_chart(bars, parts)
        what = "Rows with each value" if bars.hidden is None else "Rows with the commonest values"
        ends = " The end bars take all beyond." if bars.open_ended else ""
        caption = say(f"{'Share of the values' if bars.ticks else what}{colouring}.{ends}")
        return [Figure(variable_anchor(column), f"Distribution of {column.name}", chart, caption)]

    def _related(self, partners: Sequence[tuple[str, Association]]) -> Text:
        mentions = [
            say(link(code(other), self.anchors[other]), f" ({words.strength(pair)})")
            for other, pair in partners[:MOST_PARTNERS]
        ]
        return say("Goes with ", text.listing(mentions), ".") if mentions else Text()


def _leaf_parts(shown: ShownClusters) -> ChartRows:
    """One for each leaf, and a last one for the rows in no cluster."""
    links = [*shown.linked[: shown.hierarchy.n_leaves], UNGROUPED]
    return [each | {"leaf": leaf, "place": leaf, "alone": False} for leaf, each in enumerate(links)]
