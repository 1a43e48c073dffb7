"""The strength of association between variables."""

from typing import Any

import altair as alt

from tablesurvey.reports.charts.style import LABEL_WIDTH, TIP


def matrix(step: int) -> alt.Chart:
    """Data "pairs" has a `row`, a `column` and a `strength`, in the order to draw them."""
    bare: dict[str, Any] = {
        "title": None,
        "ticks": False,
        "domain": False,
        "labelLimit": LABEL_WIDTH,
    }
    return (
        alt.Chart(alt.NamedData("pairs"))
        .mark_rect(cornerRadius=2)
        .encode(
            alt.X("column:N", sort=None).axis(labelAngle=-45, **bare).scale(paddingInner=0.06),
            alt.Y("row:N", sort=None).axis(**bare).scale(paddingInner=0.06),
            alt.Color("strength:Q", title=None)
            .scale(range="ramp", domain=[0, 1])
            .legend(gradientLength=110, gradientThickness=10, tickCount=2),
            TIP,
        )
        .properties(width=alt.Step(step), height=alt.Step(step))
    )
