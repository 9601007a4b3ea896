//! Gets our variables to the ranks on other hosts, whatever the user tells the launcher about the environment.

use object::Object;
use qmpi_select::elf::{self, Elf, Linkage};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

type Settings = Vec<(String, OsString)>;

/// Open MPI's other way to name variables. It refuses a command that uses this and `-x` together.
const ENV_LIST: &str = "mca_base_env_list";

/// Stands for an MPI program's own argument while the command is rewritten. No real word has this byte.
const HIDDEN: &str = "\0";

pub fn is_launcher(word: &OsStr) -> bool {
    let name = Path::new(word).file_name().unwrap_or_default().to_string_lossy();
    ["mpiexec", "mpirun", "orterun", "prterun", "oshrun", "srun"].contains(&name.split('.').next().unwrap_or_default())
        && which::which(word).is_ok()
}

/// The command, with `HIDDEN` for each argument of an MPI program that could be taken for a launcher or its setting.
fn without_own_arguments(command: &[OsString]) -> Vec<OsString> {
    // Not by its libraries: with a profiler preloaded, even `timeout` has an MPI among them.
    let uses_mpi = |word: &OsString| {
        let of_program = |elf: &Elf| elf.section_by_name(".interp").map(|_| Linkage::of(elf)).ok_or(String::new());
        let linkage = which::which(word).ok().and_then(|path| elf::with(&path, of_program).ok());
        let is_mpis = |name: &String| elf::is_mpi_function(name) || name.starts_with("mpi_init");
        linkage.is_some_and(|linkage| linkage.imports.iter().any(is_mpis))
    };
    let shown = |(index, word): (usize, &OsString)| {
        let is_doubtful = is_launcher(word) || word.to_string_lossy().contains("LD_PRELOAD");
        let earlier = command[..index].iter().rev().take_while(|word| *word != ":");
        let is_own = is_doubtful && earlier.filter(|word| !is_launcher(word)).any(uses_mpi);
        if is_own { HIDDEN.into() } else { word.clone() }
    };
    command.iter().enumerate().map(shown).collect()
}

pub fn has_launcher(command: &[OsString]) -> bool {
    without_own_arguments(command).iter().any(|word| is_launcher(word))
}

pub fn is_open_mpi_launcher(path: &Path) -> bool {
    let is_theirs =
        |library: &String| ["libopen-pal", "libopen-rte", "libprrte"].iter().any(|name| library.starts_with(name));
    // Open MPI 5's is a small program that starts `prterun`.
    let starts_prrte = || {
        path.with_file_name("prterun").exists() && ["mpirun", "prterun", "prte"].iter().any(|name| path.ends_with(name))
    };
    crate::program::linkage(path).is_some_and(|linkage| linkage.needed.iter().any(is_theirs)) || starts_prrte()
}

fn joined(parts: &[&OsStr]) -> OsString {
    parts.join("".as_ref())
}

fn starts(word: &OsStr, start: &str) -> bool {
    word.as_encoded_bytes().starts_with(start.as_bytes())
}

/// Whether an item of the form `NAME` or `NAME=VALUE` is about this variable.
fn is_about(item: &OsStr, name: &str) -> bool {
    item == name || starts(item, &format!("{name}="))
}

/// Whether the words have `flag NAME` or `flag NAME=VALUE`.
fn is_given(words: &[OsString], flag: &str, name: &str) -> bool {
    words.windows(2).any(|pair| pair[0] == flag && is_about(&pair[1], name))
}

/// A list of such items, with the names that it lacks added, and without the items in `dropped`.
fn extended(list: &OsStr, separator: u8, dropped: &[&str], names: &[&str]) -> OsString {
    let items = list.as_bytes().split(|byte| *byte == separator).map(OsStr::from_bytes);
    let theirs = items.filter(|item| !item.is_empty() && !dropped.iter().any(|word| item.eq_ignore_ascii_case(word)));
    let ours = names.iter().filter(|name| !theirs.clone().any(|item| is_about(item, name))).map(OsStr::new);
    theirs.clone().chain(ours).collect::<Vec<_>>().join(OsStr::from_bytes(&[separator]))
}

/// The new setting of a variable that holds such a list, if the user has set it.
fn setting(name: &str, preload: &OsStr, extend: impl Fn(&OsStr) -> OsString) -> Option<(String, OsString)> {
    let mut list = [std::env::var_os(name)?];
    keep_preload(&mut list, preload);
    Some((name.into(), extend(&list[0])))
}

/// The user may set `LD_PRELOAD` for the ranks alone: `-x LD_PRELOAD=lib`, `-genv LD_PRELOAD lib`, `--export=...`.
fn keep_preload(words: &mut [OsString], preload: &OsStr) {
    for index in 0..words.len() {
        let is_value = index >= 2
            && words[index - 1] == "LD_PRELOAD"
            && ["-env", "-genv"].iter().any(|flag| words[index - 2] == *flag);
        let is_setting = |(before, _): &(&str, &str)| before.is_empty() || before.ends_with([',', ';', '=']);
        let setting = words[index].to_str().and_then(|word| word.split_once("LD_PRELOAD=")).filter(is_setting);
        words[index] = match setting {
            Some((before, theirs)) => {
                joined(&[before.as_ref(), "LD_PRELOAD=".as_ref(), preload, ":".as_ref(), theirs.as_ref()])
            }
            None if is_value => joined(&[preload, ":".as_ref(), &words[index]]),
            None => continue,
        };
    }
}

/// How many of the words are `srun`'s own options, before the program and its arguments.
fn srun_options(words: &[OsString]) -> usize {
    let is_program = |index: usize| match index.checked_sub(1).map(|before| &words[before]) {
        _ if starts(&words[index], "-") => false,
        Some(flag) if flag == "--export" => false,
        // It may be that option's value.
        Some(flag) if starts(flag, "-") && !flag.as_encoded_bytes().contains(&b'=') => {
            which::which(&words[index]).is_ok()
        }
        _ => true,
    };
    (0..words.len()).find(|&index| is_program(index)).unwrap_or(words.len())
}

/// Adds our names to each list of variables that `srun` exports. Returns those lists that are variables themselves.
fn for_srun(words: &mut [OsString], names: &[&str], preload: &OsStr) -> Settings {
    let extend = |list: &OsStr| extended(list, b',', &["none", "nil"], names);
    for part in words.split_mut(|word| word == ":") {
        for index in 0..srun_options(part) {
            part[index] = match part[index].as_bytes().strip_prefix(b"--export=") {
                Some(list) => joined(&["--export=".as_ref(), &extend(OsStr::from_bytes(list))]),
                None if index > 0 && part[index - 1] == "--export" => extend(&part[index]),
                None => continue,
            };
        }
    }
    // `sbatch --export` sets the first.
    ["SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"].into_iter().filter_map(|name| setting(name, preload, extend)).collect()
}

/// Extends Open MPI's list of variables if the user has one, and else adds `-x` flags.
fn for_open_mpi(words: &mut Vec<OsString>, names: &[&str], preload: &OsStr) -> Option<(String, OsString)> {
    let extend = |list: &OsStr| extended(list, b';', &[], names);
    if let Some(index) = (1..words.len()).find(|&index| words[index - 1] == ENV_LIST) {
        words[index] = extend(&words[index]);
        return None;
    }
    let list = setting(&format!("OMPI_MCA_{ENV_LIST}"), preload, extend);
    if list.is_none() {
        // `-x` holds for one program of an MPMD command.
        let with_flags = |part: &[OsString]| {
            let missing = names.iter().filter(|name| !is_given(part, "-x", name));
            missing.flat_map(|name| ["-x".into(), name.into()]).chain(part.iter().cloned()).collect::<Vec<_>>()
        };
        *words = words.split(|word| word == ":").map(with_flags).collect::<Vec<_>>().join(&OsString::from(":"));
    }
    list
}

/// Hydra passes the whole environment unless told not to.
fn for_hydra(words: &mut Vec<OsString>, variables: &[(&str, OsString)]) {
    if words.iter().any(|word| ["-genvnone", "-genvlist", "-envnone", "-envlist"].iter().any(|flag| word == flag)) {
        let missing = variables.iter().filter(|(name, _)| !is_given(words, "-genv", name));
        let flags: Vec<_> = missing.flat_map(|(name, value)| ["-genv".into(), name.into(), value.clone()]).collect();
        words.splice(..0, flags);
    }
}

/// The command to run, and any variables that the launcher needs besides.
pub fn forward(command: &[OsString], variables: &[(&str, OsString)], preload: &OsStr) -> (Vec<OsString>, Settings) {
    let shown = without_own_arguments(command);
    let (mut words, settings) = rewritten(&shown, variables, preload);
    let hidden = command.iter().zip(&shown).filter(|(_, shown)| *shown == HIDDEN);
    words.iter_mut().filter(|word| *word == HIDDEN).zip(hidden).for_each(|(word, (own, _))| word.clone_from(own));
    (words, settings)
}

fn rewritten(command: &[OsString], variables: &[(&str, OsString)], preload: &OsStr) -> (Vec<OsString>, Settings) {
    let mut words = command.to_vec();
    keep_preload(&mut words, preload);
    let Some(index) = words.iter().position(|word| is_launcher(word)) else { return (words, Vec::new()) };
    let (mut arguments, launcher) = (words.split_off(index + 1), Path::new(&command[index]));
    let names: Vec<&str> = variables.iter().map(|(name, _)| *name).collect();
    let file = which::which(launcher).ok().and_then(|path| path.canonicalize().ok());
    let settings = if file.is_some_and(|file| is_open_mpi_launcher(&file)) {
        for_open_mpi(&mut arguments, &names, preload).into_iter().collect()
    } else if launcher.ends_with("srun") {
        for_srun(&mut arguments, &names, preload)
    } else {
        for_hydra(&mut arguments, variables);
        Vec::new()
    };
    ([words, arguments].concat(), settings)
}
