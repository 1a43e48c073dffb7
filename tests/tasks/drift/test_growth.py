"""A table that only grew is judged on its new rows, wherever they are."""

import numpy as np
import polars as pl
import pytest

from tablesurvey.tasks.drift import row_hashes
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.stats import hashing

col = pl.col
PLACES = {
    "end": lambda old, new: pl.concat([old, new]),
    "start": lambda old, new: pl.concat([new, old]),
    "middle": lambda old, new: pl.concat([old[:700], new, old[700:]]),
    "sorted": lambda old, new: pl.concat([old, new]).sort("celsius"),
}


@pytest.mark.parametrize("place", PLACES)
def test_old_rows_do_not_dilute_a_fault(compare, orders, place):
    old = orders(0, 6000)
    new = orders(1, 200, period=1).with_columns((col("miles") * 1.609344).round(1))
    fault, grew, time = compare(old, PLACES[place](old, new))
    assert (fault.severity, fault.units) == ("alarm", ("mi", "km"))
    assert (grew.kind, grew.n_added, grew.n_compared) == ("new_rows", 200, 200)
    assert time.kind == "time_moved"


def test_growth_is_seen_through_a_rename_and_a_wider_type(compare, orders):
    old, new = (
        orders(0, 6000),
        orders(1, 200).with_columns(col("cents") / 100, col("order_id") + 6000),
    )
    grown = pl.concat([old, new], how="vertical_relaxed").rename({"miles": "range"})
    assert [e.kind for e in compare(old, grown)] == ["renamed_column", "unit_change", "new_rows"]


def test_a_window_that_slid_on_is_judged_on_its_new_rows(compare, orders):
    periods = [orders(period, 500, period) for period in range(7)]
    periods[-1] = periods[-1].with_columns(col("shop").replace("Hull", "HUL"))
    fault, grew, _ = compare(pl.concat(periods[:-1]), pl.concat(periods[1:]))
    assert (fault.kind, grew.n_added, grew.n_dropped) == ("recoded_category", 500, 500)


def test_edited_rows_are_not_taken_for_new_ones(compare, orders):
    old = orders(0)
    (entry,) = compare(old, old.with_columns(pl.when(col("shop") != "Hull").then("miles")))
    assert entry.where.values == ("Hull",)


def test_old_rows_loaded_again_are_copies_and_not_growth(compare, orders):
    old = orders(0)
    (entry,) = compare(old, pl.concat([old, old[-30:]]))
    assert (entry.kind, entry.run) == ("duplicate_rows", (2000, 2029))


def test_a_block_is_found_among_rows_that_often_repeat(compare):
    random = np.random.default_rng(0)
    old, new = (pl.DataFrame(random.integers(0, 25, (3000, 3))) for _ in range(2))
    assert compare(old, new) == []
    (entry,) = compare(old, pl.concat([new, new[100:160]]))
    assert entry.kind == "duplicate_rows"
    assert entry.run == pytest.approx((3000, 3059), abs=3)


def test_a_full_filter_finds_only_new_rows_and_a_fair_share_of_them(monkeypatch):
    monkeypatch.setattr(row_hashes, "MAX_FILTER_BITS", 1 << 14)
    hashes = np.random.default_rng(0).integers(0, 2**64, 120_000, dtype=np.uint64)
    old = row_hashes.build_filter(hashes[:100_000], ())
    unseen, kept_share, error = row_hashes.find_unseen(hashes, old)
    assert len(old.bits) == 2048
    assert len(unseen) > 500
    assert unseen.min() >= 100_000
    assert kept_share == pytest.approx(1, abs=4 * error)


def test_copies_are_the_same_whether_found_at_once_or_in_parts(monkeypatch):
    hashes = np.random.default_rng(0).integers(0, 2**64, 300, dtype=np.uint64).repeat(2)[::-1]
    monkeypatch.setattr(hashing, "CHUNK_ROWS", 100)
    assert hashing.find_duplicates(hashes).tolist() == [False, True] * 300


def test_row_hashes_follow_their_definition_so_that_stored_filters_stay_valid():
    def fold(state, bits):
        state ^= bits
        state = (state ^ state >> 32) * 0x9E3779B97F4A7C15 % 2**64
        return state ^ state >> 32

    table = read_table(pl.DataFrame({"x": [2], "word": ["abc"]}))
    # The bits of the double 2.0, and the published XXH3 of "abc".
    expected = fold(fold(0, 0x4000000000000000), 0x78AF5F94892F3950)
    assert row_hashes.hash_content(table).tolist() == [expected]
