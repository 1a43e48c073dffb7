"""Colours for clusters, which stay apart for colour-blind readers and on light or dark pages."""

import colorsys
from collections.abc import Collection, Sequence
from itertools import count

# The first six are Okabe and Ito's. Each later one is the colour of middling lightness that is
# farthest from all before it and from grey, under normal vision and the three dichromacies.
_PALETTE = """
#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #981860 #40f0a8 #705000 #8870e8 #d0d838 #6038a8
#906080 #a8d0f8 #b0c088 #c03848 #e8b0c8 #487048 #385880 #a89848 #7890d0 #78c058 #489000 #00d0b0
#a87850 #a848a0 #f088e8 #4858c0 #e86078 #985808 #b080f8 #883840 #d09888 #f0c888 #9078b0 #c85898
#9858c8 #98d868 #804098 #c098d0 #88e0e0 #b03068 #80d8a8 #48b890 #40a0b8 #a82828 #c8c038 #b05868
"""
PALETTE = tuple(_PALETTE.split())
N_BEST = 6
CLASS_COLOURS = ("#7890d0", "#c03848", "#a89848", "#6038a8", "#48b890", "#e8b0c8", "#705000")
RANGE_COLOURS = ("#c9bdf0", "#9a82dd", "#7452bd", "#50288f")  # from low to high
# Above and below the figure for all rows.
HIGH, LOW = "#d55e00", "#0072b2"
# How far the outermost shades of a colour go towards black and white.
SHADE_REACH = 0.4
GOLDEN = (5**0.5 - 1) / 2


def pick_colours(hues: Sequence[float], taken: Collection[str] = ()) -> list[str]:
    """A colour for each place on the similarity circle, so that like clusters get like hues.

    The largest clusters come first, and get the colours that are easiest to tell apart.
    """
    free: dict[str, None] = {}
    for step in count():
        # The palette itself, then shades of it that are ever nearer to those before.
        place = (0.5 + step * GOLDEN) % 1
        free |= dict.fromkeys(s for c in PALETTE if (s := shade(c, place)) not in taken)
        if len(free) >= len(hues):
            break
    colours = list(free)[: len(hues)]
    first, rest = slice(N_BEST), slice(N_BEST, None)
    return _by_hue(colours[first], hues[first]) + _by_hue(colours[rest], hues[rest])


def class_palette(n_classes: int, ordered: bool) -> list[str]:
    """Colours that the first few clusters do not have, so that the two are not confused."""
    if ordered and 2 < n_classes <= len(RANGE_COLOURS):
        return list(RANGE_COLOURS[:n_classes])
    colours = [
        *CLASS_COLOURS,
        *(colour for colour in PALETTE[N_BEST:] if colour not in CLASS_COLOURS),
    ]
    return [colours[place % len(colours)] for place in range(n_classes)]


def _by_hue(colours: list[str], hues: Sequence[float]) -> list[str]:
    ordered = sorted(colours, key=lambda colour: colorsys.rgb_to_hsv(*_channels(colour)))
    places = sorted(range(len(hues)), key=lambda place: hues[place])
    return [ordered[places.index(place)] for place in range(len(hues))]


def shade(colour: str, place: float) -> str:
    """A darker (`place` towards 0) or lighter (towards 1) shade. At 0.5 it is the colour itself."""
    amount = (2 * place - 1) * SHADE_REACH
    target = 255 if amount > 0 else 0
    return "#" + bytes(round(c + (target - c) * abs(amount)) for c in _channels(colour)).hex()


def _channels(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(colour[1:])
    return red, green, blue
