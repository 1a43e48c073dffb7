from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tablesurvey.flows.adapters import describe_clusters, identify_clusters
from tablesurvey.tasks import clusters, drift, rules
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare import RECIPES, prepare
from tablesurvey.tasks.profile import Associations
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.som import fit_map
from tablesurvey.tasks.table import Table
from tablesurvey.tasks.tracking import Identities

NOT_NEEDED = Skipped("Not needed here.")
NO_ASSOCIATIONS = Associations(0, (), np.empty(0), (), (), ())


@dataclass(frozen=True)
class Version:
    baseline: drift.Baseline
    identities: Identities | Skipped
    changes: drift.Changes | Skipped
    ids: np.ndarray | None


@pytest.fixture(scope="session")
def version():
    """Runs the steps of a survey that versions need, with the digest stored and read back."""

    def run(rows, previous=None, *, clustered=False, n_clusters=None):
        table = rows if isinstance(rows, Table) else read_table(rows)
        sample = draw_sample(table)
        baseline = previous and previous.baseline
        tracked = NOT_NEEDED
        if clustered:
            predicted = drift.recall(sample, baseline)
            prepared = prepare(sample, RECIPES["auto"], ())
            fitted = fit_map(prepared)
            clustering = clusters.find_clusters(prepared, fitted, n_clusters, predicted)
            view = clusters.view_map(prepared, fitted, clustering, sample, leads=False)
            labels = clusters.label_rows(table, clustering)
            bins = rules.bin_columns(sample)
            described = describe_clusters(table, sample, bins, clustering, labels, "s2", None)
            tracked = identify_clusters(
                clustering, None, labels, described, view, predicted, baseline
            )
        digest = drift.digest_table(table, sample, NO_ASSOCIATIONS, tracked)
        found = drift.find_changes(table, sample, digest, tracked, baseline)
        stored = drift.Digest.from_json(digest.to_json())
        if not clustered:
            return Version(drift.Baseline("v1", stored, None, None), tracked, found, None)
        identities = tracked.identities
        kept = Identities.from_json(identities.to_json())
        offered = drift.Baseline("v1", stored, clustering.model, kept)
        return Version(offered, identities, found, identities.ids(labels.leaves))

    return run


@pytest.fixture(scope="session")
def compare(version):
    """The entries from one table to another."""
    return lambda old, new: list(version(new, version(old)).changes.entries)


@pytest.fixture(scope="session")
def orders():
    """Makes four weeks of a shop's orders. Each `period` has later dates and fresh numbers."""

    def make(seed, n_rows=2000, period=0, shop_shares=(0.5, 0.3, 0.2)):
        random = np.random.default_rng(seed)
        shop = random.choice(3, n_rows, p=shop_shares)
        days = np.sort(random.integers(0, 28, n_rows)) + 28 * period
        return pl.DataFrame(
            {
                "order_id": np.arange(n_rows) + 1 + 100_000 * period,
                "placed": [date(2024, 1, 1) + timedelta(int(day)) for day in days],
                "shop": np.array(["Leeds", "York", "Hull"])[shop],
                "payment": random.choice(["card", "cash", "gift"], n_rows, p=[0.6, 0.28, 0.12]),
                "cents": (random.lognormal(7.5, 0.5, n_rows) * (1 + shop)).astype(int),
                "grams": random.normal(900 + 500 * shop, 150).astype(int),
                "celsius": random.normal(14, 4, n_rows).round(1),
                "miles": random.gamma(6, 5, n_rows).round(1),
                "customer": [f"Guest{n:x} Q" for n in random.integers(0, 10**9, n_rows)],
            }
        )

    return make


@pytest.fixture(scope="session")
def blobs():
    """Makes well-parted groups of the given sizes, in turn."""
    centres = np.array([[20, 30, 10], [60, 35, 40], [30, 80, 45], [140, 150, 130]])

    def make(seed, sizes):
        groups = np.repeat(np.arange(len(sizes)), sizes)
        values = centres[groups] + np.random.default_rng(seed).normal(0, 3, (len(groups), 3))
        return pl.DataFrame(values.round(2), schema=["length", "width", "mass"])

    return make
