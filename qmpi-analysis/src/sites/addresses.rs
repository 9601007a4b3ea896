//! The different call addresses of one host's processes. They are gathered in parallel, and each is then looked up once.

use super::binary::Build;
use qmpi_records::{Records, cells};
use rustc_hash::FxHashMap;

/// A site's id may be this much above twice the number of a process's sites. A greater one is damaged.
const SPARE_IDS: usize = 1 << 16;

/// An index into [`Sites::all`](super::Sites::all).
pub type SiteId = usize;

/// A site as one process knows it.
#[derive(Clone, Copy)]
pub struct LocalSite {
    pub id: SiteId,
    /// In version 1, the id of the region that it was called in.
    pub region: u64,
}

/// One process's sites, by its own ids.
#[derive(Default)]
pub struct LocalSites(Vec<Option<LocalSite>>);

impl LocalSites {
    #[inline]
    pub fn get(&self, id: u64) -> Option<LocalSite> {
        *self.0.get(id as usize)?
    }
}

/// The same, with indices into [`Addresses::calls`] in the place of the run's ids.
pub struct Unresolved(LocalSites);

impl Unresolved {
    /// `ids` has the run's id for each of the calls.
    pub fn resolve(self, ids: &[SiteId]) -> LocalSites {
        let Unresolved(mut sites) = self;
        for site in sites.0.iter_mut().flatten() {
            site.id = ids[site.id];
        }
        sites
    }
}

pub struct CallAddress {
    /// An index into [`Addresses::builds`].
    pub build: usize,
    pub offset: u64,
    pub function: String,
    pub traits: u32,
}

#[derive(Default)]
pub struct Addresses {
    pub builds: Vec<Build>,
    pub calls: Vec<CallAddress>,
    build_indices: FxHashMap<Build, usize>,
    /// By build and offset. One instruction may call several functions through a pointer.
    call_indices: FxHashMap<(usize, u64), Vec<usize>>,
}

impl Addresses {
    fn build_index(&mut self, build: Build) -> usize {
        *self.build_indices.entry(build).or_insert_with_key(|build| {
            self.builds.push(build.clone());
            self.builds.len() - 1
        })
    }

    fn call_index(&mut self, build: usize, cell: &cells::Site, function: &str) -> usize {
        let known = self.call_indices.entry((build, cell.offset)).or_default();
        known.iter().copied().find(|&index| self.calls[index].function == function).unwrap_or_else(|| {
            known.push(self.calls.len());
            self.calls.push(CallAddress {
                build,
                offset: cell.offset,
                function: function.into(),
                traits: cell.traits as u32,
            });
            self.calls.len() - 1
        })
    }

    /// Adds those of a process's sites whose ids are wanted.
    pub fn add(&mut self, records: &Records, is_wanted: impl Fn(u64) -> bool) -> Unresolved {
        let mut builds = FxHashMap::default();
        for cells::Module { id, path, size, modified, build_id } in records.all() {
            let build = Build {
                path: records.text(path).into(),
                build_id: records.text(build_id).into(),
                size: 0,
                modified: 0,
            };
            let build = if build.build_id.is_empty() { Build { size, modified, ..build } } else { build };
            builds.insert(id, self.build_index(build));
        }
        let mut sites = Vec::new();
        for (count, cell) in records.all::<cells::Site>().enumerate().filter(|(_, cell)| is_wanted(cell.id)) {
            let id = cell.id as usize;
            if id < 2 * count + SPARE_IDS {
                let build = builds.get(&cell.module).copied().unwrap_or_else(|| self.build_index(Build::default()));
                let site =
                    LocalSite { id: self.call_index(build, &cell, records.text(cell.function)), region: cell.region };
                sites.resize(sites.len().max(id + 1), None);
                sites[id] = Some(site);
            }
        }
        Unresolved(LocalSites(sites))
    }
}
