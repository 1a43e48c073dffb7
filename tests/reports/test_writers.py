"""Any text shows as typed, in every kind of block and in every format."""

import csv
import subprocess
import unicodedata
from xml.etree import ElementTree

import pytest
import vl_convert
from pypdf import PdfReader

from tablesurvey.reports import charts
from tablesurvey.reports.charts.catalogue import read_catalogue
from tablesurvey.reports.document import (
    Bullets,
    Chart,
    Code,
    DataTable,
    Details,
    Document,
    Facts,
    Figure,
    Item,
    Paragraph,
    Section,
    Swatch,
    number_cell,
)
from tablesurvey.reports.pdf import start_typesetter, write_pdf
from tablesurvey.reports.quarto import Standby
from tablesurvey.reports.render import write_page
from tablesurvey.reports.text import code, link, printable, say, strong
from tablesurvey.reports.writers.typst import PAGE_WIDTH

HOSTILE = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(1)> <!-- &amp;",
    "{{< env HOME >}} {{{< meta x >}}} {{% x %}}",
    "a\n{{< include /etc/hostname >}}\n```\n:::\n# b",
    "**b** _i_ `c` [l](x) ![i](y) $m$ @fig-a ~s~ ^u^ {.k}",
    '#panic("x") \\u{41} // c /* d */ \\ -- --- ... "q" \'r\'',
    "1. one",
    "r 1",
    "_a b_",
    "- dash",
    ": term | a | b",
    "(a) __x__ a_b",
    '<div data-part="0"></div>',
    "=HYPERLINK(1)",
]


def blocks_with(words, place):
    pair = {"row": words, "column": words, "strength": 1, "tip": words}
    chart = Chart("associations.matrix", {"pairs": [pair]}, {"step": 20})
    inside = [
        Paragraph(say(words)),
        Paragraph(code(words), "note"),
        Paragraph(link(strong(words), "part-0")),
        Bullets([say(words), Item("Tag", say(words))]),
        Facts([("Fact", words)]),
        DataTable(
            [words, "n"], [[Swatch("#336699", words), number_cell(1 / 3)]], name=f"table-{place}"
        ),
        Code(words),
        Figure(f"figure-{place}", words, chart, say(words)),
        Details("More", [Paragraph(say(words))]),
    ]
    return Section(words, f"part-{place}", inside)


TIMES_EACH = 13  # the heading, and every mention above but the chart's


@pytest.fixture(scope="module")
def folder(quarto, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    document = Document(" ".join(HOSTILE[:3]), [blocks_with(w, i) for i, w in enumerate(HOSTILE)])
    with Standby(quarto) as standby:
        catalogue = write_page(document, folder, standby, pdf=True)
    with start_typesetter(quarto) as typesetter:
        write_pdf(document, catalogue, folder, typesetter)
    return folder


def assert_shown_as_typed(page, draw_all):
    assert sum(map(bool, draw_all(page).values())) == len(HOSTILE)
    texts = page.evaluate(
        """() => [...document.querySelectorAll("main :is(h2, p, li, dd, th, td, pre, figcaption)")]
            .map((element) => element.textContent.replace(/^Tag /, ""))"""
    )
    assert {words: texts.count(words) for words in HOSTILE} == dict.fromkeys(HOSTILE, TIMES_EACH)
    assert page.title() == " ".join(HOSTILE[:3]) + ": table survey"


def test_the_page_shows_text_as_typed(folder, visit, draw_all, tmp_path):
    alone = tmp_path / "alone.html"
    alone.write_bytes((folder / "report.html").read_bytes())
    assert_shown_as_typed(visit(alone, height=3000), draw_all)


def test_edits_to_the_qmd_reach_the_page_and_the_pdf(folder, quarto, visit, draw_all):
    source = (folder / "report.qmd").read_text(encoding="utf-8")
    edited = source.replace("{#top}", "{#top}\n\nA *remark* of mine.")
    edited = edited.replace("0.333</td>", "a third</td>", 1)
    (folder / "mine.qmd").write_text(edited, encoding="utf-8")
    command = [quarto.program, "render", "mine.qmd"]
    subprocess.run(command, cwd=folder, env=quarto.environment(), check=True, capture_output=True)
    page = visit(folder / "mine.html", height=3000)
    assert page.locator("em").all_inner_texts() == ["remark"]
    printed = "".join(page.extract_text() for page in PdfReader(folder / "mine.pdf").pages)
    assert "Aremarkofmine." in "".join(printed.split())
    assert printed.count("a third") == 1
    assert_shown_as_typed(page, draw_all)


def test_the_pdf_shows_text_as_typed(folder):
    def squeezed(words):
        return "".join(unicodedata.normalize("NFKC", words).split())

    pages = PdfReader(folder / "report.pdf").pages
    unnumbered = (page.extract_text().removesuffix(str(n)) for n, page in enumerate(pages, 1))
    printed = squeezed("".join(unnumbered))
    assert [words for words in HOSTILE if printed.count(squeezed(words)) < TIMES_EACH] == []
    assert printed.count("r1") >= TIMES_EACH + 2  # The chart has it on both axes.


def test_printed_charts_take_the_room_that_real_fonts_need(folder):
    def size(svg):
        return [float(side) for side in ElementTree.fromstring(svg).get("viewBox").split()[2:]]

    catalogue = read_catalogue(folder / "assets" / "charts.js")
    for place in (1, 6, 9, 13):
        expected = vl_convert.vegalite_to_svg(catalogue.spec(f"figure-{place}", PAGE_WIDTH))
        drawn = (folder / "assets" / "print" / f"figure-{place}.svg").read_text(encoding="utf-8")
        assert size(drawn) == pytest.approx(size(expected), rel=0.05)


def test_exported_tables_hold_exact_figures_and_no_formula(folder):
    path = folder / "tables" / f"table-{len(HOSTILE) - 1}.csv"
    rows = list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
    assert rows == [["'=HYPERLINK(1)", "n"], ["'=HYPERLINK(1)", "0.333333333333333"]]


def test_charts_load_as_altair_objects_with_their_own_data(folder):
    specs = [chart.to_dict() for chart in charts.load(folder).values()]
    assert [spec["datasets"]["pairs"][0]["row"] for spec in specs] == HOSTILE


def test_unprintable_characters_get_a_sign():
    assert printable("a\0b\x1b\udcff\u202e é\n") == "a␀b␛\ufffd\ufffd é\n"
