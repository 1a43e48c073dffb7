"""The s2 of class rules on real sets, beside the best node of a depth-3 decision tree."""

import sys
from pathlib import Path

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from benchmarks.measuring import print_header, print_row
from tablesurvey.flows.adapters import find_classes
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.rules import Description, bin_columns, describe_classes
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.table import Table

REAL_SETS = ("ecoli", "glass", "ionosphere", "iris", "penguins", "vehicle", "wdbc", "wine", "yeast")
TARGET = "label"


def describe(table: Table) -> Description:
    sample = draw_sample(table)
    found = describe_classes(
        table, sample, bin_columns(sample), find_classes(table, sample, TARGET)
    )
    assert isinstance(found, Description)
    return found


def tree_scores(table: Table) -> list[float]:
    """For each class, the best s2 of any node in a tree grown for that class against the rest."""
    frame = table.to_polars()
    matrix, labels = frame.drop(TARGET).to_numpy().astype(float), frame[TARGET].to_numpy()
    scores = []
    for value in np.unique(labels):
        inside = labels == value
        tree = DecisionTreeClassifier(max_depth=3, random_state=0).fit(matrix, inside)
        nodes = tree.decision_path(matrix).toarray()
        scores.append(float((nodes[inside].sum(0) ** 2 / nodes.sum(0)).max() / inside.sum()))
    return scores


def run(data: Path) -> None:
    print_header("Set", "Classes", "Mean s2", "Conditions", "Depth-3 tree")
    figures = []
    for name in REAL_SETS:
        table = read_table(data / "clustering" / f"{name}.csv")
        rules = [group.rule for group in describe(table).groups]
        s2, length = np.mean([(rule.s2, len(rule.conditions)) for rule in rules], axis=0)
        figures.append((s2, length, np.mean(tree_scores(table))))
        print_row([name, len(rules), f"{s2:.3f}", f"{length:.1f}", f"{figures[-1][2]:.3f}"])
    s2, length, tree = np.mean(figures, axis=0)
    print_row(["mean", "", f"{s2:.3f}", f"{length:.1f}", f"{tree:.3f}"])


if __name__ == "__main__":
    run(Path(sys.argv[1]))
