"""Each fault is planted in an otherwise clean table, and must be the only alert."""

import json
from dataclasses import asdict, replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris

from tablesurvey.reports.words.alerts import alert_text
from tablesurvey.tasks.ingest import ReadOptions, read_table
from tablesurvey.tasks.table import UnparsedValues

pytestmark = pytest.mark.filterwarnings("error")

N = 1000
ROW = np.arange(N)


def clean_table(seed=0, n=N):
    rng = np.random.default_rng(seed)
    return {
        "a": rng.normal(50, 10, n).round(2),
        "b": rng.uniform(5, 40, n).round(2),
        "cost": rng.gamma(3, 20, n).round(2),
        "age": rng.integers(18, 80, n),
        "visits": rng.poisson(1.5, n),
        "rating": rng.choice(5, n, p=[0.05, 0.1, 0.2, 0.4, 0.25]),
        "region": rng.choice(["North", "South", "East", "West"], n),
        "member": rng.random(n) < 0.3,
    }


CLEAN = clean_table()
A, B, AGE, REGION, MEMBER = (CLEAN[name] for name in ("a", "b", "age", "region", "member"))
OTHER = clean_table(1)
X, Y = OTHER["a"], OTHER["b"]
NORTH = REGION == "North"


def first(n, planted, rest):
    return np.where(n > ROW, planted, rest)


FAULTS = {
    "empty": ({"x": X * np.nan}, "x is missing in all 1,000 rows."),
    "missing": ({"x": first(300, np.nan, X)}, "x is missing in 300 rows (30%)."),
    "infinite": ({"x": first(3, np.inf, X)}, "x is infinite in 3 rows (0.3%)"),
    "constant": ({"x": ["kg"] * N}, "x is “kg” in all 1,000 rows."),
    "unique": ({"x": ROW.astype(str)}, "x is different in all 1,000 rows."),
    "zeros": ({"x": first(600, 0, X)}, "x is zero in 600 rows (60%)."),
    "skew": ({"x": 1 / (ROW + 20)}, "x has a long tail of high values"),
    "imbalance": ({"x": ROW < 30}, "x is false in 970 rows (97%)."),
    "many_categories": ({"x": (ROW % 200).astype(str)}, "x has 200 categories in 1,000 rows."),
    "correlation": ({"x": A + Y / 5}, "a and x are highly correlated"),
    "cap at a limit": ({"x": X.clip(max=65)}, f"maximum, 65, in {(X >= 65).sum()} rows"),
    "cap far away": ({"x": first(40, 70000, X)}, "x is 70000 in 40 rows (4.0%), far from the next"),
    "suspected_code": ({"x": first(4, 9999, X)}, "To read it as missing, set --missing x=9999,"),
    "cap for never": ({"x": first(960, 999, ROW % 20)}, "x is 999 in 960 rows (96%)"),
    "heap of a mean": ({"x": first(80, 50.123, X)}, "x piles up at 50.123 in 80 rows (8.0%)"),
    "heap among whole numbers": ({"x": first(100, 35, OTHER["age"])}, "x piles up at 35 in"),
    "heap at a floor": ({"x": X.clip(min=35)}, f"x piles up at 35 in {(X <= 35).sum()} rows"),
    "heap of impossible zeros": ({"x": first(8, 0, X + 50)}, "x is 0 in 8 rows (0.8%), far from"),
    "outliers": ({"x": first(1, 5000, X)}, "x reaches 5000, with 1 row (0.1%) far beyond"),
    "outliers at half the range": (
        {"x": first(3, 1895, 1920 + OTHER["age"])},
        "x falls to 1895, with 3 rows",
    ),
    "outliers near zero": ({"x": first(1, 2, OTHER["age"])}, "x falls to 2, with 1 row"),
    "out_of_range of a share": (
        {"x": first(4, 1.25, ROW % 13 / 12)},
        "x is above 1 in 4 rows (0.4%), and reaches 1.25",
    ),
    "out_of_range of a count": ({"x": first(2, -1, ROW % 30)}, "x is below 0 in 2 rows"),
    "heap of orders for nothing": (
        {"x": first(9, 0, 5 + OTHER["cost"] * OTHER["b"] / 50)},
        "x is 0 in 9 rows (0.9%), far from",
    ),
    "missing_when always, and at times elsewhere": (
        {"x": np.where((AGE == 30) | (ROW < 5), np.nan, X)},
        f"x is missing in all {(AGE == 30).sum()} rows where age is 30, and in 5 others.",
    ),
    "spellings by case and marks": (
        {"x": ["New York"] * 500 + ["Lyon"] * 470 + ["new-york "] * 20 + ["NEW YORK"] * 10},
        "“New York” (500), “new-york ” (20) and “NEW YORK” (10), with 30 rows (3.0%) in a rarer",
    ),
    "spellings by accent": (
        {"x": first(400, "Zürich", first(500, "Zurich", "Bern"))},
        "“Zurich” (100)",
    ),
    "spellings by slip": ({"x": first(4, "Londno", first(500, "London", "Paris"))}, "“Londno” (4)"),
    "words_in_numbers": (
        {"x": first(90, "pending", (ROW % 40).astype(str))},
        "x holds words such as “pending” among its numbers in 90 rows (9.0%).",
    ),
    "missing_together": (
        {"x": first(120, np.nan, X), "y": first(122, np.nan, Y)},
        "x and y are missing together in 120 rows (12%), and at least one of them in 122.",
    ),
    "missing_when always": (
        {"x": np.where(NORTH, np.nan, X)},
        f"x is missing only where region is “North”: in all {NORTH.sum()} such rows.",
    ),
    "missing_when sometimes": (
        {"x": np.where(MEMBER & (ROW < 400), np.nan, X)},
        f"only where member is true: in {MEMBER[:400].sum()} of the {MEMBER.sum()} such rows.",
    ),
    "missing_when mostly": (
        {"x": np.where(NORTH | (ROW < 12), np.nan, X)},
        f"“North”: in all {NORTH.sum()} such rows, and in {(~NORTH[:12]).sum()} others.",
    ),
    "missing_when in a range": (
        {"x": np.where(AGE < 30, np.nan, X)},
        f"x is missing only where age is from 18 to 29: in all {(AGE < 30).sum()} such rows.",
    ),
    "date_gaps": (
        {"x": [date(2020, 1, 1) + timedelta(i + 30 * (i > 9)) for i in range(N)]},
        "x has 1 gap in time, of 31 days from 2020-01-10 to 2020-02-10.",
    ),
    "duplicate_columns": ({"x": A, "y": A}, "a, x and y are identical in all 1,000 rows."),
    "one_to_one": ({"x": [name[0] for name in REGION]}, "region and x match one to one in all"),
    "determines": (
        {"x": np.where(AGE < 40, "young", "old")},
        "age determines x in all 1,000 rows.",
    ),
    "determines nearly": (
        {"x": (AGE < 40) ^ (ROW < 3)},
        "age determines x in all but 3 of 1,000 rows.",
    ),
    "identity of a sum": ({"x": (A + B).round(2)}, "x = a + b holds in all 1,000 rows."),
    "identity of a difference": ({"x": A - B}, "a = b + x holds in all 1,000 rows."),
    "identity with mistakes": (
        {"x": A + B + first(10, 25, 0)},
        "x = a + b holds in all but 10 of 1,000 rows.",
    ),
    "identity of a product": ({"x": (B * AGE).round(2)}, "x = b × age holds in all 1,000 rows."),
    "identity of a ratio": ({"x": (100 * B / A).round(1)}, "x = 100 × b ÷ a holds in all 1,000"),
    "identity of units": ({"x": (1.8 * A + 32).round(1)}, "x = 1.8 × a + 32 holds in all 1,000"),
    "identity of shares": ({"x": 200 - A - B}, "x = 200 − a − b holds in all 1,000 rows."),
    "identity of a mean": ({"x": ((A + B + AGE) / 3).round(2)}, "x = the mean of a, b and age"),
}


def sentences(alerts):
    return [str(alert_text(alert)) for alert in alerts]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_the_one_alert(alerts_of, fault):
    cells, expected = FAULTS[fault]
    alerts = alerts_of(CLEAN | cells)
    assert [alert.kind for alert in alerts] == [fault.split()[0]], sentences(alerts)
    assert expected in sentences(alerts)[0]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_sentence_does_without_the_cells(alerts_of, fault):
    (alert,) = alerts_of(CLEAN | FAULTS[fault][0])
    bare = replace(alert, cases=tuple(replace(c, values=(), bounds=()) for c in alert.cases))
    text = str(alert_text(bare))
    assert "np." not in repr(alert)
    assert all(name in text for name in alert.variables)
    assert not any(mark in text for mark in ("“", "None", "  ", " ,", "99999", "5000", "2020"))


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_sql_of_every_planted_fault_selects_its_rows(alerts_of, check_rows, weight):
    n_checked = 0
    for cells, _ in FAULTS.values():
        frame = pl.DataFrame(CLEAN | cells | ({"w": 1 + ROW % 2} if weight else {})).fill_nan(None)
        n_checked += check_rows(frame, alerts_of(frame, weight=weight), weight)
    assert n_checked >= 25


@pytest.mark.parametrize("n", [30, 200, 3000])
def test_clean_tables_raise_nothing(alerts_of, n):
    assert [text for seed in range(8) for text in sentences(alerts_of(clean_table(seed, n)))] == []


def test_penguins_raise_only_their_two_unmeasured_rows(alerts_of):
    (alert,) = alerts_of(read_table(Path(__file__).parents[3] / "data" / "penguins.csv"))
    assert (alert.kind, len(alert.variables), alert.cases[0].n_rows) == ("missing_together", 4, 2)


@pytest.mark.parametrize(
    "labels",
    [
        ["A", "A+", "A-"],
        ["C", "C++", "C#"],
        ["<=50K", ">50K"],
        ["1.5 m", "15 m", "-15 m"],
        ["Ireland", "Iceland"],
        ["Group A", "Group B"],
        ["Stage I", "Stage II"],
        ["level 1", "level 11"],
    ],
)
def test_different_categories_are_not_spellings(alerts_of, labels):
    cells = [labels[0]] * 500 + ["other"] * 480 + (labels[1:] * 20)[:20]
    assert sentences(alerts_of(CLEAN | {"x": cells})) == []


def test_duplicate_rows_are_counted_and_explain_repeated_keys(alerts_of):
    frame = pl.DataFrame(CLEAN | {"id": ROW})
    alerts = alerts_of(pl.concat([frame, frame.head(25)]), kinds={"id": "identifier"})
    assert sentences(alerts) == [
        "25 rows (2.4%) repeat an earlier row in every column. "
        "With the first of each, that is 50 rows."
    ]


def test_rows_that_repeat_by_chance_are_no_duplicates(alerts_of):
    assert alerts_of({name: CLEAN[name] for name in ("age", "region", "member")}) == ()


def test_a_dependency_shows_even_where_all_rows_recur(alerts_of):
    alerts = alerts_of({"region": REGION, "coast": np.isin(REGION, ["East", "West"])})
    assert sentences(alerts) == ["region determines coast in all 1,000 rows."]


def test_a_column_that_is_present_only_for_one_value(alerts_of):
    missing, present = alerts_of(CLEAN | {"x": np.where(NORTH & (ROW < 800), X, np.nan)})
    assert missing.kind == "missing"
    assert str(alert_text(present)) == (
        f"x is present only where region is “North”: in {NORTH[:800].sum()} of the "
        f"{NORTH.sum()} such rows."
    )


def test_a_key_that_repeats(alerts_of):
    (alert,) = alerts_of(CLEAN | {"id": ROW.clip(min=2)}, kinds={"id": "identifier"})
    assert (alert.kind, alert.cases[0].n_rows) == ("repeated_keys", 2)


def test_words_that_the_reader_set_aside(alerts_of, table_of):
    table = table_of(CLEAN | {"x": first(3, np.nan, X)})
    alerts = alerts_of(replace(table, unparsed=(UnparsedValues("x", 3, ("tbc",)),)))
    assert sentences(alerts) == ["x holds words such as “tbc” among its numbers in 3 rows (0.3%)."]


@pytest.mark.parametrize(
    ("leaking", "n_right"),
    [
        (np.where(MEMBER, "kept", "left"), 1000),
        (MEMBER ^ (ROW < 15), 985),
        (X + 100 * MEMBER, 1000),
        (np.where(MEMBER, X, np.nan), 1000),
    ],
)
def test_a_column_that_gives_the_class_away_comes_first(alerts_of, leaking, n_right):
    alert = alerts_of(CLEAN | {"x": leaking}, target="member")[0]
    assert (alert.kind, alert.variables) == ("leak", ("x", "member"))
    assert alert.cases[0].n_rows == n_right


@pytest.mark.parametrize("leaking", [np.log(A), A + B])
def test_a_number_target_leaks_through_a_transform_or_a_total(alerts_of, leaking):
    assert [alert.kind for alert in alerts_of(CLEAN | {"x": leaking}, target="a")] == ["leak"]


def test_a_measurement_along_which_the_classes_overlap_a_little_is_no_leak(alerts_of, rng):
    assert alerts_of(CLEAN | {"x": rng.normal(size=N) + 3.8 * MEMBER}, target="member") == ()


def test_a_fair_predictor_and_a_key_are_no_leaks(alerts_of):
    alerts = alerts_of(CLEAN | {"x": X + 20 * MEMBER, "id": ROW.astype(str)}, target="member")
    assert [alert.kind for alert in alerts] == ["unique"]


@pytest.mark.parametrize(
    ("kind", "make"),
    [
        ("constant", lambda rng: np.ones(N)),
        ("missing", lambda rng: np.where(rng.random(N) < 0.4, np.nan, rng.normal(size=N))),
        ("missing_together", lambda rng: first(100, np.nan, rng.normal(size=N))),
        ("cap", lambda rng: rng.normal(size=N).clip(max=1)),
        ("correlation", lambda rng: X + rng.normal(size=N)),
    ],
)
def test_thirty_like_columns_make_one_short_alert(alerts_of, rng, kind, make):
    (alert,) = alerts_of(CLEAN | {f"x{i}": make(rng) for i in range(30)})
    assert (alert.kind, len(alert.variables)) == (kind, 30)
    assert len(str(alert_text(alert))) < 250


def test_an_identity_is_found_when_one_term_is_nearly_all_of_it(alerts_of, rng):
    hour, minute = rng.integers(24, size=N), rng.integers(60, size=N)
    alerts = alerts_of({"clock": 100 * hour + minute, "hour": hour, "minute": minute})
    assert sentences(alerts) == ["clock = 100 × hour + minute holds in all 1,000 rows."]


def test_a_total_of_many_parts(alerts_of, rng):
    parts = {f"part{i}": rng.integers(100, size=N) for i in range(25)}
    (alert,) = alerts_of({"total": sum(parts.values())} | CLEAN | parts)
    assert (alert.kind, alert.variables) == ("identity", ("total", *parts))


def test_faults_that_corrupt_rank_above_faults_of_shape(alerts_of):
    cells = {"same": np.ones(N), "gappy": first(300, np.nan, Y), "coded": first(40, 9999, X)}
    assert [alert.kind for alert in alerts_of(CLEAN | cells)] == [
        "suspected_code",
        "missing",
        "constant",
    ]


def test_counts_cover_rows_that_the_sample_leaves_out(alerts_of):
    cells, row = clean_table(n=120_000), np.arange(120_000)
    cells["total"] = cells["a"] + cells["b"] + (row < 7)
    cells["region"] = np.where(row == 5, "north", cells["region"])
    cells["cost"], cells["age"] = (np.where(row < 3, np.nan, cells[c]) for c in ("cost", "age"))
    counts = {alert.kind: alert.cases[0].n_rows for alert in alerts_of(cells)}
    assert counts == {"identity": 119_993, "spellings": 1, "missing_together": 3}


def test_counts_are_weighted_and_a_weight_is_no_duplicate(alerts_of):
    cells = CLEAN | {"x": np.where(NORTH, np.nan, X), "w": np.full(N, 3)}
    (alert,) = alerts_of(cells, weight="w")
    assert (alert.kind, alert.cases[0].n_rows) == ("missing_when", 3 * NORTH.sum())


CELLS = {
    pl.Float64: st.floats() | st.sampled_from([0.0, 1.0, 1e300]),
    pl.Int64: st.integers(-(2**63), 2**63 - 1) | st.integers(0, 3),
    pl.String: st.text(max_size=6),
    pl.Boolean: st.booleans(),
    pl.Date: st.dates(),
    pl.List(pl.Int64): st.lists(st.integers(0, 2), max_size=2),
}


@st.composite
def frames(draw):
    """Columns drawn from a few values each, and often in step, so that patterns arise."""
    n = draw(st.sampled_from([1, 2, 7, 40, 150]))
    columns = {}
    for i, dtype in enumerate(draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=5))):
        values = draw(st.lists(st.none() | CELLS[dtype], min_size=1, max_size=25))
        picks = np.random.default_rng(draw(st.integers(0, 1))).random(n) * len(values)
        columns[f"x{i}"] = pl.Series([values[int(k)] for k in picks], dtype=dtype)
    return pl.DataFrame(columns)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(frames(), st.sampled_from([None, 2, 0.01]))
def test_any_table_gives_plain_facts_and_ranked_sentences(
    alerts_of, profile_of, check_rows, frame, weight
):
    if weight:
        frame = frame.with_columns(w=(pl.int_range(1, pl.len() + 1) % 3) * weight)
    alerts = alerts_of(frame, target="x0", weight="w" if weight else None)
    profile = profile_of(frame, weight="w" if weight else None)
    check_rows(frame.fill_nan(None), alerts, "w" if weight else None)
    facts = [asdict(result) for result in (profile, *(replace(a, examples=()) for a in alerts))]
    assert "np." not in repr(facts)
    json.dumps(facts, allow_nan=False, default=date.isoformat)
    assert [alert.harm for alert in alerts] == sorted((a.harm for a in alerts), reverse=True)
    assert all(0 < case.share <= 1 + 1e-9 for alert in alerts for case in alert.cases)
    assert all(text.endswith(".") for text in sentences(alerts))


def test_the_peak_of_a_tight_group_beside_the_range_s_end_is_no_heap(alerts_of):
    petal_widths = load_iris().data[:, 3]
    assert alerts_of({"width": petal_widths}) == ()


@pytest.mark.parametrize("kept", [(), ("age=999",), ("999",), ("codes",), ("id=999",)])
def test_a_code_that_the_user_keeps_is_not_suspected(alerts_of, kept):
    cells = pl.DataFrame({"id": range(100), "age": [*range(20, 68)] * 2 + [999] * 4})
    table = read_table(cells, ReadOptions(not_missing=kept))
    suspected = "suspected_code" in [alert.kind for alert in alerts_of(table)]
    assert suspected == (kept in [(), ("id=999",)])
