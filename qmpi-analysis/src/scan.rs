//! Reads all of a run's files once, on all cores, holding a few hosts at a time.
//!
//! A batch of hosts is read in parallel. Their call sites then get their ids in turn, so that the ids do not depend on
//! timing. Each host is summed up in parallel, and the sums are merged in the order of the hosts.

use crate::progress::Stage;
use crate::run::{Run, Source};
use crate::sites::{Addresses, CallIds, LocalSites, Site, Sites, Unresolved};
use crate::words;
use qmpi_records::cells::{CurrentCall, Table};
use qmpi_records::{Gaps, RecordingTool, Records, ResultFile};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A batch has this many ranks for each core, within a bound that keeps its memory small.
const RANKS_PER_CORE: usize = 512;
const MAX_BATCH: usize = 4096;

/// Something that could not be read.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The ranks that it concerns.
    pub ranks: Vec<u32>,
    /// What is wrong, as a sentence.
    pub message: String,
}

/// What a scan is for, so that it does no more than that needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// All sites, and events that are checked for gaps.
    Everything,
    /// All sites.
    Names,
    /// Only the sites of the calls that threads are in.
    CurrentCalls,
}

/// One instance's records in one process.
pub struct Recorded {
    pub records: Records,
    pub sites: Arc<LocalSites>,
}

impl Recorded {
    pub fn instance(&self) -> &str {
        self.records.text(self.records.process.instance)
    }

    pub fn tool_name(&self) -> &str {
        self.records.text(self.records.process.tool)
    }

    /// `None` for any but the bundled tools of this release.
    pub fn tool(&self) -> Option<RecordingTool> {
        RecordingTool::named(self.tool_name()).filter(|_| !self.has_tables())
    }

    /// Whether it is an instance of anyone's tool, which has declared tables.
    pub fn has_tables(&self) -> bool {
        self.records.all::<Table>().next().is_some()
    }
}

/// The instances that one writer has recorded in one process.
struct Process {
    instances: Vec<Records>,
    sites: Unresolved,
}

/// A source that has been read.
#[derive(Default)]
struct Host {
    processes: Vec<Process>,
    addresses: Addresses,
    problems: Vec<Problem>,
}

impl Host {
    fn add_process(&mut self, instances: Vec<Records>, purpose: Purpose) {
        let sites = if purpose == Purpose::CurrentCalls {
            let current: FxHashSet<u64> =
                instances[0].all::<CurrentCall>().flat_map(|call| [call.site, call.poll_site]).collect();
            self.addresses.add(&instances[0], |site| current.contains(&site))
        } else {
            self.addresses.add(&instances[0], |_| true)
        };
        self.processes.push(Process { instances, sites });
    }

    fn read(run: &Run, source: &Source, purpose: Purpose) -> Host {
        let (mut host, gaps) =
            (Host::default(), if purpose == Purpose::Everything { Gaps::Find } else { Gaps::Ignore });
        for path in &source.files {
            let (shown, mut by_message) = (run.shown(path), BTreeMap::<String, Vec<u32>>::new());
            let ResultFile { records, lost } = ResultFile::open(path, gaps).unwrap_or_else(|why| {
                by_message.insert(format!("cannot read {}: {why}", shown.display()), source.ranks.clone());
                ResultFile::default()
            });
            for (rank, why) in lost {
                by_message
                    .entry(format!("cannot read rank {rank} in {}: {why}", shown.display()))
                    .or_default()
                    .push(rank);
            }
            let mut records = records.into_iter().peekable();
            while let Some(first) = records.next() {
                if first.version() == 1 && source.ranks.first().is_some_and(|&own| own != first.rank()) {
                    let message = format!("cannot read {}: it holds rank {}", shown.display(), first.rank());
                    by_message.insert(message, source.ranks.clone());
                    continue;
                }
                if let Some(why) = first.damage() {
                    by_message
                        .entry(format!("only a part of {} can be read: {why}", shown.display()))
                        .or_default()
                        .push(first.rank());
                }
                let mut instances = vec![first];
                while let Some(next) = records.next_if(|next| next.shares_cells_with(&instances[0])) {
                    instances.push(next);
                }
                host.add_process(instances, purpose);
            }
            host.problems.extend(by_message.into_iter().map(|(message, ranks)| Problem { ranks, message }));
        }
        run.ending().lengthen(host.processes.iter_mut().flat_map(|process| &mut process.instances).collect());
        host
    }
}

fn resolve(processes: Vec<Process>, ids: &[CallIds]) -> Vec<Recorded> {
    let mut recorded = Vec::new();
    for Process { instances, sites } in processes {
        let sites = Arc::new(sites.resolve(ids));
        recorded.extend(instances.into_iter().map(|records| Recorded { records, sites: sites.clone() }));
    }
    recorded
}

/// Whether a list of ranges such as `0-3+8-8` has a rank. The files of the first release have no such list.
fn names_rank(ranges: &str, rank: u32) -> bool {
    let contains = |range: &str| {
        let (first, last) = range.split_once('-')?;
        Some((first.parse().ok()?..=last.parse().ok()?).contains(&rank))
    };
    ranges.split('+').any(|range| contains(range) == Some(true))
}

/// The ranks of one instance.
struct Roll {
    /// Those on which it should have run.
    expected: String,
    /// By rank, the low bits of the time at which its process started.
    found: FxHashMap<u32, u32>,
}

/// Tells which records are missing, and which are there twice.
#[derive(Default)]
struct Attendance {
    by_instance: BTreeMap<String, Roll>,
    /// By rank, the number of the list of its instances.
    ranks: FxHashMap<u32, u32>,
    lists: FxHashMap<String, u32>,
    doubled: Vec<u32>,
}

impl Attendance {
    /// Returns whether they are the first of their instance on their rank. A host's folder may have been gathered twice.
    fn admit(&mut self, records: &Records) -> bool {
        let (process, rank) = (&records.process, records.rank());
        self.ranks.entry(rank).or_insert_with(|| {
            let (list, next) = (records.text(process.instances), self.lists.len() as u32);
            self.lists.get(list).copied().unwrap_or_else(|| *self.lists.entry(list.into()).or_insert(next))
        });
        let instance = records.text(process.instance);
        if !self.by_instance.contains_key(instance) {
            self.by_instance.insert(
                instance.into(),
                Roll { expected: records.text(process.ranks).into(), found: FxHashMap::default() },
            );
        }
        let earlier =
            self.by_instance.get_mut(instance).and_then(|roll| roll.found.insert(rank, process.wall_ns as u32));
        if earlier.is_some_and(|start| start != process.wall_ns as u32) {
            self.doubled.push(rank);
        }
        earlier.is_none()
    }

    fn add_problems(mut self, run: &Run, problems: &mut Vec<Problem>) {
        let explained: FxHashSet<u32> = problems.iter().flat_map(|problem| &problem.ranks).copied().collect();
        let joined = run.joined_ranks();
        for (instance, roll) in &self.by_instance {
            // The programs of an MPMD job may each have their own tools, which a rank's other records tell.
            let lists_it = self.lists.iter().filter(|(list, _)| list.split('/').any(|name| name == instance));
            let lists_it: FxHashSet<u32> = lists_it.map(|(_, &number)| number).collect();
            let may_have_run = |rank: &u32| self.ranks.get(rank).is_none_or(|list| lists_it.contains(list));
            let lacking =
                joined.iter().copied().filter(|rank| !roll.found.contains_key(rank) && !explained.contains(rank));
            let ranks: Vec<u32> =
                lacking.filter(|rank| names_rank(&roll.expected, *rank) && may_have_run(rank)).collect();
            if !ranks.is_empty() {
                let message = format!("the records of `{instance}` on {} are missing", words::ranks(&ranks));
                problems.push(Problem { ranks, message });
            }
        }
        self.doubled.sort_unstable();
        self.doubled.dedup();
        if !self.doubled.is_empty() {
            let message =
                format!("two jobs have left records of {}, and only one is counted", words::ranks(&self.doubled));
            problems.push(Problem { ranks: self.doubled, message });
        }
    }
}

/// Takes the next batch of sources.
fn split_batch<'a>(sources: &mut &'a [Source]) -> &'a [Source] {
    let (wanted, mut ranks) = (MAX_BATCH.min(RANKS_PER_CORE * rayon::current_num_threads()), 0);
    let has_room = |source: &&Source| {
        let before = ranks;
        ranks += source.ranks.len().max(1);
        before < wanted
    };
    sources.split_off(..sources.iter().take_while(has_room).count()).unwrap_or_default()
}

/// Hands each host's records to `sum_up`, with all sites that are known by then, and what that returns to `merge`.
/// It returns what could not be read.
pub fn scan<Sums: Send>(
    run: &Run,
    purpose: Purpose,
    sites: &mut Sites,
    sum_up: impl Fn(Vec<Recorded>, &[Arc<Site>]) -> Sums + Sync,
    mut merge: impl FnMut(Sums),
) -> Vec<Problem> {
    let (mut problems, mut attendance) = (Vec::new(), Attendance::default());
    let count_ranks = |sources: &[Source]| sources.iter().map(|source| source.ranks.len() as u64).sum::<u64>();
    let (mut sources, mut done) = (&run.sources[..], 0);
    let mut report_progress = (run.progress)(Stage::Reading, count_ranks(sources));
    while !sources.is_empty() {
        let batch = split_batch(&mut sources);
        let mut resolved = Vec::new();
        for mut host in batch.par_iter().map(|source| Host::read(run, source, purpose)).collect::<Vec<_>>() {
            for process in &mut host.processes {
                process.instances.retain(|records| attendance.admit(records));
            }
            problems.append(&mut host.problems);
            resolved.push((host.processes, sites.resolve(host.addresses)));
        }
        let known = &sites.all[..];
        let sums: Vec<Sums> =
            resolved.into_par_iter().map(|(processes, ids)| sum_up(resolve(processes, &ids), known)).collect();
        for sum in sums {
            merge(sum);
        }
        done += count_ranks(batch);
        report_progress(done);
    }
    attendance.add_problems(run, &mut problems);
    problems
}

impl Run {
    /// Looks up the names and lines of all call sites, and stores them in the run. A report does that too.
    pub fn store_names(&self) {
        let mut sites = Sites::of(self);
        scan(self, Purpose::Names, &mut sites, |_, _| (), |()| ());
        sites.places.store(self);
    }
}
