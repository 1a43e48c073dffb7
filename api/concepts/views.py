"""Smaller results: a crosstab, a decision tree and a table's hierarchies."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from tablesurvey.concepts.showing import (
    Printed,
    chart_of,
    count_column,
    frame_of,
    grid_text,
    paragraphs,
)
from tablesurvey.reports import text
from tablesurvey.reports.document import Cell, DataTable, count_cell
from tablesurvey.reports.sections import concept_figures as figures
from tablesurvey.reports.sections import concept_tables as tables
from tablesurvey.reports.words.concepts import concept_name, concept_text
from tablesurvey.tasks.concepts.hierarchies import LevelSummary
from tablesurvey.tasks.concepts.results import Crosstab, TreeNode
from tablesurvey.tasks.stats.counts import as_count

if TYPE_CHECKING:
    import altair as alt

TOTAL = "Total"


@dataclass(frozen=True, repr=False)
class CrosstabView(Printed):
    """Counts with totals. t is a count's share of its row, and d its share of its column.

    Examples:
        >>> crosstab = tablesurvey.cube("data/penguins.csv", "species", "island").crosstab()
    """

    crosstab: Crosstab

    def __str__(self) -> str:
        grid = tables.crosstab_table(self.crosstab)
        return grid_text(grid, grid.most_rows)

    def to_polars(self) -> pl.DataFrame:
        """Return a row for each cell, the totals included.

        Examples:
            >>> crosstab.to_polars().row(-1)
            ('Total', 'Total', 344, 1.0, 1.0)
        """
        crosstab = self.crosstab
        rows = [*crosstab.rows, (TOTAL,) * len(crosstab.down)]
        cells = [
            (*row, column, *figures)
            for row, line in zip(rows, crosstab.with_totals(), strict=True)
            for column, figures in zip((*crosstab.columns, TOTAL), line, strict=True)
        ]
        *concepts, counts, t, d = zip(*cells, strict=True)
        headings = (*crosstab.down, crosstab.across)
        named = [(name, found, pl.String) for name, found in zip(headings, concepts, strict=True)]
        return frame_of([*named, count_column(counts), ("t", t, pl.Float64), ("d", d, pl.Float64)])

    def to_dict(self) -> dict[str, Any]:
        """Return the headings, and `count`, `t` and `d` as matrices that end in the totals.

        Examples:
            >>> crosstab.to_dict()["count"][-1]
            [168, 124, 52, 344]
        """
        crosstab, cells = self.crosstab, self.crosstab.with_totals()
        return {
            "down": list(crosstab.down),
            "across": crosstab.across,
            "rows": [list(row) for row in crosstab.rows],
            "columns": list(crosstab.columns),
            "count": [[as_count(n) for n, _, _ in line] for line in cells],
            "t": [[t for _, t, _ in line] for line in cells],
            "d": [[d for _, _, d in line] for line in cells],
        }

    def pie_chart(self) -> "alt.TopLevelMixin":
        """Return an Altair chart with a pie for each row.

        Examples:
            >>> crosstab.pie_chart().save("islands.svg")
        """
        return chart_of(figures.pies(self.crosstab))


@dataclass(frozen=True, repr=False)
class DecisionTree(Printed):
    """An ID3 tree, which prints as an outline.

    Examples:
        >>> tree = tablesurvey.decision_tree("data/penguins.csv", "species", attributes="island")
    """

    root: TreeNode
    classes: tuple[str, ...]

    def __str__(self) -> str:
        lines = list(self._lines(self.root, "")) or [figures.leaf_text(self.root, self.classes)]
        return paragraphs("\n".join(lines))

    def _lines(self, node: TreeNode, indent: str) -> Iterator[str]:
        if node.split is None:
            return
        for concept, child in node.branches:
            test = f"{indent}{concept_text(node.split, concept)}"
            yield test if child.split else f"{test}: {figures.leaf_text(child, self.classes)}"
            yield from self._lines(child, indent + "│   ")

    def to_dict(self) -> dict[str, Any]:
        """Return the root. A node has its largest `class` and `counts`; a split has `branches`.

        Examples:
            >>> [(branch["value"], branch["class"]) for branch in tree.to_dict()["branches"]]
            [('Biscoe', 'Gentoo'), ('Dream', 'Chinstrap'), ('Torgersen', 'Adelie')]
        """
        return self._entry(self.root)

    def _entry(self, node: TreeNode) -> dict[str, Any]:
        counts = dict(zip(self.classes, map(as_count, node.counts), strict=True))
        entry = {"class": self.classes[node.majority], "counts": counts}
        if node.split is None:
            return entry
        branches = [{"value": value, **self._entry(child)} for value, child in node.branches]
        split = {"attribute": node.split.attribute, "level": node.split.level, "gain": node.gain}
        return {**entry, **split, "branches": branches}

    def chart(self) -> "alt.TopLevelMixin":
        """Return an Altair chart of the tree.

        Examples:
            >>> tree.chart().save("tree.svg")
        """
        legend = tables.class_legend(self.classes, self.root.counts)
        return chart_of(figures.tree(self.root, legend))


@dataclass(frozen=True, repr=False)
class ConceptHierarchies(Printed):
    """The levels of some attributes, which print as a table.

    Examples:
        >>> hierarchies = tablesurvey.concept_hierarchies("data/penguins.csv", "island")
    """

    levels: tuple[LevelSummary, ...]  # each attribute's, from its own values up

    def __str__(self) -> str:
        rows: list[list[Cell]] = [
            [
                level.axis.attribute if level.axis.level == level.axis.attribute else "",
                "" if level.axis.level == level.axis.attribute else f"< {level.axis.level}",
                count_cell(level.n_values),
                text.truncate("; ".join(map(concept_name, level.concepts)), 70),
                str(text.listing(level.missed)),
            ]
            for level in self.levels
        ]
        width = 5 if any(level.missed for level in self.levels) else 4
        header = ["Attribute", "Level", "Values", "Concepts", "Not placed"][:width]
        return grid_text(DataTable(header, [row[:width] for row in rows]), None)

    def to_dict(self) -> dict[str, list[dict[str, Any]]]:
        """Return each attribute's levels, with their first `concepts` and any ranges' `cuts`.

        Examples:
            >>> hierarchies.to_dict()["island"][0]["concepts"]
            ['Biscoe', 'Dream', 'Torgersen']
        """
        found: dict[str, list[dict[str, Any]]] = {}
        for level in self.levels:
            entry = {"level": level.axis.level, "values": level.n_values}
            lists = {"concepts": level.concepts, "cuts": level.cuts, "missed": level.missed}
            found.setdefault(level.axis.attribute, []).append(
                entry | {key: list(values) for key, values in lists.items()}
            )
        return found
