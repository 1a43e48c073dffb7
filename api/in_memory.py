"""A survey that no workspace stores."""

import dataclasses

from tablesurvey.flows.executor import Progress
from tablesurvey.flows.ingesting import Scratch, read_source
from tablesurvey.flows.pool import step_pool
from tablesurvey.flows.precedent import precedent_of
from tablesurvey.flows.settings import Settings
from tablesurvey.flows.store.history import baseline_after
from tablesurvey.flows.store.provenance import Provenance
from tablesurvey.flows.wiring import analyse, heading_for
from tablesurvey.flows.worker import forked_worker
from tablesurvey.results import Survey
from tablesurvey.tasks.drift import Baseline
from tablesurvey.tasks.ingest import Precedent
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.scratch import ScratchFolder


def following(previous: object) -> tuple[Baseline | None, Precedent | None]:
    if previous is None:
        return None, None
    if not isinstance(previous, Survey):
        raise InputError("previous must be a Survey. Use tablesurvey.compare for two sources.")
    baseline = baseline_after(previous.outputs, previous.label, pinned=False)
    return baseline, precedent_of(previous.outputs)


def survey_in_memory(
    source: object,
    settings: Settings,
    baseline: Baseline | None = None,
    precedent: Precedent | None = None,
) -> Survey:
    # A table too large for memory is scanned from here for as long as the Survey lives.
    folder = ScratchFolder()
    scratch = Scratch(folder.path)
    with forked_worker() as worker, step_pool(Progress(), worker) as submit:
        ingested = read_source(submit, source, settings, scratch, lambda _: precedent)
        fetched = ingested.fetched.result()
        heading = heading_for(settings.name or fetched.stem, None, settings)
        analysed = analyse(submit, ingested, settings, heading, baseline)
        outputs, table = analysed.outputs.result(), analysed.table.result()
    if not table.roll_up:
        table = dataclasses.replace(table, columns=ingested.reading.result().table.columns)
    provenance = Provenance(fetched.origin, table.digest, settings, precedent)
    outputs = dataclasses.replace(outputs, earlier=baseline)
    return Survey(outputs, provenance, analysed.findings.result(), table, folder, source)
