//! The list of the ranks that have joined a run on one host: a text file with a rank on each line.
//!
//! It tells a job that an earlier one has had the same folder, and it tells a report which ranks ran with QMPI. Ranks take
//! no lock, because the kernel puts each append at the file's end.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// How its name ends.
pub const EXTENSION: &str = "ranks";
/// In bytes. Other ranks may add this much between our look at the file's length and our write.
const MARGIN: u64 = 16 << 10;

/// How the names of this host's files begin. The id of its boot keeps hosts apart that have the same name.
pub fn host_stem() -> String {
    let read = |name| fs::read_to_string(format!("/proc/sys/kernel/{name}")).unwrap_or_default();
    format!("{}-{:.8}", read("hostname").trim().replace('/', "_"), read("random/boot_id"))
}

/// The ranks in a list. A line that was cut short counts as none.
pub fn parse(list: &[u8]) -> impl Iterator<Item = u32> {
    list.split_inclusive(|&byte| byte == b'\n')
        .filter_map(|line| str::from_utf8(line).ok()?.strip_suffix('\n')?.parse().ok())
}

/// In bytes. Writing past it would raise `SIGXFSZ`.
fn size_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call writes only our own `rlimit`.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

/// Returns how many bytes come before the line.
fn append(mut file: &File, line: &str) -> io::Result<u64> {
    if file.metadata()?.len() + MARGIN > size_limit() {
        return Err(io::Error::from_raw_os_error(libc::EFBIG));
    }
    file.write_all(line.as_bytes())?;
    Ok(file.stream_position()?.saturating_sub(line.len() as u64))
}

/// Adds a rank to the list whose path begins with `host_path`, and returns whether it was not there before. On a full
/// disk the rank joins without its line, and its tools then say what they lose.
pub fn claim(host_path: &Path, rank: u32) -> io::Result<bool> {
    let mut path = host_path.as_os_str().to_owned();
    path.push(format!(".{EXTENSION}"));
    let file = File::options().read(true).append(true).create(true).open(path)?;
    let length = append(&file, &format!("{rank}\n")).or_else(|_| file.metadata().map(|file| file.len()))?;
    let mut before = vec![0; length as usize];
    file.read_exact_at(&mut before, 0)?;
    Ok(parse(&before).all(|earlier| earlier != rank))
}

#[test]
fn each_rank_is_claimed_once() {
    let folder = tempfile::tempdir().unwrap();
    let host = folder.path().join("node.example-0123abcd");
    assert_eq!([11, 1, 11, 0].map(|rank| claim(&host, rank).unwrap()), [true, true, false, true]);
    assert_eq!(parse(b"4\n\0\0\n5\n61").collect::<Vec<_>>(), [4, 5]);
}
