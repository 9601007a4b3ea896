//! A launcher that a script has started under `qmpi run`. The command has not seen its arguments, and so could not tell
//! it to pass our variables on. So the launcher is replaced by the command, which starts it again with them.

use qmpi_select::job::{RELAY_VARIABLE, has_launchers_name};
use std::ffi::{CString, OsString, c_char};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

/// Returns in any other process, and if the command cannot be started.
pub fn restart_if_launcher() {
    let Some(command) = qmpi_select::variable(RELAY_VARIABLE) else { return };
    let own_words: Vec<OsString> = std::env::args_os().collect();
    if !own_words.first().is_some_and(|name| has_launchers_name(Path::new(name))) {
        return;
    }
    let Ok(launcher) = std::env::current_exe() else { return };
    let words = [command, "internal-relay".into(), launcher.into(), "--".into()].into_iter().chain(own_words);
    let words: Vec<CString> = words.filter_map(|word| CString::new(word.into_vec()).ok()).collect();
    let pointers: Vec<*const c_char> = words.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]).collect();
    // SAFETY: each word is terminated, and so is their list. `Command::exec` would also reset the handling of signals.
    unsafe { libc::execv(pointers[0], pointers.as_ptr()) };
}
