"""A variable's distribution: all rows in grey, and in front of them the groups that are lit.

Data "bars" has a row a bar: its `place`, `label`, whether it is `shown`, its `total` in all rows,
and `counts`, a list with a number for each row of "parts". A part has its `place`, `colour`,
`cluster`, `lit` and `alone`. Lit parts are stacked as shares of their own sum, so with every part
lit they colour the grey bars in, and with one cluster lit they show its shape against the whole.
"""

import altair as alt

from tablesurvey.reports.charts.style import ACCENT, BAND, GREY, OWN_COLOUR, TIP, with_parts

HEIGHT = 84
LABEL_WIDTH = 104
# A lone value shows however few rows have it.
OUTLINE = "datum.width < 1 && datum.n > 0 ? 2.5 : 0"
COUNT = "datum.label + ': ' + format(datum.n, ',.2~f') + (datum.n == 1 ? ' row' : ' rows')"


def vertical() -> alt.LayerChart:
    """Bars with a `middle` and a `width`. Data "ticks" has a `label` for each `x`."""
    x = alt.X("x:Q", axis=None, scale=alt.Scale(nice=False, zero=False))
    y_axis = alt.Axis(title=None, format="~%", tickCount=2, domain=False, ticks=False, minExtent=30)
    whole = (
        _across(_whole(), "0.05")
        .mark_rect(color=GREY, opacity=0.45, stroke=GREY, strokeWidth=alt.ExprRef(OUTLINE))
        .encode(x, alt.X2("x2:Q"), alt.Y("share:Q", axis=y_axis), alt.Y2Datum(0), TIP)
    )
    parts = (
        _across(_lit_parts(), "(datum.alone ? 0.22 : 0.05)")
        .mark_rect()
        .encode(x, alt.X2("x2:Q"), alt.Y("start:Q"), alt.Y2("end:Q"), OWN_COLOUR, TIP)
    )
    return alt.LayerChart(layer=[whole, parts, *tick_layers(x)], width="container", height=HEIGHT)


def tick_layers(x: alt.X) -> list[alt.Chart]:
    ticks = alt.Chart(alt.NamedData("ticks")).encode(x, alt.YValue(HEIGHT))
    marks = ticks.mark_rule(opacity=0.6).encode(alt.Y2Value(HEIGHT + 4))
    labels = ticks.mark_text(baseline="top", dy=6, opacity=0.8).encode(alt.Text("label:N"))
    return [marks, labels]


def horizontal() -> alt.LayerChart:
    """Bars for single values, each with its label on the left and its `figure` on the right."""
    y = alt.Y("place:O", axis=None)
    bars = _whole().encode(y, TIP)
    whole = bars.mark_bar(color=GREY, opacity=0.45, height=BAND - 5).encode(
        alt.X("share:Q", axis=None, scale=alt.Scale(nice=False))
    )
    parts = (
        _lit_parts()
        .mark_bar(height=alt.ExprRef(f"datum.alone ? {BAND - 12} : {BAND - 5}"))
        .encode(y, alt.X("start:Q", axis=None), alt.X2("end:Q"), OWN_COLOUR, TIP)
    )
    return _labelled(bars, whole, parts)


def shares() -> alt.LayerChart:
    """Bars with a `share` each, which need not add up, and no parts."""
    bars = alt.Chart(alt.NamedData("bars")).encode(alt.Y("place:O", axis=None))
    marks = bars.mark_bar(color=ACCENT, height=BAND - 5).encode(alt.X("share:Q", axis=None))
    return _labelled(bars, marks)


def _labelled(bars: alt.Chart, *marks: alt.Chart) -> alt.LayerChart:
    labels = bars.mark_text(align="right", x=-6, limit=LABEL_WIDTH).encode(alt.Text("label:N"))
    figures = bars.mark_text(align="left", x="width", dx=6, opacity=0.8).encode(
        alt.Text("figure:N")
    )
    return alt.LayerChart(
        layer=[*marks, labels, figures], width="container", height=alt.Step(BAND - 1)
    )


def _across(chart: alt.Chart, inset: str) -> alt.Chart:
    reach = f"datum.width * (0.5 - {inset})"
    return chart.transform_calculate(x=f"datum.middle - {reach}", x2=f"datum.middle + {reach}")


def _as_shares(chart: alt.Chart, whose: str) -> alt.Chart:
    return (
        chart.transform_joinaggregate(all="sum(n)")
        .transform_filter("datum.shown")
        .transform_calculate(
            share="datum.n / max(datum.all, 1e-9)",
            tip=f"{COUNT} + ' (' + format(datum.share, '.1~%') + ' of ' + {whose} + ')'",
        )
    )


def _whole() -> alt.Chart:
    return _as_shares(
        alt.Chart(alt.NamedData("bars")).transform_calculate(n="datum.total"), "'all'"
    )


def _lit_parts() -> alt.Chart:
    split = (
        alt.Chart(alt.NamedData("bars"))
        .transform_calculate(part="sequence(length(datum.counts))")
        .transform_flatten(["counts", "part"])
    )
    summed = (
        with_parts(split, "alone")
        .transform_filter("datum.lit && datum.counts > 0")
        .transform_aggregate(
            n="sum(counts)",
            groupby=["place", "middle", "width", "label", "shown", "colour", "cluster", "alone"],
        )
        .transform_joinaggregate(size="sum(n)", groupby=["cluster"])
    )
    largest_first = [alt.SortField("size", "descending"), alt.SortField("cluster", "ascending")]
    return _as_shares(summed, "(datum.alone ? 'the group' : 'all')").transform_stack(
        ["start", "end"], "share", ["place"], sort=largest_first
    )
