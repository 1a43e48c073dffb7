"""List and hash the files of a path, folder or glob, and detect those still being written."""

import glob
import os
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import unquote

import xxhash

from tablesurvey.tasks.ingest.formats.compression_and_encoding import COMPRESSED_SUFFIXES, chunks
from tablesurvey.tasks.ingest.formats.format_detection import BINARY_SUFFIXES, JSON_SUFFIXES
from tablesurvey.tasks.ingest.raw_table import new_file
from tablesurvey.tasks.outcomes import InputError, SourceUnavailable

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, ".xls", *JSON_SUFFIXES, *BINARY_SUFFIXES)
_UNFINISHED_SUFFIXES = (".tmp", ".part", ".partial", ".crdownload", ".filepart", ".crc")
# A file counts as complete once it has been left alone this long; longer if it ends abruptly.
QUIET_SECONDS = 0.3
QUIET_SECONDS_IF_ABRUPT = 1.5


@dataclass(frozen=True)
class SourceFile:
    path: Path
    content_hash: str
    partition: tuple[tuple[str, str], ...] = ()  # from folders named column=value


def list_files(source: str, *, newest: bool) -> tuple[list[Path], list[Path]]:
    """The files to read in the order of their names, and the other files of a folder."""
    path = Path(source).expanduser()
    if path.exists() and (not path.is_dir() or is_delta(path)):
        return [path], []
    if path.is_dir():
        files, others = _folder_files(path)
    elif glob.has_magic(source):
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207 - may be absolute
        files, others = [file for file in matches if _visible(file, [file.name])], []
        if not files:
            raise InputError(f"No file matches {source}.")
    else:
        raise _not_found(source, path)
    for folder in {parent for file in files for parent in file.parents}:
        if is_delta(folder):
            raise InputError(
                f"{folder} is a Delta table, whose files also hold deleted rows. Name that folder."
            )
    files.sort(key=_natural_order)
    if newest:
        return [max(reversed(files), key=lambda file: file.stat().st_mtime_ns)], []
    return files, others


def is_delta(path: Path) -> bool:
    return path.is_dir() and (path / "_delta_log").is_dir()


def _folder_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """Those of its main format, and the rest. Subfolders count only if it has no tables itself."""
    for pattern in ("*", "**/*"):
        found = [f for f in folder.glob(pattern) if _visible(f, f.relative_to(folder).parts)]
        sizes: Counter[str] = Counter()
        for file in found:
            if _format_suffix(file) in TABLE_SUFFIXES and file.stem.lower() != "readme":
                sizes[_format_suffix(file)] += 1 + file.stat().st_size
        if sizes:
            suffix = max(sorted(sizes), key=lambda suffix: sizes[suffix])
            files = {f for f in found if _format_suffix(f) == suffix and f.stem.lower() != "readme"}
            return list(files), sorted(set(found) - files)
    raise InputError(f"The folder {folder} is empty: it has no table files.")


def _format_suffix(path: Path) -> str:
    return _uncompressed(path).suffix.lower()


def stem_of(source: str) -> str:
    """A name for the dataset: the file's, the folder's, or what a glob's matches have in common."""
    path = Path(source).expanduser().absolute()
    if path.is_dir():
        return path.resolve().name or "table"
    stem = _uncompressed(path).stem
    if path.exists():
        return stem
    fixed = (
        re.sub(r"\[.*?\]|[*?]", "", part).strip("-_. ") for part in (stem, *path.parts[-2::-1])
    )
    return next(filter(None, fixed), "table")


def hash_files(paths: Sequence[Path], *, settle: bool) -> tuple[SourceFile, ...]:
    """With `settle`, first wait a moment to see that a fresh file is not still being written."""
    before = [_stamp(path) for path in paths]
    if settle:
        time.sleep(max(map(_unsettled_seconds, paths)))
    common = Path(os.path.commonpath([path.absolute().parent for path in paths]))
    files = []
    for path in paths:
        content = xxhash.xxh3_128()
        for chunk in chunks(path):
            content.update(chunk)
        folders = (part.partition("=") for part in path.absolute().parent.relative_to(common).parts)
        partition = tuple((name, unquote(value)) for name, equals, value in folders if equals)
        files.append(SourceFile(path.absolute(), content.hexdigest(), partition))
    for path, stamp in zip(paths, before, strict=True):
        if _stamp(path) != stamp:
            raise _changing(path)
    return tuple(files)


def copy_file(file: SourceFile, folder: Path) -> Path:
    """A private copy with the content that was hashed, which no writer can change mid-read."""
    copy = new_file(folder)
    with copy.open("wb") as target:
        target.writelines(hashed_chunks(file))
    return copy


def hashed_chunks(file: SourceFile) -> Iterator[bytes]:
    """The file's content. It ends in an error unless that is what was hashed."""
    content = xxhash.xxh3_128()
    try:
        for chunk in chunks(file.path):
            content.update(chunk)
            yield chunk
    except FileNotFoundError:
        raise _changing(file.path) from None
    if content.hexdigest() != file.content_hash:
        raise _changing(file.path)


def _changing(path: Path) -> SourceUnavailable:
    return SourceUnavailable(
        f"{path} changed while it was being read. Try again once it is completely written."
    )


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _unsettled_seconds(path: Path) -> float:
    size, modified = _stamp(path)
    age = max(0, time.time() - modified / 1e9)
    if age >= QUIET_SECONDS_IF_ABRUPT:
        return 0
    if not size:  # perhaps a new database, which must not be opened
        return QUIET_SECONDS_IF_ABRUPT - age
    with path.open("rb") as file:
        file.seek(max(0, size - 22))
        end = file.read()
    closed = (
        end.endswith((b"\n", b"\r", b"\n\0", b"]", b"}", b"PAR1", b"ARROW1")) or end[:2] == b"PK"
    )
    return max(0, (QUIET_SECONDS if closed else QUIET_SECONDS_IF_ABRUPT) - age)


def _visible(file: Path, parts: Sequence[str]) -> bool:
    """Not hidden, not a marker such as _SUCCESS, not Excel's lock and not a download under way."""
    hidden = any(part.startswith((".", "_", "~$")) for part in parts)
    return not hidden and file.suffix.lower() not in _UNFINISHED_SUFFIXES and file.is_file()


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def _natural_order(path: Path) -> list[str]:
    """Puts part-2 before part-10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def _not_found(source: str, path: Path) -> InputError:
    siblings = [file.name for file in path.parent.glob("*")] if path.parent.is_dir() else []
    near = get_close_matches(path.name, siblings, n=1, cutoff=0.75)
    hint = f" Did you mean {path.with_name(near[0])}?" if near else ""
    return InputError(f"File not found: {source} does not exist.{hint}")
