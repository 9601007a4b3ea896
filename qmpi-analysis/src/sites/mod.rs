//! Turns addresses into source lines, and gives equal call sites and equal paths of all ranks one id.

mod addresses;
mod binary;
mod frames;
mod places;
mod regions;
mod site;
mod stored;
mod symbols;

pub use addresses::{Addresses, CallIds, LocalSites, SiteId, Unresolved};
pub use frames::{CallPath, Frame};
pub use regions::{RegionPaths, distinct_names, region_paths};
pub use site::{Site, Use};

use crate::run::Run;
use addresses::{CallAddress, Location, MAX_DEPTH, Numbered, PathNode};
use binary::Place;
use frames::{Object, OwnCode, file_name};
use places::Places;
use qmpi_model::Function;
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Default)]
pub struct Sites {
    /// By id.
    pub all: Vec<Arc<Site>>,
    pub paths: Numbered<Arc<CallPath>>,
    pub places: Places,
    own_code: OwnCode,
    /// Those of all hosts so far.
    known: Addresses,
    /// By the index among the known calls.
    call_ids: Vec<CallIds>,
    frames: FxHashMap<Location, Vec<Arc<Frame>>>,
    ids: FxHashMap<Site, SiteId>,
}

impl Sites {
    /// None yet, but with the names that the run has stored.
    pub fn of(run: &Run) -> Sites {
        Sites { places: Places::of(run), own_code: OwnCode::new(&run.mine), ..Sites::default() }
    }

    /// An inlined line lies in several functions, and is still one site.
    fn id(&mut self, site: Site) -> u32 {
        *self.ids.entry(Site { symbol: None, ..site.clone() }).or_insert_with(|| {
            self.all.push(Arc::new(site));
            self.all.len() - 1
        }) as u32
    }

    fn frames_at(&mut self, location: Location) -> &[Arc<Frame>] {
        let Sites { known, own_code, places, .. } = self;
        self.frames.entry(location).or_insert_with(|| match location {
            // The machinery of `import` is of no interest.
            Location::Python { file, .. } if known.texts.all[file].starts_with("<frozen ") => Vec::new(),
            Location::Python { file, function, line } => {
                vec![own_code.python_frame(&known.texts.all[file], &known.texts.all[function], line).into()]
            }
            Location::Native { module, offset } => {
                let module = &known.modules.all[module];
                let object = Object { path: &module.build.path, is_program: module.is_program };
                own_code
                    .native_frames(object, offset, places.find(&module.build, offset))
                    .into_iter()
                    .map(Arc::new)
                    .collect()
            }
        })
    }

    /// A call's path, without the frames by which the C library starts the program or a thread.
    fn locations(&self, call: &CallAddress) -> Vec<Location> {
        let nodes = &self.known.nodes.all;
        let path = std::iter::successors(call.path, |&node| nodes[node].outer).take(MAX_DEPTH);
        let mut locations: Vec<Location> = path.map(|node| nodes[node].location).collect();
        let is_in_libc = |location: &Location| {
            let Location::Native { module, .. } = *location else { return false };
            let name = file_name(&self.known.modules.all[module].build.path);
            ["libc.so", "libc-2.", "libpthread"].iter().any(|start| name.starts_with(start))
        };
        // Outside those there may be the program's `_start`.
        if let Some(outermost) = locations.iter().rposition(is_in_libc).filter(|index| index + 2 >= locations.len()) {
            locations.truncate(
                locations[..outermost].iter().rposition(|location| !is_in_libc(location)).map_or(0, |last| last + 1),
            );
        }
        if locations.is_empty() {
            locations.push(Location::Native { module: call.module, offset: call.offset });
        }
        locations
    }

    fn immediate_site(&mut self, call: &CallAddress) -> Site {
        let (build, function) = (&self.known.modules.all[call.module].build, &self.known.texts.all[call.function]);
        let Place { symbol, path, line, .. } = self.places.find(build, call.offset);
        let module = Some(&build.path).filter(|module| line.is_none() && !module.is_empty());
        Site {
            function: function.clone(),
            file: path.as_deref().map(file_name),
            line,
            path,
            symbol,
            address: module.map(|module| format!("{}+{:#x}", file_name(module), call.offset)),
            traits: call.traits,
            model: Function::named(function),
            used_for: Use::of(Function::named(function)),
            ..Site::default()
        }
    }

    fn new_ids(&mut self, call: CallAddress) -> CallIds {
        let (mut site, mut frames) = (self.immediate_site(&call), Vec::new());
        for location in self.locations(&call) {
            frames.extend_from_slice(self.frames_at(location));
        }
        site.is_own = frames.first().is_some_and(|frame| frame.is_own);
        let path = CallPath { function: site.function.clone(), frames };
        let line = match path.own_frame() {
            None | Some(0) => site.clone(),
            Some(own) => {
                let Frame { symbol, file, line, path: source, address, is_own, .. } = (*path.frames[own]).clone();
                Site {
                    symbol,
                    file,
                    line,
                    path: source,
                    address,
                    is_own,
                    via: Some(path.frames[own - 1].name()),
                    ..site.clone()
                }
            }
        };
        let located = Site { region: call.region.map(|text| self.known.texts.all[text].clone()), ..line.clone() };
        CallIds {
            located: self.id(located),
            line: self.id(line),
            site: self.id(site),
            path: self.paths.index(path.into()) as u32,
        }
    }

    /// By a site's id, the paths that lead to it.
    pub fn paths_by_site(&self) -> FxHashMap<SiteId, Vec<&CallPath>> {
        let mut paths: FxHashMap<SiteId, Vec<&CallPath>> = FxHashMap::default();
        for ids in &self.call_ids {
            paths.entry(ids.located as SiteId).or_default().push(&self.paths.all[ids.path as usize]);
        }
        paths
    }

    /// The ids of each of a host's calls.
    pub fn resolve(&mut self, host: Addresses) -> Vec<CallIds> {
        let modules: Vec<usize> = host.modules.all.into_iter().map(|module| self.known.modules.index(module)).collect();
        let texts: Vec<usize> = host.texts.all.into_iter().map(|text| self.known.texts.index(text)).collect();
        let mut nodes: Vec<usize> = Vec::new();
        for PathNode { location, outer } in host.nodes.all {
            let location = match location {
                Location::Native { module, offset } => Location::Native { module: modules[module], offset },
                Location::Python { file, function, line } => {
                    Location::Python { file: texts[file], function: texts[function], line }
                }
            };
            nodes.push(self.known.nodes.index(PathNode { location, outer: outer.map(|outer| nodes[outer]) }));
        }
        let ids = |call: CallAddress| {
            let (path, region) = (call.path.map(|node| nodes[node]), call.region.map(|text| texts[text]));
            let call =
                CallAddress { module: modules[call.module], function: texts[call.function], path, region, ..call };
            let index = self.known.calls.index(call);
            if index == self.call_ids.len() {
                let ids = self.new_ids(call);
                self.call_ids.push(ids);
            }
            self.call_ids[index]
        };
        host.calls.all.into_iter().map(ids).collect()
    }
}
