"""Each run leaves a record with its dataset, however it ends."""

from datetime import UTC, datetime, timedelta

import pytest

import tablesurvey
from tablesurvey.flows import publishing
from tablesurvey.flows.attempts import recording_failure
from tablesurvey.flows.settings import Settings
from tablesurvey.flows.store.attempts import Attempts, longest_wait, read_attempts
from tablesurvey.flows.store.workspace import Workspace
from tablesurvey.reports.index.facts import Attempt

NOON, HOUR = datetime(2024, 5, 1, 12, tzinfo=UTC), timedelta(hours=1)


def test_runs_that_end_alike_are_counted_together(parcels, tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "render_report", lambda *_: {"report.html": b"<html></html>"})
    source, chosen = tmp_path / "p.csv", {"variants": "auto", "workspace": tmp_path}
    parcels().write_csv(source)
    tablesurvey.survey(source, **chosen)
    tablesurvey.survey(source, ignore="depot", **chosen)
    source.unlink()
    for missing in (source, tmp_path / "typo.csv", source):
        with pytest.raises(tablesurvey.InputError):
            tablesurvey.survey(missing, **chosen)
    (folder,) = (tmp_path / "datasets").iterdir()
    recent = read_attempts(folder).recent
    assert [(a.outcome, a.n_runs) for a in recent] == [("new", 1), ("unchanged", 1), ("failed", 2)]
    assert "File not found" in recent[-1].error


@pytest.mark.parametrize(("private", "error"), [(False, "bad cell"), (True, None)])
def test_a_schedule_that_never_succeeded_is_recorded(tmp_path, private, error):
    failing = recording_failure(Workspace(tmp_path), "in/o.csv", Settings(private=private), NOON)
    with pytest.raises(ValueError, match="bad cell"), failing:
        raise ValueError("bad cell")
    attempts = read_attempts(tmp_path / "datasets" / "o")
    assert (attempts.recent[0].error, attempts.due) == (error, NOON)


@pytest.mark.parametrize(("at", "due"), [(NOON - HOUR, NOON), (NOON + HOUR, None)])
def test_a_run_by_hand_keeps_a_schedule_that_is_on_time(at, due):
    assert Attempts(due=NOON).after(Attempt("new", at, at, 1), None).due == due


def checked(*hours):
    attempts = Attempts()
    for at in (NOON + n * HOUR for n in hours):
        attempts = attempts.after(Attempt("unchanged", at, at, 1), None)
    return attempts


def test_without_a_schedule_only_a_regular_pace_makes_a_run_overdue():
    assert checked(0, 0.1, 0.2, 0.3, 30).overdue() is None
    assert checked(0, 24, 96, 120).overdue() == NOON + (120 + 2 * 72) * HOUR


@pytest.mark.parametrize(("hours", "wait"), [(90, None), (100, 24 * 3600)])
def test_a_source_is_stale_once_its_next_version_is_far_later_than_usual(hours, wait):
    assert longest_wait([NOON + n * HOUR for n in (0, 24, 48)], NOON + hours * HOUR) == wait
