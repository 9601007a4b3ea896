/* An I/O library flushes and closes its file, collectively, when the user finalizes the session. */
#include <mpi.h>
#include <qmpi.h>
#include <stdio.h>

#ifdef MPI_SESSION_NULL
struct log {
    MPI_Comm comm;
    MPI_File file;
    int rank;
};

/* Runs inside MPI_Session_finalize, while MPI still works. */
static void log_close(const qmpi_deletion *d, void *state) {
    struct log *log = d->value;
    char letter = 'a' + log->rank;
    (void)state;
    MPI_File_write_at_all(log->file, log->rank, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&log->file);
    MPI_Comm_free(&log->comm);
}

static void log_open(MPI_Session session, struct log *log) {
    MPI_Group group;
    int key;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "log", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &log->comm);
    MPI_Group_free(&group);
    MPI_Comm_rank(log->comm, &log->rank);
    MPI_File_open(log->comm, "session.log", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &log->file);
    qmpi_key_create(log_close, NULL, &key);
    qmpi_attr_set(QMPI_KIND_SESSION, &session, key, log);
    qmpi_key_free(&key);
}

int main(void) {
    MPI_Session session;
    struct log log;
    MPI_Init(NULL, NULL); /* MPICH 4.0's MPI-IO needs the world model too */
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    log_open(session, &log);
    MPI_Session_finalize(&session);
    return MPI_Finalize();
}
#else
int main(void) { return puts("this MPI has no sessions") < 0; }
#endif
