//! What `matrix`, `trace`, `check` and the tools of others have found.

use super::profile::ROWS;
use crate::table::Layout;
use crate::text::{bytes, wrap};
use qmpi_analysis::Site;
use qmpi_analysis::report::{Check, CriticalPath, Finding, Matrix, Pair, Pairs, Severity, ToolTable, Waits, ratio};
use qmpi_analysis::words::{count, number, percent, ranks, seconds, several};

pub fn traffic(title: &str, pairs: &Pairs) -> String {
    let (total, count) = (pairs.total(), several(pairs.iter().len() as u64, "pair"));
    format!("  {title}: {}, {}, between {count} of ranks\n", several(total.messages, "message"), bytes(total.bytes))
}

fn pairs(title: &str, pairs: &Pairs, layout: Layout) -> String {
    const PAIRS_SHOWN: usize = 24;
    let row = |pair: Pair| {
        vec![pair.from.to_string(), pair.to.to_string(), pair.amount.messages.to_string(), bytes(pair.amount.bytes)]
    };
    // The table only counts the rows that it does not show.
    let mut busiest = pairs.busiest(layout.rows(PAIRS_SHOWN)).into_iter().map(row);
    let rows = (0..pairs.iter().len()).map(|_| busiest.next().unwrap_or_default());
    traffic(title, pairs) + &layout.table(&["from", "to", "messages", "bytes"], rows, PAIRS_SHOWN)
}

pub fn matrix(matrix: &Matrix, layout: Layout) -> String {
    let all = &matrix.all;
    let collectives = all
        .collectives
        .iter()
        .map(|(name, c)| vec![name.clone(), c.calls.to_string(), bytes(c.bytes_sent), bytes(c.bytes_received)]);
    let regions = matrix.regions.iter().map(|(name, traffic)| {
        let (direct, collective) = (
            traffic.pairs.total(),
            traffic.collectives.values().fold(0, |sum: u64, c| sum.saturating_add(c.bytes_sent)),
        );
        vec![
            name.clone(),
            direct.messages.to_string(),
            bytes(direct.bytes),
            bytes(traffic.one_sided.total().bytes),
            bytes(collective),
        ]
    });
    let mut out = pairs("Point-to-point", &all.pairs, layout);
    if all.one_sided.iter().len() > 0 {
        out += &format!("\n{}", pairs("One-sided", &all.one_sided, layout));
    }
    if all.outside.messages > 0 {
        let messages = several(all.outside.messages, "message");
        out += &format!("\n  With other worlds: {messages}, {}\n", bytes(all.outside.bytes));
    }
    out += &layout.table(&["<collective", "calls", "sent", "received"], collectives, ROWS);
    out + &layout.table(&["<region", "messages", "point-to-point", "one-sided", "collective"], regions, ROWS)
}

fn place_and_region(site: &Site) -> String {
    site.place() + &site.region.as_ref().map_or(String::new(), |region| format!(" in {region}"))
}

pub fn waiting(trace: &Waits) -> String {
    let kinds = trace.waiting_by_kind.iter().map(|(kind, time)| format!("{} {}", kind.words(), seconds(*time)));
    let (calls, messages) = (several(trace.calls, "call"), several(trace.messages, "message"));
    let (bound, time) = (
        if trace.unpaired_ranks.is_empty() && trace.unpaired_messages.unwrap_or(0) == 0 { "" } else { "at least " },
        seconds(trace.waiting_seconds),
    );
    let line = format!("{calls} and {messages}, with {bound}{time} of waiting: {}", Vec::from_iter(kinds).join(", "));
    wrap("  ", line.trim_end_matches([':', ' ']))
}

fn critical_path(path: &CriticalPath) -> String {
    const RANKS_NAMED: usize = 4;
    let parts = path
        .ranks
        .iter()
        .take(RANKS_NAMED)
        .map(|part| format!("{} on rank {}", percent(ratio(part.seconds, path.seconds)), part.rank));
    let (length, parts, saved) =
        (seconds(path.seconds), Vec::from_iter(parts).join(", "), seconds(path.imbalance_seconds));
    wrap("  ", &format!("The critical path takes {length}: {parts}. Perfect balance would save {saved}."))
}

pub fn trace(trace: &Waits, layout: Layout) -> String {
    let causes = trace.causes.iter().map(|cause| {
        let what = format!("{} {}", if cause.in_call { "time in" } else { "work before" }, cause.site.call());
        vec![
            cause.rank.to_string(),
            place_and_region(&cause.site),
            what,
            seconds(cause.seconds),
            seconds(cause.direct_seconds),
        ]
    });
    let waits = trace.waits.iter().map(|wait| {
        let share = percent(ratio(wait.for_rank_seconds, wait.seconds));
        let whom = if wait.is_for_one_rank { format!("{} ({share})", wait.for_rank) } else { "several".into() };
        vec![
            place_and_region(&wait.site),
            wait.site.call(),
            wait.kind.words().into(),
            seconds(wait.seconds),
            ranks(&wait.ranks),
            whom,
        ]
    });
    let mut out = waiting(trace) + &trace.critical_path.as_ref().map(critical_path).unwrap_or_default();
    out += &layout.table(&["rank", "<line", "<cause", "waiting caused", "directly"], causes, ROWS / 4);
    out + &layout.table(&["<call site", "<function", "<waiting", "time", "<who waits", "for rank"], waits, ROWS / 2)
}

fn findings(all: &[&Finding], layout: Layout) -> String {
    let shown = layout.rows(usize::MAX);
    let mut out = String::new();
    for (index, finding) in all.iter().enumerate().take(shown) {
        let (ranks, times) = (ranks(&finding.ranks), several(finding.count, "time"));
        let other = finding.other.as_ref().map_or(String::new(), |other| format!("; see also {other}"));
        out += &wrap("  ", &format!("{}: {} ({ranks}, {times})", finding.kind, finding.site));
        out += &wrap("      ", &format!("{}{other}", finding.message));
        if let Some(rule) =
            finding.rule.as_ref().filter(|_| all[..index].iter().all(|earlier| earlier.rule != finding.rule))
        {
            out += &wrap("      ", rule);
        }
    }
    if all.len() > shown {
        out += &format!("  ... and {} more\n", all.len() - shown);
    }
    out
}

pub fn check(check: &Check, layout: Layout) -> String {
    let (errors, warnings): (Vec<_>, Vec<_>) =
        check.findings.iter().partition(|finding| finding.severity == Severity::Error);
    let mut out = if errors.is_empty() { "  No findings.\n".into() } else { findings(&errors, layout) };
    if !warnings.is_empty() {
        out += &format!("  Warnings, which may be meant:\n{}", findings(&warnings, layout));
    }
    if check.suppressed > 0 {
        out += &format!("  {} suppressed.\n", several(check.suppressed as u64, "finding"));
    }
    out
}

/// A number of a tool's own table. The last word of its column's title may give its unit.
pub fn quantity(title: &str, value: f64) -> String {
    let unit = title.rsplit([' ', '_', '-']).next().unwrap_or_default().to_lowercase();
    let is_whole = value.fract() == 0.0 && value.abs() < 1e18;
    match unit.as_str() {
        "seconds" if value >= 0.0 => seconds(value),
        "bytes" if value >= 0.0 && is_whole => bytes(value as u64),
        _ if is_whole => format!("{}{}", if value < 0.0 { "-" } else { "" }, count(value.abs() as u64)),
        _ => number(value),
    }
}

pub fn tool_table(table: &ToolTable, layout: Layout) -> String {
    let key_title = format!("<{}", table.key_title);
    let titles: Vec<&str> = [&key_title].into_iter().chain(&table.titles).map(String::as_str).collect();
    let rows = table.rows.iter().map(|row| {
        let sums = table.titles.iter().zip(&row.sums).map(|(title, &sum)| quantity(title, sum));
        [row.key.clone()].into_iter().chain(sums).collect()
    });
    let text = layout.table(&titles, rows, ROWS);
    if text.is_empty() { "  It has no rows.\n".into() } else { text }
}
