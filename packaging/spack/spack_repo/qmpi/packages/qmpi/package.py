"""QMPI for Spack 1.0 and later. `docs/clusters.md` says how to use it."""

from pathlib import Path

from spack.package import EnvironmentModifications, Executable, Prefix, Spec, depends_on, license, requires, version
from spack_repo.builtin.build_systems.cargo import CargoPackage


class Qmpi(CargoPackage):  # type: ignore[misc]
    """Runs several tools at once on an unmodified MPI program. One install serves every MPI."""

    # The checkout that holds this file.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT")
    version("main", branch="main")

    # There is no MPI here, because QMPI finds the program's own at run time.
    depends_on("c", type="build")
    depends_on("rust@1.88:", type="build")
    requires("platform=linux")
    requires("target=x86_64:", "target=aarch64:", policy="one_of", msg="QMPI runs on x86-64 and aarch64")

    build_directory = "qmpi-cli"
    build_args = ("--locked",)

    def install(self, spec: Spec, prefix: Prefix) -> None:
        Executable(str(Path(self.stage.source_path, "qmpi-cli/out/bin/qmpi")))("install", "--prefix", prefix)

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        env.prepend_path("PYTHONPATH", self.prefix.share.qmpi.python)
