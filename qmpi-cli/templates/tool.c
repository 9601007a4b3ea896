/* A QMPI tool. It includes only qmpi.h, so one binary of it runs on every MPI. */
#include <qmpi.h>

/* May run on many threads at once. */
static int intercept(const qmpi_link *link, qmpi_call *call) {
    const qmpi_table *table = link->state;
    int error = qmpi_next(link, call);
    double calls_and_bytes[] = {1, error ? 0 : (double)qmpi_call_bytes(call)};
    qmpi_table_add(table, qmpi_function_name(call->function), calls_and_bytes);
    return error;
}

static int init(qmpi_tool *tool) {
    const qmpi_table *table; /* it is summed over the ranks, and appears in the report */
    int error = qmpi_table_declare(tool, "functions", "function, calls, bytes", &table);
    if (error) return error;
    return qmpi_intercept(tool, QMPI_FN_ALL, intercept, (void *)table); /* or one function, such as QMPI_FN_SEND */
}

QMPI_DEFINE_TOOL(.name = "@NAME@", .init = init, .help = "counts calls and bytes")
