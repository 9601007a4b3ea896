/* A library that keeps the very communicator that it was given. keeper.py frees its own reference first. */
#include <mpi.h>
#include <qmpi.h>

static MPI_Comm kept;

int keeper_open(const MPI_Comm *comm) {
    kept = *comm;
    return qmpi_incref(QMPI_KIND_COMM, &kept);
}

int keeper_count_and_close(void) {
    int count = 1;
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, kept);
    MPI_Comm_free(&kept); /* the last free: MPI gets this one */
    return count;
}
