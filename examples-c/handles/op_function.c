/* Reads back a user-defined operation's function, and applies it without MPI. */
#include <mpi.h>
#include <qmpi.h>
#include <stdio.h>

static void multiply(void *in, void *inout, int *length, MPI_Datatype *type) {
    (void)type;
    for (int i = 0; i < *length; i++) ((int *)inout)[i] *= ((int *)in)[i];
}

int main(int argc, char **argv) {
    MPI_Op op;
    MPI_Datatype type = MPI_INT;
    void *value;
    int found, six = 6, result = 7, length = 1;
    MPI_Init(&argc, &argv);
    MPI_Op_create(multiply, 1, &op);
    qmpi_attr_get(QMPI_KIND_OP, &op, QMPI_KEY_OP_FUNCTION, &value, &found);
    const qmpi_op_function *function = value;
    if (found && function->form == QMPI_OP_C) ((MPI_User_function *)function->function)(&six, &result, &length, &type);
    printf("the result is %d\n", result);
    MPI_Op_free(&op);
    return MPI_Finalize();
}
