"""Concept description in Python: characterise and compare classes, and explore the cube."""

from tablesurvey.concepts.cubes import Cube
from tablesurvey.concepts.descriptions import ClassDescription, ConceptRule
from tablesurvey.concepts.functions import (
    characterise,
    compare_classes,
    concept_hierarchies,
    cube,
    decision_tree,
    mine,
)
from tablesurvey.concepts.views import ConceptHierarchies, CrosstabView, DecisionTree

__all__ = [
    "ClassDescription",
    "ConceptHierarchies",
    "ConceptRule",
    "CrosstabView",
    "Cube",
    "DecisionTree",
    "characterise",
    "compare_classes",
    "concept_hierarchies",
    "cube",
    "decision_tree",
    "mine",
]
