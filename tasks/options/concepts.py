"""The settings of concept description."""

from dataclasses import dataclass
from typing import Literal

from tablesurvey.tasks.options import described
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.visibility import Public

RelevanceMeasure = Literal["information_gain", "gain_ratio", "gini", "chi_square", "uncertainty"]


@dataclass(frozen=True, kw_only=True)
class ConceptOptions:
    hierarchies: str | None = described(
        None, "A TOML file of concept hierarchies; others are automatic.", metavar="FILE"
    )
    # The top of the textbook's range of 2 to 8, which leaves room for any 3-4-5 partition.
    attribute_threshold: Public[int] = described(
        8, "T: the most values that an attribute may keep."
    )
    attribute_thresholds: Public[dict[str, int]] = described(
        {}, "T for one attribute.", metavar="COL=N"
    )
    # The months of a year are still told apart.
    analytical_threshold: Public[int] = described(
        12, "U: the most values an attribute has when its relevance counts."
    )
    analytical_thresholds: Public[dict[str, int]] = described(
        {}, "U for one attribute.", metavar="COL=N"
    )
    relevance_threshold: Public[float | None] = described(
        None, "R: attributes whose relevance is below it are removed."
    )
    relevance_measure: Public[RelevanceMeasure] = described(
        "information_gain", "The measure that ranks attributes, and that R applies to."
    )
    # A table that fits on one screen.
    relation_threshold: Public[int] = described(
        20, "The most tuples that a generalised relation may have."
    )
    aggregates: Public[tuple[str, ...]] = described(
        (),
        "Figures for each cell, as sum:COLUMN, or with mean, median, min, max or distinct.",
        metavar="F:COL",
    )

    def check_thresholds(self) -> None:
        thresholds = {
            "attribute_threshold": [self.attribute_threshold, *self.attribute_thresholds.values()],
            "analytical_threshold": [
                self.analytical_threshold,
                *self.analytical_thresholds.values(),
            ],
            "relation_threshold": [self.relation_threshold],
        }
        for name, values in thresholds.items():
            for value in values:
                if not isinstance(value, int) or value < 1:
                    raise InputError(f"{name} must be a whole number from 1 up, not {value!r}.")
        if self.relevance_threshold is not None and not self.relevance_threshold >= 0:
            raise InputError(
                f"relevance_threshold must be 0 or more, not {self.relevance_threshold!r}."
            )

    def attribute_limit(self, attribute: str) -> int:
        """T for one attribute."""
        return self.attribute_thresholds.get(attribute, self.attribute_threshold)

    def analytical_limit(self, attribute: str) -> int:
        """U for one attribute. Raising T raises it too, unless the attribute has its own."""
        default = max(self.analytical_threshold, self.attribute_limit(attribute))
        return self.analytical_thresholds.get(attribute, default)
