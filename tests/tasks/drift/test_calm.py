"""What is no alarm: chance, time moving on, and a world that moved."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tablesurvey.tasks.drift import Digest
from tablesurvey.tasks.ingest import narrow, read_table
from tablesurvey.tasks.outcomes import Skipped

col = pl.col


def kinds(entries):
    return [(entry.severity, entry.kind) for entry in entries]


def test_a_first_version_has_nothing_to_compare(version, orders):
    assert isinstance(version(orders(0)).changes, Skipped)


def test_the_same_rows_in_another_order_are_no_change(compare, orders):
    assert compare(orders(0), orders(0).reverse()) == []


@settings(max_examples=25, derandomize=True, deadline=None)
@given(seed=st.integers(0, 10**6), n_rows=st.sampled_from([2, 12, 60, 400, 3000]))
def test_random_halves_raise_no_alarm(compare, seed, n_rows):
    random = np.random.default_rng(seed)
    rows = pl.DataFrame(
        {
            "tail": random.lognormal(0, 3, n_rows),
            "count": random.poisson(0.3, n_rows),
            "sparse": np.where(random.random(n_rows) < 0.9, np.nan, random.normal(size=n_rows)),
            "zeros": random.exponential(50, n_rows).round() * (random.random(n_rows) < 0.1),
            "rare": [f"v{n}" for n in random.zipf(1.5, n_rows) % 500],
            "dirty": random.choice(["Cat", "cat", "CAT", "dog"], n_rows, p=[0.6, 0.02, 0.01, 0.37]),
        }
    )
    for columns in (rows.columns, ["count", "dirty"]):
        entries = compare(rows[: n_rows // 2, columns], rows[n_rows // 2 :, columns])
        assert [entry for entry in entries if entry.severity == "alarm"] == []


def test_later_dates_and_fresh_identifiers_are_one_note(compare, orders):
    def with_parts(rows):
        placed = col("placed").dt
        return rows.with_columns(week=placed.week(), label=placed.strftime("%b"))

    (entry,) = compare(with_parts(orders(0)), with_parts(orders(1, period=2)))
    assert (entry.severity, entry.kind) == ("note", "time_moved")
    assert entry.variables == ("placed", "week", "label")


def test_a_counter_that_counts_on_is_no_unit_change(compare, orders):
    old = orders(0).with_columns(visit=pl.int_range(pl.len()) // 20 + 1)
    new = orders(1).with_columns(visit=pl.int_range(pl.len()) * 9 // 20 + 101)
    assert kinds(compare(old, new)) == [("note", "distribution_shift")]


def test_the_next_batch_numbers_are_no_recode(compare, orders):
    def batches(seed, first):
        return orders(seed).with_columns(lot=pl.format("lot {}", pl.int_range(2000) // 700 + first))

    assert kinds(compare(batches(0, 1), batches(1, 4))) == [("note", "category_shift")]


@pytest.mark.parametrize("moved", [col("celsius") + 9, (col("cents") * 1.3).round()])
def test_a_real_shift_is_a_note(compare, orders, moved):
    entries = compare(orders(0), orders(1).with_columns(moved))
    assert kinds(entries) == [("note", "distribution_shift")]


def test_a_sure_but_small_shift_goes_unmentioned(compare, orders):
    # A tenth of a standard deviation is 11 standard errors on so many rows.
    assert compare(orders(0, 25_000), orders(1, 25_000).with_columns(col("celsius") + 0.4)) == []


def test_a_large_but_unsure_shift_goes_unmentioned(compare, orders):
    assert compare(orders(0, 12), orders(1, 12).with_columns(col("celsius") + 3)) == []


def test_a_new_value_and_a_lost_one_of_other_sizes_are_a_note(compare, orders):
    apps = pl.when(col("celsius") > 12).then(pl.lit("app")).otherwise("payment")
    new = orders(1).with_columns(payment=apps).filter(col("payment") != "gift")
    (entry,) = compare(orders(0), new)
    assert (entry.severity, entry.kind) == ("note", "category_shift")
    assert {move.value for move in entry.moves if not move.share_before} == {"app"}
    assert {move.value for move in entry.moves if not move.share_after} == {"gift"}


def test_a_change_of_mix_is_one_note_for_all_that_it_shifts(compare, orders):
    (entry,) = compare(orders(0), orders(1, shop_shares=(0.1, 0.2, 0.7)))
    assert (entry.severity, entry.kind, entry.by) == ("note", "mix_shift", "shop")
    assert entry.explained == ("cents", "grams")


def test_a_shift_within_the_groups_is_not_put_down_to_their_mix(compare, orders):
    new = orders(1, shop_shares=(0.3, 0.3, 0.4)).with_columns(col("grams") + 400)
    shift, mix = compare(orders(0), new)
    assert (mix.explained, shift.variables) == (("cents",), ("grams",))


def test_more_of_a_group_that_always_lacked_a_column_is_no_alarm(compare, orders):
    def incomplete(seed, shares):
        rows = orders(seed, shop_shares=shares)
        return rows.with_columns(pl.when(col("shop") != "Hull").then("miles"))

    entries = compare(incomplete(0, (0.5, 0.3, 0.2)), incomplete(1, (0.2, 0.3, 0.5)))
    assert kinds(entries) == [("note", "mix_shift"), ("note", "missing_values")]


def test_a_column_set_aside_on_either_side_is_no_schema_change(compare, orders, tmp_path):
    whole = read_table(orders(0))
    narrowed = narrow(read_table(orders(1)), ("miles",), None, None, tmp_path)
    assert compare(whole, narrowed) == compare(narrowed, whole) == []


def test_heavy_weights_do_not_make_chance_significant(compare, orders):
    def weighted(seed):
        table = read_table(orders(seed, 60).with_columns(n=col("cents") * 1000))
        return replace(table, weight=table.column("n"))

    assert compare(weighted(0), weighted(1)) == []


AWKWARD = {
    "one row": pl.DataFrame({"a": [1.5], "b": ["x"]}),
    "empty": pl.DataFrame({"a": [None] * 30, "b": [None] * 30}, {"a": pl.Float64, "b": pl.String}),
    "constant": pl.DataFrame({"a": [0.0] * 30, "b": ["x"] * 30}),
    "huge": pl.DataFrame({"a": np.geomspace(1e-300, 1e308, 300), "b": ["x", "y"] * 150}),
    "tiny": pl.DataFrame({"a": np.geomspace(1e-320, 1e-300, 300), "b": ["x", "y"] * 150}),
    "infinite": pl.DataFrame({"a": [np.inf, -np.inf, 2.0] * 10, "b": [True, False] * 15}),
    "nested": pl.DataFrame({"a": [[1], [2, 3]] * 15, "b": [{"c": 1}] * 30}),
    "plain": pl.DataFrame({"a": np.sqrt(np.arange(300)), "b": ["x", "y", "z"] * 100}),
}


@pytest.mark.filterwarnings("error")
def test_awkward_tables_compare_with_each_other_in_finite_numbers(version):
    for old_name, old in AWKWARD.items():
        before = version(old)
        for new_name, new in AWKWARD.items():
            entries = version(new, before).changes.entries
            assert "nan" not in repr(entries), (old_name, new_name)
            assert "inf" not in repr(entries), (old_name, new_name)
            assert entries == () or old_name != new_name


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_history_predicts_in_finite_numbers(version, name):
    done = None
    for _ in range(4):
        done = version(AWKWARD[name], done)
        assert isinstance(done.changes, Skipped) or done.changes.entries == ()
    for new in AWKWARD.values():
        assert not re.search(r"\b(nan|inf)\b", repr(version(new, done).digest.metrics))


def test_a_digest_is_small_and_holds_no_identifier_or_name(version, orders):
    rows = orders(0, 60_000)
    stored = version(rows).baseline.digest.to_json()
    assert len(stored) < 250_000
    assert b"Guest" not in stored
    assert Digest.from_json(stored).to_json() == stored
