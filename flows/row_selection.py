"""The rows of a finished survey that an alert concerns, that form a cluster, or that fit none."""

import numpy as np
import polars as pl

from tablesurvey.flows.labelling import assign_clusters
from tablesurvey.flows.store.outputs import Outputs
from tablesurvey.tasks.ingest.filtering import select_positions
from tablesurvey.tasks.outcomes import InputError, unknown
from tablesurvey.tasks.profile.alerts.selection import repeated_rows
from tablesurvey.tasks.table import Table


def choose_rows(
    outputs: Outputs, table: Table, alert: str | None, cluster: int | str | None
) -> np.ndarray:
    """The positions of an alert's rows, or of a cluster's, or with neither of the unusual ones."""
    if alert is not None:
        return _alert_rows(outputs, table, alert)
    return _unusual_rows(outputs, table) if cluster is None else _cluster_rows(outputs, cluster)


def _cluster_rows(outputs: Outputs, cluster: int | str) -> np.ndarray:
    ids = [str(entry["id"]) for entry in outputs.document["clusters"]]
    if str(cluster) not in ids:
        raise unknown("cluster", str(cluster), ids)
    return (outputs.labels == int(cluster)).arg_true().to_numpy()


def _unusual_rows(outputs: Outputs, table: Table) -> np.ndarray:
    if outputs.model is None:
        raise InputError("This survey has no clusters, so no row is unusual for them.")
    unusual = ~pl.col("fits") & pl.col("nearest_cluster").is_not_null()
    found = assign_clusters(outputs, table).select(unusual).collect(engine="streaming")
    return found.to_series().arg_true().to_numpy()


def _alert_rows(outputs: Outputs, table: Table, alert: str) -> np.ndarray:
    by_id = {entry.get("id"): entry for entry in outputs.document["alerts"]}
    if None in by_id:
        raise InputError("This survey was stored before alerts had ids. Run it again.")
    if alert not in by_id:
        raise unknown("alert", alert, by_id)
    entry = by_id[alert]
    if entry["rows"] is None:
        raise InputError(f"The alert {alert!r} is about whole columns, and not about some rows.")
    if entry["kind"] in ("duplicate_rows", "duplicate_records"):
        # Their SQL lists cells, which may be withheld or too many.
        compared = [
            table.column(c.name) for c in outputs.columns if c.name not in entry["variables"]
        ]
        return np.flatnonzero(repeated_rows(table, compared, later_only=bool(entry["variables"])))
    if entry["sql"] is None:
        why = "it is private" if outputs.document["private"] else "they are too many to list"
        raise InputError(f"This survey does not keep which rows {alert!r} concerns, since {why}.")
    return select_positions(table, entry["sql"])
