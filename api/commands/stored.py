"""The commands that work on stored surveys: list, open, assign, export, rows, contrast, prune."""

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tablesurvey.commands.options import json_option, options_for, workspace_option
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.terminal import note, print_json, print_sentences, print_table, printable

if TYPE_CHECKING:
    from tablesurvey.flows.store.dataset import Dataset
    from tablesurvey.results import Survey

source_option = click.option(
    "--source", metavar="SOURCE", help="Where the surveyed rows are now, if they have moved."
)
destination_type = click.Path(dir_okay=False, path_type=Path)


@click.command("list")
@click.argument("dataset", required=False)
@json_option
@workspace_option
def list_surveys(dataset: str | None, as_json: bool, workspace: Path) -> None:
    """List the datasets of a workspace, or the versions of one."""
    from tablesurvey.flows.store.workspace import Workspace
    from tablesurvey.reports.index.words import alarms_text

    stored = Workspace.at(workspace)
    if dataset is None:
        rows = [row for found in stored.datasets(note) for row in _listed(found)[-1:]]
    else:
        rows = _listed(stored.dataset(dataset))
    if as_json:
        print_json(rows)
    elif rows:
        header = ["dataset", "version", "surveyed", "rows", "groups", "alarms"]
        header += ["checked", "source"] if dataset is None else []
        shown = (row | {"alarms": alarms_text(row["alarms"], row["standing"])} for row in rows)
        print_table(header, [["" if row[k] is None else row[k] for k in header] for row in shown])
    elif not stored.datasets():
        note(f"The workspace {stored.root} holds no surveys yet.")


def _listed(dataset: "Dataset") -> list[dict[str, Any]]:
    from tablesurvey.flows.store.attempts import read_attempts
    from tablesurvey.flows.store.history import read_events
    from tablesurvey.reports.index.words import groups_text

    entries, attempts = dataset.versions(note), read_attempts(dataset.folder)
    standings = {event.entry.folder: event.standing for event in read_events(dataset, entries)}
    source = {
        "checked": attempts.recent[-1].at.isoformat() if attempts.recent else None,
        "source": attempts.state([entry.created for entry in entries]),
    }
    return [
        {
            "dataset": dataset.name,
            "version": entry.version,
            "surveyed": entry.created.isoformat(),
            "rows": entry.rows,
            "groups": groups_text(entry.verdict, len(entry.clusters), entry.forced),
            "alarms": len(entry.alarms),
            "standing": standings.get(entry.folder, "open"),
            **source,
            "report": str(dataset.path(entry) / "report.html"),
        }
        for entry in entries
    ]


@click.command("open")
@click.argument("dataset", required=False)
@click.option("--dashboard", is_flag=True, help="Open the dataset's dashboard of all versions.")
@workspace_option
def open_report(dataset: str | None, dashboard: bool, workspace: Path) -> None:
    """Open the report of DATASET or DATASET@v2 in a browser, or else the workspace's index."""
    import webbrowser

    from tablesurvey.flows.store.integrity import verify
    from tablesurvey.flows.store.workspace import Workspace
    from tablesurvey.tasks.outcomes import InputError

    stored = Workspace.at(workspace)
    page = stored.root / "index.html"
    if dataset is not None and not dashboard:
        found, entry = stored.find(dataset)
        page = found.path(entry) / "report.html"
        verify(page.parent, (page.name,))
    else:
        changed = [] if dataset is None else [stored.find(dataset)[0]]
        page = changed[0].folder / "index.html" if changed else page
        if not page.exists() and not stored.datasets():
            raise InputError(f"The workspace {stored.root} holds no surveys yet.")
        try:
            stored.write_index(*changed)
        except OSError:  # A workspace that may only be read is shown as it was left.
            if not page.exists():
                raise
    click.echo(printable(page))
    webbrowser.open(page.as_uri())


@click.command()
@click.argument("dataset")
@click.argument("source")
@click.option(
    "-o", "--output", type=destination_type, help="A .csv, .xlsx or .parquet file to write."
)
@workspace_option
@options_for(ReadOptions)
def assign(dataset: str, source: str, output: Path | None, workspace: Path, **reading: Any) -> None:
    """Label new rows with the clusters of a stored survey, and mark those that fit none.

    \b
    Examples:
      tablesurvey assign customers signups.csv -o labelled.csv
      tablesurvey assign customers@v1 signups.csv > labelled.csv
    """
    from tablesurvey.reports.spreadsheet import guard_notice, write_csv
    from tablesurvey.surveying import open_survey
    from tablesurvey.tasks.ingest import streaming

    survey = open_survey(dataset, workspace)
    if output is not None:
        _export(survey, output, source, **reading)
        return
    with streaming(), survey._new_blocks(source, reading) as labelled:
        if n_guarded := write_csv(labelled, sys.stdout.buffer):
            note(guard_notice(n_guarded))


@click.command()
@click.argument("dataset")
@click.argument("output", type=destination_type)
@source_option
@workspace_option
def export(dataset: str, output: Path, source: str | None, workspace: Path) -> None:
    """Write a stored survey's rows beside their clusters, as .csv, .xlsx or .parquet."""
    from tablesurvey.surveying import open_survey

    _export(open_survey(dataset, workspace, source=source), output)


@click.command()
@click.argument("dataset")
@click.argument("file", type=destination_type, required=False)
@click.option("--alert", metavar="ID", help="The rows of this alert, by its id in the report.")
@click.option("--cluster", metavar="ID", help="The rows of this cluster.")
@click.option("--unusual", is_flag=True, help="The rows that lie far from every cluster.")
@source_option
@workspace_option
def rows(
    dataset: str, file: Path | None, source: str | None, workspace: Path, **which: Any
) -> None:
    """Write all the rows of an alert, of a cluster, or that are unusual.

    FILE is a .csv, .xlsx or .parquet file. Without it, the rows are printed as CSV.

    \b
    Examples:
      tablesurvey rows customers --alert outliers:Income
      tablesurvey rows customers@v1 --cluster 2 loyal.xlsx
      tablesurvey rows customers --unusual unusual.csv
    """
    from tablesurvey.reports.spreadsheet import guard_notice, write_csv, write_frame
    from tablesurvey.reports.text import count
    from tablesurvey.surveying import open_survey
    from tablesurvey.tasks.ingest import streaming

    survey = open_survey(dataset, workspace, source=source)
    with streaming():
        chosen = survey._chosen_blocks(**which)
        if file is None:
            n_guarded = write_csv(chosen, sys.stdout.buffer)
        else:
            n_guarded = write_frame(chosen, survey._destination(file))
            note(f"Wrote {count(chosen.n_rows, 'row')} to {file}")
    if n_guarded:
        note(guard_notice(n_guarded))


def _export(survey: "Survey", output: Path, source: str | None = None, **reading: Any) -> None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        note(f"Wrote {survey.export(output, source, **reading)}")
    for warning in caught:
        note(str(warning.message))


@click.command()
@click.argument("dataset")
@click.argument("group")
@click.argument("against")
@click.option("--classes", is_flag=True, help="The two are values of the target, not cluster ids.")
@click.option("--measure", type=click.Choice(["s1", "s2", "s3"]), default="s2", show_default=True)
@source_option
@json_option
@workspace_option
def contrast(
    dataset: str,
    group: str,
    against: str,
    source: str | None,
    as_json: bool,
    workspace: Path,
    **choices: Any,
) -> None:
    """Find the rule that tells one cluster or class of a stored survey from another.

    \b
    Examples:
      tablesurvey contrast penguins 1 3
      tablesurvey contrast penguins Adelie Chinstrap --classes
    """
    from tablesurvey.reports.text import percent
    from tablesurvey.surveying import open_survey

    found = open_survey(dataset, workspace, source=source).contrast(group, against, **choices)
    if as_json:
        print_json(found)
        return
    rule = found["rule"]
    fit = f"It catches {percent(rule['t'])} of {group}; "
    fit += f"{percent(rule['d'])} of the rows it matches belong there"
    fit += ", which is a poor fit." if rule["fits_poorly"] else "."
    if rule["weak"]:
        fit += " It is too weak to be a finding: no short rule sets these rows apart."
    print_sentences([f"Rule: {rule['text']}", f"SQL: {rule['sql']}", fit, *found["traits"]])


@click.command()
@click.option(
    "--older-than",
    type=click.FloatRange(min=0),
    default=0,
    metavar="DAYS",
    help="Keep what was used more recently than this.",
)
@workspace_option
def prune(older_than: float, workspace: Path) -> None:
    """Empty the cache, but for what a run is using. Stored surveys and Prefect's history stay."""
    from tablesurvey.flows.store.workspace import Workspace

    n_files, n_bytes = Workspace.at(workspace).cache.prune(older_than)
    click.echo(f"Removed {n_files:,} cached files ({n_bytes / 1e6:,.1f} MB).")


COMMANDS = [list_surveys, open_report, assign, export, rows, contrast, prune]
