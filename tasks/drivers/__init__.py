"""What goes with a high or low target: subgroups, each variable's strength, and effect curves."""

from tablesurvey.tasks.drivers.exclusions import find_exclusions
from tablesurvey.tasks.drivers.finding import find_drivers
from tablesurvey.tasks.drivers.results import (
    Driver,
    Drivers,
    EffectCurve,
    Estimate,
    Exclusions,
    Outcome,
    Subgroup,
)

__all__ = [
    "Driver",
    "Drivers",
    "EffectCurve",
    "Estimate",
    "Exclusions",
    "Outcome",
    "Subgroup",
    "find_drivers",
    "find_exclusions",
]
