//! No guest at all: the source races itself. That shows whether a pipeline is valid and repeatable, and how much the
//! times wander.

use wavelift::heap::HeapKey;
use wavelift::image::{DescriptorFormat, SamplerUse};
use wavelift::rdna2::Wave;
use wavelift::vulkan::DrawCall;

use super::rdna2::Rdna2;
use super::{Guest, Stage};
use crate::Result;
use crate::race::format::Format;
use crate::race::pipeline::{Image, Pipeline, Sampler};
use crate::race::resources::Resources;

pub struct Source;

/// Images in guest memory need some guest's descriptors.
const DESCRIBER: Rdna2 = Rdna2::plain(Wave::Wave64);

impl Guest for Source {
    fn compile(&self, _: &Pipeline) -> Result {
        Ok(())
    }

    fn descriptors(&self) -> Option<DescriptorFormat> {
        DESCRIBER.descriptors()
    }

    fn image(&self, image: Image, format: Format, address: u64) -> Result<[u32; 8]> {
        DESCRIBER.image(image, format, address)
    }

    fn sampler(&self, sampler: Sampler, usage: SamplerUse) -> HeapKey {
        DESCRIBER.sampler(sampler, usage)
    }

    fn load(&self, _: &Pipeline, _: &mut Resources) -> Result<Vec<Stage>> {
        Ok(Vec::new())
    }

    fn call(&self, source: DrawCall) -> DrawCall {
        source
    }
}
