//! One line a call, with decoded arguments and results.

use qmpi_records::file::{OwnFile, say};
use qmpi_sdk::table::{Parameter, Shape};
use qmpi_sdk::{Call, Command, Error, Function, Instance, Kind, PerThread, Result, Role, Setup, Tool, Want, mpi, raw};
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

/// Calls in progress on one thread: more than this were left by error handlers that jumped.
const MAX_OPEN: usize = 64;

struct Log {
    instance: Instance,
    name: String,
    /// By function number.
    shown: Vec<bool>,
    on_entry: bool,
    to_file: bool,
    file: OnceLock<OwnFile>,
    has_failed: AtomicBool,
    on: AtomicBool,
    /// Each open call's arguments, with the inputs decoded before MPI changed them.
    open: PerThread<Vec<Vec<String>>>,
}

#[derive(Clone, Copy)]
struct InProgress {
    /// Its place among the thread's open calls.
    depth: usize,
    start: Instant,
}

/// The functions that a list of names and patterns stands for: `Send+MPI_Recv+Wait*`.
fn functions(list: &str) -> Result<Vec<Function>, String> {
    let mut all = Vec::new();
    for name in list.split(['+', ',', ' ']).filter(|name| !name.is_empty()) {
        let pattern = wildmatch::WildMatch::new_case_insensitive(name);
        let before = all.len();
        all.extend(Function::all().filter(|f| pattern.matches(f.name()) || pattern.matches(f.stem())));
        if all.len() == before {
            return Err(format!("no MPI function matches `{name}`"));
        }
    }
    Ok(all)
}

fn name_of(call: &Call) -> String {
    format!("{}{}", call.function().name(), if call.large() { "_c" } else { "" })
}

impl Log {
    fn write(&self, text: std::fmt::Arguments) {
        let rank = mpi::world_rank().map_or("?".into(), |rank| rank.to_string());
        let line = format!("{}: rank {rank}: {text}\n", self.name);
        // A full disk or a closed stream must not stop the job.
        let Some(file) = self.file.get() else {
            // What a site wants in a file does not belong in the user's output.
            if !(self.to_file && self.instance.is_sites()) {
                say(&line);
            }
            return;
        };
        if !self.has_failed.load(Relaxed)
            && let Err(why) = file.with_room(line.len() as u64).and_then(|mut file| file.write_all(line.as_bytes()))
        {
            self.fail(why);
        }
    }

    fn fail(&self, why: impl std::fmt::Display) {
        if !self.has_failed.swap(true, Relaxed) && self.instance.may_warn() {
            say(&format!("qmpi: the tool `{}` stops recording: {why}. The job goes on\n", self.name));
        }
    }

    fn arguments(call: &Call, texts: &[String]) -> String {
        let named = call
            .function()
            .parameters()
            .iter()
            .zip(texts)
            .map(|(parameter, text)| format!("{}={text}", parameter.name));
        named.collect::<Vec<_>>().join(", ")
    }
}

impl Tool for Log {
    type Carry = Option<InProgress>;
    const HAS_FINISH: bool = false;

    fn new(setup: &Setup) -> Result<Log> {
        let (included, excluded) = (setup.parse_with("functions", functions)?, setup.parse_with("except", functions)?);
        let to_file = setup.switch("file")?;
        if to_file {
            setup.want(Want::Output)?;
        }
        Ok(Log {
            instance: setup.instance(),
            name: setup.name(),
            shown: Function::all()
                .map(|function| included.contains(&function) && !excluded.contains(&function))
                .collect(),
            on_entry: setup.switch("entry")?,
            to_file,
            file: OnceLock::new(),
            has_failed: false.into(),
            on: (!setup.switch("off")?).into(),
            open: PerThread::default(),
        })
    }

    fn ready(&'static self) -> Result<()> {
        if !self.on.load(Relaxed) {
            self.instance.leave(|function| function == Function::PCONTROL);
        }
        Ok(())
    }

    fn wants(&self, function: Function) -> bool {
        self.shown[function.index()] || function == Function::PCONTROL
    }

    fn before(&self, call: &Call) -> Self::Carry {
        let is_shown = self.on.load(Relaxed) && self.shown[call.function().index()];
        if let Some(command) = call.pcontrol() {
            // MPI_Pcontrol has no way to return an error.
            let _ = self.control(command);
        }
        if !is_shown {
            return None;
        }
        let input = |(index, parameter): (usize, &Parameter)| {
            let is_known = parameter.input || (parameter.shape == Shape::Value && parameter.kind != Kind::String);
            // SAFETY: the argument is no output string, and MPI is about to read it too.
            if is_known { unsafe { call.format(index) } } else { "?".into() }
        };
        let texts: Vec<String> = call.function().parameters().iter().enumerate().map(input).collect();
        if self.on_entry || call.function() == Function::ABORT {
            self.write(format_args!("{}({}) ...", name_of(call), Self::arguments(call, &texts)));
        }
        self.open.try_with(Vec::new, |open| {
            open.truncate(MAX_OPEN);
            open.push(texts);
            InProgress { depth: open.len() - 1, start: Instant::now() }
        })
    }

    fn after(&self, call: &Call, carry: Self::Carry, error: i32) {
        let Some(InProgress { depth, start }) = carry else { return };
        let (function, seconds) = (call.function(), start.elapsed().as_secs_f64());
        let texts = self.open.try_with(Vec::new, |open| open.drain(depth.min(open.len())..).next());
        let Some(mut texts) = texts.flatten() else { return };
        let flag_is_false = error == 0 && call.values_of(Role::Flag).eq([0]);
        for (index, (parameter, text)) in function.parameters().iter().zip(&mut texts).enumerate() {
            // A buffer's address is as it was, and asking anew would need a communicator that may be freed by now.
            let is_written =
                if parameter.kind == Kind::String { !parameter.input } else { parameter.shape != Shape::Value };
            if error == 0 && parameter.output && is_written && !(flag_is_false && parameter.kind == Kind::Status) {
                // SAFETY: the call has succeeded, so its outputs are written.
                let now = unsafe { call.format(index) };
                *text = if parameter.input && *text != now { format!("{text} -> {now}") } else { now };
            }
        }
        let result = match function.returns() {
            Kind::Error => mpi::error_name(error).map_or(error.to_string(), Into::into),
            Kind::Real => f64::from_bits(call.result()).to_string(),
            kind if kind.is_handle() => format!("{:#x}", call.result()),
            _ => (call.result() as i64).to_string(),
        };
        self.write(format_args!("{}({}) = {result} <{seconds:.6}>", name_of(call), Self::arguments(call, &texts)));
    }

    fn control(&self, command: Command) -> Result<()> {
        match command {
            Command::On if !self.on.swap(true, Relaxed) => self.instance.rejoin(),
            Command::On => {}
            Command::Off => self.on.store(false, Relaxed),
            Command::User(..) => return Error::check(raw::ERR_UNHANDLED),
            _ if !self.on.load(Relaxed) => {}
            Command::RegionBegin(name) => self.write(format_args!("region {name:?} begins")),
            Command::RegionEnd(name) => self.write(format_args!("region {name:?} ends")),
            Command::Value(name, value) => self.write(format_args!("value {name:?} = {value}")),
            _ => {}
        }
        Ok(())
    }

    fn start(&'static self) {
        if self.to_file
            && self.file.get().is_none()
            && let Some(folder) = mpi::output_directory()
        {
            let path = folder.join(format!("{}.txt", self.name));
            match std::fs::File::options().append(true).create(true).open(&path).and_then(OwnFile::new) {
                Ok(file) => {
                    self.file.get_or_init(|| file);
                }
                Err(why) if self.instance.is_sites() => self.fail(why),
                Err(why) => self.write(format_args!("cannot write {}: {why}", path.display())),
            }
        }
    }
}

qmpi_sdk::define_tool!(
    Log,
    name = "log",
    help = "one line a call, with decoded arguments and results",
    options = [
        ("functions", "*", "the functions to show, such as Send+Recv+Wait*"),
        ("except", "", "the functions to leave out"),
        ("entry", "false", "also write a line when a call is entered"),
        ("file", "false", "write to the rank's folder in the run, not to standard error"),
        ("off", "false", "write nothing until the program or `qmpi control` switches it on"),
    ],
);
