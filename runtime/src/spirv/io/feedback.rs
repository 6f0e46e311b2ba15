//! Transform feedback. Each word that it takes has an output of its own, so that a buffer may hold any words in any
//! order, and as the guest wrote them.

use rspirv::spirv::{Capability, Decoration};

use super::{Port, Ports};
use crate::model::Cause;
use crate::model::stage::{Capture, Slot, StageOptions};
use crate::spirv::module::Scalar::U32;
use crate::spirv::module::{Id, Module};

#[derive(Clone, Copy)]
pub(super) struct Captured {
    pub capture: Capture,
    pub location: u32,
    component: u32,
}

impl Ports {
    /// Packs the words of each buffer into the locations that the parameters leave.
    pub(super) fn place_captures(&mut self, options: Option<&StageOptions>, room: u32) -> Result<(), Cause> {
        let mut free = (0..room).filter(|&location| !self.locations.contains(&Some(location)));
        let no_room =
            || Cause::Host(format!("its {room} locations do not hold both the parameters and transform feedback"));
        for capture in options.into_iter().flat_map(StageOptions::captures) {
            let (location, component) = match self.captured.last() {
                Some(last) if last.capture.buffer == capture.buffer && last.component < 3 => {
                    (last.location, last.component + 1)
                }
                _ => (free.next().ok_or_else(no_room)?, 0),
            };
            self.captured.push(Captured { capture, location, component });
            self.vertex.feedback_buffers |= 1 << capture.buffer;
        }
        Ok(())
    }

    pub(super) fn stream_of(&self, slot: Slot) -> u8 {
        if let Slot::Captured(number) = slot { self.captured[usize::from(number)].capture.stream } else { 0 }
    }

    pub(super) fn captured_word(&mut self, module: &mut Module, number: u8) -> Id {
        let Captured { capture, location, component } = self.captured[usize::from(number)];
        self.variable(module, Port::Captured(number), |module, variable| {
            module.require(Capability::TransformFeedback);
            module.decorate(variable, Decoration::Location, &[location]);
            module.decorate(variable, Decoration::Component, &[component]);
            module.decorate(variable, Decoration::XfbBuffer, &[capture.buffer]);
            module.decorate(variable, Decoration::XfbStride, &[capture.stride]);
            module.decorate(variable, Decoration::Offset, &[capture.offset]);
            if capture.stream != 0 {
                module.require(Capability::GeometryStreams);
                module.decorate(variable, Decoration::Stream, &[capture.stream.into()]);
            }
            module.scalar(U32)
        })
    }
}
