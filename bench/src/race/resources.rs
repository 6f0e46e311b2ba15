//! A pipeline's buffers and images in guest memory. The source and the translation both use these very bytes.

use std::ops::Range;

use fastrand::Rng;
use wavelift::AddressSpace;
use wavelift::heap::HeapKey;
use wavelift::image::{Layout, SamplerUse, View, ViewFormat};
use wavelift::vulkan::ash::vk::DescriptorType;

use super::format::Format;
use super::guest::Guest;
use super::pipeline::{Binding, Image, Pipeline, Store};
use crate::Result;
use crate::native::NativeBinding;
use crate::timing::bytes;

const FIRST_ADDRESS: u64 = 1 << 32;
const MAX_BYTES: u64 = 8 << 30;

/// One element of a binding.
pub struct Element {
    pub held: NativeBinding,
    /// A lone sampler's is empty.
    pub range: Range<u64>,
}

pub struct Resources {
    pub memory: AddressSpace,
    /// The elements of each of the pipeline's bindings.
    pub elements: Vec<Vec<Element>>,
    pub vertices: Range<u64>,
    next: u64,
}

/// Makes `size` bytes of random texels, or zeros.
fn filled(size: usize, format: Option<Format>, rng: &mut Rng) -> Vec<u8> {
    let mut contents = vec![0; size];
    match format {
        Some(format) if format.number == wavelift::image::Number::Float => {
            contents.chunks_mut(format.bytes()).for_each(|texel| format.randomise(texel, rng));
        }
        Some(_) => rng.fill(&mut contents),
        None => {}
    }
    contents
}

impl Resources {
    pub fn new(pipeline: &Pipeline, guest: &dyn Guest) -> Result<Self> {
        let mut own = Self { memory: AddressSpace::new(), elements: Vec::new(), vertices: 0..0, next: FIRST_ADDRESS };
        for binding in &pipeline.bindings {
            let mut rng = Rng::with_seed(u64::from(binding.set) << 32 | u64::from(binding.number));
            let elements = (0..binding.count).map(|_| own.element(binding, guest, &mut rng)).collect::<Result<_>>()?;
            own.elements.push(elements);
        }
        let (stride, rng) = (u64::from(pipeline.stride()), &mut Rng::with_seed(u64::MAX));
        let count = u64::from(pipeline.description.first_vertex) + u64::from(pipeline.description.count.unwrap_or(3));
        if stride > 0 {
            own.vertices = own.place(stride * count, |size| {
                let mut vertices = vec![0; size];
                for vertex in vertices.chunks_mut(stride as usize) {
                    for attribute in &pipeline.attributes {
                        let own = &mut vertex[attribute.offset as usize..][..attribute.format.bytes()];
                        attribute.format.randomise(own, rng);
                    }
                }
                vertices
            })?;
        }
        Ok(own)
    }

    /// Maps the next region, with a gap after it.
    fn place(&mut self, size: u64, contents: impl FnOnce(usize) -> Vec<u8>) -> Result<Range<u64>> {
        let range = self.next..self.next + size;
        if range.end - FIRST_ADDRESS > MAX_BYTES {
            return Err(format!("the pipeline's resources have over {} GiB", MAX_BYTES >> 30).into());
        }
        self.next = (range.end + 1).next_multiple_of(1 << 16);
        self.memory.map(range.start, contents(size as usize))?;
        Ok(range)
    }

    fn element(&mut self, binding: &Binding, guest: &dyn Guest, rng: &mut Rng) -> Result<Element> {
        let mut usage = SamplerUse::default();
        (usage.compares, usage.integers) = (binding.sampler.compares, !binding.sampler.filters);
        let sampler = guest.sampler(binding.sampler, usage);
        let (held, range) = match binding.store {
            None => (NativeBinding::Texture(sampler), 0..0),
            Some(Store::Buffer { bytes: size }) => {
                let range = self.place(size.into(), |size| filled(size, binding.fill(), rng))?;
                let first = bytes(&Vec::from_iter(binding.entry.words.iter().map(|word| word.bits())));
                if self.memory.write(range.start, &first) < first.len() {
                    return Err(format!("binding {}.{} has more words than bytes", binding.set, binding.number).into());
                }
                let held = match binding.ty {
                    DescriptorType::UNIFORM_BUFFER => NativeBinding::Uniform(range.clone()),
                    DescriptorType::STORAGE_BUFFER => NativeBinding::Storage(range.clone()),
                    DescriptorType::UNIFORM_TEXEL_BUFFER => {
                        NativeBinding::UniformTexels(range.clone(), binding.format.host)
                    }
                    _ => NativeBinding::StorageTexels(range.clone(), binding.format.host),
                };
                (held, range)
            }
            Some(Store::Image(image)) => {
                let (key, range) = self.image(binding, image, guest, rng)?;
                let is_combined = binding.ty == DescriptorType::COMBINED_IMAGE_SAMPLER;
                (if is_combined { NativeBinding::Combined(key, sampler) } else { NativeBinding::Texture(key) }, range)
            }
        };
        Ok(Element { held, range })
    }

    fn image(
        &mut self,
        binding: &Binding,
        image: Image,
        guest: &dyn Guest,
        rng: &mut Rng,
    ) -> Result<(HeapKey, Range<u64>)> {
        let descriptor = guest.image(image, binding.format, self.next)?;
        let decoded = guest.descriptors().and_then(|format| format.image(&descriptor));
        let Some(Layout::Linear(layout)) = decoded.map(|image| image.layout) else {
            return Err("the guest's descriptor is not that of a linear image".into());
        };
        let range =
            self.place(layout.slice_bytes * u64::from(image.slices), |size| filled(size, binding.fill(), rng))?;
        let mut view = View::default();
        (view.shape, view.texels) = (image.shape, binding.format.texels());
        (view.swizzled, view.storage_level) = (!image.is_storage, image.is_storage.then_some(0));
        view.format = if binding.sampler.compares { ViewFormat::Depth } else { ViewFormat::Native };
        Ok((HeapKey::Image(descriptor, view), range))
    }
}
