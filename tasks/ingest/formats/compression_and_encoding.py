"""From a file as stored to its content: decompress it, and transcode text to UTF-8."""

import bz2
import codecs
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import filterfalse
from pathlib import Path, PurePath
from typing import Any

import zstandard

from tablesurvey.tasks.ingest.notes import ReadNote, shorten
from tablesurvey.tasks.ingest.raw_table import MAX_LINE_BYTES, new_file
from tablesurvey.tasks.options.reading import setting
from tablesurvey.tasks.outcomes import InputError

COMPRESSED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".zip")
CHUNK_BYTES = 1 << 20

_SAMPLE_BYTES = 200_000  # as much as chardet looks at
_ZSTD_BYTES = 1024  # which can unpack to 32 MB
_BINARY_STARTS = (
    b"PAR1",
    b"ARROW1",
    b"\xff\xff\xff\xff",
    b"PK\x03\x04",
    b"\xd0\xcf",
    b"\0" * 12 + b"\xc2",
)
_JSON_START = re.compile(rb"[\s\0\xbb\xbf\xef\xfe\xff]*[\[{]")
_WIDE_CHARACTERS = re.compile(rb"^(?:\xff\xfe|\xfe\xff)|\0[^\0]\0")  # as UTF-16 has them
_WORD_BREAKS = bytes.maketrans(b',;"', b"   ")
# What spreadsheets and exports write. Among all that it knows, chardet misjudges short texts.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in range(1250, 1257)),
    *("cp932", "gb18030", "big5hkscs", "cp949"),
)


def first_bytes(path: Path, size: int = 4096) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def decompress(path: Path, name: str, folder: Path) -> tuple[Path, str]:
    """The file's plain content and its name without the compression's suffix."""
    start = first_bytes(path)
    if PurePath(name).suffix.lower() in COMPRESSED_SUFFIXES:
        name = PurePath(name).stem
    try:
        if start.startswith(b"\x28\xb5\x2f\xfd"):
            content = _zstd_chunks(path)
        elif start.startswith(b"\x1f\x8b"):
            content = _opened_chunks(gzip.open, path)
        elif start.startswith(b"BZh") and start[4:10] == b"1AY&SY":
            content = _opened_chunks(bz2.open, path)
        elif start.startswith(b"\xfd7zXZ"):
            content = _opened_chunks(lzma.open, path)
        elif start.startswith(b"PK\x03\x04") and (member := _only_member(path)):
            content, name = zip_chunks(path, member), member
        else:
            return path, name
        unpacked = new_file(folder)
        with unpacked.open("wb") as target:
            target.writelines(_check_lines(content))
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


def _opened_chunks(opener: Callable[..., Any], what: Path | str) -> Iterator[bytes]:
    with opener(what) as source:
        while chunk := source.read(CHUNK_BYTES):
            yield chunk


def zip_chunks(path: Path, member: str) -> Iterator[bytes]:
    with zipfile.ZipFile(path) as archive:
        yield from _opened_chunks(archive.open, member)


def _zstd_chunks(path: Path) -> Iterator[bytes]:
    """Frame by frame, since zstandard's stream reader ends in silence where a file is cut short."""
    frame = None
    for chunk in chunks(path, _ZSTD_BYTES):
        while chunk:
            if frame is None or frame.eof:
                frame = zstandard.ZstdDecompressor().decompressobj()
            if plain := frame.decompress(chunk):
                yield plain
            chunk = frame.unused_data
    if frame is None or not frame.eof:
        raise EOFError("the last frame is incomplete")


def chunks(path: Path, size: int = CHUNK_BYTES) -> Iterator[bytes]:
    if path.stat().st_size:  # an empty file may be a new database, which must not be opened
        with path.open("rb") as file:
            while chunk := file.read(size):
                yield chunk


def _check_lines(content: Iterable[bytes]) -> Iterator[bytes]:
    """Pass text on, but stop at an endless line before anything has to hold it."""
    breaks, length = None, 0
    for chunk in content:
        if breaks is None:
            breaks = b"\n\r," if _JSON_START.match(chunk) else b"\n\r"  # JSON may be one line
            breaks = b"" if chunk.startswith(_BINARY_STARTS) else breaks
        if breaks:
            last = max(map(chunk.rfind, breaks))
            length = length + len(chunk) if last < 0 else len(chunk) - last - 1
        if length > MAX_LINE_BYTES:
            raise InputError(
                f"It has a line of more than {MAX_LINE_BYTES:,} bytes, the limit. "
                "Check that it is a table, with a line for each row."
            )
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
    if usual:
        return text, []
    words = re.split(r'[\s,;"]+', sample.decode(name, errors="ignore"))
    examples = shorten(word for word in words if not word.isascii())
    return text, [ReadNote("encoding", 1, name, examples=examples)]


def _detect(sample: bytes) -> str:
    import chardet  # a tenth of a second that ASCII files need not pay

    encoding = chardet.detect(sample, prefer_superset=True, include_encodings=_ENCODINGS)[
        "encoding"
    ]
    if encoding is None:
        raise InputError(
            "It is neither text nor a format that can be read: CSV, Excel, Parquet, Arrow, "
            f"JSON, SQLite or DuckDB. If it is text, say so with {setting('encoding')}."
        )
    return encoding


def _beyond_ascii(path: Path) -> bytes:
    """The first words that are not ASCII, once each. The rest would drown them for chardet."""
    words: list[bytes] = []
    n_bytes, rest = 0, b""
    for chunk in _check_lines(chunks(path)):
        if n_bytes < _SAMPLE_BYTES and not (rest.isascii() and chunk.isascii()):
            *whole, rest = (rest + chunk).translate(_WORD_BREAKS).replace(b"\n", b" ").split(b" ")
            found = [word for text in filterfalse(bytes.isascii, whole) for word in text.split()]
            words += [word for word in found if not word.isascii()]
            n_bytes += sum(map(len, found))
    start = first_bytes(path, _SAMPLE_BYTES)
    if _WIDE_CHARACTERS.search(start):
        return start
    last = [] if rest.isascii() or n_bytes >= _SAMPLE_BYTES else [rest]
    return b" ".join(dict.fromkeys(words + last))
