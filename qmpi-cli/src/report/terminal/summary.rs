//! What `qmpi run` prints: as much of the report as fits one screen, with what matters most first.

use super::{balance, in_a_sentence, in_order, positions, profile, remarks, section, title, tools};
use crate::table::Layout;
use crate::text::wrap;
use qmpi_analysis::report::{Instance, Report};

/// The lines of a classic terminal, less the blank one before the summary.
const SCREEN: usize = 23;
const MOST_ROWS: usize = 5;

struct Screen {
    text: String,
    room: usize,
}

impl Screen {
    /// Adds the text if it fits, and returns whether it does.
    fn add(&mut self, text: &str) -> bool {
        let Some(room) = self.room.checked_sub(text.lines().count()) else { return false };
        self.text += text;
        self.room = room;
        true
    }

    /// Adds a part with as many rows as fit.
    fn add_rows(&mut self, part: impl Fn(Layout) -> String) {
        for rows in (1..=MOST_ROWS).rev() {
            if self.add(&part(Layout { top: Some(rows), is_wide: false })) {
                return;
            }
        }
    }
}

/// `more` is the command that shows the rest.
pub fn summary(report: &Report, more: &str) -> String {
    let (run, instances, last) = (&report.run, in_order(report), format!("\nMore: {more}\n"));
    let mut screen = Screen { text: String::new(), room: SCREEN - last.lines().count() };
    screen.add(&title(report));
    screen.add(&remarks("Problem: ", &run.problems, 2));
    for headline in &run.headlines {
        screen.add(&wrap("* ", &headline.text));
    }
    screen.add(&remarks("Note: ", &run.notes, 2));
    screen.add(&positions(run));
    let mut brief = String::new();
    for (name, instance) in &instances {
        let line = match instance {
            Instance::Matrix(matrix) => Some(tools::traffic("Point-to-point", &matrix.all.pairs)),
            _ => in_a_sentence(instance).map(String::from),
        };
        brief.extend(line.map(|line| wrap("  ", &format!("{name}: {}", line.trim()))));
    }
    screen.add(&(run.times.as_ref().map(|times| balance(&times.efficiency)).unwrap_or_default() + &brief));
    for (name, instance) in &instances {
        match instance {
            Instance::Check(check) if !check.findings.is_empty() || check.suppressed > 0 => {
                screen.add_rows(|layout| section(name, &tools::check(check, layout)))
            }
            Instance::Tables(tool) => {
                for (title, table) in &tool.tables {
                    screen.add_rows(|layout| section(&format!("{name}.{title}"), &tools::tool_table(table, layout)));
                }
            }
            _ => {}
        }
    }
    if let Some(found) = report.profiles().next() {
        for table in [profile::lines, profile::files, profile::regions, values, profile::communicators] {
            screen.add_rows(|layout| table(found, layout));
        }
    }
    screen.text + &last
}

fn values(found: &qmpi_analysis::report::Profile, layout: Layout) -> String {
    profile::values(&found.values, layout)
}
