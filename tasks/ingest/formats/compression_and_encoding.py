"""From a file as stored to its content: decompress it, and transcode text to UTF-8."""

import bz2
import codecs
import gzip
import lzma
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import IO, Any

import zstandard

from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw_table import new_file
from tablesurvey.tasks.options.reading import setting
from tablesurvey.tasks.outcomes import InputError

COMPRESSED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".zip")
CHUNK_BYTES = 1 << 20

_SAMPLE_BYTES = 200_000  # as much as chardet looks at
_NOT_ASCII = re.compile(rb"[\x80-\xff]|\0[^\0]\0")  # a high byte, or a letter between zeros


def first_bytes(path: Path, size: int = 4096) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def decompress(path: Path, name: str, folder: Path) -> tuple[Path, str]:
    """The file's plain content and its name without the compression's suffix."""
    start = first_bytes(path)
    if PurePath(name).suffix.lower() in COMPRESSED_SUFFIXES:
        name = PurePath(name).stem
    unpacked = new_file(folder)
    try:
        with unpacked.open("wb") as target:
            if start.startswith(b"\x28\xb5\x2f\xfd"):
                _copy_zstd(path, target)
            elif start.startswith(b"\x1f\x8b"):
                _copy(gzip.open, path, target)
            elif start.startswith(b"BZh") and start[4:10] == b"1AY&SY":
                _copy(bz2.open, path, target)
            elif start.startswith(b"\xfd7zXZ"):
                _copy(lzma.open, path, target)
            elif start.startswith(b"PK\x03\x04") and (member := _only_member(path)):
                with zipfile.ZipFile(path) as archive:
                    _copy(archive.open, member, target)
                name = member
            else:
                return path, name
    except (
        EOFError,
        NotImplementedError,
        gzip.BadGzipFile,
        lzma.LZMAError,
        zipfile.BadZipFile,
        zlib.error,
        zstandard.ZstdError,
    ) as error:
        raise InputError(f"It is damaged or cut short, and cannot be unpacked: {error}.") from error
    return unpacked, name


def _copy(opener: Callable[..., Any], what: Path | str, target: IO[bytes]) -> None:
    with opener(what) as source:
        shutil.copyfileobj(source, target, CHUNK_BYTES)


def _copy_zstd(path: Path, target: IO[bytes]) -> None:
    """Frame by frame, since zstandard's stream reader ends in silence where a file is cut short."""
    frame = None
    for chunk in chunks(path):
        while chunk:
            if frame is None or frame.eof:
                frame = zstandard.ZstdDecompressor().decompressobj()
            target.write(frame.decompress(chunk))
            chunk = frame.unused_data
    if frame is None or not frame.eof:
        raise EOFError("the last frame is incomplete")


def chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


def _only_member(path: Path) -> str | None:
    """The file in a zip archive, or None for a workbook, which is a zip archive too."""
    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
    names = [entry.filename for entry in entries]
    if {"[Content_Types].xml", "mimetype"}.intersection(names):
        return None
    files = [name for name in names if not name.endswith("/") and not name.startswith("__MACOSX")]
    if len(files) != 1 or any(entry.flag_bits & 1 for entry in entries):
        raise InputError("It is a zip archive of several or locked files. Unpack it and name one.")
    return files[0]


def to_utf8(path: Path, encoding: str | None, folder: Path) -> tuple[Path, list[ReadNote]]:
    """The text in UTF-8, without a byte-order mark."""
    sample = _beyond_ascii(path)
    if not sample and not encoding:
        return path, []
    name = encoding or _detect(sample)
    text = new_file(folder)
    try:
        with path.open(encoding=name, newline="") as source, text.open("wb") as target:
            target.write(source.read(1).removeprefix("\ufeff").encode())
            while chunk := source.read(CHUNK_BYTES):
                target.write(chunk.encode())
    except LookupError:
        raise InputError(f"Unknown encoding {name!r}. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeError as error:
        raise InputError(
            f"It is not {name} text throughout. Name its encoding with {setting('encoding')}."
        ) from error
    usual = codecs.lookup(name).name.startswith(("utf-8", "ascii"))
    return text, [] if usual else [ReadNote("encoding", 1, name)]


def _detect(sample: bytes) -> str:
    import chardet  # a tenth of a second that ASCII files need not pay

    encoding = chardet.detect(sample, prefer_superset=True)["encoding"]
    if encoding is None:
        raise InputError(
            "It is neither text nor a format that can be read: CSV, Excel, Parquet, Arrow, "
            f"JSON, SQLite or DuckDB. If it is text, say so with {setting('encoding')}."
        )
    return encoding


def _beyond_ascii(path: Path) -> bytes:
    """The first lines that are not ASCII. Among many that are, chardet misjudges a late accent."""
    sample = b""
    with path.open("rb") as file:
        while len(sample) < _SAMPLE_BYTES and (chunk := file.read(CHUNK_BYTES) + file.readline()):
            if not chunk.isascii() or b"\0" in chunk:
                sample += b"".join(filter(_NOT_ASCII.search, chunk.splitlines(True)))
    return sample
