"""Run a survey's steps without Prefect: no server and no cache."""

from tablesurvey.flows.attempts import recorded
from tablesurvey.flows.executor import Progress
from tablesurvey.flows.ingesting import Scratch, read_source
from tablesurvey.flows.pool import step_pool
from tablesurvey.flows.precedent import recalling
from tablesurvey.flows.publishing import claim_version, survey_version
from tablesurvey.flows.settings import Settings
from tablesurvey.flows.store.entry import Published
from tablesurvey.flows.store.workspace import Workspace
from tablesurvey.flows.worker import forked_worker
from tablesurvey.reports.quarto import Quarto, Standby


def survey_directly(
    source: object,
    workspace: Workspace,
    settings: Settings,
    quarto: Quarto | Standby,
    progress: Progress,
) -> Published:
    """Survey a source and store it as a version, as the survey flow does."""

    def run() -> Published:
        with (
            forked_worker() as worker,
            workspace.cache.run_folder() as passing,
            step_pool(progress, worker) as submit,
        ):
            scratch, recall = Scratch(passing), recalling(workspace, settings.name)
            ingested = read_source(submit, source, settings, scratch, recall)
            with claim_version(workspace, ingested, settings, progress.note) as version:
                return survey_version(submit, ingested, version, settings, scratch, quarto)

    return recorded(run, workspace, source, settings)
