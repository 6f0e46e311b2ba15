//! The API as a C caller uses it. `example/` covers its main paths from C++, the recorder among them.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each test keeps the header's rules")]

mod debugging;
mod generated;
mod lookups;

use std::ffi::{CStr, CString, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::{env, fs, mem, slice};

use wavelift::heap::{HeapKey, descriptor_table};
use wavelift::image::{ImageShape, TexelType, ViewFormat};
use wavelift::vulkan::Device;
use wavelift::vulkan::ash::vk::{self, Handle};
use wavelift::{AddressSpace, FaultKind, GuestMemory, HostProfile, Layout, Options};

use crate::abi::*;
use crate::cache::*;
use crate::draw::*;
use crate::error::WaveliftStatus as Status;
use crate::error::{WaveliftError, WaveliftFault, guard, wavelift_last_error};
use crate::gcn::*;
use crate::groups::*;
use crate::guest::*;
use crate::host::*;
use crate::images::*;
use crate::launch::*;
use crate::options::*;
use crate::plan::*;
use crate::schedule::*;
use crate::shader::*;
use crate::stages::*;

const HEADER: &str = include_str!("../include/wavelift.h");
const ENTRY: u64 = 0x1000;
const DATA: u64 = 0x2000;
/// s_load_dwordx2 s[0:1], s[0:1]; v_mov_b32 v1, 0; s_waitcnt lgkmcnt(0); global_store_dword v1, v0, s[0:1]; s_endpgm
const STORE: [u32; 7] = [0xf404_0000, 0xfa00_0000, 0x7e02_0280, 0xbf8c_c07f, 0xdc70_8000, 0x0000_0001, 0xbf81_0000];
/// image_sample_lz v[0:3], v[0:1], s[0:7], s[8:11]; s_waitcnt vmcnt(0); image_store v[0:3], v[4:5], s[12:19]; s_endpgm
const IMAGES: &[u32] = &[0xf09c_0f08, 0x0040_0000, 0xbf8c_3f70, 0xf020_0f08, 0x0003_0004, 0xbf81_0000];

fn sized<T: Growing>() -> T {
    let mut value: T = unsafe { mem::zeroed() };
    unsafe { (&raw mut value).cast::<u32>().write(size_of::<T>() as u32) };
    value
}

#[track_caller]
fn filled<T: Growing>(call: impl FnOnce(*mut T) -> Status) -> T {
    let mut out = sized();
    assert_eq!(call(&mut out), Status::Ok, "{}", message());
    out
}

#[track_caller]
fn made<T>(call: impl FnOnce(*mut *mut T) -> Status) -> Box<T> {
    let mut out = null_mut();
    assert_eq!(call(&mut out), Status::Ok, "{}", message());
    unsafe { Box::from_raw(out) }
}

fn given(call: impl FnOnce(*mut WaveliftBytes) -> Status) -> Result<Vec<u8>, Status> {
    let mut out = WaveliftBytes { data: std::ptr::dangling_mut(), size: 1 };
    let status = call(&mut out);
    let bytes = (status == Status::Ok).then(|| unsafe { slice::from_raw_parts(out.data, out.size) }.to_vec());
    unsafe { wavelift_bytes_free(&mut out) };
    assert!(out.data.is_null());
    bytes.ok_or(status)
}

fn message() -> String {
    let mut error = sized::<WaveliftError>();
    unsafe {
        wavelift_last_error(&mut error);
        CStr::from_ptr(error.message).to_str().unwrap().into()
    }
}

#[track_caller]
fn assert_fails(status: Status, expected: Status, part: &str) {
    assert!(status == expected && message().contains(part), "{status:?}: {}", message());
}

/// An RDNA2 shader whose data starts with a pointer to `DATA + 16`.
struct Guest {
    space: Box<AddressSpace>,
    memory: WaveliftMemory,
    launch: Box<WaveliftLaunch>,
    host: WaveliftHost,
    user_data: Vec<u32>,
}

unsafe extern "C" fn read_space(user: *mut c_void, address: u64, bytes: *mut u8, size: usize) -> usize {
    unsafe { (*user.cast::<AddressSpace>()).read(address, slice::from_raw_parts_mut(bytes, size)) }
}

unsafe extern "C" fn region_of_space(user: *mut c_void, address: u64, range: *mut WaveliftRange, _: *mut u64) -> u32 {
    let found = unsafe { (*user.cast::<AddressSpace>()).region(address) };
    found.map(|region| unsafe { range.write(region.range.into()) }).is_some().into()
}

impl Guest {
    fn new(code: &[u32], user_data: &[u32]) -> Self {
        let mut space = Box::new(AddressSpace::new());
        space.map(ENTRY, code.iter().flat_map(|word| word.to_le_bytes()).collect()).unwrap();
        space.map(DATA, [(DATA + 16).to_le_bytes(); 8].concat()).unwrap();
        let user = (&raw mut *space).cast();
        let memory = WaveliftMemory { user, read: Some(read_space), region: Some(region_of_space), ..sized() };
        let state =
            WaveliftRdna2 { wave_size: 64, workgroup: [64, 1, 1], rsrc2: 2 * user_data.len() as u32, ..sized() };
        let launch = made(|out| unsafe { wavelift_rdna2_launch_new(&state, out) });
        let host = filled(|out| unsafe { wavelift_host_default(out) });
        Self { space, memory, launch, host, user_data: user_data.into() }
    }

    fn dispatch(&self) -> WaveliftDispatch {
        let (arguments, argument_count) = (self.user_data.as_ptr(), self.user_data.len() as u32);
        WaveliftDispatch { entry: ENTRY, arguments, argument_count, memory: &self.memory, ..sized() }
    }

    fn translate(&self, options: *const WaveliftOptions, out: *mut *mut WaveliftShader) -> Status {
        unsafe { wavelift_translate(&*self.launch, &self.dispatch(), &self.host, options, null(), out) }
    }

    fn evaluate(&self, shader: &WaveliftShader) -> Result<Box<WaveliftBindings>, Status> {
        let mut bindings = made(|out| unsafe { wavelift_bindings_new(out) });
        match unsafe { wavelift_shader_evaluate(shader, &self.dispatch(), &mut *bindings) } {
            Status::Ok => Ok(bindings),
            status => Err(status),
        }
    }
}

/// Each binding's kind and `VkDescriptorType`.
fn kinds(shader: &WaveliftShader) -> Vec<(u32, vk::DescriptorType)> {
    let count = filled(|out| unsafe { wavelift_shader_info(shader, out) }).binding_count;
    let bindings = (0..count).map(|index| filled(|out| unsafe { wavelift_shader_binding(shader, index, out) }));
    bindings.map(|binding| (binding.kind, vk::DescriptorType::from_raw(binding.descriptor_type as i32))).collect()
}

#[test]
fn the_structs_and_numbers_keep_up_with_the_rust_api() {
    for line in format!("{:#?}", HostProfile::default()).lines().filter_map(|line| line.trim().split_once(':')) {
        let ty = if line.1.ends_with('{') { "WaveliftFloatControls" } else { "uint32_t" };
        assert!(HEADER.contains(&format!("{ty} {};", line.0)), "WaveliftHost lacks {}", line.0);
    }
    assert!(
        filled(|out| unsafe { wavelift_host_default(out) }).to_rust().is_ok_and(|host| host == HostProfile::default())
    );
    let named = filled(|out| unsafe { wavelift_host_named(c"MoltenVK".as_ptr(), out) });
    assert!(named.to_rust().is_ok_and(|host| host == wavelift::NamedHost::MoltenVk.profile()));
    assert_fails(unsafe { wavelift_host_named(c"mali".as_ptr(), &mut sized()) }, Status::InvalidArgument, "turnip");
    assert!(
        filled(|out| unsafe { wavelift_options_default(out) }).to_rust().is_ok_and(|found| found == Options::default())
    );
    let faults = FaultKind::ALL.iter().map(|&kind| ("FAULT", format!("{kind:?}"), kind as u32));
    let shapes = ImageShape::ALL.iter().map(|&shape| ("IMAGESHAPE", format!("{shape:?}"), shape as u32));
    let texels = [TexelType::Float, TexelType::Uint, TexelType::Sint].map(|t| ("TEXELS", format!("{t:?}"), t as u32));
    let formats = [ViewFormat::Native, ViewFormat::Depth, ViewFormat::Raw, ViewFormat::Raw64];
    let formats = formats.map(|format| ("VIEWFORMAT", format!("{format:?}"), format as u32));
    for (group, name, number) in faults.chain(shapes).chain(texels).chain(formats) {
        let line = format!("WAVELIFT{group}{} = {number},", name.to_uppercase());
        assert!(HEADER.replace('_', "").contains(&line), "the header lacks {line}");
    }
    let (textures, samplers) = ((0x1000..0x1040).into(), (0x2000..0x2020).into());
    let (pools, mut words) =
        (WaveliftMaxwellPools { textures, samplers, ..sized() }, [0; WAVELIFT_MAXWELL_POOL_ARGUMENTS]);
    // SAFETY: each pointer is to a live value of its size.
    assert_eq!(unsafe { wavelift_maxwell_pool_arguments(null(), 0, &pools, words.as_mut_ptr()) }, Status::Ok);
    let expected = wavelift::maxwell::Arguments::default().textures(0x1000..0x1040).samplers(0x2000..0x2020);
    assert_eq!(words[..], expected.to_words().unwrap());
    assert_eq!(words[WAVELIFT_MAXWELL_ARGUMENTS], 0x1000);
    assert_eq!(wavelift::rdna2::with_border_table(&[1], 0x300)[WAVELIFT_BORDER_TABLE_ARGUMENT], 0x300);
}

#[test]
fn a_panic_becomes_a_status_and_each_thread_has_its_own_error() {
    assert_fails(guard(|| panic!("a {} reason", "formatted")), Status::Internal, "panicked: a formatted reason");
    assert_fails(guard(|| panic!("a plain\0 one")), Status::Internal, "panicked: a plain one");
    assert_eq!(std::thread::spawn(message).join().unwrap(), "");
}

#[test]
fn a_struct_may_come_from_an_older_or_a_later_release() {
    let defaults: WaveliftOptions = filled(|out| unsafe { wavelift_options_default(out) });
    let mut older = WaveliftOptions { struct_size: 8, floats: 1, lds: 77, ..sized() };
    let found = unsafe { read(&older, "options") }.and_then(|options| options.to_rust());
    assert!(found.is_ok_and(|options| options == Options::default().float(wavelift::FloatMode::Strict)));
    assert_eq!(unsafe { wavelift_options_default(&mut older) }, Status::Ok);
    assert_eq!((older.struct_size, older.floats, older.lds), (8, 2, 77));

    #[repr(C)]
    struct Later(WaveliftOptions, u32);
    let mut later = Later(WaveliftOptions { struct_size: size_of::<Later>() as u32, ..defaults }, 1);
    let (guest, options) = (Guest::new(&STORE, &[DATA as u32, 0]), (&raw mut later).cast());
    assert_fails(guest.translate(options, &mut null_mut()), Status::InvalidArgument, "`options` sets a field");
    assert_eq!(unsafe { wavelift_options_default(options) }, Status::Ok);
    made(|out| guest.translate(options, out));
    assert_fails(guest.translate(&unsafe { mem::zeroed() }, &mut null_mut()), Status::InvalidArgument, "struct_size");
}

#[test]
fn bad_arguments_are_refused_by_name() {
    let (mut guest, invalid) = (Guest::new(&STORE, &[DATA as u32, 0]), Status::InvalidArgument);
    let (shader, mut out) = (made(|out| guest.translate(null(), out)), std::ptr::dangling_mut());
    let defaults = || filled(|out| unsafe { wavelift_options_default(out) });
    unsafe {
        assert_fails(wavelift_translate(null(), null(), null(), null(), null(), &mut out), invalid, "`launch` is null");
        assert!(out.is_null());
        assert_fails(guest.translate(null(), null_mut()), invalid, "`out` is null");
        assert_fails(
            guest.translate(&WaveliftOptions { lds: 3, ..defaults() }, &mut out),
            invalid,
            "no LDS placement 3",
        );
        let misaligned = WaveliftOptions { push_constant_offset: u32::MAX, ..defaults() };
        assert_fails(guest.translate(&misaligned, &mut out), invalid, "whole words");
        assert_fails(wavelift_shader_binding(&*shader, 99, &mut sized()), invalid, "no binding 99");
        assert_fails(wavelift_shader_from_bytes(null(), 1, &mut out), invalid, "`data` is null");
        assert_fails(wavelift_shader_from_bytes(null(), 0, &mut out), Status::Format, "not a stored shader");
        assert_fails(wavelift_cache_new([-1i8 as _, 0].as_ptr(), 1, &mut null_mut()), invalid, "not UTF-8");
        let state = WaveliftRdna2 { wave_size: 48, ..sized() };
        assert_fails(wavelift_rdna2_launch_new(&state, &mut null_mut()), Status::InvalidLaunch, "not 48");
        assert_fails(wavelift_maxwell_launch_new(&sized(), &mut null_mut()), Status::InvalidLaunch, "0 x 0 x 0");
        assert_fails(wavelift_requirements_new(None, null_mut(), null_mut(), 0, &mut null_mut()), invalid, "null");
        wavelift_shader_free(null_mut());
        wavelift_bytes_free(null_mut());
    }
    guest.host.subgroup_size = 3;
    assert_fails(guest.translate(null(), &mut out), Status::Host, "subgroup size 3");
    guest.memory.region = None;
    assert_eq!(guest.evaluate(&shader).err(), Some(invalid));
}

#[test]
fn a_plan_reads_only_memory_that_is_final() {
    extern "C" fn never(_: *mut c_void, _: u64, _: u64) -> u32 {
        0
    }
    let mut guest = Guest::new(&STORE, &[DATA as u32, 0]);
    let bytes =
        given(|out| unsafe { wavelift_shader_to_bytes(&*made(|out| guest.translate(null(), out)), out) }).unwrap();
    let planned = made(|out| unsafe { wavelift_shader_from_bytes(bytes.as_ptr(), bytes.len(), out) });
    guest.space.write(DATA, &(DATA + 32).to_le_bytes());
    let buffer = filled(|out| unsafe { wavelift_bindings_buffer(&*guest.evaluate(&planned).unwrap(), 0, out) });
    assert_eq!((buffer.range, buffer.usage), ((DATA + 32..DATA + 64).into(), WaveliftUsage::Written as u32));
    let mut code = WaveliftRange::default();
    assert_eq!(unsafe { wavelift_shader_code_range(&*planned, ENTRY, 0, &mut code) }, Status::Ok);
    assert_eq!(code, (ENTRY..ENTRY + 28).into());

    guest.memory.is_final = Some(never);
    assert_eq!(guest.evaluate(&planned).err(), Some(Status::Mismatch));
    let general = made(|out| guest.translate(null(), out));
    assert_eq!(
        filled(|out| unsafe { wavelift_bindings_info(&*guest.evaluate(&general).unwrap(), out) }).untraced_writes,
        1
    );
    let report = given(|out| unsafe { wavelift_shader_report(&*general, out) }).unwrap();
    assert!(String::from_utf8(report).unwrap().contains("write at entry +0x10: untraced"));

    let words = [WaveliftFault::Unmapped as u32, 16, 0, 0x44, 1, 0];
    assert_eq!(unsafe { wavelift_check_faults(words.as_ptr(), &*guest.launch, &guest.dispatch()) }, Status::Fault);
    let error = filled(|out| unsafe { wavelift_last_error(out) });
    assert_eq!((error.fault, error.pc, error.offset, error.address), (words[0], ENTRY + 16, 16, 0x1_0000_0044));
}

#[test]
fn images_and_samplers_come_with_the_views_that_the_callback_asked_for() {
    extern "C" fn swizzle(_: *mut c_void, descriptor: *const u32, usage: u32) -> u32 {
        let is_expected = unsafe { descriptor.as_ref() } == Some(&0x20) && usage == WaveliftImageUse::Sample as u32;
        u32::from(is_expected) * WaveliftConversion::Swizzle as u32
    }
    // A 2D image of 8-bit RGBA and a sampler. The store goes to a like image at another address.
    let (image, sampler) = ([0x20, 56 << 20, 0, 0x9000_0fac, 0, 0, 0, 0], [0x92, 0, 0, 0]);
    let mut guest = Guest::new(IMAGES, &[&image[..], &sampler, &[0x40], &image[1..]].concat());
    for (conversion, swizzled) in [(None, 1), (Some(swizzle as _), 0)] {
        guest.memory.conversion = conversion;
        let shader = made(|out| guest.translate(null(), out));
        for (kind, ty) in [
            (WaveliftBindingKind::Image as u32, vk::DescriptorType::SAMPLED_IMAGE),
            (WaveliftBindingKind::Image as u32, vk::DescriptorType::STORAGE_IMAGE),
            (WaveliftBindingKind::Sampler as u32, vk::DescriptorType::SAMPLER),
        ] {
            assert!(kinds(&shader).contains(&(kind, ty)), "{ty:?}");
        }
        let bindings = guest.evaluate(&shader).unwrap();
        let [sampled, stored] =
            [0, 1].map(|index| filled(|out| unsafe { wavelift_bindings_image(&*bindings, index, out) }));
        let plane = WaveliftImageShape::Plane as u32;
        assert_eq!((sampled.words, sampled.shape, sampled.swizzled, sampled.storage), (image, plane, swizzled, 0));
        assert_eq!((sampled.texels, sampled.format), (WaveliftTexels::Float as u32, WaveliftViewFormat::Native as u32));
        assert_eq!((stored.storage, stored.usage, stored.offset), (1, WaveliftUsage::Written as u32, 12));
        assert_eq!(filled(|out| unsafe { wavelift_bindings_sampler(&*bindings, 0, out) }).words[..4], sampler);
    }
}

#[test]
fn keys_are_described_and_given_slots_and_a_heap_has_a_stride() {
    let (scene, words) = (HeapKey::Scene([1, 2, 3, 4]), [1, 2, 3, 4, 0, 0, 0, 0]);
    let key = WaveliftKey { words: scene.to_words() };
    let found = filled(|out| unsafe { wavelift_key_describe(&key, out) });
    assert_eq!((found.kind, found.words), (WaveliftDescriptorKind::AccelerationStructure as u32, words));
    let slots = [7, 8].map(|slot| WaveliftSlot { key, slot });
    let table = |count| given(|out| unsafe { wavelift_descriptor_table(slots.as_ptr(), count, out) });
    assert_eq!(
        table(1),
        Ok(descriptor_table([(scene, 7)].into_iter()).into_iter().flat_map(u32::to_le_bytes).collect())
    );
    assert_fails(table(2).unwrap_err(), Status::InvalidArgument, "twice");

    let (mut host, mut stride) = (filled(|out| unsafe { wavelift_host_default(out) }), 0);
    assert_fails(unsafe { wavelift_heap_stride(&host, 0, 0, &mut stride) }, Status::Host, "no descriptor heap");
    (host.descriptor_heap, host.descriptor_alignment) = (1, 8);
    (host.image_descriptor_size, host.buffer_descriptor_size, host.acceleration_structure_descriptor_size) =
        (32, 16, 48);
    for (structures, explicit, expected) in [(0, 0, 32), (1, 0, 48), (1, 64, 64)] {
        assert_eq!(
            (unsafe { wavelift_heap_stride(&host, structures, explicit, &mut stride) }, stride),
            (Status::Ok, expected)
        );
    }
    assert_fails(unsafe { wavelift_heap_stride(&host, 1, 40, &mut stride) }, Status::Host, "too small");
}

#[test]
fn a_page_table_names_the_pages_that_its_bitmap_marks() {
    extern "C" fn note(user: *mut c_void, address: u64, size: u64) {
        unsafe { (*user.cast::<Vec<(u64, u64)>>()).push((address, size)) }
    }
    let mut mapping = WaveliftMapping { range: (0x1800..0x4000).into(), device_address: 0x9000 };
    let table = made(|out| unsafe { wavelift_page_table_new(&mapping, 1, out) });
    let info = filled(|out| unsafe { wavelift_page_table_info(&*table, out) });
    let words = unsafe { slice::from_raw_parts(info.words, info.word_count) };
    assert!(words[4..].chunks(8).any(|slot| slot[..6] == [0x1800, 0, 0x2800, 0, 0x9000, 0]));
    let mut pages = Vec::<(u64, u64)>::new();
    unsafe { wavelift_page_table_written(&*table, &0b101, info.bitmap_words, Some(note), (&raw mut pages).cast()) };
    assert_eq!(pages, [(0x1800, 0x800), (0x3000, 0x1000)]);
    mapping.range.size = 1 << 60;
    assert_fails(unsafe { wavelift_page_table_new(&mapping, 1, &mut null_mut()) }, Status::InvalidArgument, "48-bit");
}

#[test]
fn the_cache_keeps_bytes_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let open = |path: &Path| {
        let path = CString::new(path.to_str().unwrap()).unwrap();
        made(|out| unsafe { wavelift_cache_new(path.as_ptr(), 1 << 20, out) })
    };
    let store =
        |cache: &WaveliftCache| unsafe { wavelift_cache_store(cache, b"name".as_ptr(), 4, b"data".as_ptr(), 4) };
    let cache = open(&folder.path().join("kéš"));
    let load = || given(|out| unsafe { wavelift_cache_load(&*cache, b"name".as_ptr(), 4, out) });
    assert_eq!((load(), store(&cache), load()), (Err(Status::NotFound), Status::Ok, Ok(b"data".into())));
    assert!(folder.path().join("kéš").is_dir());
    fs::write(folder.path().join("file"), "").unwrap();
    assert_fails(store(&open(&folder.path().join("file"))), Status::Io, "cannot be written");
}

#[test]
fn a_device_is_created_with_the_requirements() {
    let chosen = match Device::builder().open() {
        Err(error) if env::var_os("CI").is_none() => return eprintln!("skipped: {error}"),
        device => device.unwrap(),
    };
    let (instance, physical) = (chosen.instance(), chosen.physical());
    unsafe {
        let loader = wavelift::vulkan::ash::Entry::load().unwrap();
        let function = mem::transmute::<vk::PFN_vkGetInstanceProcAddr, unsafe extern "C" fn()>(
            loader.static_fn().get_instance_proc_addr,
        );
        let handles = [instance.handle().as_raw(), physical.as_raw()].map(|handle| handle as *mut c_void);
        let mut wanted =
            made(|out| wavelift_requirements_new(Some(function), handles[0], handles[1], vk::API_VERSION_1_3, out));
        assert!(
            filled(|out| wavelift_requirements_host(&*wanted, out))
                .to_rust()
                .is_ok_and(|host| host == *chosen.profile())
        );

        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let mut theirs = vk::PhysicalDeviceVulkan12Features::default();
        let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut theirs);
        assert_eq!(wavelift_requirements_enable(&mut *wanted, (&raw mut info).cast()), Status::Ok);
        assert_eq!((*info.p_enabled_features).shader_int64, vk::TRUE);
        instance.create_device(physical, &info, None).unwrap().destroy_device(None);
        assert_eq!(theirs.vulkan_memory_model, vk::TRUE);
    }
}

fn options_for(stage: WaveliftStage) -> WaveliftOptions {
    filled(|out| unsafe { wavelift_options_for_stage(stage as u32, out) })
}

#[test]
fn a_vertex_shader_gives_its_attributes_and_outputs() {
    // buffer_load_dwordx4 v[4:7], v0, s[0:3], 0 idxen offset:8; s_waitcnt vmcnt(0); exp pos0 v4, v5, v6, v7 done;
    // exp param2 v4, v5, v6, v7; s_endpgm
    let code = [0xe038_2008, 0x8000_0400, 0xbf8c_3f70, 0xf800_08cf, 0x0706_0504, 0xf800_022f, 0x0706_0504, 0xbf81_0000];
    let mut guest = Guest::new(&code, &[DATA as u32, 32 << 16, 2, 0x1101_6fac]);
    let mut state = WaveliftRdna2Vertex { wave_size: 32, rsrc2: 8, fetch_attributes: 1, point_size: 2.0, ..sized() };
    guest.launch = made(|out| unsafe { wavelift_rdna2_vertex_launch_new(&state, out) });
    let options = options_for(WaveliftStage::Vertex);
    assert!(options.to_rust().is_ok_and(|found| found == Options::default().layout(Layout::vertex())));
    let shader = made(|out| guest.translate(&options, out));
    assert_eq!(filled(|out| unsafe { wavelift_shader_info(&*shader, out) }).stage, WaveliftStage::Vertex as u32);
    let info = filled(|out| unsafe { wavelift_shader_vertex_info(&*shader, out) });
    assert_eq!([info.attribute_count, info.parameters, info.point_size, info.layer], [1, 4, 1, 0]);
    let attribute = filled(|out| unsafe { wavelift_shader_vertex_attribute(&*shader, 0, out) });
    let format = vk::Format::R32G32B32A32_UINT.as_raw() as u32;
    assert_eq!([attribute.offset, attribute.stride, attribute.format, attribute.per_instance], [8, 32, format, 0]);
    let bindings = guest.evaluate(&shader).unwrap();
    assert_eq!(
        filled(|out| unsafe { wavelift_bindings_buffer(&*bindings, attribute.buffer, out) }).range.address,
        DATA
    );
    assert_fails(unsafe { wavelift_shader_pixel_info(&*shader, &mut sized()) }, Status::InvalidArgument, "no pixel");
    state.stages = 0x2030;
    let status = unsafe { wavelift_rdna2_vertex_launch_new(&state, &mut null_mut()) };
    assert_fails(status, Status::InvalidLaunch, "geometry shader");
}

#[test]
fn a_pixel_shader_gives_its_inputs_and_targets() {
    // v_interp_mov_f32 v0, p0, attr0.x; v_interp_mov_f32 v1, p0, attr1.x; exp mrt0 v0, v1, v0, v1 done vm; s_endpgm
    let mut guest = Guest::new(&[0xc802_0002, 0xc806_0402, 0xf800_180f, 0x0100_0100, 0xbf81_0000], &[]);
    let mut state = WaveliftRdna2Pixel {
        wave_size: 64,
        fed: 8,
        colour_formats: 9,
        shader_mask: 0xf00,
        depth_control: 1 << 12,
        ..sized()
    };
    (state.input_control[0], state.input_control[1], state.target_texels[2]) = (0x403, 0x404, 2);
    let options = options_for(WaveliftStage::Pixel);
    assert!(options.to_rust().is_ok_and(|found| found == Options::default().layout(Layout::pixel())));
    let mut info = |state: &_| {
        guest.launch = made(|out| unsafe { wavelift_rdna2_pixel_launch_new(state, out) });
        let shader = made(|out| guest.translate(&options, out));
        filled(|out| unsafe { wavelift_shader_pixel_info(&*shader, out) })
    };
    let found = info(&state);
    assert_eq!([found.parameters, found.targets, found.target_texels[2], found.early_tests], [8, 4, 2, 1]);
    // Only the attribute that is not fed is left.
    state.swizzles[2] = [2, 0, 4, 0];
    assert_eq!(info(&state).parameters, 0);
    state.target_texels[0] = 3;
    let status = unsafe { wavelift_rdna2_pixel_launch_new(&state, &mut null_mut()) };
    assert_fails(status, Status::InvalidArgument, "type of texel 3");
}

#[test]
fn quads_through_buffers_are_scheduled_in_batches_within_the_budget() {
    // exp pos0 v4, v5, v6, v7 done; s_endpgm
    let mut vertex = Guest::new(&[0xf800_08cf, 0x0706_0504, 0xbf81_0000], &[]);
    let (state, mut groups) = (WaveliftRdna2Vertex { wave_size: 32, ..sized() }, sized::<WaveliftRdna2Groups>());
    groups.assembly.topology = WaveliftTopology::Quads as u32;
    vertex.launch = made(|out| unsafe { wavelift_rdna2_group_launch_new(&state, &groups, out) });
    vertex.host.max_mesh_invocations = 0;
    let (launch, dispatch, host) = (&raw const *vertex.launch, vertex.dispatch(), &vertex.host);
    let draw =
        made(|out| unsafe { wavelift_translate_draw(&launch, &(&raw const dispatch), 1, host, null(), null(), out) });

    let call = WaveliftDrawCall { count: 40_000, instances: 1, ..sized() };
    let schedule = made(|out| unsafe { wavelift_schedule_new(&*draw, &call, &dispatch, host, 1 << 18, out) });
    let info = filled(|out| unsafe { wavelift_schedule_info(&*schedule, out) });
    assert!(info.batch_count > 1 && (1..=1 << 18).contains(&info.scratch_bytes));
    let actions =
        [wavelift_schedule_prepare as unsafe extern "C" fn(_, _, _, _) -> _, wavelift_schedule_draw].map(|list| {
            let mut count = 0;
            let commands = made(|out| unsafe { list(&raw const *schedule, 0, out, &raw mut count) });
            Vec::from_iter(
                (0..count).map(|index| filled(|out| unsafe { wavelift_commands_get(&*commands, index, out) }).action),
            )
        });
    assert!(actions[0].contains(&(WaveliftAction::Dispatch as u32)));
    assert_eq!(actions[1], [WaveliftAction::DrawIndexed as u32]);
    let status = unsafe { wavelift_schedule_draw(&*schedule, info.batch_count, &mut null_mut(), &mut 0) };
    assert_fails(status, Status::InvalidArgument, "no batch");
}

#[test]
fn a_draw_translates_to_a_list_of_linked_modules() {
    // exp pos0 v4, v5, v6, v7 done; exp param2 v4, v5, v6, v7; s_endpgm
    let mut vertex = Guest::new(&[0xf800_08cf, 0x0706_0504, 0xf800_022f, 0x0706_0504, 0xbf81_0000], &[]);
    // v_interp_mov_f32 v0, p0, attr0.x; v_interp_mov_f32 v1, p0, attr1.x; exp mrt0 v0, v1, v0, v1 done vm; s_endpgm
    let mut pixel = Guest::new(&[0xc802_0002, 0xc806_0402, 0xf800_180f, 0x0100_0100, 0xbf81_0000], &[]);
    let state = WaveliftRdna2Vertex { wave_size: 32, ..sized() };
    vertex.launch = made(|out| unsafe { wavelift_rdna2_vertex_launch_new(&state, out) });
    let mut state = WaveliftRdna2Pixel { wave_size: 64, fed: !0, colour_formats: 9, shader_mask: 0xf, ..sized() };
    (state.input_control[0], state.input_control[1]) = (0x402, 0x403);
    pixel.launch = made(|out| unsafe { wavelift_rdna2_pixel_launch_new(&state, out) });
    let translate = |guests: [&Guest; 2], out| {
        let (launches, dispatches) = (guests.map(|guest| &raw const *guest.launch), guests.map(Guest::dispatch));
        let dispatches = dispatches.each_ref().map(std::ptr::from_ref);
        unsafe { wavelift_translate_draw(launches.as_ptr(), dispatches.as_ptr(), 2, &vertex.host, null(), null(), out) }
    };

    let draw = made(|out| translate([&vertex, &pixel], out));
    assert_eq!(filled(|out| unsafe { wavelift_draw_info(&*draw, out) }).module_count, 2);
    let modules = [0, 1].map(|index| filled(|out| unsafe { wavelift_draw_module(&*draw, index, out) }));
    let roles = [WaveliftStage::Vertex as u32, WaveliftStage::Pixel as u32];
    assert_eq!(modules.each_ref().map(|module| (module.source, module.stage)), [(0, roles[0]), (1, roles[1])]);
    // Parameter 3 is not fed, so its attribute takes the default.
    assert_eq!(filled(|out| unsafe { wavelift_shader_pixel_info(modules[1].shader, out) }).parameters, 1 << 2);
    assert!(pixel.evaluate(unsafe { &*modules[1].shader }).is_ok());
    assert_fails(unsafe { wavelift_draw_module(&*draw, 2, &mut sized()) }, Status::InvalidArgument, "no module 2");
    let status = translate([&pixel, &vertex], &mut null_mut());
    assert_fails(status, Status::InvalidLaunch, "stage 1 of the draw");
}

#[test]
fn a_maxwell_pipeline_gives_a_launch_for_each_stage() {
    use crate::maxwell_stages::*;
    use crate::stage_options::*;

    let (load, store, emit) = (0xefd8_7f80_0907_ff00, 0xeff0_7f80_0707_ff00, 0xf6e0_0080_0007_ff00);
    // A vertex shader, and a geometry shader with 2 invocations that emit up to 4 points. Both write the position.
    let mut headers = [[0_u32; 20]; 2];
    (headers[0][0], headers[0][13], headers[1][13]) = (0x401, 0xf000, 0xf000);
    headers[1][..5].copy_from_slice(&[0x1001, 0, 2 << 24, 1 << 24, 4]);
    let mut state = WaveliftMaxwellPipeline { primitive: 1, ..sized() };
    (state.feedback[2].stride, state.feedback[2].count, state.feedback[2].attributes[0]) = (4, 1, 28);
    let mut options = WaveliftStageOptions { point_size: 2.0, ..sized() };
    options.attributes[1] = 2;
    let link = |headers: &[[u32; 20]; 2], out: *mut _| unsafe {
        wavelift_maxwell_pipeline_launches_new(headers.as_ptr().cast(), 2, &state, &options, out)
    };
    let mut launches = [null_mut(); 2];
    assert_eq!(link(&headers, launches.as_mut_ptr()), Status::Ok);
    // ALD R0, a[0x90] and AST a[0x70], R0; then that store and OUT.EMIT. Each ends with EXIT.
    let [vertex, geometry] = [(launches[0], load, store), (launches[1], store, emit)].map(|(launch, first, second)| {
        let code = [0x001f_8400_fc20_07e1_u64, first, second, 0xe300_0000_0007_000f];
        let mut guest = Guest::new(&code.map(|word| [word as u32, (word >> 32) as u32]).concat(), &[]);
        guest.launch = made(|out| {
            unsafe { *out = launch };
            Status::Ok
        });
        made(|out| guest.translate(&options_for(WaveliftStage::Geometry), out))
    });
    assert_eq!(filled(|out| unsafe { wavelift_shader_vertex_info(&*vertex, out) }).inputs, [0, 0, 2]);
    let outputs = filled(|out| unsafe { wavelift_shader_vertex_info(&*geometry, out) });
    assert_eq!([outputs.point_size, outputs.feedback_buffers], [1, 4]);
    let info = filled(|out| unsafe { wavelift_shader_primitive_info(&*geometry, out) });
    assert_eq!([info.vertices, info.invocations, info.input, info.output], [4, 2, 1, 0]);
    for role in [wavelift::Role::Control, wavelift::Role::Evaluation, wavelift::Role::Geometry] {
        let found = options_for(WaveliftStage::of(role)).to_rust();
        assert!(found.is_ok_and(|found| found == Options::default().layout(Layout::of(role))));
    }
    headers[1][3] = 0;
    assert_fails(link(&headers, launches.as_mut_ptr()), Status::InvalidLaunch, "program header");
    assert_eq!(launches, [null_mut(); 2]);
}

#[test]
fn a_maxwell_pipeline_takes_a_vertex_source() {
    use wavelift::{Assembly, AttributeLayout, Topology, VertexSource};

    use crate::maxwell_stages::*;

    let mut state = WaveliftMaxwellPipeline { has_vertex_source: 1, ..sized() };
    (state.assembly.topology, state.assembly.index_bytes) = (4, 2);
    state.attributes[2] = WaveliftAttributeLayout { format: 37, stride: 8, per_instance: 1, step_rate: 3 };
    let assembly = Assembly::new(Topology::TriangleStrip).indexed(2, false);
    let expected = VertexSource::new(assembly, [AttributeLayout::new(2, 37, 8).per_instance(3)]);
    assert!(state.to_rust().is_ok_and(|state| state.vertex_source == Some(expected)));

    let (ranges, mut words) = ([(0x1_0000_3001..0x1_0000_3011).into(); 33], [7; WAVELIFT_MAXWELL_VERTEX_ARGUMENTS]);
    let mut add = |count| unsafe {
        wavelift_maxwell_vertex_arguments(ranges.as_ptr(), count, ranges.as_ptr(), 4, words.as_mut_ptr())
    };
    assert_fails(add(33), Status::InvalidLaunch, "numbered 0 to 31");
    assert_eq!(add(32), Status::Ok);
    assert_eq!(words[..WAVELIFT_MAXWELL_POOL_ARGUMENTS], [7; WAVELIFT_MAXWELL_POOL_ARGUMENTS]);
    assert_eq!(words[WAVELIFT_MAXWELL_POOL_ARGUMENTS..], [0x3001, 1, 16].repeat(36));
}

#[test]
fn gcn_has_launches_for_every_stage() {
    // s_endpgm, and a record of 4 bytes of code.
    let mut guest = Guest::new(&[0xbf81_0000, 0x5362_724f, 0x0772_6468, 4 << 8, 0, 5, 6, 7], &[]);
    let record = filled(|out| unsafe { wavelift_gcn_record(&guest.dispatch(), out) });
    assert_eq!((record.version, record.code_bytes, record.hash, record.crc), (7, 4, [5, 6], 7));
    let mut state = WaveliftGcn { wave_size: 64, workgroup: [64, 1, 1], ..sized() };
    guest.launch = made(|out| unsafe { wavelift_gcn_launch_new(&state, out) });
    made(|out| guest.translate(null(), out));
    state.wave_size = 32;
    assert_fails(unsafe { wavelift_gcn_launch_new(&state, &mut null_mut()) }, Status::InvalidLaunch, "64 lanes");

    let shared = WaveliftGcnDraw { vgt_shader_stages_en: 0xb0, vgt_gs_max_vert_out: 3, ..sized() };
    let [export, geometry, copy] =
        [WaveliftGcnStage::Es as u32, WaveliftGcnStage::Gs as u32, WaveliftGcnStage::Vs as u32].map(|stage| {
            made(|out| unsafe {
                wavelift_gcn_vertex_launch_new(&WaveliftGcnVertex { stage, ..sized() }, &shared, null(), out)
            })
        });
    let pixel = made(|out| unsafe {
        wavelift_gcn_pixel_launch_new(&WaveliftGcnPixel { wave_size: 64, ..sized() }, null(), out)
    });
    let (launches, dispatch) =
        ([&export, &geometry, &copy, &pixel].map(|launch| &raw const **launch), guest.dispatch());
    let dispatches = [&raw const dispatch; 4];
    // The copy shader is a mesh shader, or else fills buffers for a generated vertex shader.
    for (max_mesh_invocations, expected) in
        [(guest.host.max_mesh_invocations, &[0, 1, 2, 3][..]), (0, &[0, 1, 2, 2, 3])]
    {
        let host = WaveliftHost { max_mesh_invocations, ..filled(|out| unsafe { wavelift_host_default(out) }) };
        let draw = made(|out| unsafe {
            wavelift_translate_draw(launches.as_ptr(), dispatches.as_ptr(), 4, &host, null(), null(), out)
        });
        let count = filled(|out| unsafe { wavelift_draw_info(&*draw, out) }).module_count;
        let sources = (0..count).map(|index| filled(|out| unsafe { wavelift_draw_module(&*draw, index, out) }).source);
        assert_eq!(Vec::from_iter(sources), expected);
    }
}
