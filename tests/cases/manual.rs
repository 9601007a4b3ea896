//! Runs the tutorials as a reader would.
//!
//! A block of source code that follows a line ending in a file's name and a colon is saved as that file. In a
//! `console` block, each line after `$ ` is run. Each line of the output shown must be printed, apart from its figures,
//! which differ from run to run, and apart from `...`, which stands for lines left out.

use qmpi_tests::*;

/// A line's words, without those that have a figure in them or are its unit.
fn wording(line: &str) -> Vec<&str> {
    let is_figure = |word: &&str| word.contains(|c: char| c.is_ascii_digit() || c == '#');
    let is_unit = |word: &&str| ["s", "ms", "us", "ns"].contains(&word.trim_end_matches([',', '.', ':', ')']));
    line.split_whitespace().filter(|word| !is_figure(word) && !is_unit(word)).collect()
}

struct Reader<'a> {
    case: &'a Case,
    directory: String,
}

impl Reader<'_> {
    fn run(&mut self, command: &str, shown: &[&str]) {
        if let Some(folder) = command.strip_prefix("cd ") {
            self.directory += &format!("/{folder}");
            return;
        }
        let command = command.replace("mpicc", "$MPICC").replace("mpiexec", "$MPIEXEC");
        let printed = self.case.run(&format!("cd {}\n({command}) 2>&1", self.directory)).out;
        let printed_wording = wording(&printed).join(" ");
        for line in shown.iter().filter(|line| line.trim() != "...") {
            assert!(
                printed_wording.contains(&wording(line).join(" ")),
                "{command} did not print\n{line}\nbut\n{printed}"
            );
        }
    }

    fn follow(&mut self, page: &str) {
        let text = std::fs::read_to_string(root().join("docs").join(page)).unwrap();
        let parts: Vec<&str> = text.split("```").collect();
        let mut commands = 0;
        for [prose, block] in parts.as_chunks().0 {
            let (language, body) = block.split_once('\n').unwrap();
            if language == "console" {
                for step in format!("\n{body}").split("\n$ ").skip(1) {
                    let lines: Vec<&str> = step.lines().collect();
                    self.run(lines[0], &lines[1..]);
                    commands += 1;
                }
            } else if language != "sh"
                && let Some(file) = prose.trim_end().strip_suffix("`:").and_then(|prose| prose.rsplit('`').next())
            {
                std::fs::write(self.case.path(&format!("{}/{file}", self.directory)), body).unwrap();
            }
        }
        assert!(commands > 0, "{page} has no commands");
    }
}

fn follow(case: &Case, page: &str) {
    Reader { case, directory: ".".into() }.follow(page);
}

#[test]
fn the_tutorial_finds_its_imbalance() {
    for t in each_mpi() {
        follow(&t, "tutorial.md");
    }
}

#[test]
fn the_first_tool_works_in_c_and_in_rust() {
    follow(&Case::on_mpich(), "first-tool.md");
}

#[test]
fn every_link_in_the_manual_leads_to_a_file() {
    let t = Case::without_mpi();
    for page in t.run("ls $ROOT/*.md $ROOT/docs/*.md").out.lines().map(std::path::Path::new) {
        let text = std::fs::read_to_string(page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(page.parent().unwrap().join(target).exists(), "{} links to {target}", page.display());
        }
    }
}
