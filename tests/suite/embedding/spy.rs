//! A Vulkan device whose calls are watched: it counts objects, and fails calls on demand. Each thread has its own books.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::mem::transmute;

use wavelift::vulkan::ash::{self, vk};

/// What the watched devices have done on this thread.
#[derive(Default)]
pub struct Books {
    /// Objects and memory allocations made.
    pub created: usize,
    /// Those of them that were destroyed.
    pub destroyed: usize,
    /// Calls that submit or wait.
    pub queue_calls: usize,
    /// Lets this many calls that can fail go by, and then fails one with this result.
    pub fail: Option<(usize, vk::Result)>,
    /// The call that was failed.
    pub failed: Option<&'static CStr>,
    /// The size of the initial data of each pipeline cache.
    pub pipeline_cache_bytes: Vec<usize>,
    /// Pipelines that were compiled through a cache.
    pub cached_pipelines: usize,
    real: BTreeMap<&'static CStr, Pointer>,
}

thread_local! {
    pub static BOOKS: RefCell<Books> = RefCell::default();
}

type Pointer = *const c_void;

impl Books {
    fn failure(&mut self, name: &'static CStr) -> Option<vk::Result> {
        let (left, result) = self.fail.take()?;
        self.fail = left.checked_sub(1).map(|left| (left, result));
        self.failed = (left == 0).then_some(name);
        self.failed.map(|_| result)
    }
}

/// A function's name, and one to call in its place. Handles and pointers are passed on as they are.
macro_rules! hook {
    ($name:literal, $($argument:ident: $type:ty),* => |$books:ident| $note:expr) => {{
        unsafe extern "system" fn hook($($argument: $type),*) -> vk::Result {
            let real = BOOKS.with_borrow_mut(|$books| match $books.failure($name) {
                Some(result) => Err(result),
                None => {
                    $note;
                    Ok($books.real[$name])
                }
            });
            // SAFETY: this is the function's signature, and the caller's arguments.
            real.map_or_else(|result| result, |real| unsafe {
                transmute::<Pointer, unsafe extern "system" fn($($type),*) -> vk::Result>(real)($($argument),*)
            })
        }
        ($name, hook as Pointer)
    }};
}

macro_rules! create {
    ($($name:literal)*) => {
        [$(hook!($name, device: Pointer, info: Pointer, host: Pointer, out: Pointer => |books| books.created += 1)),*]
    };
}

macro_rules! destroy {
    ($($name:literal)*) => {[$({
        unsafe extern "system" fn hook(device: Pointer, handle: u64, host: Pointer) {
            let real = BOOKS.with_borrow_mut(|books| {
                books.destroyed += 1;
                books.real[$name]
            });
            // SAFETY: this is the function's signature, and the caller's arguments.
            unsafe { transmute::<Pointer, unsafe extern "system" fn(Pointer, u64, Pointer)>(real)(device, handle, host) }
        }
        ($name, hook as Pointer)
    }),*]};
}

/// The same device, watched. Only this thread may use it.
pub fn watch(instance: &ash::Instance, device: &ash::Device) -> ash::Device {
    let creators = create!(
        c"vkAllocateMemory" c"vkCreateBuffer" c"vkCreateCommandPool" c"vkCreateDescriptorPool" c"vkCreateFence"
        c"vkCreateDescriptorSetLayout" c"vkCreateDescriptorUpdateTemplate" c"vkCreatePipelineLayout"
        c"vkCreateQueryPool" c"vkCreateShaderModule" c"vkCreateImage" c"vkCreateImageView" c"vkCreateSampler"
    );
    let destroyers = destroy!(
        c"vkFreeMemory" c"vkDestroyBuffer" c"vkDestroyCommandPool" c"vkDestroyDescriptorPool" c"vkDestroyFence"
        c"vkDestroyDescriptorSetLayout" c"vkDestroyDescriptorUpdateTemplate" c"vkDestroyPipelineLayout"
        c"vkDestroyQueryPool" c"vkDestroyShaderModule" c"vkDestroyImage" c"vkDestroyImageView" c"vkDestroySampler"
        c"vkDestroyPipeline" c"vkDestroyPipelineCache"
    );
    let others = [
        hook!(c"vkCreateComputePipelines", a: Pointer, cache: u64, c: u32, d: Pointer, e: Pointer, f: Pointer => |books| {
            books.created += 1;
            books.cached_pipelines += usize::from(cache != 0);
        }),
        hook!(c"vkCreatePipelineCache", a: Pointer, info: &vk::PipelineCacheCreateInfo<'_>, c: Pointer, d: Pointer => |books| {
            books.created += 1;
            books.pipeline_cache_bytes.push(info.initial_data_size);
        }),
        hook!(c"vkAllocateCommandBuffers", a: Pointer, b: Pointer, c: Pointer => |books| {}),
        hook!(c"vkAllocateDescriptorSets", a: Pointer, b: Pointer, c: Pointer => |books| {}),
        hook!(c"vkBeginCommandBuffer", a: Pointer, b: Pointer => |books| {}),
        hook!(c"vkEndCommandBuffer", a: Pointer => |books| {}),
        hook!(c"vkBindBufferMemory", a: Pointer, b: u64, c: u64, d: u64 => |books| {}),
        hook!(c"vkMapMemory", a: Pointer, b: u64, c: u64, d: u64, e: u32, f: Pointer => |books| {}),
        hook!(c"vkQueueSubmit", a: Pointer, b: u32, c: Pointer, d: u64 => |books| books.queue_calls += 1),
        hook!(c"vkWaitForFences", a: Pointer, b: u32, c: Pointer, d: u32, e: u64 => |books| books.queue_calls += 1),
        hook!(c"vkWaitSemaphores", a: Pointer, b: Pointer, c: u64 => |books| books.queue_calls += 1),
        hook!(c"vkQueueWaitIdle", a: Pointer => |books| books.queue_calls += 1),
        hook!(c"vkDeviceWaitIdle", a: Pointer => |books| books.queue_calls += 1),
    ];
    let load = |name: &CStr| {
        // SAFETY: the device comes from the instance.
        let real = unsafe { instance.get_device_proc_addr(device.handle(), name.as_ptr()) };
        let real = real.map_or(std::ptr::null(), |function| function as Pointer);
        creators.iter().chain(&destroyers).chain(&others).find(|hook| hook.0 == name).map_or(real, |&(name, hook)| {
            BOOKS.with_borrow_mut(|books| books.real.insert(name, real));
            hook
        })
    };
    // SAFETY: each function is the device's own, or passes its arguments to that.
    unsafe { ash::Device::load_with(load, device.handle()) }
}
