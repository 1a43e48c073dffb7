"""Any table gives a survey or a clear refusal. `pytest -m soak` tries many more."""

import json
import random
from datetime import UTC, date, datetime, time, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest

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
    "every day": lambda r, n: [date(2021, 3, 1) + timedelta(i // 3) for i in range(n)],
    "every hour": lambda r, n: [datetime(2024, 3, 9) + timedelta(hours=i) for i in range(n)],
    "step": lambda r, n: r.normal(np.arange(n) > n / 2, 0.2) + np.sin(np.arange(n) * np.pi / 12),
    "customer": lambda r, n: [f"c-{i}" for i in r.integers(0, n // 4 + 1, n)],
    "moment": lambda r, n: [datetime.fromtimestamp(s, UTC) for s in r.uniform(0, 2e9, n)],
    "time": lambda r, n: [time(int(hour), 30) for hour in r.integers(0, 24, n)],
    "duration": lambda r, n: [timedelta(seconds=int(s)) for s in r.integers(0, 9999, n)],
    "list": lambda r, n: [list(range(k + 1)) for k in r.integers(0, 3, n)],
    "bytes": lambda r, n: [r.bytes(3) for _ in range(n)],
}
DATES = ("date", "day", "every day", "every hour", "moment")
NESTED = ("list", "bytes")
NO_MEAN = (*DATES, *NESTED, "time", "duration", "key", "text", "customer", "row number")
NAMES = ["A", "*", "^a$", "a.b", "count", "cluster", "c0", "select", *WORDS]


def draw_case(seed):
    """A table's rows, columns and weights, and the settings to survey it with."""
    rng = random.Random(seed)
    n_rows = rng.choice([0, 1, 2, 3, 9, 12, 25, 60, 200, 200, 900, 900, 6000])
    names = rng.sample(NAMES, rng.randint(1, 8))
    columns = [(n, rng.choice(list(KINDS)), rng.choice([0, 0, 0, 0.1, 0.9, 1])) for n in names]
    kinds = {name: kind for name, kind, _ in columns if name and name == " ".join(name.split())}

    def maybe(candidates, share):
        return rng.choice(candidates) if candidates and rng.random() < share else None

    target = maybe(list(kinds), 0.5)
    per = maybe([n for n, kind in kinds.items() if kind not in NESTED and n != target], 0.25)
    chosen = {
        "target": target,
        "per": per,
        "time": maybe([name for name, kind in kinds.items() if kind in DATES], 0.5),
        "leave_out": None if per else maybe(list(kinds), 0.25),
        "private": rng.random() < 0.4,
        "keep_leaks": rng.random() < 0.5,
        "clusters": maybe([2, 9], 0.4),
        "variants": maybe(["log,range", "robust,logistic", "rank"], 0.7),
        "method": maybe(["paper"], 0.25),
        "measure": maybe(["s1", "s3"], 0.4),
        "checks": maybe(["true", "false"], 0.4),
    }
    return n_rows, columns, maybe([(0, 1, 3), (0.001, 0.5), (1e6, 1)], 0.5), chosen


def build(n_rows, columns, weights, seed):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {f"c{i}": KINDS[kind](rng, n_rows) for i, (_, kind, _) in enumerate(columns)}
    )
    frame = frame.select(
        pl.when(pl.Series(rng.random(n_rows) >= share)).then(f"c{i}")
        for i, (_, _, share) in enumerate(columns)
    )
    frame.columns = [name for name, _, _ in columns]
    if weights:
        frame = frame.hstack([pl.Series("n", rng.choice(weights, n_rows))])
    return frame


def is_empty(frame, name):
    """Whether no row that counts has a value in the column, once it is read."""
    if name is None or frame.is_empty():
        return False
    cells = tablesurvey.read_table(frame).get_column(name).alias("cells")
    return (cells.filter(frame["n"] > 0) if "n" in frame else cells).is_null().all()


def fair_refusals(case):
    """Words of each message that this case deserves. Any other table must be surveyed."""
    n_rows, columns, weights, chosen = case
    frames = [build(n_rows, columns, weights, seed) for seed in (0, 1)]
    target = next((kind for name, kind, _ in columns if name == chosen["target"]), None)
    deserved = {
        "no rows": n_rows == 0,
        "weight": bool(weights) and not all(frame["n"].sum() for frame in frames),
        "holds lists or records": target in NESTED,
        "nearly every row": target in ("key", "text", "row number", "long integers", "bytes"),
        "always missing": any(is_empty(frame, chosen["per"]) for frame in frames),
        "cannot be the target for each": bool(chosen["per"])
        and (target in NO_MEAN or any(is_empty(frame, chosen["target"]) for frame in frames)),
        "cannot be the time": any(is_empty(frame, chosen["time"]) for frame in frames),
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
    rolled_up = {role: chosen[role] for role in ("per", "time", "weight", "target")}
    typed = tablesurvey.read_table(frame, **rolled_up)
    counts = typed["n"].to_numpy() if weights and not chosen["per"] else np.ones(typed.height)
    for cluster in document["clusters"]:
        inside = first.labels.eq_missing(cluster["id"]).to_numpy()
        n_covered = counts[selected(typed, cluster["rule"]["sql"]) & inside].sum()
        assert n_covered == pytest.approx(cluster["rule"]["t"] * cluster["rows"])
    for subgroup in (document["drivers"] or {}).get("subgroups", ()):
        assert counts[selected(typed, subgroup["sql"])].sum() == pytest.approx(subgroup["rows"])
    for alert in document["alerts"]:
        if alert["sql"] is not None and not alert["kind"].startswith("duplicate"):
            assert selected(typed, alert["sql"]).sum() == len(first.rows(alert=alert["id"])) > 0
    if key := document["table"]["key"]:
        assert not pl.DataFrame(map(typed.get_column, key)).filter(counts > 0).is_duplicated().any()
    assert (len(found.alerts), len(found.changes)) == tuple(
        len(found.to_dict()[part]) for part in ("alerts", "changes")
    )
    assert found.to_html(folder / "report.html").stat().st_size > 0


def selected(typed, condition):
    return np.array(duckdb.sql(f"SELECT coalesce({condition}, false) FROM typed").fetchall())[:, 0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "seed",
    [pytest.param(seed, marks=pytest.mark.soak if seed < 500 else ()) for seed in range(520)],
)
def test_any_table_gives_a_report_or_a_fair_refusal(tmp_path, seed):
    check(draw_case(seed), tmp_path)
