//! The kinds of waiting.

use serde::Serialize;

/// What a call waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitKind {
    /// A receive or a probe waits for its message to be sent.
    LateSender,
    /// A send waits for its receive to be posted.
    LateReceiver,
    /// A collective call on a communicator, a file or a window waits for its last member, or for its root.
    Collective,
    /// A call waits for another rank to open or close its epoch, or to give up a lock.
    OneSided,
}

impl WaitKind {
    /// Its name in a sentence.
    pub fn words(self) -> &'static str {
        match self {
            WaitKind::LateSender => "late sender",
            WaitKind::LateReceiver => "late receiver",
            WaitKind::Collective => "collective",
            WaitKind::OneSided => "one-sided",
        }
    }
}
