//! The name and the options of `trace`. The recorder does its work.

qmpi_tools::define_recording_tool!(
    name = "trace",
    help = "every call, region and message, for waiting times and timelines",
    options = [
        ("limit", "1GiB", "stop after this much of the disk for each rank"),
        ("last", "", "keep only the newest events: a time such as 30s, or a size such as 64MiB"),
        ("count", "false", "with off, stay in the chain and count messages, so that all are paired"),
        ("depth", "128", "how many frames of each call's path to keep; 1 keeps only the call site"),
        ("off", "false", "record nothing until the program or `qmpi control` switches it on"),
    ],
);
