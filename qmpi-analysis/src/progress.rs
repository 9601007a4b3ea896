//! How the caller hears of long work.

/// A piece of work that may take long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Reading the files, whose ranks are counted.
    Reading,
    /// Putting all ranks' events in order, whose bytes are counted.
    Merging,
}

/// It is called when a stage begins, with its total. What it returns is told how much is done, and is dropped at the end.
pub type Progress = fn(Stage, u64) -> Box<dyn FnMut(u64)>;

pub fn silent(_: Stage, _: u64) -> Box<dyn FnMut(u64)> {
    Box::new(|_| {})
}
