"""Findings as the JSON document: survey.json, `--json` and `Survey.to_dict`."""

import math
from datetime import date, time
from typing import Any

from tablesurvey.reports.words.alerts import alert_text
from tablesurvey.reports.words.changes import change_text
from tablesurvey.reports.words.headlines import headlines
from tablesurvey.reports.words.reading import note_text
from tablesurvey.reports.words.rules import condition_text, rule_text, trait_text
from tablesurvey.reports.words.variants import conclusion_text, difference_text
from tablesurvey.tasks.drift import Change
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.profile import ColumnProfile
from tablesurvey.tasks.rules import GroupDescription, Relevance, Rule
from tablesurvey.tasks.stats.counts import as_count
from tablesurvey.tasks.tracking import TrackedClusters

FORMAT = 1
MEASURES = ("information_gain", "gain_ratio", "gini", "chi_square", "uncertainty")

JsonObject = dict[str, Any]


def summarise(findings: Findings) -> JsonObject:
    heading, extent, changes = findings.heading, findings.extent, findings.changes
    clusters = findings.clusters
    described = findings.classes
    if heading.target is None and not isinstance(clusters, Skipped):
        described = clusters.description
    classes = () if isinstance(findings.classes, Skipped) else findings.classes.groups
    document = {
        "format": FORMAT,
        "dataset": {
            "name": heading.name,
            "version": heading.version,
            "baseline": None if isinstance(changes, Skipped) else changes.baseline,
        },
        "private": findings.private,
        "table": {"rows": extent.n_rows, "columns": len(extent.columns)},
        "findings": [str(text) for text in headlines(findings)],
        "reading": [str(note_text(note)) for note in findings.notes],
        "variables": [_variable(column) for column in findings.profile.columns],
        "alerts": [
            {"kind": alert.kind, "variables": alert.variables, "text": str(alert_text(alert))}
            for alert in findings.alerts
        ],
        **_clustering(clusters),
        "classes": [{"value": group.value, **group_entry(group)} for group in classes],
        "relevance": [] if isinstance(described, Skipped) else [*map(_ranked, described.relevance)],
        **_variants(findings),
        "changes": [] if isinstance(changes, Skipped) else [*map(change_entry, changes.entries)],
    }
    return to_json_types(document)


def group_entry(group: GroupDescription) -> JsonObject:
    entry = {
        "name": group.name,
        "rows": as_count(group.n_rows),
        "share": group.share,
        "rule": _rule(group.rule),
        "traits": [str(trait_text(trait)) for trait in group.traits],
    }
    others = {
        "characterising_rule": group.characterising,
        "differentiating_rule": group.differentiating,
        "rule_against_parent": group.parent_rule,
    }
    return entry | {key: _rule(rule) for key, rule in others.items() if rule}


def change_entry(change: Change) -> JsonObject:
    return {
        "severity": change.severity,
        "kind": change.kind,
        "variables": list(change.variables),
        "text": str(change_text(change)),
    }


def to_json_types(value: Any) -> Any:
    """The same value in the types that JSON has, so that it equals its stored copy."""
    if isinstance(value, dict):
        return {key: to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_types(item) for item in value]
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    return value


def _variable(column: ColumnProfile) -> JsonObject:
    figures = {"min": column.minimum, "max": column.maximum, "mean": column.mean}
    return {
        "name": column.name,
        "kind": column.kind,
        "missing": as_count(column.n_missing),
        "distinct": column.n_distinct,
    } | {key: figure for key, figure in figures.items() if figure is not None}


def _rule(rule: Rule) -> JsonObject:
    conditions = [
        {"variable": c.column.name, "sql": c.sql, "text": str(condition_text(c))}
        for c in rule.conditions
    ]
    return {
        "sql": rule.sql,
        "text": str(rule_text(rule)),
        "conditions": conditions,
        **{measure: getattr(rule, measure) for measure in ("t", "d", "s1", "s2", "s3")},
        "fits_poorly": rule.fits_poorly,
    }


def _ranked(relevance: Relevance) -> JsonObject:
    return {"variable": relevance.variable} | {m: getattr(relevance, m) for m in MEASURES}


def _clustering(clusters: TrackedClusters | Skipped) -> JsonObject:
    if isinstance(clusters, Skipped):
        return {"clustering": {"verdict": "none", "skipped": clusters.reason}, "clusters": []}
    groups = {group.group: group for group in clusters.description.groups}
    return {
        "clustering": {
            "verdict": clusters.clustering.verdict,
            "levels": [*map(len, clusters.clustering.hierarchy.levels)],
            "unusual_rows": clusters.labels.n_unusual,
        },
        "clusters": [
            {
                "id": cluster.id,
                **group_entry(groups[cluster.node]),
                "name": cluster.name,
                "colour": cluster.colour,
                "stability": clusters.stability.by_node[cluster.node],
            }
            for cluster in sorted(clusters.identities.clusters, key=lambda cluster: cluster.id)
            if cluster.node in groups
        ],
    }


def _variants(findings: Findings) -> JsonObject:
    names, comparison = findings.heading.variants, findings.variants
    results: dict[str, tuple[int, str | None]] = {}
    if not isinstance(findings.clusters, Skipped):
        clustering = findings.clusters.clustering
        results[names[0]] = len(clustering.hierarchy.clusters), clustering.verdict
    if isinstance(comparison, Skipped):
        reasons, concluded = dict.fromkeys(names, comparison.reason), []
    else:
        results |= {v.name: (len(v.clusters), v.verdict) for v in comparison.variants}
        reasons = {failed.name: failed.reason for failed in comparison.failed}
        differences = (difference_text(comparison, d) for d in comparison.differences)
        concluded = [str(text) for text in (conclusion_text(comparison), *differences)]
    entries = [
        {"name": name, "clusters": n_clusters, "leading": name == names[0], "verdict": verdict}
        | ({} if verdict else {"skipped": reasons[name]})
        for name in names
        for n_clusters, verdict in [results.get(name, (0, None))]
    ]
    return {"variants": entries, "variant_conclusions": concluded}
