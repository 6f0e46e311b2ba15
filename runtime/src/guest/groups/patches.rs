//! Runs the host's tessellator on the levels that a guest's groups have left in their rings.
//!
//! Each patch is drawn as one vertex, which loads its levels. Then either the guest's code is the evaluation shader, or a
//! generated one has the host capture each primitive's points, in order, for groups to take.
//!
//! All patches of such a group must have the same ring. So the captured primitives are cut after every `n`, and again
//! wherever the ring changes. The *run* that lies in window `w` and has ring `r` gets the number `w + r`, which no other
//! has, and which follows their order.

use super::assemble::Numbering;
use super::counts::write_commands;
use super::writer::{Term, Writer};
use crate::Op;
use crate::model::groups::sizes::{LANES, MAX_PATCH_GROUPS, POINT_BYTES, RUN_BYTES};
use crate::model::groups::{Assembly, DrawWord, Feed, Outline, Patches, head};
use crate::model::stage::{Domain, EvaluationState, Slot, Stage, StageOp, Tessellation};
use crate::model::{Input, Space};

/// The highest level that every host with tessellation has.
const MAX_LEVEL: f32 = 64.0;

/// The parameters that a patch's vertex hands on. The first has its number in the batch and then a [`PatchPoint`]'s
/// last three words, and the others have its levels.
const NUMBER: u8 = 0;
const LEVELS: u8 = 4;

/// What is done with the patches that a stage leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tessellator {
    /// The host's part.
    pub tessellation: Tessellation,
    /// Whether levels are rounded up to powers of two.
    pub doubles: bool,
    /// The least and the greatest level, as the bits of floats. An outer level that is not above 0 drops its patch.
    pub limits: [u32; 2],
    /// Where the first patch's levels lie in a ring, and the bytes from each patch's to the next.
    pub first_levels: u32,
    /// See above.
    pub stride: u32,
    /// The word there of each of the host's four outer and two inner levels.
    pub words: [Option<u8>; 6],
}

/// What an evaluation shader starts with.
#[non_exhaustive]
pub struct PatchPoint<'w> {
    /// As for [`Vertex::Tessellated`](super::Vertex::Tessellated).
    pub vertex: [Term<'w>; 4],
    /// Where the ring of its patch starts in the scratch.
    pub ring: Term<'w>,
}

fn of_patch(writer: Writer<'_>, word: u8) -> Term<'_> {
    writer.stage_op(writer.flag(true), StageOp::LoadInput(Slot::Parameter(word), Some(writer.word(0).value)))
}

fn coordinates(writer: Writer<'_>) -> [Term<'_>; 2] {
    [0, 1].map(|axis| writer.stage_op(writer.flag(true), StageOp::LoadInput(Slot::DomainPoint(axis), None)))
}

impl<'w> PatchPoint<'w> {
    /// Reads the inputs of a [`Tessellator::stage`].
    pub fn read(writer: Writer<'w>) -> Self {
        let ([u, v], [place, id, ring]) = (coordinates(writer), [1, 2, 3].map(|word| of_patch(writer, NUMBER + word)));
        Self { vertex: [u, v, place, id], ring: ring & !15 }
    }
}

impl Tessellator {
    /// The stage of the evaluation shader that follows it.
    pub fn stage(&self) -> Stage {
        Stage::Evaluation(EvaluationState { tessellation: self.tessellation, ..EvaluationState::default() })
    }

    /// The kind of primitive that it makes.
    pub fn outline(&self) -> Outline {
        match self.tessellation.domain {
            _ if self.tessellation.points => Outline::Point,
            Domain::Isolines => Outline::Line,
            _ => Outline::Triangle,
        }
    }

    /// What comes of the patches of a module with this feed.
    pub(crate) fn patches(&self, assembly: Assembly, feed: &Feed) -> Patches {
        let highest = self.limits.map(f32::from_bits).into_iter().fold(1.0, f32::max).min(MAX_LEVEL).ceil() as u32;
        // Spacing may round a level up, and an inner level of 1 counts as 3 at most.
        let level = (if self.doubles { highest.next_power_of_two() } else { highest + 1 }).clamp(3, MAX_LEVEL as u32);
        let most_primitives = match (self.outline(), self.tessellation.domain) {
            (Outline::Point, _) => (level + 1).pow(2),
            (_, Domain::Isolines) => level.pow(2),
            (_, Domain::Triangles) => 3 * level.pow(2) / 2,
            _ => 2 * level.pow(2),
        };
        Patches {
            per_group: feed.primitives,
            ring_bytes: feed.ring_bytes,
            outline: self.outline(),
            most_primitives,
            assembly,
        }
    }

    /// Positive floats are in the order of their bits, so this needs no float arithmetic.
    fn level<'w>(&self, given: Term<'w>) -> Term<'w> {
        const FRACTION: u32 = (1 << 23) - 1;
        #[expect(clippy::manual_clamp, reason = "a NaN must become 1")]
        let [least, greatest] = self.limits.map(|bits| f32::from_bits(bits).max(1.0).min(MAX_LEVEL).to_bits());
        let level = given.op(Op::UMax, least).at_most(greatest.max(least));
        let level = if self.doubles { (level + FRACTION) & !FRACTION } else { level };
        (given - 1).below(f32::INFINITY.to_bits()).pick(level, 0)
    }

    pub(super) fn vertex(&self, writer: Writer<'_>, patches: &Patches) {
        let number = writer.input(Input::Stage(Slot::VertexIndex, None));
        let ([group, place], [_, id]) =
            (number.divide(patches.per_group), Numbering::new(writer, patches.assembly).locate(number));
        let ring = writer.area(DrawWord::Rings) + group * patches.ring_bytes;
        [number, place, id, ring]
            .into_iter()
            .zip(NUMBER..)
            .for_each(|(word, slot)| writer.export(Slot::Parameter(slot), word));
        for (word, slot) in self.words.into_iter().zip(LEVELS..) {
            let Some(word) = word else { continue };
            let offset = ring + place * self.stride + (self.first_levels + 4 * u32::from(word));
            writer
                .export(Slot::Parameter(slot), self.level(writer.load::<1>(Space::Draw, writer.flag(true), offset)[0]));
        }
    }

    pub(super) fn control(&self, writer: Writer<'_>) {
        (NUMBER..LEVELS).for_each(|word| writer.export(Slot::Parameter(word), of_patch(writer, word)));
        for level in (0..6).filter(|&level| self.words[usize::from(level)].is_some()) {
            writer.export(Slot::TessLevel(level), of_patch(writer, LEVELS + level));
        }
    }
}

/// The outputs that the host captures.
pub(super) const CAPTURED: [Slot; 3] = [Slot::Parameter(0), Slot::Parameter(1), Slot::Parameter(2)];

pub(super) fn capture(writer: Writer<'_>) {
    let [u, v] = coordinates(writer);
    CAPTURED.into_iter().zip([u, v, of_patch(writer, NUMBER)]).for_each(|(slot, word)| writer.export(slot, word));
}

/// Each lane finds one run: its first primitive, how many it has, and its ring.
pub(super) fn split<'w>(writer: Writer<'w>, patches: &Patches, feed: &Feed) {
    let index = writer.input(Input::GroupId(0)) * LANES + writer.input(Input::LocalId(0));
    let ([first, room], size) = ([DrawWord::FirstRun, DrawWord::Runs].map(|word| writer.given(word)), feed.primitives);
    let (number, bytes) = (first + index, feed.corners() * POINT_BYTES);
    let total = writer.load_once::<1>(Space::Draw, head::CAPTURED_BYTES)[0].divide(bytes)[0];
    let ring_of = |when: Term<'w>, primitive: Term<'w>| {
        let [patch] = writer.load(Space::Draw, when, writer.area(DrawWord::Captured) + primitive * bytes + 8);
        patch.divide(patches.per_group)[0]
    };
    let (has_any, last) = (!total.is(0), total - 1);
    let runs = has_any.pick(last.divide(size)[0] + ring_of(has_any, last) + 1, 0);
    let exists = number.below(runs) & index.below(room);
    let steps = |bound: u32| (0..=bound.ilog2()).rev().map(|bit| 1_u32 << bit);

    let window = steps(MAX_PATCH_GROUPS).fold(number.beyond(MAX_PATCH_GROUPS), |window, step| {
        let (next, start) = (window + step, (window + step) * size);
        let is_inside = exists & start.below(total);
        (is_inside & !number.below(next + ring_of(is_inside, start))).pick(next, window)
    });
    let (start, ring) = (window * size, number - window);
    // How many of the window's primitives have a ring below some bound.
    let [before, through] = [ring, ring + 1].map(|bound| {
        steps(size).fold(writer.word(0), |count, step| {
            let latest = count + (step - 1);
            let is_inside = exists & latest.below(size) & (start + latest).below(total);
            (is_inside & ring_of(is_inside, start + latest).below(bound)).pick(count + step, count)
        })
    });
    let entry = writer.area(DrawWord::RunList) + index * RUN_BYTES;
    writer.store(Space::Draw, exists, entry, &[start + before, through - before, ring, ring]);

    let is_first = index.is(0);
    write_commands(writer, is_first, head::CAPTURED_GROUPS, runs.beyond(first).at_most(room) * feed.repeats);
    let is_new = is_first & first.is(0);
    let [earlier, latest] = writer.load(Space::Draw, is_new, writer.word(head::CAPTURED_BEFORE));
    let earlier = writer.given(DrawWord::First).is(0).pick(0, earlier + latest);
    writer.store(Space::Draw, is_new, head::CAPTURED_BEFORE, &[earlier, total]);
}
