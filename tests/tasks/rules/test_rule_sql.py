"""A rule's SQL, run in DuckDB over the typed table, selects exactly the rows that were counted."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.rules import Range
from tablesurvey.tasks.rules.bounds import share_out_edges
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.sql import KEYWORDS

N = 90
STEP = np.arange(N)
MIDDLE = (STEP >= 31) & (STEP < 58)
START = datetime(2021, 10, 30, 3, 17, 5)


def rules_of(group):
    further = (group.characterising, group.differentiating)
    return [group.rule, *group.single_rules, *(rule for rule in further if rule)]


def assert_sql_gives_the_weights(table, description, selected_by):
    weights = np.ones(table.n_rows) if table.weight is None else table.weights()
    for group in description.groups:
        inside = (table.to_polars()["y"] == group.value).fill_null(False).to_numpy()
        for rule in rules_of(group):
            met = selected_by(table, rule.sql)
            covered = weights[met & inside].sum()
            assert rule.t == pytest.approx(covered / weights[inside].sum(), abs=1e-12), rule.sql
            assert rule.d == pytest.approx(covered / weights[met].sum(), abs=1e-12), rule.sql
            assert rule.n_excluded == pytest.approx(weights[~met & ~inside].sum())
            assert len({c.column for c in rule.conditions}) == len(rule.conditions) <= 3


COLUMNS = {
    "tenths": [0.1 * k for k in range(N)],
    "adjacent floats": 0.3 + STEP * 2.0**-54,
    "huge": (STEP - 40) * 1e300,
    "largest": (STEP - 45) * 3.9e306,
    "tiny": STEP * 1e-310,
    "infinities": [-np.inf] * 10 + [k / 7 for k in range(70)] + [np.inf] * 10,
    "long integers": 2**62 + STEP * 1_000_003,
    "integer limits": [-(2**63)] * 31 + [0] * 27 + [2**63 - 1] * 32,
    "float32": (STEP / 7).astype(np.float32),
    "dates": [date(1969, 11, 5) + timedelta(days=3 * k) for k in range(N)],
    "far dates": [date(1 + 112 * k, 1, 1) for k in range(N)],
    "moments": [START + timedelta(minutes=47 * k) for k in range(N)],
    "microseconds": [START + timedelta(microseconds=3 * k) for k in range(N)],
    "zoned": [
        (START.replace(tzinfo=UTC) + timedelta(minutes=41 * k)).astimezone(ZoneInfo("Europe/Paris"))
        for k in range(N)
    ],
    "times": [time(k // 4, k % 4 * 13, 7, 250) for k in range(N)],
    "booleans": MIDDLE,
    "quotes": ['O\'Hara \\ "x"' if flag else "a'; --" for flag in MIDDLE],
    "zero bytes": ["a\0b" if flag else "a\0c" for flag in MIDDLE],
    "missing": [None if flag else float(k) for k, flag in enumerate(MIDDLE)],
    "missing lists": [None if flag else [k] for k, flag in enumerate(MIDDLE)],
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_band_of_any_type_and_its_outside_are_found_and_selected(kind, classes_of, selected_by):
    frame = {"y": np.where(MIDDLE, "in", "out"), "x": COLUMNS[kind]}
    table, description = classes_of(frame, types={"x": "number"} if "integer" in kind else None)
    assert [group.rule.s2 for group in description.groups] == [1, 1]
    assert_sql_gives_the_weights(table, description, selected_by)


NAMES = ['a "b"', "it's", "select", "Table", "user", "*", "^a$", "a.b", "x\ny", "größe", "1st", "é"]


@pytest.mark.parametrize("name", NAMES)
def test_odd_names_are_quoted(name, classes_of, selected_by):
    table, description = classes_of({"y": np.where(MIDDLE, "in", "out"), name: STEP / 3})
    assert all(group.rule.conditions for group in description.groups)
    assert_sql_gives_the_weights(table, description, selected_by)


def test_names_that_differ_only_by_case_reach_the_right_column(classes_of, selected_by):
    frame = {"y": np.where(MIDDLE, "in", "out"), "rate": STEP % 7 / 2, "Rate": STEP / 3}
    table, description = classes_of(frame)
    assert description.groups[1].rule.sql.startswith("Rate_1 BETWEEN")
    assert_sql_gives_the_weights(table, description, selected_by)


def test_every_word_that_duckdb_reserves_is_known():
    words = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"
    assert {word for (word,) in duckdb.sql(words).fetchall()} <= KEYWORDS


def test_weights_cover_rows_beyond_the_sample(classes_of, selected_by):
    rng = np.random.default_rng(0)
    x, kind = rng.normal(size=60_000), rng.choice(["a", "b", "c"], 60_000)
    y = np.where((x + rng.normal(size=60_000) > 0.5) & (kind != "b"), "in", "out")
    table, description = classes_of({"x": x, "kind": kind, "y": y})
    assert sum(group.n_rows for group in description.groups) == 60_000
    assert_sql_gives_the_weights(table, description, selected_by)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(x=st.floats(allow_nan=False, allow_infinity=False, min_value=-1e308, max_value=1e308))
def test_any_float_bound_reads_back_exactly(x, selected_by):
    table = read_table(pl.DataFrame({"x": [np.nextafter(x, -np.inf), x, np.nextafter(x, np.inf)]}))
    assert selected_by(table, Range(table.columns[0], x, x).sql).tolist() == [False, True, False]


CELLS = {
    "x": st.floats(allow_nan=False),
    "n": st.integers(-3, 40),
    "kind": st.sampled_from(["a", "b'", "c", "d e", "F"]),
    "flag": st.booleans(),
    "day": st.dates(date(1950, 1, 1), date(2050, 1, 1)),
    "y": st.sampled_from(["p", "q", "r"]),
}
ROWS = st.fixed_dictionaries(
    {name: st.none() | cell for name, cell in CELLS.items()}
    | {"w": st.sampled_from([0.0, 0.25, 1.0, 7.0])}
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    rows=st.lists(ROWS, max_size=30),
    measure=st.sampled_from(["s1", "s2", "s3"]),
    weighted=st.booleans(),
)
def test_any_small_table(rows, measure, weighted, classes_of, selected_by):
    seed = {"x": 0.5, "n": 1, "kind": "a", "flag": True, "day": date(2000, 1, 1), "w": 1.0}
    frame = pl.DataFrame([{**seed, "y": "p"}, {**seed, "y": "q"}, *rows])
    table, description = classes_of(frame, weight="w" if weighted else None, measure=measure)
    assert_sql_gives_the_weights(table, description, selected_by)


def test_an_edge_that_two_rules_claim_goes_to_the_group_that_has_it():
    table = read_table(pl.DataFrame({"x": [0.05, 0.07, 0.09, 0.09, 0.2]}))
    sample, (x,) = draw_sample(table), table.columns
    upper = sample.frame[x.key].to_numpy() >= 0.09
    rules = share_out_edges(
        [(Range(x, None, 0.09),), (Range(x, 0.09, None),)], [~upper, upper], sample
    )
    assert [rule[0].sql for rule in rules] == ["x < 0.09", "x >= 0.09"]
    assert table.count_rows(*(rule[0].expression() for rule in rules)) == [2, 3]
