"""Run every check, and rank what they find."""

from dataclasses import replace

from tablesurvey.tasks.profile.alerts.columns import column_cases
from tablesurvey.tasks.profile.alerts.dependencies import dependencies
from tablesurvey.tasks.profile.alerts.duplicates import (
    duplicate_columns,
    duplicate_rows,
    repeat_share_by_chance,
)
from tablesurvey.tasks.profile.alerts.identities import identities
from tablesurvey.tasks.profile.alerts.leaks import leaks
from tablesurvey.tasks.profile.alerts.missing_by_value import missing_by_value
from tablesurvey.tasks.profile.alerts.missing_together import missing_together
from tablesurvey.tasks.profile.alerts.ranking import rank
from tablesurvey.tasks.profile.alerts.results import Alert, Case
from tablesurvey.tasks.profile.alerts.spellings import string_cases
from tablesurvey.tasks.profile.coded import code_sample
from tablesurvey.tasks.profile.results import Associations, Profile
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import Table

MAX_CHANCE_REPEATS = 0.05


def find_alerts(
    table: Table,
    sample: Sample,
    profile: Profile,
    associations: Associations,
    target: str | None = None,
) -> tuple[Alert, ...]:
    """The table's faults, the most harmful first."""
    coded = code_sample(sample)
    weight = table.weight.name if table.weight else None
    cases = [case for c in profile.columns if c.name != weight for case in column_cases(c)]
    cases += string_cases(table, profile)
    cases += duplicate_rows(table, profile, coded)
    cases += missing_together(table, sample, profile)
    # A copied row is no new evidence for a pattern, unless rows are so plain that they just recur.
    if repeat_share_by_chance(coded, coded.n_rows) < MAX_CHANCE_REPEATS:
        coded = coded.without_repeats()
    if target is not None:
        cases += leaks(table, coded, table.column(target).name, profile.column(target).n_present)

    # One of each set of copies is enough to search on, and saves saying everything twice.
    copies = list(duplicate_columns(table, profile, coded))
    coded = coded.without({name for case in copies for name in case.variables[1:]})
    followers = {n for c in cases if c.kind == "missing_together" for n in c.variables[1:]}
    cases += missing_by_value(table, coded, followers)
    formulas = list(identities(table, coded))
    cases += [replace(case, kind="leak") if target in case.variables else case for case in formulas]
    cases += dependencies(table, profile, coded, [frozenset(case.variables) for case in formulas])
    cases += [
        Case("correlation", group.variables, profile.n_rows, profile.n_rows, figure=group.strength)
        for group in associations.redundant
    ]
    return rank(cases + copies, target)
