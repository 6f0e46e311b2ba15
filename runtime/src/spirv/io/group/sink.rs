//! Where a group's vertices and primitives go: to a mesh shader's outputs, or to its part of the draw's buffers.

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op as Spv, StorageClass};
use rustc_hash::FxHashMap;

use super::super::{Mode, array, locations};
use super::{Lane, Record};
use crate::host::HostProfile;
use crate::model::groups::{DrawWord, GroupOutputs, Outline, Row};
use crate::model::stage::{MAX_PARAMETERS, Slot};
use crate::model::{BindingKind, Cause};
use crate::spirv::Emitter;
use crate::spirv::memory::placement::Placement;
use crate::spirv::memory::{Storage, View, WORD};
use crate::spirv::module::Scalar::{Bool, F32, U32};
use crate::spirv::module::{Id, Module};

/// The most layers that any host's targets have.
const MAX_LAYERS: u32 = 2048;
/// A host may round the counts of a mesh up to a multiple of this, where it finds room for the outputs.
const GRANULE: u32 = 32;

pub(super) struct Sink<'a> {
    outputs: &'a GroupOutputs,
    /// Those of vertices, and those of primitives.
    rows: [Vec<Row>; 2],
    /// How many primitives the host is given.
    primitives: Id,
    /// The group's first vertex and primitive in the buffers. A mesh has none.
    firsts: Option<[Id; 2]>,
    /// A mesh's arrays, by their decoration and its literal.
    variables: FxHashMap<(Decoration, u32), Id>,
    locations: [Option<u32>; MAX_PARAMETERS],
}

/// Refuses a group that the host's mesh shaders cannot hold.
pub(in crate::spirv) fn check_mesh(
    outputs: &GroupOutputs,
    placement: &Placement,
    host: &HostProfile,
) -> Result<(), Cause> {
    let ([vertices, primitives], own) = (outputs.state.host_counts(), &outputs.outputs);
    // Each built-in takes a location. So do a primitive's indices, and the flag that drops it.
    let [of_vertex, of_primitive] = [false, true].map(|kind| outputs.rows(kind).len() as u32);
    let of_primitive = of_primitive + 2 + u32::from(own.layer) + u32::from(own.viewport);
    let bytes =
        16 * (vertices.next_multiple_of(GRANULE) * of_vertex + primitives.next_multiple_of(GRANULE) * of_primitive);
    let layers = if outputs.state.layers == 0 { MAX_LAYERS } else { outputs.state.layers.into() };
    let locations =
        locations(own.parameters, host).into_iter().zip(0..).filter(|(_, number)| own.parameters >> number & 1 != 0);
    let last = locations.filter_map(|(location, _)| Some(location? + 1)).max().unwrap_or(0);
    let built_ins = of_vertex + of_primitive - own.parameters.count_ones();
    let needs = [
        ("vertices or primitives", vertices.max(primitives), host.max_mesh_size),
        ("bytes of outputs", bytes, host.max_mesh_output_bytes),
        ("output components", 4 * (last + built_ins), host.max_mesh_components),
        ("layers", if own.layer { layers } else { 0 }, host.max_mesh_layers),
        (
            "bytes of shared memory",
            placement.shared.map_or(0, |it| if it.spilled { u32::MAX } else { it.bytes }),
            host.max_mesh_shared_bytes,
        ),
    ];
    match needs.into_iter().find(|(_, needed, most)| needed > most) {
        Some((what, _, most)) => Err(Cause::Host(format!("its mesh shaders have only {most} {what}"))),
        None => Ok(()),
    }
}

/// A mesh shader's execution modes, with their literals.
pub(in crate::spirv) fn mesh_modes(outputs: &GroupOutputs) -> Vec<Mode> {
    let ([vertices, primitives], kind) = (
        outputs.state.host_counts(),
        match outputs.state.outline {
            Outline::Point => ExecutionMode::OutputPoints,
            Outline::Line => ExecutionMode::OutputLinesEXT,
            Outline::Triangle | Outline::Rectangle => ExecutionMode::OutputTrianglesEXT,
        },
    );
    vec![
        (ExecutionMode::OutputVertices, Some(vertices)),
        (ExecutionMode::OutputPrimitivesEXT, Some(primitives)),
        (kind, None),
    ]
}

fn built_in(built_in: BuiltIn) -> (Decoration, u32) {
    (Decoration::BuiltIn, built_in as u32)
}

impl<'a> Sink<'a> {
    pub fn new(
        emitter: &mut Emitter<'_, '_>,
        outputs: &'a GroupOutputs,
        rows: [Vec<Row>; 2],
        mut counts: [Id; 2],
    ) -> Self {
        if outputs.state.outline == Outline::Rectangle {
            counts = [counts, [counts[1]; 2]].map(|terms| emitter.module.op(Spv::IAdd, U32, &terms));
        }
        let firsts = (!outputs.state.is_mesh).then(|| {
            let group = emitter.group_id(0);
            outputs.state.host_counts().map(|most| emitter.module.op_with(Spv::IMul, U32, group, most.into()))
        });
        if outputs.state.is_mesh {
            emitter.module.require(Capability::MeshShadingEXT);
            emitter.module.statement(Spv::SetMeshOutputsEXT, &counts);
        }
        let locations = locations(outputs.outputs.parameters, emitter.memory.host);
        Self { outputs, rows, primitives: counts[1], firsts, variables: FxHashMap::default(), locations }
    }

    /// Stores to element `index` of one of a mesh's arrays.
    fn store(
        &mut self,
        module: &mut Module,
        (port, of_primitive): ((Decoration, u32), bool),
        index: Id,
        (ty, value): (Id, Id),
    ) {
        let variable = *self.variables.entry(port).or_insert_with(|| {
            let (variable, ty) =
                (module.id(), array(module, ty, self.outputs.state.host_counts()[usize::from(of_primitive)]));
            module.variable(variable, StorageClass::Output, ty);
            module.decorate(variable, port.0, &[port.1]);
            let is_indices = (BuiltIn::PrimitivePointIndicesEXT as u32..=BuiltIn::PrimitiveTriangleIndicesEXT as u32)
                .contains(&port.1);
            (of_primitive && !is_indices).then(|| module.decorate(variable, Decoration::PerPrimitiveEXT, &[]));
            (port == built_in(BuiltIn::Position)).then(|| module.decorate(variable, Decoration::Invariant, &[]));
            variable
        });
        let pointer = module.pointer(StorageClass::Output, ty);
        let pointer = module.typed(Spv::AccessChain, pointer, &[variable, index]);
        module.statement(Spv::Store, &[pointer, value]);
    }

    fn store_in_mesh(&mut self, module: &mut Module, of_primitive: bool, index: Id, record: &Record) {
        let rows = self.rows[usize::from(of_primitive)].iter().flatten();
        let words = Vec::from_iter(rows.zip(record.as_flattened()).filter_map(|(slot, &word)| Some(((*slot)?, word))));
        let port_of = |slot| match slot {
            Slot::Position(_) => Some(built_in(BuiltIn::Position)),
            Slot::PointSize => Some(built_in(BuiltIn::PointSize)),
            Slot::Layer => Some(built_in(BuiltIn::Layer)),
            Slot::Viewport => Some(built_in(BuiltIn::ViewportIndex)),
            Slot::Clip(_) => Some(built_in(BuiltIn::ClipDistance)),
            Slot::Cull(_) => Some(built_in(BuiltIn::CullDistance)),
            _ => self.locations[usize::from(slot.word() / 4)].map(|location| (Decoration::Location, location)),
        };
        let mut words = Vec::from_iter(words.into_iter().filter_map(|(slot, word)| Some((port_of(slot)?, slot, word))));
        words.sort_by_key(|&(_, slot, _)| slot);
        for run in words.chunk_by(|a, b| a.0 == b.0) {
            let (port, slot, word) = run[0];
            let floats =
                |module: &mut Module| Vec::from_iter(run.iter().map(|it| module.op(Spv::Bitcast, F32, &[it.2])));
            let value = match slot {
                Slot::Layer | Slot::Viewport => (module.scalar(U32), word),
                Slot::PointSize => (module.scalar(F32), floats(module)[0]),
                _ => {
                    let (floats, float) = (floats(module), module.scalar(F32));
                    let ty = match slot {
                        Slot::Clip(_) | Slot::Cull(_) => array(module, float, floats.len() as u32),
                        _ => module.vector(F32, 4),
                    };
                    (ty, module.typed(Spv::CompositeConstruct, ty, &floats))
                }
            };
            match slot {
                Slot::Clip(_) => module.require(Capability::ClipDistance),
                Slot::Cull(_) => module.require(Capability::CullDistance),
                _ => {}
            }
            self.store(module, (port, of_primitive), index, value);
        }
    }

    fn record(&mut self, emitter: &mut Emitter<'_, '_>, of_primitive: bool, [when, index]: [Id; 2], record: &Record) {
        let Some(firsts) = self.firsts else {
            return emitter.module.when(Some(when), |module| self.store_in_mesh(module, of_primitive, index, record));
        };
        let area = emitter.draw_word(if of_primitive { DrawWord::OutPrimitives } else { DrawWord::OutVertices });
        let Emitter { module, memory, .. } = emitter;
        module.when(Some(when), |module| {
            let number = module.op(Spv::IAdd, U32, &[firsts[usize::from(of_primitive)], index]);
            let terms = [
                module.op_with(Spv::ShiftRightLogical, U32, area, 4),
                module.op_with(Spv::IMul, U32, number, record.len() as u64),
            ];
            let (first, ty) = (module.op(Spv::IAdd, U32, &terms), module.vector(U32, 4));
            for (words, row) in record.iter().zip(0..) {
                let (index, value) =
                    (module.op_with(Spv::IAdd, U32, first, row), module.typed(Spv::CompositeConstruct, ty, words));
                let pointer = memory.element(module, Storage::Buffer(BindingKind::DrawScratch), View::Words(4), index);
                module.statement(Spv::Store, &[pointer.id, value]);
            }
        });
    }

    pub fn vertex(&mut self, emitter: &mut Emitter<'_, '_>, when: Id, index: Id, record: &Record) {
        self.record(emitter, false, [when, index], record);
    }

    /// Hands on a lane's primitive as the host's of this index, or says that it is unused.
    pub fn primitive(&mut self, emitter: &mut Emitter<'_, '_>, lane: &Lane, index: Id, corners: &[Id]) {
        if !lane.primitive.is_empty() {
            self.record(emitter, true, [lane.is_used, index], &lane.primitive);
        }
        let Some([first_vertex, first]) = self.firsts else {
            let exists = emitter.module.op(Spv::ULessThan, Bool, &[index, self.primitives]);
            return emitter.module.when(Some(exists), |module| {
                let kinds = [
                    BuiltIn::PrimitivePointIndicesEXT,
                    BuiltIn::PrimitiveLineIndicesEXT,
                    BuiltIn::PrimitiveTriangleIndicesEXT,
                ];
                let ty = module.vector(U32, corners.len() as u32);
                let indices =
                    if let [only] = *corners { only } else { module.typed(Spv::CompositeConstruct, ty, corners) };
                self.store(module, (built_in(kinds[corners.len() - 1]), true), index, (ty, indices));
                // Lavapipe crashes on a flag that is no constant.
                let is_dropped = module.op(Spv::LogicalNot, Bool, &[lane.is_used]);
                for (when, flag) in [(None, 0), (Some(is_dropped), 1)] {
                    let flag = (module.scalar(Bool), module.constant(Bool, flag));
                    module.when(when, |module| {
                        self.store(module, (built_in(BuiltIn::CullPrimitiveEXT), true), index, flag)
                    });
                }
            });
        };
        let area = emitter.draw_word(DrawWord::OutIndices);
        let Emitter { module, memory, .. } = emitter;
        let exists = module.compare(Spv::ULessThan, U32, index, self.outputs.state.host_counts()[1].into());
        module.when(Some(exists), |module| {
            let (number, zero) = (module.op(Spv::IAdd, U32, &[first, index]), module.word(0));
            let terms = [
                module.op_with(Spv::ShiftRightLogical, U32, area, 2),
                module.op_with(Spv::IMul, U32, number, corners.len() as u64),
            ];
            let (start, base) = (module.op(Spv::IAdd, U32, &terms), module.op_with(Spv::IAdd, U32, first_vertex, 1));
            for (&corner, offset) in corners.iter().zip(0..) {
                let (vertex, place) =
                    (module.op(Spv::IAdd, U32, &[base, corner]), module.op_with(Spv::IAdd, U32, start, offset));
                let word = module.op(Spv::Select, U32, &[lane.is_used, vertex, zero]);
                let pointer = memory.element(module, Storage::Buffer(BindingKind::DrawScratch), WORD, place);
                module.statement(Spv::Store, &[pointer.id, word]);
            }
        });
    }
}
