"""Name the cases, drop those that are explained or dismissed, group repeats, and rank by harm."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from tablesurvey.tasks.profile.alerts.results import LIKELY_ERROR, Alert, AlertKind, Case

# The harm of a case that touches next to no rows, and of one that touches all. Only what is
# probably a mistake reaches LIKELY_ERROR: missing cells may bias a result, but are seldom errors.
HARM: dict[AlertKind, tuple[float, float]] = {
    "leak": (0.9, 1.0),
    "suspected_code": (0.75, 0.9),
    "words_in_numbers": (0.65, 0.9),
    "words_in_dates": (0.65, 0.9),
    "infinite": (0.65, 0.9),
    "out_of_range": (0.65, 0.8),
    "outliers": (0.44, 0.44),
    "spellings": (0.4, 0.59),
    "cap": (0.4, 0.55),
    "heap": (0.38, 0.55),
    "duplicate_rows": (0.56, 0.9),
    "duplicate_records": (0.56, 0.9),
    "repeated_keys": (0.56, 0.9),
    "missing_when": (0.36, 0.45),
    "present_when": (0.3, 0.4),
    "missing_together": (0.3, 0.58),
    "missing": (0.25, 0.58),
    "empty": (0.4, 0.4),
    "date_gaps": (0.35, 0.35),
    "duplicate_columns": (0.29, 0.29),
    "identity": (0.28, 0.28),
    "one_to_one": (0.27, 0.27),
    "determines": (0.24, 0.24),
    "correlation": (0.22, 0.22),
    "constant": (0.2, 0.2),
    "zeros": (0.1, 0.26),
    "skew": (0.18, 0.18),
    "imbalance": (0.1, 0.16),
    "many_categories": (0.12, 0.12),
    "unique": (0.08, 0.08),
}
# Added where a case has the marks of a mistake, and where a rule has exceptions.
SUSPECT, BROKEN = 0.24, 0.1
# Added where the fault is in the target. That makes it matter more, but no likelier an error.
ON_TARGET = 0.2
# Kinds whose cases say no more than a name and a number make one alert however few they are.
LISTED: tuple[AlertKind, ...] = (
    "missing",
    "empty",
    "infinite",
    "constant",
    "unique",
    "zeros",
    "skew",
    "imbalance",
    "many_categories",
    "correlation",
    "determines",
)
MAX_APART = 3
RELATIONS = ("duplicate_columns", "identity", "one_to_one", "determines", "leak")


def rank(
    cases: Sequence[Case], target: str | None, dismissed: Collection[str] = ()
) -> tuple[Alert, ...]:
    """An alert of one case has that case's id, and one of several the name of their family."""
    families: dict[str, list[tuple[str, Case]]] = defaultdict(list)
    for case_id, case in _named(_unexplained(cases)):
        if case_id not in dismissed and _family(case) not in dismissed:
            families[_family(case)].append((case_id, case))
    alerts = []
    for family, named in families.items():
        named.sort(key=lambda item: (-_harm(item[1], target), -_extent(item[1])))
        together = len(named) > (1 if named[0][1].kind in LISTED else MAX_APART)
        for group in [named] if together else [[item] for item in named]:
            ids, alike = zip(*group, strict=True)
            harm = round(_harm(alike[0], target), 3)
            alerts.append(Alert(alike, harm, family if together else ids[0]))
    return tuple(sorted(alerts, key=lambda alert: -alert.harm))


def _family(case: Case) -> str:
    """Likely errors and broken rules are never listed among harmless cases of their kind."""
    return f"suspect_{case.kind}" if case.is_suspect else _kind(case)


def _kind(case: Case) -> str:
    return f"broken_{case.kind}" if case.is_broken else case.kind


def _named(cases: Sequence[Case]) -> Iterator[tuple[str, Case]]:
    """Ids rest on the kind and a column, so they hold in the next version. A shell takes them."""
    n_seen: Counter[str] = Counter()
    for case in cases:
        names = case.variables[: 2 if case.is_broken and case.kind == "determines" else 1]
        words = (re.sub(r"[^\w.-]+", "_", name).strip("_") for name in names)
        n_seen[name := ":".join([_kind(case), *words])] += 1
        yield name if n_seen[name] == 1 else f"{name}:{n_seen[name]}", case


def _harm(case: Case, target: str | None) -> float:
    least, most = HARM[case.kind]
    harm = least + (most - least) * math.sqrt(min(1, case.share))
    harm += SUSPECT * case.is_suspect + BROKEN * case.is_broken
    ceiling = HARM["leak"][case.kind == "leak"] if harm >= LIKELY_ERROR else LIKELY_ERROR - 0.001
    if case.variables[:1] == (target,) and case.kind not in RELATIONS:
        harm += ON_TARGET
    return min(harm, ceiling)


def _extent(case: Case) -> float:
    """What orders cases of equal harm."""
    if case.kind in ("skew", "many_categories", "outliers"):
        return abs(case.figure or 0)
    return len(case.variables)


def _unexplained(cases: Sequence[Case]) -> list[Case]:
    """Say each thing once, in its most telling form."""
    patterned = {case.variables[0] for case in cases if case.kind == "missing_when"}
    patterned.update(n for case in cases if case.kind == "missing_together" for n in case.variables)
    related = [set(case.variables) for case in cases if case.kind in RELATIONS]
    leaked = [set(case.variables) for case in cases if case.kind == "leak"]
    n_duplicates = sum(case.n_rows for case in cases if case.kind == "duplicate_rows")

    codes = {(c.variables, v.value) for c in cases if c.kind == "suspected_code" for v in c.values}

    def is_explained(case: Case) -> bool:
        match case.kind:
            case "cap" | "heap" | "outliers":
                return any((case.variables, item.value) in codes for item in case.values)
            case "missing":
                return case.variables[0] in patterned
            case "repeated_keys":
                return case.n_rows <= n_duplicates
            case "correlation":
                return any(names >= set(case.variables) for names in related)
            case "duplicate_columns" | "identity" | "one_to_one" | "determines":
                return set(case.variables) in leaked
        return False

    return [case for case in cases if not is_explained(case)]
