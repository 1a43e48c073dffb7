"""The settings as keywords of the public functions.

Type checkers and editors read the classes below, which say what a caller may give. Each default
and description is written once, in `Settings`, and `with_keywords` copies it into `help()`.
"""

import dataclasses
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, TypeVar, get_args

from tablesurvey.flows.config import PathLike
from tablesurvey.flows.settings import Settings
from tablesurvey.tasks.options.concepts import RelevanceMeasure

Function = TypeVar("Function", bound=Callable[..., Any])
Names = str | Sequence[str]
Values = str | float | Sequence[str | float]

_FIELDS = {field.name: field for field in dataclasses.fields(Settings)}
_DEFAULTS = dataclasses.asdict(Settings())


class _Parsing(TypedDict, total=False):
    types: Mapping[str, str]
    missing: Values
    not_missing: Values
    date_order: Literal["day", "month", "year"] | None
    decimal: Literal["point", "comma"] | None
    separator: str | None
    encoding: str | None
    skip_rows: int | None
    header_rows: int | None
    footer_rows: int | None
    long_rows: Literal["keep", "drop"] | None
    sheet: str | int | None
    table: str | None
    newest: bool


class _Rows(TypedDict, total=False):
    weight: str | None
    ignore: Names
    where: str | None


class _Levels(TypedDict, total=False):
    hierarchies: PathLike | None


class _Thresholds(TypedDict, total=False):
    attribute_threshold: int
    attribute_thresholds: Mapping[str, int]
    analytical_threshold: int
    analytical_thresholds: Mapping[str, int]
    relevance_threshold: float | None
    relevance_measure: RelevanceMeasure


class _Concepts(_Levels, _Thresholds, total=False):
    relation_threshold: int
    aggregates: Names


class _Analysis(TypedDict, total=False):
    name: str | None
    keep_leaks: bool
    leave_out: Names
    where: str | None
    time: str | None
    per: str | None
    recipes: Mapping[str, Mapping[str, Any]]
    clusters: int | None
    method: Literal["density", "paper"]
    cluster_names: Mapping[str, str]
    measure: Literal["s1", "s2", "s3"]
    baseline: str | int | None
    checks: Names
    dismiss: Names
    private: bool
    pdf: bool
    quarto: PathLike | None
    download_quarto: bool
    password_secret: str | None


class ReadingKeywords(_Parsing, total=False):
    query: str | None


class TableKeywords(_Rows, ReadingKeywords, total=False):
    per: str | None
    time: str | None
    target: str | None


class SurveyKeywords(_Analysis, _Concepts, ReadingKeywords):
    """All but those that `survey` also takes by position."""


class CompareKeywords(SurveyKeywords, total=False):
    target: str | None
    weight: str | None
    ignore: Names
    variants: Names | None


class HierarchyKeywords(_Levels, _Rows, ReadingKeywords):
    pass


class CubeKeywords(HierarchyKeywords, total=False):
    aggregates: Names


class TreeKeywords(_Thresholds, HierarchyKeywords):
    pass


class MiningKeywords(_Concepts, _Rows, _Parsing):
    """All of `ConceptKeywords` but `query`, which is the DMQL there."""


class ConceptKeywords(MiningKeywords, ReadingKeywords):
    pass


def with_keywords(function: Function) -> Function:
    """Spell out a function's `**keywords: Unpack[...]` in its signature and its Args.

    A named parameter that the Args leave out is a setting too, and is described with them. Calls
    are not touched: the function still receives only what the caller gave, so a default never
    overrules survey.toml.
    """
    signature, text = inspect.signature(function), function.__doc__ or ""
    *own, variadic = signature.parameters.values()
    parameters, entries = {parameter.name: parameter for parameter in own}, []
    for name, hint in get_args(variadic.annotation)[0].__annotations__.items():
        parameters[name] = inspect.Parameter(name, variadic.KEYWORD_ONLY, annotation=hint)
    for name in parameters:
        if name in _FIELDS and not re.search(rf"^ +{name}: ", text, re.M):
            parameters[name] = parameters[name].replace(default=_DEFAULTS[name])
            entries.append(f"{name}: {_FIELDS[name].metadata['description']}")
    vars(function)["__signature__"] = signature.replace(parameters=[*parameters.values()])
    function.__doc__ = re.sub(
        rf"(\n +)\*\*{variadic.name}: .*(\1 .*)*",
        lambda found: "".join(found[1] + entry for entry in entries),
        text,
    )
    return function
