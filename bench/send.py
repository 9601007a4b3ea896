"""Times an mpi4py Send that is delivered to the same rank, and one to no one, and prints both medians in nanoseconds."""

import statistics
import time

from mpi4py import MPI

COUNT = 100
world, data, inbox = MPI.COMM_WORLD, bytearray(8), bytearray(8)


def send(peer: int) -> float:
    start = time.perf_counter_ns()
    for _ in range(COUNT):
        world.Send(data, peer)
    taken = time.perf_counter_ns() - start
    for _ in range(COUNT):
        world.Recv(inbox, peer)
    return taken / COUNT


print(*(statistics.median(send(peer) for _ in range(2001)) for peer in (0, MPI.PROC_NULL)))
