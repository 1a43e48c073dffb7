"""A run's log: sent whole, and without the routine lines that would bury the findings."""

import logging

from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker

FLOWS = ("survey", "compare-variants", "survey-datasets")
# What Prefect logs of every task and run. The graph shows it, and a flow logs its own failure.
ROUTINE = ("Beginning flow run", "Beginning subflow run", "Finished in state", "Task run failed")
# After one task has failed, each that had not begun would be an error of its own.
CALLED_OFF = "Task run cancelled by the task runner"
RERAISED = "Engine execution exited with unexpected exception"

SEND_SECONDS = 15

# The ids of this process's runs whose cause of failure has been logged.
EXPLAINED: set[str] = set()


def _is_news(record: logging.LogRecord) -> bool:
    """Other flows of this process keep their whole log, as do ours at the level DEBUG."""
    if logging.getLogger(record.name).isEnabledFor(logging.DEBUG):
        return True
    message = str(record.msg)
    if message == RERAISED:
        return getattr(record, "flow_run_id", None) not in EXPLAINED
    is_routine = message.startswith(ROUTINE) or CALLED_OFF in message
    return not (is_routine and getattr(record, "flow_name", None) in FLOWS)


def quieten() -> None:
    """Called in each process that runs a flow or a task."""
    for name in ("prefect.flow_runs", "prefect.task_runs"):
        logging.getLogger(name).addFilter(_is_news)


def send_queued() -> None:
    """Before an embedded server is stopped: it stores what it has been sent as it ends."""
    EventsWorker.drain_all(timeout=SEND_SECONDS)  # Tasks reach the history as events.
    APILogWorker.drain_all(timeout=SEND_SECONDS)
