"""The order of the analysis. It never branches on a result, and knows no runner."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from tablesurvey.flows import adapters
from tablesurvey.flows.executor import Future, Stage, Step, Submit, Unkeyed
from tablesurvey.flows.settings import Settings
from tablesurvey.flows.store.outputs import Outputs, gather_outputs
from tablesurvey.tasks import clusters, concepts, drift, ingest, profile, rules, som, variants
from tablesurvey.tasks.drivers import find_drivers, find_exclusions
from tablesurvey.tasks.findings import Findings, Heading
from tablesurvey.tasks.options.concepts import ConceptOptions
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare import Prepared, prepare
from tablesurvey.tasks.privacy import mask_sample
from tablesurvey.tasks.sample import Sample, draw_sample
from tablesurvey.tasks.table import Table
from tablesurvey.tasks.timeline import trace_time
from tablesurvey.tasks.visibility import WITHHELD, visibility

T = TypeVar("T")
Recall = Callable[[ingest.Fetched], ingest.Precedent | None]


@dataclass(frozen=True)
class Scratch:
    """Where steps may write."""

    passing: Path  # removed when the run ends
    lasting: Path | None = None  # beside the cache, for files that cached results name

    @property
    def results(self) -> Unkeyed:
        return Unkeyed(self.lasting or self.passing)


@dataclass(frozen=True)
class Ingested:
    fetched: Future[ingest.Fetched]
    reading: Future[ingest.Reading]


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


def read_source(
    submit: Submit,
    source: object,
    settings: Settings,
    scratch: Scratch,
    recall: Recall = lambda _: None,
) -> Ingested:
    """Fetch and read, and wait for both, so that a runner can retry the two as one.

    `recall` tells how the previous version of the fetched source was read.
    """
    options = settings.part(ReadOptions)
    fetched = submit(
        Step("read", adapters.fetch, identify=adapters.fingerprint),
        Unkeyed(source),
        options,
        Unkeyed(scratch.passing),
        settings.password_secret,
    )
    snapshot = scratch.lasting is not None
    precedent = recall(fetched.result())
    reading = submit(
        Step("read", ingest.read), fetched, options, scratch.results, snapshot, precedent
    )
    reading.result()
    return Ingested(fetched, reading)


def analyse(
    submit: Submit,
    reading: Future[ingest.Reading],
    settings: Settings,
    scratch: Scratch,
    heading: Heading,
    baseline: Future[drift.Baseline | None] | drift.Baseline | None,
    file: Path | None = None,
) -> Analysed:
    target, measure, private = settings.target, settings.measure, settings.private
    left_out = (*settings.leave_out, *([] if target is None else [target]))

    def step(stage: Stage, function: Callable[..., T], *arguments: object) -> Future[T]:
        return submit(Step(stage, function), *arguments)

    narrowing = (settings.part(ingest.RowOptions), scratch.results)
    # A row filter may name today's date, so it is never taken from the cache.
    table = submit(Step("read", adapters.narrow, identify=adapters.content), reading, *narrowing)
    # A wrong name should end the run at once, and be the one error that is reported.
    for name in left_out:
        table.result().column(name)
    sample = step("read", draw_sample, table)

    cut_off = submit(Step("read", drift.is_cut_off, identify=repr), reading)
    diagnosis = step("clusters", drift.diagnose, table, sample, baseline, cut_off)
    predicted = step("clusters", drift.predicted_ids, diagnosis)
    classes = step("describe", adapters.find_classes, table, sample, target, private)
    # The longest chain of steps comes first, so that a runner can start it first.
    lead = _variant(submit, settings.variants[0], settings, sample, left_out, predicted, classes)
    labels = step("clusters", clusters.label_rows, table, lead.clustering)

    bins = step("describe", rules.bin_columns, sample, private)
    described = (table, sample, bins)
    cluster_rules = step(
        "describe", adapters.describe_clusters, *described, lead.clustering, labels, measure, target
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
        "describe", find_exclusions, profiled, associations, alerts, target, settings.keep_leaks
    )
    drivers = step("describe", find_drivers, *described, classes, excluded)
    class_rules = step(
        "describe", adapters.describe_classes, *described, classes, measure, excluded
    )
    cross = step("describe", rules.cross, lead.clustering, labels, classes, table)
    found = (lead.clustering, lead.stability, labels, cluster_rules, lead.view)
    tracked = step(
        "compare", adapters.identify_clusters, *found, predicted, baseline, settings.cluster_names
    )

    time = settings.time
    traced = step("profile", trace_time, table, sample, profiled, bins, time, target)
    timeline = step(
        "describe", adapters.follow_clusters, traced, table, sample, time, tracked, private
    )

    given = submit(Step("describe", concepts.read_hierarchies, identify=repr), settings.hierarchies)
    masked = step("describe", mask_sample, sample, bins)
    hierarchies = step("describe", adapters.build_hierarchies, table, masked, given)
    groups = step("describe", adapters.groups_to_describe, classes, tracked)
    options = settings.part(ConceptOptions)
    induced = step(
        "describe",
        adapters.describe_concepts,
        table,
        sample,
        hierarchies,
        groups,
        options,
        excluded,
    )

    checks = [_variant(submit, name, settings, sample, left_out) for name in settings.variants[1:]]
    outcomes = (variant.outcome for variant in (lead, *checks))
    comparison = step(
        "compare", variants.compare_variants, sample, bins, settings.variants, *outcomes
    )

    learnt = (associations, tracked, diagnosis, alerts, private)
    digest = step("compare", drift.digest_table, table, sample, *learnt)
    compared = (digest, diagnosis, tracked, baseline, private, settings.checks)
    changes = step("compare", drift.find_changes, table, *compared)

    findings = submit(
        Step("report", adapters.gather_findings),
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
    outputs = submit(Step("report", gather_outputs), findings, reading, table, tracked, digest)
    return Analysed(table, findings, outputs)


def _variant(
    submit: Submit,
    name: str,
    settings: Settings,
    sample: Future[Sample],
    left_out: tuple[str, ...],
    predicted: Future[np.ndarray | None] | None = None,
    classes: Future[rules.Groups | Skipped] | None = None,
) -> _Variant:
    """One variant's branch. Only the leading one must succeed, or heeds the last version."""
    leads = name == settings.variants[0]

    def step(function: Callable[..., T], *arguments: object) -> Future[T]:
        return submit(Step("clusters", function, name, optional=not leads), *arguments)

    recipe = settings.recipe(name)
    prepared = step(prepare, sample, recipe, left_out)
    fitted = step(som.fit_map, prepared)
    method, quick = settings.method, not leads
    resamples = step(clusters.cluster_resamples, sample, recipe, left_out, prepared, method, quick)
    clustering = step(
        clusters.find_clusters, prepared, fitted, resamples, settings.clusters, predicted, method
    )
    stability = step(clusters.measure_stability, sample, prepared, clustering, resamples)
    view = step(adapters.view_map, prepared, fitted, clustering, sample, leads, classes)
    gather = Step("clusters", variants.gather_variant, name)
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
