"""When a schedule is due again, by which the index pages know that it has stopped."""

from contextlib import suppress
from datetime import UTC, datetime

from httpx import HTTPError
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.sorting import FlowRunSort
from prefect.context import FlowRunContext

from tablesurvey.flows.store.attempts import now


def next_scheduled_run() -> datetime | None:
    """Within a flow: when its deployment is to run next, if it has a schedule."""

    context = FlowRunContext.get()
    if not (context and context.flow_run and context.flow_run.deployment_id):
        return None
    wanted = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": [context.flow_run.deployment_id]},
            "state": {"type": {"any_": ["SCHEDULED"]}},
            "expected_start_time": {"after_": now()},
        }
    )
    with suppress(HTTPError), get_client(sync_client=True) as client:
        soonest = FlowRunSort.EXPECTED_START_TIME_ASC
        for run in client.read_flow_runs(flow_run_filter=wanted, sort=soonest, limit=1):
            start = run.expected_start_time
            return start and datetime.fromtimestamp(round(start.timestamp()), UTC)
    return None
