"""The baseline's clusters: which of them new rows fall in, and what became of each."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tablesurvey.tasks.drift.changes import Change, ClusterMove, Diagnosis
from tablesurvey.tasks.drift.digest import Baseline, Digest
from tablesurvey.tasks.drift.pairs import LARGE, LIKELY_Z, NEARLY_ALL, NOTABLE, SURE_Z, ColumnPair
from tablesurvey.tasks.drift.results import (
    Appeared,
    BrokenRule,
    Duplicated,
    Grew,
    MixShift,
    Recoded,
    Regrouped,
    Renamed,
    Resized,
    Swapped,
    UnitChange,
    Vanished,
)
from tablesurvey.tasks.prepare import NumberCode
from tablesurvey.tasks.stats.significance import cohens_h, g_test
from tablesurvey.tasks.table import Column, Kind, Table
from tablesurvey.tasks.tracking import Identities

# Misfits are reported if they are this common, and so many times as common as they were.
MIN_MISFIT_SHARE, MIN_MISFIT_RATIO = 0.002, 3
# For each new cluster's id, the share of all rows that it has from each old cluster's id.
Sources = Mapping[int, Mapping[int, float]]


def assign_to_baseline(
    table: Table, baseline: Baseline, pairs: list[ColumnPair], faults: list[Change]
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest old cluster (-1 with nothing to go on), and whether it is too far off.

    Only the columns in `pairs` are read. A fault is undone where it can be; otherwise its column
    is left out, so that it moves no row.
    """
    assert baseline.model is not None
    assert baseline.identities is not None
    by_old_name = {pair.old.column.name: pair for pair in pairs}
    columns, cells = [], []
    for place, code in enumerate(baseline.model.encoder.codes):
        number = isinstance(code, NumberCode)
        dtype = pl.Float64() if number else pl.String()
        pair = by_old_name.get(code.name)
        restored = _restore(table, pair, faults, number) if pair else None
        blank = pl.repeat(None, pl.len(), dtype=dtype)
        kind: Kind = "number" if number else "category"
        columns.append(Column(f"m{place}", code.name, code.name, kind, dtype))
        cells.append((blank if restored is None else restored).alias(columns[-1].key))
    rows = Table(tuple(columns), table.n_rows, "", table.scan().with_columns(cells))
    leaves, fits = baseline.model.assign(rows)
    return baseline.identities.ids(leaves), ~fits & (leaves >= 0)


def steady_columns(
    baseline: Baseline, pairs: list[ColumnPair], sound: list[ColumnPair], faults: list[Change]
) -> list[ColumnPair]:
    """The model's columns, less those that would take every new row out of its cluster."""
    names = _model_columns(baseline)
    used = [pair for pair in pairs if pair.old.column.name in names]
    away = [p for p in used if p in sound and p.measured and p.ks_distance >= 1 - LARGE]
    left_out = away if 2 * len(away) <= len(used) else []
    swapped = {name for fault in faults if isinstance(fault, Swapped) for name in fault.variables}
    return [p for p in used if p not in left_out and (p.name in swapped or not _moves_on(p))]


def _model_columns(baseline: Baseline) -> set[str]:
    return {code.name for code in baseline.model.encoder.codes} if baseline.model else set()


def release_misfits(ids: np.ndarray, misfits: np.ndarray, old: Digest) -> np.ndarray:
    """The ids with -1 for the rows that fit no old cluster, if those may found a new one."""
    # If nearly no row fits, everything has moved, and the nearest old cluster is the best guess.
    may_be_cluster = 2 * old.misfit_share < misfits.mean() <= NEARLY_ALL
    return np.where(misfits, -1, ids) if may_be_cluster else ids


def many_misfits(misfits: np.ndarray, n_effective: float, baseline: Baseline) -> bool:
    """Whether more sampled rows fit no old cluster than the old version's own rows would."""
    old, share = baseline.digest, float(misfits.mean())
    # Limits drawn around a few rows are broken by one new row in about as many.
    usual = old.misfit_share + 1 / old.n_effective
    sure = g_test(usual, old.n_effective, share, min(n_effective, len(misfits))) >= SURE_Z
    return sure and share >= max(MIN_MISFIT_SHARE, MIN_MISFIT_RATIO * usual)


def _can_undo(fault: Change) -> bool:
    return isinstance(fault, Recoded | Swapped) or (
        isinstance(fault, UnitChange) and fault.share == 1
    )


def _restore(table: Table, pair: ColumnPair, faults: list[Change], number: bool) -> pl.Expr | None:
    """The column as the old model knew it, or None if it cannot be had."""
    fault = next((f for f in faults if pair.name in _subjects(f)), None)
    column = table.column(pair.name)
    retyped = pair.old.column.storage != pair.new.column.storage
    if isinstance(fault, Swapped):
        column = table.column(next(name for name in fault.variables if name != pair.name))
    elif retyped or (fault and not _can_undo(fault)):
        return None
    if isinstance(fault, UnitChange):
        return (column.as_float() - fault.offset) / fault.factor
    if number:
        return column.as_float()
    text = pl.col(column.key).cast(pl.String)
    if isinstance(fault, Recoded):
        return text.replace({gained.value: lost.value for lost, gained in fault.pairs})
    return text


def _subjects(fault: Change) -> tuple[str, ...]:
    """The columns that a fault is in, without one that only marks its rows."""
    if isinstance(fault, UnitChange):
        return tuple(drift.name for drift in fault.drifts)
    return fault.variables


def _moves_on(pair: ColumnPair) -> bool:
    """Whether the column is a date, a key or a batch's mark, which new rows are bound to leave."""
    marks = pair.calendar or pair.key or pair.old.column.n_distinct == 1
    return marks and pair.moved


def list_clusters(old: Digest, new: Digest) -> tuple[ClusterMove, ...]:
    """Every cluster of either version with its two shares, if their ids mean the same."""
    if not old.clusters or not new.clusters or old.lineage != new.lineage:
        return ()
    before, after = ({c.id: c.n_rows / d.total for c in d.clusters} for d in (old, new))
    clusters = {c.id: replace(c, n_rows=0) for c in old.clusters} | {c.id: c for c in new.clusters}
    return tuple(
        ClusterMove(clusters[i], before.get(i, 0), after.get(i, 0)) for i in sorted(clusters)
    )


@dataclass(frozen=True)
class ClusterFates:
    appeared: tuple[ClusterMove, ...] = ()
    vanished: tuple[ClusterMove, ...] = ()
    resized: tuple[ClusterMove, ...] = ()
    regrouped: Regrouped | None = None


def find_fates(
    baseline: Baseline, new: Digest, identities: Identities, diagnosis: Diagnosis
) -> ClusterFates:
    """What became of the clusters, less what a fault in the data would have done to them."""
    sources = {cluster.id: dict(cluster.sources) for cluster in identities.clusters}
    fates = follow_clusters(baseline.digest, new, sources)
    entries, used = diagnosis.entries, _model_columns(baseline)
    grew = any(isinstance(entry, Grew) for entry in entries)
    if any(
        moves_rows(entry, grew) and (isinstance(entry, Duplicated) or used & set(entry.variables))
        for entry in entries
    ):
        return ClusterFates(appeared=() if diagnosis.misfits is None else fates.appeared)
    alarmed = any(entry.severity == "alarm" for entry in entries)
    return replace(fates, regrouped=None) if alarmed else fates


def moves_rows(entry: Change, grew: bool) -> bool:
    """Whether the entry is a fault that moves rows between clusters."""
    harmless = isinstance(entry, Renamed | BrokenRule) or (_can_undo(entry) and not grew)
    return entry.severity == "alarm" and not harmless


def follow_clusters(old: Digest, new: Digest, sources: Sources | None) -> ClusterFates:
    """Without `sources`, only the ids tell what became of each cluster."""
    moves = {move.cluster.id: move for move in list_clusters(old, new)}
    if not moves:
        return ClusterFates()
    if sources is None:
        sources = {i: {i: m.share_after} if m.share_before else {} for i, m in moves.items()}

    def z(before: float, after: float) -> float:
        return g_test(before, old.n_effective, after, min(new.n_effective, new.n_sampled))

    predicted = _totals(sources)
    appeared, splits = [], []
    for i, move in moves.items():
        if move.share_before or not move.share_after:
            continue
        source = max(sources[i], key=lambda j: sources[i][j], default=None)
        if source not in moves or sum(sources[i].values()) < move.share_after / 2:
            # Rows like these may have been there before, too few to be a cluster.
            unfit = move.share_after - sum(sources[i].values())
            appeared += [move] if z(min(old.misfit_share, unfit), unfit) >= LIKELY_Z else []
            continue
        # New rows that lie near an old cluster swell it, where a split leaves it as large.
        was, now = moves[source].share_before, predicted[source]
        if now - was >= move.share_after * (1 - was) / 2 and z(was, now) >= SURE_Z:
            appeared.append(move)
        else:
            splits.append((move.cluster, moves[source].cluster))

    vanished, merges = [], []
    for i, move in moves.items():
        if move.share_after or not move.share_before:
            continue
        if predicted[i] >= LARGE * move.share_before:
            heir = max(sources, key=lambda j: sources[j].get(i, 0))
            merges.append((move.cluster, moves[heir].cluster))
        elif z(move.share_before, predicted[i]) >= LIKELY_Z:
            vanished.append(move)

    # Shares among the rows of the kinds that both versions have, by the old version's borders.
    kept = _totals({i: s for i, s in sources.items() if moves[i] not in appeared})
    old_total = 1 - sum(move.share_before for move in vanished)
    new_total = sum(kept.values())
    resized = []
    for i, move in moves.items():
        if move.share_before and move.share_after and new_total:
            was, now = move.share_before / old_total, kept[i] / new_total
            agree = (now - was) * (move.share_after - move.share_before) > 0
            if agree and z(was, now) >= SURE_Z and cohens_h(was, now) >= NOTABLE:
                resized.append(move)
    regrouped = Regrouped("note", (), tuple(splits), tuple(merges)) if splits or merges else None
    return ClusterFates(tuple(appeared), tuple(vanished), tuple(resized), regrouped)


def _totals(sources: Sources) -> defaultdict[int, float]:
    totals: defaultdict[int, float] = defaultdict(float)
    for shares in sources.values():
        for old_id, share in shares.items():
            totals[old_id] += share
    return totals


def add_clusters(
    entries: list[Change], fates: ClusterFates, misfits: Appeared | None
) -> list[Change]:
    """The entries with those on clusters, each joined to the change of mix that it amounts to."""
    mix = next((e for e in entries if isinstance(e, MixShift) and e.by is None), None)
    entries = [entry for entry in entries if entry is not mix]
    explained, size = (mix.explained, mix.size) if mix else ((), 0.0)
    found: list[Change] = []
    if misfits or fates.appeared:
        entry = misfits or Appeared("note", (), (), 0, 0, None)
        variables = tuple(dict.fromkeys(entry.variables + explained))
        share = max(entry.misfit_share, _moved(fates.appeared), size)
        grown = replace(entry, variables=variables, clusters=fates.appeared, explained=explained)
        found.append(replace(grown, size=share))
        explained = ()
    if fates.vanished:
        found.append(Vanished("note", explained, fates.vanished, size=_moved(fates.vanished)))
        explained = ()

    by_column = next((entry for entry in entries if isinstance(entry, MixShift)), None)
    if explained:
        found.append(MixShift("note", explained, None, (), explained, fates.resized, size=size))
    elif by_column:
        entries[entries.index(by_column)] = replace(by_column, clusters=fates.resized)
    elif fates.resized:
        found.append(Resized("note", (), fates.resized, size=_moved(fates.resized)))
    return [*found, *entries, *([fates.regrouped] if fates.regrouped else [])]


def _moved(moves: tuple[ClusterMove, ...]) -> float:
    return max((abs(move.share_after - move.share_before) for move in moves), default=0)
