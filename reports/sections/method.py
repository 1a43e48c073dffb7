"""How the findings were reached: the steps, the sample, the preprocessing and the settings."""

from importlib.metadata import version

from tablesurvey.reports import text
from tablesurvey.reports.document import (
    Block,
    Bullets,
    Cell,
    DataTable,
    Number,
    Paragraph,
    Section,
)
from tablesurvey.reports.text import Text, code, say, strong
from tablesurvey.reports.words.preparing import choice_text
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped

STEPS = {
    "Distances": "Numbers are rescaled and categories become indicators, so that rows can be "
    "compared. Missing values stay missing.",
    "Map": "A self-organising map is fitted to the rows, as in Vesanto and Hollmén, “An Automated "
    "Report Generation Tool for the Data Understanding Phase” (2002).",
    "Clusters": "The map is cut into pieces, which are merged unless the rows thin out between "
    "them by more than chance. Where no border is left, the rows are sliced into segments.",
    "Rules": "For each group, a search finds up to three conditions that cover much of it and "
    "little else. The SQL runs in DuckDB on the typed table, and returns the rows counted.",
}


def section(findings: Findings) -> Section:
    blocks: list[Block] = []
    if not isinstance(findings.view, Skipped):
        blocks.append(Bullets([say(strong(f"{step}. "), how) for step, how in STEPS.items()]))
    blocks.append(Section("What was sampled", "sample", [Paragraph(_sampling(findings))]))
    if findings.choices:
        blocks.append(_preprocessing(findings))
    blocks.append(_settings(findings))
    return Section("Method and settings", "method", blocks)


def _sampling(findings: Findings) -> Text:
    extent, view = findings.extent, findings.view
    if extent.complete:
        sentence = "Nothing: every row is in the sample that fits and searches draw on."
    else:
        sentence = (
            "Counts, minima, maxima, means, cluster sizes and rule weights cover all rows. Fits, "
            "searches and the medians of groups use one sample of "
            f"{text.count(extent.n_sampled, 'row')}, chosen by their content, so that the same "
            "table always gives the same survey."
        )
    uses = {"associations": findings.associations.n_rows}
    if not isinstance(view, Skipped):
        uses["the map and the projection"] = view.n_rows
    fewer = [f"{what} use {n:,}" for what, n in uses.items() if 0 < n < extent.n_sampled]
    return say(sentence, f" Of its rows, {text.listing(fewer)}." if fewer else "")


def _preprocessing(findings: Findings) -> Section:
    rows: list[list[Cell]] = [
        [
            code(choice.name),
            Number(choice.weight, f"{choice.weight:.2f}", choice.weight),
            choice_text(choice),
        ]
        for choice in sorted(findings.choices, key=lambda choice: -choice.weight)
    ]
    opening = say(
        "The preprocessing ",
        code(findings.heading.variants[0]),
        " decides how much each variable counts in the distance between two rows. "
        "A variable of weight 0 does not shape the clusters, but still describes them.",
    )
    grid = DataTable(["Variable", "Weight", "Treatment"], rows, name="preprocessing", most_rows=25)
    return Section("What the distances are made of", "preprocessing", [Paragraph(opening), grid])


def _settings(findings: Findings) -> Section:
    settings = findings.heading.settings
    made_by = f"Made by tablesurvey {version('tablesurvey')}, with the default settings"
    blocks: list[Block] = [Paragraph(say(made_by, " but for these:" if settings else "."))]
    if settings:
        blocks.append(DataTable(["Setting", "Value"], [[code(k), code(v)] for k, v in settings]))
    return Section("Settings", "settings", blocks)
