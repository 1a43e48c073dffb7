"""The Python entry points. They run the survey's steps without Prefect."""

import dataclasses
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from tablesurvey.flows.config import PathLike, read_config
from tablesurvey.flows.executor import Progress
from tablesurvey.flows.settings import Settings, make_settings
from tablesurvey.flows.tuning import loading
from tablesurvey.keywords import SurveyKeywords, TableKeywords, with_keywords
from tablesurvey.rendering import load_quarto_early, quarto_for
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import InputError

# Each function imports what it needs, so that Quarto can load meanwhile.
if TYPE_CHECKING:
    import polars as pl

    from tablesurvey.results import Survey


class _Logged(Progress):
    def note(self, message: str) -> None:
        logging.getLogger("tablesurvey").warning(message)


@with_keywords
def read_table(
    source: Any, *, config: PathLike | None = None, **settings: Unpack[TableKeywords]
) -> "pl.DataFrame":
    """Read a source as a survey with the same settings would.

    `time`, `weight` and `target` matter only to the roll-up that `per` asks for. The survey's
    other settings are accepted, and change nothing.

    Args:
        source: A path, glob or database address, a Polars, pandas or Arrow table, or an array.
        config: A survey.toml to take settings from. A keyword that is given overrules it.
        **settings: The settings of survey.toml for reading.

    Returns:
        The typed rows, with null in every missing cell.

    Raises:
        InputError: The source cannot be read as a table, or a setting is wrong.
        SourceUnavailable: The source cannot be read now, but may be later.

    Examples:
        >>> read_table("data/penguins.csv", where="island = 'Dream'", ignore="year").shape
        (124, 7)
    """
    with loading():
        from tablesurvey.tasks import ingest

    source, chosen = settle(source, config, settings)
    rows = chosen.part(ingest.RowOptions)
    rows = rows if chosen.per else dataclasses.replace(rows, weight=None)
    return ingest.read_rows(source, chosen.part(ReadOptions), rows)


@with_keywords
def survey(
    source: Any,
    target: str | None = None,
    weight: str | None = None,
    ignore: str | tuple[str, ...] | list[str] = (),
    variants: str | tuple[str, ...] | list[str] | None = None,
    previous: "Survey | None" = None,
    *,
    config: PathLike | None = None,
    workspace: PathLike | None = None,
    **settings: Unpack[SurveyKeywords],
) -> "Survey":
    """Profile a table, find its clusters and describe them.

    The steps are those of `tablesurvey run`, but without Prefect. Without a workspace, the
    report is rendered only when it is asked for.

    Args:
        source: A path, glob or database address, a Polars, pandas or Arrow table, or an array.
        previous: An earlier survey, to say what changed and to keep its clusters' ids.
        config: A survey.toml to take settings from. A keyword that is given overrules it.
        workspace: A folder in which to store the survey as a version. By default nothing is kept.
        **settings: The settings of survey.toml, which include `target`, `weight`, `ignore` and
            `variants`.

    Returns:
        The findings, each row's cluster, and the report.

    Raises:
        InputError: The source cannot be read as a table, or a setting is wrong.
        SourceUnavailable: The source cannot be read now, but may be later.

    Examples:
        >>> found = survey("data/penguins.csv", target="species", variants="auto")
        >>> [(one["value"], one["rows"]) for one in found.to_dict()["classes"]]
        [('Adelie', 152), ('Gentoo', 124), ('Chinstrap', 68)]
    """
    named = {"target": target, "weight": weight, "ignore": ignore or None, "variants": variants}
    source, chosen = settle(source, config, {**named, **settings})
    if workspace is None and chosen.baseline is not None:
        raise InputError("baseline names a version in a workspace. Give one, or use previous.")
    if workspace is None:
        load_quarto_early(chosen.quarto)
        with loading():
            from tablesurvey.in_memory import following, survey_in_memory

        return survey_in_memory(source, chosen, *following(previous))
    if previous is not None:
        raise InputError("A workspace has its own history. Use baseline there, not previous.")
    with quarto_for(chosen) as quarto:
        with loading():
            from tablesurvey.flows.direct import survey_directly
            from tablesurvey.flows.store.workspace import Workspace

        published = survey_directly(source, Workspace.at(workspace), chosen, quarto, _Logged())
    return open_survey(published.folder, source=source)


def open_survey(
    name: PathLike, workspace: PathLike = "surveys", *, source: Any | None = None
) -> "Survey":
    """Open a survey that a workspace stores.

    Args:
        name: A dataset's name for its latest version, or `name@v2`, or the version's folder.
        workspace: The folder that holds stored surveys.
        source: Where its rows are now, if they have moved. Only `labelled`, `export` and `contrast`
            read them.

    Returns:
        The survey, with all but its `findings`.

    Raises:
        InputError: The workspace has no such dataset or version.

    Examples:
        >>> _ = survey("data/penguins.csv", variants="auto", workspace="surveys")
        >>> open_survey("penguins").label
        'v1'
    """
    with loading():
        from tablesurvey.flows.store.workspace import Workspace
        from tablesurvey.results import load_survey

    # Unlike Path.is_file, this takes a name of any length.
    if any(os.path.isfile(Path(name, file)) for file in ("survey.json", "entry.json")):  # noqa: PTH113
        return load_survey(Path(name), source)
    dataset, entry = Workspace.at(workspace).find(os.fspath(name))
    return load_survey(dataset.path(entry), source)


def settle(source: Any, config: PathLike | None, given: Mapping[str, Any]) -> tuple[Any, Settings]:
    given = {name: value for name, value in given.items() if value is not None}
    if isinstance(given.get("variants"), str):
        given["variants"] = [name.strip() for name in given["variants"].split(",")]
    if "dask" in given:
        raise InputError("dask needs Prefect: use the command line, or tablesurvey.flows.surveys.")
    listed = read_config(None if config is None else Path(config))
    if config is not None and isinstance(source, str | os.PathLike):
        job = listed.job(os.fspath(source), given)
        return job.source, job.settings
    return source, listed.job("", given).settings if config else make_settings(given)
