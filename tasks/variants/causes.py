"""What a variant's groups rest on, and why another variant lacks them.

The distances only suggest a variable. It is named once the variant has been refitted without it.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from tablesurvey.tasks.clusters.consensus import Resample, run_resample
from tablesurvey.tasks.clusters.segments import segment_again
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare import RECIPES, NumberCode, prepare
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import CODE_ROWS, ESTIMATE_ROWS
from tablesurvey.tasks.som.component_planes import sum_by_variable
from tablesurvey.tasks.stats.counts import contingency_table
from tablesurvey.tasks.stats.linalg import centre
from tablesurvey.tasks.stats.quantiles import outer_fences
from tablesurvey.tasks.variants.matching import Clustered, follow, shared_rows
from tablesurvey.tasks.variants.results import MIN_APART_SHARE, Cause, CauseKind

# A variable sets a group apart if it makes at least this part of what the strongest makes.
STRONG_SHARE = 0.5
# A variable counts for less under a variant that divides its share of the variance by this.
LIGHTER_RATIO = 1.5
# One refit may lose a group by chance, so this many must agree. The first that does not ends it.
N_REFITS = 2
# A group of outliers has less than this share of the rows, and most of it lies beyond Tukey's
# outer fences.
MAX_OUTLIER_SHARE = 0.05


def find_code_columns(variants: Sequence[Clustered], sample: Sample) -> frozenset[str]:
    """The whole numbers that only name things, as `auto` tells them."""
    choices = next((v.choices for v in variants if v.recipe == RECIPES["auto"]), None)
    if choices is None:
        prepared = prepare(sample.head(CODE_ROWS), RECIPES["auto"], variants[0].kept_out)
        choices = () if isinstance(prepared, Skipped) else prepared.choices
    return frozenset(choice.name for choice in choices if choice.reason == "label")


class Probe:
    """A variant's distances, and its resamples fitted again without some variables."""

    def __init__(self, variant: Clustered, sample: Sample, code_columns: frozenset[str]) -> None:
        self.variant, self._sample = variant, sample
        self._encoder = variant.clustering.model.encoder
        self._code_columns = sorted(code_columns & variant.variables)
        self._refits: dict[tuple[tuple[str, ...], int], Resample | None] = {}
        self.labels = variant.labels[:ESTIMATE_ROWS]

    @cached_property
    def codes(self) -> tuple[str, ...]:
        """The codes that set a cluster apart, if it does not come back without them."""
        places = np.unique(self.labels[self.labels >= 0]) if self._code_columns else ()
        for place in places:
            strong = self.dividers(place)
            names = tuple(name for name in self._code_columns if name in strong)
            runs = (self.refit(names, t) for t in range(len(self.variant.resamples))[:N_REFITS])
            if names and not any(self.repeats(run, place) for run in runs):
                return names
        return ()

    @cached_property
    def outliers(self) -> tuple[str, ...]:
        """The variables in which its clusters are outliers, if all beside the bulk are."""
        found = [self._outlying_variable(place) for place in self.variant.set_apart]
        return () if None in found else tuple(dict.fromkeys(filter(None, found)))

    def _outlying_variable(self, place: int) -> str | None:
        if self.variant.shares[place] >= MAX_OUTLIER_SHARE or place not in self.labels:
            return None
        strong = self.dividers(place)
        for column in self._sample.columns:
            if column.name in strong and column.kind == "number":
                values = column.floats(self._sample.frame)
                low, high = outer_fences(*np.quantile(values[np.isfinite(values)], [0.25, 0.75]))
                inside = values[self.variant.labels == place]
                if low < high and np.mean((inside < low) | (inside > high)) > 0.5:
                    return column.name
        return None

    def refit(self, without: tuple[str, ...], turn: int) -> Resample | None:
        """One of its resamples, on the same rows. None if nothing is left to cluster."""
        if (without, turn) not in self._refits:
            variant, run = self.variant, self.variant.resamples[turn]
            fitting = variant.recipe, (*variant.kept_out, *without), variant.clustering.method
            rows = run.rows, run.shared_rows, run.drawn
            self._refits[without, turn] = run_resample(self._sample, *fitting, *rows)
        return self._refits[without, turn]

    def repeats(self, run: Resample | None, place: int) -> bool:
        """Whether one of its clusters holds in a run, which is sliced if the cluster is a slice."""
        if run is None:
            return False
        variant, found = self.variant, run.partition.labels
        rows = np.ones(len(found), dtype=bool)
        if not variant.has_dip[place]:
            inside = np.append(~variant.has_dip, False)[variant.labels]
            rows = inside[run.shared_rows]
            found = segment_again(run, inside, int(np.sum(~variant.has_dip)))
        shape = variant.n_clusters, found.max() + 1
        counts = contingency_table(variant.labels[run.shared_rows][rows], found[rows], shape)
        return bool(found.any()) and follow(counts, place, variant.name).holds

    @cached_property
    def _matrix(self) -> tuple[np.ndarray, np.ndarray]:
        """The first rows, centred and with a total variance of 1, and which cells are known."""
        matrix = self._encoder.encode(self._sample.frame.head(ESTIMATE_ROWS), self._sample.columns)
        known = np.isfinite(matrix).astype(np.float32)
        centred = centre(matrix, np.float32)[1]
        return centred / (np.linalg.norm(centred) / len(centred) ** 0.5 or 1), known

    def _by_variable(self, by_column: np.ndarray) -> dict[str, float]:
        totals = sum_by_variable(by_column, self._encoder).tolist()
        return {code.name: total for code, total in zip(self._encoder.codes, totals, strict=True)}

    @cached_property
    def variance_shares(self) -> dict[str, float]:
        centred = self._matrix[0]
        return self._by_variable(np.einsum("ij,ij->j", centred, centred) / len(centred))

    def separations(self, inside: np.ndarray, against: np.ndarray) -> dict[str, float]:
        """Along each variable, the squared distance between two weighted means of the rows."""
        weights, (centred, known) = np.array([inside, against], dtype=np.float32), self._matrix
        means = weights @ centred / np.maximum(weights @ known, 1e-9)
        return self._by_variable((means[0] - means[1]) ** 2)

    def dividers(self, place: int) -> list[str]:
        """The variables along which a cluster lies farthest from all other rows."""
        return _strong(self.separations(self.labels == place, self.labels != place))

    def transform(self, variable: str) -> str | None:
        return next(choice.transform for choice in self.variant.choices if choice.name == variable)

    def curve(self, variable: str) -> tuple[object, ...]:
        """What decides the shape of the variable's values, as against their scale."""
        code = next(c for c in self._encoder.codes if c.name == variable)
        return (code.curve, code.clip, code.fill) if isinstance(code, NumberCode) else (code.fill,)


def find_cause(
    leader: Probe, other: Probe, leader_groups: Sequence[int], other_groups: Sequence[int]
) -> Cause | None:
    """The first suspect that refits confirm, for clusters that only one of the two variants has.

    The other's clusters are explained first, unless the leader's rest on a code.
    """
    sides = [(other, leader, other_groups), (leader, other, leader_groups)]
    if leader.codes and not other.codes:
        sides.reverse()
    (here, there, groups), (_, _, their_groups) = sides
    mine, theirs = _disputed(here.variant, there.variant), _disputed(there.variant, here.variant)
    if mine and (not theirs or here.variant.shares[mine[0]] >= MIN_APART_SHARE):
        return _explain(here, mine, there, groups)
    if mine:
        # A small cluster is not worth a refit, nor is one whose border the slices follow anyway.
        counts = shared_rows(there.variant, here.variant)
        theirs = [place for place in theirs if not follow(counts, place, here.variant.name).holds]
    return _explain(there, theirs, here, their_groups) if theirs else None


def _explain(
    here: Probe, disputed: Sequence[int], there: Probe, groups: Sequence[int]
) -> Cause | None:
    for effect, name in _suspects(here, disputed[0], there):
        refitted, unchanged = (here, there) if effect == "loses" else (there, here)
        kind = _treatment(name, refitted, unchanged)
        if kind is None or not _changes(here, disputed[0], refitted, name):
            continue
        alike = (p for p in disputed[1:] if effect == "finds" or name in here.dividers(p))
        changed = [disputed[0], *(p for p in alike if _changes(here, p, refitted, name))]
        return Cause(
            variable=name,
            variant=refitted.variant.name,
            other=unchanged.variant.name,
            effect=effect,
            groups=tuple(sorted(groups[place] for place in changed)),
            kind=kind,
            transform=refitted.transform(name),
            other_transform=unchanged.transform(name),
            variance_share=refitted.variance_shares[name],
            other_variance_share=unchanged.variance_shares.get(name, 0.0),
        )
    return None


def _disputed(here: Clustered, there: Clustered) -> list[int]:
    """The clusters that the other variant has no dip around, the largest beside the bulk first."""
    counts = shared_rows(here, there)
    slices = counts[:, ~there.has_dip].sum(axis=1)
    counts = np.column_stack([counts[:, there.has_dip], slices])
    places = dict.fromkeys([*here.set_apart, *np.flatnonzero(here.has_dip).tolist()])
    fates = {place: follow(counts, place, there.name) for place in places}
    lacked = [place for place, fate in fates.items() if not fate.holds]
    # A cluster that only joins what the other variant parts has no border of its own to explain.
    return lacked if set(lacked) & set(here.set_apart) else []


def _suspects(
    here: Probe, place: int, there: Probe
) -> Iterator[tuple[Literal["loses", "finds"], str]]:
    """A variable that may make the cluster here, then one that may drown it there."""
    counts = shared_rows(here.variant, there.variant)
    inside = here.labels == place
    # Another row counts as much as its cluster there is made of this one's rows.
    mixed = np.append(counts[place] / np.maximum(counts.sum(axis=0), 1), 0)
    against = mixed[there.labels] * ~inside
    if not against.any():
        against = ~inside
    mine, theirs = here.separations(inside, against), there.separations(inside, against)
    strong = _strong(mine)
    yield "loses", max(strong, key=lambda n: (n in here.codes, mine[n] - theirs.get(n, 0)))
    shares, own = there.variance_shares, here.variance_shares
    heaviest = max(shares, key=lambda name: shares[name] - own.get(name, 0))
    if heaviest not in strong and shares[heaviest] >= LIGHTER_RATIO * own.get(heaviest, 0):
        yield "finds", heaviest


def _changes(owner: Probe, place: int, refitted: Probe, name: str) -> bool:
    """Whether leaving a variable out undoes the owner's cluster, or brings it to another variant.

    Only resamples that show the difference with the variable in are tried.
    """
    before = refitted is owner
    runs = enumerate(refitted.variant.resamples)
    turns = [turn for turn, run in runs if owner.repeats(run, place) == before][:N_REFITS]
    return len(turns) == N_REFITS and all(
        owner.repeats(refitted.refit((name,), turn), place) != before for turn in turns
    )


def _treatment(name: str, here: Probe, there: Probe) -> CauseKind | None:
    """A variable that both treat alike may divide the rows, but not the variants."""
    if name not in there.variant.variables:
        return "left_out"
    if here.variance_shares[name] >= LIGHTER_RATIO * there.variance_shares[name]:
        return "lighter"
    return None if here.curve(name) == there.curve(name) else "reshaped"


def _strong(separations: dict[str, float]) -> list[str]:
    least = STRONG_SHARE * max(separations.values())
    return [name for name, apart in separations.items() if apart >= least]
