"""The look of every chart, on a light and on a dark page."""

from typing import Any

FONT = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Liberation Sans", sans-serif'


def _theme(ink: str, muted: str, line: str, paper: str, ramp: list[str]) -> dict[str, Any]:
    labels = {"labelColor": muted, "labelFontSize": 11}
    titles = {"titleColor": muted, "titleFontSize": 11, "titleFontWeight": "normal"}
    axis = {"domainColor": line, "tickColor": line, "gridColor": line, "gridOpacity": 0.6}
    return {
        "params": [{"name": "ink", "value": ink}, {"name": "paper", "value": paper}],
        "config": {
            # Otherwise users' names go into the expressions that describe each mark.
            "aria": False,
            "background": "transparent",
            "font": FONT,
            "padding": 2,
            "view": {"stroke": None},
            "axis": labels | titles | axis | {"labelOverlap": "greedy", "labelSeparation": 6},
            "axisBand": {"labelOverlap": False},
            "legend": labels | titles,
            "header": labels | titles,
            "title": {"color": ink, "fontSize": 12, "subtitleColor": muted},
            "text": {"color": ink, "fontSize": 11},
            "rule": {"color": muted},
            "range": {"ramp": ramp, "heatmap": ramp},
        },
    }


# The colours of assets/base.css. A ramp runs from near the page's colour to far from it.
THEMES = {
    "light": _theme("#1c2430", "#566170", "#e0e5eb", "#ffffff", ["#eef3fa", "#74a5de", "#12305e"]),
    "dark": _theme("#e4e8ee", "#a3adba", "#2e3743", "#14181e", ["#1d2735", "#3f77bd", "#dcebff"]),
}
