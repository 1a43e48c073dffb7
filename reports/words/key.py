"""What a row is: the table's key, the IDs that repeat, and the roll-up to entities."""

import math
import shlex

from tablesurvey.reports.text import Text, code, count, join, names, number, say
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.ingest.names import words
from tablesurvey.tasks.table import RollUp

# Columns make a grid worth describing if rows fill this share of their combinations.
LEAST_FILLED = 0.5
# Names that have a plain plural. Others are counted as "values of" the column.
_NOUNS = frozenset(
    """account branch category city company country county customer date day district employee
    firm hour item month patient period plant product quarter region school sensor site species
    state station store student subject team unit user wave week year""".split()  # noqa: SIM905
)
_SHORT = {"hr": "hour", "yr": "year", "mo": "month", "mnth": "month", "wk": "week"}


def key_text(findings: Findings) -> Text:
    """`one row per state and year: 48 states by 7 years, none missing`, or nothing."""
    key, n_rows = findings.profile.key, findings.extent.n_rows
    if rolled := findings.extent.roll_up:
        source = f", rolled up from {count(rolled.n_rows - rolled.n_unnamed, 'row')}"
        return say("one row per ", code(rolled.features[0].name), source)
    if key is None:
        return Text()
    if key.n_repeats:
        repeats = f" but for {count(key.n_repeats, 'repeat')}"
        return say("one row per ", names(key.variables), repeats)
    n_cells = math.prod(key.n_values)
    if len(key.variables) == 1 or n_rows < LEAST_FILLED * n_cells:
        return say("one row per ", names(key.variables))
    grid = join(map(_so_many, key.n_values, key.variables), " by ")
    absent = "none" if n_cells == n_rows else count(n_cells - n_rows, "combination")
    return say("one row per ", names(key.variables), ": ", grid, f", {absent} missing")


def _so_many(n: int, name: str) -> Text:
    noun = " ".join(_SHORT.get(word, word) for word in words(name) if word != "id")
    if noun not in _NOUNS:
        return say(f"{count(n)} values of ", code(name))
    if noun.endswith("y") and noun != "day":
        return say(count(n, noun, noun[:-1] + "ies"))
    return say(count(n, noun, {"branch": "branches", "species": noun}.get(noun)))


def repeated_id_text(findings: Findings) -> Text:
    """With the command that surveys the entities, or nothing if no ID repeats."""
    if not (found := findings.profile.repeated_id):
        return Text()
    column = findings.profile.column(found.variable)
    each = number(column.n_present / found.n_values)
    return say(
        code(found.variable),
        f" repeats: its {count(found.n_values)} values have {each} rows each on average. ",
        "To survey one row for each, run ",
        code(f"tablesurvey run SOURCE --per {shlex.quote(found.variable)}"),
        ".",
    )


def roll_up_text(rolled: RollUp, filtered: bool) -> Text:
    per = code(rolled.features[0].name)
    sentences: list[str | Text] = [
        say("Each row sums up the rows of one ", per, ", by this DuckDB query."),
        say(code("data"), f" is the table as read{', after the row filter' if filtered else ''}."),
    ]
    if rolled.weight:
        sentences.append(say("Its rows count as often as ", code(rolled.weight), " says."))
    if rolled.n_unnamed:
        sentences.append(
            say("Left out for having no ", per, f": {count(rolled.n_unnamed, 'row')}.")
        )
    return join(sentences)
