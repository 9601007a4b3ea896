#!/usr/bin/env bash
# Installs what the tests lack, saying what. `setup.sh all` adds the four MPIs of `make test-all` under target/mpis;
# `setup.sh bench` installs only what the benchmarks need.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(mpich libmpich-dev openmpi-bin libopenmpi-dev gfortran g++ eztrace lammps lammps-examples)
if [ "${1:-}" != bench ]; then
    packages+=(libclang-dev libunwind-dev otf2-tools libotf2-trace-dev hpcc quantum-espresso quantum-espresso-data
        chromium valgrind cmake pkg-config iproute2 tcl git)
fi
if ! command -v dpkg-query >/dev/null; then
    echo "The tests need Debian or a derivative, for these packages: ${packages[*]}" >&2
    exit 1
fi
missing=()
for package in "${packages[@]}"; do
    [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
done
if [ ${#missing[@]} -gt 0 ]; then
    echo "Installing Debian packages: ${missing[*]}"
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
fi
[ "${1:-}" != bench ] || exit 0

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

mpi4py=4.1.2
from_pypi target/venv "mpi4py==$mpi4py" otf2 perfetto protobuf ruff mypy setuptools
if [ ! -d target/mpi4py-tests ]; then
    echo "Fetching mpi4py's test suite into target/mpi4py-tests"
    target/venv/bin/pip download --quiet --no-deps --no-binary mpi4py --dest target/sdist "mpi4py==$mpi4py"
    tar -xzf "target/sdist/mpi4py-$mpi4py.tar.gz" -C target/sdist
    mv "target/sdist/mpi4py-$mpi4py/test" target/mpi4py-tests
fi
# Intel's benchmarks come with its MPI, and run on any MPI of the MPICH ABI.
from_pypi target/mpis/intel impi-rt impi-devel
[ "${1:-}" = all ] || exit 0

if ! command -v micromamba >/dev/null; then
    echo "make test-all needs micromamba, for MPICH 5 and Open MPI 5 from conda-forge" >&2
    exit 1
fi
for mpi in mpich openmpi; do
    if [ ! -x "target/mpis/${mpi}5/bin/gfortran" ]; then
        echo "Installing from conda-forge into target/mpis/${mpi}5: $mpi=5.0 gfortran"
        micromamba create --yes --quiet --prefix "$PWD/target/mpis/${mpi}5" --channel conda-forge "$mpi=5.0" gfortran
    fi
done
