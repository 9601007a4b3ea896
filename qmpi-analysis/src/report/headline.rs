//! One thing that matters in a run, and where the figures behind it are.

use serde::Serialize;

/// The part of a report that bears a headline out.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "in", content = "place", rename_all = "lowercase")]
pub enum Evidence {
    /// Where the ranks stand, and which of them did not finish.
    Status,
    /// The findings of `check`.
    Findings,
    /// Each rank's times and processors.
    Ranks,
    /// The waits and the causes at this place in the source.
    Waiting(String),
    /// The calls at this place in the source, if one is named.
    Lines(Option<String>),
}

/// In JSON it is only its text.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Headline {
    /// One or two sentences.
    pub text: String,
    /// Where to read more.
    #[serde(skip)]
    pub evidence: Evidence,
}

impl Evidence {
    pub(super) fn shows(self, text: String) -> Headline {
        Headline { text, evidence: self }
    }
}
