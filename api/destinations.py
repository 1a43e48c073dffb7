"""The files that users ask for, which must never take the place of their data."""

import os
from pathlib import Path

from tablesurvey.flows.config import PathLike
from tablesurvey.tasks.outcomes import InputError


def destination(path: PathLike, *sources: object) -> Path:
    """The file to write, in a folder that now exists."""
    file = Path(path).expanduser()
    read = {Path(s).expanduser().resolve() for s in sources if isinstance(s, str | os.PathLike)}
    if file.resolve() in read:
        raise InputError(f"{file} is the source, which is never written to. Name another file.")
    file.parent.mkdir(parents=True, exist_ok=True)
    return file
