"""Which variables go together: the closest pairs, groups, and a matrix to draw."""

from typing import get_args

import numpy as np

from tablesurvey.tasks.profile.coded import CodedSample, code_sample
from tablesurvey.tasks.profile.measures import (
    CRAMERS_V,
    MAX_LEVELS,
    RANK_CORRELATION,
    Strengths,
    measure_pairs,
)
from tablesurvey.tasks.profile.results import (
    Association,
    AssociationMeasure,
    Associations,
    RelatedGroup,
)
from tablesurvey.tasks.sample import Sample

N_PARTNERS = 5
MIN_PAIR_STRENGTH = 0.2
# A variable joins a group if its mean association with the members is at least this.
RELATED = 0.6
REDUNDANT = 0.9
# A larger matrix cannot be read on a page.
MAX_MATRIX_VARIABLES = 40


def associate(sample: Sample) -> Associations:
    """Measure every pair on the sample. Nested columns and constant ones take no part."""
    coded = code_sample(sample)
    names = [column.name for column in coded.columns]
    measured = measure_pairs(coded)
    strengths = np.abs(measured.signed)
    related = _group(strengths, RELATED)
    alike = np.where(_interchangeable(coded, measured), strengths, 0)
    # Keys are not measured, and an empty row in the picture would call them unrelated.
    is_key = [column.kind in ("identifier", "text") for column in coded.columns]
    shown = [i for i in _worth_showing(strengths, related) if strengths[i].any() or not is_key[i]]
    matrix = strengths[np.ix_(shown, shown)]
    np.fill_diagonal(matrix, 1)
    return Associations(
        n_rows=coded.n_rows,
        variables=tuple(names[i] for i in shown),
        matrix=matrix,
        pairs=_closest_pairs(names, measured),
        groups=tuple(_named(group, names, strengths) for group in related),
        redundant=tuple(_named(group, names, alike) for group in _group(alike, REDUNDANT)),
    )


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
