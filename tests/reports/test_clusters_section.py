"""What the findings, the report and the JSON say of the clusters as a whole."""

import re
from dataclasses import replace

import duckdb
import numpy as np
import polars as pl
import pytest

import tablesurvey
from tablesurvey.reports.document import Bullets, Code, DataTable, Paragraph, plain, walk
from tablesurvey.reports.outline import outline
from tablesurvey.reports.summary import summarise
from tablesurvey.tasks.clusters.results import Segmentation
from tablesurvey.tasks.outcomes import InputError
from tablesurvey.tasks.prepare import Choice


def survey(source, **settings):
    return tablesurvey.survey(source, **{"variants": ["auto"]} | settings)


@pytest.fixture(scope="module")
def findings(parcels):
    return survey(parcels()).findings


def with_clustering(findings, **fields):
    clustering = replace(findings.clusters.clustering, **fields)
    return replace(findings, clusters=replace(findings.clusters, clustering=clustering))


def words(findings):
    found = []
    for block in walk(outline(findings).blocks):
        match block:
            case Paragraph(text):
                found.append(str(text))
            case Bullets(items):
                found += [str(getattr(item, "text", item)) for item in items]
            case DataTable(rows=rows):
                found += [" | ".join(map(plain, row)) for row in rows]
    return "\n".join(found)


def table(findings, name):
    blocks = walk(outline(findings).blocks)
    return next(b for b in blocks if isinstance(b, DataTable) and b.name == name)


def test_a_forced_count_is_never_a_finding(parcels):
    forced = survey(parcels(), clusters=7, variants=["auto", "standard"])
    said = words(forced.findings) + str(forced.to_dict())
    assert "cut into 7 groups on request" in said
    assert not re.search(r"\b7 (clear |weak )?clusters", said)
    assert forced.to_dict()["clustering"]["requested"] == 7


def test_two_rows_repeated_are_not_said_to_vary_gradually():
    found = survey(pl.DataFrame({"a": [1, 5] * 60, "b": [2, 9] * 60})).findings
    assert not re.search("gradual|continuum", words(with_clustering(found, verdict="none")))


def test_variables_are_told_by_how_much_they_count(findings):
    weights = {"length": 0.9, "width": 0.5, "mass": 0.2, "depot": 0}
    choices = tuple(Choice(name, None, weight, "plain") for name, weight in weights.items())
    assert (
        "shaped mostly by 2 of the 4 variables: length and width. mass counted for little. "
        "depot was not used"
    ) in words(replace(findings, choices=choices))


@pytest.mark.parametrize(
    ("overlap", "said"), [(0.9, "more would add little"), (0.4, "is not steady")]
)
def test_segments_are_offered_in_several_numbers(findings, overlap, said):
    offered = tuple(Segmentation(n, n / 10, overlap) for n in range(2, 9))
    found = with_clustering(findings, verdict="none", segmentations=offered)
    row = f"3 | 30% | {overlap:.2f} | shown here\n4 | 40% | {overlap:.2f} | --clusters 4"
    assert row in words(found)
    assert said in words(found)
    document = summarise(found)
    assert ("not steady" in document["findings"][1]) == (overlap < 0.5)
    assert [s["segments"] for s in document["clustering"]["segmentations"] if s["leading"]] == [3]


def test_kept_clusters_are_declared(findings):
    assert "were kept" not in words(findings)
    document = summarise(with_clustering(findings, kept_share=0.93))
    assert document["clustering"]["kept_share"] == 0.93
    assert re.search("last version's clusters were kept.* 93% of", " ".join(document["findings"]))


def test_each_method_is_described_as_itself(findings):
    paper = with_clustering(findings, method="paper")
    assert [summarise(f)["clustering"]["method"] for f in (findings, paper)] == ["density", "paper"]
    assert "micro-clusters" in words(findings) and "micro-clusters" not in words(paper)
    assert "come from that tree" in words(paper) and "come from that tree" not in words(findings)


def test_the_sql_gives_the_ids_and_can_be_copied(findings, parcels):
    clustering = summarise(findings)["clustering"]
    assert Code(clustering["sql"], form="expression") in walk(outline(findings).blocks)
    ids = duckdb.from_arrow(parcels().to_arrow()).select(clustering["sql"]).fetchall()
    assert [row[0] for row in ids] == findings.clusters.row_ids().tolist()
    assert clustering["sql_agreement"] == 1


def test_the_heatmap_holds_each_clusters_means_and_its_share_of_an_amount(findings, parcels):
    heatmap, ids = table(findings, "cluster-means"), findings.clusters.row_ids()
    rows, mass = {plain(row[0]): row[1:-1] for row in heatmap.rows}, parcels()["mass"]
    for place, title in enumerate(heatmap.header[1:-1]):
        own = mass.filter(ids == int(plain(title).split()[0]))
        assert rows["mass"][place].value == pytest.approx(own.mean())
        assert (rows["mass"][place].heat > 0) == (own.mean() > mass.mean())
        assert rows["Share of total mass"][place].value == pytest.approx(own.sum() / mass.sum())


def test_a_restated_column_is_named_in_one_line(parcels):
    frame = parcels().with_columns(service=pl.Series(["post", "van", "ship"] * 200))
    document = survey(frame).to_dict()
    assert document["clustering"]["restates"]["variable"] == "service"
    assert any("The clusters simply follow service." in line for line in document["findings"])


def test_one_far_row_does_not_show_in_a_private_heatmap(parcels):
    frame = parcels().with_columns(pay=pl.Series(np.append(np.arange(599.0) % 97, 1e9)))
    private = survey(frame, private=True, leave_out=["pay"], cluster_names={"1": "Mine"})
    found = private.findings
    clusters = summarise(found)["clusters"]
    assert not any(c["means"] or c["amount_shares"] for c in clusters)
    heatmap, ids = table(found, "cluster-means"), private.labels
    pay = next(row[1:] for row in heatmap.rows if plain(row[0]) == "pay")
    shown = [int(plain(title).split()[0]) for title in heatmap.header[1:]]
    assert [cell.value for cell in pay] == [frame["pay"].filter(ids == i).median() for i in shown]
    assert clusters[0]["name"] == "Mine"
    assert "Share of all" not in words(found)


def test_chosen_names_last_and_an_unknown_id_is_only_reported(parcels, tmp_path):
    stored = {"name": "parcels", "workspace": tmp_path}
    first = survey(parcels(), cluster_names={"2": "Bulky", "9": "Gone"}, **stored).to_dict()
    assert any("cluster 9 does not exist" in line for line in first["findings"])
    second = survey(parcels(seed=1), **stored).to_dict()
    assert [d["clusters"][1]["name"] for d in (first, second)] == ["Bulky", "Bulky"]


def test_a_chosen_name_that_another_cluster_had_leaves_them_different(findings, parcels):
    taken = summarise(findings)["clusters"][0]["name"]
    clusters = survey(parcels(), cluster_names={"2": taken}).to_dict()["clusters"]
    assert [c["name"] for c in clusters[:2]] == [f"{taken} (1)", taken]


@pytest.mark.parametrize(
    ("names", "message"),
    [({"big": "A"}, "ids as keys"), ({"1": " "}, "empty"), ({"1": "A", "2": "a"}, "two clusters")],
)
def test_names_that_cannot_be_right_are_refused(parcels, names, message):
    with pytest.raises(InputError, match=message):
        survey(parcels(n_rows=90), cluster_names=names)
