"""Charts over time. Moments are milliseconds since 1970, drawn in UTC to stay as they are."""

import altair as alt

from tablesurvey.reports.charts.style import ACCENT, INK, LIT, OWN_COLOUR, TIP

HEIGHT = 130


def _time(field: str, ticks: str | None, n_ticks: int) -> alt.X:
    axis = alt.Axis(grid=False, tickCount=n_ticks, **({"format": ticks} if ticks else {}))  # type: ignore[arg-type]
    return alt.X(f"{field}:T", title=None, scale=alt.Scale(type="utc"), axis=axis)


def _format(rates: bool) -> alt.typing.Optional[str]:
    return "%" if rates else alt.Undefined


def series(
    ticks: str | None, n_ticks: int, when: str, rates: bool, zero: bool, dots: bool
) -> alt.LayerChart:
    """A measure by period, its fitted level, a rule at each break and a band for each stretch."""
    y = alt.Y(
        "value:Q",
        title=None,
        scale=alt.Scale(zero=zero),
        axis=alt.Axis(tickCount=4, minExtent=40, format=_format(rates)),
    )
    x = _time("start", ticks, n_ticks)
    form = ".1%" if rates else ",.6~r"
    points = alt.Chart(alt.NamedData("periods")).encode(x=x)
    marks = alt.Chart(alt.NamedData("marks")).encode(x=x, tooltip=TIP)
    tip = f"utcFormat(datum.start, '{when}') + ': ' + format(datum.value, '{form}')"
    layers = [
        marks.mark_rect(color=INK, opacity=0.12).encode(x2=alt.X2("end:T")),
        points.mark_line(color=ACCENT, strokeWidth=1.2).encode(y=y),
        points.mark_line(color=INK, strokeWidth=1.2, opacity=0.7).encode(y=alt.Y("level:Q")),
        points.transform_calculate(tip=tip)
        .mark_circle(color=ACCENT, size=30, opacity=float(dots))
        .encode(y=alt.Y("value:Q"), tooltip=TIP),
        marks.mark_rule(color=INK, strokeDash=[3, 3]),
    ]
    return alt.LayerChart(layer=layers, width="container", height=HEIGHT)


def cycle(rates: bool) -> alt.Chart:
    """A measure's mean at each hour, weekday or month."""
    axis = alt.Axis(tickCount=4, format=_format(rates))
    return (
        alt.Chart(alt.NamedData("phases"), width="container", height=HEIGHT)
        .mark_line(color=ACCENT, point=alt.OverlayMarkDef(color=ACCENT))
        .encode(
            x=alt.X(
                "phase:O", title=None, sort=None, axis=alt.Axis(labelAngle=0, labelOverlap=True)
            ),
            y=alt.Y("value:Q", title=None, scale=alt.Scale(zero=False), axis=axis),
            tooltip=TIP,
        )
    )


def shares(ticks: str | None, n_ticks: int) -> alt.Chart:
    """For each period, a bar that is split by cluster."""
    axis = alt.Axis(format="%", tickCount=4, minExtent=40)
    return (
        alt.Chart(alt.NamedData("bars"), width="container", height=HEIGHT)
        .mark_rect()
        .encode(
            x=_time("start", ticks, n_ticks),
            x2=alt.X2("end:T"),
            y=alt.Y("low:Q", title=None, scale=alt.Scale(domain=[0, 1]), axis=axis),
            y2=alt.Y2("high:Q"),
            color=OWN_COLOUR,
            opacity=LIT,
            tooltip=TIP,
        )
    )
