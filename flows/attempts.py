"""Recording how each run ended, so that the index pages can show a failing or stale source."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from tablesurvey.flows.settings import Settings
from tablesurvey.flows.store.attempts import now
from tablesurvey.flows.store.dataset import Dataset
from tablesurvey.flows.store.entry import Published
from tablesurvey.flows.store.workspace import Workspace
from tablesurvey.reports.index.facts import Attempt
from tablesurvey.tasks.ingest.sources.fetching import origin_of
from tablesurvey.tasks.ingest.sources.paths import stem_of
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.urls import split_password

LONGEST_ERROR = 500  # characters


def recorded(
    run: Callable[[], Published],
    workspace: Workspace,
    source: object,
    settings: Settings,
    due: datetime | None = None,
) -> Published:
    """Run a survey, keep how it ended, and write the index pages. `due` is the next run's time."""
    with recording_failure(workspace, source, settings, due):
        published = run()
    at = now()
    attempt = Attempt("unchanged" if published.unchanged else "new", at, at, published.version)
    dataset = Dataset.of(published)
    workspace.record(dataset, attempt, due, only_checked=not published.is_new)
    return published


@contextmanager
def recording_failure(
    workspace: Workspace, source: object, settings: Settings, due: datetime | None = None
) -> Iterator[None]:
    """Record an error with the source's dataset, and raise it. `due` is a schedule's next run."""
    try:
        yield
    except Exception as error:
        # The cause may be the workspace itself, and must not be hidden by a second error.
        with suppress(InputError, OSError):
            if dataset := _dataset_of(workspace, source, settings, scheduled=due is not None):
                cause = str(error).strip().partition("\n")[0] or type(error).__name__
                told = None if settings.private else cause[:LONGEST_ERROR]
                at = now()
                workspace.record(dataset, Attempt("failed", at, at, error=told), due)
        raise


def _dataset_of(
    workspace: Workspace, source: object, settings: Settings, scheduled: bool
) -> Dataset | None:
    """A mistyped path makes no dataset, but a schedule that has never succeeded does."""
    if settings.name is not None:
        dataset = workspace.named(settings.name)
        return dataset if scheduled or dataset.folder.is_dir() else None
    if not isinstance(source, str | os.PathLike):
        return None
    text = split_password(os.fspath(source))[0]
    origins = {*workspace.origins(origin_of(text, settings.part(ReadOptions)))}
    fed = [dataset for dataset in workspace.datasets() if origins & {*dataset.history().origins}]
    own = workspace.named(settings.table or stem_of(text))
    if fed:
        return next((dataset for dataset in fed if dataset.folder == own.folder), fed[0])
    return own if scheduled and not own.surveys() else None
