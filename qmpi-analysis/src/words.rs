//! Quantities in words, for the sentences that results contain.

use thousands::Separable;

/// `12.3 ms`.
pub fn seconds(seconds: f64) -> String {
    if seconds == 0.0 {
        return "0".into();
    }
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us")];
    let (scale, unit) = units.into_iter().find(|(scale, _)| seconds >= *scale * 0.9995).unwrap_or((1e-9, "ns"));
    format!("{} {unit}", number(seconds / scale))
}

/// Three digits, or all those before the point.
pub fn number(value: f64) -> String {
    let size = value.abs();
    if size >= 1e12 || (size > 0.0 && size < 0.01) {
        return format!("{value:.2e}");
    }
    let decimals = [9.995, 99.95].iter().filter(|&&limit| size < limit && size > 0.0).count();
    format!("{value:.decimals$}")
}

/// `12,000`.
pub fn count(count: u64) -> String {
    count.separate_with_commas()
}

/// `3 calls`.
pub fn several(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `12.5%`, for a share of 1.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// `rank 3`, or `ranks 0-3, 8`, from ranks in order.
pub fn ranks<'a>(ranks: impl IntoIterator<Item = &'a u32>) -> String {
    const SHOWN: usize = 6;
    let ranks: Vec<u32> = ranks.into_iter().copied().collect();
    let stretches: Vec<&[u32]> = ranks.chunk_by(|a, b| a.wrapping_add(1) == *b).collect();
    let describe = |stretch: &&[u32]| {
        if let [first, .., last] = stretch { format!("{first}-{last}") } else { stretch[0].to_string() }
    };
    let shown: Vec<String> = stretches.iter().take(SHOWN).map(describe).collect();
    let more = if stretches.len() > SHOWN { format!(", ... ({} in all)", ranks.len()) } else { String::new() };
    format!("rank{} {}{more}", if ranks.len() == 1 { "" } else { "s" }, shown.join(", "))
}

#[test]
fn quantities() {
    assert_eq!([1.5, 0.99999, 0.0123, 2e-8, 0.0].map(seconds), ["1.50 s", "1.00 s", "12.3 ms", "20.0 ns", "0"]);
    assert_eq!(
        [ranks(&[3]), ranks(&[0, 1, 2, 3, 8]), several(1200, "call")],
        ["rank 3", "ranks 0-3, 8", "1,200 calls"]
    );
}
