//! The findings that a user has asked not to see, such as a library's known leaks.

use wildmatch::WildMatch;

/// The kinds of finding.
const KINDS: [&str; 14] = [
    "invalid-argument",
    "life-cycle",
    "thread-level",
    "epoch",
    "collective-mismatch",
    "type-mismatch",
    "deadlock",
    "double-free",
    "buffer-changed",
    "overlap",
    "potential-deadlock",
    "unreceived",
    "leak",
    "race",
];

#[derive(Clone)]
struct Suppression {
    /// There is none for every kind.
    kind: Option<&'static str>,
    pattern: WildMatch,
}

/// The lines of some suppression files.
#[derive(Clone, Default)]
pub struct Suppressions(Vec<Suppression>);

/// A line that is no suppression.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {why}")]
pub struct BadLine {
    line: usize,
    why: String,
}

fn parse_line(line: &str) -> Result<Suppression, String> {
    let unquoted = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
    let (kind, pattern) = line.split_once([':', ' ', '\t']).unwrap_or((line, ""));
    let (kind, pattern) = (kind.to_lowercase().replace('_', "-"), unquoted(pattern.trim().trim_start_matches(':')));
    let known = KINDS.into_iter().find(|known| *known == kind);
    if known.is_none() && kind != "*" {
        return Err(format!(
            "`{kind}` is no kind of finding. The kinds are {}, and * stands for all",
            KINDS.join(", ")
        ));
    }
    if pattern.is_empty() {
        return Err(format!("after `{kind}`, name a library, a function or a source file, or give * for everywhere"));
    }
    Ok(Suppression { kind: known, pattern: WildMatch::new_case_insensitive(&pattern) })
}

impl Suppressions {
    /// Adds those of one file. A line has a kind and a pattern, with a colon or spaces between them, and `#` begins a comment.
    pub fn add(&mut self, text: &str) -> Result<(), BadLine> {
        for (line, number) in text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()).zip(1..) {
            if !line.is_empty() {
                self.0.push(parse_line(line).map_err(|why| BadLine { line: number, why })?);
            }
        }
        Ok(())
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one of them is for this kind, and matches one of these names.
    pub(crate) fn cover(&self, kind: &str, names: &[String]) -> bool {
        let mut of_kind = self.0.iter().filter(|suppression| suppression.kind.is_none_or(|known| known == kind));
        of_kind.any(|suppression| names.iter().any(|name| suppression.pattern.matches(name)))
    }
}

#[test]
fn lines_are_read_as_people_type_them() {
    let names = ["ns::solve", "libsolver", "libsolver.so.3", "cg.c:12", "MPI_Comm_dup"].map(String::from);
    let covers = |text: &str| {
        let mut suppressions = Suppressions::default();
        suppressions.add(text).map(|()| suppressions.cover("leak", &names)).map_err(|bad| bad.line)
    };
    for text in [
        "leak:libsolver",
        " LEAK \t libSolver.so* # known\r\n",
        "leak : cg.c:12",
        "* 'ns::solve'",
        "\nleak: mpi_comm_dup",
    ] {
        assert_eq!(covers(text), Ok(true), "{text}");
    }
    assert_eq!(["leak cg.c:1", "race *", "# leak *"].map(covers), [Ok(false); 3]);
    assert_eq!(["leek *", "\nleak"].map(covers), [Err(1), Err(2)]);
}
