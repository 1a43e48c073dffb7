"""The self-organising map, and what the paper reads from it.

`train_map` is in `batch_som`, since a survey does without MiniSom's import.
"""

from tablesurvey.tasks.som.results import MapView
from tablesurvey.tasks.som.training import FittedMap, fit_map

__all__ = ["FittedMap", "MapView", "fit_map"]
