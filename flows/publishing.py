"""The wiring around the analysis that makes it a stored version of a dataset."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tablesurvey.flows.cache import code_version, key_of
from tablesurvey.flows.executor import Step, Submit, Unkeyed
from tablesurvey.flows.ingesting import Ingested, Scratch
from tablesurvey.flows.settings import Settings
from tablesurvey.flows.store.assets import SHARED, link_shared
from tablesurvey.flows.store.attempts import now
from tablesurvey.flows.store.dataset import Dataset
from tablesurvey.flows.store.entry import Entry, Published, entry_for
from tablesurvey.flows.store.history import readable, stored_baseline
from tablesurvey.flows.store.integrity import verify
from tablesurvey.flows.store.outputs import BASELINE_FILES, Outputs, save
from tablesurvey.flows.store.provenance import Provenance, save_provenance
from tablesurvey.flows.store.workspace import Workspace
from tablesurvey.flows.wiring import analyse, heading_for
from tablesurvey.reports.index.pages import with_links
from tablesurvey.reports.quarto import Quarto, Standby
from tablesurvey.reports.render import render
from tablesurvey.tasks.drift import Baseline
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.ingest import Precedent

ReportFiles = dict[str, bytes]  # by path within the survey's folder


@dataclass(frozen=True)
class Version:
    """The place in a workspace that a source's content takes."""

    workspace: Workspace
    dataset: Dataset
    number: int
    digest: str
    fingerprint: str
    origin: str | None
    earlier: tuple[Entry, ...]  # the history that it is judged by, oldest first
    pinned: bool  # the last of those is the baseline, sound or not
    precedent: Precedent | None = None

    @property
    def is_new(self) -> bool:
        return all(entry.version != self.number for entry in self.dataset.entries())


@contextmanager
def claim_version(
    workspace: Workspace, ingested: Ingested, settings: Settings, announce: Callable[[str], None]
) -> Iterator[Version]:
    """No other run can add a version to the dataset until this one leaves."""
    fetched, reading = ingested.fetched.result(), ingested.reading.result()
    digest, fingerprint = reading.table.digest, fetched.fingerprint
    if reading.other_table:  # It is other content, in the same bytes.
        fingerprint += f"#{settings.skip_rows}"
    with workspace.claim(settings.name, fetched.stem, fetched.origin, announce) as dataset:
        number = dataset.number(digest, fingerprint)
        surveys = dataset.before(number, settings.chosen())
        if pinned := settings.baseline:
            own = pinned.lower().removeprefix("v") == str(number)
            wanted = None if own else dataset.find(pinned)
            alike = [s for s in surveys if wanted and s.startswith(f"v{wanted.version}/")]
            surveys = dataset.up_to(alike[0] if alike else wanted.folder) if wanted else []
            if surveys:
                verify(dataset.folder / surveys[-1], BASELINE_FILES)
        yield Version(
            workspace,
            dataset,
            number,
            digest,
            fingerprint,
            fetched.origin,
            readable(dataset, surveys, announce),
            bool(pinned),
            reading.precedent,
        )


def survey_version(
    submit: Submit,
    ingested: Ingested,
    version: Version,
    settings: Settings,
    scratch: Scratch,
    quarto: Quarto | Standby,
) -> Published:
    baseline = submit(Step("profile", open_baseline, identify=_baseline_content), Unkeyed(version))
    heading = heading_for(version.dataset.name, version.number, settings)
    analysed = analyse(submit, ingested, settings, heading, baseline)
    report = submit(
        Step("render", render_report),
        analysed.findings,
        settings.pdf,
        Unkeyed(quarto),
        Unkeyed(scratch.passing),
    )
    step = Step("render", publish, identify=repr)
    return submit(step, Unkeyed(version), settings, analysed.outputs, report).result()


def open_baseline(version: Version) -> Baseline | None:
    baseline = stored_baseline(version.dataset, version.earlier, version.pinned)
    if baseline is None or baseline.identities is None:
        return baseline
    # Versions since the baseline have used up ids of their own.
    earlier = (e for e in version.dataset.entries() if e.version < version.number)
    used = (cluster.id + 1 for e in earlier for cluster in e.clusters)
    next_id = max(baseline.identities.next_id, *used, 0)
    return replace(baseline, identities=replace(baseline.identities, next_id=next_id))


def _baseline_content(baseline: Baseline) -> object:
    arrays = baseline.model.to_arrays().values() if baseline.model else ()
    return replace(baseline, model=None), [a.tobytes() for a in arrays]


def render_report(
    findings: Findings, pdf: bool, quarto: Quarto | Standby, scratch: Path
) -> ReportFiles:
    with tempfile.TemporaryDirectory(prefix="report-", dir=scratch) as name:
        folder = Path(name)
        render(findings, folder, quarto, pdf)
        files = sorted(file for file in folder.rglob("*") if file.is_file())
        return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def publish(
    version: Version, settings: Settings, outputs: Outputs, report: ReportFiles
) -> Published:
    """Each set of settings, code and history has a folder of its own within the version."""
    followed = version.dataset.before(version.number, settings.chosen())
    key = key_of(code_version(), settings.chosen(), followed, version.digest, outputs.document)
    entry = entry_for(
        outputs.document,
        folder=f"v{version.number}/{key[:10]}",
        version=version.number,
        digest=version.digest,
        fingerprint=version.fingerprint,
        created=now(),
    )

    def fill(folder: Path) -> None:
        page = with_links(report["report.html"], entry.folder, not followed, entry.private)
        for name, content in (report | {"report.html": page}).items():
            (folder / name).parent.mkdir(exist_ok=True)
            if name in SHARED:
                link_shared(content, folder / name, version.workspace.root)
            else:
                (folder / name).write_bytes(content)
        save(outputs, folder)
        save_provenance(
            Provenance(version.origin, version.digest, settings, version.precedent), folder
        )

    dataset, workspace = version.dataset, version.workspace
    unchanged = any(last.startswith(f"v{version.number}/") for last in dataset.surveys()[-1:])
    is_new = dataset.publish(entry, workspace.origins(version.origin), fill)
    published = Published(
        dataset.name, version.number, dataset.path(entry), is_new, outputs.document
    )
    return replace(published, accepted=entry.folder in dataset.accepted(), unchanged=unchanged)
