//! `qmpi export`.

use crate::flags::{ExportFlags, ExportFormat};
use crate::{results, text};
use anyhow::Result;
use qmpi_analysis::export::{self, Format};
use std::process::ExitCode;

pub fn write(flags: &ExportFlags) -> Result<ExitCode> {
    let (format, advice) = match flags.format {
        ExportFormat::Perfetto => (Format::Perfetto, "; open it at ui.perfetto.dev"),
        ExportFormat::Otf2 => (Format::Otf2, ""),
    };
    let exported = export::write(&results::find(&flags.run)?, flags.instance.as_deref(), format, &flags.output)?;
    for problem in &exported.problems {
        text::say(problem);
    }
    text::say(&format!("wrote {}{advice}", exported.path.display()));
    Ok(ExitCode::SUCCESS)
}
