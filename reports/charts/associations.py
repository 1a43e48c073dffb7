"""Variables together: the strengths of all pairs, one pair's rows, and the items of a scale."""

from typing import Any

import altair as alt

from tablesurvey.reports.charts.style import ACCENT, GREY, LABEL_WIDTH, PAPER, TIP


def matrix(step: int) -> alt.Chart:
    """Data "pairs" has a `row`, a `column` and a `strength`, in the order to draw them."""
    bare: dict[str, Any] = {
        "title": None,
        "ticks": False,
        "domain": False,
        "labelLimit": LABEL_WIDTH,
    }
    return (
        alt.Chart(alt.NamedData("pairs"), width=alt.Step(step), height=alt.Step(step))
        .mark_rect(cornerRadius=2)
        .encode(
            alt.X("column:N", sort=None).axis(labelAngle=-45, **bare).scale(paddingInner=0.06),
            alt.Y("row:N", sort=None).axis(**bare).scale(paddingInner=0.06),
            alt.Color("strength:Q", title=None)
            .scale(range="ramp", domain=[0, 1])
            .legend(gradientLength=110, gradientThickness=10, tickCount=2),
            TIP,
        )
    )


def grid(noun: str, height: int, width: int | None, slanted: bool) -> alt.LayerChart:
    """Data "cells" has `n` rows in bin `i` across and bin `j` up.

    For each axis, "x_bins" has the bins' labels, and "x_ticks" a `label` to stand `at` a place.
    """
    x, y = (
        channel("at:Q", axis=None, scale=alt.Scale(nice=False, zero=True))
        for channel in (alt.X, alt.Y)
    )
    cells = alt.Chart(alt.NamedData("cells"))
    for index, axis in ("ix", "jy"):
        labels = alt.LookupData(alt.NamedData(f"{axis}_bins"), "place", [f"{axis}_label"])
        cells = cells.transform_lookup(index, labels)
    rows = f"format(datum.n, ',') + ' {noun}' + (datum.n == 1 ? '' : 's')"
    cells = (
        cells.transform_calculate(
            i2="datum.i + 1",
            j2="datum.j + 1",
            tip=rf"datum.x_label + '\n' + datum.y_label + '\n' + {rows}",
        )
        .mark_rect(color=ACCENT)
        .encode(
            alt.X("i:Q", axis=None),
            alt.X2("i2:Q"),
            alt.Y("j:Q", axis=None),
            alt.Y2("j2:Q"),
            alt.Opacity("n:Q", scale=alt.Scale(type="sqrt", range=[0.12, 1]), legend=None),
            TIP,
        )
    )
    across, up = (
        alt.Chart(alt.NamedData(f"{axis}_ticks")).transform_calculate(zero="0") for axis in "xy"
    )
    slant: dict[str, Any] = {"angle": 320, "align": "right"} if slanted else {}
    label = alt.Text("label:N")
    layers = [
        across.mark_rule(color=GREY, y=height).encode(
            alt.X("zero:Q", axis=None), alt.X2("n_bins:Q")
        ),
        up.mark_rule(color=GREY, x=0).encode(alt.Y("zero:Q", axis=None), alt.Y2("n_bins:Q")),
        across.mark_text(baseline="top", y=height, yOffset=5, limit=80, **slant).encode(x, label),
        up.mark_text(align="right", x=-5, limit=90).encode(y, label),
    ]
    return alt.LayerChart(layer=[cells, *layers], width=width or "container", height=height)


def ratings(step: int) -> alt.LayerChart:
    """Data "answers" has the `share` of each `rank`, from 0 to 1, by `item` and its `label`."""
    answers = alt.Chart(alt.NamedData("answers")).encode(alt.Y("item:N", sort=None, axis=None))
    bars = answers.mark_bar(
        height=alt.ExprRef(f"{step} - 4"), stroke=PAPER, strokeWidth=0.5
    ).encode(
        alt.X("share:Q", axis=None, scale=alt.Scale(domain=[0, 1])),
        alt.Color("rank:Q", scale=alt.Scale(range="ramp", domain=[-0.15, 1]), legend=None),
        alt.Order("rank:Q"),
        TIP,
    )
    labels = (
        answers.transform_window(place="row_number()", groupby=["item"])
        .transform_filter("datum.place == 1")
        .mark_text(align="right", x=-6)
        .encode(alt.Text("label:N"))
    )
    return alt.LayerChart(layer=[bars, labels], width="container", height=alt.Step(step))
