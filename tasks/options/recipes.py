"""The named ways to turn columns into distances, and the user's changes to them."""

from dataclasses import dataclass, field
from typing import Literal, get_args

Base = Literal["auto", "standard", "range", "robust", "log", "logistic", "rank"]


@dataclass(frozen=True)
class ColumnRecipe:
    """What the user asks for one column. What is left unset follows the base recipe."""

    transform: Base | None = None
    weight: float | None = None  # multiplies the column's values; 0 leaves it out
    clip: tuple[float, float] | None = None  # lowest and highest value, in the column's units
    impute: bool | int | float | str | None = None  # "median", "mean", "mode" or a value


@dataclass(frozen=True)
class Recipe:
    base: Base = "auto"
    columns: dict[str, ColumnRecipe] = field(default_factory=dict)
    leave_out: tuple[str, ...] = ()


RECIPES: dict[str, Recipe] = {base: Recipe(base) for base in get_args(Base)}
