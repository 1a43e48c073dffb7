"""A variant's projection, lattice and trees, as data for the charts in `charts.maps`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from tablesurvey.reports import text
from tablesurvey.reports.document import Chart, ChartRows, LateData
from tablesurvey.tasks.rules import MIN_GROUP
from tablesurvey.tasks.som.projection import GRID_SIZE
from tablesurvey.tasks.som.results import GridCounts, MapView, Plane, Position
from tablesurvey.tasks.stats.linalg import squared_lengths

# The projection under a dendrogram is drawn obliquely, with its far edge this far up and right.
FLOOR_DEPTH, FLOOR_SKEW = 0.5, 0.25
TREE_HEIGHT = 0.62
LEAF_BAND = 26
N_TIP_PLANES = 4
LABEL_SPACING = 0.065  # of the projection's side
SPIRAL = [(0.003 * turn * math.cos(turn), 0.003 * turn * math.sin(turn)) for turn in range(40)]
# More dots than this only hide one another, and slow the page.
MOST_DOTS, FEWEST_DOTS = 1_600, 25


@dataclass(frozen=True)
class DrawnNode:
    """A node of a tree of clusters, as it is drawn. Its index is its place in the tree's list."""

    point: Position  # in the projection
    leaves: Sequence[int]
    colouring: Mapping[str, Any]  # `colour` and `lit`, and `cluster` if the page links it
    label: str = ""
    tip: str = ""
    children: Sequence[int] = ()
    height: float = 0  # up to 1
    linked: bool = False  # the page colours it, and shows its label at its level only
    labelled: bool = False  # its label is drawn
    levels: frozenset[int] = frozenset([0])  # those at which the label is on show

    def fields(self, index: int, key: str = "node") -> dict[str, Any]:
        return {**self.colouring, key: index} if self.linked else dict(self.colouring)

    def label_rows(self, index: int, x: float, y: float) -> ChartRows:
        place = {"x": _coordinate(x), "y": _coordinate(y), "label": self.label, "tip": self.tip}
        return [self.fields(index) | place] if self.labelled else []


def one_colour(colour: str) -> dict[str, Any]:
    """The fields of a mark that the page never dims or recolours."""
    return {"colour": colour, "lit": True}


def projected_share(view: MapView) -> str:
    """How much of the variance the projection's two axes hold."""
    return text.percent(min(1.0, sum(view.projection.scree[:2])))


def row_noun(view: MapView) -> str:
    """What the map's counts are of."""
    return "row" if view.complete else "sampled row"


def projection_chart(view: MapView, nodes: Sequence[DrawnNode], height: int) -> Chart:
    cells = view.projection.by_leaf
    titles = [
        "Mostly " + ", ".join(loading.column.name for loading in loadings[:2]) if loadings else ""
        for loadings in (*view.projection.loadings, (), ())[:2]
    ]
    if not np.ptp(cells.y):
        titles[1] = "Spread at random"
    options = {"x_title": titles[0], "y_title": titles[1], "height": height, "noun": row_noun(view)}
    return Chart("maps.projection", LateData(_projected, cells, nodes), options, height + 24)


def _projected(cells: GridCounts, nodes: Sequence[DrawnNode]) -> dict[str, ChartRows]:
    dots = _dots(cells)
    points = _spread_labels([_on_own_dot(_scaled(cells, *k.point), k, dots) for k in nodes], nodes)
    labels = (node.label_rows(i, *points[i]) for i, node in enumerate(nodes))
    return _dot_data(dots, dots.x, dots.y, nodes) | {"labels": list(chain(*labels))}


def scree_chart(view: MapView, height: int) -> Chart:
    shares = view.projection.scree
    rows = [
        {
            "axis": axis,
            "share": round(share, 4),
            "running": round(running, 4),
            "tip": f"Axis {axis}: {text.percent(share)}\nUp to it: {text.percent(running)}",
        }
        for axis, (share, running) in enumerate(zip(shares, np.cumsum(shares), strict=True), 1)
    ]
    return Chart("maps.scree", {"axes": rows}, {"height": height}, height + 36)


def units_chart(
    view: MapView, unit_leaves: np.ndarray, nodes: Sequence[DrawnNode], width: int
) -> Chart:
    data = LateData(_coloured_units, view, unit_leaves, nodes)
    return _lattice_chart("maps.coloured_units", data, view, width)


def _coloured_units(
    view: MapView, unit_leaves: np.ndarray, nodes: Sequence[DrawnNode]
) -> dict[str, ChartRows]:
    # A private survey gives 0 for any small count, so its hits no longer add up.
    empty_shown = bool(view.hits.sum() == view.n_rows)
    places, few = _places(view), f"Under {MIN_GROUP} {row_noun(view)}s"
    planes = [(plane_title(plane), plane_labels(plane)) for plane in view.planes[:N_TIP_PLANES]]
    classes = _class_shares(view) if unit_leaves is view.unit_leaves and nodes[0].linked else None
    units = [
        nodes[leaf].fields(leaf, "leaf")
        | (classes[unit] if classes else {})
        | {
            "x": x,
            "y": y,
            "empty": empty_shown and not hits,
            "tip": "\n".join(
                [text.count(hits, row_noun(view)) if hits or empty_shown else few]
                + [f"{title}: {values[unit]}" for title, values in planes]
            ),
        }
        for unit, ((x, y), hits, leaf) in enumerate(
            zip(places.tolist(), view.hits.tolist(), unit_leaves.tolist(), strict=True)
        )
        if leaf >= 0
    ]
    labels: list[Mapping[str, Any]] = []
    for index, node in enumerate(nodes):
        inside = places[np.isin(unit_leaves, node.leaves)]
        if len(inside):
            middle = inside[np.argmin(squared_lengths(inside - inside.mean(axis=0)))]
            labels += node.label_rows(index, *middle)
    return {"units": units, "labels": labels}


def shades_chart(view: MapView, values: np.ndarray, tips: Sequence[str], width: int) -> Chart:
    data = LateData(_shaded_units, view, values, tips)
    return _lattice_chart("maps.shaded_units", data, view, width)


def _shaded_units(view: MapView, values: np.ndarray, tips: Sequence[str]) -> dict[str, ChartRows]:
    # Halved first, so that the span of huge values does not overflow.
    low, high = values.min() / 2, values.max() / 2
    shades = np.rint((values / 2 - low) / (high - low or 1) * 99).astype(int).tolist()
    units = [
        {"x": x, "y": y, "shade": shade, "tip": tip, "leaf": leaf, "lit": True} | classes
        for (x, y), shade, tip, leaf, classes in zip(
            _places(view).tolist(),
            shades,
            tips,
            view.unit_leaves.tolist(),
            _class_shares(view),
            strict=True,
        )
    ]
    return {"units": units}


def _class_shares(view: MapView) -> list[dict[str, Any]]:
    """For each unit, the field by which the page lights up a class."""
    if view.class_hits is None:
        return [{}] * len(view.hits)
    shares = (view.class_hits / np.maximum(view.hits, 1)[:, None]).round(3).tolist()
    return [{"classes": each if n else []} for each, n in zip(shares, view.hits, strict=True)]


def plane_title(plane: Plane) -> str:
    column, value = plane.column, plane.value
    if column.kind == "boolean" and value is not None:
        value = column.spelling[value == "true"]
    return column.name if value is None else f"{column.name} = {value}"


def plane_labels(plane: Plane) -> list[str]:
    """Each unit's value, in the variable's own units."""
    values = plane.values.tolist()
    if plane.value is not None:
        return [f"{share:.0%}" for share in values]
    if plane.column.kind == "datetime":
        return [text.value(plane.column.value_at(x)) for x in values]
    # Three digits of the span, so that a value next to 0 reads as 0.
    span = max(values) - min(values)
    if 1e-6 < span < 1e12:
        return [text.rounded(x, span) for x in values]
    return list(map(text.number, values))


def dendrogram_chart(nodes: Sequence[DrawnNode], label_width: int) -> Chart:
    order = _leaf_order(nodes, len(nodes) - 1)
    across = {leaf: float(place) for place, leaf in enumerate(order)}
    branches: list[Mapping[str, Any]] = []
    labels: list[Mapping[str, Any]] = []
    for index, node in _reachable(nodes):
        if node.children:
            across[index] = float(np.mean([across[child] for child in node.children]))
        for child in node.children:
            corner = (node.height, across[child])
            for end in ((nodes[child].height, across[child]), (node.height, across[index])):
                branches.append(nodes[child].fields(child) | _line(corner, end))
        labels += node.label_rows(index, node.height, across[index])
    leaves = [
        nodes[leaf].fields(leaf)
        | {
            "x": 0,
            "y": across[leaf],
            "label": nodes[leaf].tip.split("\n")[0],
            "tip": nodes[leaf].tip,
        }
        for leaf in order
    ]
    height = max(160, min(LEAF_BAND * len(order), max(320, 18 * len(order))))
    options = {"bottom": len(order) - 0.5, "height": height, "label_width": label_width}
    data: dict[str, ChartRows] = {"branches": branches, "leaves": leaves, "labels": labels}
    return Chart("maps.dendrogram", data, options, height)


def tree_on_projection_chart(
    cells: GridCounts, nodes: Sequence[DrawnNode], height: int, noun: str
) -> Chart:
    """The tree rising from the projection, which lies flat and is seen from the side."""
    data = LateData(_rising_tree, cells, nodes)
    return Chart("maps.tree_on_projection", data, {"height": height, "noun": noun}, height)


def _rising_tree(cells: GridCounts, nodes: Sequence[DrawnNode]) -> dict[str, ChartRows]:
    def oblique(right: Any, back: Any, rise: float = 0) -> tuple[Any, Any]:
        return right + FLOOR_SKEW * back, FLOOR_DEPTH * back + TREE_HEIGHT * rise

    dots = _dots(cells)
    points = [_scaled(cells, *node.point) for node in nodes]
    corners = [(0, 0), (1, 0), (1 + FLOOR_SKEW, FLOOR_DEPTH), (FLOOR_SKEW, FLOOR_DEPTH)]
    branches: list[Mapping[str, Any]] = []
    labels: list[Mapping[str, Any]] = []
    for index, node in _reachable(nodes):
        for child in node.children:
            below = nodes[child]
            corner = oblique(*points[child], node.height)
            for end in (
                oblique(*points[child], below.height),
                oblique(*points[index], node.height),
            ):
                branches.append(below.fields(child) | _line(corner, end))
        labels += node.label_rows(index, *oblique(*points[index], node.height))
    return {
        "floor": [{"place": i, "x": x, "y": y} for i, (x, y) in enumerate(corners)],
        **_dot_data(dots, *oblique(dots.x, dots.y), nodes),
        "branches": branches,
        "labels": labels,
    }


def _dots(cells: GridCounts) -> GridCounts:
    """The cells to draw, from 0 to 1 each way, and jittered so that all show.

    Where there are too many, the fullest in each place and of each label come first.
    """
    by_size = np.argsort(-cells.n_rows, kind="stable")
    x, y = (axis[by_size] for axis in _scaled(cells, cells.x, cells.y))
    n_rows, labels = cells.n_rows[by_size], cells.labels[by_size]
    first = np.zeros(len(x), dtype=bool)
    first[np.unique(x + 1j * y, return_index=True)[1]] = True
    for label in np.unique(labels):
        first[np.flatnonzero(labels == label)[:FEWEST_DOTS]] = True
    kept = np.argsort(~first, kind="stable")[: max(MOST_DOTS, first.sum())]
    random = np.random.default_rng(0)
    kept = random.permutation(kept)
    right, up = random.uniform(-0.5, 0.5, (2, len(kept))) / GRID_SIZE
    return GridCounts(x[kept] + right, y[kept] + up, labels[kept], n_rows[kept])


def _on_own_dot(point: Position, node: DrawnNode, dots: GridCounts) -> Position:
    """A centroid may lie among other rows, or none, so a label goes to the nearest of its own."""
    own = np.flatnonzero(np.isin(dots.labels, node.leaves))
    if not len(own):
        return point
    nearest = own[np.hypot(dots.x[own] - point[0], dots.y[own] - point[1]).argmin()]
    return dots.x[nearest], dots.y[nearest]


def _spread_labels(points: Sequence[Position], nodes: Sequence[DrawnNode]) -> list[Position]:
    """Labels' places, each moved along a spiral until it covers none that is on show with it."""
    placed: list[Position] = []
    for (x, y), node in zip(points, nodes, strict=True):
        rivals = [
            place
            for place, other in zip(placed, nodes[: len(placed)], strict=True)
            if node.labelled and other.labelled and node.levels & other.levels
        ]
        spiral = ((x + right, y + up) for right, up in SPIRAL)
        free = (p for p in spiral if all(math.dist(p, rival) >= LABEL_SPACING for rival in rivals))
        placed.append(next(free, (x, y)))
    return placed


def _scaled(cells: GridCounts, x: Any, y: Any) -> tuple[Any, Any]:
    """Points of the projection, where the cells span 0 to 1."""
    right, up = (
        np.clip((values - axis.min()) / np.ptp(axis), 0, 1) if np.ptp(axis) else values * 0 + 0.5
        for values, axis in ((x, cells.x), (y, cells.y))
    )
    return right, up


def _dot_data(
    dots: GridCounts, x: np.ndarray, y: np.ndarray, nodes: Sequence[DrawnNode]
) -> dict[str, ChartRows]:
    columns = (x.round(3), y.round(3), dots.n_rows, dots.labels)
    cells = [
        {"x": x, "y": y, "n": n, "part": part}
        for x, y, n, part in zip(*(column.tolist() for column in columns), strict=True)
    ]
    leaves = np.unique(dots.labels).tolist()
    return {"cells": cells, "parts": [nodes[i].fields(i, "leaf") | {"place": i} for i in leaves]}


def _reachable(nodes: Sequence[DrawnNode]) -> list[tuple[int, DrawnNode]]:
    """The root and what hangs from it, children first."""
    found = [len(nodes) - 1]
    for index in found:
        found.extend(nodes[index].children)
    return [(index, nodes[index]) for index in sorted(found)]


def _leaf_order(nodes: Sequence[DrawnNode], root: int) -> list[int]:
    children = nodes[root].children
    return [leaf for child in children for leaf in _leaf_order(nodes, child)] or [root]


def _line(start: tuple[float, float], end: tuple[float, float]) -> dict[str, float]:
    return dict(zip(("x", "y", "x2", "y2"), map(_coordinate, (*start, *end)), strict=True))


def _coordinate(x: float) -> float:
    return round(float(x), 3)


def _places(view: MapView) -> np.ndarray:
    """The units with the lattice's long side across."""
    return view.lattice.positions[:, ::-1].round(2)


def _lattice_chart(kind: str, data: Mapping[str, ChartRows], view: MapView, width: int) -> Chart:
    across, down = _places(view).max(axis=0).tolist()
    height = round(np.clip(width * (down + 1) / (across + 1.2), width / 5, width * 0.8))
    return Chart(
        kind, data, {"right": across + 0.6, "bottom": down + 0.5, "height": height}, height
    )
