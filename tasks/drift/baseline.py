"""What an earlier survey offers the next."""

from dataclasses import dataclass

from tablesurvey.tasks.clusters.model import ClusterModel
from tablesurvey.tasks.drift.digest import Digest
from tablesurvey.tasks.tracking.results import Identities


@dataclass(frozen=True)
class Baseline:
    label: str  # how sentences name it, such as "v2"
    digest: Digest
    model: ClusterModel | None  # None, like `identities`, where it had no clusters
    identities: Identities | None
