# The part of scripts/mpi-env.sh for mpich-arm and openmpi-arm: Debian's arm64 builds, run under qemu-aarch64 by this
# machine's own launchers. `cc`, `c++` and `qmpi` become those for aarch64. QEMU_PAGESIZE sets the size of a page.
export QEMU_LD_PREFIX=${mpis%/*}/arm/root QEMU_CPU=max,pauth-impdef=on,sve=off
export PATH=${mpis%/target/*}/scripts/arm/bin:$PATH
export NATIVE_LAUNCHER=mpiexec.${1%-arm}
launcher=mpiexec-emulated
MPI_LIBDIR=$QEMU_LD_PREFIX/usr/lib/aarch64-linux-gnu
if [ "$1" = mpich-arm ]; then
    flags="-I$QEMU_LD_PREFIX/usr/include/aarch64-linux-gnu/mpich -I$MPI_LIBDIR/fortran/gfortran-mod-15/mpich"
    libraries=-lmpich fortran_libraries=-lmpichfort
else
    flags="-I$MPI_LIBDIR/openmpi/include -I$MPI_LIBDIR/fortran/gfortran-mod-15/openmpi -L$MPI_LIBDIR/openmpi/lib -DOMPI_SKIP_MPICXX="
    libraries=-lmpi fortran_libraries="-lmpi_usempif08 -lmpi_usempi_ignore_tkr -lmpi_mpifh"
    # The emulator has no process_vm_readv.
    export OMPI_MCA_btl_vader_single_copy_mechanism=none
fi
export ARM_MPI_FLAGS="$flags $libraries" ARM_FORTRAN_LIBRARIES=$fortran_libraries
MPICC="mpi-compile cc" MPICXX="mpi-compile c++" MPIFC="mpi-compile gfortran"
