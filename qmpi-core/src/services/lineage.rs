//! An id for each communicator that all its members arrive at without talking.
//!
//! The members of a communicator make the same calls on it in the same order. So a new communicator is named by its
//! parent's name and by how many children that parent has had.

use super::{Interest, Services};
use crate::abi::{Group, LiveHandle, Mpi};
use crate::chain::{Next, Step, ValidCall, service_step};
use crate::support::Table;
use qmpi_model::{Function, Handle, Kind, Role, Traits};
use qmpi_sdk::raw::WORLD_COMM_ID;
use std::ffi::c_int;
use xxhash_rust::xxh3::Xxh3Default;

#[derive(Clone, Copy)]
pub struct Lineage {
    name: u64,
    children: u64,
}

pub struct Lineages {
    by_comm: Table<Handle, Lineage>,
    /// How many communicators with the same members there have been before, by a hash of the members.
    by_members: Table<u64, u64>,
}

/// XXH3 of the numbers as little-endian words, so that ranks agree whatever built their library. It is never 0, which
/// means unknown, nor the world's id.
fn hash(numbers: impl IntoIterator<Item = u64>) -> u64 {
    let mut hasher = Xxh3Default::new();
    for number in numbers {
        hasher.update(&number.to_le_bytes());
    }
    hasher.digest().max(WORLD_COMM_ID + 1)
}

/// The lineage of one of the two predefined communicators.
fn root_lineage(mpi: &Mpi, comm: Handle) -> Option<Lineage> {
    let index = [mpi.comm_world, mpi.comm_self].iter().position(|&root| root == comm)?;
    Some(Lineage { name: index as u64, children: 0 })
}

/// Whether the members of one parent do not all make this call, so that they cannot count its children.
fn is_named_by_members(function: Function) -> bool {
    use Function as F;
    matches!(
        function,
        F::COMM_CREATE_GROUP | F::COMM_CREATE_FROM_GROUP | F::INTERCOMM_CREATE | F::INTERCOMM_CREATE_FROM_GROUPS
    )
}

impl Lineages {
    pub const fn new() -> Lineages {
        Lineages { by_comm: Table::new(), by_members: Table::new() }
    }

    /// A communicator's id, or 0 if we did not see it being made. One call can make several communicators, which the
    /// world rank of their first member tells apart.
    pub fn id(&self, mpi: &Mpi, comm: Handle, first_member: c_int) -> u64 {
        let lineage = self.by_comm.get(&comm).map(|lineage| *lineage).or(root_lineage(mpi, comm));
        lineage.map_or(0, |lineage| hash([lineage.name, first_member as u64]))
    }

    /// Forgets a communicator that is about to be freed, and returns what to restore if that fails.
    pub fn retire(&self, mpi: &Mpi, comm: Handle) -> Option<Lineage> {
        self.by_comm.remove_if(&comm, |_, _| root_lineage(mpi, comm).is_none()).map(|(_, lineage)| lineage)
    }

    pub fn restore(&self, comm: Handle, lineage: Lineage) {
        self.by_comm.insert(comm, lineage);
    }

    fn name_next_child(&self, mpi: &Mpi, parent: Handle) -> Option<u64> {
        let mut parent = self.by_comm.entry(parent).or_try_insert_with(|| root_lineage(mpi, parent).ok_or(())).ok()?;
        parent.children += 1;
        Some(hash([parent.name, parent.children]))
    }
}

impl Services {
    /// Names a communicator as the nth with its members.
    fn name_by_members(&self, mpi: &Mpi, comm: LiveHandle) -> Option<u64> {
        let (groups, world) = (mpi.groups(comm)?, self.life.world_group(mpi)?);
        let hash_of = |group: Group| {
            let members = group.translate(&(0..group.size()).collect::<Vec<_>>(), &world);
            hash(members.into_iter().map(|rank| rank as u64))
        };
        // Both sides of an intercommunicator must get the same.
        let members = hash_of(groups.local) ^ groups.remote.map_or(0, hash_of);
        let count = *self.lineages.by_members.entry(members).and_modify(|count| *count += 1).or_insert(0);
        Some(hash([members, count]))
    }

    fn name_new_comm(&self, call: &mut ValidCall, next: Next) -> c_int {
        let error = next.pass(call);
        let Some(mpi) = self.running_mpi().filter(|_| error == 0) else { return error };
        // SAFETY: MPI has just made the communicator.
        let made = call.variable(mpi, Role::NewComm).and_then(|made| unsafe { mpi.live(Kind::Comm, made.get()) });
        // A member that gets no communicator from a split still counts the child.
        let name = if is_named_by_members(call.function) {
            made.and_then(|made| self.name_by_members(mpi, made))
        } else {
            call.handle(Role::Comm).and_then(|parent| self.lineages.name_next_child(mpi, parent))
        };
        if let Some(made) = made {
            match name {
                Some(name) => self.lineages.by_comm.insert(made.handle(), Lineage { name, children: 0 }),
                None => self.lineages.by_comm.remove(&made.handle()).map(|(_, stale)| stale),
            };
        }
        error
    }

    pub(super) fn lineage_step(&'static self, function: Function, interest: &Interest) -> Option<Step> {
        let makes_comm = function.is(Traits::MAKES) && function.has(Role::NewComm);
        (interest.has_tools && makes_comm).then(|| service_step!(self => Services, Services::name_new_comm))
    }
}

#[test]
fn names_come_from_a_specified_hash() {
    assert_eq!(hash([1, 2]), xxhash_rust::xxh3::xxh3_64(b"\x01\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0"));
}
