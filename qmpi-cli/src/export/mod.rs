//! `qmpi export`: a trace in other tools' formats, written as it is replayed.

mod otf2;
mod otf2_library;
mod perfetto;

use crate::replay::Trace;
use crate::results::Run;
use crate::sites::Sites;
use crate::{ExportFormat, text};
use anyhow::{Context, Result};
use std::path::Path;

pub fn write(run: &Run, wanted: Option<&str>, format: ExportFormat, output: &Path) -> Result<String> {
    let is_it = |name: &&String| {
        wanted.is_none_or(|wanted| wanted.trim().eq_ignore_ascii_case(name))
            && run.tool_of(name).as_deref() == Some("trace")
    };
    let instance = run.instances.keys().find(is_it).with_context(|| {
        let unreadable = run
            .instances
            .get("trace")
            .and_then(|files| files.values().find_map(|path| qmpi_records::Records::open(path).err()));
        let named = wanted.map_or(String::new(), |name| format!(" named `{name}`"));
        unreadable.map_or(format!("{} has no trace{named}; record one with `qmpi run -t trace`", run.title()), |why| {
            format!("cannot read the trace in {}: {why}", run.title())
        })
    })?;
    let (mut sites, mut problems) = (Sites::default(), Vec::new());
    let trace = Trace::load(run, instance, &mut sites, &mut problems, |_| {});
    let written = match format {
        ExportFormat::Perfetto => perfetto::write(&trace, &sites, output, &mut problems)
            .map(|()| format!("{}; open it at ui.perfetto.dev", output.display())),
        ExportFormat::Otf2 => otf2::write(&trace, &sites, output, &mut problems)
            .map(|()| output.join("traces.otf2").display().to_string()),
    };
    let partial: Vec<u32> =
        trace.processes.iter().filter(|process| !process.is_whole()).map(|process| process.rank).collect();
    problems.extend(
        (!partial.is_empty())
            .then(|| (0, format!("the trace of {} is not whole; `qmpi report` says why", text::ranks(&partial)))),
    );
    problems.iter().for_each(|(_, problem)| text::say(problem));
    text::say(&format!("wrote {}", written.with_context(|| format!("cannot export to {}", output.display()))?));
    Ok(String::new())
}
