//! What we use of `VK_EXT_descriptor_heap` and `VK_KHR_shader_untyped_pointers`, which ash lacks.

use std::ffi::{CStr, c_void};
use std::{mem, ptr};

use ash::vk;

pub(in crate::vulkan) const NAME: &CStr = c"VK_EXT_descriptor_heap";
pub(in crate::vulkan) const UNTYPED_POINTERS: &CStr = c"VK_KHR_shader_untyped_pointers";
pub(super) const BUFFER_USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(0x1000_0000);
pub(in crate::vulkan) const PIPELINE_FLAG: vk::PipelineCreateFlags2KHR =
    vk::PipelineCreateFlags2KHR::from_raw(0x10_0000_0000);

/// Declares structures that start with a type and a link, and are otherwise zeros by default.
macro_rules! structures {
    ($($name:ident = $number:literal $(extends $($base:ident),+)? { $($field:ident: $ty:ty),* $(,)? })*) => {$(
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub(in crate::vulkan) struct $name {
            pub s_type: vk::StructureType,
            pub p_next: *mut c_void,
            $(pub $field: $ty,)*
        }

        impl Default for $name {
            fn default() -> Self {
                // SAFETY: every field is a number or a pointer.
                Self { s_type: vk::StructureType::from_raw($number), ..unsafe { mem::zeroed() } }
            }
        }

        // SAFETY: the structure has Vulkan's layout for this type.
        unsafe impl vk::TaggedStructure for $name {
            const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw($number);
        }

        // SAFETY: the extension says that it extends these.
        $($(unsafe impl vk::$base for $name {})+)?
    )*};
}

structures! {
    ImageDescriptor = 1_000_135_001 { view: *const c_void, layout: vk::ImageLayout }
    ResourceDescriptor = 1_000_135_002 { ty: vk::DescriptorType, data: *const c_void }
    BindHeap = 1_000_135_003 { heap: DeviceRange, reserved_offset: u64, reserved_size: u64 }
    PushData = 1_000_135_004 { offset: u32, data: HostRange }
    // Its source is the largest member of a union, whose other members may hold a pointer at other offsets.
    Mapping = 1_000_135_005 {
        set: u32, first_binding: u32, binding_count: u32, resource_mask: u32, source: u32, indirect: IndirectIndex,
    }
    Mappings = 1_000_135_006 extends ExtendsPipelineShaderStageCreateInfo { count: u32, mappings: *const Mapping }
    Properties = 1_000_135_008 extends ExtendsPhysicalDeviceProperties2 {
        sampler_heap_alignment: u64, resource_heap_alignment: u64, max_sampler_heap: u64, max_resource_heap: u64,
        sampler_reserved: u64, sampler_reserved_with_embedded: u64, resource_reserved: u64,
        sampler_size: u64, image_size: u64, buffer_size: u64,
        sampler_alignment: u64, image_alignment: u64, buffer_alignment: u64,
        max_push_data: u64, capture_size: usize, rest: [u32; 4],
    }
    Features = 1_000_135_009 extends ExtendsPhysicalDeviceFeatures2 { descriptor_heap: u32, capture_replay: u32 }
    UntypedFeatures = 1_000_387_000 extends ExtendsPhysicalDeviceFeatures2 { shader_untyped_pointers: u32 }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(in crate::vulkan) struct DeviceRange {
    pub address: u64,
    pub size: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(in crate::vulkan) struct HostRange {
    pub address: *const c_void,
    pub size: usize,
}

/// A binding's slot is a word at `address_offset` from the address that is pushed at `push_offset`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(in crate::vulkan) struct IndirectIndex {
    heap_offset: u32,
    push_offset: u32,
    address_offset: u32,
    index_stride: u32,
    array_stride: u32,
    embedded_sampler: *const c_void,
    combined: [u32; 6],
}

impl Mapping {
    const ALL_RESOURCES: u32 = 0x7fff_ffff;
    const INDIRECT_INDEX: u32 = 2;

    /// The binding whose slot is word `index` of the list at the pushed address.
    pub fn listed(set: u32, binding: u32, push_offset: u32, index: u32, stride: u32) -> Self {
        let indirect = IndirectIndex {
            heap_offset: 0,
            push_offset,
            address_offset: 4 * index,
            index_stride: stride,
            array_stride: 0,
            embedded_sampler: ptr::null(),
            combined: [0; 6],
        };
        let (resource_mask, source) = (Self::ALL_RESOURCES, Self::INDIRECT_INDEX);
        Self { set, first_binding: binding, binding_count: 1, resource_mask, source, indirect, ..Self::default() }
    }
}

type Write<T> = unsafe extern "system" fn(vk::Device, u32, *const T, *const HostRange) -> vk::Result;
type Command<T> = unsafe extern "system" fn(vk::CommandBuffer, *const T);

pub(in crate::vulkan) struct Functions {
    pub write_samplers: Write<c_void>,
    pub write_resources: Write<ResourceDescriptor>,
    pub bind_sampler_heap: Command<BindHeap>,
    pub bind_resource_heap: Command<BindHeap>,
    pub push_data: Command<PushData>,
}

impl Functions {
    /// `None` unless the device was created with the extension.
    pub fn load(instance: &ash::Instance, device: vk::Device) -> Option<Self> {
        /// # Safety
        /// `F` is the function's type.
        unsafe fn get<F>(instance: &ash::Instance, device: vk::Device, name: &CStr) -> Option<F> {
            // SAFETY: the device comes from the instance, and the caller promises the type.
            unsafe {
                instance.get_device_proc_addr(device, name.as_ptr()).map(|function| mem::transmute_copy(&function))
            }
        }
        // SAFETY: each field has the type that the extension gives its function.
        unsafe {
            Some(Self {
                write_samplers: get(instance, device, c"vkWriteSamplerDescriptorsEXT")?,
                write_resources: get(instance, device, c"vkWriteResourceDescriptorsEXT")?,
                bind_sampler_heap: get(instance, device, c"vkCmdBindSamplerHeapEXT")?,
                bind_resource_heap: get(instance, device, c"vkCmdBindResourceHeapEXT")?,
                push_data: get(instance, device, c"vkCmdPushDataEXT")?,
            })
        }
    }
}
