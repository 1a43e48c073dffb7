"""Python's garbage collector, the allocators and BLAS's threads, kept out of a survey's way."""

import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

# Imports make lasting objects by the million, and the default would sweep them every 700.
OBJECTS_BETWEEN_SWEEPS = 200_000

COMMAND_ENVIRONMENT = {
    # Steps run side by side, so BLAS need not start threads of its own.
    "OPENBLAS_NUM_THREADS": "1",
    # Polars' allocator would hand each block's memory back at once, and fault it in for the next.
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:5000,muzzy_decay_ms:0,oversize_threshold:0",
}
# So would glibc's, with NumPy's. The keys are `mallopt`'s numbers for M_TRIM_THRESHOLD,
# M_MMAP_THRESHOLD and M_ARENA_MAX.
GLIBC_OPTIONS = {-1: 128 << 20, -3: 32 << 20, -8: 1}

# Two threads that import parts of one package could lock each other.
_LOADING = threading.RLock()


def tune_process() -> None:
    """For the command alone, before NumPy and Polars are imported."""
    for name, value in COMMAND_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    gc.set_threshold(OBJECTS_BETWEEN_SWEEPS)
    keep_freed_memory()


def keep_freed_memory() -> None:
    """For a process of our own."""
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # The C library is another.
            for option in GLIBC_OPTIONS.items():
                ctypes.CDLL(None).mallopt(*option)


@cache
def expect_large_arrays() -> None:
    """For a user's process. Once glibc has freed a block this large, it keeps smaller ones."""
    bytes(31 << 20)  # Only once: later it would come from the heap, and be cleared.


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """The program's own threshold comes back afterwards, and stays if it is higher or off."""
    before = gc.get_threshold()[0]
    if not 0 < before < OBJECTS_BETWEEN_SWEEPS:
        yield
        return
    gc.set_threshold(OBJECTS_BETWEEN_SWEEPS)
    try:
        yield
    finally:
        gc.set_threshold(before)


@contextmanager
def loading() -> Iterator[None]:
    """For imports within a user's program.

    A BLAS that loads here keeps its threads, but an idle one spins for 2²⁰ cycles, not 2²⁸.
    """
    with _LOADING, seldom_collecting():
        added = {"OPENBLAS_THREAD_TIMEOUT"} - os.environ.keys()
        os.environ.update(dict.fromkeys(added, "20"))
        try:
            yield
        finally:
            for name in added:
                os.environ.pop(name, None)


@contextmanager
def importing() -> Iterator[None]:
    """For the command alone: what is made here lasts, and no sweep looks at it, now or later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
