/* Names each point-to-point call that takes longer than a limit, with its bytes and its peer as a world rank. */
#define _POSIX_C_SOURCE 200809L
#include <qmpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static int time_call(const qmpi_link *link, qmpi_call *call) {
    const double *limit = link->state;
    double start = milliseconds();
    int error = qmpi_next(link, call);
    double taken = milliseconds() - start;
    if (!error && taken >= *limit)
        fprintf(stderr, "timer: rank %d: %s of %lld bytes with rank %d took %.3f ms\n", qmpi_world_rank(),
                qmpi_function_name(call->function), (long long)qmpi_call_bytes(call), qmpi_call_peer(call), taken);
    return error;
}

static int init(qmpi_tool *tool) {
    double *limit = malloc(sizeof *limit);
    char rest;
    if (!limit || sscanf(qmpi_tool_option(tool, "ms"), "%lf %c", limit, &rest) != 1)
        return qmpi_tool_fail(tool, QMPI_ERR_OPTION, "the option ms must be a number");
    for (int function = 0; function < QMPI_FN_COUNT; function++)
        if (qmpi_function_traits(function) & (QMPI_TRAIT_SENDS | QMPI_TRAIT_RECEIVES))
            qmpi_intercept(tool, function, time_call, limit);
    return QMPI_SUCCESS;
}

static const qmpi_option options[] = {{"ms", "100", "name calls that take at least this many milliseconds"}, {0}};
QMPI_DEFINE_TOOL(.name = "timer", .init = init, .options = options, .help = "names slow point-to-point calls")
