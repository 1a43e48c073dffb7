"""Rules for the rows that an entry is about. They need the table, where all else needs digests."""

from dataclasses import replace

import numpy as np
import polars as pl

from tablesurvey.tasks.drift.baseline import Baseline
from tablesurvey.tasks.drift.evidence import SURE
from tablesurvey.tasks.drift.results import Appeared, Gaps, Repeated
from tablesurvey.tasks.rules import Missing, Rule, contrast
from tablesurvey.tasks.sample import Sample, take_rows
from tablesurvey.tasks.sample_sizes import ESTIMATE_ROWS
from tablesurvey.tasks.stats.significance import g_test
from tablesurvey.tasks.table import Column, Table

# A rule that explains a fault must fit nearly all of its rows and few others.
MIN_FIT = 0.7
# Any few rows can be boxed in by enough conditions.
ROWS_A_CONDITION = 30
# Misfits are reported if they are this common, and so many times as common as they were.
MIN_MISFIT_SHARE, MIN_MISFIT_RATIO = 0.002, 3
MAX_MISFIT_SHARE_FOR_RULE = 0.9


def find_rule(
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


def _convinces(rule: Rule) -> bool:
    enough_rows = rule.n_covered >= ROWS_A_CONDITION * (len(rule.conditions) - 1)
    return rule.s2 >= MIN_FIT and not rule.fits_poorly and enough_rows


def explain_repeats(entry: Repeated, table: Table, twice: np.ndarray, private: bool) -> Repeated:
    rule = find_rule(table, twice, private)
    if rule is None or not _convinces(rule):
        return entry
    return replace(entry, variables=_names(rule), rule=rule)


def explain_gaps(entry: Gaps, table: Table, private: bool) -> Gaps:
    """Look for a range or a combination of values that marks gaps which no one value does."""
    key = table.column(entry.moves[0].value).key
    inside = table.scan().select(pl.col(key).is_null()).collect().to_series().to_numpy()
    rule = find_rule(table, inside, private, leave_out=entry.variables)
    if rule is None or not _convinces(rule):
        return entry
    # Gaps in another column are the same fault, not its cause.
    if any(isinstance(c, Missing) or c.or_missing for c in rule.conditions):
        return entry
    return replace(entry, variables=entry.variables + _names(rule), rule=rule)


def many_misfits(misfits: np.ndarray, n_effective: float, baseline: Baseline) -> bool:
    """Whether more sampled rows fit no old cluster than the old version's own rows would."""
    old, share = baseline.digest, float(misfits.mean())
    # Limits drawn around a few rows are broken by one new row in about as many.
    usual = old.misfit_share + 1 / old.n_effective
    sure = g_test(usual, old.n_effective, share, min(n_effective, len(misfits))) >= SURE
    return sure and share >= max(MIN_MISFIT_SHARE, MIN_MISFIT_RATIO * usual)


def explain_misfits(
    table: Table, misfits: np.ndarray, scale: float, total: float, private: bool
) -> Appeared:
    """Each of the table's rows stands for `scale` of the version's `total`."""
    weights = table.weights()
    n_misfits = scale * float(misfits.sum() if weights is None else weights[misfits].sum())
    few = misfits.mean() <= MAX_MISFIT_SHARE_FOR_RULE
    rule = find_rule(table, misfits, private) if few else None
    return Appeared("note", _names(rule) if rule else (), (), n_misfits, n_misfits / total, rule)
