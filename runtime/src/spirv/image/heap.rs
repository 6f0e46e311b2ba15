//! How a module reaches a descriptor: by its binding, by an index into a bound array, or in the descriptor heap.
//!
//! Every array over the resource heap has the same stride. Unless the caller's layout decides it, the module computes
//! it from the sizes of an image and a buffer, and of an acceleration structure if it loads one.

use rspirv::spirv::{BuiltIn, Capability, Decoration, Op as Spv, StorageClass};

use crate::model::BindingKind;
use crate::model::image::{TexelType, View};
use crate::spirv::memory::Memory;
use crate::spirv::module::Scalar::{Bool, U32};
use crate::spirv::module::{Id, Module};

const DESCRIPTORS: StorageClass = StorageClass::UniformConstant;

/// A pointer to a descriptor.
#[derive(Clone, Copy)]
pub(in crate::spirv) struct Handle {
    pointer: Id,
    /// The descriptor's type.
    pub ty: Id,
    path: Path,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Path {
    Bound,
    Indexed,
    Heap,
}

impl Handle {
    pub fn is_indexed(&self) -> bool {
        self.path == Path::Indexed
    }

    /// Says of a value that comes from the descriptor that lanes may differ in it. In a heap they always may.
    pub fn mark(&self, module: &mut Module, id: Id) -> Id {
        if self.is_indexed() {
            module.decorate(id, Decoration::NonUniform, &[]);
        }
        id
    }

    pub fn load(&self, module: &mut Module) -> Id {
        let loaded = module.typed(Spv::Load, self.ty, &[self.pointer]);
        self.mark(module, loaded)
    }

    pub fn texel_pointer(&self, module: &mut Module, element: Id, [coordinates, sample]: [Id; 2]) -> Id {
        if self.path == Path::Heap {
            let ty = module.shared_type(Spv::TypeUntypedPointerKHR, &[StorageClass::Image as u32]);
            return module.typed(Spv::UntypedImageTexelPointerEXT, ty, &[self.ty, self.pointer, coordinates, sample]);
        }
        let ty = module.pointer(StorageClass::Image, element);
        let pointer = module.typed(Spv::ImageTexelPointer, ty, &[self.pointer, coordinates, sample]);
        self.mark(module, pointer)
    }
}

/// What a module has declared of its descriptors.
#[derive(Default)]
pub(in crate::spirv) struct Descriptors {
    /// By binding and type: a variable, or the type of an array over a heap.
    declared: Vec<((BindingKind, Id), Id)>,
    /// The variable and the stride of the resource heap and of the sampler heap.
    heaps: [Option<(Id, Id)>; 2],
}

impl Memory<'_> {
    /// Points at the descriptor of a binding, or at one slot where `kind` is an array.
    pub fn handle(&mut self, module: &mut Module, kind: BindingKind, ty: Id, slot: Id) -> Handle {
        let path = match (kind.is_array(), self.host.descriptor_heap) {
            (false, _) => Path::Bound,
            (true, None) => Path::Indexed,
            (true, Some(_)) => Path::Heap,
        };
        let known = self.descriptors.declared.iter().find(|known| known.0 == (kind, ty)).map(|known| known.1);
        let declared = known.unwrap_or_else(|| self.declare_descriptor(module, kind, ty, path));
        let pointer = match path {
            Path::Bound => declared,
            Path::Indexed => {
                let pointer = module.pointer(DESCRIPTORS, ty);
                module.typed(Spv::AccessChain, pointer, &[declared, slot])
            }
            Path::Heap => {
                let pointer = module.shared_type(Spv::TypeUntypedPointerKHR, &[DESCRIPTORS as u32]);
                let (heap, _) = self.heap(module, kind);
                module.typed(Spv::UntypedAccessChainKHR, pointer, &[declared, heap, slot])
            }
        };
        let handle = Handle { pointer, ty, path };
        handle.mark(module, pointer);
        handle
    }

    fn declare_descriptor(&mut self, module: &mut Module, kind: BindingKind, ty: Id, path: Path) -> Id {
        let id = if path == Path::Heap {
            let (_, stride) = self.heap(module, kind);
            let array = module.new_type(Spv::TypeRuntimeArray, &[ty]);
            module.decorate_with_id(array, Decoration::ArrayStrideIdEXT, stride);
            array
        } else {
            let held = if path == Path::Bound { ty } else { indexed_array(module, kind, ty) };
            let variable = module.id();
            module.variable(variable, DESCRIPTORS, held);
            self.bind(module, variable, kind);
            if matches!(kind, BindingKind::StorageImage(_) | BindingKind::StorageImageArray) {
                module.decorate(variable, self.aliasing(), &[]);
            }
            variable
        };
        self.descriptors.declared.push(((kind, ty), id));
        id
    }

    /// The variable and the stride of the heap that holds an array of this kind.
    fn heap(&mut self, module: &mut Module, kind: BindingKind) -> (Id, Id) {
        let is_samplers = kind == BindingKind::SamplerArray;
        if let Some(heap) = self.descriptors.heaps[usize::from(is_samplers)] {
            return heap;
        }
        module.require(Capability::DescriptorHeapEXT);
        module.require(Capability::UntypedPointersKHR);
        let (built_in, stride) = if is_samplers {
            let sampler = module.shared_type(Spv::TypeSampler, &[]);
            (BuiltIn::SamplerHeapEXT, size_of(module, sampler))
        } else {
            (BuiltIn::ResourceHeapEXT, self.resource_stride(module))
        };
        let variable = module.untyped_variable(DESCRIPTORS);
        module.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
        *self.descriptors.heaps[usize::from(is_samplers)].insert((variable, stride))
    }

    fn resource_stride(&self, module: &mut Module) -> Id {
        if let Some(bytes) = self.placement.heap_stride {
            return module.word(bytes);
        }
        let image = module.image_type(View { texels: TexelType::Uint, ..View::default() }, None);
        let buffer = module.shared_type(Spv::TypeBufferEXT, &[StorageClass::StorageBuffer as u32]);
        let scene = self.placement.traces_rays.then(|| module.scene_type());
        let first = size_of(module, image);
        std::iter::once(buffer).chain(scene).fold(first, |most, ty| {
            let size = size_of(module, ty);
            let is_greater = module.global(Spv::SpecConstantOp, Bool, &[Spv::UGreaterThan as u32, size, most]);
            module.global(Spv::SpecConstantOp, U32, &[Spv::Select as u32, is_greater, size, most])
        })
    }
}

fn size_of(module: &mut Module, ty: Id) -> Id {
    module.global(Spv::ConstantSizeOfEXT, U32, &[ty])
}

fn indexed_array(module: &mut Module, kind: BindingKind, element: Id) -> Id {
    module.require(Capability::ShaderNonUniform);
    module.require(Capability::RuntimeDescriptorArray);
    match kind {
        BindingKind::StorageImageArray => module.require(Capability::StorageImageArrayNonUniformIndexing),
        BindingKind::SceneArray => {}
        _ => module.require(Capability::SampledImageArrayNonUniformIndexing),
    }
    module.long_type(Spv::TypeRuntimeArray, &[element])
}
