"""Rows beside the clusters of a finished survey."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tablesurvey.flows.settings import READING, check_names, make_settings
from tablesurvey.flows.store.outputs import Outputs, as_labels
from tablesurvey.tasks.ingest import conform, narrow
from tablesurvey.tasks.ingest.roll_up import roll_up, source_columns
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.scratch import ScratchFolder
from tablesurvey.tasks.table import Table


def read_new_rows(outputs: Outputs, source: Any, reading: Mapping[str, Any]) -> Table:
    """Read as the surveyed rows were, except where `reading` says otherwise.

    For a survey of entities, a log is rolled up as the surveyed one was.
    """
    check_names(reading, READING)
    checked = make_settings(reading)
    given = {name: getattr(checked, name) for name in reading if reading[name] is not None}
    options = replace(outputs.options, **given)
    rolled = outputs.roll_up
    like = (*outputs.columns, *(source_columns(rolled, outputs.columns) if rolled else ()))
    table = conform(source, like, options, as_text=not outputs.digest.lossless)
    for name in checked.types:
        table.column(name)
    surveyed = {column.name for column in outputs.columns}
    if rolled is None or surveyed <= {column.name for column in table.columns}:
        return table
    with ScratchFolder() as scratch:
        log = narrow(table, (), None, rolled.weight, scratch.path)
        features = [feature for feature in rolled.features if feature.name in surveyed]
        entities = roll_up(log, features, scratch.path, rolled.latest)
        return replace(entities, rows=entities.scan().collect().lazy())


def assign_clusters(outputs: Outputs, table: Table) -> pl.DataFrame:
    """For each row: `cluster`, `cluster_name`, `fits` and `nearest_cluster`."""
    if outputs.model is None or outputs.identities is None:
        reason = outputs.document["clustering"].get("skipped", "")
        raise InputError(f"This survey has no clusters to assign rows to. {reason}")
    leaves, fits = outputs.model.assign(table)
    nearest = outputs.identities.ids(leaves)
    named = name_labels(outputs, as_labels(np.where(fits, nearest, -1)))
    return named.hstack([pl.Series("fits", fits), as_labels(nearest).alias("nearest_cluster")])


def name_labels(outputs: Outputs, labels: pl.Series) -> pl.DataFrame:
    """For each row: `cluster` and `cluster_name`."""
    by_id = {cluster["id"]: cluster["name"] for cluster in outputs.document["clusters"]}
    names = labels.replace_strict(by_id, default=None, return_dtype=pl.String)
    return pl.DataFrame([labels, names.alias("cluster_name")])


def append_labels(table: Table, labels: pl.DataFrame) -> pl.DataFrame:
    """Where names clash, the user's columns keep theirs and ours get a prefix."""
    rows = table.to_polars()
    while {*rows.columns} & {*labels.columns}:
        labels.columns = [f"survey_{name}" for name in labels.columns]
    return rows.hstack(labels)
