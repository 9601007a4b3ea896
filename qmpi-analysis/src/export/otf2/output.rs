//! The archive's event writers, one for each thread.

use super::definitions::SOURCE_ATTRIBUTE;
use super::library::{Library, Object};
use crate::replay::Span;

pub struct Output<'a> {
    pub otf2: &'a Library,
    /// From the trace's start to the last event so far.
    pub span: Span,
    /// By thread.
    pub writers: Vec<Object>,
    /// Those of the next event. Writing that empties the list.
    pub attributes: Object,
    /// OTF2's codes, or-ed together.
    pub errors: i32,
}

impl Output<'_> {
    /// Gives the next event a source line.
    pub fn add_source_location(&mut self, location: u32) {
        // SAFETY: the list is ours, and has not been deleted.
        self.errors |= unsafe { (self.otf2.add_source_location)(self.attributes, SOURCE_ATTRIBUTE, location) };
    }
}

/// Writes one event at `$at`, with a function of the library.
macro_rules! event {
    ($output:expr, $function:expr, $at:expr $(, $argument:expr)*) => {{
        $output.span.end = $output.span.end.max($at.time);
        let time = $at.time.saturating_sub($output.span.start).max(0) as u64;
        let (function, writer) = ($function, $output.writers[$at.thread]);
        // SAFETY: the writer is open, and the attribute list is ours.
        $output.errors |= unsafe { function(writer, $output.attributes as usize, time $(, $argument)*) };
    }};
}
pub(super) use event;
