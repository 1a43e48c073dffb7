"""Which variables go together: groups, Likert scales, pairs in pictures, and coordinates."""

import math
from typing import Any

import numpy as np

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Box,
    Bullets,
    Chart,
    DataTable,
    Details,
    Figure,
    Number,
    Paragraph,
    Section,
)
from tablesurvey.reports.sections.distributions import Ticks, fitting_ticks, point_labels
from tablesurvey.reports.text import say
from tablesurvey.reports.words import variables as words
from tablesurvey.reports.words.ranges import bin_labels
from tablesurvey.reports.words.rules import value_name
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.profile import Associations, Profile
from tablesurvey.tasks.profile.joint_histograms import STRONG
from tablesurvey.tasks.profile.results import JointHistogram, LikertScale, PairAxis

MATRIX_SIDE = 340  # pixels, unless the cells would be smaller than a line of text
SMALLEST_CELL, LARGEST_CELL = 13, 40
MOST_GROUPS = 8
MOST_OPEN_PAIRS = 3
PAIR_HEIGHT, PLACE_SIDE, ITEM_STEP = 150, 300, 18  # pixels
X_CHARACTERS, Y_CHARACTERS = 36, 40  # the room for an axis's labels


def section(findings: Findings) -> Section:
    associations = findings.associations
    blocks: list[Block] = []
    groups = [
        say(text.names(group.variables, most=12), f" ({group.strength:.2f})")
        for group in associations.groups[:MOST_GROUPS]
    ]
    if groups:
        opening = "These go together, with a strength from 0 to 1. One need not cause the other."
        blocks += [Paragraph(say(opening)), Bullets(groups)]
    elif not associations.pairs:
        blocks.append(Paragraph(say("No two variables were found to go together.")))
    elif not associations.pictures:
        blocks.append(Paragraph(say("No two variables go together strongly.")))
    blocks += _pictures(findings)
    views: list[Block] = [_matrix(findings)] if len(associations.variables) > 1 else []
    views += [_pairs(associations)] if associations.pairs else []
    if views:
        blocks.append(Details("The strength of each pair, as a matrix and a list", views))
    if associations.scales:
        blocks.append(_scales(associations, findings.profile))
    if associations.places:
        maps = [_place(findings, picture) for picture in associations.places]
        blocks.append(Section("Where the rows lie", "places", [Box("pairs", maps, bulk=True)]))
    return Section("Related variables", "relations", blocks)


def _matrix(findings: Findings) -> Figure:
    associations, n_all = findings.associations, len(findings.extent.columns)
    names = associations.variables
    rows = [
        {"row": one, "column": other, "strength": round(x, 2), "tip": f"{one}\n{other}\n{x:.2f}"}
        for one, strengths in zip(names, associations.matrix.tolist(), strict=True)
        for other, x in zip(names, strengths, strict=True)
    ]
    step = max(SMALLEST_CELL, min(LARGEST_CELL, MATRIX_SIDE // len(names)))
    chart = Chart("associations.matrix", {"pairs": rows}, {"step": step}, step * len(names) + 60)
    caption = (
        "The stronger the shade, the better one variable foretells the other, from 0 to 1. "
        "Related variables are placed together, so they form blocks."
    )
    if len(names) < n_all:
        caption += f" Shown are the {len(names)} most related of the {n_all:,} variables."
    return Figure("associations", "Strength of association", chart, say(caption))


def _pairs(associations: Associations) -> DataTable:
    rows = [
        [
            text.names(pair.variables),
            Number(
                -pair.strength if pair.negative else pair.strength,
                words.strength(pair),
                pair.strength,
            ),
            pair.measure,
        ]
        for pair in associations.pairs
    ]
    note = say(
        "Rank correlation compares two ordered variables, and is negative where one falls as the "
        "other rises. The correlation ratio compares an ordered one with a category, or two "
        "whose relation is curved. Cramér's V compares two categories."
    )
    return DataTable(
        ["Closest pairs", "Strength", "Measure"], rows, note, "associations", most_rows=10
    )


def _pictures(findings: Findings) -> list[Block]:
    associations = findings.associations
    pairs = {frozenset(pair.variables): pair for pair in associations.pairs}
    figures = []
    for picture in associations.pictures:
        x, y = picture.x.column, picture.y.column
        pair = pairs[frozenset((x.name, y.name))]
        caption = say(f"Deeper colour means more rows. Strength {words.strength(pair)}.")
        chart = _grid(picture, _noun(findings, associations.n_rows), PAIR_HEIGHT)
        key = "pair-{}-{}".format(*pair.variables)
        figures.append(
            Figure(f"pair-{x.key}-{y.key}", f"{y.name} by {x.name}", chart, caption, key)
        )
    blocks: list[Block] = [Box("pairs", figures[:MOST_OPEN_PAIRS], bulk=True)] if figures else []
    if rest := figures[MOST_OPEN_PAIRS:]:
        summary = f"Pictures of {text.count(len(rest), 'more strong pair')}"
        if (n_left := sum(p.strength >= STRONG for p in associations.pairs) - len(figures)) > 0:
            summary += f"; the list below has another {n_left:,}"
        blocks.append(Details(summary, [Box("pairs", rest)]))
    return blocks


def _noun(findings: Findings, n_rows: int) -> str:
    extent = findings.extent
    return "row" if extent.complete and n_rows == extent.n_sampled else "sampled row"


def _place(findings: Findings, picture: JointHistogram) -> Figure:
    x, y = picture.x, picture.y
    across, up = (
        np.ptp(axis.edges) / (len(axis.edges) - 1) * (len(axis.edges) + 1) for axis in (x, y)
    )
    aspect = float(np.clip(across * math.cos(math.radians(np.mean(y.edges))) / up, 0.2, 5))
    height = round(PLACE_SIDE / max(aspect, 1))
    noun = _noun(findings, findings.extent.n_sampled)
    chart = _grid(picture, noun, height, round(height * aspect))
    caption = say("North is up, and the axes are in degrees. Deeper colour means more rows.")
    title = f"{y.column.name} and {x.column.name}"
    key = f"places-{y.column.name}-{x.column.name}"
    return Figure(f"places-{x.column.key}", title, chart, caption, key)


def _grid(picture: JointHistogram, noun: str, height: int, width: int | None = None) -> Chart:
    n_x, n_y = picture.counts.shape
    data: dict[str, Any] = {
        "cells": [
            {"i": i, "j": j, "n": int(picture.counts[i, j])}
            for i, j in np.argwhere(picture.counts).tolist()
        ]
    }
    for name, axis, n_bins, room in (
        ("x", picture.x, n_x, X_CHARACTERS),
        ("y", picture.y, n_y, Y_CHARACTERS),
    ):
        labels, ticks = _axis_labels(axis)
        if axis.edges:
            ticks = fitting_ticks(ticks, n_bins, room)
        data[f"{name}_bins"] = [
            {"place": place, f"{name}_label": f"{axis.column.name}: {label}"}
            for place, label in enumerate(labels)
        ]
        data[f"{name}_ticks"] = [
            {"at": at, "label": label, "n_bins": n_bins} for at, label in ticks
        ]
    options = {"noun": noun, "height": height, "width": width, "slanted": not picture.x.edges}
    return Chart("associations.grid", data, options, height + 22)


def _axis_labels(axis: PairAxis) -> tuple[tuple[str, ...], Ticks]:
    """A label for each bin, and the ticks, where bin i spans i to i + 1."""
    column = axis.column
    if not axis.edges:
        names = tuple(value_name(column, value) for value in axis.values)
        return names, tuple((place + 0.5, name) for place, name in enumerate(names))
    marks = point_labels([column.value_at(edge) for edge in axis.edges])
    # Where each bin is one whole number, its tick stands in its middle.
    is_single = column.scale == "integer" and axis.edges[1] - axis.edges[0] == 1
    ticks = tuple((place + 1 + is_single / 2, mark) for place, mark in enumerate(marks))
    return bin_labels(marks, temporal=column.kind == "datetime"), ticks[: -1 if is_single else None]


def _scales(associations: Associations, profile: Profile) -> Section:
    opening = say(
        "These ratings go together, like questions on one subject, so each set could be summed "
        "into one score. Turn the items marked “reversed” round first: they run against the "
        "others. Reliability (Cronbach's alpha) runs up to 1; 0.7 is commonly thought enough."
    )
    figures = [_scale(number, each, profile) for number, each in enumerate(associations.scales, 1)]
    return Section(
        "Rating scales", "scales", [Paragraph(opening), Box("pairs", figures, bulk=True)]
    )


def _scale(number: int, scale: LikertScale, profile: Profile) -> Figure:
    rows = []
    for name in scale.items:
        column = profile.column(name)
        label = text.truncate(name, 22) + " (reversed)" * (name in scale.reversed)
        for each in column.top:
            answer = each.value.lower() if isinstance(each.value, str) else each.value
            if answer in scale.answers:
                share = each.n_rows / column.n_present
                size = text.count_and_share(each.n_rows, share, "row")
                tip = f"{name}: {text.value(each.value)}\n{size}"
                rank = scale.answers.index(answer) / (len(scale.answers) - 1)
                rows.append(
                    {
                        "item": name,
                        "label": label,
                        "rank": round(rank, 3),
                        "share": round(share, 4),
                        "tip": tip,
                    }
                )
    height = ITEM_STEP * len(scale.items)
    chart = Chart("associations.ratings", {"answers": rows}, {"step": ITEM_STEP}, height + 4)
    caption = say(
        f"Shares of the answers, from {scale.answers[0]} (faint) to {scale.answers[-1]}. "
        f"Reliability {scale.alpha:.2f}."
    )
    return Figure(f"scale-{number}", f"Scale {number}", chart, caption)
