"""What the command line shows: progress by stage on stderr, and results on stdout."""

import io
import json
import re
import shutil
import sys
import textwrap
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from tablesurvey.flows.executor import Progress, Stage, Step

_CLUSTERS, _RULES = "Finding clusters", "Writing rules"
# Stages that have one title are shown as one.
TITLES: dict[Stage, str] = {
    "ingest": "Reading the table",
    "profile": "Profiling the columns",
    "preprocess": _CLUSTERS,
    "train map": _CLUSTERS,
    "cluster": _CLUSTERS,
    "rules": _RULES,
    "relevance": _RULES,
    "compare": "Comparing variants and versions",
    "render": "Rendering the report",
}


def printable(text: object) -> str:
    """Control characters in a table's text would otherwise command the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], str(text))


def note(message: str) -> None:
    click.echo(printable(message), err=True)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=1, allow_nan=False))


def print_sentences(sentences: Sequence[str]) -> None:
    """One line each, wrapped only where a person is reading."""
    width = min(shutil.get_terminal_size().columns, 110) if sys.stdout.isatty() else sys.maxsize
    for sentence in sentences:
        line = printable(sentence)
        click.echo(textwrap.fill(line, width, initial_indent="- ", subsequent_indent="  "))


def table_text(
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    numeric: Sequence[bool] = (),
    *,
    ruled: bool = True,
) -> str:
    """Plain text with a line for each row, however wide. `numeric` columns align to the right."""
    from rich.console import Console
    from rich.rule import Rule
    from rich.table import Table
    from rich.text import Text

    def inert(cell: object) -> Text:
        """Rich reads markup in a str, but not in a Text."""
        return Text(" ".join(printable(cell).splitlines()))

    table = Table(box=None, padding=(0, 2, 0, 0))
    for name, is_numeric in zip(header, numeric or [False] * len(header), strict=True):
        table.add_column(inert(name), justify="right" if is_numeric else "left", no_wrap=True)
    if ruled:
        table.add_row(*(Rule() for _ in header))
    for row in rows:
        table.add_row(*map(inert, row))
    console = Console(file=io.StringIO(), width=sys.maxsize, height=1)
    lines = console.render_lines(table, pad=False)
    return "\n".join("".join(segment.text for segment in line).rstrip() for line in lines)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    heading, _, body = table_text(header, rows, ruled=False).partition("\n")
    click.secho(heading, bold=True)
    click.echo(body)


class _Stages(Progress):
    """Plain lines, one as each stage ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._submitted: Counter[str] = Counter()
        self._finished: Counter[str] = Counter()
        self._open = list(dict.fromkeys(TITLES.values()))
        self._start = time.monotonic()

    def submitted(self, step: Step[Any]) -> None:
        with self._lock:
            self._submitted[TITLES[step.stage]] += 1
            self._update()

    def finished(self, step: Step[Any]) -> None:
        with self._lock:
            self._finished[TITLES[step.stage]] += 1
            self._update()

    def note(self, message: str) -> None:
        note(message)

    def _update(self) -> None:
        # The report's steps come last, so before them any stage may still get more.
        is_all_submitted = self._submitted[TITLES["render"]] > 0
        for stage in list(self._open):
            if is_all_submitted and self._finished[stage] == self._submitted[stage]:
                self._open.remove(stage)
                note(f"{stage}: done at {time.monotonic() - self._start:.1f} s")


class _Bars(_Stages):
    def __init__(self) -> None:
        from rich import console, progress

        super().__init__()
        self.display = progress.Progress(
            progress.SpinnerColumn(finished_text="[green]✓"),
            progress.TextColumn("{task.description}"),
            progress.BarColumn(bar_width=24),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._bars = {title: self.display.add_task(title, total=None) for title in self._open}

    def note(self, message: str) -> None:
        self.display.console.print(printable(message), markup=False, highlight=False, emoji=False)

    def close(self) -> None:
        with self._lock:
            self.display.stop()
            self.display.disable = True  # An abandoned step may yet finish.

    def _update(self) -> None:
        self.display.start()  # Not sooner, since its thread would rule out the worker process.
        for stage, total in self._submitted.items():
            self.display.update(self._bars[stage], total=total, completed=self._finished[stage])


@contextmanager
def showing_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Stages()
        return
    bars = _Bars()
    try:
        yield bars
    finally:
        bars.close()
