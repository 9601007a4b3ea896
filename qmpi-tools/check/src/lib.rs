//! The name and the options of `check`. The recorder does its work.

qmpi_tools::define_recording_tool!(
    name = "check",
    help = "wrong arguments, deadlocks, mismatches, leaks, misused buffers and windows, and races",
    options = [
        ("limit", "1GiB", "stop comparing ranks after this much of the disk for each rank"),
        ("depth", "128", "how many frames of each call's path to keep; 1 keeps only the call site"),
        ("off", "false", "check nothing until the program or `qmpi control` switches it on"),
    ],
);
