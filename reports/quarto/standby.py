"""A Quarto process that starts before its document exists."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal, Self

from tablesurvey.reports.quarto.program import Quarto

Format = Literal["html", "typst"]
OUTPUTS = {"html": "report.html", "typst": "report.pdf"}

# Ends well on a line of input, and badly if the input closes first, which ends Quarto too.
WAIT_FOR_A_LINE = "raise(SystemExit(not(open(0).readline())))"
CLOSE_SECONDS = 2


class QuartoFailed(RuntimeError):
    """Quarto ran, and gave no document."""


class Standby:
    """Quarto, loaded and waiting for one document.

    Most of a short render is Quarto loading itself. So it is started at once on a project of its
    own, whose pre-render script waits. That project also shields the report from any
    `_quarto.yml` in the folders above.
    """

    def __init__(self, quarto: Quarto, to: Format = "html") -> None:
        self.quarto = quarto
        self._scratch = tempfile.TemporaryDirectory(prefix="tablesurvey-")
        self.folder = Path(self._scratch.name)
        self._output = self.folder / OUTPUTS[to]
        self._log = self.folder / "quarto.log"
        wait = f'"{sys.executable}" -I -S -c {WAIT_FOR_A_LINE}'
        project = {"project": {"type": "default", "render": ["report.qmd"], "pre-render": wait}}
        (self.folder / "_quarto.yml").write_text(
            json.dumps(project, ensure_ascii=False), encoding="utf-8"
        )
        (self.folder / "report.qmd").write_text("---\nengine: markdown\n---\n")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [quarto.program, "render", "report.qmd", "--to", to],
                cwd=self.folder,
                env=quarto.environment(),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
            )

    @property
    def is_waiting(self) -> bool:
        return self._process.poll() is None

    def begin(self, source: str) -> None:
        """Hand over the document. Files that it names must be in `folder` by now."""
        (self.folder / "report.qmd").write_bytes(source.encode())
        assert self._process.stdin is not None
        if self.is_waiting:
            self._process.stdin.write(b"\n")

    def result(self) -> bytes:
        """Wait for the rendered file."""
        self._process.communicate()
        if self._process.returncode != 0 or not self._output.exists():
            log = self._log.read_text(encoding="utf-8", errors="replace").strip()
            raise QuartoFailed(f"{self.quarto.program} could not render the report:\n{log[-2000:]}")
        return self._output.read_bytes()

    def close(self) -> None:
        """End the process, used or not, and remove its folder."""
        if self._process.returncode is None:
            try:
                self._process.communicate(timeout=CLOSE_SECONDS)
            except subprocess.TimeoutExpired:  # A fork of this process holds its input open.
                self._process.kill()
        self._scratch.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
