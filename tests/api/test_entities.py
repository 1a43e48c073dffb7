"""`per` surveys entities, and all that follows a survey works on them."""

from datetime import date, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tablesurvey
from tablesurvey.tasks.outcomes import InputError

PER = {"per": "customer_id", "variants": "auto"}


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    ids = np.repeat(np.arange(200), rng.integers(2, 6, 200))
    return pl.DataFrame(
        {
            "customer_id": [f"C{i:03}" for i in ids],
            "date": [date(2024, 1, 1) + timedelta(int(d)) for d in rng.integers(0, 300, len(ids))],
            "amount": rng.normal(20, 1, len(ids)) + 80 * (ids % 2),
            "items": rng.integers(1, 4, len(ids)),
            "shop": rng.choice(["web", "mall", "kiosk"], len(ids)),
        }
    )


@pytest.fixture(scope="module")
def survey(log):
    return tablesurvey.survey(log, **PER)


def test_the_figures_equal_those_of_a_polars_query(log):
    date, last = pl.col("date"), log["date"].max()
    expected = log.group_by("customer_id", maintain_order=True).agg(
        row_count=pl.len(),
        first_date=date.min(),
        last_date=date.max(),
        recency_days=(last - date.max()).dt.total_days(),
        sum_amount=pl.sum("amount"),
        mean_amount=pl.mean("amount"),
        sum_items=pl.sum("items"),
        mean_items=pl.mean("items"),
        commonest_shop=pl.col("shop").mode().min(),
    )
    assert_frame_equal(tablesurvey.read_table(log, **PER), expected, check_dtypes=False)


def test_a_weighted_row_counts_as_its_copies(log):
    copies = log.with_columns(n=pl.int_ranges("items")).explode("n").drop("n")
    weighted = tablesurvey.read_table(log.with_columns(n="items"), weight="n", **PER)
    assert_frame_equal(weighted, tablesurvey.read_table(copies, **PER), check_dtypes=False)


def test_the_sql_that_is_shown_gives_the_surveyed_rows(log, survey, tmp_path):
    table = survey.to_dict()["table"]
    assert (table["rows"], table["key"]) == (200, ["customer_id"])
    log.write_parquet(tmp_path / "log.parquet")
    with duckdb.connect() as connection:
        connection.read_parquet(str(tmp_path / "log.parquet")).create_view("data")
        again = pl.DataFrame(connection.sql(table["roll_up"]["sql"]))
    surveyed = survey.labelled().drop("cluster", "cluster_name")
    assert_frame_equal(again, surveyed, check_dtypes=False)


def test_the_time_line_counts_entities_when_they_are_new(survey):
    found = survey.to_dict()["time"]
    assert found["column"] == "first_date"
    assert any("new entities a week fell" in sentence for sentence in found["findings"])


def test_a_part_of_the_log_is_rolled_up_as_the_whole_was(log, survey):
    labelled = survey.labelled()
    assigned = survey.label_rows(log.filter(pl.col("customer_id") < "C003"))
    assert_frame_equal(assigned.select(labelled.columns), labelled.head(3))
    assert survey.assign(labelled).head(3).equals(survey.labels.head(3))


def test_stored_versions_are_of_entities(log, survey, tmp_path):
    path, workspace = tmp_path / "log.csv", tmp_path / "surveys"
    log.write_csv(path)
    tablesurvey.survey(path, workspace=workspace, **PER)
    stored = tablesurvey.open_survey("log", workspace)
    exported = pl.read_parquet(stored.export(tmp_path / "customers.parquet"))
    assert_frame_equal(exported, survey.labelled())
    assert (
        stored.label_rows(log.head(1))["recency_days"][0]
        == (log["date"].max() - log["date"][0]).days
    )
    changes = tablesurvey.compare(stored, log.with_columns(pl.col("amount") * 100), **PER)
    assert "sum_amount" in {name for change in changes for name in change["variables"]}


def test_other_settings_name_the_log_or_the_entities(log):
    nameless = pl.concat([log, log.head(1).with_columns(customer_id=None)])
    chosen = {"where": "items > 1", "ignore": ["items", "mean_amount"], "target": "shop"}
    entities = tablesurvey.read_table(nameless, **chosen, **PER)
    assert entities.columns[-2:] == ["sum_amount", "shop"]
    assert entities["row_count"].sum() == (log["items"] > 1).sum()
    with pytest.raises(InputError, match="Did you mean 'customer_id'"):
        tablesurvey.read_table(log, per="customer")
    with pytest.raises(InputError, match="'date' cannot be the target for each 'customer_id'"):
        tablesurvey.read_table(log, target="date", **PER)


def test_a_flag_names_two_entities(log):
    flagged = log.with_columns(large=pl.col("items") > 1)
    assert tablesurvey.survey(flagged, per="large").to_dict()["table"]["rows"] == 2


def test_an_id_that_repeats_is_told_of_with_the_command(log):
    assert "run tablesurvey run SOURCE --per customer_id." in str(
        tablesurvey.survey(log, variants="auto")
    )
