"""Compare a version with its baseline: diagnose it, then add rules and the clusters' fates."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl

from tablesurvey.tasks.drift.changes import Change, Changes, Diagnosis
from tablesurvey.tasks.drift.clusters import (
    ClusterFates,
    add_clusters,
    assign_to_baseline,
    find_fates,
    follow_clusters,
    list_clusters,
    many_misfits,
    moves_rows,
    release_misfits,
    steady_columns,
)
from tablesurvey.tasks.drift.detectors import detect_faults, list_column_changes
from tablesurvey.tasks.drift.digest import Baseline, Digest
from tablesurvey.tasks.drift.digesting import digest_values, with_rows
from tablesurvey.tasks.drift.results import Appeared, Duplicated, MissingValues
from tablesurvey.tasks.drift.row_hashes import hash_content
from tablesurvey.tasks.drift.rows import (
    find_duplicated,
    find_row_count,
    mark_copies,
    select_rows,
    take_table,
)
from tablesurvey.tasks.drift.schema import find_schema_changes, match_columns
from tablesurvey.tasks.rules import Missing, Rule, contrast
from tablesurvey.tasks.sample import Sample, draw_sample, take_rows
from tablesurvey.tasks.sample_sizes import ESTIMATE_ROWS
from tablesurvey.tasks.table import Column, Table
from tablesurvey.tasks.tracking import Identities

# Each rule takes a search and a pass over the table.
MAX_MISSING_RULES = 3
# A rule that explains a fault must fit nearly all of its rows and few others.
MIN_FIT = 0.7
# Any few rows can be boxed in by enough conditions.
ROWS_A_CONDITION = 30
MAX_MISFIT_SHARE_FOR_RULE = 0.9


def diagnose_table(table: Table, sample: Sample, baseline: Baseline) -> Diagnosis:
    """Digest the table, choose the rows to compare, find their faults, and predict clusters."""
    old, hashes = baseline.digest, hash_content(table)
    digest, matrix = digest_values(table, sample)
    digest = with_rows(digest, table, hashes)
    names = match_columns(old, digest)
    entries = find_schema_changes(old, digest, names)

    copies = twice = None
    if duplicated := find_duplicated(old, digest):
        copies, twice = mark_copies(table, hashes, duplicated)
    rows = select_rows(table, hashes, old, names, copies)
    entries += [entry for entry in (duplicated, rows.grew) if entry] or find_row_count(old, digest)

    new, compared = digest, sample
    if rows.positions is not None:
        compared = draw_sample(rows.table)
        new, matrix = digest_values(rows.table, compared, rows.scale)
    found = detect_faults(old, new, names)

    predicted = all_misfits = None
    if baseline.model is not None:
        steady = steady_columns(baseline, found.pairs, found.sound, found.faults)
        assign = partial(assign_to_baseline, baseline=baseline, pairs=steady, faults=found.faults)
        ids, misfits = assign(compared.as_table())
        # A version without clear clusters has all its rows under the id 0.
        clear = any(b.column is None and b.values != ("0",) for b in old.breakdowns)
        by_cluster = matrix.by_cluster(np.where(misfits, -1, ids * clear))
        new = replace(new, breakdowns=(*new.breakdowns, by_cluster), lineage=old.lineage)
        if many_misfits(misfits, new.n_effective, baseline):
            _, all_misfits = assign(rows.table)

        if compared is not sample:
            ids, misfits = assign(sample.as_table())
        if rows.new is not None:
            # What happened to the new rows alone must not be undone on the old ones.
            as_given = assign_to_baseline(sample.as_table(), baseline, found.pairs, [])
            is_old = ~np.isin(sample.index, rows.new)
            ids[is_old], misfits[is_old] = (part[is_old] for part in as_given)
        predicted = release_misfits(ids, misfits, old)

    entries += list_column_changes(old, new, found)
    return Diagnosis(digest, (*entries,), predicted, twice, rows.positions, rows.scale, all_misfits)


def list_changes(
    table: Table,
    digest: Digest,
    diagnosis: Diagnosis,
    identities: Identities | None,
    baseline: Baseline,
    private: bool,
) -> Changes:
    """The diagnosed entries with rules for their rows, and what became of the clusters."""
    compared = cache(partial(take_table, table, diagnosis.compared))
    entries: list[Change] = []
    n_missing_rules = 0
    for entry in diagnosis.entries:
        match entry:
            case Duplicated() if diagnosis.duplicated is not None:
                entries.append(_explain_duplicates(entry, table, diagnosis.duplicated, private))
            case MissingValues(severity="alarm", where=None) if n_missing_rules < MAX_MISSING_RULES:
                entries.append(_explain_missing(entry, compared(), private))
                n_missing_rules += 1
            case _:
                entries.append(entry)
    misfits = None
    if diagnosis.misfits is not None:
        scale, total = diagnosis.scale, digest.total
        misfits = _explain_misfits(compared(), diagnosis.misfits, scale, total, private)
    fates = ClusterFates()
    if identities and baseline.model:
        fates = find_fates(baseline, digest, identities, replace(diagnosis, entries=(*entries,)))
    return _gather(baseline.label, baseline.digest, digest, add_clusters(entries, fates, misfits))


def compare_without_rows(old: Digest, new: Digest, label: str) -> Changes:
    names = match_columns(old, new)
    duplicated = find_duplicated(old, new)
    entries = [
        *find_schema_changes(old, new, names),
        *([duplicated] if duplicated else find_row_count(old, new)),
        *list_column_changes(old, new, detect_faults(old, new, names)),
    ]
    disturbed = any(moves_rows(entry, grew=False) for entry in entries)
    fates = ClusterFates() if disturbed else follow_clusters(old, new, None)
    return _gather(label, old, new, add_clusters(entries, fates, None))


def _gather(label: str, old: Digest, new: Digest, entries: list[Change]) -> Changes:
    ordered = sorted(entries, key=lambda entry: entry.severity)
    return Changes(label, tuple(ordered), old.n_rows, new.n_rows, list_clusters(old, new))


def _find_rule(
    table: Table, inside: np.ndarray, private: bool, leave_out: tuple[str, ...] = ()
) -> Rule | None:
    """The best rule for the rows of a mask, against the others."""
    columns = tuple(c for c in table.columns if c != table.weight and c.name not in leave_out)
    if inside.all() or not inside.any() or not columns:
        return None
    sample = _draw(table, inside, columns)
    rule = contrast(table, sample, inside, ~inside, private=private).rule
    return rule if rule.conditions else None


def _draw(table: Table, inside: np.ndarray, columns: tuple[Column, ...]) -> Sample:
    """A sample with many of the rows inside, so that bounds are fine around even a few of them."""
    random = np.random.default_rng(0)
    rows_inside, rows_outside = np.flatnonzero(inside), np.flatnonzero(~inside)
    index = np.concatenate(
        [
            random.choice(rows, min(len(rows), size), replace=False)
            for rows, size in ((rows_inside, ESTIMATE_ROWS), (rows_outside, 4 * ESTIMATE_ROWS))
        ]
    )
    index = random.permutation(index)
    return Sample(columns, take_rows(table, columns, index), index, complete=False)


def _names(rule: Rule) -> tuple[str, ...]:
    return tuple(condition.column.name for condition in rule.conditions)


def _is_convincing(rule: Rule) -> bool:
    enough_rows = rule.n_covered >= ROWS_A_CONDITION * (len(rule.conditions) - 1)
    return rule.s2 >= MIN_FIT and not rule.fits_poorly and enough_rows


def _explain_duplicates(
    entry: Duplicated, table: Table, twice: np.ndarray, private: bool
) -> Duplicated:
    rule = _find_rule(table, twice, private)
    if rule is None or not _is_convincing(rule):
        return entry
    return replace(entry, variables=_names(rule), rule=rule)


def _explain_missing(entry: MissingValues, table: Table, private: bool) -> MissingValues:
    """Look for a range or a combination of values that marks the rows, as no one value does."""
    key = table.column(entry.moves[0].value).key
    inside = table.scan().select(pl.col(key).is_null()).collect().to_series().to_numpy()
    rule = _find_rule(table, inside, private, leave_out=entry.variables)
    if rule is None or not _is_convincing(rule):
        return entry
    # Missing values in another column are the same fault, not its cause.
    if any(isinstance(c, Missing) or c.or_missing for c in rule.conditions):
        return entry
    return replace(entry, variables=entry.variables + _names(rule), rule=rule)


def _explain_misfits(
    table: Table, misfits: np.ndarray, scale: float, total: float, private: bool
) -> Appeared:
    """Each of the table's rows stands for `scale` of the version's `total`."""
    weights = table.weights()
    n_misfits = scale * float(misfits.sum() if weights is None else weights[misfits].sum())
    few = misfits.mean() <= MAX_MISFIT_SHARE_FOR_RULE
    rule = _find_rule(table, misfits, private) if few else None
    return Appeared("note", _names(rule) if rule else (), (), n_misfits, n_misfits / total, rule)
