"""All that a survey found, as typed facts. Every output is made from this and nothing else."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from tablesurvey.tasks.concepts import Concepts
from tablesurvey.tasks.drift import Changes
from tablesurvey.tasks.drivers import Drivers
from tablesurvey.tasks.ingest import ReadNote
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare import Choice
from tablesurvey.tasks.profile import Alert, Associations, Profile
from tablesurvey.tasks.rules import NO_TARGET, CrossTable, Description
from tablesurvey.tasks.som import MapView
from tablesurvey.tasks.table import Column, RollUp
from tablesurvey.tasks.timeline import NO_TIME, Timeline
from tablesurvey.tasks.tracking import TrackedClusters
from tablesurvey.tasks.variants import VariantComparison
from tablesurvey.tasks.visibility import Public, Withheld


@dataclass(frozen=True)
class Heading:
    """What was surveyed, and how."""

    name: Public[str]  # of the dataset
    version: Public[int | None]  # None outside a workspace
    variants: Public[tuple[str, ...]]  # the first leads
    target: Public[str | None]
    weight: Public[str | None]
    where: Public[str | None]  # the row filter
    settings: Public[tuple[tuple[str, str], ...]]  # those that differ from their defaults

    @property
    def compares_variants(self) -> bool:
        """Whether the user named several, so that comparing them is the survey's aim."""
        return len(self.variants) > 1 and "variants" in dict(self.settings)


@dataclass(frozen=True)
class Extent:
    """The size of the table, and of the sample that fits and searches used."""

    columns: Public[tuple[Column, ...]]
    ignored: Public[tuple[str, ...]]
    n_rows: Public[int]  # whatever their weights
    n_filtered_out: Public[int]  # rows that the filter left out
    n_sampled: Public[int]
    complete: Public[bool]  # the sample holds every row
    # Cells in the order of `columns`.
    first_rows: Annotated[tuple[tuple[object, ...], ...], Withheld(())] = ()
    roll_up: Public[RollUp | None] = None  # if the rows are entities
    # A DuckDB SELECT for these rows from the user's own file, where one can be written.
    source_sql: Annotated[str | None, Withheld()] = None
    weight_factor: Public[float] = 1  # by which the weights were scaled


class Influence(NamedTuple):
    """Columns by how much they count in the distances, the heaviest first."""

    much: tuple[str, ...]  # at least half the weight of the heaviest
    little: tuple[str, ...]
    none: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Findings:
    heading: Public[Heading]
    extent: Public[Extent]
    notes: Public[tuple[ReadNote, ...]]
    choices: Public[tuple[Choice, ...]]  # of the leading variant's preprocessing
    profile: Public[Profile]
    associations: Public[Associations]
    alerts: Public[tuple[Alert, ...]]
    view: Public[MapView | Skipped]  # of the leading variant, like `clusters`
    clusters: Public[TrackedClusters | Skipped]
    classes: Public[Description | Skipped]
    drivers: Public[Drivers | Skipped] = NO_TARGET
    cross: Public[CrossTable | Skipped]
    concepts: Public[Concepts | Skipped]
    variants: Public[VariantComparison | Skipped]
    changes: Public[Changes | Skipped]
    timeline: Public[Timeline | Skipped] = NO_TIME
    private: Public[bool] = False  # it has been through `redact`

    @property
    def method(self) -> str:
        """By which the clusters were sought, even if there are none."""
        if isinstance(self.clusters, Skipped):
            return dict(self.heading.settings).get("method", "density")
        return self.clusters.clustering.method

    @property
    def influence(self) -> Influence:
        """Copies of one column share a weight, so each is judged by what they weigh together."""
        own = {choice.name: choice.weight for choice in self.choices}
        joint = {
            c.name: c.weight and math.hypot(c.weight, *(own.get(name, 0) for name in c.copies))
            for c in self.choices
        }
        ranked = sorted(joint, key=lambda name: -round(joint[name], 6))
        bar = max(joint.values(), default=0) / 2
        return Influence(
            much=tuple(name for name in ranked if joint[name] and joint[name] >= bar),
            little=tuple(name for name in ranked if 0 < joint[name] < bar),
            none=tuple(name for name in ranked if not joint[name]),
        )
