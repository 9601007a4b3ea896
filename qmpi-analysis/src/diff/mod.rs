//! What has changed between two runs. Its serialised form is the JSON of `docs/formats.md`.
//!
//! Times are compared as those of the mean rank, so that the runs may differ in size.

mod pairing;

use crate::report::{Instance, Profile, Report, Stats, ToolTable, Totals, ratio};
use crate::sites::{Site, Use};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// One thing in both runs.
#[derive(Serialize)]
pub struct Both<T> {
    /// In the first run.
    pub old: T,
    /// In the second.
    pub new: T,
}

/// The sums of a line, a function or a region in one run.
#[derive(Serialize)]
pub struct Figures {
    /// Over all ranks. A region has its MPI calls, the bytes that they sent, and all the time inside it.
    #[serde(flatten)]
    pub total: Totals,
    /// The mean rank's time.
    pub rank_seconds: f64,
    /// A line's number in this run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// How one line, function or region has changed.
#[derive(Serialize)]
pub struct Change<Name> {
    /// Which it is.
    #[serde(flatten)]
    pub name: Name,
    /// Each is null where the run lacks it.
    #[serde(flatten)]
    pub figures: Both<Option<Figures>>,
    /// The mean rank's time in the new run, less that in the old.
    pub change_seconds: f64,
}

/// The name of a function or a region.
#[derive(Serialize)]
pub struct Named {
    /// The name.
    pub name: String,
}

/// One number in a tool's own table.
#[derive(Serialize)]
pub struct TableChange {
    /// The table's path, as in `counter.calls`.
    pub table: String,
    /// The row's key.
    pub key: String,
    /// The column's title.
    pub column: String,
    /// Over all ranks. Each is null where the run lacks it.
    #[serde(flatten)]
    pub sums: Both<Option<f64>>,
}

/// Two runs, compared. Each list has the greatest change first, and starting and ending MPI last.
#[derive(Serialize)]
pub struct Diff {
    /// Their folders.
    pub runs: Both<String>,
    /// Whether each is complete.
    pub complete: Both<bool>,
    /// The sizes of their worlds.
    pub ranks: Both<u32>,
    /// Their lengths, from the start of MPI to its end.
    pub seconds: Both<f64>,
    /// By how much the new run is longer, as a percentage of the old.
    pub change_percent: f64,
    /// The old length over the new.
    pub speedup: f64,
    /// The speed-up over the growth in ranks, for a problem of the same size.
    pub efficiency: f64,
    /// What limits the comparison.
    pub notes: Vec<String>,
    /// By the user's own line, as the new run names it if it has it.
    pub lines: Vec<Change<Arc<Site>>>,
    /// By region.
    pub regions: Vec<Change<Named>>,
    /// By MPI function.
    pub functions: Vec<Change<Named>>,
    /// The tools' own tables.
    pub tables: Vec<TableChange>,
}

impl Figures {
    fn of(stats: &Stats, line: Option<u32>) -> Figures {
        Figures { total: stats.total, rank_seconds: stats.per_rank.seconds.mean, line }
    }
}

impl<Name> Change<Name> {
    fn of(name: Name, [old, new]: [Option<Figures>; 2]) -> Change<Name> {
        let seconds = |figures: &Option<Figures>| figures.as_ref().map_or(0.0, |figures| figures.rank_seconds);
        Change { name, change_seconds: seconds(&new) - seconds(&old), figures: Both { old, new } }
    }
}

fn sorted<Name>(changes: impl Iterator<Item = Change<Name>>, comes_last: impl Fn(&Name) -> bool) -> Vec<Change<Name>> {
    let mut changes: Vec<Change<Name>> = changes.collect();
    changes.sort_by(|a, b| b.change_seconds.abs().total_cmp(&a.change_seconds.abs()));
    changes.sort_by_cached_key(|change| comes_last(&change.name));
    changes
}

fn by_name<Row>(
    rows: [&BTreeMap<String, Row>; 2],
    figures: impl Fn(&Row) -> Figures,
) -> impl Iterator<Item = Change<Named>> {
    let names: BTreeSet<&String> = rows.iter().flat_map(|rows| rows.keys()).collect();
    names
        .into_iter()
        .map(move |name| Change::of(Named { name: name.clone() }, rows.map(|rows| rows.get(name).map(&figures))))
}

fn tool_tables(report: &Report) -> impl Iterator<Item = (String, &ToolTable)> {
    let tools = report
        .instances
        .iter()
        .filter_map(|(name, instance)| if let Instance::Tables(tool) = instance { Some((name, tool)) } else { None });
    tools
        .flat_map(|(instance, tool)| tool.tables.iter().map(move |(name, table)| (format!("{instance}.{name}"), table)))
}

fn table_changes(reports: [&Report; 2]) -> Vec<TableChange> {
    let mut cells: BTreeMap<(String, &str, &str), [Option<f64>; 2]> = BTreeMap::new();
    for (side, report) in reports.into_iter().enumerate() {
        for (path, table) in tool_tables(report) {
            for row in &table.rows {
                for (title, &sum) in table.titles.iter().zip(&row.sums) {
                    cells.entry((path.clone(), &row.key, title)).or_default()[side] = Some(sum);
                }
            }
        }
    }
    let change = |((table, key, column), [old, new]): ((String, &str, &str), [Option<f64>; 2])| TableChange {
        table,
        key: key.into(),
        column: column.into(),
        sums: Both { old, new },
    };
    let mut changes: Vec<TableChange> = cells.into_iter().map(change).collect();
    // Columns have units of their own, so a change counts against its own size.
    let size = |change: &TableChange| {
        let (old, new) = (change.sums.old.unwrap_or(0.0), change.sums.new.unwrap_or(0.0));
        ratio((new - old).abs(), old.abs().max(new.abs()))
    };
    changes.sort_by(|a, b| size(b).total_cmp(&size(a)));
    changes
}

impl Diff {
    fn compare(&mut self, profiles @ [old, new]: [&Profile; 2]) {
        let lines = pairing::pair(&old.lines, &new.lines).into_iter().filter_map(|pair: pairing::Pair| {
            let [old, new] = pair;
            let figures = pair.map(|line| line.map(|line| Figures::of(&line.row.stats, line.row.site.line)));
            Some(Change::of(new.or(old)?.row.site.clone(), figures))
        });
        self.lines = sorted(lines, |site| site.used_for.is_life_cycle());
        let functions = by_name(profiles.map(|profile| &profile.functions), |row| Figures::of(&row.stats, None));
        self.functions = sorted(functions, |Named { name }| Use::of_named(name).is_life_cycle());
        let regions = by_name(profiles.map(|profile| &profile.regions), |region| Figures {
            total: Totals { calls: region.mpi.calls, bytes: region.bytes_sent, seconds: region.seconds },
            rank_seconds: region.seconds_per_rank.mean,
            line: None,
        });
        self.regions = sorted(regions, |_| false);
    }

    /// Of several instances of `profile`, the first counts.
    pub fn of(old: &Report, new: &Report) -> Diff {
        let speedup = ratio(old.run.seconds, new.run.seconds);
        let mut diff = Diff {
            runs: Both { old: old.run.path.clone(), new: new.run.path.clone() },
            complete: Both { old: old.complete, new: new.complete },
            ranks: Both { old: old.ranks, new: new.ranks },
            seconds: Both { old: old.run.seconds, new: new.run.seconds },
            change_percent: 100.0 * ratio(new.run.seconds - old.run.seconds, old.run.seconds),
            speedup,
            efficiency: speedup * ratio(old.ranks.into(), new.ranks.into()),
            notes: Vec::new(),
            lines: Vec::new(),
            regions: Vec::new(),
            functions: Vec::new(),
            tables: table_changes([old, new]),
        };
        for (which, report) in [("old", old), ("new", new)] {
            if !report.complete {
                diff.notes.push(format!("the {which} run is incomplete, so its figures are those of a part"));
            }
            if report.profiles().next().is_none() {
                diff.notes
                    .push(format!("the {which} run has no profile, so lines, regions and functions are not compared"));
            }
        }
        if let Some(profiles) = old.profiles().next().zip(new.profiles().next()) {
            diff.compare(profiles.into());
        }
        diff
    }
}
