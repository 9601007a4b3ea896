//! One thread's open regions, and its time in each.

use qmpi_records::cells::{Live, RegionTime};
use rustc_hash::FxHashMap;

/// A region that the thread has been in.
pub struct KnownRegion {
    pub id: u32,
    pub time: &'static Live<RegionTime>,
    pub name: Box<[u8]>,
    /// The text of its name.
    pub text: u32,
}

struct OpenRegion {
    /// Its index in `known`.
    index: usize,
    since: u64,
}

#[derive(Default)]
pub struct Regions {
    /// The id of the innermost open region, or 0.
    pub current: u32,
    /// Beginnings that were refused, so that their ends match nothing else.
    pub refused: usize,
    open: Vec<OpenRegion>,
    known: Vec<KnownRegion>,
    /// For each parent's id, the indices of its children by name.
    children: FxHashMap<u32, FxHashMap<Box<[u8]>, usize>>,
}

impl Regions {
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// The text of the innermost open region's name.
    pub fn innermost_text(&self) -> Option<u32> {
        Some(self.known[self.open.last()?.index].text)
    }

    /// The index of the current region's child of this name, which `make` supplies the first time.
    pub fn child(&mut self, name: &[u8], make: impl FnOnce(u32) -> Option<KnownRegion>) -> Option<usize> {
        let children = self.children.entry(self.current).or_default();
        if let Some(&index) = children.get(name) {
            return Some(index);
        }
        self.known.push(make(self.current)?);
        children.insert(name.into(), self.known.len() - 1);
        Some(self.known.len() - 1)
    }

    pub fn enter(&mut self, index: usize, tick: u64) {
        self.current = self.known[index].id;
        self.known[index].time.entries.add(1);
        self.open.push(OpenRegion { index, since: tick });
    }

    /// Leaves the innermost region, and returns it.
    pub fn leave(&mut self, tick: u64) -> Option<&KnownRegion> {
        let OpenRegion { index, since } = self.open.pop()?;
        self.known[index].time.ticks.add(tick.saturating_sub(since));
        self.current = self.open.last().map_or(0, |outer| self.known[outer.index].id);
        Some(&self.known[index])
    }

    /// How many regions lie inside the innermost open one of this name.
    pub fn open_inside(&self, name: &[u8]) -> Option<usize> {
        self.open.iter().rev().position(|open| *self.known[open.index].name == *name)
    }

    /// Counts the open regions' time up to now. They stay open, as they may span the end of MPI on purpose.
    pub fn count_time_until(&mut self, tick: u64) {
        for open in &mut self.open {
            self.known[open.index].time.ticks.add(tick.saturating_sub(open.since));
            open.since = tick;
        }
    }
}
