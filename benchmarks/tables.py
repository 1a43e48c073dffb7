"""Generated tables, seeded, of the shapes that the benchmarks need."""

import numpy as np
import polars as pl


def wide(n_rows: int, n_columns: int) -> pl.DataFrame:
    """Numbers in four groups, of which a third of the columns tell nothing."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(4, n_columns)) * (np.arange(n_columns) % 3 > 0)
    values = random.normal(centres[random.integers(4, size=n_rows)]).round(4)
    return pl.DataFrame(values, schema=[f"x{i}" for i in range(n_columns)])


def orders(n_rows: int, seed: int = 0) -> pl.DataFrame:
    """Ten columns of mixed kinds, in four groups."""
    random = np.random.default_rng(seed)
    kind = random.integers(4, size=n_rows)
    city = random.integers(60, size=n_rows)
    return pl.DataFrame(
        {
            "order_id": np.arange(n_rows) + seed * n_rows,
            "placed": np.datetime64("2024-01-01") + random.integers(365, size=n_rows),
            "amount": random.lognormal(np.array([2, 4, 4, 6])[kind], 0.3).round(2),
            "items": random.poisson(np.array([1, 2, 12, 30])[kind]) + 1,
            "distance": random.normal(np.array([5, 90, 20, 60])[kind], 4).round(1),
            "rating": random.integers(1, 6, size=n_rows),
            "channel": np.array(["shop", "web", "web", "phone"])[kind],
            "city": np.char.add("city ", city.astype(str)),
            "region": np.char.add("region ", (city // 12).astype(str)),
            "returned": random.random(n_rows) < 0.05 + 0.1 * kind,
        }
    )


def purchases(n_rows: int) -> pl.DataFrame:
    """Orders as a log, with about ten for each customer."""
    customers = np.random.default_rng(1).integers(n_rows // 10, size=n_rows)
    return orders(n_rows).with_columns(customer_id=customers)


def distinct_strings(n_rows: int) -> pl.DataFrame:
    return orders(n_rows).with_columns(note=pl.format("left at door {}", pl.col("order_id").hash()))


def mostly_missing(n_rows: int) -> pl.DataFrame:
    values = wide(n_rows, 20).to_numpy(writable=True)
    values[np.random.default_rng(1).random(values.shape) < 0.8] = np.nan
    return pl.DataFrame(values, nan_to_null=True)


def categories(n_rows: int) -> pl.DataFrame:
    return wide(n_rows, 15).select(
        pl.format("level {}", pl.all().round().cast(pl.Int8)).name.keep()
    )


def many_classes(n_rows: int) -> pl.DataFrame:
    place = pl.col("distance").rank("ordinal").cast(pl.Int64) * 100 // (n_rows + 1)
    return orders(n_rows).with_columns(zone=pl.format("zone {}", place))
