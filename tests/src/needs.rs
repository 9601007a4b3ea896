//! What a test may need beyond an MPI and a compiler.

use std::io::Write;
use std::process::Command;

/// Something that an ordinary user's machine may lack.
#[derive(Clone, Copy, Debug)]
pub enum Need {
    /// To be root, for namespaces, mounts and other users' files.
    Root,
    /// A program on `PATH`.
    Program(&'static str),
    /// A library whose name begins like this, where the loader finds it.
    Library(&'static str),
    /// The C library as an archive, for a static program.
    StaticLibc,
    /// A package of Debian's, for a test that uses its files or the MPI that it is built for.
    Debian(&'static str),
}

impl Need {
    fn test_and_words(self) -> (String, String) {
        match self {
            Need::Root => ("[ $(id -u) = 0 ]".into(), "root".into()),
            Need::Program(name) => (format!("command -v {name}"), format!("the program {name}")),
            Need::Library(name) => (format!("/sbin/ldconfig -p | grep {name}"), format!("the library {name}")),
            Need::StaticLibc => ("[ -e $(cc -print-file-name=libc.a) ]".into(), "a static C library".into()),
            Need::Debian(name) => (format!("dpkg-query --status {name}"), format!("Debian's package {name}")),
        }
    }

    /// If it is missing, says that the test is not run. With `QMPI_TEST_STRICT` set, as in CI, that fails the test.
    pub fn is_missing(self) -> bool {
        let (test, words) = self.test_and_words();
        if Command::new("sh").args(["-c", &test]).output().unwrap().status.success() {
            return false;
        }
        let message = format!("NOT RUN: {} needs {words}\n", std::thread::current().name().unwrap_or("a test"));
        assert!(std::env::var_os("QMPI_TEST_STRICT").is_none(), "{message}");
        // `eprintln!` would be captured, and never shown for a test that passes.
        std::io::stderr().write_all(message.as_bytes()).unwrap();
        true
    }
}

/// Ends the test, saying why, unless each [`Need`] is met: `needs!(Root, Program("ip"))`.
#[macro_export]
macro_rules! needs {
    ($($need:ident $(($name:expr))?),+) => {
        if [$($crate::Need::$need $(($name))?),+].into_iter().any($crate::Need::is_missing) {
            return;
        }
    };
}
