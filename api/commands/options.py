"""Command-line options made from the fields of a settings dataclass, so each is defined once."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]

workspace_option = click.option(
    "--workspace",
    type=click.Path(file_okay=False, path_type=Path),
    default="surveys",
    envvar="TABLESURVEY_WORKSPACE",
    show_default=True,
    help="The folder that holds stored surveys, the cache and Prefect's history.",
)
config_option = click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A file of settings. Options overrule it.  [default: survey.toml, if there is one]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")


def options_for(settings: type, *, skip: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Add an option for each field. The command receives only those that the user gave."""
    hints = typing.get_type_hints(settings)
    fields = [
        field
        for field in dataclasses.fields(settings)
        if field.name not in skip and field.metadata.get("option", True)
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def given_only(**values: object) -> object:
            unset = [field.name for field in fields if values[field.name] is None]
            return command(**{name: value for name, value in values.items() if name not in unset})

        for field in reversed(fields):
            _option(field, hints[field.name])(given_only)
        return given_only

    return decorate


def _option(field: dataclasses.Field[Any], hint: Any) -> Callable[[Command], Command]:
    flag = "--" + field.name.replace("_", "-")
    if typing.get_origin(hint) in (types.UnionType, typing.Union):
        hint = typing.get_args(hint)[0]
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    details: dict[str, Any] = {"metavar": field.metadata.get("metavar")}
    if hint is bool:
        flag = f"{flag}/--no-{flag[2:]}"
    elif origin is dict:
        many = typing.get_origin(inner[1]) in (tuple, list)
        details.update(multiple=True, callback=functools.partial(_pairs, many=many))
        details["metavar"] = details["metavar"] or "COLUMN=VALUE"
    elif origin in (tuple, list):
        separator = field.metadata.get("separator")
        details.update(multiple=True, callback=functools.partial(_items, separator=separator))
    elif origin is typing.Literal:
        details["type"] = click.Choice(inner)
    elif hint in (int, float):
        details["type"] = hint
    return click.option(
        flag, field.name, default=None, help=field.metadata["description"], **details
    )


def _items(
    _: click.Context, __: click.Parameter, given: tuple[str, ...], separator: str | None
) -> list[str] | None:
    if separator:
        given = tuple(item.strip() for text in given for item in text.split(separator))
    return list(given) or None


def _pairs(
    _: click.Context, __: click.Parameter, given: tuple[str, ...], many: bool
) -> dict[str, Any] | None:
    pairs: dict[str, Any] = {}
    for text in given:
        key, equals, value = text.rpartition("=")
        if not equals:
            raise click.BadParameter(f"Write {text!r} as NAME=VALUE.")
        pairs[key] = [*pairs.get(key, []), value] if many else value
    return pairs or None
