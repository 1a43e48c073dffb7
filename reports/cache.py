"""The user's cache folder, for what is slow to get and the same for every survey."""

from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return platformdirs.user_cache_path("tablesurvey", appauthor=False, ensure_exists=True)
