/* Counts the calls to every MPI function. It includes only qmpi.h, so one binary serves every MPI.
 *
 *     cc -shared -fPIC $(qmpi config --cflags) counter.c -o libcounter.so */
#include <qmpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

struct counter {
    const char *name;
    atomic_long calls[QMPI_FN_COUNT];
};

static int count(const qmpi_link *link, qmpi_call *call) {
    struct counter *counter = link->state;
    if (call->function < QMPI_FN_COUNT) counter->calls[call->function]++; /* QMPI may be newer than this tool */
    return qmpi_next(link, call);
}

static void print(void *state) {
    struct counter *counter = state;
    for (int function = 0; function < QMPI_FN_COUNT; function++)
        if (counter->calls[function])
            fprintf(stderr, "%s: rank %d: %s %ld\n", counter->name, qmpi_world_rank(), qmpi_function_name(function),
                    (long)counter->calls[function]);
}

static int init(qmpi_tool *tool) {
    struct counter *counter = calloc(1, sizeof *counter);
    if (!counter) return qmpi_tool_fail(tool, QMPI_ERR_LIMIT, "out of memory");
    counter->name = qmpi_tool_name(tool);
    qmpi_on_finish(tool, print, counter);
    return qmpi_intercept(tool, QMPI_FN_ALL, count, counter);
}

QMPI_DEFINE_TOOL(.name = "counter", .init = init, .help = "counts the calls to every MPI function")
