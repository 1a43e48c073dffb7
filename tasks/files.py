"""Write and rename: a reader sees a file's old content or all of the new, whatever happens."""

import errno
import hashlib
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import xxhash

# Windows refuses a rename while a virus scanner, an indexer or a reader has either file open.
RENAME_RETRY_SECONDS = (0.01, 0.05, 0.2, 0.5, 1.0, 2.0)


def write_file(path: Path, content: bytes, *, durable: bool = True) -> None:
    with replacing(path, durable=durable) as file:
        file.write(content)


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """A new file that takes the place and the permissions of `path` once the block ends well.

    A symbolic link is followed. A pipe or a device, which has nothing to lose, is written to.
    Unless it is `durable`, a power cut may leave the new file damaged.
    """
    if path.exists() and not path.is_file():
        with path.open("wb") as file:
            yield file
        return
    final = path.resolve()
    if final.exists() and not os.access(final, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    draft = final.with_name(f".draft-{uuid.uuid4().hex[:12]}")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # There is no old file, or the disk has no permissions.
                shutil.copymode(final, draft)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        rename(draft, final)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def rename(source: Path, target: Path) -> None:
    """Move a file or a folder in one step, in place of any file at `target`."""
    for seconds in RENAME_RETRY_SECONDS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(seconds)
    source.replace(target)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
