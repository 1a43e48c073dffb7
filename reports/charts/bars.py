"""A variable's distribution: all rows in grey, and in front of them the groups that are lit.

Data "bars" has a row a bar: its `place`, `label`, `share` and `tip` for all rows, and `counts`, a
list with a number for each row of "parts". A part has its `place`, `colour`, `cluster`, `lit` and
`alone`. Lit parts are stacked as shares of their own total, so with every part lit they colour
the grey bars in, and with one cluster lit they show its shape against the whole.
"""

import altair as alt

from tablesurvey.reports.charts.style import BAND, GREY, OWN_COLOUR, TIP

HEIGHT = 84
LABEL_WIDTH = 112


def upright() -> alt.LayerChart:
    """Bars for ranges. Data "ticks" has a `label` for each `x`, where bar i spans i to i + 1."""
    x = alt.X("x:Q", axis=None, scale=alt.Scale(nice=False, zero=False))
    y_axis = alt.Axis(title=None, format="~%", tickCount=2, domain=False, ticks=False, minExtent=30)
    whole = (
        _across(alt.Chart(alt.NamedData("bars")), "0.05")
        .mark_rect(color=GREY, opacity=0.45)
        .encode(x, x2="x2:Q", y=alt.Y("share:Q", axis=y_axis), y2=alt.datum(0), tooltip=TIP)
    )
    parts = (
        _across(_lit_parts(), "(datum.alone ? 0.22 : 0.05)")
        .mark_rect()
        .encode(x, OWN_COLOUR, x2="x2:Q", y="start:Q", y2="end:Q", tooltip=TIP)
    )
    ticks = alt.Chart(alt.NamedData("ticks")).encode(x, y=alt.value(HEIGHT))
    return alt.layer(
        whole,
        parts,
        ticks.mark_rule(y2=HEIGHT + 4, opacity=0.6),
        ticks.mark_text(baseline="top", dy=6, opacity=0.8, align=alt.ExprRef("datum.align")).encode(
            text="label:N"
        ),
    ).properties(width="container", height=HEIGHT)


def level() -> alt.LayerChart:
    """Bars for single values, each with its label on the left and its `figure` on the right."""
    y = alt.Y("place:O", axis=None)
    bars = alt.Chart(alt.NamedData("bars")).encode(y, tooltip=TIP)
    whole = bars.mark_bar(color=GREY, opacity=0.45, height=BAND - 5).encode(
        alt.X("share:Q", axis=None, scale=alt.Scale(nice=False))
    )
    parts = (
        _lit_parts()
        .mark_bar(height=alt.ExprRef(f"datum.alone ? {BAND - 12} : {BAND - 5}"))
        .encode(y, OWN_COLOUR, x="start:Q", x2="end:Q", tooltip=TIP)
    )
    labels = bars.mark_text(align="right", x=-6, limit=LABEL_WIDTH).encode(text="label:N")
    figures = bars.mark_text(align="left", x="width", dx=6, opacity=0.8).encode(text="figure:N")
    return alt.layer(whole, parts, labels, figures).properties(
        width="container", height=alt.Step(BAND - 1)
    )


def _across(chart: alt.Chart, inset: str) -> alt.Chart:
    return chart.transform_calculate(x=f"datum.place + {inset}", x2=f"datum.place + 1 - {inset}")


def _lit_parts() -> alt.Chart:
    part = alt.LookupData(alt.NamedData("parts"), "place", ["colour", "cluster", "lit", "alone"])
    return (
        alt.Chart(alt.NamedData("bars"))
        .transform_calculate(part="sequence(length(datum.counts))")
        .transform_flatten(["counts", "part"])
        .transform_lookup("part", part)
        .transform_filter("datum.lit")
        .transform_aggregate(
            n="sum(counts)", groupby=["place", "label", "colour", "cluster", "alone"]
        )
        .transform_joinaggregate(total="sum(n)")
        .transform_filter("datum.n > 0")
        .transform_calculate(
            share="datum.n / datum.total",
            tip="datum.label + ': ' + format(datum.n, ',.2~f') + (datum.n == 1 ? ' row' : ' rows')",
        )
        .transform_stack(
            ["start", "end"], "share", ["place"], sort=[alt.SortField("cluster", "ascending")]
        )
    )
