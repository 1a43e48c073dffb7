"""The commands of concept description: describe, tree, cube, hierarchies and mine."""

import dataclasses
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

import tablesurvey
from tablesurvey.commands.options import Command, json_option, options_for
from tablesurvey.destinations import destination
from tablesurvey.flows.settings import CONCEPTS, READING, Settings
from tablesurvey.tasks.files import write_file
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.scratch import ScratchFolder
from tablesurvey.terminal import print_json

PARTS = ("relation", "attributes", "relevance", "rules", "crosstab", "tree")
CHART_SUFFIXES = (".svg", ".png", ".pdf", ".html", ".json")


def _settings(*concept_settings: str, less: Sequence[str] = ()) -> Callable[[Command], Command]:
    """Options for those settings, and for all that concern reading."""
    wanted = {"weight", "ignore", "where", *concept_settings, *READING} - set(less)
    names = (field.name for field in dataclasses.fields(Settings))
    return options_for(Settings, skip=tuple(name for name in names if name not in wanted))


def _chart_option(name: str, what: str) -> Callable[[Command], Command]:
    def check(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
        if path and path.suffix not in CHART_SUFFIXES:
            raise click.BadParameter(f"The name must end in {', '.join(CHART_SUFFIXES)}.")
        if path and not path.parent.is_dir():
            raise click.BadParameter(f"There is no folder {path.parent}.")
        return path

    path = click.Path(dir_okay=False, path_type=Path)
    text = f"Save {what} as SVG, PNG, PDF, HTML or Vega-Lite JSON."
    return click.option(name, type=path, callback=check, help=text)


def _many(*names: str, metavar: str, text: str) -> Callable[[Command], Command]:
    return click.option(*names, multiple=True, metavar=metavar, help=text)


target_option = click.option(
    "--target",
    multiple=True,
    metavar="COL[=VALUE]",
    help="A column of classes, or one class by a concept of any level. Repeat it for more values "
    "of a column (or) or for more columns (and).",
)
versus_option = _many(
    "--versus",
    metavar="COL=VALUE",
    text="A contrasting class; repeat it for more. The word rest stands for all other rows.",
)
attribute_option = _many(
    "-a",
    "--attribute",
    "attributes",
    metavar="COL[:LEVEL]",
    text="An attribute to use, perhaps at a fixed level. By default they are chosen for you.",
)
show_option = click.option(
    "--show",
    multiple=True,
    type=click.Choice([*PARTS, "all"]),
    help="What to print; repeat it for more.  [default: relation, attributes]",
)
bar_option = _chart_option("--bar-chart", "a bar chart")
pie_option = _chart_option("--pie-chart", "pie charts")


@click.command()
@click.argument("source")
@target_option
@versus_option
@attribute_option
@show_option
@bar_option
@pie_option
@json_option
@_settings(*CONCEPTS)
def describe(
    source: str,
    target: tuple[str, ...],
    versus: tuple[str, ...],
    show: tuple[str, ...],
    bar_chart: Path | None,
    pie_chart: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Characterise a class in general terms, or compare classes.

    A target with a value is characterised, or compared with the classes of --versus. The values
    of a target without one are all compared. With no target, the whole table is characterised.

    \b
    Examples:
      tablesurvey describe customers.csv --target Churn
      tablesurvey describe customers.csv --target Churn=Yes --show all
      tablesurvey describe sales.csv --target Region=West --versus Region=East \\
          -a Category -a 'Order Date:year' --aggregates mean:Profit
      tablesurvey describe students.csv --target status=graduate --weight count \\
          --relevance-threshold 0.1
    """
    classes = _classes(target, versus)
    comparing = bool(versus) or isinstance(classes["target"], str)
    ask = tablesurvey.compare_classes if comparing else tablesurvey.characterise
    _answer(ask(source, **classes, **settings), show, as_json, bar_chart, pie_chart)


@click.command()
@click.argument("dmql", metavar="QUERY")
@click.option(
    "--source",
    help="The folder that holds what `use` names, or a database or file to use in its place.",
)
@show_option
@bar_option
@pie_option
@json_option
@_settings(*CONCEPTS, less=["query", "table"])
def mine(
    dmql: str,
    source: str | None,
    show: tuple[str, ...],
    bar_chart: Path | None,
    pie_chart: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Answer a DMQL query, given as text, as a file, or as - for standard input.

    \b
    Examples:
      tablesurvey mine data/big_university/comparison.dmql --show all
      tablesurvey mine --source data 'mine characteristics in relevance to island, body_mass_g
          from penguins where species in "Gentoo"'
    """
    answer = tablesurvey.mine(sys.stdin.read() if dmql == "-" else dmql, source, **settings)
    _answer(answer, show, as_json, bar_chart, pie_chart)


@click.command()
@click.argument("source")
@target_option
@versus_option
@attribute_option
@click.option("--depth", type=click.IntRange(1), help="The most splits on a path.  [default: 3]")
@click.option("--prune/--no-prune", default=True, help="Drop the splits that tell little.")
@_chart_option("--chart", "the drawn tree")
@json_option
@_settings(*CONCEPTS, less=["aggregates", "relation_threshold"])
def tree(
    source: str,
    target: tuple[str, ...],
    versus: tuple[str, ...],
    depth: int | None,
    chart: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Grow the ID3 decision tree that tells classes apart.

    \b
    Examples:
      tablesurvey tree data/penguins.csv --target species --depth 2 --chart tree.svg
    """
    if not target:
        raise click.UsageError("Name the classes with --target.")
    settings |= {} if depth is None else {"depth": depth}
    grown = tablesurvey.decision_tree(source, **_classes(target, versus), **settings)
    _save(grown.chart, chart)
    _print(grown, as_json)


@click.command()
@click.argument("source")
@_many("--rows", metavar="COL[:LEVEL]", text="A dimension to list down the page.")
@click.option("--columns", metavar="COL[:LEVEL]", help="The dimension to lay out across.")
@_many("--roll-up", metavar="COL[:LEVEL]", text="Move a dimension one level up, or to a level.")
@_many("--drill-down", metavar="COL[:LEVEL]", text="Move a dimension down, or add one.")
@_many("--slice", "slices", metavar="COL=VALUE", text="Fix a dimension at a concept.")
@_many("--dice", metavar="COL=VALUE", text="Keep this concept; repeat it to keep several.")
@click.option("--pivot", is_flag=True, help="Swap rows and columns.")
@bar_option
@pie_option
@json_option
@_settings("hierarchies", "aggregates")
def cube(
    source: str,
    roll_up: tuple[str, ...],
    drill_down: tuple[str, ...],
    slices: tuple[str, ...],
    dice: tuple[str, ...],
    pivot: bool,
    bar_chart: Path | None,
    pie_chart: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Count rows by any attributes at any levels.

    Operations apply in this order: roll up, drill down, slice, dice, pivot.

    \b
    Examples:
      tablesurvey cube sales.csv --rows City --columns Category --roll-up City
      tablesurvey cube sales.csv --rows 'Order Date:quarter' --slice Region=West \\
          --aggregates sum:Sales
      tablesurvey cube sales.csv --rows State --dice Region=West --dice Region=East
    """
    view = tablesurvey.cube(source, **settings)
    for attribute in roll_up:
        view = view.roll_up(attribute)
    for attribute in drill_down:
        view = view.drill_down(attribute)
    for pair in slices:
        view = view.slice(*_pair(pair))
    view = view.dice(_concepts(dice))
    view = view.pivot() if pivot else view
    _save(view.bar_chart, bar_chart)
    _save(view.pie_chart, pie_chart)
    _print(view, as_json)


@click.command()
@click.argument("source")
@_many("-a", "--attribute", "attributes", metavar="COL", text="Show this attribute only.")
@json_option
@_settings("hierarchies")
def hierarchies(source: str, as_json: bool, **settings: Any) -> None:
    """List the levels of each attribute, found in the data or given in a file.

    \b
    Examples:
      tablesurvey hierarchies sales.csv -a City -a Sales
    """
    _print(tablesurvey.concept_hierarchies(source, **settings), as_json)


def _pair(text: str) -> tuple[str, str]:
    """Split at the first `=`, since values such as <=50K hold one more often than names do."""
    attribute, equals, concept = text.partition("=")
    if not equals:
        raise InputError(f"Write {text!r} as COLUMN=VALUE.")
    return attribute, concept


def _concepts(pairs: Sequence[str]) -> dict[str, list[str]]:
    concepts: dict[str, list[str]] = {}
    for attribute, concept in map(_pair, pairs):
        concepts.setdefault(attribute, []).append(concept)
    return concepts


def _classes(target: Sequence[str], versus: Sequence[str]) -> dict[str, Any]:
    if versus and not target:
        raise click.UsageError("--versus needs a --target to contrast with.")
    whole_column = len(target) == 1 and "=" not in target[0]
    others = [] if versus == ("rest",) else [_concepts([pair]) for pair in versus]
    return {"target": target[0] if whole_column else _concepts(target), "versus": others}


def _answer(
    answer: Any, show: Sequence[str], as_json: bool, bar_chart: Path | None, pie_chart: Path | None
) -> None:
    _save(answer.bar_chart, bar_chart)
    _save(answer.pie_chart, pie_chart)
    if show and not as_json:
        click.echo(answer.show(*(PARTS if "all" in show else show)))
    else:
        _print(answer, as_json)


def _save(draw: Callable[[], Any], path: Path | None) -> None:
    if path is not None:
        with ScratchFolder() as scratch:
            draw().save(drawn := scratch.path / path.name, inline=path.suffix == ".html")
            source = click.get_current_context().params["source"]
            write_file(destination(path, source), drawn.read_bytes())


def _print(result: Any, as_json: bool) -> None:
    if as_json:
        print_json(result.to_dict())
    else:
        click.echo(result)


COMMANDS = [describe, tree, cube, hierarchies, mine]
