//! `qmpi new`: a project for a tool, with a small program to try it on.

use crate::flags::Language;
use crate::payload::{self, write_file};
use anyhow::{Result, bail};
use std::path::Path;

pub fn make(given: &str, language: Language) -> Result<String> {
    let folder = Path::new(given.trim());
    let name = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if !is_word || name.len() > qmpi_select::MAX_NAME {
        bail!("`{given}` cannot name a tool: use letters, digits, `_` and `-`, starting with a letter");
    }
    if folder.is_file() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        bail!("{} exists already; choose another name", folder.display());
    }
    let write =
        |path: &str, template: &str| write_file(&folder.join(path), template.replace("@NAME@", name).as_bytes(), 0o644);
    write("ring.c", include_str!("../../examples-c/programs/ring.c"))?;
    let (build, library) = match language {
        Language::C => {
            write(&format!("{name}.c"), include_str!("../templates/tool.c"))?;
            write("Makefile", include_str!("../templates/tool.mk"))?;
            ("make", format!("./lib{name}.so"))
        }
        Language::Rust => {
            write("src/lib.rs", include_str!("../templates/tool.rs.in"))?;
            write("Cargo.toml", include_str!("../templates/tool.toml"))?;
            // The project gets its own copy of the SDK, so that it builds wherever it is taken.
            for (path, manifest) in [
                ("qmpi-sdk/Cargo.toml", include_str!("../templates/sdk.toml")),
                ("qmpi-model/Cargo.toml", include_str!("../templates/model.toml")),
            ] {
                write(path, &manifest.replace("@VERSION@", env!("CARGO_PKG_VERSION")))?;
            }
            for (path, contents) in payload::FILES {
                if let Some(source) = path.strip_prefix("share/qmpi/").filter(|path| path.ends_with(".rs")) {
                    write_file(&folder.join(source), contents, 0o644)?;
                }
            }
            ("cargo build --release", format!("./target/release/lib{}.so", name.replace('-', "_")))
        }
    };
    let folder = folder.to_string_lossy();
    let folder = shlex::try_quote(&folder)?;
    Ok(format!(
        "Made the tool {name}. To build it and try it:\n\n  cd {folder}\n  {build}\n  mpicc -g ring.c -o ring\n  qmpi run -t {library} -- mpiexec -n 2 ./ring\n"
    ))
}
