//! wavelift inside an emulator that owns the device, guest memory and command buffers. The example's serve here too.
#![allow(unsafe_code)]

mod draws;
mod failures;
mod frames;
#[path = "../../../examples/emulator/gpu.rs"]
mod gpu;
mod layout;
#[path = "../../../examples/emulator/memory.rs"]
pub mod memory;
mod portability;
mod requirements;
mod spy;
mod variants;

use wavelift::rdna2::Launch;
use wavelift::vulkan::ash::vk;
use wavelift::vulkan::{Device, Error, Feedback, Frame, Pipeline, Recorder, Requirements};
use wavelift::{Dispatch, Groups, GuestMemory, Options};

use self::gpu::{API_VERSION, Gpu};
use self::memory::Memory;
use crate::harness::{Wave, assemble, assert_validation_is_clean, device, to_words, validate};

const CODE: u64 = 0x1000;
const A: u64 = 0x1_0000_0000;
const B: u64 = 0x2_0000_0000;
const PAGE: u64 = 0x1000;

/// Adds s4 to each lane's word of s[0:3].
const ADD: &str = "
    v_lshlrev_b32 v0, 2, v0\n buffer_load_dword v1, v0, s[0:3], 0 offen\n s_waitcnt vmcnt(0)
    v_add_nc_u32 v1, s4, v1\n buffer_store_dword v1, v0, s[0:3], 0 offen\n s_endpgm";

/// Stores s4 through each lane's pointer in s[0:3].
const SCATTER: &str = "
    v_lshlrev_b32 v0, 3, v0\n buffer_load_dwordx2 v[0:1], v0, s[0:3], 0 offen\n v_mov_b32 v2, s4\n s_waitcnt vmcnt(0)
    global_store_dword v[0:1], v2, off\n s_endpgm";

fn launch() -> Launch {
    Launch::builder(Wave::Wave64, [64, 1, 1]).user_data(5).build().unwrap()
}

fn user_data(address: u64, bytes: u32, s4: u32) -> [u32; 5] {
    let [a, b, c, d] = crate::harness::descriptor(address, bytes);
    [a, b, c, d, s4]
}

/// What wavelift wants of the tests' physical device.
fn requirements() -> Requirements {
    // SAFETY: the harness's instance has this version.
    unsafe { Requirements::new(device().instance(), device().physical(), API_VERSION) }.unwrap()
}

/// A watched device of the test's own, under the harness's validation layer.
fn own_device(mut requirements: Requirements) -> (Gpu, Device) {
    let shared = device();
    let gpu = Gpu::new(shared.instance(), shared.physical(), &mut requirements).unwrap();
    let watched = spy::watch(shared.instance(), &gpu.device);
    // SAFETY: the device has the requirements, and each caller drops it last.
    (gpu, unsafe { Device::wrap(shared.instance(), &watched, &requirements) }.unwrap())
}

/// An emulator with one shader at `CODE`, in the first page of its RAM.
struct Emulator {
    memory: Memory,
    recorder: Recorder,
    device: Device,
    commands: vk::CommandBuffer,
    gpu: Gpu,
}

impl Emulator {
    fn new(requirements: Requirements, code: &str) -> Self {
        let (mut gpu, device) = own_device(requirements);
        let mut memory = Memory::new(&device, 1 << 20).unwrap();
        memory.map(CODE..CODE + PAGE, 0).unwrap();
        memory.write(CODE, &assemble(Wave::Wave64, code));
        Self { memory, recorder: Recorder::new(&device).unwrap(), device, commands: gpu.begin().unwrap(), gpu }
    }

    /// Maps pages of zeros at `address`, from this page of RAM on.
    fn map(&mut self, address: u64, first_page: u64, pages: u64) {
        self.memory.map(address..address + pages * PAGE, first_page * PAGE).unwrap();
        self.memory.write(address, &vec![0; (pages * PAGE / 4) as usize]);
    }

    fn compile(&self, user_data: &[u32], options: &Options) -> (wavelift::Shader, Pipeline) {
        let dispatch = Dispatch::new(CODE, user_data, &self.memory);
        let shader = wavelift::translate(&launch(), &dispatch, self.device.profile(), options).unwrap();
        validate(&shader, self.device.profile());
        let pipeline = Pipeline::new(&self.device, &shader).unwrap();
        (shader, pipeline)
    }

    fn record(&mut self, (shader, pipeline): &(wavelift::Shader, Pipeline), user_data: &[u32]) -> Result<usize, Error> {
        let bindings = shader.plan().evaluate(&Dispatch::new(CODE, user_data, &self.memory)).unwrap();
        let (commands, groups) = (self.commands, Groups::Direct([1; 3]));
        // SAFETY: the buffer is recording, and RAM and the frame are kept until it has run.
        let number = unsafe { self.recorder.dispatch(commands, pipeline, &bindings, groups, &mut self.memory) };
        self.gpu.barrier(commands);
        number
    }

    /// Ends the frame, and leaves it unsubmitted.
    fn end_frame(&mut self) -> (vk::CommandBuffer, Frame) {
        let commands = std::mem::replace(&mut self.commands, self.gpu.begin().unwrap());
        // SAFETY: the buffer is recording, and `run` keeps the frame until it has run.
        (commands, unsafe { self.recorder.end_frame(commands) })
    }

    fn run(&mut self, (commands, frame): (vk::CommandBuffer, Frame)) -> Feedback {
        let submission = self.gpu.submit(commands).unwrap();
        self.gpu.wait(submission).unwrap();
        assert_validation_is_clean();
        // SAFETY: the frame has run.
        unsafe { self.recorder.retire(frame) }
    }

    fn finish(&mut self) -> Feedback {
        let frame = self.end_frame();
        self.run(frame)
    }

    fn words(&self, address: u64, count: usize) -> Vec<u32> {
        let mut bytes = vec![0; 4 * count];
        assert_eq!(self.memory.read(address, &mut bytes), 4 * count);
        to_words(&bytes)
    }
}
