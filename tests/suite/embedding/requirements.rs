//! Joining wavelift's features to the emulator's. The validation layer refuses a chain that names a feature twice, and
//! a shader that uses one which is off.

use std::ffi::CStr;

use wavelift::vulkan::ash::khr;
use wavelift::vulkan::{Batch, Memory};
use wavelift::{AddressSpace, WaveLowering};

use super::*;
use crate::harness::{assert_mentions, to_bytes};

/// Stores a byte through the page table. Packed, it needs features of the core, 1.2 and 1.3 structures.
const STORE_BYTE: &str = "v_mov_b32 v1, 0\n buffer_store_short v0, v1, s[0:3], 0 offen\n global_store_byte v0, v0, s[0:1] offset:8\n s_endpgm";

/// Creates a device from `info` with wavelift's additions, and runs a shader on it. Returns the extensions.
fn run_on(info: vk::DeviceCreateInfo<'_>) -> Vec<String> {
    let (shared, mut requirements) = (device(), requirements());
    let family = requirements.queue_family();
    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
    // SAFETY: `info` borrows all that it points to, and the device is destroyed after all that is made from it.
    unsafe {
        let info = requirements.enable(info.queue_create_infos(&queues));
        let names =
            (0..info.enabled_extension_count).map(|n| CStr::from_ptr(*info.pp_enabled_extension_names.add(n as usize)));
        let names = names.map(|name| name.to_str().unwrap().to_owned()).collect();
        let raw = shared.instance().create_device(shared.physical(), &info, None).unwrap();
        let wrapped = Device::wrap(shared.instance(), &raw, &requirements).unwrap();
        store_bytes(wrapped.with_queue(family, raw.get_device_queue(family, 0)));
        raw.destroy_device(None);
        assert_validation_is_clean();
        names
    }
}

fn store_bytes(device: Device) {
    let mut guest = AddressSpace::new();
    guest.map(CODE, to_bytes(assemble(Wave::Wave64, STORE_BYTE))).unwrap();
    guest.map(A, vec![0; 72]).unwrap();
    let (mut memory, data) = (Memory::new(&device, guest).unwrap(), user_data(A, 4, 0));
    let (dispatch, options) = (Dispatch::new(CODE, &data, &memory), Options::default().waves(WaveLowering::Packed));
    let shader = wavelift::translate(&launch(), &dispatch, device.profile(), &options).unwrap();
    let (bindings, pipeline) = (shader.plan().evaluate(&dispatch).unwrap(), Pipeline::new(&device, &shader).unwrap());
    let mut batch = Batch::new(&mut memory).unwrap();
    batch.dispatch(&pipeline, &bindings, Groups::Direct([1; 3])).unwrap();
    assert_eq!(batch.submit().unwrap().len(), 1);
    let mut bytes = [0; 64];
    memory.download().unwrap().read(A + 8, &mut bytes);
    assert!(bytes.into_iter().eq(0..64));
}

#[test]
fn features_join_the_versioned_structures_that_the_emulator_chains() {
    require!(Llvm, Vulkan);
    let mut core =
        vk::PhysicalDeviceFeatures2::default().features(vk::PhysicalDeviceFeatures::default().logic_op(true));
    let mut v11 = vk::PhysicalDeviceVulkan11Features::default().multiview(true);
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
    let mut v13 = vk::PhysicalDeviceVulkan13Features::default().synchronization2(true);
    run_on(
        vk::DeviceCreateInfo::default()
            .push_next(&mut core)
            .push_next(&mut v11)
            .push_next(&mut v12)
            .push_next(&mut v13),
    );
    let theirs = [core.features.logic_op, v11.multiview, v12.timeline_semaphore, v13.synchronization2];
    let ours = [
        core.features.shader_int64,
        v11.storage_buffer16_bit_access,
        v12.vulkan_memory_model,
        v13.compute_full_subgroups,
    ];
    assert_eq!((theirs, ours), ([vk::TRUE; 4], [vk::TRUE; 4]));
    assert_eq!([core.features.wide_lines, v12.buffer_device_address_capture_replay], [vk::FALSE; 2]);
}

#[test]
fn features_join_single_structures_and_extensions_are_named_once() {
    require!(Llvm, Vulkan);
    let mut small = vk::PhysicalDeviceShaderFloat16Int8Features::default().shader_float16(true);
    let core = vk::PhysicalDeviceFeatures::default().logic_op(true);
    let theirs = [khr::push_descriptor::NAME.as_ptr(), khr::maintenance1::NAME.as_ptr()];
    let info = vk::DeviceCreateInfo::default().enabled_features(&core).enabled_extension_names(&theirs);
    let names = run_on(info.push_next(&mut small));
    assert_eq!([small.shader_float16, small.shader_int8], [vk::TRUE; 2]);
    for wanted in requirements().extensions().iter().chain([&khr::maintenance1::NAME]) {
        assert_eq!(names.iter().filter(|name| name.as_bytes() == wanted.to_bytes()).count(), 1, "{wanted:?}");
    }
    run_on(vk::DeviceCreateInfo::default());
}

#[test]
fn requirements_can_be_listed_and_follow_the_instance_version() {
    require!(Vulkan);
    let (shared, wanted) = (device(), requirements());
    assert_eq!(wanted.profile(), shared.profile());
    assert!(["shader_int64", "vulkan_memory_model"].iter().all(|name| wanted.features().contains(name)));
    // SAFETY: the instance has a later version than either, which allows all that they do.
    let for_version = |version| unsafe { Requirements::new(shared.instance(), shared.physical(), version) };
    let older = for_version(vk::API_VERSION_1_1).unwrap();
    assert!(older.profile().spirv_minor <= 4 && older.extensions().contains(&khr::vulkan_memory_model::NAME));
    assert!(!wanted.extensions().contains(&khr::vulkan_memory_model::NAME));
    assert_mentions(for_version(vk::API_VERSION_1_0).unwrap_err(), &["lacks an instance of Vulkan 1.1"]);
}

#[test]
fn a_wrapped_device_submits_nothing_without_a_queue() {
    require!(Vulkan);
    let (_gpu, device) = own_device(requirements());
    let mut memory = Memory::new(&device, AddressSpace::new()).unwrap();
    assert_mentions(Batch::new(&mut memory).err().unwrap(), &["Device::with_queue"]);
}
