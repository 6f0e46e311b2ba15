//! Runs a module that a shader compiler made on guest memory, as the baseline of benchmarks and tests.

use std::ops::Range;

use super::Batch;
use crate::guest::Groups;
use crate::heap::HeapKey;
use crate::image::{ImageBinding, SamplerBinding};
use crate::plan::{Bindings, Resource, Usage};
use crate::shader::{Binding, BindingKind, Interface};
use crate::vulkan::{Device, Error, Pipeline};

/// A compute module whose bindings lie in set 0 from 0 upward, with what they and its push constants are given.
pub struct NativePipeline {
    pipeline: Pipeline,
    bindings: Bindings,
}

impl NativePipeline {
    /// Compiles a valid module, which will be given these ranges of guest memory and up to 32 push constants.
    pub fn new(device: &Device, spirv: &[u32], buffers: Vec<Range<u64>>, constants: Vec<u32>) -> Result<Self, Error> {
        Self::with_textures(device, spirv, buffers, &[], constants)
    }

    /// The same, with images and samplers in the bindings after its storage buffers.
    pub fn with_textures(
        device: &Device,
        spirv: &[u32],
        buffers: Vec<Range<u64>>,
        textures: &[HeapKey],
        constants: Vec<u32>,
    ) -> Result<Self, Error> {
        let usage = |written| Usage { read: true, written, ..Usage::default() };
        let mut kinds = Vec::from_iter((0..buffers.len() as u32).map(BindingKind::Resource));
        let mut bindings = Bindings::default();
        bindings.resources.extend(buffers.into_iter().map(|range| Resource {
            range,
            padding: 0,
            usage: usage(true),
            descriptor: None,
        }));
        for &key in textures {
            let (image, sampler) = (bindings.images.len() as u32, bindings.samplers.len() as u32);
            match key {
                HeapKey::Image(descriptor, view) => {
                    let is_storage = view.storage_level.is_some();
                    kinds.push(if is_storage {
                        BindingKind::StorageImage(image)
                    } else {
                        BindingKind::SampledImage(image)
                    });
                    bindings.images.push(ImageBinding { descriptor, view, usage: usage(is_storage), offset: 0 });
                }
                HeapKey::Sampler(descriptor, usage) => {
                    kinds.push(BindingKind::Sampler(sampler));
                    bindings.samplers.push(SamplerBinding { descriptor, usage, offset: 0 });
                }
                HeapKey::Scene(_) => return Err(Error::Invalid("an acceleration structure has no binding".into())),
            }
        }
        let interface = Interface {
            bindings: kinds.into_iter().zip(0..).map(|(kind, binding)| Binding { set: 0, binding, kind }).collect(),
            push_constants: 0..4 * constants.len() as u32,
            ..Interface::default()
        };
        bindings.push_constants = constants;
        Ok(Self { pipeline: Pipeline::of_module(device, spirv, interface, Default::default())?, bindings })
    }

    /// Records a dispatch, which is ordered and timed as a translated one is.
    pub fn dispatch(&self, batch: &mut Batch<'_>, counts: [u32; 3]) -> Result<(), Error> {
        batch.dispatch(&self.pipeline, &self.bindings, Groups::Direct(counts))
    }
}
