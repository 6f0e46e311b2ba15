//! What a dispatch costs an emulator: the time to record one, and what a long run of them allocates.
//!
//! It is a program of its own because it counts every allocation. The emulator's parts are the example's.
#![allow(unsafe_code)]

mod bare;
#[path = "../../../examples/emulator/gpu.rs"]
#[allow(dead_code)]
mod gpu;
mod heap;
#[path = "../../../examples/emulator/memory.rs"]
mod memory;
#[path = "../../../tests/suite/embedding/spy.rs"]
mod spy;

use std::collections::VecDeque;
use std::hint::black_box;
use std::time::Instant;

use clap::Parser;
use wavelift::rdna2::{Launch, Wave};
use wavelift::vulkan::ash::vk;
use wavelift::vulkan::{Device, Frame, GuestBuffers, Pipeline, Recorder, Requirements};
use wavelift::{Bindings, Cache, Dispatch, Groups, GuestMemory, Options, Variants};

use crate::bare::Bare;
use crate::gpu::{API_VERSION, Gpu, Submission};
use crate::memory::Memory;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const ENTRY: u64 = 0x1000;
/// Stores the sum of three buffers in a fourth.
const CODE: [u32; 13] = [
    0x3400_0082, // v_lshlrev_b32 v0, 2, v0
    0xe030_1000, // buffer_load_dword v1, v0, s[0:3], 0 offen
    0x8000_0100,
    0xe030_1000, // buffer_load_dword v2, v0, s[4:7], 0 offen
    0x8001_0200,
    0xe030_1000, // buffer_load_dword v3, v0, s[8:11], 0 offen
    0x8002_0300,
    0xbf8c_3f70, // s_waitcnt vmcnt(0)
    0xd76d_0001, // v_add3_u32 v1, v1, v2, v3
    0x040e_0501,
    0xe070_1000, // buffer_store_dword v1, v0, s[12:15], 0 offen
    0x8003_0100,
    0xbf81_0000, // s_endpgm
];
const GROUPS: Groups = Groups::Direct([1; 3]);
const FRAMES: u32 = 100;
const FRAMES_IN_FLIGHT: u32 = 3;
/// By now every frame's storage has been used twice.
const WARM_FRAMES: u32 = 10;
/// A dispatch's four buffers.
const BLOCK: u64 = 4 * 256;

/// Measures what a dispatch costs an emulator. It fails if a result is wrong, or if the long run does not stay flat
#[derive(Parser)]
struct Cli {
    /// Dispatches in each of the 100 frames, and in each timed round
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(4..=10_000))]
    per_frame: u32,
    /// Timed rounds of each contender
    #[arg(long, value_name = "N", default_value_t = 101)]
    rounds: usize,
}

/// Fields drop in order: memory waits for the device, and the device goes last.
struct Emulator {
    memory: Memory,
    shaders: Variants<Launch, Pipeline>,
    launch: Launch,
    bindings: Bindings,
    recorder: Recorder,
    in_flight: VecDeque<(Submission, Frame)>,
    translations: usize,
    per_frame: u32,
    device: Device,
    gpu: Gpu,
}

/// A way to record the timed dispatch.
enum Contender {
    Bare(Box<Bare>),
    Recorder(Box<Pipeline>),
    Whole,
}

/// Where a frame's memory is mapped.
fn base(frame: u32) -> u64 {
    (u64::from(frame) + 1) << 32
}

fn user_data(block: u64) -> [[u32; 4]; 4] {
    [0, 256, 512, 768].map(|offset| [(block + offset) as u32, (block >> 32) as u32, 256, 0x3101_6fac])
}

impl Emulator {
    fn frame_bytes(&self) -> u64 {
        BLOCK * u64::from(self.per_frame)
    }

    /// Maps a frame's memory, with the frame's number in every word.
    fn map(&mut self, frame: u32) -> Result {
        let (start, bytes) = (base(frame), self.frame_bytes());
        self.memory.map(start..start + bytes, BLOCK + bytes * u64::from(frame % FRAMES_IN_FLIGHT))?;
        self.memory.write(start, &vec![frame + 1; bytes as usize / 4]);
        self.memory.page_table().snapshot();
        Ok(())
    }

    /// Checks the sums of this many dispatches.
    fn check_and_unmap(&mut self, frame: u32, dispatches: u32) -> Result {
        let mut sums = [[0; 4]; 64];
        for step in 0..u64::from(dispatches) {
            self.memory.read(base(frame) + BLOCK * step + 768, sums.as_flattened_mut());
            if sums != [(3 * (frame + 1)).to_le_bytes(); 64] {
                return Err(format!("dispatch {step} of frame {frame} is wrong").into());
            }
        }
        self.memory.unmap(base(frame)..base(frame) + self.frame_bytes());
        Ok(())
    }

    /// All that an emulator does for a dispatch: find the variant, evaluate its plan, resolve buffers and record.
    fn record(&mut self, commands: vk::CommandBuffer, block: u64, options: &Options) -> Result {
        let Self { memory, shaders, launch, bindings, recorder, translations, device, .. } = self;
        let user_data = black_box(user_data(block));
        let dispatch = Dispatch::new(ENTRY, user_data.as_flattened(), memory);
        let variant = shaders.find_or_translate(launch, options, &dispatch, bindings, |shader| {
            *translations += 1;
            Result::Ok(Pipeline::new(device, shader)?)
        })?;
        // SAFETY: the buffer is recording, and guest memory and the frame are kept until it has run.
        unsafe { recorder.dispatch(commands, variant.compiled(), bindings, GROUPS, memory) }?;
        Ok(())
    }

    /// Times the recording of rounds that take turns. Every round is run, and its results are checked.
    fn time(&mut self, rounds: usize) -> Result {
        let (options, data) = (Options::default(), user_data(base(0)));
        self.map(0)?;
        let dispatch = Dispatch::new(ENTRY, data.as_flattened(), &self.memory);
        let shader = wavelift::translate(&self.launch, &dispatch, self.device.profile(), &options)?;
        let bindings = shader.plan().evaluate(&dispatch)?;
        let mut bare = |pushes| Bare::new(&self.device, (&shader, &bindings), &mut self.memory, pushes).map(Box::new);
        let contenders = [
            ("ash: bind a pipeline and a ready set, dispatch", Contender::Bare(bare(false)?)),
            ("ash: bind a pipeline, push four buffers and constants, dispatch", Contender::Bare(bare(true)?)),
            ("wavelift: record an evaluated plan", Contender::Recorder(Pipeline::new(&self.device, &shader)?.into())),
            ("wavelift: find the variant, evaluate its plan, record", Contender::Whole),
        ];
        self.check_and_unmap(0, 0)?;
        let mut times = [const { Vec::new() }; 4];
        for _ in 0..rounds {
            for ((_, contender), times) in contenders.iter().zip(&mut times) {
                self.map(0)?;
                let (commands, start) = (self.gpu.begin()?, Instant::now());
                match contender {
                    Contender::Bare(bare) => bare.record(commands, self.per_frame),
                    Contender::Recorder(pipeline) => {
                        for _ in 0..self.per_frame {
                            // SAFETY: the buffer is recording, and the frame is retired once it has run.
                            unsafe { self.recorder.dispatch(commands, pipeline, &bindings, GROUPS, &mut self.memory) }?;
                        }
                    }
                    Contender::Whole => (0..self.per_frame.into())
                        .try_for_each(|step: u64| self.record(commands, base(0) + BLOCK * step, &options))?,
                }
                times.push(start.elapsed() / self.per_frame);
                self.gpu.barrier(commands);
                // SAFETY: the buffer is recording, and the frame is retired once it has run.
                unsafe {
                    let (frame, submission) = (self.recorder.end_frame(commands), self.gpu.submit(commands)?);
                    self.gpu.wait(submission)?;
                    _ = self.recorder.retire(frame);
                }
                self.check_and_unmap(0, if matches!(contender, Contender::Whole) { self.per_frame } else { 1 })?;
            }
        }
        println!("| recording one dispatch | ns | / first | / second |\n| --- | ---: | ---: | ---: |");
        times.iter_mut().for_each(|times| times.sort());
        let medians = times.map(|times| times[rounds / 2].as_nanos() as f64);
        for ((name, _), time) in contenders.iter().zip(medians) {
            println!("| {name} | {time} | {:.2} | {:.2} |", time / medians[0], time / medians[1]);
        }
        Ok(())
    }

    /// Runs frames whose memory is mapped at ever new addresses. Every fourth dispatch goes through the page table.
    fn soak(&mut self) -> Result {
        let options = [Options::default().tracing(false).track_writes(true), Options::default()];
        let (mut allocations, mut warm) = (0, None);
        println!("\n| dispatches | translations | Vulkan objects made | heap bytes | allocations in recording |");
        println!("| ---: | ---: | ---: | ---: | ---: |");
        for frame in 0..FRAMES + FRAMES_IN_FLIGHT {
            if let Some((submission, recorded)) = self.in_flight.pop_front_if(|_| frame >= FRAMES_IN_FLIGHT) {
                self.gpu.wait(submission)?;
                // SAFETY: the frame has run.
                if let Some(fault) = unsafe { self.recorder.retire(recorded) }.faults.first() {
                    return Err(fault.error(&self.launch, &self.memory).into());
                }
                self.check_and_unmap(frame - FRAMES_IN_FLIGHT, self.per_frame)?;
            }
            if frame >= FRAMES {
                continue;
            }
            self.map(frame)?;
            let (commands, before) = (self.gpu.begin()?, heap::allocations());
            for step in 0..u64::from(self.per_frame) {
                self.record(commands, base(frame) + BLOCK * step, &options[usize::from(step % 4 > 0)])?;
            }
            allocations += heap::allocations() - before;
            self.gpu.barrier(commands);
            // SAFETY: the buffer is recording, and the frame is kept until it has run.
            let recorded = unsafe { self.recorder.end_frame(commands) };
            self.in_flight.push_back((self.gpu.submit(commands)?, recorded));

            let objects = spy::BOOKS.with_borrow(|books| books.created);
            let now @ [translations, objects, bytes, allocations] =
                [self.translations, objects, heap::live_bytes(), allocations];
            if [WARM_FRAMES, FRAMES / 2, FRAMES].contains(&(frame + 1)) {
                println!("| {} | {translations} | {objects} | {bytes} | {allocations} |", (frame + 1) * self.per_frame);
            }
            if frame + 1 >= WARM_FRAMES && *warm.get_or_insert(now) != now {
                return Err(format!("frame {frame} went from {warm:?} to {now:?}").into());
            }
        }
        Ok(())
    }
}

fn main() -> Result {
    let (Cli { per_frame, rounds }, chosen) = (Cli::parse(), Device::builder().open()?);
    println!("{chosen}; medians of {rounds} rounds of {per_frame}; every result checked\n");
    let (instance, physical) = (chosen.instance(), chosen.physical());
    // SAFETY: the builder's instance has this version.
    let mut requirements = unsafe { Requirements::new(instance, physical, API_VERSION) }?;
    let gpu = Gpu::new(instance, physical, &mut requirements)?;
    // SAFETY: the device has the requirements, and the emulator drops it last.
    let device = unsafe { Device::wrap(instance, &spy::watch(instance, &gpu.device), &requirements) }?;
    let mut emulator = Emulator {
        memory: Memory::new(&device, BLOCK * u64::from(1 + per_frame * FRAMES_IN_FLIGHT))?,
        shaders: Variants::new(device.profile().clone(), Cache::off()),
        launch: Launch::builder(Wave::Wave64, [64, 1, 1]).user_data(16).build()?,
        bindings: Bindings::default(),
        recorder: Recorder::new(&device)?,
        in_flight: VecDeque::new(),
        translations: 0,
        per_frame,
        device,
        gpu,
    };
    emulator.memory.map(ENTRY..ENTRY + BLOCK, 0)?;
    emulator.memory.write(ENTRY, &CODE);
    if rounds > 0 {
        emulator.time(rounds)?;
    }
    emulator.soak()
}
