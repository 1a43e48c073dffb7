"""Component planes: each variable across the map, with similar planes side by side."""

from collections.abc import Sequence

import numpy as np

from tablesurvey.tasks.prepare.encoder import CategoryCode, Code, Encoder
from tablesurvey.tasks.som.results import Plane
from tablesurvey.tasks.stats.linkage import average_linkage
from tablesurvey.tasks.table import Column

# More than these are a wall of thumbnails that nobody reads.
MAX_PLANES = 36


def find_planes(
    prototypes: np.ndarray, encoder: Encoder, columns: Sequence[Column]
) -> tuple[Plane, ...]:
    """A plane for each variable. A category shows the value whose share varies most."""
    variances = prototypes.var(axis=0, dtype=np.float64)
    spans, found = encoder.spans, encoder.find(columns)
    strengths = sum_by_variable(variances, encoder)
    shown = np.sort(np.argsort(-strengths, kind="stable")[:MAX_PLANES]).tolist()
    offsets = [int(variances[spans[i]].argmax()) for i in shown]
    encoded = prototypes[:, [spans[i].start + k for i, k in zip(shown, offsets, strict=True)]]
    return tuple(
        _plane(
            found[shown[i]], encoder.codes[shown[i]], offsets[i], prototypes[:, spans[shown[i]]].T
        )
        for i in order_by_similarity(encoded)
    )


def sum_by_variable(by_column: np.ndarray, encoder: Encoder) -> np.ndarray:
    """Add up figures of the matrix's columns, so that a category's indicators count as one."""
    return np.add.reduceat(by_column, [span.start for span in encoder.spans])


def order_by_similarity(planes: np.ndarray) -> tuple[int, ...]:
    """The columns in the leaf order of an average-linkage tree on 1 − |correlation|."""
    centred = planes - planes.mean(axis=0, dtype=np.float64)
    lengths = np.linalg.norm(centred, axis=0)
    unit = centred / np.where(lengths > 0, lengths, 1)
    return average_linkage(1 - np.abs(unit.T @ unit)).members[-1]


def _plane(column: Column, code: Code, offset: int, encoded: np.ndarray) -> Plane:
    """`encoded` has a line for each of the code's matrix columns."""
    if isinstance(code, CategoryCode):
        return Plane(column, code.values[offset], code.decode(encoded[offset]).clip(0, 1))
    with np.errstate(over="ignore"):
        return Plane(column, None, np.nan_to_num(code.decode(encoded)).ravel())
