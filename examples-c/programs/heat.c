/* Heat on a rod, with a load that grows with the rank. It is annotated for QMPI, and runs without it too. */
#include <mpi.h>
#include <qmpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 200, CELLS = 100000 };

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int left = rank > 0 ? rank - 1 : MPI_PROC_NULL, right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
    int cells = CELLS * (1 + rank);
    double *heat = calloc(cells + 2, sizeof *heat), sum = 0;
    if (!heat) MPI_Abort(MPI_COMM_WORLD, 1);
    heat[0] = rank == 0 ? 100 : 0;

    qmpi_target all;
    qmpi_value load = {"cells", cells};
    QMPI_Control_resolve("*", &all);
    QMPI_Control_target(all, QMPI_CONTROL_VALUE, &load);
    QMPI_Control_target(all, QMPI_CONTROL_REGION_BEGIN, "solve");
    for (int step = 0; step < STEPS; step++) {
        QMPI_Control_target(all, QMPI_CONTROL_REGION_BEGIN, "halo");
        MPI_Request requests[4];
        MPI_Status statuses[4];
        MPI_Irecv(&heat[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(&heat[cells + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Isend(&heat[1], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[2]);
        MPI_Isend(&heat[cells], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[3]);
        MPI_Waitall(4, requests, statuses);
        QMPI_Control_target(all, QMPI_CONTROL_REGION_END, "halo");
        sum = 0;
        for (int i = 1; i <= cells; i++) sum += heat[i] = 1e-9 + (heat[i - 1] + 2 * heat[i] + heat[i + 1]) / 4;
        if (step % 4 == 3) MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    QMPI_Control_target(all, QMPI_CONTROL_REGION_END, "solve");
    if (rank == 0) printf("total heat %.1f\n", sum);
    free(heat);
    return MPI_Finalize();
}
