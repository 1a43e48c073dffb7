"""Rows: their number, those loaded twice, and those that are new in a table that grew."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tablesurvey.tasks.drift.changes import Change
from tablesurvey.tasks.drift.digest import Digest, Repeats
from tablesurvey.tasks.drift.pairs import SURE_Z
from tablesurvey.tasks.drift.results import Duplicated, Grew, RowCount
from tablesurvey.tasks.drift.row_hashes import (
    add_keys,
    content_and_keys,
    find_inserted_run,
    find_unseen,
)
from tablesurvey.tasks.sample import take_rows
from tablesurvey.tasks.sample_sizes import MIN_SAMPLE_ROWS
from tablesurvey.tasks.stats.hashing import find_duplicates, stable_row_hashes
from tablesurvey.tasks.table import BLOCK_CELLS, Table

# A version with this many times more or fewer rows gets a note.
ROW_COUNT_RATIO = 1.5
MIN_ROW_COUNT_CHANGE = 20
MIN_RUN = 5
MIN_SHARE = 0.001
# Without a telltale run, copies must be this many times as common as they should be.
MIN_RATIO = 1.5
# A run counts if scattered copies would line up so once in e^10 tables.
RUN_EVIDENCE = 10
# If more old rows than this share of the added ones are gone, rows were edited, not only added.
MAX_DROPPED_SHARE = 0.1
# A window that slides on keeps at least this much of the old rows.
MIN_KEPT_SHARE = 0.3
# Where more rows than this are alike by chance, a new row cannot be told from an old one.
MAX_COPIES_SHARE = 0.1


def find_row_count(old: Digest, new: Digest) -> list[Change]:
    fewer, more = sorted((old.n_rows, new.n_rows))
    notable = more >= max(ROW_COUNT_RATIO * fewer, fewer + MIN_ROW_COUNT_CHANGE)
    return [RowCount("note", (), old.n_rows, new.n_rows)] if notable else []


def find_duplicated(old: Digest, new: Digest) -> Duplicated | None:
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
) -> Duplicated | None:
    # Twice the rows make four times the pairs that can be alike by chance.
    ratio = (new.n_rows - after.n_rows) / (old.n_rows - before.n_rows)
    growth = max(ratio, ratio**2, min(new.n_rows / old.n_rows, 1))
    if before.n_rows > old.n_rows / 2:
        growth = max(growth, new.n_rows / old.n_rows)
    expected = (before.n_rows + 0.5) * growth
    excess = after.n_rows - expected
    scattered = (
        excess >= SURE_Z * math.sqrt(after.n_rows + expected * growth)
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
    return Duplicated("alarm", (), before.n_rows, n_copies, n_copies / new.n_rows, keys_differ, run)


def _has_run(repeats: Repeats, n_rows: int) -> bool:
    """Whether the longest run of copies is too long for the copies outside it to be like it."""
    outside = (repeats.n_rows - repeats.n_longest + 1) / (n_rows - repeats.n_longest + 1)
    # Late rows have more to be copies of, so they are so more often than the average.
    chance = min(1, 2 * outside)
    surprise = -repeats.n_longest * math.log(chance) - math.log(n_rows)
    return repeats.n_longest >= MIN_RUN and surprise >= RUN_EVIDENCE


def _same_columns(old: Digest, new: Digest) -> bool:
    """Whether rows can be told apart as well as before: a lost column makes copies of its own."""

    def n_informative(digest: Digest) -> int:
        return sum(c.n_distinct > 1 and c.n_missing < digest.total / 2 for c in digest.columns)

    unique_before = old.repeats is not None and old.repeats.n_rows == 0 and len(old.columns) >= 10
    return n_informative(new) >= n_informative(old) or unique_before


def mark_copies(
    table: Table, hashes: np.ndarray, entry: Duplicated
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows that were loaded again, and of those together with their originals."""
    if not entry.keys_differ:
        hashes = add_keys(table, hashes)
    if entry.run:
        copies = np.zeros(table.n_rows, dtype=bool)
        copies[entry.run[0] : entry.run[1] + 1] = True
    else:
        copies = find_duplicates(hashes)
    return copies, np.isin(hashes, hashes[copies])


@dataclass(frozen=True)
class ComparedRows:
    """The rows that are set against the baseline."""

    table: Table
    positions: np.ndarray | None = None  # of its rows in the whole table; None if it is that
    scale: float = 1.0  # how many rows each of them stands for
    grew: Grew | None = None
    new: np.ndarray | None = None  # if it grew, the positions of all the rows known to be new


def select_rows(
    table: Table, hashes: np.ndarray, old: Digest, names: dict[str, str], copies: np.ndarray | None
) -> ComparedRows:
    """Leave out copies and, where the table only grew, the old rows, which would dilute a fault."""
    originals = None if copies is None else np.flatnonzero(~copies)
    new, grew = _find_new_rows(table, hashes, old, names, originals) or (None, None)
    rows = originals if new is None else new
    if rows is None:
        return ComparedRows(table)
    n_meant = grew.n_added if grew else len(rows)
    limit = max(MIN_SAMPLE_ROWS, BLOCK_CELLS // len(table.columns))
    if len(rows) > limit:
        rows = np.sort(np.random.default_rng(0).choice(rows, limit, replace=False))
    part = take_table(table, rows)
    if (weights := part.weights()) is not None and not weights.any():
        return ComparedRows(table)
    grew = grew and replace(grew, n_compared=len(rows))
    return ComparedRows(part, rows, n_meant / len(rows), grew, new)


def take_table(table: Table, rows: np.ndarray | None) -> Table:
    """The rows at these positions, or all for None."""
    if rows is None:
        return table
    return replace(table, n_rows=len(rows), rows=take_rows(table, table.columns, rows).lazy())


def _find_new_rows(
    table: Table, hashes: np.ndarray, old: Digest, names: dict[str, str], places: np.ndarray | None
) -> tuple[np.ndarray, Grew] | None:
    """The positions of the new rows among `places`, if the old rows are still there."""
    if old.rows is None:
        return None
    present = {column.name: column for column in table.columns if column.kind != "nested"}
    found = [present.get(names.get(name, name)) for name in old.rows.columns]
    columns = [column for column in found if column]
    if len(columns) < len(found):
        return None
    if columns != content_and_keys(table)[0]:
        hashes = table.hash_rows(columns, stable_row_hashes)
    if places is not None:
        hashes = hashes[places]
    n_added = len(hashes) - old.n_rows

    def located(rows: np.ndarray) -> np.ndarray:
        return rows if places is None else places[rows]

    if n_added > 0 and (run := find_inserted_run(hashes, old.rows, n_added)):
        return located(np.arange(run.start, run.stop)), Grew("note", (), n_added, 0, n_added, True)

    repeats = old.repeats_apart_from_keys or old.repeats
    if repeats and repeats.n_rows > MAX_COPIES_SHARE * old.n_rows:
        return None
    unseen, kept_share, error = find_unseen(hashes, old.rows)
    if not len(unseen) or kept_share < MIN_KEPT_SHARE:
        return None
    rows = located(unseen)
    all_kept = 1 - kept_share <= SURE_Z * error + 1e-9
    n_dropped = 0 if all_kept else round((1 - kept_share) * old.n_rows)
    only_grew = n_added > 0 and n_dropped <= MAX_DROPPED_SHARE * n_added
    if n_added + n_dropped <= 0 or not (only_grew or _come_later(table, rows, old)):
        return None
    return rows, Grew("note", (), n_added + n_dropped, n_dropped, len(rows), all_kept)


def _come_later(table: Table, rows: np.ndarray, old: Digest) -> bool:
    """Whether the rows are later than the old ones by some date: the window has slid on."""
    ends = {
        column.name: column.distribution.values[-1]
        for column in old.columns
        if column.storage == "date" and column.distribution
    }
    dates = tuple(c for c in table.columns if c.name in ends and c.dtype.is_temporal())
    if not dates:
        return False
    frame = take_rows(table, dates, rows[:: len(rows) // 1_000 + 1])
    later = frame.select((c.as_float() > ends[c.name]).mean().fill_null(0) for c in dates)
    return max(later.row(0)) >= 0.9
