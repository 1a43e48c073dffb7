"""The allow-list: every field that a private survey keeps. Anything else is left behind.

Add a field to ALLOWED only if it can hold no cell and no group's size, or if this package screens
it first. Otherwise add it to DROPPED.
"""

from dataclasses import is_dataclass
from datetime import date, time
from typing import Any, TypeVar

import numpy as np
import polars as pl

T = TypeVar("T")

_CHANGE = "severity variables "
_MEASURES = " information_gain gain_ratio gini chi_square uncertainty"

# By the package under `tasks` that defines a type, and its name.
ALLOWED = {
    "findings.Findings": "heading extent notes choices profile associations alerts view clustering "
    "stability labels clusters identities classes cross concepts variants changes private",
    "findings.Heading": "name version variants target weight where settings",
    "findings.Extent": "columns ignored n_rows n_filtered_out n_sampled complete",
    "table.Column": "key name sql_name kind dtype",
    "outcomes.Skipped": "reason",
    "ingest.ReadNote": "kind count detail columns",
    "prepare.Choice": "name transform weight reason copies",
    "profile.Profile": "n_rows columns",
    "profile.ColumnProfile": "name kind n_present n_missing n_distinct n_infinite top histogram "
    "numbers dates patterns",
    "profile.ValueCount": "value n_rows",
    "profile.Histogram": "edges counts n_below n_above",
    "profile.NumberSummary": "quantiles n_zero n_negative",
    "profile.Quantiles": "p05 p25 median p75 p95",
    "profile.DateSummary": "median step_seconds regular n_gaps",
    "profile.Pattern": "shape n_rows",
    "profile.Associations": "n_rows variables matrix pairs groups redundant",
    "profile.Association": "variables strength measure negative",
    "profile.RelatedGroup": "variables strength",
    "profile.Alert": "cases harm",
    "profile.Case": "kind variables n_rows n_among figure values formula",
    "profile.Formula": "operation coefficients constant",
    "som.MapView": "lattice n_rows hits u_matrix unit_leaves n_epochs quantisation_error "
    "topographic_error explained_share projection base_tree node_hues planes n_planes_left_out",
    "som.Lattice": "n_rows n_columns",
    "som.Projection": "by_leaf by_base scree loadings node_points",
    "som.Cells": "x y labels n_rows",
    "som.Loading": "column share",
    "som.BaseTree": "unit_bases nodes top davies_bouldin",
    "som.BaseNode": "children height n_rows point hue kept",
    "som.Plane": "column value values",
    "clusters.Clustering": "verdict hierarchy separation n_clusters",
    "clusters.Hierarchy": "nodes levels recommended",
    "clusters.Node": "index leaves parent height",
    "clusters.Stability": "by_node agreement n_resamples",
    "clusters.Labels": "n_unusual",
    "rules.Description": "groups relevance distributions measure target",
    "rules.GroupDescription": "group value name parts n_rows n_records share traits rule "
    "single_rules characterising differentiating parent siblings parent_rule",
    "rules.Trait": "column kind separation median contrast_median value share contrast_share",
    "rules.Rule": "conditions n_covered n_intruding n_missed n_excluded",
    "rules.Range": "column low high negated or_missing",
    "rules.OneOf": "column values negated or_missing",
    "rules.Missing": "column negated",
    "rules.Relevance": "variable beyond_chance" + _MEASURES,
    "rules.Distribution": "column edges values counts",
    "rules.CrossTable": "nodes class_names counts uncertainty",
    "concepts.Concepts": "names induction crosstabs tree sampled absent",
    "concepts.Induction": "relation fates relevance",
    "concepts.Relation": "axes tuples totals",
    "concepts.Axis": "attribute level heading",
    "concepts.GeneralTuple": "concepts ranks counts",
    "concepts.Fate": "attribute action reason n_values axis n_concepts limit other",
    "concepts.LevelRelevance": "axis n_values candidate" + _MEASURES,
    "concepts.TreeNode": "counts split gain branches",
    "variants.VariantComparison": "names variants failed groups differences conclusion",
    "variants.Variant": "name verdict clusters drivers self_agreement view",
    "variants.VariantCluster": "node leaves group share stability rule",
    "variants.FailedVariant": "name",
    "variants.Group": "variant cluster is_slice counterparts cause",
    "variants.Counterpart": "variant fate overlap",
    "variants.Cause": "variable other kind transform other_transform variance_share "
    "other_variance_share rival",
    "variants.Difference": "variant flows moved_share agreement noise_agreement nested",
    "changes.Identities": "clusters nodes leaf_ids next_id lineage",
    "changes.Identity": "id name colour node sources",
    "changes.NodeLabel": "label colour",
    "changes.Changes": "baseline entries n_rows_before n_rows clusters",
    "changes.Move": "value n_before n_after share_before share_after",
    "changes.Spread": "quantiles n_rows",
    "changes.Drift": "name storage before after",
    "changes.Where": "name values counts",
    "changes.ClusterMove": "cluster share_before share_after",
    "changes.ClusterSize": "id name colour n_rows",
    "changes.Change": _CHANGE,
    "changes.Removed": _CHANGE,
    "changes.Added": _CHANGE,
    "changes.Reordered": _CHANGE,
    "changes.Renamed": _CHANGE,
    "changes.Swapped": _CHANGE,
    "changes.Retyped": _CHANGE + "before after",
    "changes.UnitChange": _CHANGE + "factor offset units exact drifts old_name share where",
    "changes.Recoded": _CHANGE + "pairs",
    "changes.Restyled": _CHANGE + "how length_before length_after",
    "changes.Gaps": _CHANGE + "moves where inside outside rule",
    "changes.Placeholder": _CHANGE + "move was_missing",
    "changes.OutOfRange": _CHANGE + "drift n_rows share",
    "changes.Repeated": _CHANGE + "n_before n_rows share keys_differ run rule",
    "changes.Grew": _CHANGE + "n_added n_dropped n_judged exact",
    "changes.RowCount": _CHANGE + "n_before n_rows",
    "changes.TimeMoved": _CHANGE + "drifts",
    "changes.Shift": _CHANGE + "drifts distance factor",
    "changes.Shares": _CHANGE + "moves",
    "changes.Mix": _CHANGE + "by moves explained clusters",
    "changes.Resized": _CHANGE + "clusters",
    "changes.Appeared": _CHANGE + "clusters n_misfits misfit_share rule explained",
    "changes.Vanished": _CHANGE + "clusters",
    "changes.Regrouped": _CHANGE + "splits merges",
}

_NO_ROWS = np.empty(0, dtype=np.int16)
# The fields that are never kept, with what stands in for each. One far row sets a mean, a sum, a
# deviation or a span, which therefore give it away.
DROPPED: dict[str, dict[str, object]] = {
    "findings.Extent": {"first_rows": ()},
    "ingest.ReadNote": {"examples": ()},
    "profile.ColumnProfile": dict.fromkeys(("minimum", "maximum", "mean", "lengths")),
    "profile.NumberSummary": {"std": None, "skewness": None, "heaps": (), "outliers": ()},
    "profile.DateSummary": {"span_seconds": 0, "gaps": ()},
    "profile.Case": {"bounds": ()},
    "clusters.Clustering": {"model": None, "leaves": _NO_ROWS},
    "clusters.Labels": {"leaves": _NO_ROWS, "unusual": (), "typical": ()},
    "concepts.Relation": {"aggregates": ()},
    "concepts.GeneralTuple": {"aggregates": ()},
    "concepts.Fate": {"missed": ()},
    "variants.FailedVariant": {"reason": "The reason is withheld, since it may quote a value."},
    "changes.OutOfRange": {"typical": None},
}

# The settings whose values are shown: those that name columns or choose among our own options.
_SETTINGS = """
name target weight ignore leave_out variants clusters measure baseline private types date_order
decimal separator encoding skip_rows header_rows footer_rows long_rows sheet table newest
attribute_threshold attribute_thresholds analytical_threshold analytical_thresholds
relevance_threshold relevance_measure relation_threshold aggregates
"""
SETTINGS = frozenset(_SETTINGS.split())

_PLAIN = (
    type(None),
    int,
    float,
    str,
    date,
    time,
    np.generic,
    np.ndarray,
    pl.DataType,
    type(pl.Date),
)


def type_name(kind: type) -> str:
    return f"{kind.__module__.removeprefix('tablesurvey.tasks.').split('.')[0]}.{kind.__name__}"


def rebuild(fact: T) -> T:
    """A copy made of allowed fields alone.

    A field on neither list takes its default. If it has none, or the type is unknown, this fails.
    """
    if isinstance(fact, _PLAIN):
        return fact
    kind: Any = type(fact)
    if isinstance(fact, tuple | list):
        return kind(map(rebuild, fact))
    if not is_dataclass(fact) or type_name(kind) not in ALLOWED:
        raise TypeError(f"{kind.__qualname__} is not on the allow-list of private surveys.")
    kept = {name: rebuild(getattr(fact, name)) for name in ALLOWED[type_name(kind)].split()}
    return kind(**kept, **DROPPED.get(type_name(kind), {}))
