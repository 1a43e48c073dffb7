"""Which variant to use and why, and what each one does."""

import shlex
from collections import defaultdict

from tablesurvey.reports.text import Text, agreeing, code, join, link, names, say, strong
from tablesurvey.reports.words.variants import ANCHOR, codes_text, finding_text
from tablesurvey.tasks.clusters import STEADY
from tablesurvey.tasks.options.recipes import Base
from tablesurvey.tasks.variants.results import Shortfall, Variant, VariantComparison

GLOSS = "A variant is one way to turn the columns into distances between rows."
ACTIONS: dict[Base, str] = {
    "auto": "Picks a scale and a weight for each column, and drops codes",
    "standard": "Scales each number by its standard deviation",
    "range": "Scales each number from its lowest to its highest value",
    "robust": "Scales each number by its middle half, so outliers count more",
    "log": "Puts each number on a log scale",
    "logistic": "Squeezes each number's extremes",
    "rank": "Replaces each number by its rank",
}
# The least rule fit for each word.
FITS = ((0.85, "well"), (0.7, "fairly well"), (0.0, "poorly"))


def headlines(comparison: VariantComparison) -> tuple[Text, ...]:
    """The advice in a line, for a reader who asked for the comparison."""
    best, variants = comparison.recommended, comparison.variants
    if best is None or len(variants) == 1:
        return ()
    lead = link(strong(_use(best)), ANCHOR)
    grounds = (
        f", with steadiness {score(best.steadiness)} and rule fit {score(best.rule_fit)} of 1."
    )
    parts = [say(lead, ": it finds ", finding_text(best), grounds if best.steadiness else ".")]
    if coded := [variant for variant in variants if variant.codes]:
        alike = names(variant.name for variant in coded if variant.codes == coded[0].codes)
        parts.append(say("Under ", alike, ", groups rest on ", codes_text(coded[0]), "."))
    return (join(parts),)


def advice_text(comparison: VariantComparison) -> Text:
    """The advice, and the three grounds for it."""
    best = comparison.variants[comparison.advice.place]
    if comparison.recommended is None:
        lead = (
            "Do not rely on these groups."
            if len(comparison.variants) == 1
            else "Use none of these variants."
        )
        option = code(" ".join(f"--leave-out {shlex.quote(name)}" for name in best.codes))
        return say(
            *(strong(lead), " Under ", code(best.name), " the groups rest on ", codes_text(best)),
            *(": near values of a code do not mean alike rows. Survey again with ", option, "."),
        )
    lead = f"{_use(best)}." if len(comparison.variants) > 1 else ""
    subject = say("It" if lead else code(best.name), " finds ", finding_text(best), ".")
    if best.outliers:
        basis = say("Those are outliers in ", names(best.outliers), ".")
    else:
        basis = say("Neither a code nor outliers make these groups.")
    return join([strong(lead), subject, basis, _steadiness(best), _rules(best)])


def shortfall_texts(comparison: VariantComparison) -> list[Text]:
    """Why not each of the others, with those of one fault in one sentence."""
    best = comparison.variants[comparison.advice.place]
    alike: dict[Text, list[str]] = defaultdict(list)
    for variant, fault in zip(comparison.variants, comparison.advice.shortfalls, strict=True):
        if variant is not best:
            alike[_shortfall(variant, fault)].append(variant.name)
    return [say(names(found, most=8), ": ", fault, ".") for fault, found in alike.items()]


def next_step_text(comparison: VariantComparison) -> Text:
    """How to let the best variant lead, or to compare more."""
    best, first = comparison.variants[comparison.advice.place].name, comparison.names[0]
    if len(comparison.variants) == 1:
        more = "auto" if best != "auto" else "rank"
        return say(GLOSS, " To compare several, name them: ", _option([best, more]), ".")
    follows = say(GLOSS, " The rest of this report follows ", code(first), ".")
    if best == first or comparison.recommended is None:
        return follows
    option = _option([best, *(name for name in comparison.names if name != best)])
    return say(follows, " To follow ", code(best), ", survey again with ", option, ".")


def verdict_label(comparison: VariantComparison, place: int) -> Text:
    """The advice on one variant, in a word or two."""
    variant, fault = comparison.variants[place], comparison.advice.shortfalls[place]
    if variant is comparison.recommended:
        return strong("Use this")
    if variant.codes:
        return say("Avoid")
    return say("Worse" if fault else "About as good")


def action_text(variant: Variant) -> Text:
    if not variant.changed:
        return say(ACTIONS[variant.base])
    return say(
        "As ", code(variant.base), ", but for your changes to ", names(variant.changed, most=3)
    )


def basis_text(variant: Variant, fault: Shortfall | None) -> Text:
    """Whether its groups rest on a code or on outliers. A private survey may not say which."""
    if variant.codes:
        return codes_text(variant)
    if variant.outliers:
        return say("Outliers in ", names(variant.outliers, most=3))
    return say("Outliers" if fault == "outliers" else "No")


def score(value: float | None) -> str:
    return "not measured" if value is None else f"{value:z.2f}"


def _use(variant: Variant) -> str:
    return f"Use the variant {variant.name}" + ", with care" * ((variant.steadiness or 0) < STEADY)


def _steadiness(variant: Variant) -> str:
    if variant.steadiness is None:
        return "There are too few rows to tell how steady they are."
    how = "come back" if variant.steadiness >= STEADY else "shift, though,"
    return f"They {how} when the rows are resampled (steadiness {score(variant.steadiness)} of 1)."


def _rules(variant: Variant) -> str:
    if (fit := variant.rule_fit) is None:
        return ""
    how = next(word for least, word in FITS if fit >= least)
    return f"Short rules describe them {how} (rule fit {score(fit)} of 1)."


def _shortfall(variant: Variant, fault: Shortfall | None) -> Text:
    if variant.codes:
        gone = agreeing(variant.codes, "it", "them")
        return say(
            "avoid, since groups rest on ", codes_text(variant), f", and vanish without {gone}"
        )
    match fault:
        case "outliers" if variant.outliers:
            return say("nothing stands apart but outliers in ", names(variant.outliers))
        case "outliers":
            return say("nothing stands apart but outliers")
        case "lumped":
            return say("nearly all rows fall in one group")
        case "unsteady":
            return say(f"less steady (steadiness {score(variant.steadiness)})")
        case "blurred":
            return say("no clusters" if variant.verdict == "none" else "less distinct clusters")
        case "rules":
            return say(f"harder to describe (rule fit {score(variant.rule_fit)})")
    return say("about as good on these counts")


def _option(variants: list[str]) -> Text:
    return code(f"--variants {shlex.quote(','.join(variants))}")
