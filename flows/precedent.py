"""Finding how the previous version of a source was read, before the new one is."""

from functools import partial
from typing import TYPE_CHECKING

from tablesurvey.flows.ingesting import Recall
from tablesurvey.flows.store.dataset import Dataset
from tablesurvey.flows.store.workspace import Workspace
from tablesurvey.tasks.ingest import Fetched, Precedent
from tablesurvey.tasks.outcomes import InputError

if TYPE_CHECKING:
    from tablesurvey.flows.store.outputs import Outputs


def precedent_of(outputs: "Outputs") -> Precedent:
    # The columns of entities are not the source's, and show nothing of how that was read.
    columns = () if outputs.roll_up else outputs.columns
    return Precedent.of(columns, outputs.options, outputs.digest.empty_columns)


def recalling(workspace: Workspace, name: str | None) -> Recall:
    return partial(_recall, workspace, name)


def _recall(workspace: Workspace, name: str | None, fetched: Fetched) -> Precedent | None:
    """Bytes that were surveyed before follow the version before theirs, and so read alike again."""
    try:
        dataset = _dataset_of(workspace, name, fetched)
        if dataset is None:
            return None
        entries = dataset.entries()
        own = [e.version for e in entries if e.fingerprint.startswith(fetched.fingerprint)]
        earlier = [entry for entry in entries if not own or entry.version < own[0]]
        if not earlier:
            return None
        from tablesurvey.flows.store.outputs import load  # It imports the analysis.

        # A broken file must not teach the reader how the next one is written.
        accepted = dataset.accepted()
        sound = [entry for entry in earlier if not entry.alarms or entry.folder in accepted]
        return precedent_of(load(dataset.path((sound or earlier)[-1])))
    except (InputError, OSError):
        return None  # A new dataset, or damage, which is reported when the version is claimed.


def _dataset_of(workspace: Workspace, name: str | None, fetched: Fetched) -> Dataset | None:
    """The one that `Workspace.claim` will give, without waiting for its lock."""
    if name is not None:
        return workspace.dataset(name)
    origins, stem = set(workspace.origins(fetched.origin)), fetched.stem
    namesakes = (d for d in workspace.datasets() if f"{d.name}-".startswith(f"{stem}-"))
    return next((d for d in namesakes if origins & {*d.history().origins}), None)
