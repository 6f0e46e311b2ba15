//! Demotes pixels, and orders them.

use rspirv::spirv::{Capability, Op as Spv};

use crate::ir::Block;
use crate::model::Value;
use crate::spirv::Emitter;
use crate::spirv::module::Id;

impl Emitter<'_, '_> {
    /// A host's demotion spares the rest of a quad's work, and ends a loop that only a discard leaves. But a helper
    /// cannot report for its quad, and a subgroup's votes need all of their quads. So there the pixel is only marked,
    /// unless a loop may follow.
    pub(super) fn demote(&mut self, when: Value, block: Block) {
        let may_loop = block < self.ports.loops_end;
        if self.ports.demotes && (may_loop || !(self.memory.ending.relays || self.ir.is_partial())) {
            let when = self.condition(when);
            self.module.require(Capability::DemoteToHelperInvocation);
            self.module.when(when, |module| module.statement(Spv::DemoteToHelperInvocation, &[]));
            self.ports.pixel.discards = true;
        } else if may_loop && !self.ir.is_partial() {
            let is_dropped = self.bits(when);
            let [discard, rest] = [self.module.id(), self.module.id()];
            self.module.split(is_dropped, [discard, rest], rest);
            self.end_pixel(discard, rest);
        } else {
            self.ports.marks_discards = true;
            self.mark_discarded(when);
        }
    }

    /// An entry point that calls `inner` for each sample, or in the order of the primitives, if the state asks for that.
    pub(super) fn pixel_entry_point(&mut self, inner: Id) -> Id {
        let Some(state) = self.ports.stage.pixel_state().filter(|state| state.per_sample || state.ordered) else {
            return inner;
        };
        let module = &mut self.module;
        let void = module.shared_type(Spv::TypeVoid, &[]);
        let (suspended, main, _) = module.open_function(void, &[]);
        if state.per_sample {
            self.ports.sample_index(module);
        }
        if state.ordered {
            module.require(Capability::FragmentShaderPixelInterlockEXT);
            module.statement(Spv::BeginInvocationInterlockEXT, &[]);
        }
        module.typed(Spv::FunctionCall, void, &[inner]);
        if state.ordered {
            module.statement(Spv::EndInvocationInterlockEXT, &[]);
        }
        module.statement(Spv::Return, &[]);
        module.close_function(suspended);
        main
    }
}
