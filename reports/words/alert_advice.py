"""Which alerts to look at first."""

import shlex
from collections.abc import Iterator, Sequence

from tablesurvey.reports.text import Text, code, say
from tablesurvey.reports.words.alerts import alert_text, case_text
from tablesurvey.tasks.findings import Heading
from tablesurvey.tasks.profile import Alert

LONGEST_ALERT = 140  # characters, beyond which its worst case stands for it


def headlines(alerts: Sequence[Alert]) -> Iterator[tuple[str, Text]]:
    """For the first screen: each one's lead words, and the rest of its sentence."""
    # Correlations have a headline of their own.
    alerts = [alert for alert in alerts if alert.kind != "correlation"]
    if not alerts:
        yield "No faults", say(" were found by any of the checks.")
        return
    lead = "Good to know" if alerts[0].severity == "low" else "Check first"
    yield lead, say(": ", _briefly(alerts[0]))
    for alert in alerts[1:3]:
        if alert.severity == "high":
            yield "Also check", say(": ", _briefly(alert))


def _briefly(alert: Alert) -> Text:
    whole, n_more = alert_text(alert), len(alert.cases) - 1
    if not n_more or len(str(whole)) <= LONGEST_ALERT:
        return whole
    return say(
        case_text(alert.cases[0]),
        f" There {'is' if n_more == 1 else 'are'} {n_more:,} more like it.",
    )


def rows_command(heading: Heading, option: str, alert_id: str | None = None) -> Text:
    """How to get all the rows: a command for a stored survey, and else a call in Python."""
    if heading.version is None:
        return code(f"survey.rows({option[2:]}={alert_id or True!r})")
    words = ["tablesurvey", "rows", f"{heading.name}@v{heading.version}", option, alert_id]
    return code(shlex.join(filter(None, words)))
