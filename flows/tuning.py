"""Python's garbage collector, kept out of a survey's way."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Imports make lasting objects by the million, and the default would sweep them every 700.
OBJECTS_BETWEEN_SWEEPS = 200_000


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
def importing() -> Iterator[None]:
    """For the command alone: what is made here lasts, and no sweep looks at it, now or later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
