"""Which variables go together: each pair's strength, the closest pairs, and groups."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import get_args

import numpy as np

from tablesurvey.tasks.profile.coded_sample import CodedSample, code_sample
from tablesurvey.tasks.profile.joint_histograms import picture_pairs, picture_places
from tablesurvey.tasks.profile.likert import find_scales
from tablesurvey.tasks.profile.results import (
    Association,
    AssociationMeasure,
    Associations,
    RelatedGroup,
)
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.stats.association import (
    Indicators,
    correlation_ratio,
    cramers_v,
    spearman,
    stack_indicators,
)

N_PARTNERS = 5
MIN_PAIR_STRENGTH = 0.2
# A variable joins a group if its mean association with the members is at least this.
RELATED = 0.6
# From this mean association, variables nearly repeat each other, which is an alert.
REDUNDANT = 0.9
# A larger matrix cannot be read on a page.
MAX_MATRIX_VARIABLES = 40

# Square arrays are kept for this many columns: of a wider table, those with the closest partner.
MAX_PAIRED_COLUMNS = 2_000
BLOCK_COLUMNS = MAX_PAIRED_COLUMNS // 2

# The cost grows with the square of the number of indicators, so wide tables get fewer levels.
MAX_INDICATORS = 2_400
MAX_LEVELS = 60
MIN_LEVEL_ROWS = 3
# Those levels must hold this share of a column's rows, or it is a key, which tells everything.
MIN_COVERED_SHARE = 1 / 3
N_BINS = 10
# A curve is reported in place of a rank correlation only where it tells this much more.
MIN_CURVE_GAIN = 0.1
RANK_CORRELATION, CORRELATION_RATIO, CRAMERS_V = range(3)


@dataclass(frozen=True)
class Strengths:
    """Square arrays over the coded columns."""

    signed: np.ndarray  # below zero only for rank correlations
    measures: np.ndarray


def associate(sample: Sample) -> Associations:
    """Measure every pair on the sample. Nested columns and constant ones take no part."""
    coded = code_sample(sample)
    # About the largest z that this many unrelated pairs would show, and some more.
    z = math.sqrt(2 * math.log(max(10, math.comb(len(coded.columns), 2)))) + 0.5
    if len(coded.columns) > MAX_PAIRED_COLUMNS:
        coded = coded.take(_most_associated(coded, z))
    names = [column.name for column in coded.columns]
    measured = measure_pairs(coded, z)
    strengths = np.abs(measured.signed)
    related = _group(strengths, RELATED)
    alike = np.where(_interchangeable(coded, measured), strengths, 0)
    # Keys are not measured, and an empty row in the picture would call them unrelated.
    is_key = [column.kind in ("identifier", "text") for column in coded.columns]
    shown = [i for i in _worth_showing(strengths, related) if strengths[i].any() or not is_key[i]]
    matrix = strengths[np.ix_(shown, shown)]
    np.fill_diagonal(matrix, 1)
    pairs = _closest_pairs(names, measured)
    return Associations(
        n_rows=coded.n_rows,
        variables=tuple(names[i] for i in shown),
        matrix=matrix,
        pairs=pairs,
        groups=tuple(_named(group, names, strengths) for group in related),
        redundant=tuple(_named(group, names, alike) for group in _group(alike, REDUNDANT)),
        pictures=picture_pairs(sample.head(coded.n_rows), pairs),
        places=picture_places(sample),
        scales=find_scales(coded),
    )


def _most_associated(coded: CodedSample, z: float) -> np.ndarray:
    """Every pair is measured, but two blocks of columns at a time, so memory stays bounded."""
    closest = np.zeros(len(coded.columns), dtype=np.float32)
    blocks = np.array_split(np.arange(len(closest)), math.ceil(len(closest) / BLOCK_COLUMNS))
    for both in map(np.concatenate, combinations(blocks, 2)):
        strengths = np.abs(measure_pairs(coded.take(both), z).signed)
        closest[both] = np.maximum(closest[both], strengths.max(axis=1))
    return np.sort(np.argsort(-closest, kind="stable")[:MAX_PAIRED_COLUMNS])


def _interchangeable(coded: CodedSample, measured: Strengths) -> np.ndarray:
    """The pairs for which a strong association runs both ways.

    It runs one way only in a curve, from a number to a category, and from many levels to few.
    """
    n_levels = np.array([len(counts) for counts in coded.counts])
    similar = (n_levels <= MAX_LEVELS) & (n_levels <= 1.5 * n_levels[:, None])
    categories = (measured.measures == CRAMERS_V) & similar & similar.T
    return categories | (measured.measures == RANK_CORRELATION)


def _closest_pairs(names: list[str], measured: Strengths) -> tuple[Association, ...]:
    strengths = np.abs(measured.signed)
    pairs = set()
    for i, line in enumerate(strengths):
        partners = np.flatnonzero(line >= MIN_PAIR_STRENGTH)
        for j in partners[np.argsort(-line[partners], kind="stable")[:N_PARTNERS]].tolist():
            pairs.add((min(i, j), max(i, j)))
    measures = get_args(AssociationMeasure)
    found = [
        Association(
            variables=(names[i], names[j]),
            strength=round(float(strengths[i, j]), 4),
            measure=measures[measured.measures[i, j]],
            negative=bool(measured.signed[i, j] < 0),
        )
        for i, j in sorted(pairs)
    ]
    return tuple(sorted(found, key=lambda pair: -pair.strength))


def _group(strengths: np.ndarray, least: float) -> list[list[int]]:
    """Grow groups from the strongest pairs by average linkage, so that weak chains do not form."""
    free = np.ones(len(strengths), dtype=bool)
    closest = strengths.max(axis=1, initial=0)
    groups = []
    for seed in np.argsort(-closest, kind="stable").tolist():
        if not free[seed] or closest[seed] < least:
            continue
        members, pull = [seed], strengths[seed].astype(float)
        free[seed] = False
        while (pull * free).max() >= least * len(members):
            members.append(int((pull * free).argmax()))
            free[members[-1]] = False
            pull += strengths[members[-1]]
        if len(members) > 1:
            groups.append(members)
    return sorted(groups, key=lambda members: -len(members))


def _named(members: list[int], names: list[str], strengths: np.ndarray) -> RelatedGroup:
    mean = strengths[np.ix_(members, members)].sum(dtype=float) / len(members) / (len(members) - 1)
    return RelatedGroup(tuple(names[i] for i in sorted(members)), round(float(mean), 4))


def _worth_showing(strengths: np.ndarray, groups: list[list[int]]) -> list[int]:
    """Groups and then single variables. Where room is short, each group shows its first few."""
    grouped = {i for group in groups for i in group}
    by_strength = np.argsort(-strengths.max(axis=1, initial=0), kind="stable").tolist()
    singles = [i for i in by_strength if i not in grouped]
    most = max(map(len, groups), default=0)
    while most > N_PARTNERS and sum(len(group[:most]) for group in groups) > MAX_MATRIX_VARIABLES:
        most -= 1
    return [*(i for group in groups for i in group[:most]), *singles][:MAX_MATRIX_VARIABLES]


def measure_pairs(coded: CodedSample, z: float) -> Strengths:
    n = len(coded.columns)
    signed = np.zeros((n, n), dtype=np.float32)
    measures = np.full((n, n), CORRELATION_RATIO, dtype=np.int8)
    ordered = np.flatnonzero([column.ordered for column in coded.columns])
    ranks = np.array([coded.ranks(i) for i in ordered.tolist()], dtype=np.float32)
    present = (coded.codes[ordered] >= 0).astype(np.float32)
    levels = _levels(coded)
    if len(ordered):
        rho = spearman(ranks, present, z)
        curves = _curves(coded, ordered, ranks, present, z)
        curved = curves > np.abs(rho) + MIN_CURVE_GAIN
        signed[np.ix_(ordered, ordered)] = np.where(curved, curves, rho)
        measures[np.ix_(ordered, ordered)] = np.where(curved, CORRELATION_RATIO, RANK_CORRELATION)
    if levels:
        signed[np.ix_(levels.columns, levels.columns)] = cramers_v(levels, z)
        measures[np.ix_(levels.columns, levels.columns)] = CRAMERS_V
    if levels and len(ordered):
        ratios = correlation_ratio(levels, ranks, present, z)
        signed[np.ix_(levels.columns, ordered)] = ratios
        signed[np.ix_(ordered, levels.columns)] = ratios.T
    np.fill_diagonal(signed, 0)
    return Strengths(signed.clip(-1, 1), measures)


def _levels(coded: CodedSample) -> Indicators | None:
    """The commonest values of each unordered column. Rows with rarer ones are left out."""
    unordered = [i for i, column in enumerate(coded.columns) if not column.ordered]
    most = max(3, min(MAX_LEVELS, MAX_INDICATORS // max(1, len(unordered))))
    lines = {}
    for i in unordered:
        levels = np.argsort(-coded.counts[i], kind="stable")[:MAX_LEVELS]
        levels = levels[coded.counts[i][levels] >= MIN_LEVEL_ROWS]
        covered = coded.counts[i][levels].sum() >= MIN_COVERED_SHARE * coded.counts[i].sum()
        if len(levels) > 1 and covered:
            lines[i] = coded.codes[i] == levels[:most, None]
    return stack_indicators(lines) if lines else None


def _curves(
    coded: CodedSample, ordered: np.ndarray, ranks: np.ndarray, present: np.ndarray, z: float
) -> np.ndarray:
    """How well the bins of either number tell the other, which finds U shapes and waves."""
    n_bins = min(N_BINS, MAX_INDICATORS // len(ordered))
    if n_bins < 3:
        return np.zeros((len(ordered), len(ordered)), dtype=np.float32)
    each = np.arange(n_bins)[:, None]
    bins = stack_indicators({i: coded.quantile_bins(i, n_bins) == each for i in ordered})
    ratios = correlation_ratio(bins, ranks, present, z)
    return np.maximum(ratios, ratios.T)
