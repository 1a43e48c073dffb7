"""Default clusters against known groups, beside the peers, and verdicts where there are none."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score

from benchmarks.measuring import print_header, print_row
from benchmarks.rules import REAL_SETS
from tablesurvey.tasks.clusters import Clustering, Labels, find_clusters, label_rows
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.prepare import RECIPES, prepare
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.som import fit_map

PEERS = {"kmeans": "k-means", "gmm": "Gaussian mixture", "hdbscan": "HDBSCAN"}
SIZES = (200, 500, 2_000, 10_000, 50_000)
WIDTHS = (2, 3, 6, 15)


def cluster(frame: pl.DataFrame) -> tuple[str, np.ndarray]:
    """The verdict and each row's cluster, by the steps of a default survey's leading variant."""
    table = read_table(frame)
    prepared = prepare(draw_sample(table), RECIPES["auto"])
    clustering = find_clusters(prepared, fit_map(prepared))
    labels = label_rows(table, clustering)
    assert isinstance(clustering, Clustering) and isinstance(labels, Labels)
    return clustering.verdict, clustering.hierarchy.groups(labels.leaves)


def known_groups(folder: Path) -> None:
    peers = json.loads((folder / "peers.json").read_text())
    print_header("Set", "Verdict", "Clusters", "Classes", "ARI", *PEERS.values(), "Best peer")
    scores = {}
    for name in sorted(peers, key=lambda name: (name in REAL_SETS, name)):
        frame = read_table(folder / f"{name}.csv").to_polars()
        verdict, found = cluster(frame.drop("label"))
        theirs = [peers[name][peer] for peer in PEERS]
        scores[name] = [adjusted_rand_score(frame["label"], found), *theirs, max(theirs)]
        counts = (found.max() + 1, frame["label"].n_unique())
        print_row([name, verdict, *counts, *(f"{score:.3f}" for score in scores[name])])
    for title, names in (("all", list(scores)), ("the real", REAL_SETS)):
        means = np.mean([scores[name] for name in names], axis=0)
        print_row([f"mean of {title} {len(names)}", "", "", "", *(f"{m:.3f}" for m in means)])


def populations(rng: np.random.Generator, n: int, width: int) -> Iterator[tuple[str, np.ndarray]]:
    shape, factor = (n, width), rng.normal(size=(n, 1))
    yield "normal", rng.normal(size=shape)
    yield "uniform", rng.random(shape)
    yield "correlated", rng.normal(size=shape) @ rng.normal(size=(width, width))
    yield "skewed", np.exp(rng.normal(size=shape) + factor)
    yield "heavy tails", rng.standard_t(3, shape)
    yield "counts", rng.poisson(rng.choice([0.5, 2, 10], width), shape)
    values = [rng.choice(list("abcd"), n, p=rng.dirichlet([3] * 4)) for _ in range(width)]
    yield "independent categories", np.column_stack(values)
    hidden = (rng.random((n, 1)) < 0.4) & (np.arange(width) >= width / 2)
    yield (
        "half the columns often missing",
        np.where(hidden, np.nan, rng.normal(size=shape) + factor),
    )


def one_population() -> None:
    rng = np.random.default_rng(0)
    verdicts: dict[str, list[bool]] = {}
    for n in SIZES:
        for width in WIDTHS:
            for kind, cells in populations(rng, n, width):
                verdicts.setdefault(kind, []).append(cluster(pl.DataFrame(cells))[0] == "none")
    verdicts["all"] = [right for kind in verdicts.values() for right in kind]
    print_header("One population", "Tables", "Verdict none")
    for kind, right in verdicts.items():
        print_row([kind, len(right), f"{np.mean(right):.1%}"])


def run(data: Path) -> None:
    known_groups(data / "clustering")
    print()
    one_population()


if __name__ == "__main__":
    run(Path(sys.argv[1]))
