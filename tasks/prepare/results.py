"""A table's rows as points, and why each column counts as it does."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tablesurvey.tasks.prepare.encoder import Encoder
from tablesurvey.tasks.visibility import Public

Reason = Literal[
    # Why a column is left out.
    "asked",  # the target, or the user's wish
    "kind",  # text, identifiers, dates and nested values have no useful distance
    "constant",
    "mostly_missing",
    "many_categories",
    "label",  # whole numbers that name things, so that near values mean nothing
    "unrelated",  # unimodal, and independent of every other column
    # Why it enters as it does.
    "recipe",  # the named recipe treats every column alike
    "custom",  # the user's own recipe names it
    "plain",
    "skewed",
    "outliers",
    "few_values",
    "circular",
    "category",
]


@dataclass(frozen=True)
class Choice:
    """What became of one column."""

    name: Public[str]
    # A recipe's name, "asinh", "circle" or "indicators"; None for a column left out.
    transform: Public[str | None]
    weight: Public[float]  # 1 is a full column, 0 one left out
    reason: Public[Reason]
    # Columns that say nearly the same, and share one weight with it.
    copies: Public[tuple[str, ...]] = ()


@dataclass(frozen=True)
class Quantisation:
    """The empty stretches that a column leaves in the matrix only because it is discrete."""

    step: float  # between neighbouring values; 0 for a continuous column
    few_values: bool
    family: int  # shared with its copies


@dataclass(frozen=True)
class Prepared:
    matrix: np.ndarray  # float32, NaN for missing; row i is row i of the sample, for its head
    rest: np.ndarray  # the sample's other rows, which are labelled but not fitted to
    independent: np.ndarray  # positions in the sample, less those of duplicates
    encoder: Encoder  # `encoder.spans` says which columns of the matrix a column fills
    choices: tuple[Choice, ...]  # one for each column of the sample, in its order
    quantisation: tuple[Quantisation, ...]  # one for each code
