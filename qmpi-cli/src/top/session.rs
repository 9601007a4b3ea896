//! The live view's loop: it looks at the job, reads keys, and sends commands.

use super::screen::{Screen, Tool};
use super::{Look, Looks};
use crate::control::{self, Job};
use anyhow::Result;
use qmpi_records::control::Action;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use std::path::Path;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// How often the answer to a command is looked for.
const TICK: Duration = Duration::from_millis(100);

/// A command whose answers are awaited.
struct Sending {
    tool: usize,
    action: Action,
    thread: JoinHandle<Result<control::Outcome>>,
}

fn send(screen: &mut Screen, run: &Path, index: usize) -> Option<Sending> {
    let Some(Tool { name, is_on }) = screen.tools.get(index) else {
        screen.message = if screen.tools.is_empty() {
            "Only its owner can switch a job's tools, and only with -t live."
        } else {
            ""
        }
        .into();
        return None;
    };
    let (action, name, run) =
        (if *is_on == Some(false) { Action::On } else { Action::Off }, name.clone(), run.to_owned());
    screen.message = format!("{name} {}: waiting for the ranks", action.name());
    let thread = std::thread::spawn(move || control::send(&Job::newest_running(&run)?, &name, action, None, None));
    Some(Sending { tool: index, action, thread })
}

fn receive(screen: &mut Screen, Sending { tool, action, thread }: Sending) {
    match thread.join().expect("sending does not panic") {
        Ok(outcome) => {
            screen.message = outcome.sentences.join(" ");
            if outcome.is_obeyed {
                screen.tools[tool].is_on = Some(action == Action::On);
            }
        }
        Err(why) => screen.message = format!("{why:#}"),
    }
}

fn follow(
    terminal: &mut DefaultTerminal,
    looks: &mut Looks,
    mut look: Look,
    interval: Duration,
    title: &str,
) -> Result<Look> {
    let run = looks.folders[0].0.clone();
    let tools = Job::at(&run).ok().flatten().map(|job| job.tools()).unwrap_or_default();
    let (mut screen, mut sending, mut looked) = (Screen::new(title, tools), None::<Sending>, Instant::now());
    screen.note(&look.activity);
    while !look.has_job_ended {
        if let Some(answered) = sending.take_if(|sending| sending.thread.is_finished()) {
            receive(&mut screen, answered);
        }
        terminal.draw(|frame| screen.draw(frame, &look.activity))?;
        if event::poll(interval.saturating_sub(looked.elapsed()).min(if sending.is_some() { TICK } else { interval }))?
            && let Event::Key(key) = event::read()?
            && key.kind == KeyEventKind::Press
        {
            match key.code {
                KeyCode::Char('q') | KeyCode::Esc => break,
                KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => break,
                KeyCode::Char(digit @ '1'..='9') if sending.is_none() => {
                    sending = send(&mut screen, &run, digit as usize - '1' as usize)
                }
                code => screen.press(code),
            }
        }
        if looked.elapsed() >= interval {
            if looks.is_done() {
                break;
            }
            (look, looked) = (looks.next()?, Instant::now());
            screen.note(&look.activity);
        }
    }
    Ok(look)
}

/// Returns the last look.
pub(super) fn show(looks: &mut Looks, first: Look, interval: Duration, title: &str) -> Result<Look> {
    let mut terminal = ratatui::try_init()?;
    let last = follow(&mut terminal, looks, first, interval, title);
    ratatui::restore();
    last
}
