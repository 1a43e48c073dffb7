"""Every setting, defined once: a key of survey.toml, a Python keyword and an option."""

import dataclasses
import os
import typing
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeVar

import msgspec

from tablesurvey.tasks.options import described
from tablesurvey.tasks.options.concepts import ConceptOptions
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.options.recipes import RECIPES, Recipe
from tablesurvey.tasks.outcomes import InputError, unknown
from tablesurvey.tasks.visibility import Public

T = TypeVar("T")

# These say where and how a survey runs. They change nothing in it, and no report shows them.
MACHINERY = ("name", "quarto", "download_quarto", "dask", "password_secret", "cache_mb")


# The settings of reading, and those of concept description.
READING = tuple(field.name for field in dataclasses.fields(ReadOptions))
CONCEPTS = tuple(field.name for field in dataclasses.fields(ConceptOptions))


@dataclass(frozen=True, kw_only=True)
class Settings(ConceptOptions, ReadOptions):
    """What to survey, and how. Every setting may be left alone."""

    # Prefect validates a flow's parameters with Pydantic, which would skip a misspelt one.
    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}

    name: Public[str | None] = described(
        None, "The dataset's name, by default the file's stem. New content makes a new version."
    )
    target: Public[str | None] = described(
        None, "The outcome whose drivers to find. It stays out of the clustering.", metavar="COL"
    )
    keep_leaks: Public[bool] = described(
        False, "Explain the target also by the columns that seem to give it away."
    )
    weight: Public[str | None] = described(
        None, "A column that says how many rows each row counts as.", metavar="COL"
    )
    ignore: Public[tuple[str, ...]] = described(
        (), "A column to drop from the survey.", metavar="COL"
    )
    leave_out: Public[tuple[str, ...]] = described(
        (), "A column that may describe the clusters but not shape them.", metavar="COL"
    )
    where: str | None = described(
        None, "Survey only the rows that meet this SQL condition.", metavar="SQL"
    )
    time: Public[str | None] = described(
        None, "The column that dates each row; by default the main date or year.", metavar="COL"
    )
    per: Public[str | None] = described(
        None, "Survey one row for each value of this ID, summing up its rows.", metavar="COL"
    )
    variants: Public[tuple[str, ...]] = described(
        ("auto", "standard", "rank"),
        f"The variants to compare, of {', '.join(RECIPES)} and your own. Each turns the columns "
        "into distances in its own way. The first leads.",
        metavar="A,B,...",
        separator=",",
    )
    recipes: dict[str, Recipe] = described({}, "Your own variants, by name.", option=False)
    clusters: Public[int | None] = described(
        None, "The number of clusters; by default it is found."
    )
    method: Public[Literal["density", "paper"]] = described(
        "density", "How clusters are found: by dips in density, or as Vesanto and Hollmén did."
    )
    cluster_names: dict[str, str] = described(
        {}, "Your own names for clusters, by id. Later versions keep them.", option=False
    )
    measure: Public[Literal["s1", "s2", "s3"]] = described(
        "s2", "What rules maximise: s1 accuracy, s2 coverage times precision, s3 overlap."
    )
    baseline: Public[str | None] = described(
        None,
        "The version to compare with, such as v1; by default the last sound one.",
        metavar="VERSION",
    )
    checks: tuple[str, ...] = described(
        (), "An SQL condition that each row must meet, or else it is an alarm.", metavar="SQL"
    )
    dismiss: tuple[str, ...] = described((), "The id of an alert to leave out.", metavar="ID")
    private: Public[bool] = described(
        False, "Show no row, identifier, free text, extreme value or group of under 10 rows."
    )
    pdf: bool = described(False, "Also write the report as a PDF.")
    quarto: str | None = described(
        None, "The Quarto program; by default the one on PATH.", metavar="PATH"
    )
    download_quarto: bool = described(
        True, "Whether Quarto may be installed into the user's cache when there is none."
    )
    dask: str | None = described(
        None, "A Dask scheduler to send the tasks to, such as tcp://host:8786.", metavar="ADDRESS"
    )
    password_secret: str | None = described(
        None, "The Prefect Secret block that holds the database's password.", metavar="BLOCK"
    )
    cache_mb: int = described(
        1000, "The megabytes that the workspace's cache may hold after a run with Prefect."
    )

    def check(self) -> None:
        """Refuse settings that no table could make right."""
        self.check_thresholds()
        if not self.variants or len(set(self.variants)) < len(self.variants):
            raise InputError("variants must name at least one variant, and none twice.")
        for name in self.variants:
            self.recipe(name)
        if self.clusters is not None and self.clusters < 2:
            raise InputError(f"clusters must be 2 or more, not {self.clusters}.")
        if self.cache_mb < 0:
            raise InputError("cache_mb cannot be negative.")
        for role in ("target", "weight", "time", "per"):
            if getattr(self, role) in self.ignore:
                raise InputError(f"The {role} {getattr(self, role)!r} cannot also be ignored.")
        if self.per is not None and self.per in (self.target, self.weight):
            raise InputError(f"{self.per!r} names the entities, so it cannot be target or weight.")
        if self.target is not None and self.target == self.weight:
            raise InputError(f"{self.target!r} cannot be both the target and the weight.")

    def recipe(self, variant: str) -> Recipe:
        known = RECIPES | self.recipes
        if variant not in known:
            raise unknown("variant", variant, known)
        return known[variant]

    def part(self, options: type[T]) -> T:
        """The settings of one stage, so that its cache key depends on no other."""
        names = [entry.name for entry in dataclasses.fields(typing.cast(Any, options))]
        return options(**{name: getattr(self, name) for name in names})

    def chosen(self) -> dict[str, Any]:
        """The settings that shape the survey and differ from their defaults, as plain values."""
        given, defaults = msgspec.to_builtins(self), msgspec.to_builtins(Settings())
        return {k: v for k, v in given.items() if v != defaults[k] and k not in MACHINERY}


def make_settings(values: Mapping[str, object]) -> Settings:
    """Settings from what a user typed. A misspelt name or a wrong type is an error."""
    try:
        settings = msgspec.convert(_tidy(dict(values), Settings), Settings, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        raise InputError(f"The setting {place.rstrip('`')} is not valid: {problem}.") from None
    settings.check()
    return settings


def check_names(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise unknown("setting", name, known)


def _tidy(value: Any, hint: Any) -> Any:
    """Check names at every depth, and allow one value for a list, or a number or path for text."""
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if dataclasses.is_dataclass(hint) and isinstance(value, dict):
        hints = typing.get_type_hints(hint)
        check_names(value, [entry.name for entry in dataclasses.fields(hint)])
        return {name: _tidy(v, hints[name]) for name, v in value.items() if v is not None}
    if origin is dict and isinstance(value, dict):
        return {name: _tidy(item, inner[1]) for name, item in value.items()}
    if origin is tuple:
        items = value if isinstance(value, list | tuple | set) else [value]
        return [_tidy(item, inner[0]) for item in items]
    if hint in (str, str | None) and (
        isinstance(value, os.PathLike) or type(value) in (int, float)
    ):
        return str(value)
    return value
