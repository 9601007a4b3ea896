//! Results of jobs larger than one machine can run, made with the real writer.

use anyhow::Result;
use qmpi_records::cells::{self, Cell, Peer};
use qmpi_records::events::{BLOCKING, Event, Message, Readers};
use qmpi_records::{Author, EventLog, EventWriter, InstanceWriter, Writer};
use rayon::prelude::*;
use std::path::Path;

const RANKS_PER_HOST: u64 = 128;
/// About twice as many as mpiP finds on one rank of LAMMPS.
const SITES: u64 = 200;
/// Sites call these in turn. Each comes with its traits.
const FUNCTIONS: [(&str, u64); 4] = [("MPI_Send", 1), ("MPI_Recv", 2), ("MPI_Barrier", 8), ("MPI_Comm_rank", 0)];
pub const SEND_SITE: u64 = 1;
pub const RECEIVE_SITE: u64 = 2;
pub const BARRIER_SITE: u64 = 3;
/// How often each site of a profile is called.
const CALLS: u64 = 100;
/// The number of ticks in a round of the ring.
const ROUND: u64 = 400_000;

/// One process, whose ticks count from 0.
pub struct Rank {
    pub rank: u64,
    pub size: u64,
    pub host: u64,
    /// When it ends, in ticks.
    pub end: u64,
    /// The same, in the nanoseconds of its host's clock.
    pub end_ns: u64,
    /// When it starts by that clock, in nanoseconds since 1970.
    pub wall_ns: u64,
}

impl Rank {
    /// On a host with others, whose clock is true and ticks once a nanosecond.
    pub fn new(rank: u64, size: u64, end: u64) -> Rank {
        Rank { rank, size, host: rank / RANKS_PER_HOST, end, end_ns: end, wall_ns: 1 << 60 }
    }

    /// The ticks that it computes in each round.
    fn work(&self) -> u64 {
        100_000 + self.rank % 997 * 100
    }

    fn describe(&self, writer: &Writer, tools: &[&str], sites: u64) {
        let process = writer.process;
        process.size.set(self.size);
        process.host.set(writer.text(format!("host{}", self.host)));
        process.program.set(writer.text("synthetic"));
        process.library.set(writer.text("no MPI"));
        process.instances.set(writer.text(tools.join("/")));
        process.cpus.set(writer.text((self.rank % RANKS_PER_HOST).to_string()));
        process.started.set(1);
        process.stopped.set(self.end);
        let path = writer.text(std::env::current_exe().unwrap_or_default().as_os_str().as_encoded_bytes());
        let size = std::fs::metadata("/proc/self/exe").map_or(0, |file| file.len());
        writer.cell(cells::Module { id: 1, path, size, modified: u64::MAX, build_id: 0, is_program: 1 });
        for ((name, traits), id) in FUNCTIONS.into_iter().cycle().zip(1..=sites) {
            writer.cell(cells::Site {
                id,
                function: writer.text(name),
                traits,
                module: 1,
                offset: 0x10_0000 + 64 * id,
                ..Cell::zero()
            });
        }
    }

    /// Writes its records into its host's file. `fill` gets an instance of each tool.
    fn write<const N: usize>(
        &self,
        run: &Path,
        tools: [&str; N],
        sites: u64,
        fill: impl FnOnce([InstanceWriter; N]),
    ) -> Result<()> {
        let (host, writer) = (run.join(format!("host{}", self.host)), Writer::default());
        std::fs::create_dir_all(run)?;
        qmpi_select::claims::claim(&host, self.rank as u32)?;
        // A run may get both profiles and a trace, which then have a writer each.
        let author = Author { rank: self.rank as u32, writer: N as u32 };
        writer.persist(&host.with_extension(qmpi_records::EXTENSION), author);
        let instances = tools.map(|tool| writer.instance(tool, tool));
        for instance in instances {
            instance.own.ranks.set(writer.text(format!("0-{}", self.size - 1)));
        }
        self.describe(&writer, &tools, sites);
        fill(instances);
        writer.read_clocks();
        let process = writer.process;
        for start in [&process.first_tick, &process.first_ns] {
            start.set(0);
        }
        process.last_tick.set(self.end);
        process.last_ns.set(self.end_ns);
        process.wall_ns.set(self.wall_ns);
        writer.finish();
        // SAFETY: none of its cells is used after this.
        unsafe { writer.unmap() };
        Ok(())
    }

    /// Writes a trace of one thread.
    pub fn write_trace(&self, run: &Path, events: impl IntoIterator<Item = Event>) -> Result<()> {
        self.write(run, ["trace"], FUNCTIONS.len() as u64, |[trace]| {
            let log = EventLog::new(trace);
            log.add_reader(Readers::TRACE, trace, u64::MAX);
            let mut stream = EventWriter::new(&log, 0);
            for event in events {
                stream.write(Readers::TRACE, event);
            }
        })
    }

    /// Those that touch it in a cube of ranks.
    fn neighbours(&self) -> impl Iterator<Item = u64> {
        let side = (self.size as f64).cbrt().ceil() as i64;
        let distances =
            (0..27).map(move |corner| corner % 3 - 1 + (corner / 3 % 3 - 1) * side + (corner / 9 - 1) * side * side);
        distances
            .filter(|&distance| distance != 0)
            .map(|distance| (self.rank as i64 + distance).rem_euclid(self.size as i64) as u64)
    }

    fn write_profile(&self, run: &Path, ending: Ending) -> Result<()> {
        self.write(run, ["profile", "matrix"], SITES, |[profile, matrix]| {
            for site in 1..=SITES {
                let ticks = CALLS * self.work() / SITES;
                profile.cell(cells::Calls { site, calls: CALLS, ticks, bytes: 8 * site * CALLS, ..Cell::zero() });
            }
            let mut sizes = cells::Sizes { function: profile.text("MPI_Send"), ..Cell::zero() };
            sizes.buckets[4 + (self.rank % 12) as usize] = CALLS;
            profile.cell(sizes);
            for peer in self.neighbours() {
                matrix.cell(cells::Pair { peer, messages: CALLS, bytes: CALLS * self.work(), ..Cell::zero() });
            }
            let mut call = cells::CurrentCall { site: RECEIVE_SITE, since: self.end, ..Cell::zero() };
            if ending == Ending::Hung {
                // Every other rank would take a message from anyone.
                let source =
                    if self.rank.is_multiple_of(2) { ((self.rank + 1) % self.size) as i32 } else { Peer::ANY_RANK };
                (call.inside, call.count, call.peers[0]) = (1, 1, Peer { rank: source, tag: 7, sending: false }.pack());
                profile.writer.process.stopped.set(0);
            }
            profile.writer.cell(call);
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// Each rank waits for a message that no other sends.
    Hung,
}

/// A run of `profile` and `matrix`.
pub fn write_profiles(run: &Path, ranks: u64, ending: Ending) -> Result<()> {
    (0..ranks).into_par_iter().try_for_each(|rank| Rank::new(rank, ranks, ROUND * CALLS).write_profile(run, ending))
}

/// The trace of a ring in which each rank sends `messages` to the next.
pub fn write_ring(run: &Path, ranks: u64, messages: u64) -> Result<()> {
    (0..ranks).into_par_iter().try_for_each(|number| {
        let rank = Rank::new(number, ranks, ROUND * (messages + 1));
        let with = |peer: u64| Message { peer: (peer % ranks) as i32, comm: 1, bytes: 8, ..Message::default() };
        let round = |start: u64| {
            [
                Event::Enter { site: SEND_SITE, tick: start + rank.work() },
                Event::Send(with(number + 1), BLOCKING),
                Event::Leave { tick: start + rank.work() + 500 },
                Event::Enter { site: RECEIVE_SITE, tick: start + rank.work() + 900 },
                Event::Receive(with(number + ranks - 1), BLOCKING),
                Event::Leave { tick: start + 210_000 },
            ]
        };
        rank.write_trace(run, (0..messages).flat_map(|count| round(ROUND * count + 1)))
    })
}

/// A trace in which rank 1 posts a receive for each message, and completes them from the middle outwards. Message `n`
/// is sent at the time `n` microseconds. The first wait begins at 0, and so waits for the middle one.
pub fn write_from_the_middle(run: &Path, messages: u64) -> Result<()> {
    let with = |peer| Message { peer, comm: 1, bytes: 8, ..Message::default() };
    let (mut sender, mut receiver) = (Vec::new(), vec![Event::Enter { site: RECEIVE_SITE, tick: 1 }]);
    for number in 1..=messages {
        let tick = 1 + 1000 * number;
        sender.extend([Event::Enter { site: SEND_SITE, tick }, Event::Send(with(1), BLOCKING), Event::Leave { tick }]);
        receiver.push(Event::Post(with(0), number));
    }
    let (middle, end) = (messages / 2, 2 + 1000 * messages);
    for request in (0..middle).flat_map(|distance| [middle - distance, middle + 1 + distance]) {
        receiver.extend([
            Event::Receive(with(0), request),
            Event::Leave { tick: end },
            Event::Enter { site: RECEIVE_SITE, tick: end },
        ]);
    }
    Rank::new(0, 2, end).write_trace(run, sender)?;
    Rank::new(1, 2, end).write_trace(run, receiver)
}
