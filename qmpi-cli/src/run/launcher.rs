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
        for word in words.iter_mut().filter(|_| Path::new(&command[launcher]).ends_with("srun")) {
            if let Some(list) = word.to_str().and_then(|word| word.strip_prefix("--export=")) {
                let theirs = list.split(',').filter(|item| !item.eq_ignore_ascii_case("none"));
                let ours = names().filter(|name| !list.contains(&format!("{name}=")));
                let list = theirs.map(String::from).chain(ours.map(String::from)).collect::<Vec<_>>().join(",");
                *word = format!("--export={list}").into();
            }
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
