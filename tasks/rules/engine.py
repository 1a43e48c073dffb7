"""Describe groups of rows. A group is a union of parts: leaves of the tree, or classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tablesurvey.tasks.rules.bins import Bins
from tablesurvey.tasks.rules.counts import Counts, count
from tablesurvey.tasks.rules.measures import NEARLY_ALL, check_measure
from tablesurvey.tasks.rules.results import GroupDescription, Measure, Rule
from tablesurvey.tasks.rules.search import Effort, Search
from tablesurvey.tasks.rules.space import SearchSpace, lay_out
from tablesurvey.tasks.rules.traits import Medians, rank_traits
from tablesurvey.tasks.rules.weighing import Conditions, Matches, match
from tablesurvey.tasks.sample import Sample
from tablesurvey.tasks.sample_sizes import REPEATED_ROWS
from tablesurvey.tasks.stats.counts import membership, share
from tablesurvey.tasks.table import Table, Value

# The main groups share the starts, so that thirty do not take ten times as long as three. A
# small table gets more of them: there a scan is cheap, and a climb is soon trapped.
N_STARTS, N_STARTS_IF_SMALL = 18, 80
SMALL_CELLS = 25_000
MIN_STARTS, MAX_STARTS = 2, 12
QUICK = Effort(n_starts=1, n_rows=REPEATED_ROWS * 2 // 5)
N_SINGLE_RULES = 3
# A characterising or differentiating rule is shown if it comes this near to its aim, and if the
# other weight is still at least this much.
AIM_SLACK = 0.02
MIN_OTHER_WEIGHT = 0.1


@dataclass(frozen=True)
class GroupSpec:
    """A group to describe. Part -1 is the rows that are in no part."""

    group: int
    parts: tuple[int, ...]
    against: tuple[int, ...]
    is_main: bool = True  # gets a longer search and the further kinds of rule
    name: str = ""
    value: Value | None = None
    parent: int | None = None
    siblings: tuple[int, ...] = ()
    sibling_parts: tuple[int, ...] = ()


@dataclass(frozen=True)
class _Found:
    """A group's rules before they are counted."""

    best: Conditions = ()
    singles: tuple[Conditions, ...] = ()
    characterising: Conditions = ()
    differentiating: Conditions = ()
    parent: Conditions = ()

    def all(self) -> tuple[Conditions, ...]:
        return self.best, *self.singles, self.characterising, self.differentiating, self.parent


def describe(
    table: Table,
    sample: Sample,
    bins: Sequence[Bins],
    labels: np.ndarray,
    requests: Sequence[GroupSpec],
    measure: Measure,
    not_in_rules: str | None = None,
) -> tuple[list[GroupDescription], Counts]:
    """The descriptions, and counts with a column for each part and a last for rows in none."""
    check_measure(measure)
    n_parts = 1 + max(part for request in requests for part in (*request.parts, *request.against))
    space = lay_out(sample, [b for b in bins if b.column.name != not_in_rules])
    sampled = labels[sample.index].astype(np.intp)
    n_starts = N_STARTS if space.codes.size > SMALL_CELLS else N_STARTS_IF_SMALL
    n_starts //= sum(request.is_main for request in requests)
    effort = Effort(min(max(n_starts, MIN_STARTS), MAX_STARTS), REPEATED_ROWS)
    found = [_find(space, sampled, n_parts, request, measure, effort) for request in requests]

    matches = match(table, [c for rules in found for c in rules.all()], labels, n_parts)
    labels = labels % (n_parts + 1)
    counts = count(table, bins, labels, n_parts + 1)
    weights = table.weights()
    records = (
        counts.sizes if weights is None else np.bincount(labels[weights > 0], minlength=n_parts + 1)
    )
    inside, against = [r.parts for r in requests], [r.against for r in requests]
    in_rules = [{condition.column for condition in rules.best} for rules in found]
    traits = rank_traits(counts.merged(inside), counts.merged(against), in_rules)
    medians = Medians(sample, counts.bins)
    groups = []
    for i, request in enumerate(requests):
        rule = matches.rule(found[i].best, request.parts, request.against)
        n_rows = float(counts.sizes[list(request.parts)].sum())
        group = GroupDescription(
            group=request.group,
            value=request.value,
            name=request.name,
            parts=request.parts,
            n_rows=n_rows,
            n_records=int(records[list(request.parts)].sum()),
            share=share(n_rows, float(counts.sizes.sum())),
            traits=tuple(
                medians.add(traits[i], *_masks(sampled, n_parts, request.parts, request.against))
            ),
            rule=rule,
        )
        groups.append(_with_further_rules(group, request, found[i], matches, measure))
    return groups, counts


def _masks(labels: np.ndarray, n_parts: int, *groups: tuple[int, ...]) -> list[np.ndarray]:
    return [members.take(labels) for members in membership(groups, n_parts + 1).T]


def _find(
    space: SearchSpace,
    sampled: np.ndarray,
    n_parts: int,
    request: GroupSpec,
    measure: Measure,
    effort: Effort,
) -> _Found:
    inside, against, siblings = _masks(
        sampled, n_parts, request.parts, request.against, request.sibling_parts
    )
    if not inside.any() or not against.any():
        return _Found()
    search = Search(space, inside, against, effort if request.is_main else QUICK)
    found = _Found(search.best(measure))
    if siblings.any():
        found = replace(found, parent=Search(space, inside, siblings, QUICK).best(measure))
    if not request.is_main:
        return found
    return replace(
        found,
        singles=tuple(search.singles(measure, N_SINGLE_RULES)),
        characterising=search.tilted(measure, "characterising"),
        differentiating=search.tilted(measure, "differentiating"),
    )


def _with_further_rules(
    group: GroupDescription, request: GroupSpec, found: _Found, matches: Matches, measure: Measure
) -> GroupDescription:
    def weigh(conditions: Conditions) -> Rule:
        return matches.rule(conditions, request.parts, request.against)

    singles = sorted(map(weigh, found.singles), key=lambda rule: -getattr(rule, measure))
    wide, sure, best = weigh(found.characterising), weigh(found.differentiating), group.rule
    is_wide = best.t < NEARLY_ALL - AIM_SLACK <= wide.t and wide.d >= MIN_OTHER_WEIGHT
    is_sure = best.d < NEARLY_ALL - AIM_SLACK <= sure.d and sure.t >= MIN_OTHER_WEIGHT
    group = replace(
        group,
        single_rules=tuple(singles),
        characterising=wide if wide.conditions and is_wide else None,
        differentiating=sure if sure.conditions and is_sure else None,
    )
    if request.parent is None:
        return group
    parent_rule = matches.rule(found.parent, request.parts, request.sibling_parts)
    return replace(group, parent=request.parent, siblings=request.siblings, parent_rule=parent_rule)
