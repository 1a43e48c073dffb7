"""Strings and categories that are written another way, as against values that came and went."""

import math
from typing import Literal

import numpy as np

from tablesurvey.tasks.drift.names import alike, differ_in_digits, normalise
from tablesurvey.tasks.drift.pairs import (
    LARGE,
    LIKELY_Z,
    MIN_VARIED,
    NOTABLE,
    SLIGHT,
    SURE_Z,
    ColumnPair,
    Context,
)
from tablesurvey.tasks.drift.results import Recoded, Reformatted, ShareChange
from tablesurvey.tasks.stats.significance import g_test

Moves = list[tuple[ShareChange, ShareChange]]  # the value that lost rows, and the one that gained


def find_recoding(pair: ColumnPair, context: Context) -> Recoded | None:
    """Pairs of values of which one took the other's rows. Only their spelling can prove it."""
    if not pair.discrete or pair.old.column.storage == "boolean":
        return None
    if found := _respelled(pair):
        return Recoded("alarm", pair.names, tuple(found))
    if pair.calendar or pair.key or pair.old.column.n_distinct < 2:
        return None
    found = _replaced(pair, context)
    proven = all(alike(lost.value, gained.value) for lost, gained in found)
    if not found or not (proven or context.alone(pair)):
        return None
    # Where values come and go in every version, some pair up by chance.
    merged = all(gained.share_before for _, gained in found)
    if not merged and context.outside("fresh", pair) is False:
        return None
    return Recoded("alarm", pair.names, tuple(found), proven)


def _step(move: ShareChange) -> float:
    return abs(move.share_after - move.share_before)


def _respelled(pair: ColumnPair) -> Moves:
    """New values that are old ones but for case, spacing or accents, in all rows or in some."""
    if pair.new.column.storage == "number":
        return []
    spellings: dict[str, ShareChange] = {}
    for value in pair.old.shares:
        spellings.setdefault(normalise(value), pair.moves[value])
    found = [
        (spellings[normalise(value)], pair.moves[value])
        for value in pair.new.shares
        if value not in pair.old.shares and normalise(value) in spellings
    ]
    # A dirty column has stray spellings in every version, each a new one.
    stray = sum(s for v, s in pair.old.shares.items() if spellings[normalise(v)].value != v)
    gained = min(1, sum(gained.share_after for _, gained in found))
    sure = gained > stray and g_test(stray, pair.old.n, gained, pair.new.n) >= SURE_Z
    return found if sure else []


def _replaced(pair: ColumnPair, context: Context) -> Moves:
    """Values that are gone, each with one that gained as many rows, of the same kind."""
    likely = [move for move in pair.moves.values() if pair.z(move) >= LIKELY_Z]
    gone = [move for move in likely if not move.share_after]
    gainers = [move for move in likely if move.share_after > move.share_before]
    if len(gone) > MIN_VARIED:  # So many name other things, such as this week's products.
        return []
    candidates = []
    for lost in gone:
        for gained in gainers:
            joint = (lost.share_before + gained.share_before, gained.share_after)
            z = g_test(min(joint[0], 1), pair.old.n, joint[1], pair.new.n)
            as_many = z < LIKELY_Z or abs(math.log(_step(gained) / _step(lost))) <= LARGE
            numbered = differ_in_digits(lost.value, gained.value) and not lost.value.isdigit()
            spelled = alike(lost.value, gained.value)
            sure = min(pair.z(lost), pair.z(gained)) >= (LIKELY_Z if spelled else SURE_Z)
            if as_many and sure and not numbered and (spelled or lost.share_before >= SLIGHT):
                unlike = 0 if gained.share_before else _unlike(pair, context, lost, gained)
                candidates += [(not spelled, z, lost, gained)] * (unlike < 1)
    found: Moves = []
    paired: set[ShareChange] = set()
    for *_, lost, gained in sorted(candidates, key=lambda candidate: candidate[:2]):
        if not paired & {lost, gained}:
            paired |= {lost, gained}
            found.append((lost, gained))
    # Had the rows simply gone, or had shares swung anyway, other values would have moved too.
    swing = sum(_step(move) for move in likely if move not in paired)
    rest = sum(move.share_before for move in pair.moves.values() if move not in paired)
    return [
        (lost, gained)
        for lost, gained in found
        if (alike(lost.value, gained.value) and not gained.share_before)
        or (swing <= min(NOTABLE, _step(lost) / 2) and (not gained.share_before or rest >= LARGE))
    ]


def _unlike(pair: ColumnPair, context: Context, lost: ShareChange, gained: ShareChange) -> float:
    """How the rows of two values differ in other columns. From 1 on, they are other things."""
    groups = next((groups for groups in context.groupings if groups.by is pair), None)
    if groups is None or not {lost.value, gained.value} <= set(groups.values):
        return 0.0
    first, second = groups.values.index(lost.value), groups.values.index(gained.value)
    counts = np.array([groups.old.counts[first], groups.new.counts[second]]).clip(1)
    allowed = LARGE + LIKELY_Z * np.sqrt((1 / counts).sum())
    distances = [0.0]
    for other in context.pairs:
        if other.measured and not other.moved and (deviation := other.old.sketch.deviation):
            before, after = groups.means(other)
            distances.append(abs(after[second] - before[first]) / deviation / allowed)
    return float(np.nanmax(distances))


def find_format_change(pair: ColumnPair, _: Context) -> Reformatted | None:
    """A change of case or padding in most strings of a column too varied to list."""
    old, new = pair.old.column.style, pair.new.column.style
    n_old, n_new = (min(side.n, side.column.n_distinct) for side in (pair.old, pair.new))
    if not (old and new and pair.old.unlisted_share) or pair.calendar:
        return None
    mixed = [min(style.upper_share, style.lower_share) for style in (old, new)]
    shares: dict[Literal["upper", "lower", "mixed", "padded"], list[float]] = {
        "upper": [style.upper_share - both for style, both in zip((old, new), mixed, strict=True)],
        "lower": [style.lower_share - both for style, both in zip((old, new), mixed, strict=True)],
        "mixed": mixed,
        "padded": [old.padded_share, new.padded_share],
    }
    for how, (before, after) in shares.items():
        if after - before >= 1 - LARGE and g_test(before, n_old, after, n_new) >= SURE_Z:
            return Reformatted("alarm", pair.names, how, before, after)
    return None
