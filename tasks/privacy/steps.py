"""What a private survey does beyond any other.

The screens are imported when they are needed, since most surveys are not private.
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.rules import Bins, GroupDescription
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.table import Table


def mask_sample(sample: Sample, bins: Sequence[Bins]) -> Sample:
    """The sample from which a private survey may name ranges: it has no extreme value, text or
    identifier.
    """
    inner = [
        pl.when(b.column.as_float().is_between(*b.limits)).then(b.column.key)
        for b in bins
        if b.column.ordered
    ]
    columns = tuple(column for column in sample.columns if column.ordered or column.discrete)
    return replace(sample, columns=columns, frame=sample.frame.with_columns(inner))


def redact(findings: Findings, table: Table, sample: Sample, bins: Sequence[Bins]) -> Findings:
    """The findings must rest on these private bins, on private classes, and on hierarchies built
    from the masked sample. Names and ranges cannot be made safe afterwards.
    """
    from tablesurvey.tasks.privacy.redacting import screen_findings

    return screen_findings(findings, table, sample, bins)


def redact_group(group: GroupDescription, table: Table, sample: Sample) -> GroupDescription:
    """A private contrast of two sets of rows."""
    from tablesurvey.tasks.privacy.redacting import screen_contrast

    return screen_contrast(group, table, sample)
