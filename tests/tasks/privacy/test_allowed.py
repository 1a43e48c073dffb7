"""Nothing reaches a private survey unless someone has decided that it may."""

from dataclasses import dataclass, fields, is_dataclass, make_dataclass
from typing import get_args, get_type_hints

import pytest

import tablesurvey.tasks.changes.results  # noqa: F401  The kinds of Change load on demand.
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.privacy.allowed import ALLOWED, DROPPED, rebuild, type_name


def reachable(hint, found):
    """The dataclasses that a private survey can hold, by name."""
    if isinstance(hint, type) and is_dataclass(hint) and type_name(hint) not in found:
        found[type_name(hint)] = hint
        hints = get_type_hints(hint)
        kept = [f.name for f in fields(hint) if f.name not in DROPPED.get(type_name(hint), {})]
        for inner in [*(hints[name] for name in kept), *hint.__subclasses__()]:
            reachable(inner, found)
    for inner in get_args(hint):
        reachable(inner, found)
    return found


def test_every_field_of_the_findings_is_either_allowed_or_dropped():
    actual = {
        name: sorted(f.name for f in fields(kind)) for name, kind in reachable(Findings, {}).items()
    }
    listed = {
        name: sorted([*kept.split(), *DROPPED.get(name, ())]) for name, kept in ALLOWED.items()
    }
    assert listed == actual, "Decide on each new field in tasks/privacy/allowed.py."


def test_a_field_that_is_on_neither_list_is_left_behind():
    grown = make_dataclass("Pattern", ["shape", "n_rows", ("example", str, "")])
    grown.__module__ = "tablesurvey.tasks.profile.results"
    assert rebuild(grown("A9", 12, "K7")) == grown("A9", 12, "")


@pytest.mark.parametrize("fact", [dataclass(type("Stranger", (), {}))(), {"a": "secret"}])
def test_an_unknown_type_is_refused(fact):
    with pytest.raises(TypeError, match="not on the allow-list"):
        rebuild((fact,))
