//! Lifts a stage's inputs and outputs.

use super::Lifter;
use crate::guest::Guest;
use crate::host::HostProfile;
use crate::ir::{FALSE, MemoryOp, OutputOp, TRUE, ZERO};
use crate::isa::Machine;
use crate::model::stage::{NO_PARAMETER, NO_SHARED_MEMORY, Slot, Stage, StageOp};
use crate::model::{Cause, Input, Ops, Space, Value};

impl Lifter<'_, '_> {
    pub(super) fn launch_value(&mut self, input: Input) -> Value {
        let ir = &*self.builder.ir;
        match input {
            Input::LaneCount => self.builder.word(if ir.is_partial() { 1 } else { ir.shape().wave }),
            Input::GroupId(_) if !ir.stage().picks_invocations() => ZERO,
            Input::LocalId(0) if !ir.stage().picks_invocations() => self.builder.input(Input::LaneIndex),
            _ => self.builder.input(input),
        }
    }

    /// Lifts an operation, or refuses the lanes that reach one which the stage does not have.
    pub(super) fn operate(&mut self, when: Value, op: Result<StageOp, &'static str>) -> Value {
        let lifted = op.and_then(|op| op.check(&self.builder.ir.stage())).and_then(|op| self.checked_op(when, op));
        lifted.unwrap_or_else(|reason| {
            self.refuse_when(when, reason);
            ZERO
        })
    }

    fn checked_op(&mut self, when: Value, op: StageOp) -> Result<Value, &'static str> {
        Ok(match op {
            StageOp::LoadInput(slot, vertex) => {
                let vertices = u64::from(self.builder.ir.stage().input_vertices());
                let number = |vertex| self.as_constant(vertex).filter(|&number| number < vertices).ok_or(NO_PARAMETER);
                let vertex = vertex.map(number).transpose()?;
                let input = self.builder.input(Input::Stage(slot, vertex.map(|number| number as u8)));
                if !slot.is_boolean() {
                    return Ok(input);
                }
                let one = self.builder.word(1);
                self.builder.select(input, one, ZERO)
            }
            StageOp::Interpolate(word, how) => self.builder.input(Input::Interpolated(word, how)),
            StageOp::LoadOutput(slot, None) => self.output(OutputOp::Load(slot), when, FALSE),
            StageOp::StoreOutput(slot, None, word) => self.output(OutputOp::Store(slot), when, word),
            StageOp::Discard => match self.keeps {
                // Nothing comes after it, so it needs no flag.
                Some(keeps) => {
                    let stays = self.builder.not(when);
                    self.keeps = Some(self.builder.and(keeps, stays));
                    ZERO
                }
                None => self.output(OutputOp::Discard, when, FALSE),
            },
            _ => unreachable!("only a stage with no role has {op:?}, and `lift` refuses those"),
        })
    }

    fn output(&mut self, op: OutputOp, when: Value, word: Value) -> Value {
        if let Some(feature) = op.slot().and_then(|slot| lacking(self.preview.host, slot, self.builder.ir.stage())) {
            self.refusal.get_or_insert((self.site.pc, Cause::Host(format!("it has no {feature}"))));
        }
        let when = self.builder.resolve(when);
        self.builder.output(op, when, word)
    }

    /// Ends the shader.
    pub(super) fn leave(&mut self, guest: &dyn Guest) {
        self.keeps = self.builder.ir.stage().discards().then_some(TRUE);
        guest.leave(self);
        if let Some(keeps) = self.keeps.take() {
            self.output(OutputOp::Keep, keeps, ZERO);
        }
    }

    pub(super) fn access(&mut self, op: MemoryOp) -> [Value; 4] {
        if op.access.space == Space::Shared && !self.builder.ir.stage().has_shared_memory() && op.when != FALSE {
            self.refuse_when(op.when, NO_SHARED_MEMORY);
            return self.builder.memory(MemoryOp { when: FALSE, ..op });
        }
        self.builder.memory(op)
    }
}

/// The feature that an output needs, if the host lacks it.
fn lacking(host: &HostProfile, slot: Slot, stage: Stage) -> Option<&'static str> {
    match slot {
        Slot::Layer | Slot::Viewport if !host.vertex_layers => Some("layers and viewports that a vertex shader picks"),
        Slot::Clip(_) | Slot::Cull(_) if !host.clip_distances => Some("clip and cull distances"),
        Slot::Stencil if !host.stencil_export => Some("stencil export"),
        Slot::Colour(4..) if !host.dual_source_blend && stage.pixel_state().is_some_and(|state| state.dual_source) => {
            Some("dual-source blending")
        }
        _ => None,
    }
}
