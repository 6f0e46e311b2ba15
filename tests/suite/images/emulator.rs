//! An emulator's own images, through its texture cache and the heap.
#![allow(unsafe_code)]

use std::ops::Range;

use wavelift::heap::{HeapKey, HeapLayout};
use wavelift::image::{Conversion, ImagePolicy, ImageUse, SamplerUse, View, ViewFormat};
use wavelift::rdna2::{Chip, Launch, decode_image, decode_sampler};
use wavelift::vulkan::ash::vk;
use wavelift::vulkan::{
    Device, Error, Feedback, Frame, GuestBuffers, Heap, HostSampler, HostView, Pipeline, Recorder, Textures,
};
use wavelift::vulkan::{sampler_info, view_info};
use wavelift::{Dispatch, FaultKind, Groups, GuestMemory, Options, PageTable, Region, Shader, Usage};

use super::*;
use crate::embedding::memory as ram;
use crate::harness::{
    Wave, assemble, assert_mentions, assert_validation_is_clean, descriptor, own_device, to_words, validate,
};

const CODE: u64 = 0x1000;
const OUT: u64 = 0x2000;
const TABLE: u64 = 0x3000;

struct Policy(Conversion);

impl ImagePolicy for Policy {
    fn conversion(&self, _: Option<&[u32; 8]>, _: ImageUse) -> Conversion {
        self.0
    }
}

/// It has one tiled RGBA8 image, which every descriptor names.
struct Emulator {
    device: Device,
    ram: ram::Memory,
    pool: vk::CommandPool,
    image: vk::Image,
    allocation: vk::DeviceMemory,
    views: Vec<(vk::ImageView, View)>,
    samplers: Vec<vk::Sampler>,
}

impl Emulator {
    fn new(device: &Device, samples: vk::SampleCountFlags) -> Self {
        let (raw, mut ram) = (device.raw(), ram::Memory::new(device, 0x3000).unwrap());
        [CODE, OUT, TABLE].into_iter().for_each(|start| ram.map(start..start + 0x1000, start - CODE).unwrap());
        let info = vk::ImageCreateInfo::default()
            .flags(vk::ImageCreateFlags::MUTABLE_FORMAT)
            .image_type(vk::ImageType::TYPE_2D)
            .format(vk::Format::R8G8B8A8_UNORM)
            .extent(vk::Extent3D { width: 4, height: 1, depth: 1 })
            .mip_levels(1)
            .array_layers(2)
            .samples(samples)
            .usage(vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::STORAGE);
        let all =
            vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR).level_count(1).layer_count(2);
        // SAFETY: each structure is valid, and the memory meets the image's requirements.
        unsafe {
            let image = raw.create_image(&info, None).unwrap();
            let needs = raw.get_image_memory_requirements(image);
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
            let allocation =
                raw.allocate_memory(&info.memory_type_index(needs.memory_type_bits.trailing_zeros()), None).unwrap();
            raw.bind_image_memory(image, allocation, 0).unwrap();
            let pool = raw.create_command_pool(&Default::default(), None).unwrap();
            let emulator =
                Self { device: device.clone(), ram, pool, image, allocation, views: Vec::new(), samplers: Vec::new() };
            let barrier = vk::ImageMemoryBarrier::default()
                .image(image)
                .subresource_range(all)
                .new_layout(vk::ImageLayout::GENERAL);
            let (commands, stage) = (emulator.begin(), vk::PipelineStageFlags::ALL_COMMANDS);
            raw.cmd_pipeline_barrier(commands, stage, stage, Default::default(), &[], &[], &[barrier]);
            emulator.submit(commands);
            emulator
        }
    }

    fn begin(&self) -> vk::CommandBuffer {
        let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(1);
        // SAFETY: nothing else has the pool.
        unsafe {
            let commands = self.device.raw().allocate_command_buffers(&info).unwrap()[0];
            self.device.raw().begin_command_buffer(commands, &Default::default()).map(|()| commands).unwrap()
        }
    }

    fn submit(&self, commands: vk::CommandBuffer) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let (raw, buffers) = (self.device.raw(), [commands]);
        let done = vk::MemoryBarrier::default().src_access_mask(Access::MEMORY_WRITE);
        let done = done.dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ);
        // SAFETY: the buffer is recording, and the device is this test's own.
        unsafe {
            raw.cmd_pipeline_barrier(
                commands,
                Stage::ALL_COMMANDS,
                Stage::ALL_COMMANDS | Stage::HOST,
                Default::default(),
                &[done],
                &[],
                &[],
            );
            raw.end_command_buffer(commands).unwrap();
            raw.queue_submit(
                raw.get_device_queue(0, 0),
                &[vk::SubmitInfo::default().command_buffers(&buffers)],
                vk::Fence::null(),
            )
            .unwrap();
            raw.device_wait_idle().unwrap();
        }
    }

    /// Records a wave that runs `body` with the T# in `s[0:7]`, and stores `v[4:7]` to the output. The lane's bits are
    /// x in v1, a sample in v2 and a layer in v3. `s[20:27]` is the same T#, but picked, and `s[16:19]` an S# of zeros.
    fn record(
        &mut self,
        recorder: &mut Recorder,
        texture: Texture,
        (policy, options): (Conversion, &Options),
        body: &str,
    ) -> Result<Recorded, Error> {
        let text = format!(
            "s_load_dwordx8 s[20:27], s[12:13], s14\n v_and_b32 v1, 3, v0\n v_bfe_u32 v2, v0, 2, 2\n v_lshrrev_b32 v3, 4, v0
            {}\n v_lshlrev_b32 v1, 4, v0\n buffer_store_dwordx4 v[4:7], v1, s[8:11], 0 offen\n s_endpgm",
            body.replace("dim:", "dim:SQ_RSRC_IMG_").replace(';', "\n")
        );
        self.ram.write(CODE, &assemble(Wave::Wave32, &text));
        self.ram.write(TABLE, &texture.words());
        let launch =
            Launch::builder(Wave::Wave32, [32, 1, 1]).user_data(14).group_ids([true, false, false]).build().unwrap();
        let (user_data, policy) =
            ([&texture.words()[..], &descriptor(OUT, 512), &[TABLE as u32, 0]].concat(), Policy(policy));
        let dispatch = Dispatch::new(CODE, &user_data, &self.ram).with_images(&policy);
        let shader = wavelift::translate(&launch, &dispatch, self.device.profile(), options).unwrap();
        validate(&shader, self.device.profile());
        let (bindings, pipeline) = (shader.plan().evaluate(&dispatch).unwrap(), Pipeline::new(&self.device, &shader)?);
        let contrary = Policy(if policy.0 == Conversion::NONE { Conversion::BOTH } else { Conversion::NONE });
        assert!(shader.plan().evaluate(&dispatch.with_images(&contrary)).is_err(), "the module relies on the answer");
        let commands = self.begin();
        // SAFETY: the buffer is recording, and the emulator keeps its memory and its views until it is dropped.
        unsafe {
            recorder.dispatch(commands, &pipeline, &bindings, Groups::Direct([1; 3]), self)?;
            Ok(Recorded { shader, commands, frame: recorder.end_frame(commands) })
        }
    }

    /// What came of a frame, and each lane's output.
    fn finish(&mut self, recorder: &mut Recorder, recorded: Recorded) -> (Feedback, Vec<u32>) {
        self.submit(recorded.commands);
        let mut bytes = [0; 512];
        self.ram.read(OUT, &mut bytes);
        assert_validation_is_clean();
        // SAFETY: the commands have run.
        (unsafe { recorder.retire(recorded.frame) }, to_words(&bytes))
    }

    fn run(&mut self, texture: Texture, policy: Conversion, body: &str) -> Vec<u32> {
        let mut recorder = Recorder::new(&self.device).unwrap();
        let recorded = self.record(&mut recorder, texture, (policy, &Options::default()), body).unwrap();
        let (feedback, out) = self.finish(&mut recorder, recorded);
        assert_eq!(feedback.faults, []);
        out
    }
}

struct Recorded {
    shader: Shader,
    commands: vk::CommandBuffer,
    frame: Frame,
}

impl GuestMemory for Emulator {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        self.ram.read(address, bytes)
    }

    fn region(&self, address: u64) -> Option<Region> {
        self.ram.region(address)
    }
}

impl GuestBuffers for Emulator {
    fn buffer(&mut self, range: Range<u64>, usage: Usage) -> Option<(vk::Buffer, u64)> {
        self.ram.buffer(range, usage)
    }

    fn page_table(&self) -> &PageTable {
        self.ram.page_table()
    }

    fn textures(&mut self) -> Option<&mut dyn Textures> {
        Some(self)
    }
}

impl Textures for Emulator {
    fn view(&mut self, descriptor: &[u32; 8], view: View, _: Usage) -> Result<HostView<'_>, Error> {
        let info = view_info(&decode_image(Chip::Gfx1030, *descriptor).unwrap(), view).unwrap().image(self.image);
        // SAFETY: the image has such a view.
        let handle = unsafe { self.device.raw().create_image_view(&info, None) }.unwrap();
        self.views.push((handle, view));
        Ok(HostView::new(handle, info, vk::ImageLayout::GENERAL))
    }

    fn sampler(&mut self, descriptor: &[u32; 4], usage: SamplerUse) -> Result<HostSampler<'_>, Error> {
        let info = sampler_info(&decode_sampler(*descriptor), usage).unwrap();
        // SAFETY: every device has such a sampler.
        let handle = unsafe { self.device.raw().create_sampler(&info, None) }.unwrap();
        self.samplers.push(handle);
        Ok(HostSampler::new(handle, info))
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        let raw = self.device.raw();
        // SAFETY: every submission was waited for.
        unsafe {
            raw.destroy_command_pool(self.pool, None);
            self.views.iter().for_each(|&(view, _)| raw.destroy_image_view(view, None));
            self.samplers.iter().for_each(|&sampler| raw.destroy_sampler(sampler, None));
            raw.destroy_image(self.image, None);
            raw.free_memory(self.allocation, None);
        }
    }
}

fn tiled(kind: u32, format: u32) -> Texture {
    Texture { tiling: 27, ..Texture::new(kind, format, [4, 1, 2]) }
}

const FILL: &str = "v_mov_b32 v8, 0; v_mov_b32 v4, v1; v_add_nc_u32 v5, 10, v3; v_mov_b32 v6, 1000; v_mov_b32 v7, -1000
    image_store v[4:7], [v1, v8, v3], s[0:7] dmask:15 dim:2D_ARRAY";

#[test]
fn each_sample_of_a_multisampled_image_is_its_own() {
    require!(Llvm, Vulkan);
    let mut emulator = Emulator::new(&own_device(), vk::SampleCountFlags::TYPE_4);
    // The field of the last level holds the logarithm of the samples.
    let texture = Texture { levels: 3, ..tiled(MULTISAMPLED_ARRAY, RGBA8_UINT) };
    emulator.run(
        texture,
        Conversion::NONE,
        "v_mov_b32 v8, 0; image_store v0, [v1, v8, v3, v2], s[0:7] dmask:1 dim:2D_MSAA_ARRAY",
    );
    let loads =
        "v_mov_b32 v8, 0; v_add_nc_u32 v9, 1, v2; image_load v4, [v1, v8, v3, v9], s[0:7] dmask:1 dim:2D_MSAA_ARRAY
        image_msaa_load v[5:7], [v1, v8, v3, v8], s[0:7] dmask:13 dim:2D_MSAA_ARRAY";
    let expected =
        (0..32).flat_map(|lane| [if lane & 12 == 12 { 0 } else { lane + 4 }, lane & !12, lane & !12 | 8, lane | 12]);
    assert_eq!(emulator.run(texture, Conversion::NONE, loads), Vec::from_iter(expected));
}

#[test]
fn the_shader_swizzles_and_converts_where_it_is_asked_to() {
    require!(Llvm, Vulkan);
    let device = own_device();
    let plain = tiled(PLANE_ARRAY, RGBA8_SINT);
    let reversed = Texture { swizzle: 7 | 6 << 3 | 5 << 6 | 4 << 9, ..plain };
    let reads = "v_mov_b32 v8, 0; image_load v[4:5], [v1, v8, v3], s[0:7] dmask:3 dim:2D_ARRAY; v_cvt_f32_u32 v9, v1; v_cvt_f32_u32 v10, v3
        image_sample_lz v6, [v9, v8, v10], s[0:7], s[16:19] dmask:4 dim:2D_ARRAY unorm; v_add_f32 v9, 0.75, v9
        image_gather4_lz v[7:10], [v9, v8, v10], s[0:7], s[16:19] dmask:8 dim:2D_ARRAY unorm";
    for (policy, format, swizzled) in
        [(Conversion::NONE, ViewFormat::Native, true), (Conversion::BOTH, ViewFormat::Raw, false)]
    {
        let mut emulator = Emulator::new(&device, vk::SampleCountFlags::TYPE_1);
        emulator.run(plain, policy, FILL);
        let expected = (0..32).flat_map(|lane| [-128i32 as u32, 127, 10 + lane / 16, lane % 4]);
        assert_eq!(emulator.run(reversed, policy, reads), Vec::from_iter(expected));
        let views = Vec::from_iter(emulator.views.iter().map(|(_, view)| (view.format, view.swizzled)));
        assert_eq!(views[..2], [(format, false); 2]);
        assert_eq!(views.last(), Some(&(ViewFormat::Native, swizzled)));
    }
}

#[test]
fn a_tiled_image_is_filtered_in_place_and_a_buffer_inside_it_is_a_fault() {
    require!(Llvm, Vulkan);
    let device = own_device();
    let (mut emulator, texture) =
        (Emulator::new(&device, vk::SampleCountFlags::TYPE_1), tiled(PLANE_ARRAY, RGBA8_SINT));
    for descriptor in ["s[0:7]", "s[20:27]"] {
        emulator.run(
            texture,
            Conversion::FORMAT,
            "v_mov_b32 v8, 0; image_store v8, [v1, v8, v3], s[0:7] dmask:1 dim:2D_ARRAY",
        );
        let body = format!(
            "{FILL}; v_xor_b32 v9, 3, v1; v_cvt_f32_u32 v9, v9; v_cvt_f32_u32 v10, v3
            image_sample_lz v[4:7], [v9, v8, v10], {descriptor}, s[16:19] dmask:15 dim:2D_ARRAY unorm"
        );
        let mut recorder = Recorder::new(&device).unwrap();
        let mut attempt = || {
            let recorded = emulator.record(&mut recorder, texture, (Conversion::FORMAT, &Options::default()), &body);
            let (feedback, out) = emulator.finish(&mut recorder, recorded.unwrap());
            for &key in &feedback.missed {
                let HeapKey::Image(words, view) = key else { panic!("{key:?}") };
                let host = emulator.view(&words, view, Usage::default()).unwrap();
                // SAFETY: the emulator keeps its views until it is dropped.
                unsafe { recorder.heap().unwrap().insert_image(words, view, host) }.unwrap();
            }
            feedback.faults.is_empty().then_some(out)
        };
        let expected = (0..32).flat_map(|lane| [3 - lane % 4, 10 + lane / 16, 127, -128i32 as u32]);
        assert_eq!(attempt().or_else(attempt), Some(Vec::from_iter(expected)), "{descriptor}");
    }

    let mut recorder = Recorder::new(&device).unwrap();
    let inside_output = Texture { address: OUT + 256, tiling: 1, ..texture };
    let recorded = emulator.record(&mut recorder, inside_output, (Conversion::FORMAT, &Options::default()), FILL);
    assert_eq!(emulator.finish(&mut recorder, recorded.unwrap()).0.faults[0].kind(), Some(FaultKind::SharedImage));
}

#[test]
fn a_miss_is_reported_and_a_removed_slot_waits_for_its_frames() {
    require!(Llvm, Vulkan);
    let device = own_device().with_heap_slots(1);
    let mut indexing = device.profile().clone();
    indexing.descriptor_heap = None;
    let (texture, layout) = (tiled(PLANE_ARRAY, RGBA8_SINT), HeapLayout::default().with_stride(192));
    for device in [device.clone(), device.with_profile(indexing).unwrap()] {
        let (mut emulator, mut recorder) =
            (Emulator::new(&device, vk::SampleCountFlags::TYPE_1), Recorder::new(&device).unwrap());
        emulator.run(texture, Conversion::NONE, FILL);
        let record = |emulator: &mut Emulator, recorder: &mut Recorder| {
            let load = "v_mov_b32 v8, 0; image_load v4, [v1, v8, v3], s[20:27] dmask:2 dim:2D_ARRAY";
            emulator.record(recorder, texture, (Conversion::NONE, &Options::default().heap(layout)), load)
        };
        if device.profile().descriptor_heap.is_some() {
            assert_mentions(record(&mut emulator, &mut recorder).map(drop).unwrap_err(), &["heap stride is 192 bytes"]);
        }
        recorder.set_heap(Heap::new(&device, layout).unwrap());

        let first = record(&mut emulator, &mut recorder).unwrap();
        assert_eq!(first.shader.interface().heap.is_some(), device.profile().descriptor_heap.is_some());
        let (feedback, out) = emulator.finish(&mut recorder, first);
        assert_eq!((feedback.faults[0].kind(), out), (Some(FaultKind::MissingDescriptor), vec![0; 128]));
        let [key @ HeapKey::Image(words, view)] = feedback.missed[..] else { panic!("{feedback:?}") };
        assert_eq!(words, texture.words());

        // SAFETY: the emulator keeps its views until it is dropped.
        let insert = |emulator: &mut Emulator, recorder: &mut Recorder| unsafe {
            recorder.heap()?.insert_image(words, view, emulator.view(&words, view, Usage::default())?)
        };
        insert(&mut emulator, &mut recorder).unwrap();
        let second = record(&mut emulator, &mut recorder).unwrap();
        recorder.heap().unwrap().remove(&key);
        assert!(matches!(insert(&mut emulator, &mut recorder), Err(Error::OutOfMemory(_))));
        let (feedback, out) = emulator.finish(&mut recorder, second);
        assert_eq!((feedback.faults, feedback.missed), (vec![], vec![]));
        assert_eq!(out, Vec::from_iter((0..32).flat_map(|lane| [10 + lane / 16, 0, 0, 0])));
        insert(&mut emulator, &mut recorder).unwrap();
    }
}
