//! An emulator that has its own Vulkan device, guest memory and command buffers.
//!
//!     cargo run --example emulator [CACHE_FOLDER]
//!
//! This file holds all that it does with shaders. `memory.rs` is its guest memory, `gpu.rs` and `screen.rs` are its own
//! Vulkan code, and `game.rs` and `stripes.rs` are a guest that checks its results.
#![allow(unsafe_code)]

mod game;
mod gpu;
mod memory;
mod screen;
mod stripes;

use std::collections::VecDeque;
use std::ops::Range;
use std::{env, thread};

use wavelift::rdna2::Launch;
use wavelift::vulkan::ash::{self, vk};
use wavelift::vulkan::{
    Device, DrawCall, Frame, GraphicsPipeline, GuestBuffers, Pipeline, PipelineCache, Recorder, Requirements,
    ScheduledDraw,
};
use wavelift::{Bindings, Cache, Dispatch, Groups, Guest, Options, Usage, Variants};

use crate::game::Packet;
use crate::gpu::{API_VERSION, Gpu, Submission};
use crate::memory::Memory;
use crate::screen::{SCRATCH_BYTES, Screen};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const FRAMES_IN_FLIGHT: usize = 3;
const WORKERS: usize = 2;

/// Fields drop in order: memory waits for the device, and the device goes last.
struct Emulator {
    memory: Memory,
    screen: Screen,
    device: Device,
    cache: Cache,
    options: Options,
    shaders: Variants<Launch, Pipeline>,
    pipelines: PipelineCache,
    recorder: Recorder,
    bindings: Bindings,
    in_flight: VecDeque<(Submission, Frame)>,
    gpu: Gpu,
}

impl Emulator {
    fn new(instance: &ash::Instance, physical: vk::PhysicalDevice, cache: Cache) -> Result<Self> {
        // SAFETY: the instance listed the physical device, and has this version.
        let mut requirements = unsafe { Requirements::new(instance, physical, API_VERSION) }?;
        let gpu = Gpu::new(instance, physical, &mut requirements)?;
        // SAFETY: the device has the requirements, and outlives all that wavelift makes from it.
        let device = unsafe { Device::wrap(instance, &gpu.device, &requirements) }?.with_scratch_budget(SCRATCH_BYTES);
        Ok(Self {
            memory: Memory::new(&device, 1 << 20)?,
            options: Options::default().track_writes(true),
            pipelines: PipelineCache::new(&device, &cache)?,
            shaders: Variants::new(device.profile().clone(), cache.clone()),
            recorder: Recorder::new(&device)?,
            bindings: Bindings::default(),
            in_flight: VecDeque::new(),
            screen: Screen::new(&device)?,
            device,
            cache,
            gpu,
        })
    }

    /// A write by the guest's CPU, which may hit code.
    fn write(&mut self, address: u64, words: &[u32]) {
        self.memory.write(address, words);
        self.shaders.invalidate(address..address + size_of_val(words) as u64);
    }

    fn unmap(&mut self, range: Range<u64>) {
        self.memory.unmap(range.clone());
        self.shaders.invalidate(range);
    }

    /// Translates what the table lacks on worker threads, ahead of recording.
    fn prepare(&self, packets: &[Packet]) -> Result {
        let Self { memory, options, shaders, pipelines, .. } = self;
        let translate = |packet: &Packet| {
            let compile = |shader: &_| Result::Ok(pipelines.compile(shader)?);
            let (dispatch, mut bindings) = (packet.dispatch(memory), Bindings::default());
            shaders.find_or_translate(&packet.launch, options, &dispatch, &mut bindings, compile).map(drop)
        };
        thread::scope(|scope| {
            let share =
                |worker| scope.spawn(move || packets.iter().skip(worker).step_by(WORKERS).try_for_each(translate));
            Vec::from_iter((0..WORKERS).map(share)).into_iter().try_for_each(|worker| worker.join().unwrap())
        })
    }

    /// Records a frame and submits it. Nothing here waits for the device.
    fn submit_frame(&mut self, packets: &[Packet]) -> Result {
        self.prepare(packets)?;
        let Self { memory, options, shaders, pipelines, recorder, bindings, gpu, .. } = self;
        let commands = gpu.begin()?;
        for packet in packets {
            // A miss is still possible, where an earlier dispatch writes a descriptor that this one reads.
            let (launch, dispatch) = (&packet.launch, packet.dispatch(memory));
            let variant = shaders.find_or_translate(launch, options, &dispatch, bindings, |shader| {
                Result::Ok(pipelines.compile(shader)?)
            })?;
            // SAFETY: the buffer is recording, and guest memory and the frame are kept until it has run.
            unsafe {
                recorder.dispatch(commands, variant.compiled(), bindings, Groups::Direct(packet.groups), memory)
            }?;
            gpu.barrier(commands);
        }
        // SAFETY: as above.
        let frame = unsafe { recorder.end_frame(commands) };
        self.in_flight.push_back((gpu.submit(commands)?, frame));
        Ok(())
    }

    /// Records a frame of one draw, with each stage's launch state and address, and submits it. The picture goes to guest
    /// memory. A real emulator would keep the pipeline for as long as its shaders' plans evaluate.
    fn submit_draw(&mut self, stages: &[(&dyn Guest, u64)], call: &DrawCall, picture: u64) -> Result {
        let Self { memory, screen, device, cache, options, recorder, gpu, .. } = self;
        let stages = Vec::from_iter(stages.iter().map(|&(launch, entry)| (launch, Dispatch::new(entry, &[], memory))));
        let modules = cache.translate_draw(&stages, device.profile(), options)?;
        let shaders = Vec::from_iter(modules.iter().map(|module| &module.shader));
        // SAFETY: the state suits the device and the shaders.
        let create =
            |info: vk::GraphicsPipelineCreateInfo<'_>| unsafe { GraphicsPipeline::of_stages(device, &shaders, info) };
        let pipeline = screen.describe(vk::PrimitiveTopology::TRIANGLE_STRIP, create)?;

        let bindings = modules.iter().map(|module| module.shader.plan().evaluate(&stages[module.stage].1));
        let (bindings, schedule) =
            (bindings.collect::<std::result::Result<Vec<_>, _>>()?, pipeline.schedule(call, memory)?);
        let (bindings, commands) = (Vec::from_iter(&bindings), gpu.begin()?);
        let draw = ScheduledDraw::new(&pipeline, &bindings, &schedule, (screen.scratch, 0));
        for batch in 0..schedule.batches() {
            // SAFETY: the buffer is recording, the scratch holds the budget, and all is kept until the frame has run.
            unsafe {
                recorder.prepare(commands, &draw, batch, memory)?;
                screen.render(commands, batch == 0, || recorder.draw_batch(commands, &draw, batch, memory))?;
            }
        }
        let place = memory.buffer(picture..picture + 4, Usage::default()).ok_or("the picture's place is not mapped")?;
        screen.copy_to(commands, place);
        // SAFETY: as above.
        let frame = unsafe { recorder.end_frame(commands) };
        self.in_flight.push_back((gpu.submit(commands)?, frame));
        Ok(())
    }

    /// Waits for the oldest frame. Returns the pages that it wrote through pointers, which a cache would invalidate.
    fn finish_frame(&mut self) -> Result<Vec<Range<u64>>> {
        let (submission, frame) = self.in_flight.pop_front().ok_or("no frame is in flight")?;
        self.gpu.wait(submission)?;
        // SAFETY: the frame has run.
        let feedback = unsafe { self.recorder.retire(frame) };
        match feedback.faults.first() {
            Some(fault) => Err(format!("the shader at {:#x} faulted: {:?}", fault.entry, fault.kind()).into()),
            None => Ok(feedback.written),
        }
    }
}

fn main() -> Result {
    let cache = env::args_os().nth(1).map_or_else(Cache::off, |folder| Cache::new(folder, Cache::DEFAULT_MAX_BYTES));
    let application = vk::ApplicationInfo::default().api_version(API_VERSION);
    // SAFETY: the loader outlives the instance, which outlives the emulator.
    unsafe {
        let loader = ash::Entry::load()?;
        let instance =
            loader.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
        let physical = *instance.enumerate_physical_devices()?.first().ok_or("there is no Vulkan device")?;
        let mut emulator = Emulator::new(&instance, physical, cache.clone())?;
        game::play(&mut emulator)?;
        stripes::play(&mut emulator)?;
        emulator.pipelines.save()?;
        drop(emulator);
        instance.destroy_instance(None);
    }
    println!("{} shaders came from the cache", cache.stats().hits);
    Ok(())
}
