"""The workspace's index, the head of a dashboard, and the links that a stored report gets."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache

import jinja2
from markupsafe import Markup

from tablesurvey.reports.assets import read_asset, stylesheet
from tablesurvey.reports.index import words
from tablesurvey.reports.index.facts import Feed
from tablesurvey.reports.text import count, percent, printable

# The part of a dashboard that says how its source is doing. Escaped text cannot hold these marks.
FEED = re.compile(r"(?<=<!-- feed -->\n).*(?=<!-- /feed -->)", re.DOTALL)


def workspace_page(feeds: Sequence[Feed], now: datetime) -> str:
    """Those in trouble come first."""

    def is_well(feed: Feed) -> bool:
        return words.state_tags(feed)[0].tone == "good" and (feed.overdue or now) >= now

    return fill_template("index.html", title="Datasets", feeds=sorted(feeds, key=is_well), now=now)


def with_feed(dashboard: str, feed: Feed, now: datetime) -> str | None:
    """The page after a check that found no new version. None if it has no place for that."""
    head = fill_template("feed.html", feed=feed, now=now)
    page, n_places = FEED.subn(lambda _: head, dashboard)
    return page if n_places else None


def with_links(report: bytes, folder: str, is_first: bool, private: bool) -> bytes:
    """A stored report never changes, so the dashboard finds its neighbours for it."""
    links = fill_template("links.html", folder=folder, is_first=is_first, private=private).encode()
    head, end, body = report.partition(b"</head>")
    return head + end + body.replace(b"<main>", b"<main>\n" + links, 1)


def fill_template(name: str, **values: object) -> str:
    return _environment().get_template(name).render(**values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(read_asset),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda shown: printable(shown) if type(shown) is str else shown,
    )
    environment.filters.update(figure=count, percent=percent)
    style = Markup(stylesheet() + read_asset("index.css"))
    environment.globals.update(words=words, style=style, script=Markup(read_asset("index.js")))
    return environment
