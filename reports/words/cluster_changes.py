"""Sentences on what became of the clusters between two versions."""

from tablesurvey.reports.text import (
    Text,
    agreeing,
    count_and_share,
    join,
    link,
    listing,
    names,
    percent,
    say,
)
from tablesurvey.reports.words.rules import fit_text, rule_text
from tablesurvey.tasks.drift.changes import Change, ClusterMove, Grouping
from tablesurvey.tasks.drift.digest import ClusterSize
from tablesurvey.tasks.drift.results import Appeared, GroupChange, Regrouped, Resized, Vanished


def cluster_text(change: Change) -> Text:
    assert isinstance(change, GroupChange)
    noun = change.grouping
    if isinstance(change, Resized):
        return cluster_moves_text(change.clusters, noun)
    if isinstance(change, Vanished):
        return join([cluster_moves_text(change.clusters, noun), _explains(change.variables)])
    if isinstance(change, Appeared):
        moves = cluster_moves_text(change.clusters, noun)
        return join([moves, _misfits(change), _explains(change.explained)])
    assert isinstance(change, Regrouped)
    parts = [
        say(_named(part, noun), how, _named(whole, noun))
        for how, pairs in ((" split from ", change.splits), (" merged into ", change.merges))
        for part, whole in pairs
    ]
    verb = "grouped" if noun == "cluster" else "cut"
    return say(f"The same kinds of rows are {verb} anew: ", listing(parts, most=4), ".")


def cluster_moves_text(moves: tuple[ClusterMove, ...], noun: Grouping) -> Text:
    """A sentence on the largest moves, or nothing if there are none."""
    ordered = sorted(moves, key=lambda move: -abs(move.share_after - move.share_before))
    parts = [
        say(_named(move.cluster, noun if place else noun.title()), _fate(move))
        for place, move in enumerate(ordered)
    ]
    return say(listing(parts, most=5), ".") if parts else say()


def cluster_name(cluster: ClusterSize, noun: str) -> str:
    """A private survey has no name for a cluster that is gone or small."""
    return cluster.name or f"{noun.title()} {cluster.id}"


def _named(cluster: ClusterSize, noun: str) -> Text:
    return say(
        link(f"{noun} {cluster.id}", f"cluster-{cluster.id}"), f" ({cluster_name(cluster, noun)})"
    )


def _fate(move: ClusterMove) -> str:
    before, after = percent(move.share_before), percent(move.share_after)
    if not move.share_before:
        return f" appeared, with {count_and_share(move.cluster.n_rows, move.share_after, 'row')}"
    if not move.share_after:
        return f" vanished, from {before} of the rows"
    return (
        f" {'grew' if move.share_after > move.share_before else 'shrank'} from {before} to {after}"
    )


def _misfits(change: Appeared) -> Text:
    if not change.n_misfits:
        return say()
    rows = count_and_share(round(change.n_misfits), change.misfit_share, "row")
    found = f"{rows} fit no old {change.grouping}"
    if change.rule is None:
        return say(found, ".")
    return say(found, ": those where ", rule_text(change.rule), ". ", fit_text(change.rule))


def _explains(columns: tuple[str, ...]) -> Text:
    if not columns:
        return say()
    shifts = agreeing(columns, "shift", "shifts")
    return say(f"This change of mix explains the {shifts} in ", names(columns), ".")
