"""Findings as the JSON document: survey.json, `--json` and `Survey.to_dict`."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date, time
from typing import Any

from tablesurvey.reports.sections.cluster_tables import amounts
from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.time_summary import time_entry
from tablesurvey.reports.words.alert_advice import action_text
from tablesurvey.reports.words.alerts import alert_text
from tablesurvey.reports.words.changes import change_text
from tablesurvey.reports.words.headlines import headlines
from tablesurvey.reports.words.reading import note_text
from tablesurvey.reports.words.rules import condition_text, conditions_text, trait_text
from tablesurvey.reports.words.variant_advice import advice_text, shortfall_texts
from tablesurvey.reports.words.variants import conclusion_text, difference_text
from tablesurvey.tasks.drift import Change
from tablesurvey.tasks.drift.results import BrokenRule
from tablesurvey.tasks.drivers import Drivers
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.profile import Alert, ColumnProfile
from tablesurvey.tasks.rules import Condition, GroupDescription, Relevance, Rule
from tablesurvey.tasks.rules.conditions import conjunction_sql
from tablesurvey.tasks.stats.counts import as_count

FORMAT = 1
MEASURES = ("information_gain", "gain_ratio", "gini", "chi_square", "uncertainty")

JsonObject = dict[str, Any]


def summarise(findings: Findings) -> JsonObject:
    heading, changes = findings.heading, findings.changes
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
        "table": _table(findings),
        "findings": [str(text) for text in headlines(findings)],
        "reading": [str(note_text(note)) for note in findings.notes],
        "variables": [_variable(column) for column in findings.profile.columns],
        "alerts": [*map(_alert, findings.alerts)],
        **_clustering(findings),
        "classes": [{"value": group.value, **group_entry(group)} for group in classes],
        "drivers": None if isinstance(findings.drivers, Skipped) else _drivers(findings.drivers),
        "relevance": [] if isinstance(described, Skipped) else [*map(_ranked, described.relevance)],
        "time": None if isinstance(findings.timeline, Skipped) else time_entry(findings.timeline),
        **_variants(findings),
        "changes": [] if isinstance(changes, Skipped) else [*map(change_entry, changes.entries)],
    }
    return to_json_types(document)


def group_entry(group: GroupDescription) -> JsonObject:
    entry = {
        "name": group.name,
        "rows": as_count(group.n_rows),
        "share": group.share,
        "rule": _rule(group.rule) | {"weak": group.has_weak_rule},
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
    } | ({"rows": change.n_rows, "sql": change.sql} if isinstance(change, BrokenRule) else {})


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


def _table(findings: Findings) -> JsonObject:
    extent, key = findings.extent, findings.profile.key
    named = key.variables if key and not key.n_repeats else ()
    entry = {"rows": extent.n_rows, "columns": len(extent.columns), "key": named}
    if not (rolled := extent.roll_up):
        return entry
    per = rolled.features[0].name
    return entry | {"key": [per], "roll_up": {"per": per, "rows": rolled.n_rows, "sql": rolled.sql}}


def _variable(column: ColumnProfile) -> JsonObject:
    figures: JsonObject = {"min": column.minimum, "max": column.maximum, "mean": column.mean}
    if numbers := column.numbers:
        quantiles = numbers.quantiles and asdict(numbers.quantiles)
        figures |= {"std": numbers.std, "skewness": numbers.skewness, "quantiles": quantiles}
    return {
        "name": column.name,
        "kind": column.kind,
        "missing": as_count(column.n_missing),
        "distinct": column.n_distinct,
    } | {key: figure for key, figure in figures.items() if figure is not None}


def _alert(alert: Alert) -> JsonObject:
    return {
        "id": alert.id,
        "severity": alert.severity,
        "kind": alert.kind,
        "variables": alert.variables,
        "rows": alert.n_rows,
        "text": str(alert_text(alert)),
        "action": str(action_text(alert)),
        "sql": alert.sql,
    }


def _conditions(conditions: Sequence[Condition]) -> JsonObject:
    return {
        "sql": conjunction_sql(conditions),
        "text": str(conditions_text(conditions)),
        "conditions": [
            {"variable": c.column.name, "sql": c.sql, "text": str(condition_text(c))}
            for c in conditions
        ],
    }


def _rule(rule: Rule) -> JsonObject:
    return {
        **_conditions(rule.conditions),
        **{measure: getattr(rule, measure) for measure in ("t", "d", "s1", "s2", "s3")},
        "fits_poorly": rule.fits_poorly,
    }


def _drivers(drivers: Drivers) -> JsonObject:
    outcomes = drivers.outcomes
    return {
        "target": drivers.target.name,
        "measure": "mean" if drivers.is_numeric else "rate",
        "base": outcomes[0].base.value if len(outcomes) == 1 else None,
        "classes": [
            {"value": each.value, "name": each.name, "base": each.base.value}
            for each in outcomes
            if not drivers.is_numeric
        ],
        "leaks": drivers.leaks,
        "variables": [
            {"variable": each.column.name, "strength": each.strength, "copies": each.copies}
            for each in drivers.variables
        ],
        "subgroups": [
            {
                **_conditions(each.conditions),
                "class": outcomes[each.outcome].value,
                "direction": each.direction,
                "rows": each.n_rows,
                "rows_with_target": each.estimate.n_rows,
                "value": each.estimate.value,
                "interval": [each.estimate.low, each.estimate.high],
                "median": each.median,
                "base": outcomes[each.outcome].base.value,
                "lift": each.lift,
                "share": each.outcome_share,
            }
            for each in drivers.subgroups
        ],
    }


def _ranked(relevance: Relevance) -> JsonObject:
    return {"variable": relevance.variable} | {m: getattr(relevance, m) for m in MEASURES}


def _clustering(findings: Findings) -> JsonObject:
    if isinstance(findings.clusters, Skipped):
        skipped = {"verdict": "none", "method": findings.method}
        return {"clustering": skipped | {"skipped": findings.clusters.reason}, "clusters": []}
    shown = ShownClusters(**vars(findings.clusters))
    clustering, decision_list = shown.clustering, shown.description.decision_list
    places = {node.index: place for place, node in enumerate(shown.hierarchy.clusters)}
    means = [found for found in shown.description.means if found.kind == "mean"]
    summed = amounts(findings, shown)
    return {
        "clustering": {
            "verdict": clustering.verdict,
            "method": clustering.method,
            "requested": clustering.n_clusters,
            "kept_share": clustering.kept_share,
            "levels": [*map(len, shown.hierarchy.levels)],
            "unusual_rows": shown.labels.n_unusual,
            "influence": findings.influence._asdict(),
            "restates": _restatement(shown),
            "segmentations": [
                {
                    "segments": each.n_segments,
                    "explained": each.explained,
                    "agreement": each.agreement,
                    "leading": each.n_segments == len(places),
                }
                for each in clustering.segmentations
            ],
            "sql": shown.sql,
            "sql_agreement": decision_list.agreement if decision_list else None,
        },
        "clusters": [
            {
                "id": cluster.id,
                **group_entry(shown.groups[cluster.node]),
                "name": cluster.name,
                "colour": cluster.colour,
                "stability": shown.stability.by_node[cluster.node],
                "means": {m.column.name: m.by_group[places[cluster.node]] for m in means},
                "amount_shares": {
                    m.column.name: m.total_shares[places[cluster.node]] for m in summed
                },
            }
            for cluster in sorted(shown.identities.clusters, key=lambda cluster: cluster.id)
            if cluster.node in shown.groups
        ],
    }


def _restatement(shown: ShownClusters) -> JsonObject | None:
    if not (found := shown.description.restatement):
        return None
    return {
        "variable": found.column.name,
        "agreement": found.agreement,
        "variables_inside": found.variables,
        "parts": [
            {"label": shown.label(part), **group_entry(shown.groups[part])}
            for interior in found.interiors
            for part in sorted(interior.parts, key=shown.label)
        ],
    }


def _variants(findings: Findings) -> JsonObject:
    names, comparison = findings.heading.variants, findings.variants
    results: dict[str, tuple[int, str | None]] = {}
    grounds: dict[str, JsonObject] = {}
    if not isinstance(findings.clusters, Skipped):
        clustering = findings.clusters.clustering
        results[names[0]] = len(clustering.hierarchy.clusters), clustering.verdict
    if isinstance(comparison, Skipped):
        reasons, concluded = dict.fromkeys(names, comparison.reason), []
    else:
        results |= {v.name: (len(v.clusters), v.verdict) for v in comparison.variants}
        reasons = {failed.name: failed.reason for failed in comparison.failed}
        differences = (difference_text(comparison, d) for d in comparison.differences)
        advice = advice_text(comparison), *shortfall_texts(comparison)
        concluded = [str(text) for text in (*advice, conclusion_text(comparison), *differences)]
        for v in comparison.variants:
            grounds[v.name] = {"recommended": v is comparison.recommended, "codes": v.codes}
            grounds[v.name] |= {"outliers": v.outliers, "steadiness": v.steadiness}
            grounds[v.name]["rule_fit"] = v.rule_fit
    entries = [
        {"name": name, "clusters": n_clusters, "leading": name == names[0], "verdict": verdict}
        | (grounds.get(name, {}) if verdict else {"skipped": reasons[name]})
        for name in names
        for n_clusters, verdict in [results.get(name, (0, None))]
    ]
    return {"variants": entries, "variant_conclusions": concluded}
