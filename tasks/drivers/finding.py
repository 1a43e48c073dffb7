"""The step that finds a target's drivers: search the sample, then count all rows."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tablesurvey.tasks.drivers.effects import curve_bins, measure_strengths
from tablesurvey.tasks.drivers.results import (
    Driver,
    Drivers,
    EffectCurve,
    Estimate,
    Exclusions,
    Outcome,
    Subgroup,
)
from tablesurvey.tasks.drivers.subgroups import Evidence, Selected, select_subgroups
from tablesurvey.tasks.drivers.targets import (
    ALL_ROWS,
    ClassTarget,
    NumberTarget,
    Partition,
    Target,
    estimate,
    read_target,
    sum_target,
)
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.profile.coded_sample import code_sample
from tablesurvey.tasks.rules import Bins, Groups
from tablesurvey.tasks.rules.conditions import conjunction
from tablesurvey.tasks.rules.search import MAX_VARIABLES
from tablesurvey.tasks.rules.search_space import build_space
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.stats.counts import as_count, renumber
from tablesurvey.tasks.stats.hashing import MAX_CHANCE_REPEATS, row_hashes
from tablesurvey.tasks.table import Table

# The strongest variables get a curve. Nobody reads more, and a very wide table has thousands.
MAX_CURVES = 100
# A target is skewed if its mean lies this many interquartile ranges from its median.
SKEWED = 0.5


def find_drivers(
    table: Table, sample: Sample, bins: Sequence[Bins], classes: Groups, exclusions: Exclusions
) -> Drivers | Skipped:
    """With private bins, no bound or mean rests on a column's most extreme rows."""
    own = next(b for b in bins if b.column == classes.target)
    target = read_target(classes, own, sample.frame, sample.index)
    known = target.known(sample.frame)
    if not known.any():
        return Skipped("Too few rows have a target to tell what goes with it.")
    sample = sample if known.all() else sample.take(np.flatnonzero(known))
    units = _units_of_evidence(sample)
    sampled = target.sampled(sample.frame, sample.index)
    evidence = Evidence(sample.frame, sampled, units, isinstance(target, ClassTarget))

    excluded = exclusions.names | {own.column.name}
    usable = [b for b in bins if b.column.name not in excluded]
    strengths, is_related = measure_strengths(usable, evidence)
    ranked = sorted(zip(usable, strengths, strict=True), key=lambda p: (-p[1], p[0].column.name))
    space = build_space(sample, [b for b, _ in ranked[:MAX_VARIABLES]])
    selected, n_searched = select_subgroups(space, evidence, in_doubt=not is_related)

    drawn = [curve_bins(b, evidence) for b, _ in ranked[:MAX_CURVES]]
    partitions = [Partition(lambda block: np.zeros(block.height), 1)]
    partitions += [*map(_inside, selected), *(Partition(b.codes, b.n_bins) for b in drawn)]
    sums = iter(sum_target(table, target, (b.column for b in drawn), partitions))

    def estimates(by_bin: np.ndarray) -> tuple[tuple[Estimate | None, ...], ...]:
        return tuple(
            tuple(estimate(target, each, outcome, sample.is_tally) for each in by_bin)
            for outcome in range(len(sampled))
        )

    bases = [base for (base,) in estimates(next(sums)) if base]
    subgroups = []
    for found, by_side in zip(selected, sums, strict=False):
        inside, n_rows = estimates(by_side)[found.outcome][1], as_count(by_side[1, ALL_ROWS])
        assert inside is not None
        subgroups.append(_subgroup(found, inside, n_rows, bases[found.outcome], target, evidence))
    curves = {b.column: _curve(b, estimates(each)) for b, each in zip(drawn, sums, strict=True)}
    return Drivers(
        target=own.column,
        outcomes=_outcomes(target, classes, bases, evidence),
        subgroups=tuple(sorted(subgroups, key=lambda subgroup: -subgroup.explained)),
        variables=tuple(
            Driver(b.column, round(strength, 4), _copies(b, exclusions), curves.get(b.column))
            for b, strength in ranked
        ),
        leaks=exclusions.leaks,
        n_searched=n_searched,
        n_confirming=int(evidence.confirming.sum()),
        skewed=isinstance(target, NumberTarget) and _is_skewed(target, bases[0], evidence),
        winsorised=isinstance(target, NumberTarget) and own.min_rows > 1,
    )


def _units_of_evidence(sample: Sample) -> np.ndarray:
    """A number for each row, shared by those that are one observation.

    A copied row is no new evidence, and nor is a heavy row that was drawn many times, unless the
    table is a tally. But rows may be so plain that they just recur.
    """
    keys = [column.key for column in sample.columns if column.kind != "nested"]
    identities = row_hashes(sample.frame.select(keys))
    n_distinct, n_records = (pl.Series(each).n_unique() for each in (identities, sample.index))
    if sample.is_tally:
        identities = np.arange(sample.n_rows)
    elif (
        n_distinct < n_records
        and code_sample(sample).duplicate_share_by_chance(n_records) >= MAX_CHANCE_REPEATS
    ):
        identities = sample.index
    _, first, places = np.unique(identities, return_index=True, return_inverse=True)
    # Heavy rows tend to come first in the sample, so the order of first sight is shuffled.
    return np.random.default_rng(0).permutation(len(first))[renumber(first[places])]


def _inside(selected: Selected) -> Partition:
    test = conjunction(selected.conditions)
    return Partition(lambda block: block.select(test).to_series().to_numpy(), 2)


def _values(target: NumberTarget, evidence: Evidence) -> np.ndarray:
    return target.column.floats(evidence.frame).clip(*target.limits)


def _median(target: Target, evidence: Evidence, rows: np.ndarray | slice) -> float | None:
    """None in a private survey, where it would be one row's value."""
    if isinstance(target, ClassTarget) or np.isfinite(target.limits[0]):
        return None
    return float(np.median(_values(target, evidence)[rows] / target.unit)) * target.unit


def _is_skewed(target: NumberTarget, base: Estimate, evidence: Evidence) -> bool:
    lower, median, upper = np.percentile(_values(target, evidence) / target.unit, [25, 50, 75])
    return bool(0 < SKEWED * (upper - lower) < abs(base.value / target.unit - median))


def _outcomes(
    target: Target, classes: Groups, bases: Sequence[Estimate], evidence: Evidence
) -> tuple[Outcome, ...]:
    if isinstance(target, NumberTarget):
        return (Outcome(bases[0], median=_median(target, evidence, slice(None))),)
    pairs = zip(bases, target.groups, strict=True)
    return tuple(Outcome(base, i, classes.values[i], classes.names[i]) for base, i in pairs)


def _subgroup(
    found: Selected,
    inside: Estimate,
    n_rows: float,
    base: Estimate,
    target: Target,
    evidence: Evidence,
) -> Subgroup:
    lift = inside.value / base.value if base.value > 0 else None
    has_parts = isinstance(target, ClassTarget) or _values(target, evidence).min() >= 0
    return Subgroup(
        conditions=found.conditions,
        outcome=found.outcome,
        direction=found.direction,
        n_rows=n_rows,
        estimate=inside,
        lift=lift,
        outcome_share=lift * inside.n_rows / base.n_rows
        if has_parts and lift is not None
        else None,
        explained=float(np.corrcoef(found.mask, evidence.outcomes[found.outcome])[0, 1] ** 2),
        median=_median(target, evidence, found.mask),
    )


def _curve(bins: Bins, points: tuple[tuple[Estimate | None, ...], ...]) -> EffectCurve | None:
    """There is none with a single point."""
    if sum(point is not None for point in points[0]) < 2:
        return None
    if bins.stepped:
        steps = tuple(map(bins.column.value_at, bins.stepped))
        return EffectCurve((), steps, tuple((*line[:-1], None, line[-1]) for line in points))
    return EffectCurve(tuple(map(bins.column.value_at, bins.edges)), bins.values, points)


def _copies(bins: Bins, exclusions: Exclusions) -> tuple[str, ...]:
    return tuple(copy for copy, original in exclusions.copies if original == bins.column.name)
