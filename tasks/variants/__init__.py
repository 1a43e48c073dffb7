"""The clusters of several variants, side by side."""

from tablesurvey.tasks.variants.comparing import compare_variants
from tablesurvey.tasks.variants.matching import Clustered, gather_variant
from tablesurvey.tasks.variants.results import VariantComparison

__all__ = ["Clustered", "VariantComparison", "compare_variants", "gather_variant"]
