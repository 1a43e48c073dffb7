"""Clusters that grew, shrank, appeared or vanished, as against those that were only cut anew."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from tablesurvey.tasks.drift.digest import Digest
from tablesurvey.tasks.drift.entries import Change, ClusterMove
from tablesurvey.tasks.drift.evidence import LIKELY, SURE
from tablesurvey.tasks.drift.results import Appeared, Mix, Regrouped, Resized, Vanished
from tablesurvey.tasks.stats.significance import cohens_h, g_test

# From 20% to 24%, or from 2% to 3.6%.
MIN_EFFECT = 0.1
# A cluster has vanished if its old model finds less than this of its share.
VANISHED_SHARE = 0.25

# For each new cluster's id, the share of all rows that it has from each old cluster's id.
Sources = Mapping[int, Mapping[int, float]]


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
class Outcome:
    appeared: tuple[ClusterMove, ...] = ()
    vanished: tuple[ClusterMove, ...] = ()
    resized: tuple[ClusterMove, ...] = ()
    regrouped: Regrouped | None = None


def follow_clusters(old: Digest, new: Digest, sources: Sources | None) -> Outcome:
    """Without `sources`, only the ids tell what became of each cluster."""
    moves = {move.cluster.id: move for move in list_clusters(old, new)}
    if not moves:
        return Outcome()
    if sources is None:
        sources = {i: {i: m.share_after} if m.share_before else {} for i, m in moves.items()}

    def z(before: float, after: float) -> float:
        return g_test(before, old.n_effective, after, min(new.n_effective, new.n_sampled))

    recalled = _totals(sources)
    appeared, splits = [], []
    for i, move in moves.items():
        if move.share_before or not move.share_after:
            continue
        source = max(sources[i], key=lambda j: sources[i][j], default=None)
        if source not in moves or sum(sources[i].values()) < move.share_after / 2:
            # Rows like these may have been there before, too few to be a cluster.
            unfit = move.share_after - sum(sources[i].values())
            appeared += [move] if z(min(old.misfit_share, unfit), unfit) >= LIKELY else []
            continue
        # New rows that lie near an old cluster swell it, where a split leaves it as large.
        was, now = moves[source].share_before, recalled[source]
        if now - was >= move.share_after * (1 - was) / 2 and z(was, now) >= SURE:
            appeared.append(move)
        else:
            splits.append((move.cluster, moves[source].cluster))

    vanished, merges = [], []
    for i, move in moves.items():
        if move.share_after or not move.share_before:
            continue
        if recalled[i] >= VANISHED_SHARE * move.share_before:
            heir = max(sources, key=lambda j: sources[j].get(i, 0))
            merges.append((move.cluster, moves[heir].cluster))
        elif z(move.share_before, recalled[i]) >= LIKELY:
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
            if agree and z(was, now) >= SURE and cohens_h(was, now) >= MIN_EFFECT:
                resized.append(move)
    regrouped = Regrouped("note", (), tuple(splits), tuple(merges)) if splits or merges else None
    return Outcome(tuple(appeared), tuple(vanished), tuple(resized), regrouped)


def _totals(sources: Sources) -> defaultdict[int, float]:
    totals: defaultdict[int, float] = defaultdict(float)
    for shares in sources.values():
        for old_id, share in shares.items():
            totals[old_id] += share
    return totals


def add_clusters(entries: list[Change], outcome: Outcome, misfits: Appeared | None) -> list[Change]:
    """The entries with those on clusters, each joined to the change of mix that it amounts to."""
    mix = next((e for e in entries if isinstance(e, Mix) and e.by is None), None)
    entries = [entry for entry in entries if entry is not mix]
    explained = mix.explained if mix else ()
    found: list[Change] = []
    if misfits or outcome.appeared:
        entry = misfits or Appeared("note", (), (), 0, 0, None)
        variables = tuple(dict.fromkeys(entry.variables + explained))
        found.append(
            replace(entry, variables=variables, clusters=outcome.appeared, explained=explained)
        )
        explained = ()
    if outcome.vanished:
        found.append(Vanished("note", explained, outcome.vanished))
        explained = ()

    by_column = next((entry for entry in entries if isinstance(entry, Mix)), None)
    if explained:
        found.append(Mix("note", explained, None, (), explained, outcome.resized))
    elif by_column:
        entries[entries.index(by_column)] = replace(by_column, clusters=outcome.resized)
    elif outcome.resized:
        found.append(Resized("note", (), outcome.resized))
    return [*found, *entries, *([outcome.regrouped] if outcome.regrouped else [])]
