//! Turns one entry of a list into a tool file, an instance name and checked options.

use crate::spec::{Entry, Ranks};
use crate::tool_file::{Style, ToolFile, stem};
use crate::{MAX_NAME, MAX_TOOLS};
use qmpi_sdk::{Error, Result, raw};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The folders in which a name is searched: `QMPI_TOOL_PATH`, then the bundled tools.
pub struct Places {
    /// Those of `QMPI_TOOL_PATH`, in order.
    pub folders: Vec<PathBuf>,
    bundled: PathBuf,
}

impl Places {
    /// `bundled` is the folder of `libqmpi.so`. An empty entry in the path never means the current directory.
    pub fn new(bundled: &Path) -> Places {
        let path = crate::variable("QMPI_TOOL_PATH").unwrap_or_default();
        let path = path.to_string_lossy();
        let folders = path.split([':', ',']).map(str::trim).filter(|folder| !folder.is_empty()).map(PathBuf::from);
        Places { folders: folders.collect(), bundled: bundled.into() }
    }

    /// Every library that a name can stand for, with that name, in the order of the search.
    pub fn libraries(&self) -> impl Iterator<Item = (String, PathBuf)> {
        let folders = self.folders.iter().map(|folder| (folder, "")).chain([(&self.bundled, "libqmpi_")]);
        folders.flat_map(|(folder, prefix)| {
            let files = folder.read_dir().into_iter().flatten().flatten().filter(|file| {
                file.file_name().to_str().is_some_and(|name| name.starts_with(prefix) && name.ends_with(".so"))
            });
            let mut found: Vec<_> = files.map(|file| (stem(&file.path()), file.path())).collect();
            found.sort();
            found
        })
    }

    /// The file for a name or a path.
    pub fn find(&self, tool: &str) -> Result<PathBuf> {
        let missing = |cause: String| Error::new(raw::ERR_NO_TOOL, cause);
        if tool.contains('/') {
            let path = std::path::absolute(tool).ok().filter(|path| path.exists());
            return path.ok_or_else(|| missing(format!("no tool at {tool}: there is no such file")));
        }
        let wanted = stem(Path::new(tool));
        let matches = |name: &str| name.eq_ignore_ascii_case(tool) || name.eq_ignore_ascii_case(&wanted);
        if let Some((_, path)) = self.libraries().find(|(name, _)| matches(name)) {
            return Ok(std::path::absolute(&path).unwrap_or(path));
        }
        let searched: String = self.folders.iter().map(|folder| format!("{}, ", folder.display())).collect();
        let names: Vec<String> = self.libraries().map(|(name, _)| name).collect();
        let here = [tool.into(), format!("lib{tool}.so"), format!("{tool}.so")]
            .into_iter()
            .find(|file| Path::new(file).is_file());
        let hint = if let Some(file) = here {
            format!("For the file in this directory, write ./{file}")
        } else if let Some(near) = nearest(tool, names.iter().map(String::as_str)) {
            format!("Did you mean `{near}`?")
        } else {
            "`qmpi tools` lists them; a path needs a `/`".into()
        };
        let unset = if self.folders.is_empty() { " (QMPI_TOOL_PATH is not set)" } else { "" };
        let bundled = self.bundled.display();
        Err(missing(format!(
            "no tool named `{tool}`. Searched {searched}the bundled tools in {bundled}{unset}. {hint}"
        )))
    }
}

/// The known word that a misspelt one most likely means.
pub fn nearest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known.map(|name| (strsim::jaro_winkler(&word.to_lowercase(), &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score > 0.7).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// One instance that a list asks for.
#[derive(Clone, Debug)]
pub struct Choice {
    /// The instance's name.
    pub name: String,
    /// For a draft tool that is linked into the program, the path is empty and the name is the registered one.
    pub file: ToolFile,
    /// Every declared option that was given or has a default.
    pub options: Vec<(String, String)>,
    /// The world ranks on which it runs, if not on all.
    pub ranks: Option<Ranks>,
}

fn bad_option(tool: &str, why: impl std::fmt::Display) -> Error {
    Error::new(raw::ERR_OPTION, format!("the tool `{tool}`: {why}"))
}

fn instance_name(file: &ToolFile, given: Option<&str>, earlier: &[&Choice]) -> Result<String> {
    let taken = |name: &str| earlier.iter().any(|choice| choice.name.eq_ignore_ascii_case(name));
    let numbered = (2..).map(|n| format!("{}#{n}", file.name));
    let name = given.map_or_else(
        || [file.name.clone()].into_iter().chain(numbered).find(|name| !taken(name)),
        |name| Some(name.into()),
    );
    let name = name.unwrap_or_default();
    let fault = if name.len() > MAX_NAME {
        format!("is longer than {MAX_NAME} bytes")
    } else if taken(&name) {
        "is taken by an earlier tool".into()
    } else if name.contains(|c: char| c == '/' || c.is_control()) {
        "has a `/` or a control character".into()
    } else if ["", "*", "ranks", "complete", "run"].contains(&name.to_lowercase().as_str()) {
        "is reserved".into()
    } else {
        return Ok(name);
    };
    Err(bad_option(&file.name, format!("the instance name `{name}` {fault}; choose another with as=")))
}

fn same_file(a: &Path, b: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    identity(a) == identity(b)
}

/// `registered` says whether a draft tool of that name is linked into the program.
pub fn choose(
    entry: &Entry,
    places: &Places,
    earlier: &[&Choice],
    registered: impl Fn(&str) -> bool,
) -> Result<Choice> {
    if earlier.len() >= MAX_TOOLS {
        return Err(Error::new(raw::ERR_LIMIT, format!("more than {MAX_TOOLS} tools in the chain")));
    }
    let file = match places.find(&entry.tool) {
        Ok(path) => ToolFile::read(&path)?,
        Err(_) if !entry.tool.contains('/') && registered(&entry.tool) => ToolFile::linked_draft(&entry.tool),
        Err(error) => return Err(error),
    };
    if file.style == Style::Pmpi && earlier.iter().any(|choice| same_file(&choice.file.path, &file.path)) {
        let path = file.path.display();
        let cause = format!("the PMPI tool {path} is named twice. Its state is global, so it can stand only once");
        return Err(Error::new(raw::ERR_BAD_TOOL, cause));
    }
    let keys = || file.options.iter().map(|option| option.key.as_str()).chain(["as", "ranks"]);
    for (index, (key, _)) in entry.options.iter().enumerate() {
        if !keys().any(|known| known.eq_ignore_ascii_case(key)) {
            let hint = nearest(key, keys()).map_or(String::new(), |near| format!(" Did you mean `{near}`?"));
            let known = keys().collect::<Vec<_>>().join(", ");
            return Err(bad_option(&file.name, format!("no option `{key}`.{hint} It takes: {known}")));
        }
        if entry.options[..index].iter().any(|(other, _)| other == key) {
            return Err(bad_option(&file.name, format!("the option `{key}` is given twice; join a list with `+`")));
        }
    }
    let given =
        |key: &str| entry.options.iter().find(|(k, _)| k.eq_ignore_ascii_case(key)).map(|(_, value)| value.as_str());
    let ranks =
        given("ranks").map(str::parse).transpose().map_err(|why| bad_option(&file.name, format!("ranks: {why}")))?;
    let options =
        file.options.iter().filter_map(|o| Some((o.key.clone(), given(&o.key).or(o.default.as_deref())?.into())));
    Ok(Choice { name: instance_name(&file, given("as"), earlier)?, options: options.collect(), ranks, file })
}
