"""Run every check on a table."""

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
from tablesurvey.tasks.profile.alerts.ranking import rank
from tablesurvey.tasks.profile.alerts.results import Alert, Case
from tablesurvey.tasks.profile.alerts.selection import add_rows
from tablesurvey.tasks.profile.alerts.single_columns import code_cases, column_cases, is_true_zero
from tablesurvey.tasks.profile.alerts.spellings import string_cases
from tablesurvey.tasks.profile.coded_sample import code_sample
from tablesurvey.tasks.profile.results import Associations, Profile
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.stats.hashing import MAX_CHANCE_REPEATS
from tablesurvey.tasks.table import Table


def find_alerts(
    table: Table,
    sample: Sample,
    profile: Profile,
    associations: Associations,
    target: str | None = None,
    dismissed: tuple[str, ...] = (),
) -> tuple[Alert, ...]:
    """The table's faults, the most harmful first, less those whose ids are `dismissed`."""
    coded = evidence = code_sample(sample)
    # A copied row is no new evidence for a pattern, unless rows are so plain that they just recur.
    if coded.duplicate_share_by_chance(coded.n_rows) < MAX_CHANCE_REPEATS:
        evidence = coded.without_repeats()

    weight = table.weight.name if table.weight else None
    cases = [case for c in profile.columns if c.name != weight for case in column_cases(c)]
    cases = [case for case in cases if not is_true_zero(table, profile, case)]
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
    cases = [_spelt(case, table) for case in cases]
    return add_rows(table, profile, rank(cases, target, dismissed))


def _spelt(case: Case, table: Table) -> Case:
    if not any(isinstance(each.value, bool) for each in case.values):
        return case
    owner = case.variables[case.kind in ("missing_when", "present_when")]
    return replace(case, spelling=table.column(owner).spelling)


def _later_columns(cases: list[Case]) -> set[str]:
    """Those that the first column of a case can stand for."""
    return {name for case in cases for name in case.variables[1:]}
