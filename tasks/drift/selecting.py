"""The rows to judge: without copies and, where a table only grew, without the old rows."""

from dataclasses import dataclass, replace

import numpy as np

from tablesurvey.tasks.drift.digest import Digest
from tablesurvey.tasks.drift.digesting import content_and_keys
from tablesurvey.tasks.drift.evidence import SURE
from tablesurvey.tasks.drift.hashing import add_keys, find_inserted_run, find_unseen
from tablesurvey.tasks.drift.results import Grew, Repeated
from tablesurvey.tasks.sample import take_rows
from tablesurvey.tasks.stats.hashing import find_duplicates, stable_row_hashes
from tablesurvey.tasks.table import BLOCK_CELLS, Table

# If more old rows than this share of the added ones are gone, rows were edited, not only added.
MAX_DROPPED_SHARE = 0.1
# A window that slides on keeps at least this much of the old rows.
MIN_KEPT_SHARE = 0.3
# Where more rows than this are alike by chance, a new row cannot be told from an old one.
MAX_COPIES_SHARE = 0.1


@dataclass(frozen=True)
class Selection:
    table: Table
    scale: float = 1.0  # how many rows each of them stands for
    grew: Grew | None = None


def mark_copies(table: Table, repeated: Repeated) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows that were loaded again, and of those together with their originals."""
    content, keys = content_and_keys(table)
    hashes = add_keys(
        table, [] if repeated.keys_differ else keys, table.hash_rows(content, stable_row_hashes)
    )
    if repeated.run:
        copies = np.zeros(table.n_rows, dtype=bool)
        copies[repeated.run[0] : repeated.run[1] + 1] = True
    else:
        copies = find_duplicates(hashes)
    return copies, np.isin(hashes, hashes[copies])


def select_rows(
    table: Table, old: Digest, names: dict[str, str], copies: np.ndarray | None
) -> Selection:
    wanted = np.ones(table.n_rows, dtype=bool) if copies is None else ~copies
    grew = None
    if found := _find_new_rows(table, old, names, wanted):
        rows, grew = found
    elif copies is not None:
        rows = np.flatnonzero(wanted)
    else:
        return Selection(table)
    n_meant = grew.n_added if grew else len(rows)
    limit = max(2_000, BLOCK_CELLS // len(table.columns))
    if len(rows) > limit:
        rows = np.sort(np.random.default_rng(0).choice(rows, limit, replace=False))
    frame = take_rows(table, table.columns, rows)
    if table.weight and not frame[table.weight.key].sum():
        return Selection(table)
    part = replace(table, n_rows=len(rows), rows=frame.lazy())
    return Selection(part, n_meant / len(rows), grew and replace(grew, n_judged=len(rows)))


def _find_new_rows(
    table: Table, old: Digest, names: dict[str, str], wanted: np.ndarray
) -> tuple[np.ndarray, Grew] | None:
    """The positions of the new rows among those wanted, if the old rows are still there."""
    if old.rows is None:
        return None
    present = {column.name: column for column in table.columns if column.kind != "nested"}
    found = [present.get(names.get(name, name)) for name in old.rows.columns]
    columns = [column for column in found if column]
    if len(columns) < len(found):
        return None
    places = np.flatnonzero(wanted) if not wanted.all() else None
    hashes = table.hash_rows(columns, stable_row_hashes)[
        wanted if places is not None else slice(None)
    ]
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
    all_kept = 1 - kept_share <= SURE * error + 1e-9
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
