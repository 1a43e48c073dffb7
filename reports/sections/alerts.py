"""What may be wrong with the table."""

from collections.abc import Iterator

from tablesurvey.reports import text
from tablesurvey.reports.document import Block, Bullets, Details, Item, Paragraph, Section, Tone
from tablesurvey.reports.text import say
from tablesurvey.reports.words.alerts import alert_text, case_text
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.profile import Alert

MOST_OPEN_ALERTS = 12
SEVERITIES: dict[str, tuple[str, Tone]] = {
    "high": ("Serious", "warning"),
    "medium": ("Check", "plain"),
    "low": ("Note", "note"),
}


def section(findings: Findings) -> Section:
    items = [alert_item(alert) for alert in findings.alerts]
    if not items:
        sentence = (
            "None. The checks look for missing, repeated, constant, extreme and misspelt values, "
            "and for columns that repeat or determine one another."
        )
        return Section("Alerts", "alerts", [Paragraph(say(sentence))])
    opening = say("What could mislead an analysis of this table, the most harmful first.")
    blocks: list[Block] = [Paragraph(opening), Bullets(items[:MOST_OPEN_ALERTS])]
    if rest := items[MOST_OPEN_ALERTS:]:
        blocks.append(Details(text.count(len(rest), "lesser alert"), [Bullets(rest)]))
    return Section("Alerts", "alerts", blocks)


def alert_item(alert: Alert) -> Item:
    tag, tone = SEVERITIES[alert.severity]
    return Item(tag, alert_text(alert), tone)


def alert_items(alert: Alert) -> Iterator[tuple[str, Item]]:
    """For each variable of an alert, the worst case that concerns it."""
    tag, tone = SEVERITIES[alert.severity]
    seen: set[str] = set()
    for case in alert.cases:
        if names := [name for name in case.variables if name not in seen]:
            item = Item(tag, case_text(case), tone)
            yield from ((name, item) for name in names)
            seen.update(names)
