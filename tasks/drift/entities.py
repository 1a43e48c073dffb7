"""The things that recur between versions, such as cities, and their means."""

import numpy as np
import polars as pl

from tablesurvey.tasks.drift.digest import Digest, Entities
from tablesurvey.tasks.drift.digesting import mean_of
from tablesurvey.tasks.drift.pairs import MIN_VARIED
from tablesurvey.tasks.profile.results import Key
from tablesurvey.tasks.stats.hashing import stable_row_hashes
from tablesurvey.tasks.table import Table

# Means are kept for so many entities, and for fewer where they would be more than so many cells.
MAX_ENTITIES, MAX_CELLS = 300, 4_000


def entity_column(key: Key | None, digest: Digest) -> str | None:
    """The most varied part of a key that is no part of a date."""
    parts = zip(key.n_values, key.variables, strict=True) if key else ()
    things = [(n_values, name) for n_values, name in parts if not digest.column(name).calendar]
    return max(things)[1] if things else None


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
