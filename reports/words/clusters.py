"""Sentences on what the clusters rest on, and how far they can be trusted."""

from tablesurvey.reports.shown_clusters import ShownClusters
from tablesurvey.reports.text import Text, agreeing, code, count, join, listing, names, percent, say
from tablesurvey.tasks.clusters import STEADY
from tablesurvey.tasks.findings import Influence
from tablesurvey.tasks.rules import Restatement

# Hennig's thresholds for the Jaccard index of a cluster with its repeats.
STABLE, DISSOLVED = 0.75, 0.5
MOST_NAMED = 12


def short_verdict(shown: ShownClusters) -> str:
    n, verdict = len(shown.hierarchy.clusters), shown.clustering.verdict
    if verdict == "none":
        return "The rows form no separate clusters"
    if shown.forced:
        return f"The rows were cut into {count(n, shown.noun)} on request"
    return f"The rows form {count(n, f'{verdict} cluster')}"


def verdict_meaning(shown: ShownClusters) -> Text:
    """What follows `short_verdict` and a colon."""
    clustering, n = shown.clustering, len(shown.hierarchy.clusters)
    if clustering.verdict == "none":
        how = "as asked" if shown.forced else "for convenience"
        meaning = f"they were sliced into {count(n, 'segment')}, {how}."
    elif shown.forced:
        n_apart = sum(map(bool, clustering.separation))
        apart = f"Only {n_apart} of the {n} stand" if n_apart > 1 else f"Only one of the {n} stands"
        apart = {0: f"None of the {n} stands", n: "Each stands"}.get(n_apart, apart)
        meaning = f"that number is a setting, not a finding. {apart} apart from the other rows."
    elif clustering.verdict == "clear":
        meaning = "few rows lie between them."
    else:
        meaning = "they overlap, so their borders are uncertain."
    asked = clustering.n_clusters
    fewer = f"The settings ask for {asked}, but the rows allow no more." if (asked or 0) > n else ""
    return join([meaning, fewer, _unsteadiness(shown), _kept(shown)])


def is_steady(shown: ShownClusters) -> bool:
    overlaps = [shown.stability.by_node[node.index] for node in shown.hierarchy.clusters]
    # Segments are offered as a whole division, and their table shows its agreement.
    offered = {each.n_segments: each.agreement for each in shown.clustering.segmentations}
    if len(overlaps) in offered:
        return offered[len(overlaps)] >= STEADY
    return sum(overlaps) / len(overlaps) >= STABLE


def _unsteadiness(shown: ShownClusters) -> str:
    if is_steady(shown) or not shown.stability.n_resamples:
        return ""
    return "They are not steady: they change if some rows are left out."


def _kept(shown: ShownClusters) -> str:
    if (kept := shown.clustering.kept_share) is None:
        return ""
    return (
        f"The last version's {shown.noun}s were kept, in place of those that a first survey "
        f"would give; {percent(kept)} of the rows still fit them."
    )


def levels_text(shown: ShownClusters) -> Text:
    sizes = [str(len(level)) for level in shown.hierarchy.levels]
    if len(sizes) < 2:
        return Text()
    return say(f"The rows can be seen as {listing(sizes, most=12, last='or')} groups.")


def influence_text(influence: Influence, noun: str) -> Text:
    """Which variables shaped the clusters, and which did not."""
    much, little, none = influence
    n_all = len(much) + len(little) + len(none)
    if len(much) == n_all:
        every = f"All {n_all:,} variables" if n_all > 1 else "The one variable"
        return say(f"{every} shaped the {noun}s.")
    subject = f"The {noun}s were shaped {'mostly ' if little else ''}by {len(much):,} of the "
    # Where nearly all count, the exceptions say more than a long list.
    is_listed = len(much) <= max(MOST_NAMED, n_all / 2)
    listed = say(": ", names(much, most=MOST_NAMED)) if is_listed else ""
    parts = [say(subject, f"{n_all:,} variables", listed, ".")]
    if little:
        parts.append(say(names(little, most=MOST_NAMED), " counted for little."))
    if none:
        verb = agreeing(none, "was", "were")
        parts.append(say(names(none, most=MOST_NAMED), f" {verb} not used."))
    return join(parts)


def restatement_text(found: Restatement) -> Text:
    """What follows "The clusters simply follow"."""
    name = code(found.column.name)
    subject = say("whether ", name, " has a value") if found.by_presence else name
    rows = "" if found.agreement == 1 else f", in {percent(found.agreement)} of the rows"
    sentence = say(subject, rows, ".")
    if not found.variables:
        return sentence
    matter = agreeing(found.variables, " matters most.", " matter most.")
    return say(sentence, " Inside them, ", names(found.variables), matter)


def unknown_ids_text(shown: ShownClusters) -> Text:
    """On the ids that the settings name, and no cluster has."""
    known = sorted(set(shown.identities.leaf_ids))
    parts = [
        f"{shown.noun} {i} "
        + ("has vanished" if 0 < i < shown.identities.next_id else "does not exist")
        for i in shown.unknown_ids
    ]
    return say(
        *("in ", code("cluster_names"), ", ", listing(parts), ". "),
        *("The ids are now ", listing(map(str, known), most=MOST_NAMED), "."),
    )


def stability_text(jaccard: float) -> str:
    word = "stable" if jaccard >= STABLE else "uncertain" if jaccard > DISSOLVED else "unstable"
    return f"{percent(jaccard)}, {word}"
