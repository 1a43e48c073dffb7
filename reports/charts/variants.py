"""Where rows move between two variants."""

import altair as alt

from tablesurvey.reports.charts.style import INK, OWN_COLOUR, TIP


def flows(height: int) -> alt.LayerChart:
    """`ribbons`: ribbon, x, top, bottom, colour, tip. `bars`: x, x2, top, bottom, colour, tip.
    `labels`: x, middle, label. x runs from 0 to 1 between the two stacks of bars."""
    across = alt.Scale(domain=[-0.38, 1.38], nice=False)
    down = alt.Scale(domain=[0, 1], reverse=True)
    x, top = alt.X("x:Q", scale=across, axis=None), alt.Y("top:Q", scale=down, axis=None)
    ribbons = (
        alt.Chart(alt.NamedData("ribbons"))
        .mark_area(interpolate="basis", opacity=0.45)
        .encode(
            x,
            top,
            y2=alt.Y2("bottom:Q"),
            color=OWN_COLOUR,
            detail=alt.Detail("ribbon:N"),
            tooltip=TIP,
        )
    )
    bars = (
        alt.Chart(alt.NamedData("bars"))
        .mark_rect()
        .encode(x, top, x2=alt.X2("x2:Q"), y2=alt.Y2("bottom:Q"), color=OWN_COLOUR, tooltip=TIP)
    )
    labels = (
        alt.Chart(alt.NamedData("labels"))
        .mark_text(color=INK)
        .encode(x, alt.Y("middle:Q", scale=down, axis=None), text=alt.Text("label:N"))
    )
    return alt.LayerChart(layer=[ribbons, bars, labels], width="container", height=height)
