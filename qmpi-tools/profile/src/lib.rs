//! The name and the options of `profile`. The recorder does its work.

qmpi_tools::define_recording_tool!(
    name = "profile",
    help = "calls, time and bytes for each function and call site",
    options = [
        ("depth", "128", "how many frames of each call's path to keep; 1 keeps only the call site"),
        ("off", "false", "record nothing until the program or `qmpi control` switches it on"),
    ],
);
