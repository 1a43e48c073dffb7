"""From a table's sample to the matrix that the map and the clusters are fitted to."""

from tablesurvey.tasks.options.recipes import RECIPES, ColumnRecipe, Recipe
from tablesurvey.tasks.prepare.encoder import CategoryCode, Encoder, NumberCode
from tablesurvey.tasks.prepare.preparing import prepare
from tablesurvey.tasks.prepare.results import Choice, Prepared

__all__ = [
    "RECIPES",
    "CategoryCode",
    "Choice",
    "ColumnRecipe",
    "Encoder",
    "NumberCode",
    "Prepared",
    "Recipe",
    "prepare",
]
