"""A table written in any dialect reads back equal, and no bytes cause a crash."""

import csv
import gzip
import io
import json
import tempfile
from datetime import date
from pathlib import Path

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tablesurvey.tasks.ingest import ReadOptions, read_table
from tablesurvey.tasks.outcomes import InputError

QUICK = settings(
    max_examples=60, derandomize=True, deadline=None, database=None, phases=[Phase.generate]
)

CELLS = {
    "label": st.text("ab é,;|\t\"'\n", max_size=6).map(lambda text: f"x{text}z"),
    "amount": st.integers(-(10**8), 10**8).map(lambda cents: (2 * cents + 1) / 100),
    "units": st.integers(2, 97),
    "zip": st.integers(0, 9999).map(lambda code: f"{code:05}"),
    "paid": st.booleans(),
    "day": st.dates(date(1950, 1, 1), date(2035, 1, 1)),
}


@st.composite
def tables(draw):
    """The first row is complete, and every row has an amount, so that none is blank."""
    names = draw(st.permutations(list(CELLS)))
    full = st.fixed_dictionaries({name: CELLS[name] for name in names})
    with_nulls = st.fixed_dictionaries(
        {name: CELLS[name] if name == "amount" else st.none() | CELLS[name] for name in names}
    )
    rows = [draw(full), *draw(st.lists(with_nulls, max_size=8))]
    return [{name: row[name] for name in names} for row in rows]


def read_back(content, name, **options):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / name).write_bytes(content)
        return read_table(Path(folder) / name, ReadOptions(**options)).to_polars().to_dicts()


@QUICK
@given(
    rows=tables(),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    marks=st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), (" ", ",")]),
    dates=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]),
    missing=st.sampled_from(["", "NULL", "N/A"]),
    title=st.sampled_from(["", "Sales report\n\n"]),
    pack=st.sampled_from([bytes, gzip.compress]),
)
def test_delimited_text(
    rows, separator, line_end, quoting, encoding, marks, dates, missing, title, pack
):
    def spell(cell):
        if isinstance(cell, float):
            return f"{cell:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})
        return missing if cell is None else cell.strftime(dates) if isinstance(cell, date) else cell

    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows([list(rows[0]), *(map(spell, row.values()) for row in rows)])
    content = pack((title + text.getvalue()).encode(encoding))
    assert read_back(content, "table.csv", date_order="day") == rows


@QUICK
@given(rows=tables(), lines=st.booleans())
def test_json(rows, lines):
    text = "\n".join(json.dumps(part, default=str) for part in (rows if lines else [rows]))
    assert read_back(text.encode(), "table.json") == rows


PIECES = st.sampled_from(
    [
        *',,,;\t"\n\n\n\r #-./:{}[]é\0',
        "1",
        "0",
        "12",
        "2024",
        "a",
        "Total",
        "NA",
        "1e999",
        "%",
        "true",
    ]
)


def test_any_text_gives_rows_or_a_clear_refusal():
    was_read = []

    @settings(QUICK, max_examples=250)
    @given(st.lists(PIECES, max_size=40).map("".join), st.sampled_from(["csv", "csv", "json"]))
    def check(text, suffix):
        try:
            rows = read_back(text.encode(), f"t.{suffix}")
        except InputError:
            rows = None
        assert rows != []
        if suffix == "csv":
            assert len(rows or ()) <= len(text.splitlines())
            was_read.append(rows is not None)

    check()
    # A reader that refused everything would never crash either.
    assert sum(was_read) > len(was_read) / 4
