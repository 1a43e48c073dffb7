"""Generalised tuples as rules, in the textbook's notation and as sentences."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Literal

from tablesurvey.reports import text
from tablesurvey.reports.text import Text, code, join, listing, say, strong
from tablesurvey.tasks.concepts.results import (
    AttributeDecision,
    Axis,
    Concept,
    GeneralTuple,
    Relation,
    speaks_for_itself,
)

RuleKind = Literal["characteristic", "discriminant", "description"]

# A sentence names this many tuples, if they are this large, and sums up the rest.
MOST_SPOKEN = 3
LEAST_SPOKEN_T = 0.05

# A range as we word it, or as a hierarchy file may: no equals sign goes before it.
RANGE = re.compile(r"[<>≤≥]|(under|over) -?\d|-?\d\S* (to |or (more|less)$)")

MEASURE_NAMES = {
    "information_gain": "information gain",
    "gain_ratio": "gain ratio",
    "gini": "Gini reduction",
    "chi_square": "chi-square",
    "uncertainty": "uncertainty coefficient",
}
WEIGHTS_NOTE = (
    "t is the share of the {noun} that the tuple covers; d is the share of the tuple's rows "
    "that are in the {noun}."
)


def class_titles(heading: str | None, names: Sequence[str]) -> list[str]:
    """`graduate` stands alone, where `true` needs to be `Churn = true`."""
    if heading is None or all(map(speaks_for_itself, names)):
        return list(names)
    return [f"{heading} {'' if RANGE.match(name) else '= '}{name}" for name in names]


def concept_name(concept: Concept) -> str:
    return "(missing)" if concept is None else concept or "(empty)"


def weight(share: float) -> str:
    """A t- or d-weight to two decimals of a per cent, as the textbook gives them."""
    figure = f"{100 * share:.2f}".rstrip("0").rstrip(".")
    if figure in ("0", "100") and abs(share - round(share)) > 1e-12:
        return "< 0.01%" if figure == "0" else "> 99.99%"
    return f"{figure}%"


def tuple_text(axes: Sequence[Axis], item: GeneralTuple) -> Text:
    parts = map(concept_text, axes, item.concepts)
    return listing(parts, most=len(axes) + 1) or say("any values")


def concept_text(axis: Axis, concept: Concept) -> Text:
    if concept is None:
        return say(code(axis.heading), " missing")
    return say(code(axis.heading), " " if RANGE.match(concept) else " = ", concept_name(concept))


def rules(relation: Relation, group: int, title: str) -> Iterator[tuple[RuleKind, str, Text]]:
    """Each rule of a class in both forms. Without a contrast there is only the first kind."""
    if not relation.of_class(group):
        return
    about = relation, group, title
    yield "characteristic", characteristic_notation(*about), characteristic_text(*about)
    if len(relation.totals) > 1:
        for item in sorted(relation.of_class(group), key=lambda item: -relation.d(item, group)):
            of_tuple = relation, item, group, title
            yield "discriminant", discriminant_notation(*of_tuple), discriminant_text(*of_tuple)
        yield "description", description_notation(*about), description_text(*about)


def characteristic_notation(relation: Relation, group: int, title: str) -> str:
    """The condition is necessary: every row of the class meets one of its parts."""
    parts = [
        f"{_formula(relation, item)} [t: {weight(relation.t(item, group))}]"
        for item in relation.of_class(group)
    ]
    return _disjunction(title, "⇒", parts)


def discriminant_notation(relation: Relation, item: GeneralTuple, group: int, title: str) -> str:
    """The condition is sufficient, as far as d goes."""
    d = weight(relation.d(item, group))
    return f"∀X, {_predicate(title)} ⇐ {_formula(relation, item)} [d: {d}]"


def description_notation(relation: Relation, group: int, title: str) -> str:
    parts = [
        f"{_formula(relation, item)} "
        f"[t: {weight(relation.t(item, group))}, d: {weight(relation.d(item, group))}]"
        for item in relation.of_class(group)
    ]
    return _disjunction(title, "⇔", parts)


def _disjunction(title: str, arrow: str, parts: Sequence[str]) -> str:
    return f"∀X, {_predicate(title)} {arrow}\n    " + "\n  ∨ ".join(parts)


def _predicate(title: str) -> str:
    return f"{title}(X)" if title.isidentifier() else f"[{title}](X)"


def _formula(relation: Relation, item: GeneralTuple) -> str:
    tests = [
        f"{axis.heading}(X) "
        + ("is missing" if concept is None else f"= {json.dumps(concept, ensure_ascii=False)}")
        for axis, concept in zip(relation.axes, item.concepts, strict=True)
    ]
    return f"({' ∧ '.join(tests) or 'true'})"


def characteristic_text(relation: Relation, group: int, title: str) -> Text:
    tuples, rest = _largest(relation, group)
    parts = [
        say(f"{text.percent(relation.t(item, group))} have ", tuple_text(relation.axes, item))
        for item in tuples
    ]
    opening = say(f"Of the {text.count(relation.totals[group], 'row')} in ", strong(title), ", ")
    return say(opening, join(parts, "; "), ".", rest)


def discriminant_text(relation: Relation, item: GeneralTuple, group: int, title: str) -> Text:
    return say(
        f"Of the {text.count(item.count, 'row')} with ",
        tuple_text(relation.axes, item),
        f", {text.percent(relation.d(item, group))} are in ",
        strong(title),
        f", against {text.percent(relation.base_share(group))} of all the rows compared.",
    )


def description_text(relation: Relation, group: int, title: str) -> Text:
    tuples, rest = _largest(relation, group)
    parts = [
        say(
            tuple_text(relation.axes, item),
            f" ({text.percent(relation.t(item, group))} of its rows, and "
            f"{text.percent(relation.d(item, group))} of all such rows)",
        )
        for item in tuples
    ]
    opening = say(strong(title), " is made of the rows with ")
    return say(opening, join(parts, "; those with "), ".", rest)


def _largest(relation: Relation, group: int) -> tuple[list[GeneralTuple], str]:
    """The tuples worth naming, and a sentence on the others."""
    tuples = relation.of_class(group)
    n_named = max(
        1, sum(relation.t(item, group) >= LEAST_SPOKEN_T for item in tuples[:MOST_SPOKEN])
    )
    rest = tuples[n_named:]
    share = text.percent(sum(relation.t(item, group) for item in rest))
    others = f" The remaining {share} fall into {text.count(len(rest), 'more tuple')}."
    return tuples[:n_named], others if rest else ""


def standing_out(relation: Relation, group: int, title: str) -> list[Text]:
    """A sentence for each strongly discriminant tuple of the class, the best by t × d first."""
    tuples = [item for item in relation.tuples if relation.strong(item, group)]
    tuples.sort(key=lambda item: -relation.t(item, group) * relation.d(item, group))
    return [
        say(
            discriminant_text(relation, item, group, title),
            f" They make up {text.percent(relation.t(item, group))} of it.",
        )
        for item in tuples
    ]


def fate_text(decision: AttributeDecision) -> Text:
    """Why an attribute was kept, generalised or removed."""
    why = _why_removed(decision) if decision.action == "removed" else _why_kept(decision)
    if not decision.missed:
        return why
    missed = listing(map(code, decision.missed))
    return say(why, " The hierarchy has no place for ", missed, ", shown as they are.")


def _why_kept(decision: AttributeDecision) -> Text:
    values, limit = text.count(decision.n_values, "value"), f"{decision.limit or 0:g}"
    if decision.reason == "asked":
        return say(f"This level was asked for. It has {text.count(decision.n_concepts, 'value')}.")
    within = f"within the threshold of {limit}"
    if decision.n_concepts > (decision.limit or 0):
        within = f"of which the target class has at most {limit}"
    if decision.reason == "few_values":
        return say(f"It has {values}, {within}.")
    became = f"Its {values} became {decision.n_concepts:,}"
    if decision.reason == "relation_threshold":
        return say(f"{became}, to keep the relation short (at most {limit} tuples).")
    return say(f"{became}, {within}.")


def _why_removed(decision: AttributeDecision) -> Text:
    values, limit = text.count(decision.n_values, "value"), f"{decision.limit or 0:g}"
    if decision.reason == "expressed" and decision.other:
        return say(f"It has {values}, and ", code(decision.other), " already groups them.")
    reasons = {
        "identifier": "It is an ID, or nearly all its values differ.",
        "constant": "It is the same in every row.",
        "irrelevant": f"Its relevance is below the threshold of {limit}.",
        "redundant": f"Others tell more within the limit of {limit} tuples.",
        "relation_threshold": f"With it, the relation would exceed {limit} tuples.",
    }
    return say(reasons.get(decision.reason, f"It has {values}, and no level with at most {limit}."))
