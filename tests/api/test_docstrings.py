"""All that is public is documented, shows its settings, and has an example that runs."""

import dataclasses
import doctest
import inspect
import re
import shutil
from functools import cached_property

import pytest

import tablesurvey
from tablesurvey import concepts
from tablesurvey.flows.concepts import SETTINGS as CONCEPT_SETTINGS
from tablesurvey.flows.settings import READING, Settings
from tablesurvey.tasks.som.batch_som import BatchSom

EXPORTED = {
    name: getattr(module, name) for module in (tablesurvey, concepts) for name in module.__all__
}
PUBLIC = {
    name: item
    for name, item in (EXPORTED | {"BatchSom": BatchSom}).items()
    if not (inspect.isclass(item) and issubclass(item, Exception))
}


def with_members(item):
    """The item, then the public methods and properties that it defines."""
    yield item
    for name, member in vars(item).items() if inspect.isclass(item) else ():
        if not name.startswith("_"):
            yield member.func if isinstance(member, cached_property) else member


def check_docstring(item):
    text = inspect.cleandoc(item.__doc__ or "")
    assert re.match(r"\w.*\n\n(.*\n)*Examples:\n    >>> ", text), item
    if inspect.isfunction(item):
        section = text.partition("\nArgs:\n")[2].partition("\n\n")[0]
        described = re.findall(r"^    \*?(\w+): \S", section, re.M)
        assert sorted(described) == sorted(inspect.signature(item).parameters.keys() - {"self"})
    return text


@pytest.fixture
def folder(tmp_path, monkeypatch, penguins_csv):
    shutil.copytree(penguins_csv.parent, tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstrings_are_complete_and_their_examples_hold(name, folder):
    """The examples of a class's members go on from that of the class."""
    text = "\n\n".join(map(check_docstring, with_members(PUBLIC[name])))
    names = EXPORTED | {"tablesurvey": tablesurvey}
    examples = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(examples).failed == 0


def test_the_flows_are_documented_and_their_examples_hold(folder, command_in, open_ui):
    from prefect import Flow

    from tablesurvey.flows import surveys

    texts = {
        name: check_docstring(f.fn) for name, f in vars(surveys).items() if isinstance(f, Flow)
    }
    # Prefect reads its settings on import, so the examples run in a process of their own.
    (folder / "examples.py").write_text(f"from {surveys.__name__} import *\n__test__ = {texts!r}")
    with open_ui(command_in(folder)) as ui:
        prefect = {"PREFECT_API_URL": f"{ui.address}/api", "PREFECT_HOME": str(folder / "prefect")}
        client = command_in(folder, **prefect, DO_NOT_TRACK="1")
        assert "3 passed" in client("-v", "examples.py", module="doctest").stdout


def test_every_setting_is_a_keyword_with_its_default_and_description():
    parameters = inspect.signature(tablesurvey.survey).parameters
    for field in dataclasses.fields(Settings):
        if field.name not in ("dask", "cache_mb"):
            assert parameters[field.name].default == getattr(Settings(), field.name)
            assert f"{field.name}: {field.metadata['description']}" in tablesurvey.survey.__doc__


def test_only_a_keyword_that_is_given_overrules_the_file(penguins_csv, tmp_path):
    (config := tmp_path / "survey.toml").write_text('ignore = ["year"]')
    assert "year" not in tablesurvey.read_table(penguins_csv, config=config)
    assert "year" in tablesurvey.read_table(penguins_csv, config=config, ignore=())


def test_a_misspelt_keyword_gets_a_hint(parcels, tmp_path):
    rows = parcels(n_rows=60)
    found = tablesurvey.survey(rows, variants="auto")
    for function, *arguments in [
        (tablesurvey.survey, rows),
        (tablesurvey.read_table, rows),
        (tablesurvey.compare, found, found),
        (tablesurvey.cube, rows),
        (found.assign, rows),
        (found.label_rows, rows),
        (found.export, tmp_path / "rows.csv"),
    ]:
        with pytest.raises(tablesurvey.InputError, match="Did you mean 'separator'"):
            function(*arguments, seperator=";")


@pytest.mark.parametrize(
    "function, taken",
    [
        (tablesurvey.survey, {*vars(Settings())} - {"dask", "cache_mb"}),
        (tablesurvey.compare, {*vars(Settings())} - {"dask", "cache_mb"}),
        (tablesurvey.characterise, {*CONCEPT_SETTINGS, "target"}),
        (tablesurvey.mine, {*CONCEPT_SETTINGS}),
        (tablesurvey.Survey.assign, {*READING}),
    ],
)
def test_the_typed_keywords_are_the_settings_that_a_function_takes(function, taken):
    assert inspect.signature(function).parameters.keys() & vars(Settings()).keys() == taken
