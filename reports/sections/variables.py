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
    word_chart,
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
MOST_OPEN = 12  # the others are a click away, or in the PDF's appendix
MOST_PARTNERS = 3
LEAST_EXPLAINED = 0.01
SQUEEZED_SHARE = 0.8


def section(findings: Findings, shown: ShownClusters | None) -> Section:
    cards = _Cards(findings, shown)
    pairs = zip(findings.extent.columns, findings.profile.columns, strict=True)
    boxes: list[Block] = [cards.card(place, *pair) for place, pair in enumerate(pairs)]
    if len(boxes) > MOST_PRINTED:
        boxes[MOST_PRINTED:] = [Box("more-variables", boxes[MOST_PRINTED:])]
    opening = (
        "Counts, extremes and means cover all rows. How strongly two variables go together runs "
        "from 0 to 1, with a minus where one falls as the other rises."
    )
    if cards.class_parts or shown:
        by = "the class of the target" if cards.class_parts else cards.noun
        opening += (
            f" Bars are coloured by {by}. Light up a group to see its own, against all in grey."
        )
    key = [class_key(findings)] if cards.class_parts else []
    blocks: list[Block] = [
        Paragraph(say(opening)),
        *key,
        Box("variables", boxes, {"open": MOST_OPEN}, bulk=True),
    ]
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
        # How much each variable tells: the sentence on its card, and its order.
        self.relevance: dict[str, tuple[Text, float]] = {}
        if isinstance(findings.drivers, Drivers):
            for driver in findings.drivers.variables:
                fact = say(f"With the target: {driver.strength:.2f}." if driver.strength else "")
                names = driver.column.name, *driver.copies
                self.relevance |= dict.fromkeys(names, (fact, driver.strength))
        elif clusters:
            for each in clusters.relevance:
                told = (
                    f"It explains {text.percent(each.uncertainty)} of the split into {self.noun}s."
                )
                fact = say(told if each.beyond_chance >= LEAST_EXPLAINED else "")
                self.relevance[each.variable] = fact, max(0, each.beyond_chance)
        self.alerts: dict[str, list[tuple[float, Item]]] = defaultdict(list)
        # A card says what its variable goes with anyway.
        for alert in (alert for alert in findings.alerts if alert.kind != "correlation"):
            for name, item in alert_items(alert):
                self.alerts[name].append((alert.harm, item))
        self.scales = {
            name: say(
                "A reversed item of " if name in scale.reversed else "An item of ",
                link(f"scale {number}", "scales"),
                ".",
            )
            for number, scale in enumerate(findings.associations.scales, 1)
            for name in scale.items
        }
        self.partners: dict[str, list[tuple[str, Association]]] = defaultdict(list)
        for pair in findings.associations.pairs:
            for name, other in (pair.variables, pair.variables[::-1]):
                self.partners[name].append((other, pair))

    def card(self, place: int, column: Column, profile: ColumnProfile) -> Box:
        alerts = self.alerts[column.name]
        relevance = self.relevance.get(column.name)
        facts = words.counts(profile)
        blocks: list[Block] = [Facts(facts), *self._figure(column, profile)]
        if figures := words.statistics(column, profile):
            blocks.append(Facts(figures))
        notes = [*words.remarks(profile), self._related(self.partners[column.name])]
        if relevance and (column.ordered or column.discrete):
            notes.append(relevance[0])
        notes.append(self.scales.get(column.name, Text()))
        if note := text.join(notes):
            blocks.append(Box("of-all", [Paragraph(note, "note")]))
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
        if profile.words:
            caption = say("The commonest words, with the share of texts that have each.")
            title, chart = f"Words in {column.name}", word_chart(profile.words)
            return [Figure(variable_anchor(column), title, chart, caption, column.name)]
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
        split_up = [_distribution(column, bars, parts, colouring)] if bars else []
        if bars and not (bars.ticks and not bars.middles and bars.tallest_share > SQUEEZED_SHARE):
            return [*split_up]
        # Where far values squeeze the rest into one bar, the profile's histogram leaves them out.
        whole = from_profile(column, profile)
        if not whole or (bars and whole.tallest_share > SQUEEZED_SHARE):
            return [*split_up]
        figure = _distribution(column, whole, one_part(), "")
        if not split_up:
            return [figure]
        lit = replace(split_up[0], name=f"{figure.name}-by-group", key=f"{column.name}-by-group")
        return [Box("when-unlit", [figure]), Box("when-lit", [lit])]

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


def _distribution(column: Column, bars: Bars, parts: ChartRows, colouring: str) -> Figure:
    what = "Rows with each value" if bars.hidden is None else "Rows with the commonest values"
    ends = " The end bars include all further values." if bars.open_ended else ""
    caption = say(f"{'Share of the rows' if bars.ticks else what}{colouring}.{ends}")
    title = f"Distribution of {column.name}"
    return Figure(variable_anchor(column), title, bar_chart(bars, parts), caption, column.name)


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
