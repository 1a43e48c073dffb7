"""Nothing reaches a private survey unless its field says that it may."""

from dataclasses import dataclass, fields, is_dataclass
from typing import Annotated, get_args, get_type_hints

import pytest

import tablesurvey.tasks.drift.results  # noqa: F401  The kinds of Change load on demand.
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.privacy.policy import keep_public
from tablesurvey.tasks.visibility import Public, Withheld, visibility


def reachable(hint, found):
    """The dataclasses that a private survey can hold."""
    if isinstance(hint, type) and is_dataclass(hint) and hint not in found:
        found.add(hint)
        hints = get_type_hints(hint)
        for inner in [*(hints[name] for name in visibility(hint)[0]), *hint.__subclasses__()]:
            reachable(inner, found)
    for inner in get_args(hint):
        reachable(inner, found)
    return found


def test_every_field_of_the_findings_is_either_public_or_withheld():
    kinds = reachable(Findings, set())
    assert {"Case", "UnitChange", "TreeNode"} <= {kind.__name__ for kind in kinds}
    undeclared = [
        f"{kind.__name__}.{field.name}"
        for kind in kinds
        for field in fields(kind)
        if not any(field.name in declared for declared in visibility(kind))
    ]
    assert undeclared == []


@dataclass
class Fact:
    shape: Public[str]
    longest: Annotated[int, Withheld(0)]
    example: str = ""


def test_only_public_fields_are_kept():
    assert keep_public((Fact("A9", 12, "K7"),)) == (Fact("A9", 0, ""),)


@pytest.mark.parametrize("fact", [dataclass(type("Stranger", (), {}))(), {"a": "secret"}])
def test_a_type_that_declares_nothing_is_refused(fact):
    with pytest.raises(TypeError, match="declares nothing"):
        keep_public((fact,))
