/* Turns every MPI_Send into MPI_Ssend, so that a program which relies on buffering hangs at any message size. */
#include <qmpi.h>

static int synchronise(const qmpi_link *link, qmpi_call *call) {
    if (call->flags & QMPI_CALL_REPORTED) return qmpi_next(link, call);
    qmpi_call copy = *call;        /* the tools before this one still see their own call */
    copy.function = QMPI_FN_SSEND; /* it has the same parameters */
    return qmpi_submit(link, &copy);
}

static int init(qmpi_tool *tool) { return qmpi_intercept(tool, QMPI_FN_SEND, synchronise, NULL); }

QMPI_DEFINE_TOOL(.name = "synchronous", .init = init, .help = "turns MPI_Send into MPI_Ssend")
