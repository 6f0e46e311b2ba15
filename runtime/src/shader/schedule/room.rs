//! Cuts a draw into batches, and lays out their scratch.
//!
//! A *part* is a run of the draw's primitives. It is one batch, unless what a single patch may give does not fit: then
//! its captured primitives are drawn in several *windows*. Nothing is read back, so all room is for the worst case.

use std::ops::Range;

use super::invalid;
use crate::model::groups::{Assembly, DrawWord, Feed, MAX_GROUP_LANES, Patches, Source, Task, head, sizes};
use crate::model::{Cause, Error};
use crate::shader::Interface;

/// The most parts or batches in a draw.
const MAX_BATCHES: u64 = 1 << 16;
/// The workgroups that every host has along an axis.
const LEAST_GROUPS: u32 = 65_535;
/// The indices that every host can draw are below this.
const INDEX_LIMIT: u64 = 1 << 24;
/// Each area starts at a multiple of this.
const ALIGNMENT: u64 = 16;

/// What each group leaves for the outlet's vertex shader.
#[derive(Clone, Copy, Debug)]
pub(super) struct Buffers {
    pub indices: u32,
    vertices: u32,
    vertex_bytes: u32,
    pub primitive_bytes: u32,
}

/// What a draw's modules say of its size.
#[derive(Clone, Copy, Debug)]
pub(super) struct Modules {
    pub assembly: Assembly,
    /// That of the groups which take the draw's own primitives.
    pub feed: Feed,
    pub patches: Option<Patches>,
    /// That of the groups which take captured ones.
    pub captured: Option<Feed>,
    pub buffers: Option<Buffers>,
}

impl Modules {
    /// It is `None` for a draw with no groups.
    pub fn of(shaders: &[&Interface]) -> Result<Option<Self>, Error> {
        let steps = || shaders.iter().filter_map(|shader| shader.step.as_ref());
        let feeds = || steps().filter_map(|step| if let Task::Groups(feed) = step.task { Some(feed) } else { None });
        let Some(feed @ Feed { source: Source::Draw(assembly), .. }) = feeds().next() else {
            return if steps().next().is_none() {
                Ok(None)
            } else {
                Err(invalid("the list lacks the draw's first modules"))
            };
        };
        let patches =
            steps().find_map(|step| if let Task::Patches(patches) = step.task { Some(patches) } else { None });
        let outputs = steps().find_map(|step| step.outputs.as_ref());
        // A stored shader may say anything.
        let is_size = |size: u32| (1..=MAX_GROUP_LANES).contains(&size);
        if !feeds().all(|feed| is_size(feed.primitives) && is_size(feed.repeats)) {
            return Err(invalid("a module's groups have no valid size"));
        }
        let buffers = outputs.filter(|outputs| !outputs.state.is_mesh).map(|outputs| {
            let ([vertices, primitives], bytes) =
                (outputs.state.host_counts(), |kind| 16 * outputs.rows(kind).len() as u32);
            let (vertex_bytes, primitive_bytes) = (vertices * bytes(false), primitives * bytes(true));
            Buffers { indices: outputs.indices(), vertices, vertex_bytes, primitive_bytes }
        });
        Ok(Some(Self { assembly, feed, patches, captured: feeds().find(|other| other.source != feed.source), buffers }))
    }

    /// The groups that so many of the draw's primitives make.
    pub fn groups(&self, primitives: u32) -> u32 {
        primitives.div_ceil(self.feed.primitives) * self.feed.repeats
    }

    /// The most runs that so many patches give.
    fn runs(&self, patches: u64) -> u64 {
        self.patches.zip(self.captured).map_or(0, |(source, feed)| {
            (patches * u64::from(source.most_primitives)).div_ceil(feed.primitives.into())
                + patches.div_ceil(self.feed.primitives.into())
        })
    }

    /// The groups of the draw's own primitives, and those that hand primitives on.
    fn group_counts(&self, primitives: u64, runs: u64) -> [u64; 2] {
        let own = primitives.div_ceil(self.feed.primitives.into()) * u64::from(self.feed.repeats);
        [own, self.captured.map_or(own, |feed| runs * u64::from(feed.repeats))]
    }

    /// The bytes of each area, for a batch of so many primitives and runs.
    fn areas(&self, indices: u32, primitives: u64, runs: u64) -> [(DrawWord, u64); 9] {
        let ([own, last], restarts) = (self.group_counts(primitives, runs), u64::from(self.assembly.restart));
        let sums: u64 = (1..=sizes::LEVELS + 1).map(|level| u64::from(sizes::sums(indices, level))).sum();
        let captured = self.patches.filter(|_| self.captured.is_some()).map_or(0, |patches| {
            u64::from(patches.most_primitives) * u64::from(patches.outline.corners() * sizes::POINT_BYTES)
        });
        let out = |bytes: fn(Buffers) -> u32| last.saturating_mul(self.buffers.map_or(0, bytes).into());
        [
            (DrawWord::Sums, restarts * sums * u64::from(sizes::SUM_BYTES)),
            (
                DrawWord::Listed,
                restarts * u64::from(self.assembly.topology.primitives(indices)) * u64::from(sizes::LISTED_BYTES),
            ),
            (DrawWord::Rings, own.saturating_mul(self.feed.ring_bytes.into())),
            (DrawWord::LateRings, last.saturating_mul(self.captured.map_or(0, |feed| feed.ring_bytes).into())),
            (DrawWord::Captured, primitives.saturating_mul(captured)),
            (DrawWord::RunList, runs.saturating_mul(sizes::RUN_BYTES.into())),
            (DrawWord::OutIndices, out(|buffers| 4 * buffers.indices)),
            (DrawWord::OutVertices, out(|buffers| buffers.vertex_bytes)),
            (DrawWord::OutPrimitives, out(|buffers| buffers.primitive_bytes)),
        ]
    }

    fn bytes(&self, indices: u32, primitives: u64, runs: u64) -> u64 {
        let areas = self.areas(indices, primitives, runs).map(|area| area.1.min(1 << 40).next_multiple_of(ALIGNMENT));
        match areas.into_iter().sum() {
            0 if !self.assembly.is_counted_late() => 0,
            bytes => u64::from(head::BYTES) + bytes,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Room {
    total: u32,
    /// The primitives in each part.
    primitives: u32,
    pub parts: u32,
    pub windows: u32,
    pub batches: u32,
    /// The runs in each window.
    pub runs: u32,
    pub areas: [(DrawWord, u32); 9],
    pub bytes: u32,
}

/// The greatest number up to `most` that fits, or 0.
fn greatest(most: u64, fits: impl Fn(u64) -> bool) -> u64 {
    if fits(most) {
        return most;
    }
    (0..=most.max(1).ilog2())
        .rev()
        .fold(0, |found, bit| Some(found | 1 << bit).filter(|&it| it <= most && fits(it)).unwrap_or(found))
}

impl Room {
    /// For a draw of so many indices, and primitives in all. The budget is below 4 GiB.
    pub fn new(modules: &Modules, (indices, total): (u32, u32), max_groups: u32, budget: u64) -> Result<Self, Error> {
        if modules.assembly.restart && indices > LEAST_GROUPS * sizes::LANES {
            return Err(Cause::Limit {
                what: "indices in a draw that restarts",
                limit: (LEAST_GROUPS * sizes::LANES).into(),
            }
            .into());
        }
        let fits = |primitives, runs| {
            let [own, last] = modules.group_counts(primitives, runs);
            let most = if modules.captured.is_some() { sizes::MAX_PATCH_GROUPS } else { max_groups };
            own <= most.into()
                && last <= max_groups.into()
                && modules.buffers.is_none_or(|buffers| last * u64::from(buffers.vertices) < INDEX_LIMIT)
                && modules.bytes(indices, primitives, runs) <= budget
        };
        let primitives = greatest(total.max(1).into(), |primitives| fits(primitives, modules.runs(primitives))).max(1);
        let runs =
            greatest(modules.runs(primitives), |runs| fits(primitives, runs)).max(modules.captured.is_some().into());
        let bytes = modules.bytes(indices, primitives, runs);
        if !fits(primitives, runs) {
            return Err(invalid(format!(
                "the draw's smallest batch takes {bytes} bytes of scratch, and the budget is {budget}"
            )));
        }
        let (parts, windows) =
            (u64::from(total).div_ceil(primitives), modules.runs(primitives).div_ceil(runs.max(1)).max(1));
        if parts.saturating_mul(windows) > MAX_BATCHES {
            return Err(Cause::Limit { what: "batches in a draw", limit: MAX_BATCHES }.into());
        }
        let mut next = u64::from(head::BYTES);
        let areas = modules.areas(indices, primitives, runs).map(|(word, bytes)| {
            let start = next;
            next += bytes.next_multiple_of(ALIGNMENT);
            (word, start as u32)
        });
        let batches = if bytes == 0 { parts.min(1) } else { parts * windows };
        let [primitives, parts, windows, batches, runs, bytes] =
            [primitives, parts, windows, batches, runs, bytes].map(|it| it as u32);
        Ok(Self { total, primitives, parts, windows, batches, runs, areas, bytes })
    }

    /// The primitives of a part.
    pub fn part(&self, part: u32) -> Range<u32> {
        let first = part.saturating_mul(self.primitives).min(self.total);
        first..first.saturating_add(self.primitives).min(self.total)
    }
}
