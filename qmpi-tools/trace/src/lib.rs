//! The name and the options of `trace`. The recorder does its work.

qmpi_tools::define_recording_tool!(
    name = "trace",
    help = "every call, region and message, for waiting times and timelines",
    options = [
        ("limit", "1GiB", "stop after this much of the disk for each rank"),
        ("depth", "128", "how many frames of each call's path to keep; 1 keeps only the call site"),
        ("off", "false", "record nothing until QMPI_CONTROL_ON or MPI_Pcontrol(1)"),
    ],
);
