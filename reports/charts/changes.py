"""Charts of a version beside its baseline. The baseline is grey."""

import altair as alt

from tablesurvey.reports.charts.style import ACCENT, BAND, GREY, INK, LABEL_WIDTH, OWN_COLOUR, TIP

_LABELS = alt.Axis(labelLimit=LABEL_WIDTH, labelPadding=6, ticks=False, domain=False)
_PADDED = alt.Scale(paddingInner=0.25, paddingOuter=0)
_ROOM_FOR_TEXT = alt.ExprRef("max(width / 2, width - 100)")


def shares() -> alt.LayerChart | alt.FacetChart:
    """For each label, a bar for before and one for now. Each is named, since one may be empty."""
    base = alt.Chart().encode(
        x=alt.X("share:Q", axis=None, scale=alt.Scale(rangeMax=_ROOM_FOR_TEXT)),
        y=alt.Y("label:N", title=None, sort=None, axis=_LABELS, scale=_PADDED),
        yOffset=alt.YOffset("version:N", sort=None),
        tooltip=TIP,
    )
    return alt.layer(
        base.mark_bar().encode(color=OWN_COLOUR),
        base.mark_text(align="left", dx=4, color=INK).encode(text=alt.Text("shown:N")),
        data=alt.NamedData("bars"),
    ).properties(width="container", height=alt.Step(BAND - 4))


def ranges() -> alt.LayerChart | alt.FacetChart:
    """For each version, a box from quartile to quartile on a line over nine values in ten."""
    base = alt.Chart().encode(
        y=alt.Y("version:N", title=None, sort=None, axis=_LABELS), tooltip=TIP
    )
    x = alt.X("p5:Q", title=None, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=5))
    return alt.layer(
        base.mark_rule(strokeWidth=2).encode(x=x, x2=alt.X2("p95:Q"), color=OWN_COLOUR),
        base.mark_bar(size=BAND * 0.7).encode(
            x=alt.X("p25:Q"), x2=alt.X2("p75:Q"), color=OWN_COLOUR
        ),
        base.mark_tick(size=BAND, thickness=2, color=INK).encode(x=alt.X("p50:Q")),
        data=alt.NamedData("boxes"),
    ).properties(width="container", height=alt.Step(BAND + 8))


def history(shares: bool) -> alt.LayerChart | alt.FacetChart:
    """A metric in each version, on the range that was predicted for it."""
    labels = alt.Axis(labelOverlap=True, labelAngle=0, labelSeparation=8, ticks=False)
    order = alt.EncodingSortField("place", op="min")
    base = alt.Chart().encode(
        x=alt.X("version:N", title=None, sort=order, axis=labels), tooltip=TIP
    )
    axis = alt.Axis(tickCount=4, format="%" if shares else alt.Undefined)
    y = alt.Y("figure:Q", title=None, scale=alt.Scale(zero=False), axis=axis)
    return alt.layer(
        base.mark_bar(color=GREY, opacity=0.3).encode(
            y=alt.Y("low:Q", title=None, scale=alt.Scale(zero=False)), y2=alt.Y2("high:Q")
        ),
        base.mark_line(color=ACCENT).encode(y=y),
        base.mark_circle(size=50, opacity=1).encode(y=y, color=OWN_COLOUR),
        data=alt.NamedData("points"),
    ).properties(width="container", height=130)
