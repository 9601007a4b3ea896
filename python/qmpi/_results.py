"""Results for scripts and notebooks. The `qmpi` command reads them, so the figures are those of its reports."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any


class Error(Exception):
    """The results cannot be read. The text says why."""


def _is_table(node: object) -> bool:
    """Whether this is a list of records, or records of one kind by their names."""
    if isinstance(node, dict):
        return all(isinstance(row, dict) for row in node.values())
    return isinstance(node, list) and all(isinstance(row, dict) for row in node)


def _tables(node: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, child in node.items():
        if _is_table(child):
            yield prefix + key, child
        if isinstance(child, dict):
            yield from _tables(child, f"{prefix}{key}.")


class Run:
    """One run. `report` is its JSON report."""

    def __init__(self, report: dict[str, Any]) -> None:
        self.report = report

    def __repr__(self) -> str:
        return f"<qmpi.Run of {self.report['run']['program']} on {self.report['ranks']} ranks>"

    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return [name for name, _ in _tables(self.report, "")]

    def table(self, name: str) -> list[dict[str, Any]]:
        """The rows of the table with this path in the report, such as "profile.sites", as `pandas.DataFrame` takes them.

        Where the report has the rows by name, as in "profile.functions", each gets the column "name".
        """
        rows = dict(_tables(self.report, "")).get(name.strip())
        if rows is None:
            tools_own = ", ".join(table for table in self.tables() if table.count(".") == 1)
            raise KeyError(f"this run has no table {name!r}; it has {tools_own}")
        if isinstance(rows, dict):
            return [{"name": key, **row} for key, row in rows.items()]
        return [dict(row) for row in rows]


def _find_command() -> str:
    """The command that was installed with this package, in a tree or by pip, or else the one on PATH."""
    in_tree = Path(__file__).parent / "../../../../bin"
    folders = [str(in_tree), sysconfig.get_path("scripts"), sysconfig.get_path("scripts", "posix_user")]
    command = shutil.which("qmpi", path=os.pathsep.join(folders + os.get_exec_path()))
    if command is None:
        raise Error("the qmpi command is not on PATH")
    return command


def load(*folders: str | os.PathLike[str]) -> Run:
    """Reads a run, as `qmpi report` does.

    Give a run's folder, a folder of runs for the newest in it, or the parts of one run from several hosts. Without a
    folder, it is the newest run in `$QMPI_OUTPUT`, or else in `qmpi-results`.
    """
    command = [_find_command(), "report", "--format", "json", "--", *map(os.path.expanduser, folders)]
    finished = subprocess.run(command, capture_output=True, check=False)
    if finished.returncode != 0:
        raise Error(finished.stderr.decode(errors="replace").strip().removeprefix("qmpi: "))
    return Run(json.loads(finished.stdout))
