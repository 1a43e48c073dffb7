"""Why one variant has a group that another lacks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tablesurvey.tasks.prepare import NumberCode
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import ESTIMATE_ROWS
from tablesurvey.tasks.som.component_planes import sum_by_variable
from tablesurvey.tasks.stats.linalg import centre
from tablesurvey.tasks.variants.matching import Clustered, shared_rows
from tablesurvey.tasks.variants.results import Cause, CauseKind

# A variable sets a group apart if it makes at least this part of what the strongest makes.
STRONG_SHARE = 0.5
# A variable counts for less under a variant that divides its share of the variance by this.
LIGHTER_RATIO = 1.5


@dataclass(frozen=True)
class Geometry:
    """A variant's first rows as it sees them, scaled so that the variances add up to 1."""

    variant: Clustered
    centred: np.ndarray  # 0 where missing
    known: np.ndarray

    def by_variable(self, by_column: np.ndarray) -> dict[str, float]:
        encoder = self.variant.clustering.model.encoder
        totals = sum_by_variable(by_column, encoder).tolist()
        return {code.name: total for code, total in zip(encoder.codes, totals, strict=True)}

    @cached_property
    def variance_shares(self) -> dict[str, float]:
        squares = np.einsum("ij,ij->j", self.centred, self.centred)
        return self.by_variable(squares / len(self.centred))

    def separations(self, inside: np.ndarray, against: np.ndarray) -> dict[str, float]:
        """Along each variable, the squared distance between two weighted means of the rows."""
        weights = np.array([inside, against], dtype=np.float32)
        means = weights @ self.centred / np.maximum(weights @ self.known, 1e-9)
        return self.by_variable((means[0] - means[1]) ** 2)

    def transform(self, variable: str) -> str | None:
        return next(choice.transform for choice in self.variant.choices if choice.name == variable)

    def curve(self, variable: str) -> tuple[object, ...]:
        """What decides the shape of the variable's values, as against their scale."""
        code = next(c for c in self.variant.clustering.model.encoder.codes if c.name == variable)
        return (code.curve, code.clip, code.fill) if isinstance(code, NumberCode) else (code.fill,)


def measure_geometry(variant: Clustered, sample: Sample) -> Geometry:
    matrix = variant.clustering.model.encoder.encode(
        sample.frame.head(ESTIMATE_ROWS), sample.columns
    )
    known = np.isfinite(matrix)
    centred = centre(matrix, np.float32)[1]
    spread = np.linalg.norm(centred) / len(centred) ** 0.5
    return Geometry(variant, centred / (spread or 1), known.astype(np.float32))


def find_cause(here: Geometry, cluster: int, there: Geometry) -> Cause | None:
    """Of the variables that part a cluster from the rows that `there` mixes it with, the one that
    separates them least there. None if the two variants have too few rows in common to tell."""
    counts = shared_rows(here.variant, there.variant)
    n_rows = len(here.centred)
    inside = here.variant.labels[:n_rows] == cluster
    # Another row counts as much as its cluster there is made of this one's rows.
    mixed = np.append(counts[cluster] / np.maximum(counts.sum(axis=0), 1), 0)
    against = mixed[there.variant.labels[:n_rows]] * ~inside
    if not (inside.any() and against.any()):
        return None
    separations, other_separations = (
        here.separations(inside, against),
        there.separations(inside, against),
    )
    least = STRONG_SHARE * max(separations.values())
    strong = [name for name, apart in separations.items() if apart >= least]
    name = max(strong, key=lambda name: separations[name] - other_separations.get(name, 0))
    shares, other_shares = here.variance_shares, there.variance_shares
    share, other_share = shares[name], other_shares.get(name, 0.0)
    kind: CauseKind
    if name not in other_separations:
        kind = "left_out"
    elif share >= LIGHTER_RATIO * other_share:
        kind = "lighter"
    else:
        kind = "alike" if here.curve(name) == there.curve(name) else "reshaped"
    transforms = here.transform(name), there.transform(name)
    rival = _find_rival(shares, other_shares) if kind == "alike" else None
    return Cause(name, there.variant.name, kind, *transforms, share, other_share, rival)


def _find_rival(shares: dict[str, float], other_shares: dict[str, float]) -> str | None:
    name = max(other_shares, key=lambda name: other_shares[name] - shares.get(name, 0))
    return name if other_shares[name] >= LIGHTER_RATIO * shares.get(name, 0) else None
