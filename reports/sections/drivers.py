"""Where the target is high or low: its subgroups, and its rate or mean along each variable."""

from collections.abc import Sequence
from datetime import date, time
from typing import Any

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    ACCENT,
    Block,
    Box,
    Cell,
    Chart,
    Code,
    DataTable,
    Details,
    Figure,
    Number,
    Paragraph,
    Section,
    count_cell,
    share_cell,
    variable_anchor,
)
from tablesurvey.reports.palette import HIGH, LOW
from tablesurvey.reports.sections.classes import class_colours, class_key
from tablesurvey.reports.sections.distributions import (
    MISSING,
    NARROW,
    OTHERS,
    PRESENT,
    VERTICAL_HEIGHT,
    fitting_ticks,
    point_labels,
)
from tablesurvey.reports.text import code, link, say
from tablesurvey.reports.words import drivers as words
from tablesurvey.reports.words.ranges import bin_labels
from tablesurvey.reports.words.rules import conditions_text, value_name
from tablesurvey.tasks.drivers import Driver, Drivers, EffectCurve, Estimate, Subgroup
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.rules.results import HANDFUL
from tablesurvey.tasks.table import Column

MOST_OPEN_CURVES = 6
MOST_RANKED = 12
SUBGROUP_STEP, VALUE_STEP, AXIS_HEIGHT = 38, 16, 24  # pixels
MISSING_ROOM = 2  # bins of an axis, for the point of the missing values and its label
MARGIN = 0.06  # of a scale, beyond its outermost points


def section(findings: Findings, drivers: Drivers) -> Section:
    opening = text.join(["".join(words.base_text(drivers)), words.ranking_text(drivers)])
    blocks: list[Block] = [Paragraph(say(opening, " Association is not cause."))]
    if drivers.leaks:
        names = text.names(drivers.leaks, most=len(drivers.leaks))
        why = say("Set aside, as they may leak the target: ", names, ". ")
        blocks.append(Paragraph(say(why, code("--keep-leaks"), " uses them anyway."), "warning"))
    blocks.append(Section("Subgroups", "subgroups", _subgroups(drivers)))
    if drivers.variables:
        blocks.append(Section("Variable by variable", "effects", _effects(findings, drivers)))
    return Section("Drivers", "drivers", blocks)


def picture(findings: Findings, drivers: Drivers) -> Figure:
    """The subgroups at a glance. There must be one."""
    colours, several = class_colours(findings), len(drivers.outcomes) > 1
    points: list[dict[str, Any]] = []
    for place, subgroup in enumerate(drivers.subgroups):
        outcome, rule = drivers.outcomes[subgroup.outcome], conditions_text(subgroup.conditions)
        label = f"{place + 1}. {outcome.name + ': ' if several else ''}{rule}"
        point = _point(drivers, subgroup.outcome, subgroup.estimate, label, colours)
        own = {} if several else {"colour": HIGH if subgroup.direction == "high" else LOW}
        points.append(point | own | {"place": place, "label": label})
    ends = [point[end] for point in points for end in ("low", "high", "base")]
    height = SUBGROUP_STEP * len(points) + AXIS_HEIGHT
    chart = Chart("drivers.subgroups", {"points": points}, _scale(drivers, ends), height)
    caption = say(
        "Each bar runs from the figure for all rows to that of a subgroup. The thin line is its "
        "95% interval."
    )
    return Figure("subgroups", f"The {words.measure_name(drivers)}, by subgroup", chart, caption)


def _subgroups(drivers: Drivers) -> list[Block]:
    if not drivers.subgroups:
        few = say("No subgroup is offered: there are too few rows, or no variable to search.")
        return [Paragraph(say(words.NO_SUBGROUP) if drivers.n_searched else few)]
    numbered = sorted(enumerate(drivers.subgroups, 1), key=lambda pair: pair[1].outcome)
    rows = [_cells(drivers, *pair) for pair in numbered]
    header = [name for name in rows[0] if all(name in row for row in rows)]
    whole = "the target's total" if drivers.is_numeric else "the class's rows"
    note = say(
        f"A lift of 2 is twice the figure for all rows. Share is the part of {whole} that lies in "
        "the subgroup. Subgroups may overlap, and number 1 matters most. They were chosen on "
        f"{text.count(drivers.n_searched, 'sampled row')} and confirmed on "
        f"{drivers.n_confirming:,} others; the counts cover all rows that have a target.",
        " Far values pull the means, but did not choose the subgroups." if drivers.skewed else "",
    )
    listings: list[Block] = []
    for number, subgroup in enumerate(drivers.subgroups, 1):
        lead, rest = words.subgroup_text(drivers, subgroup)
        listings += [Paragraph(say(f"{number}. ", lead, rest)), Code(subgroup.sql)]
    table = DataTable(header, [[row[name] for name in header] for row in rows], note, "subgroups")
    return [table, Details("Each subgroup in SQL", listings)]


def _cells(drivers: Drivers, number: int, subgroup: Subgroup) -> dict[str, Cell]:
    found = subgroup.estimate
    cells: dict[str, Cell] = {"No.": str(number)}
    if len(drivers.outcomes) > 1:
        cells["Class"] = drivers.outcomes[subgroup.outcome].name
    cells |= {"Level": subgroup.direction, "Where": conditions_text(subgroup.conditions)}
    cells["Rows"] = count_cell(found.n_rows)
    value = Number(found.value, words.figure(drivers, found.value))
    cells["Mean" if drivers.is_numeric else "Rate"] = value
    cells["95% interval"] = _interval(drivers, found).replace(" ", "\N{NO-BREAK SPACE}")
    if drivers.skewed and subgroup.median is not None:
        cells["Median"] = Number(subgroup.median, text.number(subgroup.median))
    if subgroup.lift is not None:
        cells["Lift"] = Number(subgroup.lift, f"{subgroup.lift:.2f}")
    if subgroup.outcome_share is not None:
        cells["Share"] = share_cell(subgroup.outcome_share, bar=True)
    return cells


def _interval(drivers: Drivers, found: Estimate) -> str:
    return f"{words.figure(drivers, found.low)} to {words.figure(drivers, found.high)}"


def _effects(findings: Findings, drivers: Drivers) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            link(code(each.column.name), variable_anchor(each.column)),
            Number(each.strength, f"{each.strength:.2f}", each.strength),
        ]
        for each in drivers.variables
    ]
    note = say(
        "Strength is the correlation ratio, from 0 to 1. It sees a relation of any shape, gains "
        "nothing from many values, and is 0 where chance would do as well."
    )
    note = text.join([note, words.copies_text(drivers)])
    ranking = DataTable(["Variable", "Strength"], rows, note, "drivers", MOST_RANKED)
    figures = _Curves(drivers, class_colours(findings)).figures()
    if not figures:
        return [ranking]
    key = (
        f"Each chart has the {words.measure_name(drivers)} along one variable, the strongest "
        "first. Strength runs from 0 to 1, and thin lines are 95% intervals."
    )
    blocks: list[Block] = [Paragraph(say(key))]
    if len(drivers.outcomes) > 1:
        blocks.append(class_key(findings, [outcome.group for outcome in drivers.outcomes]))
    else:
        blocks = [Paragraph(say(key, " The dashed line is the figure for all rows."))]
    blocks.append(Box("curves", figures[:MOST_OPEN_CURVES], bulk=True))
    if others := figures[MOST_OPEN_CURVES:]:
        summary = f"Charts of {text.count(len(others), 'weaker variable')}"
        blocks.append(Details(summary, [Box("curves", others)]))
    return [*blocks, Details("Every variable's strength", [ranking])]


class _Curves:
    """The effect curves of one report, on a common scale."""

    def __init__(self, drivers: Drivers, colours: dict[int, str]) -> None:
        self.drivers, self.colours = drivers, colours
        base = drivers.outcomes[0].base
        # A point of a few rows would set the scale of every chart, unless the table is that small.
        self.min_rows = min(HANDFUL, base.n_rows / HANDFUL**2)
        self.bases = [{"base": base.value}] if len(drivers.outcomes) == 1 else []
        lines = (line for each in drivers.variables if each.curve for line in each.curve.points)
        values = [p.value for line in lines for p in line if p and p.n_rows >= self.min_rows]
        self.options = _scale(drivers, [base.value, *values])

    def figures(self) -> list[Block]:
        drawn = (self._figure(each, each.curve) for each in self.drivers.variables if each.curve)
        return [figure for figure in drawn if figure.chart.data["points"]]

    def _figure(self, driver: Driver, curve: EffectCurve) -> Figure:
        column, labels = driver.column, curve_labels(driver.column, curve)
        points = [
            _point(self.drivers, outcome, found, labels[place], self.colours) | {"place": place}
            for outcome, line in enumerate(curve.points)
            for place, found in enumerate(line)
            if found and found.n_rows >= self.min_rows
        ]
        is_scale = column.ordered and (curve.edges or curve.values)
        chart = self._along(curve, points) if is_scale else self._by_value(labels, points)
        caption = f"Strength {driver.strength:.2f}." if driver.strength else "No more than chance."
        if len(curve.points) == 1 and points and (missing := curve.points[0][-1]):
            figure, rows = (
                words.figure(self.drivers, missing.value),
                text.count(missing.n_rows, "row"),
            )
            caption += (
                f" Where missing: {figure} ({rows})." if missing.n_rows >= self.min_rows else ""
            )
        return Figure(
            f"effect-{column.key}", column.name, chart, say(caption), f"effect-{column.name}"
        )

    def _along(self, curve: EffectCurve, points: list[dict[str, Any]]) -> Chart:
        n_bins, missing = len(curve.values) or len(curve.edges) + 1, len(curve.points[0]) - 1
        marks = enumerate(point_labels(curve.edges or curve.values))
        every = tuple((place + (1 if curve.edges else 0.5), label) for place, label in marks)
        end = n_bins + 2 * MISSING_ROOM * any(point["place"] == missing for point in points)
        ticks = [
            {"x": x, "label": a} for x, a in fitting_ticks(every, end, NARROW.n_characters + 12)
        ]
        ticks += [{"x": end - 1, "label": "missing"}] if end > n_bins else []
        for point in points:
            is_missing = point["place"] == missing
            point["x"] = end - 1 if is_missing else point["place"] + 0.5
            point["line"] = f"{point.get('class_place')} {is_missing}"
        bases = [base | {"x": 0, "end": end} for base in self.bases]
        data = {"points": points, "ticks": ticks, "bases": bases}
        return Chart("drivers.along", data, self.options, VERTICAL_HEIGHT)

    def _by_value(self, labels: Sequence[str], points: list[dict[str, Any]]) -> Chart:
        """The highest first, but all others and the missing last."""
        n_named = len(labels) - 2
        ranked = sorted(points, key=lambda p: (p["outcome"], -p["value"] * (p["place"] < n_named)))
        order = sorted(dict.fromkeys(p["place"] for p in ranked), key=lambda p: max(p, n_named - 1))
        data = {
            "points": [point | {"place": order.index(point["place"])} for point in points],
            "labels": [{"place": i, "label": labels[place]} for i, place in enumerate(order)],
            "bases": self.bases,
        }
        return Chart("drivers.by_value", data, self.options, VALUE_STEP * len(order) + AXIS_HEIGHT)


def curve_labels(column: Column, curve: EffectCurve) -> list[str]:
    """One for each bin."""
    if curve.edges:
        temporal = isinstance(curve.edges[0], date | time)
        return [*bin_labels(point_labels(curve.edges), temporal=temporal), MISSING]
    names = [value_name(column, value) for value in curve.values]
    return [*names, OTHERS if names else PRESENT, MISSING]


def _point(
    drivers: Drivers, place: int, found: Estimate, label: str, colours: dict[int, str]
) -> dict[str, Any]:
    outcome, several = drivers.outcomes[place], len(drivers.outcomes) > 1
    figure = f"{words.figure(drivers, found.value)} ({_interval(drivers, found)})"
    whose = f"{outcome.name}: " if several else ""
    point = {
        "outcome": place,
        "value": found.value,
        "low": found.low,
        "high": found.high,
        "base": outcome.base.value,
        "colour": ACCENT,
        "lit": True,
        "tip": f"{label}\n{whose}{figure}\n{text.count(found.n_rows, 'row')}",
    }
    if several and outcome.group is not None:
        point |= {"class_place": outcome.group, "colour": colours.get(outcome.group, ACCENT)}
    return point


def _scale(drivers: Drivers, values: Sequence[float]) -> dict[str, Any]:
    low, high = min(values), max(values)
    margin = MARGIN * high - MARGIN * low
    domain = [low - margin, high + margin] if drivers.is_numeric else [0, min(high + margin, 1)]
    return {"domain": domain, "rates": not drivers.is_numeric}
