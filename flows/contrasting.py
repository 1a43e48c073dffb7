"""One cluster or class of a finished survey, described against another."""

from typing import Any

from tablesurvey.flows.adapters import find_classes
from tablesurvey.flows.settings import Settings
from tablesurvey.flows.store.outputs import Outputs
from tablesurvey.reports.summary import group_entry, to_json_types
from tablesurvey.reports.text import value
from tablesurvey.tasks.outcomes import InputError, Skipped, unknown
from tablesurvey.tasks.privacy import redact_group
from tablesurvey.tasks.rules import Measure, contrast
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.table import Table


def contrast_groups(
    outputs: Outputs,
    table: Table,
    settings: Settings,
    pair: tuple[object, object],
    classes: bool,
    measure: Measure,
) -> dict[str, Any]:
    """`pair` holds two cluster ids, or with `classes` two values of the target."""
    sample = draw_sample(table)
    target = settings.target if classes else None
    if classes:
        found = find_classes(table, sample, target, settings.private)
        if isinstance(found, Skipped):
            raise InputError(f"There are no classes to contrast. {found.reason}")
        labels, known = found.labels, {value(v): i for i, v in enumerate(found.values)}
        known = {name: i for i, name in enumerate(found.names)} | known
    else:
        labels = outputs.labels.fill_null(-1).to_numpy()
        known = {str(cluster["id"]): cluster["id"] for cluster in outputs.document["clusters"]}
    first, second = map(value, pair)
    for name in (first, second):
        if name not in known:
            raise unknown("class" if classes else "cluster", name, known)
    if first == second:
        raise InputError("A contrast needs two different groups.")
    inside, outside = labels == known[first], labels == known[second]
    described = contrast(table, sample, inside, outside, measure, target, settings.private)
    if settings.private:
        described = redact_group(described, table, sample)
    return to_json_types(group_entry(described))
