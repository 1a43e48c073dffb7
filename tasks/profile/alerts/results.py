"""What may be wrong with a table. Users' cells appear only in `Case.values` and `Case.bounds`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from tablesurvey.tasks.profile.results import ValueCount
from tablesurvey.tasks.table import Value
from tablesurvey.tasks.visibility import Public, Withheld

AlertKind = Literal[
    "leak",
    "suspected_code",
    "words_in_numbers",
    "words_in_dates",
    "infinite",
    "cap",
    "heap",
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


@dataclass(frozen=True)
class Formula:
    """A case's first variable in terms of its others, with a coefficient for each of those.

    A sum is `constant + Σ coefficient × variable`, a product `constant × Π variable ^ coefficient`.
    """

    operation: Public[Literal["sum", "product"]]
    coefficients: Public[tuple[float, ...]]
    constant: Public[float]


@dataclass(frozen=True)
class Case:
    """One instance of a fault: it is seen in `n_rows` of `n_among` rows, counted on all rows."""

    kind: Public[AlertKind]
    variables: Public[tuple[str, ...]]
    n_rows: Public[float]
    n_among: Public[float]
    # By kind: a skewness; a strength; how many categories or gaps; the rows that lack any of the
    # columns that go missing together; the rows affected outside the values that explain them;
    # the numbers that words keep from being read as numbers.
    figure: Public[float | None] = None
    # The cells at fault; the sentence can do without them.
    values: Public[tuple[ValueCount, ...]] = ()
    # Cells cited without a count, such as the ends of a range. The sentence can do without them.
    bounds: Annotated[tuple[Value, ...], Withheld(())] = ()
    formula: Public[Formula | None] = None

    @property
    def share(self) -> float:
        return self.n_rows / self.n_among


@dataclass(frozen=True)
class Alert:
    """Cases of one kind, the worst first."""

    cases: Public[tuple[Case, ...]]
    harm: Public[float]  # 0 to 1: how much the worst case would hurt an analysis that overlooked it

    @property
    def kind(self) -> AlertKind:
        return self.cases[0].kind

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for case in self.cases for name in case.variables))

    @property
    def severity(self) -> Literal["high", "medium", "low"]:
        """High can make results wrong, medium needs a decision, low is good to know."""
        return "high" if self.harm >= 0.6 else "medium" if self.harm >= 0.3 else "low"
