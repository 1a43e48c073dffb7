"""The scripts and styles that all reports have in common, kept once in a workspace."""

import os
from contextlib import suppress
from pathlib import Path

import xxhash

from tablesurvey.tasks.files import write_file

# Only report.qmd reads them, so a survey is whole without them, and no manifest lists them.
SHARED = ("assets/report.css", "assets/report.js", "assets/vega.js")


def link_shared(content: bytes, path: Path, root: Path) -> None:
    """A hard link is an ordinary file to whoever copies it. A disk without them gets a copy."""
    kept = root / "assets" / f"{xxhash.xxh3_64_hexdigest(content)}-{path.name}"
    with suppress(OSError):
        if not kept.is_file() or kept.read_bytes() != content:
            kept.parent.mkdir(exist_ok=True)
            write_file(kept, content)
        os.link(kept, path)
        return
    path.write_bytes(content)
