"""Explain an unfamiliar table: its faults, the groups its rows form, and what changed."""

from importlib import import_module
from typing import TYPE_CHECKING

from tablesurvey.flows.tuning import loading

if TYPE_CHECKING:
    from tablesurvey.comparing import accept, compare
    from tablesurvey.concepts import (
        characterise,
        compare_classes,
        concept_hierarchies,
        cube,
        decision_tree,
        mine,
    )
    from tablesurvey.results import Survey
    from tablesurvey.surveying import open_survey, read_table, survey
    from tablesurvey.tasks.outcomes import InputError, SourceUnavailable
    from tablesurvey.tasks.som.batch_som import train_map

# Each name is imported on first use, which keeps `import tablesurvey` and --help quick.
_HOMES = {
    "InputError": "tasks.outcomes",
    "SourceUnavailable": "tasks.outcomes",
    "Survey": "results",
    "train_map": "tasks.som.batch_som",
    **dict.fromkeys(("accept", "compare"), "comparing"),
    **dict.fromkeys(("open_survey", "read_table", "survey"), "surveying"),
    **dict.fromkeys(("characterise", "compare_classes", "concept_hierarchies"), "concepts"),
    **dict.fromkeys(("cube", "decision_tree", "mine"), "concepts"),
}

__all__ = [
    "InputError",
    "SourceUnavailable",
    "Survey",
    "accept",
    "characterise",
    "compare",
    "compare_classes",
    "concept_hierarchies",
    "cube",
    "decision_tree",
    "mine",
    "open_survey",
    "read_table",
    "survey",
    "train_map",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with loading():
        globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
