//! Results of jobs larger than this machine can run, made with the real writer.

use anyhow::Result;
use qmpi_records::cells::{self, Cell};
use qmpi_records::events::{BLOCKING, Event, Message};
use qmpi_records::{EventWriter, Writer};
use std::path::Path;

const FUNCTIONS: [(&str, u64); 4] = [("MPI_Send", 1), ("MPI_Recv", 2), ("MPI_Allreduce", 8), ("MPI_Comm_rank", 0)];
/// As many as mpiP finds on one rank of LAMMPS.
const SITES: u64 = 108;

/// The ticks that a rank computes in each round.
fn work_of(rank: u64) -> u64 {
    100_000 + rank % 997 * 100
}

fn describe_rank(writer: &Writer, tool: &str, (rank, size): (u64, u64), messages: u64) {
    let process = writer.process;
    let step = work_of(rank);
    process.rank.set(rank);
    process.size.set(size);
    process.host.set(writer.text("host"));
    process.program.set(writer.text("synthetic"));
    process.library.set(writer.text("no MPI"));
    process.first_tick.set(1);
    process.started.set(1);
    process.stopped.set(ROUND * (messages + 1));
    let module = writer.text(std::env::current_exe().unwrap_or_default().as_os_str().as_encoded_bytes());
    let file = std::fs::metadata("/proc/self/exe").map_or(0, |file| file.len());
    writer.cell(cells::Module { id: 1, path: module, size: file, modified: u64::MAX });
    for id in 1..=if tool == "profile" { SITES } else { 2 } {
        let (name, traits) = FUNCTIONS[(id as usize - 1) % FUNCTIONS.len()];
        writer.cell(cells::Site {
            id,
            function: writer.text(name),
            traits,
            module: 1,
            offset: 0x10_0000 + 64 * id,
            region: 0,
        });
        writer.cell(cells::Calls {
            site: id,
            thread: 0,
            calls: messages,
            ticks: messages * step / SITES,
            bytes: 8 * id * messages,
        });
    }
    let mut sizes = cells::Sizes { function: writer.text("MPI_Send"), ..Cell::zero() };
    sizes.buckets[4 + (rank % 12) as usize] = messages;
    writer.cell(sizes);
    for distance in [1, 100, size / 3] {
        writer.cell(cells::Pair {
            peer: (rank + distance) % size,
            messages,
            bytes: messages * step / distance.max(1).ilog2().max(1) as u64,
            ..Cell::zero()
        });
    }
}

fn pass_messages(writer: &Writer, (rank, size): (u64, u64), messages: u64) {
    let (mut stream, step) = (EventWriter::new(0, u64::MAX), work_of(rank));
    let with = |peer: u64| Message { peer: (peer % size) as i32, comm: 1, bytes: 8, ..Message::default() };
    for round in (0..messages).map(|round| ROUND * round + 1) {
        let send = [
            Event::Enter { site: 1, tick: round + step },
            Event::Send(with(rank + 1), BLOCKING),
            Event::Leave { tick: round + step + 500 },
        ];
        let receive = [
            Event::Enter { site: 2, tick: round + step + 900 },
            Event::Receive(with(rank + size - 1), BLOCKING),
            Event::Leave { tick: round + 210_000 },
        ];
        for event in send.into_iter().chain(receive) {
            stream.write(writer, event);
        }
    }
}

/// The number of ticks in a round of the ring. The clock ticks once a nanosecond.
const ROUND: u64 = 400_000;

fn write_rank(run: &Path, tool: &str, number: u64, fill: impl FnOnce(&Writer)) -> Result<()> {
    let folder = run.join(number.to_string());
    std::fs::create_dir_all(&folder)?;
    let writer = Writer::new(tool, tool);
    writer.persist(&folder.join(format!("{tool}.{}", qmpi_records::EXTENSION)));
    fill(&writer);
    writer.copy_out();
    let (process, end) = (writer.process, writer.process.stopped.get());
    process.first_ns.set(1);
    process.last_ns.set(end);
    process.last_tick.set(end);
    process.wall_ns.set(1 << 60);
    writer.finish();
    Ok(())
}

/// A ring in which each rank sends `messages` to the next.
pub fn write(run: &Path, ranks: u64, tools: &[&str], messages: u64) -> Result<()> {
    for number in 0..ranks {
        for tool in tools {
            write_rank(run, tool, number, |writer| {
                describe_rank(writer, tool, (number, ranks), messages);
                if *tool == "trace" {
                    pass_messages(writer, (number, ranks), messages);
                }
            })?;
        }
    }
    Ok(())
}

/// A trace in which rank 1 posts a receive for each message, and completes them from the middle outwards. Message `n`
/// is sent at the time `n` microseconds. The first wait begins at 0, and so waits for the middle one.
pub fn write_from_the_middle(run: &Path, messages: u64) -> Result<()> {
    let with = |peer| Message { peer, comm: 1, bytes: 8, ..Message::default() };
    let mut events = [Vec::new(), Vec::new()];
    let [sender, receiver] = &mut events;
    receiver.push(Event::Enter { site: 2, tick: 1 });
    for number in 1..=messages {
        let tick = 1 + 1000 * number;
        sender.extend([Event::Enter { site: 1, tick }, Event::Send(with(1), BLOCKING), Event::Leave { tick }]);
        receiver.push(Event::Post(with(0), number));
    }
    let (middle, end) = (messages / 2, 2 + 1000 * messages);
    for request in (0..middle).flat_map(|distance| [middle - distance, middle + 1 + distance]) {
        receiver.extend([
            Event::Receive(with(0), request),
            Event::Leave { tick: end },
            Event::Enter { site: 2, tick: end },
        ]);
    }
    for (number, events) in (0..).zip(events) {
        write_rank(run, "trace", number, |writer| {
            describe_rank(writer, "trace", (number, 2), messages);
            let mut stream = EventWriter::new(0, u64::MAX);
            for event in events {
                stream.write(writer, event);
            }
        })?;
    }
    Ok(())
}
