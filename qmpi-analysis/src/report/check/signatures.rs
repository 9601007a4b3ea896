//! Compares datatypes by their signatures: sequences of basic types that repeat, written `MPI_INT:8 MPI_DOUBLE:8`.

/// Two sequences that agree for this many steps are taken to agree for good.
const MAX_STEPS: usize = 4096;

/// Bytes of one basic type that follow each other.
#[derive(Clone, Copy)]
struct Stretch<'a> {
    name: &'a str,
    bytes: u64,
}

/// A signature's stretches, without end.
fn stretches(signature: &str) -> impl Iterator<Item = Stretch<'_>> {
    let parse = |(name, bytes)| Some(Stretch { name, bytes: str::parse(bytes).ok().filter(|&bytes| bytes > 0)? });
    let mut stretches: Vec<Stretch> = signature.split(' ').filter_map(|word| parse(word.split_once(':')?)).collect();
    if let [only] = &mut stretches[..] {
        only.bytes = u64::MAX;
    }
    stretches.into_iter().cycle()
}

/// The first basic types that differ within `bytes` of two signatures. An empty signature matches any.
pub fn first_difference<'a>(a: &'a str, b: &'a str, mut bytes: u64) -> Option<(&'a str, &'a str)> {
    if a == b {
        return None;
    }
    let (mut a, mut b) = (stretches(a), stretches(b));
    let (mut left, mut right) = (a.next()?, b.next()?);
    for _ in 0..MAX_STEPS {
        if bytes == 0 {
            break;
        }
        if left.name != right.name {
            return Some((left.name, right.name));
        }
        let step = left.bytes.min(right.bytes).min(bytes);
        bytes -= step;
        left = if left.bytes == step { a.next()? } else { Stretch { bytes: left.bytes - step, ..left } };
        right = if right.bytes == step { b.next()? } else { Stretch { bytes: right.bytes - step, ..right } };
    }
    None
}

#[test]
fn signatures_are_compared_as_repeating_sequences() {
    assert_eq!(first_difference("MPI_INT:4", "MPI_INT:12", 1 << 40), None);
    assert_eq!(first_difference("MPI_INT:4", "", 8), None);
    assert_eq!(first_difference("MPI_INT:4", "MPI_INT:8 MPI_DOUBLE:8", 8), None);
    assert_eq!(first_difference("MPI_INT:4", "MPI_INT:8 MPI_DOUBLE:8", 12), Some(("MPI_INT", "MPI_DOUBLE")));
    assert_eq!(first_difference("MPI_INT:4 MPI_FLOAT:4", "MPI_INT:4 MPI_FLOAT:4 MPI_INT:4 MPI_FLOAT:4", 1 << 20), None);
}
