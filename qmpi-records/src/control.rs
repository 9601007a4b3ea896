//! How a command reaches a running job: through the folder `control` in its run, which only the job's owner can enter.
//!
//! Each rank that listens adds a line to its host's `HOST.listeners`. A command is a file `ID.command`, and each rank that has
//! read it adds a line to its host's `ID.HOST.answers`. The sender removes both again. Fields are separated by tabs.

use std::fmt;
use std::time::Duration;

/// The folder's name.
pub const FOLDER: &str = "control";
/// How the name of a host's list of [`Listener`]s ends.
pub const LISTENERS: &str = "listeners";
/// How the name of a [`Command`]'s file ends.
pub const COMMAND: &str = "command";
/// How the name of a host's list of [`Answer`]s ends.
pub const ANSWERS: &str = "answers";

/// The whole lines of a file to which others may be appending.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'))
}

/// What a rank says of itself. A later line of the same rank replaces an earlier one.
#[derive(Clone, Debug, PartialEq)]
pub struct Listener {
    /// Its rank in the world.
    pub rank: u32,
    /// The world's size.
    pub size: u32,
    /// Its process id, or 0 once it has stopped listening.
    pub pid: u32,
    /// How often its host looks for commands.
    pub period: Duration,
    /// The instances that commands can reach.
    pub tools: Vec<String>,
}

impl Listener {
    /// Reads one line.
    pub fn parse(line: &str) -> Option<Listener> {
        let mut fields = line.split('\t');
        let mut number = || fields.next()?.parse::<u32>().ok();
        let (rank, size, pid, period) = (number()?, number()?, number()?, Duration::from_millis(number()?.into()));
        Some(Listener {
            rank,
            size,
            pid,
            period,
            tools: fields.next()?.split_terminator('/').map(String::from).collect(),
        })
    }
}

impl fmt::Display for Listener {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Listener { rank, size, pid, period, tools } = self;
        writeln!(f, "{rank}\t{size}\t{pid}\t{}\t{}", period.as_millis(), tools.join("/"))
    }
}

/// What a tool is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Stop recording, and leave the chain.
    Off,
    /// Come back.
    On,
    /// Write the records through to the disk.
    Flush,
}

impl Action {
    /// As it is typed.
    pub fn name(self) -> &'static str {
        match self {
            Action::Off => "off",
            Action::On => "on",
            Action::Flush => "flush",
        }
    }

    /// The action that undoes it, if there is one.
    pub fn opposite(self) -> Option<Action> {
        match self {
            Action::Off => Some(Action::On),
            Action::On => Some(Action::Off),
            Action::Flush => None,
        }
    }
}

/// One command for one tool.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    /// The instance's name.
    pub tool: String,
    /// What it is to do.
    pub action: Action,
    /// After this time each rank undoes it.
    pub duration: Option<Duration>,
    /// As for the option `ranks`. It is empty for all.
    pub ranks: String,
}

impl Command {
    /// Reads one line.
    pub fn parse(line: &str) -> Option<Command> {
        let mut fields = line.split('\t');
        let (tool, action) = (fields.next()?.into(), fields.next()?);
        let action = [Action::Off, Action::On, Action::Flush].into_iter().find(|known| known.name() == action)?;
        let duration = Some(Duration::from_nanos(fields.next()?.parse().ok()?)).filter(|duration| !duration.is_zero());
        Some(Command { tool, action, duration, ranks: fields.next()?.into() })
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let nanoseconds = self.duration.unwrap_or_default().as_nanos().min(u64::MAX.into());
        writeln!(f, "{}\t{}\t{nanoseconds}\t{}", self.tool, self.action.name(), self.ranks)
    }
}

/// What one rank has made of a command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Answer {
    /// Its rank in the world.
    pub rank: u32,
    /// `QMPI_SUCCESS` or a `QMPI_ERR_*`.
    pub code: i32,
}

impl Answer {
    /// Reads one line.
    pub fn parse(line: &str) -> Option<Answer> {
        let mut fields = line.split('\t');
        Some(Answer { rank: fields.next()?.parse().ok()?, code: fields.next()?.parse().ok()? })
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}\t{}", self.rank, self.code)
    }
}

#[test]
fn whole_lines_read_back_and_half_a_line_does_not() {
    let command = Command {
        tool: "my trace".into(),
        action: Action::On,
        duration: Some(Duration::from_secs(3)),
        ranks: "".into(),
    };
    let listener =
        Listener { rank: 1, size: 2, pid: 3, period: Duration::from_secs(1), tools: vec!["a".into(), "b c".into()] };
    assert_eq!(Vec::from_iter(lines(&command.to_string()).filter_map(Command::parse)), [command]);
    assert_eq!(Vec::from_iter(lines(&format!("{listener}0\t2\t3\t1000\ttra")).filter_map(Listener::parse)), [listener]);
}
