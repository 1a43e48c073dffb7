"""Cache keys, and the folder of results that are stored under them."""

import hashlib
import math
import os
import pickle
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata, resources
from importlib.resources.abc import Traversable
from pathlib import Path

import filelock
import msgspec
import xxhash
import zstandard

from tablesurvey.tasks.files import checksum, write_file
from tablesurvey.tasks.scratch import PREFIX, ScratchFolder, remove_abandoned

DAY_SECONDS = 86_400

# Their releases can change a result, or the layout of a pickled one.
LIBRARIES = (
    "altair",
    "chardet",
    "duckdb",
    "python-calamine",
    "numpy",
    "polars",
    "scipy",
    "vl-convert-python",
)


def key_of(*parts: object) -> str:
    """A hash of plain values and dataclasses of them."""
    return hashlib.sha256(msgspec.json.encode(parts, enc_hook=str)).hexdigest()[:32]


@cache
def code_version() -> str:
    """A hash of the package's files and of the versions of the libraries that compute."""
    digest = xxhash.xxh3_128()

    def add(folder: Traversable) -> None:
        for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
            if entry.is_file():
                digest.update(entry.name.encode() + b"\0" + entry.read_bytes())
            elif entry.name != "__pycache__":
                add(entry)

    for layer in ("flows", "reports", "tasks"):
        add(resources.files(f"tablesurvey.{layer}"))
    return key_of(digest.hexdigest(), [metadata.version(name) for name in LIBRARIES])


class Keyed:
    """A step's result with the key that later steps chain on."""

    def __init__(self, key: str, value: object, files: Sequence[Path] = ()) -> None:
        self.key = key
        self.value = value
        self.files = files  # those that the value names


@dataclass(frozen=True)
class _Record:
    """What is stored under a step's key."""

    key: str
    checksums: dict[str, str]  # by name in `files/`; the first file holds the value


@dataclass(frozen=True)
class Cache:
    """`results/` holds a record for each key, `files/` what they name, and `runs/` scratch folders.

    A file's time is that of its last use. Pruning takes the least recently used first, and
    spares whatever has been used since the start of a run that is still going.
    """

    root: Path

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def files(self) -> Path:
        return self.root / "files"

    @contextmanager
    def run_folder(self, max_bytes: float = math.inf) -> Iterator[Path]:
        """For one run's files, where Dask's workers see them. Afterwards the cache is pruned."""
        for folder in (self.results, self.files):
            folder.mkdir(parents=True, exist_ok=True)
        if not (self.root / ".gitignore").exists():
            write_file(self.root / ".gitignore", b"*\n")  # It holds rows of the user's data.
        try:
            with ScratchFolder(self.root / "runs") as scratch:
                yield scratch.path
        finally:
            with suppress(OSError):  # The run's own outcome matters more.
                self.prune(max_bytes=max_bytes)

    def put(self, key: str, result: Keyed) -> None:
        """A value is named by its content, so equal values share a file."""
        packed = zstandard.compress(pickle.dumps(result.value, pickle.HIGHEST_PROTOCOL), level=1)
        name = f"{(own := xxhash.xxh3_128_hexdigest(packed))}.pickle.zst"
        with suppress(OSError):  # The result is still good, and the next run computes it again.
            # What a power cut damages fails its checksum, so nothing need wait for the disk.
            write_file(self.files / name, packed, durable=False)
            checksums = {name: own} | {file.name: checksum(file) for file in result.files}
            record = msgspec.json.encode(_Record(result.key, checksums))
            write_file(self.results / key, record, durable=False)

    def get(self, key: str) -> Keyed | None:
        """None too if a file is gone or damaged."""
        if not (self.results / key).exists():  # A miss need not take the lock.
            return None
        self.mark_used(self.results / key)
        try:
            return self._load((self.results / key).read_bytes())
        except (OSError, ValueError, msgspec.DecodeError):
            return None

    def _load(self, stored: bytes) -> Keyed:
        record = msgspec.json.decode(stored, type=_Record)
        packed, *named = files = [self.files / name for name in record.checksums]
        self.mark_used(*files)
        for file, expected in zip(files, record.checksums.values(), strict=True):
            if checksum(file) != expected:
                raise OSError(f"The cached file {file} is damaged.")
        return Keyed(record.key, pickle.loads(zstandard.decompress(packed.read_bytes())), named)

    def mark_used(self, *files: Path) -> None:
        with self._lock(), suppress(FileNotFoundError):
            for file in files:
                os.utime(file)

    def prune(
        self, older_than_days: float = math.inf, max_bytes: float = math.inf
    ) -> tuple[int, int]:
        """Delete what is older, and then what does not fit. Returns how many files and bytes."""
        if not self.root.exists():
            return 0, 0
        n_files = n_bytes = n_kept_bytes = 0
        with self._lock():
            now = time.time()
            in_use_from = min(remove_abandoned(self.root / "runs"), default=now)
            # A folder without a lock cannot tell whether its run has ended.
            unlocked = [
                e for e in _entries(self.root / "runs") if not e.path.name.startswith(PREFIX)
            ]
            stale = [entry for entry in unlocked if now - entry.used > DAY_SECONDS]
            for entry in sorted(_entries(self.results, self.files), key=lambda e: -e.used):
                is_draft = entry.path.name.startswith(".")
                is_old = now - entry.used >= older_than_days * DAY_SECONDS
                is_too_much = n_kept_bytes + entry.n_bytes > max_bytes
                if entry.used < in_use_from and (is_draft or is_old or is_too_much):
                    stale.append(entry)
                else:
                    n_kept_bytes += entry.n_bytes
            for entry in stale:
                with suppress(FileNotFoundError):
                    is_folder = entry.path.is_dir() and not entry.path.is_symlink()
                    shutil.rmtree(entry.path) if is_folder else entry.path.unlink()
                    n_files, n_bytes = n_files + 1, n_bytes + entry.n_bytes
        return n_files, n_bytes

    def _lock(self) -> filelock.BaseFileLock:
        """Keeps a file from being deleted between a look at its time and its next use."""
        return filelock.FileLock(self.root / ".lock")


@dataclass(frozen=True)
class _Entry:
    path: Path
    used: float
    n_bytes: int


def _entries(*folders: Path) -> Iterator[_Entry]:
    for path in (path for folder in folders for path in folder.glob("*")):
        with suppress(FileNotFoundError):  # A run has just renamed it.
            status = path.lstat()
            inside = sum(file.lstat().st_size for file in path.rglob("*")) if path.is_dir() else 0
            yield _Entry(path, status.st_mtime, status.st_size + inside)
