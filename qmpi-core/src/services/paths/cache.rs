//! One thread's memory of its walks. It finds a path by reading the words that the walk read, in the same order.
//!
//! Walks from the same start read the same addresses until they find different values. So they form a tree, in which
//! each branch is a row of readings that forks from an earlier one.

use super::walk::Reading;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// With more readings than this, the cache begins anew.
const MAX_READINGS: usize = 1 << 18;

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

#[derive(Clone)]
struct Branch {
    readings: Range<u32>,
    path: u32,
}

#[derive(Default)]
pub struct Cache {
    trunks: FxHashMap<Start, Branch>,
    forks: FxHashMap<Fork, Branch>,
    readings: Vec<Reading>,
}

impl Cache {
    /// Follows the tree as long as it has the values that `read` gives. It returns the path, or the fork that is missing.
    #[inline(always)]
    fn follow(&self, start: &Start, mut read: impl FnMut(usize) -> usize) -> Result<u32, Option<Fork>> {
        let mut branch = self.trunks.get(start).ok_or(None)?;
        'branches: loop {
            let first = branch.readings.start as usize;
            for (index, reading) in self.readings[first..branch.readings.end as usize].iter().enumerate() {
                let value = read(reading.address);
                if value != reading.value {
                    let fork = Fork { reading: first + index, value };
                    branch = self.forks.get(&fork).ok_or(Some(fork))?;
                    continue 'branches;
                }
            }
            return Ok(branch.path);
        }
    }

    /// The path that a walk from here would find, if one has found it before.
    ///
    /// # Safety
    /// `start` is that of this thread now, and no code has been loaded since the cache was cleared.
    #[inline(always)]
    pub unsafe fn find(&self, start: &Start) -> Option<u32> {
        // SAFETY: all earlier words are as they were, so this is the one that a walk would read next.
        self.follow(start, |address| unsafe { (address as *const usize).read_volatile() }).ok()
    }

    /// Remembers a walk.
    pub fn add(&mut self, start: Start, readings: &[Reading], path: u32) {
        if self.readings.len() > MAX_READINGS {
            *self = Cache::default();
        }
        let (mut rest, mut is_consistent) = (readings.iter(), true);
        let place = self.follow(&start, |address| {
            let next = rest.next().filter(|reading| reading.address == address);
            is_consistent &= next.is_some();
            next.map_or(0, |reading| reading.value)
        });
        // Only code that has changed unnoticed makes a walk differ where its words do not.
        let (Err(fork), true) = (place, is_consistent) else { return *self = Cache::default() };
        let first = self.readings.len() as u32;
        self.readings.extend(rest);
        let branch = Branch { readings: first..self.readings.len() as u32, path };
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
            .follow(&start, |wanted| {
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
