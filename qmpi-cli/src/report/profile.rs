//! Merges the ranks' profiles, one file at a time.

use super::Reading;
use super::annotations::{Values, distinct};
use super::spread::{Efficiency, RankTime, Spread, Stats, Totals};
use crate::results::Run;
use crate::sites::{Site, SiteId, Sites, region_paths};
use qmpi_records::cells::{self, SIZE_BUCKETS};
use qmpi_records::{Records, clock::Scale};
use qmpi_sdk::Traits;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Serialize)]
pub struct Bucket {
    pub min_bytes: u64,
    pub max_bytes: u64,
    pub messages: u64,
}

#[derive(Default, Serialize)]
pub struct FunctionRow {
    #[serde(flatten)]
    pub stats: Stats,
    pub sizes: Vec<Bucket>,
}

#[derive(Serialize)]
pub struct SiteRow {
    #[serde(flatten)]
    pub site: Rc<Site>,
    #[serde(flatten)]
    pub stats: Stats,
}

/// A region with all that is inside it.
#[derive(Default, Serialize)]
pub struct Region {
    pub entries: u64,
    pub seconds: f64,
    pub seconds_per_rank: Spread,
    pub mpi: Totals,
    pub functions: BTreeMap<String, Totals>,
}

#[derive(Serialize)]
pub struct Branch {
    /// The names from the outermost region in.
    pub path: Vec<String>,
    #[serde(flatten)]
    pub region: Region,
}

#[derive(Default, Serialize)]
pub struct Profile {
    pub functions: BTreeMap<String, FunctionRow>,
    /// The slowest first.
    pub sites: Vec<SiteRow>,
    /// By name, wherever each is nested.
    pub regions: BTreeMap<String, Region>,
    pub region_tree: Vec<Branch>,
    pub values: Values,
    pub rank_times: Vec<RankTime>,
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

    fn add_time(&mut self, rank: u32, (entries, seconds): (u64, f64)) {
        self.entries = self.entries.saturating_add(entries);
        self.seconds += seconds;
        self.seconds_per_rank.add(rank, seconds);
    }
}

impl Merger {
    fn add(&mut self, records: &Records, sites: &mut Sites) {
        let (rank, scale, local, paths) =
            (records.process.rank as u32, Scale::of(&records.process), sites.of(records), region_paths(records));
        let mut by_site: FxHashMap<SiteId, Totals> = FxHashMap::default();
        let mut by_thread: FxHashMap<u64, f64> = FxHashMap::default();
        for (cell, &(id, region)) in
            records.all::<cells::Calls>().filter_map(|cell| Some((cell, local.get(&cell.site)?)))
        {
            let (site, totals) =
                (&sites.all[id], Totals { calls: cell.calls, bytes: cell.bytes, seconds: scale.seconds(cell.ticks) });
            *by_site.entry(id).or_default() += totals;
            *by_thread.entry(cell.thread).or_default() +=
                if site.is(Traits::LIFE_CYCLE) { 0.0 } else { totals.seconds };
            if let Some(path) = paths.get(&region) {
                distinct(path).for_each(|name| {
                    slot(&mut self.profile.regions, name, Region::default).add_calls(&site.function, totals)
                });
                (1..=path.len()).for_each(|depth| {
                    self.tree.entry(path[..depth].into()).or_default().add_calls(&site.function, totals)
                });
            }
        }
        let mut by_function: FxHashMap<&str, Totals> = FxHashMap::default();
        for (id, totals) in by_site {
            self.sites.entry(id).or_default().add(rank, totals);
            *by_function.entry(&sites.all[id].function).or_default() += totals;
        }
        by_function.into_iter().for_each(|(name, totals)| {
            slot(&mut self.profile.functions, name, FunctionRow::default).stats.add(rank, totals)
        });
        for cell in records.all::<cells::Sizes>() {
            let sums = slot(&mut self.sizes, records.text(cell.function), || [0; SIZE_BUCKETS]);
            sums.iter_mut().zip(cell.buckets).for_each(|(sum, count)| *sum = sum.saturating_add(count));
        }
        self.add_region_times(records, &paths);
        self.profile.values.add(records);
        self.profile.rank_times.push(RankTime::new(
            rank,
            scale.seconds(super::recorded_time(records)),
            by_thread.into_values().fold(0.0, f64::max),
        ));
    }

    fn add_region_times(&mut self, records: &Records, paths: &FxHashMap<u64, Vec<String>>) {
        let (rank, scale) = (records.process.rank as u32, Scale::of(&records.process));
        let mut by_path: BTreeMap<&[String], (u64, f64)> = BTreeMap::new();
        let mut by_name: BTreeMap<&String, (u64, f64)> = BTreeMap::new();
        for (cell, path) in records.all::<cells::RegionTime>().filter_map(|cell| Some((cell, paths.get(&cell.region)?)))
        {
            let Some((name, outer)) = path.split_last() else { continue };
            // A region inside itself is already in the outer one's time.
            for (sum, counts) in
                [(by_path.entry(path).or_default(), true), (by_name.entry(name).or_default(), !outer.contains(name))]
            {
                *sum =
                    (sum.0.saturating_add(cell.entries), sum.1 + if counts { scale.seconds(cell.ticks) } else { 0.0 });
            }
        }
        by_path.into_iter().for_each(|(path, time)| self.tree.entry(path.into()).or_default().add_time(rank, time));
        by_name
            .into_iter()
            .for_each(|(name, time)| slot(&mut self.profile.regions, name, Region::default).add_time(rank, time));
    }
}

impl Profile {
    pub(super) fn read(run: &Run, instance: &str, reading: &mut Reading) -> Profile {
        let mut merger = Merger::default();
        reading.each(run, instance, |records, sites| merger.add(records, sites));
        let Merger { mut profile, sites, sizes, tree } = merger;
        let ranks = profile.rank_times.len() as u32;
        profile.sites = sites
            .into_iter()
            .map(|(id, stats)| SiteRow { site: reading.sites.all[id].clone(), stats })
            .filter(|row| row.stats.total.calls > 0)
            .collect();
        profile
            .sites
            .sort_by(|a, b| b.stats.total.seconds.total_cmp(&a.stats.total.seconds).then_with(|| a.site.cmp(&b.site)));
        profile.sites.iter_mut().for_each(|row| row.stats.finish(ranks));
        for (name, row) in &mut profile.functions {
            row.stats.finish(ranks);
            let bucket = |(index, &messages): (usize, &u64)| {
                let max_bytes = if index == SIZE_BUCKETS - 1 { i64::MAX as u64 } else { (1 << index) - 1 };
                Bucket { min_bytes: (1 << index) / 2, max_bytes, messages }
            };
            row.sizes = sizes
                .get(name)
                .into_iter()
                .flatten()
                .enumerate()
                .map(bucket)
                .filter(|bucket| bucket.messages > 0)
                .collect();
        }
        profile.region_tree = tree.into_iter().map(|(path, region)| Branch { path, region }).collect();
        let regions =
            profile.regions.values_mut().chain(profile.region_tree.iter_mut().map(|branch| &mut branch.region));
        regions.for_each(|region| region.seconds_per_rank.finish(ranks));
        profile.values.finish();
        profile.efficiency = Efficiency::of(&profile.rank_times);
        profile
    }
}
