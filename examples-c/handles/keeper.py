"""Hands a communicator to the C library in keeper.c, and frees it first."""

import ctypes

from mpi4py import MPI

keeper = ctypes.CDLL("./libkeeper.so")
comm = MPI.COMM_WORLD.Dup()
if keeper.keeper_open(ctypes.byref(ctypes.c_size_t(comm.handle))) != 0:
    raise SystemExit("run this under QMPI")
comm.Free()
print(f"the library counts {keeper.keeper_count_and_close()} ranks\n", end="")
