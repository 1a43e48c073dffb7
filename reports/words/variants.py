"""What the comparison of preprocessings concludes, in sentences."""

from collections import defaultdict
from collections.abc import Sequence

from tablesurvey.reports.text import Text, code, count, join, link, listing, names, percent, say
from tablesurvey.reports.words.clusters import DISSOLVED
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
    groups = comparison.groups[: len(comparison.variants[0].clusters)]
    n_holding = sum(group.holds_everywhere for group in groups)
    claims = {
        "alone": "",
        "no_clusters": "",
        "elsewhere": "Clusters do appear",
        "unconfirmed": "The groups no longer stand apart",
        "holds": "The groups come back, less clearly," if comparison.slicers else "The groups hold",
        "noise": "The groups change little",
        "partly": f"{n_holding} of the {len(groups)} groups hold{'s' * (n_holding == 1)}",
        "decides": "These groups change",
    }
    claim = claims[comparison.conclusion]
    parts = [say(claim, " ", link("if the columns are scaled differently", ANCHOR), ".")] * bool(
        claim
    )
    if comparison.failed:
        failed = names(variant.name for variant in comparison.failed)
        parts.append(say("Scaling with ", failed, " ", link("gave no result", ANCHOR), "."))
    return (join(parts),) if parts else ()


def conclusion_text(comparison: VariantComparison) -> Text:
    leader, *others = comparison.variants
    groups = comparison.groups[: len(leader.clusters)]
    n_variants = len(comparison.variants)
    every = "both preprocessings" if n_variants == 2 else f"all {n_variants} preprocessings"
    noun = "groups" if leader.forced else "clusters"
    match comparison.conclusion:
        case "alone":
            return say("Only ", code(leader.name), " has a result, so there is nothing to compare.")
        case "no_clusters":
            return say("The rows form ", link(f"no separate groups under {every}", ANCHOR), ".")
        case "elsewhere":
            finders = [other.name for other in others if other.verdict != "none"]
            return say(
                link("Whether there are clusters depends on the preprocessing", ANCHOR),
                *(": ", code(leader.name), " finds none, but ", names(finders)),
                " does." if len(finders) == 1 else " do.",
                _deciding_variable(comparison.groups),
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
            return say(f"The {noun} vary between preprocessings, but ", within, ".")
        case "partly":
            holding = [group for group in groups if group.holds_everywhere]
            share = percent(sum(group.cluster.share for group in holding))
            subject = f"{len(holding)} of the {len(groups)} {noun} ({share} of the rows) "
            claim = _holding_text(comparison, len(holding), every)
            return say(subject, claim, "" if comparison.slicers else _deciding_variable(groups))
        case "decides":
            decides = link(f"The preprocessing decides the {noun}", ANCHOR)
            return say(decides, ".", _deciding_variable(groups))


def failure_text(failed: FailedVariant) -> Text:
    return say(code(failed.name), " gave no result. ", failed.reason)


def finding_text(variant: Variant) -> str:
    n, asked = len(variant.clusters), " on request" if variant.forced else ""
    if variant.verdict == "none":
        return f"no clusters; {count(n, 'segment')}{asked}"
    if variant.forced:
        return f"{variant.verdict} dips; {count(n, 'group')}{asked}"
    return count(n, f"{variant.verdict} cluster")


def advice_text(comparison: VariantComparison) -> Text:
    """How to compare more variants, or to let another one lead."""
    first, *others = (variant.name for variant in comparison.variants)
    if not others:
        option = code(f"--variants {first},{'standard' if first == 'rank' else 'rank'}")
        return say("To see whether the clusters depend on scaling, name more, as in ", option, ".")
    option = code(f"--variants {','.join([*others, first])}")
    return say(
        *("The rest of this report follows ", code(comparison.names[0])),
        *(". To let another variant lead, name it first, as in ", option, "."),
    )


def group_texts(comparison: VariantComparison, labels: Sequence[Text]) -> list[Text]:
    """Which groups hold everywhere, and which do not and why. `labels` names each group."""
    real = [g for g in comparison.groups if g.counterparts and g.cluster.share and not g.is_slice]
    leading = [group for group in real if group.variant == comparison.variants[0].name]
    found = []
    if holding := [labels[group.cluster.group] for group in leading if group.holds_everywhere]:
        claim = _holding_text(comparison, len(holding), "every preprocessing")
        found.append(say(listing(holding), " ", claim))
    alike: dict[tuple[object, ...], list[Group]] = defaultdict(list)
    for group in real:
        if not group.holds_everywhere and (group in leading or group.is_exclusive):
            fates = tuple(counterpart.holds for counterpart in group.counterparts)
            alike[group.variant, group.is_exclusive, fates, group.cause].append(group)
    found += [_lacking_text(groups, labels) for groups in list(alike.values())[:MAX_SENTENCES]]
    if n_more := sum(map(len, list(alike.values())[MAX_SENTENCES:])):
        found.append(
            say(f"The table of groups below has {n_more} more that not all variants find.")
        )
    return found


def difference_text(comparison: VariantComparison, difference: Difference) -> Text:
    leader = comparison.variants[0]
    other = next(variant for variant in comparison.variants if variant.name == difference.variant)
    opening = say(code(other.name), " ", _regrouping_text(difference, leader, other))
    if other.verdict == "none" and leader.verdict != "none":
        opening = say(opening, " It sees no dips between the rows, so its groups are only slices.")
    if difference.moved_share == 0:
        return opening
    return say(opening, " ", _noise_text(difference))


def cause_text(cause: Cause, variant: str) -> Text:
    """Why `variant` has a group that `cause.other` lacks."""
    here, there = code(variant), code(cause.other)
    opening = say("The dividing variable is ", code(cause.variable), ", which ")
    if cause.kind == "left_out":
        return say(opening, there, " leaves out.")
    if cause.kind == "alike":
        if cause.rival is None:
            return say(opening, there, " treats alike, so the difference lies in other variables.")
        return say(
            opening, there, " treats alike while giving more weight to ", code(cause.rival), "."
        )
    if cause.kind == "lighter":
        mine, theirs = percent(cause.variance_share), percent(cause.other_variance_share)
        mine = f"makes up {mine} of all distances"
    elif cause.transform != cause.other_transform:
        mine, theirs = TRANSFORMS[cause.transform], TRANSFORMS[cause.other_transform]
    else:
        return say(opening, there, " transforms, clips or fills differently.")
    return say(opening, f"{mine} under ", here, f" but {theirs} under ", there, ".")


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
    verb = "sees" if len(comparison.slicers) == 1 else "see"
    return say(names(comparison.slicers), f" {verb} no dips between the rows")


def _deciding_variable(groups: Sequence[Group]) -> Text:
    """The variable whose treatment is behind most of the rows in groups that do not hold."""
    shares: dict[str | None, float] = defaultdict(float)
    for group in groups:
        if group.cause:
            variable = None if group.cause.kind == "alike" else group.cause.variable
            shares[variable] += group.cluster.share
    for variable, share in shares.items():
        if variable is not None and share > sum(shares.values()) / 2:
            return say(" The difference turns on ", code(variable), ".")
    return Text()


def _lacking_text(groups: Sequence[Group], labels: Sequence[Text]) -> Text:
    """Of groups that the same variants lack, for the same cause."""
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
    cause = cause_text(first.cause, first.variant) if first.cause else ""
    return join([say(subject, size, claim), cause, doubt])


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


def _noise_text(difference: Difference) -> str:
    between = f"the two agree at {difference.agreement:z.2f}"
    if difference.noise_agreement is None:
        return f"With too few rows to measure resampling noise, {between}."
    verdict = "within"
    if difference.exceeds_noise:
        verdict = "small, but more than" if difference.agreement >= CLOSE_AGREEMENT else "more than"
    own = f"{difference.noise_agreement:z.2f}"
    return f"That is {verdict} resampling noise: {between}, and with themselves at {own}."
