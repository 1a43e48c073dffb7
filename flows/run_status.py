"""How a run reads in the Prefect UI: its name, state and tags, and the log on its first page."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import resources
from pathlib import Path

from prefect import get_run_logger
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from prefect.exceptions import FailedRun
from prefect.states import Completed, Failed, State

from tablesurvey.flows.run_logs import EXPLAINED
from tablesurvey.flows.store.dataset import Dataset
from tablesurvey.flows.store.entry import Published
from tablesurvey.reports.quarto import QuartoFailed
from tablesurvey.reports.text import count
from tablesurvey.tasks.outcomes import InputError

# The first of these that a run has names its state, if it is one of the first two.
TAGS = ("alarm", "unchanged", "repaired")


class RunLabel:
    """Names the current run after its subject, unless someone has given it a name."""

    def __init__(self, subject: str) -> None:
        name = _flow_run().name
        # A run that is tried again still has the name that its last attempt gave it.
        is_ours = re.fullmatch(rf"{re.escape(subject)}(-\w+)?( v\d+)?(: .*)?", name)
        self._renames = _is_random(name) or bool(is_ours and _flow_run().run_count > 1)
        self.show(subject)

    def show(self, name: str, tags: Sequence[str] = ()) -> None:
        context, run = FlowRunContext.get(), _flow_run()
        assert context
        run.name = name if self._renames else run.name
        run.tags = [*tags, *(tag for tag in run.tags if tag not in TAGS)]
        context.client.update_flow_run(run.id, name=run.name, tags=run.tags)

    def completed(self, result: object, headline: str, tags: Sequence[str]) -> State:
        self.show(headline, tags)
        name = next((tag.capitalize() for tag in TAGS[:2] if tag in tags), "Completed")
        return Completed(name=name, message=headline, data=result)


def surveyed(label: RunLabel, published: Published, link: str | None) -> State:
    """Log the report's link, each alarm that stands, and the findings."""
    alarms = [alarm["text"] for alarm in published.alarms]
    still_open, repaired = _earlier_alarms(published)
    notes = {
        "unchanged": not published.is_new and "unchanged",
        "repaired": repaired and not (published.unchanged or alarms) and "repaired",
        "alarm": alarms and count(len(alarms), "alarm"),
    }
    said = {tag: note for tag, note in notes.items() if isinstance(note, str)}
    headline = f"{published.name} v{published.version}"
    headline += f": {', '.join(said.values())}" if said else ""

    log = get_run_logger()
    log.info(_plain(f"{headline}. Report: {link or published.report}"))
    for alarm in alarms:
        log.warning(_plain(f"{'Alarm' if published.is_new else 'Standing alarm'}: {alarm}"))
    if still_open:
        log.warning(f"The alarms of {', '.join(still_open)} have not cleared.")
    if "repaired" in said:
        log.info(f"The alarms of {', '.join(repaired)} have cleared.")
    findings = (f for f in published.document["findings"] if not any(a in f for a in alarms))
    log.info("\n".join(["Findings:", *(f"• {_plain(finding)}" for finding in findings)]))
    return label.completed(published, headline, list(said))


def failed(error: Exception) -> State:
    """Log the cause, with a traceback only if it is a defect. The state raises it to a caller."""
    is_expected = isinstance(error, InputError | OSError | QuartoFailed | FailedRun)
    cause = str(error) if is_expected else f"{type(error).__name__}: {error}"
    get_run_logger().error(cause, exc_info=None if is_expected else error)
    EXPLAINED.add(str(_flow_run().id))
    return Failed(message=cause, data=error)


def _earlier_alarms(published: Published) -> tuple[list[str], list[str]]:
    """The earlier versions whose alarms are still open, and those that this one repairs."""
    dataset = Dataset.of(published)
    surveys = dataset.up_to(published.folder.relative_to(dataset.folder).as_posix())
    entries = [entry for entry in dataset.entries() if entry.folder in surveys]
    # Standings start afresh at a version without alarms, so the ones before it need not be read.
    start = max((i for i, entry in enumerate(entries[:-1]) if not entry.alarms), default=0)
    doubted = entries[start:]
    if not any(entry.alarms for entry in doubted[:-1]):
        return [], []
    from tablesurvey.flows.store.history import read_events

    events = read_events(dataset, doubted)[:-1]

    def labels(standing: str) -> list[str]:
        return [e.record.label for e in events if e.standing == standing and e.entry.alarms]

    is_repair = bool(events) and events[-1].standing == "repaired"
    return labels("open"), labels("repaired") if is_repair else []


def _plain(text: str) -> str:
    """Control characters in a table's text would command the log's viewer."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _flow_run() -> FlowRun:
    context = FlowRunContext.get()
    assert context and context.flow_run
    return context.flow_run


def _is_random(name: str) -> bool:
    """Prefect does not record who named a run. Its own names are an adjective and an animal."""
    first, _, second = name.partition("-")
    return first.isalpha() and second in _animals()


@cache
def _animals() -> set[str]:
    lists = Path(str(resources.files("coolname") / "data")).glob("animal*.txt")
    return {word for file in lists for word in file.read_text().splitlines() if word}
