"""Which variables go together: associations in the rows, and component planes on the map."""

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Box,
    Bullets,
    Chart,
    Columns,
    DataTable,
    Figure,
    Number,
    Paragraph,
    Section,
)
from tablesurvey.reports.sections.map_figures import plane_labels, plane_title, shades_chart
from tablesurvey.reports.text import say
from tablesurvey.reports.words.variables import strength
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.profile import Associations
from tablesurvey.tasks.som.results import MapView, Plane

MATRIX_SIDE = 340  # pixels, unless the cells would be smaller than a line of text
SMALLEST_CELL, LARGEST_CELL = 13, 40
MOST_BESIDE = 24  # variables in a matrix that still has room for a table beside it
MOST_GROUPS = 8
PLANE_WIDTH = 150


def section(findings: Findings) -> Section:
    associations = findings.associations
    blocks: list[Block] = []
    groups = [
        say(text.names(group.variables, most=12), f" (on average {group.strength:.2f})")
        for group in associations.groups[:MOST_GROUPS]
    ]
    if groups:
        opening = say("These groups of variables go together. Association is not cause.")
        blocks += [Paragraph(opening), Bullets(groups)]
    elif not associations.pairs:
        blocks.append(Paragraph(say("No two variables were found to go together.")))
    views: list[Block] = [_matrix(associations)] if len(associations.variables) > 1 else []
    views += [_pairs(associations)] if associations.pairs else []
    blocks += [Columns(views)] if views and len(associations.variables) <= MOST_BESIDE else views
    if isinstance(findings.view, MapView) and findings.view.planes:
        blocks.append(_planes(findings.view))
    return Section("Related variables", "relations", blocks)


def _matrix(associations: Associations) -> Figure:
    names = associations.variables
    rows = [
        {"row": one, "column": other, "strength": round(x, 2), "tip": f"{one}\n{other}\n{x:.2f}"}
        for one, strengths in zip(names, associations.matrix.tolist(), strict=True)
        for other, x in zip(names, strengths, strict=True)
    ]
    step = max(SMALLEST_CELL, min(LARGEST_CELL, MATRIX_SIDE // len(names)))
    chart = Chart("associations.matrix", {"pairs": rows}, {"step": step}, step * len(names) + 60)
    caption = say(
        "The stronger the shade, the better one variable foretells the other, from 0 to 1. "
        "Related variables are placed together, so they form blocks."
    )
    return Figure("associations", "Strength of association", chart, caption)


def _pairs(associations: Associations) -> DataTable:
    rows = [
        [
            text.names(pair.variables),
            Number(
                -pair.strength if pair.negative else pair.strength, strength(pair), pair.strength
            ),
            pair.measure,
        ]
        for pair in associations.pairs
    ]
    note = say(
        "Rank correlation compares two ordered variables, and is negative where one falls as the "
        "other rises. The correlation ratio compares an ordered one with a category, or two "
        "whose relation is curved. Cramér's V compares two categories."
    )
    return DataTable(
        ["Closest pairs", "Strength", "Measure"], rows, note, "associations", most_rows=10
    )


def _planes(view: MapView) -> Section:
    opening = (
        "Each small picture is the map of the rows, shaded by one variable (a component plane). "
        "Variables with like or opposite patterns are related, and stand next to each other."
    )
    if view.n_planes_left_out:
        opening += f" Not shown: the {view.n_planes_left_out:,} that vary least across the map."
    figures = [_plane(view, plane, place) for place, plane in enumerate(view.planes, 1)]
    blocks: list[Block] = [Paragraph(say(opening)), Box("planes", figures, bulk=True)]
    return Section("The variables on the map", "planes", blocks)


def _plane(view: MapView, plane: Plane, place: int) -> Figure:
    labels = plane_labels(plane)
    caption = say(f"{labels[plane.values.argmin()]} (faint) to {labels[plane.values.argmax()]}")
    chart = shades_chart(view, plane.values, labels, PLANE_WIDTH)
    return Figure(f"plane-{place}", plane_title(plane), chart, caption)
