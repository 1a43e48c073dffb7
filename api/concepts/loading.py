"""A source read and given its hierarchies, ready for a question."""

import dataclasses
import tempfile
import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tablesurvey.flows.adapters import build_hierarchies
from tablesurvey.flows.settings import Settings, make_settings
from tablesurvey.tasks import ingest
from tablesurvey.tasks.concepts import Hierarchies, read_hierarchies
from tablesurvey.tasks.options.concepts import ConceptOptions
from tablesurvey.tasks.options.reading import ReadOptions
from tablesurvey.tasks.outcomes import unknown
from tablesurvey.tasks.sample import draw_sample
from tablesurvey.tasks.table import Table

_FIELDS = (*dataclasses.fields(ConceptOptions), *dataclasses.fields(ReadOptions))
SETTINGS = ("weight", "ignore", "where", *(field.name for field in _FIELDS))


@dataclass(frozen=True)
class Loaded:
    table: Table
    hierarchies: Hierarchies
    options: ConceptOptions


def load(source: Any, given: Mapping[str, Any], *, shared_file: bool = False) -> Loaded:
    """With `shared_file`, the hierarchy file may also speak of other tables' columns."""
    for name in given:
        if name not in SETTINGS:
            raise unknown("setting", name, SETTINGS)
    settings = make_settings(given)
    from_file = read_hierarchies(settings.hierarchies)
    table = _read(source, settings)
    hierarchies = build_hierarchies(table, draw_sample(table), from_file)
    if hierarchies.absent and not shared_file:
        raise unknown("column in the hierarchy file:", hierarchies.absent[0], hierarchies.by_name)
    return Loaded(table, hierarchies, settings.part(ConceptOptions))


def _read(source: Any, settings: Settings) -> Table:
    options = settings.part(ReadOptions)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tablesurvey-")))
        table = ingest.read(ingest.fetch(source, options, folder), options, folder, False).table
        table = ingest.narrow(table, settings.ignore, settings.where, settings.weight, folder)
        if isinstance(table.rows, Path):
            # A table too large for memory is scanned from the folder for as long as it lives.
            weakref.finalize(table, stack.pop_all().close)
    return table
