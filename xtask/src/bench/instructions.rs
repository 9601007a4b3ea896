//! Counts the instructions that QMPI adds to a call on its hot paths, under callgrind, and holds them against
//! `bench/instructions.txt`. Unlike times, the counts hardly vary from run to run, so CI can judge them.

use super::Bench;
use anyhow::{Context, Result, ensure};

/// Another compiler may move a count by this factor, and by a few instructions.
const LEEWAY: f64 = 1.15;
const FEW: f64 = 2.0;
const CALLS: u32 = 20_000;

impl Bench {
    /// The instructions of one turn of a mode's loop. Only that loop is counted, and the few first calls that set things up
    /// are taken out by a second, longer run.
    fn instructions(&self, start: &str, mode: &str) -> Result<f64> {
        let function = if mode == "rank" { "comm_rank" } else { mode };
        let count = |calls: u32| {
            let callgrind =
                format!("valgrind -q --tool=callgrind --toggle-collect={function} --callgrind-out-file=counted");
            self.number(&format!("{start} {callgrind} ./calls {mode} {calls} once; rm -rf qmpi-results; awk '/^totals:/ {{print $2}}' counted"))
        };
        Ok((count(2 * CALLS)? - count(CALLS)?) / f64::from(CALLS))
    }

    pub(super) fn check_instructions(&self) -> Result<()> {
        let (text, mut slower) = (std::fs::read_to_string(crate::root().join("bench/instructions.txt"))?, Vec::new());
        let mut bare = std::collections::BTreeMap::new();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let [allowed, mode, tools] =
                line.split_whitespace().collect::<Vec<_>>().try_into().ok().context("a line has three words")?;
            if !bare.contains_key(mode) {
                bare.insert(mode, self.instructions("plain", mode)?);
            }
            let added = self.instructions(&format!("with {tools}"), mode)? - bare[mode];
            println!("{added:.0} {mode} {tools}");
            if added > allowed.parse::<f64>()? * LEEWAY + FEW {
                slower.push(format!(
                    "{mode} under {tools} takes {added:.0} more instructions than bare, and took {allowed}"
                ));
            }
        }
        ensure!(slower.is_empty(), "{}", slower.join("\n"));
        Ok(())
    }
}
