"""The answer to a characterisation or a comparison."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, get_args

import polars as pl

from tablesurvey.concepts.showing import (
    Printed,
    chart_of,
    count_column,
    frame_of,
    grid_text,
    paragraphs,
)
from tablesurvey.concepts.views import CrosstabView, DecisionTree
from tablesurvey.reports import text
from tablesurvey.reports.sections import concept_figures as figures
from tablesurvey.reports.sections import concept_tables as tables
from tablesurvey.reports.words import concepts as words
from tablesurvey.reports.words.concepts import RuleKind
from tablesurvey.tasks.concepts.crosstabs import by_axes, by_class
from tablesurvey.tasks.concepts.decision_tree import tree_of_relation
from tablesurvey.tasks.concepts.results import GeneralTuple, Induction, Relation
from tablesurvey.tasks.outcomes import InputError, unknown
from tablesurvey.tasks.stats.counts import as_count

if TYPE_CHECKING:
    import altair as alt


@dataclass(frozen=True)
class ConceptRule:
    """One quantitative rule about a class, in logical `notation` and as a `sentence`.

    Attributes:
        kind: "characteristic" (⇒), "discriminant" (⇐) or "description" (⇔).
        of_class: The name of the class.
        notation: The rule as the textbook writes it, with its t and d.
        sentence: The same in words.

    Examples:
        >>> tablesurvey.compare_classes("data/penguins.csv", "species").rules()[0].kind
        'characteristic'
    """

    kind: RuleKind
    of_class: str
    notation: str
    sentence: str

    def __str__(self) -> str:
        return paragraphs(f"{self.sentence}\n{self.notation}")


@dataclass(frozen=True, repr=False)
class ClassDescription(Printed):
    """The prime relation of a characterisation or a comparison, and every way to read it.

    It prints as the relation, and what happened to each attribute.

    Attributes:
        title: "Characterisation", "Comparison", or the name that a DMQL query gives.
        classes: The names of the classes. A characterisation's target is the first.

    Examples:
        >>> source = "data/penguins.csv"
        >>> answer = tablesurvey.compare_classes(source, "species", attributes="island")
    """

    title: str
    classes: tuple[str, ...]
    heading: str | None  # the column whose values the classes are, if they are
    comparison: bool
    induction: Induction

    @property
    def _relation(self) -> Relation:
        return self.induction.relation

    @property
    def _groups(self) -> range:
        return range(len(self.classes) if self.comparison else 1)

    @property
    def _legend(self) -> tables.Legend:
        titles = words.class_titles(self.heading, self.classes)
        return tables.class_legend(titles, self._relation.totals)

    def _tuples(self) -> list[tuple[int, GeneralTuple]]:
        return [(group, item) for group in self._groups for item in self._relation.of_class(group)]

    def __str__(self) -> str:
        return self.show("relation", "attributes")

    def show(self, *parts: str) -> str:
        """Return parts of the description as text, under a line that names the classes.

        Args:
            *parts: Any of "relation", "attributes", "relevance", "rules", "crosstab" and "tree".

        Raises:
            InputError: A part is unknown.

        Examples:
            >>> print(answer.show("tree"))
            Comparison: Adelie (152 rows), ...
            island = Biscoe: Gentoo ...
        """
        texts: dict[str, Callable[[], object]] = {
            "relation": self._relation_text,
            "attributes": lambda: grid_text(tables.decisions_table(self.induction.decisions), None),
            "relevance": self._relevance_text,
            "rules": lambda: paragraphs(*self.rules()),
            "crosstab": self.crosstab,
            "tree": self.tree,
        }
        for part in parts:
            if part not in texts:
                raise unknown("part", part, texts)
        sizes = (
            f"{title} ({text.count(total, 'row')})"
            for title, total in zip(self._legend.titles, self._relation.totals, strict=True)
        )
        opening = f"{self.title}: {text.listing(sizes, last='against')}"
        return paragraphs(opening, *(texts[part]() for part in parts))

    def _relation_text(self) -> str:
        relation, legend = self._relation, self._legend
        best = [
            f"★ {sentence}"
            for group in self._groups
            for sentence in words.standing_out(relation, group, legend.titles[group])[:1]
        ]
        grid = tables.class_by_class(relation, legend, self._groups)
        return paragraphs(grid_text(grid), "\n".join(best))

    def _relevance_text(self) -> str:
        if not self.induction.relevance:
            return "Relevance needs a contrasting class, and an attribute that is no identifier."
        return grid_text(tables.relevance_table(self.induction.relevance), None)

    def to_polars(self) -> pl.DataFrame:
        """Return a row for each class's tuples: concepts, count, aggregates, t, d and strong.

        Examples:
            >>> answer.to_polars().select("class", "island", "count", "t").row(-1)
            ('Gentoo', 'Biscoe', 124, 1.0)
        """
        relation, found = self._relation, self._tuples()
        return frame_of(
            [
                ("class", [self.classes[group] for group, _ in found], pl.String),
                *(
                    (axis.heading, [item.concepts[i] for _, item in found], pl.String)
                    for i, axis in enumerate(relation.axes)
                ),
                count_column([item.counts[group] for group, item in found]),
                *(
                    (name, [item.aggregates[i][group] for group, item in found], pl.Float64)
                    for i, name in enumerate(relation.aggregates)
                ),
                ("t", [relation.t(item, group) for group, item in found], pl.Float64),
                ("d", [relation.d(item, group) for group, item in found], pl.Float64),
                ("strong", [relation.strong(item, group) for group, item in found], pl.Boolean),
            ]
        )

    def relevance(self) -> pl.DataFrame:
        """Return five measures for each attribute and level. `candidate` marks the one ranked.

        Examples:
            >>> answer.relevance().columns[-5:]
            ['information_gain', 'gain_ratio', 'gini', 'chi_square', 'uncertainty']
        """
        return pl.DataFrame(self._relevance_entries())

    def _relevance_entries(self) -> list[dict[str, Any]]:
        return [
            {
                "attribute": found.axis.attribute,
                "level": found.axis.level,
                "values": found.n_values,
                "candidate": found.candidate,
                **{measure: getattr(found, measure) for measure in words.MEASURE_NAMES},
            }
            for found in self.induction.relevance
        ]

    def attributes(self) -> pl.DataFrame:
        """Return whether each attribute was kept, generalised or removed, and why.

        Examples:
            >>> answer.attributes().select("attribute", "action").rows()
            [('island', 'kept')]
        """
        return pl.DataFrame(self._attribute_entries(), schema_overrides={"level": pl.String})

    def _attribute_entries(self) -> list[dict[str, Any]]:
        return [
            {
                "attribute": decision.attribute,
                "action": decision.action,
                "level": decision.axis and decision.axis.level,
                "reason": decision.reason,
                "text": str(words.fate_text(decision)),
            }
            for decision in self.induction.decisions
        ]

    def rules(self, kind: RuleKind | None = None) -> list[ConceptRule]:
        """Return the quantitative rules of each class.

        Args:
            kind: "characteristic", "discriminant" or "description"; by default all.

        Raises:
            InputError: The kind is unknown.

        Examples:
            >>> print(answer.rules("characteristic")[-1].notation)
            ∀X, Gentoo(X) ⇒ (island(X) = "Biscoe") [t: 100%]
        """
        if kind is not None and kind not in get_args(RuleKind):
            raise unknown("kind of rule", kind, get_args(RuleKind))
        relation, titles = self._relation, self._legend.titles
        return [
            ConceptRule(of_kind, self.classes[group], notation, str(sentence))
            for group in self._groups
            for of_kind, notation, sentence in words.rules(relation, group, titles[group])
            if kind in (None, of_kind)
        ]

    def crosstab(self, across: str | None = None, down: str | None = None) -> CrosstabView:
        """Return the counts of the classes by an attribute, or of two attributes by each other.

        Args:
            across: The attribute of the columns; by default the most relevant.
            down: An attribute to take the place of the classes, within the rows described.

        Raises:
            InputError: The attribute is not in the relation.

        Examples:
            >>> answer.crosstab("island").to_dict()["columns"]
            ['Biscoe', 'Dream', 'Torgersen']
        """
        relation, column = self._relation, self._axis(across)
        if down is None:
            return CrosstabView(by_class(relation, column, self._legend.titles))
        group = None if self.comparison else 0
        return CrosstabView(by_axes(relation, [self._axis(down)], column, group))

    def _axis(self, name: str | None) -> int:
        axes = self._relation.axes
        if not axes:
            raise InputError("No attribute is left in the relation. Raise the thresholds.")
        indices = {key: i for i, axis in enumerate(axes) for key in (axis.attribute, axis.heading)}
        if name is None:
            ranked = (found.axis.attribute for found in self.induction.relevance)
            return next((indices[attribute] for attribute in ranked if attribute in indices), 0)
        if name not in indices:
            raise unknown("attribute of the relation:", name, indices)
        return indices[name]

    def tree(self, *, prune: bool = True) -> DecisionTree:
        """Return the ID3 tree over the relation's attributes.

        Args:
            prune: Whether to drop the splits that tell little, and pool the smallest branches.

        Examples:
            >>> answer.tree().to_dict()["attribute"]
            'island'
        """
        return DecisionTree(tree_of_relation(self._relation, prune), self.classes)

    def bar_chart(self) -> "alt.TopLevelMixin":
        """Return an Altair chart of each tuple's count in each class.

        Examples:
            >>> answer.bar_chart().save("tuples.svg")
        """
        return chart_of(figures.bars(self._relation, self._legend, self._groups))

    def pie_chart(self, attribute: str | None = None) -> "alt.TopLevelMixin":
        """Return an Altair chart with a pie for each class.

        Args:
            attribute: The one whose concepts are the slices; by default the most relevant.

        Raises:
            InputError: The attribute is not in the relation.

        Examples:
            >>> answer.pie_chart("island").save("islands.svg")
        """
        return self.crosstab(attribute).pie_chart()

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints: tuples, attributes, relevance, rules, crosstab and tree.

        Examples:
            >>> answer.to_dict()["classes"]
            {'Adelie': 152, 'Chinstrap': 68, 'Gentoo': 124}
        """
        relation = self._relation
        headings = [axis.heading for axis in relation.axes]
        tuples = [
            {
                "class": self.classes[group],
                "values": dict(zip(headings, item.concepts, strict=True)),
                "count": as_count(item.counts[group]),
                "aggregates": {
                    name: figure[group]
                    for name, figure in zip(relation.aggregates, item.aggregates, strict=True)
                },
                "t": relation.t(item, group),
                "d": relation.d(item, group),
                "strong": relation.strong(item, group),
            }
            for group, item in self._tuples()
        ]
        return {
            "title": self.title,
            "classes": dict(zip(self.classes, map(as_count, relation.totals), strict=True)),
            "tuples": tuples,
            "attributes": self._attribute_entries(),
            "relevance": self._relevance_entries(),
            "rules": [asdict(rule) for rule in self.rules()],
            "crosstab": self.crosstab().to_dict() if headings else None,
            "tree": self.tree().to_dict(),
        }
