//! Tells a stub which of its bound descriptors the host lacks, so that the shader can filter in the host's place.
//!
//! The answer needs no guard. A module that filters by itself is right on any host, and a plan asks again for each view
//! and sampler that it binds.

use super::Lifter;
use crate::ir::ZERO;
use crate::model::image::access::{Filtering, Texels};
use crate::model::image::{ImageShape, SamplerUse, TexelType, View, ViewFormat};
use crate::model::{HeapKey, Ops, Value};

impl Lifter<'_, '_> {
    /// What `image_gaps` answers: bit 0 if the host has a raw view and not this one, and bit 1 if it lacks the sampler.
    pub(super) fn gaps(&mut self, at: &Texels, how: &Filtering) -> Value {
        let Some(shape) = self.as_constant(at.shape).map(ImageShape::from_number) else { return ZERO };
        let texels = TexelType::ALL[self.as_constant(at.texels).unwrap_or(0).min(2) as usize];
        let (compares, swizzled) = (self.flag(how.compares) == Some(true), self.flag(at.swizzled) == Some(true));
        let format = if compares { ViewFormat::Depth } else { ViewFormat::Native };
        let (view, memory) =
            (View { shape, texels, format, swizzled, storage_level: None }, self.preview.dispatch.memory);
        let lacks_view = self.preview(at.descriptor).is_some_and(|words| {
            memory.serves(HeapKey::Image(words, view)).is_err()
                && memory.serves(HeapKey::Image(words, view.raw())).is_ok()
        });
        let usage = SamplerUse { compares, integers: texels != TexelType::Float };
        let lacks_sampler = self.preview(how.sampler).is_some_and(|words @ [a, b, c, d, ..]| {
            let is_wide = self.preview.routing.widths().has_wide_samplers();
            memory
                .serves(if is_wide {
                    HeapKey::WideSampler(words, usage)
                } else {
                    HeapKey::Sampler([a, b, c, d], usage)
                })
                .is_err()
        });
        self.builder.word(u32::from(lacks_view) | u32::from(lacks_sampler) << 1)
    }
}
