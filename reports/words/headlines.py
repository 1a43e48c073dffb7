"""The few sentences that open a report: what a colleague would tell you first."""

from collections import Counter
from collections.abc import Iterator

from tablesurvey.reports.shown_clusters import ShownClusters, shown_clusters
from tablesurvey.reports.text import (
    Text,
    code,
    count,
    join,
    link,
    listing,
    names,
    percent,
    say,
    strong,
)
from tablesurvey.reports.words import alert_advice, comparison, drivers, variant_advice, variants
from tablesurvey.reports.words.clusters import (
    restatement_text,
    short_verdict,
    unknown_ids_text,
    verdict_meaning,
)
from tablesurvey.reports.words.key import key_text, repeated_id_text
from tablesurvey.reports.words.reading import note_text
from tablesurvey.reports.words.rules import rule_text, trait_text
from tablesurvey.reports.words.timeline import finding_text, headline_findings
from tablesurvey.tasks.findings import Findings
from tablesurvey.tasks.outcomes import Skipped
from tablesurvey.tasks.rules import GroupDescription

MOST_HEADLINES = 8
MOST_OWN_LINES = 4
ALMOST = 0.9  # of a rule's coverage times its precision
# When there are too many, the least pressing go.
ALWAYS, PRESSING, USEFUL, SPARE = range(4)
KINDS = {
    "number": ("number", "numbers"),
    "category": ("category", "categories"),
    "boolean": ("yes/no flag", "yes/no flags"),
    "datetime": ("date or time", "dates or times"),
    "text": ("text", "texts"),
    "identifier": ("identifier", "identifiers"),
    "nested": ("nested value", "nested values"),
}
# Decisions of the reader that set data aside, the gravest first.
WEIGHTY_NOTES = ("missing_code", "long_rows", "footer_rows", "sheet", "other_files")

Ranked = Iterator[tuple[int, Text]]


def headlines(findings: Findings) -> tuple[Text, ...]:
    """Up to eight findings in reading order, each with a link to its evidence."""
    ranked = [(ALWAYS, _size(findings)), *_target(findings), *_changes(findings)]
    if findings.heading.compares_variants and not isinstance(findings.variants, Skipped):
        ranked += [(ALWAYS, line) for line in variant_advice.headlines(findings.variants)]
    ranked += _time(findings)
    if not isinstance(findings.changes, Skipped) and findings.changes.alarms:
        ranked.sort(key=lambda line: line[1].spans[0].anchor != "changes")
    shown = shown_clusters(findings)
    if isinstance(shown, Skipped):
        ranked.append(
            (ALWAYS, say(_lead("No clusters are offered", "clusters"), ". ", shown.reason))
        )
    else:
        ranked += [(ALWAYS, _verdict(findings, shown)), *_basis(findings, shown)]
    place = len(ranked)
    if repeated := repeated_id_text(findings):
        ranked.append((PRESSING, say(_lead("Several rows for each ID", "table"), ". ", repeated)))
    ranked += [*_alerts(findings), *_relations(findings), *_reading(findings)]
    if not isinstance(shown, Skipped):
        room = MOST_HEADLINES - sum(rank <= PRESSING for rank, _ in ranked)
        ranked[place:place] = _clusters(shown, room)
    n_kept = max(MOST_HEADLINES, sum(rank == ALWAYS for rank, _ in ranked))
    kept = sorted(range(len(ranked)), key=lambda place: ranked[place][0])[:n_kept]
    return tuple(ranked[place][1] for place in sorted(kept))


def _lead(words: str | Text, anchor: str) -> Text:
    return link(strong(str(words)), anchor)


def _size(findings: Findings) -> Text:
    extent, profile = findings.extent, findings.profile
    size = f"{count(extent.n_rows, 'row')} and {count(len(extent.columns), 'column')}"
    kinds = Counter(column.kind for column in extent.columns).most_common()
    # What a row is says more than the kinds of the columns, which the table below has.
    key, listed = key_text(findings), listing((count(n, *KINDS[k]) for k, n in kinds), most=7)
    parts: list[str | Text] = [_lead(size, "table"), ", " if key else ": ", key or listed, "."]
    if findings.heading.weight:
        total = f" they count as {count(profile.n_rows, 'row')}."
        parts += [" Weighted by ", code(findings.heading.weight), total]
    if not (n_missing := sum(column.n_missing for column in profile.columns)):
        return say(*parts, " No cell is missing.")
    share = percent(n_missing / sum(column.n_rows for column in profile.columns))
    return say(*parts, f" {count(n_missing, 'cell is', 'cells are')} missing ({share}).")


def _verdict(findings: Findings, shown: ShownClusters) -> Text:
    parts = [say(_lead(short_verdict(shown), "clusters"), ": ", verdict_meaning(shown))]
    if (restated := shown.description.restatement) and len(findings.choices) > 1:
        parts.append(say(f"The {shown.noun}s simply follow ", restatement_text(restated)))
    if not isinstance(findings.variants, Skipped):
        parts += variants.headlines(findings.variants)
    return join(parts)


def _basis(findings: Findings, shown: ShownClusters) -> Ranked:
    """What the clusters rest on, where that is less than a reader would assume."""
    much, little, none = findings.influence
    if not shown.description.restatement and len(much) < len(little) + len(none):
        few = f"{len(much):,} of the {len(findings.choices):,} variables"
        lead = _lead(f"The {shown.noun}s rest {'mostly ' if little else ''}on {few}", "clusters")
        yield PRESSING, say(lead, ": ", names(much), ".")
    if shown.unknown_ids:
        yield ALWAYS, say(_lead("A name was not used", "clusters"), ": ", unknown_ids_text(shown))


def _clusters(shown: ShownClusters, room: int) -> Ranked:
    """Every group is named: in a line of its own with its rule if there is room, or in one list."""
    if len(shown.clusters) <= min(room, MOST_OWN_LINES):
        for group in shown.clusters:
            title = f"{shown.noun.title()} {shown.title(group.group)}"
            size = f" ({count(group.n_rows, 'row')}, {percent(group.share)}): "
            yield ALWAYS, say(_lead(title, shown.anchor(group.group)), size, _told(group))
        return
    entries = (
        say(link(shown.title(group.group), shown.anchor(group.group)), f" ({percent(group.share)})")
        for group in shown.clusters
    )
    yield ALWAYS, say(_lead(f"The {shown.noun}s", "clusters"), ": ", join(entries, "; "), ".")


def _told(group: GroupDescription) -> Text:
    rule = group.rule
    if rule.fits_poorly or group.has_weak_rule:
        return join([*map(trait_text, group.traits[:1]), "No short rule fits it well."])
    how = "exactly" if rule.s2 == 1 else "almost exactly" if rule.s2 >= ALMOST else "roughly"
    return say(f"{how} the rows where ", rule_text(rule), ".")


def _target(findings: Findings) -> Ranked:
    found = findings.drivers
    if isinstance(found, Skipped):
        if findings.heading.target is not None:
            yield ALWAYS, say(_lead("No drivers are offered", "drivers"), ". ", found.reason)
        return
    lead, rest = drivers.base_text(found)
    told = [
        say(_lead(lead, "drivers"), rest),
        drivers.ranking_text(found),
        drivers.leaks_text(found),
    ]
    yield ALWAYS, join([*told, "" if found.subgroups else "No subgroup stands out."])
    for place, subgroup in enumerate(drivers.headline_subgroups(found)):
        lead, sentence = drivers.subgroup_text(found, subgroup)
        rank = PRESSING if place else ALWAYS
        yield rank, say(_lead(lead, "subgroups"), sentence)


def _changes(findings: Findings) -> Ranked:
    if isinstance(findings.changes, Skipped):
        return
    ranks = (ALWAYS, PRESSING if len(findings.changes.alarms) > 1 else SPARE)
    baseline = findings.changes.baseline
    leads = (f"Since {baseline}", "Also changed")
    if findings.changes.alarms:
        leads = (f"Alarm since {baseline}" if baseline else "Alarm", "Also")
    for rank, lead, sentence in zip(
        ranks, leads, comparison.headlines(findings.changes), strict=False
    ):
        yield rank, say(_lead(lead, "changes"), ": ", sentence)


def _time(findings: Findings) -> Ranked:
    if isinstance(timeline := findings.timeline, Skipped):
        return
    leads = ((ALWAYS, "Over time"), (USEFUL, "Also over time"))
    for (rank, lead), finding in zip(leads, headline_findings(timeline), strict=False):
        yield rank, say(_lead(lead, "time"), ": ", finding_text(finding, timeline, brief=True))


def _alerts(findings: Findings) -> Ranked:
    for place, (lead, sentence) in enumerate(alert_advice.headlines(findings.alerts)):
        yield PRESSING if place else ALWAYS, say(_lead(lead, "alerts"), sentence)


def _relations(findings: Findings) -> Ranked:
    associations = findings.associations
    if scales := associations.scales:
        n_items = sum(len(scale.items) for scale in scales)
        lead = _lead(f"{n_items} ratings form {count(len(scales), 'scale')}", "scales")
        turned = [name for scale in scales for name in scale.reversed]
        against = say(" Reversed: ", names(turned, most=8), ".") if turned else ""
        yield PRESSING, say(lead, ", like questions on one subject.", against)
    elif associations.groups and len(associations.groups[0].variables) > 2:
        group = associations.groups[0]
        lead = _lead(f"{count(len(group.variables), 'variable')} go together", "relations")
        yield USEFUL, say(lead, ": ", names(group.variables, most=5), ".")
    elif associations.pairs:
        pair = associations.pairs[0]
        way = ": one falls as the other rises" if pair.negative else ""
        measure = f"{way} ({pair.strength:.2f} on a scale from 0 to 1)."
        lead = _lead("The closest relation", "relations")
        yield USEFUL, say(lead, " is between ", names(pair.variables), measure)
    else:
        lead = _lead("No relations", "relations")
        yield SPARE, say(lead, ": no two variables were found to go together.")


def _reading(findings: Findings) -> Ranked:
    notes = findings.notes
    if not notes:
        yield SPARE, say(_lead("Read as it stands", "reading"), ": no cell needed reinterpreting.")
        return
    weighty = (note for kind in WEIGHTY_NOTES for note in notes if note.kind == kind)
    first = next(weighty, None)
    more = f"{count(len(notes) - 1, 'other decision is', 'other decisions are')} listed."
    sentences: list[str | Text] = [note_text(first or notes[0]), more if len(notes) > 1 else ""]
    yield (
        PRESSING if first else SPARE,
        say(_lead("How the file was read", "reading"), ". ", join(sentences)),
    )
