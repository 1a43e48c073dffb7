"""Keywords of public functions made from the fields of `Settings`, so each is defined once."""

import dataclasses
import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, get_type_hints

from tablesurvey.flows.settings import Settings

Function = TypeVar("Function", bound=Callable[..., Any])

_FIELDS = {field.name: field for field in dataclasses.fields(Settings)}
_HINTS = get_type_hints(Settings)
_DEFAULTS = dataclasses.asdict(Settings())


def keywords_for(names: Iterable[str]) -> Callable[[Function], Function]:
    """Show these settings in place of a function's `**keywords`, in its signature and its Args.

    Calls are not touched. The function still receives only what the caller gave, so a default
    never overrules survey.toml.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *own, variadic = signature.parameters.values()
        parameters, entries = {parameter.name: parameter for parameter in own}, []
        for name in names:
            added = inspect.Parameter(name, variadic.KEYWORD_ONLY, annotation=_HINTS[name])
            parameters[name] = parameters.get(name, added).replace(default=_DEFAULTS[name])
            entries.append(f"{name}: {_FIELDS[name].metadata['description']}")
        vars(function)["__signature__"] = signature.replace(parameters=[*parameters.values()])
        function.__doc__ = re.sub(
            rf"(\n +)\*\*{variadic.name}: .*",
            lambda found: "".join(found[1] + entry for entry in entries),
            function.__doc__ or "",
        )
        return function

    return decorate
