"""Number columns that are a sum, difference, product or ratio of others.

Going through the columns in order, one that the earlier ones predict almost without residual is a
candidate. Products are sums of logs. A candidate counts only if it holds cell by cell with plain
coefficients, to within the rounding of the cells.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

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
from tablesurvey.tasks.profile.coded_sample import CodedSample
from tablesurvey.tasks.sample_sizes import ESTIMATE_ROWS, TRIAL_ROWS
from tablesurvey.tasks.stats.counts import as_count
from tablesurvey.tasks.table import Column, Table

# Rows beyond one a column, without which any column is a combination of the others.
SPARE_ROWS = 20
# A few wrong rows spoil a large fit, but one of several small fits is likely to miss them.
N_SMALL_FITS = 8
MAX_SMALL_FIT_COLUMNS = 120
# In a wider table, the columns of an identity must lie within half this distance of each other.
WINDOW = 320
# Shares of a column's variance left unexplained: by a candidate, and by rounding in the fit itself.
MAX_RESIDUAL = 3e-3
SINGULAR = 1e-10
MAX_TERMS = 40
NEGLIGIBLE = 1e-7
# A term is kept if its slope is this many standard errors from zero.
MIN_T = 5
# Trying a candidate is the slow part, and smooth series offer one for every column.
MAX_FAILED = 100
# Tested at a time, so that the temporaries stay in the processor's cache.
CONFIRMED_ROWS = 20_000
# More exceptions are likelier to follow a rule of their own, such as a fee, than to be mistakes.
MAX_MISTAKEN_SHARE = 0.01


def identities(table: Table, coded: CodedSample) -> Iterator[Case]:
    columns = [column for column in coded.columns if column.kind == "number"]
    if len(columns) < 2:
        return
    frame = coded.frame.head(ESTIMATE_ROWS)
    search = _IdentitySearch(
        np.array([frame[column.key].to_numpy() for column in columns], dtype=float)
    )
    search.run()
    for order, formula, errors in search.found:
        # Part of an identity can pass for one, where the term that it lacks is small or rare.
        if not any(set(order) < set(other) for other, _, _ in search.found):
            yield from _confirm(table, [columns[i] for i in order], formula, errors)


@dataclass
class _IdentitySearch:
    values: np.ndarray  # a line a column
    found: list[tuple[list[int], Formula, np.ndarray]] = field(default_factory=list)
    failed: set[tuple[Operation, frozenset[int]]] = field(default_factory=set)

    def run(self) -> None:
        spaces: dict[Operation, np.ndarray] = {"sum": self.values, "product": logs(self.values)}
        rng = np.random.default_rng(0)
        n_lines, n_rows = self.values.shape
        width = max(4, min(WINDOW, n_rows - SPARE_ROWS))
        for operation, space in spaces.items():
            for start in range(0, max(1, n_lines - width // 2), width // 2):
                lines, rows = _complete(np.isfinite(space[start : start + width]))
                lines += start
                for part in _fits(rows, len(lines)):
                    attempt = partial(self._attempt, operation, lines)
                    _find_linear_relations(space[np.ix_(lines, part)], attempt)
                    # Of identities that share columns, the order decides which one shows.
                    lines = rng.permutation(lines)

    def _attempt(
        self, operation: Operation, lines: np.ndarray, terms: np.ndarray, weights: np.ndarray
    ) -> bool:
        """Whether the relation is an identity, new or known."""
        by_place = np.argsort(lines[terms])
        lines, weights = lines[terms][by_place], weights[by_place]
        members = frozenset(lines.tolist())
        if members <= {line for known, _, _ in self.found for line in known}:
            return True  # most likely a known identity in another form
        n_failed = sum(tried == operation for tried, _ in self.failed)
        if (operation, members) in self.failed or n_failed >= MAX_FAILED:
            return False
        cells = self.values[lines][:, np.isfinite(self.values[lines]).all(axis=0)]
        errors = np.array([rounding_error(line) for line in cells])
        stated = plain_formula(operation, weights, cells, errors)
        if stated:
            order, formula = stated
            self.found.append((lines[order].tolist(), formula, errors[order]))
        else:
            self.failed.add((operation, members))
        return stated is not None


def _complete(present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As many lines as leave enough rows with nothing missing, and those rows."""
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
    return [rows[:TRIAL_ROWS], *(rows[k * size : (k + 1) * size] for k in range(n_small))]


def _find_linear_relations(
    values: np.ndarray, attempt: Callable[[np.ndarray, np.ndarray], bool]
) -> None:
    """Call `attempt` with each set of lines whose weighted sum is nearly constant.

    The lines are orthogonalised in turn, as in a Cholesky factorisation. One that completes an
    identity is left out, so that later identities have a single form.
    """
    sizes = np.abs(values).max(axis=1, keepdims=True).clip(1e-308)
    centred = values / sizes
    centred -= centred.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(centred, axis=1, keepdims=True)
    varied = np.flatnonzero(norms[:, 0] > 1e-12)
    unit = centred[varied] / norms[varied]
    log_scales = (np.log(sizes) + np.log(norms.clip(1e-12)))[varied, 0]
    correlations = unit @ unit.T
    factor = np.linalg.cholesky(correlations + SINGULAR * np.eye(len(varied)))
    if factor.diagonal().min(initial=1) ** 2 > MAX_RESIDUAL:
        return
    inverse = np.zeros_like(correlations)  # of the factor, over the independent lines so far
    for j in range(len(varied)):
        projection = inverse[:j, :j] @ correlations[j, :j]
        slopes = projection @ inverse[:j, :j]
        residual = 1 - projection @ projection
        if residual <= MAX_RESIDUAL:
            variances = (inverse[:j, :j] ** 2).sum(axis=0) * max(residual, 1e-13)
            terms = np.flatnonzero(slopes**2 * (values.shape[1] - j) > MIN_T**2 * variances)
            terms, slopes_of_terms = _refit(correlations, terms, j)
            scales = np.exp((log_scales[j] - log_scales[terms]).clip(-300, 300))
            if len(terms) and attempt(varied[[*terms, j]], np.append(slopes_of_terms * scales, -1)):
                continue
        if residual > SINGULAR:
            inverse[j, : j + 1] = np.append(-slopes, 1) / np.sqrt(residual)


def _refit(correlations: np.ndarray, terms: np.ndarray, j: int) -> tuple[np.ndarray, np.ndarray]:
    """The terms that matter and their slopes; none, if they no longer predict line j."""
    if not 0 < len(terms) <= MAX_TERMS:
        return terms[:0], np.empty(0)
    slopes = np.linalg.lstsq(correlations[np.ix_(terms, terms)], correlations[j, terms], 1e-14)[0]
    kept = np.abs(slopes) > NEGLIGIBLE * np.abs(slopes).max()
    kept &= 1 - slopes @ correlations[j, terms] <= MAX_RESIDUAL
    return terms[kept], slopes[kept]


def _confirm(
    table: Table, columns: list[Column], formula: Formula, errors: np.ndarray
) -> Iterator[Case]:
    n_held = n_among = 0.0
    blocks = table.blocks([*columns, table.weight] if table.weight else columns)
    for block in (part for _, whole in blocks for part in whole.iter_slices(CONFIRMED_ROWS)):
        values = np.array([block[column.key].to_numpy() for column in columns], dtype=float)
        present = np.isfinite(values).all(axis=0)
        weights = (
            block[table.weight.key].to_numpy() * table.weight.factor * present
            if table.weight
            else present
        )
        n_among += weights.sum()
        n_held += (weights * holds(formula, values, errors)).sum()
    if n_held >= MIN_HELD_SHARE * n_among:
        names = tuple(column.name for column in columns)
        yield Case(
            "identity",
            names,
            as_count(n_held),
            as_count(n_among),
            formula=replace(formula, rounding=tuple(errors.tolist())),
            is_suspect=bool(0 < n_among - n_held <= MAX_MISTAKEN_SHARE * n_among),
        )
