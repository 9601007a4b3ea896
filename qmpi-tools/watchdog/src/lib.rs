//! The name and the options of `watchdog`. The recorder does its work.

qmpi_tools::define_recording_tool!(
    name = "watchdog",
    help = "says when a rank has been in one call or has polled for too long, and can end the job",
    options = [
        ("timeout", "300", "seconds without progress, or a time such as 500ms or 10min"),
        ("abort", "false", "then end the job, with the exit status 124"),
        ("depth", "128", "how many frames of each call's path to keep; 1 keeps only the call site"),
        ("off", "false", "watch nothing until the program or `qmpi control` switches it on"),
    ],
);
