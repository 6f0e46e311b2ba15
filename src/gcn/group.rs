//! The state that the waves of a group start in. Each stage is a module of its own, over the same groups as the one before.
//!
//! | stage | SGPRs after the user data | VGPRs |
//! | --- | --- | --- |
//! | HS | Any off-chip offset, and that of the factors. | The patch's id; its place in the group, with the control point at bit 8. |
//! | ES | Any off-chip offset and a spare word, and the offset into its ring. | As for a vertex or a domain shader. |
//! | GS | The offset into its ring, and an id. | Its vertices' offsets in words in v0, v1 and v3 to v6; the primitive's id in v2; the instance in v7. |
//! | copy shader | None. | The vertex's offset in words. |

use wavelift_runtime::guest::groups::{Choices, Group, Grouped, Term, Vertex, Writer, write};
use wavelift_runtime::guest::{Guest, Sealed};
use wavelift_runtime::isa::Machine;
use wavelift_runtime::model::groups::{Feed, GroupState, MAX_GROUP_LANES, Outline, Source, Task};
use wavelift_runtime::model::stage::{Slot, Stage, StageOp};
use wavelift_runtime::model::{Error, Input, Register, Space};

use super::HardwareStage::{Es, Gs, Hs, Ls, Vs};
use super::VertexLaunch;
use super::isa::{Gcn, GcnState};
use super::program::{CommonState, program_methods, refusal};
use super::rings::{self, OFF_CHIP_BYTES, RING_BASE};
use super::stages::{Geometry, Patches};
use super::wave::Registers;

const LANES: u32 = 64;
/// As in the spec.
const ITEMS_BASE: u32 = RING_BASE + 0x10_0000;
/// The lanes of a GS whose words are interleaved.
const GS_BLOCK: u32 = 16;
/// No group has a vertex of this number, so a primitive with it is dropped.
const NO_VERTEX: u32 = 1 << 31;

/// Where the parts of the ring of an ES, a GS and a copy shader start. First come two words for each primitive, with a
/// byte for the ES's lane of each of its vertices.
#[derive(Clone, Copy, Debug, Default, Hash)]
struct Ring {
    /// What each lane of the GS notes of its vertices.
    notes: u32,
    /// What the ES hands on, and what the GS does.
    items: [u32; 2],
    end: u32,
}

/// A [`VertexLaunch`] as a module of groups.
#[derive(Clone, Debug, Hash)]
pub(super) struct GroupLaunch {
    program: CommonState,
    stage: VertexLaunch,
    feed: Feed,
    ring: Ring,
    /// Only a VS has it.
    outputs: Option<GroupState>,
}

impl Patches {
    fn feed(&self, choices: Choices) -> Feed {
        let fit = MAX_GROUP_LANES / self.points[0].max(self.points[1]);
        let mut feed = Feed::new(choices.source, self.count.min(choices.primitives).min(fit));
        (feed.copies, feed.ring_bytes) = (self.points[1], rings::ring_bytes(&self.tessellator, feed.primitives));
        feed
    }
}

impl Geometry {
    /// A group has one wave of the GS, and a lane of the copy shader for each vertex that this may make.
    fn feed(&self, choices: Choices) -> (Feed, Ring) {
        let (mut feed, most_lanes) = (Feed::new(choices.source, 1), LANES.min(MAX_GROUP_LANES / self.vertices));
        feed.with_neighbours = true;
        if self.instances > most_lanes {
            feed.repeats = self.instances;
        } else {
            let fit = (most_lanes / self.instances).min(MAX_GROUP_LANES / feed.corners());
            (feed.copies, feed.primitives) = (self.instances, fit.min(choices.primitives));
        }
        let (lanes, [input, output]) = (feed.primitives * feed.copies, self.item_bytes);
        let notes = 8 * feed.primitives;
        let inputs = (notes + lanes * self.note_bytes()).next_multiple_of(16);
        let outputs = inputs + (feed.primitives * feed.corners()).next_multiple_of(LANES) * input;
        feed.ring_bytes = outputs + lanes.next_multiple_of(GS_BLOCK) * output;
        (feed, Ring { notes, items: [inputs, outputs], end: feed.ring_bytes })
    }

    fn note_bytes(&self) -> u32 {
        4 * (1 + self.vertices)
    }

    /// The most primitives that a lane of the GS makes.
    fn primitives(&self) -> u32 {
        (self.vertices + 1).saturating_sub(self.outline.corners()).max(1)
    }
}

/// The offset in words of a lane's item, where the words of each so many lanes are interleaved.
fn item_offset(lane: Term<'_>, interleaved: u32, item_bytes: u32) -> Term<'_> {
    let [block, place] = lane.divide(interleaved);
    block * (interleaved * item_bytes / 4) + place
}

fn set(writer: Writer<'_>, register: Register, word: Term<'_>) {
    writer.with(|machine| machine.write(register, word.value));
}

impl GroupLaunch {
    pub fn new(stage: &VertexLaunch, choices: Choices) -> Result<Self, Error> {
        let (mut feed, ring) = match (stage.stage, stage.patches, stage.geometry) {
            (Ls | Hs, Some(patches), _) => (patches.feed(choices), Ring::default()),
            (.., Some(geometry)) => geometry.feed(choices),
            _ => (
                Feed::new(choices.source, choices.primitives.min(LANES / choices.source.corners(false))),
                Ring::default(),
            ),
        };
        if let (Source::Patches(given), Some(own)) = (choices.source, stage.patches)
            && given.ring_bytes != rings::ring_bytes(&own.tessellator, given.per_group)
        {
            return Err(refusal("the stages of the draw were given different registers"));
        }
        let (corners, copies) = (feed.primitives * feed.corners(), feed.primitives * feed.copies);
        let (mut program, mut state) = (stage.program.clone(), stage.spec_state());
        let [lanes, primitives] = match (stage.stage, stage.geometry) {
            (Hs | Gs, _) => [copies, 0],
            (Vs, Some(geometry)) => [copies * geometry.vertices, copies * geometry.primitives()],
            _ => [corners, feed.primitives],
        };
        if let Some(geometry) = stage.geometry.filter(|_| matches!(stage.stage, Es | Gs | Vs)) {
            let ([input, output], [inputs, outputs]) = (geometry.item_bytes, ring.items);
            let stream_block = u32::from(geometry.has_streams) * GS_BLOCK * output;
            state = match stage.stage {
                Es => GcnState { item_bytes: input, ..state },
                Gs => GcnState {
                    item_bytes: output,
                    ring_bytes: outputs - inputs,
                    emit_room: geometry.vertices,
                    stream_block,
                    ..state
                },
                _ => GcnState { ring_bytes: ring.end - outputs, stream_block, ..state },
            };
        }
        match stage.stage {
            Hs => state.ring_bytes = feed.ring_bytes,
            Es => (feed.copies, feed.shares_vertices) = (1, true),
            _ => {}
        }
        (program.shape.workgroup[0], program.shape.shared_bytes) = (lanes.next_multiple_of(LANES), feed.shared_bytes());
        program.set_state(state);
        // The module that draws the groups' output applies them.
        program.options = None;
        let outputs = (stage.stage == Vs).then(|| {
            let mut outputs = GroupState::default();
            (outputs.vertices, outputs.primitives) = (lanes as u16, primitives as u16);
            outputs.outline = stage.outline(choices.source.outline());
            (outputs.layers, outputs.is_mesh) = (stage.layers, choices.is_mesh);
            outputs
        });
        Ok(Self { program, stage: stage.clone(), feed, ring, outputs })
    }

    /// Fills in the SGPRs. Those after the user data are constants.
    fn start<'w>(&self, wave: &Registers<'w, '_>, active: Term<'w>, words: impl IntoIterator<Item = u32>) {
        wave.start_with(words.into_iter().map(|word| wave.writer.word(word)).collect(), active);
    }

    fn enter_vertices<'w>(&self, wave: &Registers<'w, '_>, group: &Group<'w>) {
        wave.ring(group.ring);
        match group.vertex {
            Vertex::Drawn(ids) => wave.vgprs(
                0,
                self.stage.ids(wave.writer, ids, || if self.stage.stage == Ls { group.lane } else { group.owner }),
            ),
            Vertex::Tessellated(point) => wave.vgprs(0, point),
        }
    }

    fn enter_export<'w>(&self, wave: &Registers<'w, '_>, group: &Group<'w>, geometry: Geometry) {
        let (writer, off_chip) = (wave.writer, self.stage.plain.off_chip.into_iter().flat_map(|offset| [offset, 0]));
        self.start(wave, group.lane.below(group.vertices), off_chip.chain([ITEMS_BASE]));
        self.enter_vertices(wave, group);
        let earlier = writer.input(Input::WaveIndex) * (LANES * geometry.item_bytes[0]);
        set(writer, Gcn::ITEMS_START, group.own_ring + self.ring.items[0] + earlier);
        let pack = |lanes: &[Term<'w>]| lanes.iter().rev().fold(writer.word(0), |word, &lane| (word << 8) | lane);
        let words = Vec::from_iter(group.corners.chunks(4).map(pack));
        writer.store(Space::Draw, group.lane.below(group.primitives), group.own_ring + group.lane * 8, &words);
    }

    fn enter_geometry<'w>(&self, wave: &Registers<'w, '_>, group: &Group<'w>, geometry: Geometry) {
        let (writer, exists) = (wave.writer, group.primitive.below(group.primitives));
        self.start(wave, exists, [ITEMS_BASE, 0]);
        let lanes: [_; 2] = writer.load(Space::Draw, exists, group.own_ring + group.primitive * 8);
        for (corner, vgpr) in (0..self.feed.corners()).zip([0, 1, 3, 4, 5, 6]) {
            let lane = (lanes[corner as usize / 4] >> (corner % 4 * 8)) & 0xff;
            wave.vgprs(vgpr, [item_offset(lane, LANES, geometry.item_bytes[0]) + RING_BASE / 4]);
        }
        wave.vgprs(2, [group.primitive_id]);
        wave.vgprs(7, [group.copy]);
        wave.ring(group.own_ring + self.ring.items[0]);
        set(writer, Gcn::ITEMS_START, group.own_ring + self.ring.items[1]);
        let notes = group.own_ring + self.ring.notes + group.lane * geometry.note_bytes();
        set(writer, Gcn::NOTES_START, notes);
        writer.store(Space::Draw, exists, notes, &[writer.word(0)]);
    }

    /// A lane has one of the vertices that the GS may have made, and one of the primitives.
    fn enter_copy<'w>(&self, wave: &Registers<'w, '_>, group: &Group<'w>, geometry: Geometry) {
        let (writer, makers, corners) = (wave.writer, group.primitives * self.feed.copies, geometry.outline.corners());
        let note = |when: Term<'w>, maker: Term<'w>, word: Term<'w>| {
            let offset = group.own_ring + self.ring.notes + maker * geometry.note_bytes() + word * 4;
            when.pick(writer.load::<1>(Space::Draw, when, offset)[0], 0)
        };
        let was_made =
            |maker: Term<'w>, vertex: Term<'w>| vertex.below(note(maker.below(makers), maker, writer.word(0)));

        let [maker, vertex] = group.lane.divide_small(geometry.vertices);
        self.start(wave, was_made(maker, vertex), []);
        wave.vgprs(0, [item_offset(maker, GS_BLOCK, geometry.item_bytes[1]) + vertex * GS_BLOCK + RING_BASE / 4]);
        wave.ring(group.own_ring + self.ring.items[1]);

        let counts = [geometry.vertices, geometry.primitives()].map(|each| (makers * each).value);
        writer.stage_op(writer.flag(true), StageOp::SetMeshCounts(counts));
        let [maker, first] = group.lane.divide_small(geometry.primitives());
        let length = note(was_made(maker, first + (corners - 1)), maker, first + corners);
        // Every other triangle of a strip swaps its last two corners.
        let swap = if corners == 3 { !length & 1 } else { writer.word(0) };
        let first = length.below(corners).pick(NO_VERTEX, maker * geometry.vertices + first);
        let indices = [first, first + 1 + swap, first + 2 - swap];
        indices.into_iter().zip(0..corners as u8).for_each(|(index, corner)| writer.export(Slot::Index(corner), index));
    }
}

impl Sealed for GroupLaunch {}

impl Guest for GroupLaunch {
    program_methods!(guest);

    fn stage(&self) -> Stage {
        self.outputs.map_or(Stage::Compute, Stage::Group)
    }

    fn task(&self) -> Option<Task> {
        Some(Task::Groups(self.feed))
    }

    fn callees_move(&self) -> bool {
        true
    }

    /// The hardware starts no wave without lanes, and a loop may never end in one. A copy shader has no loops.
    fn may_skip_waves(&self) -> bool {
        let is_copy = self.stage.stage == Vs && self.stage.takes_over();
        !is_copy && (self.program.shape.waves() > 1 || matches!(self.feed.source, Source::Patches(_)))
    }

    fn enter(&self, machine: &mut dyn Machine) {
        write(machine, |writer| {
            let (group, wave) = (self.feed.assemble(writer), Registers::new(writer, &self.program));
            let is_by_primitive = matches!(self.stage.stage, Hs | Gs);
            let lanes = if is_by_primitive { group.primitives * self.feed.copies } else { group.vertices };
            match (self.stage.stage, self.stage.patches, self.stage.geometry) {
                (Ls, ..) => {
                    self.start(&wave, group.lane.below(lanes), []);
                    self.enter_vertices(&wave, &group);
                }
                (Hs, Some(patches), _) => {
                    let factors = RING_BASE + patches.lds_bytes + OFF_CHIP_BYTES;
                    self.start(&wave, group.lane.below(lanes), self.stage.plain.off_chip.into_iter().chain([factors]));
                    wave.vgprs(0, [group.primitive_id, group.primitive | (group.copy << 8)]);
                    wave.ring(group.ring);
                }
                (Es, _, Some(geometry)) => self.enter_export(&wave, &group, geometry),
                (Gs, _, Some(geometry)) => self.enter_geometry(&wave, &group, geometry),
                (.., Some(geometry)) => self.enter_copy(&wave, &group, geometry),
                _ => {
                    self.stage.plain.enter_group(&wave, &group);
                    self.enter_vertices(&wave, &group);
                }
            }
            if self.outputs.is_some_and(|outputs| outputs.outline == Outline::Point) {
                writer.export(Slot::PointSize, writer.word(self.stage.point_size.unwrap_or(1.0_f32.to_bits())));
            }
            if self.may_skip_waves() {
                let is_empty = !(writer.input(Input::WaveIndex) * LANES).below(lanes);
                writer.with(|machine| machine.end(is_empty.value));
            }
        });
    }
}
