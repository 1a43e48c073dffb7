"""Whether a stored survey's files are still as they were written."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from tablesurvey.flows.store.assets import SHARED
from tablesurvey.tasks.files import checksum
from tablesurvey.tasks.outcomes import InputError

T = TypeVar("T")

MANIFEST = "checksums.json"
# What can be asked of a survey that was stored without a manifest.
ALWAYS_STORED = (
    "columns.parquet",
    "digest.json",
    "entry.json",
    "labels.parquet",
    "report.html",
    "source.json",
    "survey.json",
)

Manifest = dict[str, tuple[int, str]]  # each file's size and checksum


class DamagedSurvey(InputError):
    def __init__(self, folder: Path | str, problem: str | None = None) -> None:
        # Pickling, as between Dask's workers, passes the finished message alone.
        super().__init__(
            f"The stored survey {folder} is damaged: {problem}. "
            "Survey the same table again to repair it, or delete that folder."
            if problem
            else folder
        )


def write_manifest(folder: Path) -> None:
    manifest = {
        file.relative_to(folder).as_posix(): (file.stat().st_size, checksum(file))
        for file in sorted(folder.rglob("*"))
        if file.is_file() and file.relative_to(folder).as_posix() not in SHARED
    }
    (folder / MANIFEST).write_bytes(msgspec.json.encode(manifest))


def verify(folder: Path, names: Collection[str] | None = None, *, quick: bool = False) -> None:
    """Check all files, or those of `names` that were stored. `quick` looks only at their sizes."""
    manifest: dict[str, tuple[int, str] | None] = dict.fromkeys(ALWAYS_STORED)
    if (folder / MANIFEST).exists():
        with naming_damage(folder, MANIFEST):
            manifest |= msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
    for name, stored in manifest.items():
        if names is not None and name not in names:
            continue
        file = folder / name
        if not file.is_file():
            raise DamagedSurvey(folder, f"{name} is missing")
        size = file.stat().st_size
        if not (size == stored[0] and (quick or checksum(file) == stored[1]) if stored else size):
            raise DamagedSurvey(folder, f"{name} is not as it was written")


def read_if_whole(path: Path, kind: type[T]) -> T | None:
    """For a JSON file that can be made again."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


@contextmanager
def naming_damage(folder: Path, what: str = "a file") -> Iterator[None]:
    """Each library has errors of its own for a file that makes no sense."""
    try:
        yield
    except (DamagedSurvey, PermissionError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise DamagedSurvey(folder, f"{what} cannot be read ({cause})") from error
