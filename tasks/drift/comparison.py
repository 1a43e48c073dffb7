"""Compare a version with its history: diagnose it, then add rules and the clusters' fates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl

from tablesurvey.tasks.drift import clusters, history
from tablesurvey.tasks.drift.changes import Change, Changes, Diagnosis, Grouping
from tablesurvey.tasks.drift.detectors import detect_faults, list_column_changes
from tablesurvey.tasks.drift.digest import Baseline, Digest, Metric, MetricName
from tablesurvey.tasks.drift.digesting import digest_values, with_rows
from tablesurvey.tasks.drift.entities import measure_entities
from tablesurvey.tasks.drift.evidence import with_sides
from tablesurvey.tasks.drift.learned import check_rules
from tablesurvey.tasks.drift.pairs import LARGE, NEARLY_ALL
from tablesurvey.tasks.drift.results import (
    Appeared,
    BrokenRule,
    Duplicated,
    GroupChange,
    MissingValues,
    MixShift,
    Placeholder,
    Renamed,
)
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
from tablesurvey.tasks.stats.forecast import MIN_VALUES
from tablesurvey.tasks.table import Column, Table
from tablesurvey.tasks.tracking import Identities

# Each rule takes a search and a pass over the table.
MAX_MISSING_RULES = 3
# Any few rows can be boxed in by enough conditions.
ROWS_A_CONDITION = 30
MAX_TRACES = 6


def diagnose_table(table: Table, sample: Sample, baseline: Baseline, cut_off: bool) -> Diagnosis:
    """Digest the table, choose the rows to compare, find their faults, and predict clusters."""
    old, hashes = baseline.digest, hash_content(table)
    digest, matrix = digest_values(table, sample)
    digest = with_rows(digest, table, hashes)
    names = match_columns(old, digest)
    entries = find_schema_changes(old, digest, names)

    counts = _judge_counts(digest, baseline)
    copies = twice = None
    duplicated = find_duplicated(old, digest, counts.get("copies"))
    if duplicated and duplicated.proven:
        copies, twice = mark_copies(table, hashes, duplicated)
    rows = select_rows(table, hashes, old, names, copies)
    entries += [entry for entry in (duplicated, rows.grew) if entry]
    if copies is None:
        counted = find_row_count(baseline, counts["rows"], cut_off)
        entries += [entry for entry in counted if not rows.grew or entry.severity == "alarm"]

    new, compared = digest, sample
    if rows.positions is not None:
        compared = draw_sample(rows.table)
        new, matrix = digest_values(rows.table, compared, rows.scale)
    entities = old.entities and measure_entities(rows.table, new, names.get(old.entities.column))
    new = _with_metrics(replace(new, entities=entities), baseline, names, counts)
    found = detect_faults(old, new, names)

    predicted = all_misfits = None
    if baseline.model is not None:
        steady = clusters.steady_columns(baseline, found.pairs, found.sound, found.faults)
        assign = partial(
            clusters.assign_to_baseline, baseline=baseline, pairs=steady, faults=found.faults
        )
        ids, misfits = assign(compared.as_table())
        # A version without clear clusters has all its rows under the id 0.
        clear = any(b.column is None and b.values != ("0",) for b in old.breakdowns)
        by_cluster = matrix.by_cluster(np.where(misfits, -1, ids * clear))
        new = replace(new, breakdowns=(*new.breakdowns, by_cluster), lineage=old.lineage)
        if clusters.many_misfits(misfits, new.n_effective, baseline):
            _, all_misfits = assign(rows.table)

        if compared is not sample:
            ids, misfits = assign(sample.as_table())
        if rows.new is not None:
            # What happened to the new rows alone must not be undone on the old ones.
            as_given = clusters.assign_to_baseline(sample.as_table(), baseline, found.pairs, [])
            is_old = ~np.isin(sample.index, rows.new)
            ids[is_old], misfits[is_old] = (part[is_old] for part in as_given)
        predicted = clusters.release_misfits(ids, misfits, old)

    entries = with_sides([*entries, *list_column_changes(old, new, found)], old, new, names)
    n_new = rows.table.n_rows * rows.scale
    broken, kept = check_rules(table, digest, old, names, _n_sound(baseline), n_new)
    digest = replace(digest, metrics=new.metrics, period=new.period, rules=kept)
    entries = _with_broken_rules(entries, broken)
    return Diagnosis(digest, (*entries,), predicted, twice, rows.positions, rows.scale, all_misfits)


def _n_sound(baseline: Baseline) -> int:
    return max(1, sum(found in history.SOUND for found in history.standings(baseline.history)))


def _judge_counts(digest: Digest, baseline: Baseline) -> dict[MetricName, Metric]:
    """The metrics of whole rows, which are judged before any rows are set aside."""
    counts = history.measure(replace(digest, columns=()))
    return {m.name: m for m in history.predict(counts, digest, baseline.history, {})}


def _with_metrics(
    new: Digest, baseline: Baseline, names: dict[str, str], counts: dict[MetricName, Metric]
) -> Digest:
    metrics = history.predict(history.measure(new, baseline.digest), new, baseline.history, names)
    of_columns = (metric for metric in metrics if metric.column is not None)
    return replace(new, metrics=(*counts.values(), *of_columns), period=history.find_period(new))


def _with_broken_rules(entries: list[Change], broken: list[BrokenRule]) -> list[Change]:
    """One cause makes one entry, so a rule that another fault is bound to break gets none."""
    alarms = [e for e in entries if e.severity == "alarm" and not isinstance(e, Renamed)]
    # A missing value breaks no other rule.
    of_values = (e for e in alarms if not isinstance(e, Duplicated | MissingValues))
    faulty = {name for entry in of_values for name in entry.variables}
    copied = any(isinstance(entry, Duplicated) for entry in alarms)
    for rule in sorted(broken, key=lambda rule: rule.severity):
        if rule.rule == "complete":
            name = rule.variables[0]
            missing = (entry for entry in entries if isinstance(entry, MissingValues))
            own = [entry for entry in missing if name in (move.value for move in entry.moves)]
            # That entry says more where many values went, or those of one group.
            if any(rule.severity == "note" or e.where or e.size >= LARGE for e in own):
                continue
            entries = [entry for entry in entries if entry not in own]
        elif faulty & set(rule.variables) or (copied and rule.rule == "key"):
            continue
        entries = [*entries, rule]
    return entries


def list_changes(
    table: Table,
    digest: Digest,
    diagnosis: Diagnosis,
    identities: Identities | None,
    grouping: Grouping,
    baseline: Baseline,
    failed: Sequence[Change],
    private: bool,
) -> Changes:
    """The diagnosed entries with rules for their rows, the `failed` checks, and the clusters."""
    compared = cache(partial(take_table, table, diagnosis.compared))
    entries = list(failed)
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
    fates = clusters.ClusterFates()
    if identities and baseline.model:
        diagnosis = replace(diagnosis, entries=(*entries,))
        fates = clusters.find_fates(baseline, digest, identities, diagnosis)
    return _gather(baseline, digest, clusters.add_clusters(entries, fates, misfits), grouping)


def compare_without_rows(baseline: Baseline, new: Digest, grouping: Grouping) -> Changes:
    old = baseline.digest
    names, counts = match_columns(old, new), _judge_counts(new, baseline)
    new = _with_metrics(new, baseline, names, counts)
    duplicated = find_duplicated(old, new, counts.get("copies"))
    entries = [
        *find_schema_changes(old, new, names),
        *([duplicated] if duplicated else find_row_count(baseline, counts["rows"], cut_off=False)),
        *list_column_changes(old, new, detect_faults(old, new, names)),
    ]
    entries = with_sides(entries, old, new, names)
    # With no rows at hand, copies cannot be left out of the other entries.
    entries = [replace(e, set_aside=False) if isinstance(e, Duplicated) else e for e in entries]
    disturbed = any(clusters.moves_rows(entry, grew=False) for entry in entries)
    fates = clusters.ClusterFates() if disturbed else clusters.follow_clusters(old, new, None)
    return _gather(baseline, new, clusters.add_clusters(entries, fates, None), grouping)


def _gather(baseline: Baseline, new: Digest, entries: list[Change], grouping: Grouping) -> Changes:
    entries = [replace(e, grouping=grouping) if isinstance(e, GroupChange) else e for e in entries]
    entries.sort(key=_rank)
    marks = history.marks_of((e.kind, e.variables) for e in entries if e.severity == "alarm")
    records = (*baseline.history, history.record_of("now", new, marks))
    earlier = zip(baseline.history, history.standings(baseline.history), strict=True)
    shown = dict.fromkeys([("rows", None), *filter(None, map(_metric_of, entries))])
    traces = (history.trace(records, *key) for key in [*shown][:MAX_TRACES])
    return Changes(
        baseline.label,
        tuple(entries),
        baseline.digest.n_rows,
        new.n_rows,
        clusters.list_clusters(baseline.digest, new),
        grouping,
        _n_sound(baseline),
        tuple(record.label for record, standing in earlier if standing == "open"),
        repeated=bool(marks) and history.standings(records)[-1] == "repeated",
        traces=tuple(trace for trace in traces if len(trace.points) >= MIN_VALUES),
    )


def _rank(entry: Change) -> tuple[int, float]:
    """Alarms as they were found, then notes by size, and last those that re-clustering gave."""
    if entry.severity == "alarm":
        return 0, 0
    regrouping = isinstance(entry, GroupChange) and not isinstance(entry, MixShift)
    return 1 + regrouping, -entry.size


def _metric_of(entry: Change) -> tuple[MetricName, str | None] | None:
    """The metric whose history bears on the entry."""
    match entry:
        case MissingValues():
            return "missing", entry.moves[0].value
        case Duplicated():
            return "copies", None
        case Placeholder() if entry.move.value == "0":
            return "zeros", entry.variables[-1]
    return ("centre", entry.variables[0]) if entry.variables else None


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
    # A rule that explains a fault must fit nearly all of its rows and few others.
    return rule.s2 >= 1 - LARGE and not rule.fits_poorly and enough_rows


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
    few = misfits.mean() <= NEARLY_ALL
    rule = _find_rule(table, misfits, private) if few else None
    return Appeared("note", _names(rule) if rule else (), (), n_misfits, n_misfits / total, rule)
