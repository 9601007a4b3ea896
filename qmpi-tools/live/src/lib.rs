//! Listens for `qmpi control` while MPI is up. It intercepts no call.

mod bell;
mod folder;
mod listener;

use listener::Listening;
use qmpi_records::file::say;
use qmpi_sdk::{Call, Function, Instance, Result, Setup, Tool, Want};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

struct Live {
    instance: Instance,
    period: Duration,
    listening: Mutex<Option<Listening>>,
}

fn parse_period(text: &str) -> Result<Duration, &'static str> {
    let allowed = Duration::from_millis(1)..=Duration::from_secs(60);
    qmpi_select::parse_time(text).filter(|period| allowed.contains(period)).ok_or("give a time from 1ms to 60s")
}

impl Tool for Live {
    type Carry = ();
    const HAS_FINISH: bool = false;

    fn new(setup: &Setup) -> Result<Live> {
        setup.want(Want::Output)?;
        Ok(Live {
            instance: setup.instance(),
            period: setup.parse_with("period", parse_period)?,
            listening: Mutex::default(),
        })
    }

    fn wants(&self, _: Function) -> bool {
        false
    }

    fn before(&self, _: &Call) {}

    fn start(&'static self) {
        match Listening::start(self.instance, self.period) {
            Ok(listening) => *self.listening.lock().unwrap_or_else(PoisonError::into_inner) = Some(listening),
            Err(why) if self.instance.may_warn() => {
                say(&format!("qmpi: `live` cannot listen: {why}. The job goes on\n"))
            }
            Err(_) => {}
        }
    }

    fn stop(&self) {
        let listening = self.listening.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(listening) = listening {
            listening.stop();
        }
    }
}

qmpi_sdk::define_tool!(
    Live,
    name = "live",
    help = "lets `qmpi control` and `qmpi top` switch the job's other tools while it runs",
    options = [("period", "1s", "how often each host looks for commands")],
);
