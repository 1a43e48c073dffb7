"""The functions of concept description."""

from typing import Any, Unpack

from tablesurvey.concepts.cubes import Cube
from tablesurvey.concepts.descriptions import ClassDescription
from tablesurvey.concepts.views import ConceptHierarchies, DecisionTree
from tablesurvey.flows.concepts import Target, Versus, load
from tablesurvey.flows.config import PathLike
from tablesurvey.keywords import (
    ConceptKeywords,
    CubeKeywords,
    HierarchyKeywords,
    MiningKeywords,
    Names,
    TreeKeywords,
    with_keywords,
)
from tablesurvey.tasks.outcomes import InputError

# Eight branches a split make a deeper tree too large to read.
DEPTH = 3


@with_keywords
def characterise(
    source: Any,
    target: Target | None = None,
    *,
    versus: Versus = (),
    attributes: Names = (),
    **settings: Unpack[ConceptKeywords],
) -> ClassDescription:
    """Sum up one class by attribute-oriented induction.

    Args:
        source: A path, glob or database address, or a Polars, pandas or Arrow table.
        target: The class, as `{"status": "graduate"}` or as True for each of its rows. By default
            it is the whole table.
        versus: The classes against which relevance is measured; by default all other rows.
        attributes: Columns, or levels as `COLUMN:LEVEL`. By default the most relevant are chosen.
        **settings: The settings of survey.toml for reading and for concepts.

    Returns:
        The class's prime relation, with its rules, crosstabs and charts.

    Raises:
        InputError: The source, a name or a setting is wrong, or the class has no rows.

    Examples:
        >>> gentoo = characterise("data/penguins.csv", {"species": "Gentoo"}, attributes="island")
        >>> gentoo.to_polars().select("island", "count").rows()
        [('Biscoe', 124)]
    """
    if isinstance(target, str):
        raise InputError(
            f"Name one class, as in {{{target!r}: value}}, or use compare_classes for all of them."
        )
    data = load(source, settings)
    classes = data.partition({} if target is None else target, versus)
    if not classes.targeted:
        raise InputError("Mark the class with True or False for each row, or use compare_classes.")
    induction = data.induce(classes, _names(attributes), comparison=False)
    return ClassDescription("Characterisation", classes.names, classes.heading, False, induction)


@with_keywords
def compare_classes(
    source: Any,
    target: Target,
    *,
    versus: Versus = (),
    attributes: Names = (),
    **settings: Unpack[ConceptKeywords],
) -> ClassDescription:
    """Generalise several classes to the same levels, and weigh each tuple in each.

    Args:
        source: A path, glob or database address, or a Polars, pandas or Arrow table.
        target: A column, whose values are the classes; a label for each row, such as a survey's;
            or one class, as `{"status": "graduate"}`.
        versus: The classes that contrast with that one; by default all other rows.
        attributes: Columns, or levels as `COLUMN:LEVEL`. By default the most relevant are chosen.
        **settings: The settings of survey.toml for reading and for concepts.

    Returns:
        The classes' prime relation, with its rules, crosstabs and charts.

    Raises:
        InputError: The source, a name or a setting is wrong, or there are not 2 to 200 classes.

    Examples:
        >>> compare_classes("data/penguins.csv", "species").classes
        ('Adelie', 'Chinstrap', 'Gentoo')
    """
    data = load(source, settings)
    classes = data.partition(target, versus)
    induction = data.induce(classes, _names(attributes), comparison=True)
    return ClassDescription("Comparison", classes.names, classes.heading, True, induction)


@with_keywords
def mine(
    query: PathLike, source: Any = None, **settings: Unpack[MiningKeywords]
) -> ClassDescription:
    """Answer a DMQL query.

    Args:
        query: Its text, or the path of a file.
        source: The folder that holds what `use` names; by default the query file's or the current
            one. A source of any other kind stands in for what `use` names.
        **settings: The settings of survey.toml for reading and for concepts.

    Returns:
        What `characterise` or `compare_classes` would.

    Raises:
        InputError: The query has a syntax error, or names something that is not there.

    Examples:
        >>> query = "mine characteristics in relevance to island from penguins"
        >>> mine(query, "data").to_polars()["count"].to_list()
        [168, 124, 52]
    """
    from tablesurvey.flows.dmql import load_query

    parsed, data, classes = load_query(query, source, settings)
    comparison = bool(parsed.versus)
    title = parsed.title or ("Comparison" if comparison else "Characterisation")
    induction = data.induce(classes, parsed.attributes, comparison)
    return ClassDescription(title, classes.names, classes.heading, comparison, induction)


@with_keywords
def decision_tree(
    source: Any,
    target: Target,
    *,
    versus: Versus = (),
    attributes: Names = (),
    depth: int | None = DEPTH,
    prune: bool = True,
    **settings: Unpack[TreeKeywords],
) -> DecisionTree:
    """Grow the ID3 tree that tells classes apart.

    Args:
        source: A path, glob or database address, or a Polars, pandas or Arrow table.
        target: The classes, as for `compare_classes`.
        versus: The classes that contrast with a single target class; by default all other rows.
        attributes: Columns, or levels as `COLUMN:LEVEL`. By default all within their thresholds.
        depth: The most splits on a path; None for no limit.
        prune: Whether to drop the splits that tell little, and pool the smallest branches.
        **settings: The settings of survey.toml for reading, and the attributes' thresholds.

    Returns:
        The tree, to print, draw or export.

    Raises:
        InputError: The source, a name or a setting is wrong, or there are not 2 to 200 classes.

    Examples:
        >>> decision_tree("data/penguins.csv", "species", depth=1).to_dict()["counts"]
        {'Adelie': 152, 'Chinstrap': 68, 'Gentoo': 124}
    """
    data = load(source, settings)
    classes = data.partition(target, versus)
    return DecisionTree(data.grow_tree(classes, _names(attributes), depth, prune), classes.names)


@with_keywords
def cube(
    source: Any, rows: Names = (), columns: str | None = None, **settings: Unpack[CubeKeywords]
) -> Cube:
    """Count rows by any attributes at any levels.

    Args:
        source: A path, glob or database address, or a Polars, pandas or Arrow table.
        rows: The dimensions down the page, each as `COLUMN` or `COLUMN:LEVEL`.
        columns: The dimension across the page.
        **settings: The settings of survey.toml for reading, `hierarchies` and `aggregates`.

    Returns:
        A cube to roll up, drill down, slice, dice and pivot.

    Raises:
        InputError: The source, a name or a setting is wrong.

    Examples:
        >>> cube("data/penguins.csv", "island", aggregates="mean:year").to_polars().columns
        ['island', 'count', 'mean:year']
    """
    return Cube(load(source, settings, streamed=True).cuboid(_names(rows), columns))


@with_keywords
def concept_hierarchies(
    source: Any, attributes: Names = (), **settings: Unpack[HierarchyKeywords]
) -> ConceptHierarchies:
    """List the levels of each attribute, from the hierarchy file or found in the data.

    Args:
        source: A path, glob or database address, or a Polars, pandas or Arrow table.
        attributes: The columns to list; by default all.
        **settings: The settings of survey.toml for reading, and `hierarchies`.

    Returns:
        The levels, to print or export.

    Raises:
        InputError: The source, a name, a setting or the hierarchy file is wrong.

    Examples:
        >>> list(concept_hierarchies("data/penguins.csv", ["island", "year"]).to_dict())
        ['island', 'year']
    """
    return ConceptHierarchies(load(source, settings).levels(_names(attributes)))


def _names(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
