"""The package, on whichever Python runs this. `tests/cases/python.rs` gives it `qmpi` and an MPICH."""

import os
import pathlib
import subprocess
import sys
import tempfile
import unittest

import qmpi

PROGRAM = str(pathlib.Path(__file__).with_name("annotated.py"))


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=60).stdout


class WithoutTheLibrary(unittest.TestCase):
    def test_annotations_do_nothing(self):
        self.assertEqual(output_of(sys.executable, PROGRAM), "False False\n")

    def test_a_decorated_function_keeps_its_name_and_result(self):
        decorated = qmpi.region("r")(sorted)
        self.assertEqual((decorated.__name__, decorated([2, 1], reverse=True)), ("sorted", [2, 1]))

    def test_a_decorator_without_its_name_is_refused(self):
        self.assertRaisesRegex(TypeError, "must be a str", qmpi.region, sorted)

    def test_a_generator_cannot_be_decorated(self):
        self.assertRaisesRegex(TypeError, "generator", qmpi.region("r"), lambda: (yield))

    def test_a_name_is_never_cut_short(self):
        self.assertRaisesRegex(ValueError, "null character", qmpi.value, "a\0b", 1)

    def test_an_unknown_command_is_refused(self):
        for command in ["pause", 3, 2**31]:
            self.assertRaisesRegex(ValueError, "is no command", qmpi.control, "trace", command)

    def test_a_missing_run_is_an_error_that_names_it(self):
        self.assertRaisesRegex(qmpi.Error, "-nowhere", qmpi.load, "-nowhere")


class UnderTheProfile(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = pathlib.Path(folder.name)
        cls.printed = cls.watch("annotated", PROGRAM)
        cls.results = qmpi.load(cls.folder / "annotated")

    @classmethod
    def watch(cls, name, *arguments):
        return output_of("qmpi", "run", "-q", "-o", str(cls.folder / name), "--", sys.executable, *arguments)

    def barriers(self, part):
        return part["functions"].get("MPI_Barrier", {"calls": 0})["calls"]

    def test_importing_and_annotating_neither_load_nor_start_mpi(self):
        script = "import qmpi\nwith qmpi.region('r'): qmpi.value('v', 1)\nprint(open('/proc/self/maps').read())"
        mapped = self.watch("idle", "-c", script)
        self.assertIn("libqmpi.so", mapped)
        self.assertNotIn("libmpi", mapped)
        self.assertFalse(os.path.exists(self.folder / "idle") and os.listdir(self.folder / "idle"))

    def test_regions_nest_and_belong_to_their_thread(self):
        regions = self.results.report["profile"]["regions"]
        barriers = {name: self.barriers(region) for name, region in regions.items()}
        self.assertEqual(
            barriers, {"begun before MPI was loaded": 0, "größe": 3, "descend": 3, "left by an exception": 0}
        )

    def test_every_end_has_its_beginning(self):
        self.assertEqual(self.results.report["run"]["notes"], [])

    def test_a_value_is_recorded(self):
        self.assertEqual(self.results.report["profile"]["values"]["load"]["max"], 3.0)

    def test_control_reaches_the_tool_that_it_names(self):
        self.assertEqual((self.printed, self.barriers(self.results.report["profile"])), ("True False\n", 5))

    def test_a_table_is_a_list_of_rows(self):
        self.assertEqual(self.results.table("profile.sites"), self.results.report["profile"]["sites"])
        calls = {row["name"]: row["calls"] for row in self.results.table("profile.functions")}
        self.assertEqual(calls["MPI_Barrier"], 5)

    def test_an_unknown_table_gets_a_list_of_the_others(self):
        self.assertRaisesRegex(KeyError, "profile.sites", self.results.table, "matrix.pairs")
