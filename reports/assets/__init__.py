"""The page's styles and scripts, and the PDF's layout."""

from importlib.resources import files

STYLES = ("base.css", "layout.css", "parts.css", "alarms.css", "variants.css")
SCRIPTS = tuple(
    f"{name}.js"
    for name in ("elements", "clusters", "classes", "variables", "charts", "saving", "page")
)


def read_asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def stylesheet() -> str:
    """Colours, type, tables and tags, light and dark, for any page of tablesurvey's."""
    return read_asset("base.css")


def report_styles() -> str:
    return "\n".join(map(read_asset, STYLES))


def report_script() -> str:
    """The scripts in one scope, in which each may use what those before it define."""
    return '(() => {\n"use strict";\n' + "\n".join(map(read_asset, SCRIPTS)) + "})();\n"
