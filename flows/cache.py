"""Cache keys, and the results that Prefect stores under them."""

import hashlib
from functools import cache
from importlib import metadata, resources
from importlib.resources.abc import Traversable
from pathlib import Path

import msgspec
import xxhash

# Their releases can change a result, or the layout of a pickled one.
LIBRARIES = (
    "altair",
    "chardet",
    "duckdb",
    "fastexcel",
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
    """A step's result with the key that later steps chain on.

    Prefect looks inside dataclasses for futures, which is slow, so this is a plain class.
    Prefect also takes a record that fails to load for a miss: loading fails on purpose when a
    file that the result names has been deleted or cut short, and the step then runs again.
    """

    def __init__(self, key: str, value: object, files: list[Path]) -> None:
        self.key = key
        self.value = value
        self.sizes = {file: file.stat().st_size for file in files}

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)
        for file, size in self.sizes.items():
            if file.stat().st_size != size:
                raise OSError(f"The cached file {file} is damaged.")
