"""The one description engine: bins, counts, relevance, traits and rules for any groups of rows."""

from tablesurvey.tasks.rules.bins import MIN_GROUP, Bins, bin_columns
from tablesurvey.tasks.rules.classes import NO_TARGET, Classes, Groups, find_classes
from tablesurvey.tasks.rules.conditions import Condition, Missing, OneOf, Range
from tablesurvey.tasks.rules.counts import Counts, count, rank_variables
from tablesurvey.tasks.rules.describing import (
    contrast,
    cross,
    describe_classes,
    describe_clusters,
)
from tablesurvey.tasks.rules.results import (
    CrossTable,
    DecisionList,
    Description,
    GroupDescription,
    GroupHistogram,
    GroupMeans,
    Measure,
    Relevance,
    Restatement,
    Rule,
    Trait,
)

__all__ = [
    "MIN_GROUP",
    "NO_TARGET",
    "Bins",
    "Classes",
    "Condition",
    "Counts",
    "CrossTable",
    "DecisionList",
    "Description",
    "GroupDescription",
    "GroupHistogram",
    "GroupMeans",
    "Groups",
    "Measure",
    "Missing",
    "OneOf",
    "Range",
    "Relevance",
    "Restatement",
    "Rule",
    "Trait",
    "bin_columns",
    "contrast",
    "count",
    "cross",
    "describe_classes",
    "describe_clusters",
    "find_classes",
    "rank_variables",
]
