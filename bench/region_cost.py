"""Times a region's begin and end against an empty `with` on a `contextlib.contextmanager`, in turns.

It prints the nanoseconds that each takes.
"""

import timeit
from collections.abc import Iterator
from contextlib import contextmanager

import qmpi
from mpi4py import MPI

TURNS, CALLS = 15, 100_000


@contextmanager
def nothing() -> Iterator[None]:
    yield


def empty() -> None:
    with nothing():
        pass


def marked() -> None:
    with qmpi.region("solve"):
        pass


turns = [[timeit.timeit(loop, number=CALLS) / CALLS * 1e9 for loop in (empty, marked)] for _ in range(TURNS)]
bare, region = map(min, zip(*turns))
MPI.Finalize()
print(region, bare)
