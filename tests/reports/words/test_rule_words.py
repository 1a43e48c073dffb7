from datetime import date

import polars as pl
import pytest

from tablesurvey.reports.words.rules import condition_text, fit_text, rule_text, trait_text
from tablesurvey.tasks.rules import Missing, OneOf, Range, Rule, Trait
from tablesurvey.tasks.table import Column

MASS = Column("c0", "mass", "mass", "number", pl.Float64())
DAY = Column("c1", "day", "day", "datetime", pl.Date())
TOWN = Column("c2", "town", "town", "category", pl.String())


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        (Range(MASS, 12345.678, None), "mass is 12,345.678 or more"),
        (Range(MASS, None, 2.0, or_missing=True), "mass is 2 or less (or missing)"),
        (Range(DAY, None, date(2020, 7, 1)), "day is before 2020-07-01"),
        (Range(DAY, date(2020, 7, 1), None), "day is 2020-07-01 or later"),
        (Range(MASS, 3, 3), "mass is 3"),
        (OneOf(TOWN, ("Oslo", "New York")), "town is Oslo or “New York”"),
        (OneOf(TOWN, ("Oslo", "missing"), negated=True), "town is neither Oslo nor “missing”"),
        (Range(MASS, 6, 22, negated=True), "mass is under 6 or over 22"),
        (Missing(TOWN, negated=True), "town has a value"),
    ],
)
def test_a_condition_reads_as_a_clause(condition, words):
    assert str(condition_text(condition)) == words


def test_a_poor_rule_says_so_beside_the_base_rate():
    rule = Rule((Range(MASS, 1.0, 2.0), Missing(TOWN)), 80, 120, 240, 560)
    assert str(rule_text(rule)) == "mass is from 1 to 2 and town is missing"
    assert str(fit_text(rule)) == (
        "It catches 25% of these rows; 40% of the rows it matches belong here, against 32% of all "
        "rows. That is a loose fit, but no better short rule was found."
    )


def test_medians_get_the_digits_that_tell_them_apart():
    trait = Trait(MASS, "high", 0.9, median=1.0004, contrast_median=1.0001)
    assert (
        str(trait_text(trait)) == "mass is high: median 1.0004, against 1.0001 in the other rows."
    )
