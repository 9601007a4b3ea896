//! The syntax of `QMPI_TOOLS`: `profile:trace(ranks=0-3+8):"./my tool.so"(as=mine)`.

use qmpi_sdk::{Error, Result, raw};
use std::{fmt, ops::RangeInclusive, str::FromStr};

/// One tool of a list, as it was typed.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// A name, or a path if it has a `/`.
    pub tool: String,
    /// Keys are in lower case; a bare key has the value `true`.
    pub options: Vec<(String, String)>,
}

/// Splits at separators that stand outside quotes and parentheses.
fn split<'a>(text: &'a str, separators: &[char]) -> Result<Vec<&'a str>, &'static str> {
    let (mut parts, mut start, mut quoted, mut open) = (Vec::new(), 0, false, false);
    for (at, c) in text.char_indices() {
        match c {
            '"' => quoted = !quoted,
            _ if quoted => {}
            '(' if open => return Err("parentheses cannot be nested; put the value in double quotes"),
            ')' if !open => return Err("a `)` has no `(`"),
            '(' | ')' => open = c == '(',
            _ if !open && separators.contains(&c) => {
                parts.push(&text[start..at]);
                start = at + c.len_utf8();
            }
            _ => {}
        }
    }
    match (quoted, open) {
        (true, _) => Err("a double quote is not closed"),
        (_, true) => Err("a `(` is not closed"),
        _ => Ok(parts.into_iter().chain([&text[start..]]).map(str::trim).filter(|part| !part.is_empty()).collect()),
    }
}

/// Cuts at the first `mark` outside quotes.
fn cut(text: &str, mark: char) -> Option<(&str, &str)> {
    let mut quoted = false;
    text.split_once(|c| {
        quoted ^= c == '"';
        c == mark && !quoted
    })
}

fn unquote(text: &str) -> String {
    text.trim().replace('"', "")
}

fn entry(text: &str) -> Result<Entry, &'static str> {
    let (tool, rest) = cut(text, '(').unwrap_or((text, ")"));
    let (inside, after) = cut(rest, ')').ok_or("a `(` is not closed")?;
    if !after.trim().is_empty() {
        return Err(
            "text follows a `)`; separate tools with `:` or `,`, and put a path with parentheses in double quotes",
        );
    }
    let mut options: Vec<(String, String)> = Vec::new();
    for option in split(inside, &[',', ';'])? {
        let (key, value) = cut(option, '=').unwrap_or((option, "true"));
        match options.last_mut() {
            // `ranks=0,2` for `ranks=0+2`: no key starts with a digit.
            Some((_, list)) if key == option && key.starts_with(|c: char| c.is_ascii_digit()) => {
                *list += &format!("+{}", unquote(key))
            }
            _ if unquote(key).is_empty() => return Err("an option has no key"),
            _ => options.push((unquote(key).to_lowercase(), unquote(value))),
        }
    }
    let tool = unquote(tool);
    if tool.is_empty() { Err("an entry names no tool") } else { Ok(Entry { tool, options }) }
}

/// Reads a list such as `profile, trace(off)`.
pub fn parse(list: &str) -> Result<Vec<Entry>> {
    if list.len() > crate::MAX_LIST {
        return Err(Error::new(raw::ERR_LIMIT, format!("the list of tools is longer than {} bytes", crate::MAX_LIST)));
    }
    let entries = split(list, &[':', ',', '\n']).and_then(|parts| parts.into_iter().map(entry).collect());
    entries.map_err(|why| Error::new(raw::ERR_ARG, format!("cannot read the list of tools `{list}`: {why}")))
}

/// Text that `parse` reads back as the same entry.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let quote = |text: &str| {
            let plain = text.chars().all(|c| c.is_alphabetic() || c.is_ascii_digit() || "/._-+#".contains(c));
            if plain { text.to_owned() } else { format!("\"{text}\"") }
        };
        let options: Vec<_> =
            self.options.iter().map(|(key, value)| format!("{}={}", quote(key), quote(value))).collect();
        f.write_str(&quote(&self.tool))?;
        if options.is_empty() { Ok(()) } else { write!(f, "({})", options.join(",")) }
    }
}

/// World ranks: `0-3+8`.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranks(Vec<RangeInclusive<u32>>);

impl Ranks {
    /// Whether this rank is among them.
    pub fn contains(&self, rank: u32) -> bool {
        self.0.iter().any(|range| range.contains(&rank))
    }

    /// Those of them that are below this limit.
    pub fn below(&self, limit: u32) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(move |range| range.clone().take_while(move |&rank| rank < limit))
    }

    /// The lowest of them.
    pub fn lowest(&self) -> u32 {
        self.0.iter().map(|range| *range.start()).min().unwrap_or(0)
    }
}

/// Text that reads back as the same ranks, with each range written as `FIRST-LAST`.
impl fmt::Display for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ranges: Vec<String> = self.0.iter().map(|range| format!("{}-{}", range.start(), range.end())).collect();
        f.write_str(&ranges.join("+"))
    }
}

impl FromStr for Ranks {
    type Err = String;

    fn from_str(text: &str) -> Result<Ranks, String> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            match (first.trim().parse(), last.trim().parse()) {
                (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
                _ => Err(format!("`{}` is no rank or rising range; write a list like 0-3+8", part.trim())),
            }
        };
        text.split(['+', ',']).map(range).collect::<Result<_, _>>().map(Ranks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    fn clean(list: &str) -> String {
        parse(list).unwrap().iter().map(Entry::to_string).collect::<Vec<_>>().join(":")
    }

    #[test]
    fn lists_as_people_type_them_equal_clean_ones() {
        let expected = "profile:trace(ranks=0-3+8,on=true)";
        for typed in [
            "profile:trace(ranks=0-3+8,on)",
            " profile , trace ( RANKS = 0-3+8 ; on , ) ::",
            ",profile\r\ntrace(ranks=0-3,8,on)\n",
            "\"profile\":trace(ranks=\"0-3+8\",on=true)",
        ] {
            assert_eq!(clean(typed), expected, "{typed:?}");
        }
    }

    #[test]
    fn quotes_protect_paths_and_values() {
        let entries = parse(r#""./a:b (1)/t.so"(note=" x,y=z) ")"#).unwrap();
        assert_eq!(
            entries,
            [Entry { tool: "./a:b (1)/t.so".into(), options: vec![("note".into(), " x,y=z) ".into())] }]
        );
    }

    #[test]
    fn quotes_do_not_survive_in_a_list_joined_by_commas() {
        assert_eq!(clean(r#"a(x=5,8"(")"#), r#"a(x="5+8(")"#);
    }

    #[test]
    fn faults_are_named() {
        for (list, cause) in [
            ("a(b", "not closed"),
            ("a)", "has no `(`"),
            ("\"a", "quote"),
            ("a(b)c", "text follows"),
            ("(b)", "names no tool"),
            ("a(=1)", "no key"),
            ("a((b))", "nested"),
        ] {
            assert!(parse(list).unwrap_err().to_string().contains(cause), "{list}");
        }
        assert_eq!(parse(&"a".repeat(crate::MAX_LIST + 1)).unwrap_err().code, raw::ERR_LIMIT);
    }

    #[test]
    fn rank_lists() {
        let ranks: Ranks = " 0 - 3 + 8".parse().unwrap();
        assert_eq!((0..10).filter(|&rank| ranks.contains(rank)).collect::<Vec<_>>(), [0, 1, 2, 3, 8]);
        for bad in ["", "3-1", "-1", "x", "1+", "99999999999"] {
            assert!(bad.parse::<Ranks>().is_err(), "{bad}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 3000, failure_persistence: None, ..Default::default() })]
        #[test]
        fn what_is_read_is_written_back_alike(list in "[ab1é =:,;()\"/+]{0,14}") {
            if let Ok(entries) = parse(&list) {
                prop_assert_eq!(parse(&clean(&list)).unwrap(), entries);
            }
        }
    }
}
