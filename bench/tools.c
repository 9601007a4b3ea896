/* The same small tool in each calling convention: it forwards, and then counts. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>

#ifdef OFFSET /* Copies at one offset in their pages can collide in the branch predictor, and then cost 15 ns more. */
__asm__(".text\n.skip " OFFSET);
#endif

__attribute__((unused)) static volatile long calls;
#define COUNTED(call) int error = call; calls++; return error
#define SEND const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm
#define SENT buffer, count, type, peer, tag, comm

#if defined(LIMIT) || defined(SKELETON)
static __typeof__(MPI_Send) *next_send;
static __typeof__(MPI_Comm_rank) *next_rank;
__attribute__((constructor)) static void link_up(void) {
    next_send = dlsym(RTLD_NEXT, "MPI_Send"), next_rank = dlsym(RTLD_NEXT, "MPI_Comm_rank");
}
#endif

#if defined(LIMIT) /* handwritten wrappers, linked by plain pointers */
int MPI_Send(SEND) { COUNTED(next_send(SENT)); }
int MPI_Comm_rank(MPI_Comm comm, int *rank) { COUNTED(next_rank(comm, rank)); }

#elif defined(SKELETON) /* the least that the tool API asks of a layer: pack, call the tool, unpack; no test of any kind */
#include <qmpi.h>
static int tool(const qmpi_link *link, qmpi_call *call) { COUNTED(qmpi_next(link, call)); }
#define CHAIN(name, ...)                                                                                              \
    static int last_##name(const qmpi_link *link, qmpi_call *call) {                                                  \
        const __typeof__(call->args.name) *a = &call->args.name;                                                      \
        return (void)link, __VA_ARGS__;                                                                               \
    }                                                                                                                 \
    static qmpi_link links_##name[] = {{tool, NULL, links_##name + 1, NULL}, {last_##name, NULL, NULL, NULL}};        \
    static qmpi_link *volatile head_##name = links_##name;
#define ENTER(name, number, ...)                                                                                      \
    qmpi_call call;                                                                                                   \
    const qmpi_link *head = head_##name;                                                                              \
    call.function = number, call.binding = call.large = call.flags = 0, call.caller = __builtin_return_address(0);    \
    call.args.name = (__typeof__(call.args.name)){__VA_ARGS__};                                                       \
    return head->callback(head, &call)
CHAIN(send, next_send(a->buf, a->count, a->datatype, a->dest, a->tag, a->comm))
CHAIN(comm_rank, next_rank(a->comm, a->rank))
int MPI_Send(SEND) { ENTER(send, QMPI_FN_SEND, buffer, count, .datatype = type, .dest = peer, tag, .comm = comm); }
int MPI_Comm_rank(MPI_Comm comm, int *rank) { ENTER(comm_rank, QMPI_FN_COMM_RANK, .comm = comm, .rank = rank); }

#elif defined(PMPI)
int MPI_Send(SEND) { COUNTED(PMPI_Send(SENT)); }

#elif defined(TABLE)
#include <qmpi.h>
static int count(const qmpi_link *link, qmpi_call *call) {
    int error = qmpi_next(link, call);
    qmpi_table_add(link->state, qmpi_function_name(call->function), (double[]){1, (double)qmpi_call_bytes(call)});
    return error;
}
static int init(qmpi_tool *tool) {
    const qmpi_table *table;
    int error = qmpi_table_declare(tool, "functions", "function, calls, bytes", &table);
    return error ? error : qmpi_intercept(tool, QMPI_FN_ALL, count, (void *)table);
}
QMPI_DEFINE_TOOL(.name = "table", .init = init)

#elif defined(CLOCK) /* the least that a tool does which times each call */
#include "counter.h"
#include <qmpi.h>
static int timed(const qmpi_link *link, qmpi_call *call) {
    READ_COUNTER();
    int error = qmpi_next(link, call);
    READ_COUNTER();
    return error;
}
static int init(qmpi_tool *tool) { return qmpi_intercept(tool, QMPI_FN_ALL, timed, NULL); }
QMPI_DEFINE_TOOL(.name = "clock", .init = init)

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
