"""Chart kinds as Vega-Lite with blanks, which are kept in the user's cache.

To import Altair and build a report's kinds takes longer than to cluster a small table. A kind's
form depends only on those of its options that are True, False or None. It is built with a blank
for each other option, so what is kept holds nothing of any table, and serves all of them.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import xxhash

from tablesurvey.reports import document
from tablesurvey.reports.cache import cache_folder
from tablesurvey.tasks.files import write_file
from tablesurvey.tasks.outcomes import InputError

Spec = dict[str, Any]

# A blank is a whole value, or a part of an expression.
BLANK = re.compile(r'"<<(?P<whole>\w+)>>"|<<(?P<part>\w+)>>')


def specify(kind: str, options: Mapping[str, Any]) -> Spec:
    """What `build_kind` gives."""

    def filling(blank: re.Match[str]) -> str:
        if blank["whole"]:
            return json.dumps(options[blank["whole"]])
        return json.dumps(str(options[blank["part"]]))[1:-1]

    form = {
        name: value if value is None or isinstance(value, bool) else f"<<{name}>>"
        for name, value in sorted(options.items())
    }
    return json.loads(BLANK.sub(filling, json.dumps(_template(kind, form))))


def build_kind(kind: str, options: Mapping[str, Any]) -> Spec:
    from altair import SCHEMA_URL
    from altair.utils.schemapi import debug_mode

    module, function = kind.split(".")
    # A blank does not fit the schema. The tests check the charts once those are filled.
    with debug_mode(False):
        chart = getattr(import_module(f"tablesurvey.reports.charts.{module}"), function)(**options)
        # So neither the program's own Altair theme nor VegaFusion has a say.
        spec = chart.to_dict(validate=False, context={"top_level": False, "pre_transform": False})
    return {"$schema": SCHEMA_URL, **spec}


def _template(kind: str, form: Mapping[str, Any]) -> Spec:
    name = f"charts/{kind}-{xxhash.xxh3_64_hexdigest(f'{_edition()}{form}'.encode())}.json"
    with suppress(InputError, OSError, ValueError):
        return json.loads((cache_folder() / name).read_bytes())
    template = build_kind(kind, form)
    with suppress(InputError, OSError):
        (path := cache_folder() / name).parent.mkdir(exist_ok=True)
        write_file(path, json.dumps(template).encode(), durable=False)
    return template


@cache
def _edition() -> str:
    """A hash of all that the kinds are made from."""
    files = [Path(document.__file__), *sorted(Path(__file__).parent.glob("*.py"))]
    code = xxhash.xxh3_64_hexdigest(b"".join(map(Path.read_bytes, files)))
    return f"{code} {metadata.version('altair')}"
