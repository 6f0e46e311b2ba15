//! A pipeline's buffers and images in guest memory. The source and the translation both use these very bytes.

use std::ops::Range;

use fastrand::Rng;
use wavelift::AddressSpace;
use wavelift::heap::HeapKey;
use wavelift::image::{self, Number, SamplerUse, TexelType, View, ViewFormat};
use wavelift::vulkan::ash::vk::DescriptorType;
use wavelift::vulkan::{DrawCall, Indices};

use super::format::{Format, float_bits, real};
use super::guest::Guest;
use super::pipeline::{Attribute, Binding, Image, Pipeline, Sampler, Store};
use super::stock::{self, Texture};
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
    /// The source's draw. That of a mesh pipeline counts its workgroups.
    pub call: DrawCall,
    next: u64,
}

/// Makes `size` bytes of random texels, or zeros.
fn filled(size: usize, format: Option<Format>, rng: &mut Rng) -> Vec<u8> {
    let mut contents = vec![0; size];
    match format {
        Some(Format::FLOAT) => contents.as_chunks_mut().0.fill_with(|| real(rng).to_le_bytes()),
        Some(format) if format.number == Number::Float => {
            contents.chunks_mut(format.bytes()).for_each(|texel| format.randomise(texel, rng));
        }
        Some(_) => rng.fill(&mut contents),
        None => {}
    }
    contents
}

/// The bytes of an image that holds a texture.
fn painted(size: usize, texture: &Texture, format: Format, image: &image::Image) -> Vec<u8> {
    let mut stored = vec![0; size];
    for (levels, layer) in texture.layers.iter().zip(0..) {
        for (texels, level) in levels.iter().zip(0..) {
            let side = texels.len().isqrt() as u32;
            for (texel, index) in texels.iter().zip(0..) {
                let address = image.texel_address(level, [index % side, index / side, layer]);
                let offset = address.expect("the image has the texture's size") - image.address;
                let mut channels = texel.to_array().into_iter();
                format.pack(&mut stored[offset as usize..][..format.bytes()], |width| {
                    match channels.next().unwrap_or_default() {
                        value if format.number == Number::Float => float_bits(value, width),
                        value => (value.clamp(0.0, 1.0) * (u32::MAX >> (32 - width)) as f32).round() as u32,
                    }
                });
            }
        }
    }
    stored
}

/// A binding's sampler, with a bias in 256ths of a level.
pub fn sampler(binding: &Binding, guest: &dyn Guest, bias: i32) -> HeapKey {
    let mut usage = SamplerUse::default();
    (usage.compares, usage.integers) = (binding.sampler.compares, !binding.sampler.filters);
    guest.sampler(Sampler { bias, ..binding.sampler }, usage)
}

impl Resources {
    pub fn new(pipeline: &Pipeline, guest: &dyn Guest) -> Result<Self> {
        let (memory, elements, vertices) = Default::default();
        let mut own = Self { memory, elements, vertices, call: DrawCall::new(0), next: FIRST_ADDRESS };
        for binding in &pipeline.bindings {
            let elements = (0..binding.count).map(|index| own.element(pipeline, binding, index, guest));
            let elements = elements.collect::<Result<_>>()?;
            own.elements.push(elements);
        }
        own.add_vertices(pipeline)?;
        Ok(own)
    }

    fn add_vertices(&mut self, pipeline: &Pipeline) -> Result {
        let (description, stride) = (&pipeline.description, pipeline.stride() as usize);
        let (mesh, first) = (description.mesh.as_deref().map(stock::mesh).transpose()?, description.first_vertex);
        (self.call.instances, self.call.first_instance) =
            (description.instances.unwrap_or(1), description.first_instance);
        let count = if let Some(mesh) = &mesh {
            let indices = self.place(4 * mesh.indices.len() as u64, |_| bytes(&mesh.indices))?;
            (self.call.count, self.call.vertex_offset) = (mesh.indices.len() as u32, first.try_into()?);
            self.call.indices = Some(Indices::U32(indices.start));
            mesh.vertices.len() as u32
        } else {
            let groups = pipeline.is_mesh().then(|| pipeline.groups().into_iter().fold(1, u32::saturating_mul));
            (self.call.count, self.call.first) = (groups.or(description.count).unwrap_or(3), first);
            self.call.count
        };
        if stride == 0 {
            return Ok(());
        }
        self.vertices = self.place(stride as u64 * (u64::from(first) + u64::from(count)), |size| {
            let (mut vertices, rng) = (vec![0; size], &mut Rng::with_seed(u64::MAX));
            for (index, vertex) in vertices.chunks_mut(stride).skip(first as usize).enumerate() {
                let given = mesh.as_ref().map(|mesh| mesh.vertices[index].words());
                for &Attribute { location, format, offset } in &pipeline.attributes {
                    let place = &mut vertex[offset as usize..][..format.bytes()];
                    match given.as_ref().and_then(|given| given.get(location as usize)) {
                        Some(words) => place.copy_from_slice(&bytes(words)[..format.bytes()]),
                        None => format.randomise(place, rng),
                    }
                }
            }
            vertices
        })?;
        Ok(())
    }

    /// Maps some words of the guest's own, such as a driver's table.
    pub fn add(&mut self, words: &[u32]) -> Result<Range<u64>> {
        if words.is_empty() { Ok(0..0) } else { self.place(4 * words.len() as u64, |_| bytes(words)) }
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

    fn element(&mut self, pipeline: &Pipeline, binding: &Binding, index: u32, guest: &dyn Guest) -> Result<Element> {
        let seed = u64::from(binding.set) << 56 ^ u64::from(binding.number) << 24 ^ u64::from(index);
        let (sampler, stock, rng) =
            (sampler(binding, guest, 0), binding.entry.stock.as_deref(), &mut Rng::with_seed(seed));
        let (held, range) = match binding.store {
            None => (NativeBinding::Texture(sampler), 0..0),
            Some(Store::Buffer { bytes: size }) => {
                let range = match stock.map(|name| stock::buffer(name, pipeline.size())).transpose()? {
                    Some(words) => self.place(4 * words.len() as u64, |_| bytes(&words)),
                    None => self.place(size.into(), |size| {
                        let mut contents = filled(size, binding.fill(), rng);
                        if let Some(period) = binding.entry.words_every {
                            let words = contents.chunks_mut(4).skip(period.get() - 1).step_by(period.get());
                            words.for_each(|word| rng.fill(word));
                        }
                        contents
                    }),
                }?;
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
                let texture = stock.map(|name| stock::texture(name, index)).transpose()?;
                let (key, range) = self.image(binding, image, texture, guest, rng)?;
                let is_combined = binding.ty == DescriptorType::COMBINED_IMAGE_SAMPLER;
                (if is_combined { NativeBinding::Combined(key, sampler) } else { NativeBinding::Texture(key) }, range)
            }
        };
        Ok(Element { held, range })
    }

    fn image(
        &mut self,
        binding: &Binding,
        mut image: Image,
        texture: Option<Texture>,
        guest: &dyn Guest,
        rng: &mut Rng,
    ) -> Result<(HeapKey, Range<u64>)> {
        if let Some(Texture { side, layers }) = &texture {
            if layers.len() != image.slices as usize || binding.format.texels() != TexelType::Float {
                return Err(format!("binding {}.{} is not of its texture's type", binding.set, binding.number).into());
            }
            (image.sides, image.levels) = ([*side; 2], layers[0].len() as u32);
        }
        let descriptor = guest.image(image, binding.format, self.next)?;
        let decoded = guest.descriptors().and_then(|format| format.image(&descriptor));
        let range = match decoded.and_then(|decoded| Some((decoded.bytes()?, decoded))) {
            // A target will stand for it, so it needs only an address.
            _ if image.is_multisampled() => self.place(4, |size| vec![0; size]),
            Some((size, decoded)) => self.place(size.next_multiple_of(16), |size| match &texture {
                Some(texture) => painted(size, texture, binding.format, &decoded),
                None => filled(size, binding.fill(), rng),
            }),
            None => Err("guest memory cannot hold the image of the guest's descriptor".into()),
        }?;
        let mut view = View::default();
        (view.shape, view.texels) = (image.shape, binding.format.texels());
        (view.swizzled, view.storage_level) = (!image.is_storage, image.is_storage.then_some(0));
        view.format = if binding.sampler.compares { ViewFormat::Depth } else { ViewFormat::Native };
        Ok((HeapKey::Image(descriptor, view), range))
    }
}
