"""From text in any encoding to UTF-8."""

import codecs
import re
from pathlib import Path

from tablesurvey.tasks.ingest.formats.unpacking import CHUNK_BYTES
from tablesurvey.tasks.ingest.notes import ReadNote
from tablesurvey.tasks.ingest.raw import new_file
from tablesurvey.tasks.options.reading import setting
from tablesurvey.tasks.outcomes import InputError

_SAMPLE_BYTES = 200_000  # as much as chardet looks at
_NOT_ASCII = re.compile(rb"[\x80-\xff]|\0[^\0]\0")  # a high byte, or a letter between zeros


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
