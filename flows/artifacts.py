"""What a finished survey shows in the Prefect UI: artifacts, and an event for its alarms."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from prefect.artifacts import create_markdown_artifact
from prefect.events import emit_event
from prefect.settings import PREFECT_API_URL

from tablesurvey.flows.connection import serves_reports, ui_address
from tablesurvey.flows.server import REPORTS_PATH
from tablesurvey.flows.store.entry import Published
from tablesurvey.flows.store.workspace import Workspace
from tablesurvey.reports.text import count, percent

ALARM_EVENT = "tablesurvey.alarm"


def announce(published: Published, workspace: Workspace) -> None:
    """A run that stored nothing new leaves a link and the standing alarms, but emits no event."""
    document = published.document
    folder = published.folder.relative_to(workspace.root)
    slug = re.sub(r"[^a-z0-9]+", "-", folder.parts[1]).strip("-")
    where = f"Report: {_inert(published.report)}"
    if serves_reports(workspace.root, PREFECT_API_URL.value()):
        link = _report_path(published, workspace)
        where = f"**[Open the report]({link})**, in {_inert(folder)} of the workspace."

    def artifact(subject: str, *blocks: str) -> None:
        title = f"{subject.capitalize()} of {_inert(published.name)} v{published.version}"
        create_markdown_artifact("\n\n".join(blocks), key=f"{slug}-{subject}", description=title)

    if not published.is_new:
        alarms = _bullets([f"Standing alarm: {alarm['text']}" for alarm in published.alarms])
        artifact("findings", where, "The source is unchanged since the last run.", alarms)
        return
    artifact("findings", where, _bullets(document["findings"]))
    if clusters := document["clusters"]:
        rows = [(c["id"], c["name"], count(c["rows"]), *_rule_cells(c["rule"])) for c in clusters]
        artifact("clusters", _table(("Id", "Name", "Rows", "Rule", "Catches", "Precision"), rows))
    if len(variants := document["variants"]) > 1:
        results = [(v["name"], v["clusters"], _verdict(v)) for v in variants]
        table = _table(("Variant", "Clusters", "Verdict"), results)
        artifact("variants", _bullets(document["variant_conclusions"]), table)
    if document["dataset"]["baseline"]:
        changes = [(change["severity"], change["text"]) for change in document["changes"]]
        artifact("changes", _table(("Severity", "Change"), changes) if changes else "No changes.")
    if published.alarms:
        emit_event(
            ALARM_EVENT,
            resource={
                "prefect.resource.id": f"tablesurvey.dataset.{slug}",
                "prefect.resource.name": published.name,
            },
            payload={
                "version": published.version,
                "report": str(published.report),
                "alarms": [alarm["text"] for alarm in published.alarms],
            },
        )


def report_address(published: Published, workspace: Workspace) -> str | None:
    """For a log, where only a whole address is a link. None if the server has no reports."""
    ui = ui_address(workspace.root, PREFECT_API_URL.value())
    return ui and ui + _report_path(published, workspace)


def _report_path(published: Published, workspace: Workspace) -> str:
    return f"{REPORTS_PATH}/{quote(published.report.relative_to(workspace.root).as_posix())}"


def _rule_cells(rule: dict[str, Any]) -> tuple[str, str, str]:
    if rule.get("weak"):
        return "None stands out", "", ""
    return rule["sql"], percent(rule["t"]), percent(rule["d"])


def _inert(text: object) -> str:
    """Markdown that shows as typed: the UI would fetch an image that a value names."""
    return re.sub(r"[^\w ,]|_", lambda found: f"&#{ord(found[0])};", " ".join(str(text).split()))


def _verdict(variant: dict[str, Any]) -> str:
    """Groups that rest on a code are not graded, however deep their dips."""
    return "shaped by a code" if variant.get("codes") else variant["verdict"] or variant["skipped"]


def _bullets(sentences: Sequence[str]) -> str:
    return "\n".join(f"- {_inert(sentence)}" for sentence in sentences)


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *([_inert(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
