"""Marks regions and records a value from Python. It runs without QMPI's library too."""

import qmpi
from mpi4py import MPI


@qmpi.region("exchange")
def exchange() -> None:
    MPI.COMM_WORLD.Barrier()


with qmpi.region("solve"):
    qmpi.value("load", 1 + MPI.COMM_WORLD.rank)
    exchange()
