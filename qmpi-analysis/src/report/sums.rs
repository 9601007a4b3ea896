//! What a scan keeps of each host, until all have been read.

use super::about::Facts;
use super::matrix::Matrix;
use super::profile::ProfileSums;
use super::tool_tables::TableSums;
use crate::run::Run;
use crate::scan::Recorded;
use crate::sites::Site;
use qmpi_records::RecordingTool;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The programs of an MPMD job may give one name to instances of different tools.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct InstanceKey {
    pub name: String,
    pub tool: String,
    pub has_tables: bool,
}

pub enum InstanceSums {
    Profile(Box<ProfileSums>),
    Matrix(Matrix),
    /// Its events are played when all ranks are known.
    Events(Vec<Recorded>),
    Tables(TableSums),
    Nothing,
}

impl InstanceSums {
    fn new(key: &InstanceKey) -> InstanceSums {
        if key.has_tables {
            return InstanceSums::Tables(TableSums::default());
        }
        match RecordingTool::named(&key.tool) {
            Some(RecordingTool::Profile) => InstanceSums::Profile(Box::default()),
            Some(RecordingTool::Matrix) => InstanceSums::Matrix(Matrix::default()),
            Some(RecordingTool::Trace | RecordingTool::Check) => InstanceSums::Events(Vec::new()),
            Some(RecordingTool::Watchdog) | None => InstanceSums::Nothing,
        }
    }

    fn add(&mut self, recorded: Recorded, sites: &[Arc<Site>], run: &Run) {
        match self {
            InstanceSums::Events(all) => all.push(recorded),
            _ if !run.is_selected(recorded.records.rank()) => {}
            InstanceSums::Profile(sums) => sums.add(&recorded, sites),
            InstanceSums::Matrix(sums) => sums.add(&recorded.records),
            InstanceSums::Tables(sums) => sums.add(&recorded.records),
            InstanceSums::Nothing => {}
        }
    }

    /// Both are of the same tool.
    fn merge(&mut self, other: InstanceSums) {
        match (self, other) {
            (InstanceSums::Profile(sums), InstanceSums::Profile(other)) => sums.merge(*other),
            (InstanceSums::Matrix(sums), InstanceSums::Matrix(other)) => sums.merge(other),
            (InstanceSums::Events(all), InstanceSums::Events(other)) => all.extend(other),
            (InstanceSums::Tables(sums), InstanceSums::Tables(other)) => sums.merge(other),
            _ => {}
        }
    }
}

#[derive(Default)]
pub struct Sums {
    pub facts: Facts,
    pub instances: BTreeMap<InstanceKey, InstanceSums>,
}

impl Sums {
    pub fn of_host(host: Vec<Recorded>, sites: &[Arc<Site>], run: &Run) -> Sums {
        let mut sums = Sums::default();
        for recorded in host {
            sums.facts.add(&recorded.records);
            let key = InstanceKey {
                name: recorded.instance().into(),
                tool: recorded.tool_name().into(),
                has_tables: recorded.has_tables(),
            };
            sums.instances.entry(key).or_insert_with_key(InstanceSums::new).add(recorded, sites, run);
        }
        sums
    }

    pub fn merge(&mut self, other: Sums) {
        self.facts.merge(other.facts);
        for (key, sums) in other.instances {
            self.instances.entry(key).or_insert_with_key(InstanceSums::new).merge(sums);
        }
    }
}
