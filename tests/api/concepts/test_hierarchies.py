import json
from datetime import date, datetime, time, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tablesurvey
from tablesurvey import InputError

FUZZ = settings(
    derandomize=True,
    deadline=None,
    max_examples=120,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
PEOPLE = pl.DataFrame(
    {
        "town": ["Lyon", "Nice", "Porto", "Porto", "Atlantis", None],
        "land": ["FR", "FR", "PT", "PT", "XX", "XX"],
        "born": [date(2000, 2, 29), date(2000, 3, 1), date(2001, 2, 28), None, None, None],
        "score": [1.0, 5.0, 9.5, 10.0, -3.0, None],
    }
)


def levels(frame, name, **options):
    found = tablesurvey.concept_hierarchies(frame, **options).to_dict()[name]
    return {level["level"]: level for level in found}


def counts(tmp_path, text, attribute):
    path = tmp_path / "hierarchies.toml"
    path.write_text(text, encoding="utf-8")
    return dict(tablesurvey.cube(PEOPLE, attribute, hierarchies=path).to_polars().rows())


def test_a_value_that_a_map_misses_stays_visible_and_counted(tmp_path):
    text = (
        '[[levels.town]]\nname = "country"\nvalues = { France = ["Lyon", "Nice"], Pt = ["Porto"] }'
    )
    assert counts(tmp_path, text, "country") == {"France": 2, "Pt": 2, "Atlantis": 1, None: 1}
    path = tmp_path / "hierarchies.toml"
    answer = tablesurvey.characterise(PEOPLE, attributes="country", hierarchies=path)
    assert "no place for Atlantis" in str(answer)


def test_others_takes_unlisted_values_but_not_missing_ones(tmp_path):
    text = '[[levels.town]]\nname = "c"\nvalues = { France = ["Lyon", "Nice"] }\nothers = "abroad"'
    assert counts(tmp_path, text, "c") == {"France": 2, "abroad": 3, None: 1}


def test_a_number_outside_the_ranges_gets_a_range_of_its_own(tmp_path):
    text = '[[levels.score]]\nname = "band"\nranges = { low = [0, 5], high = [5, 10] }'
    assert counts(tmp_path, text, "band") == {
        "(under 0)": 1,
        "low": 1,
        "high": 2,
        "(10 or more)": 1,
        None: 1,
    }


def test_ages_count_whole_years_to_the_files_date(tmp_path):
    text = 'as_of = 2021-02-28\n[[levels.born]]\nname = "age"\nage = true'
    assert counts(tmp_path, text, "age") == {"20": 3, None: 3}
    assert counts(tmp_path, text.replace("02-28", "03-01"), "age") == {"20": 1, "21": 2, None: 3}


def test_a_chain_in_the_file_rolls_up_by_each_rows_own_parent(tmp_path):
    assert counts(tmp_path, 'chains = [["town", "land"]]', "town:land") == {
        "FR": 2,
        "PT": 2,
        "XX": 2,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("levels = [", "not valid"),
        ("level = 3", "unknown field `level`"),
        ('chains = [["town", "land"], ["land", "town"]]', "back to itself"),
        ('chains = [["town", "land"], ["town", "born"]]', "below both"),
        ('chains = [["twon", "land"]]', "Did you mean 'town'"),
        ('[[levels.born]]\nname = "age"\nage = true', "as_of"),
        ('as_of = 2020-01-01\n[[levels.town]]\nname = "age"\nage = true', "needs dates"),
        ('[[levels.town]]\nname = "x"\nranges = { a = [0, 1] }', "needs numbers"),
        ('[[levels.score]]\nname = "x"\nranges = { a = [0, 2], b = [1, 3] }', "overlap"),
        ('[[levels.score]]\nname = "x"\nranges = { a = [nan, 2] }', "lower bound"),
        ('[[levels.town]]\nname = "x"\nvalues = { a = ["Nice"], b = ["Nice"] }', "under both"),
        ('[[levels.town]]\nname = "x"', "exactly one of"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        counts(tmp_path, text, "town")


def shops(n=3000):
    """Sixty cities in twelve states in three regions. Three names recur in another state."""
    random = np.random.default_rng(0)
    city = random.integers(0, 60, n)
    state = np.where((city < 3) & (random.random(n) < 0.4), 11, city // 5)
    return pl.DataFrame(
        {
            "city": [f"city {i}" for i in city],
            "state": [f"state {i}" for i in state],
            "region": [f"region {i}" for i in state // 4],
            "weekday": random.choice(["Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"], n),
            "month": [f"month {i}" for i in random.integers(0, 12, n)],
        }
    )


def test_a_chain_is_found_although_some_city_names_recur():
    assert list(levels(shops(), "city")) == ["city", "state", "region"]
    rolled = tablesurvey.cube(shops(), "city").roll_up("city").to_polars()
    assert dict(rolled.rows()) == dict(shops()["state"].value_counts().rows())


def test_fewer_values_alone_make_no_parent():
    assert "weekday" not in levels(shops(), "month")


def test_an_attribute_is_removed_where_another_holds_its_higher_concepts():
    answer = tablesurvey.characterise(shops(), attributes=["city", "state"]).attributes()
    assert answer.select("attribute", "level", "reason").rows() == [
        ("state", "region", "attribute_threshold"),
        ("city", None, "expressed"),
    ]


def test_a_class_is_not_explained_by_its_own_column_up_a_chain():
    answer = tablesurvey.compare_classes(shops(), "region")
    assert "region" not in answer.relevance()["level"].to_list()


def test_dates_rise_from_day_to_year_and_times_to_parts_of_the_day():
    moments = [datetime(2021, 12, 30, 5) + timedelta(hours=9 * i) for i in range(9)]
    frame = pl.DataFrame({"at": moments, "clock": [time(m.hour) for m in moments]})
    found = {name: level["concepts"] for name, level in levels(frame, "at").items()}
    assert found["day"] == ["2021-12-30", "2021-12-31", "2022-01-01", "2022-01-02"]
    assert [found[unit] for unit in ("month", "quarter", "year")] == [
        ["2021-12", "2022-01"],
        ["2021-Q4", "2022-Q1"],
        ["2021", "2022"],
    ]
    assert levels(frame, "clock")["part of day"]["values"] == 4


def test_rare_values_are_gathered():
    words = ["a"] * 50 + ["b"] * 30 + ["c"] * 20 + list("defghijk") * 2
    cells = tablesurvey.cube(pl.DataFrame({"x": words}), "x:commonest 3").to_polars()
    assert cells.rows() == [("a", 50), ("b", 30), ("c", 20), ("(other)", 16)]


def test_numbers_far_from_zero_are_cut_at_their_own_scale():
    frame = pl.DataFrame({"year": list(range(1990, 2020)) * 3})
    assert levels(frame, "year")["ranges"]["concepts"] == [
        "under 2000",
        "2000 to 2009",
        "2010 or more",
    ]


def test_a_value_that_most_rows_share_is_a_concept_of_its_own():
    frame = pl.DataFrame({"gain": [0.0] * 200 + [i / 4 for i in range(1, 40)]})
    assert levels(frame, "gain")["ranges"]["concepts"][:2] == ["0", "over 0 to under 2"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.floats(allow_nan=False) | st.integers(-9, 9).map(float), min_size=3, max_size=60)
)
def test_automatic_ranges_nest_and_have_distinct_names(numbers):
    found = list(levels(pl.DataFrame({"x": numbers}), "x", types={"x": "number"}).values())[1:]
    json.dumps(found, allow_nan=False)
    for lower, higher in pairwise(found):
        assert set(higher["cuts"]) <= set(lower["cuts"])
    for level in found:
        assert level["values"] == len(set(np.searchsorted(level["cuts"], numbers, side="right")))


NAMES = st.sampled_from([*PEOPLE.columns, "x", "y", "", "Lyon", "(under 0)"])
BOUNDS = st.sampled_from(["0", "5", "-inf", "inf", "nan", "1e308", "9" * 400, "true", '"a"'])
MEMBERS = NAMES.map(json.dumps) | BOUNDS
FIELDS = st.one_of(
    st.builds('values."{}" = [{}, {}]'.format, NAMES, MEMBERS, MEMBERS),
    st.builds('ranges."{}" = [{}, {}]'.format, NAMES, BOUNDS, BOUNDS),
    st.sampled_from(["age = true", 'others = "x"', "values.x = []"]),
)
LEVELS = st.builds(
    '[[levels."{}"]]\nname = "{}"\n{}'.format,
    st.sampled_from(PEOPLE.columns),
    st.sampled_from("xyz"),
    st.lists(FIELDS, min_size=1, max_size=2).map("\n".join),
)
FILES = st.builds(
    "as_of = 2020-01-01\nchains = {}\n{}".format,
    st.lists(st.lists(NAMES, min_size=2, max_size=3), max_size=2).map(json.dumps) | st.just("[]"),
    st.lists(LEVELS, max_size=2).map("\n".join),
)


@FUZZ
@given(FILES.map(str.encode) | st.binary(max_size=30))
def test_any_file_is_refused_or_counts_every_row_at_every_level(tmp_path, content):
    path = tmp_path / "fuzzed.toml"
    path.write_bytes(content)
    try:
        found = tablesurvey.concept_hierarchies(PEOPLE, hierarchies=path).to_dict()
    except InputError:
        return
    tops = [f"{name}:{levels[-1]['level']}" for name, levels in found.items()]
    assert tablesurvey.cube(PEOPLE, tops, hierarchies=path).total == PEOPLE.height
