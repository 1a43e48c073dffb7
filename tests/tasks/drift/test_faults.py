"""Each fault, planted in a later period of the same shop, is one alarm that explains it."""

from datetime import date

import polars as pl
import pytest

from tablesurvey.tasks.drift import compare_digests

col = pl.col


@pytest.fixture(scope="module")
def planted(version, orders):
    """The only entry, apart from time moving on, once a fault is planted."""
    old = version(orders(0))

    def plant(fault):
        entries = version(fault(orders(1, period=1)), old).changes.entries
        (entry,) = (entry for entry in entries if entry.kind != "time_moved")
        return entry

    return plant


def rewrite(*columns, **named):
    return lambda rows: rows.with_columns(*columns, **named)


@pytest.mark.parametrize(
    ("name", "factor", "offset", "decimals"),
    [
        ("celsius", 1.8, 32, 1),
        ("celsius", 1, 273.15, 2),
        ("cents", 0.01, 0, 2),
        ("grams", 0.001, 0, 2),
        ("miles", 1.609344, 0, 1),
        ("miles", 1.609344, 0, 0),
        ("miles", -1, 0, 1),
    ],
)
def test_a_unit_change_has_its_factor_and_offset(planted, name, factor, offset, decimals):
    entry = planted(rewrite((col(name) * factor + offset).round(decimals)))
    assert (entry.severity, entry.kind, entry.variables) == ("alarm", "unit_change", (name,))
    assert (entry.factor, entry.offset) == pytest.approx((factor, offset))


def test_an_unknown_factor_is_read_off_the_grid(planted):
    entry = planted(rewrite(col("cents") * 150))
    assert (entry.severity, entry.factor, entry.units) == ("alarm", 150, None)


def test_a_gas_is_not_taken_for_a_serial_number(compare, orders):
    old, new = (orders(seed).rename({"grams": "sensor (NO2)"}) for seed in (0, 1))
    (entry,) = compare(old, new.with_columns(col("sensor (NO2)") * 1000))
    assert entry.factor == 1000


def test_fahrenheit_is_recognised_in_a_warmer_month(planted):
    entry = planted(rewrite(((col("celsius") + 3) * 1.8 + 32).round(1)))
    assert entry.units == ("°C", "°F")


def test_a_factor_is_seen_behind_mostly_zeros(compare, orders):
    def refunds(seed):
        return orders(seed).with_columns(col("cents") * (col("celsius") > 19))

    (entry,) = compare(refunds(0), refunds(1).with_columns(col("cents") / 100))
    assert entry.factor == 0.01


def test_the_same_few_rows_in_another_unit_are_recognised(compare, orders):
    rows = orders(0, n_rows=15)
    (entry,) = compare(rows, rows.with_columns(col("miles") * 1.609344))
    assert entry.units == ("mi", "km")


def test_columns_with_the_same_conversion_share_an_entry(planted):
    assert planted(rewrite(col("grams", "miles") / 1000)).variables == ("grams", "miles")


@pytest.mark.parametrize(("name", "factor"), [("grams", 0.001), ("miles", 1.609344)])
def test_a_unit_change_in_one_group_names_the_group(planted, name, factor):
    converted = pl.when(col("shop") == "York").then(col(name) * factor).otherwise(name)
    entry = planted(rewrite(converted.alias(name)))
    assert (entry.where.name, entry.where.values, entry.factor) == ("shop", ("York",), factor)


def test_a_unit_change_part_way_through_has_its_share(planted):
    late = pl.int_range(pl.len()) >= 1500
    entry = planted(rewrite(grams=pl.when(late).then(col("grams") / 1000).otherwise("grams")))
    assert (entry.factor, entry.share) == pytest.approx((0.001, 0.25), rel=0.1)


def test_a_rename_with_a_unit_change_is_one_entry(planted):
    entry = planted(lambda rows: rows.with_columns(col("grams") / 1000).rename({"grams": "kg"}))
    assert (entry.kind, entry.variables) == ("unit_change", ("grams", "kg"))


@pytest.mark.parametrize(
    "codes",
    [
        {"York": "YRK"},
        {"York": "north-east"},
        {"Leeds": "LEEDS", "York": "YORK", "Hull": "HULL"},
        {"Leeds": "a", "York": "b", "Hull": "c"},
        {"Hull": "York"},
    ],
)
def test_a_recoded_category_pairs_old_values_with_new(planted, codes):
    entry = planted(rewrite(col("shop").replace(codes)))
    assert (entry.severity, entry.kind, entry.variables) == ("alarm", "recoded_category", ("shop",))
    assert {lost.value: gained.value for lost, gained in entry.pairs} == codes


def test_a_recode_in_some_rows_is_found(planted):
    some = pl.when(col("celsius") > 16).then(col("payment").str.to_uppercase()).otherwise("payment")
    assert planted(rewrite(payment=some)).kind == "recoded_category"


def test_a_change_of_case_in_names_is_found_without_keeping_any(planted):
    entry = planted(rewrite(col("customer").str.to_uppercase()))
    assert (entry.severity, entry.kind, entry.how) == ("alarm", "format_change", "upper")


@pytest.mark.parametrize("name", ["order_id", "placed", "shop", "miles", "customer"])
def test_a_renamed_column_has_both_names(planted, name):
    new_name = "ticket_id" if name == "order_id" else "x"
    entry = planted(lambda rows: rows.rename({name: new_name}))
    assert (entry.severity, entry.kind) == ("alarm", "renamed_column")
    assert entry.variables == (name, new_name)


def test_headers_in_another_case_are_one_entry(planted):
    assert len(planted(lambda rows: rows.rename(str.upper)).variables) == 2 * 9


def test_an_unrelated_column_in_the_place_of_another_is_no_rename(compare, orders):
    new = orders(1).with_columns(miles=col("celsius") ** 2 - 300).rename({"miles": "score"})
    kinds = [(entry.severity, entry.kind) for entry in compare(orders(0), new)]
    assert kinds == [("alarm", "removed_column"), ("note", "added_column")]


def test_a_column_of_another_type_is_an_alarm(planted):
    entry = planted(rewrite(miles=pl.format("about {} or so", "miles")))
    assert (entry.severity, entry.before, entry.after) == ("alarm", "number", "string")


def test_swapped_columns_are_one_entry(planted):
    entry = planted(rewrite(miles="celsius", celsius="miles"))
    assert (entry.kind, set(entry.variables)) == ("swapped_columns", {"miles", "celsius"})


def test_missing_values_under_one_value_name_it(planted):
    entry = planted(rewrite(pl.when(col("shop") != "Hull").then(col("grams", "miles"))))
    assert (entry.severity, entry.where.name, entry.where.values) == ("alarm", "shop", ("Hull",))
    assert [move.value for move in entry.moves] == ["grams", "miles"]
    assert (entry.inside.share_after, entry.outside.share_after) == (1, 0)


def test_missing_values_from_some_date_on_get_a_rule(planted, orders):
    early = col("placed") < date(2024, 2, 19)
    entry = planted(rewrite(pl.when(early).then("miles")))
    assert (entry.severity, entry.variables) == ("alarm", ("miles", "placed"))
    assert entry.rule.n_covered == orders(1, period=1).filter(~early).height


def test_an_emptied_column_is_missing_rather_than_retyped(planted):
    entry = planted(rewrite(miles=pl.lit(None, pl.Float64)))
    assert (entry.severity, entry.kind) == ("alarm", "missing_values")


def test_zeros_in_place_of_values_are_a_placeholder(planted):
    entry = planted(rewrite(col("miles") * (col("celsius") > 11)))
    assert (entry.severity, entry.kind, entry.move.value) == ("alarm", "placeholder", "0")


def test_filled_missing_values_are_one_entry(compare, orders):
    old, new = (orders(s).with_columns(pl.when(col("celsius") > 11).then("miles")) for s in (0, 1))
    (entry,) = compare(old, new.fill_null(0))
    assert (entry.kind, entry.was_missing) == ("placeholder", True)


def test_a_stuck_column_is_an_alarm(planted):
    assert planted(rewrite(celsius=pl.lit(14.5))).kind == "placeholder"


def test_dates_decades_back_are_out_of_range(planted):
    late = pl.when(col("celsius") > 11).then("placed").otherwise(date(1970, 1, 1))
    assert planted(rewrite(late)).kind == "out_of_range"


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_day_loaded_twice_is_found_with_its_rule(planted, orders, shuffled):
    day = orders(1, period=1).filter(col("placed") == date(2024, 2, 10))
    entry = planted(
        lambda rows: pl.concat([rows, day]).sample(fraction=1, shuffle=shuffled, seed=0)
    )
    assert (entry.severity, entry.kind, entry.n_rows) == ("alarm", "duplicate_rows", day.height)
    assert (entry.rule.n_covered, entry.rule.n_intruding) == (2 * day.height, 0)


def test_a_block_with_fresh_identifiers_is_found_and_shifts_nothing(planted):
    def reload(rows):
        doubled = pl.concat([rows, rows.filter(col("shop") == "Hull")])
        return doubled.with_columns(order_id=pl.int_range(pl.len()))

    entry = planted(reload)
    assert (entry.keys_differ, entry.variables) == (True, ("shop",))


def test_several_faults_make_an_entry_each_even_from_digests_alone(version, orders):
    rows = orders(1, period=1).with_columns(
        col("cents") / 100,
        col("payment").replace("cash", "coins"),
        pl.when(col("shop") != "York").then("grams"),
    )
    old = version(orders(0))
    new = version(pl.concat([rows, rows[:80]]).rename({"miles": "range"}), old)
    from_digests = compare_digests(old.baseline, new.digest)
    kinds = [
        "duplicate_rows",
        "missing_values",
        "recoded_category",
        "renamed_column",
        "unit_change",
    ]
    for found in (new.changes, from_digests):
        assert sorted(alarm.kind for alarm in found.alarms) == kinds
