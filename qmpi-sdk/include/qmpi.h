/* QMPI: the interface for applications, libraries and tools. C99 and C++11, with GCC or Clang extensions.
 *
 * Include it after mpi.h for typed handles, or alone for one binary that runs on every MPI.
 * SPDX-License-Identifier: MIT */
#ifndef QMPI_H_INCLUDED
#define QMPI_H_INCLUDED

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define QMPI_API_VERSION 1

/* ---- For applications: this part needs no library, and answers QMPI_ERR_NO_TOOL where none is loaded. ---- */

#define QMPI_SUCCESS 0
#define QMPI_ERR_NO_TOOL 1
#define QMPI_ERR_UNHANDLED 2
#define QMPI_ERR_TOO_LATE 3
#define QMPI_ERR_ARG 4
#define QMPI_ERR_BAD_TOOL 5
#define QMPI_ERR_OPTION 6
#define QMPI_ERR_KEY 7
#define QMPI_ERR_KIND 8
#define QMPI_ERR_HANDLE 9
#define QMPI_ERR_LIMIT 10
#define QMPI_ERR_NO_MPI 11
#define QMPI_ERR_OUTPUT 12
#define QMPI_ERR_PENDING 13

static inline const char *qmpi_strerror(int code) {
    switch (code) {
    case QMPI_SUCCESS: return "success";
    case QMPI_ERR_NO_TOOL: return "no such tool, or QMPI is not loaded";
    case QMPI_ERR_UNHANDLED: return "no tool took the command";
    case QMPI_ERR_TOO_LATE: return "too late: MPI is already starting";
    case QMPI_ERR_ARG: return "invalid argument";
    case QMPI_ERR_BAD_TOOL: return "the file is not a tool that fits this job";
    case QMPI_ERR_OPTION: return "unknown or invalid tool option";
    case QMPI_ERR_KEY: return "invalid attribute key";
    case QMPI_ERR_KIND: return "invalid kind of handle";
    case QMPI_ERR_HANDLE: return "null or invalid handle";
    case QMPI_ERR_LIMIT: return "past one of QMPI's limits";
    case QMPI_ERR_NO_MPI: return "MPI is not loaded or not running";
    case QMPI_ERR_OUTPUT: return "the output folder cannot be written";
    case QMPI_ERR_PENDING: return "the tool gets the command at the program's next MPI call";
    default: return "unknown QMPI error code";
    }
}

#define QMPI_CONTROL_OFF 0
#define QMPI_CONTROL_ON 1
#define QMPI_CONTROL_FLUSH 2
#define QMPI_CONTROL_REGION_BEGIN 3 /* arg: the name */
#define QMPI_CONTROL_REGION_END 4   /* arg: the name */
#define QMPI_CONTROL_VALUE 5        /* arg: a qmpi_value */
#define QMPI_CONTROL_USER 1024      /* a tool's own commands start here; they cannot be sent to "*" */

typedef struct qmpi_value {
    const char *name;
    double value;
} qmpi_value;

/* A resolved name. Null stands for no tool. */
typedef const struct qmpi_target_ {
    int (*send)(const struct qmpi_target_ *target, int command, void *arg);
} *qmpi_target;

/* Finds a function of libqmpi.so once. Before glibc 2.34, link with -ldl. */
static inline void *qmpi_find_(void **cache, const char *name) {
    void *found = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!found) {
        found = dlsym((void *)0, name);
        if (!found) {
            (void)dlerror();
            found = cache;
        }
        __atomic_store_n(cache, found, __ATOMIC_RELAXED);
    }
    return found == (void *)cache ? (void *)0 : found;
}

#define QMPI_OPTIONAL_(name, parameters, arguments, if_absent)                                                        \
    static inline int name parameters {                                                                               \
        static void *cache;                                                                                           \
        void *address = qmpi_find_(&cache, #name);                                                                    \
        int(*function) parameters;                                                                                    \
        if (!address) {                                                                                               \
            if_absent;                                                                                                \
            return QMPI_ERR_NO_TOOL;                                                                                  \
        }                                                                                                             \
        __builtin_memcpy(&function, &address, sizeof function);                                                       \
        return function arguments;                                                                                    \
    }

/* Loads one more tool, after those of QMPI_TOOLS. QMPI_ERR_TOO_LATE once MPI is starting. */
QMPI_OPTIONAL_(QMPI_Tool_add, (const char *spec), (spec), (void)0)
/* The instances' names in chain order, NULL-terminated. Free the list with QMPI_Tool_list_free. */
QMPI_OPTIONAL_(QMPI_Tool_get_initialized, (int *count, char ***names), (count, names),
               (void)(count && (*count = 0)); (void)(names && (*names = NULL)))
QMPI_OPTIONAL_(QMPI_Tool_list_free, (char ***names), (names), (void)0)
/* Sends a command to the instance of that name, or to all in chain order for "*". */
QMPI_OPTIONAL_(QMPI_Control, (const char *tool, int command, void *arg), (tool, command, arg), (void)0)
/* Looks the name up once. The target is usable whatever this returns. */
QMPI_OPTIONAL_(QMPI_Control_resolve, (const char *tool, qmpi_target *target), (tool, target),
               (void)(target && (*target = NULL)))

static inline int QMPI_Control_target(qmpi_target target, int command, void *arg) {
    return target ? target->send(target, command, arg) : QMPI_ERR_NO_TOOL;
}

/* ---- MPI's types, or opaque words without mpi.h ---- */

typedef uint64_t qmpi_handle;
typedef void qmpi_any_fn(void);

#define QMPI_ABI_ANY 0
#define QMPI_ABI_MPICH 1
#define QMPI_ABI_OPEN_MPI 2
#define QMPI_ABI_STANDARD 3
#define QMPI_ABI_OTHER 4

#if !defined(MPI_VERSION)
#define QMPI_ABI QMPI_ABI_ANY
#elif defined(MPI_ABI_VERSION) && MPI_ABI_VERSION > 0
#define QMPI_ABI QMPI_ABI_STANDARD
#elif defined(OPEN_MPI)
#define QMPI_ABI QMPI_ABI_OPEN_MPI
#elif defined(MPICH_VERSION) || defined(MPICH)
#define QMPI_ABI QMPI_ABI_MPICH
#else
#define QMPI_ABI QMPI_ABI_OTHER
#endif

#define QMPI_OPAQUE_(kind) typedef qmpi_handle qmpi_##kind##_t; typedef void qmpi_##kind##_ref;
#ifdef MPI_VERSION
#define QMPI_TYPED_(kind, type) typedef type qmpi_##kind##_t; typedef type qmpi_##kind##_ref;
typedef MPI_Status qmpi_status_ref;
typedef MPI_Aint qmpi_aint_t;
typedef MPI_Offset qmpi_offset_t;
typedef MPI_Count qmpi_size_t;
#else
#define QMPI_TYPED_(kind, type) QMPI_OPAQUE_(kind)
typedef void qmpi_status_ref;
typedef int64_t qmpi_aint_t, qmpi_offset_t, qmpi_size_t;
#endif
QMPI_TYPED_(comm, MPI_Comm)
QMPI_TYPED_(type, MPI_Datatype)
QMPI_TYPED_(group, MPI_Group)
QMPI_TYPED_(op, MPI_Op)
QMPI_TYPED_(info, MPI_Info)
QMPI_TYPED_(win, MPI_Win)
QMPI_TYPED_(file, MPI_File)
QMPI_TYPED_(errhandler, MPI_Errhandler)
QMPI_TYPED_(message, MPI_Message)
QMPI_TYPED_(request, MPI_Request)
#ifdef MPI_SESSION_NULL
QMPI_TYPED_(session, MPI_Session)
#else
QMPI_OPAQUE_(session)
#endif

/* A typed handle as the word that accessors take and give. */
#define QMPI_HANDLE(h) (sizeof(h) == 4 ? (qmpi_handle)(uint32_t)(uintptr_t)(h) : (qmpi_handle)(uintptr_t)(h))

/* ---- Handles: attributes and shared ownership. Like the first part, this needs no library to link. ---- */

#define QMPI_KIND_COMM 1
#define QMPI_KIND_TYPE 2
#define QMPI_KIND_GROUP 3
#define QMPI_KIND_OP 4
#define QMPI_KIND_INFO 5
#define QMPI_KIND_WIN 6
#define QMPI_KIND_FILE 7
#define QMPI_KIND_ERRHANDLER 8
#define QMPI_KIND_SESSION 9
#define QMPI_KIND_MESSAGE 10
#define QMPI_KIND_REQUEST 11

#define QMPI_REASON_DELETED 1   /* qmpi_attr_delete */
#define QMPI_REASON_REPLACED 2  /* qmpi_attr_set with the same key */
#define QMPI_REASON_COMPLETED 3 /* the request completed */
#define QMPI_REASON_FREED 4     /* the last free, just before MPI gets it */
#define QMPI_REASON_FINALIZED 5 /* MPI_Finalize, for MPI_COMM_SELF and MPI_COMM_WORLD */

#define QMPI_RANK_NONE (-1)    /* no peer, or MPI_PROC_NULL */
#define QMPI_RANK_ANY (-2)     /* MPI_ANY_SOURCE, not yet matched */
#define QMPI_RANK_OUTSIDE (-3) /* a process of another world */
#define QMPI_TAG_ANY (-1)

/* What one operation moves. Ranks are world ranks or QMPI_RANK_*. */
typedef struct qmpi_transfer {
    int64_t sent, received; /* bytes; a receive that has not completed gives its buffer's size */
    int destination, source;
    int send_tag, receive_tag;
    int root;
    int function;     /* the QMPI_FN_* that describes the operation, such as QMPI_FN_SEND_INIT for MPI_Start */
    uint64_t comm_id; /* the same on every member, without communication; 0 if unknown */
    uint64_t spare_[2];
} qmpi_transfer;

struct qmpi_call;
typedef struct qmpi_deletion {
    int kind, reason;
    const void *handle; /* points to the MPI handle; a completed request's is no longer valid in MPI */
    void *value;
    const qmpi_status_ref *status; /* a completed request's, with MPI_ERROR set; else NULL */
    const qmpi_transfer *transfer; /* what the request moved, if a tool asked with qmpi_want; else NULL */
    const struct qmpi_call *call;  /* the call that completed or freed it, or NULL */
} qmpi_deletion;

typedef void qmpi_delete_fn(const qmpi_deletion *d, void *state);

#define QMPI_KEY_INVALID 0
#define QMPI_KEY_OP_FUNCTION 1 /* read-only, on a user-defined operation: points to a qmpi_op_function */
#define QMPI_OP_C 0
#define QMPI_OP_C_LARGE 1
#define QMPI_OP_FORTRAN 2
#define QMPI_OP_FORTRAN_LARGE 3
typedef struct qmpi_op_function {
    qmpi_any_fn *function;
    int form; /* QMPI_OP_* */
} qmpi_op_function;

QMPI_OPTIONAL_(qmpi_key_create, (qmpi_delete_fn *on_delete, void *state, int *key), (on_delete, state, key), (void)0)
/* Also calls on_complete at every completion of a request that has this key, a persistent one's too. */
QMPI_OPTIONAL_(qmpi_key_on_complete, (int key, qmpi_delete_fn *on_complete), (key, on_complete), (void)0)
/* Attributes that are still set keep their callback. */
QMPI_OPTIONAL_(qmpi_key_free, (int *key), (key), (void)0)
/* May replace a request handle that MPI shares between operations. */
QMPI_OPTIONAL_(qmpi_attr_set, (int kind, void *handle, int key, void *value), (kind, handle, key, value), (void)0)
QMPI_OPTIONAL_(qmpi_attr_get, (int kind, const void *handle, int key, void **value, int *found),
               (kind, handle, key, value, found), (void)(found && (*found = 0)))
QMPI_OPTIONAL_(qmpi_attr_delete, (int kind, const void *handle, int key), (kind, handle, key), (void)0)
/* For a comm, type, group, op, info, win or file: one more free is needed. */
QMPI_OPTIONAL_(qmpi_incref, (int kind, const void *handle), (kind, handle), (void)0)

/* ---- For tools. These functions come from the loaded libqmpi.so: a tool links to nothing. ---- */

#define QMPI_SLOT_ __attribute__((aligned(8)))
/* BEGIN TABLE. Written by `cargo xtask generate` from xtask/tables. Do not edit. */
#define QMPI_FUNCTIONS_(F) \
    F(0, QMPI_FN_ADDRESS, address, void *location; qmpi_aint_t *address;) \
    F(1, QMPI_FN_ERRHANDLER_CREATE, errhandler_create, qmpi_any_fn *function; qmpi_errhandler_ref *errhandler;) \
    F(2, QMPI_FN_ERRHANDLER_GET, errhandler_get, qmpi_comm_t comm QMPI_SLOT_; qmpi_errhandler_ref *errhandler;) \
    F(3, QMPI_FN_ERRHANDLER_SET, errhandler_set, qmpi_comm_t comm QMPI_SLOT_; qmpi_errhandler_t errhandler QMPI_SLOT_;) \
    F(4, QMPI_FN_TYPE_EXTENT, type_extent, qmpi_type_t datatype QMPI_SLOT_; qmpi_aint_t *extent;) \
    F(5, QMPI_FN_TYPE_HINDEXED, type_hindexed, int64_t count; int *array_of_blocklengths; qmpi_aint_t *array_of_displacements; qmpi_type_t oldtype QMPI_SLOT_; qmpi_type_ref *newtype;) \
    F(6, QMPI_FN_TYPE_HVECTOR, type_hvector, int64_t count; int64_t blocklength; int64_t stride; qmpi_type_t oldtype QMPI_SLOT_; qmpi_type_ref *newtype;) \
    F(7, QMPI_FN_TYPE_LB, type_lb, qmpi_type_t datatype QMPI_SLOT_; qmpi_aint_t *displacement;) \
    F(8, QMPI_FN_TYPE_STRUCT, type_struct, int64_t count; int *array_of_blocklengths; qmpi_aint_t *array_of_displacements; qmpi_type_ref *array_of_types; qmpi_type_ref *newtype;) \
    F(9, QMPI_FN_TYPE_UB, type_ub, qmpi_type_t datatype QMPI_SLOT_; qmpi_aint_t *displacement;) \
    F(10, QMPI_FN_ABI_GET_FORTRAN_BOOLEANS, abi_get_fortran_booleans, int64_t logical_size; void *logical_true; void *logical_false; int *is_set;) \
    F(11, QMPI_FN_ABI_GET_FORTRAN_INFO, abi_get_fortran_info, qmpi_info_ref *info;) \
    F(12, QMPI_FN_ABI_GET_INFO, abi_get_info, qmpi_info_ref *info;) \
    F(13, QMPI_FN_ABI_GET_VERSION, abi_get_version, int *abi_major; int *abi_minor;) \
    F(14, QMPI_FN_ABI_SET_FORTRAN_BOOLEANS, abi_set_fortran_booleans, int64_t logical_size; void *logical_true; void *logical_false;) \
    F(15, QMPI_FN_ABI_SET_FORTRAN_INFO, abi_set_fortran_info, qmpi_info_t info QMPI_SLOT_;) \
    F(16, QMPI_FN_ABORT, abort, qmpi_comm_t comm QMPI_SLOT_; int64_t errorcode;) \
    F(17, QMPI_FN_ACCUMULATE, accumulate, const void *origin_addr; int64_t origin_count; qmpi_type_t origin_datatype QMPI_SLOT_; int64_t target_rank; int64_t target_disp; int64_t target_count; qmpi_type_t target_datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_win_t win QMPI_SLOT_;) \
    F(18, QMPI_FN_ADD_ERROR_CLASS, add_error_class, int *errorclass;) \
    F(19, QMPI_FN_ADD_ERROR_CODE, add_error_code, int64_t errorclass; int *errorcode;) \
    F(20, QMPI_FN_ADD_ERROR_STRING, add_error_string, int64_t errorcode; const char *string;) \
    F(21, QMPI_FN_AINT_ADD, aint_add, int64_t base; int64_t disp;) \
    F(22, QMPI_FN_AINT_DIFF, aint_diff, int64_t addr1; int64_t addr2;) \
    F(23, QMPI_FN_ALLGATHER, allgather, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_;) \
    F(24, QMPI_FN_ALLGATHER_INIT, allgather_init, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(25, QMPI_FN_ALLGATHERV, allgatherv, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; const void *recvcounts; const void *displs; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_;) \
    F(26, QMPI_FN_ALLGATHERV_INIT, allgatherv_init, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; const void *recvcounts; const void *displs; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(27, QMPI_FN_ALLOC_MEM, alloc_mem, int64_t size; qmpi_info_t info QMPI_SLOT_; void *baseptr;) \
    F(28, QMPI_FN_ALLREDUCE, allreduce, const void *sendbuf; void *recvbuf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_;) \
    F(29, QMPI_FN_ALLREDUCE_INIT, allreduce_init, const void *sendbuf; void *recvbuf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(30, QMPI_FN_ALLTOALL, alltoall, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_;) \
    F(31, QMPI_FN_ALLTOALL_INIT, alltoall_init, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(32, QMPI_FN_ALLTOALLV, alltoallv, const void *sendbuf; const void *sendcounts; const void *sdispls; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; const void *recvcounts; const void *rdispls; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_;) \
    F(33, QMPI_FN_ALLTOALLV_INIT, alltoallv_init, const void *sendbuf; const void *sendcounts; const void *sdispls; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; const void *recvcounts; const void *rdispls; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(34, QMPI_FN_ALLTOALLW, alltoallw, const void *sendbuf; const void *sendcounts; const void *sdispls; const qmpi_type_ref *sendtypes; void *recvbuf; const void *recvcounts; const void *rdispls; const qmpi_type_ref *recvtypes; qmpi_comm_t comm QMPI_SLOT_;) \
    F(35, QMPI_FN_ALLTOALLW_INIT, alltoallw_init, const void *sendbuf; const void *sendcounts; const void *sdispls; const qmpi_type_ref *sendtypes; void *recvbuf; const void *recvcounts; const void *rdispls; const qmpi_type_ref *recvtypes; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(36, QMPI_FN_ATTR_DELETE, attr_delete, qmpi_comm_t comm QMPI_SLOT_; int64_t keyval;) \
    F(37, QMPI_FN_ATTR_GET, attr_get, qmpi_comm_t comm QMPI_SLOT_; int64_t keyval; void *attribute_val; int *flag;) \
    F(38, QMPI_FN_ATTR_PUT, attr_put, qmpi_comm_t comm QMPI_SLOT_; int64_t keyval; void *attribute_val;) \
    F(39, QMPI_FN_BARRIER, barrier, qmpi_comm_t comm QMPI_SLOT_;) \
    F(40, QMPI_FN_BARRIER_INIT, barrier_init, qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(41, QMPI_FN_BCAST, bcast, void *buffer; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_;) \
    F(42, QMPI_FN_BCAST_INIT, bcast_init, void *buffer; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(43, QMPI_FN_BSEND, bsend, const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t dest; int64_t tag; qmpi_comm_t comm QMPI_SLOT_;) \
    F(44, QMPI_FN_BSEND_INIT, bsend_init, const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t dest; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(45, QMPI_FN_BUFFER_ATTACH, buffer_attach, void *buffer; int64_t size;) \
    F(46, QMPI_FN_BUFFER_DETACH, buffer_detach, void *buffer_addr; void *size;) \
    F(47, QMPI_FN_BUFFER_FLUSH, buffer_flush, int64_t none_;) \
    F(48, QMPI_FN_BUFFER_IFLUSH, buffer_iflush, qmpi_request_ref *request;) \
    F(49, QMPI_FN_CANCEL, cancel, qmpi_request_ref *request;) \
    F(50, QMPI_FN_CART_COORDS, cart_coords, qmpi_comm_t comm QMPI_SLOT_; int64_t rank; int64_t maxdims; int *coords;) \
    F(51, QMPI_FN_CART_CREATE, cart_create, qmpi_comm_t comm_old QMPI_SLOT_; int64_t ndims; const int *dims; const int *periods; int64_t reorder; qmpi_comm_ref *comm_cart;) \
    F(52, QMPI_FN_CART_GET, cart_get, qmpi_comm_t comm QMPI_SLOT_; int64_t maxdims; int *dims; int *periods; int *coords;) \
    F(53, QMPI_FN_CART_MAP, cart_map, qmpi_comm_t comm QMPI_SLOT_; int64_t ndims; const int *dims; const int *periods; int *newrank;) \
    F(54, QMPI_FN_CART_RANK, cart_rank, qmpi_comm_t comm QMPI_SLOT_; const int *coords; int *rank;) \
    F(55, QMPI_FN_CART_SHIFT, cart_shift, qmpi_comm_t comm QMPI_SLOT_; int64_t direction; int64_t disp; int *rank_source; int *rank_dest;) \
    F(56, QMPI_FN_CART_SUB, cart_sub, qmpi_comm_t comm QMPI_SLOT_; const int *remain_dims; qmpi_comm_ref *newcomm;) \
    F(57, QMPI_FN_CARTDIM_GET, cartdim_get, qmpi_comm_t comm QMPI_SLOT_; int *ndims;) \
    F(58, QMPI_FN_CLOSE_PORT, close_port, const char *port_name;) \
    F(59, QMPI_FN_COMM_ACCEPT, comm_accept, const char *port_name; qmpi_info_t info QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_comm_ref *newcomm;) \
    F(60, QMPI_FN_COMM_ATTACH_BUFFER, comm_attach_buffer, qmpi_comm_t comm QMPI_SLOT_; void *buffer; int64_t size;) \
    F(61, QMPI_FN_COMM_C2F, comm_c2f, qmpi_comm_t comm QMPI_SLOT_;) \
    F(62, QMPI_FN_COMM_CALL_ERRHANDLER, comm_call_errhandler, qmpi_comm_t comm QMPI_SLOT_; int64_t errorcode;) \
    F(63, QMPI_FN_COMM_COMPARE, comm_compare, qmpi_comm_t comm1 QMPI_SLOT_; qmpi_comm_t comm2 QMPI_SLOT_; int *result;) \
    F(64, QMPI_FN_COMM_CONNECT, comm_connect, const char *port_name; qmpi_info_t info QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_comm_ref *newcomm;) \
    F(65, QMPI_FN_COMM_CREATE, comm_create, qmpi_comm_t comm QMPI_SLOT_; qmpi_group_t group QMPI_SLOT_; qmpi_comm_ref *newcomm;) \
    F(66, QMPI_FN_COMM_CREATE_ERRHANDLER, comm_create_errhandler, qmpi_any_fn *comm_errhandler_fn; qmpi_errhandler_ref *errhandler;) \
    F(67, QMPI_FN_COMM_CREATE_FROM_GROUP, comm_create_from_group, qmpi_group_t group QMPI_SLOT_; const char *stringtag; qmpi_info_t info QMPI_SLOT_; qmpi_errhandler_t errhandler QMPI_SLOT_; qmpi_comm_ref *newcomm;) \
    F(68, QMPI_FN_COMM_CREATE_GROUP, comm_create_group, qmpi_comm_t comm QMPI_SLOT_; qmpi_group_t group QMPI_SLOT_; int64_t tag; qmpi_comm_ref *newcomm;) \
    F(69, QMPI_FN_COMM_CREATE_KEYVAL, comm_create_keyval, qmpi_any_fn *comm_copy_attr_fn; qmpi_any_fn *comm_delete_attr_fn; int *comm_keyval; void *extra_state;) \
    F(70, QMPI_FN_COMM_DELETE_ATTR, comm_delete_attr, qmpi_comm_t comm QMPI_SLOT_; int64_t comm_keyval;) \
    F(71, QMPI_FN_COMM_DETACH_BUFFER, comm_detach_buffer, qmpi_comm_t comm QMPI_SLOT_; void *buffer_addr; void *size;) \
    F(72, QMPI_FN_COMM_DISCONNECT, comm_disconnect, qmpi_comm_ref *comm;) \
    F(73, QMPI_FN_COMM_DUP, comm_dup, qmpi_comm_t comm QMPI_SLOT_; qmpi_comm_ref *newcomm;) \
    F(74, QMPI_FN_COMM_DUP_WITH_INFO, comm_dup_with_info, qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_comm_ref *newcomm;) \
    F(75, QMPI_FN_COMM_F2C, comm_f2c, int64_t comm;) \
    F(76, QMPI_FN_COMM_FLUSH_BUFFER, comm_flush_buffer, qmpi_comm_t comm QMPI_SLOT_;) \
    F(77, QMPI_FN_COMM_FREE, comm_free, qmpi_comm_ref *comm;) \
    F(78, QMPI_FN_COMM_FREE_KEYVAL, comm_free_keyval, int *comm_keyval;) \
    F(79, QMPI_FN_COMM_FROMINT, comm_fromint, int64_t comm;) \
    F(80, QMPI_FN_COMM_GET_ATTR, comm_get_attr, qmpi_comm_t comm QMPI_SLOT_; int64_t comm_keyval; void *attribute_val; int *flag;) \
    F(81, QMPI_FN_COMM_GET_ERRHANDLER, comm_get_errhandler, qmpi_comm_t comm QMPI_SLOT_; qmpi_errhandler_ref *errhandler;) \
    F(82, QMPI_FN_COMM_GET_INFO, comm_get_info, qmpi_comm_t comm QMPI_SLOT_; qmpi_info_ref *info_used;) \
    F(83, QMPI_FN_COMM_GET_NAME, comm_get_name, qmpi_comm_t comm QMPI_SLOT_; char *comm_name; int *resultlen;) \
    F(84, QMPI_FN_COMM_GET_PARENT, comm_get_parent, qmpi_comm_ref *parent;) \
    F(85, QMPI_FN_COMM_GROUP, comm_group, qmpi_comm_t comm QMPI_SLOT_; qmpi_group_ref *group;) \
    F(86, QMPI_FN_COMM_IDUP, comm_idup, qmpi_comm_t comm QMPI_SLOT_; qmpi_comm_ref *newcomm; qmpi_request_ref *request;) \
    F(87, QMPI_FN_COMM_IDUP_WITH_INFO, comm_idup_with_info, qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_comm_ref *newcomm; qmpi_request_ref *request;) \
    F(88, QMPI_FN_COMM_IFLUSH_BUFFER, comm_iflush_buffer, qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(89, QMPI_FN_COMM_JOIN, comm_join, int64_t fd; qmpi_comm_ref *intercomm;) \
    F(90, QMPI_FN_COMM_RANK, comm_rank, qmpi_comm_t comm QMPI_SLOT_; int *rank;) \
    F(91, QMPI_FN_COMM_REMOTE_GROUP, comm_remote_group, qmpi_comm_t comm QMPI_SLOT_; qmpi_group_ref *group;) \
    F(92, QMPI_FN_COMM_REMOTE_SIZE, comm_remote_size, qmpi_comm_t comm QMPI_SLOT_; int *size;) \
    F(93, QMPI_FN_COMM_SET_ATTR, comm_set_attr, qmpi_comm_t comm QMPI_SLOT_; int64_t comm_keyval; void *attribute_val;) \
    F(94, QMPI_FN_COMM_SET_ERRHANDLER, comm_set_errhandler, qmpi_comm_t comm QMPI_SLOT_; qmpi_errhandler_t errhandler QMPI_SLOT_;) \
    F(95, QMPI_FN_COMM_SET_INFO, comm_set_info, qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_;) \
    F(96, QMPI_FN_COMM_SET_NAME, comm_set_name, qmpi_comm_t comm QMPI_SLOT_; const char *comm_name;) \
    F(97, QMPI_FN_COMM_SIZE, comm_size, qmpi_comm_t comm QMPI_SLOT_; int *size;) \
    F(98, QMPI_FN_COMM_SPAWN, comm_spawn, const char *command; void *argv; int64_t maxprocs; qmpi_info_t info QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_comm_ref *intercomm; int *array_of_errcodes;) \
    F(99, QMPI_FN_COMM_SPAWN_MULTIPLE, comm_spawn_multiple, int64_t count; void *array_of_commands; void *array_of_argv; const int *array_of_maxprocs; const qmpi_info_ref *array_of_info; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_comm_ref *intercomm; int *array_of_errcodes;) \
    F(100, QMPI_FN_COMM_SPLIT, comm_split, qmpi_comm_t comm QMPI_SLOT_; int64_t color; int64_t key; qmpi_comm_ref *newcomm;) \
    F(101, QMPI_FN_COMM_SPLIT_TYPE, comm_split_type, qmpi_comm_t comm QMPI_SLOT_; int64_t split_type; int64_t key; qmpi_info_t info QMPI_SLOT_; qmpi_comm_ref *newcomm;) \
    F(102, QMPI_FN_COMM_TEST_INTER, comm_test_inter, qmpi_comm_t comm QMPI_SLOT_; int *flag;) \
    F(103, QMPI_FN_COMM_TOINT, comm_toint, qmpi_comm_t comm QMPI_SLOT_;) \
    F(104, QMPI_FN_COMPARE_AND_SWAP, compare_and_swap, const void *origin_addr; const void *compare_addr; void *result_addr; qmpi_type_t datatype QMPI_SLOT_; int64_t target_rank; int64_t target_disp; qmpi_win_t win QMPI_SLOT_;) \
    F(105, QMPI_FN_DIMS_CREATE, dims_create, int64_t nnodes; int64_t ndims; int *dims;) \
    F(106, QMPI_FN_DIST_GRAPH_CREATE, dist_graph_create, qmpi_comm_t comm_old QMPI_SLOT_; int64_t n; const int *sources; const int *degrees; const int *destinations; const int *weights; qmpi_info_t info QMPI_SLOT_; int64_t reorder; qmpi_comm_ref *comm_dist_graph;) \
    F(107, QMPI_FN_DIST_GRAPH_CREATE_ADJACENT, dist_graph_create_adjacent, qmpi_comm_t comm_old QMPI_SLOT_; int64_t indegree; const int *sources; const int *sourceweights; int64_t outdegree; const int *destinations; const int *destweights; qmpi_info_t info QMPI_SLOT_; int64_t reorder; qmpi_comm_ref *comm_dist_graph;) \
    F(108, QMPI_FN_DIST_GRAPH_NEIGHBORS, dist_graph_neighbors, qmpi_comm_t comm QMPI_SLOT_; int64_t maxindegree; int *sources; int *sourceweights; int64_t maxoutdegree; int *destinations; int *destweights;) \
    F(109, QMPI_FN_DIST_GRAPH_NEIGHBORS_COUNT, dist_graph_neighbors_count, qmpi_comm_t comm QMPI_SLOT_; int *indegree; int *outdegree; int *weighted;) \
    F(110, QMPI_FN_ERRHANDLER_C2F, errhandler_c2f, qmpi_errhandler_t errhandler QMPI_SLOT_;) \
    F(111, QMPI_FN_ERRHANDLER_F2C, errhandler_f2c, int64_t errhandler;) \
    F(112, QMPI_FN_ERRHANDLER_FREE, errhandler_free, qmpi_errhandler_ref *errhandler;) \
    F(113, QMPI_FN_ERRHANDLER_FROMINT, errhandler_fromint, int64_t errhandler;) \
    F(114, QMPI_FN_ERRHANDLER_TOINT, errhandler_toint, qmpi_errhandler_t errhandler QMPI_SLOT_;) \
    F(115, QMPI_FN_ERROR_CLASS, error_class, int64_t errorcode; int *errorclass;) \
    F(116, QMPI_FN_ERROR_STRING, error_string, int64_t errorcode; char *string; int *resultlen;) \
    F(117, QMPI_FN_EXSCAN, exscan, const void *sendbuf; void *recvbuf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_;) \
    F(118, QMPI_FN_EXSCAN_INIT, exscan_init, const void *sendbuf; void *recvbuf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(119, QMPI_FN_FETCH_AND_OP, fetch_and_op, const void *origin_addr; void *result_addr; qmpi_type_t datatype QMPI_SLOT_; int64_t target_rank; int64_t target_disp; qmpi_op_t op QMPI_SLOT_; qmpi_win_t win QMPI_SLOT_;) \
    F(120, QMPI_FN_FILE_C2F, file_c2f, qmpi_file_t file QMPI_SLOT_;) \
    F(121, QMPI_FN_FILE_CALL_ERRHANDLER, file_call_errhandler, qmpi_file_t fh QMPI_SLOT_; int64_t errorcode;) \
    F(122, QMPI_FN_FILE_CLOSE, file_close, qmpi_file_ref *fh;) \
    F(123, QMPI_FN_FILE_CREATE_ERRHANDLER, file_create_errhandler, qmpi_any_fn *file_errhandler_fn; qmpi_errhandler_ref *errhandler;) \
    F(124, QMPI_FN_FILE_DELETE, file_delete, const char *filename; qmpi_info_t info QMPI_SLOT_;) \
    F(125, QMPI_FN_FILE_F2C, file_f2c, int64_t file;) \
    F(126, QMPI_FN_FILE_FROMINT, file_fromint, int64_t file;) \
    F(127, QMPI_FN_FILE_GET_AMODE, file_get_amode, qmpi_file_t fh QMPI_SLOT_; int *amode;) \
    F(128, QMPI_FN_FILE_GET_ATOMICITY, file_get_atomicity, qmpi_file_t fh QMPI_SLOT_; int *flag;) \
    F(129, QMPI_FN_FILE_GET_BYTE_OFFSET, file_get_byte_offset, qmpi_file_t fh QMPI_SLOT_; int64_t offset; qmpi_offset_t *disp;) \
    F(130, QMPI_FN_FILE_GET_ERRHANDLER, file_get_errhandler, qmpi_file_t file QMPI_SLOT_; qmpi_errhandler_ref *errhandler;) \
    F(131, QMPI_FN_FILE_GET_GROUP, file_get_group, qmpi_file_t fh QMPI_SLOT_; qmpi_group_ref *group;) \
    F(132, QMPI_FN_FILE_GET_INFO, file_get_info, qmpi_file_t fh QMPI_SLOT_; qmpi_info_ref *info_used;) \
    F(133, QMPI_FN_FILE_GET_POSITION, file_get_position, qmpi_file_t fh QMPI_SLOT_; qmpi_offset_t *offset;) \
    F(134, QMPI_FN_FILE_GET_POSITION_SHARED, file_get_position_shared, qmpi_file_t fh QMPI_SLOT_; qmpi_offset_t *offset;) \
    F(135, QMPI_FN_FILE_GET_SIZE, file_get_size, qmpi_file_t fh QMPI_SLOT_; qmpi_offset_t *size;) \
    F(136, QMPI_FN_FILE_GET_TYPE_EXTENT, file_get_type_extent, qmpi_file_t fh QMPI_SLOT_; qmpi_type_t datatype QMPI_SLOT_; void *extent;) \
    F(137, QMPI_FN_FILE_GET_VIEW, file_get_view, qmpi_file_t fh QMPI_SLOT_; qmpi_offset_t *disp; qmpi_type_ref *etype; qmpi_type_ref *filetype; char *datarep;) \
    F(138, QMPI_FN_FILE_IREAD, file_iread, qmpi_file_t fh QMPI_SLOT_; void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_request_ref *request;) \
    F(139, QMPI_FN_FILE_IREAD_ALL, file_iread_all, qmpi_file_t fh QMPI_SLOT_; void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_request_ref *request;) \
    F(140, QMPI_FN_FILE_IREAD_AT, file_iread_at, qmpi_file_t fh QMPI_SLOT_; int64_t offset; void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_request_ref *request;) \
    F(141, QMPI_FN_FILE_IREAD_AT_ALL, file_iread_at_all, qmpi_file_t fh QMPI_SLOT_; int64_t offset; void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_request_ref *request;) \
    F(142, QMPI_FN_FILE_IREAD_SHARED, file_iread_shared, qmpi_file_t fh QMPI_SLOT_; void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_request_ref *request;) \
    F(143, QMPI_FN_FILE_IWRITE, file_iwrite, qmpi_file_t fh QMPI_SLOT_; const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_request_ref *request;) \
    F(144, QMPI_FN_FILE_IWRITE_ALL, file_iwrite_all, qmpi_file_t fh QMPI_SLOT_; const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_request_ref *request;) \
    F(145, QMPI_FN_FILE_IWRITE_AT, file_iwrite_at, qmpi_file_t fh QMPI_SLOT_; int64_t offset; const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_request_ref *request;) \
    F(146, QMPI_FN_FILE_IWRITE_AT_ALL, file_iwrite_at_all, qmpi_file_t fh QMPI_SLOT_; int64_t offset; const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_request_ref *request;) \
    F(147, QMPI_FN_FILE_IWRITE_SHARED, file_iwrite_shared, qmpi_file_t fh QMPI_SLOT_; const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_request_ref *request;) \
    F(148, QMPI_FN_FILE_OPEN, file_open, qmpi_comm_t comm QMPI_SLOT_; const char *filename; int64_t amode; qmpi_info_t info QMPI_SLOT_; qmpi_file_ref *fh;) \
    F(149, QMPI_FN_FILE_PREALLOCATE, file_preallocate, qmpi_file_t fh QMPI_SLOT_; int64_t size;) \
    F(150, QMPI_FN_FILE_READ, file_read, qmpi_file_t fh QMPI_SLOT_; void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_status_ref *status;) \
    F(151, QMPI_FN_FILE_READ_ALL, file_read_all, qmpi_file_t fh QMPI_SLOT_; void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_status_ref *status;) \
    F(152, QMPI_FN_FILE_READ_ALL_BEGIN, file_read_all_begin, qmpi_file_t fh QMPI_SLOT_; void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_;) \
    F(153, QMPI_FN_FILE_READ_ALL_END, file_read_all_end, qmpi_file_t fh QMPI_SLOT_; void *buf; qmpi_status_ref *status;) \
    F(154, QMPI_FN_FILE_READ_AT, file_read_at, qmpi_file_t fh QMPI_SLOT_; int64_t offset; void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_status_ref *status;) \
    F(155, QMPI_FN_FILE_READ_AT_ALL, file_read_at_all, qmpi_file_t fh QMPI_SLOT_; int64_t offset; void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_status_ref *status;) \
    F(156, QMPI_FN_FILE_READ_AT_ALL_BEGIN, file_read_at_all_begin, qmpi_file_t fh QMPI_SLOT_; int64_t offset; void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_;) \
    F(157, QMPI_FN_FILE_READ_AT_ALL_END, file_read_at_all_end, qmpi_file_t fh QMPI_SLOT_; void *buf; qmpi_status_ref *status;) \
    F(158, QMPI_FN_FILE_READ_ORDERED, file_read_ordered, qmpi_file_t fh QMPI_SLOT_; void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_status_ref *status;) \
    F(159, QMPI_FN_FILE_READ_ORDERED_BEGIN, file_read_ordered_begin, qmpi_file_t fh QMPI_SLOT_; void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_;) \
    F(160, QMPI_FN_FILE_READ_ORDERED_END, file_read_ordered_end, qmpi_file_t fh QMPI_SLOT_; void *buf; qmpi_status_ref *status;) \
    F(161, QMPI_FN_FILE_READ_SHARED, file_read_shared, qmpi_file_t fh QMPI_SLOT_; void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_status_ref *status;) \
    F(162, QMPI_FN_FILE_SEEK, file_seek, qmpi_file_t fh QMPI_SLOT_; int64_t offset; int64_t whence;) \
    F(163, QMPI_FN_FILE_SEEK_SHARED, file_seek_shared, qmpi_file_t fh QMPI_SLOT_; int64_t offset; int64_t whence;) \
    F(164, QMPI_FN_FILE_SET_ATOMICITY, file_set_atomicity, qmpi_file_t fh QMPI_SLOT_; int64_t flag;) \
    F(165, QMPI_FN_FILE_SET_ERRHANDLER, file_set_errhandler, qmpi_file_t file QMPI_SLOT_; qmpi_errhandler_t errhandler QMPI_SLOT_;) \
    F(166, QMPI_FN_FILE_SET_INFO, file_set_info, qmpi_file_t fh QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_;) \
    F(167, QMPI_FN_FILE_SET_SIZE, file_set_size, qmpi_file_t fh QMPI_SLOT_; int64_t size;) \
    F(168, QMPI_FN_FILE_SET_VIEW, file_set_view, qmpi_file_t fh QMPI_SLOT_; int64_t disp; qmpi_type_t etype QMPI_SLOT_; qmpi_type_t filetype QMPI_SLOT_; const char *datarep; qmpi_info_t info QMPI_SLOT_;) \
    F(169, QMPI_FN_FILE_SYNC, file_sync, qmpi_file_t fh QMPI_SLOT_;) \
    F(170, QMPI_FN_FILE_TOINT, file_toint, qmpi_file_t file QMPI_SLOT_;) \
    F(171, QMPI_FN_FILE_WRITE, file_write, qmpi_file_t fh QMPI_SLOT_; const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_status_ref *status;) \
    F(172, QMPI_FN_FILE_WRITE_ALL, file_write_all, qmpi_file_t fh QMPI_SLOT_; const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_status_ref *status;) \
    F(173, QMPI_FN_FILE_WRITE_ALL_BEGIN, file_write_all_begin, qmpi_file_t fh QMPI_SLOT_; const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_;) \
    F(174, QMPI_FN_FILE_WRITE_ALL_END, file_write_all_end, qmpi_file_t fh QMPI_SLOT_; const void *buf; qmpi_status_ref *status;) \
    F(175, QMPI_FN_FILE_WRITE_AT, file_write_at, qmpi_file_t fh QMPI_SLOT_; int64_t offset; const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_status_ref *status;) \
    F(176, QMPI_FN_FILE_WRITE_AT_ALL, file_write_at_all, qmpi_file_t fh QMPI_SLOT_; int64_t offset; const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_status_ref *status;) \
    F(177, QMPI_FN_FILE_WRITE_AT_ALL_BEGIN, file_write_at_all_begin, qmpi_file_t fh QMPI_SLOT_; int64_t offset; const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_;) \
    F(178, QMPI_FN_FILE_WRITE_AT_ALL_END, file_write_at_all_end, qmpi_file_t fh QMPI_SLOT_; const void *buf; qmpi_status_ref *status;) \
    F(179, QMPI_FN_FILE_WRITE_ORDERED, file_write_ordered, qmpi_file_t fh QMPI_SLOT_; const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_status_ref *status;) \
    F(180, QMPI_FN_FILE_WRITE_ORDERED_BEGIN, file_write_ordered_begin, qmpi_file_t fh QMPI_SLOT_; const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_;) \
    F(181, QMPI_FN_FILE_WRITE_ORDERED_END, file_write_ordered_end, qmpi_file_t fh QMPI_SLOT_; const void *buf; qmpi_status_ref *status;) \
    F(182, QMPI_FN_FILE_WRITE_SHARED, file_write_shared, qmpi_file_t fh QMPI_SLOT_; const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_status_ref *status;) \
    F(183, QMPI_FN_FINALIZE, finalize, int64_t none_;) \
    F(184, QMPI_FN_FINALIZED, finalized, int *flag;) \
    F(185, QMPI_FN_FREE_MEM, free_mem, void *base;) \
    F(186, QMPI_FN_GATHER, gather, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_;) \
    F(187, QMPI_FN_GATHER_INIT, gather_init, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(188, QMPI_FN_GATHERV, gatherv, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; const void *recvcounts; const void *displs; qmpi_type_t recvtype QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_;) \
    F(189, QMPI_FN_GATHERV_INIT, gatherv_init, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; const void *recvcounts; const void *displs; qmpi_type_t recvtype QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(190, QMPI_FN_GET, get, void *origin_addr; int64_t origin_count; qmpi_type_t origin_datatype QMPI_SLOT_; int64_t target_rank; int64_t target_disp; int64_t target_count; qmpi_type_t target_datatype QMPI_SLOT_; qmpi_win_t win QMPI_SLOT_;) \
    F(191, QMPI_FN_GET_ACCUMULATE, get_accumulate, const void *origin_addr; int64_t origin_count; qmpi_type_t origin_datatype QMPI_SLOT_; void *result_addr; int64_t result_count; qmpi_type_t result_datatype QMPI_SLOT_; int64_t target_rank; int64_t target_disp; int64_t target_count; qmpi_type_t target_datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_win_t win QMPI_SLOT_;) \
    F(192, QMPI_FN_GET_ADDRESS, get_address, const void *location; qmpi_aint_t *address;) \
    F(193, QMPI_FN_GET_COUNT, get_count, const qmpi_status_ref *status; qmpi_type_t datatype QMPI_SLOT_; void *count;) \
    F(194, QMPI_FN_GET_ELEMENTS, get_elements, const qmpi_status_ref *status; qmpi_type_t datatype QMPI_SLOT_; void *count;) \
    F(195, QMPI_FN_GET_ELEMENTS_X, get_elements_x, const qmpi_status_ref *status; qmpi_type_t datatype QMPI_SLOT_; qmpi_size_t *count;) \
    F(196, QMPI_FN_GET_HW_RESOURCE_INFO, get_hw_resource_info, qmpi_info_ref *hw_info;) \
    F(197, QMPI_FN_GET_LIBRARY_VERSION, get_library_version, char *version; int *resultlen;) \
    F(198, QMPI_FN_GET_PROCESSOR_NAME, get_processor_name, char *name; int *resultlen;) \
    F(199, QMPI_FN_GET_VERSION, get_version, int *version; int *subversion;) \
    F(200, QMPI_FN_GRAPH_CREATE, graph_create, qmpi_comm_t comm_old QMPI_SLOT_; int64_t nnodes; const int *index; const int *edges; int64_t reorder; qmpi_comm_ref *comm_graph;) \
    F(201, QMPI_FN_GRAPH_GET, graph_get, qmpi_comm_t comm QMPI_SLOT_; int64_t maxindex; int64_t maxedges; int *index; int *edges;) \
    F(202, QMPI_FN_GRAPH_MAP, graph_map, qmpi_comm_t comm QMPI_SLOT_; int64_t nnodes; const int *index; const int *edges; int *newrank;) \
    F(203, QMPI_FN_GRAPH_NEIGHBORS, graph_neighbors, qmpi_comm_t comm QMPI_SLOT_; int64_t rank; int64_t maxneighbors; int *neighbors;) \
    F(204, QMPI_FN_GRAPH_NEIGHBORS_COUNT, graph_neighbors_count, qmpi_comm_t comm QMPI_SLOT_; int64_t rank; int *nneighbors;) \
    F(205, QMPI_FN_GRAPHDIMS_GET, graphdims_get, qmpi_comm_t comm QMPI_SLOT_; int *nnodes; int *nedges;) \
    F(206, QMPI_FN_GREQUEST_COMPLETE, grequest_complete, qmpi_request_t request QMPI_SLOT_;) \
    F(207, QMPI_FN_GREQUEST_START, grequest_start, qmpi_any_fn *query_fn; qmpi_any_fn *free_fn; qmpi_any_fn *cancel_fn; void *extra_state; qmpi_request_ref *request;) \
    F(208, QMPI_FN_GROUP_C2F, group_c2f, qmpi_group_t group QMPI_SLOT_;) \
    F(209, QMPI_FN_GROUP_COMPARE, group_compare, qmpi_group_t group1 QMPI_SLOT_; qmpi_group_t group2 QMPI_SLOT_; int *result;) \
    F(210, QMPI_FN_GROUP_DIFFERENCE, group_difference, qmpi_group_t group1 QMPI_SLOT_; qmpi_group_t group2 QMPI_SLOT_; qmpi_group_ref *newgroup;) \
    F(211, QMPI_FN_GROUP_EXCL, group_excl, qmpi_group_t group QMPI_SLOT_; int64_t n; const int *ranks; qmpi_group_ref *newgroup;) \
    F(212, QMPI_FN_GROUP_F2C, group_f2c, int64_t group;) \
    F(213, QMPI_FN_GROUP_FREE, group_free, qmpi_group_ref *group;) \
    F(214, QMPI_FN_GROUP_FROM_SESSION_PSET, group_from_session_pset, qmpi_session_t session QMPI_SLOT_; const char *pset_name; qmpi_group_ref *newgroup;) \
    F(215, QMPI_FN_GROUP_FROMINT, group_fromint, int64_t group;) \
    F(216, QMPI_FN_GROUP_INCL, group_incl, qmpi_group_t group QMPI_SLOT_; int64_t n; const int *ranks; qmpi_group_ref *newgroup;) \
    F(217, QMPI_FN_GROUP_INTERSECTION, group_intersection, qmpi_group_t group1 QMPI_SLOT_; qmpi_group_t group2 QMPI_SLOT_; qmpi_group_ref *newgroup;) \
    F(218, QMPI_FN_GROUP_RANGE_EXCL, group_range_excl, qmpi_group_t group QMPI_SLOT_; int64_t n; int *ranges; qmpi_group_ref *newgroup;) \
    F(219, QMPI_FN_GROUP_RANGE_INCL, group_range_incl, qmpi_group_t group QMPI_SLOT_; int64_t n; int *ranges; qmpi_group_ref *newgroup;) \
    F(220, QMPI_FN_GROUP_RANK, group_rank, qmpi_group_t group QMPI_SLOT_; int *rank;) \
    F(221, QMPI_FN_GROUP_SIZE, group_size, qmpi_group_t group QMPI_SLOT_; int *size;) \
    F(222, QMPI_FN_GROUP_TOINT, group_toint, qmpi_group_t group QMPI_SLOT_;) \
    F(223, QMPI_FN_GROUP_TRANSLATE_RANKS, group_translate_ranks, qmpi_group_t group1 QMPI_SLOT_; int64_t n; const int *ranks1; qmpi_group_t group2 QMPI_SLOT_; int *ranks2;) \
    F(224, QMPI_FN_GROUP_UNION, group_union, qmpi_group_t group1 QMPI_SLOT_; qmpi_group_t group2 QMPI_SLOT_; qmpi_group_ref *newgroup;) \
    F(225, QMPI_FN_IALLGATHER, iallgather, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(226, QMPI_FN_IALLGATHERV, iallgatherv, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; const void *recvcounts; const void *displs; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(227, QMPI_FN_IALLREDUCE, iallreduce, const void *sendbuf; void *recvbuf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(228, QMPI_FN_IALLTOALL, ialltoall, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(229, QMPI_FN_IALLTOALLV, ialltoallv, const void *sendbuf; const void *sendcounts; const void *sdispls; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; const void *recvcounts; const void *rdispls; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(230, QMPI_FN_IALLTOALLW, ialltoallw, const void *sendbuf; const void *sendcounts; const void *sdispls; const qmpi_type_ref *sendtypes; void *recvbuf; const void *recvcounts; const void *rdispls; const qmpi_type_ref *recvtypes; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(231, QMPI_FN_IBARRIER, ibarrier, qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(232, QMPI_FN_IBCAST, ibcast, void *buffer; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(233, QMPI_FN_IBSEND, ibsend, const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t dest; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(234, QMPI_FN_IEXSCAN, iexscan, const void *sendbuf; void *recvbuf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(235, QMPI_FN_IGATHER, igather, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(236, QMPI_FN_IGATHERV, igatherv, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; const void *recvcounts; const void *displs; qmpi_type_t recvtype QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(237, QMPI_FN_IMPROBE, improbe, int64_t source; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; int *flag; qmpi_message_ref *message; qmpi_status_ref *status;) \
    F(238, QMPI_FN_IMRECV, imrecv, void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_message_ref *message; qmpi_request_ref *request;) \
    F(239, QMPI_FN_INEIGHBOR_ALLGATHER, ineighbor_allgather, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(240, QMPI_FN_INEIGHBOR_ALLGATHERV, ineighbor_allgatherv, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; const void *recvcounts; const void *displs; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(241, QMPI_FN_INEIGHBOR_ALLTOALL, ineighbor_alltoall, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(242, QMPI_FN_INEIGHBOR_ALLTOALLV, ineighbor_alltoallv, const void *sendbuf; const void *sendcounts; const void *sdispls; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; const void *recvcounts; const void *rdispls; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(243, QMPI_FN_INEIGHBOR_ALLTOALLW, ineighbor_alltoallw, const void *sendbuf; const void *sendcounts; const qmpi_aint_t *sdispls; const qmpi_type_ref *sendtypes; void *recvbuf; const void *recvcounts; const qmpi_aint_t *rdispls; const qmpi_type_ref *recvtypes; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(244, QMPI_FN_INFO_C2F, info_c2f, qmpi_info_t info QMPI_SLOT_;) \
    F(245, QMPI_FN_INFO_CREATE, info_create, qmpi_info_ref *info;) \
    F(246, QMPI_FN_INFO_CREATE_ENV, info_create_env, int64_t argc; void *argv; qmpi_info_ref *info;) \
    F(247, QMPI_FN_INFO_DELETE, info_delete, qmpi_info_t info QMPI_SLOT_; const char *key;) \
    F(248, QMPI_FN_INFO_DUP, info_dup, qmpi_info_t info QMPI_SLOT_; qmpi_info_ref *newinfo;) \
    F(249, QMPI_FN_INFO_F2C, info_f2c, int64_t info;) \
    F(250, QMPI_FN_INFO_FREE, info_free, qmpi_info_ref *info;) \
    F(251, QMPI_FN_INFO_FROMINT, info_fromint, int64_t info;) \
    F(252, QMPI_FN_INFO_GET, info_get, qmpi_info_t info QMPI_SLOT_; const char *key; int64_t valuelen; char *value; int *flag;) \
    F(253, QMPI_FN_INFO_GET_NKEYS, info_get_nkeys, qmpi_info_t info QMPI_SLOT_; int *nkeys;) \
    F(254, QMPI_FN_INFO_GET_NTHKEY, info_get_nthkey, qmpi_info_t info QMPI_SLOT_; int64_t n; char *key;) \
    F(255, QMPI_FN_INFO_GET_STRING, info_get_string, qmpi_info_t info QMPI_SLOT_; const char *key; int *buflen; char *value; int *flag;) \
    F(256, QMPI_FN_INFO_GET_VALUELEN, info_get_valuelen, qmpi_info_t info QMPI_SLOT_; const char *key; int *valuelen; int *flag;) \
    F(257, QMPI_FN_INFO_SET, info_set, qmpi_info_t info QMPI_SLOT_; const char *key; const char *value;) \
    F(258, QMPI_FN_INFO_TOINT, info_toint, qmpi_info_t info QMPI_SLOT_;) \
    F(259, QMPI_FN_INIT, init, int *argc; void *argv;) \
    F(260, QMPI_FN_INIT_THREAD, init_thread, int *argc; void *argv; int64_t required; int *provided;) \
    F(261, QMPI_FN_INITIALIZED, initialized, int *flag;) \
    F(262, QMPI_FN_INTERCOMM_CREATE, intercomm_create, qmpi_comm_t local_comm QMPI_SLOT_; int64_t local_leader; qmpi_comm_t peer_comm QMPI_SLOT_; int64_t remote_leader; int64_t tag; qmpi_comm_ref *newintercomm;) \
    F(263, QMPI_FN_INTERCOMM_CREATE_FROM_GROUPS, intercomm_create_from_groups, qmpi_group_t local_group QMPI_SLOT_; int64_t local_leader; qmpi_group_t remote_group QMPI_SLOT_; int64_t remote_leader; const char *stringtag; qmpi_info_t info QMPI_SLOT_; qmpi_errhandler_t errhandler QMPI_SLOT_; qmpi_comm_ref *newintercomm;) \
    F(264, QMPI_FN_INTERCOMM_MERGE, intercomm_merge, qmpi_comm_t intercomm QMPI_SLOT_; int64_t high; qmpi_comm_ref *newintracomm;) \
    F(265, QMPI_FN_IPROBE, iprobe, int64_t source; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; int *flag; qmpi_status_ref *status;) \
    F(266, QMPI_FN_IRECV, irecv, void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t source; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(267, QMPI_FN_IREDUCE, ireduce, const void *sendbuf; void *recvbuf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(268, QMPI_FN_IREDUCE_SCATTER, ireduce_scatter, const void *sendbuf; void *recvbuf; const void *recvcounts; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(269, QMPI_FN_IREDUCE_SCATTER_BLOCK, ireduce_scatter_block, const void *sendbuf; void *recvbuf; int64_t recvcount; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(270, QMPI_FN_IRSEND, irsend, const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t dest; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(271, QMPI_FN_IS_THREAD_MAIN, is_thread_main, int *flag;) \
    F(272, QMPI_FN_ISCAN, iscan, const void *sendbuf; void *recvbuf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(273, QMPI_FN_ISCATTER, iscatter, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(274, QMPI_FN_ISCATTERV, iscatterv, const void *sendbuf; const void *sendcounts; const void *displs; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(275, QMPI_FN_ISEND, isend, const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t dest; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(276, QMPI_FN_ISENDRECV, isendrecv, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; int64_t dest; int64_t sendtag; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; int64_t source; int64_t recvtag; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(277, QMPI_FN_ISENDRECV_REPLACE, isendrecv_replace, void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t dest; int64_t sendtag; int64_t source; int64_t recvtag; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(278, QMPI_FN_ISSEND, issend, const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t dest; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(279, QMPI_FN_KEYVAL_CREATE, keyval_create, qmpi_any_fn *copy_fn; qmpi_any_fn *delete_fn; int *keyval; void *extra_state;) \
    F(280, QMPI_FN_KEYVAL_FREE, keyval_free, int *keyval;) \
    F(281, QMPI_FN_LOOKUP_NAME, lookup_name, const char *service_name; qmpi_info_t info QMPI_SLOT_; char *port_name;) \
    F(282, QMPI_FN_MESSAGE_C2F, message_c2f, qmpi_message_t message QMPI_SLOT_;) \
    F(283, QMPI_FN_MESSAGE_F2C, message_f2c, int64_t message;) \
    F(284, QMPI_FN_MESSAGE_FROMINT, message_fromint, int64_t message;) \
    F(285, QMPI_FN_MESSAGE_TOINT, message_toint, qmpi_message_t message QMPI_SLOT_;) \
    F(286, QMPI_FN_MPROBE, mprobe, int64_t source; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; qmpi_message_ref *message; qmpi_status_ref *status;) \
    F(287, QMPI_FN_MRECV, mrecv, void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_message_ref *message; qmpi_status_ref *status;) \
    F(288, QMPI_FN_NEIGHBOR_ALLGATHER, neighbor_allgather, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_;) \
    F(289, QMPI_FN_NEIGHBOR_ALLGATHER_INIT, neighbor_allgather_init, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(290, QMPI_FN_NEIGHBOR_ALLGATHERV, neighbor_allgatherv, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; const void *recvcounts; const void *displs; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_;) \
    F(291, QMPI_FN_NEIGHBOR_ALLGATHERV_INIT, neighbor_allgatherv_init, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; const void *recvcounts; const void *displs; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(292, QMPI_FN_NEIGHBOR_ALLTOALL, neighbor_alltoall, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_;) \
    F(293, QMPI_FN_NEIGHBOR_ALLTOALL_INIT, neighbor_alltoall_init, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(294, QMPI_FN_NEIGHBOR_ALLTOALLV, neighbor_alltoallv, const void *sendbuf; const void *sendcounts; const void *sdispls; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; const void *recvcounts; const void *rdispls; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_;) \
    F(295, QMPI_FN_NEIGHBOR_ALLTOALLV_INIT, neighbor_alltoallv_init, const void *sendbuf; const void *sendcounts; const void *sdispls; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; const void *recvcounts; const void *rdispls; qmpi_type_t recvtype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(296, QMPI_FN_NEIGHBOR_ALLTOALLW, neighbor_alltoallw, const void *sendbuf; const void *sendcounts; const qmpi_aint_t *sdispls; const qmpi_type_ref *sendtypes; void *recvbuf; const void *recvcounts; const qmpi_aint_t *rdispls; const qmpi_type_ref *recvtypes; qmpi_comm_t comm QMPI_SLOT_;) \
    F(297, QMPI_FN_NEIGHBOR_ALLTOALLW_INIT, neighbor_alltoallw_init, const void *sendbuf; const void *sendcounts; const qmpi_aint_t *sdispls; const qmpi_type_ref *sendtypes; void *recvbuf; const void *recvcounts; const qmpi_aint_t *rdispls; const qmpi_type_ref *recvtypes; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(298, QMPI_FN_OP_C2F, op_c2f, qmpi_op_t op QMPI_SLOT_;) \
    F(299, QMPI_FN_OP_COMMUTATIVE, op_commutative, qmpi_op_t op QMPI_SLOT_; int *commute;) \
    F(300, QMPI_FN_OP_CREATE, op_create, qmpi_any_fn *user_fn; int64_t commute; qmpi_op_ref *op;) \
    F(301, QMPI_FN_OP_CREATE_C, op_create_c, qmpi_any_fn *user_fn; int64_t commute; qmpi_op_ref *op;) \
    F(302, QMPI_FN_OP_F2C, op_f2c, int64_t op;) \
    F(303, QMPI_FN_OP_FREE, op_free, qmpi_op_ref *op;) \
    F(304, QMPI_FN_OP_FROMINT, op_fromint, int64_t op;) \
    F(305, QMPI_FN_OP_TOINT, op_toint, qmpi_op_t op QMPI_SLOT_;) \
    F(306, QMPI_FN_OPEN_PORT, open_port, qmpi_info_t info QMPI_SLOT_; char *port_name;) \
    F(307, QMPI_FN_PACK, pack, const void *inbuf; int64_t incount; qmpi_type_t datatype QMPI_SLOT_; void *outbuf; int64_t outsize; void *position; qmpi_comm_t comm QMPI_SLOT_;) \
    F(308, QMPI_FN_PACK_EXTERNAL, pack_external, const char *datarep; const void *inbuf; int64_t incount; qmpi_type_t datatype QMPI_SLOT_; void *outbuf; int64_t outsize; void *position;) \
    F(309, QMPI_FN_PACK_EXTERNAL_SIZE, pack_external_size, const char *datarep; int64_t incount; qmpi_type_t datatype QMPI_SLOT_; void *size;) \
    F(310, QMPI_FN_PACK_SIZE, pack_size, int64_t incount; qmpi_type_t datatype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; void *size;) \
    F(311, QMPI_FN_PARRIVED, parrived, qmpi_request_t request QMPI_SLOT_; int64_t partition; int *flag;) \
    F(312, QMPI_FN_PCONTROL, pcontrol, int64_t level; void *arg;) \
    F(313, QMPI_FN_PREADY, pready, int64_t partition; qmpi_request_t request QMPI_SLOT_;) \
    F(314, QMPI_FN_PREADY_LIST, pready_list, int64_t length; int *array_of_partitions; qmpi_request_t request QMPI_SLOT_;) \
    F(315, QMPI_FN_PREADY_RANGE, pready_range, int64_t partition_low; int64_t partition_high; qmpi_request_t request QMPI_SLOT_;) \
    F(316, QMPI_FN_PRECV_INIT, precv_init, void *buf; int64_t partitions; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t source; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(317, QMPI_FN_PROBE, probe, int64_t source; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; qmpi_status_ref *status;) \
    F(318, QMPI_FN_PSEND_INIT, psend_init, void *buf; int64_t partitions; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t dest; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(319, QMPI_FN_PUBLISH_NAME, publish_name, const char *service_name; qmpi_info_t info QMPI_SLOT_; const char *port_name;) \
    F(320, QMPI_FN_PUT, put, const void *origin_addr; int64_t origin_count; qmpi_type_t origin_datatype QMPI_SLOT_; int64_t target_rank; int64_t target_disp; int64_t target_count; qmpi_type_t target_datatype QMPI_SLOT_; qmpi_win_t win QMPI_SLOT_;) \
    F(321, QMPI_FN_QUERY_THREAD, query_thread, int *provided;) \
    F(322, QMPI_FN_RACCUMULATE, raccumulate, const void *origin_addr; int64_t origin_count; qmpi_type_t origin_datatype QMPI_SLOT_; int64_t target_rank; int64_t target_disp; int64_t target_count; qmpi_type_t target_datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_win_t win QMPI_SLOT_; qmpi_request_ref *request;) \
    F(323, QMPI_FN_RECV, recv, void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t source; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; qmpi_status_ref *status;) \
    F(324, QMPI_FN_RECV_INIT, recv_init, void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t source; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(325, QMPI_FN_REDUCE, reduce, const void *sendbuf; void *recvbuf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_;) \
    F(326, QMPI_FN_REDUCE_INIT, reduce_init, const void *sendbuf; void *recvbuf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(327, QMPI_FN_REDUCE_LOCAL, reduce_local, const void *inbuf; void *inoutbuf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_;) \
    F(328, QMPI_FN_REDUCE_SCATTER, reduce_scatter, const void *sendbuf; void *recvbuf; const void *recvcounts; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_;) \
    F(329, QMPI_FN_REDUCE_SCATTER_BLOCK, reduce_scatter_block, const void *sendbuf; void *recvbuf; int64_t recvcount; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_;) \
    F(330, QMPI_FN_REDUCE_SCATTER_BLOCK_INIT, reduce_scatter_block_init, const void *sendbuf; void *recvbuf; int64_t recvcount; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(331, QMPI_FN_REDUCE_SCATTER_INIT, reduce_scatter_init, const void *sendbuf; void *recvbuf; const void *recvcounts; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(332, QMPI_FN_REGISTER_DATAREP, register_datarep, const char *datarep; qmpi_any_fn *read_conversion_fn; qmpi_any_fn *write_conversion_fn; qmpi_any_fn *dtype_file_extent_fn; void *extra_state;) \
    F(333, QMPI_FN_REGISTER_DATAREP_C, register_datarep_c, const char *datarep; qmpi_any_fn *read_conversion_fn; qmpi_any_fn *write_conversion_fn; qmpi_any_fn *dtype_file_extent_fn; void *extra_state;) \
    F(334, QMPI_FN_REMOVE_ERROR_CLASS, remove_error_class, int64_t errorclass;) \
    F(335, QMPI_FN_REMOVE_ERROR_CODE, remove_error_code, int64_t errorcode;) \
    F(336, QMPI_FN_REMOVE_ERROR_STRING, remove_error_string, int64_t errorcode;) \
    F(337, QMPI_FN_REQUEST_C2F, request_c2f, qmpi_request_t request QMPI_SLOT_;) \
    F(338, QMPI_FN_REQUEST_F2C, request_f2c, int64_t request;) \
    F(339, QMPI_FN_REQUEST_FREE, request_free, qmpi_request_ref *request;) \
    F(340, QMPI_FN_REQUEST_FROMINT, request_fromint, int64_t request;) \
    F(341, QMPI_FN_REQUEST_GET_STATUS, request_get_status, qmpi_request_t request QMPI_SLOT_; int *flag; qmpi_status_ref *status;) \
    F(342, QMPI_FN_REQUEST_GET_STATUS_ALL, request_get_status_all, int64_t count; const qmpi_request_ref *array_of_requests; int *flag; qmpi_status_ref *array_of_statuses;) \
    F(343, QMPI_FN_REQUEST_GET_STATUS_ANY, request_get_status_any, int64_t count; const qmpi_request_ref *array_of_requests; int *index; int *flag; qmpi_status_ref *status;) \
    F(344, QMPI_FN_REQUEST_GET_STATUS_SOME, request_get_status_some, int64_t incount; const qmpi_request_ref *array_of_requests; int *outcount; int *array_of_indices; qmpi_status_ref *array_of_statuses;) \
    F(345, QMPI_FN_REQUEST_TOINT, request_toint, qmpi_request_t request QMPI_SLOT_;) \
    F(346, QMPI_FN_RGET, rget, void *origin_addr; int64_t origin_count; qmpi_type_t origin_datatype QMPI_SLOT_; int64_t target_rank; int64_t target_disp; int64_t target_count; qmpi_type_t target_datatype QMPI_SLOT_; qmpi_win_t win QMPI_SLOT_; qmpi_request_ref *request;) \
    F(347, QMPI_FN_RGET_ACCUMULATE, rget_accumulate, const void *origin_addr; int64_t origin_count; qmpi_type_t origin_datatype QMPI_SLOT_; void *result_addr; int64_t result_count; qmpi_type_t result_datatype QMPI_SLOT_; int64_t target_rank; int64_t target_disp; int64_t target_count; qmpi_type_t target_datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_win_t win QMPI_SLOT_; qmpi_request_ref *request;) \
    F(348, QMPI_FN_RPUT, rput, const void *origin_addr; int64_t origin_count; qmpi_type_t origin_datatype QMPI_SLOT_; int64_t target_rank; int64_t target_disp; int64_t target_count; qmpi_type_t target_datatype QMPI_SLOT_; qmpi_win_t win QMPI_SLOT_; qmpi_request_ref *request;) \
    F(349, QMPI_FN_RSEND, rsend, const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t dest; int64_t tag; qmpi_comm_t comm QMPI_SLOT_;) \
    F(350, QMPI_FN_RSEND_INIT, rsend_init, const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t dest; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(351, QMPI_FN_SCAN, scan, const void *sendbuf; void *recvbuf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_;) \
    F(352, QMPI_FN_SCAN_INIT, scan_init, const void *sendbuf; void *recvbuf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; qmpi_op_t op QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(353, QMPI_FN_SCATTER, scatter, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_;) \
    F(354, QMPI_FN_SCATTER_INIT, scatter_init, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(355, QMPI_FN_SCATTERV, scatterv, const void *sendbuf; const void *sendcounts; const void *displs; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_;) \
    F(356, QMPI_FN_SCATTERV_INIT, scatterv_init, const void *sendbuf; const void *sendcounts; const void *displs; qmpi_type_t sendtype QMPI_SLOT_; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; int64_t root; qmpi_comm_t comm QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; qmpi_request_ref *request;) \
    F(357, QMPI_FN_SEND, send, const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t dest; int64_t tag; qmpi_comm_t comm QMPI_SLOT_;) \
    F(358, QMPI_FN_SEND_INIT, send_init, const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t dest; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(359, QMPI_FN_SENDRECV, sendrecv, const void *sendbuf; int64_t sendcount; qmpi_type_t sendtype QMPI_SLOT_; int64_t dest; int64_t sendtag; void *recvbuf; int64_t recvcount; qmpi_type_t recvtype QMPI_SLOT_; int64_t source; int64_t recvtag; qmpi_comm_t comm QMPI_SLOT_; qmpi_status_ref *status;) \
    F(360, QMPI_FN_SENDRECV_REPLACE, sendrecv_replace, void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t dest; int64_t sendtag; int64_t source; int64_t recvtag; qmpi_comm_t comm QMPI_SLOT_; qmpi_status_ref *status;) \
    F(361, QMPI_FN_SESSION_ATTACH_BUFFER, session_attach_buffer, qmpi_session_t session QMPI_SLOT_; void *buffer; int64_t size;) \
    F(362, QMPI_FN_SESSION_C2F, session_c2f, qmpi_session_t session QMPI_SLOT_;) \
    F(363, QMPI_FN_SESSION_CALL_ERRHANDLER, session_call_errhandler, qmpi_session_t session QMPI_SLOT_; int64_t errorcode;) \
    F(364, QMPI_FN_SESSION_CREATE_ERRHANDLER, session_create_errhandler, qmpi_any_fn *session_errhandler_fn; qmpi_errhandler_ref *errhandler;) \
    F(365, QMPI_FN_SESSION_DETACH_BUFFER, session_detach_buffer, qmpi_session_t session QMPI_SLOT_; void *buffer_addr; void *size;) \
    F(366, QMPI_FN_SESSION_F2C, session_f2c, int64_t session;) \
    F(367, QMPI_FN_SESSION_FINALIZE, session_finalize, qmpi_session_ref *session;) \
    F(368, QMPI_FN_SESSION_FLUSH_BUFFER, session_flush_buffer, qmpi_session_t session QMPI_SLOT_;) \
    F(369, QMPI_FN_SESSION_FROMINT, session_fromint, int64_t session;) \
    F(370, QMPI_FN_SESSION_GET_ERRHANDLER, session_get_errhandler, qmpi_session_t session QMPI_SLOT_; qmpi_errhandler_ref *errhandler;) \
    F(371, QMPI_FN_SESSION_GET_INFO, session_get_info, qmpi_session_t session QMPI_SLOT_; qmpi_info_ref *info_used;) \
    F(372, QMPI_FN_SESSION_GET_NTH_PSET, session_get_nth_pset, qmpi_session_t session QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; int64_t n; int *pset_len; char *pset_name;) \
    F(373, QMPI_FN_SESSION_GET_NUM_PSETS, session_get_num_psets, qmpi_session_t session QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_; int *npset_names;) \
    F(374, QMPI_FN_SESSION_GET_PSET_INFO, session_get_pset_info, qmpi_session_t session QMPI_SLOT_; const char *pset_name; qmpi_info_ref *info;) \
    F(375, QMPI_FN_SESSION_IFLUSH_BUFFER, session_iflush_buffer, qmpi_session_t session QMPI_SLOT_; qmpi_request_ref *request;) \
    F(376, QMPI_FN_SESSION_INIT, session_init, qmpi_info_t info QMPI_SLOT_; qmpi_errhandler_t errhandler QMPI_SLOT_; qmpi_session_ref *session;) \
    F(377, QMPI_FN_SESSION_SET_ERRHANDLER, session_set_errhandler, qmpi_session_t session QMPI_SLOT_; qmpi_errhandler_t errhandler QMPI_SLOT_;) \
    F(378, QMPI_FN_SESSION_TOINT, session_toint, qmpi_session_t session QMPI_SLOT_;) \
    F(379, QMPI_FN_SSEND, ssend, const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t dest; int64_t tag; qmpi_comm_t comm QMPI_SLOT_;) \
    F(380, QMPI_FN_SSEND_INIT, ssend_init, const void *buf; int64_t count; qmpi_type_t datatype QMPI_SLOT_; int64_t dest; int64_t tag; qmpi_comm_t comm QMPI_SLOT_; qmpi_request_ref *request;) \
    F(381, QMPI_FN_START, start, qmpi_request_ref *request;) \
    F(382, QMPI_FN_STARTALL, startall, int64_t count; qmpi_request_ref *array_of_requests;) \
    F(383, QMPI_FN_STATUS_C2F, status_c2f, const qmpi_status_ref *c_status; void *f_status;) \
    F(384, QMPI_FN_STATUS_C2F08, status_c2f08, const qmpi_status_ref *c_status; void *f08_status;) \
    F(385, QMPI_FN_STATUS_F082C, status_f082c, const void *f08_status; qmpi_status_ref *c_status;) \
    F(386, QMPI_FN_STATUS_F082F, status_f082f, const void *f08_status; void *f_status;) \
    F(387, QMPI_FN_STATUS_F2C, status_f2c, const void *f_status; qmpi_status_ref *c_status;) \
    F(388, QMPI_FN_STATUS_F2F08, status_f2f08, const void *f_status; void *f08_status;) \
    F(389, QMPI_FN_STATUS_GET_ERROR, status_get_error, const qmpi_status_ref *status; int *err;) \
    F(390, QMPI_FN_STATUS_GET_SOURCE, status_get_source, const qmpi_status_ref *status; int *source;) \
    F(391, QMPI_FN_STATUS_GET_TAG, status_get_tag, const qmpi_status_ref *status; int *tag;) \
    F(392, QMPI_FN_STATUS_SET_CANCELLED, status_set_cancelled, qmpi_status_ref *status; int64_t flag;) \
    F(393, QMPI_FN_STATUS_SET_ELEMENTS, status_set_elements, qmpi_status_ref *status; qmpi_type_t datatype QMPI_SLOT_; int64_t count;) \
    F(394, QMPI_FN_STATUS_SET_ELEMENTS_X, status_set_elements_x, qmpi_status_ref *status; qmpi_type_t datatype QMPI_SLOT_; int64_t count;) \
    F(395, QMPI_FN_STATUS_SET_ERROR, status_set_error, qmpi_status_ref *status; int64_t err;) \
    F(396, QMPI_FN_STATUS_SET_SOURCE, status_set_source, qmpi_status_ref *status; int64_t source;) \
    F(397, QMPI_FN_STATUS_SET_TAG, status_set_tag, qmpi_status_ref *status; int64_t tag;) \
    F(398, QMPI_FN_T_CATEGORY_CHANGED, t_category_changed, int *update_number;) \
    F(399, QMPI_FN_T_CATEGORY_GET_CATEGORIES, t_category_get_categories, int64_t cat_index; int64_t len; int *indices;) \
    F(400, QMPI_FN_T_CATEGORY_GET_CVARS, t_category_get_cvars, int64_t cat_index; int64_t len; int *indices;) \
    F(401, QMPI_FN_T_CATEGORY_GET_EVENTS, t_category_get_events, int64_t cat_index; int64_t len; int *indices;) \
    F(402, QMPI_FN_T_CATEGORY_GET_INDEX, t_category_get_index, const char *name; int *cat_index;) \
    F(403, QMPI_FN_T_CATEGORY_GET_INFO, t_category_get_info, int64_t cat_index; char *name; int *name_len; char *desc; int *desc_len; int *num_cvars; int *num_pvars; int *num_categories;) \
    F(404, QMPI_FN_T_CATEGORY_GET_NUM, t_category_get_num, int *num_cat;) \
    F(405, QMPI_FN_T_CATEGORY_GET_NUM_EVENTS, t_category_get_num_events, int64_t cat_index; int *num_events;) \
    F(406, QMPI_FN_T_CATEGORY_GET_PVARS, t_category_get_pvars, int64_t cat_index; int64_t len; int *indices;) \
    F(407, QMPI_FN_T_CVAR_GET_INDEX, t_cvar_get_index, const char *name; int *cvar_index;) \
    F(408, QMPI_FN_T_CVAR_GET_INFO, t_cvar_get_info, int64_t cvar_index; char *name; int *name_len; int *verbosity; qmpi_type_ref *datatype; void *enumtype; char *desc; int *desc_len; int *bind; int *scope;) \
    F(409, QMPI_FN_T_CVAR_GET_NUM, t_cvar_get_num, int *num_cvar;) \
    F(410, QMPI_FN_T_CVAR_HANDLE_ALLOC, t_cvar_handle_alloc, int64_t cvar_index; void *obj_handle; void *handle; int *count;) \
    F(411, QMPI_FN_T_CVAR_HANDLE_FREE, t_cvar_handle_free, void *handle;) \
    F(412, QMPI_FN_T_CVAR_READ, t_cvar_read, void *handle; void *buf;) \
    F(413, QMPI_FN_T_CVAR_WRITE, t_cvar_write, void *handle; const void *buf;) \
    F(414, QMPI_FN_T_ENUM_GET_INFO, t_enum_get_info, void *enumtype; int *num; char *name; int *name_len;) \
    F(415, QMPI_FN_T_ENUM_GET_ITEM, t_enum_get_item, void *enumtype; int64_t index; int *value; char *name; int *name_len;) \
    F(416, QMPI_FN_T_EVENT_CALLBACK_GET_INFO, t_event_callback_get_info, void *event_registration; int64_t cb_safety; qmpi_info_ref *info_used;) \
    F(417, QMPI_FN_T_EVENT_CALLBACK_SET_INFO, t_event_callback_set_info, void *event_registration; int64_t cb_safety; qmpi_info_t info QMPI_SLOT_;) \
    F(418, QMPI_FN_T_EVENT_COPY, t_event_copy, void *event_instance; void *buffer;) \
    F(419, QMPI_FN_T_EVENT_GET_INDEX, t_event_get_index, const char *name; int *event_index;) \
    F(420, QMPI_FN_T_EVENT_GET_INFO, t_event_get_info, int64_t event_index; char *name; int *name_len; int *verbosity; qmpi_type_ref *array_of_datatypes; qmpi_aint_t *array_of_displacements; int *num_elements; void *enumtype; qmpi_info_ref *info; char *desc; int *desc_len; int *bind;) \
    F(421, QMPI_FN_T_EVENT_GET_NUM, t_event_get_num, int *num_events;) \
    F(422, QMPI_FN_T_EVENT_GET_SOURCE, t_event_get_source, void *event_instance; int *source_index;) \
    F(423, QMPI_FN_T_EVENT_GET_TIMESTAMP, t_event_get_timestamp, void *event_instance; qmpi_size_t *event_timestamp;) \
    F(424, QMPI_FN_T_EVENT_HANDLE_ALLOC, t_event_handle_alloc, int64_t event_index; void *obj_handle; qmpi_info_t info QMPI_SLOT_; void *event_registration;) \
    F(425, QMPI_FN_T_EVENT_HANDLE_FREE, t_event_handle_free, void *event_registration; void *user_data; qmpi_any_fn *free_cb_function;) \
    F(426, QMPI_FN_T_EVENT_HANDLE_GET_INFO, t_event_handle_get_info, void *event_registration; qmpi_info_ref *info_used;) \
    F(427, QMPI_FN_T_EVENT_HANDLE_SET_INFO, t_event_handle_set_info, void *event_registration; qmpi_info_t info QMPI_SLOT_;) \
    F(428, QMPI_FN_T_EVENT_READ, t_event_read, void *event_instance; int64_t element_index; void *buffer;) \
    F(429, QMPI_FN_T_EVENT_REGISTER_CALLBACK, t_event_register_callback, void *event_registration; int64_t cb_safety; qmpi_info_t info QMPI_SLOT_; void *user_data; qmpi_any_fn *event_cb_function;) \
    F(430, QMPI_FN_T_EVENT_SET_DROPPED_HANDLER, t_event_set_dropped_handler, void *event_registration; qmpi_any_fn *dropped_cb_function;) \
    F(431, QMPI_FN_T_FINALIZE, t_finalize, int64_t none_;) \
    F(432, QMPI_FN_T_INIT_THREAD, t_init_thread, int64_t required; int *provided;) \
    F(433, QMPI_FN_T_PVAR_GET_INDEX, t_pvar_get_index, const char *name; int64_t var_class; int *pvar_index;) \
    F(434, QMPI_FN_T_PVAR_GET_INFO, t_pvar_get_info, int64_t pvar_index; char *name; int *name_len; int *verbosity; int *var_class; qmpi_type_ref *datatype; void *enumtype; char *desc; int *desc_len; int *bind; int *readonly; int *continuous; int *atomic;) \
    F(435, QMPI_FN_T_PVAR_GET_NUM, t_pvar_get_num, int *num_pvar;) \
    F(436, QMPI_FN_T_PVAR_HANDLE_ALLOC, t_pvar_handle_alloc, void *pe_session; int64_t pvar_index; void *obj_handle; void *handle; int *count;) \
    F(437, QMPI_FN_T_PVAR_HANDLE_FREE, t_pvar_handle_free, void *pe_session; void *handle;) \
    F(438, QMPI_FN_T_PVAR_READ, t_pvar_read, void *pe_session; void *handle; void *buf;) \
    F(439, QMPI_FN_T_PVAR_READRESET, t_pvar_readreset, void *pe_session; void *handle; void *buf;) \
    F(440, QMPI_FN_T_PVAR_RESET, t_pvar_reset, void *pe_session; void *handle;) \
    F(441, QMPI_FN_T_PVAR_SESSION_CREATE, t_pvar_session_create, void *pe_session;) \
    F(442, QMPI_FN_T_PVAR_SESSION_FREE, t_pvar_session_free, void *pe_session;) \
    F(443, QMPI_FN_T_PVAR_START, t_pvar_start, void *pe_session; void *handle;) \
    F(444, QMPI_FN_T_PVAR_STOP, t_pvar_stop, void *pe_session; void *handle;) \
    F(445, QMPI_FN_T_PVAR_WRITE, t_pvar_write, void *pe_session; void *handle; const void *buf;) \
    F(446, QMPI_FN_T_SOURCE_GET_INFO, t_source_get_info, int64_t source_index; char *name; int *name_len; char *desc; int *desc_len; int *ordering; qmpi_size_t *ticks_per_second; qmpi_size_t *max_ticks; qmpi_info_ref *info;) \
    F(447, QMPI_FN_T_SOURCE_GET_NUM, t_source_get_num, int *num_sources;) \
    F(448, QMPI_FN_T_SOURCE_GET_TIMESTAMP, t_source_get_timestamp, int64_t source_index; qmpi_size_t *timestamp;) \
    F(449, QMPI_FN_TEST, test, qmpi_request_ref *request; int *flag; qmpi_status_ref *status;) \
    F(450, QMPI_FN_TEST_CANCELLED, test_cancelled, const qmpi_status_ref *status; int *flag;) \
    F(451, QMPI_FN_TESTALL, testall, int64_t count; qmpi_request_ref *array_of_requests; int *flag; qmpi_status_ref *array_of_statuses;) \
    F(452, QMPI_FN_TESTANY, testany, int64_t count; qmpi_request_ref *array_of_requests; int *index; int *flag; qmpi_status_ref *status;) \
    F(453, QMPI_FN_TESTSOME, testsome, int64_t incount; qmpi_request_ref *array_of_requests; int *outcount; int *array_of_indices; qmpi_status_ref *array_of_statuses;) \
    F(454, QMPI_FN_TOPO_TEST, topo_test, qmpi_comm_t comm QMPI_SLOT_; int *status;) \
    F(455, QMPI_FN_TYPE_C2F, type_c2f, qmpi_type_t datatype QMPI_SLOT_;) \
    F(456, QMPI_FN_TYPE_COMMIT, type_commit, qmpi_type_ref *datatype;) \
    F(457, QMPI_FN_TYPE_CONTIGUOUS, type_contiguous, int64_t count; qmpi_type_t oldtype QMPI_SLOT_; qmpi_type_ref *newtype;) \
    F(458, QMPI_FN_TYPE_CREATE_DARRAY, type_create_darray, int64_t size; int64_t rank; int64_t ndims; const void *array_of_gsizes; const int *array_of_distribs; const int *array_of_dargs; const int *array_of_psizes; int64_t order; qmpi_type_t oldtype QMPI_SLOT_; qmpi_type_ref *newtype;) \
    F(459, QMPI_FN_TYPE_CREATE_F90_COMPLEX, type_create_f90_complex, int64_t p; int64_t r; qmpi_type_ref *newtype;) \
    F(460, QMPI_FN_TYPE_CREATE_F90_INTEGER, type_create_f90_integer, int64_t r; qmpi_type_ref *newtype;) \
    F(461, QMPI_FN_TYPE_CREATE_F90_REAL, type_create_f90_real, int64_t p; int64_t r; qmpi_type_ref *newtype;) \
    F(462, QMPI_FN_TYPE_CREATE_HINDEXED, type_create_hindexed, int64_t count; const void *array_of_blocklengths; const void *array_of_displacements; qmpi_type_t oldtype QMPI_SLOT_; qmpi_type_ref *newtype;) \
    F(463, QMPI_FN_TYPE_CREATE_HINDEXED_BLOCK, type_create_hindexed_block, int64_t count; int64_t blocklength; const void *array_of_displacements; qmpi_type_t oldtype QMPI_SLOT_; qmpi_type_ref *newtype;) \
    F(464, QMPI_FN_TYPE_CREATE_HVECTOR, type_create_hvector, int64_t count; int64_t blocklength; int64_t stride; qmpi_type_t oldtype QMPI_SLOT_; qmpi_type_ref *newtype;) \
    F(465, QMPI_FN_TYPE_CREATE_INDEXED_BLOCK, type_create_indexed_block, int64_t count; int64_t blocklength; const void *array_of_displacements; qmpi_type_t oldtype QMPI_SLOT_; qmpi_type_ref *newtype;) \
    F(466, QMPI_FN_TYPE_CREATE_KEYVAL, type_create_keyval, qmpi_any_fn *type_copy_attr_fn; qmpi_any_fn *type_delete_attr_fn; int *type_keyval; void *extra_state;) \
    F(467, QMPI_FN_TYPE_CREATE_RESIZED, type_create_resized, qmpi_type_t oldtype QMPI_SLOT_; int64_t lb; int64_t extent; qmpi_type_ref *newtype;) \
    F(468, QMPI_FN_TYPE_CREATE_STRUCT, type_create_struct, int64_t count; const void *array_of_blocklengths; const void *array_of_displacements; const qmpi_type_ref *array_of_types; qmpi_type_ref *newtype;) \
    F(469, QMPI_FN_TYPE_CREATE_SUBARRAY, type_create_subarray, int64_t ndims; const void *array_of_sizes; const void *array_of_subsizes; const void *array_of_starts; int64_t order; qmpi_type_t oldtype QMPI_SLOT_; qmpi_type_ref *newtype;) \
    F(470, QMPI_FN_TYPE_DELETE_ATTR, type_delete_attr, qmpi_type_t datatype QMPI_SLOT_; int64_t type_keyval;) \
    F(471, QMPI_FN_TYPE_DUP, type_dup, qmpi_type_t oldtype QMPI_SLOT_; qmpi_type_ref *newtype;) \
    F(472, QMPI_FN_TYPE_F2C, type_f2c, int64_t datatype;) \
    F(473, QMPI_FN_TYPE_FREE, type_free, qmpi_type_ref *datatype;) \
    F(474, QMPI_FN_TYPE_FREE_KEYVAL, type_free_keyval, int *type_keyval;) \
    F(475, QMPI_FN_TYPE_FROMINT, type_fromint, int64_t datatype;) \
    F(476, QMPI_FN_TYPE_GET_ATTR, type_get_attr, qmpi_type_t datatype QMPI_SLOT_; int64_t type_keyval; void *attribute_val; int *flag;) \
    F(477, QMPI_FN_TYPE_GET_CONTENTS, type_get_contents, qmpi_type_t datatype QMPI_SLOT_; int64_t max_integers; int64_t max_addresses; int64_t max_datatypes; int *array_of_integers; qmpi_aint_t *array_of_addresses; qmpi_type_ref *array_of_datatypes;) \
    F(478, QMPI_FN_TYPE_GET_CONTENTS_C, type_get_contents_c, qmpi_type_t datatype QMPI_SLOT_; int64_t max_integers; int64_t max_addresses; int64_t max_large_counts; int64_t max_datatypes; int *array_of_integers; qmpi_aint_t *array_of_addresses; qmpi_size_t *array_of_large_counts; qmpi_type_ref *array_of_datatypes;) \
    F(479, QMPI_FN_TYPE_GET_ENVELOPE, type_get_envelope, qmpi_type_t datatype QMPI_SLOT_; int *num_integers; int *num_addresses; int *num_datatypes; int *combiner;) \
    F(480, QMPI_FN_TYPE_GET_ENVELOPE_C, type_get_envelope_c, qmpi_type_t datatype QMPI_SLOT_; qmpi_size_t *num_integers; qmpi_size_t *num_addresses; qmpi_size_t *num_large_counts; qmpi_size_t *num_datatypes; int *combiner;) \
    F(481, QMPI_FN_TYPE_GET_EXTENT, type_get_extent, qmpi_type_t datatype QMPI_SLOT_; void *lb; void *extent;) \
    F(482, QMPI_FN_TYPE_GET_EXTENT_X, type_get_extent_x, qmpi_type_t datatype QMPI_SLOT_; qmpi_size_t *lb; qmpi_size_t *extent;) \
    F(483, QMPI_FN_TYPE_GET_NAME, type_get_name, qmpi_type_t datatype QMPI_SLOT_; char *type_name; int *resultlen;) \
    F(484, QMPI_FN_TYPE_GET_TRUE_EXTENT, type_get_true_extent, qmpi_type_t datatype QMPI_SLOT_; void *true_lb; void *true_extent;) \
    F(485, QMPI_FN_TYPE_GET_TRUE_EXTENT_X, type_get_true_extent_x, qmpi_type_t datatype QMPI_SLOT_; qmpi_size_t *true_lb; qmpi_size_t *true_extent;) \
    F(486, QMPI_FN_TYPE_GET_VALUE_INDEX, type_get_value_index, qmpi_type_t value_type QMPI_SLOT_; qmpi_type_t index_type QMPI_SLOT_; qmpi_type_ref *pair_type;) \
    F(487, QMPI_FN_TYPE_INDEXED, type_indexed, int64_t count; const void *array_of_blocklengths; const void *array_of_displacements; qmpi_type_t oldtype QMPI_SLOT_; qmpi_type_ref *newtype;) \
    F(488, QMPI_FN_TYPE_MATCH_SIZE, type_match_size, int64_t typeclass; int64_t size; qmpi_type_ref *datatype;) \
    F(489, QMPI_FN_TYPE_SET_ATTR, type_set_attr, qmpi_type_t datatype QMPI_SLOT_; int64_t type_keyval; void *attribute_val;) \
    F(490, QMPI_FN_TYPE_SET_NAME, type_set_name, qmpi_type_t datatype QMPI_SLOT_; const char *type_name;) \
    F(491, QMPI_FN_TYPE_SIZE, type_size, qmpi_type_t datatype QMPI_SLOT_; void *size;) \
    F(492, QMPI_FN_TYPE_SIZE_X, type_size_x, qmpi_type_t datatype QMPI_SLOT_; qmpi_size_t *size;) \
    F(493, QMPI_FN_TYPE_TOINT, type_toint, qmpi_type_t datatype QMPI_SLOT_;) \
    F(494, QMPI_FN_TYPE_VECTOR, type_vector, int64_t count; int64_t blocklength; int64_t stride; qmpi_type_t oldtype QMPI_SLOT_; qmpi_type_ref *newtype;) \
    F(495, QMPI_FN_UNPACK, unpack, const void *inbuf; int64_t insize; void *position; void *outbuf; int64_t outcount; qmpi_type_t datatype QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_;) \
    F(496, QMPI_FN_UNPACK_EXTERNAL, unpack_external, const char *datarep; const void *inbuf; int64_t insize; void *position; void *outbuf; int64_t outcount; qmpi_type_t datatype QMPI_SLOT_;) \
    F(497, QMPI_FN_UNPUBLISH_NAME, unpublish_name, const char *service_name; qmpi_info_t info QMPI_SLOT_; const char *port_name;) \
    F(498, QMPI_FN_WAIT, wait, qmpi_request_ref *request; qmpi_status_ref *status;) \
    F(499, QMPI_FN_WAITALL, waitall, int64_t count; qmpi_request_ref *array_of_requests; qmpi_status_ref *array_of_statuses;) \
    F(500, QMPI_FN_WAITANY, waitany, int64_t count; qmpi_request_ref *array_of_requests; int *index; qmpi_status_ref *status;) \
    F(501, QMPI_FN_WAITSOME, waitsome, int64_t incount; qmpi_request_ref *array_of_requests; int *outcount; int *array_of_indices; qmpi_status_ref *array_of_statuses;) \
    F(502, QMPI_FN_WIN_ALLOCATE, win_allocate, int64_t size; int64_t disp_unit; qmpi_info_t info QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; void *baseptr; qmpi_win_ref *win;) \
    F(503, QMPI_FN_WIN_ALLOCATE_SHARED, win_allocate_shared, int64_t size; int64_t disp_unit; qmpi_info_t info QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; void *baseptr; qmpi_win_ref *win;) \
    F(504, QMPI_FN_WIN_ATTACH, win_attach, qmpi_win_t win QMPI_SLOT_; void *base; int64_t size;) \
    F(505, QMPI_FN_WIN_C2F, win_c2f, qmpi_win_t win QMPI_SLOT_;) \
    F(506, QMPI_FN_WIN_CALL_ERRHANDLER, win_call_errhandler, qmpi_win_t win QMPI_SLOT_; int64_t errorcode;) \
    F(507, QMPI_FN_WIN_COMPLETE, win_complete, qmpi_win_t win QMPI_SLOT_;) \
    F(508, QMPI_FN_WIN_CREATE, win_create, void *base; int64_t size; int64_t disp_unit; qmpi_info_t info QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_win_ref *win;) \
    F(509, QMPI_FN_WIN_CREATE_DYNAMIC, win_create_dynamic, qmpi_info_t info QMPI_SLOT_; qmpi_comm_t comm QMPI_SLOT_; qmpi_win_ref *win;) \
    F(510, QMPI_FN_WIN_CREATE_ERRHANDLER, win_create_errhandler, qmpi_any_fn *win_errhandler_fn; qmpi_errhandler_ref *errhandler;) \
    F(511, QMPI_FN_WIN_CREATE_KEYVAL, win_create_keyval, qmpi_any_fn *win_copy_attr_fn; qmpi_any_fn *win_delete_attr_fn; int *win_keyval; void *extra_state;) \
    F(512, QMPI_FN_WIN_DELETE_ATTR, win_delete_attr, qmpi_win_t win QMPI_SLOT_; int64_t win_keyval;) \
    F(513, QMPI_FN_WIN_DETACH, win_detach, qmpi_win_t win QMPI_SLOT_; const void *base;) \
    F(514, QMPI_FN_WIN_F2C, win_f2c, int64_t win;) \
    F(515, QMPI_FN_WIN_FENCE, win_fence, int64_t assert; qmpi_win_t win QMPI_SLOT_;) \
    F(516, QMPI_FN_WIN_FLUSH, win_flush, int64_t rank; qmpi_win_t win QMPI_SLOT_;) \
    F(517, QMPI_FN_WIN_FLUSH_ALL, win_flush_all, qmpi_win_t win QMPI_SLOT_;) \
    F(518, QMPI_FN_WIN_FLUSH_LOCAL, win_flush_local, int64_t rank; qmpi_win_t win QMPI_SLOT_;) \
    F(519, QMPI_FN_WIN_FLUSH_LOCAL_ALL, win_flush_local_all, qmpi_win_t win QMPI_SLOT_;) \
    F(520, QMPI_FN_WIN_FREE, win_free, qmpi_win_ref *win;) \
    F(521, QMPI_FN_WIN_FREE_KEYVAL, win_free_keyval, int *win_keyval;) \
    F(522, QMPI_FN_WIN_FROMINT, win_fromint, int64_t win;) \
    F(523, QMPI_FN_WIN_GET_ATTR, win_get_attr, qmpi_win_t win QMPI_SLOT_; int64_t win_keyval; void *attribute_val; int *flag;) \
    F(524, QMPI_FN_WIN_GET_ERRHANDLER, win_get_errhandler, qmpi_win_t win QMPI_SLOT_; qmpi_errhandler_ref *errhandler;) \
    F(525, QMPI_FN_WIN_GET_GROUP, win_get_group, qmpi_win_t win QMPI_SLOT_; qmpi_group_ref *group;) \
    F(526, QMPI_FN_WIN_GET_INFO, win_get_info, qmpi_win_t win QMPI_SLOT_; qmpi_info_ref *info_used;) \
    F(527, QMPI_FN_WIN_GET_NAME, win_get_name, qmpi_win_t win QMPI_SLOT_; char *win_name; int *resultlen;) \
    F(528, QMPI_FN_WIN_LOCK, win_lock, int64_t lock_type; int64_t rank; int64_t assert; qmpi_win_t win QMPI_SLOT_;) \
    F(529, QMPI_FN_WIN_LOCK_ALL, win_lock_all, int64_t assert; qmpi_win_t win QMPI_SLOT_;) \
    F(530, QMPI_FN_WIN_POST, win_post, qmpi_group_t group QMPI_SLOT_; int64_t assert; qmpi_win_t win QMPI_SLOT_;) \
    F(531, QMPI_FN_WIN_SET_ATTR, win_set_attr, qmpi_win_t win QMPI_SLOT_; int64_t win_keyval; void *attribute_val;) \
    F(532, QMPI_FN_WIN_SET_ERRHANDLER, win_set_errhandler, qmpi_win_t win QMPI_SLOT_; qmpi_errhandler_t errhandler QMPI_SLOT_;) \
    F(533, QMPI_FN_WIN_SET_INFO, win_set_info, qmpi_win_t win QMPI_SLOT_; qmpi_info_t info QMPI_SLOT_;) \
    F(534, QMPI_FN_WIN_SET_NAME, win_set_name, qmpi_win_t win QMPI_SLOT_; const char *win_name;) \
    F(535, QMPI_FN_WIN_SHARED_QUERY, win_shared_query, qmpi_win_t win QMPI_SLOT_; int64_t rank; qmpi_aint_t *size; void *disp_unit; void *baseptr;) \
    F(536, QMPI_FN_WIN_START, win_start, qmpi_group_t group QMPI_SLOT_; int64_t assert; qmpi_win_t win QMPI_SLOT_;) \
    F(537, QMPI_FN_WIN_SYNC, win_sync, qmpi_win_t win QMPI_SLOT_;) \
    F(538, QMPI_FN_WIN_TEST, win_test, qmpi_win_t win QMPI_SLOT_; int *flag;) \
    F(539, QMPI_FN_WIN_TOINT, win_toint, qmpi_win_t win QMPI_SLOT_;) \
    F(540, QMPI_FN_WIN_UNLOCK, win_unlock, int64_t rank; qmpi_win_t win QMPI_SLOT_;) \
    F(541, QMPI_FN_WIN_UNLOCK_ALL, win_unlock_all, qmpi_win_t win QMPI_SLOT_;) \
    F(542, QMPI_FN_WIN_WAIT, win_wait, qmpi_win_t win QMPI_SLOT_;) \
    F(543, QMPI_FN_WTICK, wtick, int64_t none_;) \
    F(544, QMPI_FN_WTIME, wtime, int64_t none_;) \

/* END TABLE */

#define QMPI_NUMBER_(number, constant, member, fields) constant = number,
enum { QMPI_FUNCTIONS_(QMPI_NUMBER_) QMPI_FN_COUNT, QMPI_FN_ALL = -1 };

/* Handles are zero-extended and integers sign-extended. A `void *` array or output has a width that depends on the
 * form or on the MPI: read it with qmpi_arg_get. */
#define QMPI_MEMBER_(number, constant, member, fields) struct { fields } member;
typedef union qmpi_args {
    uint64_t words[16];
    QMPI_FUNCTIONS_(QMPI_MEMBER_)
} qmpi_args;

/* An argument's index: QMPI_ARG(gatherv, recvcounts). */
#define QMPI_ARG(member, name) ((int)(offsetof(qmpi_args, member.name) / 8))

#define QMPI_BINDING_C 0
#define QMPI_BINDING_FORTRAN 1 /* mpif.h, use mpi */
#define QMPI_BINDING_F08 2

#define QMPI_CALL_REPORTED 1 /* MPI has already done the call: tools can see it and cannot change it */
/* A tool may set one of these while it asks an accessor, and clears it again before the call goes on or returns. */
#define QMPI_CALL_BEFORE 2 /* the call has not run, so its status is not read */
#define QMPI_CALL_AFTER 4  /* it has returned, so MPI is not asked about a handle that was freed meanwhile */

typedef struct qmpi_call {
    uint16_t function; /* QMPI_FN_* */
    uint8_t binding;   /* QMPI_BINDING_* */
    uint8_t large;     /* it came through the _c form */
    uint32_t flags;    /* QMPI_CALL_*; other bits are QMPI's own */
    void *caller;      /* the return address in the application */
    union {
        int64_t integer;
        double real;
        qmpi_handle handle;
    } result; /* after qmpi_next, the value of a function that returns no error code */
    uint64_t spare_[5];
    qmpi_args args;
} qmpi_call;

typedef struct qmpi_tool qmpi_tool;
typedef struct qmpi_link qmpi_link;
typedef int qmpi_callback(const qmpi_link *link, qmpi_call *call);
struct qmpi_link {
    qmpi_callback *callback;
    void *state;
    const qmpi_link *next;
    const qmpi_tool *tool;
};

/* Passes the call, or a changed copy of it, on. Call it on this thread, before the callback returns. */
static inline int qmpi_next(const qmpi_link *link, qmpi_call *call) {
    return link->next->callback(link->next, call);
}

typedef struct qmpi_option {
    const char *key, *fallback, *help; /* fallback is the default, or NULL */
#ifdef __cplusplus
    constexpr qmpi_option(const char *k = nullptr, const char *f = nullptr, const char *h = nullptr)
        : key(k), fallback(f), help(h) {}
#endif
} qmpi_option;

typedef struct qmpi_descriptor {
    uint32_t size;
    uint16_t api_version, abi;
    const char *name;
    int (*init)(qmpi_tool *tool); /* once per instance; must not call MPI; any result but 0 stops the job */
    const qmpi_option *options;   /* ends with {0} */
    const char *help;
} qmpi_descriptor;

#ifdef __cplusplus
#define QMPI_EXPORT_ extern "C" __attribute__((visibility("default")))
#else
#define QMPI_EXPORT_ __attribute__((visibility("default")))
#endif
#define QMPI_DEFINE_TOOL(...)                                                                                         \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")                 \
    QMPI_EXPORT_ const qmpi_descriptor qmpi_tool_descriptor = {                                                       \
        .size = sizeof(qmpi_descriptor), .api_version = QMPI_API_VERSION, .abi = QMPI_ABI, __VA_ARGS__};              \
    _Pragma("GCC diagnostic pop")

/* Set-up, from init. */

/* A later call for the same function replaces the earlier one; a NULL callback withdraws it. */
int qmpi_intercept(qmpi_tool *tool, int function, qmpi_callback *callback, void *state);
int qmpi_on_control(qmpi_tool *tool, int (*fn)(void *state, int command, void *arg), void *state);
int qmpi_on_start(qmpi_tool *tool, void (*fn)(void *state), void *state);  /* MPI has come up, maybe again */
int qmpi_on_stop(qmpi_tool *tool, void (*fn)(void *state), void *state);   /* MPI is about to go down */
int qmpi_on_finish(qmpi_tool *tool, void (*fn)(void *state), void *state); /* once, at exit or MPI_Abort; no MPI */
const char *qmpi_tool_name(const qmpi_tool *tool);
const char *qmpi_tool_option(const qmpi_tool *tool, const char *key); /* as given, else the default; "true" if bare */
/* Says why init fails: `return qmpi_tool_fail(tool, QMPI_ERR_OPTION, "limit must be a number");` */
int qmpi_tool_fail(qmpi_tool *tool, int code, const char *message);
/* Its place in the chain, which grows towards MPI. Two instances whose places differ by 1 are neighbours. */
int qmpi_tool_position(const qmpi_tool *tool);
/* Whether QMPI_SITE_TOOLS names it. Such a tool must never end the job. */
int qmpi_tool_is_sites(const qmpi_tool *tool);
/* Ask before printing a failure that the job survives. All the site's tools together get one warning a job. */
int qmpi_tool_may_warn(const qmpi_tool *tool);
/* Points to a flag that is 0 until the program has an error handler that could throw or jump through qmpi_next. */
const int *qmpi_escape_flag(void);
/* Promises to serve the function's _c form where MPI lacks it, so that programs which probe for it find it. */
int qmpi_provide(qmpi_tool *tool, int function);

#define QMPI_WANT_OUTPUT 1   /* qmpi_output_directory; QMPI_ERR_OUTPUT if QMPI_OUTPUT cannot be written */
#define QMPI_WANT_RECEIVES 2 /* a qmpi_transfer for each receive request */
#define QMPI_WANT_REQUESTS 4 /* a qmpi_transfer, and a handle of its own, for every request */
#define QMPI_WANT_PATHS 8    /* qmpi_call_path, shared with the other tools that want it */
int qmpi_want(qmpi_tool *tool, int what);
/* With QMPI_WANT_OUTPUT, a path in the run that is the same on all ranks of this host. Add an ending of your own to it, for
 * a file that they share. NULL until MPI is up. */
const char *qmpi_tool_host_path(const qmpi_tool *tool);
/* For a process that is about to end before MPI is up: makes the run's folder now, so that there is a host path, and gives the
 * rank and the size that the launcher has told. It fails once the program has begun to start MPI. */
int qmpi_output_before_init(int *rank, int *size);
/* Whether the program can make handles where no tool sees it, through PMPI_ or MPIX_ functions. */
int qmpi_has_unseen_handles(void);

/* Switching. Each of these may rebuild the chain, which takes milliseconds and the loader's lock. */

/* Takes the instance out of the chain, so that calls cost what they would without it. It keeps its callbacks for the
 * functions for which `stays` returns true, if that is not NULL. What it has asked for with qmpi_want lapses. It still gets
 * commands, life-cycle events and the callbacks of its attributes, and calls that are in progress return through it. */
int qmpi_tool_leave(qmpi_tool *tool, int (*stays)(void *state, int function), void *state);
int qmpi_tool_rejoin(qmpi_tool *tool);
/* Has the commands of `qmpi control` come to `fn`, on a thread of QMPI's own that must not call MPI. The tool then leaves and
 * rejoins by itself. Without it, they come to the callback of qmpi_on_control within the program's next MPI call, and QMPI
 * has the tool leave and rejoin unless that returns another error than QMPI_ERR_UNHANDLED. */
int qmpi_on_outside_command(qmpi_tool *tool, int (*fn)(void *state, int command, void *arg), void *state);
/* For a tool that listens, as `live` does: the names of the instances that it can reach, and NULL past the last. Those are
 * the others that were named at launch. The site's are reached only by one of the site's. */
const char *qmpi_outside_target(const qmpi_tool *listener, int index);
/* From any thread: gives one of those QMPI_CONTROL_ON, _OFF or _FLUSH. It waits a moment for the program's next MPI call if it
 * has to, and then returns QMPI_ERR_PENDING. */
int qmpi_outside_command(const qmpi_tool *listener, const char *name, int command);

/* With QMPI_WANT_REQUESTS: has QMPI ask MPI about the requests of each MPI_Waitall until all are complete, for at most
 * `seconds`, before it passes the call on. If that takes over a millisecond, `fn` is given the indices of those that are
 * still open, and again when they change. `is_rough` says that some of them could not be asked about. */
typedef void qmpi_open_requests_fn(void *state, const qmpi_call *call, const int *open, int count, int is_rough);
int qmpi_on_open_requests(qmpi_tool *tool, double seconds, qmpi_open_requests_fn *fn, void *state);

/* Tables. What a tool adds to one outlives a kill, is summed over the ranks, and appears in every report. */

typedef struct qmpi_table qmpi_table;
struct qmpi_table {
    int (*add)(const qmpi_table *table, const char *key, size_t length, const double *values);
};
/* From init. `titles` names the key and then up to 8 columns of numbers: "function, calls, bytes". */
int qmpi_table_declare(qmpi_tool *tool, const char *name, const char *titles, const qmpi_table **table);
/* From any thread, at any time: adds one value for each column to the row of this key. QMPI_ERR_ARG if one is not finite. */
static inline int qmpi_table_add(const qmpi_table *table, const char *key, const double *values) {
    return key && values ? table->add(table, key, __builtin_strlen(key), values) : QMPI_ERR_ARG;
}

/* A tool's own calls. */

void qmpi_call_init(qmpi_call *call, int function);      /* clears it; then fill in call->args */
int qmpi_submit(const qmpi_link *link, qmpi_call *call); /* any function, down the rest of the chain */
int qmpi_call_mpi(qmpi_call *call);                      /* straight to MPI: no tool sees it */
int qmpi_raise(const qmpi_call *call, int error);        /* runs the error handler that MPI would; returns error */
int qmpi_mpi_has(int function, int large);

/* Functions. */

#define QMPI_TRAIT_SENDS 0x1
#define QMPI_TRAIT_RECEIVES 0x2
#define QMPI_TRAIT_PROBES 0x4
#define QMPI_TRAIT_COLLECTIVE 0x8
#define QMPI_TRAIT_NEIGHBOR 0x10
#define QMPI_TRAIT_ONE_SIDED 0x20
#define QMPI_TRAIT_FILE_IO 0x40
#define QMPI_TRAIT_NONBLOCKING 0x80 /* makes an active request */
#define QMPI_TRAIT_PERSISTENT 0x100 /* makes an inactive request */
#define QMPI_TRAIT_STARTS 0x200
#define QMPI_TRAIT_COMPLETES 0x400 /* the Wait and Test forms */
#define QMPI_TRAIT_MAKES 0x800     /* hands out a handle, other than a request, that must be freed */
#define QMPI_TRAIT_FREES 0x1000
#define QMPI_TRAIT_LIFE_CYCLE 0x2000
#define QMPI_TRAIT_LARGE_FORM 0x4000
const char *qmpi_function_name(int function); /* "MPI_Send", or NULL past the last; numbers may be newer than the tool */
unsigned qmpi_function_traits(int function);

/* Arguments, by index. Outputs hold their values only after qmpi_next has succeeded. */

const char *qmpi_arg_name(int function, int index); /* NULL past the last */
/* The elements that MPI reads or writes: 1 for a scalar, 0 where MPI ignores it or the length is not known. */
int64_t qmpi_arg_length(const qmpi_call *call, int index);
/* An integer or handle: by value, behind a pointer, or in an array. `element` must be below qmpi_arg_length. */
int64_t qmpi_arg_get(const qmpi_call *call, int index, int64_t element);
int qmpi_arg_set(qmpi_call *call, int index, int64_t element, int64_t value); /* QMPI_ERR_LIMIT if it does not fit */
/* The decoded argument, such as MPI_COMM_WORLD or [1, 2, 3]. Returns the full length, like snprintf. */
size_t qmpi_arg_format(const qmpi_call *call, int index, char *text, size_t size);

typedef struct qmpi_status {
    int source, tag, error, cancelled; /* as MPI gave them */
    int64_t bytes;
} qmpi_status;
/* Reads statuses[element]. QMPI_ERR_ARG for MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE. */
int qmpi_status_read(const qmpi_status_ref *statuses, int64_t element, qmpi_status *status);

/* Traffic. Arguments that MPI ignores are never read, and null handles count as nothing. */

/* The call's operations, as its arguments ask: one, or one a request for MPI_Startall. Returns 0 past the last. */
int qmpi_call_transfer(const qmpi_call *call, int index, qmpi_transfer *transfer);
/* After a blocking receive or probe succeeded: puts the true source, tag and bytes into its transfer, even where the
 * program ignores the status. Returns 0 for other calls, and for one that has failed. */
int qmpi_call_received(const qmpi_call *call, qmpi_transfer *transfer);
int qmpi_request_transfer(qmpi_handle request, qmpi_transfer *transfer); /* see qmpi_want; returns 0 if unknown */
/* After qmpi_next has succeeded: the bytes that this process sends in the call or, if none, receives; and the peer. */
int64_t qmpi_call_bytes(const qmpi_call *call);
int qmpi_call_peer(const qmpi_call *call);

/* Call paths. A path is a small number that stands for a frame and the path outside it, for as long as the process lives. */

#define QMPI_MAX_DEPTH 128
typedef uint32_t qmpi_path;
typedef struct qmpi_frame {
    const char *object;   /* as it was loaded; "" for the program; NULL in Python, and for code that is in no object */
    const char *build_id; /* the object's, in hexadecimal; "" if it has none */
    uintptr_t offset;     /* the return address, less the object's base */
    const char *file, *function; /* in Python; else NULL */
    int line;
    qmpi_path outer; /* 0 after the outermost frame */
    uint64_t spare_[2];
} qmpi_frame;
/* The path of the call that this thread is in, with at most `depth` frames; 0 means QMPI_MAX_DEPTH. Its innermost frame is
 * call->caller. Python's frames take the place of the interpreter's own. Returns 0 if there is no room for a new path. */
qmpi_path qmpi_call_path(const qmpi_call *call, int depth);
/* Reads a path's innermost frame, whose strings last for ever. Returns 0 for the path 0. */
int qmpi_path_frame(qmpi_path path, qmpi_frame *frame);
/* NULL, or a sentence for the user about what paths lack: room, or the frames of a Python that is not known. */
const char *qmpi_path_shortfall(void);

/* Handles, as words. */

#define QMPI_ORIGIN_NULL 0 /* or plainly invalid */
#define QMPI_ORIGIN_PREDEFINED 1
#define QMPI_ORIGIN_USER 2
int qmpi_handle_origin(int kind, qmpi_handle handle);
/* After a QMPI_TRAIT_MAKES call succeeded: its new handles, one by one. Returns the kind, or 0 past the last. */
int qmpi_call_made(const qmpi_call *call, int index, qmpi_handle *handle);
int64_t qmpi_type_size(qmpi_handle type);

typedef struct qmpi_comm_info {
    uint64_t id;
    int rank, size, remote_size; /* remote_size is 0 on an intracommunicator */
    int spare_;
} qmpi_comm_info;
int qmpi_comm_read(qmpi_handle comm, qmpi_comm_info *info);
int qmpi_comm_world_rank(qmpi_handle comm, int rank); /* of the remote group on an intercommunicator */
/* The same two for the communicator that a call acts on. They heed QMPI_CALL_AFTER. */
int qmpi_call_comm(const qmpi_call *call, qmpi_comm_info *info);
int qmpi_call_world_rank(const qmpi_call *call, int rank);

/* The process and its MPI. */

int qmpi_world_rank(void); /* -1 until MPI is up */
int qmpi_world_size(void);
const char *qmpi_output_directory(void); /* makes this process's own folder in the run; NULL until MPI is up */
const char *qmpi_mpi_library(void);      /* the first line of MPI_Get_library_version */
/* A constant, sentinel, predefined handle or error class of this MPI, by name: "MPI_ANY_SOURCE", "MPI_IN_PLACE". */
int qmpi_constant(const char *name, int64_t *value);
const char *qmpi_error_name(int error); /* of its class: "MPI_ERR_COUNT" */

#ifdef __cplusplus
}
#endif
#endif
