"""Changes of unit, in a whole column or in some of its rows, as against real shifts."""

from dataclasses import replace

import numpy as np

from tablesurvey.tasks.drift.categories import has_moved
from tablesurvey.tasks.drift.changes import Change
from tablesurvey.tasks.drift.conversions import KNOWN, Conversion, best_conversion, find_conversion
from tablesurvey.tasks.drift.mix import explains
from tablesurvey.tasks.drift.numbers import IMPLAUSIBLE_FACTOR, many_moved
from tablesurvey.tasks.drift.pairs import (
    LIKELY_Z,
    MIN_POINT_MASS,
    MIN_VARIED,
    SURE_Z,
    BreakdownPair,
    ColumnPair,
    Context,
)
from tablesurvey.tasks.drift.results import UnitChange, Where
from tablesurvey.tasks.stats.significance import standard_error
from tablesurvey.tasks.stats.sketch import QuantileSketch, ks_distance

# Fewer distinct values have no shape by which a conversion could be told from a shift.
MIN_SHAPE_VALUES = 6
MIN_GROUP_ROWS = 20
MIN_PARTIAL_KS = 0.01


def find_unit_changes(pairs: list[ColumnPair], context: Context) -> dict[ColumnPair, UnitChange]:
    """A modest factor may be real, if the mix of rows, other columns or its missing share moved."""
    found = {pair: conversion for pair in pairs if (conversion := find_conversion(pair))}
    if not found:
        return {}
    evident = {pair.name for pair in found if _is_evident(pair, found[pair])}
    remixed = [groups for groups in context.groupings if groups.by and has_moved(groups.by)]

    def believable(pair: ColumnPair) -> bool:
        if any(groups.by is not pair and explains(groups, pair) for groups in remixed):
            return False
        emptier = 1 - pair.new.missing_share < 0.9 * (1 - pair.old.missing_share)
        coarse = min(pair.old.column.n_distinct, pair.new.column.n_distinct) < MIN_SHAPE_VALUES
        same = {other.name for other in found if found[other] == found[pair]}
        return pair.name in evident or not (
            emptier or coarse or many_moved(context.pairs, evident | same)
        )

    return {pair: _unit_change(pair, found[pair]) for pair in found if believable(pair)}


def _is_evident(pair: ColumnPair, conversion: Conversion) -> bool:
    """Whether the column alone shows the conversion, whatever else has changed."""
    # A conversion changes the number of decimals, and the world does not.
    if abs(pair.old.sketch.decimals.mean() - pair.new.sketch.decimals.mean()) >= 0.7:
        return True
    if conversion.offset:
        return pair.ks_distance >= 0.9
    return not 1 / IMPLAUSIBLE_FACTOR < abs(conversion.factor) < IMPLAUSIBLE_FACTOR


def _unit_change(pair: ColumnPair, conversion: Conversion) -> UnitChange:
    return UnitChange(
        "alarm",
        pair.names,
        conversion.factor,
        conversion.offset,
        conversion.units,
        conversion.exact,
        (pair.drift,),
        old_name=pair.names[0] if len(pair.names) > 1 else None,
    )


def merge_unit_changes(faults: list[Change]) -> list[Change]:
    """One entry for the columns that went through the same conversion."""
    merged: dict[object, Change] = {}
    for place, fault in enumerate(faults):
        whole = isinstance(fault, UnitChange) and fault.share == 1 and not fault.old_name
        key = (fault.factor, fault.offset) if isinstance(fault, UnitChange) and whole else place
        first = merged.setdefault(key, fault)
        if isinstance(first, UnitChange) and isinstance(fault, UnitChange) and first is not fault:
            variables, drifts = first.variables + fault.variables, first.drifts + fault.drifts
            merged[key] = replace(first, variables=variables, drifts=drifts)
    return list(merged.values())


def find_partial_unit(pair: ColumnPair, context: Context) -> UnitChange | None:
    """A conversion in the rows of one group, or in those whose values lie apart from the old."""
    if (
        not pair.measured
        or pair.old.column.n_distinct < MIN_VARIED
        or pair.ks_distance < MIN_PARTIAL_KS
    ):
        return None
    apart = _converted_apart(pair)
    among = [apart[0]] if apart else _candidates(pair)
    # With nothing apart, a converted group large enough to test shifts the column for sure.
    shifted = pair.ks_distance >= standard_error(pair.old.n, pair.new.n)
    searched = context.groupings if apart or shifted else []
    found = [hit for groups in searched if (hit := _converted_group(pair, groups, among))]
    where: Where | None = None
    if found:
        _, conversion, where = min(found, key=lambda hit: hit[0])
        share = sum(where.counts) / pair.new.digest.total
    elif apart:
        conversion, share = apart
    else:
        return None
    return UnitChange(
        "alarm",
        (*pair.names, where.name) if where else pair.names,
        conversion.factor,
        conversion.offset,
        conversion.units,
        exact=True,
        drifts=(pair.drift,),
        share=share,
        where=where,
    )


def _candidates(pair: ColumnPair) -> list[Conversion]:
    """The conversions that one group's mean can prove. Any mean meets some mild one by chance."""
    old, new = pair.old.sketch, pair.new.sketch
    common = [conversion for conversion in KNOWN if not conversion.rare]
    if new.shares[new.decimals > old.decimals.max()].sum() >= MIN_POINT_MASS:
        return common
    return [c for c in common if c.large and not c.offset and old.values[0] >= 0]


def _converted_apart(pair: ColumnPair) -> tuple[Conversion, float] | None:
    old, new = pair.old.sketch, pair.new.sketch
    low, high = old.values[0], old.values[-1]
    floor = max(low - old.range / 4, low / 2) if low > 0 else low - old.range / 4
    for far in (new.values > high + old.range / 4, new.values < floor):
        if far.sum() < 3 or far.all():
            continue
        part = new.keep(far)
        # A slice is a median of rows, but a few slices cannot show a shape.
        part = replace(part, n=min(part.n, 8 * len(part.values)))
        conversion = best_conversion(old, part, [c for c in KNOWN if c.large and not c.rare])
        if conversion and _same_shape(old, part.undo(conversion.factor, conversion.offset)):
            return conversion, float(new.shares[far].sum())
    return None


def _same_shape(old: QuantileSketch, undone: QuantileSketch) -> bool:
    """A new group of rows can lie where converted ones would, but is seldom as wide as well."""
    return ks_distance(old, undone) <= 0.35 and 0.6 < undone.width / old.width < 1.6


def _converted_group(
    pair: ColumnPair, groups: BreakdownPair, among: list[Conversion]
) -> tuple[float, Conversion, Where] | None:
    """The one group whose mean was converted while the others' stayed, and how badly it fits."""
    if groups.by is None or groups.by is pair or not among:
        return None
    before, after = groups.means(pair)
    errors = groups.errors(pair) * pair.old.sketch.deviation
    large_enough = np.isfinite(before + after) & (
        groups.errors(pair) <= (2 / MIN_GROUP_ROWS) ** 0.5
    )
    large_enough[-1] = False
    with np.errstate(all="ignore"):
        moved = large_enough & (np.abs(after - before) > SURE_Z * errors + 0.1 * np.abs(before))
        if moved.sum() != 1 or large_enough.sum() < 2:
            return None
        place = int(moved.argmax())
        old, new, error = before[place], after[place], errors[place]
        misses = [abs((new - c.offset) / c.factor - old) for c in among]
    miss, conversion = min(zip(misses, among, strict=True), key=lambda found: found[0])
    # One group's mean alone is thin evidence, so a mild factor must be met closely.
    allowed = LIKELY_Z * error + 0.15 * abs(old) if conversion.large else 0.025 * abs(old)
    if miss > min(allowed, abs(new - old) / 2) or abs(old) < 2 * SURE_Z * error:
        return None
    return float(miss / abs(old)), conversion, groups.where(moved)
