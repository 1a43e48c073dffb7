"""What may be wrong with the table, and what always holds in it."""

from collections.abc import Iterator, Sequence

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Box,
    Bullets,
    Code,
    Details,
    Item,
    Paragraph,
    Section,
    Tone,
)
from tablesurvey.reports.sections.example_rows import whole_rows
from tablesurvey.reports.text import code, say
from tablesurvey.reports.words.alert_advice import action_text, dismissal_text, rows_command
from tablesurvey.reports.words.alerts import alert_text, case_text
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.profile import Alert

MOST_OPEN_ALERTS = 8
LONGEST_SQL = 1_500  # characters
SEVERITIES: dict[str, tuple[str, Tone]] = {
    "high": ("Check", "warning"),
    "medium": ("Be aware", "plain"),
    "low": ("Note", "note"),
    "structure": ("Holds", "note"),
}


def section(findings: Findings) -> Section:
    faults = [alert for alert in findings.alerts if alert.severity != "structure"]
    structure = [alert for alert in findings.alerts if alert.severity == "structure"]
    n_errors = sum(alert.severity == "high" for alert in faults)
    if not faults:
        opening = "None. The checks look for missing, repeated, extreme and misspelt values."
    elif n_errors:
        opening = f"{text.count(n_errors, 'likely error comes', 'likely errors come')} first."
    else:
        opening = "Nothing here looks like an error, but each could mislead an analysis."
    blocks: list[Block] = [Paragraph(say(opening))]
    n_open = max(n_errors, min(MOST_OPEN_ALERTS, sum(a.severity != "low" for a in faults)))
    blocks += _listed(findings, faults, n_open or MOST_OPEN_ALERTS, "lesser alert")
    if dismissed := dict(findings.heading.settings).get("dismiss"):
        blocks.append(Paragraph(say("Dismissed by your settings: ", code(dismissed), "."), "note"))
    if structure:
        listed = _listed(findings, structure, MOST_OPEN_ALERTS, "more relation")
        blocks.append(Section("Always true", "structure", listed))
    return Section("Alerts", "alerts", blocks)


def _listed(findings: Findings, alerts: Sequence[Alert], n_open: int, noun: str) -> list[Block]:
    blocks: list[Block] = [_alert(findings, alert) for alert in alerts]
    if rest := blocks[n_open:]:
        return [*blocks[:n_open], Details(text.count(len(rest), noun), rest)]
    return blocks


def _alert(findings: Findings, alert: Alert) -> Box:
    tag, tone = SEVERITIES[alert.severity]
    evidence: list[Block] = [Paragraph(action_text(alert))]
    if alert.examples:
        rows = ((example.row, example.cells) for example in alert.examples)
        evidence.append(whole_rows(findings, rows, alert.variables))
    notes = [dismissal_text(alert)]
    if alert.sql:
        command = rows_command(findings.heading, "--alert", alert.id)
        notes.insert(0, say(command, " gives all the rows."))
        if len(alert.sql) <= LONGEST_SQL:
            evidence.append(Code(alert.sql))
        else:
            notes.insert(1, say("Their SQL is long, and is in ", code("survey.json"), "."))
    evidence.append(Paragraph(text.join(notes), "note"))
    # In the appendix of the PDF, only the id tells whose evidence it is.
    summary = f"{'Show rows' if alert.examples else 'What to do'} ({alert.id})"
    return Box("alert", [Bullets([Item(tag, alert_text(alert), tone)]), Details(summary, evidence)])


def alert_items(alert: Alert) -> Iterator[tuple[str, Item]]:
    """For each variable of an alert, the worst case that concerns it."""
    tag, tone = SEVERITIES[alert.severity]
    seen: set[str] = set()
    for case in alert.cases:
        if names := [name for name in case.variables if name not in seen]:
            item = Item(tag, case_text(case), tone)
            yield from ((name, item) for name in names)
            seen.update(names)
