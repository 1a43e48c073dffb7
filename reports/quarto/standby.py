"""A Quarto process that starts before its document exists."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from tablesurvey.reports.quarto.program import Quarto, memory_limit_notice
from tablesurvey.tasks.scratch import ScratchFolder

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

    def __init__(self, quarto: Quarto, to: Format = "html", script: Path | None = None) -> None:
        """Quarto runs the `script`, in `folder`, once the document has come."""
        self.quarto = quarto
        self._scratch = ScratchFolder()
        self.folder = self._scratch.path
        self._output = self.folder / OUTPUTS[to]
        self._log = self.folder / "quarto.log"
        wait = f'"{sys.executable}" -I -S -c {WAIT_FOR_A_LINE}'
        first = [wait, f'"{script}"'] if script else wait
        project = {"project": {"type": "default", "render": ["report.qmd"], "pre-render": first}}
        (self.folder / "_quarto.yml").write_text(
            json.dumps(project, ensure_ascii=False), encoding="utf-8"
        )
        (self.folder / "report.qmd").write_text("---\nengine: markdown\n---\n")
        # Quarto's own temporary files then go with the folder, even if it is killed.
        (temporary := self.folder / ".temporary").mkdir()
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [quarto.program, "render", "report.qmd", "--to", to],
                cwd=self.folder,
                env=quarto.environment() | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
            )

    @property
    def is_waiting(self) -> bool:
        """False too once its files are gone, as when the temporary folder has been cleaned."""
        return self._process.poll() is None and (self.folder / "_quarto.yml").exists()

    def begin(self, source: str) -> None:
        """Hand over the document. Files that it names must be in `folder` by now."""
        (self.folder / "report.qmd").write_bytes(source.encode())
        assert self._process.stdin is not None
        with suppress(OSError):  # It has ended, and `result` says why.
            self._process.stdin.write(b"\n")

    def result(self) -> bytes:
        """Wait for the rendered file."""
        self._process.communicate()
        if self._process.returncode != 0 or not self._output.exists():
            log = self._log.read_text(encoding="utf-8", errors="replace").strip()
            failure = f"{self.quarto.program} could not render the report"
            if notice := memory_limit_notice():
                raise QuartoFailed(f"{failure}. {notice}\nIt said: {log[:300]}")
            raise QuartoFailed(f"{failure}:\n{log[-2000:]}")
        return self._output.read_bytes()

    def close(self) -> None:
        """End the process, used or not, and remove its folder."""
        if self._process.returncode is None:
            try:
                self._process.communicate(timeout=CLOSE_SECONDS)
            except subprocess.TimeoutExpired:  # A fork of this process holds its input open.
                self._process.kill()
                self._process.wait()
        self._scratch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
