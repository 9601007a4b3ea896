"""Times a region's begin and end against an empty `with` on a `contextlib.contextmanager`, in turns."""

import timeit
from collections.abc import Iterator
from contextlib import contextmanager

from mpi4py import MPI

import qmpi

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
if MPI.COMM_WORLD.rank == 0:
    print(f"An empty `with` takes {bare:.0f} ns, and a region {region:.0f} ns: {region / bare:.2f} times as long.")
