"""What a row is about: the columns that name it, and the things that recur between versions."""

from itertools import combinations

import numpy as np
import polars as pl

from tablesurvey.tasks.drift.digest import Digest, Entities
from tablesurvey.tasks.drift.digesting import mean_of
from tablesurvey.tasks.drift.pairs import MIN_VARIED, NEARLY_ALL
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.stats.hashing import count_duplicates, stable_row_hashes
from tablesurvey.tasks.table import Column, Table

MAX_KEY_COLUMNS, MAX_CANDIDATES = 3, 6
# Means are kept for so many entities, and for fewer where they would be more than so many cells.
MAX_ENTITIES, MAX_CELLS = 300, 4_000


def find_key(table: Table, sample: Sample, digest: Digest) -> tuple[Column, ...]:
    """The fewest columns that name each row, where chance would have made some rows alike."""
    found = [
        (own.n_distinct, column)
        for column, own in zip(sample.columns, digest.columns, strict=True)
        if (column.discrete or own.calendar or column.kind in ("identifier", "text"))
        and own.n_distinct > 1
        and not own.n_missing
    ]
    candidates = sorted(found, key=lambda pair: -pair[0])[:MAX_CANDIDATES]
    n_sampled = len(np.unique(sample.index))
    for size in range(1, MAX_KEY_COLUMNS + 1):
        for chosen in combinations(candidates, size):
            n_cells = np.prod([float(n) for n, _ in chosen])
            columns = tuple(column for _, column in chosen)
            named = size > 1 or columns[0].kind == "identifier"
            if not named or not n_sampled <= n_cells <= n_sampled**2 / (2 * MIN_VARIED):
                continue
            if size > 1 and max(n for n, _ in chosen) >= NEARLY_ALL * n_sampled:
                continue
            if sample.frame.n_unique([column.key for column in columns]) == n_sampled and (
                sample.complete or not count_duplicates(table.hash_rows(columns))
            ):
                return columns
    return ()


def entity_column(key: tuple[Column, ...], digest: Digest) -> str | None:
    """The most varied part of a key that is no part of a date."""
    return next((c.name for c in key if not digest.column(c.name).calendar), None)


def measure_entities(table: Table, digest: Digest, name: str | None) -> Entities | None:
    """The means of the numbers for the column's values, or for those with the lowest hashes."""
    numbers = [
        table.column(c.name)
        for c in digest.columns
        if c.kind == "number" and not c.calendar and c.name != name
    ]
    key = next((column.key for column in table.columns if column.name == name), None)
    if name is None or key is None or not numbers or table.column(name).kind == "nested":
        return None
    n_kept = min(MAX_ENTITIES, MAX_CELLS // len(numbers))
    # Polars' hash only chooses. Should it change, two versions would merely share fewer entities.
    chooser, rows = pl.col(key).hash(), table.counted_rows().drop_nulls(key)
    lowest = rows.select(chooser.unique().bottom_k(n_kept + 1)).collect().to_series().sort()
    if min(n_kept, len(lowest)) < MIN_VARIED:
        return None
    weight = table.weight.as_float() if table.weight else None
    chosen = rows.filter(chooser <= pl.lit(lowest[:n_kept][-1], pl.UInt64)).group_by(key)
    means = chosen.agg(mean_of(c, weight).alias(c.key) for c in numbers).sort(key).collect()
    by_name = {
        c.name: tuple(
            float(f"{x:.7g}") if np.isfinite(x) else None for x in means[c.key].to_numpy()
        )
        for c in numbers
    }
    hashes = tuple(stable_row_hashes(means.select(key)).tolist())
    return Entities(name, hashes, by_name, complete=len(lowest) <= n_kept)
