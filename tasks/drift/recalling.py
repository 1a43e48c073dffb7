"""Put new rows in the old version's clusters, seeing through what was done to their columns."""

import numpy as np
import polars as pl

from tablesurvey.tasks.drift.baseline import Baseline
from tablesurvey.tasks.drift.digesting import digest_values
from tablesurvey.tasks.drift.entries import Change
from tablesurvey.tasks.drift.faults import Inspection, inspect
from tablesurvey.tasks.drift.pairs import Pair
from tablesurvey.tasks.drift.results import Recoded, Swapped, UnitChange
from tablesurvey.tasks.drift.schema import match_columns
from tablesurvey.tasks.drift.shifts import has_moved
from tablesurvey.tasks.prepare.encoder import NumberCode
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import PATTERN_ROWS
from tablesurvey.tasks.table import Column, Kind, Table

# If nearly no row fits, everything has moved, and the nearest old cluster is the best guess.
ALL_MOVED_SHARE = 0.9
# Rows that fit no cluster can found a new one only once they are this much commoner than before.
NEWS_RATIO = 1.5
AWAY_GAP = 0.8


def recall_ids(sample: Sample, baseline: Baseline) -> np.ndarray:
    head = sample.head(PATTERN_ROWS)
    old, new = baseline.digest, digest_values(head.as_table(), head)
    inspection = inspect(old, new, match_columns(old, new))
    ids, misfits = assign_old(sample.as_table(), baseline, inspection)
    are_news = NEWS_RATIO * old.misfit_share < misfits.mean() <= ALL_MOVED_SHARE
    return np.where(misfits, -1, ids) if are_news else ids


def assign_old(
    table: Table, baseline: Baseline, inspection: Inspection
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest old cluster (-1 with nothing to go on), and whether it is too far off.

    A fault is undone where it can be. Otherwise its column is left out, so that it moves no row.
    """
    assert baseline.model is not None
    assert baseline.identities is not None
    used = {code.name for code in baseline.model.encoder.codes}
    pairs = [pair for pair in inspection.pairs if pair.old.column.name in used]
    # A few columns that left their old range altogether would take every row out of its cluster.
    away = [p for p in pairs if p in inspection.sound and p.measured and p.gap >= AWAY_GAP]
    left_out = away if 2 * len(away) <= len(pairs) else []
    by_old_name = {pair.old.column.name: pair for pair in pairs if pair not in left_out}
    columns, cells = [], []
    for place, code in enumerate(baseline.model.encoder.codes):
        number = isinstance(code, NumberCode)
        dtype = pl.Float64() if number else pl.String()
        pair = by_old_name.get(code.name)
        mended = _mend(table, pair, inspection.faults, number) if pair else None
        blank = pl.repeat(None, pl.len(), dtype=dtype)
        kind: Kind = "number" if number else "category"
        columns.append(Column(f"m{place}", code.name, code.name, kind, dtype))
        cells.append((blank if mended is None else mended).alias(columns[-1].key))
    mended_table = Table(tuple(columns), table.n_rows, "", table.scan().with_columns(cells))
    leaves, fits = baseline.model.assign(mended_table)
    return baseline.identities.ids(leaves), ~fits & (leaves >= 0)


def can_undo(fault: Change) -> bool:
    return isinstance(fault, Recoded | Swapped) or (
        isinstance(fault, UnitChange) and fault.share == 1
    )


def _mend(table: Table, pair: Pair, faults: list[Change], number: bool) -> pl.Expr | None:
    """The column as the old model knew it, or None if it cannot be had."""
    fault = next((f for f in faults if pair.name in _subjects(f)), None)
    column = table.column(pair.name)
    retyped = pair.old.column.storage != pair.new.column.storage
    if isinstance(fault, Swapped):
        column = table.column(next(name for name in fault.variables if name != pair.name))
    elif retyped or _moves_on(pair) or (fault and not can_undo(fault)):
        return None
    if isinstance(fault, UnitChange):
        return (column.as_float() - fault.offset) / fault.factor
    if number:
        return column.as_float()
    text = pl.col(column.key).cast(pl.String)
    if isinstance(fault, Recoded):
        return text.replace({gained.value: lost.value for lost, gained in fault.pairs})
    return text


def _subjects(fault: Change) -> tuple[str, ...]:
    """The columns that a fault is in, without one that only marks its rows."""
    if isinstance(fault, UnitChange):
        return tuple(drift.name for drift in fault.drifts)
    return fault.variables


def _moves_on(pair: Pair) -> bool:
    """Whether the column is a date, a key or a batch's mark, which new rows are bound to leave."""
    marks = pair.calendar or pair.key or pair.old.column.n_distinct == 1
    return marks and has_moved(pair)
