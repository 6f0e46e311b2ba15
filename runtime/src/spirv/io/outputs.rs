//! Stores and loads a stage's outputs, and discards pixels.

use rspirv::spirv::{BuiltIn, Capability, Decoration, Op as Spv, StorageClass};

use super::{Port, Ports, array};
use crate::ir::{Block, Kind, OutputOp, TRUE};
use crate::model::image::TexelType;
use crate::model::stage::{MAX_PARAMETERS, Role, Slot};
use crate::model::{Input, Value};
use crate::spirv::Emitter;
use crate::spirv::module::Scalar::{Bool, F32, U32};
use crate::spirv::module::{Id, Module};

pub(super) fn number_type(module: &mut Module, texels: TexelType) -> Id {
    match texels {
        TexelType::Float => module.scalar(F32),
        TexelType::Uint => module.scalar(U32),
        TexelType::Sint => module.shared_type(Spv::TypeInt, &[32, 1]),
    }
}

impl Ports {
    /// Points at a word of an output, and gives the type that it has there. A control shader names the vertex.
    pub(super) fn output(&mut self, module: &mut Module, output: Slot, at: Option<Id>) -> (Id, Id) {
        if let Slot::Captured(number) = output {
            return (self.captured_word(module, number), module.scalar(U32));
        } else if output.is_of_patch() {
            return (self.patch_word(module, output, StorageClass::Output), module.scalar(F32));
        }
        let (stage, index) = (self.stage, u32::from(output.word()));
        let state = stage.pixel_state().unwrap_or_default();
        let (sizes, layers, viewports) = match stage.role() {
            Some(Role::Geometry) => (Capability::GeometryPointSize, Capability::Geometry, Capability::MultiViewport),
            role => (
                if role == Some(Role::Evaluation) { Capability::TessellationPointSize } else { Capability::Shader },
                Capability::ShaderViewportIndexLayerEXT,
                Capability::ShaderViewportIndexLayerEXT,
            ),
        };
        let (float, word, row) = (module.scalar(F32), module.scalar(U32), index / 4);
        let (vertex, pixel) = (&mut self.vertex, &mut self.pixel);
        let mut needs = |flag: &mut bool, capability| {
            *flag = true;
            module.require(capability);
        };
        let built_in = match output {
            Slot::Position(_) => Some(BuiltIn::Position),
            Slot::PointSize => Some(BuiltIn::PointSize).inspect(|_| needs(&mut vertex.point_size, sizes)),
            Slot::Layer => Some(BuiltIn::Layer).inspect(|_| needs(&mut vertex.layer, layers)),
            Slot::Viewport => Some(BuiltIn::ViewportIndex).inspect(|_| needs(&mut vertex.viewport, viewports)),
            Slot::Clip(_) => Some(BuiltIn::ClipDistance).inspect(|_| needs(&mut true, Capability::ClipDistance)),
            Slot::Cull(_) => Some(BuiltIn::CullDistance).inspect(|_| needs(&mut true, Capability::CullDistance)),
            Slot::Depth => Some(BuiltIn::FragDepth).inspect(|_| pixel.depth = true),
            Slot::Stencil => {
                Some(BuiltIn::FragStencilRefEXT).inspect(|_| needs(&mut pixel.stencil, Capability::StencilExportEXT))
            }
            Slot::SampleMask => Some(BuiltIn::SampleMask).inspect(|_| pixel.sample_mask = true),
            _ => None,
        };
        let is_second_source = matches!(output, Slot::Colour(_)) && state.dual_source && row == 1;
        let location = match output {
            Slot::Parameter(_) => self.locations[row as usize].unwrap_or(0),
            _ if is_second_source => 0,
            _ => row,
        };
        let channel = match output {
            Slot::Colour(_) => {
                let texels = state.targets[location as usize];
                pixel.targets[location as usize] = Some(texels);
                pixel.dual_source |= is_second_source;
                number_type(module, texels)
            }
            Slot::Layer | Slot::Viewport | Slot::Stencil | Slot::SampleMask => word,
            _ => float,
        };
        let (ty, within) = match output {
            Slot::Position(_) | Slot::Parameter(_) | Slot::Colour(_) => {
                (module.shared_type(Spv::TypeVector, &[channel, 4]), Some(index % 4))
            }
            Slot::Clip(_) => (array(module, channel, vertex.clip_distances.into()), Some(index)),
            Slot::Cull(_) => (array(module, channel, vertex.cull_distances.into()), Some(index)),
            Slot::SampleMask => (array(module, channel, 1), Some(0)),
            _ => (channel, None),
        };
        let port = built_in.map_or(Port::Output(row), |built_in| Port::BuiltIn(built_in, StorageClass::Output));
        let variable = self.variable(module, port, |module, variable| {
            built_in.is_none().then(|| module.decorate(variable, Decoration::Location, &[location]));
            is_second_source.then(|| module.decorate(variable, Decoration::Index, &[1]));
            // Two passes over the same vertices must agree on their depths, as they do on the guest.
            matches!(output, Slot::Position(_)).then(|| module.decorate(variable, Decoration::Invariant, &[]));
            stage.patch_lanes().map_or(ty, |vertices| array(module, ty, vertices))
        });
        let Some(within) = within else { return (variable, channel) };
        let (pointer, within) = (module.pointer(StorageClass::Output, channel), module.word(within));
        (module.typed(Spv::AccessChain, pointer, &[&[variable], at.as_slice(), &[within]].concat()), channel)
    }

    /// The private word that holds an output.
    pub(super) fn holder(&mut self, module: &mut Module, output: Slot) -> Id {
        *self.held.entry(output).or_insert_with(|| module.zeroed_word())
    }

    pub(super) fn has_place(&self, output: Slot) -> bool {
        !matches!(output, Slot::Parameter(word) if self.locations[usize::from(word / 4)].is_none())
    }

    fn discarded(&mut self, module: &mut Module) -> Id {
        *self.discarded.get_or_insert_with(|| module.zeroed_word())
    }
}

impl Emitter<'_, '_> {
    /// Where the shader keeps an output, and its type there. By default it is the lane's own.
    fn home(&mut self, slot: Slot, vertex: Option<Value>) -> (Id, Id) {
        let (vertex, stage) = (vertex.map(|vertex| self.bits(vertex)), self.ports.stage);
        if stage.emits_vertices() || !self.ports.has_place(slot) {
            return (self.ports.holder(&mut self.module, slot), self.module.scalar(U32));
        }
        let own = || stage.patch_lanes().map(|_| self.memory.built_in(&mut self.module, BuiltIn::InvocationId, None));
        let at = vertex.or_else(own);
        self.ports.output(&mut self.module, slot, at)
    }

    /// Does an operation that has no operand but its condition.
    pub fn stage_effect(&mut self, op: OutputOp, when: Value, block: Block) {
        match op {
            OutputOp::Demote => self.demote(when, block),
            OutputOp::EmitVertex(stream) => self.emit_vertex(when, stream),
            OutputOp::EndPrimitive(stream) => self.end_primitive(when, stream),
            OutputOp::PatchBarrier => self.patch_barrier(),
            _ => {}
        }
    }

    /// Declares what the stage needs and the guest's code did not touch, and gives the module's entry point.
    pub fn stage_entry_point(&mut self, inner: Id) -> Id {
        let (ports, module) = (&mut self.ports, &mut self.module);
        match ports.stage.role() {
            Some(Role::Control | Role::Evaluation) => module.require(Capability::Tessellation),
            Some(Role::Geometry) => module.require(Capability::Geometry),
            Some(Role::Vertex) => {}
            _ => return self.pixel_entry_point(inner),
        }
        // Only the variables are wanted, so the code that points into them is dropped.
        let code = std::mem::take(&mut module.code);
        let (parameters, patch) =
            (ports.vertex.parameters, ports.stage.patch_lanes().map_or(0, |_| ports.patch_parameters));
        let exported = (0..MAX_PARAMETERS as u8).flat_map(|number| {
            [(parameters, Slot::Parameter(4 * number)), (patch, Slot::Patch(4 * number))]
                .into_iter()
                .filter_map(move |(mask, slot)| (mask >> number & 1 != 0).then_some(slot))
        });
        for slot in exported.chain((0..ports.captured.len() as u8).map(Slot::Captured)) {
            ports.has_place(slot).then(|| ports.output(module, slot, None));
        }
        module.code = code;
        inner
    }

    /// The condition of a store or a discard. What a pixel's helpers store is dropped anyway.
    fn output_condition(&mut self, when: Value) -> Option<Id> {
        let is_covered = self.ir[when].kind == Kind::Input(Input::COVERED);
        self.condition(if is_covered { TRUE } else { when })
    }

    /// Makes stores that share a condition.
    pub fn store_outputs(&mut self, when: Value, values: impl Iterator<Item = Value>) {
        let (ir, mut stores) = (self.ir, Vec::new());
        for value in values {
            let Kind::Output(OutputOp::Store(slot)) = ir[value].kind else { continue };
            let (pointer, ty) = self.home(slot, None);
            let scalar = if ty == self.module.scalar(F32) { F32 } else { U32 };
            let mut word = self.operand(ir[value].operands[1], scalar);
            if ty != self.module.scalar(scalar) {
                word = self.module.typed(Spv::Bitcast, ty, &[word]);
            }
            stores.push([pointer, word]);
        }
        let when = self.output_condition(when);
        self.module.when(when, |module| stores.iter().for_each(|store| module.statement(Spv::Store, store)));
    }

    pub fn load_output(&mut self, slot: Slot, vertex: Option<Value>) -> Id {
        let (pointer, ty) = self.home(slot, vertex);
        let held = self.module.typed(Spv::Load, ty, &[pointer]);
        if ty == self.module.scalar(U32) { held } else { self.module.op(Spv::Bitcast, U32, &[held]) }
    }

    pub fn mark_discarded(&mut self, when: Value) {
        let (flag, one) = (self.ports.discarded(&mut self.module), self.module.word(1));
        let when = self.output_condition(when);
        self.module.when(when, |module| module.statement(Spv::Store, &[flag, one]));
    }

    /// Discards the pixel if it is marked, or unless `keeps` holds. Nothing follows it.
    pub fn discard_unless(&mut self, keeps: Value) {
        let (mut keeps, module) = (self.output_condition(keeps), &mut self.module);
        if self.ports.marks_discards {
            let flag = self.ports.discarded(module);
            let mark = module.op(Spv::Load, U32, &[flag]);
            let is_clear = module.compare(Spv::IEqual, U32, mark, 0);
            keeps = Some(keeps.map_or(is_clear, |keeps| module.op(Spv::LogicalAnd, Bool, &[keeps, is_clear])));
        }
        let Some(keeps) = keeps else { return };
        let [discard, rest] = [module.id(), module.id()];
        module.split(keeps, [rest, discard], rest);
        self.end_pixel(discard, rest);
    }

    /// Fills the arm of a branch that discards the pixel, and goes on with the other.
    pub(super) fn end_pixel(&mut self, discard: Id, rest: Id) {
        self.module.open(discard);
        self.memory.discard(&mut self.module, rest);
        self.module.open(rest);
        self.ports.pixel.discards = true;
    }
}
