//! Gets our variables to the ranks on other hosts, whatever the user tells the launcher about the environment.

#[cfg(test)]
mod tests;

use super::environment::Environment;
use crate::program;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const LAUNCHERS: [&str; 6] = ["mpiexec", "mpirun", "orterun", "prterun", "oshrun", "srun"];

/// Open MPI's other way to name variables. It refuses a command that uses this and `-x` together.
const ENV_LIST: &str = "mca_base_env_list";

/// Stands for an MPI program's own argument while the command is rewritten. No real word has this byte.
const HIDDEN: &str = "\0";

/// What kind of executable a word of the command names.
#[derive(Clone, Copy, PartialEq)]
pub enum Executable {
    MpiProgram,
    OpenMpiLauncher,
    Other,
}

/// What the rewriting must ask of the machine. The unit tests answer from a table.
pub trait Host {
    fn executable(&self, word: &OsStr) -> Option<Executable>;
    fn variable(&self, name: &str) -> Option<OsString>;
}

pub struct ThisHost;

impl Host for ThisHost {
    fn executable(&self, word: &OsStr) -> Option<Executable> {
        let file = which::which(word).ok()?.canonicalize().ok()?;
        Some(if program::calls_mpi(&file) {
            Executable::MpiProgram
        } else if program::is_open_mpi_launcher(&file) {
            Executable::OpenMpiLauncher
        } else {
            Executable::Other
        })
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name)
    }
}

/// The command to run.
pub struct Launch {
    pub words: Vec<OsString>,
    /// Variables that the launcher itself needs, besides those for the ranks.
    pub settings: Vec<(String, OsString)>,
}

pub fn is_launcher(word: &OsStr, host: &impl Host) -> bool {
    let name = Path::new(word).file_name().unwrap_or_default().to_string_lossy();
    LAUNCHERS.contains(&name.split('.').next().unwrap_or_default()) && host.executable(word).is_some()
}

/// The command, with `HIDDEN` for each argument of an MPI program that could be taken for a launcher or its setting.
fn without_own_arguments(command: &[OsString], host: &impl Host) -> Vec<OsString> {
    let is_program =
        |word: &OsString| !is_launcher(word, host) && host.executable(word) == Some(Executable::MpiProgram);
    let mut shown = command.to_vec();
    for (index, word) in command.iter().enumerate() {
        let could_mislead = is_launcher(word, host) || word.to_string_lossy().contains("LD_PRELOAD");
        // A `:` begins the next program of an MPMD command.
        let mut earlier = command[..index].iter().rev().take_while(|word| *word != ":");
        if could_mislead && earlier.any(is_program) {
            shown[index] = HIDDEN.into();
        }
    }
    shown
}

pub fn has_launcher(command: &[OsString], host: &impl Host) -> bool {
    without_own_arguments(command, host).iter().any(|word| is_launcher(word, host))
}

fn joined(parts: &[&OsStr]) -> OsString {
    parts.join("".as_ref())
}

fn starts_with(word: &OsStr, start: &str) -> bool {
    word.as_bytes().starts_with(start.as_bytes())
}

/// Whether an item of the form `NAME` or `NAME=VALUE` is about this variable.
fn is_about(item: &OsStr, name: &str) -> bool {
    item == name || starts_with(item, &format!("{name}="))
}

/// Whether the words have `flag NAME` or `flag NAME=VALUE`.
fn is_given(words: &[OsString], flag: &str, name: &str) -> bool {
    words.array_windows().any(|[word, item]| word == flag && is_about(item, name))
}

/// How a launcher writes a list of variables.
struct ListSyntax {
    separator: u8,
    /// The items that mean "no variables", which cannot stand beside others.
    words_for_nothing: &'static [&'static str],
}

const SLURM_LIST: ListSyntax = ListSyntax { separator: b',', words_for_nothing: &["none", "nil"] };
const OPEN_MPI_LIST: ListSyntax = ListSyntax { separator: b';', words_for_nothing: &[] };

struct Rewriter<'a, H> {
    environment: &'a Environment,
    host: &'a H,
    settings: Vec<(String, OsString)>,
}

impl<H: Host> Rewriter<'_, H> {
    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.environment.variables.iter().map(|(name, _)| *name)
    }

    /// The list, with those of our names that it lacks.
    fn extended(&self, list: &OsStr, syntax: &ListSyntax) -> OsString {
        let means_nothing = |item: &OsStr| {
            item.is_empty() || syntax.words_for_nothing.iter().any(|word| item.eq_ignore_ascii_case(word))
        };
        let items = list.as_bytes().split(|byte| *byte == syntax.separator).map(OsStr::from_bytes);
        let mut items: Vec<&OsStr> = items.filter(|item| !means_nothing(item)).collect();
        for name in self.names() {
            if !items.iter().any(|item| is_about(item, name)) {
                items.push(name.as_ref());
            }
        }
        items.join(OsStr::from_bytes(&[syntax.separator]))
    }

    /// Extends the list in a variable of the launcher's, if the user has set it.
    fn extend_variable(&mut self, name: &str, syntax: &ListSyntax) {
        if let Some(list) = self.host.variable(name) {
            let list = self.with_our_preload(&list).unwrap_or(list);
            self.settings.push((name.into(), self.extended(&list, syntax)));
        }
    }

    /// If the word sets `LD_PRELOAD`, alone or in a list, the same with our library in front.
    fn with_our_preload(&self, word: &OsStr) -> Option<OsString> {
        let (before, theirs) = word.to_str()?.split_once("LD_PRELOAD=")?;
        let is_whole_name = before.is_empty() || before.ends_with([',', ';', '=']);
        let ours = &self.environment.preload;
        is_whole_name.then(|| joined(&[before.as_ref(), "LD_PRELOAD=".as_ref(), ours, ":".as_ref(), theirs.as_ref()]))
    }

    /// The user may set `LD_PRELOAD` for the ranks alone: `-x LD_PRELOAD=lib`, `-genv LD_PRELOAD lib`, `--export=...`.
    fn keep_preload(&self, words: &mut [OsString]) {
        for index in 0..words.len() {
            if let Some(word) = self.with_our_preload(&words[index]) {
                words[index] = word;
            } else if let [.., flag, name] = &words[..index]
                && (flag == "-env" || flag == "-genv")
                && name == "LD_PRELOAD"
            {
                words[index] = joined(&[&self.environment.preload, ":".as_ref(), &words[index]]);
            }
        }
    }

    /// How many of the words are `srun`'s own options, before the program and its arguments.
    fn count_srun_options(&self, words: &[OsString]) -> usize {
        let is_program = |index: usize| {
            let before = words[..index].last();
            if starts_with(&words[index], "-") || before.is_some_and(|flag| flag == "--export") {
                return false;
            }
            let may_be_a_value = before.is_some_and(|flag| starts_with(flag, "-") && !flag.as_bytes().contains(&b'='));
            !may_be_a_value || self.host.executable(&words[index]).is_some()
        };
        (0..words.len()).find(|&index| is_program(index)).unwrap_or(words.len())
    }

    /// Adds our names to each list of variables that `srun` exports.
    fn for_srun(&mut self, words: &mut [OsString]) {
        for part in words.split_mut(|word| word == ":") {
            for index in 0..self.count_srun_options(part) {
                if let Some(list) = part[index].as_bytes().strip_prefix(b"--export=") {
                    part[index] = joined(&["--export=".as_ref(), &self.extended(OsStr::from_bytes(list), &SLURM_LIST)]);
                } else if index > 0 && part[index - 1] == "--export" {
                    part[index] = self.extended(&part[index], &SLURM_LIST);
                }
            }
        }
        // `sbatch --export` sets the first.
        self.extend_variable("SLURM_EXPORT_ENV", &SLURM_LIST);
        self.extend_variable("SRUN_EXPORT_ENV", &SLURM_LIST);
    }

    /// Extends Open MPI's list of variables if the user has one, and else adds `-x` flags.
    fn for_open_mpi(&mut self, words: &mut Vec<OsString>) {
        if let Some(index) = (1..words.len()).find(|&index| words[index - 1] == ENV_LIST) {
            words[index] = self.extended(&words[index], &OPEN_MPI_LIST);
            return;
        }
        self.extend_variable(&format!("OMPI_MCA_{ENV_LIST}"), &OPEN_MPI_LIST);
        if self.settings.is_empty() {
            // `-x` holds for one program of an MPMD command.
            let with_flags = |part: &[OsString]| {
                let missing = self.names().filter(|name| !is_given(part, "-x", name));
                missing.flat_map(|name| ["-x".into(), name.into()]).chain(part.iter().cloned()).collect::<Vec<_>>()
            };
            *words = words.split(|word| word == ":").map(with_flags).collect::<Vec<_>>().join(&OsString::from(":"));
        }
    }

    /// Hydra passes the whole environment unless told not to.
    fn for_hydra(&self, words: &mut Vec<OsString>) {
        if words.iter().any(|word| ["-genvnone", "-genvlist", "-envnone", "-envlist"].iter().any(|flag| word == flag)) {
            let missing = self.environment.variables.iter().filter(|(name, _)| !is_given(words, "-genv", name));
            let flags: Vec<_> =
                missing.flat_map(|(name, value)| ["-genv".into(), name.into(), value.clone()]).collect();
            words.splice(..0, flags);
        }
    }

    fn rewrite(&mut self, words: &mut Vec<OsString>) {
        self.keep_preload(words);
        let Some(index) = words.iter().position(|word| is_launcher(word, self.host)) else { return };
        let mut arguments = words.split_off(index + 1);
        if self.host.executable(&words[index]) == Some(Executable::OpenMpiLauncher) {
            self.for_open_mpi(&mut arguments);
        } else if Path::new(&words[index]).ends_with("srun") {
            self.for_srun(&mut arguments);
        } else {
            self.for_hydra(&mut arguments);
        }
        words.append(&mut arguments);
    }
}

/// The user's command, changed so that the launcher gives every rank our variables.
pub fn forward(command: &[OsString], environment: &Environment, host: &impl Host) -> Launch {
    let shown = without_own_arguments(command, host);
    let (mut rewriter, mut words) = (Rewriter { environment, host, settings: Vec::new() }, shown.clone());
    rewriter.rewrite(&mut words);
    let hidden = command.iter().zip(&shown).filter(|(_, shown)| *shown == HIDDEN).map(|(own, _)| own);
    for (word, own) in words.iter_mut().filter(|word| *word == HIDDEN).zip(hidden) {
        word.clone_from(own);
    }
    Launch { words, settings: rewriter.settings }
}
