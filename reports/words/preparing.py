"""Why each column enters the distances as it does, or stays out of them."""

from tablesurvey.reports.text import Text, code, names, say
from tablesurvey.tasks.prepare import Choice

REASONS = {
    "asked": "Left out, as the target or on request.",
    "kind": "Left out: text, identifiers, dates and nested values have no useful distance.",
    "constant": "Left out: it has one value.",
    "mostly_missing": "Left out: most of it is missing.",
    "many_categories": "Left out: it has too many categories.",
    "label": "Left out: its numbers name things, and near ones have little in common.",
    "unrelated": "Left out: it has one hump, and no other variable is related to it.",
    "plain": "Centred, and divided by its spread.",
    "skewed": "Skewed, so it is put on a logarithm-like scale.",
    "outliers": "Its far values are pulled in.",
    "few_values": "It has few values, so the gaps between them are no sign of clusters.",
    "category": "Its categories together weigh no more than one number.",
}


def choice_text(choice: Choice) -> Text:
    text = say(REASONS.get(choice.reason, ""))
    if not text:
        by = "your recipe" if choice.reason == "custom" else "the recipe"
        text = say("Scaled as ", code(str(choice.transform)), f", as {by} says.")
    if choice.copies:
        return say(text, " It shares one weight with ", names(choice.copies), ".")
    return text
