//! The name and the options of `matrix`. The recorder does its work.

qmpi_tools::define_recording_tool!(
    name = "matrix",
    help = "messages and bytes between world ranks",
    options = [("off", "false", "record nothing until the program or `qmpi control` switches it on")],
);
