/* The same small tool in each calling convention: it forwards, and then counts. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>

static volatile long calls;
#define COUNTED(call) int error = call; calls++; return error
#define SEND const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm
#define SENT buffer, count, type, peer, tag, comm

#if defined(LIMIT) /* handwritten wrappers, linked by plain pointers */
static __typeof__(MPI_Send) *next_send;
static __typeof__(MPI_Comm_rank) *next_rank;
__attribute__((constructor)) static void link_up(void) {
    next_send = dlsym(RTLD_NEXT, "MPI_Send"), next_rank = dlsym(RTLD_NEXT, "MPI_Comm_rank");
}
int MPI_Send(SEND) { COUNTED(next_send(SENT)); }
int MPI_Comm_rank(MPI_Comm comm, int *rank) { COUNTED(next_rank(comm, rank)); }

#elif defined(PMPI)
int MPI_Send(SEND) { COUNTED(PMPI_Send(SENT)); }

#elif defined(DRAFT)
static QMPI_Send_t *next;
static int next_id;
static int send(QMPI_Context context, int id, SEND) { (void)id; COUNTED(next(context, next_id, SENT)); }
static void init(int id) {
    QMPI_Register_function(id, MPI_SEND_T, (void (*)(void))send);
    QMPI_Get_function(id, MPI_SEND_T, (void (**)(void))&next, &next_id);
}
__attribute__((constructor)) static void announce(void) { QMPI_Register_tool_name("bench", init); }

#else
#include <qmpi.h>
static int count(const qmpi_link *link, qmpi_call *call) { COUNTED(qmpi_next(link, call)); }
static int init(qmpi_tool *tool) {
    if (qmpi_tool_option(tool, "elsewhere")) return qmpi_intercept(tool, QMPI_FN_BARRIER, count, NULL);
    return qmpi_intercept(tool, QMPI_FN_ALL, count, NULL);
}
static const qmpi_option options[] = {{"elsewhere", NULL, "ask only for a function that is not timed"}, {0}};
QMPI_DEFINE_TOOL(.name = "bench", .init = init, .options = options)
#endif
