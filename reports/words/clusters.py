"""Sentences on how far the clusters can be trusted."""

from tablesurvey.reports.text import Text, count, listing, percent, say, strong
from tablesurvey.tasks.clusters.results import Clustering

# Hennig's thresholds for the Jaccard index of a cluster with its repeats.
STABLE, DISSOLVED = 0.75, 0.5


def short_verdict(clustering: Clustering) -> Text:
    n = len(clustering.hierarchy.clusters)
    if clustering.verdict == "none":
        return strong("The rows form no separate clusters")
    return strong(f"The rows form {count(n, f'{clustering.verdict} cluster')}")


def verdict_meaning(clustering: Clustering) -> str:
    n = len(clustering.hierarchy.clusters)
    return {
        "clear": "groups of like rows with few rows between them.",
        "weak": "groups of like rows that overlap, so their borders are uncertain.",
        "none": f"they vary gradually, and the {count(n, 'segment')} offered here are only "
        "slices of that continuum.",
    }[clustering.verdict]


def verdict_text(clustering: Clustering) -> Text:
    sentence = say(short_verdict(clustering), f": {verdict_meaning(clustering)}")
    if clustering.n_clusters is not None:
        sentence = say(sentence, f" The settings ask for {clustering.n_clusters}.")
    others = [str(len(level)) for level in clustering.hierarchy.levels]
    if len(others) > 1:
        sentence = say(sentence, f" The hierarchy has levels of {listing(others, most=12)} groups.")
    return sentence


def stability_text(jaccard: float) -> str:
    word = "stable" if jaccard >= STABLE else "uncertain" if jaccard > DISSOLVED else "unstable"
    return f"{percent(jaccard)}, {word}"
