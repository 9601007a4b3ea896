//! A profile by communicator and by file.

use super::sizes::{Bucket, Sizes};
use super::spread::{Totals, ratio};
use crate::scan::Recorded;
use crate::sites::Site;
use qmpi_model::{Role, Traits};
use qmpi_records::cells;
use qmpi_records::clock::Scale;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The communicators of one size that have one name.
#[derive(Serialize)]
pub struct Communicator {
    /// What `MPI_Comm_set_name` has given, or else the call that has made it.
    pub name: String,
    /// How many ranks it has.
    pub size: u64,
    /// The calls that moved data on it, with the time spent waiting for its requests.
    #[serde(flatten)]
    pub total: Totals,
}

/// Reads and writes of one kind.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Accesses {
    /// How many there were.
    pub calls: u64,
    /// The bytes that they asked for.
    pub bytes: u64,
}

/// The MPI-IO on one file.
#[derive(Default, Serialize)]
pub struct File {
    /// As it was given to `MPI_File_open`.
    pub path: String,
    /// By all ranks.
    pub bytes_read: u64,
    /// By all ranks.
    pub bytes_written: u64,
    /// All calls on it, also those that open and close it.
    pub calls: u64,
    /// Their time, with that spent waiting for its requests.
    pub seconds: f64,
    /// All its bytes, over the time of the rank that has spent the longest on it.
    pub bytes_per_second: f64,
    /// The reads and writes that all its ranks make together.
    pub collective: Accesses,
    /// The others.
    pub independent: Accesses,
    /// The sizes of both.
    pub sizes: Vec<Bucket>,
}

/// Those of a communicator have only its calls, its time and `bytes`.
#[derive(Default)]
struct Sums {
    file: File,
    bytes: u64,
    sizes: Sizes,
    longest_seconds: f64,
}

impl Accesses {
    fn add(&mut self, calls: u64, bytes: u64) {
        *self = Accesses { calls: self.calls.saturating_add(calls), bytes: self.bytes.saturating_add(bytes) };
    }
}

impl Sums {
    fn add_calls(&mut self, site: &Site, totals: Totals) {
        let file = &mut self.file;
        file.calls = file.calls.saturating_add(totals.calls);
        file.seconds += totals.seconds;
        self.bytes = self.bytes.saturating_add(totals.bytes);
        if let Some(function) = site.model.filter(|function| function.is(Traits::FILE_IO)) {
            let bytes = if function.has(Role::SendBuffer) { &mut file.bytes_written } else { &mut file.bytes_read };
            *bytes = bytes.saturating_add(totals.bytes);
            if function.is_collective_io() { &mut file.collective } else { &mut file.independent }
                .add(totals.calls, totals.bytes);
        }
    }

    fn merge(&mut self, Sums { file: other, sizes, longest_seconds, .. }: Sums) {
        let file = &mut self.file;
        file.bytes_read = file.bytes_read.saturating_add(other.bytes_read);
        file.bytes_written = file.bytes_written.saturating_add(other.bytes_written);
        file.calls = file.calls.saturating_add(other.calls);
        file.seconds += other.seconds;
        file.collective.add(other.collective.calls, other.collective.bytes);
        file.independent.add(other.independent.calls, other.independent.bytes);
        self.sizes.add(sizes.0);
        self.longest_seconds = self.longest_seconds.max(longest_seconds);
    }
}

#[derive(Default)]
pub struct SubjectSums {
    /// By name and size.
    communicators: BTreeMap<(String, u64), Totals>,
    files: BTreeMap<String, Sums>,
}

impl SubjectSums {
    pub fn add(&mut self, Recorded { records, sites: local }: &Recorded, sites: &[Arc<Site>]) {
        let mut by_id: FxHashMap<u64, Sums> =
            records.all::<cells::Subject>().map(|cell| (cell.id, Sums::default())).collect();
        if by_id.is_empty() {
            return;
        }
        let scale = Scale::of(&records.process);
        for cell in records.all::<cells::Calls>() {
            let Some((sums, site)) = by_id.get_mut(&cell.subject).zip(local.get(cell.site)) else { continue };
            // What a persistent request moves counts when it is started.
            if !sites[site.id()].is(Traits::PERSISTENT) {
                sums.add_calls(
                    &sites[site.id()],
                    Totals { calls: cell.calls, bytes: cell.bytes, seconds: scale.seconds(cell.ticks) },
                );
            }
        }
        for cell in records.all::<cells::Awaited>() {
            by_id.entry(cell.subject).or_default().file.seconds += scale.seconds(cell.ticks);
        }
        for cell in records.all::<cells::Sizes>() {
            by_id.entry(cell.file).or_default().sizes.add(cell.buckets);
        }
        for cells::Subject { id, name, site, size } in records.all() {
            let Some(sums) = by_id.remove(&id) else { continue };
            if size == 0 {
                self.files
                    .entry(records.text(name).into())
                    .or_default()
                    .merge(Sums { longest_seconds: sums.file.seconds, ..sums });
                continue;
            }
            let made = || local.get(site).map_or("unnamed".into(), |site| sites[site.ids.line as usize].to_string());
            let totals = Totals { calls: sums.file.calls, bytes: sums.bytes, seconds: sums.file.seconds };
            *self
                .communicators
                .entry((if name == 0 { made() } else { records.text(name).into() }, size))
                .or_default() += totals;
        }
    }

    /// Adds other ranks.
    pub fn merge(&mut self, other: SubjectSums) {
        for (key, totals) in other.communicators {
            *self.communicators.entry(key).or_default() += totals;
        }
        for (path, sums) in other.files {
            self.files.entry(path).or_default().merge(sums);
        }
    }

    /// Each list has the slowest first.
    pub fn finish(self) -> (Vec<Communicator>, Vec<File>) {
        let communicators =
            self.communicators.into_iter().map(|((name, size), total)| Communicator { name, size, total });
        let mut communicators: Vec<Communicator> =
            communicators.filter(|row| row.total.calls > 0 || row.total.bytes > 0).collect();
        communicators.sort_by(|a, b| b.total.seconds.total_cmp(&a.total.seconds));
        let file = |(path, Sums { file, sizes, longest_seconds, .. })| {
            let bytes_per_second = ratio(file.bytes_read as f64 + file.bytes_written as f64, longest_seconds);
            File { path, bytes_per_second, sizes: sizes.buckets(), ..file }
        };
        let mut files: Vec<File> = self.files.into_iter().map(file).filter(|file| file.calls > 0).collect();
        files.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        (communicators, files)
    }
}
