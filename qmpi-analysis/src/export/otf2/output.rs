//! The archive's event writers, one for each thread.

use super::library::{Library, Object};
use crate::replay::Span;

pub struct Output<'a> {
    pub otf2: &'a Library,
    /// From the trace's start to the last event so far.
    pub span: Span,
    /// By thread.
    pub writers: Vec<Object>,
    /// OTF2's codes, or-ed together.
    pub errors: i32,
}

/// Writes one event at `$at`, with a function of the library.
macro_rules! event {
    ($output:expr, $function:expr, $at:expr $(, $argument:expr)*) => {{
        $output.span.end = $output.span.end.max($at.time);
        let time = $at.time.saturating_sub($output.span.start).max(0) as u64;
        let (function, writer) = ($function, $output.writers[$at.thread]);
        // SAFETY: the writer is open, and the attribute list may be null.
        $output.errors |= unsafe { function(writer, 0, time $(, $argument)*) };
    }};
}
pub(super) use event;
