#!/usr/bin/env bash
# Runs an example under several tools, on the MPI on PATH or else on PyPI's MPICH, and prints the summary.
# `qmpi` is on PATH.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
if ! command -v mpicc >/dev/null || ! command -v mpiexec >/dev/null; then
    if [ ! -x "$root/target/demo-mpi/bin/mpiexec" ]; then
        echo "There is no MPI on PATH: installing PyPI's mpich into target/demo-mpi"
        python3 -m venv "$root/target/demo-mpi"
        "$root/target/demo-mpi/bin/pip" install --quiet mpich
    fi
    PATH=$root/target/demo-mpi/bin:$PATH
    export MPICH_CC=cc
fi
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

mkdir -p "$root/target/demo"
cd "$root/target/demo"
rm -rf qmpi-results
mpicc -g -O2 "$(qmpi config --cflags)" "$root/examples-c/programs/heat.c" -o heat -ldl
(set -x && qmpi run -t profile -t matrix -t trace -t check -t watchdog -- timeout 120 mpiexec -n 2 ./heat)
qmpi report --format html -o report.html
echo "The run is in target/demo, and its page is target/demo/report.html"
