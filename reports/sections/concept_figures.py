"""The figures of concept description: bars, pies and the decision tree."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from tablesurvey.reports import text
from tablesurvey.reports.document import GREY, Chart, Figure
from tablesurvey.reports.sections.concept_tables import Legend
from tablesurvey.reports.text import code, say
from tablesurvey.reports.words.concepts import concept_name, concept_text
from tablesurvey.tasks.concepts.results import Crosstab, Relation, TreeNode

MOST_BARS = 40
MOST_PIES = 8
PIES_ACROSS = 4
BAR_STEP, TREE_STEP, PIE_STEP = 20, 30, 140  # pixels
LEAF_ROOM = 1.3  # for the leaves' labels, in levels of the tree
LEVEL_WIDTH = 140  # the least in which a question of the tree can be read


def bars(relation: Relation, legend: Legend, groups: Sequence[int]) -> Figure:
    sizes = [(sum(item.counts[group] for group in groups), item) for item in relation.tuples]
    largest = sorted((pair for pair in sizes if pair[0]), key=lambda pair: -pair[0])[:MOST_BARS]
    rows = []
    for place, (_, item) in enumerate(largest):
        label = " · ".join(map(concept_name, item.concepts)) or "all rows"
        for group in (group for group in groups if item.counts[group]):
            weights = (text.percent(relation.t(item, group)), text.percent(relation.d(item, group)))
            tip = f"{label}: {text.count(item.counts[group], 'row')} in {legend.titles[group]}"
            rows.append(
                {
                    "place": place,
                    "label": label,
                    "count": item.counts[group],
                    "group": legend.titles[group],
                    "order": group,
                    "tip": tip + " (t {}, d {})".format(*weights),
                }
            )
    options = {
        "heading": " · ".join(axis.heading for axis in relation.axes),
        "titles": [legend.titles[group] for group in groups],
        "colours": [legend.colours[group] for group in groups],
    }
    chart = Chart("concepts.bars", {"bars": rows}, options, BAR_STEP * len(largest) + 90, 520)
    caption = f"A bar is a tuple. Its length counts rows, and its colours show their {legend.noun}."
    return Figure("concept-bars", "The generalised tuples by size", chart, say(caption))


def pies(crosstab: Crosstab) -> Figure:
    """A pie for each of the largest rows of the crosstab."""
    by_size = sorted(range(len(crosstab.rows)), key=lambda row: -sum(crosstab.counts[row]))
    shown = sorted(by_size[:MOST_PIES])
    weights = crosstab.with_totals()
    rows = [
        {
            # The space keeps Vega from taking a name such as "constructor" for its own.
            "pie": (" · ".join(map(concept_name, crosstab.rows[row])) or "all rows") + " ",
            "place": place,
            "concept": concept_name(concept),
            "order": order,
            "share": t,
            "tip": f"{concept_name(concept)}: {text.count_and_share(n, t, 'row')}",
        }
        for place, row in enumerate(shown)
        for order, (concept, (n, t, _)) in enumerate(
            zip(crosstab.columns, weights[row][:-1], strict=True)
        )
        if n
    ]
    options = {"heading": crosstab.across, "across": PIES_ACROSS}
    chart = Chart("concepts.pies", {"slices": rows}, options, PIE_STEP * (1 + len(shown) // 5) + 40)
    caption = say("A slice is the share of a group's rows with that ", code(crosstab.across), ".")
    if len(shown) < len(by_size):
        caption = say(caption, f" The {MOST_PIES} largest of {len(by_size):,} are shown.")
    return Figure("concept-pies", f"Shares by {crosstab.across}", chart, caption)


def tree(root: TreeNode, legend: Legend) -> Figure:
    """From left to right. Each leaf has a line of its own, and a split lies amid its branches."""
    nodes: list[dict[str, Any]] = []
    lines = count()

    def place(node: TreeNode, depth: int, answer: str) -> float:
        below = [place(child, depth + 1, concept_name(value)) for value, child in node.branches]
        y = (below[0] + below[-1]) / 2 if below else next(lines)
        verdict = leaf_text(node, legend.labels)
        nodes.append(
            {
                "x": depth,
                "y": y,
                "top": below[0] if below else y,
                "bottom": below[-1] if below else y,
                "answer": answer,
                "question": f"{node.split.heading}?" if node.split else "",
                "verdict": "" if below else verdict,
                "colour": legend.colours[node.majority],
                "tip": verdict + (f"; the split gains {node.gain:.4f} bits" if below else ""),
            }
        )
        return y

    place(root, 0, "all rows")
    n_leaves = next(lines)
    depth = max(node["x"] for node in nodes)
    options = {"right": depth + LEAF_ROOM, "bottom": n_leaves - 0.4, "height": TREE_STEP * n_leaves}
    chart = Chart(
        "concepts.tree",
        {"nodes": nodes},
        options,
        TREE_STEP * n_leaves + 10,
        LEVEL_WIDTH * (depth + 2) + 40,
    )
    caption = (
        "Read from the left. Each question is the one with the highest information gain, and each "
        f"branch an answer. A leaf names its largest {legend.noun}, with its share of the leaf."
    )
    return Figure(
        "concept-tree", f"Questions that lead to a {legend.noun} (ID3)", chart, say(caption)
    )


def indented_tree(root: TreeNode, legend: Legend) -> Figure:
    """The same tree from the top down, which fits a phone."""

    def lines(node: TreeNode, depth: int, answer: str) -> Iterator[dict[str, Any]]:
        verdict = leaf_text(node, legend.labels)
        colour = GREY if node.branches else legend.colours[node.majority]
        tip = f"{answer}\n{verdict}"
        yield {"depth": depth, "answer": answer, "verdict": verdict, "colour": colour, "tip": tip}
        for value, child in node.branches:
            assert node.split
            yield from lines(child, depth + 1, str(concept_text(node.split, value)))

    nodes = [line | {"place": place} for place, line in enumerate(lines(root, 0, "all rows"))]
    chart = Chart(
        "concepts.indented_tree", {"nodes": nodes}, {"step": TREE_STEP}, TREE_STEP * len(nodes)
    )
    caption = say(
        "Indented lines divide the rows of the line above them. Each names its largest "
        f"{legend.noun}, with its share of those rows."
    )
    return Figure(
        "concept-tree-indented", f"Questions that lead to a {legend.noun} (ID3)", chart, caption
    )


def leaf_text(node: TreeNode, labels: Sequence[str]) -> str:
    """`yes (4)` for a pure node, else `yes (75% of 4)`."""
    total, largest = sum(node.counts), node.counts[node.majority]
    share = "" if largest == total else f"{text.percent(largest / total)} of "
    return f"{labels[node.majority]} ({share}{text.count(total)})"
