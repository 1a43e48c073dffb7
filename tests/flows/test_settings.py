import dataclasses
from datetime import timedelta

import pytest

from tablesurvey.flows.config import read_config
from tablesurvey.flows.settings import Settings, make_settings
from tablesurvey.flows.timing import read_timing
from tablesurvey.tasks.outcomes import InputError


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"targit": "x"}, "Did you mean 'target'"),
        ({"variants": ["robst"]}, "Did you mean 'robust'"),
        ({"variants": []}, "at least one"),
        ({"variants": ["log", "log"]}, "none twice"),
        ({"clusters": "many"}, "clusters is not valid"),
        ({"clusters": 1}, "2 or more"),
        ({"measure": "s4"}, "measure is not valid"),
        ({"recipes": {"mine": {"columns": {"x": {"wieght": 2}}}}}, "Did you mean 'weight'"),
        ({"target": "x", "ignore": ["x"]}, "cannot also be ignored"),
        ({"target": "x", "weight": "x"}, "both the target and the weight"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_cause(values, message):
    with pytest.raises(InputError, match=message):
        make_settings(values)


def test_settings_may_be_typed_loosely():
    settings = make_settings({"ignore": "notes", "target": 2015, "missing": [-999]})
    assert (settings.ignore, settings.target, settings.missing) == (("notes",), "2015", ("-999",))


def test_every_setting_is_described_for_the_run_form():
    assert all(field.metadata["description"] for field in dataclasses.fields(Settings))


def test_options_overrule_a_dataset_which_overrules_the_file(tmp_path):
    file = tmp_path / "survey.toml"
    file.write_text(
        'target = "a"\nweight = "w"\nclusters = 2\ncron = "0 6 * * *"\n'
        '[datasets.orders]\nsource = "in/orders.csv"\ntarget = "b"\nclusters = 3\n',
        encoding="utf-8-sig",
    )
    config = read_config(file)
    for source in ("orders", str(tmp_path / "in" / "orders.csv")):
        job = config.job(source, {"clusters": 4, "interval": "1h"})
        assert job.source == str(tmp_path / "in" / "orders.csv")
        settings = job.settings
        assert (settings.name, settings.target, settings.weight) == ("orders", "b", "w")
        assert (settings.clusters, job.timing) == (4, {"interval": "1h"})
    assert config.job("other.csv", {}).settings.target == "a"
    assert config.job("july.csv", {"name": "orders"}).source == "july.csv"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("target = ", "not valid TOML"),
        ("[datasets.a]\ntarget = 'x'", "source"),
        ("[datasets.a]\nsource = 'a.csv'\nprivat = true", "Did you mean 'private'"),
        ("[dataset.a]\nsource = 'a.csv'", "Unknown setting 'dataset'"),
    ],
)
def test_a_fault_anywhere_in_the_file_is_an_error(tmp_path, text, message):
    (tmp_path / "survey.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_config(tmp_path / "survey.toml")


def test_an_interval_has_units():
    assert read_timing({"interval": "90m"}, "x").interval == timedelta(hours=1.5)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "either a cron or an interval"),
        ({"cron": "0 6 * * *", "interval": "1h"}, "either a cron or an interval"),
        ({"interval": "soon"}, "like 30m"),
        ({"interval": "1h", "timezone": "Europe/Helsinky"}, "Europe/Helsinki"),
    ],
)
def test_a_wrong_schedule_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        read_timing(values, "orders")
