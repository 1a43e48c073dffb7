"""What the time line shows. Moments are on the table's own clock, with no time zone.

A `size` orders findings: a change in units of the column's spread, the log of a ratio of row
counts, or the share of the time or rows that a gap or stretch takes. All is public because a
private survey hides small periods and clips extreme values before anything is computed.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from tablesurvey.tasks.stats.periods import Step
from tablesurvey.tasks.table import PLAIN_SPELLING, Value
from tablesurvey.tasks.visibility import Public, Withheld

CyclePeriod = Literal["day", "week", "year"]


@dataclass(frozen=True)
class Measure:
    """What is followed over time: the rows, a number's mean, or the share that has a value."""

    variable: Public[str | None] = None  # None for the rows
    value: Public[Value | None] = None
    is_amount: Public[bool] = True  # it counts up from a true zero, so a change has a percentage
    spelling: Public[tuple[str, str]] = PLAIN_SPELLING  # where `value` is a flag


@dataclass(frozen=True)
class Series:
    """An entry for each period; None where there is nothing to show."""

    measure: Public[Measure]
    values: Public[tuple[float | None, ...]]
    level: Public[tuple[float | None, ...]]  # the fitted trend, yearly cycle and breaks


@dataclass(frozen=True)
class Move:
    """A measure's mean over some periods, and over some later ones."""

    measure: Public[Measure]
    before: Public[float]
    after: Public[float]
    size: Public[float]
    # Trend or season hide the step, so `after` is `before` and the fitted step, not a plain mean.
    adjusted: Public[bool] = False


@dataclass(frozen=True)
class Break:
    at: Public[datetime]  # the start of the first period at the new level
    moves: Public[tuple[Move, ...]]  # the largest first
    n_periods: Public[int]  # that are compared on either side
    size: Public[float]  # of the largest move, and less if few periods show it
    until: Public[datetime | None] = None  # of a short spell: its last period
    # Where the rows moved: the start and the rows of the whole month on either side.
    months: Public[tuple[tuple[datetime, float], ...]] = ()


@dataclass(frozen=True)
class Trend:
    move: Public[Move]
    n_periods: Public[int]  # that are compared at either end
    first: Public[datetime]  # the first and the last period that have the measure
    last: Public[datetime]

    @property
    def size(self) -> float:
        return self.move.size


@dataclass(frozen=True)
class Swing:
    measure: Public[Measure]
    # The mean by hour of the day, by day from Monday, or by month. Rows are per hour, day or step.
    means: Public[tuple[float | None, ...]]
    size: Public[float]


@dataclass(frozen=True)
class Cycle:
    period: Public[CyclePeriod]
    swings: Public[tuple[Swing, ...]]  # the largest first
    repeated: Public[bool] = True  # the table covers it twice or more

    @property
    def size(self) -> float:
        return self.swings[0].size


@dataclass(frozen=True)
class Gap:
    first: Public[datetime]  # the starts of the first and the last period with no rows
    last: Public[datetime]
    n_periods: Public[int]


@dataclass(frozen=True)
class Gaps:
    longest: Public[tuple[Gap, ...]]  # a few, the longest first
    n_gaps: Public[int]
    n_periods: Public[int]
    size: Public[float]


@dataclass(frozen=True)
class Stretch:
    """The longest time for which columns hold one value, or none."""

    kind: Public[Literal["stuck", "empty"]]
    variables: Public[tuple[str, ...]]
    first: Public[datetime]
    last: Public[datetime]
    unit: Public[Step]  # to which those are exact
    n_rows: Public[float]
    n_others: Public[int]  # further such stretches of the first column
    size: Public[float]
    value: Annotated[float | None, Withheld()] = None


@dataclass(frozen=True)
class ClusterShares:
    step: Public[Step]
    starts: Public[tuple[datetime, ...]]
    ids: Public[tuple[int, ...]]
    shares: Public[tuple[tuple[float, ...], ...]]  # [period][cluster], of the period's rows


Finding = Break | Trend | Cycle | Gaps | Stretch


@dataclass(frozen=True)
class Timeline:
    variables: Public[tuple[str, ...]]  # that date the rows, the main one first
    has_year: Public[bool]  # or else the years of all moments only stand in
    in_utc: Public[bool]
    of_entities: Public[bool]  # each dated by its first row in the log
    step: Public[Step]
    stride: Public[int]  # the steps in a period, as 5 for a census every five years
    starts: Public[tuple[datetime, ...]]  # of the periods
    series: Public[tuple[Series, ...]]  # the rows, then the numbers that move most
    findings: Public[tuple[Finding, ...]]  # the largest first
    n_partial: Public[int]  # first and last periods that are left out as only partly covered
    n_hidden: Public[int]  # periods that are too small for a private survey
    n_undated: Public[int]  # rows with no date, or one far from all others
    unfollowed: Public[int]  # numbers beyond those that were followed
    searched: Public[bool]  # there are enough periods to look for breaks
    clusters: Public[ClusterShares | None] = None
