"""The one description engine: bins, counts, relevance, traits and rules for any groups of rows."""

from tablesurvey.tasks.rules.bins import MIN_GROUP, Bins, Value, bin_columns
from tablesurvey.tasks.rules.classes import find_classes
from tablesurvey.tasks.rules.conditions import Condition, Missing, OneOf, Range
from tablesurvey.tasks.rules.counts import Counts, count
from tablesurvey.tasks.rules.groups import Classes, Groups
from tablesurvey.tasks.rules.relevance import Relevance, measure_relevance, rank_variables
from tablesurvey.tasks.rules.results import (
    CrossTable,
    Description,
    Distribution,
    GroupDescription,
    Measure,
    Rule,
    Trait,
)
from tablesurvey.tasks.rules.steps import (
    contrast,
    cross,
    describe_classes,
    describe_clusters,
    groups_to_describe,
)

__all__ = [
    "MIN_GROUP",
    "Bins",
    "Classes",
    "Condition",
    "Counts",
    "CrossTable",
    "Description",
    "Distribution",
    "GroupDescription",
    "Groups",
    "Measure",
    "Missing",
    "OneOf",
    "Range",
    "Relevance",
    "Rule",
    "Trait",
    "Value",
    "bin_columns",
    "contrast",
    "count",
    "cross",
    "describe_classes",
    "describe_clusters",
    "find_classes",
    "groups_to_describe",
    "measure_relevance",
    "rank_variables",
]
