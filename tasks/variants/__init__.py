"""The clusters of several preprocessings, side by side."""

from tablesurvey.tasks.variants.results import VariantComparison

__all__ = ["VariantComparison"]
