/* A completion callback on a request: it runs once, however the request ends. Run on one rank. */
#include <assert.h>
#include <mpi.h>
#include <qmpi.h>
#include <stdio.h>

static int key, endings, completions, in[4];
static qmpi_deletion last;
static MPI_Status last_status;

static void ended(const qmpi_deletion *d, void *state) {
    (void)state;
    endings++;
    last = *d;
    if (d->status) last_status = *d->status;
}

static void completed(const qmpi_deletion *d, void *state) {
    (void)d, (void)state;
    completions++;
}

static void watch(MPI_Request *request) {
    endings = completions = 0;
    assert(qmpi_attr_set(QMPI_KIND_REQUEST, request, key, "mine") == QMPI_SUCCESS);
}

/* Tries once to complete requests[1], through one of the eight forms. */
static void complete(int form, MPI_Request requests[2]) {
    int flag, index[2], count;
    MPI_Status statuses[2];
    if (form == 0) MPI_Wait(requests + 1, MPI_STATUS_IGNORE);
    if (form == 1) MPI_Test(requests + 1, &flag, statuses);
    if (form == 2) MPI_Waitall(2, requests, statuses);
    if (form == 3) MPI_Testall(2, requests, &flag, statuses);
    if (form == 4) MPI_Waitany(2, requests, index, MPI_STATUS_IGNORE);
    if (form == 5) MPI_Testany(2, requests, index, &flag, statuses);
    if (form == 6) MPI_Waitsome(2, requests, &count, index, statuses);
    if (form == 7) MPI_Testsome(2, requests, &count, index, statuses);
}

int main(int argc, char **argv) {
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL}, *request = requests + 1;
    MPI_Comm self = MPI_COMM_WORLD;
    MPI_Status statuses[2];
    int out[2] = {0}, flag;
    MPI_Init(&argc, &argv);
    assert(!qmpi_key_create(ended, NULL, &key) && !qmpi_key_on_complete(key, completed));

    for (int form = 0; form < 8; form++) {
        MPI_Irecv(in, 1, MPI_INT, 0, MPI_ANY_TAG, self, request);
        watch(request);
        if (form % 2) complete(form, requests); /* nothing has been sent */
        assert(endings == 0);
        MPI_Send(out, 1, MPI_INT, 0, form, self);
        while (*request != MPI_REQUEST_NULL) complete(form, requests);
        assert(endings == 1 && last.reason == QMPI_REASON_COMPLETED && last_status.MPI_TAG == form);

        MPI_Recv_init(in, 1, MPI_INT, 0, 0, self, request);
        watch(request);
        for (int round = 1; round <= 2; round++) {
            MPI_Start(request);
            MPI_Send(out, 1, MPI_INT, 0, 0, self);
            while (completions < round) complete(form, requests);
        }
        complete(form, requests); /* it is inactive */
        assert(completions == 2 && endings == 0);
        MPI_Request_free(request);
        assert(endings == 1 && last.reason == QMPI_REASON_FREED);
    }

    MPI_Irecv(in, 1, MPI_INT, 0, 0, self, request);
    watch(request);
    MPI_Cancel(request);
    complete(0, requests);
    MPI_Test_cancelled(&last_status, &flag);
    assert(endings == 1 && flag);

    /* MPI gives these two one handle, so each gets one of its own. */
    for (int i = 0; i < 2; i++) MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 0, self, requests + i), watch(requests + i);
    MPI_Request_get_status(requests[0], &flag, statuses);
    assert(requests[0] != requests[1] && flag && endings == 0);
    MPI_Request_free(requests);
    assert(endings == 1 && last.reason == QMPI_REASON_FREED && !last.status);
    complete(2, requests);
    assert(endings == 2);

    MPI_Comm_set_errhandler(self, MPI_ERRORS_RETURN);
    MPI_Request send;
    MPI_Isend(out, 2, MPI_INT, 0, 0, self, &send);
    MPI_Probe(0, 0, self, statuses);
    MPI_Irecv(in, 1, MPI_INT, 0, 0, self, request); /* too small */
    watch(request);
    int error = MPI_Waitall(2, requests, statuses);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_Error_class(last_status.MPI_ERROR, &flag);
    assert(endings == 1 && flag == (error ? MPI_ERR_TRUNCATE : MPI_SUCCESS));

#if MPI_VERSION >= 4
    MPI_Psend_init(out, 2, 1, MPI_INT, 0, 0, self, MPI_INFO_NULL, requests);
    MPI_Precv_init(in, 2, 1, MPI_INT, 0, 0, self, MPI_INFO_NULL, request);
    watch(request);
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 1, requests[0]);
    complete(2, requests);
    assert(completions == 1 && endings == 0);
    for (int i = 0; i < 2; i++) MPI_Request_free(requests + i);
    assert(endings == 1);
#endif
    puts("each callback ran once");
    return MPI_Finalize();
}
