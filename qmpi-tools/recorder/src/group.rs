//! Forms the groups, as the core starts one instance after another.
//!
//! An instance joins the group of the one before it if they are neighbours, run on the same ranks, keep paths of the
//! same depth, and are of different tools. So a foreign tool between two of them splits the group, and its time is charged to no member after it.

use crate::check::Check;
use crate::member::{Member, Tools};
use crate::profile::Profile;
use crate::recorder::{GroupState, Recorder};
use crate::tracer::Tracer;
use crate::watchdog::Watchdog;
use parking_lot::Mutex;
use qmpi_records::events::Readers;
use qmpi_records::{Keep, RecordingTool};
use qmpi_sdk::{Result, Setup, Want, raw};

/// A group as it is when its newest member has joined. It never changes.
#[derive(Clone, Copy)]
pub struct Group {
    pub state: GroupState,
    pub tools: Tools,
    /// How many frames of each path it keeps. `matrix` alone keeps none.
    pub depth: Option<u16>,
    /// By tool.
    pub members: [Option<&'static Member>; RecordingTool::ALL.len()],
    pub newest: &'static Member,
    pub profile: Option<&'static Profile>,
    pub tracer: Option<&'static Tracer>,
    pub check: Option<&'static Check>,
    pub watchdog: Option<&'static Watchdog>,
}

/// What has been started so far, of the user's instances or of the site's.
struct Started {
    recorder: Option<&'static Recorder>,
    /// Each as it is now, in the order of the chain.
    groups: Vec<Group>,
}

static USERS: Mutex<Started> = Mutex::new(Started { recorder: None, groups: Vec::new() });
static SITES: Mutex<Started> = Mutex::new(Started { recorder: None, groups: Vec::new() });

fn started_before(setup: &Setup) -> &'static Mutex<Started> {
    if setup.instance().is_sites() { &SITES } else { &USERS }
}

/// The recorder that an instance writes through.
pub fn recorder_for(setup: &Setup) -> Result<&'static Recorder> {
    setup.want(Want::Output)?;
    Ok(*started_before(setup).lock().recorder.get_or_insert_with(|| Recorder::new(setup.instance())))
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    parse_size::Config::new().with_binary().parse_size(text).or(Err("give a size, such as 10MiB"))
}

/// What the option `last` asks a trace to keep. A unit of size ends in B, so that `5m` is minutes.
fn ring_of(setup: &Setup, tool: RecordingTool) -> Result<Option<Keep>> {
    const LEAST_SIZE: u64 = 64 << 10;
    if tool != RecordingTool::Trace {
        return Ok(None);
    }
    let limit = setup.parse_with("limit", parse_size)?;
    setup.parse_with("last", |text| {
        if text.is_empty() {
            Ok(None)
        } else if text.ends_with(['b', 'B']) {
            let size = Some(parse_size(text)?).filter(|&size| size >= LEAST_SIZE).ok_or("give at least 64KiB")?;
            Ok(Some(Keep { size, time: None }))
        } else {
            let time = qmpi_select::parse_time(text)
                .filter(|time| !time.is_zero())
                .ok_or("give a time or a size, such as 30s or 64MiB")?;
            Ok::<_, &str>(Some(Keep { size: limit, time: Some(time) }))
        }
    })
}

fn depth_of(setup: &Setup, tool: RecordingTool) -> Result<Option<u16>> {
    let parse = |text: &str| {
        let depth = text.parse().ok().filter(|&depth: &u16| (1..=raw::MAX_DEPTH).contains(&depth.into()));
        depth.ok_or(format!("give a number of frames from 1 to {}", raw::MAX_DEPTH))
    };
    tool.keeps_current_calls().then(|| setup.parse_with("depth", parse)).transpose()
}

impl Group {
    /// The group that an instance of this tool will join, if there is one.
    fn open_to(setup: &Setup, tool: RecordingTool) -> Option<Group> {
        let depth = depth_of(setup, tool).ok()?;
        started_before(setup).lock().groups.last().copied().filter(|group| {
            group.newest.instance.position() + 1 == setup.instance().position()
                && group.newest.ranks == setup.option("ranks")
                && group.depth.zip(depth).is_none_or(|(theirs, own)| theirs == own)
                && !group.tools.contains(Tools::only(tool))
                // A ring would overwrite the events of `check`.
                && !(tool == RecordingTool::Check && group.state.log.is_ring())
                && !(group.check.is_some() && matches!(ring_of(setup, tool), Ok(Some(_))))
        })
    }

    /// The tools that an instance's group will have.
    pub fn tools_with(setup: &Setup, tool: RecordingTool) -> Tools {
        Group::open_to(setup, tool).map_or(Tools::empty(), |group| group.tools) | Tools::only(tool)
    }

    fn begin(recorder: &'static Recorder, first: &'static Member) -> Group {
        Group {
            state: recorder.add_group(first),
            tools: Tools::empty(),
            depth: None,
            members: Default::default(),
            newest: first,
            profile: None,
            tracer: None,
            check: None,
            watchdog: None,
        }
    }

    /// Makes the newest member a reader of the group's events.
    fn add_reader(&mut self, setup: &Setup, reader: Readers) -> Result<&'static Tracer> {
        let limit = setup.parse_with("limit", parse_size)?;
        setup.want(Want::Requests)?;
        let tracer = *self.tracer.insert(self.tracer.map_or_else(|| Tracer::new(self.state), Ok)?);
        self.state.log.add_reader(reader, self.newest.cells, limit);
        Ok(tracer)
    }

    /// Adds an instance to its group, whose link will then be the instance's. If that fails, the group stays as it was.
    pub fn join(setup: &Setup, tool: RecordingTool) -> Result<Group> {
        let recorder = recorder_for(setup)?;
        let (member, before) = (recorder.add_member(setup, tool)?, Group::open_to(setup, tool));
        let mut group = Group { newest: member, ..before.unwrap_or_else(|| Group::begin(recorder, member)) };
        group.tools |= Tools::only(tool);
        group.depth = depth_of(setup, tool)?.or(group.depth);
        if group.depth > Some(1) {
            setup.want(Want::Paths)?;
        }
        group.members[tool as usize] = Some(member);
        match tool {
            RecordingTool::Profile => group.profile = Some(Profile::new(setup, member, group.state)?),
            RecordingTool::Matrix => {}
            RecordingTool::Trace => {
                let ring = ring_of(setup, tool)?;
                group.add_reader(setup, Readers::TRACE)?.count_skipped_calls(member);
                if let Some(keep) = ring {
                    group.state.log.keep_newest(member.cells, keep);
                }
            }
            RecordingTool::Check => {
                let tracer = group.add_reader(setup, Readers::CHECK)?;
                group.check = Some(Check::new(member, group.state, tracer)?);
            }
            RecordingTool::Watchdog => group.watchdog = Some(Watchdog::new(setup, member, group.state)?),
        }
        if let Some(before) = before {
            before.newest.instance.withdraw();
        }
        let groups = &mut started_before(setup).lock().groups;
        groups.retain(|known| known.state.number != group.state.number);
        groups.push(group);
        Ok(group)
    }

    /// The same group with the members that have joined since.
    pub fn latest(&self) -> Group {
        let started = if self.newest.instance.is_sites() { &SITES } else { &USERS };
        started.lock().groups.iter().copied().find(|known| known.state.number == self.state.number).unwrap_or(*self)
    }
}
