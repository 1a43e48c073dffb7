"""Make the digest of a table."""

from dataclasses import replace

import numpy as np

from tablesurvey.tasks.drift.breakdowns import break_down, measure
from tablesurvey.tasks.drift.columns import digest_columns
from tablesurvey.tasks.drift.digest import ClusterSize, Digest
from tablesurvey.tasks.drift.hashing import add_keys, build_filter, count_repeats
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.profile.results import Associations
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.stats.hashing import stable_row_hashes
from tablesurvey.tasks.table import Column, Table
from tablesurvey.tasks.tracking import TrackedClusters


def digest_table(
    table: Table, sample: Sample, associations: Associations, clusters: TrackedClusters | Skipped
) -> Digest:
    """All that later versions need of this one, beside the cluster model."""
    if isinstance(clusters, Skipped):
        digest = digest_values(table, sample)
    else:
        ids, identities = clusters.row_ids(), clusters.identities
        sizes = np.bincount(ids + 1, table.weights(), identities.next_id + 1)[1:]
        # Segments and weak clusters follow any shift, so their mix would seem to explain it.
        clear = clusters.clustering.verdict == "clear"
        digest = replace(
            digest_values(table, sample, ids[sample.index] * clear),
            clusters=tuple(
                ClusterSize(c.id, c.name, c.colour, float(sizes[c.id])) for c in identities.clusters
            ),
            misfit_share=clusters.labels.n_unusual / table.n_rows,
            lineage=identities.lineage,
        )
    related = tuple(group.variables for group in associations.groups)
    return _with_rows(replace(digest, related=related), table)


def digest_values(
    table: Table, sample: Sample, ids: np.ndarray | None = None, scale: float = 1.0
) -> Digest:
    """The part of a digest that describes columns, with a breakdown by the sampled rows' `ids`.

    Each row stands for `scale` rows.
    """
    weights = table.weights()
    total = n_effective = float(table.n_rows)
    if weights is not None:
        total = float(weights.sum())
        n_effective = 1 / float(np.square(weights / total).sum())
    columns = digest_columns(table, sample, scale)
    measures = measure(sample, columns)
    by_cluster = () if ids is None else (measures.by_cluster(ids),)
    return Digest(
        table.n_rows,
        total * scale,
        sample.n_rows,
        n_effective,
        columns,
        ignored=table.ignored + ((table.weight.name,) if table.weight else ()),
        features=measures.features,
        breakdowns=break_down(sample, columns, measures) + by_cluster,
    )


def content_and_keys(table: Table) -> tuple[list[Column], list[Column]]:
    """The columns that say what a row holds, and the identifiers, which a reload may renumber."""
    columns = [column for column in table.columns if column.kind != "nested"]
    keys = [column for column in columns if column.kind == "identifier"]
    content = [column for column in columns if column.kind != "identifier"]
    return content or keys, keys


def _with_rows(digest: Digest, table: Table) -> Digest:
    content, keys = content_and_keys(table)
    if not content:
        return digest
    hashes = table.hash_rows(content, stable_row_hashes)
    rows = build_filter(hashes, tuple(column.name for column in content))
    repeats = whole = count_repeats(hashes)
    if keys and repeats.n_rows:
        whole = count_repeats(add_keys(table, keys, hashes))
    return replace(
        digest, rows=rows, repeats=whole, repeats_apart_from_keys=repeats if keys else None
    )
