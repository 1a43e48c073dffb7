"""Subgroups as predictors of unseen rows, beside a tree and boosting; chance; and speed."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.measuring import TABLESURVEY, measure, median, peers_python, print_header, print_row
from tablesurvey.flows.adapters import find_classes
from tablesurvey.tasks.drivers import Drivers, Exclusions, find_drivers, find_exclusions
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.profile import associate, find_alerts, profile_table
from tablesurvey.tasks.rules import bin_columns
from tablesurvey.tasks.rules.conditions import conjunction
from tablesurvey.tasks.rules.search import MAX_VARIABLES
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.table import Table


@dataclass(frozen=True)
class Case:
    file: str
    target: str | int  # a name, or a place where the file has no header

    def read(self, data: Path) -> tuple[Table, str]:
        table = read_table(data / self.file)
        return table, self.target if isinstance(self.target, str) else table.columns[
            self.target
        ].name


# The method was developed on the first twelve. The others were first run when it was finished.
DEVELOPMENT = (
    Case("tables/Telco-Customer-Churn.csv", "Churn"),
    Case("practice/churn.csv", "churn"),
    Case("practice/credit.csv", "Status"),
    Case("tables/titanic.csv", "Survived"),
    Case("tables/adult.data", -1),
    Case("practice/marketing.csv", "Response"),
    Case("practice/concrete.csv", "compressive_strength"),
    Case("practice/elecdemand.csv", "Demand"),
    Case("tables/AmesHousing.csv", "SalePrice"),
    Case("practice/bikeshare.csv", "bikers"),
    Case("tables/winequality-red.csv", "quality"),
    Case("tables/diamonds.csv", "price"),
)
HELD_OUT = (
    Case("tables/bank-additional.csv", "y"),
    Case("clustering/wdbc.csv", "label"),
    Case("practice/bfi.csv", "gender"),
    Case("practice/hotel.csv", "avg_price_per_room"),
    Case("tables/gt_2015.csv", "NOX"),
    Case("tables/gapminder.csv", "lifeExp"),
)
TIMED = (DEVELOPMENT[0], DEVELOPMENT[1], DEVELOPMENT[8], DEVELOPMENT[11])
N_SPLITS, N_SHUFFLES, N_TIMINGS = 3, 100, 5
MAX_LEVELS = 60  # of a category, that the peers get an indicator for


def exclusions_of(table: Table, target: str) -> Exclusions:
    sample = draw_sample(table)
    profile, associations = profile_table(table, sample), associate(sample)
    alerts = find_alerts(table, sample, profile, associations, target)
    return find_exclusions(profile, associations, alerts, target)


def drivers_of(table: Table, target: str, exclusions: Exclusions) -> tuple[Drivers, float]:
    """With the seconds that binning and the whole step took."""
    sample = draw_sample(table)
    classes, start = find_classes(table, sample, target), time.perf_counter()
    found = find_drivers(table, sample, bin_columns(sample), classes, exclusions)
    assert isinstance(found, Drivers)
    return found, time.perf_counter() - start


def with_rows(table: Table, frame: pl.DataFrame) -> Table:
    return replace(table, rows=frame.lazy(), n_rows=frame.height)


def peer_matrix(table: Table, frame: pl.DataFrame, left_out: Sequence[str]) -> np.ndarray:
    """Numbers and dates as they are, with NaN for missing, and categories as indicators."""
    columns = []
    for column in (c for c in table.columns if c.name not in left_out):
        cells = frame[column.key]
        if column.ordered:
            columns.append(column.floats(frame))
        elif column.discrete:
            levels = sorted(cells.value_counts().rows(), key=lambda pair: (-pair[1], str(pair[0])))
            columns += [cells.eq_missing(level).to_numpy() for level, _ in levels[:MAX_LEVELS]]
    return np.column_stack(columns).astype(float)


def scores(table: Table, target: str, seed: int) -> list[float]:
    """Of the subgroups, the tree and boosting, on a third of the rows; and how many subgroups."""
    column = table.column(target)
    frame = table.scan().drop_nulls(column.key).collect()
    fitted = np.random.default_rng(seed).permutation(frame.height) % 3 > 0
    training = with_rows(table, frame.filter(fitted))
    exclusions = exclusions_of(training, target)
    found, _ = drivers_of(training, target, exclusions)
    if found.is_numeric:
        y, peers = column.floats(frame), (DecisionTreeRegressor, HistGradientBoostingRegressor)
    else:
        y = (frame[column.key] == found.outcomes[0].value).to_numpy()
        peers = DecisionTreeClassifier, HistGradientBoostingClassifier

    def score(model, matrix: np.ndarray) -> float:
        model.fit(matrix[fitted], y[fitted])
        if hasattr(model, "predict_proba"):
            predicted = model.predict_proba(matrix[~fitted])[:, 1]
        else:
            predicted = model.predict(matrix[~fitted])
        if found.is_numeric:
            return r2_score(y[~fitted], predicted)
        return 2 * roc_auc_score(y[~fitted], predicted) - 1

    masks = [frame.select(conjunction(s.conditions)).to_series() for s in found.subgroups]
    matrix = peer_matrix(table, frame, [target, *exclusions.leaks])  # all see the same columns
    return [
        score(LinearRegression(), np.column_stack([np.ones(frame.height), *masks])),
        score(peers[0](max_leaf_nodes=8, random_state=0), matrix),
        score(peers[1](random_state=0), matrix),
        len(masks),
    ]


def prediction(data: Path) -> None:
    def cells(figures: np.ndarray) -> list[str]:
        return [*(f"{x:.3f}" for x in figures[:3]), f"{figures[3]:.1f}"]

    print_header("Table", "Subgroups", "Tree of 8 leaves", "Boosting", "Subgroups found")
    everything = []
    for title, cases in (("development", DEVELOPMENT), ("held out", HELD_OUT)):
        for case in cases:
            table, target = case.read(data)
            everything.append(np.mean([scores(table, target, k) for k in range(N_SPLITS)], axis=0))
            print_row([Path(case.file).stem, *cells(everything[-1])])
        print_row([f"**mean, {title}**", *cells(np.mean(everything[-len(cases) :], axis=0))])
    print_row(["**mean, all**", *cells(np.mean(everything, axis=0))])


def chance(data: Path) -> None:
    print_header("Table", f"Runs of {N_SHUFFLES} with no subgroup, the target shuffled")
    for case in (DEVELOPMENT[1], DEVELOPMENT[3], DEVELOPMENT[6], HELD_OUT[5]):
        table, target = case.read(data)
        frame, cells = table.scan().collect(), pl.col(table.column(target).key)
        tables = (with_rows(table, frame.with_columns(cells.shuffle(k))) for k in range(N_SHUFFLES))
        n_empty = sum(not drivers_of(each, target, Exclusions())[0].subgroups for each in tables)
        print_row([Path(case.file).stem, n_empty])


def causes(data: Path) -> None:
    """The publisher of churn.csv built it from day minutes, service calls and the foreign plan."""
    table, target = DEVELOPMENT[1].read(data)
    print_header("Subgroup of churn.csv", "Rows", "Rate")
    for found in drivers_of(table, target, exclusions_of(table, target))[0].subgroups:
        print_row([f"`{found.sql}`", found.n_rows, f"{found.estimate.value:.0%}"])


def survey_time(data: Path) -> None:
    print_header("Table", "Survey", "With --target", "Added")
    for case in TIMED:
        command = (*TABLESURVEY, "run", (data / case.file).resolve(), "--direct")
        runs = [
            (measure(*command), measure(*command, "--target", case.target))
            for _ in range(N_TIMINGS)
        ]
        plain, targeted = (median(each).seconds for each in zip(*runs, strict=True))
        added = f"{targeted / plain - 1:.0%}"
        print_row([Path(case.file).stem, f"{plain:.2f} s", f"{targeted:.2f} s", added])


def peer_time(data: Path) -> None:
    print_header("Table", "Drivers", "pysubgroup", "Ratio")
    for case in TIMED:
        table, target = case.read(data)
        exclusions = exclusions_of(table, target)
        runs = [drivers_of(table, target, exclusions) for _ in range(N_TIMINGS)]
        found, ours = runs[0][0], statistics.median(seconds for _, seconds in runs)
        # The peer gets as many rows as our search, and the same columns.
        frame = draw_sample(table).frame.head(found.n_searched)
        y = frame[found.target.key]
        columns = [d.column for d in found.variables[:MAX_VARIABLES]]
        frame = frame.select(
            *(c.as_float() if c.ordered else c.key for c in columns if c.ordered or c.discrete),
            y=(y if found.is_numeric else y == found.outcomes[0].value).cast(pl.Float64),
        )
        with tempfile.TemporaryDirectory() as folder:
            frame.write_parquet(path := Path(folder) / "rows.parquet")
            script = Path(__file__).with_name("drivers_peer.py")
            command = [peers_python(), script, path, str(len(found.subgroups))]
            theirs = json.loads(subprocess.check_output(command))
        print_row(
            [Path(case.file).stem, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.0f}"]
        )


PARTS = {part.__name__: part for part in (prediction, chance, causes, survey_time, peer_time)}

if __name__ == "__main__":
    for name in sys.argv[2:] or PARTS:
        PARTS[name](Path(sys.argv[1]))
        print()
