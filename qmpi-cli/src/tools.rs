//! `qmpi tools`, and the choice of tools for `qmpi run` and `qmpi doctor`.

use crate::{payload, text};
use anyhow::Result;
use qmpi_select::spec::{self, Entry};
use qmpi_select::{Choice, ToolFile};
use std::collections::BTreeMap;

pub fn has_draft_list() -> bool {
    qmpi_select::variable("MPIR_CVAR_QMPI_TOOL_LIST").is_some()
}

/// The entries of `-t`, or else of `QMPI_TOOLS`, or else `profile`; unless MPICH's own list names the tools.
pub fn entries(specs: &[String]) -> Result<Vec<Entry>> {
    let listed = qmpi_select::variable("QMPI_TOOLS").map(|list| list.to_string_lossy().into());
    let default = if has_draft_list() { "" } else { "profile" };
    let lists = if specs.is_empty() { vec![listed.unwrap_or(default.into())] } else { specs.to_vec() };
    Ok(lists.iter().map(|list| spec::parse(list)).collect::<Result<Vec<_>, _>>()?.concat())
}

/// Each entry's tool, or why there is none. `registers_tools` says whether a name that is found nowhere may be that of
/// a draft tool inside the program.
pub fn choose(entries: &[Entry], registers_tools: impl Fn() -> bool) -> Result<Vec<qmpi_sdk::Result<Choice>>> {
    let (places, mut choices) = (payload::places()?, Vec::new());
    for entry in entries {
        let earlier: Vec<&Choice> = choices.iter().flatten().collect();
        choices.push(qmpi_select::choose(entry, &places, &earlier, |_| registers_tools()));
    }
    Ok(choices)
}

fn list_all() -> Result<String> {
    let mut helps = BTreeMap::new();
    for (name, path) in payload::places()?.libraries() {
        if let Ok(file) = ToolFile::read(&path) {
            // The first folder that has a tool of this name is the one that counts.
            helps.entry(name).or_insert(file.help);
        }
    }
    let table = crate::table::Layout::default()
        .table(&["<tool", "<what it does"], helps.into_iter().map(|(name, help)| vec![name, help]), usize::MAX)
        .split_off(1);
    Ok(table + "\n`qmpi tools NAME` shows a tool's options. QMPI_TOOL_PATH adds folders to this list.\n")
}

/// The MPIs that a tool can run on, in words.
pub fn mpis_of(file: &ToolFile) -> String {
    file.abi.map_or("any MPI".into(), |abi| abi.to_string())
}

pub fn describe(name: Option<&str>) -> Result<String> {
    let Some(name) = name else { return list_all() };
    let file = ToolFile::read(&payload::places()?.find(name.trim())?)?;
    let mut out = text::wrap("", &format!("{}: {}", file.name, file.help));
    out += &format!("{}, for {}\n\n", file.path.display(), mpis_of(&file));
    let line = |option: &str, help: &str| text::wrap(&format!("  {:<22} ", text::plain(option)), help);
    for option in &file.options {
        out += &line(&format!("{}={}", option.key, option.default.as_deref().unwrap_or("")), &option.help);
    }
    out += &line("as=NAME", "the instance's name");
    out += &line("ranks=LIST", "the world ranks that run it, such as 0-3+8");
    Ok(out)
}
