//! A rank's side of the run's folder for commands. `qmpi_records::control` describes its files.

use qmpi_records::control::{self, ANSWERS, Answer, COMMAND, Command, LISTENERS, Listener};
use qmpi_records::file::OwnFile;
use std::fs::{DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// In bytes.
const LONGEST_COMMAND: u64 = 1 << 20;

pub struct Folder {
    path: PathBuf,
    host: String,
    /// Whom the file system takes this process for, which need not be its user.
    owner: u32,
}

/// The kernel puts each line at the file's end, so ranks take no lock.
fn append(path: &Path, line: &str) -> io::Result<()> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file = File::options().append(true).create(true).mode(0o600).custom_flags(flags).open(path)?;
    OwnFile::new(file)?.with_room(line.len() as u64)?.write_all(line.as_bytes())
}

impl Folder {
    /// Makes it unless it is there. One that others may write into is refused.
    pub fn beside(host_path: &Path) -> io::Result<Folder> {
        let path = host_path.with_file_name(control::FOLDER);
        DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        let found = path.symlink_metadata()?;
        let mut own_list = host_path.as_os_str().to_owned();
        own_list.push(format!(".{}", qmpi_select::claims::EXTENSION));
        let owner = Path::new(&own_list).metadata()?.uid();
        if !found.is_dir() || found.uid() != owner || found.mode() & 0o022 != 0 {
            return Err(io::Error::other(format!("{} is not the job's own folder", path.display())));
        }
        Ok(Folder { path, host: host_path.file_name().unwrap_or_default().to_string_lossy().into(), owner })
    }

    pub fn announce(&self, listener: &Listener) -> io::Result<()> {
        append(&self.path.join(format!("{}.{LISTENERS}", self.host)), &listener.to_string())
    }

    /// The ids of the commands that are there, the oldest first.
    pub fn command_ids(&self) -> Vec<String> {
        let names = self.path.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let id = |name: &str| Some(name.strip_suffix(COMMAND)?.strip_suffix('.')?.to_owned());
        let mut ids = Vec::from_iter(names.filter_map(|name| id(name.to_str()?)));
        ids.sort();
        ids
    }

    /// There is none if anyone but the job's owner has written it.
    pub fn command(&self, id: &str) -> Option<Command> {
        let (path, mut text) = (self.path.join(format!("{id}.{COMMAND}")), String::new());
        let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path).ok()?;
        file.metadata().ok().filter(|found| found.is_file() && found.uid() == self.owner)?;
        file.take(LONGEST_COMMAND).read_to_string(&mut text).ok()?;
        control::lines(&text).next().and_then(Command::parse)
    }

    pub fn answer(&self, id: &str, answer: Answer) {
        // The sender names the ranks whose answers are missing.
        let _ = append(&self.path.join(format!("{id}.{}.{ANSWERS}", self.host)), &answer.to_string());
    }
}
