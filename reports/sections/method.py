"""How the findings were reached: the steps, the sample, the preprocessing and the settings."""

from collections.abc import Iterator
from importlib.metadata import version

from tablesurvey.reports import text
from tablesurvey.reports.document import Block, Bullets, Cell, DataTable, Number, Paragraph, Section
from tablesurvey.reports.text import Text, code, say, strong
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.prepare import Choice
from tablesurvey.tasks.sample_sizes import (
    CONCEPT_ROWS,
    ESTIMATE_ROWS,
    FIT_ROWS,
    PATTERN_ROWS,
    PROBE_ROWS,
    REPEATED_ROWS,
)

STEPS = {
    "Distances": "Numbers are rescaled and categories become indicators, so that rows can be "
    "compared. Missing values stay missing.",
    "Map": "A self-organising map is fitted to the rows, as in Vesanto and Hollmén, “An Automated "
    "Report Generation Tool for the Data Understanding Phase” (2002).",
}
CLUSTER_STEPS = {
    "density": {
        "Clusters": "Sets of the map's units form micro-clusters, which are joined unless the "
        "density of rows dips between them by more than chance. Where no dip is left, the rows "
        "are sliced into segments.",
        "Consensus": "That is done in several resamples of the rows, in each of which the "
        "scales and the map are fitted again. The clusters are their consensus, and "
        "stability comes from the same resamples.",
    },
    "paper": {
        "Clusters": "As in the paper, a base cluster grows from each hollow of the U-matrix, and "
        "these are merged into a tree, which is pruned. Its top split gives the clusters, unless "
        "a number is asked for.",
        "Verdict": "The paper's method finds clusters in pure noise too. So the verdict comes from "
        "a test of whether the density of rows dips at their borders, and stability from "
        "repeating the method on resampled rows.",
    },
}
RULE_STEPS = {
    "Rules": "For each group, a search finds up to three conditions that cover much of it and "
    "little else. The SQL runs in DuckDB on the typed table, and returns the rows counted. The "
    "one expression for all clusters is read off a small decision tree.",
}
# Why a column enters the distances as it does, or stays out of them.
TREATMENTS = {
    "asked": "Left out, as the target or on request.",
    "kind": "Left out: text, identifiers, dates and nested values have no useful distance.",
    "constant": "Left out: it has one value.",
    "mostly_missing": "Left out: most of it is missing.",
    "many_categories": "Left out: it has too many categories.",
    "label": "Left out: its numbers name things, and near ones have little in common.",
    "unrelated": "Left out: it has one hump, and no other variable is related to it.",
    "plain": "Centred, and divided by its spread.",
    "skewed": "Skewed, so it is put on a logarithm-like scale.",
    "outliers": "Its far values are pulled in.",
    "few_values": "It has few values, so the steps between them are no sign of clusters.",
    "circular": "It goes round, as a clock does, so its two ends count as neighbours.",
    "category": "Its categories together weigh no more than one number.",
}


def section(findings: Findings) -> Section:
    blocks: list[Block] = []
    if not isinstance(findings.view, Skipped):
        steps = STEPS | CLUSTER_STEPS[findings.method] | RULE_STEPS
        blocks.append(Bullets([say(strong(f"{step}. "), how) for step, how in steps.items()]))
    blocks.append(Section("What was sampled", "sample", _sampling(findings)))
    if findings.choices:
        blocks.append(_preprocessing(findings))
    blocks.append(_settings(findings))
    return Section("Method and settings", "method", blocks)


def _sampling(findings: Findings) -> list[Block]:
    extent, sizes = findings.extent, list(_sample_sizes(findings))
    has_trials = extent.n_sampled > PROBE_ROWS
    if extent.complete and not sizes and not has_trials:
        return [Paragraph(say("Nothing: every step uses all rows."))]
    source = "all rows too"
    if not extent.complete:
        source = (
            f"one sample of {text.count(extent.n_sampled, 'row')} (chosen by their content, "
            "so that the same table always gives the same survey)"
        )
    fewer = ["the steps below"] * bool(sizes) + ["quick trials within a search"] * has_trials
    opening = say(
        "Counts, minima, maxima, means, cluster sizes and rules' figures cover all rows. ",
        f"Fits and searches draw on {source}",
        f", but {text.listing(fewer)} use fewer." if fewer else ".",
    )
    return [Paragraph(opening), *([DataTable(["Step", "Rows used"], sizes)] if sizes else [])]


def _sample_sizes(findings: Findings) -> Iterator[tuple[str, str]]:
    """The steps that see fewer rows than the sample has."""
    view, clusters, concepts = findings.view, findings.clusters, findings.concepts
    n_sampled = findings.extent.n_sampled
    sizes = [
        ("Associations, and the search for alerts' patterns", findings.associations.n_rows, "{}")
    ]
    if not isinstance(view, Skipped):
        sizes += [
            ("Scaling and projection", view.n_rows, "{}"),
            ("Training the map", view.n_trained, "{}"),
        ]
    if not isinstance(clusters, Skipped):
        sizes += [
            ("The search for clusters", clusters.clustering.n_searched, "{}"),
            ("The check of stability", clusters.stability.n_resampled, "{} in each resample"),
            ("The search for the clusters' SQL expression", PATTERN_ROWS, "{}"),
        ]
    if not isinstance(clusters, Skipped) or not isinstance(findings.classes, Skipped):
        sizes += [
            ("The search for a group's rules", REPEATED_ROWS, "up to {} of the group"),
            ("A group's medians", ESTIMATE_ROWS, "up to {} of the group"),
        ]
    if not isinstance(findings.variants, Skipped) and findings.variants.differences:
        sizes.append(("Rules that compare the variants", PATTERN_ROWS, "{}"))
    if not isinstance(concepts, Skipped):
        if concepts.sampled:
            sizes.append(("The relevance of concepts", FIT_ROWS, "{}"))
        totals = concepts.induction.relation.totals
        if max(totals) > (n_each := CONCEPT_ROWS // len(totals)):
            sizes.append(("The choice of concepts' levels", n_each, "up to {} of each group"))
    return ((step, form.format(text.count(n))) for step, n, form in sizes if 0 < n < n_sampled)


def _preprocessing(findings: Findings) -> Section:
    rows: list[list[Cell]] = [
        [
            code(choice.name),
            Number(choice.weight, f"{choice.weight:.2f}", choice.weight),
            _treatment(choice),
        ]
        for choice in sorted(findings.choices, key=lambda choice: -choice.weight)
    ]
    opening = say(
        "The variant ",
        code(findings.heading.variants[0]),
        " decides how much each variable counts in the distance between two rows. "
        "A variable of weight 0 does not shape the clusters, but still describes them.",
    )
    table = DataTable(["Variable", "Weight", "Treatment"], rows, name="preprocessing", most_rows=25)
    return Section("What the distances are made of", "preprocessing", [Paragraph(opening), table])


def _settings(findings: Findings) -> Section:
    settings = findings.heading.settings
    made_by = f"Made by tablesurvey {version('tablesurvey')}, with the default settings"
    blocks: list[Block] = [Paragraph(say(made_by, " but for these:" if settings else "."))]
    if settings:
        blocks.append(DataTable(["Setting", "Value"], [[code(k), code(v)] for k, v in settings]))
    return Section("Settings", "settings", blocks)


def _treatment(choice: Choice) -> Text:
    by = "your variant" if choice.reason == "custom" else "the variant"
    scaled = say("Scaled as ", code(str(choice.transform)), f", as {by} says.")
    shared = say("It shares one weight with ", text.names(choice.copies), ".")
    return text.join([TREATMENTS.get(choice.reason, scaled), shared if choice.copies else ""])
