"""What the command line shows: progress by stage on stderr, and results on stdout."""

import json
import re
import shutil
import sys
import textwrap
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from tablesurvey.flows.executor import Progress, Stage, Step

STAGES: dict[Stage, str] = {
    "read": "Reading the table",
    "profile": "Profiling the columns",
    "clusters": "Finding clusters",
    "describe": "Writing rules",
    "compare": "Comparing variants and versions",
    "report": "Rendering the report",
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


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for i, line in enumerate(lines):
        cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        click.secho("  ".join(cells).rstrip(), bold=i == 0)


class _Stages(Progress):
    """Plain lines, one as each stage ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._submitted: Counter[Stage] = Counter()
        self._finished: Counter[Stage] = Counter()
        self._open = list(STAGES)
        self._start = time.monotonic()

    def submitted(self, step: Step[Any]) -> None:
        with self._lock:
            self._submitted[step.stage] += 1
            self._update()

    def finished(self, step: Step[Any]) -> None:
        with self._lock:
            self._finished[step.stage] += 1
            self._update()

    def note(self, message: str) -> None:
        note(message)

    def _update(self) -> None:
        # The report's steps come last, so before them any stage may still get more.
        for stage in list(self._open):
            if self._submitted["report"] and self._finished[stage] == self._submitted[stage]:
                self._open.remove(stage)
                note(f"{STAGES[stage]}: done at {time.monotonic() - self._start:.1f} s")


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
        self._bars = {s: self.display.add_task(text, total=None) for s, text in STAGES.items()}

    def note(self, message: str) -> None:
        self.display.console.print(printable(message), markup=False, highlight=False, emoji=False)

    def _update(self) -> None:
        for stage, total in self._submitted.items():
            self.display.update(self._bars[stage], total=total, completed=self._finished[stage])


@contextmanager
def showing_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Stages()
        return
    bars = _Bars()
    with bars.display:
        yield bars
