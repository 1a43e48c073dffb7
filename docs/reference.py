"""Write reference.md from the docstrings: `uv run python docs/reference.py`."""

import dataclasses
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import tablesurvey
from tablesurvey import concepts
from tablesurvey.flows.settings import CONCEPTS, READING, Settings
from tablesurvey.sklearn import SurveyClustering
from tablesurvey.tasks.som.batch_som import BatchSom

PAGE = Path(__file__).with_suffix(".md")
OPENING = """\
# Reference

<!-- Made from the docstrings by docs/reference.py. Edit those, and run it. -->

Every function, class and setting. [Python](python.md) shows how they fit together. The examples
run in a clone, after `import tablesurvey` and `from tablesurvey import *`. Those of a class go on
from one another."""
SETTINGS_OPENING = """\
## Settings

Each is a key of `survey.toml`, a keyword of `survey` and, with dashes for underscores, an option of
`tablesurvey run`. `dask` and `cache_mb` act only on runs with Prefect, and so are no keywords.
Where the default is a list, give one value or a list, or repeat the option."""

FIELDS = {field.name: field for field in dataclasses.fields(Settings)}
GROUPS = {
    "Survey settings": [name for name in FIELDS if name not in (*READING, *CONCEPTS)],
    "Reading settings": list(READING),
    "Concept settings": list(CONCEPTS),
}
FIRST = ["survey", "open_survey", "read_table", "compare", "accept", "Survey"]
PARTS: dict[str, list[Any]] = {
    "Surveys": [getattr(tablesurvey, name) for name in FIRST],
    "Concept description": [
        getattr(concepts, name) for name in sorted(concepts.__all__, key=str.islower, reverse=True)
    ],
    "The map and scikit-learn": [tablesurvey.train_map, BatchSom, SurveyClustering],
    "Errors": [tablesurvey.InputError, tablesurvey.SourceUnavailable],
}


def page() -> str:
    contents = [
        f"- **{title}:** " + ", ".join(link(f"`{item.__name__}`") for item in items)
        for title, items in PARTS.items()
    ]
    contents.append("- **Settings:** " + ", ".join(map(link, GROUPS)))
    blocks = [OPENING, "\n".join(contents)]
    for title, items in PARTS.items():
        blocks.append(f"## {title}")
        for item in items:
            blocks += describe(item, item.__name__, "###")
            for name, member in members(item):
                blocks += describe(member, f"{item.__name__}.{name}", "####")
    blocks.append(SETTINGS_OPENING)
    for title, names in GROUPS.items():
        rows = ["| Setting | Default | Meaning |", "|---|---|---|", *map(setting_row, names)]
        blocks += [f"### {title}", "\n".join(rows)]
    return "\n\n".join(blocks) + "\n"


def link(heading: str) -> str:
    """Headings that differ only in case, as `survey` and `Survey` do, get numbered anchors."""
    names = [f"`{item.__name__}`" for items in PARTS.values() for item in items]
    twins = [name for name in names if name.lower() == heading.lower()]
    suffix = "-1" if heading in twins[1:] else ""
    return f"[{heading}](#{heading.strip('`').lower().replace(' ', '-')}{suffix})"


def members(item: Any) -> Iterator[tuple[str, Any]]:
    """The public methods and properties that a class itself defines."""
    for name, member in vars(item).items() if inspect.isclass(item) else ():
        is_property = isinstance(member, property | cached_property)
        if not name.startswith("_") and (is_property or inspect.isfunction(member)):
            yield name, member


def describe(item: Any, name: str, level: str) -> Iterator[str]:
    """A heading, the call, and each section of a docstring in Google's style."""
    yield f"{level} `{name}`"
    prose, *sections = re.split(r"\n\n(\w+):\n", inspect.cleandoc(item.__doc__))
    found = dict(zip(sections[::2], map(textwrap.dedent, sections[1::2]), strict=True))
    arguments = entries(found.get("Args", ""))
    settings = [key for key, text in arguments.items() if text == description(key)]
    if inspect.isfunction(item) or arguments:
        yield f"```py\n{call(item, name, settings)}\n```"
    elif inspect.isclass(item) and issubclass(item, Exception):
        prose += f" It is a subclass of `{item.__base__.__name__}`."
    yield prose
    for title, text in found.items():
        if title == "Examples":
            yield f"```pycon\n{text}\n```"
        elif title == "Returns":
            yield f"**Returns:** {' '.join(text.split())}"
        else:
            lines = [f"- `{k}`: {v}" for k, v in entries(text).items() if k not in settings]
            if title == "Args" and settings:
                lines.append(f"- Settings: {list_settings(settings)}")
            yield f"**{title}:**\n\n" + "\n".join(lines)


def entries(section: str) -> dict[str, str]:
    found = re.findall(r"^([*\w]+): (.*(?:\n .*)*)", section, re.M)
    return {name: " ".join(text.split()) for name, text in found}


def description(name: str) -> str | None:
    return FIELDS[name].metadata["description"] if name in FIELDS else None


def call(item: Any, name: str, settings: list[str]) -> str:
    """The signature without its types, and with `**settings` for those that are only keywords."""
    given = [p for p in inspect.signature(item).parameters.values() if p.name != "self"]
    own = [p for p in given if p.name not in settings or p.kind != p.KEYWORD_ONLY]
    shown = [p.replace(annotation=p.empty) for p in own]
    if len(own) < len(given):
        shown.append(inspect.Parameter("settings", inspect.Parameter.VAR_KEYWORD))
    owner = item.__module__ if item is SurveyClustering else "tablesurvey"
    prefix = "" if "." in name else f"{owner}."
    return f"{prefix}{name}{inspect.Signature(shown)}"


def list_settings(names: list[str]) -> str:
    """Each group's settings by name or, where that is shorter, by those that are left out."""
    parts = []
    for title, group in GROUPS.items():
        taken, left = ([f"`{n}`" for n in group if (n in names) == side] for side in (True, False))
        if len(taken) > len(left):
            parts.append(f"all {link(title.lower())}" + f" but {', '.join(left)}" * bool(left))
        elif taken:
            parts.append(f"{', '.join(taken)} of the {link(title.lower())}")
    return "; ".join(parts) + "."


def setting_row(name: str) -> str:
    default, text = getattr(Settings(), name), description(name)
    shown = "" if default is None else f"`{list(default) if type(default) is tuple else default!r}`"
    no_option = "" if FIELDS[name].metadata.get("option", True) else " It has no option."
    return f"| `{name}` | {shown} | {text}{no_option} |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
