"""Time whole processes, and print Markdown tables."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

TABLESURVEY = (sys.executable, "-m", "tablesurvey")


@dataclass(frozen=True)
class Measured:
    seconds: float
    mebibytes: float  # the peak, summed over the process and its children

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:,.0f} MiB"


def peers_python() -> str:
    return os.environ.get("TABLESURVEY_PEERS_PYTHON") or sys.exit(
        "Set TABLESURVEY_PEERS_PYTHON to an interpreter that has benchmarks/requirements.txt."
    )


def measure(*command: object, interval: float = 0.1) -> Measured:
    """Run a command once, in an empty folder. Its memory is read every `interval` seconds."""
    peaks, done = [0], threading.Event()

    def watch(parent: psutil.Process) -> None:
        while not done.wait(interval):
            with suppress(psutil.Error):
                family = [parent, *parent.children(recursive=True)]
                peaks.append(sum(member.memory_info().rss for member in family))

    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = psutil.Popen([*map(str, command)], cwd=folder, stdout=log, stderr=log)
        threading.Thread(target=watch, args=(psutil.Process(process.pid),), daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        done.set()
        if status:
            log.seek(0)
            raise subprocess.SubprocessError(f"{command} failed:\n{log.read().decode()[-2000:]}")
    # The kernel's own peak misses no spike, but starts from that of this process.
    if usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
        peaks.append(usage.ru_maxrss * 1024)
    return Measured(seconds, max(peaks) / 2**20)


def median(runs: Iterable[Measured]) -> Measured:
    seconds, mebibytes = zip(*((run.seconds, run.mebibytes) for run in runs), strict=True)
    return Measured(statistics.median(seconds), statistics.median(mebibytes))


def print_header(*cells: str) -> None:
    print_row(cells)
    print_row(["---", *["---:"] * (len(cells) - 1)])


def print_row(cells: Sequence[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
