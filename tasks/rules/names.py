"""Short names for clusters, made of their traits: "High flipper_length_mm, Gentoo"."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tablesurvey.tasks.rules.bins import Bins
from tablesurvey.tasks.rules.results import Rule, Trait

# A name has two traits, and a third only to tell it from another.
N_TRAITS = 2
# A further trait must be at least this strong, as a share of the first.
MIN_STRENGTH = 0.5
# A value names a cluster only if about half its rows or more have it.
MIN_VALUE_SHARE = 0.45
MAX_WORD = 28
# Values that say nothing without their variable.
VAGUE = frozenset(
    {"yes", "no", "true", "false", "none", "other", "unknown", "low", "medium", "high", "normal"}
    | {"good", "fair", "poor", "bad", "excellent", "small", "large", "first", "second", "third"}
)
_NUMBERS = {"high": "high", "low": "low", "middle": "mid"}
_MOMENTS = {"high": "late", "low": "early", "middle": "mid"}


def name_clusters(
    clusters: Sequence[tuple[Sequence[Trait], Rule]], bins: Sequence[Bins]
) -> list[str]:
    """A different name for each cluster. The earlier ones have first choice."""
    n_columns = Counter(value for b in bins for value in b.values if isinstance(value, str))
    names: list[str] = []
    for traits, rule in clusters:
        telling = _telling(traits, rule)
        strong = [t for t in telling if t.separation >= MIN_STRENGTH * telling[0].separation]
        options = _options(telling, min(len(strong), N_TRAITS), n_columns)
        names.append(next(name for name in options if name not in names))
    return names


def _telling(traits: Sequence[Trait], rule: Rule) -> list[Trait]:
    """The strongest trait, then those on the rule's variables, which add most to it."""
    usable = [t for t in traits if t.kind != "value" or (t.share or 0) >= MIN_VALUE_SHARE]
    in_rule = {condition.column for condition in rule.conditions}
    floor = MIN_STRENGTH * usable[0].separation if usable else 0
    return usable[:1] + sorted(
        usable[1:], key=lambda t: (t.separation < floor, t.column not in in_rule)
    )


def _options(traits: Sequence[Trait], n_wanted: int, n_columns: Counter[str]) -> Iterator[str]:
    def name(chosen: Sequence[Trait]) -> str:
        return ", ".join(_phrase(t, n_columns, first=i == 0) for i, t in enumerate(chosen))

    plain = name(traits[:n_wanted]) or "Mixed"
    yield plain
    for further in traits[n_wanted:]:
        yield name([*traits[:n_wanted], further])
    number = 2
    while True:
        yield f"{plain} ({number})"
        number += 1


def _phrase(trait: Trait, n_columns: Counter[str], first: bool) -> str:
    """Only our own words take a capital: a user's name or value keeps its case."""
    variable, value = shorten(trait.column.name), trait.value
    if trait.kind == "value" and value is not False:
        if isinstance(value, str) and n_columns[value] == 1 and _speaks_for_itself(value):
            return shorten(value)
        return variable if value is True else f"{variable} {shorten(str(value))}"
    words = _NUMBERS if trait.column.kind == "number" else _MOMENTS
    word = {**words, "value": "not", "missing": "no", "present": "has"}[trait.kind]
    return f"{word.capitalize() if first else word} {variable}"


def _speaks_for_itself(value: str) -> bool:
    """Whether a value is a word, such as Gentoo, rather than a code or a grade."""
    return sum(map(str.islower, value)) >= 3 and value[0].isalpha() and value.lower() not in VAGUE


def shorten(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= MAX_WORD else text[: MAX_WORD - 1].rstrip() + "…"
