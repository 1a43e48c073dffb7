"""The steps of one variant, from a frame to its labels."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest

from tablesurvey.tasks.clusters import (
    cluster_resamples,
    find_clusters,
    label_rows,
    measure_stability,
)
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.outcomes import unless_skipped
from tablesurvey.tasks.prepare import RECIPES, prepare
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.som import fit_map


@dataclass
class Run:
    table: object
    sample: object
    prepared: object
    fitted: object
    resamples: object
    clustering: object
    labels: object

    @property
    def groups(self):
        return self.clustering.hierarchy.groups(self.labels.leaves)

    @property
    def n_clusters(self):
        return len(self.clustering.hierarchy.clusters)

    def stability(self):
        return unless_skipped(
            measure_stability, self.sample, self.prepared, self.clustering, self.resamples
        )


@pytest.fixture(scope="session")
def cluster():
    def run(cells, recipe="auto", n_clusters=None, previous=None, method="density", weights=None):
        """`previous` gives the old cluster of each row of the table."""
        table = read_table(pl.DataFrame(cells))
        if weights is not None:
            table = read_table(pl.DataFrame(cells).with_columns(w=weights))
            table = replace(table, weight=table.column("w"))
        sample = draw_sample(table)
        prepared = prepare(sample, RECIPES[recipe])
        fitted = unless_skipped(fit_map, prepared)
        recalled = None if previous is None else previous[sample.index]
        runs = unless_skipped(cluster_resamples, sample, RECIPES[recipe], (), prepared, method)
        clustering = unless_skipped(
            find_clusters, prepared, fitted, runs, n_clusters, recalled, method
        )
        return Run(
            table,
            sample,
            prepared,
            fitted,
            runs,
            clustering,
            unless_skipped(label_rows, table, clustering),
        )

    return run


@pytest.fixture(scope="session")
def blobs():
    def make(n_rows=900, seed=0, shares=None):
        """Three round groups in four columns, at least 8 standard deviations apart."""
        rng = np.random.default_rng(seed)
        truth = rng.choice(3, n_rows, p=shares)
        centres = np.array([[0, 0, 0, 0], [6, 0, 6, 3], [0, 7, 3, -5]])
        return centres[truth] + rng.normal(size=(n_rows, 4)), truth

    return make
