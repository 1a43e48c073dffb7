"""Which stored version is the baseline, and comparisons with a history."""

import json
from datetime import date

import polars as pl
import pytest
from click.testing import CliRunner

import tablesurvey
from tablesurvey.commands import running, stored
from tablesurvey.flows import publishing
from tablesurvey.flows.store.history import read_events
from tablesurvey.flows.store.workspace import Workspace

GRAMS = pl.col("mass") * 1000


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "render_report", lambda *_: {"report.html": b"<html></html>"})

    def run(rows, **chosen):
        found = tablesurvey.survey(rows, name="p", variants="auto", workspace=tmp_path, **chosen)
        document = found.to_dict()
        return (
            document["dataset"]["version"],
            document["dataset"]["baseline"],
            alarms(document["changes"]),
        )

    return run


def alarms(changes):
    return [change["kind"] for change in changes if change["severity"] == "alarm"]


def invoke(command, *arguments):
    return CliRunner().invoke(
        command, [*map(str, arguments)], catch_exceptions=False, standalone_mode=False
    )


def listed(workspace):
    rows = json.loads(invoke(stored.list_surveys, "p", "--json", "--workspace", workspace).stdout)
    return [(row["version"], row["rows"], row["alarms"]) for row in rows]


def test_a_version_with_an_alarm_is_no_baseline_until_it_is_accepted(store, parcels, tmp_path):
    store(parcels(0))
    assert store(parcels(1).with_columns(GRAMS)) == (2, "v1", ["unit_change"])
    assert store(parcels(2)) == (3, "v1", [])
    assert store(parcels(3).with_columns(GRAMS)) == (4, "v3", ["unit_change"])
    assert "Accepted v4" in invoke(running.accept, "p", "--workspace", tmp_path).stdout
    assert store(parcels(4).with_columns(GRAMS)) == (5, "v4", [])
    events = read_events(Workspace.at(tmp_path).dataset("p"))
    assert [e.standing for e in events] == ["sound", "repaired", "sound", "accepted", "sound"]
    rows = events[-1].record.metrics[0]
    assert rows.low < rows.figure == 600 < rows.high


def test_a_run_on_chosen_rows_replaces_no_version_and_is_no_baseline(store, parcels, tmp_path):
    where = "depot = 'north'"
    assert [store(parcels(0)), store(parcels(0), where=where)] == [(1, None, [])] * 2
    assert store(parcels(1), where=where) == (2, "v1", [])
    assert store(parcels(2)) == (3, "v1", [])
    assert listed(tmp_path)[::2] == [(1, 600, 0), (3, 600, 0)]
    assert len(tablesurvey.open_survey("p@v1", tmp_path).labels) == 600


def test_entities_are_not_compared_with_their_log(store, parcels):
    logs = [parcels(n).with_columns(van=pl.int_range(600) % 60) for n in range(3)]
    assert [store(logs[0]), store(logs[1], per="van")] == [(1, None, []), (2, None, [])]
    assert store(logs[2]) == (3, "v1", [])


def test_a_restored_file_is_a_new_event_beside_its_first(store, parcels, tmp_path):
    store(parcels(0))
    first = tablesurvey.open_survey("p@v1", tmp_path).to_dict()
    store(parcels(1).with_columns(GRAMS))
    tablesurvey.accept("p", tmp_path)
    assert [store(parcels(0)), store(parcels(0))] == [(1, "v2", ["unit_change"])] * 2
    assert listed(tmp_path) == [(1, 600, 0), (2, 600, 1), (1, 600, 1)]
    assert tablesurvey.open_survey("p@v1", tmp_path).to_dict() == first


@pytest.mark.parametrize("junk", [lambda rows: rows[:4], lambda rows: rows.select(error="depot")])
def test_one_junk_version_resets_no_cluster(store, parcels, tmp_path, junk):
    def looks():
        clusters = tablesurvey.open_survey("p", tmp_path).to_dict()["clusters"]
        return [(c["id"], c["name"], c["colour"]) for c in clusters]

    store(parcels(0))
    before = looks()
    store(junk(parcels(1)))
    assert (store(parcels(2)), looks()) == ((3, "v1", []), before)


def test_a_list_is_the_history(parcels):
    history = [parcels(0), parcels(1), parcels(2), parcels(3).with_columns(GRAMS)]
    assert alarms(tablesurvey.compare(history, parcels(4))) == []
    assert alarms(tablesurvey.compare(history, parcels(4).sample(200, seed=0))) == ["row_count"]
    with pytest.raises(tablesurvey.InputError, match="history is empty"):
        tablesurvey.compare([], parcels(0))


def test_a_file_cut_off_in_mid_row_is_an_alarm(parcels, tmp_path):
    text = parcels(1).sample(fraction=1, shuffle=True, seed=0).write_csv()
    (path := tmp_path / "cut.csv").write_text(text[: text.index("\n", len(text) // 8) + 4])
    (change, *_) = tablesurvey.compare(parcels(0), path)
    assert alarms([change]) == ["row_count"] and "middle of a row" in change["text"]


@pytest.fixture
def monthly(parcels, tmp_path):
    months = [parcels(n).with_columns(sent=date(2024, n + 1, 9)) for n in range(5)]
    months[3] = months[3].with_columns(GRAMS)
    pl.concat(months).write_csv(path := tmp_path / "monthly.csv")
    return path


def test_a_replay_tells_what_a_schedule_would_have_said(monthly, tmp_path):
    arguments = ("--by", "sent:month", "--json", "--fail-on-alarm", "--report", tmp_path / "r.html")
    result = invoke(running.compare, monthly, *arguments)
    periods = json.loads(result.stdout)["periods"]
    assert [(p["period"], p["baseline"], alarms(p["changes"])) for p in periods[2:]] == [
        ("2024-03", "2024-02", []),
        ("2024-04", "2024-03", ["unit_change"]),
        ("2024-05", "2024-03", []),
    ]
    assert result.return_value == 3
    assert "The average mass over time" in (tmp_path / "r.html").read_text()


def test_a_private_replay_shows_no_mean_and_no_check(monthly):
    chosen = {"by": "sent", "checks": "width < 20.123"}
    assert "20.123" in str(tablesurvey.compare(monthly, **chosen))
    changes = tablesurvey.compare(monthly, private=True, **chosen)
    assert "broken_rule" in alarms(changes)
    assert "20.123" not in str(changes) and "average" not in str(changes)


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("sent:moth", "month"),
        ("mass:year", "holds no dates"),
        ("sent:year", "gives 1"),
        ("mass", "too many"),
    ],
)
def test_a_replay_names_what_is_wrong_with_its_periods(monthly, by, message):
    with pytest.raises(tablesurvey.InputError, match=message):
        tablesurvey.compare(monthly, by=by)
