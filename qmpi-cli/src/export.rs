//! `qmpi export`.

use crate::flags::{ExportFlags, ExportFormat};
use crate::{results, text};
use anyhow::Result;
use qmpi_analysis::export::{self, Format};
use std::process::ExitCode;

pub fn write(flags: &ExportFlags) -> Result<ExitCode> {
    let (run, instance, output) = (results::find(&flags.run)?, flags.instance.as_deref(), &flags.output);
    let (exported, advice) = match flags.format {
        ExportFormat::Perfetto => {
            (export::write(&run, instance, Format::Perfetto, output)?, "; open it at ui.perfetto.dev")
        }
        ExportFormat::Otf2 => (export::write(&run, instance, Format::Otf2, output)?, ""),
        ExportFormat::Parquet => (export::write_parquet(&run, instance, output)?, ""),
        ExportFormat::Folded => (
            export::write_folded(&run, instance, output)?,
            "; draw it with flamegraph.pl, or open it at speedscope.app",
        ),
    };
    for problem in &exported.problems {
        text::say(problem);
    }
    text::say(&format!("wrote {}{advice}", exported.path.display()));
    Ok(ExitCode::SUCCESS)
}
