"""Data for the page as JavaScript files, since a page opened from disk may not fetch JSON."""

import json
from pathlib import Path
from typing import Any

import msgspec

from tablesurvey.reports.charts.catalogue import Catalogue

SURVEY_VARIABLE = "tablesurvey"


def assignment(variable: str, value: Any) -> str:
    """A script that sets a global. No text in the value can close the script's element."""
    encoded = msgspec.json.encode(value, enc_hook=lambda scalar: scalar.item()).decode()
    return f"window.{variable} = " + encoded.replace("<", "\\u003c") + ";\n"


def read_catalogue(path: Path) -> Catalogue:
    script = path.read_text(encoding="utf-8")
    stored = json.loads(script.partition(" = ")[2].removesuffix(";\n"))
    return Catalogue(stored["kinds"], stored["columns"], stored["charts"])
