"""Finding the table in a text file."""

import numpy as np
import pytest

from tablesurvey.tasks.outcomes import InputError

HEADER = "site,depth,count\n"
BODY = "North,1.5,3\nSouth,2.25,40\nNorth,4.0,7\nEast,0.5,12\nSouth,3.75,9\nEast,8.0,21\n"
TABLE = {
    "site": ["North", "South", "North", "East", "South", "East"],
    "depth": [1.5, 2.25, 4.0, 0.5, 3.75, 8.0],
    "count": [3, 40, 7, 12, 9, 21],
}
PLAIN = HEADER + BODY

SAME_TABLE = {
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "aligned with spaces": PLAIN.replace(",", "   "),
    "space after each comma": PLAIN.replace(",", ", "),
    "space before quotes": PLAIN.replace("North", ' "North"'),
    "windows line ends": PLAIN.replace("\n", "\r\n"),
    "old mac line ends": PLAIN.replace("\n", "\r"),
    "doubled returns": PLAIN.replace("\n", "\r\r\n"),
    "no last line end": PLAIN.strip(),
    "end-of-file mark": PLAIN + "\x1a",
    "trailing separators": PLAIN.replace("\n", ",,\n"),
    "trailing separator in the data only": HEADER + BODY.replace("\n", ",\n"),
    "blank rows": "\n" + HEADER + "\n" + BODY.replace("East,0.5", ",,\n  \nEast,0.5") + ",,\n\n",
    "title": "Depths, spring\n\n" + PLAIN,
    "padded title": "Depths,,\nSpring,,\n" + PLAIN,
    "export details": "Exported,2024-01-05\nAuthor,Ann\nRows,6\n\n" + PLAIN,
    "details as wide as the table": "From,Ann,Surveyor\n\n" + PLAIN,
    "comments": "# made by hand, on site, in spring\n# second line\n" + PLAIN,
    "separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "units row": HEADER + ",m,pieces\n" + BODY,
    "dashes for units": HEADER + ",-,-\n" + BODY,
    "group row": ",Measured,\n" + PLAIN,
    "header again": HEADER + BODY.replace("East,0.5", HEADER + "East,0.5"),
    "totals": PLAIN + "Total,20.0,92\n",
    "totals without a label": PLAIN + ",20.0,92\n",
    "totals in other words": PLAIN + "All sites,20.0,92\n",
    "totals and notes": PLAIN + "Total,20.0,92\n\nSource: field book\nPage 1 of 1,,\n",
    "totals in any language": PLAIN + "Yhteensä,20.0,92\n",
    "totals, then means": PLAIN + "Total,20.0,92\nMean,3.3,15\n",
    "a legend below": PLAIN + "\ncode,meaning\nN,north\n",
    "whole lines in quotes": "".join(f'"{line}"\n' for line in PLAIN.split()),
    "rounded totals": PLAIN + "Total,20,92\n",
    "means, then totals": PLAIN + "Mean,3.33,15.3\nTotal,20.0,92\n",
    "subtotals": PLAIN.replace("East,0.5", "Subtotal,7.75,50\nEast,0.5")
    + "Subtotal,12.25,42\nTotal,20.0,92\n",
    "a second table": PLAIN + "\nStaff\nname,role,age,grade\n" + "Ann,diver,31,2\n" * 12,
    "a second table as wide": PLAIN + "Total,20,92\n\nboat,length,crew\nAda,7.5,2\nBea,9.5,3\n",
    "a block of numbered details": "Setting,Value\nGain,5\nOffset,3\nRate,2\nSpan,9\n\n" + PLAIN,
    "title with more commas than the header": "Made on site,Monday, March 4, 2024\n" + PLAIN,
    "commented header": "# spring survey\n# " + PLAIN,
    "commented header and spaces": "# " + PLAIN.replace(",", " "),
    "commented header with other separators": "# " + HEADER + BODY.replace(",", " "),
    "comment of as many words": "# made by hand\n" + PLAIN.replace(",", " "),
    "comments among the rows": PLAIN.replace("East,0.5", "# rain, wind, 4 gusts, hail\nEast,0.5"),
    "rules among the rows": PLAIN.replace("East,0.5", "----------\nEast,0.5") + "=====\n",
    "row count": PLAIN + "(6 rows)\n",
    "code fence": "```csv\n" + PLAIN + "```\n",
    "markdown": "".join(
        f"| {line.replace(',', ' | ')} |\n" for line in [HEADER[:-1], "---,---,---", *BODY.split()]
    ),
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_ways_of_saving_give_the_same_table(columns, text):
    assert columns(text) == TABLE


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("utf-8-sig", "Łódź"),
        ("utf-16", "東京"),
        ("utf-16-le", "Zürich"),
        ("cp1252", "Menu d’été – 9 €"),
        ("cp1252", "Tromsø"),
        ("cp1252", "don’t"),
        ("cp1252", "SÃO PAULO"),
        ("cp1251", "Нижний Новгород"),
        ("shift_jis", "東京都の天気は晴れです"),
    ],
)
def test_encodings(columns, encoding, word):
    assert columns(PLAIN.replace("North", word).encode(encoding))["site"][0] == word


def test_an_accent_far_into_the_file_decides_the_encoding(columns):
    text = HEADER + BODY * 20_000 + "Crème brûlée,1.0,2\n"
    assert columns(text.encode("cp1252"))["site"][-1] == "Crème brûlée"


def test_every_dropped_row_is_counted(reading):
    notes = reading("Depths\n\n" + PLAIN + "\n" + HEADER + "Total,20.0,92\nPage 1\n").notes
    counts = {note.kind: note.count for note in notes}
    assert counts == {"title_rows": 2, "blank_rows": 1, "repeated_header": 1, "footer_rows": 2}


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        "North,?,3\n" + BODY,
        "1,2,3\n4,5,6\n7,8,9\n",
        "p,x,s\ne,x,s\ne,b,y\np,x,y\n",
        "Ann,2019,2020\nBob,2011,2018\nCy,2004,2009\n",
        "2020,5.5\n2021,6.5\n2022,1.5\n",
        "2024-01-01,up\n2024-01-02,down\n",
    ],
)
def test_a_first_row_of_data_is_no_header(columns, text):
    table = columns(text)
    assert len(table["column_1"]) == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        "country,2019,2020\nPeru,1.5,2.5\nChad,3.5,4.5\n",
        "country,2019,2020\nPeru,15,25\nChad,35,45\n",
        "shop,2024-01-01,2024-01-02\nA,1,2\nB,3,4\n",
        "0,1,2\n0.5,0.25,0.1\n0.7,0.35,0.2\n",
        "name,colour\nAnn,red\nBob,blue\n",
        "id,400,410,420,430,440\na,3,1,4,1,5\nb,9,2,6,5,3\n",
        "plant,2019,2020,2021\nA,1950,2010,1890\nB,2044,1999,2001\n",
        "land,1990,2000,2005\nPeru,1950,2010,1\nChad,2001,5,1999\n",
        "area,2019,2020\nN,1995,2010\nS,2044,1370\nE,1500,2500\n",
        "item,1,2,3\nsoap,30,10,40\nsalt,90,20,60\n",
        "q1,q2\nyes please,never\nno thanks,always\n",
        "name,note,score\nAnn,,\nBob,,\nCy,late,3\n",
        "name,score\nAnn,absent\nBob,4\nCy,3\nDi,5\n",
    ],
)
def test_headers_that_could_pass_for_data(reading, text):
    table = reading(text).table
    assert [column.name for column in table.columns] == text.split("\n")[0].split(",")
    assert table.n_rows == text.count("\n") - 1


@pytest.mark.parametrize(
    "last",
    [
        "West,,",
        "West",
        "Total Recall,1.0,2",
        "East,20.0,92",
        "Total,3.5,17",
        "Max,,2",
        "#7,1.0,2",
        "West,20.0,5",
        ",1.0,2",
        "New Town,2.0,",
    ],
)
def test_a_last_row_of_data_is_no_footer(reading, last):
    assert reading(PLAIN + last).table.n_rows == 7


def test_a_category_called_total_stays(reading):
    assert reading("sex,n\nF,1\nM,2\nTotal,3\nF,4\nM,5\nTotal,9\n").table.n_rows == 6


def test_group_names_tell_repeated_names_apart(columns):
    table = columns(",Before,,After,\nsite,low,high,low,high\nA,1,2,3,4\nB,5,6,7,8\n")
    assert list(table) == ["site", "Before low", "Before high", "After low", "After high"]


def test_empty_and_repeated_names_take_no_other_column_s_name(columns):
    assert list(columns("a,a,,a_1,*\n1,2,3,4,5\n")) == ["a", "a_2", "column_3", "a_1", "*"]


def test_short_rows_end_in_missing_values(columns):
    assert columns("a,b,c\n1,2\n3,4,5\n6\n") == {
        "a": [1, 3, 6],
        "b": [2, 4, None],
        "c": [None, 5, None],
    }


def test_a_long_row_is_refused_with_its_place_until_a_setting_decides(columns):
    text = HEADER + BODY * 100 + "North, upper,1.5,3\n"
    with pytest.raises(InputError, match=r"Row 602 has more fields.*--long-rows"):
        columns(text)
    assert columns(text, long_rows="drop")["depth"] == TABLE["depth"] * 100
    assert columns(text, long_rows="keep")["column_4"][-1] == 3


def test_unquoted_decimal_commas_are_refused(columns):
    with pytest.raises(InputError, match="more fields"):
        columns("a,b\n1,5,2,5\n3,5,4,5\n")


def test_row_names_as_r_writes_them(columns):
    assert columns('"a","b"\n"x",2,3\n"y",4,5\n') == {
        "column_1": ["x", "y"],
        "a": [2, 4],
        "b": [3, 5],
    }


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('"a,\n""b"""', 'a,\n"b"'),
        ('5" pipe', '5" pipe'),
        ('"Heroes" live', '"Heroes" live'),
        ('"never closed', '"never closed'),
        ('"a "big" one"', 'a "big" one'),
        (r'"say \"hi\", then go"', 'say "hi", then go'),
    ],
)
def test_quotes_never_swallow_rows(columns, written, meant):
    assert columns(PLAIN.replace("North", written, 1)) == TABLE | {
        "site": [meant, *TABLE["site"][1:]]
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("weight\n1,5\n2,25\n3\n", {"weight": [1.5, 2.25, 3]}),
        ("full name\nAnn Lee\nBob Ray\n", {"full name": ["Ann Lee", "Bob Ray"]}),
        ("Unit price\n1 234\n2 345\n", {"Unit price": [1234, 2345]}),
        ("body mass\n1.5\n2.5\n", {"body mass": [1.5, 2.5]}),
        ("note\nfine\nlate, again\ngood\n", {"note": ["fine", "late, again", "good"]}),
        (
            "link\nhttp://a.example\nhttp://b.example\n",
            {"link": ["http://a.example", "http://b.example"]},
        ),
    ],
)
def test_a_single_column_is_not_split(columns, text, expected):
    assert columns(text) == expected


def test_settings_overrule_the_layout(columns):
    text = "a,b,c\n" + PLAIN + "North,1.0,1\n"
    assert columns(text, skip_rows=1, footer_rows=1) == TABLE
    assert columns(PLAIN, header_rows=0)["column_2"][0] == "depth"
    assert columns(PLAIN + "Total,20.0,92\n", footer_rows=0)["count"][-1] == 92
    assert columns(PLAIN.replace(",", "!"), separator="!") == TABLE
    assert (
        columns(PLAIN.replace("North", "Nörth").encode("cp437"), encoding="cp437")["site"][0]
        == "Nörth"
    )


@pytest.mark.parametrize(
    "text", ["", "\n \n", "\ufeff", HEADER, HEADER + ",,\n", "Title\n\n" + HEADER]
)
def test_a_file_without_rows_is_empty(reading, text):
    with pytest.raises(InputError, match="It is empty"):
        reading(text)


def test_short_rows_are_counted_to_the_end_of_the_file(reading):
    notes = reading("a,b,c\n" + "1,2,3\n4,5,\n6,7\n7,8,9\n" * 500).notes
    assert {note.kind: note.count for note in notes} == {"short_rows": 500}


def test_names_lose_single_quotes_only_if_all_have_them(columns):
    assert list(columns("'age' 'score' 'n'\n31 2.5 4\n45 3.5 7\n")) == ["age", "score", "n"]
    assert list(columns("'age',score\n31,2.5\n45,3.5\n")) == ["'age'", "score"]


def test_the_note_on_an_encoding_shows_decoded_words(reading):
    (note,) = reading(PLAIN.replace("North", "Bad Münster").encode("cp1252")).notes
    assert (note.kind, note.examples) == ("encoding", ("Münster",))


def test_a_total_that_does_not_add_up_stays_with_a_note(reading):
    (note,) = reading(PLAIN + "Total,3.5,17\n").notes
    assert (note.kind, note.examples) == ("kept_total", ("Total, 3.5, 17",))


def test_firms_called_total_are_no_subtotals(reading):
    text = PLAIN.replace("East,0.5", "Total Oil,3.0,8\nEast,0.5") + "Total Gas,2.0,5\n" + BODY
    assert reading(text).table.n_rows == 14


def test_the_note_on_a_second_table_says_how_to_read_it(reading, columns):
    text = PLAIN + "\nboat,length\nAda,7.5\nBea,9.5\n"
    (note,) = (note for note in reading(text).notes if note.kind == "second_table")
    assert columns(text, skip_rows=int(note.detail)) == {
        "boat": ["Ada", "Bea"],
        "length": [7.5, 9.5],
    }


def test_blank_rows_between_groups_do_not_end_the_table(reading):
    text = PLAIN + "\n" + BODY + "\nWest,dry,dry\n" + BODY + "\n" + PLAIN
    assert reading(text).table.n_rows == 25


def test_a_last_line_that_is_cut_off_is_reported(reading):
    (note,) = reading(HEADER + BODY * 100 + "North,1.").notes
    assert (note.kind, note.count, note.detail) == ("cut_off", 2, "3")
    assert reading(HEADER + BODY * 100 + "North,1.5,").notes == ()


def test_the_options_of_a_question_join_its_name(columns):
    text = "Respondent,Age,Which?,,Again?\n,Open-Ended Response,Bus,Train,Response\n"
    table = columns(text + "101,41,Bus,,Often\n102,35,,Train,Never\n103,52,Bus,Train,Often\n")
    assert list(table) == ["Respondent", "Age", "Which? Bus", "Which? Train", "Again?"]
    assert table["Age"] == [41, 35, 52]


@pytest.mark.parametrize("title", ["", "Sales of the spring quarter\n\n", "Sales\n"])
def test_aligned_columns_may_hold_spaces_and_blanks(columns, title):
    text = (
        "town           unit price  sold\n"
        "-------------  ----------  -----\n"
        "New Harbour           1.5  1,200\n"
        "Elm                           44\n"
        "Port Old Mill        2.25  3,100\n"
        "                      4.5      7\n"
    )
    assert columns(title + text, decimal="point") == {
        "town": ["New Harbour", "Elm", "Port Old Mill", None],
        "unit price": [1.5, None, 2.25, 4.5],
        "sold": [1200, 44, 3100, 7],
    }


def test_two_columns_as_numpy_saves_them(columns, tmp_path):
    for form in ("%.18e", "%d"):
        np.savetxt(tmp_path / "xy.txt", [[2, 30], [4, 50], [6, 70]], form, header="x y")
        assert columns(tmp_path / "xy.txt") == {"x": [2, 4, 6], "y": [30, 50, 70]}


@pytest.mark.parametrize("name", ["#", "# of dives"])
def test_a_number_sign_may_be_a_name(columns, name):
    assert list(columns(f"{name},depth\n4,1.5\n7,2.5\n")) == [name, "depth"]
