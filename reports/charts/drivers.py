"""A rate or mean with its interval: in subgroups, and along a variable.

Data "points" has a `value` from `low` to `high`, the `base` that it is read against, a `colour`,
`lit` and a `tip`. All charts of one report share `domain`, so a weak variable looks flat.
"""

import altair as alt

from tablesurvey.reports.charts.bars import HEIGHT, LABEL_WIDTH, tick_layers
from tablesurvey.reports.charts.style import BAND, LIT, OWN_COLOUR, TIP

SUBGROUP_STEP = 38
DASHED = [3, 3]


def subgroups(domain: list[float], rates: bool) -> alt.LayerChart:
    """A bar from the base to each subgroup's value, under its `label`."""
    points = _points().encode(alt.Y("place:O", axis=None), TIP)
    x = alt.X("value:Q", scale=_scale(domain), axis=_axis(rates, 5))
    layers = [
        points.mark_bar(height=11, yOffset=8).encode(x, alt.X2("base:Q"), OWN_COLOUR, LIT),
        points.mark_rule(yOffset=8).encode(alt.X("low:Q"), alt.X2("high:Q")),
        points.mark_tick(size=17, thickness=1, yOffset=8, color="gray").encode(alt.X("base:Q")),
        points.mark_text(align="left", x=0, dy=-7, limit=alt.ExprRef("width")).encode(
            alt.Text("label:N")
        ),
    ]
    return alt.LayerChart(layer=layers, width="container", height=alt.Step(SUBGROUP_STEP))


def along(domain: list[float], rates: bool) -> alt.LayerChart:
    """Points at `x`, joined within each `line`. A line of "bases" runs from `x` to `end`."""
    x = alt.X("x:Q", axis=None, scale=alt.Scale(nice=False, zero=True))
    y = alt.Y("value:Q", scale=_scale(domain), axis=_axis(rates, 3))
    points = _points().encode(x)
    layers = [
        _bases().encode(x, alt.X2("end:Q"), alt.Y("base:Q")),
        points.mark_rule(opacity=0.4).encode(alt.Y("low:Q"), alt.Y2("high:Q"), OWN_COLOUR),
        points.mark_line(strokeWidth=1.5).encode(y, alt.Detail("line:N"), OWN_COLOUR, LIT),
        points.mark_circle(size=34).encode(y, OWN_COLOUR, LIT, TIP),
        *tick_layers(x),
    ]
    return alt.LayerChart(layer=layers, width="container", height=HEIGHT)


def by_value(domain: list[float], rates: bool) -> alt.LayerChart:
    """A line for each `place`. Data "labels" has each one's `label`."""
    y = alt.Y("place:O", axis=None)
    x = alt.X("value:Q", scale=_scale(domain), axis=_axis(rates, 3))
    points, labels = _points().encode(y), alt.Chart(alt.NamedData("labels")).encode(y)
    layers = [
        _bases().encode(alt.X("base:Q")),
        points.mark_rule(opacity=0.4).encode(alt.X("low:Q"), alt.X2("high:Q"), OWN_COLOUR),
        points.mark_circle(size=44).encode(x, OWN_COLOUR, LIT, TIP),
        labels.mark_text(align="right", x=-6, limit=LABEL_WIDTH).encode(alt.Text("label:N")),
    ]
    return alt.LayerChart(layer=layers, width="container", height=alt.Step(BAND - 4))


def _points() -> alt.Chart:
    return alt.Chart(alt.NamedData("points"))


def _bases() -> alt.Chart:
    return alt.Chart(alt.NamedData("bases")).mark_rule(strokeDash=DASHED)


def _scale(domain: list[float]) -> alt.Scale:
    return alt.Scale(domain=domain, clamp=True, zero=False, nice=False)


def _axis(rates: bool, n_ticks: int) -> alt.Axis:
    form = "~%" if rates else ",.6~r"
    return alt.Axis(title=None, format=form, tickCount=n_ticks, domain=False, ticks=False)
