//! What a translation says of its passes, if the options ask: the IR after one of them, and the time of each.

use std::time::Duration;

use super::context::{Context, Outcome};
use super::memory::MemoryFacts;
use super::strategy::{Reason, Waves};
use crate::analysis::Level;
use crate::host::{KeptIr, Pass};
use crate::ir;
use crate::model::{Space, Value};
use crate::shader::Report;

#[derive(Default)]
pub(super) struct Log {
    pub retries: Vec<Reason>,
    pub ir: Option<String>,
    times: Vec<(Pass, Duration)>,
}

impl Log {
    pub fn add_time(&mut self, pass: Pass, time: Duration) {
        match self.times.iter_mut().find(|known| known.0 == pass) {
            Some(known) => known.1 += time,
            None => self.times.push((pass, time)),
        }
    }

    pub fn fill(&mut self, report: &mut Report) {
        (report.ir, report.pass_times) = (self.ir.take(), std::mem::take(&mut self.times));
    }
}

impl Context<'_> {
    /// The IR. After a named pass, comments say what that did and found, of the whole and of single values.
    pub(super) fn dump(&self, pass: Pass, outcome: Outcome) -> String {
        if self.options.kept_ir == Some(KeptIr::Final) {
            return ir::print(&self.ir, &self.program, |_| None);
        }
        let did = match outcome {
            Outcome::Skipped => "skipped",
            Outcome::Unchanged => "unchanged",
            Outcome::Changed => "changed",
        };
        let retries = self.log.retries.iter().map(|reason| format!("retried, because {reason}"));
        let lines = [format!("{pass}: {did}")].into_iter().chain(retries).chain(self.findings(pass));
        let header: String = lines.map(|line| format!("// {line}\n")).collect();
        header + &ir::print(&self.ir, &self.program, |value| self.finding_of(pass, value))
    }

    fn findings(&self, pass: Pass) -> Vec<String> {
        let MemoryFacts { traces, lockstep, usage, .. } = &self.memory;
        let resources = self.preview.resources.ids();
        let line_if = |holds: bool, line: &str| holds.then(|| line.to_owned());
        let apart = lockstep.disjoint.iter().map(|[a, b]| format!("resources {a} and {b} are apart"));
        match pass {
            Pass::Lift => line_if(self.graph.was_irreducible, "a loop had several entries").into_iter().collect(),
            Pass::Polls => {
                let pauses = self.strategy.segments.iter().flat_map(|segments| &segments.pauses);
                let mut lines = Vec::from_iter(pauses.map(|pc| format!("waves pause at {pc}")));
                lines.sort();
                lines.extend(self.polls.iter().map(|poll| format!("{} polls", poll.pc)));
                lines
            }
            Pass::LaneLocal | Pass::PartialWave | Pass::Pack => vec![match self.waves {
                Waves::LaneLocal => "waves are lane-local".into(),
                Waves::Packed(obstacle) => format!("waves are packed, because {obstacle}"),
                Waves::Partial(obstacle) => format!("waves are partial, because {obstacle}"),
            }],
            Pass::Trace => {
                let confined = resources.filter(|&resource| traces.confinement.confined().contains(resource));
                confined.map(|resource| format!("resource {resource} is confined")).collect()
            }
            Pass::Lockstep => apart.chain(line_if(lockstep.signals.exist(), "fences are needed")).collect(),
            Pass::BufferUsage => {
                let unwritten = resources.filter(|&resource| usage.is_unwritten(resource));
                let lines = unwritten.map(|resource| format!("resource {resource} is unwritten")).chain(apart);
                lines.chain(line_if(usage.barriers_skip_buffers, "barriers skip buffers")).collect()
            }
            _ => Vec::new(),
        }
    }

    fn finding_of(&self, pass: Pass, value: Value) -> Option<String> {
        let MemoryFacts { traces, lockstep, sharing, .. } = &self.memory;
        let space = self.ir.memory_op(value).map(|op| op.access.space);
        let finding = match pass {
            Pass::Uniformity => match self.uniformity().get(value) {
                Level::Workgroup => "uniform in the workgroup",
                Level::Wave => "uniform in the wave",
                Level::Lane => return None,
            },
            Pass::Trace if space == Some(Space::Global) => match traces.of(value) {
                [] => "untraced",
                resources => return Some(format!("traced to {resources:?}")),
            },
            Pass::Trace if traces.images.needs_storage(value) => "through a storage view",
            Pass::Lockstep if lockstep.ordered.contains(&value) => "in lockstep",
            Pass::Sharing if sharing.clashing.contains(&value) => "clashes",
            Pass::Sharing if !sharing.watched(value).is_empty() => "watched",
            _ => return None,
        };
        Some(finding.into())
    }
}
