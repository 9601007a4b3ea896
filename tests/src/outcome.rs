//! What a command has printed, and how it has ended.

use std::collections::BTreeMap;

/// A command that has ended.
pub struct Outcome {
    /// As a shell gives it: 128 plus the signal for one that was killed.
    pub code: i32,
    /// Its standard output.
    pub out: String,
    /// Its standard error.
    pub err: String,
}

impl Outcome {
    /// The calls that the instance of the example `counter` printed, summed over the ranks.
    pub fn counts(&self, instance: &str) -> BTreeMap<String, u64> {
        let mut counts = BTreeMap::new();
        for line in self.err.lines().filter_map(|line| line.strip_prefix(instance)?.strip_prefix(": rank ")) {
            let [_, function, count] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("bad line {line:?}") };
            *counts.entry(function.into()).or_default() += count.parse::<u64>().unwrap();
        }
        counts
    }

    /// Standard output with its lines sorted, since ranks write in any order.
    pub fn lines(&self) -> Vec<&str> {
        let mut lines: Vec<&str> = self.out.lines().collect();
        lines.sort_unstable();
        lines
    }

    /// Checks both streams for each phrase, wherever its lines were wrapped.
    #[track_caller]
    pub fn says(&self, phrases: &[&str]) -> &Outcome {
        let text = format!("{} {}", self.out, self.err).split_whitespace().collect::<Vec<_>>().join(" ");
        for phrase in phrases {
            assert!(text.contains(phrase), "{phrase:?} is not in:\n{}{}", self.out, self.err);
        }
        self
    }
}
