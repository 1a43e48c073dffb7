"""Faults that show in one column's own statistics."""

import math
from collections.abc import Iterator
from typing import cast

import numpy as np

from tablesurvey.tasks.profile.alerts.results import Case
from tablesurvey.tasks.profile.point_masses import LIMITS, MIN_DISTINCT
from tablesurvey.tasks.profile.results import (
    ColumnProfile,
    NumberSummary,
    PointMass,
    Profile,
    ValueCount,
)
from tablesurvey.tasks.stats.sentinels import CONVENTIONAL_CODES, suspected_codes
from tablesurvey.tasks.table import Table

# Fewer missing cells are ordinary, and the column's card counts them anyway.
MIN_MISSING_SHARE = 0.05
# Fewer rows show no shape, and are all different by luck.
MIN_ROWS = 20
# Zeros are worth a word when they tower over their neighbours, or are most of the column.
MIN_ZERO_MASS_SHARE = 0.1
MIN_ZERO_SHARE = 0.5
# An exponential distribution has 2.
MIN_SKEWNESS = 3
# A column with so much of one value, or a category with more values, is hard to group by.
MIN_DOMINANT_SHARE = 0.9
MAX_CATEGORIES = 50
# An identifier this close to unique was meant to be.
MIN_KEY_SHARE = 0.95
# An irregular series always has pauses, so a gap must take up this share of its span.
MIN_GAP_SHARE = 0.02
# A table has many tails, so outliers must be this unlikely in theirs to be a likely error.
MIN_ERROR_SURPRISE = math.log(1000)
# A value with this share of the rows is a norm, such as a 40-hour week, if the other values are
# choices too: so few, for their rows, that they repeat. Among measurements it is a fill or a cap.
MIN_USUAL_SHARE, MAX_CHOICE_SHARE = 0.25, 0.25


def column_cases(column: ColumnProfile) -> Iterator[Case]:
    name = (column.name,)
    if not column.n_present:
        yield Case("empty", name, column.n_missing, column.n_rows)
        return
    if column.missing_share >= MIN_MISSING_SHARE:
        yield Case("missing", name, column.n_missing, column.n_rows)
    if column.n_infinite:
        yield Case("infinite", name, column.n_infinite, column.n_present)
    if column.n_distinct == 1 and column.n_present > 1:
        yield Case("constant", name, column.n_present, column.n_rows, values=column.top)
    elif column.n_present >= MIN_ROWS:
        if column.numbers and column.n_distinct > 2:
            yield from _number_cases(column, column.numbers)
        elif column.dates:
            yield from _date_cases(column)
        elif column.top:
            yield from _category_cases(column)


def code_cases(table: Table, profile: Profile) -> Iterator[Case]:
    """Numbers such as 999 that look like codes for missing, which the reader had no proof of."""
    for summary in profile.columns:
        if not summary.numbers or CONVENTIONAL_CODES.isdisjoint([summary.minimum, summary.maximum]):
            continue
        column = table.column(summary.name)
        if column == table.weight:
            continue
        cells = column.as_float()
        values = (
            table.counted_rows().select(cells.drop_nulls().sort()).collect().to_series().to_numpy()
        )
        codes = [code for code in suspected_codes(values) if code not in column.kept_codes]
        others = values[np.isfinite(values) & ~np.isin(values, codes)]
        for code in codes:
            (n_rows,) = table.count_rows(cells == code)
            yield Case(
                "suspected_code",
                (column.name,),
                n_rows,
                summary.n_present,
                values=(ValueCount(column.value_at(code), n_rows),),
                bounds=(column.value_at(others[0 if code < others[0] else -1]),),
            )


def is_true_zero(table: Table, profile: Profile, case: Case) -> bool:
    """Whether zeros that lie just below the rest are borne out by zeros of another column."""
    if case.kind != "heap" or case.values[0].value != 0 or not case.bounds:
        return False
    numbers = profile.column(case.variables[0]).numbers
    middle = numbers.quantiles if numbers else None
    if not middle or cast(float, case.bounds[0]) >= middle.p75 - middle.p25:
        return False
    is_zero = table.column(case.variables[0]).as_float() == 0
    both = [
        is_zero & (table.column(other.name).as_float() == 0)
        for other in profile.columns
        if other.numbers
        and other.name != case.variables[0]
        and 0 < other.numbers.n_zero <= MIN_ZERO_MASS_SHARE * other.n_present
    ]
    return bool(both) and max(table.count_rows(*both)) >= MIN_DOMINANT_SHARE * case.n_rows


def _number_cases(column: ColumnProfile, numbers: NumberSummary) -> Iterator[Case]:
    name, n = (column.name,), column.n_present
    isolated_zeros = [
        mass for mass in numbers.point_masses if mass.value == 0 and mass.nearest is not None
    ]
    has_zero_mass = any(mass.value == 0 for mass in numbers.point_masses)
    many_zeros = column.n_distinct >= MIN_DISTINCT and (
        numbers.n_zero / n >= (MIN_ZERO_MASS_SHARE if has_zero_mass else MIN_ZERO_SHARE)
    )
    if many_zeros:
        yield Case("zeros", name, numbers.n_zero, n)
    point_masses = [
        mass
        for mass in numbers.point_masses
        if (mass.value != 0 or (mass in isolated_zeros and not many_zeros))
        and not _is_natural(mass, column)
    ]
    for mass in point_masses:
        yield Case(
            "cap" if mass.place == "top" else "heap",
            name,
            mass.n_rows,
            n,
            values=(ValueCount(mass.value, mass.n_rows),),
            bounds=() if mass.nearest is None else (mass.nearest,),
            is_suspect=mass.nearest is not None,
        )
    apart = {mass.value for mass in numbers.point_masses if mass.nearest is not None}
    for outliers in numbers.outliers:
        if outliers.farthest.value not in apart:
            yield Case(
                "out_of_range" if outliers.is_limit else "outliers",
                name,
                outliers.n_rows,
                n,
                outliers.nearest if outliers.is_limit else outliers.surprise,
                (outliers.farthest,),
                (outliers.nearest,),
                is_suspect=(outliers.surprise or 0) >= MIN_ERROR_SURPRISE,
            )
    if many_zeros or apart or numbers.outliers:
        return  # any skew is their doing
    if column.top[0].n_rows >= MIN_DOMINANT_SHARE * n and not point_masses:
        yield Case("imbalance", name, column.top[0].n_rows, n, values=column.top[:1])
    elif abs(numbers.skewness or 0) >= MIN_SKEWNESS and column.n_distinct >= MIN_DISTINCT:
        yield Case("skew", name, n, n, figure=numbers.skewness)


def _is_natural(mass: PointMass, column: ColumnProfile) -> bool:
    """Whether it is all of a share, one of a thing, or the usual choice among few values."""
    if mass.nearest is not None:
        return False
    if (mass.place, mass.value) in (*LIMITS, ("bottom", 1)) and cast(float, column.minimum) >= 0:
        return True
    is_usual = mass.n_rows >= MIN_USUAL_SHARE * column.n_present
    return is_usual and column.n_distinct <= MAX_CHOICE_SHARE * (column.n_present - mass.n_rows)


def _date_cases(column: ColumnProfile) -> Iterator[Case]:
    dates = column.dates
    if not dates or not dates.gaps:
        return
    longest = dates.gaps[0]
    if dates.regular or longest.seconds >= MIN_GAP_SHARE * dates.span_seconds:
        n, bounds = column.n_present, (longest.after, longest.before)
        yield Case("date_gaps", (column.name,), n, n, figure=dates.n_gaps, bounds=bounds)


def _category_cases(column: ColumnProfile) -> Iterator[Case]:
    name, n, commonest = (column.name,), column.n_present, column.top[0]
    if column.n_distinct == n and commonest.n_rows == 1 and column.kind != "nested":
        yield Case("unique", name, n, column.n_rows)
    elif column.kind == "identifier" and MIN_KEY_SHARE * n <= column.n_distinct < n:
        yield Case("repeated_keys", name, n - column.n_distinct, n, values=(commonest,))
    elif commonest.n_rows >= MIN_DOMINANT_SHARE * n:
        yield Case("imbalance", name, commonest.n_rows, n, values=(commonest,))
    elif column.kind == "category" and column.n_distinct > MAX_CATEGORIES:
        yield Case("many_categories", name, n, n, figure=column.n_distinct)
