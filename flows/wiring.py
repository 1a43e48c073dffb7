"""The order of the analysis. It never branches on a result, and knows no runner."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from tablesurvey.flows import adapters
from tablesurvey.flows.executor import Future, Stage, Step, Submit, Unkeyed
from tablesurvey.flows.ingesting import Ingested, columns_left_out
from tablesurvey.flows.settings import Settings
from tablesurvey.flows.store.outputs import Outputs, gather_outputs
from tablesurvey.tasks import clusters, concepts, drift, profile, rules, som, variants
from tablesurvey.tasks.drivers import find_drivers, find_exclusions
from tablesurvey.tasks.findings import Findings, Heading
from tablesurvey.tasks.options.concepts import ConceptOptions
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare import Prepared, prepare
from tablesurvey.tasks.privacy import mask_sample
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import Table
from tablesurvey.tasks.timeline import trace_time
from tablesurvey.tasks.visibility import WITHHELD, visibility

T = TypeVar("T")


@dataclass(frozen=True)
class Analysed:
    table: Future[Table]
    findings: Future[Findings]
    outputs: Future[Outputs]


@dataclass(frozen=True)
class _Variant:
    prepared: Future[Prepared | Skipped]
    clustering: Future[clusters.Clustering | Skipped]
    stability: Future[clusters.Stability | Skipped]
    view: Future[som.MapView | Skipped]
    outcome: Future[variants.Clustered | Skipped]


def analyse(
    submit: Submit,
    ingested: Ingested,
    settings: Settings,
    heading: Heading,
    baseline: Future[drift.Baseline | None] | drift.Baseline | None,
) -> Analysed:
    """To add a step, submit it here under the stage in which a user would look for it."""
    reading, table, sample = ingested.reading, ingested.table, ingested.sample
    file = ingested.fetched.result().only_file
    target, measure, private = settings.target, settings.measure, settings.private
    left_out = columns_left_out(settings)

    def step(stage: Stage, function: Callable[..., T], *arguments: object) -> Future[T]:
        return submit(Step(stage, function), *arguments)

    cut_off = submit(Step("profile", drift.is_cut_off, identify=repr), reading)
    diagnosis = step("profile", drift.diagnose, table, sample, baseline, cut_off)
    predicted = step("profile", drift.predicted_ids, diagnosis)
    classes = step("profile", adapters.find_classes, table, sample, target, private)
    # The longest chain of steps comes first, so that a runner can start it first.
    lead = _variant(submit, settings.variants[0], settings, sample, left_out, predicted, classes)
    # The last check does not wait for the worker process, or their comparison would run alone.
    checks = [
        _variant(submit, name, settings, sample, left_out, portable=name != settings.variants[-1])
        for name in settings.variants[1:]
    ]
    labels = step("rules", clusters.label_rows, table, lead.clustering)

    bins = step("profile", rules.bin_columns, sample, private)
    described = (table, sample, bins)
    cluster_rules = step(
        "rules", adapters.describe_clusters, *described, lead.clustering, labels, measure, target
    )

    profiled = step("profile", profile.profile_table, table, sample)
    associations = step("profile", profile.associate, sample)
    alerts = step(
        "profile",
        profile.find_alerts,
        table,
        sample,
        profiled,
        associations,
        target,
        settings.dismiss,
    )

    excluded = step(
        "relevance", find_exclusions, profiled, associations, alerts, target, settings.keep_leaks
    )
    drivers = step("relevance", find_drivers, *described, classes, excluded)
    class_rules = step(
        "relevance", adapters.describe_classes, *described, classes, measure, excluded
    )
    cross = step("relevance", rules.cross, lead.clustering, labels, classes, table)
    found = (lead.clustering, lead.stability, labels, cluster_rules, lead.view)
    tracked = step(
        "rules", adapters.identify_clusters, *found, predicted, baseline, settings.cluster_names
    )

    time = settings.time
    traced = step("profile", trace_time, table, sample, profiled, bins, time, target)
    timeline = step(
        "rules", adapters.follow_clusters, traced, table, sample, time, tracked, private
    )

    given = submit(
        Step("relevance", concepts.read_hierarchies, identify=repr), settings.hierarchies
    )
    masked = step("relevance", mask_sample, sample, bins) if private else sample
    hierarchies = step("relevance", adapters.build_hierarchies, table, masked, given)
    groups = step("relevance", adapters.groups_to_describe, classes, tracked)
    options = settings.part(ConceptOptions)
    induced = step(
        "relevance",
        adapters.describe_concepts,
        table,
        sample,
        hierarchies,
        groups,
        options,
        excluded,
    )

    outcomes = (variant.outcome for variant in (lead, *checks))
    comparing = Step("compare", variants.compare_variants, portable=True)
    comparison = submit(comparing, sample, bins, settings.variants, *outcomes)

    counted = step("compare", drift.digest_rows, table, sample, diagnosis)
    learnt = (associations, tracked, counted, alerts, profiled, private)
    digest = step("compare", drift.digest_table, table, sample, *learnt)
    compared = (digest, diagnosis, tracked, baseline, private, settings.checks)
    changes = step("compare", drift.find_changes, table, *compared)

    findings = submit(
        Step("render", adapters.gather_findings),
        heading=heading,
        private=private,
        file=Unkeyed(file),
        reading=reading,
        table=table,
        sample=sample,
        bins=bins,
        prepared=lead.prepared,
        profile=profiled,
        associations=associations,
        alerts=alerts,
        view=lead.view,
        clusters=tracked,
        classes=class_rules,
        drivers=drivers,
        cross=cross,
        concepts=induced,
        variants=comparison,
        changes=changes,
        timeline=timeline,
    )
    outputs = submit(Step("render", gather_outputs), findings, reading, table, tracked, digest)
    return Analysed(table, findings, outputs)


def _variant(
    submit: Submit,
    name: str,
    settings: Settings,
    sample: Future[Sample],
    left_out: tuple[str, ...],
    predicted: Future[np.ndarray | None] | None = None,
    classes: Future[rules.Groups | Skipped] | None = None,
    portable: bool = True,
) -> _Variant:
    """One variant's branch. Only the leading one must succeed, or heeds the last version."""
    leads = name == settings.variants[0]

    def step(stage: Stage, function: Callable[..., T], *arguments: object) -> Future[T]:
        return submit(
            Step(stage, function, name, optional=not leads, portable=portable), *arguments
        )

    recipe = settings.recipe(name)
    prepared = step("preprocess", prepare, sample, recipe, left_out)
    fitted = step("train map", som.fit_map, prepared)
    method, quick = settings.method, not leads
    resamples = step(
        "train map", clusters.cluster_resamples, sample, recipe, left_out, prepared, method, quick
    )
    clustering = step(
        "cluster",
        clusters.find_clusters,
        prepared,
        fitted,
        resamples,
        settings.clusters,
        predicted,
        method,
        quick,
    )
    stability = step("cluster", clusters.measure_stability, sample, prepared, clustering, resamples)
    view = step("cluster", adapters.view_map, prepared, fitted, clustering, sample, leads, classes)
    gather = Step("compare", variants.gather_variant, name, portable=portable)
    outcome = submit(gather, name, recipe, prepared, resamples, clustering, stability, view)
    return _Variant(prepared, clustering, stability, view, outcome)


def heading_for(name: str, version: int | None, settings: Settings) -> Heading:
    """A private survey withholds a filter, a query or a path, which may well name a person."""
    shown = {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for key, value in settings.chosen().items()
        if key != "pdf"  # It asks for another form of the same findings.
    }
    if settings.private:
        shown |= dict.fromkeys(shown.keys() - visibility(Settings)[0], WITHHELD)
    roles = (settings.target, None if settings.per else settings.weight, settings.where)
    return Heading(name, version, settings.variants, *roles, tuple(shown.items()))
