"""What is kept of a version for later ones to be compared with: counts, never rows.

Digests are stored, and every later release must read them: a new field needs a default.
"""

from dataclasses import dataclass
from typing import Literal

import msgspec

from tablesurvey.tasks.clusters import ClusterModel
from tablesurvey.tasks.profile.alerts.results import Formula
from tablesurvey.tasks.table import Kind
from tablesurvey.tasks.tracking import Identities
from tablesurvey.tasks.visibility import Public

Storage = Literal["number", "boolean", "string", "date", "time", "nested", "empty"]
MetricName = Literal["rows", "copies", "missing", "centre", "spread", "zeros", "share", "fresh"]
PERCENTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
# An alarm's kind and one of its columns, by which a later alarm is known to repeat it.
Mark = tuple[str, str]


@dataclass(frozen=True)
class StoredSketch:
    """A quantile sketch of the sampled finite values, as `stats.sketch.compress` gives it."""

    values: tuple[float, ...]  # dates as seconds since 1970
    counts: tuple[int, ...]
    whole: bool  # no value has a fraction


@dataclass(frozen=True)
class Style:
    """How the sampled strings are written, which can be known without keeping any."""

    upper_share: float  # of the strings, those with a capital letter
    lower_share: float
    digit_share: float
    padded_share: float  # those that start or end with a space
    numeric_share: float  # those that read as a number
    mean_length: float


@dataclass(frozen=True)
class ColumnDigest:
    name: str
    kind: Kind
    storage: Storage
    calendar: bool  # holds dates or parts of them, which are expected to move on
    n_missing: float  # of all rows, weighted
    n_distinct: int  # in the sample
    distribution: StoredSketch | None = None
    levels: dict[str, float] | None = None  # the most common values and their weighted rows
    style: Style | None = None
    mean: float | None = None  # of a number's finite values in all rows, weighted
    deviation: float | None = None  # likewise
    percentiles: tuple[float, ...] = ()  # of the sample, at `PERCENTILES`
    ends: tuple[float, float] | None = None  # a date's first and last, in seconds since 1970


@dataclass(frozen=True)
class Feature:
    """Something to average: a number column, or whether a column has the given value."""

    column: str
    value: str | None = None


@dataclass(frozen=True)
class Breakdown:
    """The head of the sample, split by the values of one column or by cluster id."""

    column: str | None  # None for the clusters
    values: tuple[str, ...]
    counts: tuple[int, ...]  # one for each value, and a last for all other rows
    missing: dict[str, tuple[int, ...]]  # for incomplete columns, how many of `counts` lack it
    means: tuple[tuple[float | None, ...], ...] = ()  # as `counts`, then by `Digest.features`


@dataclass(frozen=True)
class RowFilter:
    """A Bloom filter of the rows, which tells a later version which of its rows are new."""

    columns: tuple[str, ...]  # those hashed, in order
    bits: bytes
    n_probes: int
    stride: int  # one row in so many is entered, chosen by its hash
    n_entered: int
    checksum: str  # the sum of all the rows' hashes


@dataclass(frozen=True)
class Repeats:
    """Rows that are copies of an earlier row. They are counted without weights."""

    n_rows: int
    n_longest: int  # the longest unbroken run of them
    first_row: int  # where that run starts, from 0
    n_distinct: int = 0  # the different rows that have copies
    n_distinct_in_run: int = 0


@dataclass(frozen=True)
class ClusterSize:
    id: Public[int]
    name: Public[str]
    colour: Public[str]
    n_rows: Public[float]


@dataclass(frozen=True)
class Metric:
    """One figure of a version, with the range that the versions before it predicted.

    `copies` and `missing` are shares of the rows. `zeros`, `share` (of `value`) and `fresh` (of
    values that the baseline lacked) are shares of a column's values. `centre` and `spread` are the
    mean and standard deviation of its quantile sketch, so that a far value sways them little.
    """

    name: MetricName
    column: str | None
    figure: float
    value: str | None = None
    low: float | None = None  # None, like `high`, where history was too short
    high: float | None = None

    @property
    def key(self) -> tuple[MetricName, str | None, str | None]:
        return self.name, self.column, self.value


@dataclass(frozen=True)
class Period:
    """The time that a version's rows cover, in seconds since 1970."""

    column: str
    start: float
    end: float


@dataclass(frozen=True)
class LearnedRule:
    """Something that held in a version. An identity's or a dependency's first column leads."""

    kind: Literal["identity", "key", "dependency", "complete"]
    columns: tuple[str, ...]
    n_among: float  # the rows to which it applied, in all the versions in which it held
    n_broken: float = 0  # its exceptions among those
    n_versions: int = 1
    formula: Formula | None = None
    tolerance: float = 0.0  # how far rounding puts an identity off


@dataclass(frozen=True)
class Entities:
    """The means of the numbers for some values of a key column, which are kept as hashes."""

    column: str
    hashes: tuple[int, ...]
    means: dict[str, tuple[float | None, ...]]
    complete: bool  # every value is here


@dataclass(frozen=True)
class Digest:
    n_rows: int
    total: float  # the rows' summed weight
    n_sampled: int
    n_effective: float  # how many independent rows they are worth, which uneven weights lower
    columns: tuple[ColumnDigest, ...]
    ignored: tuple[str, ...] = ()  # set aside by the user, or used as the weight
    related: tuple[tuple[str, ...], ...] = ()  # groups of columns that move together
    features: tuple[Feature, ...] = ()
    breakdowns: tuple[Breakdown, ...] = ()
    rows: RowFilter | None = None
    repeats: Repeats | None = None
    repeats_apart_from_keys: Repeats | None = None  # None without identifiers
    clusters: tuple[ClusterSize, ...] = ()
    misfit_share: float = 0.0  # of the rows, those that fit none of this version's clusters
    lineage: str = ""  # as in `Identities`
    format: int = 1
    # False for a survey by 0.1.0, whose reader guessed more, and at a typed source's values too.
    lossless: bool = False
    # Where the table only grew, these two are of its new rows, but for their number.
    metrics: tuple[Metric, ...] = ()
    period: Period | None = None
    rules: tuple[LearnedRule, ...] = ()
    entities: Entities | None = None

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def from_json(cls, text: bytes) -> "Digest":
        return msgspec.json.decode(text, type=cls)

    @property
    def empty_columns(self) -> set[str]:
        return {column.name for column in self.columns if not column.n_distinct}

    def column(self, name: str) -> ColumnDigest:
        return next(column for column in self.columns if column.name == name)


@dataclass(frozen=True)
class Record:
    """A version as its dataset's history has it."""

    label: str
    metrics: tuple[Metric, ...]  # the first is the number of rows
    period: Period | None
    marks: tuple[Mark, ...] = ()  # of its alarms
    accepted: bool = False


@dataclass(frozen=True)
class Baseline:
    """What a new version is compared with: one version in full, and the records of all."""

    label: str  # how sentences name it, such as "v2"
    digest: Digest
    model: ClusterModel | None  # None, like `identities`, where it had no clusters
    identities: Identities | None
    history: tuple[Record, ...] = ()  # oldest first, with this version's and any since
