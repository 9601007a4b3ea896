# QMPI::headers   for tools and annotated programs, which link to nothing
# QMPI::qmpi      for a program that is to be intercepted without LD_PRELOAD
get_filename_component(QMPI_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(QMPI_FORTRAN_MODULE_SOURCE "${QMPI_PREFIX}/include/qmpi.f90")

if(NOT TARGET QMPI::headers)
  add_library(QMPI::headers INTERFACE IMPORTED)
  set_target_properties(QMPI::headers PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${QMPI_PREFIX}/include"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")

  # Our exports satisfy every MPI reference, so --as-needed would drop the MPI.
  add_library(QMPI::qmpi SHARED IMPORTED)
  set_target_properties(QMPI::qmpi PROPERTIES
    IMPORTED_LOCATION "${QMPI_PREFIX}/lib/libqmpi.so"
    IMPORTED_SONAME libqmpi.so
    INTERFACE_LINK_LIBRARIES QMPI::headers
    INTERFACE_LINK_OPTIONS "LINKER:--no-as-needed")
endif()
