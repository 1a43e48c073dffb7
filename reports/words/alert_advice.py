"""Which alerts to look at first, what to do about each, and how to get its rows."""

import json
import shlex
from collections.abc import Iterator, Sequence

from tablesurvey.reports.text import Text, code, say
from tablesurvey.reports.words.alerts import alert_text, case_text, remedy_text
from tablesurvey.reports.words.layout import setting_text
from tablesurvey.tasks.findings import Heading
from tablesurvey.tasks.profile import Alert
from tablesurvey.tasks.profile.alerts.results import AlertKind

LONGEST_ALERT = 140  # characters, beyond which its worst case stands for it
MOST_ERRORS = 3
LONGEST_FILTER = 80  # characters of SQL that a sentence can hold

ADVICE: dict[AlertKind, str] = {
    "leak": "Use it only if it is known before the target is.",
    "words_in_numbers": "The words were read as missing. Correct them at the source.",
    "words_in_dates": "The words were read as missing. Correct them at the source.",
    "infinite": "Look for a division by zero at the source.",
    "out_of_range": "Check how these values were worked out.",
    "outliers": "Check these rows against the source.",
    "cap": "If larger values were cut off here, the mean is too low.",
    "heap": "Ask whether the value was measured or filled in.",
    "spellings": "Give each category one spelling at the source.",
    "duplicate_rows": "Ask whether the rows were loaded twice.",
    "duplicate_records": "Ask whether one thing was given two IDs.",
    "repeated_keys": "A join on it would multiply these rows. Decide which of each set to keep.",
    "missing": "Ask why. Dropping the incomplete rows may bias a result.",
    "missing_together": "One cause is likely, such as a failed join or a step that was skipped.",
    "missing_when": "Decide whether a blank there means zero or “does not apply”, and fill it so.",
    "present_when": "Read its statistics as being about these rows alone.",
    "date_gaps": "Check whether a delivery was missed, before comparing totals over time.",
    "identity": "A model needs all but one of these columns.",
    "determines": "They could be kept in a table of their own.",
    "correlation": "One of them may do for a model.",
    "zeros": "Ask whether zero means none, or not recorded.",
    "skew": "Prefer the median to the mean, and a log scale in charts.",
    "imbalance": "Trust no finding on its other values that rests on a few rows.",
    "many_categories": "Merge the rare ones before modelling.",
    "unique": "It names rows, and is no use for comparing them.",
}


def headlines(alerts: Sequence[Alert]) -> Iterator[tuple[str, Text]]:
    """For the first screen: each one's lead words, and the rest of its sentence."""
    errors = [alert for alert in alerts if alert.severity == "high"][:MOST_ERRORS]
    for place, alert in enumerate(errors):
        yield "Also check" if place else "Check first", say(": ", _briefly(alert))
    # Correlations have a headline of their own.
    others = [alert for alert in alerts if alert.kind != "correlation"]
    if not others:
        yield "No faults", say(" were found by any of the checks.")
    elif not errors:
        lead = "Always true" if others[0].severity == "structure" else "Good to know"
        yield lead, say(": ", _briefly(others[0]))


def _briefly(alert: Alert) -> Text:
    whole, n_more = alert_text(alert), len(alert.cases) - 1
    if not n_more or len(str(whole)) <= LONGEST_ALERT:
        return whole
    return say(
        case_text(alert.cases[0]),
        f" There {'is' if n_more == 1 else 'are'} {n_more:,} more like it.",
    )


def action_text(alert: Alert) -> Text:
    """What to do about the worst case, with the setting that does it where there is one."""
    case = alert.cases[0]
    if remedy := remedy_text(case):
        return remedy
    if case.is_broken:
        return say("Check the exceptions against the source.", _leave_out(alert))
    advice = ADVICE.get(case.kind, "")
    match case.kind:
        case "empty" | "constant" | "duplicate_columns" | "one_to_one":
            setting = setting_text("ignore", case.variables[-1])
            return say("It adds nothing. To drop it, set ", setting, ".")
        case "cap" | "heap" if case.values:
            setting = setting_text("missing", f"{case.variables[0]}={case.values[0].value:.15g}")
            return say(advice, " If it stands for “unknown”, set ", setting, ".")
        case "leak":
            return say(advice, " If it is, set ", code("--keep-leaks"), ".")
        case "duplicate_rows":
            return say(advice, " To keep one of each, use ", code("SELECT DISTINCT *"), ".")
        case "outliers" | "out_of_range" | "infinite":
            return say(advice, _leave_out(alert))
    return say(advice)


def _leave_out(alert: Alert) -> Text:
    if not alert.sql or len(alert.sql) > LONGEST_FILTER:
        return Text()
    # NOT would also drop the rows in which a cell is missing.
    setting = setting_text("where", f"({alert.sql}) IS NOT TRUE")
    return say(" To survey the other rows, set ", setting, ".")


def dismissal_text(alert: Alert) -> Text:
    setting = code(f"dismiss = [{json.dumps(alert.id, ensure_ascii=False)}]")
    return say("To hide this alert for good, put ", setting, " in survey.toml.")


def rows_command(heading: Heading, option: str, alert_id: str | None = None) -> Text:
    """How to get all the rows: a command for a stored survey, and else a call in Python."""
    if heading.version is None:
        return code(f"survey.rows({option[2:]}={alert_id or True!r})")
    words = ["tablesurvey", "rows", f"{heading.name}@v{heading.version}", option, alert_id]
    return code(shlex.join(filter(None, words)))
