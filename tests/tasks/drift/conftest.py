from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tablesurvey.tasks import drift, profile
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.profile import Associations
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.table import Table

NO_CLUSTERS = Skipped("Not needed here.")
NO_ASSOCIATIONS = Associations(0, (), np.empty(0), (), (), ())


@dataclass(frozen=True)
class Version:
    baseline: drift.Baseline  # for the next version
    changes: drift.Changes | Skipped
    digest: drift.Digest


@pytest.fixture(scope="session")
def version():
    """Runs only the steps of drift, which is far quicker than a survey. The digest is read back."""

    def run(rows, previous=None, learn=False, checks=()):
        table = rows if isinstance(rows, Table) else read_table(rows)
        sample, baseline = draw_sample(table), previous and previous.baseline
        diagnosis = drift.diagnose(table, sample, baseline)
        profiled = profile.profile_table(table, sample)
        alerts = profile.find_alerts(table, sample, profiled, NO_ASSOCIATIONS) if learn else ()
        counted = drift.digest_rows(table, sample, diagnosis)
        learnt = (NO_ASSOCIATIONS, NO_CLUSTERS, counted, alerts, profiled)
        digest = drift.digest_table(table, sample, *learnt)
        found = drift.find_changes(table, digest, diagnosis, NO_CLUSTERS, baseline, False, checks)
        stored = drift.Digest.from_json(digest.to_json())
        alarms = () if isinstance(found, Skipped) else found.alarms
        label = f"v{len(baseline.history) + 1 if baseline else 1}"
        record = drift.record_of(
            label, stored, drift.marks_of((a.kind, a.variables) for a in alarms)
        )
        own = drift.Baseline(label, stored, None, None)
        return Version(drift.advance(baseline, own, record), found, stored)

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
