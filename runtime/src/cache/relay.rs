//! The launch state of a [relay](crate::model::stage::link): a geometry shader that hands on its primitive, with the
//! supplies that a pixel shader asks for. It has no guest code, and does all of its work as it is entered.

use std::hash::{Hash, Hasher};

use crate::Type;
use crate::guest::{Guest, Sealed, Shape};
use crate::isa::{Isa, Machine};
use crate::model::Value;
use crate::model::stage::link::{Source, Supply};
use crate::model::stage::{GeometryState, PixelInterface, Primitive, Slot, Stage, StageOp, VertexInterface};

pub(super) struct Relay<'a> {
    /// The pixel shader, whose entry point it takes.
    pixel: &'a dyn Guest,
    input: Primitive,
    /// A bit for each parameter that it is given.
    fed: u32,
    /// Each output, with the input that it copies or the supply that it holds.
    outputs: Vec<(Slot, Source)>,
}

impl<'a> Relay<'a> {
    /// `carried` are the outputs of `before` that go through parameters.
    pub fn new(
        (pixel, reads): (&'a dyn Guest, &PixelInterface),
        input: Primitive,
        before: &VertexInterface,
        carried: &[Supply],
    ) -> Self {
        let is_copied = |word: &u8| {
            (reads.parameters & before.parameters) >> (word / 4) & 1 != 0
                && reads.supplies.iter().all(|supply| supply.0 != *word)
        };
        let copies = (0..128).filter(is_copied).map(|word| Supply(word, Source::Word(word)));
        let parameters = copies.chain(reads.supplies.iter().copied()).map(|it| (Slot::Parameter(it.0), it.1));
        let built_ins = carried.iter().filter_map(|&Supply(word, source)| Some((source.origin()?, Source::Word(word))));
        Self { pixel, input, fed: before.parameters, outputs: parameters.chain(built_ins).collect() }
    }

    /// The vertices that are no neighbours.
    fn corners(&self) -> &'static [u8] {
        match self.input {
            Primitive::Point => &[0],
            Primitive::Line => &[0, 1],
            Primitive::Triangle => &[0, 1, 2],
            Primitive::LineAdjacency => &[1, 2],
            Primitive::TriangleAdjacency => &[0, 2, 4],
        }
    }

    /// An input at a corner. A line's third is its second.
    fn load(&self, machine: &mut dyn Machine, slot: Slot, corner: u8) -> Value {
        let vertex = self.corners()[usize::from(corner).min(self.corners().len() - 1)];
        let [always, vertex] = [machine.constant(Type::Bool, 1), machine.constant(Type::B32, vertex.into())];
        machine.stage_op(always, StageOp::LoadInput(slot, Some(vertex)))
    }

    fn supply(&self, machine: &mut dyn Machine, source: Source, corner: u8) -> Value {
        match (source, source.origin()) {
            (Source::AtVertex(word, vertex), _) => self.load(machine, Slot::Parameter(word), vertex),
            (_, Some(slot)) => {
                let origin = self.load(machine, slot, corner);
                source.value(machine, origin)
            }
            _ => machine.constant(Type::B32, f32::from(source == Source::Weight(corner)).to_bits().into()),
        }
    }
}

impl Sealed for Relay<'_> {}

impl Guest for Relay<'_> {
    fn isa(&self) -> &dyn Isa {
        self.pixel.isa()
    }

    fn shape(&self) -> Shape {
        Shape { shared_bytes: 0, private_bytes: 0, ..self.pixel.shape() }
    }

    fn stage(&self) -> Stage {
        let (input, max_vertices) = (self.input, self.corners().len() as u16);
        let output = input.without_adjacency();
        Stage::Geometry(GeometryState { input, output, max_vertices, invocations: 1, fed: self.fed })
    }

    fn may_skip_waves(&self) -> bool {
        true
    }

    fn enter(&self, machine: &mut dyn Machine) {
        let always = machine.constant(Type::Bool, 1);
        for corner in 0..self.corners().len() as u8 {
            for slot in (0..4).map(Slot::Position) {
                let word = self.load(machine, slot, corner);
                machine.stage_op(always, StageOp::StoreOutput(slot, None, word));
            }
            for &(slot, source) in &self.outputs {
                let word = self.supply(machine, source, corner);
                machine.stage_op(always, StageOp::StoreOutput(slot, None, word));
            }
            machine.stage_op(always, StageOp::EmitVertex(0));
        }
        machine.end(always);
    }

    fn identify(&self, mut state: &mut dyn Hasher) {
        ("relay", self.stage(), &self.outputs).hash(&mut state);
    }
}
