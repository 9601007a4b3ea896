! QMPI for Fortran programs. Compile this file with your own compiler; it needs no library, and where QMPI is not
! loaded every call gives QMPI_ERR_NO_TOOL. Before glibc 2.34, link with -ldl. SPDX-License-Identifier: MIT
module qmpi
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: QMPI_Control, QMPI_Control_resolve, QMPI_Control_target, QMPI_Tool_add, QMPI_Tool_get_initialized
  public :: qmpi_key_create, qmpi_key_free, qmpi_attr_set, qmpi_attr_get, qmpi_attr_delete, qmpi_incref
  public :: qmpi_key_on_complete, qmpi_strerror, qmpi_delete_fn

  integer, parameter, public :: QMPI_SUCCESS = 0, QMPI_ERR_NO_TOOL = 1, QMPI_ERR_UNHANDLED = 2, QMPI_ERR_TOO_LATE = 3, &
    QMPI_ERR_ARG = 4, QMPI_ERR_BAD_TOOL = 5, QMPI_ERR_OPTION = 6, QMPI_ERR_KEY = 7, QMPI_ERR_KIND = 8, &
    QMPI_ERR_HANDLE = 9, QMPI_ERR_LIMIT = 10, QMPI_ERR_NO_MPI = 11, QMPI_ERR_OUTPUT = 12, &
    QMPI_ERR_PENDING = 13
  integer, parameter, public :: QMPI_CONTROL_OFF = 0, QMPI_CONTROL_ON = 1, QMPI_CONTROL_FLUSH = 2, &
    QMPI_CONTROL_REGION_BEGIN = 3, QMPI_CONTROL_REGION_END = 4, QMPI_CONTROL_VALUE = 5, QMPI_CONTROL_USER = 1024
  integer, parameter, public :: QMPI_KIND_COMM = 1, QMPI_KIND_TYPE = 2, QMPI_KIND_GROUP = 3, QMPI_KIND_OP = 4, &
    QMPI_KIND_INFO = 5, QMPI_KIND_WIN = 6, QMPI_KIND_FILE = 7, QMPI_KIND_ERRHANDLER = 8, QMPI_KIND_SESSION = 9, &
    QMPI_KIND_MESSAGE = 10, QMPI_KIND_REQUEST = 11
  integer, parameter, public :: QMPI_REASON_DELETED = 1, QMPI_REASON_REPLACED = 2, QMPI_REASON_COMPLETED = 3, &
    QMPI_REASON_FREED = 4, QMPI_REASON_FINALIZED = 5, QMPI_KEY_INVALID = 0, QMPI_KEY_OP_FUNCTION = 1
  integer, parameter, public :: QMPI_OP_C = 0, QMPI_OP_C_LARGE = 1, QMPI_OP_FORTRAN = 2, QMPI_OP_FORTRAN_LARGE = 3

  type, public :: qmpi_target
    type(c_ptr) :: address = c_null_ptr
  end type

  ! What a delete callback is told. The handle is the Fortran one, or 0 for a request that has completed; source, tag
  ! and error are those of such a request's status.
  type, bind(C), public :: qmpi_deletion
    integer(c_int) :: kind, reason, handle, source, tag, error
    integer(c_intptr_t) :: value
  end type

  ! The value of QMPI_KEY_OP_FUNCTION is the address of one.
  type, bind(C), public :: qmpi_op_function
    type(c_funptr) :: function
    integer(c_int) :: form
  end type

  type, bind(C) :: named_value
    type(c_ptr) :: name
    real(c_double) :: value
  end type

  ! (tool or target, command, [string | number | name, value,] ierror)
  interface QMPI_Control
    module procedure control_plain, control_string, control_integer, control_single, control_real, control_value
  end interface
  interface QMPI_Control_target
    module procedure target_plain, target_string, target_integer, target_single, target_real, target_value
  end interface

  abstract interface
    subroutine qmpi_delete_fn(deletion, state)
      import
      type(qmpi_deletion), intent(in) :: deletion
      integer(c_intptr_t), intent(in) :: state
    end subroutine
    ! Each function that we need of the library takes at most five words, and ignores any more.
    integer(c_intptr_t) function library_function(a, b, c, d, e) bind(C)
      import
      integer(c_intptr_t), value :: a, b, c, d, e
    end function
  end interface

  interface
    type(c_funptr) function dlsym(scope, name) bind(C, name="dlsym")
      import
      type(c_ptr), value :: scope
      character(kind=c_char), intent(in) :: name(*)
    end function
  end interface

  integer, parameter :: w = c_intptr_t

contains

  integer(w) function word(address)
    type(c_ptr), intent(in) :: address
    word = transfer(address, word)
  end function

  ! Calls the library's function of that name.
  recursive integer(w) function invoke(name, words)
    character(*), intent(in) :: name
    integer(w), intent(in) :: words(:)
    type(c_funptr) :: found
    found = dlsym(c_null_ptr, name//c_null_char)
    invoke = invoke_at(found, words)
  end function

  recursive integer(w) function invoke_at(address, words)
    type(c_funptr), intent(in) :: address
    integer(w), intent(in) :: words(:)
    procedure(library_function), pointer :: function
    integer(w) :: all(5)
    invoke_at = QMPI_ERR_NO_TOOL
    if (.not. c_associated(address)) return
    all = 0
    all(:size(words)) = words
    call c_f_procpointer(address, function)
    invoke_at = function(all(1), all(2), all(3), all(4), all(5))
  end function

  ! A C function's result fills only the lower half of the word.
  subroutine give(code, ierror)
    integer(w), intent(in) :: code
    integer, intent(out), optional :: ierror
    if (present(ierror)) ierror = int(ibits(code, 0, 31))
  end subroutine

  recursive subroutine send(target, command, arg, ierror)
    type(qmpi_target), intent(in) :: target
    integer, intent(in) :: command
    type(c_ptr), intent(in) :: arg
    integer, intent(out), optional :: ierror
    type(c_funptr), pointer :: function
    call give(int(QMPI_ERR_NO_TOOL, w), ierror)
    if (.not. c_associated(target%address)) return
    call c_f_pointer(target%address, function)
    call give(invoke_at(function, [word(target%address), int(command, w), word(arg)]), ierror)
  end subroutine

  subroutine QMPI_Control_resolve(tool, target, ierror)
    character(*), intent(in) :: tool
    type(qmpi_target), intent(out), target :: target
    integer, intent(out), optional :: ierror
    character(len(tool) + 1), target :: text
    text = trim(tool)//c_null_char
    call give(invoke("QMPI_Control_resolve", [word(c_loc(text(1:1))), word(c_loc(target%address))]), ierror)
  end subroutine

  type(qmpi_target) function named(tool)
    character(*), intent(in) :: tool
    call QMPI_Control_resolve(tool, named)
  end function

  subroutine target_plain(target, command, ierror)
    type(qmpi_target), intent(in) :: target
    integer, intent(in) :: command
    integer, intent(out) :: ierror
    call send(target, command, c_null_ptr, ierror)
  end subroutine

  subroutine target_string(target, command, string, ierror)
    type(qmpi_target), intent(in) :: target
    integer, intent(in) :: command
    character(*), intent(in) :: string
    integer, intent(out) :: ierror
    character(len(string) + 1), target :: text
    text = trim(adjustl(string))//c_null_char
    call send(target, command, c_loc(text(1:1)), ierror)
  end subroutine

  subroutine target_value(target, command, name, value, ierror)
    type(qmpi_target), intent(in) :: target
    integer, intent(in) :: command
    character(*), intent(in) :: name
    real(c_double), intent(in) :: value
    integer, intent(out) :: ierror
    character(len(name) + 1), target :: text
    type(named_value), target :: both
    text = trim(adjustl(name))//c_null_char
    both = named_value(c_loc(text(1:1)), value)
    call send(target, command, c_loc(both), ierror)
  end subroutine

  ! With QMPI_CONTROL_VALUE a number is named "value"; with a tool's own command, the tool gets its address.
  subroutine target_real(target, command, number, ierror)
    type(qmpi_target), intent(in) :: target
    integer, intent(in) :: command
    real(c_double), intent(in), target :: number
    integer, intent(out) :: ierror
    if (command == QMPI_CONTROL_VALUE) then
      call target_value(target, command, "value", number, ierror)
    else
      call send(target, command, merge(c_loc(number), c_null_ptr, command >= QMPI_CONTROL_USER), ierror)
    end if
  end subroutine

  subroutine target_single(target, command, number, ierror)
    type(qmpi_target), intent(in) :: target
    integer, intent(in) :: command
    real(c_float), intent(in) :: number
    integer, intent(out) :: ierror
    call target_real(target, command, real(number, c_double), ierror)
  end subroutine

  subroutine target_integer(target, command, number, ierror)
    type(qmpi_target), intent(in) :: target
    integer, intent(in) :: command
    integer(c_int), intent(in), target :: number
    integer, intent(out) :: ierror
    if (command >= QMPI_CONTROL_USER) then
      call send(target, command, c_loc(number), ierror)
    else
      call target_real(target, command, real(number, c_double), ierror)
    end if
  end subroutine

  subroutine control_plain(tool, command, ierror)
    character(*), intent(in) :: tool
    integer, intent(in) :: command
    integer, intent(out) :: ierror
    call target_plain(named(tool), command, ierror)
  end subroutine

  subroutine control_string(tool, command, string, ierror)
    character(*), intent(in) :: tool, string
    integer, intent(in) :: command
    integer, intent(out) :: ierror
    call target_string(named(tool), command, string, ierror)
  end subroutine

  subroutine control_value(tool, command, name, value, ierror)
    character(*), intent(in) :: tool, name
    integer, intent(in) :: command
    real(c_double), intent(in) :: value
    integer, intent(out) :: ierror
    call target_value(named(tool), command, name, value, ierror)
  end subroutine

  subroutine control_real(tool, command, number, ierror)
    character(*), intent(in) :: tool
    integer, intent(in) :: command
    real(c_double), intent(in) :: number
    integer, intent(out) :: ierror
    call target_real(named(tool), command, number, ierror)
  end subroutine

  subroutine control_single(tool, command, number, ierror)
    character(*), intent(in) :: tool
    integer, intent(in) :: command
    real(c_float), intent(in) :: number
    integer, intent(out) :: ierror
    call target_single(named(tool), command, number, ierror)
  end subroutine

  subroutine control_integer(tool, command, number, ierror)
    character(*), intent(in) :: tool
    integer, intent(in) :: command
    integer(c_int), intent(in) :: number
    integer, intent(out) :: ierror
    call target_integer(named(tool), command, number, ierror)
  end subroutine

  subroutine QMPI_Tool_add(spec, ierror)
    character(*), intent(in) :: spec
    integer, intent(out), optional :: ierror
    character(len(spec) + 1), target :: text
    text = trim(spec)//c_null_char
    call give(invoke("QMPI_Tool_add", [word(c_loc(text(1:1)))]), ierror)
  end subroutine

  ! The names are blank-padded. QMPI_ERR_LIMIT if they do not all fit; count is right even then.
  subroutine QMPI_Tool_get_initialized(count, names, ierror)
    integer, intent(out) :: count
    character(*), intent(out), target, contiguous :: names(:)
    integer, intent(out), optional :: ierror
    integer(c_int), target :: found, code
    integer(w) :: ignored
    names = ""
    found = size(names)
    code = QMPI_ERR_NO_TOOL
    ignored = invoke("qmpi_tool_get_initialized_", &
      [word(c_loc(found)), word(c_loc(names)), word(c_loc(code)), int(len(names), w)])
    count = merge(0, found, code == QMPI_ERR_NO_TOOL)
    call give(int(code, w), ierror)
  end subroutine

  function qmpi_strerror(code) result(text)
    integer, intent(in) :: code
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    integer(w) :: address
    address = invoke("qmpi_strerror", [int(code, w)])
    text = "QMPI is not loaded"
    if (address == QMPI_ERR_NO_TOOL) return
    call c_f_pointer(transfer(address, c_null_ptr), letters, [256])
    text = ""
    do while (letters(len(text) + 1) /= c_null_char)
      text = text//letters(len(text) + 1)
    end do
  end function

  ! Handles are INTEGERs; with mpi_f08, pass handle%MPI_VAL. Keys are shared with C.

  subroutine qmpi_key_create(on_delete, state, key, ierror)
    procedure(qmpi_delete_fn) :: on_delete
    integer(c_intptr_t), intent(in) :: state
    integer(c_int), intent(out), target :: key
    integer, intent(out), optional :: ierror
    key = QMPI_KEY_INVALID
    call give(invoke("qmpi_fortran_key_create", [transfer(c_funloc(on_delete), state), state, word(c_loc(key))]), ierror)
  end subroutine

  ! For a key that this module made.
  subroutine qmpi_key_on_complete(key, on_complete, ierror)
    integer, intent(in) :: key
    procedure(qmpi_delete_fn) :: on_complete
    integer, intent(out), optional :: ierror
    call give(invoke("qmpi_fortran_key_on_complete", [int(key, w), transfer(c_funloc(on_complete), 0_w)]), ierror)
  end subroutine

  subroutine qmpi_key_free(key, ierror)
    integer(c_int), intent(inout), target :: key
    integer, intent(out), optional :: ierror
    call give(invoke("qmpi_key_free", [word(c_loc(key))]), ierror)
  end subroutine

  integer(w) function c_handle(kind, handle)
    integer, intent(in) :: kind, handle
    c_handle = invoke("qmpi_fortran_handle", [int(kind, w), int(handle, w)])
  end function

  ! May replace a request handle that MPI shares between operations.
  recursive subroutine qmpi_attr_set(kind, handle, key, value, ierror)
    integer, intent(in) :: kind, key
    integer :: handle
    integer(c_intptr_t), intent(in) :: value
    integer, intent(out), optional :: ierror
    integer(w), target :: after
    integer(w) :: before
    before = c_handle(kind, handle)
    after = before
    call give(invoke("qmpi_attr_set", [int(kind, w), word(c_loc(after)), int(key, w), value]), ierror)
    if (after /= before) handle = int(invoke("qmpi_fortran_request", [after]))
  end subroutine

  subroutine qmpi_attr_get(kind, handle, key, value, found, ierror)
    integer, intent(in) :: kind, handle, key
    integer(c_intptr_t), intent(inout), target :: value
    logical, intent(out) :: found
    integer, intent(out), optional :: ierror
    integer(w), target :: converted
    integer(c_int), target :: flag
    converted = c_handle(kind, handle)
    flag = 0
    call give(invoke("qmpi_attr_get", &
      [int(kind, w), word(c_loc(converted)), int(key, w), word(c_loc(value)), word(c_loc(flag))]), ierror)
    found = flag /= 0
  end subroutine

  recursive subroutine qmpi_attr_delete(kind, handle, key, ierror)
    integer, intent(in) :: kind, handle, key
    integer, intent(out), optional :: ierror
    integer(w), target :: converted
    converted = c_handle(kind, handle)
    call give(invoke("qmpi_attr_delete", [int(kind, w), word(c_loc(converted)), int(key, w)]), ierror)
  end subroutine

  subroutine qmpi_incref(kind, handle, ierror)
    integer, intent(in) :: kind, handle
    integer, intent(out), optional :: ierror
    integer(w), target :: converted
    converted = c_handle(kind, handle)
    call give(invoke("qmpi_incref", [int(kind, w), word(c_loc(converted))]), ierror)
  end subroutine
end module
