//! The shares of time that groups of threads spend in MPI and waiting, in columns of equal length.

use super::lane::Stretch;

const MAX_ROWS: usize = 128;
const COLUMNS: usize = 1024;

/// Its size does not depend on the number of calls.
pub struct Grid {
    /// A power of two. The last row may have fewer.
    pub lanes_per_row: usize,
    /// How many cells a row has.
    pub columns: usize,
    lanes: usize,
    window: Stretch,
    /// Row after row: the time of all a row's lanes, in columns.
    in_mpi: Vec<f64>,
    waiting: Vec<f64>,
}

fn add(row: &mut [f64], window: Stretch, time: Stretch) {
    let scale = COLUMNS as f64 / (window.end - window.start).max(1) as f64;
    let [left, right] =
        [time.start, time.end].map(|time| ((time - window.start) as f64 * scale).clamp(0.0, COLUMNS as f64));
    for (column, sum) in row.iter_mut().enumerate().take(right as usize + 1).skip(left as usize) {
        *sum += right.min(column as f64 + 1.0) - left.max(column as f64);
    }
}

impl Grid {
    pub(super) fn new(lanes: usize, window: Stretch) -> Grid {
        let lanes_per_row = lanes.div_ceil(MAX_ROWS).next_power_of_two();
        let cells = vec![0.0; lanes.div_ceil(lanes_per_row) * COLUMNS];
        Grid { lanes_per_row, columns: COLUMNS, lanes, window, in_mpi: cells.clone(), waiting: cells }
    }

    pub(super) fn add_call(&mut self, lane: usize, time: Stretch) {
        add(&mut self.in_mpi[lane / self.lanes_per_row * COLUMNS..][..COLUMNS], self.window, time);
    }

    pub(super) fn add_waiting(&mut self, lane: usize, time: Stretch) {
        add(&mut self.waiting[lane / self.lanes_per_row * COLUMNS..][..COLUMNS], self.window, time);
    }

    fn shares<'a>(&'a self, sums: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        let lanes_of = |cell: usize| (self.lanes - cell / COLUMNS * self.lanes_per_row).min(self.lanes_per_row);
        sums.iter().enumerate().map(move |(cell, sum)| (sum / lanes_of(cell) as f64).min(1.0))
    }

    /// Row after row, from 0 to 1.
    pub fn mpi_shares(&self) -> impl Iterator<Item = f64> {
        self.shares(&self.in_mpi)
    }

    /// The same for the waiting.
    pub fn waiting_shares(&self) -> impl Iterator<Item = f64> {
        self.shares(&self.waiting)
    }
}

#[test]
fn a_call_is_shared_among_its_columns_and_its_rows_lanes() {
    let mut grid = Grid::new(129, Stretch { start: 1000, end: 1000 + 10 * COLUMNS as i64 });
    grid.add_call(1, Stretch { start: 0, end: 1015 });
    grid.add_call(128, Stretch { start: 1015, end: 1020 });
    let shares: Vec<f64> = grid.mpi_shares().collect();
    assert_eq!((&shares[..3], &shares[64 * COLUMNS..][..3]), (&[0.5, 0.25, 0.0][..], &[0.0, 0.5, 0.0][..]));
}
