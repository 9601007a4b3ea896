//! Finds the ranks that wait for each other, or for one that has finished, and says so in words.

use super::graph::{self, Needs};
use super::machine::Machine;
use super::operation::{Action, Fate, Gathering, Number, Operation, Step};
use crate::replay::Channel;
use crate::report::check::findings::Fault;
use crate::report::check::rules;
use crate::sites::SiteId;
use crate::words::several;
use rustc_hash::{FxHashMap, FxHashSet};

/// A sentence names this many ranks of a cycle.
const NAMED: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Rank(u32),
    Operation(Number),
    /// With how many members it has.
    Gathering(Gathering, u64),
    AnyRank,
}

type Stuck = FxHashMap<Node, Vec<Node>>;

/// A rank that cannot go on, and one reason.
#[derive(Clone, Copy)]
struct Link {
    rank: u32,
    /// The call that it is in.
    site: SiteId,
    operation: Operation,
    number: Number,
    awaited: u32,
}

impl<'a> Machine<'a> {
    /// The call that a rank cannot leave by itself, and the operations that it needs.
    fn blocked_call(&self, rank: u32) -> Option<(SiteId, Needs<Node>)> {
        let rank = self.rank(rank as i32).filter(|rank| !rank.is_threaded)?;
        match (rank.steps.front(), &rank.fate) {
            (Some(&(number, Step::Await(operation, Some(site)))), _) if number <= self.horizon => {
                Some((site, Needs::All(vec![Node::Operation(operation)])))
            }
            (None, Fate::Hangs(call)) => {
                let operations = call.operations.iter().copied().map(Node::Operation).collect();
                Some((call.site, if call.needs_any { Needs::Any(operations) } else { Needs::All(operations) }))
            }
            _ => None,
        }
    }

    fn finished_at(&self, rank: u32) -> Option<Option<SiteId>> {
        let rank = self.rank(rank as i32).filter(|rank| rank.steps.is_empty())?;
        if let Fate::Finished(site) = rank.fate { Some(site) } else { None }
    }

    /// A wildcard that has really matched otherwise could take a message here, so neither of the two waits.
    fn partner_of(&self, operation: &Operation) -> Option<Node> {
        match operation.action {
            _ if operation.is_complete || operation.is_loose => None,
            Action::Send { channel, .. } => {
                self.wildcards_for(channel).next().is_none().then_some(Node::Rank(channel.to as u32))
            }
            Action::Receive(receiving)
                if receiving.asked.comm == 0 || self.offers(receiving.asked).next().is_some() =>
            {
                None
            }
            Action::Receive(receiving) => Some(u32::try_from(receiving.asked.from).map_or(Node::AnyRank, Node::Rank)),
            Action::Join { gathering, members } => Some(Node::Gathering(gathering, members)),
        }
    }

    fn needs_of(&self, node: Node) -> Needs<Node> {
        match node {
            Node::Rank(rank) if self.finished_at(rank).is_some() => Needs::Any(Vec::new()),
            Node::Rank(rank) => self.blocked_call(rank).map_or(Needs::All(Vec::new()), |(_, needs)| needs),
            Node::Operation(number) => Needs::All(
                self.operations.get(&number).and_then(|operation| self.partner_of(operation)).into_iter().collect(),
            ),
            Node::Gathering(gathering, members) => {
                Needs::All(self.absent_from(gathering, members).into_iter().map(Node::Rank).collect())
            }
            Node::AnyRank => Needs::Any((0..self.ranks.len() as u32).map(Node::Rank).collect()),
        }
    }

    /// Of several ranks that it waits for, another than itself is chosen, and one that has not finished if there is any.
    fn link_from(&self, stuck: &Stuck, rank: u32) -> Option<Link> {
        let &Node::Operation(number) = stuck.get(&Node::Rank(rank))?.first()? else { return None };
        let awaited = match *stuck[&Node::Operation(number)].first()? {
            Node::Rank(awaited) => awaited,
            several => {
                let ranks = stuck[&several]
                    .iter()
                    .filter_map(|node| if let Node::Rank(rank) = node { Some(*rank) } else { None });
                ranks.take(1 << 10).min_by_key(|&other| (other == rank, self.finished_at(other).is_some()))?
            }
        };
        Some(Link { rank, site: self.blocked_call(rank)?.0, operation: self.operations[&number], number, awaited })
    }

    /// Follows who waits for whom, until a rank has finished or has been visited.
    fn chain_from(&self, stuck: &Stuck, mut rank: u32, visited: &mut FxHashSet<u32>) -> Vec<Link> {
        let mut chain = Vec::new();
        while let Some(link) = visited.insert(rank).then(|| self.link_from(stuck, rank)).flatten() {
            chain.push(link);
            rank = link.awaited;
        }
        chain
    }

    /// A pending send that a receive which never returned would take but for its tag or its communicator.
    fn near_miss(&self, link: &Link) -> Option<(Option<SiteId>, String)> {
        let asked = link.operation.receiving().filter(|_| self.ranks[link.rank as usize].steps.is_empty())?.asked;
        let first = Channel { to: asked.to, comm: 0, from: 0, tag: 0 };
        let (channel, queue) =
            self.sends.range(first..).take_while(|(channel, _)| channel.to == asked.to).find(|(channel, queue)| {
                // On another communicator the same number is another rank.
                let alike = if channel.comm == asked.comm {
                    Channel { tag: channel.tag, ..asked }
                } else {
                    Channel { from: channel.from, ..asked }
                };
                alike.admits(**channel) && !queue.is_empty()
            })?;
        let how = if channel.comm == asked.comm {
            format!("with tag {}", channel.tag)
        } else {
            "on another communicator".into()
        };
        Some((self.operations[queue.front()?].site, format!("; rank {} has sent it a message {how}", channel.from)))
    }

    fn describe(&self, link: &Link) -> String {
        let site = &self.findings.sites.all[link.site];
        let tag = |tag: i32| if tag < 0 { "any tag".into() } else { format!("tag {tag}") };
        let need = match link.operation.action {
            Action::Send { channel, .. } => format!("for rank {} to receive ({})", channel.to, tag(channel.tag)),
            Action::Receive(receiving) if receiving.asked.from < 0 => {
                format!("for a message from any rank ({})", tag(receiving.asked.tag))
            }
            Action::Receive(receiving) => {
                format!("for a message from rank {} ({})", receiving.asked.from, tag(receiving.asked.tag))
            }
            Action::Join { .. } => format!("for rank {} to join", link.awaited),
        };
        format!("rank {} in {} at {} {need}", link.rank, site.call(), site.place())
    }

    fn describe_cycle(&self, cycle: &[Link]) -> String {
        let mut text = Vec::from_iter(cycle.iter().take(NAMED).map(|link| self.describe(link))).join(", ");
        if cycle.len() > NAMED {
            text += &format!(", and so on through {}", several(cycle.len() as u64, "rank"));
        }
        let series = |link: &Link| {
            let function = self.findings.sites.all[link.operation.site?].model?;
            if let Action::Join { gathering, .. } = link.operation.action {
                Some((function, gathering.series))
            } else {
                None
            }
        };
        match cycle {
            [one, other, ..]
                if series(one).zip(series(other)).is_some_and(|(one, other)| one.0 == other.0 && one.1 != other.1) =>
            {
                text + "; they call it on different communicators"
            }
            _ => text + &cycle.iter().take(NAMED).find_map(|link| self.near_miss(link)).unwrap_or_default().1,
        }
    }

    fn add_cycle(&mut self, rule: rules::Rule<'a>, cycle: &[Link], opening: &str) -> Fault<'a> {
        let other = cycle
            .iter()
            .map(|link| link.site)
            .find(|&site| site != cycle[0].site)
            .or(cycle.get(1).map(|link| link.site));
        let (fault, message) =
            (Fault { rule, site: cycle[0].site, other }, format!("{opening}: {}", self.describe_cycle(cycle)));
        self.findings.add(fault, &Vec::from_iter(cycle.iter().map(|link| link.rank)), 1, || message);
        fault
    }

    /// A rank's call has really returned, though its partner has not come.
    pub(super) fn blame_early_return(&mut self, rank: u32, site: SiteId) {
        if let Some(&fault) = self.blamed.get(&site) {
            return self.findings.add(fault, &[rank], 1, String::new);
        }
        if self.budget == 0 {
            return;
        }
        let mut visits = 0;
        let stuck = graph::stuck([Node::Rank(rank)], |node| {
            visits += 1;
            self.needs_of(node)
        });
        self.budget = self.budget.saturating_sub(visits);
        let mut cycle = self.chain_from(&stuck, rank, &mut FxHashSet::default());
        // One that ends in a rank that has finished, or has a call that never returned, is a finding of another kind.
        let has_returned = |link: &Link| !self.ranks[link.rank as usize].steps.is_empty();
        if cycle.last().is_some_and(|last| last.awaited == rank) && cycle.iter().all(has_returned) {
            let why = if matches!(cycle[0].operation.action, Action::Send { .. }) {
                "has buffered a send"
            } else {
                "has not synchronised a collective"
            };
            let lowest = (0..cycle.len()).min_by_key(|&index| {
                (cycle[index].operation.receiving().is_some(), cycle[index].site, cycle[index].rank)
            });
            cycle.rotate_left(lowest.unwrap_or(0));
            let fault = self.add_cycle(
                rules::POTENTIAL_DEADLOCK,
                &cycle,
                &format!("the job went on only because MPI {why}, and else would wait in a cycle"),
            );
            self.blamed.extend(cycle.iter().map(|link| (link.site, fault)));
            self.buffered.extend(cycle.iter().map(|link| (link.number, fault)));
        }
    }

    /// A message that a rank has finished without is reported as that, and not also for the cycle that it would close.
    pub(super) fn excuse_unreceived(&mut self) {
        for (number, fault) in &self.buffered {
            if let Some(&Operation { action: Action::Send { channel, .. }, is_complete: false, .. }) =
                self.operations.get(number)
                && self.finished_at(channel.to as u32).is_some()
            {
                self.findings.by_fault.remove(fault);
            }
        }
    }

    /// A receive that aborts the job never tells which message it took. It is too small if it is for all that it could take.
    fn blame_open_wildcards(&mut self) {
        let hanging = self
            .ranks
            .iter()
            .filter_map(|rank| if let Fate::Hangs(call) = &rank.fate { Some(&call.operations) } else { None });
        let open = Vec::from_iter(hanging.flatten().filter_map(|number| self.operations.get(number)).copied());
        for receive in open {
            let Some(receiving) = receive.receiving().filter(|receiving| receiving.found.is_none()) else { continue };
            let bytes = |send: &Operation| if let Action::Send { bytes, .. } = send.action { bytes } else { 0 };
            let smallest = self
                .offers(receiving.asked)
                .min_by_key(|(_, send)| bytes(send))
                .map(|(channel, send)| (channel, *send));
            if let Some((_, send)) = smallest.filter(|&(channel, _)| self.wildcards_for(channel).count() == 1) {
                self.report_too_small(&receive, &send);
            }
        }
    }

    /// All calls that have returned have been played. A rank that only waits behind a deadlock is not named.
    pub(super) fn blame_hangs(&mut self) {
        self.blame_open_wildcards();
        let hanging = Vec::from_iter((0..self.ranks.len() as u32).filter(|&rank| self.blocked_call(rank).is_some()));
        let (stuck, mut visited) =
            (graph::stuck(hanging.iter().copied().map(Node::Rank), |node| self.needs_of(node)), FxHashSet::default());
        for rank in hanging {
            let chain = self.chain_from(&stuck, rank, &mut visited);
            let Some(last) = chain.last() else { continue };
            if let Some(end) = self.finished_at(last.awaited) {
                let (sent, hint) = self.near_miss(last).unwrap_or_default();
                let message =
                    format!("it waits for ever: {}, but rank {} has finished{hint}", self.describe(last), last.awaited);
                self.findings.add(
                    Fault { rule: rules::DEADLOCK, site: last.site, other: sent.or(end) },
                    &[last.rank],
                    1,
                    || message,
                );
            } else if let Some(first) = chain.iter().position(|link| link.rank == last.awaited) {
                let opening = if first + 1 == chain.len() {
                    "a rank waits for itself"
                } else {
                    "these ranks wait for each other"
                };
                self.add_cycle(rules::DEADLOCK, &chain[first..], opening);
            }
        }
    }
}
