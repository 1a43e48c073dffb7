"""Rules that held in earlier versions, and the user's own checks, tried on every row."""

import operator
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np
import polars as pl

from tablesurvey.tasks.drift.digest import Digest, LearnedRule
from tablesurvey.tasks.drift.pairs import LARGE, MIN_VARIED, NOTABLE, SLIGHT, SURE_Z
from tablesurvey.tasks.drift.results import BrokenRule
from tablesurvey.tasks.ingest.filtering import matching_rows
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.profile import Alert
from tablesurvey.tasks.profile.alerts.formulas import holds, residual_sql, rounding_error
from tablesurvey.tasks.profile.alerts.results import Case
from tablesurvey.tasks.profile.results import Key
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import ESTIMATE_ROWS
from tablesurvey.tasks.sql import literal, row_value, sql_name
from tablesurvey.tasks.stats.binning import round_significant
from tablesurvey.tasks.stats.counts import as_count
from tablesurvey.tasks.stats.forecast import MIN_VALUES
from tablesurvey.tasks.stats.significance import g_test
from tablesurvey.tasks.table import Column, Table

# Each takes a pass over the table.
MAX_RULES_OF_A_KIND = 20
# What storage in single precision leaves of an identity.
RELATIVE_TOLERANCE = 1e-6
# SQL lists the values that break a key or a dependency, up to so many.
MAX_LISTED = 10_000


def learn_rules(
    table: Table, sample: Sample, digest: Digest, alerts: Sequence[Alert], key: Key | None
) -> tuple[LearnedRule, ...]:
    """The digest's rules, which held before and still do, and those that this version adds."""
    n_rows, rules = table.n_rows, list(digest.rules)
    rules += [LearnedRule("complete", (c.name,), n_rows) for c in digest.columns if not c.n_missing]
    rules += [LearnedRule("key", key.variables, n_rows)] if key else []
    cases = [case for alert in alerts for case in alert.cases]
    rules += [_identity(table, sample, c) for c in cases if c.formula][:MAX_RULES_OF_A_KIND]
    # Within one month a day fixes the date, and over two it does not.
    dates = {column.name for column in digest.columns if column.calendar}
    rules += [
        LearnedRule("dependency", (case.variables[0], other), *_counts(case, n_rows))
        for case in cases
        if case.kind in ("determines", "one_to_one")
        for other in case.variables[1:]
        if not dates & {case.variables[0], other}
    ][:MAX_RULES_OF_A_KIND]
    known: dict[object, LearnedRule] = {}
    for rule in rules:
        known.setdefault((rule.kind, frozenset(rule.columns)), rule)
    return tuple(known.values())


def _counts(case: Case, n_rows: int) -> tuple[float, float]:
    """A case's rows and exceptions, which may be weighted, as no more rows than there are."""
    n_among = min(case.n_among, n_rows)
    return n_among, n_among * (1 - case.share)


def _identity(table: Table, sample: Sample, case: Case) -> LearnedRule:
    assert case.formula is not None
    rule = LearnedRule("identity", case.variables, *_counts(case, table.n_rows), 1, case.formula)
    columns, frame = [*map(table.column, case.variables)], sample.frame.head(ESTIMATE_ROWS)
    values = np.array([column.floats(frame) for column in columns])
    held = holds(case.formula, values, np.array([rounding_error(line) for line in values]))
    misses = frame.select(_miss(rule, columns)).to_series().to_numpy()[held]
    beyond = np.nanmax(misses - RELATIVE_TOLERANCE * np.abs(values[0, held]), initial=0)
    return replace(rule, tolerance=round_significant(2 * beyond + RELATIVE_TOLERANCE**2, 2))


def _miss(rule: LearnedRule, columns: Sequence[Column]) -> pl.Expr:
    """How far an identity's first column is from its formula."""
    assert rule.formula is not None
    terms = list(zip(rule.formula.coefficients, (c.as_float() for c in columns[1:]), strict=True))
    constant = pl.lit(rule.formula.constant, pl.Float64)
    if rule.formula.operation == "sum":
        result = reduce(operator.add, (c * x for c, x in terms), constant)
    else:
        result = reduce(operator.mul, (x**c for c, x in terms), constant)
    return (columns[0].as_float() - result).abs()


def _identity_sql(rule: LearnedRule, columns: Sequence[Column]) -> str:
    assert rule.formula is not None
    miss, subject = residual_sql(rule.formula, columns), f"{sql_name(columns[0])}::DOUBLE"
    allowed = f"{literal(rule.tolerance)} + {RELATIVE_TOLERANCE} * abs({subject})"
    return f"isfinite({miss}) AND {miss} > {allowed}"


def check_rules(
    table: Table, new: Digest, old: Digest, names: dict[str, str], n_sound: int, n_compared: float
) -> tuple[list[BrokenRule], tuple[LearnedRule, ...]]:
    """The baseline's rules that the table breaks, and those that it keeps.

    `n_compared` is how many of its rows are new, since the old ones cannot break a rule.
    """
    broken, kept = [], []
    before, after = ({c.name: c for c in digest.columns} for digest in (old, new))
    for rule in old.rules:
        if not all(
            name in names and before[name].storage == after[names[name]].storage
            for name in rule.columns
        ):
            continue
        rule = replace(rule, columns=tuple(names[name] for name in rule.columns))
        # A heavy row is one piece of evidence, so the test counts rows and only the entry weighs.
        n_among, n_broken, sql = float(table.n_rows), 0.0, None
        if rule.kind != "complete" or after[rule.columns[0]].n_missing:
            n_among, n_broken, sql = _try_rule(table, rule, None)
        share, usual = n_broken / max(1, n_among), rule.n_broken / rule.n_among
        sure = share > usual and g_test(usual, rule.n_among, share, n_among) >= SURE_Z
        # A key or a column that is never missing has no exceptions, so one is worth a note.
        strict = rule.kind in ("key", "complete")
        # Where rules come and go, one that held lately says little.
        lasting = rule.n_versions >= min(MIN_VARIED, (1 - LARGE) * n_sound)
        least = _least_for_alarm(rule)
        if not (sure or share > usual + SLIGHT or (strict and n_broken)):
            totals = (rule.n_among + n_among, rule.n_broken + n_broken, rule.n_versions + 1)
            kept.append(LearnedRule(rule.kind, rule.columns, *totals, rule.formula, rule.tolerance))
        elif lasting and (sure or strict) and least <= 1:
            excess = (share - usual) * n_among / min(n_among, n_compared)
            alarm = sure and excess >= least
            if table.weight:
                n_among, n_broken, _ = _try_rule(table, rule, table.weight)
                share = n_broken / (n_among or 1)
            facts = (rule.kind, n_broken, share, rule.n_versions, usual, rule.formula)
            entry = BrokenRule(
                "alarm" if alarm else "note", rule.columns, *facts, sql=sql, size=share
            )
            broken.append(entry)
    return broken, tuple(kept)


def _least_for_alarm(rule: LearnedRule) -> float:
    """The share of rows that must break it. One or two versions can keep a rule by accident."""
    if rule.n_versions >= MIN_VALUES:
        # Several columns may name nearly every row without being meant to name each.
        is_strict = rule.kind == "identity" or (rule.kind == "key" and len(rule.columns) == 1)
        return 0 if is_strict else SLIGHT / 2
    if rule.formula:
        # Other coefficients, such as a price or a rate, may well change between versions.
        numbers = (*rule.formula.coefficients, rule.formula.constant)
        return NOTABLE if all(abs(number) in (0, 1) for number in numbers) else np.inf
    if rule.kind == "key":
        return SLIGHT if len(rule.columns) == 1 else np.inf
    return LARGE if rule.kind == "dependency" else np.inf


def _try_rule(
    table: Table, rule: LearnedRule, weight: Column | None
) -> tuple[float, float, str | None]:
    """The rows to which the rule applies, those that break it, and SQL for these."""
    columns, counted = [*map(table.column, rule.columns)], replace(table, weight=weight)
    keys = [column.key for column in columns]
    if rule.kind == "complete":
        missing = pl.col(keys[0]).is_null()
        n_present, n_missing = counted.count_rows(~missing, missing)
        return n_present + n_missing, n_missing, f"{sql_name(columns[0])} IS NULL"
    if rule.kind == "identity":
        miss = _miss(rule, columns)
        allowed = rule.tolerance + RELATIVE_TOLERANCE * columns[0].as_float().abs()
        n_among, n_broken = counted.count_rows(
            miss.is_finite(), miss.is_finite() & (miss > allowed)
        )
        return n_among, n_broken, _identity_sql(rule, columns)
    n_rows = weight.as_float().sum() if weight else pl.len()
    counts = table.scan().drop_nulls(keys).group_by(keys).agg(pl.len(), n=n_rows).collect()
    if rule.kind == "key":
        odd = counts.filter(pl.col("len") > 1).sort(keys)
    else:  # Each value's commonest partner is taken to be the right one.
        ranked = counts.sort("len", keys[1], descending=[True, False])
        odd = ranked.filter(~pl.col(keys[0]).is_first_distinct()).sort(keys)
    sql = None
    if 0 < odd.height <= MAX_LISTED:
        listed = ", ".join(row_value([*map(literal, row)]) for row in odd.select(keys).iter_rows())
        sql = f"{row_value([*map(sql_name, columns)])} IN ({listed})"
    return as_count(counts["n"].sum()), as_count(odd["n"].sum()), sql


def run_checks(table: Table, checks: Sequence[str], gone: Sequence[str]) -> Iterator[BrokenRule]:
    """A check is a condition that each row must meet. As in SQL, one that is NULL is met.

    One that names a column which is `gone` is passed over, since that has an alarm of its own.
    """
    for place, check in enumerate(checks, 1):
        sql = f"NOT ({check}\n)" if "--" in check else f"NOT ({check})"
        try:
            with tempfile.TemporaryDirectory() as folder:
                rows = matching_rows(table, sql, Path(folder), f"The check {check!r}")
        except InputError:
            if not any(name.lower() in check.lower() for name in gone):
                raise
            continue
        weights = table.weights()
        if n_rows := as_count(len(rows) if weights is None else weights[rows].sum()):
            named = tuple(c.name for c in table.columns if _names(check, c))
            share = n_rows / (table.n_rows if weights is None else float(weights.sum()))
            yield BrokenRule(
                "alarm", named, "check", n_rows, share, place=place, check=check, sql=sql
            )


def _names(check: str, column: Column) -> bool:
    name = re.escape(column.sql_name.replace('"', '""'))
    return bool(re.search(rf"(?i)(?<![\w']){name}(?![\w'(])", check))
