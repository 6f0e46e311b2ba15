//! Keeps a guest in its own pixels and texels where the host's are of another size.
//!
//! Positions and point sizes are converted here. An image access only gets what the back end needs to convert it, since
//! that alone can ask the host for an image's size.

use super::Lifter;
use crate::Op;
use crate::guest::DrawValue;
use crate::guest::fixed_function::BareStage;
use crate::ir::{Action, FilterOp, Scaling, TRUE, ZERO};
use crate::model::image::ImageShape;
use crate::model::image::access::Texels;
use crate::model::stage::{Slot, StageOp};
use crate::model::{Cause, Ops, Value};

/// How near to the edge of a texel an access may aim, so that rounding keeps it inside.
const MARGIN: f32 = 1.0 / 64.0;
const LAST_LEVEL: u64 = 15;

impl Lifter<'_, '_> {
    /// Whether the host's word for an input or an output is in pixels that may not be the guest's.
    pub(super) fn counts_pixels(&self, slot: Slot) -> bool {
        let stage = self.builder.ir.stage();
        self.settings.scaling
            && match slot {
                Slot::Position(0 | 1) | Slot::Centre(0 | 1) => stage.interpolates(),
                // What groups leave in buffers is scaled by the module that draws it.
                Slot::PointSize => stage.group_state().is_none_or(|state| state.is_mesh),
                _ => false,
            }
    }

    pub(super) fn scaled_op(&mut self, when: Value, op: StageOp) -> Value {
        match op {
            StageOp::StoreOutput(slot, vertex, word) if self.counts_pixels(slot) => {
                let word = self.times(word, DrawValue::Scale);
                self.host_op(when, StageOp::StoreOutput(slot, vertex, word))
            }
            StageOp::LoadInput(slot, _) | StageOp::LoadOutput(slot, _) if self.counts_pixels(slot) => {
                let word = self.host_op(when, op);
                self.times(word, DrawValue::InverseScale)
            }
            _ => self.host_op(when, op),
        }
    }

    fn times(&mut self, word: Value, factor: DrawValue) -> Value {
        let factor = self.draw_value(factor);
        self.op(Op::FMul, &[word, factor])
    }

    /// What an access needs in order to reach an image of another size. Most samples need nothing.
    pub(super) fn image_scaling(
        &mut self,
        at: &Texels,
        shape: ImageShape,
        action: Action,
        filter: Option<FilterOp>,
    ) -> Scaling {
        let counts_texels = filter.is_none_or(|filter| filter.gathers.is_some() || filter.offset != [0; 3]);
        if !self.settings.scaling || shape.axes() != 2 || shape.is_cube() || !counts_texels {
            return Scaling::NONE;
        }
        let level = match filter {
            None if !shape.is_multisampled() => at.level,
            Some(FilterOp { gathers: None, has_slopes: false, from_quad: false, .. }) => {
                let terms = [at.level, self.real(0.5)];
                let nearest = self.op(Op::FAdd, &terms);
                let (wanted, count) = (self.op(Op::FloatToU32, &[nearest]), self.op(Op::BitCount, &[at.levels]));
                let last = self.builder.op_with(Op::Sub, count, 1);
                self.op(Op::UMin, &[wanted, last])
            }
            _ => ZERO,
        };
        let level = self.builder.op_with(Op::UMin, level, LAST_LEVEL);
        let Some(size) = self.preview.routing.format.and_then(|format| format.size(self, at.descriptor, level)) else {
            let cause = Cause::Refused("its spec gives images no `size`, so they cannot be scaled");
            self.refusal.get_or_insert((self.site.pc, cause));
            return Scaling::NONE;
        };
        let (half, is_fixed) = (self.real(0.5), at.position[..2].iter().all(|&it| self.builder.ir[it].is_planned()));
        // A pixel takes the part of a texel that it has of the guest's pixel.
        let follows_pixel = self.builder.ir.stage().interpolates()
            && filter.is_none()
            && !is_fixed
            && !matches!(action, Action::Atomic(_));
        match follows_pixel {
            false => Scaling { size, level, within: [half; 2], reach: half },
            true => {
                let within = [0, 1].map(|axis| self.place_in_pixel(axis));
                let reach = if action == Action::Store { self.draw_value(DrawValue::HalfPixel) } else { ZERO };
                Scaling { size, level, within, reach }
            }
        }
    }

    fn place_in_pixel(&mut self, axis: u8) -> Value {
        let centre = self.operate(TRUE, Ok(StageOp::LoadInput(Slot::Centre(axis), None)));
        let (corner, [least, most]) = (self.op(Op::Floor, &[centre]), [MARGIN, 1.0 - MARGIN].map(|it| self.real(it)));
        let place = self.op(Op::FSub, &[centre, corner]);
        let place = self.op(Op::FMax, &[place, least]);
        self.op(Op::FMin, &[place, most])
    }
}
