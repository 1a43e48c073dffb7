import polars as pl

from tablesurvey.reports.words.group_names import distinguishing_ends, names_from_traits
from tablesurvey.tasks.rules import Bins, OneOf, Range, Rule, Trait
from tablesurvey.tasks.table import Column


def column(name, kind="category"):
    return Column(name, name, name, kind, pl.Float64() if kind == "number" else pl.String())


LENGTH, MASS = column("length", "number"), column("mass", "number")
REGION, GRADE, WIFI = column("region"), column("grade"), column("wifi")
BINS = [
    Bins(REGION, values=("East", "West")),
    Bins(GRADE, values=("B",)),
    Bins(WIFI, values=("No",)),
]


def having(where, value, share, contrast_share=0.0):
    return Trait(where, "value", 0.9, value=value, share=share, contrast_share=contrast_share)


def names(*clusters):
    return names_from_traits(
        [(traits, Rule(tests, 9, 1, 0, 9)) for traits, tests in clusters], BINS
    )


def test_a_second_trait_adds_something_rather_than_repeat_the_first():
    traits = [Trait(LENGTH, "high", 0.99), Trait(MASS, "high", 0.95), having(REGION, "West", 0.9)]
    assert names((traits, (Range(LENGTH, 5.0, None),))) == ["High length, West"]


def test_codes_and_answers_come_with_their_variable():
    clusters = [having(GRADE, "B", 1)], [having(WIFI, "No", 1)], [having(WIFI, "No", 0, 1)]
    assert names(*((traits, ()) for traits in clusters)) == ["grade B", "No wifi", "Has wifi"]


def test_a_value_that_half_the_cluster_has_does_not_name_it_alone():
    rule = (OneOf(REGION, ("East", "West")),)
    assert names(([having(REGION, "East", 0.55)], rule)) == ["East or West"]


def test_like_clusters_get_different_names():
    alike = [Trait(LENGTH, "low", 0.9), Trait(MASS, "high", 0.3)], ()
    assert names(alike, alike, alike) == ["Low length", "Low length, high mass", "Low length (2)"]


def test_long_column_names_keep_the_end_that_tells_them_apart():
    asked = "How satisfied were you with the "
    columns = [f"{asked}delivery speed", f"{asked}delivery cost", f"{asked}price", "short name"]
    columns += [f"economic_variables_and_indices_lag_{lag}_v{v}" for lag in (1, 2) for v in (1, 2)]
    ends = distinguishing_ends(columns)
    assert [ends[name] for name in columns[:3]] == ["delivery speed", "delivery cost", "price"]
    assert ends[columns[-1]] == "lag_2_v2"
    assert "short name" not in ends


def test_no_name_is_cut():
    long = column("the length of the left hind foot in millimetres", "number")
    assert names(([Trait(long, "low", 0.9)], ())) == [f"Low {long.name}"]
