//! The chain with links that note their names, in front of an MPI that has only `MPI_Send`.

use super::*;
use crate::abi::Mpi;
use qmpi_model::Role;
use qmpi_sdk::raw;
use qmpi_select::{Choice, ToolFile};
use std::cell::RefCell;

thread_local! {
    static VISITS: RefCell<String> = const { RefCell::new(String::new()) };
}

unsafe extern "C-unwind" fn visit(link: *const Link, call: *mut raw::Call) -> c_int {
    // SAFETY: the chain has handed us both, and the state is a letter.
    unsafe {
        VISITS.with_borrow_mut(|visits| visits.push((*link).state as u8 as char));
        raw::next(link, call)
    }
}

extern "C" fn send(_buffer: usize, count: c_int) -> c_int {
    VISITS.with_borrow_mut(|visits| visits.push('M'));
    count
}

fn tool(letter: u8, position: usize) -> Step {
    let choice = Choice { name: "tool".into(), file: ToolFile::linked_draft("tool"), options: Vec::new(), ranks: None };
    // SAFETY: `visit` takes a letter as its state.
    unsafe { Step::new(visit, letter.into(), Some(Instance::new(choice, position))) }
}

fn core(letter: u8) -> Step {
    // SAFETY: `visit` takes a letter as its state.
    unsafe { Step::new(visit, letter.into(), None) }
}

struct Fixture {
    chain: Chain,
    mpi: &'static Mpi,
    tools: Vec<Step>,
}

impl Fixture {
    /// The chain `b`efore, tools `0` and `2`, `s`ervice, `M`PI.
    fn new() -> Fixture {
        let chain = Chain::new(Box::leak(Box::new([const { AtomicPtr::new(null_mut()) }; Function::COUNT])));
        let mpi = Mpi::with_functions(&[("PMPI_Send", send as *const () as usize)]);
        let fixture = Fixture { chain, mpi, tools: vec![tool(b'0', 0), tool(b'2', 2)] };
        assert!(fixture.chain.set(Function::SEND, fixture.plan()));
        fixture
    }

    fn plan(&self) -> Plan {
        let last = last_step(self.mpi, Function::SEND);
        Plan { before_tools: vec![core(b'b')], tools: self.tools.clone(), services: vec![core(b's')], last }
    }
}

/// The links that a send of `count` elements visits, and its result.
fn follow(count: u64, flags: Flags, start: impl FnOnce(&mut ValidCall) -> Option<c_int>) -> (String, c_int) {
    let mut call = raw::Call { flags: flags.bits(), result: 77, ..raw::Call::new(Function::SEND) };
    call.set_word(Role::SendCount, count);
    // SAFETY: the test's `send` reads through no pointer.
    let result = start(unsafe { ValidCall::from_mut(&mut call) }).unwrap();
    (VISITS.take(), result)
}

fn visits(start: impl FnOnce(&mut ValidCall) -> Option<c_int>) -> String {
    follow(0, Flags::empty(), start).0
}

#[test]
fn the_programs_call_visits_every_link_in_order_and_gets_the_result() {
    let chain = Fixture::new().chain;
    assert_eq!(follow(5, Flags::empty(), |call| chain.call_from_top(call)), ("b02sM".into(), 5));
}

#[test]
fn a_submitted_call_visits_only_later_tools() {
    let chain = Fixture::new().chain;
    let after = |position| visits(|call| chain.call_after_tool(position, call));
    assert_eq!([after(0), after(1), after(2)], ["2sM", "2sM", "sM"]);
}

#[test]
fn a_tools_own_call_visits_only_the_services() {
    let chain = Fixture::new().chain;
    assert_eq!(visits(|call| chain.call_past_tools(call)), "sM");
}

#[test]
fn the_same_plan_changes_nothing_and_another_takes_effect() {
    let mut fixture = Fixture::new();
    assert!(!fixture.chain.set(Function::SEND, fixture.plan()));
    fixture.tools.pop();
    assert!(fixture.chain.set(Function::SEND, fixture.plan()));
    assert_eq!(visits(|call| fixture.chain.call_from_top(call)), "b0sM");
}

#[test]
fn dropping_the_tools_leaves_the_services() {
    let chain = Fixture::new().chain;
    chain.drop_tools();
    assert_eq!([visits(|call| chain.call_from_top(call)), visits(|call| chain.call_after_tool(0, call))], ["sM", "sM"]);
}

#[test]
fn a_reported_call_is_not_made_again() {
    let chain = Fixture::new().chain;
    assert_eq!(follow(5, Flags::REPORTED, |call| chain.call_from_top(call)), ("b02s".into(), 77));
}

#[test]
fn a_count_is_passed_while_it_fits_an_int_and_refused_beyond() {
    let Fixture { chain, mpi, .. } = Fixture::new();
    let send = |count| follow(count, Flags::empty(), |call| chain.call_past_tools(call));
    assert_eq!(send(i32::MAX as u64), ("sM".into(), i32::MAX));
    assert_eq!(send(1 << 31), ("s".into(), mpi.error("MPI_ERR_COUNT")));
}
