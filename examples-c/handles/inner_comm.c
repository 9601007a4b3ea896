/* A library caches an inner communicator on the user's, and frees it when the user's goes. */
#include <mpi.h>
#include <qmpi.h>
#include <stdio.h>
#include <stdlib.h>

static int key, made, freed;

static void free_inner(const qmpi_deletion *d, void *state) {
    (void)state;
    freed += MPI_Comm_free(d->value) == MPI_SUCCESS;
    free(d->value);
}

static void library_barrier(MPI_Comm users) {
    void *inner;
    int found;
    if (key == QMPI_KEY_INVALID) qmpi_key_create(free_inner, NULL, &key);
    qmpi_attr_get(QMPI_KIND_COMM, &users, key, &inner, &found);
    if (!found) {
        made += MPI_Comm_dup(users, inner = malloc(sizeof(MPI_Comm))) == MPI_SUCCESS;
        qmpi_attr_set(QMPI_KIND_COMM, &users, key, inner);
    }
    MPI_Barrier(*(MPI_Comm *)inner);
}

int main(int argc, char **argv) {
    MPI_Comm mine;
    MPI_Init(&argc, &argv);
    MPI_Comm_dup(MPI_COMM_WORLD, &mine);
    for (int i = 0; i < 3; i++) library_barrier(mine), library_barrier(MPI_COMM_WORLD);
    MPI_Comm_free(&mine);
    MPI_Finalize(); /* ends the attributes of MPI_COMM_WORLD */
    printf("made %d, freed %d\n", made, freed);
}
