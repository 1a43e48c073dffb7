"""What a report says, before it is written in any format."""

import re
from datetime import date, time, timedelta

import numpy as np
import polars as pl
import pytest

import tablesurvey
from tablesurvey.reports import charts, text
from tablesurvey.reports.charts.catalogue import gather
from tablesurvey.reports.document import (
    Bullets,
    Code,
    DataTable,
    Details,
    Figure,
    Paragraph,
    Section,
    plain,
    walk,
)
from tablesurvey.reports.outline import outline
from tablesurvey.reports.words.headlines import headlines
from tablesurvey.reports.writers.markdown import write_qmd
from tablesurvey.reports.writers.typst import write_typst

RANDOM = np.random.default_rng(0)
TWO_HUMPS = RANDOM.normal(size=200) + np.arange(200) % 2 * 12
ODD_TABLES = {
    "one row": {"a": [1.5], "b": ["x"]},
    "one column": {"a": TWO_HUMPS},
    "constant and empty": {"a": [7] * 50, "b": pl.Series([None] * 50, dtype=pl.Float64)},
    "only text": {"a": [f"the words of line number {i} of a long text" for i in range(60)]},
    "only categories": {"a": ["x", "y", "z"] * 40, "b": ["p", "q", "r"] * 40},
    "huge and infinite": {"a": TWO_HUMPS * 1e300, "b": np.append(TWO_HUMPS[:-2], [np.inf] * 2)},
    "dates, times and lists": {
        "a": TWO_HUMPS,
        "day": [date(2020, 1, 1) + timedelta(days=9 * i) for i in range(200)],
        "hour": [time(i % 24, i % 60) for i in range(200)],
        "list": [[i, i] for i in range(200)],
    },
}


def findings_of(source, **settings):
    return tablesurvey.survey(source, **{"variants": ["auto"]} | settings).findings


@pytest.fixture(scope="module")
def penguins(penguins_csv):
    return findings_of(penguins_csv, target="island", variants=["auto", "standard"])


@pytest.mark.parametrize("private", [False, True])
@pytest.mark.parametrize("name", ODD_TABLES)
def test_any_table_gets_five_findings_and_no_empty_part(name, private):
    findings = findings_of(pl.DataFrame(ODD_TABLES[name]), private=private)
    assert 5 <= len(headlines(findings)) <= 8
    document = outline(findings)
    for block in walk(document.blocks):
        match block:
            case Section(blocks=inside) | Details(blocks=inside) | Bullets(inside):
                assert inside, block
            case DataTable(header, rows):
                assert {len(row) for row in rows} == {len(header)}, block
            case Paragraph(words) | Figure(caption=words):
                assert words, block
    source, parts = write_qmd(document)
    written = (source + "".join(parts) + write_typst(document)[0]).replace("None. The", "")
    assert not {"nan", "None"} & set(written.replace(">", " ").replace("<", " ").split())
    assert all(chart["data"] for chart in gather(document.figures).charts.values())


def test_every_kind_of_chart_is_valid_vega_lite(penguins):
    built = charts.build(penguins)
    one_of_each = {figure.chart.kind: figure.name for figure in outline(penguins).figures}
    assert len(one_of_each) > 10
    for name in one_of_each.values():
        assert built[name].to_dict(validate=True)["datasets"]


def test_each_finding_links_to_a_part_of_the_report(penguins):
    anchors = outline(penguins).anchors
    assert all(finding.spans[0].anchor in anchors for finding in headlines(penguins))
    assert str(headlines(penguins)[0]).startswith("344 rows and 8 columns")


def test_one_population_is_reported_after_the_size_and_its_groups_are_segments():
    findings = findings_of(pl.DataFrame(np.random.default_rng(1).normal(size=(800, 3))))
    assert str(headlines(findings)[1]).startswith("The rows form no separate clusters")
    titles = [part.title for part in outline(findings).blocks if isinstance(part, Section)]
    assert "Segments" in titles
    assert "Clusters" not in titles


def test_every_cluster_has_a_card_with_its_sql_charts_and_typical_rows(parcels):
    survey = tablesurvey.survey(parcels(), variants=["auto"])
    sections = {
        s.anchor: s for s in walk(outline(survey.findings).blocks) if isinstance(s, Section)
    }
    clusters = survey.to_dict()["clusters"]
    assert len(clusters) > 1
    for cluster in clusters:
        inside = list(walk(sections[f"cluster-{cluster['id']}"].blocks))
        assert Code(cluster["rule"]["sql"]) in inside
        assert any(isinstance(block, Figure) for block in inside)
        headers = [block.header[0] for block in inside if isinstance(block, DataTable)]
        assert "Typical rows" in headers


def test_a_variables_bars_hold_the_counts_of_the_table(penguins, penguins_csv):
    figure = next(f for f in outline(penguins).figures if f.title == "Distribution of species")
    expected = dict(pl.read_csv(penguins_csv)["species"].value_counts().rows())
    bars = figure.chart.data["bars"]
    assert {bar["label"]: bar["total"] for bar in bars} == expected
    for is_shown in (True, False):  # by class, and in their place by cluster
        parts = [part["place"] for part in figure.chart.data["parts"] if part["lit"] == is_shown]
        assert {bar["label"]: sum(bar["counts"][i] for i in parts) for bar in bars} == expected


def test_a_histograms_labels_say_which_rows_its_bars_count(penguins, penguins_csv):
    figure = next(f for f in outline(penguins).figures if f.title == "Distribution of body_mass_g")
    masses = pl.read_csv(penguins_csv, null_values="NA")["body_mass_g"]
    inner = figure.chart.data["bars"][1:-1]
    assert inner
    for bar in inner:
        low, high = map(float, bar["label"].split(" to under "))
        assert bar["total"] == masses.is_between(low, high, closed="left").sum()


def sampling(findings):
    """The sentence under "What was sampled", and the rows that each listed step used."""
    part = next(b for b in walk(outline(findings).blocks) if getattr(b, "anchor", "") == "sample")
    opening, *tables = part.blocks
    return str(opening.text), {step: n for table in tables for step, n in table.rows}


def two_groups(n_rows):
    noise = np.random.default_rng(0).normal(size=(n_rows, 2))
    return pl.DataFrame(noise + np.arange(n_rows)[:, None] % 2 * 12)


def test_steps_that_use_part_of_a_complete_sample_are_listed():
    opening, sizes = sampling(findings_of(two_groups(9_500)))
    assert "draw on all rows" in opening
    assert sizes == {
        "The search for clusters": "6,000",
        "The check of stability": "2,000 in each resample",
        "The search for a group's rules": "up to 2,000 of the group",
        "A group's medians": "up to 5,000 of the group",
    }


def test_a_long_table_gives_the_size_of_its_sample_and_of_each_fit():
    opening, sizes = sampling(findings_of(two_groups(60_000)))
    assert "one sample of 50,000 rows" in opening
    assert sizes["Scaling and projection"] == "20,000"
    assert sizes["Training the map"] == "10,000"
    assert sizes["The choice of concepts' levels"] == "up to 6,000 of each group"


def test_nothing_is_said_to_be_sampled_only_where_no_step_samples():
    opening, sizes = sampling(findings_of(pl.DataFrame(ODD_TABLES["only text"])))
    assert opening.startswith("Nothing") and not sizes
    opening, sizes = sampling(findings_of(two_groups(200)))
    assert not opening.startswith("Nothing") and [*sizes] == ["The check of stability"]


def test_a_wide_tables_cards_stay_out_of_the_qmd():
    def size(n_columns):
        frame = pl.DataFrame(np.random.default_rng(0).normal(size=(60, n_columns)))
        source, parts = write_qmd(outline(findings_of(frame, clusters=2)))
        assert "".join(parts).count('class="variable"') == n_columns
        return len(source)

    assert size(400) < 1.5 * size(50)


def test_charts_go_by_the_names_of_variables_and_groups(penguins):
    built = charts.build(penguins)
    guesses = {
        "body_mass_g",
        "plane-sex",
        "effect-species",
        "cluster-2-species",
        "class-Dream-species",
    }
    assert guesses | {"plane-1", "pair-flipper_length_mm-body_mass_g"} <= set(built)
    assert not [name for name in built if re.search(r"-c\d+$|node", name)]
    clash = charts.build(findings_of(pl.DataFrame({"map": TWO_HUMPS, "b": TWO_HUMPS})))
    assert "units" in clash["map"].datasets and "bars" in clash["variable-map"].datasets


def test_a_number_with_few_values_is_drawn_where_they_lie():
    areas = [0, 144, 228, 368, 444, 480, 512, 519, 800]
    found = findings_of(pl.DataFrame({"pool": areas * 20, "b": TWO_HUMPS[:180]}))
    bars = next(f for f in outline(found).figures if f.key == "pool").chart.data["bars"]
    first, *_, last = middles = np.array([bar["middle"] for bar in bars])
    assert (middles - first) / (last - first) * 800 == pytest.approx(areas, abs=0.1)


def test_weights_that_sum_to_one_count_whole_rows():
    weights = np.repeat([1 / 400, 3 / 400], 100)
    found = findings_of(pl.DataFrame({"a": np.sort(TWO_HUMPS), "w": weights}), weight="w")
    sizes = [group.n_rows for group in found.clusters.description.groups[:2]]
    assert sizes == pytest.approx([150, 50])
    source, parts = write_qmd(outline(found))
    assert "scaled to average 1" in source + "".join(parts)


def test_the_table_of_columns_spells_flags_as_the_file_does_and_drops_float_noise():
    frame = pl.DataFrame(
        {"paid": ["Yes", "No"] * 30, "tax": [0.10000000149, 26148.2714844, 5] * 20}
    )
    columns, first_rows = (
        b for b in walk(outline(findings_of(frame)).blocks[2:3]) if isinstance(b, DataTable)
    )
    assert [plain(row[-1]) for row in columns.rows] == ["No, Yes", "0.1 to 26,148.27"]
    assert [plain(cell) for cell in first_rows.rows[0]] == ["Yes", "0.1"]
    assert text.exact(0.10000000149) == "0.1" and text.value(0.123456789012) == "0.123456789012"


def test_the_first_screen_names_every_group():
    found = findings_of(pl.DataFrame(np.random.default_rng(1).normal(size=(400, 2))), clusters=7)
    told = " ".join(map(str, headlines(found)))
    assert [c.name in told for c in found.clusters.identities.clusters] == [True] * 7
