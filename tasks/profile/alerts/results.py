"""What may be wrong with a table. Its sentences can do without the users' cells."""

from dataclasses import dataclass
from typing import Annotated, Literal

from tablesurvey.tasks.profile.results import ValueCount
from tablesurvey.tasks.table import PLAIN_SPELLING, Value
from tablesurvey.tasks.visibility import Public, Withheld

AlertKind = Literal[
    "leak",
    "suspected_code",
    "words_in_numbers",
    "words_in_dates",
    "infinite",
    "cap",
    "heap",
    "out_of_range",
    "outliers",
    "spellings",
    "duplicate_rows",
    "duplicate_records",
    "repeated_keys",
    "empty",
    "missing",
    "missing_together",
    "missing_when",
    "present_when",
    "date_gaps",
    "duplicate_columns",
    "identity",
    "one_to_one",
    "determines",
    "correlation",
    "constant",
    "unique",
    "zeros",
    "skew",
    "imbalance",
    "many_categories",
]
Severity = Literal["high", "medium", "low", "structure"]

# The harm from which an alert is probably a mistake, and from which it needs a decision.
LIKELY_ERROR, NOTABLE = 0.6, 0.3
# Where these hold without exception, they are how the table is built, and no fault.
STRUCTURE = ("identity", "one_to_one", "determines")


@dataclass(frozen=True)
class Formula:
    """A case's first variable in terms of its others, with a coefficient for each of those.

    A sum is `constant + Σ coefficient × variable`, a product `constant × Π variable ^ coefficient`.
    """

    operation: Public[Literal["sum", "product"]]
    coefficients: Public[tuple[float, ...]]
    constant: Public[float]
    # How far rounding may have moved a cell of each variable.
    rounding: Annotated[tuple[float, ...], Withheld(())] = ()


@dataclass(frozen=True)
class Case:
    """One instance of a fault: it is seen in `n_rows` of `n_among` rows, counted on all rows."""

    kind: Public[AlertKind]
    variables: Public[tuple[str, ...]]
    n_rows: Public[float]
    n_among: Public[float]
    # By kind: a skewness; a strength; how many categories or gaps; the rows that lack any of the
    # columns that go missing together; the rows affected outside the values that explain them;
    # the numbers that words keep from being read as numbers; the limit that is passed; the log
    # odds against outliers.
    figure: Public[float | None] = None
    # The cells at fault; the sentence can do without them.
    values: Public[tuple[ValueCount, ...]] = ()
    # Cells cited without a count, such as the ends of a range. The sentence can do without them.
    bounds: Annotated[tuple[Value, ...], Withheld(())] = ()
    formula: Public[Formula | None] = None
    # Every value at fault, where `values` has only some.
    cells: Annotated[tuple[Value, ...], Withheld(())] = ()
    # It has the marks of a mistake, though others of its kind may be natural.
    is_suspect: Public[bool] = False
    spelling: Public[tuple[str, str]] = PLAIN_SPELLING  # of a flag among `values`

    @property
    def share(self) -> float:
        return self.n_rows / self.n_among

    @property
    def is_broken(self) -> bool:
        """Whether it is a rule with exceptions, which are then the rows at fault."""
        return self.kind in STRUCTURE and self.n_rows < self.n_among


@dataclass(frozen=True)
class ExampleRow:
    row: int  # position in the table, from 0
    cells: tuple[object, ...]  # in the order of the table's columns


@dataclass(frozen=True)
class Alert:
    """Cases of one kind, the worst first."""

    cases: Public[tuple[Case, ...]]
    harm: Public[float]  # 0 to 1: how much the worst case would hurt an analysis that overlooked it
    id: Public[str]
    # The rows of any of its cases, and a WHERE clause for them. None if it is about whole columns.
    n_rows: Public[float | None] = None
    sql: Public[str | None] = None
    examples: Annotated[tuple[ExampleRow, ...], Withheld(())] = ()

    @property
    def kind(self) -> AlertKind:
        return self.cases[0].kind

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for case in self.cases for name in case.variables))

    @property
    def severity(self) -> Severity:
        """High is a likely error, medium needs a decision, and low is good to know."""
        if self.kind in STRUCTURE and not self.cases[0].is_broken:
            return "structure"
        return "high" if self.harm >= LIKELY_ERROR else "medium" if self.harm >= NOTABLE else "low"
