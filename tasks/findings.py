"""All that a survey found, as typed facts. Every output is made from this and nothing else."""

from dataclasses import dataclass

from tablesurvey.tasks.changes import Changes, Identities
from tablesurvey.tasks.clusters import Clustering, Labels, Stability
from tablesurvey.tasks.concepts import Concepts
from tablesurvey.tasks.ingest import ReadNote
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare import Choice
from tablesurvey.tasks.profile import Alert, Associations, Profile
from tablesurvey.tasks.rules import CrossTable, Description
from tablesurvey.tasks.som import MapView
from tablesurvey.tasks.table import Column
from tablesurvey.tasks.variants import VariantComparison


@dataclass(frozen=True)
class Heading:
    """What was surveyed, and how."""

    name: str  # of the dataset
    version: int | None  # None outside a workspace
    variants: tuple[str, ...]  # the first leads
    target: str | None
    weight: str | None
    where: str | None  # the row filter
    settings: tuple[tuple[str, str], ...]  # those that differ from their defaults


@dataclass(frozen=True)
class Extent:
    """The size of the table, and of the sample that fits and searches used."""

    columns: tuple[Column, ...]
    ignored: tuple[str, ...]
    n_rows: int  # whatever their weights
    n_filtered_out: int  # rows that the filter left out
    n_sampled: int
    complete: bool  # the sample holds every row
    first_rows: tuple[tuple[object, ...], ...] = ()  # cells in the order of `columns`


@dataclass(frozen=True)
class Findings:
    heading: Heading
    extent: Extent
    notes: tuple[ReadNote, ...]
    choices: tuple[Choice, ...]  # of the leading variant's preprocessing
    profile: Profile
    associations: Associations
    alerts: tuple[Alert, ...]
    # From here to `identities`, the leading variant.
    view: MapView | Skipped
    clustering: Clustering | Skipped
    stability: Stability | Skipped
    labels: Labels | Skipped
    clusters: Description | Skipped
    identities: Identities | Skipped
    classes: Description | Skipped
    cross: CrossTable | Skipped
    concepts: Concepts | Skipped
    variants: VariantComparison | Skipped
    changes: Changes | Skipped
    private: bool = False  # it has been through `redact`
