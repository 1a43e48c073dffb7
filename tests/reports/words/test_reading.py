from dataclasses import fields
from typing import get_args

import pytest

from tablesurvey.reports.words.reading import narrowing_texts, note_text, overrule_text
from tablesurvey.tasks.ingest.notes import NoteKind, ReadNote
from tablesurvey.tasks.options.reading import ReadOptions

DETAILS = {"mixed": "number", "thousands": ","}


def note_of(kind):
    return ReadNote(kind, 1234, DETAILS.get(kind, "x"), ("depth",))


def test_each_kind_of_decision_has_a_sentence_of_its_own():
    kinds = get_args(NoteKind)
    assert len({str(note_text(note_of(kind))) for kind in kinds}) == len(kinds)


@pytest.mark.parametrize("kind", get_args(NoteKind))
def test_advice_names_a_setting_that_exists(kind):
    keys = [span.text for span in overrule_text(note_of(kind)).spans if span.style == "code"][1:]
    assert set(keys) <= {field.name for field in fields(ReadOptions)}


def test_a_decision_comes_with_its_count_and_its_undoing():
    note = ReadNote("missing_code", 1234, "-999", ("depth", "width"))
    assert (
        str(note_text(note)) == "Read -999 as a code for missing in 1,234 cells of depth and width."
    )
    assert str(overrule_text(note)) == "--not-missing=-999, or not_missing in survey.toml"


def test_the_user_s_own_choices_are_counted():
    assert list(map(str, narrowing_texts(["id"], "n > 1", 10, 4))) == [
        "The setting ignore left out 1 column: id.",
        "The row filter n > 1 kept 4 of 10 rows.",
    ]
