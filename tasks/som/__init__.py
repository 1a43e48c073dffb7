"""The self-organising map, and what the paper reads from it."""

from tablesurvey.tasks.som.batch_som import BatchSom, train_map
from tablesurvey.tasks.som.fitting import FittedMap, fit_map

__all__ = ["BatchSom", "FittedMap", "fit_map", "train_map"]
