//! A trace's events as rows, in one file for each host.

use super::file::{Cell, ParquetFile};
use super::file_name;
use crate::replay::{At, CollectiveId, Matched, Observer, Trace};
use crate::scan::Problem;
use crate::sites::{Site, Sites};
use crate::tables::{Column, Kind};
use parquet::data_type::ByteArray;
use qmpi_records::events::{Access, Collective, Message, RequestId};
use std::collections::BTreeMap;
use std::io;
use std::path::Path;

/// The files of all hosts together hold about this many rows before they write them.
const BUFFERED_ROWS: usize = 1 << 18;

const COLUMNS: [(&str, Kind); 16] = [
    ("rank", Kind::Integer),
    ("thread", Kind::Integer),
    ("kind", Kind::Text),
    ("start_ns", Kind::Integer),
    ("end_ns", Kind::Integer),
    ("function", Kind::Text),
    ("file", Kind::Text),
    ("line", Kind::Integer),
    ("region", Kind::Text),
    ("peer", Kind::Integer),
    ("tag", Kind::Integer),
    ("comm", Kind::Integer),
    ("bytes_sent", Kind::Integer),
    ("bytes_received", Kind::Integer),
    ("id", Kind::Integer),
    ("host", Kind::Text),
];

#[derive(Clone, Copy)]
enum RowKind {
    Call,
    Region,
    Send,
    Receive,
    Collective,
    Access,
}

const KIND_NAMES: [&str; 6] = ["call", "region", "send", "receive", "collective", "access"];

/// What a row has besides its place.
#[derive(Default)]
struct Details {
    region: Option<ByteArray>,
    peer: Option<i32>,
    tag: Option<i32>,
    comm: Option<u64>,
    sent: Option<u64>,
    received: Option<u64>,
    id: Option<u64>,
}

impl Details {
    fn of(message: &Message, id: Option<u64>) -> Details {
        Details { peer: Some(message.peer), tag: Some(message.tag), comm: Some(message.comm), id, ..Details::default() }
    }
}

#[derive(Default)]
struct SiteTexts {
    function: Option<ByteArray>,
    file: Option<ByteArray>,
    line: Option<u32>,
    region: Option<ByteArray>,
}

impl SiteTexts {
    fn of(site: &Site) -> SiteTexts {
        let text = |text: &Option<String>| text.as_deref().map(ByteArray::from);
        SiteTexts {
            function: Some(site.function.as_str().into()),
            file: text(&site.file),
            line: site.line,
            region: text(&site.region),
        }
    }
}

struct Writer<'a> {
    trace: &'a Trace<'a>,
    sites: Vec<SiteTexts>,
    kinds: [ByteArray; 6],
    /// Each host's name and file.
    files: Vec<(ByteArray, ParquetFile)>,
    /// By process, the index of its host's file.
    hosts: Vec<usize>,
    /// By thread, when its open regions began.
    regions: Vec<Vec<i64>>,
    outcome: io::Result<()>,
}

impl Writer<'_> {
    fn add(&mut self, at: At, kind: RowKind, start: i64, end: Option<i64>, details: Details) {
        let (text, none) =
            (|text: &Option<ByteArray>| text.clone().map_or(Cell::Null, Cell::Text), SiteTexts::default());
        let integer = |number: Option<i64>| number.map_or(Cell::Null, Cell::Integer);
        let site = at.site.filter(|_| details.region.is_none()).map_or(&none, |site| &self.sites[site]);
        let (host, file) = &mut self.files[self.hosts[at.process]];
        let [comm, sent, received, id] = [details.comm, details.sent, details.received, details.id]
            .map(|number| integer(number.map(|number| number as i64)));
        let row = [
            Cell::Integer(at.rank.into()),
            Cell::Integer(self.trace.threads[at.thread].number as i64),
            Cell::Text(self.kinds[kind as usize].clone()),
            Cell::Integer(start),
            integer(end),
            text(&site.function),
            text(&site.file),
            integer(site.line.map(i64::from)),
            text(if details.region.is_some() { &details.region } else { &site.region }),
            integer(details.peer.filter(|&peer| peer >= 0).map(i64::from)),
            integer(details.tag.map(i64::from)),
            comm,
            sent,
            received,
            id,
            Cell::Text(host.clone()),
        ];
        if self.outcome.is_ok() {
            self.outcome = file.add(row);
        }
    }
}

impl Observer for Writer<'_> {
    type Attachment = ();

    fn leave(&mut self, at: At) {
        self.add(at, RowKind::Call, at.entered, Some(at.time), Details::default());
    }

    fn region_begins(&mut self, at: At, _: &str) {
        self.regions[at.thread].push(at.time);
    }

    fn region_ends(&mut self, at: At, name: &str) {
        let start = self.regions[at.thread].pop().unwrap_or(at.time);
        self.add(
            at,
            RowKind::Region,
            start,
            Some(at.time),
            Details { region: Some(name.into()), ..Details::default() },
        );
    }

    fn send(&mut self, at: At, message: &Message, id: u64, _: RequestId) {
        self.add(
            at,
            RowKind::Send,
            at.entered,
            None,
            Details { sent: Some(message.bytes), ..Details::of(message, Some(id)) },
        );
    }

    fn receive(&mut self, at: At, message: &Message, _: RequestId, matched: Matched<()>) {
        let details =
            Details { received: Some(message.bytes), ..Details::of(message, matched.sent.map(|sent| sent.id)) };
        self.add(at, RowKind::Receive, at.entered, None, details);
    }

    fn collective(&mut self, at: At, call: &Collective, id: Option<CollectiveId>, _: RequestId) {
        let (sent, received, id) = (Some(call.sent), Some(call.received), id.map(|id| id.number));
        let details =
            Details { peer: Some(call.root), comm: Some(call.comm), sent, received, id, ..Details::default() };
        self.add(at, RowKind::Collective, at.entered, None, details);
    }

    fn access(&mut self, at: At, access: &Access, _: RequestId) {
        let details = Details {
            peer: Some(access.target),
            sent: Some(access.written),
            received: Some(access.read),
            ..Details::default()
        };
        self.add(at, RowKind::Access, at.entered, None, details);
    }
}

/// Returns what could not be read.
pub fn write(trace: &Trace, sites: &Sites, folder: &Path) -> io::Result<Vec<Problem>> {
    std::fs::create_dir(folder)?;
    let mut indices: BTreeMap<&str, usize> = BTreeMap::new();
    let mut hosts = Vec::new();
    for process in &trace.processes {
        let next = indices.len();
        hosts.push(*indices.entry(process.records.text(process.records.process.host)).or_insert(next));
    }
    let (columns, rows_per_group) = (
        COLUMNS.map(|(name, kind)| Column { name: name.into(), kind }),
        (BUFFERED_ROWS / indices.len().max(1)).max(1024),
    );
    let mut names = Vec::from_iter(indices);
    names.sort_by_key(|&(_, index)| index);
    let create = |(host, _): (&str, usize)| {
        Ok((host.into(), ParquetFile::create(folder.join(file_name(host)), &columns, rows_per_group)?))
    };
    let mut writer = Writer {
        trace,
        sites: sites.all.iter().map(|site| SiteTexts::of(site)).collect(),
        kinds: KIND_NAMES.map(ByteArray::from),
        files: names.into_iter().map(create).collect::<io::Result<_>>()?,
        hosts,
        regions: vec![Vec::new(); trace.threads.len()],
        outcome: Ok(()),
    };
    let problems = trace.play(&mut writer);
    writer.outcome?;
    writer.files.into_iter().try_for_each(|(_, file)| file.close())?;
    Ok(problems)
}
