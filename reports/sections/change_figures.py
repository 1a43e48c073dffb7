"""A change as a picture of before and after. Every alarm has one, in a private report too."""

from collections.abc import Sequence

from tablesurvey.reports import text
from tablesurvey.reports.document import ACCENT, GREY, Chart, Figure
from tablesurvey.reports.palette import HIGH
from tablesurvey.reports.text import percent, say
from tablesurvey.reports.words.changes import HOLDS, where_text
from tablesurvey.tasks.drift import Change
from tablesurvey.tasks.drift import results as facts

MAX_BARS = 6
ALARM_COLOUR = HIGH
BOX_CAPTION = (
    "A box holds the middle half of the values, a line nine in ten; the tick is the median."
)
STYLES = {
    "upper": "upper case",
    "lower": "lower case",
    "mixed": "mixed case",
    "padded": "spaces around",
}

# A label, then its figure before and now.
Bar = tuple[str, float, float]


def change_figure(change: Change, name: str, baseline: str | None) -> Figure | None:
    """None for a note that has nothing to draw."""
    is_check = isinstance(change, facts.BrokenRule) and change.rule == "check"
    shade = ALARM_COLOUR if change.severity == "alarm" else ACCENT
    versions = {"allowed" if is_check else str(baseline): GREY, "now": shade}
    if len(versions) < 2:  # The baseline is a file called "now".
        versions = {"before": GREY, "now": shade}
    if drifts := _drifts(change):
        title = " and ".join(drift.name for drift in drifts)
        return Figure(name, title, _boxes(drifts, versions), say(BOX_CAPTION))
    title, bars = _amounts(change)
    shares = not bars
    if shares:
        title, bars = _column_shares(change) if change.severity == "alarm" else ("", [])
        title, bars = (title, bars) if bars else _value_shares(change)
    if not bars:
        return None
    caption = "The grey bar is {}, the other this version.".format(
        "what the check allows" if is_check else baseline
    )
    return Figure(name, title, _paired(bars[:MAX_BARS], versions, shares), say(caption))


def _drifts(change: Change) -> Sequence[facts.Drift]:
    """Those that boxes would show. A fault in a few of the rows hardly moves one."""
    drifts: Sequence[facts.Drift] = ()
    match change:
        case facts.Shift() | facts.UnitChange(share=1):
            drifts = change.drifts[:1]
        case facts.OutOfRange() if change.share > 0.5 or change.severity == "note":
            drifts = [change.drift]
        case facts.Swapped():
            drifts = [side.drift for side in change.sides if side.drift]
    return [d for d in drifts if d.storage == "number" and d.before.quantiles and d.after.quantiles]


def _amounts(change: Change) -> tuple[str, list[Bar]]:
    match change:
        case facts.RowCount(severity="alarm"):
            return "Rows", [("", change.n_before, change.n_rows)]
        case facts.Duplicated(severity="alarm"):
            return "Duplicate rows", [("", change.n_before, change.n_rows)]
        case facts.Shift(factor=float(factor)):
            return f"The scale of {change.variables[-1]}", [("", 1, factor)]
    return "", []


def _column_shares(change: Change) -> tuple[str, list[Bar]]:
    """Of the faults that name no value, or whose values and percentiles are withheld."""
    name = change.variables[-1] if change.variables else ""
    match change:
        case facts.UnitChange():
            return f"Values of {change.drifts[0].name} in the new unit", [("", 0, change.share)]
        case facts.OutOfRange():
            return f"Values of {name} far outside its old range", [("", 0, change.share)]
        case facts.Reformatted():
            bar = (STYLES[change.how], change.share_before, change.share_after)
            return f"How the values of {name} are written", [bar]
        case facts.Retyped(sides=(first, *_)):
            before = (HOLDS[change.before], first.filled_before, 0.0)
            after = (HOLDS[change.after], 0.0, change.sides[-1].filled_after)
            return f"Rows by what {name} holds", [before, after]
        case facts.Recoded() if change.pairs:
            return "", []
        case facts.ColumnFault():
            familiar = [(s.name, s.familiar[0], s.familiar[1]) for s in change.sides if s.familiar]
            if familiar:
                return "Values that are among the column's usual ones", familiar
            filled = [(side.name, side.filled_before, side.filled_after) for side in change.sides]
            return "Rows with a value in the column", filled
    return "", []


def _value_shares(change: Change) -> tuple[str, list[Bar]]:
    moves: Sequence[facts.ShareChange] = ()
    match change:
        case facts.MissingValues():
            title = f"Rows without {change.moves[0].value}"
            if change.where and change.where.values and change.inside and change.outside:
                label = str(where_text(change.where))
                sides = ((label, change.inside), ("other rows", change.outside))
                return title, [(name, move.share_before, move.share_after) for name, move in sides]
            title = "Rows without a value" if change.moves[1:] else title
            return title, [(m.value, m.share_before, m.share_after) for m in change.moves]
        case facts.BrokenRule(rule="check"):
            return f"Rows that fail check {change.place}", [("", 0, change.share)]
        case facts.BrokenRule():
            title = f"Rows that break the rule on {change.variables[0]}"
            return title, [("", change.share_before, change.share)]
        case facts.Placeholder():
            moves = [change.move]
        case facts.Recoded():
            moves = [move for pair in change.pairs for move in pair]
        case facts.CategoryShift() | facts.MixShift():
            moves = change.moves
    name = change.variables[0 if isinstance(change, facts.MixShift) else -1] if moves else ""
    return name, [(move.value, move.share_before, move.share_after) for move in moves]


def _paired(bars: list[Bar], versions: dict[str, str], shares: bool) -> Chart:
    write = percent if shares else text.count
    rows = [
        {
            "label": label,
            "version": version,
            "share": figure,
            "colour": shade,
            "shown": f"{text.truncate(version, 16)}: {write(figure)}",
            "tip": f"{label}{', ' * bool(label)}{version}: {write(figure)}",
        }
        for label, *figures in bars
        for (version, shade), figure in zip(versions.items(), figures, strict=True)
    ]
    return Chart("changes.shares", {"bars": rows}, height=10 + 44 * len(bars))


def _boxes(drifts: Sequence[facts.Drift], versions: dict[str, str]) -> Chart:
    rows = [
        {
            "version": f"{drift.name}, {version}" if drifts[1:] else version,
            "colour": shade,
            **dict(zip(("p5", "p25", "p50", "p75", "p95"), spread.quantiles, strict=True)),
            "tip": f"{version}: median {text.number(spread.median)}, nine in ten from "
            f"{text.number(spread.quantiles[0])} to {text.number(spread.quantiles[-1])}",
        }
        for drift in drifts
        for (version, shade), spread in zip(
            versions.items(), (drift.before, drift.after), strict=True
        )
    ]
    return Chart("changes.ranges", {"boxes": rows}, height=26 + 28 * len(rows))
