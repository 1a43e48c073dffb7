"""Rows: their number, those loaded twice, and those that are new in a table that grew."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tablesurvey.tasks.drift.changes import Change, Severity
from tablesurvey.tasks.drift.digest import Baseline, Digest, Metric, Repeats
from tablesurvey.tasks.drift.history import is_fragment
from tablesurvey.tasks.drift.pairs import LARGE, MIN_VARIED, NEARLY_ALL, NOTABLE, SURE_Z
from tablesurvey.tasks.drift.results import Duplicated, Grew, RowCount
from tablesurvey.tasks.drift.row_hashes import (
    add_keys,
    content_and_keys,
    find_inserted_run,
    find_unseen,
)
from tablesurvey.tasks.sample import take_rows
from tablesurvey.tasks.sample_sizes import MIN_SAMPLE_ROWS, TRIAL_ROWS
from tablesurvey.tasks.stats.hashing import find_duplicates, stable_row_hashes
from tablesurvey.tasks.table import BLOCK_CELLS, Table

# A run of copies counts if scattered ones would line up so once in e^10 tables.
RUN_EVIDENCE = 10


def find_row_count(baseline: Baseline, rows: Metric, cut_off: bool) -> list[Change]:
    """An alarm if history rules the count out, or if many rows went with the end of the file."""
    old, n_rows, expected = baseline.digest, int(rows.figure), None
    fewer, more = sorted((old.n_rows, n_rows))
    if rows.low is not None and rows.high is not None and not rows.low <= n_rows <= rows.high:
        expected = (rows.low, rows.high)
    cut_off &= n_rows <= (1 - LARGE) * old.n_rows
    # However much the count has varied, it may not fall to a fragment.
    fragment = is_fragment(n_rows, baseline.history)
    if more - fewer < SURE_Z * math.sqrt(more + fewer) and not (cut_off or expected):
        return []
    severity: Severity = "alarm" if expected or cut_off or fragment else "note"
    entry = RowCount(severity, (), old.n_rows, n_rows, expected, cut_off, size=1 - fewer / more)
    return [entry] if severity == "alarm" or entry.size >= LARGE else []


def find_duplicated(old: Digest, new: Digest, copies: Metric | None) -> Duplicated | None:
    """More copies of rows than the old version leads one to expect, whole or but for their keys."""
    if not old.repeats or not new.repeats or len(new.columns) < len(old.columns) / 2:
        return None
    ruled_out = None if copies is None or copies.high is None else copies.figure > copies.high
    found = _excess(old, old.repeats, new, new.repeats, ruled_out)
    before, after = old.repeats_apart_from_keys, new.repeats_apart_from_keys
    if (
        found is None
        and before
        and after
        and (found := _excess(old, before, new, after, ruled_out))
    ):
        return replace(found, keys_differ=True)
    return found


def _excess(
    old: Digest, before: Repeats, new: Digest, after: Repeats, ruled_out: bool | None
) -> Duplicated | None:
    share = after.n_rows / new.n_rows
    entry = Duplicated("alarm", (), before.n_rows, after.n_rows, share, False, None, size=share)
    # Twice the rows make four times the pairs that can be alike by chance.
    ratio = (new.n_rows - after.n_rows) / (old.n_rows - before.n_rows)
    growth = max(ratio, ratio**2, min(new.n_rows / old.n_rows, 1))
    expected = (before.n_rows + 1 / 2) * growth
    excess = after.n_rows - expected
    if _has_run(after, new.n_rows) and after.n_longest >= 2 * before.n_longest:
        if after.n_longest < (1 - LARGE) * excess:
            return entry
        run = (after.first_row, after.first_row + after.n_longest - 1)
        return replace(entry, n_rows=after.n_longest, share=after.n_longest / new.n_rows, run=run)
    if excess < SURE_Z * math.sqrt(after.n_rows + expected * growth) or not _as_distinct(old, new):
        return None
    # A load repeats each row once. A party of bookings or a bulk order repeats one row often.
    pairs = after.n_distinct >= (1 - LARGE) * after.n_rows
    if pairs and expected <= NOTABLE * after.n_rows:
        return entry
    if excess < NOTABLE * new.n_rows:
        return None
    broken = after.n_distinct >= (1 - LARGE) * excess and ruled_out is not False
    return replace(entry, severity="alarm" if broken else "note", proven=False)


def _has_run(repeats: Repeats, n_rows: int) -> bool:
    """Whether so many different rows in a run are all copies that they cannot be so by chance."""
    outside = (repeats.n_rows - repeats.n_longest + 1) / (n_rows - repeats.n_longest + 1)
    # Late rows have more to be copies of, so they are so more often than the average.
    surprise = -repeats.n_distinct_in_run * math.log(min(1, 2 * outside)) - math.log(n_rows)
    varied = repeats.n_distinct_in_run >= max(MIN_VARIED / 2, LARGE * repeats.n_longest)
    return varied and surprise >= RUN_EVIDENCE


def _as_distinct(old: Digest, new: Digest) -> bool:
    """Whether rows can be told apart as well as before: a lost column makes copies of its own."""

    def n_informative(digest: Digest) -> int:
        return sum(c.n_distinct > 1 and c.n_missing < digest.total / 2 for c in digest.columns)

    return n_informative(new) >= min(n_informative(old), MIN_VARIED)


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
    # Where many rows are alike by chance, a new row cannot be told from an old one.
    if repeats and repeats.n_rows > NOTABLE * old.n_rows:
        return None
    unseen, kept_share, error = find_unseen(hashes, old.rows)
    if not len(unseen) or kept_share < LARGE:
        return None
    rows = located(unseen)
    all_kept = (1 - kept_share - SURE_Z * error) * old.n_rows < 1 / 2
    n_dropped = 0 if all_kept else round((1 - kept_share) * old.n_rows)
    # If more old rows are gone, rows were edited and not only added.
    only_grew = n_added > 0 and n_dropped <= NOTABLE * n_added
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
    frame = take_rows(table, dates, rows[:: len(rows) // TRIAL_ROWS + 1])
    later = frame.select((c.as_float() > ends[c.name]).mean().fill_null(0) for c in dates)
    return max(later.row(0)) >= NEARLY_ALL
