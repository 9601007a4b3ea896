//! Gets our variables to the ranks on other hosts, whatever the user tells the launcher about the environment.

#[cfg(test)]
mod tests;

use super::environment::Environment;
use crate::program;
use qmpi_select::job::has_launchers_name;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Intel's flag for 8-byte integers. It sets the ranks' `LD_PRELOAD` to its converters alone.
const ILP64_FLAG: &str = "-ilp64";

/// The options of `mpirun_rsh` that take a value.
const RSH_OPTIONS_WITH_VALUE: [&str; 7] = ["-np", "-n", "-hostfile", "-f", "-paramfile", "-config", "-sg"];

/// Open MPI's other way to name variables. It refuses a command that uses this and `-x` together.
const ENV_LIST: &str = "mca_base_env_list";

/// Stands for an MPI program's own argument while the command is rewritten. No real word has this byte.
const HIDDEN: &str = "\0";

/// What kind of executable a word of the command names.
#[derive(Clone, Copy, PartialEq)]
pub enum Executable {
    MpiProgram,
    OpenMpiLauncher,
    ParaStationLauncher,
    /// Whatever its name, it may start any launcher with any arguments.
    Script,
    Other,
}

/// What the rewriting must ask of the machine. The unit tests answer from a table.
pub trait Host {
    fn executable(&self, word: &OsStr) -> Option<Executable>;
    fn variable(&self, name: &str) -> Option<OsString>;
}

pub struct ThisHost {
    /// Where the command's words are looked up.
    search_path: Option<OsString>,
    /// A word whose file is known without looking.
    known: Option<(OsString, PathBuf)>,
}

impl ThisHost {
    /// A command such as `env PATH=/opt/mpi/bin mpiexec ./app` finds its launcher on a path of its own.
    pub fn for_command(command: &[OsString]) -> ThisHost {
        let is_env = |word: &OsString| Path::new(word).ends_with("env");
        let before_launcher =
            command.iter().take_while(|word| !has_launchers_name(word.as_ref()) || word.as_bytes().contains(&b'='));
        let settings = before_launcher.skip_while(|word| !is_env(word));
        let given = settings.filter_map(|word| word.as_bytes().strip_prefix(b"PATH=")).last();
        ThisHost {
            search_path: given.map(|path| OsStr::from_bytes(path).into()).or_else(|| std::env::var_os("PATH")),
            known: None,
        }
    }

    pub fn with_launcher(name: &OsStr, file: &Path) -> ThisHost {
        ThisHost { search_path: std::env::var_os("PATH"), known: Some((name.into(), file.into())) }
    }

    pub fn find(&self, word: &OsStr) -> Option<PathBuf> {
        if let Some((_, file)) = self.known.as_ref().filter(|(name, _)| name == word) {
            return Some(file.clone());
        }
        which::which_in(word, self.search_path.as_ref(), std::env::current_dir().unwrap_or_default()).ok()
    }
}

impl Host for ThisHost {
    fn executable(&self, word: &OsStr) -> Option<Executable> {
        let file = self.find(word)?.canonicalize().ok()?;
        Some(if program::calls_mpi(&file) {
            Executable::MpiProgram
        } else if program::is_open_mpi_launcher(&file) {
            Executable::OpenMpiLauncher
        } else if program::is_parastation_launcher(&file) {
            Executable::ParaStationLauncher
        } else if program::is_script(&file) {
            Executable::Script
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
    has_launchers_name(word.as_ref()) && host.executable(word).is_some()
}

/// The command, with `HIDDEN` for each argument of an MPI program that could be taken for a launcher or its setting.
fn without_own_arguments(command: &[OsString], host: &impl Host) -> Vec<OsString> {
    let is_program =
        |word: &OsString| !is_launcher(word, host) && host.executable(word) == Some(Executable::MpiProgram);
    let mut shown = command.to_vec();
    for (index, word) in command.iter().enumerate() {
        let could_mislead =
            is_launcher(word, host) || word == ILP64_FLAG || word.to_string_lossy().contains("LD_PRELOAD");
        // A `:` begins the next program of an MPMD command.
        let mut earlier = command[..index].iter().rev().take_while(|word| *word != ":");
        if could_mislead && earlier.any(is_program) {
            shown[index] = HIDDEN.into();
        }
    }
    shown
}

/// The word of the command that names its launcher.
pub fn find_launcher(command: &[OsString], host: &impl Host) -> Option<OsString> {
    without_own_arguments(command, host).into_iter().find(|word| is_launcher(word, host))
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
    words.windows(2).any(|pair| matches!(pair, [word, item] if word == flag && is_about(item, name)))
}

/// How a launcher writes a list of variables.
struct ListSyntax {
    separator: u8,
    /// The items that mean "no variables", which cannot stand beside others.
    words_for_nothing: &'static [&'static str],
}

const SLURM_LIST: ListSyntax = ListSyntax { separator: b',', words_for_nothing: &["none", "nil"] };
const PARASTATION_LIST: ListSyntax = ListSyntax { separator: b',', words_for_nothing: &[] };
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
        (is_whole_name && !theirs.as_bytes().starts_with(ours.as_bytes()))
            .then(|| joined(&[before.as_ref(), "LD_PRELOAD=".as_ref(), ours, ":".as_ref(), theirs.as_ref()]))
    }

    /// The user may set `LD_PRELOAD` for the ranks alone: `-x LD_PRELOAD=lib`, `-genv LD_PRELOAD lib`, `--export=...`.
    fn keep_preload(&self, words: &mut [OsString]) {
        for index in 0..words.len() {
            if let Some(word) = self.with_our_preload(&words[index]) {
                words[index] = word;
            } else if let [.., flag, name] = &words[..index]
                && (flag == "-env" || flag == "-genv")
                && name == "LD_PRELOAD"
                && !words[index].as_bytes().starts_with(self.environment.preload.as_bytes())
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
        if let Some(index) = words.iter().position(|word| word == ILP64_FLAG) {
            let preload = joined(&[&self.environment.preload, ":libmpi_ilp64.so".as_ref()]);
            words.splice(index..=index, ["-genv".into(), "LD_PRELOAD".into(), preload]);
        }
        if words.iter().any(|word| ["-genvnone", "-genvlist", "-envnone", "-envlist"].iter().any(|flag| word == flag)) {
            let missing = self.environment.variables.iter().filter(|(name, _)| !is_given(words, "-genv", name));
            let flags: Vec<_> =
                missing.flat_map(|(name, value)| ["-genv".into(), name.into(), value.clone()]).collect();
            words.splice(..0, flags);
        }
    }

    /// ParaStation passes the variables that a variable of its own names.
    fn for_parastation(&mut self) {
        let list = self.host.variable("PSI_EXPORTS").unwrap_or_default();
        self.settings.push(("PSI_EXPORTS".into(), self.extended(&list, &PARASTATION_LIST)));
    }

    /// Where the settings and the program begin among the arguments of `mpirun_rsh`: after its options and its hosts.
    fn rsh_program_index(words: &[OsString]) -> Option<usize> {
        let (mut index, mut hosts) = (0, 0);
        while starts_with(words.get(index)?, "-") {
            index += 1 + usize::from(RSH_OPTIONS_WITH_VALUE.iter().any(|option| words[index] == *option));
        }
        let options = &words[..index];
        if let Some(count) = options.iter().skip_while(|&option| option != "-np" && option != "-n").nth(1) {
            hosts = count.to_str()?.parse().ok()?;
        }
        let has_file = options.iter().any(|option| option == "-hostfile" || option == "-f");
        // Inside an allocation it needs no hosts, and then the program follows at once.
        let is_host = |word: &&OsString| !word.as_bytes().iter().any(|byte| b"=/".contains(byte));
        let listed = words[index..].iter().take_while(is_host).count();
        Some(if has_file || listed < hosts || index + hosts >= words.len() { index } else { index + hosts })
    }

    /// `mpirun_rsh` passes only the settings on its command line, and hands those to a shell without quotes. So other
    /// values than plain ones need its `-export`, which passes the whole environment.
    fn for_mpirun_rsh(&self, words: &mut Vec<OsString>) {
        let is_plain = |value: &OsStr| {
            value.as_bytes().iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-+:,".contains(byte))
        };
        let missing =
            self.environment.variables.iter().filter(|(name, _)| !words.iter().any(|word| is_about(word, name)));
        let settings: Option<Vec<OsString>> = missing
            .map(|(name, value)| is_plain(value).then(|| joined(&[name.as_ref(), "=".as_ref(), value])))
            .collect();
        if let Some((index, settings)) = Self::rsh_program_index(words).zip(settings) {
            words.splice(index..index, settings);
        } else if !words.iter().any(|word| word == "-export" || word == "-export-all") {
            words.insert(0, "-export".into());
        }
    }

    fn rewrite(&mut self, words: &mut Vec<OsString>) {
        self.keep_preload(words);
        let Some(index) = words.iter().position(|word| is_launcher(word, self.host)) else { return };
        let mut arguments = words.split_off(index + 1);
        let kind = self.host.executable(&words[index]);
        if kind == Some(Executable::OpenMpiLauncher) {
            self.for_open_mpi(&mut arguments);
        } else if kind == Some(Executable::ParaStationLauncher) {
            self.for_parastation();
        } else if Path::new(&words[index]).ends_with("mpirun_rsh") {
            self.for_mpirun_rsh(&mut arguments);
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
