"""The columns that are set aside: those that give the target away, and copies of others."""

from collections.abc import Sequence

from tablesurvey.tasks.drivers.results import Exclusions
from tablesurvey.tasks.profile import Alert, Associations, Profile

# Two numbers whose ranks agree this well are one measurement, as minutes and their charge are.
MIN_COPY_CORRELATION = 0.99
# A copy is also missing about as often, or it would tell something of its own.
MAX_MISSING_DIFFERENCE = 0.01


def find_exclusions(
    profile: Profile,
    associations: Associations,
    alerts: Sequence[Alert],
    target: str | None,
    keep_leaks: bool = False,
) -> Exclusions:
    """Of columns that copy each other, the first in the table stands for all."""
    if target is None:
        return Exclusions()
    cases = [case for alert in alerts for case in alert.cases]
    leaked = {name for case in cases if case.kind == "leak" for name in case.variables}
    missing = {c.name: c.missing_share for c in profile.columns if c.name != target}
    leaks = () if keep_leaks else tuple(name for name in missing if name in leaked)

    alike = [c.variables for c in cases if c.kind in ("duplicate_columns", "one_to_one")]
    alike += [
        pair.variables
        for pair in associations.pairs
        if pair.measure == "rank correlation" and pair.strength >= MIN_COPY_CORRELATION
    ]
    places = {name: place for place, name in enumerate(missing) if name not in leaks}
    sets = [sorted(places.keys() & names, key=places.__getitem__) for names in alike]
    originals: dict[str, str] = {}
    for first, *others in sorted(filter(None, sets), key=lambda names: places[names[0]]):
        for other in others if first not in originals else ():
            if abs(missing[first] - missing[other]) <= MAX_MISSING_DIFFERENCE:
                originals.setdefault(other, first)
    return Exclusions(leaks, tuple(originals.items()))
