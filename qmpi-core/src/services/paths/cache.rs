//! One thread's memory of its walks. It finds a path by reading the words that the walk read, in the same order.
//!
//! Walks from the same start read the same addresses until they find different values. So they form a tree, in which
//! each branch is a row of readings that forks from an earlier one.

use super::walk::Reading;
use rustc_hash::FxHashMap;

/// With more readings than this, the cache begins anew.
const MAX_READINGS: usize = 1 << 18;
/// A power of two.
const RECENT_TRUNKS: usize = 256;

/// What a walk depends on besides the words of the stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Start {
    /// The address of the frame record.
    pub record: usize,
    /// The return address at which the path begins.
    pub caller: usize,
    /// How many frames are wanted.
    pub depth: u16,
    /// The path ends where Python's interpreter begins.
    pub has_python: bool,
}

impl std::hash::Hash for Start {
    #[inline(always)]
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        hasher.write_usize(self.caller ^ self.record.rotate_left(24));
    }
}

/// A reading that has had another value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Fork {
    /// Its index in the cache.
    reading: usize,
    value: usize,
}

#[derive(Clone, Copy)]
struct Branch {
    /// The indices of its readings.
    first: u32,
    end: u32,
    path: u32,
}

pub struct Cache {
    /// Some of the trunks, which are found here without a search.
    recent: Box<[Option<(Start, Branch)>; RECENT_TRUNKS]>,
    trunks: FxHashMap<Start, Branch>,
    forks: FxHashMap<Fork, Branch>,
    readings: Vec<Reading>,
}

impl Default for Cache {
    fn default() -> Cache {
        // It is too large for the stack of a coroutine.
        let recent = vec![None; RECENT_TRUNKS].try_into().ok().expect("it has that length");
        Cache { recent, trunks: FxHashMap::default(), forks: FxHashMap::default(), readings: Vec::new() }
    }
}

impl Cache {
    pub fn clear(&mut self) {
        self.recent.fill(None);
        self.trunks.clear();
        self.forks.clear();
        self.readings.clear();
    }

    /// The first of a branch's readings for which `read` gives another value.
    #[inline(always)]
    fn first_difference(&self, branch: Branch, mut read: impl FnMut(usize) -> usize) -> Option<Fork> {
        let mut readings = self.readings[branch.first as usize..branch.end as usize].iter();
        let mut differs = |reading: &Reading| Some(read(reading.address)).filter(|&value| value != reading.value);
        let value = 'found: loop {
            // Four at a time halve the loop's own work.
            if readings.len() < 4 {
                break readings.find_map(differs)?;
            }
            for _ in 0..4 {
                if let Some(value) = readings.next().and_then(&mut differs) {
                    break 'found value;
                }
            }
        };
        Some(Fork { reading: branch.end as usize - readings.len() - 1, value })
    }

    /// Follows the tree as long as it has the values that `read` gives. It returns the path, or the fork that is missing.
    #[inline(always)]
    fn follow(&self, trunk: Branch, mut read: impl FnMut(usize) -> usize) -> Result<u32, Fork> {
        match self.first_difference(trunk, &mut read) {
            None => Ok(trunk.path),
            Some(fork) => self.follow_fork(fork, read),
        }
    }

    #[inline(never)]
    fn follow_fork(&self, mut fork: Fork, mut read: impl FnMut(usize) -> usize) -> Result<u32, Fork> {
        loop {
            let branch = *self.forks.get(&fork).ok_or(fork)?;
            match self.first_difference(branch, &mut read) {
                None => return Ok(branch.path),
                Some(next) => fork = next,
            }
        }
    }

    /// The sites of one function, whose return addresses lie close together, all get different places.
    #[inline(always)]
    fn recent_place(start: Start) -> usize {
        (start.caller >> 2 ^ start.record >> 4) % RECENT_TRUNKS
    }

    /// The path that a walk from here would find, if one has found it before and [`find`](Self::find) has lately been given
    /// this start.
    ///
    /// # Safety
    /// `start` is that of this thread now, and no code has been loaded since the cache was cleared.
    #[inline(always)]
    pub unsafe fn find_recent(&self, start: Start) -> Option<u32> {
        let (_, trunk) = self.recent[Self::recent_place(start)].as_ref().filter(|(known, _)| *known == start)?;
        // SAFETY: all earlier words are as they were, so this is the one that a walk would read next.
        self.follow(*trunk, |address| unsafe { (address as *const usize).read_volatile() }).ok()
    }

    /// The same for any start.
    ///
    /// # Safety
    /// As for [`find_recent`](Self::find_recent).
    #[inline(always)]
    pub unsafe fn find(&mut self, start: Start) -> Option<u32> {
        let recent = &mut self.recent[Self::recent_place(start)];
        if recent.is_none_or(|(known, _)| known != start) {
            *recent = Some((start, *self.trunks.get(&start)?));
        }
        // SAFETY: the contract is the same.
        unsafe { self.find_recent(start) }
    }

    /// Remembers a walk.
    pub fn add(&mut self, start: Start, readings: &[Reading], path: u32) {
        if self.readings.len() > MAX_READINGS {
            self.clear();
        }
        let (mut rest, mut is_consistent) = (readings.iter(), true);
        let read = |address| {
            let next = rest.next().filter(|reading| reading.address == address);
            is_consistent &= next.is_some();
            next.map_or(0, |reading| reading.value)
        };
        let place = self.trunks.get(&start).map_or(Err(None), |&trunk| self.follow(trunk, read).map_err(Some));
        // Only code that has changed unnoticed makes a walk differ where its words do not.
        let (Err(fork), true) = (place, is_consistent) else { return self.clear() };
        let first = self.readings.len() as u32;
        self.readings.extend(rest);
        let branch = Branch { first, end: self.readings.len() as u32, path };
        match fork {
            Some(fork) => self.forks.insert(fork, branch),
            None => self.trunks.insert(start, branch),
        };
    }
}

#[test]
fn walks_that_begin_alike_are_told_apart_by_a_later_word() {
    let (mut cache, start) = (Cache::default(), Start { record: 8, caller: 1, depth: 9, has_python: false });
    let stacks: [&[(usize, usize)]; 4] =
        [&[(8, 1), (16, 2), (24, 3)], &[(8, 1), (16, 7), (40, 3)], &[(8, 1), (16, 7), (40, 4)], &[(8, 5)]];
    let look_up = |cache: &Cache, stack: &[(usize, usize)]| {
        cache
            .follow(*cache.trunks.get(&start)?, |wanted| {
                stack.iter().find(|(address, _)| *address == wanted).expect("no other word is read").1
            })
            .ok()
    };
    for (stack, path) in stacks.into_iter().zip(1..) {
        assert_eq!(look_up(&cache, stack), None);
        cache.add(start, &stack.iter().map(|&(address, value)| Reading { address, value }).collect::<Vec<_>>(), path);
    }
    assert_eq!(stacks.map(|stack| look_up(&cache, stack)), [1, 2, 3, 4].map(Some));
}
