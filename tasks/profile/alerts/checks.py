"""Run every check, drop what another case explains, group repeats, and rank by harm."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tablesurvey.tasks.profile.alerts.dependencies import dependencies
from tablesurvey.tasks.profile.alerts.duplicates import (
    duplicate_columns,
    duplicate_rows,
    repeated_key,
)
from tablesurvey.tasks.profile.alerts.identities import identities
from tablesurvey.tasks.profile.alerts.leaks import leaks
from tablesurvey.tasks.profile.alerts.missing_patterns import missing_by_value, missing_together
from tablesurvey.tasks.profile.alerts.results import Alert, AlertKind, Case
from tablesurvey.tasks.profile.alerts.single_columns import code_cases, column_cases
from tablesurvey.tasks.profile.alerts.spellings import string_cases
from tablesurvey.tasks.profile.coded_sample import code_sample
from tablesurvey.tasks.profile.results import Associations, Profile
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import Table

MAX_CHANCE_REPEATS = 0.05

# The harm of a case that touches next to no rows, and of one that touches all. Faults that make
# results silently wrong come first, then those that bias them, then mere redundancy and shape.
HARM: dict[AlertKind, tuple[float, float]] = {
    "leak": (0.9, 1.0),
    "suspected_code": (0.75, 0.9),
    "words_in_numbers": (0.65, 0.9),
    "words_in_dates": (0.65, 0.9),
    "infinite": (0.65, 0.9),
    "outliers": (0.6, 0.8),
    "spellings": (0.55, 0.85),
    "cap": (0.45, 0.75),
    "heap": (0.35, 0.55),
    "duplicate_rows": (0.4, 0.9),
    "duplicate_records": (0.38, 0.85),
    "repeated_keys": (0.45, 0.9),
    "missing_when": (0.45, 0.55),
    "present_when": (0.35, 0.5),
    "missing_together": (0.3, 0.75),
    "missing": (0.25, 0.7),
    "empty": (0.4, 0.4),
    "date_gaps": (0.35, 0.35),
    "duplicate_columns": (0.38, 0.38),
    "identity": (0.34, 0.34),
    "one_to_one": (0.28, 0.28),
    "determines": (0.24, 0.24),
    "correlation": (0.22, 0.22),
    "constant": (0.2, 0.2),
    "zeros": (0.1, 0.26),
    "skew": (0.18, 0.18),
    "imbalance": (0.1, 0.16),
    "many_categories": (0.12, 0.12),
    "unique": (0.08, 0.08),
}
# Added where a value lies apart from all others, and where a rule has a few exceptions.
SUSPECT = 0.2
# Added where the fault is in the target.
ON_TARGET = 0.2
# Kinds whose cases say no more than a name and a number make one alert however few they are.
LISTED: tuple[AlertKind, ...] = (
    "missing",
    "empty",
    "infinite",
    "constant",
    "unique",
    "zeros",
    "skew",
    "imbalance",
    "many_categories",
    "correlation",
    "determines",
)
MAX_APART = 3
RELATIONS = ("duplicate_columns", "identity", "one_to_one", "determines", "leak")


def find_alerts(
    table: Table,
    sample: Sample,
    profile: Profile,
    associations: Associations,
    target: str | None = None,
) -> tuple[Alert, ...]:
    """The table's faults, the most harmful first."""
    coded = evidence = code_sample(sample)
    # A copied row is no new evidence for a pattern, unless rows are so plain that they just recur.
    if coded.duplicate_share_by_chance(coded.n_rows) < MAX_CHANCE_REPEATS:
        evidence = coded.without_repeats()

    weight = table.weight.name if table.weight else None
    cases = [case for c in profile.columns if c.name != weight for case in column_cases(c)]
    cases += code_cases(table, profile)
    cases += string_cases(table, sample, profile)
    if target is not None:
        cases += leaks(table, evidence, table.column(target).name, profile.column(target).n_present)

    # One of each set of like columns is enough to search on, and saves saying everything twice.
    copies = list(duplicate_columns(table, profile, evidence))
    evidence = evidence.without(_later_columns(copies))
    together = list(missing_together(table, sample, profile))
    cases += [*copies, *together, *missing_by_value(table, evidence, _later_columns(together))]

    formulas = list(identities(table, evidence))
    fixed = list(dependencies(table, profile, evidence, [set(c.variables) for c in formulas]))
    cases += [replace(case, kind="leak") if target in case.variables else case for case in formulas]
    cases += fixed
    cases += [
        Case("correlation", group.variables, profile.n_rows, profile.n_rows, figure=group.strength)
        for group in associations.redundant
    ]

    # A column that follows from others does nothing to keep rows from recurring by chance.
    derived = _later_columns(copies + fixed) | {case.variables[0] for case in formulas}
    cases += duplicate_rows(table, profile, coded.without(derived))
    cases += repeated_key(table, profile)
    return rank(cases, target)


def _later_columns(cases: list[Case]) -> set[str]:
    """Those that the first column of a case can stand for."""
    return {name for case in cases for name in case.variables[1:]}


def rank(cases: Sequence[Case], target: str | None) -> tuple[Alert, ...]:
    by_kind: dict[AlertKind, list[Case]] = defaultdict(list)
    for case in _unexplained(cases):
        by_kind[case.kind].append(case)
    alerts = []
    for kind, alike in by_kind.items():
        alike.sort(key=lambda case: (-_harm(case, target), -_extent(case)))
        together = kind in LISTED or len(alike) > MAX_APART
        for group in [alike] if together else [[case] for case in alike]:
            alerts.append(Alert(tuple(group), round(_harm(group[0], target), 3)))
    return tuple(sorted(alerts, key=lambda alert: -alert.harm))


def _harm(case: Case, target: str | None) -> float:
    least, most = HARM[case.kind]
    harm = least + (most - least) * math.sqrt(min(1, case.share))
    if case.kind in ("cap", "heap") and case.bounds:
        harm += SUSPECT
    if case.kind in ("identity", "determines") and case.n_rows < case.n_among:
        harm += SUSPECT
    if case.variables[:1] == (target,) and case.kind not in RELATIONS:
        harm += ON_TARGET
    return min(harm, HARM["leak"][case.kind == "leak"])


def _extent(case: Case) -> float:
    """What orders cases of equal harm."""
    return (
        abs(case.figure or 0) if case.kind in ("skew", "many_categories") else len(case.variables)
    )


def _unexplained(cases: Sequence[Case]) -> list[Case]:
    """Say each thing once, in its most telling form."""
    patterned = {case.variables[0] for case in cases if case.kind == "missing_when"}
    patterned.update(n for case in cases if case.kind == "missing_together" for n in case.variables)
    related = [set(case.variables) for case in cases if case.kind in RELATIONS]
    leaked = [set(case.variables) for case in cases if case.kind == "leak"]
    n_duplicates = sum(case.n_rows for case in cases if case.kind == "duplicate_rows")

    codes = {(c.variables, v.value) for c in cases if c.kind == "suspected_code" for v in c.values}

    def is_explained(case: Case) -> bool:
        match case.kind:
            case "cap" | "heap" | "outliers":
                return any((case.variables, item.value) in codes for item in case.values)
            case "missing":
                return case.variables[0] in patterned
            case "repeated_keys":
                return case.n_rows <= n_duplicates
            case "correlation":
                return any(names >= set(case.variables) for names in related)
            case "duplicate_columns" | "identity" | "one_to_one" | "determines":
                return set(case.variables) in leaked
        return False

    return [case for case in cases if not is_explained(case)]
