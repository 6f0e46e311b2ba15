//! Capturing draws, and images from an emulator's texture cache.

use std::fs;

use tempfile::tempdir;
use wavelift::job::{Capture, DrawCapture, Drawing, Job, Texels};
use wavelift::rdna2::{Launch, PixelLaunch, VertexLaunch};
use wavelift::vulkan::ash::vk;
use wavelift::vulkan::{DrawState, Indices};
use wavelift::{AddressSpace, Dispatch, DrawCall, Groups, Guest, GuestMemory, HostProfile};

use super::dumps::starters;
use crate::harness::{Wave, assemble, assert_mentions, assert_validation_is_clean, device, to_bytes, to_words};

const IMAGE: u64 = 0x10_0000;
/// 4 x 4 texels of 32_UINT, in tiles of 64 KiB.
const TILED: [u32; 8] =
    [(IMAGE >> 8) as u32, 20 << 20 | 3 << 30, 3 << 14 | 1 << 31, 0x9000_0fac | 27 << 20, 0, 0x40_0000, 0, 0];

/// Guest memory in which the image's own bytes are stale.
fn memory(regions: impl IntoIterator<Item = (u64, Vec<u32>)>) -> AddressSpace {
    let mut memory = AddressSpace::new();
    memory.map(IMAGE - 0x1000, vec![0xee; 0x1_1000]).unwrap();
    regions.into_iter().for_each(|(address, words)| memory.map(address, to_bytes(words)).unwrap());
    memory
}

#[test]
fn a_dispatch_takes_a_tiled_image_from_the_texture_cache() {
    require!(Llvm);
    let source = "
        v_and_b32 v1, 3, v0\n v_lshrrev_b32 v2, 2, v0
        image_load v3, v[1:2], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D unorm
        v_lshlrev_b32 v0, 2, v0\n global_store_dword v0, v3, s[8:9]\n s_endpgm";
    let (memory, folder) = (memory([(0x1000, assemble(Wave::Wave32, source))]), tempdir().unwrap());
    let (launch, texels) =
        (Launch::builder(Wave::Wave32, [16, 1, 1]).user_data(10).build().unwrap(), to_bytes(100..116));
    let capture = |out: u64, images: &[Texels<'_>]| {
        let arguments = [&TILED[..], &[out as u32, 0]].concat();
        let dispatch = Dispatch::new(0x1000, &arguments, &memory);
        Capture::new(&launch, &dispatch, Groups::Direct([1; 3])).images(images).write(&folder)
    };
    let (out, images) = (IMAGE - 64, [Texels::new(TILED, &texels)]);
    assert_mentions(capture(out, &[]).unwrap().stopped.unwrap(), &["is tiled"]);
    assert_mentions(capture(out, &[Texels::new(TILED, &[0; 60])]).unwrap_err(), &["64 bytes of texels, and 60"]);
    assert_mentions(capture(IMAGE + 256, &images).unwrap_err(), &["also uses as plain memory"]);

    let captured = capture(out, &images).unwrap();
    assert!(!captured.may_lack_memory);
    let (outcome, mut found) = (Job::load(captured.path).unwrap().interpret(100).unwrap(), [0; 64]);
    outcome.memory().read(out, &mut found);
    assert_eq!(found[..], texels);
}

#[test]
fn a_draw_replays_with_its_vertices_indices_state_and_tiled_image() {
    require!(Llvm, Vulkan);
    let vertex = "
        buffer_load_dwordx4 v[4:7], v0, s[0:3], 0 idxen\n s_waitcnt vmcnt(0)\n exp pos0 v4, v5, v6, v7 done\n s_endpgm";
    let pixel = "
        v_cvt_u32_f32 v0, v2\n v_cvt_u32_f32 v1, v3\n s_load_dwordx8 s[4:11], s[0:1], 0\n s_waitcnt lgkmcnt(0)
        image_load v0, v[0:1], s[4:11] dmask:1 dim:SQ_RSRC_IMG_2D unorm
        s_waitcnt vmcnt(0)\n exp mrt0 v0, v0, v0, v0 done vm\n s_endpgm";
    let corners = [[9.0; 4], [-1.0, -1.0, 0.5, 1.0], [3.0, -1.0, 0.5, 1.0], [-1.0, 3.0, 0.5, 1.0]];
    let memory = memory([
        (0x1000, assemble(Wave::Wave64, vertex)),
        (0x2000, assemble(Wave::Wave64, pixel)),
        (0x3000, corners.as_flattened().iter().copied().map(f32::to_bits).collect()),
        (0x4000, vec![7, 0, 1, 2]),
        (0x5000, TILED.into()),
    ]);
    let vertex = VertexLaunch::builder(Wave::Wave64).user_data(4).build().unwrap();
    let pixel = PixelLaunch::builder(Wave::Wave64).user_data(2).input_enable(0x302, 0x302).colour_formats(1);
    let pixel = pixel.target_type(0, wavelift::image::TexelType::Uint).build().unwrap();
    let stages: [(&dyn Guest, _); 2] = [
        (&vertex, Dispatch::new(0x1000, &[0x3000, 16 << 16, 4, 0x1101_6fac], &memory)),
        (&pixel, Dispatch::new(0x2000, &[0x5000, 0], &memory)),
    ];
    let (mut call, mut state) = (DrawCall::new(3), DrawState::default());
    (call.indices, call.first, call.vertex_offset) = (Some(Indices::U32(0x4000)), 1, 1);
    state.scissors = vec![vk::Extent2D { width: 4, height: 3 }.into()];
    (state.depth_test, state.cull) = (Some(vk::CompareOp::GREATER), vk::CullModeFlags::FRONT);
    state.stencil = Some([vk::StencilOpState::default().compare_op(vk::CompareOp::EQUAL); 2]);
    state.blends = vec![vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::R)];

    let (texels, folder) = (to_bytes(100..116), tempdir().unwrap());
    let images = [Texels::new(TILED, &texels)];
    let capture = DrawCapture::new(&stages, call, &state, [4, 4]).colours(&[vk::Format::R32_UINT]).images(&images);
    let captured = capture.depth(vk::Format::D24_UNORM_S8_UINT).write(&folder).unwrap();
    assert!(!captured.may_lack_memory);
    let job = Drawing::load(captured.path).unwrap();
    let outcome = job.run(&device(), &job.options()).unwrap();
    assert_eq!(to_words(outcome.pictures()[0].bytes()), Vec::from_iter((100..112).chain([0; 4])));
    assert_validation_is_clean();
}

#[test]
fn a_captured_draw_of_any_stages_has_the_same_modules() {
    let (folder, host) = (tempdir().unwrap(), HostProfile::default());
    for (name, path) in starters(folder.path()).into_iter().filter(|(name, _)| !name.ends_with("compute")) {
        let (job, mut state) = (Drawing::load(&path).unwrap(), DrawState::default());
        if fs::read_to_string(&path).unwrap().contains("topology: patches") {
            state.topology = vk::PrimitiveTopology::PATCH_LIST;
        }
        let stages = job.stages(1).unwrap();
        let capture = DrawCapture::new(&stages, DrawCall::new(3), &state, [8, 8]).colours(&[vk::Format::R8_UNORM]);
        let again = Drawing::load(capture.write(folder.path().join("again")).unwrap().path).unwrap();
        let [first, second] = [&job, &again].map(|job| job.translate(&host, &job.options()).unwrap());
        assert!(first == second, "{name}");
    }
}
