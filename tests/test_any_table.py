"""Any table gives a survey or a clear refusal. `pytest -m soak` tries many more."""

import json
from datetime import UTC, date, datetime, time, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import tablesurvey

WORDS = ["a", "B", "NA", "", " ", "é'\"", "<b>", "{{< env HOME >}}", "=1+1", "日本", "1", "x\ny"]
EXTREMES = [0.0, -0.0, 1e308, -1e308, 5e-324, float("inf"), float("-inf"), float("nan"), 1.0]
KINDS = {
    "normal": lambda r, n: r.normal(size=n),
    "two humps": lambda r, n: r.normal(np.arange(n) % 2 * 9),
    "three humps": lambda r, n: r.normal(np.arange(n) % 3 * 9).round(1),
    "skewed": lambda r, n: r.lognormal(0, 4, n),
    "vast": lambda r, n: r.normal(np.arange(n) % 2 * 9) * 1e300,
    "minute": lambda r, n: r.normal(np.arange(n) % 2 * 9) * 1e-300,
    "extremes": lambda r, n: r.choice(EXTREMES, n),
    "counts": lambda r, n: r.poisson(0.7, n),
    "long integers": lambda r, n: r.integers(-(2**63), 2**63 - 1, n),
    "row number": lambda r, n: np.arange(n),
    "constant": lambda r, n: np.full(n, 7),
    "flag": lambda r, n: r.random(n) < 0.3,
    "category": lambda r, n: r.choice(WORDS, n),
    "following category": lambda r, n: np.array(WORDS)[np.arange(n) % 2],
    "key": lambda r, n: [f"k-{i}" for i in r.permutation(n)],
    "text": lambda r, n: [" ".join(r.choice(WORDS, 9)) for _ in range(n)],
    "date": lambda r, n: [date(1, 1, 1) + timedelta(int(d)) for d in r.integers(0, 3_652_059, n)],
    "day": lambda r, n: [date(2024, 1, 1) + timedelta(i % 2 * 200 + i % 7) for i in range(n)],
    "moment": lambda r, n: [datetime.fromtimestamp(s, UTC) for s in r.uniform(0, 2e9, n)],
    "time": lambda r, n: [time(int(hour), 30) for hour in r.integers(0, 24, n)],
    "duration": lambda r, n: [timedelta(seconds=int(s)) for s in r.integers(0, 9999, n)],
    "list": lambda r, n: [list(range(k + 1)) for k in r.integers(0, 3, n)],
    "bytes": lambda r, n: [r.bytes(3) for _ in range(n)],
}
NAMES = st.sampled_from(["A", "*", "^a$", "a.b", "count", "cluster", "c0", "select", *WORDS])


@st.composite
def cases(draw):
    n_rows = draw(st.sampled_from([0, 1, 2, 3, 9, 12, 25, 60, 200, 200, 900, 900, 6000]))
    names = draw(st.lists(NAMES, min_size=1, max_size=8, unique=True))
    kinds = [draw(st.sampled_from(sorted(KINDS))) for _ in names]
    missing = [draw(st.sampled_from([0, 0, 0, 0.1, 0.9, 1])) for _ in names]
    chosen = {"private": draw(st.booleans()), "clusters": draw(st.sampled_from([None, None, 2, 9]))}
    as_read = [name for name in names if name and name == " ".join(name.split())]
    chosen["target"] = draw(st.none() | st.sampled_from(as_read or [None]))
    chosen["variants"] = draw(st.sampled_from([None, "log,range", "robust,logistic", "rank"]))
    weights = draw(st.sampled_from([None, None, (0, 1, 3), (0.001, 0.5), (1e6, 1)]))
    return n_rows, list(zip(names, kinds, missing, strict=True)), weights, chosen


def build(n_rows, columns, weights, seed):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {f"c{i}": KINDS[kind](random, n_rows) for i, (_, kind, _) in enumerate(columns)}
    )
    frame = frame.select(
        pl.when(pl.Series(random.random(n_rows) >= share)).then(f"c{i}")
        for i, (_, _, share) in enumerate(columns)
    )
    frame.columns = [name for name, _, _ in columns]
    if weights:
        frame = frame.hstack([pl.Series("n", random.choice(weights, n_rows))])
    return frame


def fair_refusals(case):
    """Words of each message that this case deserves. Any other table must be surveyed."""
    n_rows, columns, weights, chosen = case
    frames = [build(n_rows, columns, weights, seed) for seed in (0, 1)]
    target = next((kind for name, kind, _ in columns if name == chosen["target"]), None)
    deserved = {
        "no rows": n_rows == 0,
        "weight": bool(weights) and not all(frame["n"].sum() for frame in frames),
        "holds lists or records": target in ("list", "bytes"),
        "nearly every row": target in ("key", "text", "row number", "long integers", "bytes"),
    }
    return [words for words, applies in deserved.items() if applies]


def check(case, folder):
    n_rows, columns, weights, chosen = case
    chosen = chosen | {"weight": "n" if weights else None}
    frame = build(n_rows, columns, weights, seed=0)
    try:
        first = tablesurvey.survey(frame, **chosen)
        found = tablesurvey.survey(build(n_rows, columns, weights, 1), previous=first, **chosen)
    except tablesurvey.InputError as refusal:
        assert any(reason in str(refusal) for reason in fair_refusals(case)), refusal
        return
    document = first.to_dict()
    json.dumps([document, found.to_dict()], allow_nan=False)
    assert not [v for v in document["variants"] if "It failed" in v.get("skipped", "")]
    assert len(first.labels) == document["table"]["rows"]
    typed = tablesurvey.read_table(frame)
    for cluster in document["clusters"]:
        tested = duckdb.sql(f"SELECT coalesce({cluster['rule']['sql']}, false) FROM typed")
        inside = first.labels.eq_missing(cluster["id"]).to_numpy()
        covered = np.array(tested.fetchall())[:, 0] & inside
        n_covered = typed["n"].to_numpy()[covered].sum() if weights else covered.sum()
        assert n_covered == pytest.approx(cluster["rule"]["t"] * cluster["rows"])
    assert found.to_html(folder / "report.html").stat().st_size > 0


QUIET = {
    "deadline": None,
    "derandomize": True,
    "suppress_health_check": list(HealthCheck),
    "phases": [Phase.generate],  # Shrinking would survey hundreds of tables more.
}
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@settings(max_examples=25, **QUIET)
@given(cases())
def test_any_table_gives_a_report_or_a_fair_refusal(tmp_path, case):
    check(case, tmp_path)


@pytest.mark.soak
@settings(max_examples=500, **QUIET)
@given(cases())
def test_hundreds_of_tables_give_a_report_or_a_refusal(tmp_path, case):
    check(case, tmp_path)
