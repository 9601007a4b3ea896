//! The one list of the tools that write result files.

/// A bundled tool that leaves results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RecordingTool {
    /// Calls that last too long.
    Watchdog,
    /// Every call, region and message, with its time.
    Trace,
    /// Calls, time and bytes for each call site.
    Profile,
    /// Wrong uses of MPI.
    Check,
    /// Messages and bytes between ranks.
    Matrix,
}

impl RecordingTool {
    /// All of them, in order.
    pub const ALL: [RecordingTool; 5] = [Self::Watchdog, Self::Trace, Self::Profile, Self::Check, Self::Matrix];

    /// Its name in a list of tools and in its files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Watchdog => "watchdog",
            Self::Trace => "trace",
            Self::Profile => "profile",
            Self::Check => "check",
            Self::Matrix => "matrix",
        }
    }

    /// The tool of this name, if it records.
    pub fn named(name: &str) -> Option<RecordingTool> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }

    /// Whether it keeps a [`CurrentCall`](crate::cells::CurrentCall) for each thread.
    pub fn keeps_current_calls(self) -> bool {
        self != Self::Matrix
    }
}
