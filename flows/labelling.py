"""Rows beside the clusters of a finished survey."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tablesurvey.flows.settings import READING, check_names, make_settings
from tablesurvey.flows.store.outputs import Outputs, as_labels
from tablesurvey.tasks.ingest import conform_fetched, fetch, narrow
from tablesurvey.tasks.ingest.roll_up import roll_up, source_columns
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.table import Table


def read_new_rows(
    outputs: Outputs, source: Any, reading: Mapping[str, Any], scratch: Path
) -> Table:
    """Read as the surveyed rows were, except where `reading` says otherwise.

    For a survey of entities, a log is rolled up as the surveyed one was. The rows may be
    scanned from `scratch`.
    """
    check_names(reading, READING)
    checked = make_settings(reading)
    given = {name: getattr(checked, name) for name in reading if reading[name] is not None}
    options = replace(outputs.options, **given)
    rolled = outputs.roll_up
    like = (*outputs.columns, *(source_columns(rolled, outputs.columns) if rolled else ()))
    fetched = fetch(source, options, scratch, settle=False)
    table = conform_fetched(fetched, like, options, scratch, not outputs.digest.lossless)
    for name in checked.types:
        table.column(name)
    surveyed = {column.name for column in outputs.columns}
    if rolled is None or surveyed <= {column.name for column in table.columns}:
        return table
    log = narrow(table, (), None, rolled.weight, scratch)
    features = [feature for feature in rolled.features if feature.name in surveyed]
    return roll_up(log, features, scratch, rolled.latest)


def assign_clusters(outputs: Outputs, table: Table) -> pl.LazyFrame:
    """For each row: `cluster`, `cluster_name`, `fits` and `nearest_cluster`."""
    if outputs.model is None or outputs.identities is None:
        reason = outputs.document["clustering"].get("skipped", "")
        raise InputError(f"This survey has no clusters to assign rows to. {reason}")
    leaves, fits = outputs.model.assign(table)
    ids = dict(enumerate(as_labels(np.array(outputs.identities.leaf_ids))))
    nearest = pl.col("leaf").replace_strict(ids, default=None, return_dtype=pl.Int32)
    cluster = pl.when("fits").then(nearest).alias("cluster")
    return pl.LazyFrame({"leaf": leaves, "fits": fits}).select(
        cluster, _name_of(cluster, outputs), "fits", nearest_cluster=nearest
    )


def surveyed_labels(outputs: Outputs) -> pl.LazyFrame:
    """For each surveyed row: `cluster` and `cluster_name`."""
    return outputs.labels.to_frame().lazy().with_columns(_name_of(pl.col("cluster"), outputs))


def _name_of(cluster: pl.Expr, outputs: Outputs) -> pl.Expr:
    by_id = {entry["id"]: entry["name"] for entry in outputs.document["clusters"]}
    return cluster.replace_strict(by_id, default=None, return_dtype=pl.String).alias("cluster_name")


@dataclass(frozen=True)
class LabelledBlocks:
    """Rows under the user's names, beside their labels. Each pass joins them block by block.

    Where names clash, the user's columns keep theirs and ours get a prefix.
    """

    table: Table
    labels: pl.LazyFrame
    positions: np.ndarray | None = None  # ascending, of the only rows that are wanted

    @property
    def n_rows(self) -> int:
        return self.table.n_rows if self.positions is None else len(self.positions)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        names, ours = [c.name for c in self.table.columns], self.labels.collect_schema().names()
        while not set(names).isdisjoint(ours):
            ours = [f"survey_{name}" for name in ours]
        for place, block in self.table.blocks(self.table.columns):
            rows = block.hstack(self.labels.slice(place.start, block.height).collect())
            if self.positions is not None:
                first, last = np.searchsorted(self.positions, [place.start, place.stop])
                rows = rows[self.positions[first:last] - place.start]
            rows.columns = [*names, *ours]
            yield rows

    def collect(self) -> pl.DataFrame:
        return pl.concat(self)
