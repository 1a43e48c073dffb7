"""Bars, pies and the decision tree of concept description."""

import altair as alt

from tablesurvey.reports.charts.style import BAND, GREY, OWN_COLOUR, PAPER, TIP

PIE_SIZE = 110  # pixels


def bars(heading: str, titles: list[str], colours: list[str]) -> alt.Chart:
    """Data "bars": for each tuple and `group`, its `count`, `order` and the tuple's `label`."""
    axis = alt.Axis(
        ticks=False,
        labelPadding=6,
        labelLimit=260,
        titleAngle=0,
        titleAlign="left",
        titleX=0,
        titleY=-6,
    )
    legend = alt.Legend(title=None, orient="bottom", columns=3, symbolLimit=12)
    return (
        alt.Chart(alt.NamedData("bars"))
        .mark_bar(height=BAND - 5)
        .encode(
            alt.X("count:Q", title="Rows", axis=alt.Axis(tickCount=5)),
            alt.Y("label:N", title=heading, axis=axis, sort=alt.EncodingSortField("place", "min")),
            alt.Color("group:N", scale=alt.Scale(domain=titles, range=colours), legend=legend),
            alt.Order("order:Q"),
            tooltip=TIP,
        )
        .properties(width="container", height=alt.Step(BAND))
    )


def pies(heading: str, across: int) -> alt.Chart:
    """Data "slices": for each `pie` and `concept`, its `share` and their `place` and `order`."""
    colour = alt.Color(
        "concept:N",
        sort=alt.EncodingSortField("order", "min"),
        scale=alt.Scale(scheme=alt.SchemeParams("greys", extent=[0, 1])),  # no group's colours
        legend=alt.Legend(title=heading, orient="bottom", columns=4, titleLimit=400),
    )
    pie = alt.Facet(
        "pie:N",
        columns=across,
        sort=alt.EncodingSortField("place", "min"),
        header=alt.Header(title=None, labelLimit=PIE_SIZE + 15),
    )
    return (
        alt.Chart(alt.NamedData("slices"))
        .mark_arc(stroke=PAPER)
        .encode(alt.Theta("share:Q"), colour, alt.Order("order:Q"), facet=pie, tooltip=TIP)
        .properties(width=PIE_SIZE, height=PIE_SIZE)
    )


def tree(right: float, bottom: float, height: int) -> alt.LayerChart:
    """Data "nodes": each at `x` and `y`, with its branches from `top` to `bottom`.

    The line into a node carries its `answer` above and its `question` below; a leaf's `verdict`
    stands beside it.
    """
    x = alt.X("x:Q", axis=None, scale=alt.Scale(domain=[-1, right], nice=False))
    y = alt.Y("y:Q", axis=None, scale=alt.Scale(domain=[bottom, -0.6], nice=False))
    room = alt.ExprRef(f"width / ({right} + 1) - 14")
    rest = alt.ExprRef("width - scale('x', datum.x) - 10")
    nodes = alt.Chart(alt.NamedData("nodes")).encode(x, y, TIP)
    lines = nodes.transform_calculate(start="datum.x - 1")
    layers = [
        lines.mark_rule(color=GREY).encode(x2=alt.X2("start:Q")),
        nodes.mark_rule(color=GREY).encode(y=alt.Y("top:Q", axis=None), y2=alt.Y2("bottom:Q")),
        nodes.mark_circle(size=90, opacity=1).encode(OWN_COLOUR).transform_filter("datum.verdict"),
        lines.mark_text(align="left", dx=6, dy=-7, limit=room).encode(
            alt.X("start:Q", axis=None), text=alt.Text("answer:N")
        ),
        nodes.mark_text(align="right", dx=-6, dy=9, limit=room, fontWeight="bold").encode(
            text=alt.Text("question:N")
        ),
        nodes.mark_text(align="left", dx=10, limit=rest).encode(text=alt.Text("verdict:N")),
    ]
    return alt.LayerChart(layer=layers, width="container", height=height)


def indented_tree(step: int) -> alt.LayerChart:
    """Data "nodes": a line each, at its `place` and `depth`, with an `answer` and a `verdict`."""
    indent, room = "14 * datum.depth", alt.ExprRef("width - 14 * datum.depth - 14")
    nodes = alt.Chart(alt.NamedData("nodes")).encode(alt.Y("place:O", axis=None), TIP)
    start = alt.ExprRef(f"{indent} + 14")
    layers = [
        nodes.mark_circle(size=70, opacity=1, x=alt.ExprRef(f"{indent} + 5"), yOffset=-6).encode(
            OWN_COLOUR
        ),
        nodes.mark_text(align="left", x=start, dy=-6, limit=room, fontWeight="bold").encode(
            alt.Text("answer:N")
        ),
        nodes.mark_text(align="left", x=start, dy=7, limit=room).encode(alt.Text("verdict:N")),
    ]
    return alt.LayerChart(layer=layers, width="container", height=alt.Step(step))
