"""Find the fault in each column's values, if it has one."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from tablesurvey.tasks.drift.conversions import Conversion
from tablesurvey.tasks.drift.digest import Digest
from tablesurvey.tasks.drift.entries import Change
from tablesurvey.tasks.drift.evidence import CHANCE_KS
from tablesurvey.tasks.drift.groups import BreakdownPair, line_up
from tablesurvey.tasks.drift.missing import reads_gaps_otherwise
from tablesurvey.tasks.drift.outliers import (
    find_out_of_range,
    find_partial_unit,
    find_placeholder,
)
from tablesurvey.tasks.drift.pairs import MIN_SHIFT, Pair, pair_up
from tablesurvey.tasks.drift.recoding import find_recoding, find_restyling
from tablesurvey.tasks.drift.results import OutOfRange, UnitChange
from tablesurvey.tasks.drift.schema import find_retyping, find_swaps
from tablesurvey.tasks.drift.shifts import (
    explains,
    has_moved,
)
from tablesurvey.tasks.drift.units import changes_precision, find_conversion
from tablesurvey.tasks.stats.significance import standard_error

# With fewer rows than this share of the old ones, a version may be an extract.
AS_MANY_ROWS = 0.7
RESTLESS_SHARE = 0.25
# No real quantity changes so many times over between two versions.
UNHEARD_OF = 30
# Fewer distinct values have no shape by which a conversion could be told from a shift.
MIN_SHAPE_VALUES = 6


@dataclass(frozen=True)
class Inspection:
    pairs: list[Pair]  # the columns that both versions have
    faults: list[Change]  # at most one a column
    sound: list[Pair]  # those without one


def inspect(old: Digest, new: Digest, names: dict[str, str]) -> Inspection:
    """Look for faults in the columns' values. `names` maps old names to new."""
    matched = pairs = pair_up(old, new, names)
    groupings = [groups for groups in line_up(old, new, pairs) if groups.by]
    faults: list[Change] = [*find_swaps(pairs)]
    swapped = {name for swap in faults for name in swap.variables}
    pairs = [pair for pair in pairs if pair.name not in swapped and not reads_gaps_otherwise(pair)]
    conversions = _believable_conversions(pairs, groupings)
    sound = []
    for pair in pairs:
        if pair.name in conversions:
            faults.append(_unit_change(pair, conversions[pair.name]))
        elif fault := _find_fault(pair, pairs, groupings):
            faults.append(fault)
        else:
            sound.append(pair)
    return Inspection(matched, _merge_units(faults), sound)


def _find_fault(pair: Pair, pairs: list[Pair], groupings: list[BreakdownPair]) -> Change | None:
    own = next((groups for groups in groupings if groups.by is pair), None)
    as_many_rows = pair.new.digest.total >= AS_MANY_ROWS * pair.old.digest.total
    placeholder = find_placeholder(pair, as_many_rows)
    if placeholder and placeholder.was_missing:
        return placeholder
    recoding, restyling = find_recoding(pair, own, pairs), find_restyling(pair)
    if restyling and restyling.severity == "alarm" and (pair.old.unlisted_share or not recoding):
        return restyling
    fault = (
        find_retyping(pair)
        or recoding
        or restyling
        or placeholder
        or find_partial_unit(pair, groupings)
        or find_out_of_range(pair)
    )
    if isinstance(fault, OutOfRange | UnitChange) and _is_new_group(fault, pair, pairs):
        return None
    if isinstance(fault, OutOfRange) and pair.measured and _is_restless(pairs, [pair.name]):
        return fault if abs(fault.typical or 0) >= UNHEARD_OF * pair.old.points.magnitude else None
    return fault


def _is_new_group(fault: OutOfRange | UnitChange, pair: Pair, pairs: list[Pair]) -> bool:
    """Whether as many values are beyond the old range in most number columns: new kinds of rows."""
    others = [other for other in pairs if other.measured and other is not pair]
    beyond = [
        1 - float(other.new.points.share_up_to(other.old.points.values[[0, -1]]) @ [-1, 1])
        for other in others
    ]
    n_alike = sum(abs(share - fault.share) <= fault.share / 2 for share in beyond)
    return pair.measured and fault.share < 0.9 and n_alike >= max(1, len(others) / 2)


def _is_restless(pairs: list[Pair], apart_from: Collection[str]) -> bool:
    """Whether so many other number columns moved that the world, not one column, has changed."""
    others = [pair for pair in pairs if pair.measured and pair.name not in apart_from]
    n_moved = sum(
        pair.gap >= max(MIN_SHIFT, CHANCE_KS * standard_error(pair.old.points.n, pair.new.points.n))
        for pair in others
    )
    return n_moved >= max(1, RESTLESS_SHARE * len(others))


def _believable_conversions(
    pairs: list[Pair], groupings: list[BreakdownPair]
) -> dict[str, Conversion]:
    """A modest factor may be real, if the mix of rows, other columns or its gaps moved too."""
    found = {pair.name: conversion for pair in pairs if (conversion := find_conversion(pair))}
    if not found:
        return found
    evident = {p.name for p in pairs if p.name in found and _is_evident(p, found[p.name])}
    remixed = [groups for groups in groupings if groups.by and has_moved(groups.by)]

    def believable(pair: Pair) -> bool:
        if any(groups.by is not pair and explains(groups, pair) for groups in remixed):
            return False
        thinned = 1 - pair.new.missing_share < 0.9 * (1 - pair.old.missing_share)
        coarse = min(pair.old.column.n_distinct, pair.new.column.n_distinct) < MIN_SHAPE_VALUES
        alike = {name for name in found if found[name] == found[pair.name]}
        return pair.name in evident or not (
            thinned or coarse or _is_restless(pairs, evident | alike)
        )

    return {p.name: found[p.name] for p in pairs if p.name in found and believable(p)}


def _is_evident(pair: Pair, conversion: Conversion) -> bool:
    """Whether the column alone shows the conversion, whatever else has changed."""
    if conversion.offset:
        return pair.gap >= 0.9 or changes_precision(pair)
    return not 1 / UNHEARD_OF < abs(conversion.factor) < UNHEARD_OF or changes_precision(pair)


def _unit_change(pair: Pair, conversion: Conversion) -> UnitChange:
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


def _merge_units(faults: list[Change]) -> list[Change]:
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
