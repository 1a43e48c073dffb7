"""Strings that are too varied to follow one by one: changes of case, padding and length."""

from tablesurvey.tasks.drift.pairs import SURE_Z, ColumnPair, Context
from tablesurvey.tasks.drift.results import Reformatted
from tablesurvey.tasks.stats.significance import g_test

MIN_STYLE_ROWS = 10


def find_format_change(pair: ColumnPair, _: Context) -> Reformatted | None:
    """A change of case, padding or length in nearly all strings of a varied column."""
    old, new = pair.old.column.style, pair.new.column.style
    n_old, n_new = (min(side.n, side.column.n_distinct) for side in (pair.old, pair.new))
    if not old or not new or min(n_old, n_new) < MIN_STYLE_ROWS or pair.calendar:
        return None

    def rose(before: float, after: float) -> bool:
        return after - before >= 0.7 and g_test(before, n_old, after, n_new) >= SURE_Z

    lengths = (old.mean_length, new.mean_length)
    if rose(new.lower_share, old.lower_share) and new.upper_share > 0.7:
        return Reformatted("alarm", pair.names, "upper", *lengths)
    if rose(new.upper_share, old.upper_share) and new.lower_share > 0.7:
        return Reformatted("alarm", pair.names, "lower", *lengths)
    if rose(min(old.upper_share, old.lower_share), min(new.upper_share, new.lower_share)):
        return Reformatted("alarm", pair.names, "mixed", *lengths)
    if rose(old.padded_share, new.padded_share):
        return Reformatted("alarm", pair.names, "padded", *lengths)
    if min(n_old, n_new) >= 10 * MIN_STYLE_ROWS and max(lengths) >= 2 * min(lengths):
        longer = new.mean_length > old.mean_length
        return Reformatted("note", pair.names, "longer" if longer else "shorter", *lengths)
    return None


def find_format_alarm(pair: ColumnPair, context: Context) -> Reformatted | None:
    """Where the digest lists only some values, a recode would tell only part of the change."""
    found = find_format_change(pair, context) if pair.old.unlisted_share else None
    return found if found and found.severity == "alarm" else None
