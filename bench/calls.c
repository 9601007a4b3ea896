/* calls MODE [COUNT [fastest | once]]: times one kind of call beside its bare twin, in turns, and prints both medians in
 * nanoseconds; or the fastest of many more turns. With `once` it makes COUNT calls and prints nothing. */
#define _GNU_SOURCE
#include "counter.h"
#include <mpi.h>
#include <pthread.h>
#include <qmpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#ifdef DRAFT /* in an MPICH built with --enable-qmpi, PMPI_ calls enter the chain too */
#define BARE(name, ...) QMPI_##name((QMPI_Context){0}, 0, __VA_ARGS__)
#else
#define BARE(name, ...) PMPI_##name(__VA_ARGS__)
#endif

enum { TURNS = 21, MANY_TURNS = 3000 };
static long count;
static int rank, key;
static qmpi_target target;
static MPI_Request unanswered, bare_unanswered;

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1e9 + t.tv_nsec;
}

#define LOOP(name, ...)                                                                                               \
    __attribute__((noinline, aligned(64))) static double name(void) {                                                 \
        __attribute__((unused)) MPI_Request r;                                                                        \
        __attribute__((unused)) int data[2] = {0};                                                                    \
        double start = now();                                                                                         \
        for (long i = count; i > 0; i--) { __VA_ARGS__; }                                                             \
        return (now() - start) / count;                                                                               \
    }
#define NOBODY data, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD
#define SELF data, 1, MPI_INT, 0, 0, WORLD
#define PEER data, 2, MPI_INT, 1 - rank, 0, WORLD
#define MARK qmpi_attr_set(QMPI_KIND_REQUEST, &r, key, NULL)

LOOP(send, MPI_Send(NOBODY))
LOOP(bare_send, BARE(Send, NOBODY))
LOOP(comm_rank, MPI_Comm_rank(WORLD, data))
LOOP(bare_rank, BARE(Comm_rank, WORLD, data))
LOOP(clocks, READ_COUNTER(); READ_COUNTER())
LOOP(control, QMPI_Control_target(target, QMPI_CONTROL_ON, NULL); __asm__ volatile("" ::: "memory"))
LOOP(pair, MPI_Isend(NOBODY, &r); MPI_Wait(&r, MPI_STATUS_IGNORE))
LOOP(marked, MPI_Isend(NOBODY, &r); MARK; MPI_Wait(&r, MPI_STATUS_IGNORE))
LOOP(bare_pair, PMPI_Isend(NOBODY, &r); PMPI_Wait(&r, MPI_STATUS_IGNORE))
LOOP(delivered, MPI_Isend(SELF, &r); MARK; PMPI_Recv(SELF, MPI_STATUS_IGNORE); MPI_Wait(&r, MPI_STATUS_IGNORE))
LOOP(bare_delivered, PMPI_Isend(SELF, &r); PMPI_Recv(SELF, MPI_STATUS_IGNORE); PMPI_Wait(&r, MPI_STATUS_IGNORE))
LOOP(pingpong, if (!rank) MPI_Send(PEER); MPI_Recv(PEER, MPI_STATUS_IGNORE); if (rank) MPI_Send(PEER))
LOOP(bare_pingpong, if (!rank) PMPI_Send(PEER); PMPI_Recv(PEER, MPI_STATUS_IGNORE); if (rank) PMPI_Send(PEER))
LOOP(test, MPI_Test(&unanswered, data, MPI_STATUS_IGNORE))
LOOP(bare_test, PMPI_Test(&bare_unanswered, data, MPI_STATUS_IGNORE))
LOOP(iprobe, MPI_Iprobe(0, 2, WORLD, data, MPI_STATUS_IGNORE))
LOOP(bare_iprobe, PMPI_Iprobe(0, 2, WORLD, data, MPI_STATUS_IGNORE))
LOOP(datatype, MPI_Datatype t; MPI_Type_contiguous(2, MPI_INT, &t); MPI_Type_free(&t))
LOOP(bare_datatype, MPI_Datatype t; PMPI_Type_contiguous(2, MPI_INT, &t); PMPI_Type_free(&t))
#define HALO(prefix)                                                                                                  \
    MPI_Request all[64];                                                                                              \
    int room[32][2];                                                                                                  \
    for (int k = 0; k < 32; k++) prefix##Irecv(room[k], 2, MPI_INT, 1 - rank, 0, WORLD, &all[k]);                     \
    for (int k = 32; k < 64; k++) prefix##Isend(PEER, &all[k]);                                                       \
    prefix##Waitall(64, all, MPI_STATUSES_IGNORE)
#pragma GCC diagnostic ignored "-Wstringop-overflow" /* GCC takes MPICH's MPI_STATUSES_IGNORE for a short array. */
LOOP(halo, HALO(MPI_))
LOOP(bare_halo, HALO(PMPI_))

/* A call 16 frames below the loop. Each of 100 callers gives it another path, with the same stack pointer. */
#define FRAME(name, ...) __attribute__((noipa)) static void name(void) { __VA_ARGS__; __asm__ volatile(""); }
#define FOUR(name, inner) FRAME(name##1, inner()) FRAME(name##2, name##1()) FRAME(name##3, name##2()) FRAME(name, name##3())
#define DEEP(name, ...)                                                                                               \
    FRAME(name##_call, int data[2] = {0}; __VA_ARGS__) FOUR(name##_a, name##_call) FOUR(name##_b, name##_a) FOUR(name##_c, name##_b) \
    FRAME(name##_d, name##_c()) FRAME(name, name##_d())
#define TEN(each, tens) each(tens##0) each(tens##1) each(tens##2) each(tens##3) each(tens##4) each(tens##5) each(tens##6) each(tens##7) each(tens##8) each(tens##9)
#define HUNDRED(each) TEN(each, 0) TEN(each, 1) TEN(each, 2) TEN(each, 3) TEN(each, 4) TEN(each, 5) TEN(each, 6) TEN(each, 7) TEN(each, 8) TEN(each, 9)
#define CALLER(number) FRAME(caller##number, deep()) FRAME(bare_caller##number, bare_deep())
#define CALLERS(number) {caller##number, bare_caller##number},
DEEP(deep, MPI_Send(NOBODY))
DEEP(bare_deep, BARE(Send, NOBODY))
HUNDRED(CALLER)
static void (*const callers[100][2])(void) = {HUNDRED(CALLERS)};
LOOP(one_path, caller00())
LOOP(bare_one_path, bare_caller00())
LOOP(many_paths, callers[i % 100][0]())
LOOP(bare_many_paths, callers[i % 100][1]())

static void pin(int core) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(core, &set);
    sched_setaffinity(0, sizeof set, &set);
}

static void *second_thread(void *unused) {
    pin(1);
    return send(), unused;
}

static double two_threads(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, second_thread, NULL);
    double taken = send();
    pthread_join(thread, NULL);
    return taken;
}

static void ended(const qmpi_deletion *d, void *state) { (void)d, (void)state; }
static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static const struct { const char *name; double (*subject)(void), (*bare)(void); } modes[] = {
    {"send", send, bare_send}, {"rank", comm_rank, bare_rank}, {"clocks", clocks, bare_rank}, {"control", control, bare_rank},
    {"pair", pair, bare_pair}, {"marked", marked, bare_pair}, {"crowded", marked, bare_pair}, {"delivered", delivered, bare_delivered},
    {"pingpong", pingpong, bare_pingpong}, {"threads", two_threads, send}, {"memory", send, bare_send},
    {"deep", one_path, bare_one_path}, {"paths", many_paths, bare_many_paths}, {"test", test, bare_test},
    {"iprobe", iprobe, bare_iprobe}, {"datatype", datatype, bare_datatype}, {"halo", halo, bare_halo},
};

int main(int argc, char **argv) {
    static MPI_Request crowd[100000];
    static double times[2][MANY_TURNS];
    int turns = argc > 3 ? MANY_TURNS : TURNS, shown = argc > 3 ? 0 : TURNS / 2;
    double start = now();
    int provided, crowded = !strcmp(argv[1], "crowded") * 100000;
    count = argc > 2 ? atol(argv[2]) : 200000;
    /* The first call loads the tools. */
    MPI_Initialized(&provided);
    double loaded = now();
    MPI_Init_thread(&argc, &argv, strcmp(argv[1], "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    if (!strcmp(argv[1], "start")) printf("%f %f\n", now() - start, loaded - start);
    pin(rank);
    QMPI_Control_resolve("profile", &target);
    qmpi_key_create(ended, NULL, &key);
    if (!strcmp(argv[1], "test")) {
        MPI_Irecv(NULL, 0, MPI_INT, 0, 1, WORLD, &unanswered);
        PMPI_Irecv(NULL, 0, MPI_INT, 0, 1, WORLD, &bare_unanswered);
    }
    for (size_t m = 0; argc > 3 && !strcmp(argv[3], "once") && m < sizeof modes / sizeof *modes; m++)
        if (!strcmp(argv[1], modes[m].name)) modes[m].subject(), turns = 0;
    /* A command from outside has come and gone by the time that the file is there. */
    while (getenv("AFTER_FILE") && access(getenv("AFTER_FILE"), F_OK) != 0) usleep(1000), MPI_Comm_rank(WORLD, &rank);
    for (int i = 0; i < crowded; i++) {
        MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, crowd + i);
        qmpi_attr_set(QMPI_KIND_REQUEST, crowd + i, key, NULL);
    }
    for (size_t m = 0; m < sizeof modes / sizeof *modes; m++) {
        if (strcmp(argv[1], modes[m].name) || turns == 0) continue;
        for (int turn = 0; turn < turns; turn++) times[0][turn] = modes[m].subject(), times[1][turn] = modes[m].bare();
        for (int i = 0; i < 2; i++) qsort(times[i], turns, sizeof(double), ascending);
        if (!strcmp(argv[1], "memory")) {
            FILE *status = fopen("/proc/self/statm", "r");
            if (fscanf(status, "%*f %lf", &times[0][shown]) != 1) abort();
            times[0][shown] *= 4096;
        }
        if (rank == 0) printf("%f %f\n", times[0][shown], times[1][shown]);
    }
    for (int i = 0; i < crowded; i++) MPI_Wait(crowd + i, MPI_STATUS_IGNORE);
    if (!strcmp(argv[1], "test")) {
        for (int i = 0; i < 2; i++) PMPI_Send(NULL, 0, MPI_INT, 0, 1, WORLD);
        MPI_Wait(&unanswered, MPI_STATUS_IGNORE), PMPI_Wait(&bare_unanswered, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
