"""What is left of the reading notes, the profile and the alerts."""

import re
from dataclasses import astuple, replace

import numpy as np

from tablesurvey.tasks.ingest import ReadNote
from tablesurvey.tasks.privacy.policy import Policy
from tablesurvey.tasks.profile.alerts.results import Alert, Case
from tablesurvey.tasks.profile.results import (
    Associations,
    ColumnProfile,
    DateSummary,
    Histogram,
    JointHistogram,
    NumberSummary,
    PairAxis,
    Profile,
)
from tablesurvey.tasks.rules import MIN_GROUP
from tablesurvey.tasks.visibility import WITHHELD

# A shape with any other character has copied it from a value.
_BARE_SHAPE = re.compile(r"[Aa9 !-/:-@\[-`{-~]*")


def screen_note(note: ReadNote) -> ReadNote:
    """What was taken for a missing code or a unit in a few cells may be their real content."""
    is_rare = note.kind in ("missing_code", "symbol") and note.count < MIN_GROUP
    return replace(note, detail=WITHHELD) if is_rare else note


def screen_profile(profile: Profile, policy: Policy) -> Profile:
    return replace(profile, columns=tuple(_column(column, policy) for column in profile.columns))


def _column(column: ColumnProfile, policy: Policy) -> ColumnProfile:
    name = column.name
    shapes = (p for p in column.patterns if _BARE_SHAPE.fullmatch(p.shape))
    return replace(
        column,
        top=tuple(
            entry for entry in column.top if policy.may_show(name, entry.value, entry.n_rows)
        ),
        histogram=column.histogram and _histogram(name, column.histogram, policy),
        numbers=column.numbers and _numbers(name, column.numbers, policy),
        dates=column.dates and _dates(name, column.dates, policy),
        patterns=tuple(shape for shape in shapes if policy.is_many(shape.n_rows)),
    )


def _histogram(name: str, histogram: Histogram, policy: Policy) -> Histogram | None:
    """The bars between inner edges. The rows beyond them are counted beside the bars."""
    inner = [i for i, edge in enumerate(histogram.edges) if policy.is_inner(name, edge)]
    if len(inner) < 2:
        return None
    first, last, counts = inner[0], inner[-1], histogram.counts
    bars = tuple(map(policy.count, counts[first:last]))
    below, above = histogram.n_below + sum(counts[:first]), histogram.n_above + sum(counts[last:])
    edges = histogram.edges[first : last + 1]
    return Histogram(edges, bars, policy.count(below), policy.count(above)) if any(bars) else None


def _numbers(name: str, numbers: NumberSummary, policy: Policy) -> NumberSummary:
    quantiles = numbers.quantiles
    if quantiles and not all(policy.is_inner(name, point) for point in astuple(quantiles)):
        quantiles = None
    n_zero, n_negative = policy.count(numbers.n_zero), policy.count(numbers.n_negative)
    return replace(numbers, quantiles=quantiles, n_zero=n_zero, n_negative=n_negative)


def _dates(name: str, dates: DateSummary, policy: Policy) -> DateSummary:
    median = dates.median if policy.is_inner(name, dates.median) else None
    step = dates.step_seconds if median else None
    return replace(dates, median=median, step_seconds=step)


def screen_associations(associations: Associations, policy: Policy) -> Associations:
    def screened(pictures: tuple[JointHistogram, ...]) -> tuple[JointHistogram, ...]:
        found = (_joint_histogram(picture, policy) for picture in pictures)
        return tuple(picture for picture in found if picture.counts.any())

    return replace(
        associations, pictures=screened(associations.pictures), places=screened(associations.places)
    )


def _joint_histogram(picture: JointHistogram, policy: Policy) -> JointHistogram:
    x, counts = _pair_axis(picture.x, picture.counts, policy)
    y, counts = _pair_axis(picture.y, counts.T, policy)
    return JointHistogram(x, y, counts.T * (policy.min_sampled <= counts.T))


def _pair_axis(axis: PairAxis, counts: np.ndarray, policy: Policy) -> tuple[PairAxis, np.ndarray]:
    """Common values only, or ranges merged up to the inner edges. `counts` has a line for each."""
    name = axis.column.name
    common = [i for i, value in enumerate(axis.values) if policy.is_common(name, value)]
    inner = [i for i, edge in enumerate(axis.edges) if policy.is_inner(name, edge)]
    if len(inner) < 2:
        return PairAxis(axis.column, (), tuple(axis.values[i] for i in common)), counts[common]
    merged = np.add.reduceat(counts, [0, *(i + 1 for i in inner)])
    return PairAxis(axis.column, tuple(axis.edges[i] for i in inner)), merged


def screen_alert(alert: Alert, policy: Policy) -> Alert:
    cases = tuple(_case(case, policy) for case in alert.cases)
    return replace(alert, cases=cases, sql=alert.sql if all(map(_has_safe_sql, cases)) else None)


def _has_safe_sql(screened: Case) -> bool:
    """Whether the SQL for its rows cites no cell, or only those that its sentence may."""
    if screened.kind in ("missing", "missing_together", "infinite", "zeros", "out_of_range"):
        return True
    cites_values = ("suspected_code", "cap", "heap", "imbalance", "missing_when", "present_when")
    return screened.kind in cites_values and bool(screened.values)


def _case(case: Case, policy: Policy) -> Case:
    """A list of values is shown whole or not at all, since a part would say something else."""
    owner = case.variables[1:2] if case.kind in ("missing_when", "present_when") else case.variables
    has_values = all(
        policy.may_show(name, v.value, v.n_rows) for name in owner for v in case.values
    )
    return replace(
        case,
        values=case.values if has_values and owner else (),
        figure=None if case.kind == "outliers" else case.figure,
        formula=case.formula if policy.is_many(case.n_rows) else None,
    )
