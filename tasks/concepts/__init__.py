"""Concept description: hierarchies, attribute-oriented induction and class comparison."""

from tablesurvey.tasks.concepts.hierarchies import Hierarchies, build_hierarchies
from tablesurvey.tasks.concepts.hierarchy_file import GivenHierarchies, read_hierarchies
from tablesurvey.tasks.concepts.induction import describe_concepts
from tablesurvey.tasks.concepts.results import Concepts
from tablesurvey.tasks.options.concepts import ConceptOptions

__all__ = [
    "ConceptOptions",
    "Concepts",
    "GivenHierarchies",
    "Hierarchies",
    "build_hierarchies",
    "describe_concepts",
    "read_hierarchies",
]
