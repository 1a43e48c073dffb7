"""A series as trend, season and level shifts with AR(1) errors, chosen by penalised likelihood.

Terms are added greedily and then eliminated backwards. Steps compete with bends in the trend and
with harmonics, so a steady climb or a season is never cut into a staircase.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

# The chance that a table with no break, trend or cycle is said to have one, over all its series.
FALSE_ALARMS = 0.03
# Shorter series tell neither their autocorrelation nor a step from noise.
MIN_VALUES = 16
MIN_SEGMENT = 4
MAX_TERMS = 12
# A curve is mimicked by a few steps at most.
MAX_MIMICS = 3
# What the search for a date adds to Bonferroni's bar, in deviance: a constant, a multiple of the
# log of the length, and one of the autocorrelation. Set by simulation to give FALSE_ALARMS.
SEARCH_PENALTIES = (2.8, 0.3, 4.0)
WAVE_PENALTY = 8.0
# Degrees of the polynomials that curve the trend. They cost less than the step that mimics them.
CURVES, CURVE_PENALTIES = ((2,), (3,), (4, 5)), (8.0, 10.0, 15.0)
MIN_YEARS = 0.95  # that count as one
MIN_YEARLY_SHARE = 0.4
# A term that earns this share of its penalty is tried, since two may only pay together.
TRIAL_SHARE = 0.5
# Elimination stops when the cost is this far above the best.
HOPELESS = 15
# Spikes are clipped this many standard deviations from the median of so many values around them.
MAX_DEVIATION, WINDOW = 3.5, 7
AUTOCORRELATIONS = np.array([*np.arange(0, 0.91, 0.05), 0.93, 0.96, 0.99])
POWERS = AUTOCORRELATIONS[:, None] ** np.arange(3)
# A shift is dated so as to be within three values of the truth, and if possible on it.
NEARNESS = np.array([0.85, 0.9, 0.95, 1, 0.95, 0.9, 0.85])
# Groups of yearly harmonics after the first. Only two years show the finer ones.
HARMONICS = ((2,), (3, 4), (5, 6), (7, 8, 9, 10, 11, 12))


class Term(NamedTuple):
    kind: Literal["step", "bend", "curve", "year", "wave"]
    place: int = 0  # the first value after a step or bend; a group in HARMONICS or CURVES


@dataclass(frozen=True)
class Calendar:
    """What is known of a series' periods."""

    years: np.ndarray  # when each lies, in years
    per_year: float  # how many a year has
    phases: tuple[np.ndarray, ...] = ()  # each one's place in the short cycles, such as its weekday

    def take(self, kept: np.ndarray) -> "Calendar":
        return Calendar(self.years[kept], self.per_year, tuple(p[kept] for p in self.phases))

    @property
    def span(self) -> float:
        return float(self.years[-1] - self.years[0]) + 1 / self.per_year

    @property
    def repeats(self) -> bool:
        """Whether the year comes round twice."""
        return self.span >= 2 * MIN_YEARS


def critical_gain(n_series: int) -> float:
    """The deviance that a term chosen beforehand must gain in one of so many series."""
    return float(special.chdtri(1, FALSE_ALARMS / 3 / n_series))


class Regression:
    """The fitted model of one series, whose values are all known and not all equal."""

    def __init__(
        self, values: np.ndarray, calendar: Calendar, n_series: int, least_noise: float = 0.0
    ) -> None:
        """`least_noise` is a share of the level, below which a change is not worth finding."""
        self.calendar, self.n, self.n_series = calendar, len(values), n_series
        self.offset = _log_offset(values)
        y = values if self.offset is None else np.log(values + self.offset)
        self.centre, self.scale = float(np.mean(y)), float(np.std(y))
        floor = least_noise * (abs(self.centre) if self.offset is None else 1) / self.scale
        self.floor = self.n * max(floor, 1e-3) ** 2
        self.t = (calendar.years - calendar.years[0]) / np.ptp(calendar.years)
        self.y = (y - self.centre) / self.scale
        self.searched = self.n >= MIN_VALUES
        # Any series of a year or more may be seasonal, and a faint season would pass for steps.
        seasonal = self.searched and calendar.span > 0.75 and calendar.per_year >= 4
        annual = list(_waves(calendar.years[:, None]).T) if seasonal else []
        self.n_annual = len(annual)
        self.base = np.column_stack([np.ones(self.n), self.t - 0.5, *annual, *self._short_cycles()])
        self.blocks: dict[Term, np.ndarray] = {}
        self.fits: dict[frozenset[Term], tuple[float, float]] = {}
        self.costs: dict[frozenset[Term], float] = {}
        self.places: dict[tuple[frozenset[Term], float], list[Term]] = {}
        self.shapes: dict[Term, np.ndarray] = {}  # of the steps and bends that were tried
        self.terms: list[Term] = []
        if self.searched:
            self.y = self._without_spikes()
            self.blocks = self._blocks()
            self.terms = self._date(self._select())
        design = self._design(self.terms)
        phi = self._fit(self.terms)[1]
        white = _whiten(design, phi)
        self.covariance = np.linalg.pinv(white.T @ white, hermitian=True)
        self.coefficients = self.covariance @ white.T @ _whiten(self.y, phi)
        errors = _whiten(self.y - design @ self.coefficients, phi)
        self.freedom = max(1, self.n - design.shape[1])
        variance = (errors @ errors + self.floor) / self.freedom
        self.covariance *= variance
        self.noise = math.sqrt(variance) * self.scale

    def steps(self) -> list[tuple[int, float]]:
        """Each shift's first value, and its size for `shifted`."""
        steps = sorted(term for term in self.terms if term.kind == "step")
        return [
            (s.place, float(self._part([s])[-1] @ self.coefficients) * self.scale) for s in steps
        ]

    def step_at(self, place: int) -> float | None:
        """The size of a shift where another series has one, if this one has it too."""
        taken = [0, self.n, *(term.place for term in self.terms if term.kind == "step")]
        if not self.searched or min(abs(place - other) for other in taken) < MIN_SEGMENT:
            return None
        terms = [*self.terms, Term("step", place)]
        deviance, phi = self._fit(terms)
        if self._fit(self.terms)[0] - deviance < critical_gain(self.n_series):
            return None
        fitted = np.linalg.lstsq(_whiten(self._design(terms), phi), _whiten(self.y, phi))[0]
        return float(fitted[-1]) * self.scale

    def shifted(self, level: float, size: float) -> float:
        if self.offset is None:
            return level + size
        return max(0.0, (level + self.offset) * math.exp(size) - self.offset)

    def trend(self, n_values: int) -> float | None:
        """How far the trend rises from the first so many values to the last, if beyond chance."""
        part = self._part([t for t in self.terms if t.kind in ("bend", "curve")])
        part[:, 1] = self.t
        contrast = part[-n_values:].mean(axis=0) - part[:n_values].mean(axis=0)
        rise, error = contrast @ self.coefficients, math.sqrt(contrast @ self.covariance @ contrast)
        bar = -special.stdtrit(self.freedom, FALSE_ALARMS / 6 / self.n_series)
        return float(rise) * self.scale if abs(rise) > bar * error else None

    def is_yearly(self) -> bool:
        """Whether there is a yearly cycle beyond chance.

        Within two years any slow wander has some yearly shape, so that must also be much of it.
        """
        annual = slice(2, 2 + self.n_annual)
        part = self._part([term for term in self.terms if term.kind == "year"])
        part[:, annual] = self.base[:, annual]
        if not len(used := np.flatnonzero(part.any(axis=0))):
            return False
        own, covariance = self.coefficients[used], self.covariance[np.ix_(used, used)]
        # Harmonics that were chosen for their fit are judged among all that were on offer.
        offered = sum(block.shape[1] for term, block in self.blocks.items() if term.kind == "year")
        freedom = self.n_annual + offered * (len(used) > self.n_annual)
        bar = freedom * special.fdtri(freedom, self.freedom, 1 - FALSE_ALARMS / 3 / self.n_series)
        if own @ np.linalg.pinv(covariance) @ own < bar:
            return False
        alone = self.base[:, [0, *range(annual.start, annual.stop)]]
        errors = self.y - alone @ np.linalg.lstsq(alone, self.y)[0]
        return self.calendar.repeats or bool(errors.var() < (1 - MIN_YEARLY_SHARE) * self.y.var())

    def level(self) -> np.ndarray:
        """The fitted values without the short cycles, in the series' own units."""
        design = self._part([term for term in self.terms if term.kind != "wave"])
        design[:, : 2 + self.n_annual] = self.base[:, : 2 + self.n_annual]
        fitted = design @ self.coefficients * self.scale + self.centre
        return fitted if self.offset is None else np.exp(fitted) - self.offset

    def _short_cycles(self) -> list[np.ndarray]:
        """Centred indicators, so that the other terms hold the mean level."""
        usable = (p for p in self.calendar.phases if self.n >= 3 * len(np.unique(p)))
        return [(p == k) - np.mean(p == k) for p in usable for k in np.unique(p)[1:]]

    def _without_spikes(self) -> np.ndarray:
        """A Hampel filter, which leaves steps and cycles as they are."""
        season, calendar = np.zeros(self.n), self.calendar
        cycles = list(calendar.phases)
        if calendar.per_year in (4, 12) and calendar.span >= 3:
            cycles.append(np.floor(calendar.years % 1 * calendar.per_year + 1e-6))
        for places in cycles:
            kinds = np.unique(places)
            apart = self.y - season - _running_median(self.y - season, len(kinds) | 1)
            if self.n >= 3 * len(kinds):
                for kind in kinds:
                    season[places == kind] += np.median(apart[places == kind])
        usual = _running_median(self.y - season, WINDOW) + season
        reach = MAX_DEVIATION * np.abs(np.diff(self.y - season)).mean() * math.sqrt(math.pi) / 2
        return usual + (self.y - usual).clip(-reach, reach)

    def _blocks(self) -> dict[Term, np.ndarray]:
        span, per_year = self.calendar.span, self.calendar.per_year
        polynomials = np.polynomial.legendre.legvander(2 * self.t - 1, max(CURVES[-1]))
        blocks = {Term("curve", i): polynomials[:, list(group)] for i, group in enumerate(CURVES)}
        harmonics = HARMONICS[: None if self.calendar.repeats else 1] if self.n_annual else ()
        for place, group in enumerate(harmonics):
            if fitting := [k for k in group if 2 * k <= per_year]:
                blocks[Term("year", place)] = _waves(np.outer(self.calendar.years, fitting))
        # The strongest cycle of any other length, from the periodogram of the differences.
        errors = self.y - self.base @ np.linalg.lstsq(self.base, self.y)[0]
        steps = np.rint(self.t * (span * per_year - 1)).astype(int)
        even = np.interp(np.arange(steps[-1] + 1), steps, errors)
        power = np.abs(np.fft.rfft(even[1:] - 0.7 * even[:-1], 8 * len(even)))
        turns = (24 + np.argmax(power[24:])) / 8 / len(even)  # it comes round three times or more
        if min(abs(turns * per_year - k) for k in range(1, 7)) * span > 0.5 or not harmonics:
            blocks[Term("wave")] = _waves(turns * steps[:, None])
        return blocks

    def _penalty(self, term: Term, phi: float, terms: Sequence[Term]) -> float:
        if term.kind == "wave":
            return 2 * math.log(self.n) + WAVE_PENALTY
        if term.kind == "year" and self.calendar.repeats:
            return math.log(self.n) + 2 * self.blocks[term].shape[1]
        if term.kind == "curve":
            # A trend that is known to curve is seldom just a parabola, so Akaike's price will do.
            curved = term.place and Term("curve", term.place - 1) in terms
            return 2.0 * len(CURVES[term.place]) if curved else CURVE_PENALTIES[term.place]
        # A bend can mimic a step, so it costs as much, and the better fit decides.
        least, by_length, by_phi = SEARCH_PENALTIES
        search = least + by_length * math.log(self.n) + by_phi * phi
        return 2 * math.log(self.n_series / FALSE_ALARMS) + search

    def _columns(self, term: Term) -> np.ndarray:
        if term.kind not in ("step", "bend"):
            return self.blocks[term]
        if term not in self.shapes:
            bend = np.maximum(self.t - self.t[term.place - 1], 0)[:, None]
            self.shapes[term] = bend if term.kind == "bend" else np.sign(bend)
        return self.shapes[term]

    def _design(self, terms: Sequence[Term]) -> np.ndarray:
        return np.hstack([self.base, *map(self._columns, terms)])

    def _part(self, chosen: Sequence[Term]) -> np.ndarray:
        """The model's design with zeros for the base and for all other terms."""
        columns = (self._columns(term) * (term in chosen) for term in self.terms)
        return np.hstack([np.zeros_like(self.base), *columns])

    def _fit(self, terms: Sequence[Term]) -> tuple[float, float]:
        """The deviance, restricted to what the base leaves, at the likeliest autocorrelation."""
        if (known := frozenset(terms)) not in self.fits:
            self._fit_all([terms])
        return self.fits[known]

    def _fit_all(self, models: Sequence[Sequence[Term]]) -> None:
        """Fit models that differ in a few terms, with one factorisation of the shared ones."""
        if not (models := [terms for terms in models if frozenset(terms) not in self.fits]):
            return
        shared = [term for term in models[0] if all(term in terms for terms in models)]
        varied = list(dict.fromkeys(t for terms in models for t in terms if t not in shared))
        z = np.hstack([self.base, *map(self._columns, (*shared, *varied)), self.y[:, None]])
        phi, n_base = AUTOCORRELATIONS[: None if self.searched else 1], self.base.shape[1]
        whole, lagged = z.T @ z, z[1:].T @ z[:-1]
        inner = whole - z[[0, -1]].T @ z[[0, -1]]
        ridge = np.diag([1e-8] * (z.shape[1] - 1) + [self.floor])
        parts = np.array([whole + ridge, -lagged - lagged.T, inner]).reshape(3, -1)
        grams = (POWERS[: len(phi)] @ parts).reshape(-1, *whole.shape)
        factors = np.linalg.cholesky(grams)
        logs = 2 * np.log(np.diagonal(factors, axis1=1, axis2=2)[:, :n_base]).sum(axis=1)
        logs -= np.log(1 - phi**2)
        # What the shared columns leave of the others: their Schur complement.
        owners = [term for term in varied for _ in range(self._columns(term).shape[1])]
        last = factors[:, -1 - len(owners) :, -1 - len(owners) :]
        left = last @ last.transpose(0, 2, 1)
        for terms in models:
            own = np.array([*(i for i, term in enumerate(owners) if term in terms), -1])
            spread = np.linalg.cholesky(left[:, own[:, None], own])[:, -1, -1]
            deviances = 2 * (self.n - n_base) * np.log(spread) + logs
            best = deviances.argmin()
            self.fits[frozenset(terms)] = float(deviances[best]), float(phi[best])

    def _cheapest(self, models: list[list[Term]]) -> list[Term]:
        self._fit_all(models)
        return min(models, key=self._cost)

    def _cost(self, terms: Sequence[Term]) -> float:
        if (known := frozenset(terms)) not in self.costs:
            deviance, phi = self._fit(terms)
            self.costs[known] = deviance + sum(self._penalty(term, phi, terms) for term in terms)
        return self.costs[known]

    def _scan(self, terms: Sequence[Term], phi: float) -> dict[str, np.ndarray]:
        """The deviance that a step or a bend would gain at each place, from cumulative sums."""
        basis = np.linalg.qr(_whiten(self._design(terms), phi))[0]
        errors = _whiten(self.y, phi)
        errors -= basis @ (basis.T @ errors)
        # Filtered backwards, these can be multiplied by candidates that are not whitened.
        back = np.column_stack([basis, errors])
        back[:-1] -= phi * back[1:]
        knots, n_after = np.roll(self.t, 1), self.n - np.arange(self.n)
        slopes, offsets = self.t - phi * knots, (1 - phi) * knots
        sums = _from_end(back)
        candidates = {
            "step": (sums, 1 + (1 - phi) ** 2 * (n_after - 1)),
            "bend": (
                _from_end(back * self.t[:, None]) - knots[:, None] * sums,
                _from_end(slopes**2) - 2 * offsets * _from_end(slopes) + offsets**2 * n_after,
            ),
        }
        gains = {}
        for kind, (products, norms) in candidates.items():
            left = np.maximum(norms - np.square(products[:, :-1]).sum(axis=1), 1e-9)
            explained = np.square(products[:, -1]) / left / (errors @ errors + self.floor)
            gains[kind] = -(self.n - self.base.shape[1]) * np.log1p(-explained.clip(max=1 - 1e-12))
            for place in (0, self.n, *(term.place for term in terms if term.kind == kind)):
                gains[kind][max(0, place - MIN_SEGMENT + 1) : place + MIN_SEGMENT] = -np.inf
        return gains

    def _best_places(self, terms: Sequence[Term], phi: float) -> list[Term]:
        if (known := (frozenset(terms), phi)) not in self.places:
            gains = self._scan(terms, phi)
            found = (
                Term("step", int(gains["step"].argmax())),
                Term("bend", int(gains["bend"].argmax())),
            )
            self.places[known] = [t for t in found if np.isfinite(gains[t.kind][t.place])]
        return self.places[known]

    def _select(self) -> list[Term]:
        """Steps that came early may keep out a curve, so the search starts again from curves."""
        found = self._eliminate(self._relocate(self._add_greedily([])))
        if not 0 < sum(term.kind == "step" for term in found) <= MAX_MIMICS:
            return found
        smooth = self._add_greedily([], steps=False)
        return min(
            found, self._eliminate(self._relocate(self._add_greedily(smooth))), key=self._cost
        )

    def _add_greedily(self, terms: list[Term], steps: bool = True) -> list[Term]:
        while len(terms) < MAX_TERMS:
            deviance, phi = self._fit(terms)
            room = self.n // 2 - self._design(terms).shape[1]
            longer = [
                [*terms, term]
                for term in (*self._best_places(terms, phi), *self.blocks)
                if term not in terms
                and (steps or term.kind != "step")
                and self._columns(term).shape[1] <= room
            ]
            self._fit_all(longer)
            worth = [
                model
                for model in longer
                if deviance - self._fit(model)[0]
                > TRIAL_SHARE * self._penalty(model[-1], phi, terms)
            ]
            if not worth:
                break
            terms = self._cheapest(worth)
        return terms

    def _relocate(self, terms: list[Term]) -> list[Term]:
        """Each step or bend in its best place and kind, given the terms that came later."""
        for term in [term for term in terms if term.kind in ("step", "bend")]:
            others = [other for other in terms if other != term]
            rivals = [term, *self._best_places(others, self._fit(terms)[1])]
            terms = self._cheapest([[*others, rival] for rival in rivals])
        return terms

    def _date(self, terms: list[Term]) -> list[Term]:
        """Each step where its posterior is densest, which errs less than its likeliest place."""
        phi = self._fit(terms)[1]
        for term in [term for term in terms if term.kind == "step"]:
            terms = [other for other in terms if other != term]
            gains = self._scan(terms, phi)["step"]
            near = np.convolve(np.exp((gains - gains.max()) / 2), NEARNESS, "same")
            terms.append(Term("step", int(np.where(np.isfinite(gains), near, 0).argmax())))
        return terms

    def _eliminate(self, terms: list[Term]) -> list[Term]:
        path = [terms]
        while path[-1] and self._cost(path[-1]) < min(map(self._cost, path)) + HOPELESS:
            fewer = [[other for other in path[-1] if other != term] for term in path[-1]]
            path.append(self._cheapest(fewer))
        best = min(reversed(path), key=self._cost)
        return best if best == terms else self._eliminate(self._relocate(best))


def _log_offset(values: np.ndarray) -> float | None:
    """What to add before taking logs, if they suit the differences better by Box and Cox's rule."""
    if values.min() < 0:
        return None
    offset = 0.0 if values.min() > 0 else float(values.mean()) / 4
    logs = np.log(values + offset)
    is_better = np.std(np.diff(logs)) * np.exp(logs.mean()) < 0.97 * np.std(np.diff(values))
    return offset if is_better else None


def _whiten(columns: np.ndarray, phi: float) -> np.ndarray:
    """The Prais-Winsten transformation."""
    return np.concatenate([columns[:1] * math.sqrt(1 - phi**2), columns[1:] - phi * columns[:-1]])


def _from_end(columns: np.ndarray) -> np.ndarray:
    return np.cumsum(columns[::-1], axis=0)[::-1]


def _waves(turns: np.ndarray) -> np.ndarray:
    waves = np.hstack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])
    return waves[:, waves.std(axis=0) > 1e-3]


def _running_median(values: np.ndarray, width: int) -> np.ndarray:
    windows = sliding_window_view(np.pad(values, width // 2, "reflect"), width)
    return np.sort(windows, axis=1)[:, width // 2]
