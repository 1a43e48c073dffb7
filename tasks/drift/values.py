"""Values that are not what a column holds: missing ones, placeholders, and those out of range."""

import re
from dataclasses import replace

import numpy as np

from tablesurvey.tasks.drift.changes import Severity
from tablesurvey.tasks.drift.pairs import (
    IMPLAUSIBLE_FACTOR,
    LARGE,
    LIKELY_KS,
    LIKELY_Z,
    MIN_VARIED,
    NEARLY_ALL,
    NOTABLE,
    SLIGHT,
    SURE_Z,
    BreakdownPair,
    ColumnPair,
    ColumnVersion,
    Context,
)
from tablesurvey.tasks.drift.results import MissingValues, OutOfRange, Placeholder, ShareChange
from tablesurvey.tasks.stats.significance import cohens_h, g_test, standard_error
from tablesurvey.tasks.stats.sketch import ks_distance

MISSING_WORD = re.compile(r"(?i)n/?a|none|999+")
PLACEHOLDER = re.compile(
    r"(?i)-?99+(\.9+)?|\W*(unknown|unk|missing|none|null|nan|n/?a|not \w+|-1|0)?\W*"
)
# Values are out of range if they lie this many old ranges beyond the old ones.
FAR_RANGES = 10
TWENTY_YEARS = 631_152_000  # seconds


def find_missing_values(pair: ColumnPair, context: Context) -> MissingValues | None:
    """A rise is an alarm if it took many of the values, or emptied a group, and is unusual."""
    move, old, new = pair.missing, pair.old.digest, pair.new.digest
    before, after = move.share_before, move.share_after
    outside = context.outside("missing", pair)
    z = g_test(before, old.n_effective, after, new.n_effective)
    if z < (LIKELY_Z - 1 if outside and after > before else SURE_Z):
        return None
    entry = MissingValues("note", pair.names, (move,), size=abs(after - before))
    if after < before:
        return entry if cohens_h(before, after) >= NOTABLE else None
    lost = (after - before) / (1 - before)
    groupings = [groups for groups in context.groupings if groups.by is not pair]
    confined = filter(None, (_confine(entry, pair, groups) for groups in groupings))
    entry = max(confined, key=lambda found: found[0], default=(0, entry))[1]
    emptied = entry.inside is not None and entry.inside.share_after >= NEARLY_ALL
    if outside is None:
        suspect = lost >= NOTABLE or emptied or (not before and lost >= SLIGHT)
        broken = lost >= LARGE or (suspect and context.alone(pair))
    else:
        broken = outside and (lost >= LARGE or emptied or (lost >= NOTABLE and context.alone(pair)))
    if broken and (entry.where or not any(_only_mix(pair, groups) for groups in groupings)):
        return replace(entry, severity="alarm")
    return entry if entry.where or cohens_h(before, after) >= NOTABLE else None


def _only_mix(pair: ColumnPair, groups: BreakdownPair) -> bool:
    """Whether the rise is mostly that of the groups that always lacked the column."""
    rates = groups.old.missing(pair.old.column.name) / groups.old.counts.clip(1)
    expected = rates @ groups.new.counts / groups.new.counts.sum() - pair.old.missing_share
    return bool(expected >= (1 - LARGE) * (pair.new.missing_share - pair.old.missing_share))


def _confine(
    entry: MissingValues, pair: ColumnPair, groups: BreakdownPair
) -> tuple[float, MissingValues] | None:
    """The entry with the groups to which the rise is confined, and how well they mark it."""
    assert groups.by is not None
    old_rows, new_rows = groups.old.counts, groups.new.counts
    old_missing = groups.old.missing(pair.old.column.name)
    new_missing = groups.new.missing(pair.name)
    # A group that is new is held against all the old rows.
    before = np.where(old_rows > 0, old_missing / old_rows.clip(1), pair.old.missing_share)
    after = new_missing / new_rows.clip(1)
    hit = (after - before >= LARGE) & (after >= after[:-1].max() / 2)
    hit[-1] = False
    if not hit.any() or new_rows[hit].sum() > NEARLY_ALL * new_rows.sum():
        return None

    def within(chosen: np.ndarray) -> ShareChange:
        n_old, n_new = old_missing[chosen].sum(), new_missing[chosen].sum()
        was = n_old / old_rows[chosen].sum() if old_rows[chosen].any() else pair.old.missing_share
        old_count, new_count = (
            float(round(n * side.digest.total / side.counts.sum()))
            for n, side in ((n_old, groups.old), (n_new, groups.new))
        )
        now = n_new / new_rows[chosen].sum()
        return ShareChange(pair.name, old_count, new_count, float(was), float(now))

    inside, outside = within(hit), within(~hit)
    excess = (after - before) * new_rows
    n_inside, n_outside = (new_rows[rows].sum() * groups.new.efficiency for rows in (hit, ~hit))
    # Among many small groups, some hold all the missing cells by chance.
    z = g_test(inside.share_after, n_inside, outside.share_after, n_outside)
    if excess[hit].sum() < NEARLY_ALL * excess.sum() or z**2 < SURE_Z**2 + 2 * len(hit):
        return None
    where, variables = groups.where(hit), (*entry.variables, groups.by.name)
    found = replace(entry, variables=variables, where=where, inside=inside, outside=outside)
    return z**2 - len(hit), found


def merge_missing(entries: list[MissingValues]) -> list[MissingValues]:
    """One entry for the columns that went missing in the same rows, or in as many."""
    merged: list[MissingValues] = []
    for entry in sorted(entries, key=lambda entry: entry.severity):
        place = next((i for i, kept in enumerate(merged) if _together(kept, entry)), None)
        if place is None:
            merged.append(entry)
        else:
            kept = merged[place]
            variables = tuple(dict.fromkeys(kept.variables + entry.variables))
            merged[place] = replace(kept, variables=variables, moves=kept.moves + entry.moves)
    return merged


def _together(first: MissingValues, second: MissingValues) -> bool:
    """One sentence gives the first one's figures for both, so those must be nearly the same."""
    one, other = (entry.inside or entry.moves[0] for entry in (first, second))
    shares = [(move.share_before, move.share_after) for move in (one, other)]
    return first.where == second.where and np.allclose(
        shares[0], shares[1], rtol=SLIGHT, atol=SLIGHT / 4
    )


def missing_read_differently(pair: ColumnPair) -> bool:
    """Whether a word such as NA is a value in one version and missing in the other, and no more.

    The reader decides that from each file, so it can differ between two alike.
    """
    sides = (pair.old, pair.new)
    words = [_missing_word_share(side) for side in sides]
    old, new = (share + side.missing_share for share, side in zip(words, sides, strict=True))
    z = g_test(min(old, 1), pair.old.digest.n_effective, min(new, 1), pair.new.digest.n_effective)
    traded = (words[1] - words[0]) * (pair.new.missing_share - pair.old.missing_share) < 0
    return traded and bool(words[0]) != bool(words[1]) and z < SURE_Z


def _missing_word_share(side: ColumnVersion) -> float:
    """The share of all rows that hold a word or number which may or may not mean missing."""
    shares = side.shares
    if side.whole:
        shares = {f"{side.sketch.values[-1]:.0f}": float(side.sketch.shares[-1])}
    found = sum(share for value, share in shares.items() if MISSING_WORD.fullmatch(value))
    return found * (1 - side.missing_share)


def find_placeholder(pair: ColumnPair, context: Context) -> Placeholder | None:
    """One value in the cells that used to be missing, or in place of real values."""
    move = _largest_rise(pair)
    if move is None or pair.z(move) < LIKELY_Z:
        return None
    before, after = move.share_before, move.share_after
    usual = bool(PLACEHOLDER.fullmatch(move.value))
    novel = before <= NOTABLE * after
    if (usual or novel or pair.discrete) and _fills_missing(pair, move):
        # 0.1.0 took codes and words for missing that are now kept, so the source may be as it was.
        upgraded = pair.new.digest.lossless and not pair.old.digest.lossless
        kept_now = upgraded and usual and move.value != "0"
        severity: Severity = "note" if kept_now or after < SLIGHT else "alarm"
        return Placeholder(severity, pair.names, move, was_missing=True, size=after)

    zeros = move.value == "0" and pair.measured
    outside = (
        context.outside("zeros", pair) if zeros else context.outside("share", pair, move.value)
    )
    # A season can bring as many, but not at one stroke and with all else as it was.
    sudden = novel and _others_as_before(pair, move) and context.alone(pair)
    if not outside and (pair.z(move) < SURE_Z or (outside is False and not sudden)):
        return None
    lost = (after - before) / (1 - before)
    varied = pair.old.column.n_distinct >= MIN_VARIED
    if after >= NEARLY_ALL and lost >= NEARLY_ALL and not pair.discrete:
        broken = varied and (before < LARGE or context.alone(pair))
    elif pair.new.column.n_distinct == 1:
        # With far fewer rows, a version may be an extract.
        as_many = pair.new.digest.total >= (1 - LARGE) * pair.old.digest.total
        # A few rows can agree by their common circumstances.
        broken = (
            LARGE <= 1 - before < 1
            and as_many
            and pair.new.n > MIN_VARIED**2 / 2
            and context.alone(pair)
        )
    elif not usual or (pair.old.column.n_distinct <= 2 and pair.old.whole):
        broken = False
    elif novel and not pair.discrete and after >= SLIGHT and _stands_apart(pair, move):
        broken = True
    elif before >= 1 / 2:
        broken = False  # It is the column's usual value.
    elif outside:
        broken = lost >= NOTABLE
    else:
        telling = (novel and (varied or pair.new.column.storage == "string")) or _others_as_before(
            pair, move
        )
        broken = lost >= NOTABLE and telling and context.alone(pair)
    return Placeholder("alarm", pair.names, move, was_missing=False) if broken else None


def _others_as_before(pair: ColumnPair, move: ShareChange) -> bool:
    """Whether the value took many rows from the others at random, and left their shape."""
    if not pair.measured or not NOTABLE + move.share_before <= move.share_after < 1:
        return False
    old, new = (s.sketch.keep(s.sketch.values != float(move.value)) for s in (pair.old, pair.new))
    chance = LIKELY_KS * standard_error(old.n, new.n)
    return ks_distance(old, new) <= min(pair.ks_distance, max(pair.ks_distance / 2, chance))


def _stands_apart(pair: ColumnPair, move: ShareChange) -> bool:
    """Whether the value is no natural end of the others, as a dry day is of light rain."""
    new = pair.new.sketch
    others = np.abs(new.values - float(move.value))
    near = new.shares[(others > 0) & (others <= new.magnitude * NOTABLE)].sum()
    return bool(near <= LARGE * move.share_after and len(others) >= MIN_VARIED)


def _largest_rise(pair: ColumnPair) -> ShareChange | None:
    if pair.key or pair.calendar:
        return None
    if pair.discrete:
        move = max(pair.moves.values(), key=lambda move: move.share_after - move.share_before)
        return move if move.share_after > move.share_before else None
    if not pair.measured:
        return None
    old, new = pair.old.sketch, pair.new.sketch
    shares = dict(zip(old.values.tolist(), old.shares.tolist(), strict=True))
    before = np.array([shares.get(value, 0) for value in new.values.tolist()])
    place = int((new.shares - before).argmax())
    share_before, share_after = float(before[place]), float(new.shares[place])
    # One slice of a quantile sketch is no point mass.
    if share_after - share_before <= SURE_Z * new.resolution + SLIGHT / 4:
        return None
    counts = (round(share_before * pair.old.n_present), round(share_after * pair.new.n_present))
    return ShareChange(f"{new.values[place] + 0:.12g}", *counts, share_before, share_after)


def _fills_missing(pair: ColumnPair, move: ShareChange) -> bool:
    """Whether the value gained just the rows that are no longer missing."""
    old, new = pair.old, pair.new
    closed = old.missing_share - new.missing_share
    n_old, n_new = old.digest.n_effective, new.digest.n_effective
    if new.missing_share > NOTABLE * closed or g_test(closed, n_old, 0, n_new) < SURE_Z:
        return False
    gained = move.share_after * (1 - new.missing_share) - move.share_before * (1 - closed)
    return abs(gained - closed) <= LARGE * closed


def find_out_of_range(pair: ColumnPair, context: Context) -> OutOfRange | None:
    """Numbers far beyond the old ones, or dates decades back."""
    dates = pair.ordered and pair.new.column.storage == "date"
    if not (pair.measured or dates) or pair.old.column.n_distinct < MIN_VARIED:
        return None
    old, new = pair.old.sketch, pair.new.sketch
    if dates:
        reach = max(old.range, TWENTY_YEARS)
        far = (new.values < old.values[0] - reach) | (new.values > old.values[-1] + 2 * reach)
    else:
        reach = FAR_RANGES * old.range
        far = (new.values < old.values[0] - reach) | (new.values > old.values[-1] + reach)
        far |= (old.values[0] > 0) & (new.values < -old.values[-1])
    share = min(1.0, float(new.shares[far].sum()))
    if not share or g_test(old.resolution * NOTABLE, old.n, share, new.n) < SURE_Z:
        return None
    typical = new.keep(far).median
    # A number that rises steadily, like a total or a clock, may be far ahead but not behind.
    ahead = far.all() and 0 < old.values[-1] < new.values[0] < 2 * old.values[-1]
    wild = abs(typical) >= IMPLAUSIBLE_FACTOR * np.abs(old.values).max()
    if not (
        dates or wild or (not ahead and context.unusual("centre", pair) and context.alone(pair))
    ):
        return None
    return OutOfRange(
        "alarm", pair.names, pair.drift, round(share * pair.new.n_present), share, typical
    )
