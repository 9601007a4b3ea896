//! One thread's memory of its walks. It finds a path by reading the words that the walk read, in the same order.
//!
//! Walks from the same start read the same addresses until they find different values. So they form a tree, in which
//! each branch is a row of readings that forks from an earlier one.

use super::walk::Reading;
use rustc_hash::FxHashMap;

/// With more readings than this, the cache begins anew.
const MAX_READINGS: usize = 1 << 18;
const RECENT_TRUNKS: usize = 32;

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

#[derive(Default)]
pub struct Cache {
    /// Some of the trunks, which are found here without a search.
    recent: [Option<(Start, Branch)>; RECENT_TRUNKS],
    trunks: FxHashMap<Start, Branch>,
    forks: FxHashMap<Fork, Branch>,
    readings: Vec<Reading>,
}

impl Cache {
    /// Follows the tree as long as it has the values that `read` gives. It returns the path, or the fork that is missing.
    #[inline(always)]
    fn follow(&self, mut branch: Branch, mut read: impl FnMut(usize) -> usize) -> Result<u32, Fork> {
        loop {
            let mut fork_at = |index: usize, reading: &Reading| {
                let value = read(reading.address);
                (value != reading.value).then_some(Fork { reading: index, value })
            };
            let (mut index, mut readings) =
                (branch.first as usize, &self.readings[branch.first as usize..branch.end as usize]);
            let fork = 'branch: {
                // Four at a time halve the loop's own work.
                while let Some(([a, b, c, d], rest)) = readings.split_first_chunk() {
                    let fork = fork_at(index, a).or_else(|| fork_at(index + 1, b));
                    if let Some(fork) = fork.or_else(|| fork_at(index + 2, c)).or_else(|| fork_at(index + 3, d)) {
                        break 'branch fork;
                    }
                    (index, readings) = (index + 4, rest);
                }
                match readings.iter().zip(index..).find_map(|(reading, index)| fork_at(index, reading)) {
                    Some(fork) => fork,
                    None => return Ok(branch.path),
                }
            };
            branch = *self.forks.get(&fork).ok_or(fork)?;
        }
    }

    /// The path that a walk from here would find, if one has found it before.
    ///
    /// # Safety
    /// `start` is that of this thread now, and no code has been loaded since the cache was cleared.
    #[inline(always)]
    pub unsafe fn find(&mut self, start: &Start) -> Option<u32> {
        let recent = &mut self.recent[(start.caller >> 2 ^ start.record >> 4) % RECENT_TRUNKS];
        let trunk = match *recent {
            Some((known, trunk)) if known == *start => trunk,
            _ => recent.insert((*start, *self.trunks.get(start)?)).1,
        };
        // SAFETY: all earlier words are as they were, so this is the one that a walk would read next.
        self.follow(trunk, |address| unsafe { (address as *const usize).read_volatile() }).ok()
    }

    /// Remembers a walk.
    pub fn add(&mut self, start: Start, readings: &[Reading], path: u32) {
        if self.readings.len() > MAX_READINGS {
            *self = Cache::default();
        }
        let (mut rest, mut is_consistent) = (readings.iter(), true);
        let read = |address| {
            let next = rest.next().filter(|reading| reading.address == address);
            is_consistent &= next.is_some();
            next.map_or(0, |reading| reading.value)
        };
        let place = self.trunks.get(&start).map_or(Err(None), |&trunk| self.follow(trunk, read).map_err(Some));
        // Only code that has changed unnoticed makes a walk differ where its words do not.
        let (Err(fork), true) = (place, is_consistent) else { return *self = Cache::default() };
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
