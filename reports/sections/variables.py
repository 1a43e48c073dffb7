"""A card for each variable."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    GREY,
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
from tablesurvey.reports.sections.alerts import alert_items
from tablesurvey.reports.sections.classes import class_colours, class_key
from tablesurvey.reports.sections.distributions import (
    Bars,
    bar_chart,
    from_distribution,
    from_profile,
    one_part,
)
from tablesurvey.reports.shown_clusters import UNGROUPED, ShownClusters
from tablesurvey.reports.text import Text, code, link, say
from tablesurvey.reports.words import variables as words
from tablesurvey.tasks.drivers import Drivers
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.profile.results import Association, ColumnProfile
from tablesurvey.tasks.rules import Description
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
    if cards.class_parts:
        opening += (
            " Bars are split by the class of the target. When a class or a cluster is lit up, its "
            "own distribution stands in front of that of all rows, in grey."
        )
    elif shown:
        opening += (
            f" Bars are coloured by {shown.noun}. When one is lit up, its own distribution stands "
            "in front of that of all rows, in grey."
        )
    key = [class_key(findings)] if cards.class_parts else []
    blocks: list[Block] = [Paragraph(say(opening)), *key, Box("variables", boxes, bulk=True)]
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
        self.by_class = {d.column.key: d for d in classes.distributions} if classes else {}
        self.class_parts = _class_parts(classes, class_colours(findings)) if classes else []
        self.target = findings.heading.target
        # How much each variable tells: the label and figure on its card, and its order.
        self.relevance: dict[str, tuple[tuple[str, str], float]] = {}
        if isinstance(findings.drivers, Drivers):
            for driver in findings.drivers.variables:
                fact = "Strength as a driver", f"{driver.strength:.2f}"
                names = driver.column.name, *driver.copies
                self.relevance |= dict.fromkeys(names, (fact, driver.strength))
        elif clusters:
            for each in clusters.relevance:
                fact = f"Explains the {self.noun}s", text.percent(each.uncertainty)
                self.relevance[each.variable] = fact, max(0, each.beyond_chance)
        self.alerts: dict[str, list[tuple[float, Item]]] = defaultdict(list)
        # A card says what its variable goes with anyway.
        for alert in (alert for alert in findings.alerts if alert.kind != "correlation"):
            for name, item in alert_items(alert):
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
            facts.append(relevance[0])
        blocks: list[Block] = [Facts(facts), *self._figure(column, profile)]
        if figures := words.statistics(profile):
            blocks.append(Facts(figures))
        notes = [*words.remarks(profile), self._related(self.partners[column.name])]
        blocks += [Paragraph(note, "note") for note in notes if note]
        if alerts:
            blocks.append(Bullets([item for _, item in alerts]))
        data = {
            "place": place,
            "relevance": round(relevance[1], 4) if relevance else 0,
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
        bars = from_distribution(distribution) if distribution else None
        parts, colouring = self.parts, f", by {self.noun}"
        if column.key in self.by_class and (split := from_distribution(self.by_class[column.key])):
            bars, parts = self._either_split(split, bars)
            colouring = f", by {self.target}"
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

    def _either_split(self, by_class: Bars, by_cluster: Bars | None) -> tuple[Bars, ChartRows]:
        """The bars by class, which also hold those by cluster for when one is lit."""
        if not by_cluster or by_cluster.labels != by_class.labels:
            return by_class, self.class_parts
        standby = [
            part | {"place": part["place"] + len(self.class_parts), "standby": True, "lit": False}
            for part in map(dict, self.parts)
        ]
        counts = np.hstack([by_class.counts, by_cluster.counts])
        return replace(by_class, counts=counts), [*self.class_parts, *standby]

    def _related(self, partners: Sequence[tuple[str, Association]]) -> Text:
        mentions = [
            say(link(code(other), self.anchors[other]), f" ({words.strength(pair)})")
            for other, pair in partners[:MOST_PARTNERS]
        ]
        return say("Goes with ", text.listing(mentions), ".") if mentions else Text()


def _class_parts(classes: Description, colours: dict[int, str]) -> ChartRows:
    """One for each class, and a last one for the rows in none."""
    n_parts = classes.distributions[0].counts.shape[1] if classes.distributions else 0
    return [
        {"place": i, "class_place": i, "cluster": f"class {i}", "colour": colours.get(i, GREY)}
        | {"lit": True, "alone": False}
        for i in range(n_parts)
    ]


def _leaf_parts(shown: ShownClusters) -> ChartRows:
    """One for each leaf, and a last one for the rows in no cluster."""
    links = [*shown.linked[: shown.hierarchy.n_leaves], UNGROUPED]
    return [each | {"leaf": leaf, "place": leaf, "alone": False} for leaf, each in enumerate(links)]
