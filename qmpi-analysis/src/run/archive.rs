//! A `.tar.gz` of a run, unpacked into a temporary folder.

use super::folder::{NAMES_FILE, has_extension};
use flate2::bufread::MultiGzDecoder;
use qmpi_select::claims;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use tar::EntryType;
use tempfile::TempDir;

/// The folder is removed when this is dropped.
pub struct Unpacked {
    pub archive: PathBuf,
    pub folder: TempDir,
}

fn is_read(path: &Path) -> bool {
    [qmpi_records::EXTENSION, claims::EXTENSION].iter().any(|extension| has_extension(path, extension))
        || [NAMES_FILE, qmpi_records::ALARM_FILE].iter().any(|name| path.ends_with(name))
}

/// Takes only folders and the files that an analysis reads. So no link is made, and nothing lands outside.
pub fn unpack(archive: &Path) -> io::Result<Unpacked> {
    let folder = TempDir::with_prefix("qmpi.")?;
    let mut entries = tar::Archive::new(MultiGzDecoder::new(BufReader::new(File::open(archive)?)));
    for entry in entries.entries()? {
        let mut entry = entry?;
        let is_wanted = match entry.header().entry_type() {
            EntryType::Directory => true,
            EntryType::Regular | EntryType::GNUSparse => is_read(&entry.path()?),
            _ => false,
        };
        let path: PathBuf =
            entry.path()?.components().filter(|part| matches!(part, std::path::Component::Normal(_))).collect();
        let path = folder.path().join(path);
        if is_wanted && entry.header().entry_type().is_dir() {
            std::fs::create_dir_all(path)?;
        } else if is_wanted {
            std::fs::create_dir_all(path.parent().unwrap_or(folder.path()))?;
            io::copy(&mut entry, &mut File::create(path)?)?;
        }
    }
    // The checksum comes after the last entry.
    io::copy(&mut entries.into_inner(), &mut io::sink())?;
    Ok(Unpacked { archive: archive.into(), folder })
}
