"""The tables of concept description, for the report and the terminal alike."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    GREY,
    Cell,
    DataTable,
    Number,
    Swatch,
    count_cell,
    number_cell,
    share_cell,
    value_cell,
)
from tablesurvey.reports.text import say, strong
from tablesurvey.reports.words.concepts import (
    MEASURE_NAMES,
    WEIGHTS_NOTE,
    concept_name,
    fate_text,
    weight,
)
from tablesurvey.tasks.concepts.results import (
    AttributeDecision,
    Axis,
    Concept,
    Crosstab,
    GeneralTuple,
    LevelRelevance,
    Pivot,
    Relation,
)

# Paul Tol's muted colours, which stay apart for colour-blind readers.
CLASS_COLOURS = ("#88ccee", "#cc6677", "#ddcc77", "#117733", "#aa4499", "#44aa99", "#882255")
# Beyond this, a column for each class makes a table wider than the page.
MOST_SIDE_BY_SIDE = 3
# The same for a crosstab with three figures across for each column, and with one.
MOST_WIDE_COLUMNS = 4
MOST_COLUMNS = 12
MOST_PIVOT_COLUMNS = 31  # the days of a month
MOST_CROSSTAB_ROWS = 51
STRONG_NOTE = (
    "A star marks a strongly discriminant tuple: its d is at least halfway from the {noun}'s share "
    "of all rows to 100%."
)


@dataclass(frozen=True)
class Legend:
    """How to show the groups of a relation, by index."""

    noun: str
    titles: Sequence[str]
    labels: Sequence[str]  # short enough to head a column
    colours: Sequence[str]

    def swatch(self, group: int) -> Swatch:
        return Swatch(self.colours[group], self.titles[group])


def class_legend(titles: Sequence[str], totals: Sequence[float]) -> Legend:
    """The largest classes get the colours, and any others share grey."""
    largest = sorted(sorted(range(len(titles)), key=lambda i: -totals[i])[: len(CLASS_COLOURS)])
    colours = dict(zip(largest, CLASS_COLOURS[: len(largest)], strict=True))
    return Legend("class", titles, titles, [colours.get(i, GREY) for i in range(len(titles))])


def weight_cell(share: float) -> Number:
    return Number(share, weight(share))


def _concept_cells(concepts: Iterable[Concept]) -> list[Cell]:
    return [value_cell(concept_name(concept)) for concept in concepts]


def _aggregate_cells(item: GeneralTuple, group: int) -> list[Cell]:
    figures = (figure[group] for figure in item.aggregates)
    return ["" if x is None else number_cell(x) for x in figures]


def _headings(axes: Sequence[Axis]) -> list[Cell]:
    return [axis.heading for axis in axes]


def _weights_note(legend: Legend) -> text.Text:
    return say(f"{WEIGHTS_NOTE} {STRONG_NOTE}".format(noun=legend.noun))


def class_by_class(relation: Relation, legend: Legend, groups: Sequence[int]) -> DataTable:
    """Each class's tuples, largest first. A class without a contrast has no d-weights."""
    has_several, contrasted = len(groups) > 1, len(relation.totals) > 1
    rows: list[list[Cell]] = []
    for group in groups:
        for item in relation.of_class(group):
            row: list[Cell] = [legend.swatch(group)] if has_several else []
            row += [*_concept_cells(item.concepts), count_cell(item.counts[group])]
            row += [*_aggregate_cells(item, group), weight_cell(relation.t(item, group))]
            if contrasted:
                row.append(weight_cell(relation.d(item, group)))
                row.append("★" if relation.strong(item, group) else "")
            rows.append(row)
    header = [*([legend.noun.title()] if has_several else []), *_headings(relation.axes), "Count"]
    header += [*relation.aggregates, "t", *(["d", "Strong"] if contrasted else [])]
    note = _weights_note(legend) if contrasted else say("t is the tuple's share of the rows.")
    return DataTable(header, rows, note)


def side_by_side(relation: Relation, legend: Legend) -> DataTable:
    """A row for each tuple: with the weights of every class if they fit, else of its largest."""
    groups = range(len(relation.totals))
    wide = len(groups) <= MOST_SIDE_BY_SIDE
    rows = []
    for item in relation.tuples:
        row = [*_concept_cells(item.concepts), count_cell(item.count)]
        if wide:
            for group in groups:
                row += _weight_cells(relation, item, group)
        else:
            marked = [group for group in groups if relation.strong(item, group)]
            group = max(marked or groups, key=item.counts.__getitem__)
            row += [legend.swatch(group), *_weight_cells(relation, item, group)]
        rows.append(row)
    header = [*_headings(relation.axes), "Rows"]
    if wide:
        for colour, label in zip(legend.colours, legend.labels, strict=True):
            header += [Swatch(colour, f"{label}: t"), Swatch(colour, f"{label}: d")]
    else:
        header += [f"Largest {legend.noun}", "t", "d"]
    return DataTable(header, rows, _weights_note(legend))


def _weight_cells(relation: Relation, item: GeneralTuple, group: int) -> list[Cell]:
    d = relation.d(item, group)
    star = "★ " if relation.strong(item, group) else ""
    return [share_cell(relation.t(item, group)), Number(d, star + text.percent(d), d)]


def crosstab_table(
    crosstab: Crosstab, share: Callable[[float], Number] = weight_cell, t_across: bool = True
) -> DataTable:
    """Count, t and d for each cell, with totals: side by side if they fit, else on three lines.

    With `t_across` the rows play the part of the classes, and otherwise the columns.
    """
    blank: list[Cell] = [""] * len(crosstab.down)
    starts = [*map(_concept_cells, crosstab.rows), [strong("Total"), *blank[1:]]]
    names = [*_concept_cells(crosstab.columns), "Total"]
    stacked = len(crosstab.columns) > MOST_WIDE_COLUMNS
    rows: list[list[Cell]] = []
    for start, line in zip(starts, crosstab.with_totals(), strict=True):
        cells = [
            (count_cell(n), *map(share, weights if t_across else weights[::-1]))
            for n, *weights in line
        ]
        if stacked:
            counts, t, d = zip(*cells, strict=True)
            rows += [[*start, "count", *counts], [*blank, "t", *t], [*blank, "d", *d]]
        else:
            rows.append([*start, *chain(*cells)])
    across = ["Figure", *names] if stacked else chain(*((name, "t", "d") for name in names))
    most_rows = MOST_CROSSTAB_ROWS * (3 if stacked else 1)
    first, second = ("row", "column") if t_across else ("column", "row")
    weights_note = f"t is a count's share of its {first}, and d of its {second}."
    note = f"Columns are by {crosstab.across}. {weights_note}"
    return DataTable([*crosstab.down, *across], rows, say(note), most_rows=most_rows)


def pivot_table(pivot: Pivot) -> DataTable:
    last: list[Cell] = [strong("All"), *[""] * (len(pivot.down) - 1)]
    rows: list[list[Cell]] = [
        [*start, *("" if x is None else number_cell(x) for x in line)]
        for start, line in zip([*map(_concept_cells, pivot.rows), last], pivot.values, strict=True)
    ]
    note = say(f"Each cell is {pivot.aggregate}. Columns are by {pivot.across}.")
    return DataTable([*pivot.down, *_concept_cells(pivot.columns), "All"], rows, note)


def counts_table(relation: Relation) -> DataTable:
    """A cube's cells in the order of their concepts."""
    rows = [
        [
            *_concept_cells(item.concepts),
            count_cell(item.count),
            weight_cell(relation.t(item, 0)),
            *_aggregate_cells(item, 0),
        ]
        for item in relation.tuples
    ]
    header = [*_headings(relation.axes), "Count", "Share", *relation.aggregates]
    return DataTable(header, rows, say(f"{text.count(relation.totals[0], 'row')} in all."))


def decisions_table(decisions: Sequence[AttributeDecision]) -> DataTable:
    rows: list[list[Cell]] = [
        [
            decision.attribute,
            f"generalised to {decision.axis.level}"
            if decision.axis and decision.action == "generalised"
            else decision.action,
            fate_text(decision),
        ]
        for decision in decisions
    ]
    return DataTable(["Attribute", "What happened", "Why"], rows)


def relevance_table(relevance: Sequence[LevelRelevance]) -> DataTable:
    every_level = not all(found.candidate for found in relevance)
    rows: list[list[Cell]] = [
        [
            found.axis.attribute,
            ("values" if found.axis.level == found.axis.attribute else found.axis.level)
            + (" •" if found.candidate and every_level else ""),
            count_cell(found.n_values),
            *(_measure_cell(getattr(found, measure)) for measure in MEASURE_NAMES),
        ]
        for found in relevance
    ]
    measures = [name[0].upper() + name[1:] for name in MEASURE_NAMES.values()]
    note = "Higher means more telling; the gain is in bits."
    if every_level:
        note += " More values raise it by chance alone, so attributes are ranked at the level •."
    return DataTable(["Attribute", "Level", "Values", *measures], rows, say(note))


def _measure_cell(x: float) -> Number:
    return Number(x, f"{x:.4f}" if x < 1_000 else text.number(x))
