import html
import json
import re
import subprocess
import sys

import altair as alt
import duckdb
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import tablesurvey


@pytest.fixture(scope="module")
def penguins(penguins_csv):
    return tablesurvey.survey(penguins_csv)


def test_the_document_agrees_with_the_labels_and_the_table(penguins, penguins_csv):
    table, document = tablesurvey.read_table(penguins_csv), penguins.to_dict()
    assert document == json.loads(json.dumps(document, allow_nan=False))
    assert (document["format"], document["table"]) == (1, {"rows": 344, "columns": 8, "key": []})
    assert [variable["name"] for variable in document["variables"]] == table.columns
    assert [v["leading"] for v in document["variants"]] == [True, False, False]
    assert {entry["variable"] for entry in document["relevance"]} == set(table.columns)
    rows = duckdb.from_arrow(table.with_columns(penguins.labels).to_arrow())
    for cluster in document["clusters"]:
        rule, inside = cluster["rule"], f"cluster = {cluster['id']}"
        both = len(rows.filter(rule["sql"]).filter(inside))
        assert cluster["rows"] == len(rows.filter(inside))
        assert rule["t"] == pytest.approx(both / cluster["rows"])
        assert rule["d"] == pytest.approx(both / len(rows.filter(rule["sql"])))


def test_any_kind_of_frame_gives_the_same_survey(parcels):
    frame = parcels()
    first, *others = (tablesurvey.survey(f) for f in (frame, frame.to_pandas(), frame.to_arrow()))
    assert adjusted_rand_score([i % 3 for i in range(600)], first.labels) == 1
    assert all(other.to_dict()["clusters"] == first.to_dict()["clusters"] for other in others)


def test_a_weighted_row_counts_as_that_many(parcels):
    frame = parcels(n_rows=150).with_columns(n=pl.int_range(150) % 4 + 1)
    frame[3, "depot"] = frame[7, "depot"] = None
    repeated = frame[[i for i, n in enumerate(frame["n"]) for _ in range(n)]].drop("n")
    weighted, expanded = tablesurvey.survey(frame, weight="n"), tablesurvey.survey(repeated)
    assert weighted.to_dict()["table"]["rows"] == 150
    ours, theirs = (
        [(c["rows"], c["rule"]) for c in s.to_dict()["clusters"]] for s in (weighted, expanded)
    )
    assert len(ours) == 3 and ours == theirs
    variables = {variable["name"]: variable for variable in weighted.to_dict()["variables"]}
    assert variables["length"]["mean"] == pytest.approx(repeated["length"].mean())
    assert variables["depot"]["missing"] == repeated["depot"].null_count() == 4 + 4


def test_new_rows_get_their_cluster_or_a_mark(parcels):
    found = tablesurvey.survey(parcels(0), variants="auto")
    assert found.assign(parcels(1)).to_list() == found.labels.to_list()
    odd = pl.DataFrame({"length": [20, 900], "width": [30, -70], "mass": [10, 5], "depot": "north"})
    labelled = found.label_rows(odd)
    assert labelled["cluster"].to_list() == [found.labels[0], None]
    assert labelled["fits"].to_list() == [True, False]
    with pytest.raises(tablesurvey.InputError, match="width"):
        found.assign(odd.drop("width"))


def test_a_contrast_counts_only_the_two_groups(penguins_csv):
    found = tablesurvey.survey(penguins_csv, target="species", variants="auto")
    rule = found.contrast("Adelie", "Chinstrap", classes=True)["rule"]
    rows = duckdb.from_arrow(tablesurvey.read_table(penguins_csv).to_arrow()).filter(rule["sql"])
    adelie, chinstrap = (len(rows.filter(f"species = '{s}'")) for s in ("Adelie", "Chinstrap"))
    assert (rule["t"], rule["d"]) == pytest.approx((adelie / 152, adelie / (adelie + chinstrap)))
    with pytest.raises(tablesurvey.InputError, match="Did you mean 'Gentoo'"):
        found.contrast("Gento", "Adelie", classes=True)


def test_sources_and_surveys_compare_alike(parcels):
    old, new = parcels(0), parcels(1).rename({"mass": "weight"})
    surveys = [tablesurvey.survey(frame, variants="auto") for frame in (old, new)]
    for changes in (tablesurvey.compare(old, new), tablesurvey.compare(*surveys)):
        assert [(c["severity"], c["variables"]) for c in changes] == [("alarm", ["mass", "weight"])]


def test_a_failing_variant_is_reported_and_the_rest_go_on(parcels):
    recipes = {"mine": {"columns": {"hieght": {"weight": 2}}}}
    document = tablesurvey.survey(parcels(), variants="auto,mine,rank", recipes=recipes).to_dict()
    assert [variant["clusters"] for variant in document["variants"]] == [3, 0, 3]
    assert "hieght" in document["variants"][1]["skipped"]


def test_a_table_too_small_to_cluster_keeps_its_profile(tmp_path):
    found = tablesurvey.survey(pl.DataFrame({"a": [1.5], "b": ["x"]}))
    assert found.to_dict()["variables"][0]["mean"] == 1.5
    assert found.labels.to_list() == [None]
    reason = found.to_dict()["clustering"]["skipped"]
    page = found.to_html(tmp_path / "r.html").read_text()
    shown = html.unescape(re.sub(r"<script.*?</script>|<[^>]*>", "", page, flags=re.S))
    assert len(reason.split()) > 4 and reason in " ".join(shown.split())


def test_a_survey_shows_itself_and_offers_its_charts(penguins):
    assert penguins.show()._repr_html_().startswith("<iframe") and "344 rows" in str(penguins)
    assert len(penguins.charts) > 10
    assert all(isinstance(chart, alt.TopLevelMixin) for chart in penguins.charts.values())


def test_the_source_is_never_written_to(parcels, tmp_path):
    parcels().write_csv(source := tmp_path / "parcels.csv")
    with pytest.raises(tablesurvey.InputError, match="never written"):
        tablesurvey.survey(source, variants="auto").export(source)
    assert pl.read_csv(source).equals(parcels())


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import tablesurvey.cli", {"polars", "numpy", "prefect", "altair"}),
        ("import tablesurvey; tablesurvey.survey(sys.argv[1])", {"prefect", "pandas", "altair"}),
    ],
)
def test_heavy_libraries_load_only_when_needed(penguins_csv, code, absent):
    script = f"import sys; {code}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, penguins_csv], text=True)
    assert "tablesurvey" in loaded and not absent & set(loaded.split())


def test_a_stored_survey_reads_its_database_table_again(parcels, tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        database.from_arrow(parcels().to_arrow()).create("parcels")
    chosen = {"table": "parcels", "where": "depot = 'north'", "variants": "auto"}
    tablesurvey.survey(tmp_path / "shop.duckdb", workspace=tmp_path, **chosen)
    rows = tablesurvey.open_survey("parcels", tmp_path).labelled()
    assert rows["mass"].equals(parcels().filter(depot="north")["mass"])


def test_a_new_kind_of_row_becomes_a_cluster_and_the_old_ones_keep_their_ids(parcels):
    first = tablesurvey.survey(parcels(0), variants="auto")
    crates = parcels(2, 90)[::3].with_columns(pl.col("length", "width") + 90)
    second = tablesurvey.survey(pl.concat([parcels(1), crates]), variants="auto", previous=first)
    assert second.labels.to_list() == [*first.labels, *[4] * 30]
    assert [change["kind"] for change in second.to_dict()["changes"]] == ["new_group"]
