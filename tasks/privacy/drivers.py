"""What is left of a target's drivers."""

from dataclasses import replace

from tablesurvey.tasks.drivers import Drivers, EffectCurve, Estimate
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.privacy.groups import may_state
from tablesurvey.tasks.privacy.policy import Policy
from tablesurvey.tasks.rules import MIN_GROUP


def screen_drivers(drivers: Drivers, policy: Policy) -> Drivers | Skipped:
    """A subgroup is kept whole or not at all, as a rule is. Means are winsorised already."""
    if not all(_is_large(outcome.base) for outcome in drivers.outcomes):
        return Skipped(f"The drivers are withheld: fewer than {MIN_GROUP} rows have a target.")
    subgroups = (
        subgroup
        for subgroup in drivers.subgroups
        if _is_large(subgroup.estimate) and all(may_state(c, policy) for c in subgroup.conditions)
    )
    variables = (
        replace(driver, curve=driver.curve and _curve(driver.curve, drivers.is_numeric, policy))
        for driver in drivers.variables
    )
    return replace(drivers, subgroups=tuple(subgroups), variables=tuple(variables))


def _is_large(estimate: Estimate) -> bool:
    return min(estimate.n_rows, estimate.n_records) >= MIN_GROUP


def _curve(curve: EffectCurve, is_numeric: bool, policy: Policy) -> EffectCurve | None:
    def may_show(point: Estimate) -> bool:
        # A rate and its rows give two counts, which the histograms leave out if they are small.
        shares = [1] if is_numeric else [point.value, 1 - point.value]
        counts = (share * point.n_rows for share in shares)
        return _is_large(point) and all(n < 1e-9 or policy.is_many(n + 1e-9) for n in counts)

    # One class's hidden count would follow from the others', so a bin goes for all of them.
    shown = [all(p and may_show(p) for p in points) for points in zip(*curve.points, strict=True)]
    lines = (
        tuple(point if kept else None for point, kept in zip(line, shown, strict=True))
        for line in curve.points
    )
    return replace(curve, points=tuple(lines)) if sum(shown) > 1 else None
