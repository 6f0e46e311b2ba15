//! Images, samplers, and the descriptors that a shader picks while it runs.

use std::collections::HashSet;

use wavelift::heap::{self, HeapKey, HeapLayout};
use wavelift::image::{ImageShape, SamplerUse, TexelType, View, ViewFormat};

use crate::abi::{Growing, WaveliftBytes, borrow, fill, give, items, pick, put, read};
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::host::WaveliftHost;
use crate::plan::{WaveliftBindings, usage_flags};

/// How an instruction uses an image.
#[repr(u32)]
pub enum WaveliftImageUse {
    Sample = 0,
    Load = 1,
    Store = 2,
}

/// Flags for what a shader does itself, in place of the host's view.
#[repr(u32)]
pub enum WaveliftConversion {
    /// It swizzles what it samples. Loads and stores always do.
    Swizzle = 1,
    /// It converts the format of what it loads or stores, through a raw view.
    Format = 2,
    /// Only for samples of picked images: a promise that the dispatch writes none of their memory. It makes them faster.
    Unwritten = 4,
    /// Where it picks a sample's image or sampler, it has a second path for those that Vulkan lacks.
    Filter = 8,
}

#[repr(u32)]
pub enum WaveliftDescriptorKind {
    Image = 1,
    Sampler = 2,
    AccelerationStructure = 3,
}

/// The type of a view.
#[expect(dead_code)]
#[repr(u32)]
pub enum WaveliftImageShape {
    Line = 0,
    Plane = 1,
    Volume = 2,
    Cube = 3,
    LineArray = 4,
    PlaneArray = 5,
    Multisampled = 6,
    MultisampledArray = 7,
    CubeArray = 8,
    /// No view has it.
    Buffer = 9,
}

/// The type of the values that a view gives.
#[expect(dead_code)]
#[repr(u32)]
pub enum WaveliftTexels {
    Float = 0,
    Uint = 1,
    Sint = 2,
}

/// The format of a view.
#[expect(dead_code)]
#[repr(u32)]
pub enum WaveliftViewFormat {
    /// The host's equal of the guest's.
    Native = 0,
    /// The same, as a format that depth comparisons can use.
    Depth = 1,
    /// A texel's bits: R8_UINT, R16_UINT, R32_UINT, R32G32_UINT or R32G32B32A32_UINT, by its size.
    Raw = 2,
    /// R64_UINT, for atomics.
    Raw64 = 3,
}

/// A guest's descriptor, with what a shader needs of it. Fields of another kind are 0.
#[derive(Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct WaveliftDescriptor {
    pub struct_size: u32,
    /// A `WaveliftDescriptorKind`.
    pub kind: u32,
    /// The guest's descriptor, or the four words that name an acceleration structure, with zeros after them.
    pub words: [u32; 8],
    /// The first instruction that uses it, in bytes from the entry point. It is 0 for a key.
    pub offset: i64,
    /// An image's `WaveliftUsage` flags. They are 0 for a key.
    pub usage: u32,
    /// The `WaveliftImageShape` of the view, which starts at the descriptor's first layer and first level.
    pub shape: u32,
    /// A `WaveliftTexels`.
    pub texels: u32,
    /// A `WaveliftViewFormat`.
    pub format: u32,
    /// Whether the view applies the descriptor's swizzle. Otherwise its own is the identity.
    pub swizzled: u32,
    /// Whether it is a storage image.
    pub storage: u32,
    /// A storage image's one level, counted from the descriptor's first.
    pub storage_level: u32,
    /// Whether a sampler compares depths. Its coordinates are always normalised.
    pub compares: u32,
    /// Whether a sampler reads integers, and so has an integer border and no filter.
    pub integers: u32,
    /// Whether it is a sampler of eight words, as Maxwell's are, and not of four.
    pub wide: u32,
}

// SAFETY: it is integers, with no padding.
unsafe impl Growing for WaveliftDescriptor {}

impl WaveliftDescriptor {
    fn of(kind: WaveliftDescriptorKind, descriptor: &[u32]) -> Self {
        let mut words = [0; 8];
        words[..descriptor.len()].copy_from_slice(descriptor);
        Self { kind: kind as u32, words, ..Self::default() }
    }

    pub fn image(descriptor: [u32; 8], view: View) -> Self {
        Self {
            shape: view.shape as u32,
            texels: view.texels as u32,
            format: view.format as u32,
            swizzled: view.swizzled.into(),
            storage: view.storage_level.is_some().into(),
            storage_level: view.storage_level.unwrap_or(0),
            ..Self::of(WaveliftDescriptorKind::Image, &descriptor)
        }
    }

    pub fn sampler(descriptor: &[u32], usage: SamplerUse) -> Self {
        let plain = Self::of(WaveliftDescriptorKind::Sampler, descriptor);
        let wide = (descriptor.len() > 4).into();
        Self { compares: usage.compares.into(), integers: usage.integers.into(), wide, ..plain }
    }

    pub fn key(&self) -> Result<HeapKey> {
        use ViewFormat::{Depth, Native, Raw, Raw64};
        use WaveliftDescriptorKind::{AccelerationStructure, Image, Sampler};
        let (words @ [a, b, c, d, ..], mut view, mut usage) = (self.words, View::default(), SamplerUse::default());
        view.shape = *pick(ImageShape::ALL.iter(), self.shape, "shape")?;
        view.texels = pick([TexelType::Float, TexelType::Uint, TexelType::Sint], self.texels, "type of texel")?;
        view.format = pick([Native, Depth, Raw, Raw64], self.format, "format of a view")?;
        view.storage_level = (self.storage != 0).then_some(pick(0..16, self.storage_level, "level")?);
        (view.swizzled, usage.compares, usage.integers) = (self.swizzled != 0, self.compares != 0, self.integers != 0);
        match self.kind {
            kind if kind == Image as u32 => Ok(HeapKey::Image(words, view)),
            kind if kind == Sampler as u32 && self.wide != 0 => Ok(HeapKey::WideSampler(words, usage)),
            kind if kind == Sampler as u32 => Ok(HeapKey::Sampler([a, b, c, d], usage)),
            kind if kind == AccelerationStructure as u32 => Ok(HeapKey::Scene([a, b, c, d])),
            kind => Err(Failure::invalid(format!("there is no kind of descriptor {kind}"))),
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_bindings_image(
    bindings: *const WaveliftBindings,
    index: u32,
    out: *mut WaveliftDescriptor,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let image = pick(&borrow(bindings, "bindings")?.0.images, index, "image")?;
        let plain = WaveliftDescriptor::image(image.descriptor, image.view);
        fill(out, WaveliftDescriptor { offset: image.offset, usage: usage_flags(image.usage), ..plain })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_bindings_sampler(
    bindings: *const WaveliftBindings,
    index: u32,
    out: *mut WaveliftDescriptor,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let sampler = pick(&borrow(bindings, "bindings")?.0.samplers, index, "sampler")?;
        let words = sampler.wide.as_ref().map_or(&sampler.descriptor[..], |words| words);
        let plain = WaveliftDescriptor::sampler(words, sampler.usage);
        fill(out, WaveliftDescriptor { offset: sampler.offset, ..plain })
    })
}

/// The words of the buffer of misses. It is an array of `WaveliftKey`; one whose first word is 0 is unused.
pub const WAVELIFT_MISS_WORDS: usize = 2304;
const _: () = assert!(WAVELIFT_MISS_WORDS == heap::MISS_WORDS);

/// A descriptor that a shader picked while it ran, as the shader reports it and looks it up.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct WaveliftKey {
    pub words: [u32; 9],
}

/// A key, and the slot of the heap that holds its descriptor.
#[repr(C)]
pub struct WaveliftSlot {
    pub key: WaveliftKey,
    pub slot: u32,
}

impl WaveliftKey {
    fn to_rust(self) -> Result<HeapKey> {
        HeapKey::from_words(self.words)
            .ok_or_else(|| Failure::invalid(format!("no key starts with {:#x}", self.words[0])))
    }
}

/// What to put in the slot of a key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_key_describe(
    key: *const WaveliftKey,
    out: *mut WaveliftDescriptor,
) -> WaveliftStatus {
    let describe = |key: &WaveliftKey| match key.to_rust()? {
        HeapKey::Image(descriptor, view) => Ok(WaveliftDescriptor::image(descriptor, view)),
        HeapKey::Sampler(descriptor, usage) => Ok(WaveliftDescriptor::sampler(&descriptor, usage)),
        HeapKey::WideSampler(descriptor, usage) => Ok(WaveliftDescriptor::sampler(&descriptor, usage)),
        HeapKey::Scene(words) => Ok(WaveliftDescriptor::of(WaveliftDescriptorKind::AccelerationStructure, &words)),
        other => Err(Failure::new(WaveliftStatus::Internal, format!("the C API has no name for {other:?}"))),
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { fill(out, describe(borrow(key, "key")?)?) })
}

/// The contents of `WAVELIFT_BINDING_KIND_DESCRIPTOR_TABLE` that give these distinct keys their slots.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_descriptor_table(
    slots: *const WaveliftSlot,
    count: usize,
    out: *mut WaveliftBytes,
) -> WaveliftStatus {
    let build = |slots: &[WaveliftSlot]| {
        let slots = slots.iter().map(|slot| Ok((slot.key.to_rust()?, slot.slot))).collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        if let Some((key, _)) = slots.iter().find(|(key, _)| !seen.insert(*key)) {
            return Err(Failure::invalid(format!("{key:x?} is given twice")));
        }
        Ok(heap::descriptor_table(slots.into_iter()).into_iter().flat_map(u32::to_le_bytes).collect())
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { give(out, || build(items(slots, count, "slots")?)) })
}

pub fn heap_layout(acceleration_structures: u32, stride: u32) -> HeapLayout {
    let mut layout = HeapLayout::default();
    layout.acceleration_structures = acceleration_structures != 0;
    layout.explicit_stride = (stride > 0).then_some(stride);
    layout
}

/// The bytes from one slot of the resource heap to the next, as a shader with this heap layout computes them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_heap_stride(
    host: *const WaveliftHost,
    heap_acceleration_structures: u32,
    heap_stride: u32,
    out: *mut u32,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let sizes = read(host, "host")?.to_rust()?.descriptor_heap;
        let sizes = sizes.ok_or_else(|| Failure::new(WaveliftStatus::Host, "the host has no descriptor heap"))?;
        put(out, heap_layout(heap_acceleration_structures, heap_stride).stride(&sizes)?)
    })
}
