"""Top values, lengths and patterns of categories, booleans, text, identifiers and nested values."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from tablesurvey.tasks.profile.results import N_TOP, ColumnProfile, Lengths, Pattern, ValueCount
from tablesurvey.tasks.profile.scanning import ColumnScan, count_column, estimate_distinct
from tablesurvey.tasks.sample_sizes import ESTIMATE_ROWS, PROBE_ROWS
from tablesurvey.tasks.stats.counts import as_count, count_values
from tablesurvey.tasks.table import Value

# A hash table of the values themselves is quickest, until it might outgrow memory or cache.
MAX_GROUPED = 100_000
N_PATTERNS = 3
MIN_PATTERN_SHARE = 0.05
MAX_PATTERN_LENGTH = 40
# Longer values are cut short in `top`, since results are stored and shown.
MAX_VALUE_LENGTH = 200
SHAPES = {"a": r"[\p{Ll}\p{Lo}\p{M}]+", "A": r"\p{Lu}", "9": "[0-9]"}
WORD = r"\p{L}[\p{L}\p{M}\p{N}]*(?:['’]\p{L}+)?"
MAX_WORDED_LENGTH = 2_000  # characters of a text in which words are counted
_STOP_WORDS = """an and are as at be been but by for from had has have he her his if in into is it
its it's me my of on or our she so than that the their them then there they this to was we were
which will with would you your"""
STOP_WORDS = _STOP_WORDS.split()

Blocks = Iterable[tuple[pl.Series, np.ndarray | None]]


def profile_strings(cells: ColumnScan, sampled: pl.Series) -> ColumnProfile:
    """`sampled` holds the column's cells in the sample."""
    varied = cells.table.n_rows > MAX_GROUPED and estimate_distinct(sampled) > MAX_GROUPED
    profile, blocks = (_by_hash if varied or cells.column.kind == "nested" else _by_value)(cells)
    if not profile.n_distinct or cells.column.dtype not in (pl.String, pl.List):
        return profile
    if cells.column.kind == "text" and cells.column.dtype == pl.String:
        profile = replace(profile, words=_common_words(sampled))
    # Where the top values are all the values, their shapes add nothing.
    shaped = cells.column.dtype == pl.String and profile.n_distinct > N_TOP
    return _with_lengths_and_patterns(profile, blocks, _shapes(sampled) if shaped else [])


def _by_value(cells: ColumnScan) -> tuple[ColumnProfile, Blocks]:
    """The counts, and the values with the rows of each."""
    counted = cells.count()
    values, counts = counted["value"], counted["n"].to_numpy()
    missing = values.is_null().to_numpy()
    first = zip(values.head(N_TOP + 1), counts, strict=False)
    top = [ValueCount(_shown(value), as_count(n)) for value, n in first if value is not None]
    profile = ColumnProfile(
        cells.column.name,
        cells.column.kind,
        n_present=as_count(counts[~missing].sum()),
        n_missing=as_count(counts[missing].sum()),
        n_distinct=len(values) - values.null_count(),
        top=tuple(top[:N_TOP]),
    )
    return profile, [(values, counts)]


def _by_hash(cells: ColumnScan) -> tuple[ColumnProfile, Blocks]:
    """As `_by_value`, in eight bytes a row; a value may come more than once."""
    counted, n_missing = count_column(cells, as_numbers=pl.Series.hash)
    wanted = {int(counted.values[i]): as_count(counted.counts[i]) for i in counted.commonest(N_TOP)}
    top = []
    for block, _ in cells.blocks():
        hashes = block.hash().to_numpy()
        for hashed in list(wanted):
            if (found := hashes == hashed).any():
                cell = block.slice(int(found.argmax()), 1).to_list()[0]
                top.append(ValueCount(_shown(cell), wanted.pop(hashed)))
        if not wanted:
            break
    top.sort(key=lambda item: (-item.n_rows, str(item.value)))
    counts = (cells.column.name, cells.column.kind, counted.n_rows, n_missing, len(counted))
    return ColumnProfile(*counts, top=tuple(top)), cells.blocks()


def _shown(value: Value | list[object] | dict[str, object] | bytes) -> Value:
    if isinstance(value, list | dict | bytes):
        value = json.dumps(value, default=str, ensure_ascii=False)
    if isinstance(value, str) and len(value) > MAX_VALUE_LENGTH:
        return value[: MAX_VALUE_LENGTH - 1] + "…"
    return value


def _shapes(sampled: pl.Series) -> list[str]:
    """The commonest shapes among sampled strings."""
    shape = pl.first().drop_nulls().head(PROBE_ROWS).str.head(MAX_VALUE_LENGTH)
    for symbol, characters in SHAPES.items():
        shape = shape.str.replace_all(characters, symbol)
    shapes = sampled.to_frame().select(shape.alias("shape")).to_series()
    return [
        shape
        for shape, n in count_values(shapes).head(N_PATTERNS).rows()
        if n >= MIN_PATTERN_SHARE * len(shapes) and 0 < len(shape) <= MAX_PATTERN_LENGTH
    ]


def _common_words(sampled: pl.Series) -> tuple[tuple[str, float], ...]:
    """Words of two letters or more that several texts have, less the commonest English ones."""
    texts = sampled.drop_nulls().head(ESTIMATE_ROWS).str.head(MAX_WORDED_LENGTH)
    words = texts.str.to_lowercase().str.extract_all(WORD).list.unique()
    found = words.filter(words.list.len() > 0).explode(empty_as_null=False)
    counted = count_values(found.filter((found.str.len_chars() > 1) & ~found.is_in(STOP_WORDS)))
    return tuple((word, n / len(texts)) for word, n in counted.head(N_TOP).rows() if n > 1)


def _with_lengths_and_patterns(
    profile: ColumnProfile, blocks: Blocks, shapes: list[str]
) -> ColumnProfile:
    """Measure the lengths, and count the rows of each shape."""
    extremes: list[int] = []
    totals = np.zeros(1 + len(shapes))
    for block, weights in blocks:
        sizes = block.str.len_chars() if block.dtype == pl.String else block.list.len()
        lengths = sizes.to_numpy().astype(float)
        present = ~np.isnan(lengths)
        if present.any():
            extremes += [int(np.nanmin(lengths)), int(np.nanmax(lengths))]
        matches = [block.str.contains(_regex(shape)).fill_null(False) for shape in shapes]
        for i, line in enumerate([lengths, *(match.to_numpy() for match in matches)]):
            totals[i] += (line if weights is None else line * weights).sum(where=present)
    patterns = [Pattern(shape, as_count(n)) for shape, n in zip(shapes, totals[1:], strict=True)]
    return replace(
        profile,
        lengths=Lengths(min(extremes), float(totals[0] / profile.n_present), max(extremes)),
        patterns=tuple(sorted(patterns, key=lambda pattern: -pattern.n_rows)),
    )


def _regex(shape: str) -> str:
    return "^" + "".join(SHAPES.get(symbol, re.escape(symbol)) for symbol in shape) + "$"
