import pytest

from tablesurvey.reports.quarto import locate

ON_SCREEN_DRAWN = """() => [...document.querySelectorAll(".chart")].every((chart) => {
    const { top, bottom } = chart.getBoundingClientRect();
    return "drawn" in chart.dataset || !chart.checkVisibility() || top > innerHeight || bottom < 0;
})"""


@pytest.fixture(scope="session")
def quarto():
    return locate()


@pytest.fixture
def visit(browser):
    """Open a file. The test fails if the page logs an error, opens a dialog or fetches anything."""
    contexts, faults = [], []

    def open_page(path, width=1280, height=800, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": height}, **options))
        page, address = contexts[-1].new_page(), path.as_uri()
        local = address.rpartition("/")[0] + "/assets/"
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on(
            "request",
            lambda sent: sent.url.startswith((address, local, "blob:")) or faults.append(sent.url),
        )
        page.goto(address)
        page.wait_for_function(ON_SCREEN_DRAWN)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def draw_all():
    """Unfold a page and scroll through it. Gives the number of marks in each chart on show."""

    def scroll(page):
        page.evaluate("document.querySelectorAll('details').forEach((d) => { d.open = true; })")
        top = 0
        while top < page.evaluate("document.documentElement.scrollHeight"):
            page.evaluate("(top) => scrollTo(0, top)", top)
            page.wait_for_function(ON_SCREEN_DRAWN)
            top += page.viewport_size["height"]
        return page.evaluate(
            """Object.fromEntries([...document.querySelectorAll(".chart")]
                .filter((chart) => chart.checkVisibility())
                .map((c) => [c.dataset.chart, c.querySelectorAll(".role-mark > *").length]))"""
        )

    return scroll
