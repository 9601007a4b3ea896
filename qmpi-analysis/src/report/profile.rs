//! Merges the ranks' profiles, one file at a time.

use super::reading::{Reading, recorded_seconds};
use super::spread::{Efficiency, RankTime, Spread, Stats, Totals};
use super::values::Values;
use crate::sites::{RegionPaths, Site, SiteId, Sites, distinct_names, region_paths};
use qmpi_model::Traits;
use qmpi_records::cells::{self, SIZE_BUCKETS};
use qmpi_records::{Records, clock::Scale};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::rc::Rc;

/// Messages of about the same size.
#[derive(Serialize)]
pub struct Bucket {
    /// The least size that counts here.
    pub min_bytes: u64,
    /// The greatest.
    pub max_bytes: u64,
    /// How many there were.
    pub messages: u64,
}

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
    pub site: Rc<Site>,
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
    /// The MPI calls inside it.
    pub mpi: Totals,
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
    /// The slowest first.
    pub sites: Vec<SiteRow>,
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

#[derive(Default)]
struct Merger {
    profile: Profile,
    sites: FxHashMap<SiteId, Stats>,
    sizes: BTreeMap<String, [u64; SIZE_BUCKETS]>,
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
    fn add_calls(&mut self, function: &str, totals: Totals) {
        self.mpi += totals;
        *slot(&mut self.functions, function, Totals::default) += totals;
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

fn buckets(counts: &[u64; SIZE_BUCKETS]) -> Vec<Bucket> {
    let bucket = |(index, &messages): (usize, &u64)| {
        let max_bytes = if index == SIZE_BUCKETS - 1 { i64::MAX as u64 } else { (1 << index) - 1 };
        Bucket { min_bytes: (1 << index) / 2, max_bytes, messages }
    };
    counts.iter().enumerate().map(bucket).filter(|bucket| bucket.messages > 0).collect()
}

impl Merger {
    fn add_to_regions(&mut self, path: &[String], function: &str, totals: Totals) {
        for name in distinct_names(path) {
            slot(&mut self.profile.regions, name, Region::default).add_calls(function, totals);
        }
        for depth in 1..=path.len() {
            self.tree.entry(path[..depth].into()).or_default().add_calls(function, totals);
        }
    }

    fn add_calls(&mut self, records: &Records, sites: &mut Sites, paths: &RegionPaths) {
        let (rank, scale, local_sites) = (records.rank(), Scale::of(&records.process), sites.of(records));
        let mut by_site: FxHashMap<SiteId, Totals> = FxHashMap::default();
        let mut seconds_by_thread: FxHashMap<u64, f64> = FxHashMap::default();
        for cell in records.all::<cells::Calls>() {
            let Some(local) = local_sites.get(&cell.site) else { continue };
            let (site, totals) = (
                &sites.all[local.id],
                Totals { calls: cell.calls, bytes: cell.bytes, seconds: scale.seconds(cell.ticks) },
            );
            *by_site.entry(local.id).or_default() += totals;
            if !site.is(Traits::LIFE_CYCLE) {
                *seconds_by_thread.entry(cell.thread).or_default() += totals.seconds;
            }
            if let Some(path) = paths.get(&local.region) {
                self.add_to_regions(path, &site.function, totals);
            }
        }
        let mut by_function: FxHashMap<&str, Totals> = FxHashMap::default();
        for (id, totals) in by_site {
            self.sites.entry(id).or_default().add(rank, totals);
            *by_function.entry(&sites.all[id].function).or_default() += totals;
        }
        for (name, totals) in by_function {
            slot(&mut self.profile.functions, name, FunctionRow::default).stats.add(rank, totals);
        }
        let busiest_thread = seconds_by_thread.into_values().fold(0.0, f64::max);
        self.profile.rank_times.push(RankTime::new(rank, recorded_seconds(records), busiest_thread));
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

    fn add(&mut self, records: &Records, sites: &mut Sites) {
        let paths = region_paths(records);
        self.add_calls(records, sites, &paths);
        self.add_region_times(records, &paths);
        for cell in records.all::<cells::Sizes>() {
            let sums = slot(&mut self.sizes, records.text(cell.function), || [0; SIZE_BUCKETS]);
            for (sum, count) in sums.iter_mut().zip(cell.buckets) {
                *sum = sum.saturating_add(count);
            }
        }
        self.profile.values.add(records);
    }

    fn finish(self, sites: &Sites) -> Profile {
        let mut profile = self.profile;
        let ranks = profile.rank_times.len() as u32;
        for (id, mut stats) in self.sites.into_iter().filter(|(_, stats)| stats.total.calls > 0) {
            stats.finish(ranks);
            profile.sites.push(SiteRow { site: sites.all[id].clone(), stats });
        }
        profile
            .sites
            .sort_by(|a, b| b.stats.total.seconds.total_cmp(&a.stats.total.seconds).then_with(|| a.site.cmp(&b.site)));
        for (name, row) in &mut profile.functions {
            row.stats.finish(ranks);
            row.sizes = self.sizes.get(name).map(buckets).unwrap_or_default();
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

impl Profile {
    pub(super) fn read(instance: &str, reading: &mut Reading) -> Profile {
        let mut merger = Merger::default();
        reading.each_file(instance, |records, sites| merger.add(records, sites));
        merger.finish(&reading.sites)
    }
}
