"""Tables in turn as the versions of a dataset, with no clusters sought and nothing stored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import cast

from tablesurvey.flows.settings import Settings
from tablesurvey.reports.words.comparison import period_text
from tablesurvey.tasks import drift, profile
from tablesurvey.tasks.drift.rows import take_table
from tablesurvey.tasks.outcomes import InputError, Skipped, unknown
from tablesurvey.tasks.privacy.changes import redact_changes
from tablesurvey.tasks.rules import MIN_GROUP
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.stats.periods import DATE_STEPS, Step, finest_step, split_periods
from tablesurvey.tasks.table import Column, Table

# Without a step, dates are cut into at most the first number of periods. The second is the limit.
USUAL_PERIODS, MAX_PERIODS = 36, 1_000
NO_CLUSTERS = Skipped("A replay seeks no clusters.")


@dataclass(frozen=True)
class Replayed:
    label: str
    n_rows: int
    changes: drift.Changes | Skipped
    baseline: drift.Baseline  # for the next version


def follow(
    baseline: drift.Baseline | None,
    table: Table,
    label: str,
    settings: Settings,
    cut_off: bool = False,
) -> Replayed:
    """Compare one more version. Its alarms are those that a survey of it would raise."""
    sample, private = draw_sample(table), settings.private
    diagnosis = drift.diagnose(table, sample, baseline, cut_off)
    profiled, associations = profile.profile_table(table, sample), profile.associate(sample)
    alerts = profile.find_alerts(table, sample, profiled, associations, None, settings.dismiss)
    counted = drift.digest_rows(table, sample, diagnosis)
    digest = drift.digest_table(
        table, sample, associations, NO_CLUSTERS, counted, alerts, profiled, private
    )
    changes = drift.find_changes(
        table, digest, diagnosis, NO_CLUSTERS, baseline, private, settings.checks
    )
    alarms = () if isinstance(changes, Skipped) else changes.alarms
    record = drift.record_of(label, digest, drift.marks_of((a.kind, a.variables) for a in alarms))
    if private and not isinstance(changes, Skipped):
        changes = redact_changes(changes, table, sample)
    after = drift.advance(baseline, drift.Baseline(label, digest, None, None), record)
    return Replayed(label, table.n_rows, changes, after)


def replay(table: Table, by: str, settings: Settings) -> Iterator[Replayed]:
    """Each period of the table against those before it. `by` is `COLUMN` or `COLUMN:STEP`."""
    column, step = _parse(table, by)
    if column.kind == "nested" or (settings.private and column.kind in ("identifier", "text")):
        raise InputError(f"{column.name!r} cannot name periods: it is a {column.kind} column.")
    values = table.scan().select(column.key).collect().to_series()
    if step is None and column.holds_dates and values.count():
        span = cast(date, values.max()) - cast(date, values.min())
        step = finest_step(span.total_seconds(), USUAL_PERIODS)
    if step is None and values.n_unique() > MAX_PERIODS:
        raise InputError(f"{column.name!r} has over {MAX_PERIODS:,} values: too many for periods.")
    periods = split_periods(values, step)
    periods = [p for p in periods if len(p[1]) >= MIN_GROUP or not settings.private]
    if not 2 <= len(periods) <= MAX_PERIODS:
        raise InputError(
            f"A replay needs 2 to {MAX_PERIODS:,} periods, and {by!r} gives {len(periods):,}. "
            "Choose another column or step."
        )
    if step is None and len(table.columns) > 1 + bool(table.weight):
        # That it has another value in each period is no news.
        others = tuple(c for c in table.columns if c != column or c == table.weight)
    else:
        others = table.columns
    baseline = None
    for value, rows in periods:
        part = take_table(table, rows)
        if (weights := part.weights()) is not None and not weights.any():
            continue
        done = follow(baseline, replace(part, columns=others), period_text(value, step), settings)
        baseline = done.baseline
        yield done


def _parse(table: Table, by: str) -> tuple[Column, Step | None]:
    name, colon, step = by.rpartition(":")
    if not colon or any(column.name == by for column in table.columns):
        return table.column(by), None
    column = table.column(name)
    if step not in DATE_STEPS:
        raise unknown("step", step, DATE_STEPS)
    if not column.holds_dates:
        raise InputError(
            f"{name!r} holds no dates, so it has no {step}s. "
            f"Leave out ':{step}' to take each of its values for a period."
        )
    return column, step
