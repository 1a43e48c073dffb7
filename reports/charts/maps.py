"""The projection, the map's lattice and the trees."""

import math
from typing import Any

import altair as alt

from tablesurvey.reports.charts.style import (
    ACCENT,
    GREY,
    INK,
    LIT,
    OWN_COLOUR,
    PAPER,
    TIP,
    with_parts,
)

X = alt.X("x:Q", axis=None, scale=alt.Scale(zero=False, nice=False, padding=12))
Y = alt.Y("y:Q", axis=None, scale=alt.Scale(zero=False, nice=False, padding=12))
# The labels on show are those of the nodes that are clusters at the page's level.
IS_CLUSTER = "datum.node === datum.cluster"
SHADE = alt.Color("shade:Q", scale=alt.Scale(range="ramp", domain=[0, 99]), legend=None)
DIMMED = alt.OpacityValue(0.12, condition={"test": "datum.lit", "value": 1})


def projection(x_title: str, y_title: str, height: int, noun: str) -> alt.LayerChart:
    """Data "cells" are dots, with an area for `n` rows, and "labels" stand among them."""
    frame: dict[str, Any] = {"labels": False, "ticks": False, "grid": False, "titlePadding": 6}
    x = X.axis(title=x_title, titleLimit=alt.ExprRef("width"), **frame)
    y = Y.axis(title=y_title, titleLimit=height, **frame)
    return alt.LayerChart(
        layer=[_dots(68, noun).encode(x, y), *_labels(x, y)], width="container", height=height
    )


def scree(height: int) -> alt.LayerChart:
    axes = alt.Chart(alt.NamedData("axes")).encode(
        alt.X("axis:O", title="Axis", axis=alt.Axis(labelAngle=0, labelOverlap=True)), TIP
    )
    scale = alt.Scale(domain=[0, 1])
    share = alt.Y("share:Q", title="Share of the variation", scale=scale).axis(
        format="%", tickCount=5
    )
    return alt.LayerChart(
        layer=[
            axes.mark_bar(color=GREY).encode(share),
            axes.mark_line(color=ACCENT).encode(alt.Y("running:Q")),
            axes.mark_circle(color=ACCENT, opacity=1, size=40).encode(alt.Y("running:Q")),
        ],
        width="container",
        height=height,
    )


def coloured_units(right: float, bottom: float, height: int) -> alt.LayerChart:
    """Data "units" in their own colours, faint where no row falls, and "labels" on top."""
    x, y = _lattice_axes(right, bottom)
    units = _hexagons(right, bottom, height, "(datum.empty ? 0.35 : 1)").encode(OWN_COLOUR, LIT)
    return alt.LayerChart(layer=[units, *_labels(x, y)], width="container", height=height)


def shaded_units(right: float, bottom: float, height: int) -> alt.LayerChart:
    """Data "units" by `shade`, from 0 to 99."""
    units = _hexagons(right, bottom, height, "1").encode(SHADE, DIMMED)
    return alt.LayerChart(layer=[units], width="container", height=height)


def dendrogram(bottom: float, height: int, label_width: int) -> alt.LayerChart:
    """Data "branches" run from x, y to x2, y2, where x is height; "leaves" are named at 0."""
    x = alt.X("x:Q", axis=None, scale=alt.Scale(reverse=True, nice=False, padding=12))
    y = alt.Y("y:Q", axis=None, scale=alt.Scale(domain=[bottom, -0.5], nice=False))
    names = (
        alt.Chart(alt.NamedData("leaves"))
        .mark_text(align="left", dx=16, limit=label_width)
        .encode(x, y, LIT, alt.Text("label:N"), TIP)
    )
    return alt.LayerChart(
        layer=[_branches().encode(x, y), names, *_labels(x, y)], width="container", height=height
    )


def tree_on_projection(height: int, noun: str) -> alt.LayerChart:
    """Data "cells" on a "floor" seen from the side, and "branches" that rise from it."""
    floor = (
        alt.Chart(alt.NamedData("floor"))
        .mark_line(interpolate="linear-closed", fill=GREY, fillOpacity=0.1, strokeWidth=0)
        .encode(X, Y, alt.Order("place:Q"))
    )
    return alt.LayerChart(
        layer=[floor, _dots(30, noun).encode(X, Y), _branches().encode(X, Y), *_labels(X, Y)],
        width="container",
        height=height,
    )


def _dots(largest: int, noun: str) -> alt.Chart:
    area = alt.Size(
        "n:Q",
        scale=alt.Scale(domainMin=1, type="sqrt", zero=False, range=[largest / 4, largest]),
        legend=None,
    )
    return (
        with_parts(alt.Chart(alt.NamedData("cells")))
        .transform_calculate(tip=f"format(datum.n, ',') + ' {noun}' + (datum.n == 1 ? '' : 's')")
        .mark_circle()
        .encode(OWN_COLOUR, LIT, area, TIP)
    )


def _branches() -> alt.Chart:
    return (
        alt.Chart(alt.NamedData("branches"))
        .mark_rule(strokeWidth=2, strokeCap="round")
        .encode(OWN_COLOUR, LIT, alt.X2("x2:Q"), alt.Y2("y2:Q"))
    )


def _labels(x: alt.X, y: alt.Y) -> list[alt.Chart]:
    dim = alt.OpacityValue(0.3, condition={"test": "datum.lit", "value": 1})
    labels = alt.Chart(alt.NamedData("labels")).transform_filter(IS_CLUSTER).encode(x, y, dim, TIP)
    ring = alt.Stroke("colour:N", scale=None)
    area = alt.ExprRef("length(datum.label) > 2 ? 700 : 380")
    return [
        labels.mark_point(fill=INK, size=area, strokeWidth=2.5).encode(ring),
        labels.mark_text(color=PAPER, fontWeight="bold", fontSize=10.5, dy=0.5, limit=34).encode(
            alt.Text("label:N")
        ),
    ]


def _lattice_axes(right: float, bottom: float) -> tuple[alt.X, alt.Y]:
    """`right` and `bottom` are the far edges of the last units."""
    return (
        alt.X("x:Q", axis=None, scale=alt.Scale(domain=[-0.6, right], nice=False)),
        alt.Y("y:Q", axis=None, scale=alt.Scale(domain=[bottom, -0.5], nice=False)),
    )


def _hexagons(right: float, bottom: float, height: int, scale: str) -> alt.Chart:
    """Flat-topped cells that tile any width, since their outline is worked out from it."""
    half_width = f"width / ({right} + 0.6) / {math.sqrt(3)}"
    half_height = f"{height} / ({bottom} + 0.5) / 2"
    corners = [(1, 0), (0.5, 1), (-0.5, 1), (-1, 0), (-0.5, -1), (0.5, -1)]
    path = " + 'L' + ".join(f"{i} * {half_width} + ',' + {j} * {half_height}" for i, j in corners)
    return (
        alt.Chart(alt.NamedData("units"))
        .mark_point(
            filled=True,
            opacity=1,
            shape=alt.ExprRef(f"'M' + {path} + 'Z'"),
            size=alt.ExprRef(f"4 * {scale}"),  # at 4, a path is drawn at its own size
            stroke=PAPER,
            strokeWidth=0.4,
        )
        .encode(*_lattice_axes(right, bottom), TIP)
    )
