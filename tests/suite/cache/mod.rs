//! The disk cache: what its keys cover. A shader that it serves must be the one that translation would give.

mod files;
mod processes;
mod recipes;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::{TempDir, tempdir};
use wavelift::image::TexelType;
use wavelift::rdna2::{Chip, Launch, LaunchBuilder, PixelAttribute, PixelLaunch, VertexLaunch};
use wavelift::{
    AddressSpace, Cache, Dispatch, FloatMode, Guest, HostProfile, Layout, LdsPlacement, Options, Shader, maxwell,
};

use crate::draws::{FLAT, MESH};
use crate::harness::{Wave, assemble, descriptor, pointer, to_bytes};

const ENTRY: u64 = 0x8_0000_0000;
const OUT: u64 = 0x1_0000;

fn launch() -> LaunchBuilder {
    Launch::builder(Wave::Wave64, [64, 1, 1]).user_data(6)
}

/// `v_mov_b32 v1, value; global_store_dword v0, v1, s[0:1]; s_endpgm`
fn storing(value: u32) -> Vec<u32> {
    vec![0x7e02_02ff, value, 0xdc70_8000, 0x0000_0100, 0xbf81_0000]
}

fn files(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// All that one translation is given.
struct Request {
    guest: Box<dyn Guest>,
    entry: u64,
    code: Vec<u32>,
    arguments: Vec<u32>,
    regions: Vec<(u64, Vec<u32>)>,
    host: HostProfile,
    options: Options,
}

impl Request {
    fn new(code: Vec<u32>) -> Self {
        let (guest, arguments) = (Box::new(launch().build().unwrap()), descriptor(OUT, 256).into());
        let (host, options) = Default::default();
        Self { guest, entry: ENTRY, code, arguments, regions: vec![(OUT, vec![0; 64])], host, options }
    }

    fn assembly(text: &str) -> Self {
        Self::new(assemble(Wave::Wave64, text))
    }

    /// Whether the cache held the shader.
    #[track_caller]
    fn hits(&self, cache: &Cache) -> bool {
        let mut memory = AddressSpace::new();
        for (address, words) in self.regions.iter().chain([&(self.entry, self.code.clone())]) {
            memory.map(*address, to_bytes(words.iter().copied())).unwrap();
        }
        let (dispatch, before) = (Dispatch::new(self.entry, &self.arguments, &memory), cache.stats().hits);
        let shader = cache.translate(&*self.guest, &dispatch, &self.host, &self.options).unwrap();
        assert_eq!(shader, wavelift::translate(&*self.guest, &dispatch, &self.host, &self.options).unwrap());
        assert_eq!(Shader::from_bytes(&shader.to_bytes()), Ok(shader));
        cache.stats().hits > before
    }

    /// Asserts that the request is translated once, and then served.
    #[track_caller]
    fn assert_new(&self, cache: &Cache) {
        assert_eq!([self.hits(cache), self.hits(cache)], [false, true]);
    }
}

fn new_cache() -> (TempDir, Cache) {
    let folder = tempdir().unwrap();
    let cache = Cache::new(folder.path(), Cache::DEFAULT_MAX_BYTES);
    (folder, cache)
}

#[test]
fn the_key_covers_code_launch_state_host_and_options() {
    let (_folder, cache) = new_cache();
    Request::new(storing(1)).assert_new(&cache);
    Request::new(storing(2)).assert_new(&cache);
    for launch in [
        Launch::builder(Wave::Wave32, [64, 1, 1]).user_data(6),
        Launch::builder(Wave::Wave64, [32, 2, 1]).user_data(6),
        launch().chip(Chip::Gfx1013),
        launch().user_data(5),
        launch().group_ids([true, false, true]),
        launch().tg_size(true),
        launch().scratch_offset(true),
        launch().local_ids(1),
        launch().lds(4),
        launch().scratch(4),
        launch().mode(0),
    ] {
        Request { guest: Box::new(launch.build().unwrap()), ..Request::new(storing(1)) }.assert_new(&cache);
    }
    let hosts: [fn(&mut HostProfile); 3] =
        [|host| host.spirv_minor = 3, |host| host.subgroup_size = 8, |host| host.honours_aliasing = true];
    for change in hosts {
        let mut request = Request::new(storing(1));
        change(&mut request.host);
        request.assert_new(&cache);
    }
    let options = Options::default;
    for options in [options().float(FloatMode::Strict), options().lds(LdsPlacement::Buffer), options().keep_ir(true)] {
        Request { options, ..Request::new(storing(1)) }.assert_new(&cache);
    }
    assert!(Request::new(storing(1)).hits(&cache));
}

#[test]
fn a_maxwell_shader_is_cached_by_its_own_launch_state() {
    let (_folder, cache) = new_cache();
    // A scheduling word; STG [R0], RZ; EXIT
    let code = vec![0xfc00_07e0, 0x001f_8000, 0x0007_00ff, 0xeedc_0000, 0x0007_000f, 0xe300_0000];
    for window in [0, 1 << 24] {
        let guest = Box::new(maxwell::Launch::builder([32, 1, 1]).lds_window(window).build().unwrap());
        Request { guest, ..Request::new(code.clone()) }.assert_new(&cache);
    }
}

#[test]
fn addresses_and_what_follows_the_code_do_not_matter() {
    let (_folder, cache) = new_cache();
    Request::new(storing(1)).assert_new(&cache);
    let (arguments, regions) = (pointer(0x7000_0000).into(), vec![(0x7000_0000, vec![0; 128])]);
    let moved = Request { entry: 0x1234, arguments, regions, ..Request::new([storing(1), vec![7; 9]].concat()) };
    assert!(moved.hits(&cache));
}

#[test]
fn variants_of_one_key_are_told_apart_by_their_plans() {
    require!(Llvm);
    let (folder, cache) = new_cache();
    let code = assemble(Wave::Wave64, "buffer_store_format_x v0, v0, s[0:3], 0 idxen\n s_endpgm");
    let with_format = |format: u32| {
        let mut request = Request::new(code.clone());
        request.arguments[3] = 0x3100_0fac | format << 12;
        request
    };
    (1..4).for_each(|format| with_format(format).assert_new(&cache));
    assert!((1..4).all(|format| with_format(format).hits(&cache)));
    // Past the limit, a new variant replaces an old one.
    (4..40).for_each(|format| _ = with_format(format).hits(&cache));
    assert_eq!(files(&folder).len(), 32);
    assert!(with_format(39).hits(&cache));
}

#[test]
fn a_callee_behind_a_pointer_is_part_of_the_entry() {
    require!(Llvm);
    let (_folder, cache) = new_cache();
    let calling = |entry: u64, chosen: u64, values: [u32; 2]| {
        let text = "s_swappc_b64 s[20:21], s[4:5]\n buffer_store_dword v1, v0, s[0:3], 0 offen\n s_endpgm";
        let mut request = Request { entry, ..Request::assembly(text) };
        request.arguments.extend(pointer(entry - 0x1000 * chosen));
        // v_mov_b32 v1, value; s_setpc_b64 s[20:21]
        let callee = |(place, value)| (entry - place * 0x1000, vec![0x7e02_02ff, value, 0xbe80_2014]);
        request.regions.extend([1u64, 2].into_iter().zip(values).map(callee));
        request
    };
    calling(ENTRY, 1, [100, 200]).assert_new(&cache);
    assert!(calling(2 * ENTRY, 1, [100, 201]).hits(&cache));
    calling(ENTRY, 1, [101, 200]).assert_new(&cache);
    calling(ENTRY, 2, [100, 200]).assert_new(&cache);
}

#[test]
fn a_jump_table_is_read_again_wherever_it_lies() {
    require!(Llvm);
    let (_folder, cache) = new_cache();
    let text = "
        s_and_b32 s12, s6, 1
        s_lshl_b32 s12, s12, 3
        s_load_dwordx2 s[10:11], s[4:5], s12
        s_setpc_b64 s[10:11]
        .rept 3
        v_add_nc_u32 v1, 1, v1
        .endr
        buffer_store_dword v1, v0, s[0:3], 0 offen
        s_endpgm";
    // There are two tables of absolute addresses, and user data points to one.
    let jumping = |entry: u64, chosen: usize, tables: [[u64; 2]; 2]| {
        let mut request = Request { entry, ..Request::assembly(text) };
        let places = [0x5000, 0x6000];
        request.arguments.extend(pointer(places[chosen]));
        let words = tables.map(|table| table.map(|offset| pointer(entry + offset)).concat());
        request.regions.extend(places.into_iter().zip(words));
        request
    };
    jumping(ENTRY, 0, [[20, 24], [20, 28]]).assert_new(&cache);
    assert!(jumping(2 * ENTRY, 1, [[0; 2], [20, 24]]).hits(&cache));
    jumping(ENTRY, 1, [[20, 24], [20, 28]]).assert_new(&cache);
    jumping(ENTRY, 0, [[24, 28], [20, 28]]).assert_new(&cache);
}

#[test]
fn a_key_covers_the_state_of_vertex_and_pixel_shaders() {
    require!(Llvm);
    let (_folder, cache) = new_cache();
    let vertex = || VertexLaunch::builder(Wave::Wave64).user_data(4);
    let mut request = Request { arguments: vec![OUT as u32, 32 << 16, 8, 0x1101_6fac], ..Request::assembly(MESH) };
    for launch in [vertex(), vertex().fetch_attributes(true), vertex().point_size(1.0), vertex().point_size(2.0)] {
        request.guest = Box::new(launch.build().unwrap());
        request.assert_new(&cache);
    }
    // An attribute's stride is part of the pipeline.
    request.guest = Box::new(vertex().fetch_attributes(true).build().unwrap());
    request.arguments[1] = 48 << 16;
    request.arguments[2] = 4;
    request.assert_new(&cache);

    let pixel = || PixelLaunch::builder(Wave::Wave64).attributes(&[PixelAttribute::parameter(0).flat()]);
    let mut request = Request::assembly(FLAT);
    for launch in [
        pixel(),
        pixel().fed(0),
        pixel().attributes(&[PixelAttribute::parameter(1).flat()]),
        pixel().swizzle(0, [2, 1, 0, 3]),
        pixel().target_type(0, TexelType::Uint),
        pixel().normalised_targets(1),
        pixel().colour_formats(1),
        pixel().early_tests(true),
    ] {
        request.guest = Box::new(launch.build().unwrap());
        request.assert_new(&cache);
    }
    request.options = Options::default().layout(Layout::pixel());
    request.assert_new(&cache);
}
