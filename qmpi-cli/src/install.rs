//! `qmpi install` and `qmpi config`. Nothing in the tree names its own place, so it can be moved.

use crate::flags::{Command, ConfigFlags};
use crate::payload::{self, write_file};
use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use std::path::Path;

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn warn_of_spaces(root: &Path) {
    if root.to_string_lossy().contains(char::is_whitespace) {
        crate::text::say(&format!(
            "the path {} has a space. `qmpi run` copes, but the shell splits what `qmpi config` prints, and the loader \
             splits LD_PRELOAD",
            root.display()
        ));
    }
}

pub fn config(flags: &ConfigFlags) -> Result<String> {
    let root = payload::root()?;
    warn_of_spaces(&root);
    let root = root.display();
    let mut parts = Vec::new();
    if flags.cflags {
        parts.push(format!("-I{root}/include"));
    }
    if flags.libs {
        // Our exports satisfy every MPI reference, so --as-needed would drop the MPI that follows.
        parts.push(format!("-L{root}/lib -Wl,-rpath,{root}/lib -Wl,--no-as-needed -lqmpi"));
    }
    if flags.preload {
        parts.push(format!("{root}/lib/libqmpi.so"));
    }
    if flags.fortran_module {
        parts.push(format!("{root}/include/qmpi.f90"));
    }
    Ok(parts.join(" ") + "\n")
}

pub fn install(prefix: &Path) -> Result<String> {
    payload::unpack(prefix)?;
    write_file(&prefix.join("bin/qmpi"), &std::fs::read(std::env::current_exe()?)?, 0o755)?;
    let templates = [
        ("lib/pkgconfig/qmpi.pc".to_owned(), include_str!("../templates/qmpi.pc")),
        ("lib/cmake/QMPI/QMPIConfig.cmake".into(), include_str!("../templates/QMPIConfig.cmake")),
        ("lib/cmake/QMPI/QMPIConfigVersion.cmake".into(), include_str!("../templates/QMPIConfigVersion.cmake")),
        (format!("share/modulefiles/qmpi/{VERSION}"), include_str!("../templates/modulefile")),
    ];
    for (path, template) in templates {
        write_file(&prefix.join(path), template.replace("@VERSION@", VERSION).as_bytes(), 0o644)?;
    }

    let mut command = Command::command().disable_help_subcommand(true);
    command.build();
    let shells = [
        (Shell::Bash, "bash-completion/completions/qmpi"),
        (Shell::Zsh, "zsh/site-functions/_qmpi"),
        (Shell::Fish, "fish/vendor_completions.d/qmpi.fish"),
    ];
    for (shell, path) in shells {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, "qmpi", &mut script);
        write_file(&prefix.join("share").join(path), &script, 0o644)?;
    }
    for command in command.get_subcommands().chain([&command]) {
        let (page, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
        page.render(&mut text)?;
        write_file(&prefix.join("share/man/man1").join(page.get_filename()), &text, 0o644)?;
    }
    warn_of_spaces(prefix);
    let prefix = prefix.display();
    Ok(format!(
        "Installed QMPI {VERSION} in {prefix}. Put {prefix}/bin on PATH, or:\n\n  module use {prefix}/share/modulefiles\n  module load qmpi\n"
    ))
}
