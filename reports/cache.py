"""The user's cache folder, for what is slow to get and the same for every survey."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from tablesurvey.tasks.outcomes import InputError


def cache_folder() -> Path:
    folder = platformdirs.user_cache_path("tablesurvey", appauthor=False)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(
            f"Cannot write to the cache folder {folder}. Set XDG_CACHE_HOME to a writable folder."
        )
    return folder
