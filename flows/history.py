"""Let an embedded server record a run whole before it is stopped."""

import time
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker

WAIT_SECONDS = 15


def await_history(flow_run_id: UUID) -> None:
    """Tasks reach the history as events, which queue first here and then in the server."""
    EventsWorker.drain_all(timeout=WAIT_SECONDS)
    APILogWorker.drain_all(timeout=WAIT_SECONDS)
    of_run = FlowRunFilter(id=FlowRunFilterId(any_=[flow_run_id]))
    deadline = time.monotonic() + WAIT_SECONDS
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            states = {task.state_name for task in client.read_task_runs(flow_run_filter=of_run)}
            if states and not states & {"Pending", "Running"}:
                return
            time.sleep(0.1)
