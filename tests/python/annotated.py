"""Uses every annotation. It calls an MPICH through ctypes, so that it runs on any Python without mpi4py."""

import ctypes
import os
import threading

import qmpi

WORLD = 0x44000000

with qmpi.region("begun before MPI was loaded"):
    mpi = ctypes.CDLL(os.environ["MPI_LIBRARY"])
    mpi.MPI_Init_thread(None, None, 3, ctypes.byref(ctypes.c_int()))


@qmpi.region("descend")
def descend(depth):
    """Calls itself."""
    mpi.MPI_Barrier(WORLD)
    return descend(depth - 1) + 1 if depth else 0


with qmpi.region("größe"):
    assert descend(2) == 2
    qmpi.value("load", 3)
    thread = threading.Thread(target=lambda: mpi.MPI_Barrier(WORLD))
    thread.start()
    thread.join()

try:
    with qmpi.region("left by an exception"):
        raise KeyError
except KeyError:
    mpi.MPI_Barrier(WORLD)

print(qmpi.control("profile", " OFF "), qmpi.control("absent", "off"))
mpi.MPI_Barrier(WORLD)
qmpi.control("*", "on")
mpi.MPI_Finalize()
