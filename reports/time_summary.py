"""The time line as the JSON document's `time`."""

from datetime import datetime
from typing import Any

from tablesurvey.reports.words.timeline import finding_text
from tablesurvey.tasks.stats.periods import Step
from tablesurvey.tasks.timeline.results import (
    Break,
    Cycle,
    Finding,
    Gaps,
    Measure,
    Move,
    Stretch,
    Timeline,
    Trend,
)

JsonObject = dict[str, Any]


def time_entry(timeline: Timeline) -> JsonObject:
    def written(moment: datetime, step: Step = timeline.step) -> str:
        """Where the table names no year, it is the year 1, or 4 if it has a leap day."""
        moment = moment if timeline.has_year else moment.replace(year=max(1, moment.year - 2000))
        return (moment if step in ("hour", "minute", "second") else moment.date()).isoformat()

    def told(finding: Finding) -> JsonObject:
        return {"text": str(finding_text(finding, timeline))}

    lists: JsonObject = {
        name: [] for name in ("breaks", "spells", "cycles", "trends", "gaps", "stretches")
    }
    for found in timeline.findings:
        match found:
            case Break():
                moves = {"moves": [*map(_move, found.moves)]}
                named = _variables([move.measure for move in found.moves])
                when = {"at": written(found.at)} | (
                    {"to": written(found.until)} if found.until else {}
                )
                lists["spells" if found.until else "breaks"].append(
                    when | named | told(found) | moves
                )
            case Cycle():
                named = _variables([swing.measure for swing in found.swings])
                lists["cycles"].append({"period": found.period} | named | told(found))
            case Trend():
                moves = {"moves": [_move(found.move)]}
                lists["trends"].append(_variables([found.move.measure]) | told(found) | moves)
            case Gaps():
                lists["gaps"] = [
                    {"from": written(gap.first), "to": written(gap.last), "periods": gap.n_periods}
                    for gap in found.longest
                ]
            case Stretch():
                ends = {
                    "from": written(found.first, found.unit),
                    "to": written(found.last, found.unit),
                }
                about = {"kind": found.kind, "variables": found.variables, "rows": found.n_rows}
                lists["stretches"].append(about | ends | told(found))
    return {
        "column": timeline.variables[0],
        "columns": timeline.variables,
        "step": timeline.step,
        "from": written(timeline.starts[0]),
        "to": written(timeline.starts[-1]),
        "findings": [told(finding)["text"] for finding in timeline.findings],
        **lists,
    }


def _variables(measures: list[Measure]) -> JsonObject:
    """The number of rows is no variable, so `row_count` says whether it is among them."""
    names = dict.fromkeys(measure.variable for measure in measures)
    return {"variables": [name for name in names if name is not None], "row_count": None in names}


def _move(move: Move) -> JsonObject:
    measure = move.measure
    figures = {"before": move.before, "after": move.after, "adjusted": move.adjusted}
    return {"variable": measure.variable, "value": measure.value} | figures
