//! What the live view shows, and how keys change that.

use crate::status;
use crate::text::{bytes, plain};
use qmpi_analysis::activity::{Activity, LineActivity, RankActivity};
use qmpi_analysis::words::{count, percent, several};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Paragraph, Row, Sparkline, Table};

/// How many looks the chart remembers.
const HISTORY: usize = 1000;
/// The chart's full height.
const WHOLE: f64 = 1000.0;

/// The orders of a table, each with its name and the number that it sorts by, the greatest first.
type Orders<T> = [(&'static str, fn(&T) -> f64); 3];

const LINE_ORDERS: Orders<LineActivity> =
    [("time", |line| line.share), ("calls", |line| line.calls_per_second), ("bytes", |line| line.bytes_per_second)];
/// Others wait for the rank that spends the least time in MPI.
const RANK_ORDERS: Orders<RankActivity> = [
    ("the slowest first", |rank| -rank.mpi_share.unwrap_or(1.0)),
    ("the most in MPI first", |rank| rank.mpi_share.unwrap_or(0.0)),
    ("by number", |rank| -f64::from(rank.rank)),
];

pub struct Tool {
    pub name: String,
    /// Only the recording tools say that. Of others it is known once they have been switched from here.
    pub is_on: Option<bool>,
}

pub struct Screen {
    title: String,
    pub tools: Vec<Tool>,
    pub message: String,
    history: Vec<Option<u64>>,
    line_order: usize,
    rank_order: usize,
    first_rank: usize,
}

fn sorted<T>(items: &[T], key: fn(&T) -> f64) -> Vec<&T> {
    let mut sorted = Vec::from_iter(items);
    sorted.sort_by(|a, b| key(b).total_cmp(&key(a)));
    sorted
}

fn titled(title: String) -> Block<'static> {
    Block::new().borders(Borders::TOP).title(title.bold())
}

fn right(text: impl Into<String>) -> Line<'static> {
    Line::from(text.into()).right_aligned()
}

impl Screen {
    pub fn new(title: &str, tools: Vec<String>) -> Screen {
        let tools = tools.into_iter().map(|name| Tool { name, is_on: None }).collect();
        Screen {
            title: title.into(),
            tools,
            message: String::new(),
            history: Vec::new(),
            line_order: 0,
            rank_order: 0,
            first_rank: 0,
        }
    }

    /// Takes in a new look.
    pub fn note(&mut self, activity: &Activity) {
        self.history.push(activity.mpi_share.map(|share| (share * WHOLE) as u64));
        self.history.drain(..self.history.len().saturating_sub(HISTORY));
        for tool in &mut self.tools {
            tool.is_on = activity.switched_on.get(&tool.name).map(|&ranks| ranks > 0).or(tool.is_on);
        }
    }

    pub fn press(&mut self, key: KeyCode) {
        match key {
            KeyCode::Char('s') => self.line_order = (self.line_order + 1) % LINE_ORDERS.len(),
            KeyCode::Char('r') => (self.rank_order, self.first_rank) = ((self.rank_order + 1) % RANK_ORDERS.len(), 0),
            KeyCode::Down => self.first_rank += 1,
            KeyCode::Up => self.first_rank = self.first_rank.saturating_sub(1),
            KeyCode::PageDown => self.first_rank += 10,
            KeyCode::PageUp => self.first_rank = self.first_rank.saturating_sub(10),
            _ => {}
        }
    }

    fn draw_share(&self, frame: &mut Frame, area: Rect, activity: &Activity) {
        let now = activity.mpi_share.map_or("not known, since no profile is recording".into(), percent);
        let shown = &self.history[self.history.len().saturating_sub(area.width.into())..];
        let chart = Sparkline::default().data(shown.iter().copied()).max(WHOLE as u64).blue();
        frame.render_widget(chart.block(titled(format!("MPI's share of the time: {now} ")).reset()), area);
    }

    fn draw_lines(&self, frame: &mut Frame, area: Rect, activity: &Activity) {
        let (order, key) = LINE_ORDERS[self.line_order];
        let rows = sorted(&activity.lines, key).into_iter().take(area.height.into()).map(|line| {
            let (calls, size) = (count(line.calls_per_second.round() as u64), bytes(line.bytes_per_second as u64));
            Row::new([right(percent(line.share)), right(calls), right(size), plain(&line.site.to_string()).into()])
        });
        let header = Row::new([right("time"), right("calls/s"), right("bytes/s"), "line".into()]).underlined();
        let table = Table::new(rows, [Length(7), Length(12), Length(11), Fill(1)]).header(header).column_spacing(2);
        frame.render_widget(table.block(titled(format!("Busiest lines, by {order} "))), area);
    }

    fn draw_ranks(&mut self, frame: &mut Frame, area: Rect, activity: &Activity) {
        let (order, key) = RANK_ORDERS[self.rank_order];
        self.first_rank = self.first_rank.min(activity.ranks.len().saturating_sub(1));
        let rows =
            sorted(&activity.ranks, key).into_iter().skip(self.first_rank).take(area.height.into()).map(|rank| {
                let place =
                    rank.group.map_or(String::new(), |group| plain(&status::place(&activity.status.groups[group])));
                Row::new([
                    right(rank.rank.to_string()),
                    right(rank.mpi_share.map_or("-".into(), percent)),
                    place.into(),
                ])
            });
        let header = Row::new([right("rank"), right("in MPI"), "where it stands".into()]).underlined();
        let table = Table::new(rows, [Length(7), Length(7), Fill(1)]).header(header).column_spacing(2);
        frame.render_widget(table.block(titled(format!("Ranks, {order} "))), area);
    }

    fn footer(&self) -> Vec<Line<'_>> {
        let state = |tool: &Tool| tool.is_on.map_or("", |is_on| if is_on { " (on)" } else { " (off)" });
        let tools =
            self.tools.iter().zip(1..=9).map(|(tool, key)| format!("  {key} {}{}", plain(&tool.name), state(tool)));
        let keys = format!("q quit  s sort lines  r sort ranks  arrows scroll{}", String::from_iter(tools));
        vec![plain(&self.message).into(), Line::from(keys).reversed()]
    }

    pub fn draw(&mut self, frame: &mut Frame, activity: &Activity) {
        let [title, share, lines, ranks, footer] =
            Layout::vertical([Length(1), Length(5), Fill(1), Fill(1), Length(2)]).areas(frame.area());
        let size = several(activity.ranks.len() as u64, "rank");
        frame.render_widget(Line::from(format!("{} on {size}, in {}", plain(&activity.program), self.title)), title);
        self.draw_share(frame, share, activity);
        self.draw_lines(frame, lines, activity);
        self.draw_ranks(frame, ranks, activity);
        frame.render_widget(Paragraph::new(self.footer()), footer);
    }
}
