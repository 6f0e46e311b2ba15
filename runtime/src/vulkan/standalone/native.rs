//! Runs modules that a shader compiler made on guest memory, as the baseline of benchmarks and tests.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::{Batch, DrawState, Memory, Pass};
use crate::guest::Groups;
use crate::heap::HeapKey;
use crate::image::{ImageBinding, SamplerBinding};
use crate::plan::{Bindings, Resource, Usage};
use crate::shader::{Binding, BindingKind, Interface};
use crate::vulkan::descriptors::{Descriptor, Slot};
use crate::vulkan::draw::bind_attribute;
use crate::vulkan::graphics::{self, Attribute, STAGES};
use crate::vulkan::pipeline::{Binder, Compiled, Module};
use crate::vulkan::recorder::resolve;
use crate::vulkan::textures::image_descriptor_type;
use crate::vulkan::{Device, DrawCall, Error, Pipeline, Textures};

fn usage(written: bool) -> Usage {
    Usage { read: true, written, ..Usage::default() }
}

fn add_buffer(bindings: &mut Bindings, range: Range<u64>, written: bool) {
    bindings.resources.push(Resource { range, padding: 0, usage: usage(written), descriptor: None });
}

fn add_texture(bindings: &mut Bindings, key: HeapKey) -> Result<BindingKind, Error> {
    let (image, sampler) = (bindings.images.len() as u32, bindings.samplers.len() as u32);
    match key {
        HeapKey::Image(descriptor, view) => {
            let is_storage = view.storage_level.is_some();
            bindings.images.push(ImageBinding { descriptor, view, usage: usage(is_storage), offset: 0 });
            Ok(if is_storage { BindingKind::StorageImage(image) } else { BindingKind::SampledImage(image) })
        }
        HeapKey::Sampler(descriptor, usage) => {
            bindings.samplers.push(SamplerBinding { descriptor, wide: None, usage, offset: 0 });
            Ok(BindingKind::Sampler(sampler))
        }
        _ => Err(Error::Invalid("an acceleration structure has no binding".into())),
    }
}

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
        let mut kinds = Vec::from_iter((0..buffers.len() as u32).map(BindingKind::Resource));
        let mut bindings = Bindings::default();
        buffers.into_iter().for_each(|range| add_buffer(&mut bindings, range, true));
        for &key in textures {
            kinds.push(add_texture(&mut bindings, key)?);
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

/// What one descriptor of a native draw holds.
#[derive(Clone, Debug)]
pub enum NativeBinding {
    /// Guest memory, as a uniform buffer.
    Uniform(Range<u64>),
    /// Guest memory, as a storage buffer.
    Storage(Range<u64>),
    /// An image or a sampler.
    Texture(HeapKey),
    /// An image with its sampler.
    Combined(HeapKey, HeapKey),
}

impl NativeBinding {
    fn descriptor_type(&self) -> vk::DescriptorType {
        match *self {
            Self::Uniform(_) => vk::DescriptorType::UNIFORM_BUFFER,
            Self::Storage(_) => vk::DescriptorType::STORAGE_BUFFER,
            Self::Texture(HeapKey::Image(_, view)) => image_descriptor_type(view),
            Self::Texture(_) => vk::DescriptorType::SAMPLER,
            Self::Combined(..) => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        }
    }

    fn keys(&self) -> Vec<HeapKey> {
        match *self {
            Self::Uniform(_) | Self::Storage(_) => Vec::new(),
            Self::Texture(key) => vec![key],
            Self::Combined(image, sampler) => vec![image, sampler],
        }
    }

    fn descriptor(&self, Memory { recorder, guest, .. }: &mut Memory) -> Result<Descriptor, Error> {
        if let Self::Uniform(range) | Self::Storage(range) = self {
            return Descriptor::buffer(
                &recorder.device,
                self.descriptor_type(),
                resolve(guest, range, 0, usage(false))?,
            );
        }
        let mut image = vk::DescriptorImageInfo::default();
        for key in self.keys() {
            match key {
                HeapKey::Image(words, view) => {
                    image = guest.served.view(&words, view, usage(false))?.descriptor().sampler(image.sampler);
                }
                HeapKey::Sampler(words, usage) => image.sampler = guest.served.sampler(&words, usage)?.handle,
                _ => {}
            }
        }
        Ok(Descriptor { image })
    }
}

/// A vertex attribute of a native draw.
#[derive(Clone, Debug)]
pub struct NativeAttribute {
    /// Its location in the module.
    pub location: u32,
    /// How each element is stored.
    pub format: vk::Format,
    /// The guest memory that holds it, from its first element on.
    pub bytes: Range<u64>,
    /// The bytes from one element to the next.
    pub stride: u32,
    /// Whether there is an element for each instance, and not for each vertex.
    pub per_instance: bool,
}

/// What the modules of a native draw are given.
#[derive(Clone, Debug, Default)]
pub struct NativeInputs {
    /// Each descriptor, after its set and its binding. Several with the same two make an array.
    pub bindings: Vec<(u32, u32, NativeBinding)>,
    /// The vertex attributes.
    pub attributes: Vec<NativeAttribute>,
    /// The push constants of both stages.
    pub constants: Vec<u32>,
}

/// A vertex module and a fragment module, with their targets and their inputs.
pub struct NativeDraw {
    program: Arc<Compiled>,
    pass: Pass,
    inputs: NativeInputs,
    /// The images to serve, and the buffers that may be written.
    served: Bindings,
}

impl NativeDraw {
    /// Compiles valid modules, which suit each other, the targets and the inputs.
    pub fn new(
        pass: &Pass,
        vertex: &[u32],
        pixel: Option<&[u32]>,
        state: &DrawState,
        mut inputs: NativeInputs,
    ) -> Result<Self, Error> {
        let (device, mut served, mut slots) = (pass.device(), Bindings::default(), Vec::new());
        inputs.bindings.sort_by_key(|&(set, binding, _)| (set, binding));
        for &(set, binding, ref held) in &inputs.bindings {
            slots.push(Slot { set, binding, ty: held.descriptor_type(), stages: STAGES[0] | STAGES[1] });
            held.keys().into_iter().try_for_each(|key| add_texture(&mut served, key).map(drop))?;
            if let NativeBinding::Storage(range) = held {
                add_buffer(&mut served, range.clone(), true);
            }
        }
        let attribute = |&NativeAttribute { location, format, stride, per_instance, .. }: &NativeAttribute| Attribute {
            location,
            format,
            offset: 0,
            stride,
            per_instance,
        };
        let attributes = Vec::from_iter(inputs.attributes.iter().map(attribute));
        let modules = [vertex].into_iter().chain(pixel).zip(STAGES);
        let modules = modules.map(|(spirv, stage)| Module::new(device, stage, spirv, &slots, None));
        let modules = modules.collect::<Result<_, _>>()?;
        let (binder, push) = (Binder::Sets { arrays: None }, 0..4 * inputs.constants.len() as u32);
        let program = state.describe(pass, |info| {
            Compiled::new(device, STAGES[0] | STAGES[1], &slots, binder, push, |layout, _| {
                // SAFETY: the state was checked against the pass and the device.
                unsafe { graphics::create(device, modules, &attributes, info.layout(layout), None, Default::default()) }
            })
        })?;
        Ok(Self { program, pass: pass.clone(), inputs, served })
    }

    /// Records a draw, which is ordered and timed as a translated one is.
    pub fn draw(&self, batch: &mut Batch<'_>, call: &DrawCall) -> Result<(), Error> {
        self.program.check_device(&batch.memory.recorder.device)?;
        batch.render(&self.pass, &[(&Interface::default(), &self.served)], |commands, memory| {
            let descriptors = self.inputs.bindings.iter().map(|(.., held)| held.descriptor(memory));
            let descriptors = descriptors.collect::<Result<Vec<_>, _>>()?;
            let Memory { recorder, guest, .. } = memory;
            recorder.frame.bind(&recorder.device, commands, &self.program, &descriptors)?;
            commands.push(&self.program, 0, &self.inputs.constants);
            for (attribute, number) in self.inputs.attributes.iter().zip(0..) {
                bind_attribute(commands, number, resolve(guest, &attribute.bytes, 0, usage(false))?);
            }
            call.bind_indices(commands, guest)?;
            call.record(commands);
            recorder.frame.number();
            Ok(())
        })
    }
}
