"""Compare a version with an earlier one."""

from dataclasses import replace

import numpy as np

from tablesurvey.tasks.drift.baseline import Baseline
from tablesurvey.tasks.drift.breakdowns import measure
from tablesurvey.tasks.drift.cluster_moves import (
    Outcome,
    add_clusters,
    follow_clusters,
    list_clusters,
)
from tablesurvey.tasks.drift.digest import Digest
from tablesurvey.tasks.drift.digesting import digest_values
from tablesurvey.tasks.drift.entries import Change, Changes
from tablesurvey.tasks.drift.explaining import (
    explain_gaps,
    explain_misfits,
    explain_repeats,
    many_misfits,
)
from tablesurvey.tasks.drift.faults import Inspection, inspect
from tablesurvey.tasks.drift.judging import judge_columns
from tablesurvey.tasks.drift.recalling import assign_old, can_undo
from tablesurvey.tasks.drift.repeats import find_repeats
from tablesurvey.tasks.drift.results import Gaps, Renamed, Repeated, RowCount
from tablesurvey.tasks.drift.schema import find_schema_changes, match_columns
from tablesurvey.tasks.drift.selecting import mark_copies, select_rows
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.sample import Sample, draw_sample
from tablesurvey.tasks.table import Table
from tablesurvey.tasks.tracking.results import Identities

# A version with this many times more or fewer rows gets a note.
ROW_COUNT_RATIO = 1.5
MIN_ROW_COUNT_CHANGE = 20
# Each rule takes a search and a pass over the table.
MAX_GAP_RULES = 3


def compare_without_rows(old: Digest, new: Digest, label: str) -> Changes:
    names = match_columns(old, new)
    repeated = find_repeats(old, new)
    entries = [
        *find_schema_changes(old, new, names),
        *([repeated] if repeated else _row_count(old, new)),
        *judge_columns(old, new, inspect(old, new, names)),
    ]
    disturbed = any(_disturbs(entry, grew=False) for entry in entries)
    outcome = Outcome() if disturbed else follow_clusters(old, new, None)
    return _gather(label, old, new, add_clusters(entries, outcome, None))


def compare_with_rows(
    table: Table,
    sample: Sample,
    digest: Digest,
    identities: Identities | Skipped,
    baseline: Baseline,
    private: bool,
) -> Changes:
    old = baseline.digest
    names = match_columns(old, digest)
    entries = find_schema_changes(old, digest, names)

    copies = None
    if repeated := find_repeats(old, digest):
        copies, twice = mark_copies(table, repeated)
        entries.append(explain_repeats(repeated, table, twice, private))
    chosen = select_rows(table, old, names, copies)
    entries += [chosen.grew] if chosen.grew else [] if repeated else _row_count(old, digest)

    judged = digest
    if chosen.table is not table:
        sample = draw_sample(chosen.table)
        judged = digest_values(chosen.table, sample, scale=chosen.scale)
    inspection = inspect(old, judged, names)
    judged, unfit = _by_old_clusters(sample, judged, baseline, inspection)
    misfits = None
    if unfit:
        _, rows = assign_old(chosen.table, baseline, inspection)
        misfits = explain_misfits(chosen.table, rows, chosen.scale, digest.total, private)
    entries += _with_gap_rules(judge_columns(old, judged, inspection), chosen.table, private)

    outcome = _follow(baseline, digest, identities, entries, bool(chosen.grew), unfit)
    return _gather(baseline.label, old, digest, add_clusters(entries, outcome, misfits))


def _by_old_clusters(
    sample: Sample, digest: Digest, baseline: Baseline, inspection: Inspection
) -> tuple[Digest, bool]:
    """The digest broken down by the old clusters, and whether many rows fit none of them."""
    if baseline.model is None or baseline.identities is None:
        return digest, False
    old = baseline.digest
    ids, misfits = assign_old(sample.as_table(), baseline, inspection)

    # A version without clear clusters has all its rows under the id 0.
    clear = any(b.column is None and b.values != ("0",) for b in old.breakdowns)
    by_cluster = measure(sample, digest.columns).by_cluster(np.where(misfits, -1, ids * clear))
    by_columns = tuple(b for b in digest.breakdowns if b.column is not None)
    digest = replace(digest, breakdowns=(*by_columns, by_cluster), lineage=old.lineage)
    return digest, many_misfits(misfits, digest.n_effective, baseline)


def _with_gap_rules(entries: list[Change], table: Table, private: bool) -> list[Change]:
    unplaced = [e for e in entries if isinstance(e, Gaps) and e.severity == "alarm" and not e.where]
    return [
        explain_gaps(entry, table, private)
        if isinstance(entry, Gaps) and entry in unplaced[:MAX_GAP_RULES]
        else entry
        for entry in entries
    ]


def _follow(
    baseline: Baseline,
    digest: Digest,
    identities: Identities | Skipped,
    entries: list[Change],
    grew: bool,
    has_misfits: bool,
) -> Outcome:
    """What became of the clusters, less what a fault in the data would have done to them."""
    if isinstance(identities, Skipped) or baseline.model is None:
        return Outcome()
    sources = {cluster.id: dict(cluster.sources) for cluster in identities.clusters}
    outcome = follow_clusters(baseline.digest, digest, sources)
    used = {code.name for code in baseline.model.encoder.codes}
    if any(
        _disturbs(entry, grew) and (isinstance(entry, Repeated) or used & set(entry.variables))
        for entry in entries
    ):
        return Outcome(appeared=outcome.appeared if has_misfits else ())
    alarmed = any(entry.severity == "alarm" for entry in entries)
    return replace(outcome, regrouped=None) if alarmed else outcome


def _disturbs(entry: Change, grew: bool) -> bool:
    """Whether the entry is a fault that moves rows between clusters."""
    harmless = isinstance(entry, Renamed) or (can_undo(entry) and not grew)
    return entry.severity == "alarm" and not harmless


def _row_count(old: Digest, new: Digest) -> list[Change]:
    fewer, more = sorted((old.n_rows, new.n_rows))
    notable = more >= max(ROW_COUNT_RATIO * fewer, fewer + MIN_ROW_COUNT_CHANGE)
    return [RowCount("note", (), old.n_rows, new.n_rows)] if notable else []


def _gather(label: str, old: Digest, new: Digest, entries: list[Change]) -> Changes:
    ordered = sorted(entries, key=lambda entry: entry.severity)
    return Changes(label, tuple(ordered), old.n_rows, new.n_rows, list_clusters(old, new))
