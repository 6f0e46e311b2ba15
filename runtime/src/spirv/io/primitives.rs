//! What the tessellation and geometry stages add: inputs of whole primitives, patches, and emitted vertices.

use rspirv::spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, MemorySemantics, Op as Spv, Scope, StorageClass,
};

use super::inputs::element_at;
use super::{Locations, Mode, Port, Ports, array};
use crate::host::HostProfile;
use crate::model::stage::{
    ControlInterface, Domain, EvaluationInterface, GeometryInterface, GeometryState, Primitive, Slot, Spacing, Stage,
    StageInterface, Tessellation,
};
use crate::model::{Cause, Value};
use crate::spirv::Emitter;
use crate::spirv::module::Scalar::{F32, U32};
use crate::spirv::module::{Id, Module};

/// The patch's parameters of `mask` take, in order, the locations that those of its vertices leave.
pub(super) fn patch_locations(mask: u32, taken: &Locations) -> Locations {
    let mut free = (0..).filter(|&location| !taken.contains(&Some(location)));
    std::array::from_fn(|number| (mask >> number & 1 != 0).then(|| free.next())?)
}

impl Ports {
    /// Loads a word of a vertex's position or parameters.
    pub(super) fn load_at_vertex(&mut self, module: &mut Module, slot: Slot, vertex: Id) -> Id {
        let port = match slot {
            Slot::Parameter(word) => Port::Input(self.vertex_locations[usize::from(word / 4)].unwrap_or(0)),
            _ => Port::BuiltIn(BuiltIn::Position, StorageClass::Input),
        };
        let vertices = self.stage.input_vertices();
        let variable = self.variable(module, port, |module, _| {
            let quad = module.vector(F32, 4);
            array(module, quad, vertices)
        });
        let channel = module.word((slot.word() % 4).into());
        let float = module.scalar(F32);
        element_at(module, variable, float, &[vertex, channel])
    }

    /// Points at a float of the patch's levels or parameters.
    pub(super) fn patch_word(&mut self, module: &mut Module, slot: Slot, class: StorageClass) -> Id {
        let (float, word) = (module.scalar(F32), u32::from(slot.word()));
        let location = self.patch_locations[word as usize / 4].unwrap_or(0);
        let (port, ty) = match slot {
            Slot::TessLevel(0..4) => (Port::BuiltIn(BuiltIn::TessLevelOuter, class), array(module, float, 4)),
            Slot::TessLevel(_) => (Port::BuiltIn(BuiltIn::TessLevelInner, class), array(module, float, 2)),
            _ if class == StorageClass::Input => (Port::Input(location), module.vector(F32, 4)),
            _ => (Port::PatchOutput(word / 4), module.vector(F32, 4)),
        };
        let variable = self.variable(module, port, |module, variable| {
            matches!(port, Port::PatchOutput(_)).then(|| module.decorate(variable, Decoration::Location, &[location]));
            module.decorate(variable, Decoration::Patch, &[]);
            ty
        });
        let (pointer, channel) = (module.pointer(class, float), module.word(word % 4));
        module.typed(Spv::AccessChain, pointer, &[variable, channel])
    }

    /// [`finish`](Self::finish) for any stage but the pixel's.
    pub(super) fn finish_vertices(
        self,
        module: &Module,
        host: &HostProfile,
    ) -> Result<(ExecutionModel, Vec<Mode>, StageInterface), Cause> {
        let needs = [
            (Capability::Tessellation, host.tessellation, "tessellation shaders"),
            (Capability::Geometry, host.geometry, "geometry shaders"),
            (Capability::DrawParameters, host.draw_parameters, "first instance that a vertex shader can read"),
        ];
        if let Some((.., feature)) =
            needs.into_iter().find(|&(capability, is_there, _)| module.has(capability) && !is_there)
        {
            return Err(Cause::Host(format!("it has no {feature}")));
        }
        let Self { vertex: outputs, vertex_parameters_read: parameters_read, patch_parameters, .. } = self;
        let (model, mut modes, interface) = match self.stage {
            Stage::Vertex { .. } => (ExecutionModel::Vertex, Vec::new(), StageInterface::Vertex(outputs)),
            Stage::Control(state) => {
                let (parameters, vertices) = (outputs.parameters, state.vertices);
                (
                    ExecutionModel::TessellationControl,
                    vec![(ExecutionMode::OutputVertices, Some(vertices.into()))],
                    StageInterface::Control(ControlInterface {
                        parameters_read,
                        parameters,
                        patch_parameters,
                        vertices,
                    }),
                )
            }
            Stage::Evaluation(state) => {
                let (tessellation, patch_parameters_read) = (state.tessellation, patch_parameters);
                let interface = EvaluationInterface { parameters_read, patch_parameters_read, tessellation, outputs };
                (
                    ExecutionModel::TessellationEvaluation,
                    tessellation_modes(tessellation),
                    StageInterface::Evaluation(interface),
                )
            }
            Stage::Geometry(state @ GeometryState { input, output, max_vertices, invocations, .. }) => {
                let interface =
                    GeometryInterface { parameters_read, input, output, max_vertices, invocations, outputs };
                (ExecutionModel::Geometry, geometry_modes(state), StageInterface::Geometry(interface))
            }
            _ => (ExecutionModel::GLCompute, Vec::new(), StageInterface::Compute),
        };
        modes.extend(module.has(Capability::TransformFeedback).then_some((ExecutionMode::Xfb, None)));
        Ok((model, modes, interface))
    }
}

fn tessellation_modes(Tessellation { domain, spacing, clockwise, points }: Tessellation) -> Vec<Mode> {
    let domain = match domain {
        Domain::Isolines => ExecutionMode::Isolines,
        Domain::Triangles => ExecutionMode::Triangles,
        Domain::Quads => ExecutionMode::Quads,
    };
    let spacing = match spacing {
        Spacing::Equal => ExecutionMode::SpacingEqual,
        Spacing::Odd => ExecutionMode::SpacingFractionalOdd,
        Spacing::Even => ExecutionMode::SpacingFractionalEven,
    };
    let winding = if clockwise { ExecutionMode::VertexOrderCw } else { ExecutionMode::VertexOrderCcw };
    [domain, spacing, winding]
        .into_iter()
        .chain(points.then_some(ExecutionMode::PointMode))
        .map(|mode| (mode, None))
        .collect()
}

fn geometry_modes(state: GeometryState) -> Vec<Mode> {
    let input = match state.input {
        Primitive::Point => ExecutionMode::InputPoints,
        Primitive::Line => ExecutionMode::InputLines,
        Primitive::Triangle => ExecutionMode::Triangles,
        Primitive::LineAdjacency => ExecutionMode::InputLinesAdjacency,
        Primitive::TriangleAdjacency => ExecutionMode::InputTrianglesAdjacency,
    };
    let output = match state.output {
        Primitive::Point => ExecutionMode::OutputPoints,
        Primitive::Line => ExecutionMode::OutputLineStrip,
        _ => ExecutionMode::OutputTriangleStrip,
    };
    vec![
        (input, None),
        (output, None),
        (ExecutionMode::OutputVertices, Some(state.max_vertices.into())),
        (ExecutionMode::Invocations, Some(state.invocations.into())),
    ]
}

impl Emitter<'_, '_> {
    pub(super) fn patch_barrier(&mut self) {
        let order = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE;
        let semantics = self.module.word((self.memory.ordering(false) | MemorySemantics::OUTPUT_MEMORY | order).bits());
        let patch = self.module.scope(Scope::Workgroup);
        self.module.statement(Spv::ControlBarrier, &[patch, patch, semantics]);
    }

    /// The operands that name a stream, or `None` for one that is neither drawn nor captured.
    fn stream(&mut self, stream: u8) -> Option<Vec<Id>> {
        let is_captured = |stream| self.ports.captured.iter().any(|word| word.capture.stream == stream);
        if !(1..4).any(is_captured) {
            return (stream == 0).then(Vec::new);
        }
        (stream == 0 || is_captured(stream)).then(|| vec![self.module.word(stream.into())])
    }

    /// Copies the outputs from the words that hold them, which a host would leave undefined afterwards.
    pub(super) fn emit_vertex(&mut self, when: Value, stream: u8) {
        let (Stage::Geometry(state), Some(named)) = (self.ports.stage, self.stream(stream)) else { return };
        let (when, module, ports) = (self.condition(when), &mut self.module, &mut self.ports);
        let counter = *ports.emitted.get_or_insert_with(|| module.zeroed_word());
        module.when(when, |module| {
            let count = module.op(Spv::Load, U32, &[counter]);
            let has_room = module.compare(Spv::ULessThan, U32, count, state.max_vertices.into());
            module.when(Some(has_room), |module| {
                let next = module.op_with(Spv::IAdd, U32, count, 1);
                module.statement(Spv::Store, &[counter, next]);
                for slot in ports.stored.clone() {
                    if ports.has_place(slot) && ports.stream_of(slot) == stream {
                        let (holder, (pointer, ty)) = (ports.holder(module, slot), ports.output(module, slot, None));
                        let word = module.op(Spv::Load, U32, &[holder]);
                        let word =
                            if ty == module.scalar(U32) { word } else { module.typed(Spv::Bitcast, ty, &[word]) };
                        module.statement(Spv::Store, &[pointer, word]);
                    }
                }
                module.statement(if named.is_empty() { Spv::EmitVertex } else { Spv::EmitStreamVertex }, &named);
            });
        });
    }

    pub(super) fn end_primitive(&mut self, when: Value, stream: u8) {
        let Some(named) = self.stream(stream) else { return };
        let (when, op) =
            (self.condition(when), if named.is_empty() { Spv::EndPrimitive } else { Spv::EndStreamPrimitive });
        self.module.when(when, |module| module.statement(op, &named));
    }
}
