//! Pairs the lines of two runs, though the source may have changed between them.

use crate::report::SiteRow;
use std::collections::BTreeMap;

/// Two functions whose numbers of lines multiply to more than this are not aligned.
const MAX_ALIGNED: usize = 1 << 22;

/// A line with what stays the same when it moves.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub row: &'a SiteRow,
    /// On the rank that makes the most.
    calls_per_rank: u64,
    bytes_per_call: u64,
}

impl<'a> Line<'a> {
    pub fn of(row: &'a SiteRow) -> Line<'a> {
        let (total, most) = (row.stats.total, row.stats.per_rank.calls.max);
        Line { row, calls_per_rank: most as u64, bytes_per_call: total.bytes / total.calls.max(1) }
    }

    /// It is 0 for calls of different functions.
    fn likeness(&self, other: &Line) -> u32 {
        let (own, theirs) = (&self.row.site, &other.row.site);
        let same = [self.calls_per_rank == other.calls_per_rank, self.bytes_per_call == other.bytes_per_call];
        let score = 8 + 2 * same.into_iter().map(u32::from).sum::<u32>() + u32::from(own.place() == theirs.place());
        if (&own.function, &own.via) == (&theirs.function, &theirs.via) { score } else { 0 }
    }
}

/// The pairs of indices, in the order of both lists, whose likenesses have the greatest sum.
fn align(old: usize, new: usize, likeness: impl Fn(usize, usize) -> u32) -> Vec<(usize, usize)> {
    let mut best = vec![vec![0; new + 1]; old + 1];
    for i in (0..old).rev() {
        for j in (0..new).rev() {
            best[i][j] = (best[i + 1][j + 1] + likeness(i, j)).max(best[i + 1][j]).max(best[i][j + 1]);
        }
    }
    let (mut pairs, mut i, mut j) = (Vec::new(), 0, 0);
    while i < old && j < new {
        if likeness(i, j) > 0 && best[i][j] == best[i + 1][j + 1] + likeness(i, j) {
            pairs.push((i, j));
            (i, j) = (i + 1, j + 1);
        } else if best[i][j] == best[i + 1][j] {
            i += 1;
        } else {
            j += 1;
        }
    }
    pairs
}

/// The old run's line and the new one's. A run may lack it.
pub type Pair<'a> = [Option<Line<'a>>; 2];

/// Groups the lines that have no partner yet by a key, and aligns each group in the order of the source.
fn pair_within<'a, Key: Ord>(pairs: Vec<Pair<'a>>, key: impl Fn(&Line<'a>) -> Key) -> Vec<Pair<'a>> {
    let (mut groups, mut paired) = (BTreeMap::<Key, [Vec<Line>; 2]>::new(), Vec::new());
    for pair in pairs {
        match pair {
            [Some(line), None] => groups.entry(key(&line)).or_default()[0].push(line),
            [None, Some(line)] => groups.entry(key(&line)).or_default()[1].push(line),
            both => paired.push(both),
        }
    }
    for mut sides in groups.into_values() {
        for side in &mut sides {
            side.sort_by_key(|line| {
                (line.row.site.line, line.row.site.address.as_ref().map(String::len), &line.row.site)
            });
        }
        let [old, new] = &sides;
        let aligned = if old.len() * new.len() <= MAX_ALIGNED {
            align(old.len(), new.len(), |i, j| old[i].likeness(&new[j]))
        } else {
            Vec::new()
        };
        let [mut old, mut new] = sides.map(|side| Vec::from_iter(side.into_iter().map(Some)));
        paired.extend(aligned.into_iter().map(|(i, j)| [old[i].take(), new[j].take()]));
        paired.extend(old.into_iter().flatten().map(|line| [Some(line), None]));
        paired.extend(new.into_iter().flatten().map(|line| [None, Some(line)]));
    }
    paired
}

/// Lines are paired by their order in their function. Of the rest, those are paired that have kept their place, and those
/// that make the same calls with the same bytes elsewhere in their file.
pub fn pair<'a>(old: &'a [SiteRow], new: &'a [SiteRow]) -> Vec<Pair<'a>> {
    let single =
        old.iter().map(|row| [Some(Line::of(row)), None]).chain(new.iter().map(|row| [None, Some(Line::of(row))]));
    let pairs = pair_within(single.collect(), |line| (&line.row.site.file, &line.row.site.symbol));
    let pairs = pair_within(pairs, |line| (line.row.site.place(), line.row.site.call()));
    pair_within(pairs, |line| (&line.row.site.file, line.row.site.call(), line.calls_per_rank, line.bytes_per_call))
}

#[test]
fn an_inserted_call_is_told_by_its_neighbours() {
    let (old, new) = (b"SBR", b"BSBR");
    assert_eq!(align(3, 4, |i, j| u32::from(old[i] == new[j])), [(0, 1), (1, 2), (2, 3)]);
}
