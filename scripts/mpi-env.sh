# source scripts/mpi-env.sh NAME
#
# Sets MPICC, MPICXX, MPIFC, MPIEXEC and MPI_LIBRARY for one of the MPIs under test, and keeps its jobs on this machine.
# NAME is mpich or openmpi (Debian's); or mpich5, abi, openmpi5, intel, mvapich or mpich-libraries, which has PETSc and h5py
# (from `scripts/setup.sh all`); or mpich-arm or openmpi-arm (from `make test-arm`).
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export UCX_TLS=self,sm FI_TCP_IFACE=lo FI_SOCKETS_IFACE=lo I_MPI_FABRICS=shm
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

mpis="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/target/mpis"
case $1 in
mpich | openmpi)
    MPICC=mpicc.$1 MPICXX=mpicxx.$1 MPIFC=mpif90.$1 launcher=mpiexec.$1 MPI_LIBDIR=/usr/lib/$(uname -m)-linux-gnu ;;
mpich-arm | openmpi-arm) source "$(dirname "${BASH_SOURCE[0]}")/arm/env.sh" "$1" ;;
mpich5 | abi | openmpi5 | intel | mvapich | mpich-libraries)
    prefix=$mpis/${1/abi/mpich5}
    MPICC=$prefix/bin/mpicc MPICXX=$prefix/bin/mpicxx MPIFC=$prefix/bin/mpif90 launcher=$prefix/bin/mpiexec
    MPI_LIBDIR=$prefix/lib
    export MPICH_CC=gcc MPICH_CXX=g++ MPICH_FC=$prefix/bin/gfortran OMPI_CC=gcc OMPI_CXX=g++ OMPI_FC=$prefix/bin/gfortran
    if [ "$1" = abi ]; then MPICC=${MPICC}_abi MPICXX=${MPICXX}_abi; fi
    MPICC+=" -Wl,-rpath,$MPI_LIBDIR" MPICXX+=" -Wl,-rpath,$MPI_LIBDIR" MPIFC+=" -Wl,-rpath,$MPI_LIBDIR"
    if [ "$1" = intel ]; then
        unset MPICH_FC
        export I_MPI_ROOT=$prefix LD_LIBRARY_PATH=$prefix/lib
    fi ;;
*)
    echo "no MPI named '$1'" >&2
    return 1 ;;
esac
if ! command -v "$launcher" >/dev/null; then
    echo "$launcher is missing: run scripts/setup.sh" >&2
    return 1
fi
case $1 in
mpich | mvapich)
    # Wheels and Intel's benchmarks ask for the MPICH ABI's usual name, which these builds do not use.
    MPI_LIBRARY=$MPI_LIBDIR/$([ "$1" = mpich ] && echo libmpich.so.12 || echo libmpi.so.0)
    export LD_LIBRARY_PATH=$mpis/alias/$1
    [ -e "$LD_LIBRARY_PATH/libmpi.so.12" ] || { mkdir -p "$LD_LIBRARY_PATH" && ln -sf "$MPI_LIBRARY" "$LD_LIBRARY_PATH/libmpi.so.12"; } ;;
mpich-arm) MPI_LIBRARY=$MPI_LIBDIR/libmpich.so.12 ;;
abi) MPI_LIBRARY=$MPI_LIBDIR/libmpi_abi.so.1 ;;
openmpi*) MPI_LIBRARY=$MPI_LIBDIR/libmpi.so.40 ;;
*) MPI_LIBRARY=$MPI_LIBDIR/libmpi.so.12 ;;
esac
export MPI4PY_LIBMPI=$MPI_LIBRARY
export MPICC MPICXX MPIFC MPI_LIBDIR MPI_LIBRARY LAUNCHER=$launcher MPIEXEC="timeout --kill-after=5 ${MPI_SECONDS:-120} $launcher"
