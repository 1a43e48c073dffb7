import contextlib
import sqlite3
from pathlib import Path

import duckdb
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tablesurvey
from tablesurvey import InputError

UNIVERSITY = Path(__file__).parents[3] / "data" / "big_university"
PETS = pl.DataFrame(
    {
        "kind": ["cat", "dog", "dog", "hen", "x'); DROP TABLE pets; --", 'say "hi"'],
        "legs": [4, 4, 3, 2, 0, 0],
        "home town": ["a", "a", "b", "b", "a", "b"],
    }
)
HEAD = 'mine characteristics in relevance to "home town" from pets'


def classes(query, source=PETS):
    return list(tablesurvey.mine(query, source).to_dict()["classes"].values())


@pytest.mark.parametrize(
    ("where", "n_rows"),
    [
        ("kind in dog", 2),
        ("kind in {'cat', “dog”}", 3),
        ("kind in dog AND legs IN 4;", 1),
        ('kind in "say ""hi"""', 1),
    ],
)
def test_conditions_pick_the_rows(where, n_rows):
    assert classes(f"{HEAD} where {where}") == [n_rows, 6 - n_rows]


@pytest.mark.parametrize("word", ["for", "from"])
def test_a_comparison_takes_several_contrasting_classes(word):
    query = (
        f"mine comparison in relevance to legs {word} dogs where kind in dog "
        "versus cats where kind in cat versus hens where kind in hen analyze count from pets"
    )
    assert classes(query) == [2, 1, 1]


def test_a_keyword_may_be_a_columns_name():
    frame = pl.DataFrame({"count": list("aab"), "from": list("xyy")})
    assert classes("mine characteristics in relevance to count from t where from in y", frame) == [
        2,
        1,
    ]


def test_use_names_a_database_and_values_never_become_sql(tmp_path):
    path = tmp_path / "zoo.sqlite"
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("create table other (x)")
        database.execute('create table pets (kind, legs, "home town")')
        database.executemany("insert into pets values (?, ?, ?)", PETS.rows())
    before = path.read_bytes()
    assert classes(f'use zoo {HEAD} where kind in "{PETS["kind"][4]}"', tmp_path) == [1, 5]
    assert path.read_bytes() == before


def test_use_names_a_duckdb_file_whose_hierarchies_lie_beside_it(tmp_path):
    path = tmp_path / "zoo.duckdb"
    with duckdb.connect(path) as database:
        database.execute("create table other (x integer)")
        database.execute('create table pets (kind text, legs integer, "home town" text)')
        database.executemany("insert into pets values (?, ?, ?)", PETS.rows())
    (tmp_path / "zoo.hierarchies.toml").write_text(
        '[[levels.kind]]\nname = "class"\nvalues.mammal = ["cat", "dog"]', "utf-8"
    )
    before = path.read_bytes()
    assert classes(f"use zoo {HEAD} where kind in mammal and legs in 4", tmp_path) == [2, 4]
    assert classes(f'{HEAD} where kind in "{PETS["kind"][4]}"', path) == [1, 5]
    assert path.read_bytes() == before


def test_a_query_given_as_text_finds_its_folder_from_the_current_one(monkeypatch):
    query = (UNIVERSITY / "comparison.dmql").read_text("utf-8")
    monkeypatch.chdir(UNIVERSITY)
    assert classes(query, None) == [120, 130]


def test_plain_options_ask_the_same_question():
    folder = UNIVERSITY / "Big_University_DB"
    asked = tablesurvey.compare_classes(
        folder / "student.csv",
        {"status": "graduate"},
        versus={"status": "undergraduate"},
        attributes=["gender", "major", "birth_place", "birth_date", "gpa"],
        hierarchies=folder / "hierarchies.toml",
    )
    mined = tablesurvey.mine(UNIVERSITY / "comparison.dmql")
    assert asked.to_polars().drop("class").equals(mined.to_polars().drop("class"))


def test_a_syntax_error_points_to_its_place():
    with pytest.raises(InputError) as caught:
        tablesurvey.mine("mine characteristics\nin relevance of legs from pets", PETS)
    assert str(caught.value).splitlines() == [
        "DMQL syntax error at line 2, column 14: expected 'to', but found 'of'.",
        "  in relevance of legs from pets",
        "               ^",
    ]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("", "line 1, column 1: .* but found the end"),
        (f"{HEAD} where kind in “dog", "never closed"),
        (f"{HEAD} where kind ~ dog", "'~' cannot stand here"),
        ("use Big_University_DB mine characteristics in relevance to a from studnet", "'student'"),
        ('use Big_University_DB mine characteristics in relevance to a from "../README"', "table"),
        (
            "use Small_College mine characteristics in relevance to a from b",
            "no database or folder",
        ),
        ("absent.dmql", "Cannot read the query"),
    ],
)
def test_a_faulty_query_is_refused_with_its_cause(monkeypatch, query, message):
    monkeypatch.chdir(UNIVERSITY)
    with pytest.raises(InputError, match=message):
        tablesurvey.mine(query)


VALID = [
    "use d mine characteristics as x in relevance to legs , kind from t where kind in { dog }",
    "mine comparison in relevance to legs for a where kind in dog and legs in 4 "
    "versus b where kind in hen analyze count% from t",
]
WORDS = st.sampled_from(sorted({*" ".join(VALID).split(), '"', "“", '""', "#", "-1.5", "\x00"}))


@st.composite
def mutated_queries(draw):
    words = draw(st.sampled_from(VALID)).split()
    for _ in range(draw(st.integers(0, 3))):
        place = draw(st.integers(0, len(words)))
        words[place : place + draw(st.integers(0, 1))] = draw(st.lists(WORDS, max_size=1))
    return " ".join(words)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(mutated_queries() | st.text(max_size=40))
def test_any_text_is_answered_or_refused(query):
    with contextlib.suppress(InputError):
        assert 0 < sum(classes(query)) <= PETS.height
