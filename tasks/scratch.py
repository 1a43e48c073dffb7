"""Temporary folders that the next run removes if their process was killed."""

import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Self

import filelock

PREFIX = "tablesurvey-"
LOCK = ".scratch-lock"  # held while the folder is in use; the system frees it with the process
STARTED = ".scratch-started"  # written once the lock is held


class ScratchFolder:
    """A folder that lasts until it is closed, or nothing refers to it."""

    def __init__(self, parent: Path | None = None) -> None:
        """`parent` is by default the system's temporary folder."""
        parent = parent or Path(tempfile.gettempdir())
        parent.mkdir(parents=True, exist_ok=True)
        self.path = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
        lock = filelock.FileLock(self.path / LOCK, thread_local=False)
        self.close = weakref.finalize(self, _remove, self.path, lock)
        lock.acquire()
        (self.path / STARTED).touch()
        remove_abandoned(parent, self.path.stat().st_uid)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def remove_abandoned(parent: Path, owner: int | None = None) -> list[float]:
    """Remove the scratch folders of dead processes. Returns when each of the others was made."""
    in_use = []
    for folder in parent.glob(f"{PREFIX}*"):
        with suppress(OSError):  # It is just being made or removed, or is no scratch folder.
            started = (folder / STARTED).stat().st_mtime
            if owner not in (None, folder.lstat().st_uid):
                continue
            lock = filelock.FileLock(folder / LOCK)
            try:
                lock.acquire(timeout=0)
            except filelock.Timeout:
                in_use.append(started)
            else:
                _remove(folder, lock)
    return in_use


def _remove(folder: Path, lock: filelock.BaseFileLock) -> None:
    lock.release()  # first, since Windows deletes no open file
    shutil.rmtree(folder, ignore_errors=True)
