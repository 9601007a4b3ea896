//! The bytes that a datatype covers, as far as its first few stretches tell.

use super::contents::{Contents, contents};
use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::{Address, Handle, Kind, args, raw};
use std::ops::Range;

const MAX_RUNS: usize = 16;

/// Stretches of bytes, in the order of the type map. They may repeat.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Runs {
    pub first: Vec<Range<i64>>,
    /// There are others, or may be.
    pub has_more: bool,
}

impl Runs {
    const UNKNOWN: Runs = Runs { first: Vec::new(), has_more: true };

    fn push(&mut self, run: Range<i64>) {
        let is_full = self.first.len() == MAX_RUNS;
        match self.first.last_mut() {
            Some(last) if last.end == run.start => last.end = run.end,
            _ if is_full => self.has_more = true,
            _ => self.first.push(run),
        }
    }

    /// Adds `count` copies of others, the first at `start` and each `stride` behind the last.
    fn add(&mut self, copied: &Runs, start: i64, count: i64, stride: i64) {
        let at = |shift: i64, run: &Range<i64>| run.start.wrapping_add(shift)..run.end.wrapping_add(shift);
        match copied.only() {
            _ if count <= 0 || self.has_more => {}
            Some(run) if run.end.wrapping_sub(run.start) == stride => {
                self.push(at(start, &(run.start..run.start.wrapping_add(stride.wrapping_mul(count)))))
            }
            _ if copied.first.is_empty() => self.has_more = copied.has_more,
            _ => {
                for shift in (0..count).map(|index| start.wrapping_add(index.wrapping_mul(stride))) {
                    for run in &copied.first {
                        self.push(at(shift, run));
                    }
                    self.has_more |= copied.has_more;
                    if self.has_more {
                        return;
                    }
                }
            }
        }
    }

    pub fn repeated(&self, start: i64, count: i64, stride: i64) -> Runs {
        let mut runs = Runs::default();
        runs.add(self, start, count, stride);
        runs
    }

    /// The one stretch, if that is all.
    pub fn only(&self) -> Option<&Range<i64>> {
        self.first.first().filter(|_| self.first.len() == 1 && !self.has_more)
    }
}

/// One element of a datatype.
#[derive(Clone)]
pub struct Typemap {
    pub size: i64,
    pub extent: i64,
    /// As MPI gives it. An empty part of a struct may widen it.
    pub true_bounds: Range<i64>,
    pub runs: Runs,
}

/// `numbers` are the count of dimensions, the order, the sizes, the sizes of the part, and its starts.
fn subarray(element: &Typemap, numbers: &[i64], is_fortran: bool) -> Option<Runs> {
    let dimensions = usize::try_from(*numbers.first()?).ok()?;
    let (mut runs, mut stride) = (element.runs.clone(), element.extent);
    for step in 0..dimensions {
        let index = if is_fortran { step } else { dimensions - 1 - step };
        let number = |array: usize| numbers.get(2 + array * dimensions + index).copied();
        runs = runs.repeated(number(2)?.wrapping_mul(stride), number(1)?, stride);
        stride = stride.wrapping_mul(number(0)?);
    }
    Some(runs)
}

fn runs_of(contents: &Contents) -> Option<Runs> {
    // SAFETY: the parts live as long as the contents.
    let part = |index: usize| unsafe { Typemap::of(*contents.parts.get(index)?) };
    let (number, is) = (|index: usize| contents.numbers.get(index).copied(), |name| contents.is(name));
    let is_struct = is(c"MPI_COMBINER_STRUCT");
    let mut old = part(0)?;
    if is(c"MPI_COMBINER_DUP") || is(c"MPI_COMBINER_RESIZED") {
        return Some(old.runs);
    }
    if is(c"MPI_COMBINER_SUBARRAY") {
        return subarray(&old, &contents.numbers, number(1) == mpi::constant(c"MPI_ORDER_FORTRAN"));
    }
    let counts_elements =
        is(c"MPI_COMBINER_VECTOR") || is(c"MPI_COMBINER_INDEXED") || is(c"MPI_COMBINER_INDEXED_BLOCK");
    let (count, unit) = (number(0)?, if counts_elements { old.extent } else { 1 });
    if is(c"MPI_COMBINER_CONTIGUOUS") {
        return Some(old.runs.repeated(0, count, old.extent));
    }
    if is(c"MPI_COMBINER_VECTOR") || is(c"MPI_COMBINER_HVECTOR") {
        return Some(old.runs.repeated(0, number(1)?, old.extent).repeated(0, count, number(2)?.wrapping_mul(unit)));
    }
    let has_one_length = is(c"MPI_COMBINER_INDEXED_BLOCK") || is(c"MPI_COMBINER_HINDEXED_BLOCK");
    if !(has_one_length || is_struct || is(c"MPI_COMBINER_INDEXED") || is(c"MPI_COMBINER_HINDEXED")) {
        return None;
    }
    let (mut runs, count) = (Runs::default(), count as usize);
    for block in 0..count {
        let (length, start) = if has_one_length { (1, 2 + block) } else { (1 + block, 1 + count + block) };
        if runs.has_more {
            break;
        }
        if is_struct && block > 0 && contents.parts.get(block) != contents.parts.get(block - 1) {
            old = part(block)?;
        }
        runs.add(&old.runs, number(start)?.wrapping_mul(unit), number(length)?, old.extent);
    }
    Some(runs)
}

impl Typemap {
    /// # Safety
    /// The datatype has not been freed.
    pub unsafe fn of(datatype: Handle) -> Option<Typemap> {
        let [mut lb, mut extent, mut true_lb, mut true_extent] = [0i64; 4];
        let out = Address::of_output;
        // SAFETY: MPI is asked only about a datatype that is live, and each output is an `MPI_Aint` of ours.
        unsafe {
            let origin = Some(mpi::origin(Kind::Type, datatype)).filter(|&origin| origin != Origin::Null)?;
            let size = raw::qmpi_type_size(datatype);
            mpi::call(args::TypeGetExtent { datatype, lb: out(&mut lb), extent: out(&mut extent) }).ok()?;
            let (start, length) = (out(&mut true_lb), out(&mut true_extent));
            mpi::call(args::TypeGetTrueExtent { datatype, true_lb: start, true_extent: length }).ok()?;
            let true_bounds = true_lb..true_lb.wrapping_add(true_extent);
            let runs = match origin {
                _ if size == 0 => Runs::default(),
                Origin::User => contents(datatype).as_ref().and_then(runs_of).unwrap_or(Runs::UNKNOWN),
                _ if size == true_extent => Runs { first: vec![true_bounds.clone()], has_more: false },
                _ => Runs::UNKNOWN,
            };
            Some(Typemap { size, extent, true_bounds, runs })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn int() -> Runs {
        Runs { first: Vec::from_iter(Some(0..4)), has_more: false }
    }

    #[test]
    fn copies_that_touch_are_one_run_and_copies_that_repeat_are_not() {
        assert_eq!(int().repeated(8, 1 << 40, 4).only(), Some(&(8..8 + (4 << 40))));
        assert_eq!(int().repeated(0, 2, 0).first, [0..4, 0..4]);
        assert_eq!(Runs::default().repeated(0, 1 << 40, 4), Runs::default());
        let column = int().repeated(0, 1 << 40, 8);
        assert_eq!((column.first.len(), column.has_more), (MAX_RUNS, true));
    }

    #[test]
    fn a_subarray_follows_the_order_of_its_language() {
        let element = Typemap { size: 4, extent: 4, true_bounds: 0..4, runs: int() };
        let runs = |is_fortran| subarray(&element, &[2, 0, 3, 4, 1, 2, 1, 1], is_fortran).unwrap().first;
        assert_eq!([runs(false), runs(true)], [Vec::from_iter(Some(20..28)), vec![16..20, 28..32]]);
    }
}
