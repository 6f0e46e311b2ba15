//! Image types, and the instructions that sample, load, store and update images.

pub(super) mod heap;
mod locked;
mod ray;
mod scaled;
mod table;

use rspirv::spirv::{Capability, Dim, ImageFormat, ImageOperands, Op as Spv, Scope, StorageClass};

use self::heap::Handle;
use self::scaled::Scaled;
use super::Emitter;
use super::memory::{Memory, Pointer, View as Width, WORD};
use super::module::Scalar::{F32, U32, U64};
use super::module::{Id, Module, Scalar};
use crate::ir::{Action, Address, FilterOp, ImageOp, MemoryOp, Source, ZERO};
use crate::model::image::{TexelType, View, ViewFormat};
use crate::model::{BindingKind, Value};

impl Module {
    /// The type of one channel of a view.
    fn channel_type(&mut self, view: View) -> Id {
        match (view.format, view.texels) {
            (ViewFormat::Raw64, _) => self.scalar(U64),
            (_, TexelType::Float) => self.scalar(F32),
            (_, TexelType::Uint) => self.scalar(U32),
            (_, TexelType::Sint) => self.signed(),
        }
    }

    fn signed(&mut self) -> Id {
        self.shared_type(Spv::TypeInt, &[32, 1])
    }

    fn texel_type(&mut self, view: View) -> Id {
        let channel = self.channel_type(view);
        self.shared_type(Spv::TypeVector, &[channel, 4])
    }

    /// A raw view names its format if it is given the bytes of a texel.
    pub fn image_type(&mut self, view: View, texel_bytes: Option<u8>) -> Id {
        let (shape, is_storage) = (view.shape, view.storage_level.is_some());
        let dim = if shape.is_cube() { Dim::DimCube } else { [Dim::Dim1D, Dim::Dim2D, Dim::Dim3D][shape.axes() - 1] };
        let format = match texel_bytes {
            _ if view.format == ViewFormat::Raw64 => ImageFormat::R64ui,
            None => ImageFormat::Unknown,
            Some(1) => ImageFormat::R8ui,
            Some(2) => ImageFormat::R16ui,
            Some(4) => ImageFormat::R32ui,
            Some(8) => ImageFormat::Rg32ui,
            Some(_) => ImageFormat::Rgba32ui,
        };
        let capabilities = [
            (matches!(texel_bytes, Some(1 | 2 | 8)), Capability::StorageImageExtendedFormats),
            (dim == Dim::Dim1D, if is_storage { Capability::Image1D } else { Capability::Sampled1D }),
            (shape.is_cube() && shape.is_array(), Capability::SampledCubeArray),
            (shape.is_multisampled() && is_storage, Capability::StorageImageMultisample),
            (shape.is_multisampled() && is_storage && shape.is_array(), Capability::ImageMSArray),
            (format == ImageFormat::R64ui, Capability::Int64ImageEXT),
            (format == ImageFormat::R64ui, Capability::Int64Atomics),
        ];
        capabilities.into_iter().filter(|needed| needed.0).for_each(|needed| self.require(needed.1));
        let [depth, arrayed, multisampled] =
            [view.format == ViewFormat::Depth, shape.is_array(), shape.is_multisampled()].map(u32::from);
        let channel = self.channel_type(view);
        let operands = [channel, dim as u32, depth, arrayed, multisampled, 1 + u32::from(is_storage), format as u32];
        self.long_type(Spv::TypeImage, &operands)
    }
}

/// The ids of an access's operands.
#[derive(Clone)]
struct Operands {
    coordinates: Id,
    /// The slots of its image and its sampler.
    slots: [Id; 2],
    reference: Option<Id>,
    data: Vec<Id>,
    flags: ImageOperands,
    /// What the flags announce, in their order.
    announced: Vec<Id>,
    scaled: Option<Scaled>,
}

impl Operands {
    fn announce(&mut self, flag: ImageOperands, ids: &[Id]) {
        self.flags |= flag;
        self.announced.extend(ids);
    }

    fn after(&self, first: &[Id]) -> Vec<Id> {
        let flags = (!self.flags.is_empty()).then_some(self.flags.bits());
        [first, flags.as_slice(), &self.announced].concat()
    }
}

impl Emitter<'_, '_> {
    /// The values as a vector, or the one value as it is.
    pub(super) fn vector(&mut self, scalar: Scalar, values: &[Value]) -> Id {
        let ids: Vec<_> = values.iter().map(|&value| self.operand(value, scalar)).collect();
        let ty = self.module.vector(scalar, ids.len() as u32);
        if let [only] = ids[..] { only } else { self.module.typed(Spv::CompositeConstruct, ty, &ids) }
    }

    /// Returns the results, which are zeros where the access did not take place.
    pub(super) fn image_access(&mut self, op: &MemoryOp, image: &ImageOp) -> [Id; 4] {
        let (operands, when) = (self.image_operands(op, image), self.condition(op.when));
        let Self { module, memory, .. } = self;
        match op.action {
            Action::Store => {
                module.when(when, |module| match operands.scaled {
                    None => memory.write_texel(module, image, &operands),
                    Some(scaled) => memory.write_scaled(module, image, &operands, scaled),
                });
                [0; 4]
            }
            Action::Atomic(atomic) if op.access.size == 8 && image.view.format == ViewFormat::Raw => {
                let long = module.scalar(U64);
                [module.when_else_zero(when, long, |module| {
                    let operands = memory.at_host_texel(module, image, operands, false);
                    memory.update_texel(module, (image, &operands), atomic, op.pc)
                }); 4]
            }
            Action::Atomic(atomic) => {
                let (ty, width) = (op.element_type(), if op.access.size == 8 { Width::Long } else { WORD });
                let element = width.element(module);
                let old = module.when_else_zero(when, element, |module| {
                    let operands = memory.at_host_texel(module, image, operands, true);
                    let sample = operands.announced.first().copied().unwrap_or_else(|| module.word(0));
                    let handle = memory.image_handle(module, image, operands.slots[0], true);
                    let id = handle.texel_pointer(module, element, [operands.coordinates, sample]);
                    let pointer = Pointer { id, class: StorageClass::Image, view: width, is_unwritten: false };
                    memory.update(module, pointer, atomic, ty, [operands.data[0], operands.data[1]], op.pc)
                });
                [old; 4]
            }
            Action::Load => {
                let quad = module.vector(U32, 4);
                let words = module.when_else_zero(when, quad, |module| {
                    let texel = match operands.scaled {
                        None => memory.read_texel(module, image, &operands),
                        Some(scaled) => memory.read_scaled(module, image, operands, scaled),
                    };
                    if image.view.texels == TexelType::Uint {
                        texel
                    } else {
                        module.typed(Spv::Bitcast, quad, &[texel])
                    }
                });
                [0, 1, 2, 3].map(|channel| module.op(Spv::CompositeExtract, U32, &[words, channel]))
            }
        }
    }

    fn image_operands(&mut self, op: &MemoryOp, image: &ImageOp) -> Operands {
        let (address, view) = (Address::of(self.ir, op), image.view);
        let axes = view.shape.axes();
        let layer = view.shape.is_array().then_some(address.layer);
        let position = [&address.position[..axes], layer.as_slice()].concat();
        let data = match op.action {
            Action::Load => Vec::new(),
            Action::Store => vec![self.vector(U32, &op.data)],
            Action::Atomic(_) => vec![self.bits(op.data[0]), self.bits(op.data[1])],
        };
        let mut operands = Operands {
            coordinates: self.vector(if image.filter.is_some() { F32 } else { U32 }, &position),
            slots: [op.offset, op.extent].map(|slot| self.bits(slot)),
            reference: (view.format == ViewFormat::Depth).then(|| self.operand(address.reference, F32)),
            data,
            flags: ImageOperands::NONE,
            announced: Vec::new(),
            scaled: self.scaled(&address),
        };
        if let Some(FilterOp { gathers, has_slopes, from_quad, has_min_lod, offset, .. }) = image.filter {
            if has_slopes {
                let slopes = [0, 3].map(|first| self.vector(F32, &address.slopes[first..first + axes]));
                operands.announce(ImageOperands::GRAD, &slopes);
            } else if from_quad && address.level != ZERO {
                operands.announce(ImageOperands::BIAS, &[self.operand(address.level, F32)]);
            } else if gathers.is_none() && !from_quad {
                operands.announce(ImageOperands::LOD, &[self.operand(address.level, F32)]);
            }
            if offset != [0; 3] {
                let signed = self.module.signed();
                let offset = offset[..axes].iter().map(|&offset| i32::from(offset) as u32);
                operands.announce(ImageOperands::CONST_OFFSET, &[self.module.constant_vector(signed, offset)]);
            }
            if has_min_lod {
                self.module.require(Capability::MinLod);
                operands.announce(ImageOperands::MIN_LOD, &[self.operand(address.min_lod, F32)]);
            }
        } else if view.shape.is_multisampled() {
            operands.announce(ImageOperands::SAMPLE, &[self.bits(address.level)]);
        } else if view.storage_level.is_none() {
            operands.announce(ImageOperands::LOD, &[self.bits(address.level)]);
        }
        if view.storage_level.is_none() || matches!(op.action, Action::Atomic(_)) {
            return operands;
        }
        operands.flags |= ImageOperands::NON_PRIVATE_TEXEL;
        operands.flags.set(ImageOperands::VOLATILE_TEXEL, op.access.coherent);
        // NVIDIA's driver spends a fence on each of these.
        if image.is_exposed {
            let flag =
                if op.writes() { ImageOperands::MAKE_TEXEL_AVAILABLE } else { ImageOperands::MAKE_TEXEL_VISIBLE };
            let scope = if op.access.coherent { Scope::QueueFamily } else { self.memory.placement.near_scope() };
            operands.announce(flag, &[self.module.word(scope as u32)]);
        }
        operands
    }
}

impl Memory<'_> {
    fn image_handle(&mut self, module: &mut Module, image: &ImageOp, slot: Id, is_atomic: bool) -> Handle {
        let texel_bytes = if is_atomic { Some(4) } else { image.texel_bytes };
        let (ty, is_storage) = (module.image_type(image.view, texel_bytes), image.view.storage_level.is_some());
        let kind = match (image.image, is_storage) {
            (Source::Binding(index), false) => BindingKind::SampledImage(index.into()),
            (Source::Binding(index), true) => BindingKind::StorageImage(index.into()),
            (_, false) => BindingKind::SampledImageArray,
            (_, true) => BindingKind::StorageImageArray,
        };
        self.handle(module, kind, ty, slot)
    }

    fn write_texel(&mut self, module: &mut Module, image: &ImageOp, operands: &Operands) {
        if image.texel_bytes.is_none() {
            module.require(Capability::StorageImageWriteWithoutFormat);
        }
        let target = self.image_handle(module, image, operands.slots[0], false).load(module);
        let (mut texel, ty) = (operands.data[0], module.texel_type(image.view));
        if image.view.texels != TexelType::Uint {
            texel = module.typed(Spv::Bitcast, ty, &[texel]);
        }
        module.statement(Spv::ImageWrite, &operands.after(&[target, operands.coordinates, texel]));
    }

    /// Gives four channels of the view's type. A comparison that is not gathered is in all of them.
    fn read_texel(&mut self, module: &mut Module, image: &ImageOp, operands: &Operands) -> Id {
        let (handle, ty) = (self.image_handle(module, image, operands.slots[0], false), module.texel_type(image.view));
        let (source, coordinates) = (handle.load(module), operands.coordinates);
        let Some(filter) = image.filter else {
            if image.view.storage_level.is_none() {
                return module.typed(Spv::ImageFetch, ty, &operands.after(&[source, coordinates]));
            }
            if image.texel_bytes.is_none() {
                module.require(Capability::StorageImageReadWithoutFormat);
            }
            return module.typed(Spv::ImageRead, ty, &operands.after(&[source, coordinates]));
        };
        let kind = match filter.sampler {
            Source::Binding(index) => BindingKind::Sampler(index.into()),
            _ => BindingKind::SamplerArray,
        };
        let sampler_type = module.shared_type(Spv::TypeSampler, &[]);
        let sampler = self.handle(module, kind, sampler_type, operands.slots[1]);
        let (sampler_id, combined) = (sampler.load(module), module.shared_type(Spv::TypeSampledImage, &[handle.ty]));
        let source = module.typed(Spv::SampledImage, combined, &[source, sampler_id]);
        if let Some(indexed) = [handle, sampler].into_iter().find(Handle::is_indexed) {
            indexed.mark(module, source);
        }
        let (sample, compare) = match filter.from_quad {
            true => (Spv::ImageSampleImplicitLod, Spv::ImageSampleDrefImplicitLod),
            false => (Spv::ImageSampleExplicitLod, Spv::ImageSampleDrefExplicitLod),
        };
        match (filter.gathers, operands.reference) {
            (None, None) => module.typed(sample, ty, &operands.after(&[source, coordinates])),
            (None, Some(reference)) => {
                let passed = module.op(compare, F32, &operands.after(&[source, coordinates, reference]));
                module.typed(Spv::CompositeConstruct, ty, &[passed; 4])
            }
            (Some(channel), None) => {
                let channel = module.word(channel.into());
                module.typed(Spv::ImageGather, ty, &operands.after(&[source, coordinates, channel]))
            }
            (Some(_), Some(reference)) => {
                module.typed(Spv::ImageDrefGather, ty, &operands.after(&[source, coordinates, reference]))
            }
        }
    }
}
