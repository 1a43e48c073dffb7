"""Number columns that are a sum, difference, product or ratio of others.

Going through the columns in order, one that the earlier ones predict almost without residue is a
candidate. Products are sums of logs. A candidate counts only if it holds cell by cell with plain
coefficients, to within the rounding of the cells.
"""

from collections.abc import Iterator

import numpy as np

from tablesurvey.tasks.profile.alerts.formulas import (
    MIN_HELD_SHARE,
    Operation,
    holds,
    logs,
    plain_formula,
    rounding_error,
)
from tablesurvey.tasks.profile.alerts.results import Case, Formula
from tablesurvey.tasks.profile.cells import tidy
from tablesurvey.tasks.profile.coded import Coded
from tablesurvey.tasks.table import Column, Table

MAX_FIT_ROWS = 1_000
# Rows beyond one a column, without which any column is a combination of the others.
SPARE_ROWS = 20
# A few wrong rows spoil a large fit, but one of several small fits is likely to miss them.
N_SMALL_FITS = 8
MAX_SMALL_FIT_COLUMNS = 120
# In a wider table, the columns of an identity must lie within half this distance of each other.
WINDOW = 320
# Shares of a column's variance left unexplained: by a candidate, and by rounding in the fit itself.
MAX_RESIDUE = 3e-3
SINGULAR = 1e-10
MAX_TERMS = 40
# A term is kept if its slope is this many standard errors from zero.
MIN_T = 5
# Trying a candidate is the slow part, and smooth series offer one for every column.
MAX_TRIED = 150


def identities(table: Table, coded: Coded) -> Iterator[Case]:
    columns = [column for column in coded.columns if column.kind == "number"]
    if len(columns) < 2:
        return
    frame = coded.frame.head(4 * MAX_FIT_ROWS)
    values = np.array([frame[column.key].to_numpy() for column in columns], dtype=float)
    found: dict[frozenset[int], tuple[list[int], Formula, np.ndarray]] = {}
    tried: set[tuple[Operation, frozenset[int]]] = set()
    for operation, lines, weights in _candidates(values):
        members = frozenset(lines.tolist())
        if (operation, members) in tried or any(_overlap(members, other) for other in found):
            continue
        if len(tried) - len(found) >= MAX_TRIED:
            break
        cells = values[lines][:, np.isfinite(values[lines]).all(axis=0)]
        errors = np.array([rounding_error(line) for line in cells])
        tried.add((operation, members))
        if stated := plain_formula(operation, weights, cells, errors):
            order, formula = stated
            found[members] = (lines[order].tolist(), formula, errors[order])
    for order, formula, errors in found.values():
        yield from _confirm(table, [columns[i] for i in order], formula, errors)


def _overlap(members: frozenset[int], other: frozenset[int]) -> bool:
    return members <= other or other <= members


def _candidates(values: np.ndarray) -> Iterator[tuple[Operation, np.ndarray, np.ndarray]]:
    """Lines of `values`, with weights under which they add up to a constant."""
    spaces: dict[Operation, np.ndarray] = {"sum": values, "product": logs(values)}
    width = max(4, min(WINDOW, values.shape[1] - SPARE_ROWS))
    for operation, space in spaces.items():
        for start in range(0, max(1, len(values) - width // 2), width // 2):
            lines, rows = _complete(np.isfinite(space[start : start + width]))
            lines += start
            for part in _fits(rows, len(lines)):
                for terms, weights in _relations(space[np.ix_(lines, part)]):
                    yield operation, lines[terms], weights


def _complete(present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As many lines as leave enough rows without a gap, and those rows."""
    rows = np.ones(present.shape[1], dtype=bool)
    lines: list[int] = []
    for i in np.argsort(-present.sum(axis=1), kind="stable").tolist():
        if np.count_nonzero(rows & present[i]) > len(lines) + SPARE_ROWS:
            rows &= present[i]
            lines.append(i)
    return np.sort(np.array(lines, dtype=int)), np.flatnonzero(rows)


def _fits(rows: np.ndarray, n_lines: int) -> list[np.ndarray]:
    if n_lines < 2:
        return []
    size = n_lines + SPARE_ROWS
    n_small = min(N_SMALL_FITS, len(rows) // size) if n_lines <= MAX_SMALL_FIT_COLUMNS else 0
    return [rows[:MAX_FIT_ROWS], *(rows[k * size : (k + 1) * size] for k in range(n_small))]


def _relations(values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Orthogonalise the lines in turn, as a Cholesky factorisation does, and note the dependent."""
    sizes = np.abs(values).max(axis=1, keepdims=True).clip(1e-308)
    centred = values / sizes
    centred -= centred.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(centred, axis=1, keepdims=True)
    varied = np.flatnonzero(norms[:, 0] > 1e-12)
    unit = centred[varied] / norms[varied]
    log_scales = (np.log(sizes) + np.log(norms.clip(1e-12)))[varied, 0]
    correlations = unit @ unit.T
    factor = np.linalg.cholesky(correlations + SINGULAR * np.eye(len(varied)))
    if factor.diagonal().min(initial=1) ** 2 > MAX_RESIDUE:
        return
    inverse = np.zeros_like(correlations)  # of the factor, over the independent lines so far
    for j in range(len(varied)):
        projection = inverse[:j, :j] @ correlations[j, :j]
        slopes = projection @ inverse[:j, :j]
        residue = 1 - projection @ projection
        if residue <= MAX_RESIDUE:
            variances = (inverse[:j, :j] ** 2).sum(axis=0) * max(residue, 1e-13)
            terms = np.flatnonzero(slopes**2 * (values.shape[1] - j) > MIN_T**2 * variances)
            if 0 < len(terms) <= MAX_TERMS:
                refitted = np.linalg.solve(
                    correlations[np.ix_(terms, terms)], correlations[j, terms]
                )
                if 1 - refitted @ correlations[j, terms] <= MAX_RESIDUE and refitted.all():
                    scales = np.exp((log_scales[j] - log_scales[terms]).clip(-300, 300))
                    yield varied[[*terms, j]], np.append(refitted * scales, -1)
                    continue
        if residue > SINGULAR:
            inverse[j, : j + 1] = np.append(-slopes, 1) / np.sqrt(residue)


def _confirm(
    table: Table, columns: list[Column], formula: Formula, errors: np.ndarray
) -> Iterator[Case]:
    n_held = n_among = 0.0
    for _, block in table.blocks([*columns, table.weight] if table.weight else columns):
        values = np.array([block[column.key].to_numpy() for column in columns], dtype=float)
        present = np.isfinite(values).all(axis=0)
        weights = block[table.weight.key].to_numpy() * present if table.weight else present
        n_among += weights.sum()
        n_held += (weights * holds(formula, values, errors)).sum()
    if n_held >= MIN_HELD_SHARE * n_among:
        names = tuple(column.name for column in columns)
        yield Case("identity", names, tidy(n_held), tidy(n_among), formula=formula)
