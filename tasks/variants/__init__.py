"""The clusters of several preprocessings, side by side."""

from tablesurvey.tasks.variants.comparing import compare_variants
from tablesurvey.tasks.variants.outcome import VariantOutcome, gather_variant
from tablesurvey.tasks.variants.results import VariantComparison

__all__ = ["VariantComparison", "VariantOutcome", "compare_variants", "gather_variant"]
