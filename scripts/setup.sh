#!/usr/bin/env bash
# setup.sh PART...: installs what the parts lack, saying what.
#
#   test      what `make test` needs, which is the default. Root on Debian gets Debian's MPIs and programs. Anyone who
#             lacks those gets two MPIs from conda-forge under target/mpis.
#   portable  the compilers and the old C library for `make dist`
#   arm       those, an emulator, and MPIs for aarch64
#   bench     what the benchmarks need
#   all       what `make test-all` needs: Slurm, more MPIs, other Pythons and conda's builder too
set -euo pipefail
cd "$(dirname "$0")/.."

parts=" ${*:-test} "
parts=${parts/ all / all test arm }
parts=${parts/ arm / arm portable }
wants() { [[ $parts = *" $1 "* ]]; }

packages=()
if wants test || wants bench || wants arm; then packages+=(mpich libmpich-dev openmpi-bin libopenmpi-dev gfortran g++); fi
if wants test || wants bench; then packages+=(eztrace lammps lammps-examples libpetsc-real-dev pkg-config chromium); fi
if { wants test || wants bench; } && ! command -v npm >/dev/null; then packages+=(npm); fi
if wants test; then
    packages+=(tmux libclang-dev libunwind-dev otf2-tools libotf2-trace-dev hpcc quantum-espresso quantum-espresso-data
        valgrind cmake python3-h5py-mpi iproute2 tcl git python3-venv)
fi
if wants portable; then
    other=$([ "$(uname -m)" = aarch64 ] && echo x86-64:amd64 || echo aarch64:arm64)
    packages+=(python3-venv qemu-user "gcc-${other%:*}-linux-gnu" "libc6-dev-${other#*:}-cross")
fi
if wants arm; then packages+=(g++-aarch64-linux-gnu gfortran-aarch64-linux-gnu); fi
if wants all; then packages+=(slurmctld slurmd slurm-client munge); fi
missing=()
for package in "${packages[@]}"; do
    [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
done
if [ ${#missing[@]} -gt 0 ] && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    echo "Installing Debian packages: ${missing[*]}"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
    missing=()
fi
if [ ${#missing[@]} -gt 0 ] && [ "$parts" != " test " ]; then
    echo "This needs Debian or a derivative, with these packages, which only root can install: ${missing[*]}" >&2
    exit 1
fi

# Installs packages from conda-forge into target/FOLDER, unless they are there.
from_conda() {
    local folder=target/$1
    shift
    [ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "Put micromamba on PATH, which is one file and needs no root, to get $* from conda-forge" >&2
        exit 1
    fi
    echo "Installing from conda-forge into $folder: $*"
    micromamba create --yes --quiet --prefix "$PWD/$folder" --channel conda-forge "$@"
    echo "$*" >"$folder/installed"
}

# Makes a Python environment with these packages, unless it is there.
from_pypi() {
    local folder=$1
    shift
    [ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ] || return 0
    echo "Installing from PyPI into $folder: $*"
    python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet "$@"
    echo "$*" >"$folder/installed"
}

if wants portable; then
    oldest_rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    # A test builds for POWER, to see the error that an unsupported processor gets.
    from_conda toolchain rust{,-std-{x86_64,aarch64,powerpc64le}-unknown-linux-gnu}="$oldest_rust" sysroot_linux-{64,aarch64}=2.28
    from_pypi target/maturin maturin
fi
if wants arm; then scripts/arm/root.sh; fi
mpi4py=4.1.2
if wants test || wants bench; then from_pypi target/venv "mpi4py==$mpi4py" duckdb otf2 perfetto protobuf ruff mypy setuptools; fi
if { wants test || wants bench; } && command -v npm >/dev/null && ! cmp -s web/package-lock.json web/node_modules/installed; then
    echo "Installing the page's test tools from npm into web/node_modules"
    npm ci --silent --prefix web
    cp web/package-lock.json web/node_modules/installed
fi
wants test || exit 0

# The tests take this file for the sign to use conda-forge's MPIs.
mkdir -p target/mpis
rm -f target/mpis/default-is-conda
if [[ " ${missing[*]} " =~ \ (libmpich-dev|mpich|libopenmpi-dev|openmpi-bin|gfortran)\  ]]; then
    touch target/mpis/default-is-conda
fi
if [ -e target/mpis/default-is-conda ] || wants all; then
    from_conda mpis/mpich5 mpich=5.0 gfortran
    from_conda mpis/openmpi5 openmpi=5.0 gfortran
fi

if [ ! -d target/mpi4py-tests ]; then
    echo "Fetching mpi4py's test suite into target/mpi4py-tests"
    target/venv/bin/pip download --quiet --no-deps --no-binary mpi4py --dest target/sdist "mpi4py==$mpi4py"
    tar -xzf "target/sdist/mpi4py-$mpi4py.tar.gz" -C target/sdist
    mv "target/sdist/mpi4py-$mpi4py/test" target/mpi4py-tests
fi
# Intel's benchmarks come with its MPI, and run on any MPI of the MPICH ABI.
from_pypi target/mpis/intel impi-rt impi-devel
wants all || exit 0
from_conda mpis/mvapich mvapich=4 gfortran
from_conda mpis/mpich-libraries 'petsc=*=*real*' 'h5py=*=mpi_mpich*' mpich
from_conda rattler-build rattler-build
for version in 3.9 3.10 3.12 3.13 3.14 3.15; do from_conda "pythons/$version" "python=$version"; done

# Debian's HPCC is for Open MPI 4, and mpi4py's wheel has no build for the standard ABI.
if [ ! -d target/mpis/mpi4py-abi ]; then
    echo "Building mpi4py for the standard ABI into target/mpis/mpi4py-abi"
    (
        source scripts/mpi-env.sh abi
        CFLAGS="-O0 -g0" target/venv/bin/pip install --quiet --no-cache-dir --target target/mpis/mpi4py-abi \
            "target/sdist/mpi4py-$mpi4py.tar.gz"
    )
fi
hpcc=$PWD/target/mpis/hpcc
if ! compgen -G "$hpcc/hpcc_*.orig.tar.gz" >/dev/null; then
    echo "Fetching Debian's source of HPCC into target/mpis/hpcc"
    mkdir -p "$hpcc/lists/partial"
    apt-cache madison hpcc | awk 'NR == 1 {sub("/", " ", $6); print "deb-src", $5, $6}' >"$hpcc/sources.list"
    apt=(apt-get -qq -o "Dir::Etc::SourceList=$hpcc/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$hpcc/lists" -o "Dir::Cache=$hpcc")
    (cd "$hpcc" && "${apt[@]}" update && "${apt[@]}" source --tar-only hpcc)
fi
for mpi in mpich mpich5 abi openmpi5 intel mvapich; do
    [ ! -x "$hpcc/$mpi/hpcc" ] || continue
    echo "Building HPCC for $mpi"
    mkdir -p "$hpcc/$mpi"
    (
        source scripts/mpi-env.sh "$mpi"
        cd "$hpcc/$mpi"
        tar -xzf ../hpcc_*.orig.tar.gz --strip-components 1
        # MPI 3 removed these two.
        find . -name '*.c' -exec sed -i 's/MPI_Address/MPI_Get_address/; s/MPI_Type_struct/MPI_Type_create_struct/' {} +
        cp hpl/setup/Make.Linux_PII_FBLAS hpl/Make.here
        make arch=here CC="$MPICC" LINKER="$MPICC" CCFLAGS='$(HPL_DEFS) -O1 -w' MPinc= MPlib= LAlib=-l:libblas.so.3 >log 2>&1 ||
            { tail log >&2 && exit 1; }
    )
done
