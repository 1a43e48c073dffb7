"""The advice on variants, and whether each stated cause holds when the whole method is rerun.

python -m benchmarks.variants DATA [tuned|unseen]
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from benchmarks.measuring import print_header, print_row
from tablesurvey.tasks.clusters import cluster_resamples, find_clusters, measure_stability, view_map
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.prepare import RECIPES, Recipe, prepare
from tablesurvey.tasks.rules import bin_columns
from tablesurvey.tasks.sample import Sample, draw_sample
from tablesurvey.tasks.som import fit_map
from tablesurvey.tasks.variants import Clustered, compare_variants, gather_variant
from tablesurvey.tasks.variants.matching import follow, shared_rows
from tablesurvey.tasks.variants.results import Cause, VariantComparison

TABLES = {
    "tuned": (
        *("flights-1", "penguins", "titanic", "diamonds", "Sample-Superstore", "AmesHousing"),
        *("Telco-Customer-Churn", "gapminder", "winequality-red", "hotel", "ccgeneral"),
        *("txhousing", "churn", "credit"),
    ),
    # Set aside while the advice and the test of causes were made.
    "unseen": (
        *("flights-7", "adult", "bank-additional", "gt_2015", "water-treatment", "loans"),
        *("marketing", "bikeshare", "fatalities", "pbc", "crabs", "concrete"),
    ),
}


def samples(data: Path, names: tuple[str, ...]) -> Iterator[tuple[str, Sample]]:
    """A name such as flights-7 is one month of the flights."""
    for name in names:
        stem, _, month = name.partition("-") if name.startswith("flights") else (name, "", "")
        path = next(p for part in ("tables", "practice") for p in (data / part).glob(f"{stem}.*"))
        source = pl.read_parquet(path).filter(month=int(month)) if month else path
        yield name, draw_sample(read_table(source))


def run(sample: Sample, name: str, recipe: Recipe, *, quick: bool) -> Clustered:
    prepared = prepare(sample, recipe)
    fitted = fit_map(prepared)
    resamples = cluster_resamples(sample, recipe, (), prepared, quick=quick)
    clustering = find_clusters(prepared, fitted, resamples)
    stability = measure_stability(sample, prepared, clustering, resamples)
    view = view_map(prepared, fitted, clustering, sample, leads=False)
    return gather_variant(name, recipe, prepared, resamples, clustering, stability, view)


def is_borne_out(
    cause: Cause, comparison: VariantComparison, found: dict[str, Clustered], sample: Sample
) -> bool:
    """Whether each group is lost or found as stated, if the variant leads without the variable."""
    recipe = replace(RECIPES[cause.variant], leave_out=(cause.variable,))
    again = run(sample, cause.variant, recipe, quick=False)
    owner = cause.variant if cause.effect == "loses" else cause.other
    clusters = next(variant.clusters for variant in comparison.variants if variant.name == owner)
    counts = shared_rows(found[owner], again)
    holds = (
        again.has_dip.any() and follow(counts, place, cause.variant).holds
        for place, cluster in enumerate(clusters)
        if cluster.group in cause.groups
    )
    return all(held == (cause.effect == "finds") for held in holds)


def main(data: Path, part: str) -> None:
    print_header("Table", "Advice", "Causes (✓: borne out)", "CPU to compare all seven")
    checks = []
    for table, sample in samples(data, TABLES[part]):
        found = {name: run(sample, name, r, quick=name != "auto") for name, r in RECIPES.items()}
        bins, start = bin_columns(sample), time.process_time()
        comparison = compare_variants(sample, bins, list(found), *found.values())
        seconds = time.process_time() - start
        causes = {
            f"{c.variant} {c.effect} without {c.variable}": c
            for c in (difference.cause for difference in comparison.differences)
            if c
        }
        held = {words: is_borne_out(c, comparison, found, sample) for words, c in causes.items()}
        checks += held.values()
        best, fault = comparison.recommended, comparison.advice.shortfalls[0]
        advice = (best.name if best else "none") + (f" (auto: {fault})" if fault else "")
        stated = "; ".join(f"{words} {'✓' if ok else '✗'}" for words, ok in held.items())
        print_row([table, advice, stated, f"{seconds:.2f} s"])
    print(f"\n{sum(checks)} of {len(checks)} causes are borne out.")


if __name__ == "__main__":
    for part in sys.argv[2:] or TABLES:
        main(Path(sys.argv[1]), part)
