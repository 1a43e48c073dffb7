"""Names for classes, and for clusters from their traits: "High flipper_length_mm, Gentoo"."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, count

from tablesurvey.reports.text import number
from tablesurvey.reports.words.ranges import bin_labels
from tablesurvey.tasks.rules import Bins, Classes, Description, Groups, OneOf, Rule, Trait

# A name has two traits, and a third only to tell it from another.
N_TRAITS = 2
# Traits this near to the strongest are as good, so the one that reads best comes first.
TIE = 0.85
# A second trait must be this strong: outright if the rule needs it, or as a share of the first.
MIN_SEPARATION = 0.2
MIN_STRENGTH = 0.7
# A value names a cluster if most of its rows have it, or if hardly any do.
MOSTLY = 0.7
MAX_LACKED_SHARE = 0.1
# A longer column name loses the opening words that it shares with other columns.
LONG_NAME = 28
# A word with what follows it, in prose, snake_case or camelCase.
WORD = re.compile(r".+?(?:[\s_.:/|]+|(?<=[a-z])(?=[A-Z])|$)")
# Values that say nothing without their variable.
VAGUE = frozenset(
    {"other", "unknown", "low", "medium", "high", "normal"}
    | {"good", "fair", "poor", "bad", "excellent", "small", "large", "first", "second", "third"}
)
ANSWERS = {"yes": True, "true": True, "no": False, "false": False, "none": False}
_NUMBERS = {"high": "high", "low": "low", "middle": "mid"}
_MOMENTS = {"high": "late", "low": "early", "middle": "mid"}


def name_classes(classes: Classes) -> Groups:
    """A range's name is also its value, by which users' programs look the class up."""
    if not classes.edges:
        spelling = classes.target.spelling
        names = tuple(spelling[v] if isinstance(v, bool) else _written(v) for v in classes.values)
        return Groups(classes.labels, classes.values, names, classes.target)
    edges = [_written(edge) for edge in classes.edges]
    names = bin_labels(edges)
    if classes.target.kind == "datetime":
        names = (*bin_labels(edges, temporal=True)[:-1], f"from {edges[-1]}")
    return Groups(classes.labels, names, names, classes.target)


def _written(value: object) -> str:
    """Unlike `text.value`, with every digit, so that no two classes share a name."""
    if isinstance(value, str):
        return value
    return str(value).removesuffix("+00:00").removesuffix(" 00:00:00").removesuffix(".0")


def name_clusters(
    description: Description, bins: Sequence[Bins], target: str | None
) -> Description:
    """The target is in no name, which should say what a cluster is and not what it predicts."""
    groups = description.groups
    telling = [([t for t in g.traits if t.column.name != target], g.rule) for g in groups]
    # The recommended clusters come first, and are the ones that share no leaf.
    leaves = list(accumulate(group.parts for group in groups))
    n_main = sum(len(set(seen)) == len(seen) for seen in leaves)
    names = names_from_traits(telling, bins, n_main)
    named = (replace(group, name=name) for group, name in zip(groups, names, strict=True))
    return replace(description, groups=tuple(named))


def names_from_traits(
    clusters: Sequence[tuple[Sequence[Trait], Rule]],
    bins: Sequence[Bins],
    n_main: int | None = None,
) -> list[str]:
    """A different name for each cluster. The first `n_main` take no heed of the rest."""
    n_columns = Counter(value for b in bins for value in b.values if isinstance(value, str))
    ends = distinguishing_ends([b.column.name for b in bins])
    names: dict[str, str] = {}
    choices = [_choose(traits, rule, n_columns) for traits, rule in clusters]
    gists = [
        frozenset(_phrase(trait, n_columns, ends) for trait in chosen) for chosen, _ in choices
    ]
    for place, (chosen, spare) in enumerate(choices):
        rivals = gists[:n_main] if n_main and place < n_main else gists
        options = _candidates(
            chosen, spare, n_columns, ends, rivals.count(gists[place]) > 1 and not spare
        )
        name = next(name for name in options if name.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())


def distinguishing_ends(column_names: Sequence[str]) -> dict[str, str]:
    """For each long name that opens as others do, an end of whole words that only it has."""
    words = {name: tuple(WORD.findall(" ".join(name.split()))) for name in column_names}
    n_opening = Counter(w[:i] for w in words.values() for i in range(1, len(w) + 1))
    n_ending = Counter(w[i:] for w in words.values() for i in range(len(w)))
    ends: dict[str, str] = {}
    for name, w in words.items():
        forks = [i for i in range(1, len(w)) if n_opening[w[: i + 1]] < n_opening[w[:i]]]
        for fork in forks:
            if len(ends.get(name, name)) <= LONG_NAME:
                break
            # A number or a letter means little without the word before it, as in "lag 2".
            start = next((i for i in range(fork, 0, -1) if re.match(r"[^\W\d_]{2}", w[i])), 0)
            if n_ending[w[start:]] == 1:
                ends[name] = "".join(w[start:])
    return ends


def _choose(
    traits: Sequence[Trait], rule: Rule, n_columns: Counter[str]
) -> tuple[list[Trait], list[Trait]]:
    """The traits of the name, and spare ones.

    Strong traits often repeat each other, like a length and a weight. So the second is one that
    the rule needs beside the first, or else one of another sort.
    """
    usable = [t for t in (_with_rule_values(t, rule) for t in traits) if _is_typical(t)]
    if not usable:
        return [], []
    in_rule = {condition.column for condition in rule.conditions}
    tied = [t for t in usable if t.separation >= TIE * usable[0].separation]
    first = min(tied, key=lambda t: _preference(t, t.column in in_rule, n_columns))
    others = [t for t in usable if t != first]
    needed = [t for t in others if t.column in in_rule and t.separation >= MIN_SEPARATION]
    strong = [t for t in others if t.separation >= MIN_STRENGTH * first.separation]
    unlike = [t for t in strong if t.column.ordered != first.column.ordered and not _lacks(t)]
    ranked = list(dict.fromkeys([first, *(needed if len(in_rule) > 1 else []), *unlike[:1]]))
    return ranked[:N_TRAITS], list(
        dict.fromkeys(t for t in ranked + others if t not in ranked[:N_TRAITS])
    )


def _with_rule_values(trait: Trait, rule: Rule) -> Trait:
    """Where the rule takes two values alike, one of them would name only part of the cluster."""
    for c in rule.conditions:
        if isinstance(c, OneOf) and c.column == trait.column and not c.negated:
            is_partial = trait.value in c.values and (trait.share or 0) < MOSTLY
            if is_partial and len(c.values) == 2:
                return replace(trait, value=" or ".join(map(str, c.values)), share=rule.t)
    return trait


def _preference(trait: Trait, is_in_rule: bool, n_columns: Counter[str]) -> tuple[bool, bool]:
    """Lowest first. A value in many columns, such as "No internet service", says least of each."""
    value = trait.value
    is_borrowed = isinstance(value, str) and n_columns[value] > 1 and _is_word(value)
    return is_borrowed, not is_in_rule


def _lacks(trait: Trait) -> bool:
    return trait.kind == "value" and (trait.share or 0) < (trait.contrast_share or 0)


def _is_typical(trait: Trait) -> bool:
    if trait.share is None:
        return True
    if _lacks(trait):
        return trait.share <= MAX_LACKED_SHARE and (trait.contrast_share or 0) >= MOSTLY / 2
    return trait.share >= MOSTLY


def _candidates(
    chosen: list[Trait],
    spare: list[Trait],
    n_columns: Counter[str],
    ends: dict[str, str],
    with_medians: bool,
) -> Iterator[str]:
    """Medians tell apart clusters that are all high, or all low, in the same variables."""

    def phrase(trait: Trait) -> tuple[str, str]:
        ours, theirs = _phrase(trait, n_columns, ends)
        if with_medians and isinstance(trait.median, int | float):
            return "", f"{theirs} around {number(trait.median)}"
        return ours, theirs

    def name(traits: list[Trait]) -> str:
        phrases = [*map(phrase, traits)] or [("mixed", "")]
        # Only our own words take a capital: a user's name or value keeps its case.
        phrases[0] = phrases[0][0].capitalize(), phrases[0][1]
        return ", ".join(" ".join(phrase).strip() for phrase in phrases)

    yield name(chosen)
    yield from (name([*chosen, further]) for further in spare)
    yield from (f"{name(chosen)} ({place})" for place in count(2))


def _phrase(trait: Trait, n_columns: Counter[str], ends: dict[str, str]) -> tuple[str, str]:
    """Our word, if one is needed, and the user's."""
    variable, value = _one_line(ends.get(trait.column.name, trait.column.name)), trait.value
    if trait.kind != "value":
        words = _NUMBERS if trait.column.kind == "number" else _MOMENTS
        return {**words, "missing": "no", "present": "has"}[trait.kind], variable
    if (answer := ANSWERS.get(str(value).lower())) is not None:
        if isinstance(value, bool):
            return "" if answer != _lacks(trait) else "not", variable
        return "has" if answer != _lacks(trait) else "no", variable
    shown = _one_line(str(value))
    if isinstance(value, str) and n_columns[value] <= 1 and _is_word(value):
        return "not" if _lacks(trait) else "", shown
    return "", f"{variable} not {shown}" if _lacks(trait) else f"{variable} {shown}"


def _is_word(value: str) -> bool:
    """Whether a value is a word, such as Gentoo, rather than a code or a grade."""
    return sum(map(str.islower, value)) >= 3 and value[0].isalpha() and value.lower() not in VAGUE


def _one_line(words: str) -> str:
    return " ".join(words.split())
