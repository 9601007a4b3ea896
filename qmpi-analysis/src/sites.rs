//! Turns addresses into source lines, and gives equal call sites of all ranks one id.

use object::{Object, ObjectSymbol};
use qmpi_model::{Function, Traits};
use qmpi_records::{Records, cells};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::os::unix::fs::MetadataExt;
use std::{fmt, ops::Range, path::Path, rc::Rc};

/// One function called from one source line or, without debug information, from one address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Site {
    /// The MPI function, such as `MPI_Send`.
    pub function: String,
    /// The source file's name.
    pub file: Option<String>,
    /// The line in it.
    pub line: Option<u32>,
    /// The source file's whole path.
    pub path: Option<String>,
    /// The calling function.
    pub symbol: Option<String>,
    /// `module+0x1234`, where there is no line.
    pub address: Option<String>,
    #[serde(skip)]
    traits: u32,
    /// The function in the model, if this release knows it.
    #[serde(skip)]
    pub model: Option<Function>,
}

impl Site {
    pub(crate) fn is(&self, traits: Traits) -> bool {
        Traits(self.traits).any(traits)
    }

    /// `loop.c:8`, or else the best that is known.
    pub fn place(&self) -> String {
        match (&self.file, self.line, &self.symbol, &self.address) {
            (Some(file), Some(line), ..) => format!("{file}:{line}"),
            (.., Some(symbol), Some(address)) => format!("{symbol} ({address})"),
            (.., address) => address.clone().unwrap_or("an unknown place".into()),
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} at {}", self.function, self.place())
    }
}

fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or_default().into()
}

struct Symbol {
    addresses: Range<u64>,
    name: String,
}

#[derive(Default)]
struct Module {
    path: String,
    lines: Option<addr2line::Loader>,
    functions: Vec<Symbol>,
}

impl Module {
    fn open(path: &str) -> Option<Module> {
        let cache = object::ReadCache::new(std::fs::File::open(path).ok()?);
        let file = object::File::parse(&cache).ok()?;
        // Distributions ship debug information apart, under the build id.
        let id: String =
            file.build_id().ok().flatten().unwrap_or_default().iter().map(|byte| format!("{byte:02x}")).collect();
        let separate =
            id.split_at_checked(2).map(|(first, rest)| format!("/usr/lib/debug/.build-id/{first}/{rest}.debug"));
        let lines =
            addr2line::Loader::new(separate.as_deref().filter(|path| Path::new(path).exists()).unwrap_or(path)).ok();
        let symbols =
            file.symbols().chain(file.dynamic_symbols()).filter(|symbol| symbol.kind() == object::SymbolKind::Text);
        let functions = symbols
            .filter_map(|symbol| {
                let addresses = symbol.address()..symbol.address().checked_add(symbol.size())?;
                Some(Symbol { addresses, name: symbol.name().ok()?.into() })
            })
            .collect();
        Some(Module { path: path.into(), lines, functions })
    }

    /// `offset` is a return address, which may already belong to the next line.
    fn locate(&self, offset: u64) -> Site {
        let call = offset.saturating_sub(1);
        let symbol =
            self.functions.iter().find(|symbol| symbol.addresses.contains(&call)).map(|Symbol { name, .. }| {
                let name = addr2line::demangle_auto(name.into(), None);
                name.split('(').find(|part| !part.is_empty()).unwrap_or_default().to_owned()
            });
        let location =
            self.lines.as_ref().and_then(|lines| lines.find_location(call).ok()?).and_then(|at| at.file.zip(at.line));
        match location {
            Some((path, line)) => Site {
                file: Some(file_name(path)),
                line: Some(line),
                path: Some(path.into()),
                symbol,
                ..Site::default()
            },
            None => Site {
                address: (!self.path.is_empty()).then(|| format!("{}+{offset:#x}", file_name(&self.path))),
                symbol,
                ..Site::default()
            },
        }
    }
}

pub type SiteId = usize;

/// A site as one file knows it.
#[derive(Clone, Copy)]
pub struct LocalSite {
    pub id: SiteId,
    /// The file's id of the region that it was called in.
    pub region: u64,
}

/// One file's sites, by its own ids.
pub type LocalSites = FxHashMap<u64, LocalSite>;

/// A program or a library as it was when the job ran.
#[derive(Default, PartialEq, Eq, Hash)]
struct Build {
    path: String,
    size: u64,
    modified: u64,
}

/// A return address, with the function that was called.
#[derive(PartialEq, Eq, Hash)]
struct CallAddress {
    module: usize,
    offset: u64,
    function: usize,
}

#[derive(Default)]
pub struct Sites {
    /// By id.
    pub all: Vec<Rc<Site>>,
    /// Why some have no source lines.
    pub notes: Vec<String>,
    ids: FxHashMap<Site, SiteId>,
    by_address: FxHashMap<CallAddress, SiteId>,
    function_ids: FxHashMap<String, usize>,
    module_ids: FxHashMap<Build, usize>,
    modules: Vec<Module>,
}

impl Build {
    /// The error says why the file cannot be used.
    fn open(&self) -> Result<Module, &'static str> {
        let file = Path::new(&self.path).metadata().map_err(|_| "is not here")?;
        // A copy on another host has another time, so only a newer file counts as rebuilt.
        let is_same = file.is_file() && file.len() == self.size && file.mtime() as u64 <= self.modified;
        if is_same { Module::open(&self.path) } else { None }.ok_or("has changed since the run")
    }
}

impl Sites {
    fn module_id(&mut self, build: Build) -> usize {
        *self.module_ids.entry(build).or_insert_with_key(|build| {
            let module = build.open().unwrap_or_else(|fault| {
                if !build.path.is_empty() {
                    self.notes.push(format!("{} {fault}, so its call sites have no source lines", build.path));
                }
                Module { path: build.path.clone(), ..Module::default() }
            });
            self.modules.push(module);
            self.modules.len() - 1
        })
    }

    fn function_id(&mut self, name: &str) -> usize {
        let next = self.function_ids.len();
        self.function_ids.get(name).copied().unwrap_or_else(|| *self.function_ids.entry(name.into()).or_insert(next))
    }

    fn site_id(&mut self, module: usize, cell: &cells::Site, name: &str) -> SiteId {
        let address = CallAddress { module, offset: cell.offset, function: self.function_id(name) };
        *self.by_address.entry(address).or_insert_with(|| {
            let place = self.modules[module].locate(cell.offset);
            let site =
                Site { function: name.into(), traits: cell.traits as u32, model: Function::named(name), ..place };
            // An inlined line lies in several functions, and is still one site.
            *self.ids.entry(Site { symbol: None, ..site.clone() }).or_insert_with(|| {
                self.all.push(Rc::new(site));
                self.all.len() - 1
            })
        })
    }

    pub fn of(&mut self, records: &Records) -> LocalSites {
        let mut modules = FxHashMap::default();
        for cells::Module { id, path, size, modified } in records.all() {
            modules.insert(id, self.module_id(Build { path: records.text(path).into(), size, modified }));
        }
        let mut local = LocalSites::default();
        for cell in records.all::<cells::Site>() {
            let module = modules.get(&cell.module).copied().unwrap_or_else(|| self.module_id(Build::default()));
            local.insert(
                cell.id,
                LocalSite { id: self.site_id(module, &cell, records.text(cell.function)), region: cell.region },
            );
        }
        local
    }
}

/// One file's regions: for each id, the names from the outermost in.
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
