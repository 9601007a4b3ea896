//! Lengths of time, as users type them in a tool's options and in the command's flags.

use std::time::Duration;

/// Reads a time such as `250ms` or `2 MIN`. A number without a unit is seconds.
pub fn parse_time(text: &str) -> Option<Duration> {
    let text = text.trim().to_lowercase();
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let unit = if text.ends_with(|last: char| last.is_ascii_digit()) { "s" } else { "" };
    humantime::parse_duration(&format!("{text}{unit}")).ok()
}

#[test]
fn a_time_is_read_as_it_is_typed() {
    for text in ["90", " 90.0 ", "9e1", "90 S", "1m30", "1min 30s", "90000ms"] {
        assert_eq!(parse_time(text), Some(Duration::from_secs(90)), "{text}");
    }
    assert_eq!(["", "-1", "inf", "nan", "soon", "5 parsecs"].map(parse_time), [None; 6]);
}
