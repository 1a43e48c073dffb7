"""A Quarto process that starts before its document exists."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from tablesurvey.reports.quarto.front_matter import MARKDOWN, front_matter
from tablesurvey.reports.quarto.program import Quarto, memory_limit_notice
from tablesurvey.tasks.scratch import ScratchFolder

# Each goes on at a line of input, and fails if the input closes first, which ends Quarto too.
WAITING_SCRIPT = "raise(SystemExit(not(open(0).readline())))"
WAITING_FILTER = f"""
function Pandoc(document)
  assert(io.read())
  local file <close> = assert(io.open("body.md", "rb"))
  document.blocks = pandoc.read(file:read("a"), "{MARKDOWN}").blocks
  return document
end
"""
CLOSE_SECONDS = 2


class QuartoFailed(RuntimeError):
    """Quarto ran, and gave no document."""


class Standby:
    """Quarto, loaded and waiting for one document.

    Most of a short render is Quarto loading itself. So it is started at once on a project of its
    own, which also shields the report from any `_quarto.yml` in the folders above. A page's front
    matter is always the same, so Quarto gets as far as its first filter, which waits for the body.
    For a PDF, it waits in a pre-render script.
    """

    def __init__(self, quarto: Quarto, script: Path | None = None) -> None:
        """A `script` asks for a PDF. Quarto runs it in `folder` once the document has come."""
        self.quarto = quarto
        self._scratch = ScratchFolder()
        self.folder = self._scratch.path
        self._output = self.folder / ("report.pdf" if script else "report.html")
        self._log = self.folder / "quarto.log"
        project: dict[str, Any] = {"project": {"type": "default", "render": ["report.qmd"]}}
        if script:
            self._source, start = self.folder / "report.qmd", "---\nengine: markdown\n---\n"
            wait = f'"{sys.executable}" -I -S -c {WAITING_SCRIPT}'
            project["project"]["pre-render"] = [wait, f'"{script}"']
        else:
            self._source, start = self.folder / "body.md", front_matter()
            (self.folder / "wait.lua").write_text(WAITING_FILTER)
            project["filters"] = [{"at": "pre-ast", "path": "wait.lua"}]
        (self.folder / "_quarto.yml").write_text(
            json.dumps(project, ensure_ascii=False), encoding="utf-8"
        )
        (self.folder / "report.qmd").write_text(start)
        # Quarto's own temporary files then go with the folder, even if it is killed.
        (temporary := self.folder / ".temporary").mkdir()
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [quarto.program, "render", "report.qmd", "--to", "typst" if script else "html"],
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
        self._source.write_bytes(source.encode())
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
