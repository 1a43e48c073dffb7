"""Rows that were loaded twice."""

import math

from tablesurvey.tasks.drift.digest import Digest, Repeats
from tablesurvey.tasks.drift.evidence import SURE
from tablesurvey.tasks.drift.results import Repeated

MIN_RUN = 5
MIN_SHARE = 0.001
# Without a telltale run, copies must be this many times as common as they should be.
MIN_RATIO = 1.5
# A run counts if scattered copies would line up so once in e^10 tables.
RUN_EVIDENCE = 10


def find_repeats(old: Digest, new: Digest) -> Repeated | None:
    """More copies of rows than the old version leads one to expect, whole or but for their keys."""
    if not old.repeats or not new.repeats or len(new.columns) < len(old.columns) / 2:
        return None
    if found := _excess(old, old.repeats, new, new.repeats, keys_differ=False):
        return found
    if old.repeats_apart_from_keys and new.repeats_apart_from_keys:
        return _excess(old, old.repeats_apart_from_keys, new, new.repeats_apart_from_keys, True)
    return None


def _excess(
    old: Digest, before: Repeats, new: Digest, after: Repeats, keys_differ: bool
) -> Repeated | None:
    # Twice the rows make four times the pairs that can be alike by chance.
    ratio = (new.n_rows - after.n_rows) / (old.n_rows - before.n_rows)
    growth = max(ratio, ratio**2, min(new.n_rows / old.n_rows, 1))
    if before.n_rows > old.n_rows / 2:
        growth = max(growth, new.n_rows / old.n_rows)
    expected = (before.n_rows + 0.5) * growth
    excess = after.n_rows - expected
    scattered = (
        excess >= SURE * math.sqrt(after.n_rows + expected * growth)
        and excess >= MIN_SHARE * new.n_rows
        and (after.n_rows >= MIN_RATIO * expected or _has_run(before, old.n_rows))
        and _same_columns(old, new)
    )
    in_run = _has_run(after, new.n_rows) and after.n_longest >= 2 * before.n_longest
    if not scattered and not in_run:
        return None
    one_block = in_run and after.n_longest >= 0.8 * excess
    n_copies = after.n_longest if one_block else after.n_rows
    run = (after.first_row, after.first_row + after.n_longest - 1) if one_block else None
    return Repeated("alarm", (), before.n_rows, n_copies, n_copies / new.n_rows, keys_differ, run)


def _has_run(repeats: Repeats, n_rows: int) -> bool:
    """Whether the longest run of copies is too long for the copies outside it to be like it."""
    outside = (repeats.n_rows - repeats.n_longest + 1) / (n_rows - repeats.n_longest + 1)
    # Late rows have more to be copies of, so they are so more often than the average.
    chance = min(1, 2 * outside)
    surprise = -repeats.n_longest * math.log(chance) - math.log(n_rows)
    return repeats.n_longest >= MIN_RUN and surprise >= RUN_EVIDENCE


def _same_columns(old: Digest, new: Digest) -> bool:
    """Whether rows can be told apart as well as before: a lost column makes copies of its own."""

    def n_telling(digest: Digest) -> int:
        return sum(c.n_distinct > 1 and c.n_missing < digest.total / 2 for c in digest.columns)

    unique_before = old.repeats is not None and old.repeats.n_rows == 0 and len(old.columns) >= 10
    return n_telling(new) >= n_telling(old) or unique_before
