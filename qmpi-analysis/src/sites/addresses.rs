//! The different calls of one host's processes. They are gathered in parallel, and each is then looked up once.

use super::binary::Build;
use super::frames::file_name;
use qmpi_records::{Records, cells};
use rustc_hash::FxHashMap;
use std::hash::Hash;

/// A site's id may be this much above twice the number of a process's sites. A greater one is damaged.
const SPARE_IDS: usize = 1 << 16;
/// No writer makes a longer path, but a damaged file may have a circle.
pub const MAX_DEPTH: usize = 256;

/// An index into [`Sites::all`](super::Sites::all).
pub type SiteId = usize;

/// What the run calls one of a process's sites. The three [`SiteId`]s are short, because a trace keeps those of all ranks.
#[derive(Clone, Copy, Default)]
pub struct CallIds {
    /// The user's own line, with its region.
    pub located: u32,
    /// The same without the region.
    pub line: u32,
    /// The immediate caller.
    pub site: u32,
    /// An index into [`Sites::paths`](super::Sites::paths).
    pub path: u32,
}

/// A site as one process knows it.
#[derive(Clone, Copy)]
pub struct LocalSite {
    pub ids: CallIds,
    /// In version 1, the id of the region that it was called in.
    pub region: u32,
}

impl LocalSite {
    /// What results name it by, unless they say otherwise.
    #[inline]
    pub fn id(self) -> SiteId {
        self.ids.located as SiteId
    }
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

/// The same, each with its index in [`Addresses::calls`] as its `located`.
pub struct Unresolved(LocalSites);

impl Unresolved {
    /// `ids` has those of each of the calls.
    pub fn resolve(self, ids: &[CallIds]) -> LocalSites {
        let Unresolved(mut sites) = self;
        for site in sites.0.iter_mut().flatten() {
            site.ids = ids[site.ids.located as usize];
        }
        sites
    }
}

/// Numbers things from 0 in the order in which they turn up.
pub struct Numbered<T> {
    pub all: Vec<T>,
    indices: FxHashMap<T, usize>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Numbered { all: Vec::new(), indices: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    #[inline]
    pub fn index(&mut self, item: T) -> usize {
        *self.indices.entry(item).or_insert_with_key(|item| {
            self.all.push(item.clone());
            self.all.len() - 1
        })
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Module {
    pub build: Build,
    pub is_program: bool,
}

/// Its modules and its texts are indices.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Location {
    Native { module: usize, offset: u64 },
    Python { file: usize, function: usize, line: u32 },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PathNode {
    pub location: Location,
    /// The index of the node outside it, which is a lower one.
    pub outer: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallAddress {
    pub module: usize,
    pub offset: u64,
    /// A text.
    pub function: usize,
    pub traits: u32,
    /// Its innermost node.
    pub path: Option<usize>,
    /// A text.
    pub region: Option<usize>,
}

#[derive(Default)]
pub struct Addresses {
    pub modules: Numbered<Module>,
    pub texts: Numbered<String>,
    pub nodes: Numbered<PathNode>,
    pub calls: Numbered<CallAddress>,
}

#[derive(Clone, Copy)]
enum FrameCell {
    Native(cells::Frame),
    Python(cells::PythonFrame),
}

/// Turns one process's ids into its host's indices.
struct Translation<'a> {
    host: &'a mut Addresses,
    records: &'a Records,
    modules: FxHashMap<u64, usize>,
    texts: FxHashMap<u64, usize>,
    frames: FxHashMap<u64, FrameCell>,
    nodes: FxHashMap<u64, usize>,
}

impl Translation<'_> {
    #[inline]
    fn module(&mut self, id: u64) -> usize {
        self.modules.get(&id).copied().unwrap_or_else(|| self.host.modules.index(Module::default()))
    }

    #[inline]
    fn text(&mut self, id: u64) -> usize {
        *self.texts.entry(id).or_insert_with(|| self.host.texts.index(self.records.text(id).into()))
    }

    /// A path ends where a frame is missing.
    fn node(&mut self, id: u64, depth: usize) -> Option<usize> {
        if let Some(&node) = self.nodes.get(&id) {
            return Some(node);
        }
        let (location, outer) = match *self.frames.get(&id).filter(|_| depth < MAX_DEPTH)? {
            FrameCell::Native(cell) => {
                (Location::Native { module: self.module(cell.module), offset: cell.offset }, cell.outer)
            }
            FrameCell::Python(cell) => (
                Location::Python {
                    file: self.text(cell.file),
                    function: self.text(cell.function),
                    line: cell.line as u32,
                },
                cell.outer,
            ),
        };
        let outer = self.node(outer, depth + 1);
        let node = self.host.nodes.index(PathNode { location, outer });
        self.nodes.insert(id, node);
        Some(node)
    }

    #[inline]
    fn call(&mut self, cell: &cells::Site) -> usize {
        let call = CallAddress {
            module: self.module(cell.module),
            offset: cell.offset,
            function: self.text(cell.function),
            traits: cell.traits as u32,
            path: if cell.path == 0 { None } else { self.node(cell.path, 0) },
            region: (cell.region_name != 0).then(|| self.text(cell.region_name)),
        };
        self.host.calls.index(call)
    }
}

impl Addresses {
    /// Adds those of a process's sites whose ids are wanted.
    pub fn add(&mut self, records: &Records, is_wanted: impl Fn(u64) -> bool) -> Unresolved {
        let mut modules = FxHashMap::default();
        for cells::Module { id, path, size, modified, build_id, is_program } in records.all() {
            let build = Build {
                path: records.text(path).into(),
                build_id: records.text(build_id).into(),
                size: 0,
                modified: 0,
            };
            let build = if build.build_id.is_empty() { Build { size, modified, ..build } } else { build };
            // Version 1 does not mark the program.
            let is_named_so = || file_name(&build.path) == file_name(records.text(records.process.program));
            let is_program = is_program != 0 || (records.version() == 1 && is_named_so());
            modules.insert(id, self.modules.index(Module { build, is_program }));
        }
        let native = records.all::<cells::Frame>().map(|cell| (cell.id, FrameCell::Native(cell)));
        let frames =
            native.chain(records.all::<cells::PythonFrame>().map(|cell| (cell.id, FrameCell::Python(cell)))).collect();
        let mut translation = Translation {
            host: self,
            records,
            modules,
            frames,
            texts: FxHashMap::default(),
            nodes: FxHashMap::default(),
        };
        let mut sites = Vec::new();
        for (count, cell) in records.all::<cells::Site>().enumerate().filter(|(_, cell)| is_wanted(cell.id)) {
            let id = cell.id as usize;
            if id < 2 * count + SPARE_IDS {
                let ids = CallIds { located: translation.call(&cell) as u32, ..CallIds::default() };
                sites.resize(sites.len().max(id + 1), None);
                sites[id] = Some(LocalSite { ids, region: cell.region as u32 });
            }
        }
        Unresolved(LocalSites(sites))
    }
}
