"""What the comparison of variants concludes, in sentences."""

from collections import defaultdict
from collections.abc import Sequence

from tablesurvey.reports.text import (
    Text,
    agreeing,
    code,
    count,
    join,
    link,
    listing,
    names,
    percent,
    say,
)
from tablesurvey.reports.words.clusters import DISSOLVED
from tablesurvey.tasks.clusters import STEADY
from tablesurvey.tasks.variants.results import (
    Cause,
    Counterpart,
    Difference,
    FailedVariant,
    Group,
    Variant,
    VariantComparison,
)

ANCHOR = "variants"
# Two partitions that agree this well differ only along their borders.
CLOSE_AGREEMENT = 0.9
# Where more rows than this change group, it is the groups that differ, not rows that move.
MAX_MOVED_SHARE = 0.5
# Longer lists of sentences go unread; the table of groups has them all.
MAX_SENTENCES = 5

FATES = {
    "kept": "kept",
    "split": "split further",
    "merged": "merged with others",
    "shifted": "redrawn",
    "scattered": "scattered",
}
TRANSFORMS: dict[str | None, str] = {
    "standard": "is scaled by its standard deviation",
    "range": "is scaled by its range",
    "robust": "is scaled by its interquartile range",
    "log": "is on a log scale",
    "logistic": "has its extremes squeezed",
    "asinh": "has its tails drawn in",
    "circle": "goes round like a clock",
    "indicators": "enters as indicators",
    "rank": "is replaced by its ranks",
}


def headlines(comparison: VariantComparison) -> tuple[Text, ...]:
    """The conclusion in everyday words, for a reader who has not met the variants."""
    leader, best = comparison.variants[0], comparison.recommended
    groups = comparison.groups[: len(leader.clusters)]
    n_holding = sum(group.holds_everywhere for group in groups)
    claim = {
        "alone": "",
        "no_clusters": "",
        "elsewhere": "Clusters do appear",
        "unconfirmed": "The groups no longer stand apart",
        "holds": "The groups come back, less clearly," if comparison.slicers else "The groups hold",
        "noise": "The groups change no more than by chance",
        "partly": f"{n_holding} of the {len(groups)} groups hold{'s' * (n_holding == 1)}",
        "decides": "These groups change",
    }[comparison.conclusion]
    finders = [variant for variant in comparison.variants if variant.verdict != "none"]
    if comparison.conclusion == "elsewhere" and all(v.codes or v.outliers for v in finders):
        claim = "Only a code makes clusters" if finders[0].codes else "Only outliers stand apart"
    parts = [code_warning(leader)]
    if claim and not leader.codes:
        parts.append(say(claim, " ", link("if the columns are scaled differently", ANCHOR), "."))
    if best and best is not leader:
        parts.append(say("The variant ", code(best.name), " ", link("does better", ANCHOR), "."))
    elif best and comparison.conclusion == "decides" and all(comparison.advice.shortfalls[1:]):
        parts.append(say("This variant, ", code(best.name), ", ", link("does best", ANCHOR), "."))
    if failed := [variant.name for variant in comparison.failed]:
        subject = say("The variant", "s " if len(failed) > 1 else " ", names(failed))
        parts.append(say(subject, " ", link("gave no result", ANCHOR), "."))
    return (join(parts),) if any(parts) else ()


def code_warning(variant: Variant) -> Text:
    """Nothing, unless its groups rest on a code."""
    if not variant.codes:
        return Text()
    return say(
        link("Do not rely on these groups", ANCHOR), ": they rest on ", codes_text(variant), "."
    )


def codes_text(variant: Variant) -> Text:
    return say(names(variant.codes), agreeing(variant.codes, ", a code", ", which are codes"))


def conclusion_text(comparison: VariantComparison) -> Text:
    leader, *others = comparison.variants
    groups = comparison.groups[: len(leader.clusters)]
    n_variants = len(comparison.variants)
    every = "both variants" if n_variants == 2 else f"all {n_variants} variants"
    noun = "groups" if leader.forced else "clusters"
    match comparison.conclusion:
        case "alone":
            return say("Only ", code(leader.name), " has a result, so there is nothing to compare.")
        case "no_clusters":
            return say("The rows form ", link(f"no separate groups under {every}", ANCHOR), ".")
        case "elsewhere":
            finders = [other.name for other in others if other.verdict != "none"]
            return say(
                link("Whether there are clusters depends on the variant", ANCHOR),
                *(": ", code(leader.name), " finds none, but ", names(finders)),
                agreeing(finders, " does.", " do."),
                _main_cause(comparison),
            )
        case "unconfirmed":
            only = link(
                "finds dips between groups" if leader.forced else "finds these clusters", ANCHOR
            )
            return say("Only ", code(leader.name), " ", only, ": ", _no_dips(comparison), ".")
        case "holds" if comparison.slicers:
            finders = [other.name for other in others if other.verdict != "none"]
            holds = say(f"The {noun} ", link("hold under", ANCHOR), " ", names(finders))
            return say(holds, ", but ", _no_dips(comparison), ".")
        case "holds":
            holds = say(f"The {noun} ", link(f"hold under {every}", ANCHOR))
            finer = [other.name for other in others if len(other.clusters) > len(groups)]
            return say(holds, say(", and split further under ", names(finer)) if finer else "", ".")
        case "noise":
            within = link("no more than between resamples", ANCHOR)
            return say(f"The {noun} vary between variants, but ", within, ".")
        case "partly":
            holding = [group for group in groups if group.holds_everywhere]
            share = percent(sum(group.cluster.share for group in holding))
            subject = f"{len(holding)} of the {len(groups)} {noun} ({share} of the rows) "
            claim = _holding_text(comparison, len(holding), every)
            return say(subject, claim, _main_cause(comparison))
        case "decides":
            decides = link(f"The {noun} change with the variant", ANCHOR)
            return say(decides, ".", _main_cause(comparison))


def failure_text(failed: FailedVariant) -> Text:
    return say(code(failed.name), " gave no result. ", failed.reason)


def finding_text(variant: Variant) -> Text:
    """Groups that rest on a code or on outliers are not graded, however deep their dips."""
    n, asked = len(variant.clusters), " on request" if variant.forced else ""
    if variant.codes:
        return say(f"{count(n, 'group')}{asked}, shaped by a code")
    if variant.outliers:
        return say(f"{count(n, 'group')}{asked}, but sets apart only outliers")
    if variant.verdict == "none":
        return say(f"{count(n, 'segment')}{asked}, but no clusters")
    if variant.forced:
        return say(f"{count(n, 'group')}{asked}, with {variant.verdict} dips")
    return say(count(n, f"{variant.verdict} cluster"))


def group_texts(comparison: VariantComparison, labels: Sequence[Text]) -> list[Text]:
    """Which groups hold everywhere, and which do not. `labels` names each group."""
    real = [g for g in comparison.groups if g.counterparts and g.cluster.share and not g.is_slice]
    leading = [group for group in real if group.variant == comparison.variants[0].name]
    found = []
    if holding := [labels[group.cluster.group] for group in leading if group.holds_everywhere]:
        claim = _holding_text(comparison, len(holding), "every variant")
        found.append(say(listing(holding), " ", claim))
    alike: dict[tuple[object, ...], list[Group]] = defaultdict(list)
    for group in real:
        if not group.holds_everywhere and (group in leading or group.is_exclusive):
            fates = tuple(counterpart.holds for counterpart in group.counterparts)
            alike[group.variant, group.is_exclusive, fates].append(group)
    found += [_lacking_text(groups, labels) for groups in list(alike.values())[:MAX_SENTENCES]]
    if n_more := sum(map(len, list(alike.values())[MAX_SENTENCES:])):
        found.append(
            say(f"The table of groups below has {n_more} more that not all variants find.")
        )
    return found


def difference_text(
    comparison: VariantComparison, difference: Difference, labels: Sequence[Text] = ()
) -> Text:
    """How a variant differs from the leader, and why. `labels` names each group, if any can."""
    leader = comparison.variants[0]
    other = next(variant for variant in comparison.variants if variant.name == difference.variant)
    parts = [say(code(other.name), " ", _regrouping_text(difference, leader, other))]
    if other.verdict == "none" and leader.verdict != "none":
        parts.append(say("It sees no dips between the rows, so its groups are only slices."))
    if difference.cause:
        parts.append(_cause_text(comparison, difference.cause, labels))
    elif difference.moved_share:
        parts.append(_noise_text(difference, leader, other))
    return join(parts)


def _cause_text(comparison: VariantComparison, cause: Cause, labels: Sequence[Text]) -> Text:
    """What the refits showed, and then how the two variants treat the variable."""
    subject = f"{len(cause.groups)} of the groups"
    groups = listing(labels[group] for group in cause.groups) if labels else say(subject)
    refitted, other = code(cause.variant), code(cause.other)
    effect = " no longer finds " if cause.effect == "loses" else " too finds "
    tested = say("refitted without it, ", refitted, effect, groups, ".")
    return join(
        [
            say("The cause is ", _suspect(comparison, cause), ": ", tested),
            _treatment(cause, refitted, other),
        ]
    )


def _suspect(comparison: VariantComparison, cause: Cause) -> Text:
    variant = next(variant for variant in comparison.variants if variant.name == cause.variant)
    if cause.variable in variant.codes:
        return say(code(cause.variable), ", a code")
    return say(code(cause.variable), " and its outliers" * (cause.variable in variant.outliers))


def _treatment(cause: Cause, here: Text, there: Text) -> Text:
    if cause.kind == "left_out":
        return say(there, " leaves that variable out.")
    if cause.kind == "lighter":
        mine, theirs = percent(cause.variance_share), percent(cause.other_variance_share)
        mine = f"makes up {mine} of all distances"
    elif cause.transform != cause.other_transform:
        mine, theirs = TRANSFORMS[cause.transform], TRANSFORMS[cause.other_transform]
    else:
        return say(there, " transforms, clips or fills that variable differently.")
    return say(f"That variable {mine} under ", here, f" but {theirs} under ", there, ".")


def fate_text(counterpart: Counterpart) -> str:
    fate = FATES[counterpart.fate]
    if counterpart.fate in ("merged", "scattered"):
        return fate
    return f"{fate}, {percent(counterpart.overlap)} overlap"


def _holding_text(comparison: VariantComparison, n_groups: int, every: str) -> Text:
    """What is said of groups that every variant keeps apart, if only as slices."""
    ending = "s" if n_groups == 1 else ""
    if not comparison.slicers:
        return say(link(f"hold{ending} under {every}", ANCHOR), ".")
    apart = link(f"stay{ending} apart under {every}", ANCHOR)
    return say(apart, ", but ", _no_dips(comparison), ".")


def _no_dips(comparison: VariantComparison) -> Text:
    verb = agreeing(comparison.slicers, "sees", "see")
    return say(names(comparison.slicers), f" {verb} no dips between the rows")


def _main_cause(comparison: VariantComparison) -> Text:
    """The variable that was shown to set the most variants apart from the leader."""
    explained: dict[str, list[Difference]] = defaultdict(list)
    for difference in comparison.differences:
        if difference.cause:
            explained[difference.cause.variable].append(difference)
    found = max(explained.values(), key=len, default=[])
    if not found or not (cause := found[0].cause):
        return Text()
    verb = agreeing(found, " differs", " differ")
    subject = names(difference.variant for difference in found)
    leader = code(comparison.variants[0].name)
    return say(
        " ", subject, verb, " from ", leader, " because of ", _suspect(comparison, cause), "."
    )


def _lacking_text(groups: Sequence[Group], labels: Sequence[Text]) -> Text:
    """Of groups that the same variants lack."""
    first, one = groups[0], len(groups) == 1
    subject = listing(labels[group.cluster.group] for group in groups)
    size = f" ({percent(sum(group.cluster.share for group in groups))} of the rows) "
    if first.is_exclusive:
        claim = say("appears" if one else "appear", " only under ", code(first.variant), ".")
    else:
        lacking = listing((code(c.variant) for c in first.counterparts if not c.holds), last="or")
        claim = say("does" if one else "do", " not hold under ", lacking, ".")
    stabilities = [group.cluster.stability for group in groups]
    doubt = ""
    if all(stability is not None and stability <= DISSOLVED for stability in stabilities):
        doubt = f"{'It is' if one else 'They are'} unstable under resampling too, and may be noise."
    return join([say(subject, size, claim), doubt])


def _regrouping_text(difference: Difference, leader: Variant, other: Variant) -> Text:
    name, n_before, n_after = code(leader.name), len(leader.clusters), len(other.clusters)
    if difference.moved_share == 0:
        return say("puts every row where ", name, " does.")
    if difference.nested and n_after != n_before:
        how = "divides" if n_after > n_before else "joins"
        return say(f"{how} the {n_before} groups of ", name, f" into {n_after}.")
    if difference.moved_share <= MAX_MOVED_SHARE:
        moved = percent(difference.moved_share)
        return say(f"puts {moved} of the rows in another group than ", name, " does.")
    n_matched = sum(cluster.group < n_before for cluster in other.clusters)
    matching = f"{n_matched or 'none'} {'match' if n_matched > 1 else 'matches'}"
    verb = "cuts" if other.forced else "finds"
    found = f"{verb} {count(n_after, 'group')}, of which {matching} a group of "
    return say(found, name, ".")


def _noise_text(difference: Difference, leader: Variant, other: Variant) -> Text:
    if difference.exceeds_noise is None:
        return say("There are too few rows to tell whether that is chance.")
    if difference.exceeds_noise:
        small = "small, but " * (difference.agreement >= CLOSE_AGREEMENT)
        return say(f"The difference is {small}more than resampling explains.")
    if unsteady := [v.name for v in (leader, other) if (v.steadiness or 0) < STEADY]:
        verb = agreeing(unsteady, "is", "are")
        return say("That may be chance, since ", names(unsteady), f" {verb} unsteady.")
    return say("Resampling the rows changes about as much.")
