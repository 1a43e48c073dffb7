"""Pairs in pictures, coordinates, common words and Likert scales."""

import numpy as np
import polars as pl
import pytest

import tablesurvey
from tablesurvey.reports.outline import outline
from tablesurvey.tasks.ingest import read_table
from tablesurvey.tasks.profile import associate, profile_table
from tablesurvey.tasks.sample import draw_sample

N_ROWS = 600
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def associations_of(columns):
    return associate(draw_sample(read_table(pl.DataFrame(columns))))


def questionnaire(loading):
    """Two traits whose items alternate; `q2` runs the other way."""
    random = np.random.default_rng(0)
    traits = random.normal(size=(2, N_ROWS))
    scores = {
        f"q{i}": (-1 if i == 2 else 1) * loading * traits[i % 2] + random.normal(size=N_ROWS)
        for i in range(8)
    }
    return {name: np.digitize(x, [-1.5, -0.5, 0.5, 1.5]) + 1 for name, x in scores.items()}


@pytest.mark.parametrize("worded", [False, True])
def test_items_are_sorted_into_scales_and_the_reversed_one_is_marked(worded):
    items = questionnaire(1)
    given = {name: [AGREEMENT[a - 1] for a in x] if worded else x for name, x in items.items()}
    first, second = associations_of(given).scales
    assert (first.items, first.reversed) == (("q0", "q2", "q4", "q6"), ("q2",))
    assert (second.items, second.reversed) == (("q1", "q3", "q5", "q7"), ())
    # Cronbach's formula, on standard scores.
    z = np.array([items[name] / items[name].std() for name in second.items])
    assert second.alpha == pytest.approx(4 / 3 * (1 - 4 / z.sum(axis=0).var()), abs=1e-3)


def test_unrelated_ratings_and_related_counts_are_no_scale():
    assert not associations_of(questionnaire(0)).scales
    size = np.random.default_rng(0).binomial(1, 0.4, N_ROWS)
    rooms = {
        name: np.append(size[1:] + (np.arange(1, N_ROWS) % k == 0), 4)
        for name, k in zip("abc", (3, 5, 7), strict=True)
    }
    assert not associations_of(rooms).scales


def test_a_pairs_picture_holds_numpys_counts():
    x, noise = np.random.default_rng(0).normal(size=(2, N_ROWS))
    (picture,) = associations_of({"x": x, "y": x + noise / 3, "other": noise[::-1]}).pictures
    edges = [[-np.inf, *axis.edges, np.inf] for axis in (picture.x, picture.y)]
    assert picture.counts.tolist() == np.histogram2d(x, x + noise / 3, edges)[0].tolist()


def trips():
    east, north = np.random.default_rng(0).normal(size=(2, 20 * N_ROWS)) / 20
    north[0] = 17.31
    return {"lat": north, "start_lon": 10 + east, "start_lat": 60 + north, "long_term": east}


def test_coordinates_are_paired_by_name_and_drawn_to_scale():
    (place,) = associations_of(trips()).places
    assert (place.x.column.name, place.y.column.name) == ("start_lon", "start_lat")
    figures = outline(
        tablesurvey.survey(pl.DataFrame(trips()).head(N_ROWS), variants=["auto"]).findings
    ).figures
    options = next(f for f in figures if f.key == "places-start_lat-start_lon").chart.options
    # At 60 degrees north, a degree of longitude is half as long as one of latitude.
    assert options["width"] / options["height"] == pytest.approx(0.5, abs=0.12)


def test_a_private_picture_has_no_small_count_and_no_outer_edge():
    frame = pl.DataFrame(trips()).head(3 * N_ROWS)
    found = tablesurvey.survey(frame, variants=["auto"], private=True).findings.associations
    assert found.pictures
    for picture in (*found.pictures, *found.places):
        assert picture.counts[picture.counts > 0].min() >= 10
        for axis in (picture.x, picture.y):
            values = frame[axis.column.name].sort()
            assert values[10] <= axis.edges[0] and axis.edges[-1] <= values[-11]


def test_common_words_count_each_text_once_and_skip_the_commonest_english():
    texts = [
        f"The parcel {i} was {'Late, very late' if i % 4 else 'fine'} on day {i}" for i in range(80)
    ]
    table = read_table(pl.DataFrame({"remark": texts}))
    words = dict(profile_table(table, draw_sample(table)).columns[0].words)
    assert words == {"parcel": 1, "day": 1, "late": 0.75, "very": 0.75, "fine": 0.25}
