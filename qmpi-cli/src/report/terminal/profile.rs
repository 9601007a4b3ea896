//! The tables of a profile.

use crate::table::Layout;
use crate::text::bytes;
use qmpi_analysis::Use;
use qmpi_analysis::report::{Branch, Communicator, Profile, RankTime, SiteRow, SizeRow, Stats, TreeRow, Values, ratio};
use qmpi_analysis::words::{count, number, percent, seconds};

/// As many as most tables show.
pub const ROWS: usize = 40;
pub const RANKS_SHOWN: usize = 16;

/// Of many ranks, those with the greatest share in MPI come first.
pub fn rank_times(times: &[RankTime], layout: Layout) -> String {
    let mut times = times.to_vec();
    if times.len() > layout.rows(RANKS_SHOWN) {
        times.sort_by(|a, b| b.mpi_share.total_cmp(&a.mpi_share));
    }
    let row = |t: RankTime| vec![t.rank.to_string(), seconds(t.seconds), seconds(t.mpi_seconds), percent(t.mpi_share)];
    layout.table(&["rank", "run time", "in MPI", "share"], times.into_iter().map(row), RANKS_SHOWN)
}

pub fn values(Values(values): &Values, layout: Layout) -> String {
    let rows = values.iter().map(|(name, value)| {
        let (spread, imbalance) = (value.over_ranks, format!("{:.2}", value.imbalance));
        vec![
            name.clone(),
            number(spread.min),
            number(spread.mean),
            number(spread.max),
            spread.max_rank.to_string(),
            imbalance,
        ]
    });
    layout.table(&["<value", "min", "mean", "max", "on rank", "imbalance (max/mean)"], rows, ROWS)
}

fn sizes(profile: &Profile, layout: Layout) -> String {
    let length = |row: &SizeRow| row.sent.max(row.received) as f64 + row.collective as f64;
    let longest = profile.sizes.iter().map(length).fold(0.0, f64::max);
    let rows = profile.sizes.iter().map(|row| {
        let bar = "#".repeat((40.0 * ratio(length(row), longest)).ceil() as usize);
        vec![bytes(row.min_bytes), count(row.sent), count(row.received), count(row.collective), bar]
    });
    Layout { top: None, ..layout }.table(&["size from", "sent", "received", "collective", "<"], rows, usize::MAX)
}

fn moved_bytes(stats: &Stats) -> String {
    if stats.total.bytes == 0 { "-".into() } else { bytes(stats.total.bytes) }
}

/// Starting and ending MPI come last.
fn functions(profile: &Profile, layout: Layout) -> String {
    let mut functions: Vec<_> = profile.functions.iter().map(|(name, row)| (name, &row.stats)).collect();
    functions.sort_by(|(_, a), (_, b)| b.total.seconds.total_cmp(&a.total.seconds));
    functions.sort_by_cached_key(|(name, _)| Use::of_named(name).is_life_cycle());
    let rows = functions.into_iter().map(|(name, stats)| {
        let spread = stats.per_rank.seconds;
        let mut row = vec![name.clone(), stats.total.calls.to_string(), moved_bytes(stats)];
        row.extend([stats.total.seconds, spread.min, spread.mean, spread.max].map(seconds));
        row
    });
    layout.table(&["<function", "calls", "bytes", "time", "rank min", "rank mean", "rank max"], rows, usize::MAX)
}

/// Starting and ending MPI are left out, and local queries come last.
fn site_table(title: &str, rows: &[SiteRow], layout: Layout) -> String {
    let mut rows: Vec<&SiteRow> = rows.iter().filter(|row| !row.site.used_for.is_life_cycle()).collect();
    rows.sort_by_key(|row| row.site.used_for == Use::Query);
    let rows = rows.into_iter().map(|SiteRow { site, stats }| {
        let spread = stats.per_rank.seconds;
        let mut row = vec![site.place(), site.call(), stats.total.calls.to_string(), moved_bytes(stats)];
        row.extend([stats.total.seconds, spread.min, spread.max].map(seconds));
        row
    });
    layout.table(&[title, "<function", "calls", "bytes", "time", "rank min", "rank max"], rows, ROWS)
}

/// Whether any of the user's lines reaches MPI through a library, so that they differ from the call sites.
fn has_libraries(profile: &Profile) -> bool {
    profile.lines.iter().any(|row| row.site.via.is_some())
}

pub fn lines(profile: &Profile, layout: Layout) -> String {
    let mut out = site_table(if has_libraries(profile) { "<your line" } else { "<call site" }, &profile.lines, layout);
    if profile.lines.iter().any(|row| row.site.is_own && row.site.line.is_none()) {
        out += "  Source lines need the program as it ran, compiled with -g.\n";
    }
    out
}

/// It says more than the lines only if the user's code has called MPI from more than one level.
fn call_tree(profile: &Profile, layout: Layout) -> String {
    const DEEPEST_INDENT: usize = 16;
    if !profile.call_tree.iter().any(|row| row.depth > 0 && row.frame.is_own) {
        return String::new();
    }
    let rows = profile.call_tree.iter().map(|TreeRow { depth, frame, total }| {
        let label = " ".repeat(DEEPEST_INDENT.min(*depth)) + &frame.label();
        vec![label, total.calls.to_string(), bytes(total.bytes), seconds(total.seconds)]
    });
    layout.table(&["<call tree", "calls", "bytes", "time"], rows, 60)
}

pub fn communicators(profile: &Profile, layout: Layout) -> String {
    let rows = profile.communicators.iter().map(|Communicator { name, size, total }| {
        vec![name.clone(), size.to_string(), total.calls.to_string(), bytes(total.bytes), seconds(total.seconds)]
    });
    let table = layout.table(&["<communicator", "ranks", "calls", "bytes", "time"], rows, ROWS / 2);
    if profile.communicators.len() > 1 { table } else { String::new() }
}

pub fn files(profile: &Profile, layout: Layout) -> String {
    let rows = profile.files.iter().map(|file| {
        let commonest = file.sizes.iter().max_by_key(|bucket| bucket.messages);
        vec![
            file.path.clone(),
            bytes(file.bytes_read),
            bytes(file.bytes_written),
            seconds(file.seconds),
            format!("{}/s", bytes(file.bytes_per_second as u64)),
            file.collective.calls.to_string(),
            file.independent.calls.to_string(),
            commonest.map_or("-".into(), |bucket| bytes(bucket.min_bytes)),
        ]
    });
    layout.table(
        &["<file", "read", "written", "time", "bandwidth", "collective", "independent", "most from"],
        rows,
        ROWS / 2,
    )
}

pub fn regions(profile: &Profile, layout: Layout) -> String {
    const DEEPEST_INDENT: usize = 12;
    let rows = profile.region_tree.iter().map(|Branch { path, region }| {
        vec![
            "  ".repeat(path.len().min(DEEPEST_INDENT) - 1) + &path[path.len() - 1],
            region.entries.to_string(),
            seconds(region.seconds_per_rank.mean),
            seconds(region.seconds_per_rank.max),
            percent(ratio(region.mpi.seconds, region.seconds)),
            region.mpi.calls.to_string(),
            bytes(region.bytes_sent),
            bytes(region.bytes_received),
        ]
    });
    layout.table(
        &["<region", "entries", "rank mean", "rank max", "in MPI", "MPI calls", "sent", "received"],
        rows,
        ROWS,
    )
}

pub fn whole(profile: &Profile, layout: Layout) -> String {
    let mut out = [lines, functions, communicators, files, regions].map(|table| table(profile, layout)).concat();
    out += &values(&profile.values, layout);
    out += &call_tree(profile, layout);
    if has_libraries(profile) {
        out += &site_table("<call site", &profile.sites, layout);
    }
    out + &sizes(profile, layout)
}
