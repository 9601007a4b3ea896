//! Gets our variables to the ranks on other hosts, whatever the user tells the launcher about the environment.

use std::ffi::{OsStr, OsString};
use std::path::Path;

/// Open MPI's other way to name variables. It refuses a command that uses this and `-x` together.
const ENV_LIST: &str = "mca_base_env_list";

pub fn is_launcher(word: &OsStr) -> bool {
    let name = Path::new(word).file_name().unwrap_or_default().to_string_lossy();
    ["mpiexec", "mpirun", "orterun", "prterun", "oshrun", "srun"].contains(&name.split('.').next().unwrap_or_default())
        && which::which(word).is_ok()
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
    let starts = |word: &OsString, start: &str| word.as_encoded_bytes().starts_with(start.as_bytes());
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
fn for_srun(words: &mut [OsString], names: &[&str], preload: &OsStr) -> Vec<(String, OsString)> {
    let extended = |list: &str| {
        let theirs = list.split(',').filter(|item| !["none", "nil", ""].contains(&item.to_lowercase().as_str()));
        let ours = names.iter().filter(|name| !list.split(',').any(|item| item.split('=').next() == Some(name)));
        theirs.chain(ours.copied()).collect::<Vec<_>>().join(",")
    };
    for part in words.split_mut(|word| word == ":") {
        for index in 0..srun_options(part) {
            part[index] = match part[index].to_str().map(|word| (word, word.strip_prefix("--export="))) {
                Some((_, Some(list))) => format!("--export={}", extended(list)).into(),
                Some((list, None)) if index > 0 && part[index - 1] == "--export" => extended(list).into(),
                _ => continue,
            };
        }
    }
    // `sbatch --export` sets the first.
    let setting = |name: &str| {
        let mut list = [std::env::var_os(name)?];
        keep_preload(&mut list, preload);
        Some((name.into(), extended(list[0].to_str()?).into()))
    };
    ["SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"].into_iter().filter_map(setting).collect()
}

/// The command to run, and any variables that the launcher needs besides.
pub fn forward(
    command: &[OsString],
    variables: &[(&str, OsString)],
    preload: &OsStr,
) -> (Vec<OsString>, Vec<(String, OsString)>) {
    let mut words = command.to_vec();
    keep_preload(&mut words, preload);
    let Some(launcher) = words.iter().position(|word| is_launcher(word)) else { return (words, Vec::new()) };
    let names = || variables.iter().map(|(name, _)| *name);
    let has = |word: &OsString, start: &str| word.as_encoded_bytes().starts_with(start.as_bytes());

    if !which::which(&words[launcher])
        .and_then(|path| path.canonicalize().map_err(|_| which::Error::CannotCanonicalize))
        .is_ok_and(|path| is_open_mpi_launcher(&path))
    {
        // Hydra and srun pass the whole environment unless told not to.
        if Path::new(&command[launcher]).ends_with("srun") {
            let settings = for_srun(&mut words[launcher + 1..], &names().collect::<Vec<_>>(), preload);
            return (words, settings);
        }
        if words.iter().any(|word| ["-genvnone", "-genvlist", "-envnone", "-envlist"].iter().any(|flag| word == flag)) {
            let is_set = |name: &str| {
                command
                    .windows(2)
                    .any(|pair| pair[0] == "-genv" && (pair[1] == name || has(&pair[1], &format!("{name}="))))
            };
            let settings = variables
                .iter()
                .filter(|(name, _)| !is_set(name))
                .flat_map(|(name, value)| ["-genv".into(), name.into(), value.clone()]);
            words.splice(launcher + 1..launcher + 1, settings.collect::<Vec<_>>());
        }
        return (words, Vec::new());
    }

    let extended = |list: &OsStr| {
        let listed = list.to_string_lossy();
        let missing = names().filter(|name| !listed.split(';').any(|item| item.split('=').next() == Some(name)));
        missing.fold(list.to_owned(), |list, name| joined(&[&list, ";".as_ref(), name.as_ref()]))
    };
    if let Some(index) = (launcher + 1..words.len()).find(|&index| words[index - 1] == ENV_LIST) {
        words[index] = extended(&words[index]);
    } else if let Some(list) = std::env::var_os(format!("OMPI_MCA_{ENV_LIST}")) {
        let mut list = [list];
        keep_preload(&mut list, preload);
        return (words, vec![(format!("OMPI_MCA_{ENV_LIST}"), extended(&list[0]))]);
    } else {
        // `-x` holds for one program of an MPMD command.
        let starts: Vec<usize> =
            (launcher..words.len()).filter(|&index| index == launcher || words[index] == ":").collect();
        for start in starts.into_iter().rev().map(|index| index + 1) {
            let part = words[start..].split(|word| word == ":").next().unwrap_or_default();
            let is_given = |name: &str| {
                part.windows(2).any(|pair| pair[0] == "-x" && (pair[1] == name || has(&pair[1], &format!("{name}="))))
            };
            let flags: Vec<OsString> =
                names().filter(|name| !is_given(name)).flat_map(|name| ["-x".into(), name.into()]).collect();
            words.splice(start..start, flags);
        }
    }
    (words, Vec::new())
}
