//! Listings, captures and decoded descriptors.

use std::ffi::c_char;

use super::lookups::{BUFFER, FILL};
use super::*;
use crate::capture::*;
use crate::listing::*;
use crate::textures::*;

fn c_path(path: &Path) -> CString {
    CString::new(path.to_str().unwrap()).unwrap()
}

#[test]
fn code_is_listed_with_its_offsets_and_as_a_graph() {
    let guest = Guest::new(&FILL, &BUFFER);
    let list = |launch: &WaveliftLaunch, code: &[u32]| {
        given(|out| unsafe { wavelift_disassemble(launch, code.as_ptr(), code.len(), out) }).map(String::from_utf8)
    };
    let text = list(&guest.launch, &FILL).unwrap().unwrap();
    assert!(text.ends_with("000004: buffer_store_dword v0, v1, s[0:3], 0 offen\n00000c: s_endpgm\n"), "{text}");
    let maxwell =
        made(|out| unsafe { wavelift_maxwell_launch_new(&WaveliftMaxwell { workgroup: [1; 3], ..sized() }, out) });
    let code = [0xfc00_07e0, 0x001f_8000, 0x0007_000f, 0xe300_0000];
    assert!(list(&maxwell, &code).unwrap().unwrap().ends_with("000008: EXIT ;\n"));
    assert_fails(list(&maxwell, &code[..3]).unwrap_err(), Status::InvalidArgument, "even number");
    let graph = given(|out| unsafe { wavelift_control_flow_graph(&*guest.launch, &guest.dispatch(), out) });
    assert!(String::from_utf8(graph.unwrap()).is_ok_and(|dot| dot.starts_with("digraph") && dot.contains("s_endpgm")));
    let used = given(|out| unsafe { wavelift_instructions_used(&*guest.launch, &guest.dispatch(), out) });
    assert!(used.unwrap().starts_with(b"buffer_store_dword 1\ns_endpgm 1\nv_lshlrev_b32"));
    // 64 lanes store a word each.
    let extent = filled(|out| unsafe { wavelift_shader_extent(&*made(|out| guest.translate(null(), out)), 0, out) });
    assert_eq!([extent.is_bounded, extent.bytes, extent.record_bytes], [1, 256, 4]);
}

#[test]
fn a_captured_dispatch_replays_to_its_results_or_to_its_error() {
    extern "C" fn keep(user: *mut c_void, _: *const c_char, bytes: *const u8, size: usize) {
        unsafe { (*user.cast::<Vec<u8>>()).extend(slice::from_raw_parts(bytes, size)) }
    }
    let folder = tempfile::tempdir().unwrap();
    let (path, job) = (c_path(folder.path()), c_path(&folder.path().join("job.yaml")));
    let replay =
        |bytes: &mut Vec<u8>| unsafe { wavelift_replay(job.as_ptr(), 1, Some(keep), std::ptr::from_mut(bytes).cast()) };
    let capture = |guest: &Guest| {
        let (capture, mut may_lack) = (WaveliftDispatchCapture { groups: [1; 3], ..sized() }, 7);
        let status = unsafe {
            wavelift_capture_dispatch(&*guest.launch, &guest.dispatch(), &capture, path.as_ptr(), &mut may_lack)
        };
        (status, may_lack)
    };
    let (mut guest, mut bytes) = (Guest::new(&FILL, &BUFFER), Vec::new());
    assert_fails(replay(&mut bytes), Status::Io, "job.yaml");
    assert_eq!((capture(&guest), replay(&mut bytes)), ((Status::Ok, 0), Status::Ok));
    assert_eq!(bytes, Vec::from_iter((0..16).flat_map(u32::to_le_bytes)));
    assert_eq!(capture(&Guest::new(&[u32::MAX], &[])), (Status::Ok, 1));
    assert_fails(replay(&mut bytes), Status::InvalidCode, "0xffffffff");

    extern "C" fn never(_: *mut c_void, _: u64, _: u64) -> u32 {
        0
    }
    guest.memory.is_final = Some(never);
    assert_fails(capture(&guest).0, Status::Capture, "may still write");
}

#[test]
fn a_captured_draw_takes_its_state_from_a_pipelines() {
    // exp pos0 v4, v5, v6, v7 done; s_endpgm
    let (mut guest, folder) = (Guest::new(&[0xf800_08cf, 0x0706_0504, 0xbf81_0000], &[]), tempfile::tempdir().unwrap());
    let state = WaveliftRdna2Vertex { wave_size: 32, ..sized() };
    guest.launch = made(|out| unsafe { wavelift_rdna2_vertex_launch_new(&state, out) });
    let bindings =
        [vk::VertexInputBindingDescription { binding: 1, stride: 8, input_rate: vk::VertexInputRate::INSTANCE }];
    let attributes =
        [vk::VertexInputAttributeDescription { location: 2, binding: 1, format: vk::Format::R32_UINT, offset: 4 }];
    let divisors = [vk::VertexInputBindingDivisorDescriptionEXT { binding: 1, divisor: 3 }];
    let mut steps = vk::PipelineVertexInputDivisorStateCreateInfoEXT::default().vertex_binding_divisors(&divisors);
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .push_next(&mut steps)
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    let raster =
        vk::PipelineRasterizationStateCreateInfo::default().cull_mode(vk::CullModeFlags::BACK).depth_clamp_enable(true);
    let samples = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_4);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default().depth_write_enable(true);
    let info = vk::GraphicsPipelineCreateInfo::default().vertex_input_state(&input).rasterization_state(&raster);
    let info = info.multisample_state(&samples).depth_stencil_state(&depth);

    let (call, buffers) =
        (WaveliftDrawCall { count: 3, instances: 1, ..sized() }, [WaveliftRange::default(), (DATA..DATA + 32).into()]);
    let mut capture = WaveliftDrawCapture { size: [8, 4, 0], call: &call, vertex_buffers: buffers.as_ptr(), ..sized() };
    (capture.pipeline_create_info, capture.depth_format) =
        ((&raw const info).cast(), vk::Format::D16_UNORM.as_raw() as u32);
    capture.colour_formats[1] = vk::Format::R8_UNORM.as_raw() as u32;
    let (launch, dispatch, path) = (&raw const *guest.launch, guest.dispatch(), c_path(folder.path()));
    let write = |capture: &_| unsafe {
        wavelift_capture_draw(&launch, &(&raw const dispatch), 1, capture, path.as_ptr(), null_mut())
    };
    assert_fails(write(&capture), Status::InvalidArgument, "no vertex buffer 1");
    assert_eq!(write(&WaveliftDrawCapture { vertex_buffer_count: 2, ..capture }), Status::Ok);
    let job = fs::read_to_string(folder.path().join("job.yaml")).unwrap();
    for part in [
        "colour1: {format: r8_unorm, size: [8, 4], layers: 1, samples: 4}",
        "colours: [~, colour1]",
        "cull: back",
        "depth_write: false",
        "location: 2, format: r32_uint, buffer: {address: 0x2004, size: 28}, stride: 8, per_instance: true, step_rate: 3",
        "depth_clamp: true",
    ] {
        assert!(job.contains(part), "{part} is not in {job}");
    }
}

#[test]
fn descriptors_give_their_keys_back_and_are_decoded_for_vulkan() {
    use wavelift::image::{SamplerUse, View};
    // A 2D image of 8-bit RGBA at 0x2000, 4 by 2 texels.
    let (words, guest) = ([0x20, 56 << 20 | 3 << 30, 1 << 14, 0x9000_0fac, 0, 0, 0, 0], Guest::new(&FILL, &[]));
    let describe =
        |key: HeapKey| filled(|out| unsafe { wavelift_key_describe(&WaveliftKey { words: key.to_words() }, out) });
    let (image, sampler) =
        (HeapKey::Image(words, View::default()), HeapKey::Sampler([2, 0, 0, 0], SamplerUse::from_bits(1)));
    let others = ImageShape::ALL.iter().map(|&shape| HeapKey::Image(words, View::from_bits(0xf90 | shape as u32)));
    for key in others.chain([sampler, HeapKey::WideSampler(words, SamplerUse::from_bits(2)), HeapKey::Scene([1; 4])]) {
        assert_eq!(describe(key).key().ok(), Some(key));
    }

    let (mut view, mut filter) = (vk::ImageViewCreateInfo::default(), vk::SamplerCreateInfo::default());
    let mut decode =
        |key, out| unsafe { wavelift_image_info(&*guest.launch, &describe(key), (&raw mut view).cast(), out) };
    assert_fails(decode(sampler, &mut sized()), Status::InvalidArgument, "no image's");
    assert_fails(decode(HeapKey::Image([0; 8], View::default()), &mut sized()), Status::Host, "no image");
    let info = filled(|out| decode(image, out));
    assert_eq!((info.address, info.size, info.levels, info.layers), (0x2000, [4, 2, 1], 1, 1));
    assert_eq!((view.format, view.view_type), (vk::Format::R8G8B8A8_UNORM, vk::ImageViewType::TYPE_2D));
    assert_eq!(
        unsafe { wavelift_sampler_info(&*guest.launch, &describe(sampler), (&raw mut filter).cast()) },
        Status::Ok
    );
    assert_eq!((filter.address_mode_u, filter.compare_enable), (vk::SamplerAddressMode::CLAMP_TO_EDGE, vk::TRUE));
}
