"""A survey as frames, on pandas' index, from arrays, and in a notebook."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tablesurvey


@pytest.fixture(scope="module")
def rows(parcels):
    return parcels().with_columns(
        late=pl.col("mass") > 42, day=pl.date(2024, 1, 1 + pl.int_range(600) % 28)
    )


@pytest.fixture(scope="module")
def survey(rows):
    return tablesurvey.survey(rows, target="late", variants="auto")


def test_variables_have_numpy_s_figures(survey, rows):
    found = {row["name"]: row for row in survey.variables.to_dicts()}
    mass = rows["mass"].to_numpy()
    shown = [found["mass"][name] for name in ("min", "p05", "p25", "median", "p75", "p95", "max")]
    assert shown == pytest.approx(np.percentile(mass, [0, 5, 25, 50, 75, 95, 100]))
    assert found["mass"]["std"] == pytest.approx(mass.std(ddof=1))
    assert (found["day"]["min"], found["day"]["latest"]) == (None, "2024-01-28")


def test_a_subgroup_s_figures_are_those_of_its_sql(survey, rows):
    first = survey.subgroups.row(0, named=True)
    matched = tablesurvey.read_table(rows, where=first["sql"])
    assert first["rows"] == matched.height
    assert first["value"] == pytest.approx(matched["late"].mean())


def test_frames_keep_their_columns_when_there_is_nothing_to_list(survey):
    bare = tablesurvey.survey(pl.DataFrame({"a": [1.5]}))
    for name in ("variables", "alerts", "clusters", "subgroups", "changes"):
        assert getattr(bare, name).schema == getattr(survey, name).schema


@pytest.mark.parametrize("settings", [{}, {"where": "depot = 'north'", "workspace": True}])
def test_the_labels_of_a_sampled_frame_land_on_its_own_rows(parcels, settings, tmp_path):
    frame = parcels().to_pandas().rename_axis("parcel" if settings else None)
    sample = frame.sample(300, random_state=0)
    settings = settings | ({"workspace": tmp_path} if settings else {})
    found = tablesurvey.survey(sample, variants="auto", **settings).to_pandas()
    expected = sample[sample.depot == "north"] if settings else sample
    pd.testing.assert_frame_equal(found.iloc[:, :-2], expected, check_dtype=False)
    frame["cluster"] = found["cluster"]
    assert list(frame.groupby(frame.index % 3)["cluster"].nunique()) == [1, 1, 1]


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.array([[1.5, np.nan], [2.5, 4.5]]), {"column_1": [1.5, 2.5], "column_2": [None, 4.5]}),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), {"column_1": [1, None, 3]}),
        (
            np.array([[1.5, "a"], [2.5, np.nan]], dtype=object),
            {"column_1": [1.5, 2.5], "column_2": ["a", None]},
        ),
        (np.array([(1, "x")], dtype=[("n", ">i4"), ("s", "U1")]), {"n": [1], "s": ["x"]}),
    ],
)
def test_an_array_is_a_table(array, expected):
    assert tablesurvey.read_table(array).to_dict(as_series=False) == expected


def test_an_array_of_three_dimensions_is_refused():
    with pytest.raises(tablesurvey.InputError, match=r"shape \(2, 2, 2\)"):
        tablesurvey.survey(np.zeros((2, 2, 2)))


def test_a_notebook_gets_a_short_summary_in_which_names_stay_text(parcels):
    shown = tablesurvey.survey(parcels().rename({"mass": "<b>"}), name="<i>", variants="auto")
    page = shown._repr_html_()
    assert len(page) < 6000 and "600 rows" in page and ".show()" in page
    assert not any(tag in page for tag in ("<b>", "<i>", "<iframe", "<script"))
