"""Marks a region from Python. It runs without QMPI too."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

from mpi4py import MPI

REGION_BEGIN, REGION_END = 3, 4
control = getattr(ctypes.CDLL(None), "QMPI_Control", lambda *_: 1)


@contextmanager
def region(name: str) -> Iterator[None]:
    control(b"*", REGION_BEGIN, name.encode())
    try:
        yield
    finally:
        control(b"*", REGION_END, name.encode())


with region("solve"):
    MPI.COMM_WORLD.Barrier()
