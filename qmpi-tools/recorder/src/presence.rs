//! Keeps a group's link in the chains of only those functions that its members need, as they go away and come back.

use crate::commands;
use crate::group::Group;
use crate::member::Member;
use crate::{check, subjects, tracer, traffic};
use qmpi_records::RecordingTool;
use qmpi_sdk::{Command, Function, Result};

/// Whether a tool looks at a function's calls.
#[inline(always)]
pub fn concerns(tool: RecordingTool, function: Function) -> bool {
    match tool {
        RecordingTool::Matrix => traffic::is_counted(function),
        RecordingTool::Check => check::concerns(function),
        _ => true,
    }
}

/// Whether it must see a function's calls while it is away, to name and to number things rightly when it is back.
fn is_followed_while_away(tool: RecordingTool, function: Function) -> bool {
    match tool {
        RecordingTool::Profile => subjects::is_followed(function),
        RecordingTool::Trace => tracer::is_followed_while_away(function),
        RecordingTool::Check => tracer::is_followed_while_away(function) || function == Function::SESSION_INIT,
        RecordingTool::Matrix | RecordingTool::Watchdog => false,
    }
}

/// Makes the chain agree with what the members need. No lock of ours is held meanwhile, because a constructor that switches
/// a tool holds the loader's. So another thread may change their needs, and then it is done again.
pub fn update_links(group: &Group) {
    let needs = || group.members.map(|member| member.is_some_and(Member::needs_links));
    loop {
        let seen = needs();
        let is_present = |member: &Member| seen[member.tool as usize];
        let members = || group.members.iter().flatten();
        // The others have no link, but each has asked for services, which must be there before the link is.
        for member in members().filter(|member| member.tool != group.newest.tool) {
            if is_present(member) { member.instance.rejoin() } else { member.instance.leave(|_| false) }
        }
        let is_needed = |function| {
            let is_needed_by = |member: &&Member| {
                if is_present(member) {
                    concerns(member.tool, function)
                } else {
                    is_followed_while_away(member.tool, function)
                }
            };
            function == Function::PCONTROL || members().any(is_needed_by)
        };
        // `matrix` needs few functions and no service, so it loses nothing by leaving.
        let may_keep_all = group.newest.tool != RecordingTool::Matrix || members().all(|member| is_present(member));
        if is_present(group.newest) && may_keep_all {
            group.newest.instance.rejoin()
        } else {
            group.newest.instance.leave(is_needed)
        }
        if needs() == seen {
            return;
        }
    }
}

#[cold]
fn bring_back(group: &Group, member: &Member) {
    let group = group.latest();
    member.ask_for_links();
    update_links(&group);
    if let Some(check) = group.check.filter(|_| member.tool == RecordingTool::Check) {
        check.forget_what_may_have_changed();
    }
    member.come_back();
}

/// A command from the program, for one of the group's members.
#[inline(never)]
pub fn obey(group: &Group, member: &Member, command: Command) -> Result<()> {
    if command == Command::On && member.is_away() {
        bring_back(group, member);
    }
    commands::obey(member, &group.state, group.tracer, command)
}

/// A command from outside the job, on a thread that makes no MPI call.
pub fn obey_from_outside(group: &Group, member: &Member, command: Command) -> Result<()> {
    if command == Command::Off || (command == Command::On && member.is_paused()) {
        member.go_away();
        if let Some(tracer) = group.tracer.filter(|_| member.tool == RecordingTool::Trace) {
            tracer.forget_skipped();
        }
    }
    match command {
        Command::Off => update_links(&group.latest()),
        Command::On if member.is_away() => bring_back(group, member),
        Command::Flush => member.cells.writer.flush(),
        _ => {}
    }
    // Readers on other hosts learn of the switch sooner.
    member.cells.writer.copy_out();
    Ok(())
}
