"""Concept description: hierarchies, attribute-oriented induction and class comparison."""

from tablesurvey.tasks.concepts.results import Concepts
from tablesurvey.tasks.options.concepts import ConceptOptions

__all__ = ["ConceptOptions", "Concepts"]
