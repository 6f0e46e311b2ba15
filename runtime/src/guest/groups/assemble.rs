//! Gives a group its vertices and primitives.
//!
//! With `n` corners to a primitive, lane `n * p + k` looks up corner `k` of the group's primitive `p`. If vertices are
//! not shared, that is the lane's own vertex.

use super::sharing;
use super::writer::{Term, Writer};
use crate::model::groups::{Assembly, DrawWord, Feed, Patches, Source, Topology, head, sizes};
use crate::model::{Input, Space};

/// What a group starts with. Lane `n` has vertex `n`, and a copy of primitive `n / copies`.
#[non_exhaustive]
pub struct Group<'w> {
    /// Its number in the batch.
    pub number: Term<'w>,
    /// The lane's index in it.
    pub lane: Term<'w>,
    /// How many vertices it has.
    pub vertices: Term<'w>,
    /// How many primitives it has, without their copies. It may have none.
    pub primitives: Term<'w>,
    /// How many primitives come before its first in the whole draw.
    pub earlier: Term<'w>,
    /// Where its ring starts in the scratch, or that of the patches that it comes from.
    pub ring: Term<'w>,
    /// Where its own does, in either case.
    pub own_ring: Term<'w>,
    /// The lane's vertex.
    pub vertex: Vertex<'w>,
    /// The id of that vertex's primitive, if vertices are not shared.
    pub owner: Term<'w>,
    /// The place of the lane's primitive in the group.
    pub primitive: Term<'w>,
    /// Which copy or repeat of it the lane has.
    pub copy: Term<'w>,
    /// Its id, which is that of any patch that it comes from.
    pub primitive_id: Term<'w>,
    /// The lanes of its vertices.
    pub corners: Vec<Term<'w>>,
}

/// What names a vertex.
#[derive(Clone, Copy)]
pub enum Vertex<'w> {
    /// Its id and its instance's, as Vulkan's `VertexIndex` and `InstanceIndex`.
    Drawn([Term<'w>; 2]),
    /// Its two coordinates, the place of its patch in that patch's group, and the patch's id.
    Tessellated([Term<'w>; 4]),
}

/// The arguments of a draw.
pub(super) struct Arguments<'w> {
    pub count: Term<'w>,
    pub instances: Term<'w>,
    first: Term<'w>,
    vertex_offset: Term<'w>,
    pub first_instance: Term<'w>,
    assembly: Assembly,
    writer: Writer<'w>,
}

impl<'w> Arguments<'w> {
    pub fn new(writer: Writer<'w>, assembly: Assembly) -> Self {
        use DrawWord::*;
        let [count, instances, first, vertex_offset, first_instance] = if assembly.indirect {
            let [count, instances, first, fourth] = writer.load_once(Space::Draw, head::ARGUMENTS);
            let [fifth] = writer.load_once(Space::Draw, head::ARGUMENTS + 16);
            [count, instances, first, fourth, if assembly.index_bytes == 0 { fourth } else { fifth }]
        } else {
            [Count, Instances, FirstIndex, VertexOffset, FirstInstance].map(|word| writer.given(word))
        };
        Self { count, instances, first, vertex_offset, first_instance, assembly, writer }
    }

    /// The index at a position of the draw. Past the bound of an indirect draw it is 0.
    pub fn index(&self, when: Term<'w>, position: Term<'w>) -> Term<'w> {
        let Self { writer, assembly, .. } = *self;
        // A direct draw's binding starts at its first index.
        let position = if assembly.indirect { position + self.first } else { position };
        let is_bound =
            if assembly.indirect { position.below(writer.given(DrawWord::Count)) } else { writer.flag(true) };
        let byte = writer.given(DrawWord::IndexStart) + position * u32::from(assembly.index_bytes);
        let [word] = writer.load(Space::Indices, when & is_bound, byte & !3);
        is_bound.pick(if assembly.index_bytes == 2 { (word >> ((byte & 2) << 3)) & 0xffff } else { word }, 0)
    }
}

/// The numbering of a draw's primitives through its instances.
pub(super) struct Numbering<'w> {
    pub first: Term<'w>,
    end: Term<'w>,
    primitives: Term<'w>,
    reciprocal: Term<'w>,
}

impl<'w> Numbering<'w> {
    pub fn new(writer: Writer<'w>, assembly: Assembly) -> Self {
        let [primitives, reciprocal, end] = match assembly.is_counted_late() {
            true => writer.load_once(Space::Draw, head::PRIMITIVES),
            false => [DrawWord::Primitives, DrawWord::Reciprocal, DrawWord::End].map(|word| writer.given(word)),
        };
        Self { first: writer.given(DrawWord::First), end, primitives, reciprocal }
    }

    /// The instance of one of the batch's primitives, and its place there.
    pub fn locate(&self, primitive: Term<'w>) -> [Term<'w>; 2] {
        (self.first + primitive).divide_by(self.primitives, self.reciprocal)
    }
}

/// The position in its strip of a corner of primitive `number`.
fn position<'w>(topology: Topology, [number, corner]: [Term<'w>; 2], is_last: Term<'w>) -> Term<'w> {
    let is_odd = (number & 1).is(1);
    // Each hexadecimal digit is a corner's offset, from the right.
    let digit = |digits: Term<'w>| (digits >> (corner << 2)) & 15;
    match topology {
        Topology::TriangleStrip => number + digit(is_odd.pick(0x120, 0x210)),
        Topology::TriangleFan => corner.is(2).pick(0, number + corner + 1),
        Topology::Quads => (number >> 1) * 4 + digit(is_odd.pick(0x320, 0x210)),
        Topology::QuadStrip => (number & !1) + digit(is_odd.pick(0x230, 0x310)),
        Topology::TriangleStripAdjacency => {
            let inner = is_odd.pick(0x04_8652, number.is(0).pick(0x56_8432, 0x56_8402));
            number * 2 + digit(is_last.pick(inner - 0x1000, inner)) - 2
        }
        _ => number * topology.rhythm()[1] + corner,
    }
}

/// A group before any vertices are shared.
struct Corners<'w> {
    primitives: Term<'w>,
    earlier: Term<'w>,
    ring: Term<'w>,
    /// What names the vertex at the lane's corner.
    key: Vec<Term<'w>>,
    /// The ids of that corner's primitive, and of the lane's own.
    ids: [Term<'w>; 2],
}

impl Feed {
    /// Whether it is worth looking for corners with the same vertex.
    fn finds_shared_vertices(&self) -> bool {
        let may_repeat = match self.source {
            Source::Draw(assembly) => assembly.index_bytes != 0 || !assembly.topology.is_list(),
            Source::Patches(_) => true,
        };
        self.shares_vertices && may_repeat && self.primitives > 1 && self.corners() > 1
    }

    /// The shared memory that [`assemble`](Self::assemble) uses. The guest may use the same bytes afterwards.
    #[doc(hidden)]
    pub fn shared_bytes(&self) -> u32 {
        let words = if let Source::Draw(_) = self.source { 2 } else { 3 };
        if self.finds_shared_vertices() { sharing::bytes(self.primitives * self.corners(), words) } else { 0 }
    }

    /// Starts a group, in every one of its lanes. It has enough of them for each corner and for each copy.
    #[doc(hidden)]
    pub fn assemble<'w>(&self, writer: Writer<'w>) -> Group<'w> {
        let (number, lane, corners) =
            (writer.input(Input::GroupId(0)), writer.input(Input::LocalId(0)), self.corners());
        let ([run, repeat], [primitive, copy]) = (number.divide(self.repeats), lane.divide_small(self.copies));
        let corner_lane = if self.broadcasts { writer.word(0) } else { lane };
        let Corners { primitives, earlier, ring, mut key, ids: [owner, primitive_id] } = match self.source {
            Source::Draw(assembly) => self.drawn(writer, assembly, [number, run], [corner_lane, primitive]),
            Source::Patches(patches) => self.captured(writer, patches, run, [corner_lane, primitive]),
        };
        let mut vertices = primitives * corners;
        let mut corners =
            Vec::from_iter((0..corners).map(|corner| primitive.at_most(self.primitives - 1) * corners + corner));
        if self.finds_shared_vertices() {
            vertices = sharing::share(writer, (vertices, self.primitives * self.corners()), &mut key, &mut corners);
        }
        let vertex = match self.source {
            Source::Draw(_) => Vertex::Drawn([key[0], key[1]]),
            Source::Patches(patches) => {
                let [_, id] = Numbering::new(writer, patches.assembly).locate(key[2]);
                Vertex::Tessellated([key[0], key[1], key[2].divide(patches.per_group)[1], id])
            }
        };
        let copy = copy + repeat;
        let own_ring = match self.source {
            Source::Draw(_) => ring,
            Source::Patches(_) => writer.area(DrawWord::LateRings) + number * self.ring_bytes,
        };
        Group {
            number,
            lane,
            vertices,
            primitives,
            earlier,
            ring,
            own_ring,
            vertex,
            owner,
            primitive,
            copy,
            primitive_id,
            corners,
        }
    }

    fn drawn<'w>(
        &self,
        writer: Writer<'w>,
        assembly: Assembly,
        [number, run]: [Term<'w>; 2],
        [lane, own]: [Term<'w>; 2],
    ) -> Corners<'w> {
        let (arguments, numbering) = (Arguments::new(writer, assembly), Numbering::new(writer, assembly));
        let (topology, start) = (assembly.topology, run * self.primitives);
        let primitives = (numbering.end - numbering.first - start).at_most(self.primitives);
        let [primitive, corner] = lane.divide_small(self.corners());
        let (exists, [instance, place]) = (primitive.below(primitives), numbering.locate(start + primitive));
        let corner = match (topology.has_neighbours() && !self.with_neighbours, self.corners()) {
            (false, _) => corner,
            (true, 2) => corner + 1,
            (true, _) => corner * 2,
        };
        let position = if assembly.restart {
            let entry = writer.area(DrawWord::Listed) + place * sizes::LISTED_BYTES;
            let [strip, packed] = writer.load(Space::Draw, exists, entry);
            strip + position(topology, [packed >> 1, corner], (packed & 1).is(1))
        } else {
            position(topology, [place, corner], (place + 1).is(numbering.primitives))
        };
        let id = match assembly.index_bytes {
            0 => arguments.first + position,
            _ => arguments.index(exists, position) + arguments.vertex_offset,
        };
        Corners {
            primitives,
            earlier: numbering.first + start,
            ring: writer.area(DrawWord::Rings) + number * self.ring_bytes,
            key: vec![id, instance + arguments.first_instance],
            ids: [place, numbering.locate(start + own)[1]].map(|place| place >> topology.rhythm()[2].ilog2()),
        }
    }

    fn captured<'w>(
        &self,
        writer: Writer<'w>,
        patches: Patches,
        run: Term<'w>,
        [lane, own]: [Term<'w>; 2],
    ) -> Corners<'w> {
        let entry = writer.area(DrawWord::RunList) + run * sizes::RUN_BYTES;
        let [start, primitives, patch_group, _] = writer.load_once(Space::Draw, entry);
        let (primitives, corners) = (primitives.at_most(self.primitives), self.corners());
        let point = |corner: Term<'w>| -> [Term<'w>; 3] {
            let offset = writer.area(DrawWord::Captured) + (start * corners + corner) * sizes::POINT_BYTES;
            writer.load(Space::Draw, corner.below(primitives * corners), offset)
        };
        let (key, numbering) = (point(lane), Numbering::new(writer, patches.assembly));
        let [before] = writer.load_once(Space::Draw, head::CAPTURED_BEFORE);
        Corners {
            primitives,
            earlier: before + start,
            ring: writer.area(DrawWord::Rings) + patch_group * patches.ring_bytes,
            ids: [key[2], point(own * corners)[2]].map(|patch| numbering.locate(patch)[1]),
            key: key.into(),
        }
    }
}
