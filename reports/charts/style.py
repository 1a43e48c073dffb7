"""What all charts share.

A chart kind is a function of a few options that returns an Altair chart without data:

- Only an option that is True, False or None may be tested. Any other arrives as a blank (see
  `templates.py`), and is passed on as it is, or written into a Vega expression.
- Rows come from `alt.NamedData(key)`, under fixed field names with explicit types ("share:Q").
  Vega-Lite misreads users' names as fields, so those go in values and titles only.
- A group's colour is a field of the rows, drawn with `OWN_COLOUR`. `GREY` means all rows.
- The tooltip is one ready-made string a row, in original units, drawn with `TIP`.
- A single or layered view has `width="container"`. Bands take `height=alt.Step(BAND)`.
- Channels are objects, as in `alt.X2("end:Q")`. A plain string is far slower in Altair.
- Fonts, axes and the colour of text and rules come from the theme, light or dark. A mark that
  must contrast with the page, or match it, takes `INK` or `PAPER`.
"""

import altair as alt

from tablesurvey.reports import document

GREY = document.GREY
ACCENT = document.ACCENT
BAND = 20
LABEL_WIDTH = 150  # pixels, after which a long name is cut short; the tooltip has all of it

INK = alt.ExprRef("ink")
PAPER = alt.ExprRef("paper")
OWN_COLOUR = alt.Color("colour:N", scale=None)
TIP = alt.Tooltip("tip:N")
# For rows with the field `lit`, which the page turns off for all but the chosen cluster.
LIT = alt.OpacityValue(0.15, condition={"test": "datum.lit", "value": 0.85})


def with_parts(chart: alt.Chart, *more: str) -> alt.Chart:
    """Give each row the colouring of the row in data "parts" whose `place` is its `part`."""
    fields = ["colour", "cluster", "lit", *more]
    return chart.transform_lookup("part", alt.LookupData(alt.NamedData("parts"), "place", fields))
