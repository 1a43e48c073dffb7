"""A second process for the clustering, whose many small NumPy calls gain nothing from threads.

It is a fork, since a new interpreter would spend on imports most of the time that it saves.
"""

import ctypes
import gc
import io
import os
import pickle
import signal
import socket
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from threadpoolctl import threadpool_limits

from tablesurvey.flows.tuning import keep_freed_memory
from tablesurvey.tasks.outcomes import unless_skipped

# The threads that Polars starts on import, and that a fork can do without.
IDLE_THREADS = ("jemalloc_bg_thd", "polars-ooc-clea")
SIZE_BYTES = 8
PR_SET_PDEATHSIG = 1


class Worker:
    """Does one step at a time, for one thread."""

    def __init__(self, process: int, connection: socket.socket) -> None:
        self.process, self._channel = process, _Channel(connection)
        self._is_lost = self._is_closed = False

    def call(self, function: Callable[..., Any], /, *arguments: object, **keywords: object) -> Any:
        """As `unless_skipped`. Once the process is lost, each step is done here."""
        if not self._is_lost:
            try:
                self._channel.send((function, arguments, keywords))
                self._channel.hold(*arguments, *keywords.values())
                value, error = self._channel.receive()
            except Exception:  # It has ended, or a value cannot travel.
                if self._is_closed:
                    raise
                self._is_lost = True
            else:
                self._channel.hold(value)
                if error:
                    raise error
                return value
        return unless_skipped(function, *arguments, **keywords)

    def close(self) -> None:
        """End the process at once, even in the middle of a step."""
        self._is_closed = True
        with suppress(ProcessLookupError, ChildProcessError):  # The program may reap its children.
            os.kill(self.process, signal.SIGKILL)
            os.waitpid(self.process, 0)
        self._channel.connection.close()


@contextmanager
def forked_worker() -> Iterator[Worker | None]:
    """None where a fork is not safe. Enter once the analysis is imported, and before any read."""
    worker = _fork() if can_fork() else None
    try:
        yield worker
    finally:
        if worker:
            worker.close()


def can_fork() -> bool:
    """A fork keeps only the calling thread, and would wait for ever for work given to another.

    So there is none after Polars' first query, which starts its threads. Those of BLAS, which
    have the program's name, start again by themselves.
    """
    if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2 or threading.active_count() > 1:
        return False
    try:
        own = Path("/proc/self/comm").read_text().strip()
        names = {file.read_text().strip() for file in Path("/proc/self/task").glob("*/comm")}
    except OSError:
        return False
    return names <= {own, *IDLE_THREADS}


def _fork() -> Worker | None:
    ours, theirs = socket.socketpair()
    with theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        try:
            process = os.fork()
        except OSError:  # The limit on processes or memory is reached.
            ours.close()
            return None
        if process == 0:
            _serve(theirs)
    return Worker(process, ours)


def _serve(connection: socket.socket) -> NoReturn:
    """Answer until the other end closes, or the parent dies."""
    try:
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        gc.freeze()  # The parent's garbage may own files, which it would delete.
        os.setsid()  # A Ctrl-C is the parent's to handle.
        signal.set_wakeup_fd(-1)
        # The parent's locks and pipes must close when it closes them.
        for file in Path("/proc/self/fd").iterdir():
            if int(file.name) not in (0, 1, 2, connection.fileno()):
                with suppress(OSError):
                    os.close(int(file.name))
        threadpool_limits(1, "blas")
        keep_freed_memory()
        channel = _Channel(connection)
        while True:
            function, arguments, keywords = channel.receive()
            channel.hold(*arguments, *keywords.values())
            try:
                value, error = unless_skipped(function, *arguments, **keywords), None
            except BaseException as raised:
                raised.add_note(f"In the worker process:\n{traceback.format_exc()}")
                value, error = None, raised
            channel.send((value, error))
            channel.hold(value)
    finally:
        os._exit(0)


class _Channel:
    """Pickles over a socket. A value that both ends hold travels as its place among those."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        connection.setblocking(True)  # whatever the program's default timeout
        self._held: list[object] = []
        self._places: dict[int, int] = {}

    def hold(self, *values: object) -> None:
        """The other end must hold the same values, in the same order."""
        for value in values:
            self._places[id(value)] = len(self._held)
            self._held.append(value)

    def send(self, message: object) -> None:
        places = self._places

        class Pickler(pickle.Pickler):
            def persistent_id(self, value: object) -> int | None:
                return places.get(id(value))

        Pickler(packed := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(message)
        self.connection.sendall(packed.tell().to_bytes(SIZE_BYTES), socket.MSG_NOSIGNAL)
        self.connection.sendall(packed.getbuffer(), socket.MSG_NOSIGNAL)

    def receive(self) -> Any:
        held = self._held

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, place: int) -> object:
                return held[place]

        return Unpickler(io.BytesIO(self._read(int.from_bytes(self._read(SIZE_BYTES))))).load()

    def _read(self, n_bytes: int) -> bytes:
        """In one call as a rule, since each return must wait for the interpreter's lock."""
        found = b""
        while len(found) < n_bytes:
            if not (part := self.connection.recv(n_bytes - len(found), socket.MSG_WAITALL)):
                raise EOFError
            found += part
        return found
