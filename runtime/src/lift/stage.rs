//! Lifts what only vertex and pixel shaders have: their inputs and exports.

use super::Lifter;
use crate::Type;
use crate::access::Space;
use crate::cfg::refusal::{NO_EXPORT, NO_LDS, NO_PARAMETER};
use crate::ir::{FALSE, Kind, MemoryOp, ZERO};
use crate::machine::{Input, Machine, Ops, Value};
use crate::stage::{MAX_PARAMETERS, Output, Stage, StageInput};

impl Lifter<'_, '_> {
    pub(super) fn launch_value(&mut self, input: Input) -> Value {
        let ir = &*self.builder.ir;
        match input {
            Input::LaneCount => self.builder.word(if ir.is_partial { 1 } else { ir.shape.wave }),
            Input::GroupId(_) if !ir.stage.picks_invocations() => ZERO,
            Input::LocalId(0) if !ir.stage.picks_invocations() => self.builder.input(Input::LaneIndex),
            _ => self.builder.input(input),
        }
    }

    /// A slot at a vertex, both of which must be constants.
    pub(super) fn vertex_value(&mut self, [_, slot, vertex]: [Value; 3]) -> Value {
        match (self.as_constant(slot), self.as_constant(vertex)) {
            (Some(slot), Some(vertex @ 0..3))
                if slot < 4 * MAX_PARAMETERS as u64 && self.builder.ir.stage.interpolates() =>
            {
                self.builder.input(Input::Stage(StageInput::Vertex(slot as u8, vertex as u8)))
            }
            _ => {
                self.refuse(NO_PARAMETER);
                ZERO
            }
        }
    }

    pub(super) fn export(&mut self, [when, output, index, word]: [Value; 4]) {
        let named =
            self.as_constant(output).and_then(|number| Output::ALL.get(number as usize)).zip(self.as_constant(index));
        let is_possible = |&(&(output, words), index): &(&(Output, usize), u64)| {
            self.builder.ir.stage.has_output(output) && index < words as u64
        };
        let Some((&(output, _), index)) = named.filter(is_possible) else {
            return self.refuse_when(when, NO_EXPORT);
        };
        if let Some(feature) = lacking(self.preview.host, output, self.builder.ir.stage, index) {
            let cause = crate::error::Cause::Host(format!("it has no {feature}"));
            self.refusal.get_or_insert((self.site.pc, cause));
        }
        let when = self.builder.resolve(when);
        if when != FALSE || output == Output::Keep {
            self.builder.emit(Kind::Export(output, index as u8), Type::Bool, [when, word, FALSE]);
        }
    }

    pub(super) fn access(&mut self, op: MemoryOp) -> [Value; 4] {
        if !self.builder.ir.stage.has_shared_memory() && op.access.space == Space::Shared && op.when != FALSE {
            self.refuse_when(op.when, NO_LDS);
            return self.builder.memory(MemoryOp { when: FALSE, ..op });
        }
        self.builder.memory(op)
    }
}

fn lacking(host: &crate::host::HostProfile, output: Output, stage: Stage, index: u64) -> Option<&'static str> {
    let is_second_source = stage.pixel_state().is_some_and(|state| state.dual_source && index >= 4);
    match output {
        Output::Layer | Output::Viewport if !host.vertex_layers => {
            Some("layers and viewports that a vertex shader picks")
        }
        Output::Clip | Output::Cull if !host.clip_distances => Some("clip and cull distances"),
        Output::Stencil if !host.stencil_export => Some("stencil export"),
        Output::Colour if is_second_source && !host.dual_source_blend => Some("dual-source blending"),
        _ => None,
    }
}
