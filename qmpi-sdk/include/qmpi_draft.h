/* Lets a tool written for MPICH's QMPI draft build for an MPI whose mpi.h lacks that draft, such as Open MPI:
 *
 *     mpicc -shared -fPIC $(qmpi config --cflags) -include qmpi_draft.h tool.c -o libtool.so
 *
 * With MPICH it adds nothing. SPDX-License-Identifier: MIT */
#ifndef QMPI_DRAFT_H_INCLUDED
#define QMPI_DRAFT_H_INCLUDED

#include <mpi.h>

#ifndef QMPI_MAX_TOOL_NAME_LENGTH
#define QMPI_MAX_TOOL_NAME_LENGTH 256

/* Types that an older mpi.h lacks. The functions that take them do not exist there either. */
#if MPI_VERSION < 4
#define MPI_User_function_c void
#define MPI_Datarep_conversion_function_c void
#ifndef MPI_SESSION_NULL
#define MPI_Session void *
#define MPI_Session_errhandler_function void
#define MPI_F08_status void
#endif
#define MPI_T_event_registration void *
#define MPI_T_event_instance void *
#define MPI_T_event_cb_function void
#define MPI_T_event_free_cb_function void
#define MPI_T_event_dropped_cb_function void
#define MPI_T_cb_safety int
#define MPI_T_source_order int
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    void **storage_stack;
} QMPI_Context;

/* BEGIN TABLE. Written by `cargo xtask generate` from xtask/tables. Do not edit. */
#define QMPI_DRAFT_FUNCTIONS_(F) \
    F(0, MPI_ADDRESS_T, int, QMPI_Address_t, void* location, MPI_Aint* address) \
    F(2, MPI_ERRHANDLER_CREATE_T, int, QMPI_Errhandler_create_t, MPI_Comm_errhandler_function* function, MPI_Errhandler* errhandler) \
    F(4, MPI_ERRHANDLER_GET_T, int, QMPI_Errhandler_get_t, MPI_Comm comm, MPI_Errhandler* errhandler) \
    F(6, MPI_ERRHANDLER_SET_T, int, QMPI_Errhandler_set_t, MPI_Comm comm, MPI_Errhandler errhandler) \
    F(8, MPI_TYPE_EXTENT_T, int, QMPI_Type_extent_t, MPI_Datatype datatype, MPI_Aint* extent) \
    F(10, MPI_TYPE_HINDEXED_T, int, QMPI_Type_hindexed_t, int count, int* array_of_blocklengths, MPI_Aint* array_of_displacements, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(12, MPI_TYPE_HVECTOR_T, int, QMPI_Type_hvector_t, int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(14, MPI_TYPE_LB_T, int, QMPI_Type_lb_t, MPI_Datatype datatype, MPI_Aint* displacement) \
    F(16, MPI_TYPE_STRUCT_T, int, QMPI_Type_struct_t, int count, int* array_of_blocklengths, MPI_Aint* array_of_displacements, MPI_Datatype* array_of_types, MPI_Datatype* newtype) \
    F(18, MPI_TYPE_UB_T, int, QMPI_Type_ub_t, MPI_Datatype datatype, MPI_Aint* displacement) \
    F(20, MPI_ABI_GET_FORTRAN_BOOLEANS_T, int, QMPI_Abi_get_fortran_booleans_t, int logical_size, void* logical_true, void* logical_false, int* is_set) \
    F(22, MPI_ABI_GET_FORTRAN_INFO_T, int, QMPI_Abi_get_fortran_info_t, MPI_Info* info) \
    F(24, MPI_ABI_GET_INFO_T, int, QMPI_Abi_get_info_t, MPI_Info* info) \
    F(26, MPI_ABI_GET_VERSION_T, int, QMPI_Abi_get_version_t, int* abi_major, int* abi_minor) \
    F(28, MPI_ABI_SET_FORTRAN_BOOLEANS_T, int, QMPI_Abi_set_fortran_booleans_t, int logical_size, void* logical_true, void* logical_false) \
    F(30, MPI_ABI_SET_FORTRAN_INFO_T, int, QMPI_Abi_set_fortran_info_t, MPI_Info info) \
    F(32, MPI_ABORT_T, int, QMPI_Abort_t, MPI_Comm comm, int errorcode) \
    F(34, MPI_ACCUMULATE_T, int, QMPI_Accumulate_t, const void* origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win) \
    F(35, MPI_ACCUMULATE_C_T, int, QMPI_Accumulate_c_t, const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win) \
    F(36, MPI_ADD_ERROR_CLASS_T, int, QMPI_Add_error_class_t, int* errorclass) \
    F(38, MPI_ADD_ERROR_CODE_T, int, QMPI_Add_error_code_t, int errorclass, int* errorcode) \
    F(40, MPI_ADD_ERROR_STRING_T, int, QMPI_Add_error_string_t, int errorcode, const char* string) \
    F(42, MPI_AINT_ADD_T, MPI_Aint, QMPI_Aint_add_t, MPI_Aint base, MPI_Aint disp) \
    F(44, MPI_AINT_DIFF_T, MPI_Aint, QMPI_Aint_diff_t, MPI_Aint addr1, MPI_Aint addr2) \
    F(46, MPI_ALLGATHER_T, int, QMPI_Allgather_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm) \
    F(47, MPI_ALLGATHER_C_T, int, QMPI_Allgather_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm) \
    F(48, MPI_ALLGATHER_INIT_T, int, QMPI_Allgather_init_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(49, MPI_ALLGATHER_INIT_C_T, int, QMPI_Allgather_init_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(50, MPI_ALLGATHERV_T, int, QMPI_Allgatherv_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts, const int* displs, MPI_Datatype recvtype, MPI_Comm comm) \
    F(51, MPI_ALLGATHERV_C_T, int, QMPI_Allgatherv_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* displs, MPI_Datatype recvtype, MPI_Comm comm) \
    F(52, MPI_ALLGATHERV_INIT_T, int, QMPI_Allgatherv_init_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts, const int* displs, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(53, MPI_ALLGATHERV_INIT_C_T, int, QMPI_Allgatherv_init_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* displs, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(54, MPI_ALLOC_MEM_T, int, QMPI_Alloc_mem_t, MPI_Aint size, MPI_Info info, void* baseptr) \
    F(56, MPI_ALLREDUCE_T, int, QMPI_Allreduce_t, const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) \
    F(57, MPI_ALLREDUCE_C_T, int, QMPI_Allreduce_c_t, const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) \
    F(58, MPI_ALLREDUCE_INIT_T, int, QMPI_Allreduce_init_t, const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(59, MPI_ALLREDUCE_INIT_C_T, int, QMPI_Allreduce_init_c_t, const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(60, MPI_ALLTOALL_T, int, QMPI_Alltoall_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm) \
    F(61, MPI_ALLTOALL_C_T, int, QMPI_Alltoall_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm) \
    F(62, MPI_ALLTOALL_INIT_T, int, QMPI_Alltoall_init_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(63, MPI_ALLTOALL_INIT_C_T, int, QMPI_Alltoall_init_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(64, MPI_ALLTOALLV_T, int, QMPI_Alltoallv_t, const void* sendbuf, const int* sendcounts, const int* sdispls, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts, const int* rdispls, MPI_Datatype recvtype, MPI_Comm comm) \
    F(65, MPI_ALLTOALLV_C_T, int, QMPI_Alltoallv_c_t, const void* sendbuf, const MPI_Count* sendcounts, const MPI_Aint* sdispls, MPI_Datatype sendtype, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* rdispls, MPI_Datatype recvtype, MPI_Comm comm) \
    F(66, MPI_ALLTOALLV_INIT_T, int, QMPI_Alltoallv_init_t, const void* sendbuf, const int* sendcounts, const int* sdispls, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts, const int* rdispls, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(67, MPI_ALLTOALLV_INIT_C_T, int, QMPI_Alltoallv_init_c_t, const void* sendbuf, const MPI_Count* sendcounts, const MPI_Aint* sdispls, MPI_Datatype sendtype, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* rdispls, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(68, MPI_ALLTOALLW_T, int, QMPI_Alltoallw_t, const void* sendbuf, const int* sendcounts, const int* sdispls, const MPI_Datatype* sendtypes, void* recvbuf, const int* recvcounts, const int* rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm) \
    F(69, MPI_ALLTOALLW_C_T, int, QMPI_Alltoallw_c_t, const void* sendbuf, const MPI_Count* sendcounts, const MPI_Aint* sdispls, const MPI_Datatype* sendtypes, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm) \
    F(70, MPI_ALLTOALLW_INIT_T, int, QMPI_Alltoallw_init_t, const void* sendbuf, const int* sendcounts, const int* sdispls, const MPI_Datatype* sendtypes, void* recvbuf, const int* recvcounts, const int* rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(71, MPI_ALLTOALLW_INIT_C_T, int, QMPI_Alltoallw_init_c_t, const void* sendbuf, const MPI_Count* sendcounts, const MPI_Aint* sdispls, const MPI_Datatype* sendtypes, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(72, MPI_ATTR_DELETE_T, int, QMPI_Attr_delete_t, MPI_Comm comm, int keyval) \
    F(74, MPI_ATTR_GET_T, int, QMPI_Attr_get_t, MPI_Comm comm, int keyval, void* attribute_val, int* flag) \
    F(76, MPI_ATTR_PUT_T, int, QMPI_Attr_put_t, MPI_Comm comm, int keyval, void* attribute_val) \
    F(78, MPI_BARRIER_T, int, QMPI_Barrier_t, MPI_Comm comm) \
    F(80, MPI_BARRIER_INIT_T, int, QMPI_Barrier_init_t, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(82, MPI_BCAST_T, int, QMPI_Bcast_t, void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) \
    F(83, MPI_BCAST_C_T, int, QMPI_Bcast_c_t, void* buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm) \
    F(84, MPI_BCAST_INIT_T, int, QMPI_Bcast_init_t, void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(85, MPI_BCAST_INIT_C_T, int, QMPI_Bcast_init_c_t, void* buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(86, MPI_BSEND_T, int, QMPI_Bsend_t, const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) \
    F(87, MPI_BSEND_C_T, int, QMPI_Bsend_c_t, const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) \
    F(88, MPI_BSEND_INIT_T, int, QMPI_Bsend_init_t, const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(89, MPI_BSEND_INIT_C_T, int, QMPI_Bsend_init_c_t, const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(90, MPI_BUFFER_ATTACH_T, int, QMPI_Buffer_attach_t, void* buffer, int size) \
    F(91, MPI_BUFFER_ATTACH_C_T, int, QMPI_Buffer_attach_c_t, void* buffer, MPI_Count size) \
    F(92, MPI_BUFFER_DETACH_T, int, QMPI_Buffer_detach_t, void* buffer_addr, int* size) \
    F(93, MPI_BUFFER_DETACH_C_T, int, QMPI_Buffer_detach_c_t, void* buffer_addr, MPI_Count* size) \
    F(94, MPI_BUFFER_FLUSH_T, int, QMPI_Buffer_flush_t) \
    F(96, MPI_BUFFER_IFLUSH_T, int, QMPI_Buffer_iflush_t, MPI_Request* request) \
    F(98, MPI_CANCEL_T, int, QMPI_Cancel_t, MPI_Request* request) \
    F(100, MPI_CART_COORDS_T, int, QMPI_Cart_coords_t, MPI_Comm comm, int rank, int maxdims, int* coords) \
    F(102, MPI_CART_CREATE_T, int, QMPI_Cart_create_t, MPI_Comm comm_old, int ndims, const int* dims, const int* periods, int reorder, MPI_Comm* comm_cart) \
    F(104, MPI_CART_GET_T, int, QMPI_Cart_get_t, MPI_Comm comm, int maxdims, int* dims, int* periods, int* coords) \
    F(106, MPI_CART_MAP_T, int, QMPI_Cart_map_t, MPI_Comm comm, int ndims, const int* dims, const int* periods, int* newrank) \
    F(108, MPI_CART_RANK_T, int, QMPI_Cart_rank_t, MPI_Comm comm, const int* coords, int* rank) \
    F(110, MPI_CART_SHIFT_T, int, QMPI_Cart_shift_t, MPI_Comm comm, int direction, int disp, int* rank_source, int* rank_dest) \
    F(112, MPI_CART_SUB_T, int, QMPI_Cart_sub_t, MPI_Comm comm, const int* remain_dims, MPI_Comm* newcomm) \
    F(114, MPI_CARTDIM_GET_T, int, QMPI_Cartdim_get_t, MPI_Comm comm, int* ndims) \
    F(116, MPI_CLOSE_PORT_T, int, QMPI_Close_port_t, const char* port_name) \
    F(118, MPI_COMM_ACCEPT_T, int, QMPI_Comm_accept_t, const char* port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* newcomm) \
    F(120, MPI_COMM_ATTACH_BUFFER_T, int, QMPI_Comm_attach_buffer_t, MPI_Comm comm, void* buffer, int size) \
    F(121, MPI_COMM_ATTACH_BUFFER_C_T, int, QMPI_Comm_attach_buffer_c_t, MPI_Comm comm, void* buffer, MPI_Count size) \
    F(122, MPI_COMM_C2F_T, int, QMPI_Comm_c2f_t, MPI_Comm comm) \
    F(124, MPI_COMM_CALL_ERRHANDLER_T, int, QMPI_Comm_call_errhandler_t, MPI_Comm comm, int errorcode) \
    F(126, MPI_COMM_COMPARE_T, int, QMPI_Comm_compare_t, MPI_Comm comm1, MPI_Comm comm2, int* result) \
    F(128, MPI_COMM_CONNECT_T, int, QMPI_Comm_connect_t, const char* port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* newcomm) \
    F(130, MPI_COMM_CREATE_T, int, QMPI_Comm_create_t, MPI_Comm comm, MPI_Group group, MPI_Comm* newcomm) \
    F(132, MPI_COMM_CREATE_ERRHANDLER_T, int, QMPI_Comm_create_errhandler_t, MPI_Comm_errhandler_function* comm_errhandler_fn, MPI_Errhandler* errhandler) \
    F(134, MPI_COMM_CREATE_FROM_GROUP_T, int, QMPI_Comm_create_from_group_t, MPI_Group group, const char* stringtag, MPI_Info info, MPI_Errhandler errhandler, MPI_Comm* newcomm) \
    F(136, MPI_COMM_CREATE_GROUP_T, int, QMPI_Comm_create_group_t, MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* newcomm) \
    F(138, MPI_COMM_CREATE_KEYVAL_T, int, QMPI_Comm_create_keyval_t, MPI_Comm_copy_attr_function* comm_copy_attr_fn, MPI_Comm_delete_attr_function* comm_delete_attr_fn, int* comm_keyval, void* extra_state) \
    F(140, MPI_COMM_DELETE_ATTR_T, int, QMPI_Comm_delete_attr_t, MPI_Comm comm, int comm_keyval) \
    F(142, MPI_COMM_DETACH_BUFFER_T, int, QMPI_Comm_detach_buffer_t, MPI_Comm comm, void* buffer_addr, int* size) \
    F(143, MPI_COMM_DETACH_BUFFER_C_T, int, QMPI_Comm_detach_buffer_c_t, MPI_Comm comm, void* buffer_addr, MPI_Count* size) \
    F(144, MPI_COMM_DISCONNECT_T, int, QMPI_Comm_disconnect_t, MPI_Comm* comm) \
    F(146, MPI_COMM_DUP_T, int, QMPI_Comm_dup_t, MPI_Comm comm, MPI_Comm* newcomm) \
    F(148, MPI_COMM_DUP_WITH_INFO_T, int, QMPI_Comm_dup_with_info_t, MPI_Comm comm, MPI_Info info, MPI_Comm* newcomm) \
    F(150, MPI_COMM_F2C_T, MPI_Comm, QMPI_Comm_f2c_t, int comm) \
    F(152, MPI_COMM_FLUSH_BUFFER_T, int, QMPI_Comm_flush_buffer_t, MPI_Comm comm) \
    F(154, MPI_COMM_FREE_T, int, QMPI_Comm_free_t, MPI_Comm* comm) \
    F(156, MPI_COMM_FREE_KEYVAL_T, int, QMPI_Comm_free_keyval_t, int* comm_keyval) \
    F(158, MPI_COMM_FROMINT_T, MPI_Comm, QMPI_Comm_fromint_t, int comm) \
    F(160, MPI_COMM_GET_ATTR_T, int, QMPI_Comm_get_attr_t, MPI_Comm comm, int comm_keyval, void* attribute_val, int* flag) \
    F(162, MPI_COMM_GET_ERRHANDLER_T, int, QMPI_Comm_get_errhandler_t, MPI_Comm comm, MPI_Errhandler* errhandler) \
    F(164, MPI_COMM_GET_INFO_T, int, QMPI_Comm_get_info_t, MPI_Comm comm, MPI_Info* info_used) \
    F(166, MPI_COMM_GET_NAME_T, int, QMPI_Comm_get_name_t, MPI_Comm comm, char* comm_name, int* resultlen) \
    F(168, MPI_COMM_GET_PARENT_T, int, QMPI_Comm_get_parent_t, MPI_Comm* parent) \
    F(170, MPI_COMM_GROUP_T, int, QMPI_Comm_group_t, MPI_Comm comm, MPI_Group* group) \
    F(172, MPI_COMM_IDUP_T, int, QMPI_Comm_idup_t, MPI_Comm comm, MPI_Comm* newcomm, MPI_Request* request) \
    F(174, MPI_COMM_IDUP_WITH_INFO_T, int, QMPI_Comm_idup_with_info_t, MPI_Comm comm, MPI_Info info, MPI_Comm* newcomm, MPI_Request* request) \
    F(176, MPI_COMM_IFLUSH_BUFFER_T, int, QMPI_Comm_iflush_buffer_t, MPI_Comm comm, MPI_Request* request) \
    F(178, MPI_COMM_JOIN_T, int, QMPI_Comm_join_t, int fd, MPI_Comm* intercomm) \
    F(180, MPI_COMM_RANK_T, int, QMPI_Comm_rank_t, MPI_Comm comm, int* rank) \
    F(182, MPI_COMM_REMOTE_GROUP_T, int, QMPI_Comm_remote_group_t, MPI_Comm comm, MPI_Group* group) \
    F(184, MPI_COMM_REMOTE_SIZE_T, int, QMPI_Comm_remote_size_t, MPI_Comm comm, int* size) \
    F(186, MPI_COMM_SET_ATTR_T, int, QMPI_Comm_set_attr_t, MPI_Comm comm, int comm_keyval, void* attribute_val) \
    F(188, MPI_COMM_SET_ERRHANDLER_T, int, QMPI_Comm_set_errhandler_t, MPI_Comm comm, MPI_Errhandler errhandler) \
    F(190, MPI_COMM_SET_INFO_T, int, QMPI_Comm_set_info_t, MPI_Comm comm, MPI_Info info) \
    F(192, MPI_COMM_SET_NAME_T, int, QMPI_Comm_set_name_t, MPI_Comm comm, const char* comm_name) \
    F(194, MPI_COMM_SIZE_T, int, QMPI_Comm_size_t, MPI_Comm comm, int* size) \
    F(196, MPI_COMM_SPAWN_T, int, QMPI_Comm_spawn_t, const char* command, char** argv, int maxprocs, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* intercomm, int* array_of_errcodes) \
    F(198, MPI_COMM_SPAWN_MULTIPLE_T, int, QMPI_Comm_spawn_multiple_t, int count, char** array_of_commands, char*** array_of_argv, const int* array_of_maxprocs, const MPI_Info* array_of_info, int root, MPI_Comm comm, MPI_Comm* intercomm, int* array_of_errcodes) \
    F(200, MPI_COMM_SPLIT_T, int, QMPI_Comm_split_t, MPI_Comm comm, int color, int key, MPI_Comm* newcomm) \
    F(202, MPI_COMM_SPLIT_TYPE_T, int, QMPI_Comm_split_type_t, MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm) \
    F(204, MPI_COMM_TEST_INTER_T, int, QMPI_Comm_test_inter_t, MPI_Comm comm, int* flag) \
    F(206, MPI_COMM_TOINT_T, int, QMPI_Comm_toint_t, MPI_Comm comm) \
    F(208, MPI_COMPARE_AND_SWAP_T, int, QMPI_Compare_and_swap_t, const void* origin_addr, const void* compare_addr, void* result_addr, MPI_Datatype datatype, int target_rank, MPI_Aint target_disp, MPI_Win win) \
    F(210, MPI_DIMS_CREATE_T, int, QMPI_Dims_create_t, int nnodes, int ndims, int* dims) \
    F(212, MPI_DIST_GRAPH_CREATE_T, int, QMPI_Dist_graph_create_t, MPI_Comm comm_old, int n, const int* sources, const int* degrees, const int* destinations, const int* weights, MPI_Info info, int reorder, MPI_Comm* comm_dist_graph) \
    F(214, MPI_DIST_GRAPH_CREATE_ADJACENT_T, int, QMPI_Dist_graph_create_adjacent_t, MPI_Comm comm_old, int indegree, const int* sources, const int* sourceweights, int outdegree, const int* destinations, const int* destweights, MPI_Info info, int reorder, MPI_Comm* comm_dist_graph) \
    F(216, MPI_DIST_GRAPH_NEIGHBORS_T, int, QMPI_Dist_graph_neighbors_t, MPI_Comm comm, int maxindegree, int* sources, int* sourceweights, int maxoutdegree, int* destinations, int* destweights) \
    F(218, MPI_DIST_GRAPH_NEIGHBORS_COUNT_T, int, QMPI_Dist_graph_neighbors_count_t, MPI_Comm comm, int* indegree, int* outdegree, int* weighted) \
    F(220, MPI_ERRHANDLER_C2F_T, int, QMPI_Errhandler_c2f_t, MPI_Errhandler errhandler) \
    F(222, MPI_ERRHANDLER_F2C_T, MPI_Errhandler, QMPI_Errhandler_f2c_t, int errhandler) \
    F(224, MPI_ERRHANDLER_FREE_T, int, QMPI_Errhandler_free_t, MPI_Errhandler* errhandler) \
    F(226, MPI_ERRHANDLER_FROMINT_T, MPI_Errhandler, QMPI_Errhandler_fromint_t, int errhandler) \
    F(228, MPI_ERRHANDLER_TOINT_T, int, QMPI_Errhandler_toint_t, MPI_Errhandler errhandler) \
    F(230, MPI_ERROR_CLASS_T, int, QMPI_Error_class_t, int errorcode, int* errorclass) \
    F(232, MPI_ERROR_STRING_T, int, QMPI_Error_string_t, int errorcode, char* string, int* resultlen) \
    F(234, MPI_EXSCAN_T, int, QMPI_Exscan_t, const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) \
    F(235, MPI_EXSCAN_C_T, int, QMPI_Exscan_c_t, const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) \
    F(236, MPI_EXSCAN_INIT_T, int, QMPI_Exscan_init_t, const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(237, MPI_EXSCAN_INIT_C_T, int, QMPI_Exscan_init_c_t, const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(238, MPI_FETCH_AND_OP_T, int, QMPI_Fetch_and_op_t, const void* origin_addr, void* result_addr, MPI_Datatype datatype, int target_rank, MPI_Aint target_disp, MPI_Op op, MPI_Win win) \
    F(240, MPI_FILE_C2F_T, int, QMPI_File_c2f_t, MPI_File file) \
    F(242, MPI_FILE_CALL_ERRHANDLER_T, int, QMPI_File_call_errhandler_t, MPI_File fh, int errorcode) \
    F(244, MPI_FILE_CLOSE_T, int, QMPI_File_close_t, MPI_File* fh) \
    F(246, MPI_FILE_CREATE_ERRHANDLER_T, int, QMPI_File_create_errhandler_t, MPI_File_errhandler_function* file_errhandler_fn, MPI_Errhandler* errhandler) \
    F(248, MPI_FILE_DELETE_T, int, QMPI_File_delete_t, const char* filename, MPI_Info info) \
    F(250, MPI_FILE_F2C_T, MPI_File, QMPI_File_f2c_t, int file) \
    F(252, MPI_FILE_FROMINT_T, MPI_File, QMPI_File_fromint_t, int file) \
    F(254, MPI_FILE_GET_AMODE_T, int, QMPI_File_get_amode_t, MPI_File fh, int* amode) \
    F(256, MPI_FILE_GET_ATOMICITY_T, int, QMPI_File_get_atomicity_t, MPI_File fh, int* flag) \
    F(258, MPI_FILE_GET_BYTE_OFFSET_T, int, QMPI_File_get_byte_offset_t, MPI_File fh, MPI_Offset offset, MPI_Offset* disp) \
    F(260, MPI_FILE_GET_ERRHANDLER_T, int, QMPI_File_get_errhandler_t, MPI_File file, MPI_Errhandler* errhandler) \
    F(262, MPI_FILE_GET_GROUP_T, int, QMPI_File_get_group_t, MPI_File fh, MPI_Group* group) \
    F(264, MPI_FILE_GET_INFO_T, int, QMPI_File_get_info_t, MPI_File fh, MPI_Info* info_used) \
    F(266, MPI_FILE_GET_POSITION_T, int, QMPI_File_get_position_t, MPI_File fh, MPI_Offset* offset) \
    F(268, MPI_FILE_GET_POSITION_SHARED_T, int, QMPI_File_get_position_shared_t, MPI_File fh, MPI_Offset* offset) \
    F(270, MPI_FILE_GET_SIZE_T, int, QMPI_File_get_size_t, MPI_File fh, MPI_Offset* size) \
    F(272, MPI_FILE_GET_TYPE_EXTENT_T, int, QMPI_File_get_type_extent_t, MPI_File fh, MPI_Datatype datatype, MPI_Aint* extent) \
    F(273, MPI_FILE_GET_TYPE_EXTENT_C_T, int, QMPI_File_get_type_extent_c_t, MPI_File fh, MPI_Datatype datatype, MPI_Count* extent) \
    F(274, MPI_FILE_GET_VIEW_T, int, QMPI_File_get_view_t, MPI_File fh, MPI_Offset* disp, MPI_Datatype* etype, MPI_Datatype* filetype, char* datarep) \
    F(276, MPI_FILE_IREAD_T, int, QMPI_File_iread_t, MPI_File fh, void* buf, int count, MPI_Datatype datatype, MPI_Request* request) \
    F(277, MPI_FILE_IREAD_C_T, int, QMPI_File_iread_c_t, MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Request* request) \
    F(278, MPI_FILE_IREAD_ALL_T, int, QMPI_File_iread_all_t, MPI_File fh, void* buf, int count, MPI_Datatype datatype, MPI_Request* request) \
    F(279, MPI_FILE_IREAD_ALL_C_T, int, QMPI_File_iread_all_c_t, MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Request* request) \
    F(280, MPI_FILE_IREAD_AT_T, int, QMPI_File_iread_at_t, MPI_File fh, MPI_Offset offset, void* buf, int count, MPI_Datatype datatype, MPI_Request* request) \
    F(281, MPI_FILE_IREAD_AT_C_T, int, QMPI_File_iread_at_c_t, MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Request* request) \
    F(282, MPI_FILE_IREAD_AT_ALL_T, int, QMPI_File_iread_at_all_t, MPI_File fh, MPI_Offset offset, void* buf, int count, MPI_Datatype datatype, MPI_Request* request) \
    F(283, MPI_FILE_IREAD_AT_ALL_C_T, int, QMPI_File_iread_at_all_c_t, MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Request* request) \
    F(284, MPI_FILE_IREAD_SHARED_T, int, QMPI_File_iread_shared_t, MPI_File fh, void* buf, int count, MPI_Datatype datatype, MPI_Request* request) \
    F(285, MPI_FILE_IREAD_SHARED_C_T, int, QMPI_File_iread_shared_c_t, MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Request* request) \
    F(286, MPI_FILE_IWRITE_T, int, QMPI_File_iwrite_t, MPI_File fh, const void* buf, int count, MPI_Datatype datatype, MPI_Request* request) \
    F(287, MPI_FILE_IWRITE_C_T, int, QMPI_File_iwrite_c_t, MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Request* request) \
    F(288, MPI_FILE_IWRITE_ALL_T, int, QMPI_File_iwrite_all_t, MPI_File fh, const void* buf, int count, MPI_Datatype datatype, MPI_Request* request) \
    F(289, MPI_FILE_IWRITE_ALL_C_T, int, QMPI_File_iwrite_all_c_t, MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Request* request) \
    F(290, MPI_FILE_IWRITE_AT_T, int, QMPI_File_iwrite_at_t, MPI_File fh, MPI_Offset offset, const void* buf, int count, MPI_Datatype datatype, MPI_Request* request) \
    F(291, MPI_FILE_IWRITE_AT_C_T, int, QMPI_File_iwrite_at_c_t, MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Request* request) \
    F(292, MPI_FILE_IWRITE_AT_ALL_T, int, QMPI_File_iwrite_at_all_t, MPI_File fh, MPI_Offset offset, const void* buf, int count, MPI_Datatype datatype, MPI_Request* request) \
    F(293, MPI_FILE_IWRITE_AT_ALL_C_T, int, QMPI_File_iwrite_at_all_c_t, MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Request* request) \
    F(294, MPI_FILE_IWRITE_SHARED_T, int, QMPI_File_iwrite_shared_t, MPI_File fh, const void* buf, int count, MPI_Datatype datatype, MPI_Request* request) \
    F(295, MPI_FILE_IWRITE_SHARED_C_T, int, QMPI_File_iwrite_shared_c_t, MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Request* request) \
    F(296, MPI_FILE_OPEN_T, int, QMPI_File_open_t, MPI_Comm comm, const char* filename, int amode, MPI_Info info, MPI_File* fh) \
    F(298, MPI_FILE_PREALLOCATE_T, int, QMPI_File_preallocate_t, MPI_File fh, MPI_Offset size) \
    F(300, MPI_FILE_READ_T, int, QMPI_File_read_t, MPI_File fh, void* buf, int count, MPI_Datatype datatype, MPI_Status* status) \
    F(301, MPI_FILE_READ_C_T, int, QMPI_File_read_c_t, MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Status* status) \
    F(302, MPI_FILE_READ_ALL_T, int, QMPI_File_read_all_t, MPI_File fh, void* buf, int count, MPI_Datatype datatype, MPI_Status* status) \
    F(303, MPI_FILE_READ_ALL_C_T, int, QMPI_File_read_all_c_t, MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Status* status) \
    F(304, MPI_FILE_READ_ALL_BEGIN_T, int, QMPI_File_read_all_begin_t, MPI_File fh, void* buf, int count, MPI_Datatype datatype) \
    F(305, MPI_FILE_READ_ALL_BEGIN_C_T, int, QMPI_File_read_all_begin_c_t, MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype) \
    F(306, MPI_FILE_READ_ALL_END_T, int, QMPI_File_read_all_end_t, MPI_File fh, void* buf, MPI_Status* status) \
    F(308, MPI_FILE_READ_AT_T, int, QMPI_File_read_at_t, MPI_File fh, MPI_Offset offset, void* buf, int count, MPI_Datatype datatype, MPI_Status* status) \
    F(309, MPI_FILE_READ_AT_C_T, int, QMPI_File_read_at_c_t, MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Status* status) \
    F(310, MPI_FILE_READ_AT_ALL_T, int, QMPI_File_read_at_all_t, MPI_File fh, MPI_Offset offset, void* buf, int count, MPI_Datatype datatype, MPI_Status* status) \
    F(311, MPI_FILE_READ_AT_ALL_C_T, int, QMPI_File_read_at_all_c_t, MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Status* status) \
    F(312, MPI_FILE_READ_AT_ALL_BEGIN_T, int, QMPI_File_read_at_all_begin_t, MPI_File fh, MPI_Offset offset, void* buf, int count, MPI_Datatype datatype) \
    F(313, MPI_FILE_READ_AT_ALL_BEGIN_C_T, int, QMPI_File_read_at_all_begin_c_t, MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count, MPI_Datatype datatype) \
    F(314, MPI_FILE_READ_AT_ALL_END_T, int, QMPI_File_read_at_all_end_t, MPI_File fh, void* buf, MPI_Status* status) \
    F(316, MPI_FILE_READ_ORDERED_T, int, QMPI_File_read_ordered_t, MPI_File fh, void* buf, int count, MPI_Datatype datatype, MPI_Status* status) \
    F(317, MPI_FILE_READ_ORDERED_C_T, int, QMPI_File_read_ordered_c_t, MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Status* status) \
    F(318, MPI_FILE_READ_ORDERED_BEGIN_T, int, QMPI_File_read_ordered_begin_t, MPI_File fh, void* buf, int count, MPI_Datatype datatype) \
    F(319, MPI_FILE_READ_ORDERED_BEGIN_C_T, int, QMPI_File_read_ordered_begin_c_t, MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype) \
    F(320, MPI_FILE_READ_ORDERED_END_T, int, QMPI_File_read_ordered_end_t, MPI_File fh, void* buf, MPI_Status* status) \
    F(322, MPI_FILE_READ_SHARED_T, int, QMPI_File_read_shared_t, MPI_File fh, void* buf, int count, MPI_Datatype datatype, MPI_Status* status) \
    F(323, MPI_FILE_READ_SHARED_C_T, int, QMPI_File_read_shared_c_t, MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Status* status) \
    F(324, MPI_FILE_SEEK_T, int, QMPI_File_seek_t, MPI_File fh, MPI_Offset offset, int whence) \
    F(326, MPI_FILE_SEEK_SHARED_T, int, QMPI_File_seek_shared_t, MPI_File fh, MPI_Offset offset, int whence) \
    F(328, MPI_FILE_SET_ATOMICITY_T, int, QMPI_File_set_atomicity_t, MPI_File fh, int flag) \
    F(330, MPI_FILE_SET_ERRHANDLER_T, int, QMPI_File_set_errhandler_t, MPI_File file, MPI_Errhandler errhandler) \
    F(332, MPI_FILE_SET_INFO_T, int, QMPI_File_set_info_t, MPI_File fh, MPI_Info info) \
    F(334, MPI_FILE_SET_SIZE_T, int, QMPI_File_set_size_t, MPI_File fh, MPI_Offset size) \
    F(336, MPI_FILE_SET_VIEW_T, int, QMPI_File_set_view_t, MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype, const char* datarep, MPI_Info info) \
    F(338, MPI_FILE_SYNC_T, int, QMPI_File_sync_t, MPI_File fh) \
    F(340, MPI_FILE_TOINT_T, int, QMPI_File_toint_t, MPI_File file) \
    F(342, MPI_FILE_WRITE_T, int, QMPI_File_write_t, MPI_File fh, const void* buf, int count, MPI_Datatype datatype, MPI_Status* status) \
    F(343, MPI_FILE_WRITE_C_T, int, QMPI_File_write_c_t, MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Status* status) \
    F(344, MPI_FILE_WRITE_ALL_T, int, QMPI_File_write_all_t, MPI_File fh, const void* buf, int count, MPI_Datatype datatype, MPI_Status* status) \
    F(345, MPI_FILE_WRITE_ALL_C_T, int, QMPI_File_write_all_c_t, MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Status* status) \
    F(346, MPI_FILE_WRITE_ALL_BEGIN_T, int, QMPI_File_write_all_begin_t, MPI_File fh, const void* buf, int count, MPI_Datatype datatype) \
    F(347, MPI_FILE_WRITE_ALL_BEGIN_C_T, int, QMPI_File_write_all_begin_c_t, MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype) \
    F(348, MPI_FILE_WRITE_ALL_END_T, int, QMPI_File_write_all_end_t, MPI_File fh, const void* buf, MPI_Status* status) \
    F(350, MPI_FILE_WRITE_AT_T, int, QMPI_File_write_at_t, MPI_File fh, MPI_Offset offset, const void* buf, int count, MPI_Datatype datatype, MPI_Status* status) \
    F(351, MPI_FILE_WRITE_AT_C_T, int, QMPI_File_write_at_c_t, MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Status* status) \
    F(352, MPI_FILE_WRITE_AT_ALL_T, int, QMPI_File_write_at_all_t, MPI_File fh, MPI_Offset offset, const void* buf, int count, MPI_Datatype datatype, MPI_Status* status) \
    F(353, MPI_FILE_WRITE_AT_ALL_C_T, int, QMPI_File_write_at_all_c_t, MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Status* status) \
    F(354, MPI_FILE_WRITE_AT_ALL_BEGIN_T, int, QMPI_File_write_at_all_begin_t, MPI_File fh, MPI_Offset offset, const void* buf, int count, MPI_Datatype datatype) \
    F(355, MPI_FILE_WRITE_AT_ALL_BEGIN_C_T, int, QMPI_File_write_at_all_begin_c_t, MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count, MPI_Datatype datatype) \
    F(356, MPI_FILE_WRITE_AT_ALL_END_T, int, QMPI_File_write_at_all_end_t, MPI_File fh, const void* buf, MPI_Status* status) \
    F(358, MPI_FILE_WRITE_ORDERED_T, int, QMPI_File_write_ordered_t, MPI_File fh, const void* buf, int count, MPI_Datatype datatype, MPI_Status* status) \
    F(359, MPI_FILE_WRITE_ORDERED_C_T, int, QMPI_File_write_ordered_c_t, MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Status* status) \
    F(360, MPI_FILE_WRITE_ORDERED_BEGIN_T, int, QMPI_File_write_ordered_begin_t, MPI_File fh, const void* buf, int count, MPI_Datatype datatype) \
    F(361, MPI_FILE_WRITE_ORDERED_BEGIN_C_T, int, QMPI_File_write_ordered_begin_c_t, MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype) \
    F(362, MPI_FILE_WRITE_ORDERED_END_T, int, QMPI_File_write_ordered_end_t, MPI_File fh, const void* buf, MPI_Status* status) \
    F(364, MPI_FILE_WRITE_SHARED_T, int, QMPI_File_write_shared_t, MPI_File fh, const void* buf, int count, MPI_Datatype datatype, MPI_Status* status) \
    F(365, MPI_FILE_WRITE_SHARED_C_T, int, QMPI_File_write_shared_c_t, MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Status* status) \
    F(366, MPI_FINALIZE_T, int, QMPI_Finalize_t) \
    F(368, MPI_FINALIZED_T, int, QMPI_Finalized_t, int* flag) \
    F(370, MPI_FREE_MEM_T, int, QMPI_Free_mem_t, void* base) \
    F(372, MPI_GATHER_T, int, QMPI_Gather_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) \
    F(373, MPI_GATHER_C_T, int, QMPI_Gather_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) \
    F(374, MPI_GATHER_INIT_T, int, QMPI_Gather_init_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(375, MPI_GATHER_INIT_C_T, int, QMPI_Gather_init_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(376, MPI_GATHERV_T, int, QMPI_Gatherv_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts, const int* displs, MPI_Datatype recvtype, int root, MPI_Comm comm) \
    F(377, MPI_GATHERV_C_T, int, QMPI_Gatherv_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* displs, MPI_Datatype recvtype, int root, MPI_Comm comm) \
    F(378, MPI_GATHERV_INIT_T, int, QMPI_Gatherv_init_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts, const int* displs, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(379, MPI_GATHERV_INIT_C_T, int, QMPI_Gatherv_init_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* displs, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(380, MPI_GET_T, int, QMPI_Get_t, void* origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win) \
    F(381, MPI_GET_C_T, int, QMPI_Get_c_t, void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win) \
    F(382, MPI_GET_ACCUMULATE_T, int, QMPI_Get_accumulate_t, const void* origin_addr, int origin_count, MPI_Datatype origin_datatype, void* result_addr, int result_count, MPI_Datatype result_datatype, int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win) \
    F(383, MPI_GET_ACCUMULATE_C_T, int, QMPI_Get_accumulate_c_t, const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, void* result_addr, MPI_Count result_count, MPI_Datatype result_datatype, int target_rank, MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win) \
    F(384, MPI_GET_ADDRESS_T, int, QMPI_Get_address_t, const void* location, MPI_Aint* address) \
    F(386, MPI_GET_COUNT_T, int, QMPI_Get_count_t, const MPI_Status* status, MPI_Datatype datatype, int* count) \
    F(387, MPI_GET_COUNT_C_T, int, QMPI_Get_count_c_t, const MPI_Status* status, MPI_Datatype datatype, MPI_Count* count) \
    F(388, MPI_GET_ELEMENTS_T, int, QMPI_Get_elements_t, const MPI_Status* status, MPI_Datatype datatype, int* count) \
    F(389, MPI_GET_ELEMENTS_C_T, int, QMPI_Get_elements_c_t, const MPI_Status* status, MPI_Datatype datatype, MPI_Count* count) \
    F(390, MPI_GET_ELEMENTS_X_T, int, QMPI_Get_elements_x_t, const MPI_Status* status, MPI_Datatype datatype, MPI_Count* count) \
    F(392, MPI_GET_HW_RESOURCE_INFO_T, int, QMPI_Get_hw_resource_info_t, MPI_Info* hw_info) \
    F(394, MPI_GET_LIBRARY_VERSION_T, int, QMPI_Get_library_version_t, char* version, int* resultlen) \
    F(396, MPI_GET_PROCESSOR_NAME_T, int, QMPI_Get_processor_name_t, char* name, int* resultlen) \
    F(398, MPI_GET_VERSION_T, int, QMPI_Get_version_t, int* version, int* subversion) \
    F(400, MPI_GRAPH_CREATE_T, int, QMPI_Graph_create_t, MPI_Comm comm_old, int nnodes, const int* index, const int* edges, int reorder, MPI_Comm* comm_graph) \
    F(402, MPI_GRAPH_GET_T, int, QMPI_Graph_get_t, MPI_Comm comm, int maxindex, int maxedges, int* index, int* edges) \
    F(404, MPI_GRAPH_MAP_T, int, QMPI_Graph_map_t, MPI_Comm comm, int nnodes, const int* index, const int* edges, int* newrank) \
    F(406, MPI_GRAPH_NEIGHBORS_T, int, QMPI_Graph_neighbors_t, MPI_Comm comm, int rank, int maxneighbors, int* neighbors) \
    F(408, MPI_GRAPH_NEIGHBORS_COUNT_T, int, QMPI_Graph_neighbors_count_t, MPI_Comm comm, int rank, int* nneighbors) \
    F(410, MPI_GRAPHDIMS_GET_T, int, QMPI_Graphdims_get_t, MPI_Comm comm, int* nnodes, int* nedges) \
    F(412, MPI_GREQUEST_COMPLETE_T, int, QMPI_Grequest_complete_t, MPI_Request request) \
    F(414, MPI_GREQUEST_START_T, int, QMPI_Grequest_start_t, MPI_Grequest_query_function* query_fn, MPI_Grequest_free_function* free_fn, MPI_Grequest_cancel_function* cancel_fn, void* extra_state, MPI_Request* request) \
    F(416, MPI_GROUP_C2F_T, int, QMPI_Group_c2f_t, MPI_Group group) \
    F(418, MPI_GROUP_COMPARE_T, int, QMPI_Group_compare_t, MPI_Group group1, MPI_Group group2, int* result) \
    F(420, MPI_GROUP_DIFFERENCE_T, int, QMPI_Group_difference_t, MPI_Group group1, MPI_Group group2, MPI_Group* newgroup) \
    F(422, MPI_GROUP_EXCL_T, int, QMPI_Group_excl_t, MPI_Group group, int n, const int* ranks, MPI_Group* newgroup) \
    F(424, MPI_GROUP_F2C_T, MPI_Group, QMPI_Group_f2c_t, int group) \
    F(426, MPI_GROUP_FREE_T, int, QMPI_Group_free_t, MPI_Group* group) \
    F(428, MPI_GROUP_FROM_SESSION_PSET_T, int, QMPI_Group_from_session_pset_t, MPI_Session session, const char* pset_name, MPI_Group* newgroup) \
    F(430, MPI_GROUP_FROMINT_T, MPI_Group, QMPI_Group_fromint_t, int group) \
    F(432, MPI_GROUP_INCL_T, int, QMPI_Group_incl_t, MPI_Group group, int n, const int* ranks, MPI_Group* newgroup) \
    F(434, MPI_GROUP_INTERSECTION_T, int, QMPI_Group_intersection_t, MPI_Group group1, MPI_Group group2, MPI_Group* newgroup) \
    F(436, MPI_GROUP_RANGE_EXCL_T, int, QMPI_Group_range_excl_t, MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup) \
    F(438, MPI_GROUP_RANGE_INCL_T, int, QMPI_Group_range_incl_t, MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup) \
    F(440, MPI_GROUP_RANK_T, int, QMPI_Group_rank_t, MPI_Group group, int* rank) \
    F(442, MPI_GROUP_SIZE_T, int, QMPI_Group_size_t, MPI_Group group, int* size) \
    F(444, MPI_GROUP_TOINT_T, int, QMPI_Group_toint_t, MPI_Group group) \
    F(446, MPI_GROUP_TRANSLATE_RANKS_T, int, QMPI_Group_translate_ranks_t, MPI_Group group1, int n, const int* ranks1, MPI_Group group2, int* ranks2) \
    F(448, MPI_GROUP_UNION_T, int, QMPI_Group_union_t, MPI_Group group1, MPI_Group group2, MPI_Group* newgroup) \
    F(450, MPI_IALLGATHER_T, int, QMPI_Iallgather_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(451, MPI_IALLGATHER_C_T, int, QMPI_Iallgather_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(452, MPI_IALLGATHERV_T, int, QMPI_Iallgatherv_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts, const int* displs, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(453, MPI_IALLGATHERV_C_T, int, QMPI_Iallgatherv_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* displs, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(454, MPI_IALLREDUCE_T, int, QMPI_Iallreduce_t, const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request) \
    F(455, MPI_IALLREDUCE_C_T, int, QMPI_Iallreduce_c_t, const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request) \
    F(456, MPI_IALLTOALL_T, int, QMPI_Ialltoall_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(457, MPI_IALLTOALL_C_T, int, QMPI_Ialltoall_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(458, MPI_IALLTOALLV_T, int, QMPI_Ialltoallv_t, const void* sendbuf, const int* sendcounts, const int* sdispls, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts, const int* rdispls, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(459, MPI_IALLTOALLV_C_T, int, QMPI_Ialltoallv_c_t, const void* sendbuf, const MPI_Count* sendcounts, const MPI_Aint* sdispls, MPI_Datatype sendtype, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* rdispls, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(460, MPI_IALLTOALLW_T, int, QMPI_Ialltoallw_t, const void* sendbuf, const int* sendcounts, const int* sdispls, const MPI_Datatype* sendtypes, void* recvbuf, const int* recvcounts, const int* rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm, MPI_Request* request) \
    F(461, MPI_IALLTOALLW_C_T, int, QMPI_Ialltoallw_c_t, const void* sendbuf, const MPI_Count* sendcounts, const MPI_Aint* sdispls, const MPI_Datatype* sendtypes, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm, MPI_Request* request) \
    F(462, MPI_IBARRIER_T, int, QMPI_Ibarrier_t, MPI_Comm comm, MPI_Request* request) \
    F(464, MPI_IBCAST_T, int, QMPI_Ibcast_t, void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm, MPI_Request* request) \
    F(465, MPI_IBCAST_C_T, int, QMPI_Ibcast_c_t, void* buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm, MPI_Request* request) \
    F(466, MPI_IBSEND_T, int, QMPI_Ibsend_t, const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(467, MPI_IBSEND_C_T, int, QMPI_Ibsend_c_t, const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(468, MPI_IEXSCAN_T, int, QMPI_Iexscan_t, const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request) \
    F(469, MPI_IEXSCAN_C_T, int, QMPI_Iexscan_c_t, const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request) \
    F(470, MPI_IGATHER_T, int, QMPI_Igather_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request* request) \
    F(471, MPI_IGATHER_C_T, int, QMPI_Igather_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request* request) \
    F(472, MPI_IGATHERV_T, int, QMPI_Igatherv_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts, const int* displs, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request* request) \
    F(473, MPI_IGATHERV_C_T, int, QMPI_Igatherv_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* displs, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request* request) \
    F(474, MPI_IMPROBE_T, int, QMPI_Improbe_t, int source, int tag, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status) \
    F(476, MPI_IMRECV_T, int, QMPI_Imrecv_t, void* buf, int count, MPI_Datatype datatype, MPI_Message* message, MPI_Request* request) \
    F(477, MPI_IMRECV_C_T, int, QMPI_Imrecv_c_t, void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Message* message, MPI_Request* request) \
    F(478, MPI_INEIGHBOR_ALLGATHER_T, int, QMPI_Ineighbor_allgather_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(479, MPI_INEIGHBOR_ALLGATHER_C_T, int, QMPI_Ineighbor_allgather_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(480, MPI_INEIGHBOR_ALLGATHERV_T, int, QMPI_Ineighbor_allgatherv_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts, const int* displs, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(481, MPI_INEIGHBOR_ALLGATHERV_C_T, int, QMPI_Ineighbor_allgatherv_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* displs, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(482, MPI_INEIGHBOR_ALLTOALL_T, int, QMPI_Ineighbor_alltoall_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(483, MPI_INEIGHBOR_ALLTOALL_C_T, int, QMPI_Ineighbor_alltoall_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(484, MPI_INEIGHBOR_ALLTOALLV_T, int, QMPI_Ineighbor_alltoallv_t, const void* sendbuf, const int* sendcounts, const int* sdispls, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts, const int* rdispls, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(485, MPI_INEIGHBOR_ALLTOALLV_C_T, int, QMPI_Ineighbor_alltoallv_c_t, const void* sendbuf, const MPI_Count* sendcounts, const MPI_Aint* sdispls, MPI_Datatype sendtype, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* rdispls, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) \
    F(486, MPI_INEIGHBOR_ALLTOALLW_T, int, QMPI_Ineighbor_alltoallw_t, const void* sendbuf, const int* sendcounts, const MPI_Aint* sdispls, const MPI_Datatype* sendtypes, void* recvbuf, const int* recvcounts, const MPI_Aint* rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm, MPI_Request* request) \
    F(487, MPI_INEIGHBOR_ALLTOALLW_C_T, int, QMPI_Ineighbor_alltoallw_c_t, const void* sendbuf, const MPI_Count* sendcounts, const MPI_Aint* sdispls, const MPI_Datatype* sendtypes, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm, MPI_Request* request) \
    F(488, MPI_INFO_C2F_T, int, QMPI_Info_c2f_t, MPI_Info info) \
    F(490, MPI_INFO_CREATE_T, int, QMPI_Info_create_t, MPI_Info* info) \
    F(492, MPI_INFO_CREATE_ENV_T, int, QMPI_Info_create_env_t, int argc, char** argv, MPI_Info* info) \
    F(494, MPI_INFO_DELETE_T, int, QMPI_Info_delete_t, MPI_Info info, const char* key) \
    F(496, MPI_INFO_DUP_T, int, QMPI_Info_dup_t, MPI_Info info, MPI_Info* newinfo) \
    F(498, MPI_INFO_F2C_T, MPI_Info, QMPI_Info_f2c_t, int info) \
    F(500, MPI_INFO_FREE_T, int, QMPI_Info_free_t, MPI_Info* info) \
    F(502, MPI_INFO_FROMINT_T, MPI_Info, QMPI_Info_fromint_t, int info) \
    F(504, MPI_INFO_GET_T, int, QMPI_Info_get_t, MPI_Info info, const char* key, int valuelen, char* value, int* flag) \
    F(506, MPI_INFO_GET_NKEYS_T, int, QMPI_Info_get_nkeys_t, MPI_Info info, int* nkeys) \
    F(508, MPI_INFO_GET_NTHKEY_T, int, QMPI_Info_get_nthkey_t, MPI_Info info, int n, char* key) \
    F(510, MPI_INFO_GET_STRING_T, int, QMPI_Info_get_string_t, MPI_Info info, const char* key, int* buflen, char* value, int* flag) \
    F(512, MPI_INFO_GET_VALUELEN_T, int, QMPI_Info_get_valuelen_t, MPI_Info info, const char* key, int* valuelen, int* flag) \
    F(514, MPI_INFO_SET_T, int, QMPI_Info_set_t, MPI_Info info, const char* key, const char* value) \
    F(516, MPI_INFO_TOINT_T, int, QMPI_Info_toint_t, MPI_Info info) \
    F(518, MPI_INIT_T, int, QMPI_Init_t, int* argc, char*** argv) \
    F(520, MPI_INIT_THREAD_T, int, QMPI_Init_thread_t, int* argc, char** argv, int required, int* provided) \
    F(522, MPI_INITIALIZED_T, int, QMPI_Initialized_t, int* flag) \
    F(524, MPI_INTERCOMM_CREATE_T, int, QMPI_Intercomm_create_t, MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader, int tag, MPI_Comm* newintercomm) \
    F(526, MPI_INTERCOMM_CREATE_FROM_GROUPS_T, int, QMPI_Intercomm_create_from_groups_t, MPI_Group local_group, int local_leader, MPI_Group remote_group, int remote_leader, const char* stringtag, MPI_Info info, MPI_Errhandler errhandler, MPI_Comm* newintercomm) \
    F(528, MPI_INTERCOMM_MERGE_T, int, QMPI_Intercomm_merge_t, MPI_Comm intercomm, int high, MPI_Comm* newintracomm) \
    F(530, MPI_IPROBE_T, int, QMPI_Iprobe_t, int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status) \
    F(532, MPI_IRECV_T, int, QMPI_Irecv_t, void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Request* request) \
    F(533, MPI_IRECV_C_T, int, QMPI_Irecv_c_t, void* buf, MPI_Count count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Request* request) \
    F(534, MPI_IREDUCE_T, int, QMPI_Ireduce_t, const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, int root, MPI_Comm comm, MPI_Request* request) \
    F(535, MPI_IREDUCE_C_T, int, QMPI_Ireduce_c_t, const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, int root, MPI_Comm comm, MPI_Request* request) \
    F(536, MPI_IREDUCE_SCATTER_T, int, QMPI_Ireduce_scatter_t, const void* sendbuf, void* recvbuf, const int* recvcounts, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request) \
    F(537, MPI_IREDUCE_SCATTER_C_T, int, QMPI_Ireduce_scatter_c_t, const void* sendbuf, void* recvbuf, const MPI_Count* recvcounts, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request) \
    F(538, MPI_IREDUCE_SCATTER_BLOCK_T, int, QMPI_Ireduce_scatter_block_t, const void* sendbuf, void* recvbuf, int recvcount, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request) \
    F(539, MPI_IREDUCE_SCATTER_BLOCK_C_T, int, QMPI_Ireduce_scatter_block_c_t, const void* sendbuf, void* recvbuf, MPI_Count recvcount, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request) \
    F(540, MPI_IRSEND_T, int, QMPI_Irsend_t, const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(541, MPI_IRSEND_C_T, int, QMPI_Irsend_c_t, const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(542, MPI_IS_THREAD_MAIN_T, int, QMPI_Is_thread_main_t, int* flag) \
    F(544, MPI_ISCAN_T, int, QMPI_Iscan_t, const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request) \
    F(545, MPI_ISCAN_C_T, int, QMPI_Iscan_c_t, const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request) \
    F(546, MPI_ISCATTER_T, int, QMPI_Iscatter_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request* request) \
    F(547, MPI_ISCATTER_C_T, int, QMPI_Iscatter_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request* request) \
    F(548, MPI_ISCATTERV_T, int, QMPI_Iscatterv_t, const void* sendbuf, const int* sendcounts, const int* displs, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request* request) \
    F(549, MPI_ISCATTERV_C_T, int, QMPI_Iscatterv_c_t, const void* sendbuf, const MPI_Count* sendcounts, const MPI_Aint* displs, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request* request) \
    F(550, MPI_ISEND_T, int, QMPI_Isend_t, const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(551, MPI_ISEND_C_T, int, QMPI_Isend_c_t, const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(552, MPI_ISENDRECV_T, int, QMPI_Isendrecv_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag, void* recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm, MPI_Request* request) \
    F(553, MPI_ISENDRECV_C_T, int, QMPI_Isendrecv_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest, int sendtag, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm, MPI_Request* request) \
    F(554, MPI_ISENDRECV_REPLACE_T, int, QMPI_Isendrecv_replace_t, void* buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source, int recvtag, MPI_Comm comm, MPI_Request* request) \
    F(555, MPI_ISENDRECV_REPLACE_C_T, int, QMPI_Isendrecv_replace_c_t, void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag, int source, int recvtag, MPI_Comm comm, MPI_Request* request) \
    F(556, MPI_ISSEND_T, int, QMPI_Issend_t, const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(557, MPI_ISSEND_C_T, int, QMPI_Issend_c_t, const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(558, MPI_KEYVAL_CREATE_T, int, QMPI_Keyval_create_t, MPI_Copy_function* copy_fn, MPI_Delete_function* delete_fn, int* keyval, void* extra_state) \
    F(560, MPI_KEYVAL_FREE_T, int, QMPI_Keyval_free_t, int* keyval) \
    F(562, MPI_LOOKUP_NAME_T, int, QMPI_Lookup_name_t, const char* service_name, MPI_Info info, char* port_name) \
    F(564, MPI_MESSAGE_C2F_T, int, QMPI_Message_c2f_t, MPI_Message message) \
    F(566, MPI_MESSAGE_F2C_T, MPI_Message, QMPI_Message_f2c_t, int message) \
    F(568, MPI_MESSAGE_FROMINT_T, MPI_Message, QMPI_Message_fromint_t, int message) \
    F(570, MPI_MESSAGE_TOINT_T, int, QMPI_Message_toint_t, MPI_Message message) \
    F(572, MPI_MPROBE_T, int, QMPI_Mprobe_t, int source, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) \
    F(574, MPI_MRECV_T, int, QMPI_Mrecv_t, void* buf, int count, MPI_Datatype datatype, MPI_Message* message, MPI_Status* status) \
    F(575, MPI_MRECV_C_T, int, QMPI_Mrecv_c_t, void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Message* message, MPI_Status* status) \
    F(576, MPI_NEIGHBOR_ALLGATHER_T, int, QMPI_Neighbor_allgather_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm) \
    F(577, MPI_NEIGHBOR_ALLGATHER_C_T, int, QMPI_Neighbor_allgather_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm) \
    F(578, MPI_NEIGHBOR_ALLGATHER_INIT_T, int, QMPI_Neighbor_allgather_init_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(579, MPI_NEIGHBOR_ALLGATHER_INIT_C_T, int, QMPI_Neighbor_allgather_init_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(580, MPI_NEIGHBOR_ALLGATHERV_T, int, QMPI_Neighbor_allgatherv_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts, const int* displs, MPI_Datatype recvtype, MPI_Comm comm) \
    F(581, MPI_NEIGHBOR_ALLGATHERV_C_T, int, QMPI_Neighbor_allgatherv_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* displs, MPI_Datatype recvtype, MPI_Comm comm) \
    F(582, MPI_NEIGHBOR_ALLGATHERV_INIT_T, int, QMPI_Neighbor_allgatherv_init_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts, const int* displs, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(583, MPI_NEIGHBOR_ALLGATHERV_INIT_C_T, int, QMPI_Neighbor_allgatherv_init_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* displs, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(584, MPI_NEIGHBOR_ALLTOALL_T, int, QMPI_Neighbor_alltoall_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm) \
    F(585, MPI_NEIGHBOR_ALLTOALL_C_T, int, QMPI_Neighbor_alltoall_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm) \
    F(586, MPI_NEIGHBOR_ALLTOALL_INIT_T, int, QMPI_Neighbor_alltoall_init_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(587, MPI_NEIGHBOR_ALLTOALL_INIT_C_T, int, QMPI_Neighbor_alltoall_init_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(588, MPI_NEIGHBOR_ALLTOALLV_T, int, QMPI_Neighbor_alltoallv_t, const void* sendbuf, const int* sendcounts, const int* sdispls, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts, const int* rdispls, MPI_Datatype recvtype, MPI_Comm comm) \
    F(589, MPI_NEIGHBOR_ALLTOALLV_C_T, int, QMPI_Neighbor_alltoallv_c_t, const void* sendbuf, const MPI_Count* sendcounts, const MPI_Aint* sdispls, MPI_Datatype sendtype, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* rdispls, MPI_Datatype recvtype, MPI_Comm comm) \
    F(590, MPI_NEIGHBOR_ALLTOALLV_INIT_T, int, QMPI_Neighbor_alltoallv_init_t, const void* sendbuf, const int* sendcounts, const int* sdispls, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts, const int* rdispls, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(591, MPI_NEIGHBOR_ALLTOALLV_INIT_C_T, int, QMPI_Neighbor_alltoallv_init_c_t, const void* sendbuf, const MPI_Count* sendcounts, const MPI_Aint* sdispls, MPI_Datatype sendtype, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* rdispls, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(592, MPI_NEIGHBOR_ALLTOALLW_T, int, QMPI_Neighbor_alltoallw_t, const void* sendbuf, const int* sendcounts, const MPI_Aint* sdispls, const MPI_Datatype* sendtypes, void* recvbuf, const int* recvcounts, const MPI_Aint* rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm) \
    F(593, MPI_NEIGHBOR_ALLTOALLW_C_T, int, QMPI_Neighbor_alltoallw_c_t, const void* sendbuf, const MPI_Count* sendcounts, const MPI_Aint* sdispls, const MPI_Datatype* sendtypes, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm) \
    F(594, MPI_NEIGHBOR_ALLTOALLW_INIT_T, int, QMPI_Neighbor_alltoallw_init_t, const void* sendbuf, const int* sendcounts, const MPI_Aint* sdispls, const MPI_Datatype* sendtypes, void* recvbuf, const int* recvcounts, const MPI_Aint* rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(595, MPI_NEIGHBOR_ALLTOALLW_INIT_C_T, int, QMPI_Neighbor_alltoallw_init_c_t, const void* sendbuf, const MPI_Count* sendcounts, const MPI_Aint* sdispls, const MPI_Datatype* sendtypes, void* recvbuf, const MPI_Count* recvcounts, const MPI_Aint* rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(596, MPI_OP_C2F_T, int, QMPI_Op_c2f_t, MPI_Op op) \
    F(598, MPI_OP_COMMUTATIVE_T, int, QMPI_Op_commutative_t, MPI_Op op, int* commute) \
    F(600, MPI_OP_CREATE_T, int, QMPI_Op_create_t, MPI_User_function* user_fn, int commute, MPI_Op* op) \
    F(602, MPI_OP_CREATE_C_T, int, QMPI_Op_create_c_t, MPI_User_function_c* user_fn, int commute, MPI_Op* op) \
    F(604, MPI_OP_F2C_T, MPI_Op, QMPI_Op_f2c_t, int op) \
    F(606, MPI_OP_FREE_T, int, QMPI_Op_free_t, MPI_Op* op) \
    F(608, MPI_OP_FROMINT_T, MPI_Op, QMPI_Op_fromint_t, int op) \
    F(610, MPI_OP_TOINT_T, int, QMPI_Op_toint_t, MPI_Op op) \
    F(612, MPI_OPEN_PORT_T, int, QMPI_Open_port_t, MPI_Info info, char* port_name) \
    F(614, MPI_PACK_T, int, QMPI_Pack_t, const void* inbuf, int incount, MPI_Datatype datatype, void* outbuf, int outsize, int* position, MPI_Comm comm) \
    F(615, MPI_PACK_C_T, int, QMPI_Pack_c_t, const void* inbuf, MPI_Count incount, MPI_Datatype datatype, void* outbuf, MPI_Count outsize, MPI_Count* position, MPI_Comm comm) \
    F(616, MPI_PACK_EXTERNAL_T, int, QMPI_Pack_external_t, const char* datarep, const void* inbuf, int incount, MPI_Datatype datatype, void* outbuf, MPI_Aint outsize, MPI_Aint* position) \
    F(617, MPI_PACK_EXTERNAL_C_T, int, QMPI_Pack_external_c_t, const char* datarep, const void* inbuf, MPI_Count incount, MPI_Datatype datatype, void* outbuf, MPI_Count outsize, MPI_Count* position) \
    F(618, MPI_PACK_EXTERNAL_SIZE_T, int, QMPI_Pack_external_size_t, const char* datarep, int incount, MPI_Datatype datatype, MPI_Aint* size) \
    F(619, MPI_PACK_EXTERNAL_SIZE_C_T, int, QMPI_Pack_external_size_c_t, const char* datarep, MPI_Count incount, MPI_Datatype datatype, MPI_Count* size) \
    F(620, MPI_PACK_SIZE_T, int, QMPI_Pack_size_t, int incount, MPI_Datatype datatype, MPI_Comm comm, int* size) \
    F(621, MPI_PACK_SIZE_C_T, int, QMPI_Pack_size_c_t, MPI_Count incount, MPI_Datatype datatype, MPI_Comm comm, MPI_Count* size) \
    F(622, MPI_PARRIVED_T, int, QMPI_Parrived_t, MPI_Request request, int partition, int* flag) \
    F(624, MPI_PCONTROL_T, int, QMPI_Pcontrol_t, int level, ...) \
    F(626, MPI_PREADY_T, int, QMPI_Pready_t, int partition, MPI_Request request) \
    F(628, MPI_PREADY_LIST_T, int, QMPI_Pready_list_t, int length, int* array_of_partitions, MPI_Request request) \
    F(630, MPI_PREADY_RANGE_T, int, QMPI_Pready_range_t, int partition_low, int partition_high, MPI_Request request) \
    F(632, MPI_PRECV_INIT_T, int, QMPI_Precv_init_t, void* buf, int partitions, MPI_Count count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(634, MPI_PROBE_T, int, QMPI_Probe_t, int source, int tag, MPI_Comm comm, MPI_Status* status) \
    F(636, MPI_PSEND_INIT_T, int, QMPI_Psend_init_t, void* buf, int partitions, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(638, MPI_PUBLISH_NAME_T, int, QMPI_Publish_name_t, const char* service_name, MPI_Info info, const char* port_name) \
    F(640, MPI_PUT_T, int, QMPI_Put_t, const void* origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win) \
    F(641, MPI_PUT_C_T, int, QMPI_Put_c_t, const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win) \
    F(642, MPI_QUERY_THREAD_T, int, QMPI_Query_thread_t, int* provided) \
    F(644, MPI_RACCUMULATE_T, int, QMPI_Raccumulate_t, const void* origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request* request) \
    F(645, MPI_RACCUMULATE_C_T, int, QMPI_Raccumulate_c_t, const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request* request) \
    F(646, MPI_RECV_T, int, QMPI_Recv_t, void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Status* status) \
    F(647, MPI_RECV_C_T, int, QMPI_Recv_c_t, void* buf, MPI_Count count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Status* status) \
    F(648, MPI_RECV_INIT_T, int, QMPI_Recv_init_t, void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Request* request) \
    F(649, MPI_RECV_INIT_C_T, int, QMPI_Recv_init_c_t, void* buf, MPI_Count count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Request* request) \
    F(650, MPI_REDUCE_T, int, QMPI_Reduce_t, const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, int root, MPI_Comm comm) \
    F(651, MPI_REDUCE_C_T, int, QMPI_Reduce_c_t, const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, int root, MPI_Comm comm) \
    F(652, MPI_REDUCE_INIT_T, int, QMPI_Reduce_init_t, const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, int root, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(653, MPI_REDUCE_INIT_C_T, int, QMPI_Reduce_init_c_t, const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, int root, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(654, MPI_REDUCE_LOCAL_T, int, QMPI_Reduce_local_t, const void* inbuf, void* inoutbuf, int count, MPI_Datatype datatype, MPI_Op op) \
    F(655, MPI_REDUCE_LOCAL_C_T, int, QMPI_Reduce_local_c_t, const void* inbuf, void* inoutbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op) \
    F(656, MPI_REDUCE_SCATTER_T, int, QMPI_Reduce_scatter_t, const void* sendbuf, void* recvbuf, const int* recvcounts, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) \
    F(657, MPI_REDUCE_SCATTER_C_T, int, QMPI_Reduce_scatter_c_t, const void* sendbuf, void* recvbuf, const MPI_Count* recvcounts, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) \
    F(658, MPI_REDUCE_SCATTER_BLOCK_T, int, QMPI_Reduce_scatter_block_t, const void* sendbuf, void* recvbuf, int recvcount, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) \
    F(659, MPI_REDUCE_SCATTER_BLOCK_C_T, int, QMPI_Reduce_scatter_block_c_t, const void* sendbuf, void* recvbuf, MPI_Count recvcount, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) \
    F(660, MPI_REDUCE_SCATTER_BLOCK_INIT_T, int, QMPI_Reduce_scatter_block_init_t, const void* sendbuf, void* recvbuf, int recvcount, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(661, MPI_REDUCE_SCATTER_BLOCK_INIT_C_T, int, QMPI_Reduce_scatter_block_init_c_t, const void* sendbuf, void* recvbuf, MPI_Count recvcount, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(662, MPI_REDUCE_SCATTER_INIT_T, int, QMPI_Reduce_scatter_init_t, const void* sendbuf, void* recvbuf, const int* recvcounts, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(663, MPI_REDUCE_SCATTER_INIT_C_T, int, QMPI_Reduce_scatter_init_c_t, const void* sendbuf, void* recvbuf, const MPI_Count* recvcounts, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(664, MPI_REGISTER_DATAREP_T, int, QMPI_Register_datarep_t, const char* datarep, MPI_Datarep_conversion_function* read_conversion_fn, MPI_Datarep_conversion_function* write_conversion_fn, MPI_Datarep_extent_function* dtype_file_extent_fn, void* extra_state) \
    F(666, MPI_REGISTER_DATAREP_C_T, int, QMPI_Register_datarep_c_t, const char* datarep, MPI_Datarep_conversion_function_c* read_conversion_fn, MPI_Datarep_conversion_function_c* write_conversion_fn, MPI_Datarep_extent_function* dtype_file_extent_fn, void* extra_state) \
    F(668, MPI_REMOVE_ERROR_CLASS_T, int, QMPI_Remove_error_class_t, int errorclass) \
    F(670, MPI_REMOVE_ERROR_CODE_T, int, QMPI_Remove_error_code_t, int errorcode) \
    F(672, MPI_REMOVE_ERROR_STRING_T, int, QMPI_Remove_error_string_t, int errorcode) \
    F(674, MPI_REQUEST_C2F_T, int, QMPI_Request_c2f_t, MPI_Request request) \
    F(676, MPI_REQUEST_F2C_T, MPI_Request, QMPI_Request_f2c_t, int request) \
    F(678, MPI_REQUEST_FREE_T, int, QMPI_Request_free_t, MPI_Request* request) \
    F(680, MPI_REQUEST_FROMINT_T, MPI_Request, QMPI_Request_fromint_t, int request) \
    F(682, MPI_REQUEST_GET_STATUS_T, int, QMPI_Request_get_status_t, MPI_Request request, int* flag, MPI_Status* status) \
    F(684, MPI_REQUEST_GET_STATUS_ALL_T, int, QMPI_Request_get_status_all_t, int count, const MPI_Request* array_of_requests, int* flag, MPI_Status* array_of_statuses) \
    F(686, MPI_REQUEST_GET_STATUS_ANY_T, int, QMPI_Request_get_status_any_t, int count, const MPI_Request* array_of_requests, int* index, int* flag, MPI_Status* status) \
    F(688, MPI_REQUEST_GET_STATUS_SOME_T, int, QMPI_Request_get_status_some_t, int incount, const MPI_Request* array_of_requests, int* outcount, int* array_of_indices, MPI_Status* array_of_statuses) \
    F(690, MPI_REQUEST_TOINT_T, int, QMPI_Request_toint_t, MPI_Request request) \
    F(692, MPI_RGET_T, int, QMPI_Rget_t, void* origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win, MPI_Request* request) \
    F(693, MPI_RGET_C_T, int, QMPI_Rget_c_t, void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win, MPI_Request* request) \
    F(694, MPI_RGET_ACCUMULATE_T, int, QMPI_Rget_accumulate_t, const void* origin_addr, int origin_count, MPI_Datatype origin_datatype, void* result_addr, int result_count, MPI_Datatype result_datatype, int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request* request) \
    F(695, MPI_RGET_ACCUMULATE_C_T, int, QMPI_Rget_accumulate_c_t, const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, void* result_addr, MPI_Count result_count, MPI_Datatype result_datatype, int target_rank, MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request* request) \
    F(696, MPI_RPUT_T, int, QMPI_Rput_t, const void* origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win, MPI_Request* request) \
    F(697, MPI_RPUT_C_T, int, QMPI_Rput_c_t, const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win, MPI_Request* request) \
    F(698, MPI_RSEND_T, int, QMPI_Rsend_t, const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) \
    F(699, MPI_RSEND_C_T, int, QMPI_Rsend_c_t, const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) \
    F(700, MPI_RSEND_INIT_T, int, QMPI_Rsend_init_t, const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(701, MPI_RSEND_INIT_C_T, int, QMPI_Rsend_init_c_t, const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(702, MPI_SCAN_T, int, QMPI_Scan_t, const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) \
    F(703, MPI_SCAN_C_T, int, QMPI_Scan_c_t, const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) \
    F(704, MPI_SCAN_INIT_T, int, QMPI_Scan_init_t, const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(705, MPI_SCAN_INIT_C_T, int, QMPI_Scan_init_c_t, const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(706, MPI_SCATTER_T, int, QMPI_Scatter_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) \
    F(707, MPI_SCATTER_C_T, int, QMPI_Scatter_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) \
    F(708, MPI_SCATTER_INIT_T, int, QMPI_Scatter_init_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(709, MPI_SCATTER_INIT_C_T, int, QMPI_Scatter_init_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(710, MPI_SCATTERV_T, int, QMPI_Scatterv_t, const void* sendbuf, const int* sendcounts, const int* displs, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) \
    F(711, MPI_SCATTERV_C_T, int, QMPI_Scatterv_c_t, const void* sendbuf, const MPI_Count* sendcounts, const MPI_Aint* displs, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) \
    F(712, MPI_SCATTERV_INIT_T, int, QMPI_Scatterv_init_t, const void* sendbuf, const int* sendcounts, const int* displs, MPI_Datatype sendtype, void* recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(713, MPI_SCATTERV_INIT_C_T, int, QMPI_Scatterv_init_c_t, const void* sendbuf, const MPI_Count* sendcounts, const MPI_Aint* displs, MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info, MPI_Request* request) \
    F(714, MPI_SEND_T, int, QMPI_Send_t, const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) \
    F(715, MPI_SEND_C_T, int, QMPI_Send_c_t, const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) \
    F(716, MPI_SEND_INIT_T, int, QMPI_Send_init_t, const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(717, MPI_SEND_INIT_C_T, int, QMPI_Send_init_c_t, const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(718, MPI_SENDRECV_T, int, QMPI_Sendrecv_t, const void* sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag, void* recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm, MPI_Status* status) \
    F(719, MPI_SENDRECV_C_T, int, QMPI_Sendrecv_c_t, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest, int sendtag, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm, MPI_Status* status) \
    F(720, MPI_SENDRECV_REPLACE_T, int, QMPI_Sendrecv_replace_t, void* buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source, int recvtag, MPI_Comm comm, MPI_Status* status) \
    F(721, MPI_SENDRECV_REPLACE_C_T, int, QMPI_Sendrecv_replace_c_t, void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag, int source, int recvtag, MPI_Comm comm, MPI_Status* status) \
    F(722, MPI_SESSION_ATTACH_BUFFER_T, int, QMPI_Session_attach_buffer_t, MPI_Session session, void* buffer, int size) \
    F(723, MPI_SESSION_ATTACH_BUFFER_C_T, int, QMPI_Session_attach_buffer_c_t, MPI_Session session, void* buffer, MPI_Count size) \
    F(724, MPI_SESSION_C2F_T, int, QMPI_Session_c2f_t, MPI_Session session) \
    F(726, MPI_SESSION_CALL_ERRHANDLER_T, int, QMPI_Session_call_errhandler_t, MPI_Session session, int errorcode) \
    F(728, MPI_SESSION_CREATE_ERRHANDLER_T, int, QMPI_Session_create_errhandler_t, MPI_Session_errhandler_function* session_errhandler_fn, MPI_Errhandler* errhandler) \
    F(730, MPI_SESSION_DETACH_BUFFER_T, int, QMPI_Session_detach_buffer_t, MPI_Session session, void* buffer_addr, int* size) \
    F(731, MPI_SESSION_DETACH_BUFFER_C_T, int, QMPI_Session_detach_buffer_c_t, MPI_Session session, void* buffer_addr, MPI_Count* size) \
    F(732, MPI_SESSION_F2C_T, MPI_Session, QMPI_Session_f2c_t, int session) \
    F(734, MPI_SESSION_FINALIZE_T, int, QMPI_Session_finalize_t, MPI_Session* session) \
    F(736, MPI_SESSION_FLUSH_BUFFER_T, int, QMPI_Session_flush_buffer_t, MPI_Session session) \
    F(738, MPI_SESSION_FROMINT_T, MPI_Session, QMPI_Session_fromint_t, int session) \
    F(740, MPI_SESSION_GET_ERRHANDLER_T, int, QMPI_Session_get_errhandler_t, MPI_Session session, MPI_Errhandler* errhandler) \
    F(742, MPI_SESSION_GET_INFO_T, int, QMPI_Session_get_info_t, MPI_Session session, MPI_Info* info_used) \
    F(744, MPI_SESSION_GET_NTH_PSET_T, int, QMPI_Session_get_nth_pset_t, MPI_Session session, MPI_Info info, int n, int* pset_len, char* pset_name) \
    F(746, MPI_SESSION_GET_NUM_PSETS_T, int, QMPI_Session_get_num_psets_t, MPI_Session session, MPI_Info info, int* npset_names) \
    F(748, MPI_SESSION_GET_PSET_INFO_T, int, QMPI_Session_get_pset_info_t, MPI_Session session, const char* pset_name, MPI_Info* info) \
    F(750, MPI_SESSION_IFLUSH_BUFFER_T, int, QMPI_Session_iflush_buffer_t, MPI_Session session, MPI_Request* request) \
    F(752, MPI_SESSION_INIT_T, int, QMPI_Session_init_t, MPI_Info info, MPI_Errhandler errhandler, MPI_Session* session) \
    F(754, MPI_SESSION_SET_ERRHANDLER_T, int, QMPI_Session_set_errhandler_t, MPI_Session session, MPI_Errhandler errhandler) \
    F(756, MPI_SESSION_TOINT_T, int, QMPI_Session_toint_t, MPI_Session session) \
    F(758, MPI_SSEND_T, int, QMPI_Ssend_t, const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) \
    F(759, MPI_SSEND_C_T, int, QMPI_Ssend_c_t, const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) \
    F(760, MPI_SSEND_INIT_T, int, QMPI_Ssend_init_t, const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(761, MPI_SSEND_INIT_C_T, int, QMPI_Ssend_init_c_t, const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request* request) \
    F(762, MPI_START_T, int, QMPI_Start_t, MPI_Request* request) \
    F(764, MPI_STARTALL_T, int, QMPI_Startall_t, int count, MPI_Request* array_of_requests) \
    F(766, MPI_STATUS_C2F_T, int, QMPI_Status_c2f_t, const MPI_Status* c_status, MPI_Fint* f_status) \
    F(768, MPI_STATUS_C2F08_T, int, QMPI_Status_c2f08_t, const MPI_Status* c_status, MPI_F08_status* f08_status) \
    F(770, MPI_STATUS_F082C_T, int, QMPI_Status_f082c_t, const MPI_F08_status* f08_status, MPI_Status* c_status) \
    F(772, MPI_STATUS_F082F_T, int, QMPI_Status_f082f_t, const MPI_F08_status* f08_status, MPI_Fint* f_status) \
    F(774, MPI_STATUS_F2C_T, int, QMPI_Status_f2c_t, const MPI_Fint* f_status, MPI_Status* c_status) \
    F(776, MPI_STATUS_F2F08_T, int, QMPI_Status_f2f08_t, const MPI_Fint* f_status, MPI_F08_status* f08_status) \
    F(778, MPI_STATUS_GET_ERROR_T, int, QMPI_Status_get_error_t, const MPI_Status* status, int* err) \
    F(780, MPI_STATUS_GET_SOURCE_T, int, QMPI_Status_get_source_t, const MPI_Status* status, int* source) \
    F(782, MPI_STATUS_GET_TAG_T, int, QMPI_Status_get_tag_t, const MPI_Status* status, int* tag) \
    F(784, MPI_STATUS_SET_CANCELLED_T, int, QMPI_Status_set_cancelled_t, MPI_Status* status, int flag) \
    F(786, MPI_STATUS_SET_ELEMENTS_T, int, QMPI_Status_set_elements_t, MPI_Status* status, MPI_Datatype datatype, int count) \
    F(787, MPI_STATUS_SET_ELEMENTS_C_T, int, QMPI_Status_set_elements_c_t, MPI_Status* status, MPI_Datatype datatype, MPI_Count count) \
    F(788, MPI_STATUS_SET_ELEMENTS_X_T, int, QMPI_Status_set_elements_x_t, MPI_Status* status, MPI_Datatype datatype, MPI_Count count) \
    F(790, MPI_STATUS_SET_ERROR_T, int, QMPI_Status_set_error_t, MPI_Status* status, int err) \
    F(792, MPI_STATUS_SET_SOURCE_T, int, QMPI_Status_set_source_t, MPI_Status* status, int source) \
    F(794, MPI_STATUS_SET_TAG_T, int, QMPI_Status_set_tag_t, MPI_Status* status, int tag) \
    F(796, MPI_T_CATEGORY_CHANGED_T, int, QMPI_T_category_changed_t, int* update_number) \
    F(798, MPI_T_CATEGORY_GET_CATEGORIES_T, int, QMPI_T_category_get_categories_t, int cat_index, int len, int* indices) \
    F(800, MPI_T_CATEGORY_GET_CVARS_T, int, QMPI_T_category_get_cvars_t, int cat_index, int len, int* indices) \
    F(802, MPI_T_CATEGORY_GET_EVENTS_T, int, QMPI_T_category_get_events_t, int cat_index, int len, int* indices) \
    F(804, MPI_T_CATEGORY_GET_INDEX_T, int, QMPI_T_category_get_index_t, const char* name, int* cat_index) \
    F(806, MPI_T_CATEGORY_GET_INFO_T, int, QMPI_T_category_get_info_t, int cat_index, char* name, int* name_len, char* desc, int* desc_len, int* num_cvars, int* num_pvars, int* num_categories) \
    F(808, MPI_T_CATEGORY_GET_NUM_T, int, QMPI_T_category_get_num_t, int* num_cat) \
    F(810, MPI_T_CATEGORY_GET_NUM_EVENTS_T, int, QMPI_T_category_get_num_events_t, int cat_index, int* num_events) \
    F(812, MPI_T_CATEGORY_GET_PVARS_T, int, QMPI_T_category_get_pvars_t, int cat_index, int len, int* indices) \
    F(814, MPI_T_CVAR_GET_INDEX_T, int, QMPI_T_cvar_get_index_t, const char* name, int* cvar_index) \
    F(816, MPI_T_CVAR_GET_INFO_T, int, QMPI_T_cvar_get_info_t, int cvar_index, char* name, int* name_len, int* verbosity, MPI_Datatype* datatype, MPI_T_enum* enumtype, char* desc, int* desc_len, int* bind, int* scope) \
    F(818, MPI_T_CVAR_GET_NUM_T, int, QMPI_T_cvar_get_num_t, int* num_cvar) \
    F(820, MPI_T_CVAR_HANDLE_ALLOC_T, int, QMPI_T_cvar_handle_alloc_t, int cvar_index, void* obj_handle, MPI_T_cvar_handle* handle, int* count) \
    F(822, MPI_T_CVAR_HANDLE_FREE_T, int, QMPI_T_cvar_handle_free_t, MPI_T_cvar_handle* handle) \
    F(824, MPI_T_CVAR_READ_T, int, QMPI_T_cvar_read_t, MPI_T_cvar_handle handle, void* buf) \
    F(826, MPI_T_CVAR_WRITE_T, int, QMPI_T_cvar_write_t, MPI_T_cvar_handle handle, const void* buf) \
    F(828, MPI_T_ENUM_GET_INFO_T, int, QMPI_T_enum_get_info_t, MPI_T_enum enumtype, int* num, char* name, int* name_len) \
    F(830, MPI_T_ENUM_GET_ITEM_T, int, QMPI_T_enum_get_item_t, MPI_T_enum enumtype, int index, int* value, char* name, int* name_len) \
    F(832, MPI_T_EVENT_CALLBACK_GET_INFO_T, int, QMPI_T_event_callback_get_info_t, MPI_T_event_registration event_registration, MPI_T_cb_safety cb_safety, MPI_Info* info_used) \
    F(834, MPI_T_EVENT_CALLBACK_SET_INFO_T, int, QMPI_T_event_callback_set_info_t, MPI_T_event_registration event_registration, MPI_T_cb_safety cb_safety, MPI_Info info) \
    F(836, MPI_T_EVENT_COPY_T, int, QMPI_T_event_copy_t, MPI_T_event_instance event_instance, void* buffer) \
    F(838, MPI_T_EVENT_GET_INDEX_T, int, QMPI_T_event_get_index_t, const char* name, int* event_index) \
    F(840, MPI_T_EVENT_GET_INFO_T, int, QMPI_T_event_get_info_t, int event_index, char* name, int* name_len, int* verbosity, MPI_Datatype* array_of_datatypes, MPI_Aint* array_of_displacements, int* num_elements, MPI_T_enum* enumtype, MPI_Info* info, char* desc, int* desc_len, int* bind) \
    F(842, MPI_T_EVENT_GET_NUM_T, int, QMPI_T_event_get_num_t, int* num_events) \
    F(844, MPI_T_EVENT_GET_SOURCE_T, int, QMPI_T_event_get_source_t, MPI_T_event_instance event_instance, int* source_index) \
    F(846, MPI_T_EVENT_GET_TIMESTAMP_T, int, QMPI_T_event_get_timestamp_t, MPI_T_event_instance event_instance, MPI_Count* event_timestamp) \
    F(848, MPI_T_EVENT_HANDLE_ALLOC_T, int, QMPI_T_event_handle_alloc_t, int event_index, void* obj_handle, MPI_Info info, MPI_T_event_registration* event_registration) \
    F(850, MPI_T_EVENT_HANDLE_FREE_T, int, QMPI_T_event_handle_free_t, MPI_T_event_registration event_registration, void* user_data, MPI_T_event_free_cb_function* free_cb_function) \
    F(852, MPI_T_EVENT_HANDLE_GET_INFO_T, int, QMPI_T_event_handle_get_info_t, MPI_T_event_registration event_registration, MPI_Info* info_used) \
    F(854, MPI_T_EVENT_HANDLE_SET_INFO_T, int, QMPI_T_event_handle_set_info_t, MPI_T_event_registration event_registration, MPI_Info info) \
    F(856, MPI_T_EVENT_READ_T, int, QMPI_T_event_read_t, MPI_T_event_instance event_instance, int element_index, void* buffer) \
    F(858, MPI_T_EVENT_REGISTER_CALLBACK_T, int, QMPI_T_event_register_callback_t, MPI_T_event_registration event_registration, MPI_T_cb_safety cb_safety, MPI_Info info, void* user_data, MPI_T_event_cb_function* event_cb_function) \
    F(860, MPI_T_EVENT_SET_DROPPED_HANDLER_T, int, QMPI_T_event_set_dropped_handler_t, MPI_T_event_registration event_registration, MPI_T_event_dropped_cb_function* dropped_cb_function) \
    F(862, MPI_T_FINALIZE_T, int, QMPI_T_finalize_t) \
    F(864, MPI_T_INIT_THREAD_T, int, QMPI_T_init_thread_t, int required, int* provided) \
    F(866, MPI_T_PVAR_GET_INDEX_T, int, QMPI_T_pvar_get_index_t, const char* name, int var_class, int* pvar_index) \
    F(868, MPI_T_PVAR_GET_INFO_T, int, QMPI_T_pvar_get_info_t, int pvar_index, char* name, int* name_len, int* verbosity, int* var_class, MPI_Datatype* datatype, MPI_T_enum* enumtype, char* desc, int* desc_len, int* bind, int* readonly, int* continuous, int* atomic) \
    F(870, MPI_T_PVAR_GET_NUM_T, int, QMPI_T_pvar_get_num_t, int* num_pvar) \
    F(872, MPI_T_PVAR_HANDLE_ALLOC_T, int, QMPI_T_pvar_handle_alloc_t, MPI_T_pvar_session pe_session, int pvar_index, void* obj_handle, MPI_T_pvar_handle* handle, int* count) \
    F(874, MPI_T_PVAR_HANDLE_FREE_T, int, QMPI_T_pvar_handle_free_t, MPI_T_pvar_session pe_session, MPI_T_pvar_handle* handle) \
    F(876, MPI_T_PVAR_READ_T, int, QMPI_T_pvar_read_t, MPI_T_pvar_session pe_session, MPI_T_pvar_handle handle, void* buf) \
    F(878, MPI_T_PVAR_READRESET_T, int, QMPI_T_pvar_readreset_t, MPI_T_pvar_session pe_session, MPI_T_pvar_handle handle, void* buf) \
    F(880, MPI_T_PVAR_RESET_T, int, QMPI_T_pvar_reset_t, MPI_T_pvar_session pe_session, MPI_T_pvar_handle handle) \
    F(882, MPI_T_PVAR_SESSION_CREATE_T, int, QMPI_T_pvar_session_create_t, MPI_T_pvar_session* pe_session) \
    F(884, MPI_T_PVAR_SESSION_FREE_T, int, QMPI_T_pvar_session_free_t, MPI_T_pvar_session* pe_session) \
    F(886, MPI_T_PVAR_START_T, int, QMPI_T_pvar_start_t, MPI_T_pvar_session pe_session, MPI_T_pvar_handle handle) \
    F(888, MPI_T_PVAR_STOP_T, int, QMPI_T_pvar_stop_t, MPI_T_pvar_session pe_session, MPI_T_pvar_handle handle) \
    F(890, MPI_T_PVAR_WRITE_T, int, QMPI_T_pvar_write_t, MPI_T_pvar_session pe_session, MPI_T_pvar_handle handle, const void* buf) \
    F(892, MPI_T_SOURCE_GET_INFO_T, int, QMPI_T_source_get_info_t, int source_index, char* name, int* name_len, char* desc, int* desc_len, MPI_T_source_order* ordering, MPI_Count* ticks_per_second, MPI_Count* max_ticks, MPI_Info* info) \
    F(894, MPI_T_SOURCE_GET_NUM_T, int, QMPI_T_source_get_num_t, int* num_sources) \
    F(896, MPI_T_SOURCE_GET_TIMESTAMP_T, int, QMPI_T_source_get_timestamp_t, int source_index, MPI_Count* timestamp) \
    F(898, MPI_TEST_T, int, QMPI_Test_t, MPI_Request* request, int* flag, MPI_Status* status) \
    F(900, MPI_TEST_CANCELLED_T, int, QMPI_Test_cancelled_t, const MPI_Status* status, int* flag) \
    F(902, MPI_TESTALL_T, int, QMPI_Testall_t, int count, MPI_Request* array_of_requests, int* flag, MPI_Status* array_of_statuses) \
    F(904, MPI_TESTANY_T, int, QMPI_Testany_t, int count, MPI_Request* array_of_requests, int* index, int* flag, MPI_Status* status) \
    F(906, MPI_TESTSOME_T, int, QMPI_Testsome_t, int incount, MPI_Request* array_of_requests, int* outcount, int* array_of_indices, MPI_Status* array_of_statuses) \
    F(908, MPI_TOPO_TEST_T, int, QMPI_Topo_test_t, MPI_Comm comm, int* status) \
    F(910, MPI_TYPE_C2F_T, int, QMPI_Type_c2f_t, MPI_Datatype datatype) \
    F(912, MPI_TYPE_COMMIT_T, int, QMPI_Type_commit_t, MPI_Datatype* datatype) \
    F(914, MPI_TYPE_CONTIGUOUS_T, int, QMPI_Type_contiguous_t, int count, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(915, MPI_TYPE_CONTIGUOUS_C_T, int, QMPI_Type_contiguous_c_t, MPI_Count count, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(916, MPI_TYPE_CREATE_DARRAY_T, int, QMPI_Type_create_darray_t, int size, int rank, int ndims, const int* array_of_gsizes, const int* array_of_distribs, const int* array_of_dargs, const int* array_of_psizes, int order, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(917, MPI_TYPE_CREATE_DARRAY_C_T, int, QMPI_Type_create_darray_c_t, int size, int rank, int ndims, const MPI_Count* array_of_gsizes, const int* array_of_distribs, const int* array_of_dargs, const int* array_of_psizes, int order, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(918, MPI_TYPE_CREATE_F90_COMPLEX_T, int, QMPI_Type_create_f90_complex_t, int p, int r, MPI_Datatype* newtype) \
    F(920, MPI_TYPE_CREATE_F90_INTEGER_T, int, QMPI_Type_create_f90_integer_t, int r, MPI_Datatype* newtype) \
    F(922, MPI_TYPE_CREATE_F90_REAL_T, int, QMPI_Type_create_f90_real_t, int p, int r, MPI_Datatype* newtype) \
    F(924, MPI_TYPE_CREATE_HINDEXED_T, int, QMPI_Type_create_hindexed_t, int count, const int* array_of_blocklengths, const MPI_Aint* array_of_displacements, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(925, MPI_TYPE_CREATE_HINDEXED_C_T, int, QMPI_Type_create_hindexed_c_t, MPI_Count count, const MPI_Count* array_of_blocklengths, const MPI_Count* array_of_displacements, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(926, MPI_TYPE_CREATE_HINDEXED_BLOCK_T, int, QMPI_Type_create_hindexed_block_t, int count, int blocklength, const MPI_Aint* array_of_displacements, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(927, MPI_TYPE_CREATE_HINDEXED_BLOCK_C_T, int, QMPI_Type_create_hindexed_block_c_t, MPI_Count count, MPI_Count blocklength, const MPI_Count* array_of_displacements, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(928, MPI_TYPE_CREATE_HVECTOR_T, int, QMPI_Type_create_hvector_t, int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(929, MPI_TYPE_CREATE_HVECTOR_C_T, int, QMPI_Type_create_hvector_c_t, MPI_Count count, MPI_Count blocklength, MPI_Count stride, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(930, MPI_TYPE_CREATE_INDEXED_BLOCK_T, int, QMPI_Type_create_indexed_block_t, int count, int blocklength, const int* array_of_displacements, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(931, MPI_TYPE_CREATE_INDEXED_BLOCK_C_T, int, QMPI_Type_create_indexed_block_c_t, MPI_Count count, MPI_Count blocklength, const MPI_Count* array_of_displacements, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(932, MPI_TYPE_CREATE_KEYVAL_T, int, QMPI_Type_create_keyval_t, MPI_Type_copy_attr_function* type_copy_attr_fn, MPI_Type_delete_attr_function* type_delete_attr_fn, int* type_keyval, void* extra_state) \
    F(934, MPI_TYPE_CREATE_RESIZED_T, int, QMPI_Type_create_resized_t, MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent, MPI_Datatype* newtype) \
    F(935, MPI_TYPE_CREATE_RESIZED_C_T, int, QMPI_Type_create_resized_c_t, MPI_Datatype oldtype, MPI_Count lb, MPI_Count extent, MPI_Datatype* newtype) \
    F(936, MPI_TYPE_CREATE_STRUCT_T, int, QMPI_Type_create_struct_t, int count, const int* array_of_blocklengths, const MPI_Aint* array_of_displacements, const MPI_Datatype* array_of_types, MPI_Datatype* newtype) \
    F(937, MPI_TYPE_CREATE_STRUCT_C_T, int, QMPI_Type_create_struct_c_t, MPI_Count count, const MPI_Count* array_of_blocklengths, const MPI_Count* array_of_displacements, const MPI_Datatype* array_of_types, MPI_Datatype* newtype) \
    F(938, MPI_TYPE_CREATE_SUBARRAY_T, int, QMPI_Type_create_subarray_t, int ndims, const int* array_of_sizes, const int* array_of_subsizes, const int* array_of_starts, int order, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(939, MPI_TYPE_CREATE_SUBARRAY_C_T, int, QMPI_Type_create_subarray_c_t, int ndims, const MPI_Count* array_of_sizes, const MPI_Count* array_of_subsizes, const MPI_Count* array_of_starts, int order, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(940, MPI_TYPE_DELETE_ATTR_T, int, QMPI_Type_delete_attr_t, MPI_Datatype datatype, int type_keyval) \
    F(942, MPI_TYPE_DUP_T, int, QMPI_Type_dup_t, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(944, MPI_TYPE_F2C_T, MPI_Datatype, QMPI_Type_f2c_t, int datatype) \
    F(946, MPI_TYPE_FREE_T, int, QMPI_Type_free_t, MPI_Datatype* datatype) \
    F(948, MPI_TYPE_FREE_KEYVAL_T, int, QMPI_Type_free_keyval_t, int* type_keyval) \
    F(950, MPI_TYPE_FROMINT_T, MPI_Datatype, QMPI_Type_fromint_t, int datatype) \
    F(952, MPI_TYPE_GET_ATTR_T, int, QMPI_Type_get_attr_t, MPI_Datatype datatype, int type_keyval, void* attribute_val, int* flag) \
    F(954, MPI_TYPE_GET_CONTENTS_T, int, QMPI_Type_get_contents_t, MPI_Datatype datatype, int max_integers, int max_addresses, int max_datatypes, int* array_of_integers, MPI_Aint* array_of_addresses, MPI_Datatype* array_of_datatypes) \
    F(956, MPI_TYPE_GET_CONTENTS_C_T, int, QMPI_Type_get_contents_c_t, MPI_Datatype datatype, MPI_Count max_integers, MPI_Count max_addresses, MPI_Count max_large_counts, MPI_Count max_datatypes, int* array_of_integers, MPI_Aint* array_of_addresses, MPI_Count* array_of_large_counts, MPI_Datatype* array_of_datatypes) \
    F(958, MPI_TYPE_GET_ENVELOPE_T, int, QMPI_Type_get_envelope_t, MPI_Datatype datatype, int* num_integers, int* num_addresses, int* num_datatypes, int* combiner) \
    F(960, MPI_TYPE_GET_ENVELOPE_C_T, int, QMPI_Type_get_envelope_c_t, MPI_Datatype datatype, MPI_Count* num_integers, MPI_Count* num_addresses, MPI_Count* num_large_counts, MPI_Count* num_datatypes, int* combiner) \
    F(962, MPI_TYPE_GET_EXTENT_T, int, QMPI_Type_get_extent_t, MPI_Datatype datatype, MPI_Aint* lb, MPI_Aint* extent) \
    F(963, MPI_TYPE_GET_EXTENT_C_T, int, QMPI_Type_get_extent_c_t, MPI_Datatype datatype, MPI_Count* lb, MPI_Count* extent) \
    F(964, MPI_TYPE_GET_EXTENT_X_T, int, QMPI_Type_get_extent_x_t, MPI_Datatype datatype, MPI_Count* lb, MPI_Count* extent) \
    F(966, MPI_TYPE_GET_NAME_T, int, QMPI_Type_get_name_t, MPI_Datatype datatype, char* type_name, int* resultlen) \
    F(968, MPI_TYPE_GET_TRUE_EXTENT_T, int, QMPI_Type_get_true_extent_t, MPI_Datatype datatype, MPI_Aint* true_lb, MPI_Aint* true_extent) \
    F(969, MPI_TYPE_GET_TRUE_EXTENT_C_T, int, QMPI_Type_get_true_extent_c_t, MPI_Datatype datatype, MPI_Count* true_lb, MPI_Count* true_extent) \
    F(970, MPI_TYPE_GET_TRUE_EXTENT_X_T, int, QMPI_Type_get_true_extent_x_t, MPI_Datatype datatype, MPI_Count* true_lb, MPI_Count* true_extent) \
    F(972, MPI_TYPE_GET_VALUE_INDEX_T, int, QMPI_Type_get_value_index_t, MPI_Datatype value_type, MPI_Datatype index_type, MPI_Datatype* pair_type) \
    F(974, MPI_TYPE_INDEXED_T, int, QMPI_Type_indexed_t, int count, const int* array_of_blocklengths, const int* array_of_displacements, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(975, MPI_TYPE_INDEXED_C_T, int, QMPI_Type_indexed_c_t, MPI_Count count, const MPI_Count* array_of_blocklengths, const MPI_Count* array_of_displacements, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(976, MPI_TYPE_MATCH_SIZE_T, int, QMPI_Type_match_size_t, int typeclass, int size, MPI_Datatype* datatype) \
    F(978, MPI_TYPE_SET_ATTR_T, int, QMPI_Type_set_attr_t, MPI_Datatype datatype, int type_keyval, void* attribute_val) \
    F(980, MPI_TYPE_SET_NAME_T, int, QMPI_Type_set_name_t, MPI_Datatype datatype, const char* type_name) \
    F(982, MPI_TYPE_SIZE_T, int, QMPI_Type_size_t, MPI_Datatype datatype, int* size) \
    F(983, MPI_TYPE_SIZE_C_T, int, QMPI_Type_size_c_t, MPI_Datatype datatype, MPI_Count* size) \
    F(984, MPI_TYPE_SIZE_X_T, int, QMPI_Type_size_x_t, MPI_Datatype datatype, MPI_Count* size) \
    F(986, MPI_TYPE_TOINT_T, int, QMPI_Type_toint_t, MPI_Datatype datatype) \
    F(988, MPI_TYPE_VECTOR_T, int, QMPI_Type_vector_t, int count, int blocklength, int stride, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(989, MPI_TYPE_VECTOR_C_T, int, QMPI_Type_vector_c_t, MPI_Count count, MPI_Count blocklength, MPI_Count stride, MPI_Datatype oldtype, MPI_Datatype* newtype) \
    F(990, MPI_UNPACK_T, int, QMPI_Unpack_t, const void* inbuf, int insize, int* position, void* outbuf, int outcount, MPI_Datatype datatype, MPI_Comm comm) \
    F(991, MPI_UNPACK_C_T, int, QMPI_Unpack_c_t, const void* inbuf, MPI_Count insize, MPI_Count* position, void* outbuf, MPI_Count outcount, MPI_Datatype datatype, MPI_Comm comm) \
    F(992, MPI_UNPACK_EXTERNAL_T, int, QMPI_Unpack_external_t, const char* datarep, const void* inbuf, MPI_Aint insize, MPI_Aint* position, void* outbuf, int outcount, MPI_Datatype datatype) \
    F(993, MPI_UNPACK_EXTERNAL_C_T, int, QMPI_Unpack_external_c_t, const char* datarep, const void* inbuf, MPI_Count insize, MPI_Count* position, void* outbuf, MPI_Count outcount, MPI_Datatype datatype) \
    F(994, MPI_UNPUBLISH_NAME_T, int, QMPI_Unpublish_name_t, const char* service_name, MPI_Info info, const char* port_name) \
    F(996, MPI_WAIT_T, int, QMPI_Wait_t, MPI_Request* request, MPI_Status* status) \
    F(998, MPI_WAITALL_T, int, QMPI_Waitall_t, int count, MPI_Request* array_of_requests, MPI_Status* array_of_statuses) \
    F(1000, MPI_WAITANY_T, int, QMPI_Waitany_t, int count, MPI_Request* array_of_requests, int* index, MPI_Status* status) \
    F(1002, MPI_WAITSOME_T, int, QMPI_Waitsome_t, int incount, MPI_Request* array_of_requests, int* outcount, int* array_of_indices, MPI_Status* array_of_statuses) \
    F(1004, MPI_WIN_ALLOCATE_T, int, QMPI_Win_allocate_t, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void* baseptr, MPI_Win* win) \
    F(1005, MPI_WIN_ALLOCATE_C_T, int, QMPI_Win_allocate_c_t, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, void* baseptr, MPI_Win* win) \
    F(1006, MPI_WIN_ALLOCATE_SHARED_T, int, QMPI_Win_allocate_shared_t, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void* baseptr, MPI_Win* win) \
    F(1007, MPI_WIN_ALLOCATE_SHARED_C_T, int, QMPI_Win_allocate_shared_c_t, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, void* baseptr, MPI_Win* win) \
    F(1008, MPI_WIN_ATTACH_T, int, QMPI_Win_attach_t, MPI_Win win, void* base, MPI_Aint size) \
    F(1010, MPI_WIN_C2F_T, int, QMPI_Win_c2f_t, MPI_Win win) \
    F(1012, MPI_WIN_CALL_ERRHANDLER_T, int, QMPI_Win_call_errhandler_t, MPI_Win win, int errorcode) \
    F(1014, MPI_WIN_COMPLETE_T, int, QMPI_Win_complete_t, MPI_Win win) \
    F(1016, MPI_WIN_CREATE_T, int, QMPI_Win_create_t, void* base, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, MPI_Win* win) \
    F(1017, MPI_WIN_CREATE_C_T, int, QMPI_Win_create_c_t, void* base, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, MPI_Win* win) \
    F(1018, MPI_WIN_CREATE_DYNAMIC_T, int, QMPI_Win_create_dynamic_t, MPI_Info info, MPI_Comm comm, MPI_Win* win) \
    F(1020, MPI_WIN_CREATE_ERRHANDLER_T, int, QMPI_Win_create_errhandler_t, MPI_Win_errhandler_function* win_errhandler_fn, MPI_Errhandler* errhandler) \
    F(1022, MPI_WIN_CREATE_KEYVAL_T, int, QMPI_Win_create_keyval_t, MPI_Win_copy_attr_function* win_copy_attr_fn, MPI_Win_delete_attr_function* win_delete_attr_fn, int* win_keyval, void* extra_state) \
    F(1024, MPI_WIN_DELETE_ATTR_T, int, QMPI_Win_delete_attr_t, MPI_Win win, int win_keyval) \
    F(1026, MPI_WIN_DETACH_T, int, QMPI_Win_detach_t, MPI_Win win, const void* base) \
    F(1028, MPI_WIN_F2C_T, MPI_Win, QMPI_Win_f2c_t, int win) \
    F(1030, MPI_WIN_FENCE_T, int, QMPI_Win_fence_t, int assert, MPI_Win win) \
    F(1032, MPI_WIN_FLUSH_T, int, QMPI_Win_flush_t, int rank, MPI_Win win) \
    F(1034, MPI_WIN_FLUSH_ALL_T, int, QMPI_Win_flush_all_t, MPI_Win win) \
    F(1036, MPI_WIN_FLUSH_LOCAL_T, int, QMPI_Win_flush_local_t, int rank, MPI_Win win) \
    F(1038, MPI_WIN_FLUSH_LOCAL_ALL_T, int, QMPI_Win_flush_local_all_t, MPI_Win win) \
    F(1040, MPI_WIN_FREE_T, int, QMPI_Win_free_t, MPI_Win* win) \
    F(1042, MPI_WIN_FREE_KEYVAL_T, int, QMPI_Win_free_keyval_t, int* win_keyval) \
    F(1044, MPI_WIN_FROMINT_T, MPI_Win, QMPI_Win_fromint_t, int win) \
    F(1046, MPI_WIN_GET_ATTR_T, int, QMPI_Win_get_attr_t, MPI_Win win, int win_keyval, void* attribute_val, int* flag) \
    F(1048, MPI_WIN_GET_ERRHANDLER_T, int, QMPI_Win_get_errhandler_t, MPI_Win win, MPI_Errhandler* errhandler) \
    F(1050, MPI_WIN_GET_GROUP_T, int, QMPI_Win_get_group_t, MPI_Win win, MPI_Group* group) \
    F(1052, MPI_WIN_GET_INFO_T, int, QMPI_Win_get_info_t, MPI_Win win, MPI_Info* info_used) \
    F(1054, MPI_WIN_GET_NAME_T, int, QMPI_Win_get_name_t, MPI_Win win, char* win_name, int* resultlen) \
    F(1056, MPI_WIN_LOCK_T, int, QMPI_Win_lock_t, int lock_type, int rank, int assert, MPI_Win win) \
    F(1058, MPI_WIN_LOCK_ALL_T, int, QMPI_Win_lock_all_t, int assert, MPI_Win win) \
    F(1060, MPI_WIN_POST_T, int, QMPI_Win_post_t, MPI_Group group, int assert, MPI_Win win) \
    F(1062, MPI_WIN_SET_ATTR_T, int, QMPI_Win_set_attr_t, MPI_Win win, int win_keyval, void* attribute_val) \
    F(1064, MPI_WIN_SET_ERRHANDLER_T, int, QMPI_Win_set_errhandler_t, MPI_Win win, MPI_Errhandler errhandler) \
    F(1066, MPI_WIN_SET_INFO_T, int, QMPI_Win_set_info_t, MPI_Win win, MPI_Info info) \
    F(1068, MPI_WIN_SET_NAME_T, int, QMPI_Win_set_name_t, MPI_Win win, const char* win_name) \
    F(1070, MPI_WIN_SHARED_QUERY_T, int, QMPI_Win_shared_query_t, MPI_Win win, int rank, MPI_Aint* size, int* disp_unit, void* baseptr) \
    F(1071, MPI_WIN_SHARED_QUERY_C_T, int, QMPI_Win_shared_query_c_t, MPI_Win win, int rank, MPI_Aint* size, MPI_Aint* disp_unit, void* baseptr) \
    F(1072, MPI_WIN_START_T, int, QMPI_Win_start_t, MPI_Group group, int assert, MPI_Win win) \
    F(1074, MPI_WIN_SYNC_T, int, QMPI_Win_sync_t, MPI_Win win) \
    F(1076, MPI_WIN_TEST_T, int, QMPI_Win_test_t, MPI_Win win, int* flag) \
    F(1078, MPI_WIN_TOINT_T, int, QMPI_Win_toint_t, MPI_Win win) \
    F(1080, MPI_WIN_UNLOCK_T, int, QMPI_Win_unlock_t, int rank, MPI_Win win) \
    F(1082, MPI_WIN_UNLOCK_ALL_T, int, QMPI_Win_unlock_all_t, MPI_Win win) \
    F(1084, MPI_WIN_WAIT_T, int, QMPI_Win_wait_t, MPI_Win win) \
    F(1086, MPI_WTICK_T, double, QMPI_Wtick_t) \
    F(1088, MPI_WTIME_T, double, QMPI_Wtime_t) \

/* END TABLE */

/* These numbers lie above MPICH's, so QMPI knows them for its own. */
#define QMPI_DRAFT_NUMBER_(number, constant, ...) constant = 0x10000 + number,
enum QMPI_Functions_enum { QMPI_DRAFT_FUNCTIONS_(QMPI_DRAFT_NUMBER_) MPI_LAST_FUNC_T };

#define QMPI_DRAFT_TYPE_(number, constant, returns, type, ...) typedef returns(type)(QMPI_Context, int, ##__VA_ARGS__);
QMPI_DRAFT_FUNCTIONS_(QMPI_DRAFT_TYPE_)

#if MPI_VERSION < 4
#undef MPI_User_function_c
#undef MPI_Datarep_conversion_function_c
#undef MPI_Session
#undef MPI_Session_errhandler_function
#undef MPI_F08_status
#undef MPI_T_event_registration
#undef MPI_T_event_instance
#undef MPI_T_event_cb_function
#undef MPI_T_event_free_cb_function
#undef MPI_T_event_dropped_cb_function
#undef MPI_T_cb_safety
#undef MPI_T_source_order
#endif

int QMPI_Register_tool_name(const char *tool_name, void (*init_function_ptr)(int tool_id));
int QMPI_Register_tool_storage(int tool_id, void *tool_storage);
int QMPI_Register_function(int tool_id, enum QMPI_Functions_enum function_enum, void (*function_ptr)(void));
int QMPI_Get_function(int tool_id, enum QMPI_Functions_enum function_enum, void (**function_ptr)(void),
                      int *next_tool_id);
int QMPI_Get_tool_storage(QMPI_Context context, int tool_id, void **storage);
int QMPI_Get_calling_address(QMPI_Context context, void **address);

#ifdef __cplusplus
}
#endif
#endif
#endif
