//! One process's epochs on one window, and which calls they allow. Each is known by the site that has opened it.

use super::findings::Rule;
use super::rules;
use qmpi_records::events::Epoch;
use std::collections::BTreeMap;

/// A call that its window's epochs do not allow.
pub struct Refusal {
    pub rule: &'static Rule,
    pub what: &'static str,
    /// The site that has opened the epoch in question, or 0.
    pub other: u32,
}

/// A call on a window. Ranks are those in the window, and `None` stands for all.
#[derive(Clone, Debug)]
pub enum Step {
    Access { target: u32, needs_lock: bool },
    Fence { has_none_before: bool, has_none_after: bool },
    Lock { target: Option<u32>, is_exclusive: bool },
    Unlock(Option<u32>),
    Flush(Option<u32>),
    Start(Vec<u32>),
    Complete,
    Post(Vec<u32>),
    Wait,
    Free,
}

#[derive(Clone, Copy)]
struct Lock {
    site: u32,
    is_exclusive: bool,
}

/// An epoch of `MPI_Win_start` or `MPI_Win_post`.
struct Group {
    site: u32,
    ranks: Vec<u32>,
}

#[derive(Default)]
pub struct Epochs {
    fences: u64,
    /// Accesses may follow the last fence.
    is_fenced: bool,
    /// The first of them.
    fenced_access: Option<u32>,
    locks: BTreeMap<Option<u32>, Lock>,
    access: Option<Group>,
    exposure: Option<Group>,
    /// How many epochs of each of those two kinds there have been with each rank.
    accesses: BTreeMap<u32, u64>,
    exposures: BTreeMap<u32, u64>,
}

fn refuse_if(is_wrong: bool, rule: &'static Rule, what: &'static str) -> Result<(), Refusal> {
    if is_wrong { Err(Refusal { rule, what, other: 0 }) } else { Ok(()) }
}

fn refuse_for(open: Option<u32>, rule: &'static Rule, what: &'static str) -> Result<(), Refusal> {
    open.map_or(Ok(()), |other| Err(Refusal { rule, what, other }))
}

impl Epochs {
    fn lock_on(&self, target: Option<u32>) -> Option<Lock> {
        self.locks.get(&target).or(self.locks.get(&None)).copied()
    }

    fn any_lock(&self) -> Option<u32> {
        self.locks.values().next().map(|lock| lock.site)
    }

    pub fn has_exclusive_lock(&self) -> bool {
        self.locks.values().any(|lock| lock.is_exclusive)
    }

    /// The epoch that an access to this rank would be in. A fence opens one only if no other kind follows it.
    pub fn towards(&self, target: u32) -> Option<Epoch> {
        match &self.access {
            _ if self.lock_on(Some(target)).is_some() => Some(Epoch::Shared),
            Some(group) => group.ranks.contains(&target).then(|| Epoch::Started(self.accesses[&target])),
            None => (self.is_fenced && self.locks.is_empty()).then_some(Epoch::Fence(self.fences)),
        }
    }

    /// The origins of the exposure epoch, each with how many it has had.
    pub fn origins(&self) -> Vec<(u32, u64)> {
        self.exposure.iter().flat_map(|group| &group.ranks).map(|rank| (*rank, self.exposures[rank])).collect()
    }

    pub fn allows(&self, step: &Step) -> Result<(), Refusal> {
        let [access, exposure] = [&self.access, &self.exposure].map(|group| group.as_ref().map(|group| group.site));
        let (mixed, unopened) = (&rules::MIXED_EPOCHS, &rules::UNOPENED_EPOCH);
        let no_active_access = || {
            refuse_for(access, mixed, "the epoch of an MPI_Win_start is still open")?;
            refuse_for(
                self.fenced_access,
                mixed,
                "a one-sided call since the last fence has not been completed by another",
            )
        };
        match *step {
            Step::Access { target, needs_lock } => {
                refuse_if(self.towards(target).is_none(), &rules::NO_EPOCH, "no access epoch to the target is open")?;
                refuse_if(
                    needs_lock && self.lock_on(Some(target)).is_none(),
                    &rules::NOT_PASSIVE,
                    "the target is not locked",
                )
            }
            Step::Fence { has_none_before, .. } => {
                refuse_for(self.any_lock(), mixed, "a lock is still held")?;
                refuse_for(
                    access.or(exposure),
                    mixed,
                    "the epoch of an MPI_Win_start or an MPI_Win_post is still open",
                )?;
                refuse_for(
                    self.fenced_access.filter(|_| has_none_before),
                    mixed,
                    "MPI_MODE_NOPRECEDE is asserted, but a one-sided call precedes",
                )
            }
            Step::Lock { target, .. } => {
                let held = if target.is_none() { self.any_lock() } else { self.lock_on(target).map(|lock| lock.site) };
                refuse_for(held, mixed, "this process holds a lock on the target already")?;
                no_active_access()
            }
            Step::Unlock(target) => {
                refuse_if(!self.locks.contains_key(&target), unopened, "this process holds no such lock")
            }
            Step::Flush(target) => {
                let is_locked =
                    if target.is_none() { self.any_lock().is_some() } else { self.lock_on(target).is_some() };
                refuse_if(!is_locked, &rules::NOT_PASSIVE, "the target is not locked")
            }
            Step::Start(_) => {
                refuse_for(self.any_lock(), mixed, "a lock is still held").and_then(|()| no_active_access())
            }
            Step::Complete => refuse_if(access.is_none(), unopened, "no epoch of an MPI_Win_start is open"),
            Step::Post(_) => refuse_for(exposure, mixed, "the epoch of an MPI_Win_post is still open"),
            Step::Wait => refuse_if(exposure.is_none(), unopened, "no epoch of an MPI_Win_post is open"),
            Step::Free => {
                let open = self.any_lock().or(access).or(exposure).or(self.fenced_access);
                refuse_for(open, &rules::OPEN_EPOCH, "an epoch on the window is still open")
            }
        }
    }

    /// The call has been made.
    pub fn take(&mut self, step: Step, site: u32) {
        let count = |counts: &mut BTreeMap<u32, u64>, ranks: Vec<u32>| {
            ranks.iter().for_each(|&rank| *counts.entry(rank).or_default() += 1);
            Some(Group { site, ranks })
        };
        match step {
            Step::Access { target, .. } if matches!(self.towards(target), Some(Epoch::Fence(_))) => {
                self.fenced_access.get_or_insert(site);
            }
            Step::Fence { has_none_after, .. } => {
                (self.fences, self.is_fenced, self.fenced_access) = (self.fences + 1, !has_none_after, None)
            }
            Step::Lock { target, is_exclusive } => {
                self.locks.insert(target, Lock { site, is_exclusive });
            }
            Step::Unlock(target) => {
                self.locks.remove(&target);
            }
            Step::Start(ranks) => self.access = count(&mut self.accesses, ranks),
            Step::Complete => self.access = None,
            Step::Post(ranks) => self.exposure = count(&mut self.exposures, ranks),
            Step::Wait => self.exposure = None,
            Step::Access { .. } | Step::Flush(_) | Step::Free => {}
        }
    }
}

#[test]
fn only_the_last_step_of_each_wrong_sequence_is_refused() {
    use Step::*;
    let (put, lock) = (|target| Access { target, needs_lock: false }, |target| Lock { target, is_exclusive: false });
    let fence = |has_none_after| Fence { has_none_before: false, has_none_after };
    for steps in [
        vec![put(0)],
        vec![fence(false), put(1), fence(true), put(1)],
        vec![fence(false), put(1), lock(Some(0))],
        vec![fence(false), put(1), Free],
        vec![fence(false), lock(Some(0)), put(0), lock(Some(1)), Flush(None), Unlock(Some(0)), put(0)],
        vec![lock(None), put(3), Flush(Some(3)), Unlock(Some(3))],
        vec![Post(vec![1]), Start(vec![1]), put(1), Complete, Wait, Start(vec![1]), put(2)],
        vec![Post(vec![1]), fence(false)],
    ] {
        let mut epochs = Epochs::default();
        for (index, step) in steps.iter().enumerate() {
            assert_eq!(epochs.allows(step).is_err(), index + 1 == steps.len(), "step {index} of {steps:?}");
            epochs.take(step.clone(), 1);
        }
    }
}
