/* A QMPI tool. It includes only qmpi.h, so one binary of it runs on every MPI. */
#include <qmpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

struct totals {
    atomic_long calls, bytes;
};

/* May run on many threads at once. */
static int intercept(const qmpi_link *link, qmpi_call *call) {
    struct totals *totals = link->state;
    int error = qmpi_next(link, call);
    totals->calls++;
    if (!error) totals->bytes += qmpi_call_bytes(call);
    return error;
}

static void finish(void *state) {
    struct totals *totals = state;
    fprintf(stderr, "@NAME@: rank %d: %ld calls moved %ld bytes\n", qmpi_world_rank(), (long)totals->calls,
            (long)totals->bytes);
}

static int init(qmpi_tool *tool) {
    struct totals *totals = calloc(1, sizeof *totals);
    if (!totals) return qmpi_tool_fail(tool, QMPI_ERR_LIMIT, "out of memory");
    qmpi_on_finish(tool, finish, totals);
    return qmpi_intercept(tool, QMPI_FN_ALL, intercept, totals); /* or one function, such as QMPI_FN_SEND */
}

QMPI_DEFINE_TOOL(.name = "@NAME@", .init = init, .help = "counts calls and bytes")
