//! Failed allocations, a lost device, and the pipeline cache.

use std::collections::BTreeSet;

use wavelift::vulkan::{Batch, Memory, PipelineCache};
use wavelift::{AddressSpace, Cache, LdsPlacement, Shader};

use super::spy::BOOKS;
use super::*;
use crate::harness::to_bytes;

/// Needs every kind of hidden buffer.
const THROUGH_LDS: &str = "
    v_lshlrev_b32 v1, 2, v0\n ds_write_b32 v1, v0\n s_waitcnt lgkmcnt(0)\n v_xor_b32 v2, 4, v1\n ds_read_b32 v2, v2
    s_waitcnt lgkmcnt(0)\n global_store_dword v1, v2, s[0:1]\n s_endpgm";

fn guest() -> AddressSpace {
    let mut guest = AddressSpace::new();
    guest.map(CODE, to_bytes(assemble(Wave::Wave64, THROUGH_LDS))).unwrap();
    guest.map(A, vec![0; 256]).unwrap();
    guest
}

fn translate(guest: &AddressSpace) -> Shader {
    let launch = Launch::builder(Wave::Wave64, [64, 1, 1]).user_data(2).lds(256).build().unwrap();
    let options = Options::default().lds(LdsPlacement::Buffer).tracing(false).track_writes(true);
    wavelift::translate(&launch, &Dispatch::new(CODE, &user_data(A, 0, 0), guest), device().profile(), &options)
        .unwrap()
}

/// Everything from uploading memory to reading it back.
fn run(device: &Device, guest: &AddressSpace, shader: &Shader) -> Result<AddressSpace, Error> {
    let mut memory = Memory::new(device, guest.clone())?;
    let pipeline = PipelineCache::new(device, &Cache::off())?.compile(shader)?;
    let bindings = shader.plan().evaluate(&Dispatch::new(CODE, &user_data(A, 0, 0), &memory)).unwrap();
    let mut batch = Batch::new(&mut memory)?;
    batch.dispatch(&pipeline, &bindings, Groups::Direct([1; 3]))?;
    batch.submit()?;
    memory.into_address_space()
}

#[test]
fn each_call_that_fails_is_an_error_and_leaks_nothing() {
    require!(Llvm, Vulkan);
    let (shared, guest, wanted) = (device(), guest(), requirements());
    let (shader, (gpu, _), mut failed) = (translate(&guest), own_device(requirements()), BTreeSet::new());
    let watched = spy::watch(shared.instance(), &gpu.device);
    for index in 0.. {
        // SAFETY: the device has the requirements and this queue, and outlives the loop.
        let device = unsafe {
            Device::wrap(shared.instance(), &watched, &wanted).unwrap().with_queue(wanted.queue_family(), gpu.queue)
        };
        BOOKS.with_borrow_mut(|books| books.fail = Some((index, vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)));
        let result = run(&device, &guest, &shader);
        let call = BOOKS.with_borrow_mut(|books| books.failed.take().filter(|_| books.fail.take().is_none()));
        drop(device);
        BOOKS.with_borrow(|books| assert_eq!(books.created, books.destroyed, "after {call:?} failed"));
        assert_validation_is_clean();
        match result {
            // The allocator may find room in another kind of memory.
            Ok(memory) if call.is_none_or(|call| call == c"vkAllocateMemory" || call == c"vkMapMemory") => {
                let (_, bytes) = memory.iter().last().unwrap();
                assert_eq!(to_words(bytes), Vec::from_iter((0..64).map(|lane| lane ^ 1)));
            }
            result => assert!(matches!(result, Err(Error::OutOfMemory(_))), "{call:?} gave {:?}", result.err()),
        }
        let Some(call) = call else { break };
        failed.insert(call);
    }
    for call in [c"vkAllocateMemory", c"vkAllocateDescriptorSets", c"vkCreateComputePipelines", c"vkWaitForFences"] {
        assert!(failed.contains(call), "{call:?} is not among {failed:?}");
    }
}

#[test]
fn a_lost_device_is_an_error() {
    require!(Llvm, Vulkan);
    let (gpu, device) = own_device(requirements());
    // SAFETY: this is the device's queue.
    let device = unsafe { device.with_queue(requirements().queue_family(), gpu.queue) };
    let mut memory = Memory::new(&device, guest()).unwrap();
    // Submitting ends the command buffer and creates a fence first.
    for (index, call) in [(2, c"vkQueueSubmit"), (3, c"vkWaitForFences")] {
        let batch = Batch::new(&mut memory).unwrap();
        BOOKS.with_borrow_mut(|books| books.fail = Some((index, vk::Result::ERROR_DEVICE_LOST)));
        assert_eq!(batch.submit().unwrap_err(), Error::DeviceLost);
        assert_eq!(BOOKS.with_borrow(|books| books.failed), Some(call));
    }
    assert_validation_is_clean();
}

#[test]
fn the_pipeline_cache_lasts_and_survives_damage() {
    require!(Llvm, Vulkan);
    let (folder, shader, (_gpu, device)) =
        (tempfile::tempdir().unwrap(), translate(&guest()), own_device(requirements()));
    // Gives the size of what the driver started from, and the damaged files.
    let session = || {
        let cache = Cache::new(folder.path(), 1 << 30);
        let pipelines = PipelineCache::new(&device, &cache).unwrap();
        let initial = BOOKS.with_borrow(|books| *books.pipeline_cache_bytes.last().unwrap());
        let damaged = cache.stats().damaged;
        pipelines.compile(&shader).unwrap();
        pipelines.save().unwrap();
        (initial, damaged)
    };
    assert_eq!(session(), (0, 0));
    assert!(matches!(session(), (32.., 0)), "a pipeline cache has a header of 32 bytes");
    for file in std::fs::read_dir(folder.path()).unwrap() {
        std::fs::write(file.unwrap().path(), "damaged").unwrap();
    }
    assert_eq!(session(), (0, 1));
    // A driver may also refuse whole data.
    BOOKS.with_borrow_mut(|books| books.fail = Some((0, vk::Result::ERROR_INITIALIZATION_FAILED)));
    assert_eq!(session(), (0, 0));
    assert!(matches!(session(), (32.., 0)));
    assert_eq!(BOOKS.with_borrow(|books| books.cached_pipelines), 5);
    assert_validation_is_clean();
}
