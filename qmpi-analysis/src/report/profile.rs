//! Merges the ranks' profiles.

use super::about::recorded_seconds;
use super::paths::{PathRow, TreeRow, call_tree};
use super::sizes::{Bucket, SizeRow, Sizes, by_direction, only_receives};
use super::spread::{Efficiency, RankTime, Spread, Stats, Totals};
use super::subjects::{Communicator, File, SubjectSums};
use super::values::Values;
use crate::scan::Recorded;
use crate::sites::{RegionPaths, Site, SiteId, Sites, Use, distinct_names, region_paths};
use crate::status::seconds_inside;
use qmpi_records::cells::Cell;
use qmpi_records::{Records, cells, clock::Scale};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// All calls to one function.
#[derive(Default, Serialize)]
pub struct FunctionRow {
    /// Their sums.
    #[serde(flatten)]
    pub stats: Stats,
    /// Their messages by size, without the empty buckets.
    pub sizes: Vec<Bucket>,
}

/// All calls at one site.
#[derive(Serialize)]
pub struct SiteRow {
    /// The site.
    #[serde(flatten)]
    pub site: Arc<Site>,
    /// Their sums.
    #[serde(flatten)]
    pub stats: Stats,
}

/// A region with all that is inside it.
#[derive(Default, Serialize)]
pub struct Region {
    /// How often it was entered, on all ranks.
    pub entries: u64,
    /// The time inside it, on all ranks.
    pub seconds: f64,
    /// How that is spread.
    pub seconds_per_rank: Spread,
    /// The MPI calls inside it. Their time leaves out local queries, and their bytes are those of both directions.
    pub mpi: Totals,
    /// The bytes that they sent or wrote.
    pub bytes_sent: u64,
    /// The bytes that they received or read.
    pub bytes_received: u64,
    /// The same, by function.
    pub functions: BTreeMap<String, Totals>,
}

/// A region at one place in the tree of regions.
#[derive(Serialize)]
pub struct Branch {
    /// The names from the outermost region in.
    pub path: Vec<String>,
    /// What happened there.
    #[serde(flatten)]
    pub region: Region,
}

/// What an instance of `profile` has found.
#[derive(Default, Serialize)]
pub struct Profile {
    /// By name.
    pub functions: BTreeMap<String, FunctionRow>,
    /// By the innermost line of the user's own code. This list and the next four have the slowest first.
    pub lines: Vec<SiteRow>,
    /// By the immediate caller.
    pub sites: Vec<SiteRow>,
    /// By the whole path.
    pub paths: Vec<PathRow>,
    /// By communicator.
    pub communicators: Vec<Communicator>,
    /// By file.
    pub files: Vec<File>,
    /// By size, in rising order.
    pub sizes: Vec<SizeRow>,
    /// From the program's start down.
    pub call_tree: Vec<TreeRow>,
    /// By name, wherever each is nested.
    pub regions: BTreeMap<String, Region>,
    /// Each outer region before those inside it.
    pub region_tree: Vec<Branch>,
    /// The program's named values.
    pub values: Values,
    /// In the order of the ranks.
    pub rank_times: Vec<RankTime>,
    /// What follows from those.
    #[serde(flatten)]
    pub efficiency: Efficiency,
}

/// The sums of some ranks.
#[derive(Default)]
pub struct ProfileSums {
    /// Without what the other fields hold.
    profile: Profile,
    sites: FxHashMap<SiteId, Stats>,
    lines: FxHashMap<SiteId, Stats>,
    paths: FxHashMap<u32, Totals>,
    subjects: SubjectSums,
    functions: BTreeMap<String, Stats>,
    sizes: BTreeMap<String, Sizes>,
    side_counts: BTreeMap<u64, Sizes>,
    tree: BTreeMap<Vec<String>, Region>,
}

/// `entry` without making a key for one that is there.
fn slot<'a, V>(map: &'a mut BTreeMap<String, V>, key: &str, new: impl FnOnce() -> V) -> &'a mut V {
    if !map.contains_key(key) {
        map.insert(key.into(), new());
    }
    map.get_mut(key).expect("it was just put there")
}

impl Region {
    fn merge(&mut self, other: Region) {
        self.entries = self.entries.saturating_add(other.entries);
        self.seconds += other.seconds;
        self.seconds_per_rank.merge(other.seconds_per_rank);
        self.mpi += other.mpi;
        self.add_bytes(other.bytes_sent, other.bytes_received);
        for (name, totals) in other.functions {
            *self.functions.entry(name).or_default() += totals;
        }
    }

    fn add_bytes(&mut self, sent: u64, received: u64) {
        self.bytes_sent = self.bytes_sent.saturating_add(sent);
        self.bytes_received = self.bytes_received.saturating_add(received);
    }

    fn add_calls(&mut self, site: &Site, cell: &cells::Calls, totals: Totals) {
        self.mpi += Totals { seconds: if site.used_for.is_in_mpi() { totals.seconds } else { 0.0 }, ..totals };
        *slot(&mut self.functions, &site.function, Totals::default) += totals;
        // Version 1 has only one count, whose direction is that of its function.
        if cell.sent != 0 || cell.received != 0 {
            self.add_bytes(cell.sent, cell.received);
        } else if site.model.is_some_and(only_receives) {
            self.add_bytes(0, cell.bytes);
        } else {
            self.add_bytes(cell.bytes, 0);
        }
    }

    fn add_time(&mut self, rank: u32, time: RegionTime) {
        self.entries = self.entries.saturating_add(time.entries);
        self.seconds += time.seconds;
        self.seconds_per_rank.add(rank, time.seconds);
    }
}

/// One rank's time in a region.
#[derive(Clone, Copy, Default)]
struct RegionTime {
    entries: u64,
    seconds: f64,
}

impl RegionTime {
    fn add(&mut self, entries: u64, seconds: f64) {
        self.entries = self.entries.saturating_add(entries);
        self.seconds += seconds;
    }
}

/// A process's counters, and then the time so far of each call that has not returned. Those calls are counted already.
pub fn calls(records: &Records) -> impl Iterator<Item = (cells::Calls, Totals)> {
    let scale = Scale::of(&records.process);
    let finished = records.all::<cells::Calls>();
    let finished = finished
        .map(move |cell| (cell, Totals { calls: cell.calls, bytes: cell.bytes, seconds: scale.seconds(cell.ticks) }));
    let stuck = records.all::<cells::CurrentCall>().zip(0..).map(|(call, thread)| {
        (
            cells::Calls { site: call.site, thread, ..Cell::zero() },
            Totals { seconds: seconds_inside(records, &call), ..Totals::default() },
        )
    });
    finished.chain(stuck.filter(|(_, totals)| totals.seconds > 0.0))
}

/// The slowest first.
fn site_rows(stats: FxHashMap<SiteId, Stats>, sites: &Sites, ranks: u32) -> Vec<SiteRow> {
    let mut rows = Vec::new();
    for (id, mut stats) in stats.into_iter().filter(|(_, stats)| stats.total.calls > 0) {
        stats.finish(ranks);
        rows.push(SiteRow { site: sites.all[id].clone(), stats });
    }
    rows.sort_by(|a, b| b.stats.total.seconds.total_cmp(&a.stats.total.seconds).then_with(|| a.site.cmp(&b.site)));
    rows
}

impl ProfileSums {
    fn add_to_regions(&mut self, path: &[String], site: &Site, cell: &cells::Calls, totals: Totals) {
        for name in distinct_names(path) {
            slot(&mut self.profile.regions, name, Region::default).add_calls(site, cell, totals);
        }
        for depth in 1..=path.len() {
            self.tree.entry(path[..depth].into()).or_default().add_calls(site, cell, totals);
        }
    }

    fn add_calls(
        &mut self,
        Recorded { records, sites: local_sites }: &Recorded,
        sites: &[Arc<Site>],
        paths: &RegionPaths,
    ) {
        let rank = records.rank();
        let mut by_site: FxHashMap<SiteId, Totals> =
            FxHashMap::with_capacity_and_hasher(self.sites.len().min(1024), FxBuildHasher);
        let mut by_line = by_site.clone();
        let mut seconds_by_thread: FxHashMap<u64, f64> = FxHashMap::default();
        let (mut startup_seconds, mut shutdown_seconds) = (0.0, 0.0);
        for (cell, totals) in calls(records) {
            let Some(local) = local_sites.get(cell.site) else { continue };
            let site = &sites[local.id()];
            *by_site.entry(local.ids.site as SiteId).or_default() += totals;
            *by_line.entry(local.ids.line as SiteId).or_default() += totals;
            *self.paths.entry(local.ids.path).or_default() += totals;
            match site.used_for {
                Use::Communication | Use::Poll => *seconds_by_thread.entry(cell.thread).or_default() += totals.seconds,
                Use::Start => startup_seconds += totals.seconds,
                Use::End => shutdown_seconds += totals.seconds,
                Use::Query => {}
            }
            if let Some(path) = paths.get(&cell.region.max(local.region.into())) {
                self.add_to_regions(path, site, &cell, totals);
            }
        }
        for (id, totals) in by_line {
            self.lines.entry(id).or_default().add(rank, totals);
        }
        let mut by_function: FxHashMap<&str, Totals> = FxHashMap::default();
        for (id, totals) in by_site {
            self.sites.entry(id).or_default().add(rank, totals);
            *by_function.entry(&sites[id].function).or_default() += totals;
        }
        for (name, totals) in by_function {
            slot(&mut self.functions, name, Stats::default).add(rank, totals);
        }
        let busiest_thread = seconds_by_thread.into_values().fold(0.0, f64::max);
        let time = RankTime::new(rank, recorded_seconds(records), busiest_thread);
        self.profile.rank_times.push(RankTime { startup_seconds, shutdown_seconds, ..time });
    }

    fn add_region_times(&mut self, records: &Records, paths: &RegionPaths) {
        let mut by_path: BTreeMap<&[String], RegionTime> = BTreeMap::new();
        let mut by_name: BTreeMap<&String, RegionTime> = BTreeMap::new();
        for cell in records.all::<cells::RegionTime>() {
            let Some(path @ [outer @ .., name]) = paths.get(&cell.region).map(Vec::as_slice) else { continue };
            let seconds = Scale::of(&records.process).seconds(cell.ticks);
            by_path.entry(path).or_default().add(cell.entries, seconds);
            // A region inside itself is already in the outer one's time.
            by_name.entry(name).or_default().add(cell.entries, if outer.contains(name) { 0.0 } else { seconds });
        }
        for (path, time) in by_path {
            self.tree.entry(path.into()).or_default().add_time(records.rank(), time);
        }
        for (name, time) in by_name {
            slot(&mut self.profile.regions, name, Region::default).add_time(records.rank(), time);
        }
    }

    pub fn add(&mut self, recorded: &Recorded, sites: &[Arc<Site>]) {
        let (records, paths) = (&recorded.records, region_paths(&recorded.records));
        self.add_calls(recorded, sites, &paths);
        self.add_region_times(records, &paths);
        for cell in records.all::<cells::Sizes>() {
            match cell.side_count {
                0 => slot(&mut self.sizes, records.text(cell.function), Sizes::default).add(cell.buckets),
                kind => self.side_counts.entry(kind).or_default().add(cell.buckets),
            }
        }
        self.subjects.add(recorded, sites);
        self.profile.values.add(records);
    }

    /// Adds other ranks.
    pub fn merge(&mut self, other: ProfileSums) {
        for (id, stats) in other.sites {
            self.sites.entry(id).or_default().merge(stats);
        }
        for (id, stats) in other.lines {
            self.lines.entry(id).or_default().merge(stats);
        }
        for (id, totals) in other.paths {
            *self.paths.entry(id).or_default() += totals;
        }
        self.subjects.merge(other.subjects);
        for (name, stats) in other.functions {
            self.functions.entry(name).or_default().merge(stats);
        }
        for (name, counts) in other.sizes {
            self.sizes.entry(name).or_default().add(counts.0);
        }
        for (kind, counts) in other.side_counts {
            self.side_counts.entry(kind).or_default().add(counts.0);
        }
        for (path, region) in other.tree {
            self.tree.entry(path).or_default().merge(region);
        }
        for (name, region) in other.profile.regions {
            self.profile.regions.entry(name).or_default().merge(region);
        }
        self.profile.values.merge(other.profile.values);
        self.profile.rank_times.extend(other.profile.rank_times);
    }

    pub fn finish(self, sites: &Sites) -> Profile {
        let mut profile = self.profile;
        profile.rank_times.sort_unstable_by_key(|time| time.rank);
        let ranks = profile.rank_times.len() as u32;
        profile.sites = site_rows(self.sites, sites, ranks);
        profile.lines = site_rows(self.lines, sites, ranks);
        let paths = self.paths.into_iter().filter(|(_, total)| total.calls > 0);
        profile.paths =
            paths.map(|(id, total)| PathRow { path: sites.paths.all[id as usize].clone(), total }).collect();
        profile.paths.sort_by(|a, b| b.total.seconds.total_cmp(&a.total.seconds).then_with(|| a.path.cmp(&b.path)));
        profile.call_tree = call_tree(&profile.paths);
        (profile.communicators, profile.files) = self.subjects.finish();
        profile.sizes = by_direction(&self.sizes, &self.side_counts);
        for (name, mut stats) in self.functions {
            stats.finish(ranks);
            let sizes = self.sizes.get(&name).map(Sizes::buckets).unwrap_or_default();
            profile.functions.insert(name, FunctionRow { stats, sizes });
        }
        for region in profile.regions.values_mut() {
            region.seconds_per_rank.finish(ranks);
        }
        for (path, mut region) in self.tree {
            region.seconds_per_rank.finish(ranks);
            profile.region_tree.push(Branch { path, region });
        }
        profile.values.finish();
        profile.efficiency = Efficiency::of(&profile.rank_times);
        profile
    }
}
