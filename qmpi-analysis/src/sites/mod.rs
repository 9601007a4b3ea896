//! Turns addresses into source lines, and gives equal call sites of all ranks one id.

mod addresses;
mod binary;
mod regions;
mod site;
mod stored;

pub use addresses::{Addresses, LocalSites, SiteId, Unresolved};
pub use regions::{RegionPaths, distinct_names, region_paths};
pub use site::Site;

use crate::run::Run;
use addresses::CallAddress;
use binary::{Binary, Build, Place};
use qmpi_model::Function;
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::sync::Arc;
use stored::StoredNames;

fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or_default().into()
}

struct Module {
    build: Build,
    /// It is opened when a line is needed that the run has not stored.
    binary: OnceCell<Result<Binary, &'static str>>,
    has_note: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct CallKey {
    module: usize,
    offset: u64,
    function: String,
}

#[derive(Default)]
pub struct Sites {
    /// By id.
    pub all: Vec<Arc<Site>>,
    /// Why some have no source lines.
    pub notes: Vec<String>,
    stored: StoredNames,
    ids: FxHashMap<Site, SiteId>,
    by_address: FxHashMap<CallKey, SiteId>,
    module_indices: FxHashMap<Build, usize>,
    modules: Vec<Module>,
}

impl Sites {
    /// None yet, but with the names that the run has stored.
    pub fn of(run: &Run) -> Sites {
        Sites { stored: StoredNames::load(&run.names_files()), ..Sites::default() }
    }

    /// Stores in the run what has been looked up.
    pub fn store(&self, run: &Run) {
        if let Some(path) = run.names_files().first() {
            // A run that may not be written still gives its report, for as long as its binaries are there.
            let _ = self.stored.save(path);
        }
    }

    fn module_index(&mut self, build: Build) -> usize {
        *self.module_indices.entry(build).or_insert_with_key(|build| {
            self.modules.push(Module { build: build.clone(), binary: OnceCell::new(), has_note: false });
            self.modules.len() - 1
        })
    }

    /// A stored place without a line is looked up again, since a debug file may have been installed meanwhile.
    fn place(&mut self, module: usize, offset: u64) -> Place {
        let Module { build, binary, has_note } = &mut self.modules[module];
        let stored = self.stored.get(build, offset).cloned();
        if build.path.is_empty() || stored.as_ref().is_some_and(|place| place.line.is_some()) {
            return stored.unwrap_or_default();
        }
        match binary.get_or_init(|| build.open()) {
            Ok(binary) => {
                let found = binary.locate(offset);
                let place = stored.filter(|_| found.line.is_none()).unwrap_or(found);
                self.stored.add(build, offset, place.clone());
                place
            }
            Err(fault) => {
                if stored.is_none() && !std::mem::replace(has_note, true) {
                    self.notes.push(format!("{} {fault}, so its call sites have no source lines", build.path));
                }
                stored.unwrap_or_default()
            }
        }
    }

    fn new_site(&mut self, key: &CallKey, traits: u32) -> Site {
        let Place { symbol, path, line } = self.place(key.module, key.offset);
        let module = Some(&self.modules[key.module].build.path).filter(|module| line.is_none() && !module.is_empty());
        Site {
            function: key.function.clone(),
            file: path.as_deref().map(file_name),
            line,
            path,
            symbol,
            address: module.map(|module| format!("{}+{:#x}", file_name(module), key.offset)),
            traits,
            model: Function::named(&key.function),
        }
    }

    fn id(&mut self, key: CallKey, traits: u32) -> SiteId {
        if let Some(&id) = self.by_address.get(&key) {
            return id;
        }
        let site = self.new_site(&key, traits);
        // An inlined line lies in several functions, and is still one site.
        let id = *self.ids.entry(Site { symbol: None, ..site.clone() }).or_insert_with(|| {
            self.all.push(Arc::new(site));
            self.all.len() - 1
        });
        self.by_address.insert(key, id);
        id
    }

    /// The id of each of the calls.
    pub fn resolve(&mut self, Addresses { builds, calls, .. }: Addresses) -> Vec<SiteId> {
        let modules: Vec<usize> = builds.into_iter().map(|build| self.module_index(build)).collect();
        let id = |CallAddress { build, offset, function, traits }| {
            self.id(CallKey { module: modules[build], offset, function }, traits)
        };
        calls.into_iter().map(id).collect()
    }
}
