//! The names of one instance's regions in one process.

use qmpi_records::{Records, cells};
use rustc_hash::FxHashMap;

/// For each id, the names from the outermost in.
pub type RegionPaths = FxHashMap<u64, Vec<String>>;

pub fn region_paths(records: &Records) -> RegionPaths {
    /// No writer nests as deep, but a damaged file may.
    const MAX_DEPTH: usize = 1024;
    let mut paths = RegionPaths::default();
    for region in records.all::<cells::Region>() {
        let outer = paths.get(&region.parent).into_iter().flatten().take(MAX_DEPTH).cloned();
        paths.insert(region.id, outer.chain([records.text(region.name).into()]).collect());
    }
    paths
}

/// The different names in a region's path. What happens inside it counts once for each.
pub fn distinct_names(path: &[String]) -> impl Iterator<Item = &String> {
    path.iter().enumerate().filter(|(depth, name)| !path[..*depth].contains(name)).map(|(_, name)| name)
}
