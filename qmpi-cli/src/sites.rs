//! Turns addresses into source lines, and gives equal call sites of all ranks one id.

use object::{Object, ObjectSymbol};
use qmpi_records::{Records, cells};
use qmpi_sdk::Traits;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::os::unix::fs::MetadataExt;
use std::{fmt, ops::Range, path::Path, rc::Rc};

/// One function called from one source line or, without debug information, from one address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Site {
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub path: Option<String>,
    /// The calling function.
    pub symbol: Option<String>,
    /// `module+0x1234`, where there is no line.
    pub address: Option<String>,
    #[serde(skip)]
    pub traits: u32,
}

impl Site {
    pub fn is(&self, traits: Traits) -> bool {
        Traits(self.traits).any(traits)
    }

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

#[derive(Default)]
struct Module {
    path: String,
    lines: Option<addr2line::Loader>,
    functions: Vec<(Range<u64>, String)>,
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
            .filter_map(|s| Some((s.address()..s.address().checked_add(s.size())?, s.name().ok()?.into())))
            .collect();
        Some(Module { path: path.into(), lines, functions })
    }

    /// `offset` is a return address, which may already belong to the next line.
    fn locate(&self, offset: u64) -> Site {
        let call = offset.saturating_sub(1);
        let symbol = self.functions.iter().find(|(range, _)| range.contains(&call)).map(|(_, name)| {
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

/// One file's sites: for each of its ids, ours and the region.
pub type LocalSites = FxHashMap<u64, (SiteId, u64)>;

#[derive(Default)]
pub struct Sites {
    pub all: Vec<Rc<Site>>,
    ids: FxHashMap<Site, SiteId>,
    functions: FxHashMap<String, usize>,
    /// By module, offset and function.
    known: FxHashMap<(usize, u64, usize), SiteId>,
    module_ids: FxHashMap<(String, u64, u64), usize>,
    modules: Vec<Module>,
    pub notes: Vec<String>,
}

impl Sites {
    fn module(&mut self, path: &str, size: u64, modified: u64) -> usize {
        *self.module_ids.entry((path.into(), size, modified)).or_insert_with(|| {
            // A copy on another host has another time, so only a newer file counts as rebuilt.
            let state = Path::new(path)
                .metadata()
                .map(|file| file.is_file() && file.len() == size && file.mtime() as u64 <= modified);
            let module = matches!(state, Ok(true)).then(|| Module::open(path)).flatten();
            let fault = if state.is_ok() { "has changed since the run" } else { "is not here" };
            self.notes.extend(
                (module.is_none() && !path.is_empty())
                    .then(|| format!("{path} {fault}, so its call sites have no source lines")),
            );
            self.modules.push(module.unwrap_or(Module { path: path.into(), ..Module::default() }));
            self.modules.len() - 1
        })
    }

    pub fn of(&mut self, records: &Records) -> LocalSites {
        let modules: FxHashMap<u64, usize> = records
            .all::<cells::Module>()
            .map(|m| (m.id, self.module(records.text(m.path), m.size, m.modified)))
            .collect();
        let site = |cell: cells::Site| {
            let (name, next) = (records.text(cell.function), self.functions.len());
            let function =
                self.functions.get(name).copied().unwrap_or_else(|| *self.functions.entry(name.into()).or_insert(next));
            let module = modules.get(&cell.module).copied().unwrap_or_else(|| self.module("", 0, 0));
            let id = *self.known.entry((module, cell.offset, function)).or_insert_with(|| {
                let site = Site {
                    function: name.into(),
                    traits: cell.traits as u32,
                    ..self.modules[module].locate(cell.offset)
                };
                // An inlined line lies in several functions, and is still one site.
                *self.ids.entry(Site { symbol: None, ..site.clone() }).or_insert_with(|| {
                    self.all.push(Rc::new(site));
                    self.all.len() - 1
                })
            });
            (cell.id, (id, cell.region))
        };
        records.all::<cells::Site>().map(site).collect()
    }
}

/// One file's regions: for each id, the names from the outermost in.
pub fn region_paths(records: &Records) -> FxHashMap<u64, Vec<String>> {
    let mut paths: FxHashMap<u64, Vec<String>> = FxHashMap::default();
    for region in records.all::<cells::Region>() {
        let outer = paths.get(&region.parent).into_iter().flatten().take(1024).cloned();
        paths.insert(region.id, outer.chain([records.text(region.name).into()]).collect());
    }
    paths
}
