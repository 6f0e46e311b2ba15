//! Textures and surfaces. Headers and samplers are those that Mesa 22.3.6's nouveau writes, or follow NVIDIA's `clb197tex.h`.

use wavelift::image::{
    AddressMode, Aspect, Border, Compression, DepthStencil, Filter, Format, ImageShape, Layout, Number, Swizzle,
};
use wavelift::maxwell::{decode_image, decode_sampler};
use wavelift::{BindingKind, Shader};

use crate::harness::{Case, to_words};
use crate::probes::{Kind, PROBES, Picture, Probe, SIDE, THREADS, Texel, Wrap, inputs};

const IMAGE: u64 = 0x7_0000_0000;
/// The second header, and the third sampler.
const HANDLE: u64 = 2 << 20 | 1;
const FLAT: Picture = Picture::new(Kind::Plane, Texel::Rgba8);

struct Setup {
    body: &'static str,
    header: [u32; 8],
    sampler: [u32; 8],
    texels: Vec<u32>,
    handle: u64,
}

impl Setup {
    fn new(picture: Picture, body: &'static str) -> Self {
        let texels = to_words(&picture.memory());
        Self { body, header: picture.header(IMAGE), sampler: picture.sampler(), texels, handle: HANDLE }
    }

    fn case(&self, picks: bool) -> Case {
        Case::ptx(Probe { name: "", picture: FLAT, body: self.body }.ptx(picks))
            .workgroup([THREADS, 1, 1])
            .pointer("in", inputs(self.handle))
            .pointer("out", [0; 4 * THREADS as usize])
            .argument(format!("u64: {}", self.handle))
            .region("image", IMAGE, self.texels.iter().copied())
            .region("headers", 0x1000, [[0; 8], self.header].concat())
            .region("filters", 0x2000, [[0; 8], [0; 8], self.sampler].concat())
            .key("textures", "headers")
            .key("samplers", "filters")
    }

    /// Expects what `model` makes of each thread's `[x, y, z, w, i, j, k, l]`.
    fn check(&self, picks: bool, model: impl Fn(&[u32]) -> [u32; 4]) -> Vec<Shader> {
        self.case(picks).expect("out", inputs(0).chunks(12).flat_map(model).collect::<Vec<_>>()).check()
    }
}

fn uses_heap(shader: &Shader) -> bool {
    shader.interface().bindings.iter().any(|binding| binding.kind == BindingKind::DescriptorTable)
}

#[test]
fn nouveaus_headers_decode() {
    let plane = |format: u32, last: u32| {
        decode_image(&[format, 0x1a8_0000, 0x60_0001, 0x2007_0018, last, 0x8000_003b, 0x300_0000, 0x20]).unwrap()
    };
    let image = plane(0x7422_4908, 0xe880_0063);
    assert_eq!((image.address, image.shape, image.size), (0x1_01a8_0000, ImageShape::Plane, [100, 60, 1]));
    assert_eq!((image.total_levels, image.levels, image.samples), (3, 0..3, 1));
    assert_eq!(image.swizzle, [Swizzle::Z, Swizzle::Zero, Swizzle::X, Swizzle::One]);
    for (word, is_srgb, format) in [
        (0x7011_249d, false, Format::Channels([8, 0, 0, 0], Number::Snorm)),
        (0x58d2_4908, true, Format::Channels([8; 4], Number::Srgb)),
        (0x60d3_6d84, false, Format::Channels([32, 32, 0, 0], Number::Sint)),
        (0x74e2_4915, false, Format::Channels([5, 6, 5, 0], Number::Unorm)),
        (0x58d4_9209, false, Format::Channels([10, 10, 10, 2], Number::Uint)),
        (0x78d7_ffa1, false, Format::Channels([11, 11, 10, 0], Number::Float)),
        (0x78d7_ffa0, false, Format::SharedExponent),
        (0x7014_913a, false, Format::Channels([16, 0, 0, 0], Number::Unorm)),
        (0x7014_912b, false, Format::DepthStencil(DepthStencil::D24S8, Aspect::Depth)),
        (0x7014_93b0, false, Format::DepthStencil(DepthStencil::D32S8, Aspect::Depth)),
        (0x70d1_24a8, false, Format::Blocks(Compression::Bc5, Number::Snorm)),
        (0x78d7_ff91, false, Format::Blocks(Compression::Bc6, Number::Ufloat)),
        (0x58d2_490b, false, Format::Blocks(Compression::Etc2Rgba, Number::Unorm)),
        (0x58d2_4955, false, Format::Blocks(Compression::Astc([8, 5]), Number::Unorm)),
        (0x58d2_4946, true, Format::Blocks(Compression::Astc([12, 12]), Number::Srgb)),
    ] {
        assert_eq!(plane(word, if is_srgb { 0xe8c0_0063 } else { 0xe880_0063 }).format, format, "{word:#x}");
    }

    // nouveau puts a view of this array's third layer 0x14000 bytes further on.
    let array = [0x58d2_4908, 0x2ea_0000, 0x60_0001, 0x4007_0018, 0xea80_0063, 0x8004_003b, 0x300_0000, 0x40];
    let array = decode_image(&array).unwrap();
    assert!(matches!(array.layout, Layout::Blocks(_)));
    assert_eq!((array.texel_address(0, [0, 0, 2]), array.layers), (Some(0x1_02eb_4000), 0..5));
    let cubes = decode_image(&[0x58d2_4908, 0x2e8_0000, 0x60_0001, 0x7_0010, 0xec00_001f, 0x8002_001f, 0, 0]).unwrap();
    assert_eq!((cubes.shape, cubes.layers), (ImageShape::CubeArray, 0..18));
    let many =
        decode_image(&[0x58d2_4908, 0x2f0_0000, 0x60_0001, 0x7_0020, 0xe880_0063, 0x8000_003b, 0, 0x200]).unwrap();
    assert_eq!((many.shape, many.samples, many.bytes()), (ImageShape::Multisampled, 4, Some(13 * 64 * 128)));
    let buffer = decode_image(&[0x7017_ff8f, 0x2f2_0000, 1, 0x1_0001, 0xeb00_869f, 0, 0, 0]).unwrap();
    assert_eq!((buffer.shape, buffer.size, buffer.bytes()), (ImageShape::Buffer, [100_000, 1, 1], Some(400_000)));
    assert_eq!(decode_image(&[0; 8]), None);
}

#[test]
fn nouveaus_samplers_decode() {
    let sampler = decode_sampler(&[0x72_7351, 0x1e8_0092, 0x24_0080, 0, 1, 2, 3, 4]);
    assert_eq!(sampler.address, [AddressMode::Mirror, AddressMode::Edge, AddressMode::MirrorThenEdge]);
    assert_eq!(
        (sampler.magnify, sampler.minify, sampler.mip),
        (Filter::Linear, Filter::Nearest, Some(Filter::Nearest))
    );
    assert_eq!((sampler.bias, sampler.min_lod, sampler.max_lod), (-1.5, 0.5, 2.25));
    assert_eq!((sampler.compare, sampler.border, sampler.seamless), (4, Border::Colour([1, 2, 3, 4]), false));
    let sampler = decode_sampler(&[0x72_6000, 0x262, 0xf0_0000, 0, 0, 0, 0, 0]);
    assert_eq!((sampler.anisotropy, sampler.mip, sampler.seamless), (16, None, true));
}

#[test]
fn any_header_decodes_without_a_panic() {
    let (mut random, mut served) = (fastrand::Rng::with_seed(5), 0);
    for _ in 0..4000 {
        let plain = Picture { levels: 3, ..FLAT }.header(IMAGE);
        let words =
            plain.map(|word| [word, word ^ 1 << random.u32(..32), random.u32(..), u32::MAX][random.usize(..7) % 4]);
        _ = decode_sampler(&words);
        let Some(image) = decode_image(&words) else { continue };
        let last = image.size.map(|size| size - 1);
        served += u32::from(image.bytes().is_some() && image.texel_address(0, last).is_some());
    }
    assert!(served > 50, "only {served} were served");
}

/// ptxas's code for every form that PTX has. A few take the heap too.
#[test]
fn vulkan_agrees_with_the_interpreter_on_each_probe() {
    require!(Cuda, Vulkan);
    let picked = ["linear", "integers", "gather", "load", "buffer", "read-outside", "write-converted", "add"];
    let mut wrong = Vec::new();
    for (probe, picks) in PROBES.iter().flat_map(|probe| [(probe, false), (probe, true)]) {
        if picks && !picked.contains(&probe.name) {
            continue;
        }
        let case = Setup::new(probe.picture, probe.body).case(picks);
        let job = case.load().unwrap();
        let outcomes = [job.interpret(1 << 20), case.on_vulkan(&job).unwrap()];
        let [Ok(wanted), Ok(found)] = &outcomes else {
            wrong.extend(outcomes.into_iter().filter_map(Result::err).map(|error| format!("{}: {error}", probe.name)));
            continue;
        };
        let [out, image] = ["out", "image"].map(|name| [found, wanted].map(|it| to_words(it.region(name).unwrap())));
        let is_idle = out[1].iter().all(|&word| word == 0)
            && probe.picture.rows(wanted.region("image").unwrap()) == probe.picture.texels(0);
        let problem = probe.difference(&out[0], &out[1]).or((image[0] != image[1]).then(|| "the images differ".into()));
        let problem = problem.or(is_idle.then(|| "it does nothing".into()));
        wrong.extend(problem.map(|problem| format!("{}, picked {picks}: {problem}", probe.name)));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// The offset of a byte, by the formula of the Tegra X1's reference manual, with blocks of 2 GOBs in a row of 2.
fn block_linear_offset(x: u32, y: u32) -> u32 {
    let gob = y / 16 * 2048 + x / 64 * 1024 + y % 16 / 8 * 512;
    gob + x % 64 / 32 * 256 + y % 8 / 2 * 64 + x % 32 / 16 * 32 + y % 2 * 16 + x % 16
}

/// A plane of 32 x 32 words, each of which holds its own offset.
fn offsets(body: &'static str) -> Setup {
    let mut setup = Setup::new(Picture::new(Kind::Plane, Texel::R32Uint), body);
    (setup.header[4], setup.header[5]) = (31 | 1 << 23, 31);
    Setup { texels: (0..1024).map(|word| 4 * word).collect(), ..setup }
}

const LOAD: &str =
    "mul.lo.u32 %n, %i, 5; mul.lo.u32 %m, %j, 4; add.u32 %m, %m, %k; tex.2d.v4.u32.s32 RESULT, [%t, {%n, %m}];";

/// The last column lies outside.
fn loaded(input: &[u32]) -> [u32; 4] {
    [if input[4] < 7 { block_linear_offset(20 * input[4], 4 * input[5] + input[6]) } else { 0 }, 0, 0, 1]
}

#[test]
fn texels_lie_in_blocks_and_a_handle_from_memory_takes_the_heap() {
    for picks in [false, true] {
        assert!(offsets(LOAD).check(picks, loaded).iter().all(|shader| uses_heap(shader) == picks));
    }
}

#[test]
fn a_pitch_counts_32_bytes() {
    let mut setup = offsets("tex.2d.v4.u32.s32 RESULT, [%t, {%i, %j}];");
    (setup.header[2], setup.header[3], setup.header[4], setup.header[5]) = (7 | 2 << 21, 3, 19 | 7 << 23, 9);
    setup.check(false, |input| [96 * input[5] + 4 * input[4], 0, 0, 1]);
}

const NEAREST: &str = "tex.2d.v4.u32.f32 RESULT, [%t, {%x, %y}];";

/// The texel of `offsets` under a sampler that repeats, if its header is normalised.
fn repeated(input: &[u32]) -> [u32; 4] {
    let [x, y] = [0, 1].map(|axis| (f32::from_bits(input[axis]) * 32.0).floor().rem_euclid(32.0) as u32);
    [block_linear_offset(4 * x, y), 0, 0, 1]
}

#[test]
fn a_handle_of_two_words_is_bound_and_one_index_may_serve_both_pools() {
    // The second word is the low half of `out`, which is 0x1000_0000.
    let mut setup = offsets(
        "ld.param.u64 %long, [out]; shr.u64 %long, %long, 7; and.b64 %long, %long, 0x200000;
        or.b64 %t, %t, %long; tex.2d.v4.u32.f32 RESULT, [%t, {%x, %y}];",
    );
    (setup.header[5], setup.handle) = (setup.header[5] | 1 << 31, 1);
    setup.sampler[0] = 0o222;
    let clamped = |input: &[u32]| repeated(&[0, 1].map(|axis| f32::from_bits(input[axis]).clamp(0.0, 0.99).to_bits()));
    assert!(!setup.check(false, clamped).iter().any(uses_heap));
    // The second sampler is zeros, which repeat.
    let linked = Setup { body: NEAREST, handle: HANDLE, ..setup }.case(false).key("linked_samplers", true);
    linked.expect("out", inputs(0).chunks(12).flat_map(repeated).collect::<Vec<_>>()).check();
}

#[test]
fn a_null_header_and_one_of_another_family_give_zeros() {
    Setup { handle: 0, ..offsets(NEAREST) }.check(false, |_| [0; 4]);
    offsets("tex.3d.v4.u32.f32 RESULT, [%t, {%x, %y, %z, %z}];").check(false, |_| [0; 4]);
}

#[test]
fn bad_descriptors_are_named() {
    for picks in [false, true] {
        Setup { handle: 2, ..offsets(LOAD) }.case(picks).check_fails(&["`TLD", "past the end of the pool of textures"]);
    }
    Setup { handle: 3 << 20 | 1, ..offsets(NEAREST) }.case(false).check_fails(&["`TEX", "pool of samplers"]);
    for (word, bits, message) in [
        (2, 4 << 21, "header is malformed"),
        (4, 14 << 23, "header is malformed"),
        (7, 1, "header is malformed"),
        (0, 0x70, "unknown format"),
        (3, 1 << 10, "sparse or wide blocks"),
        (1, 1 << 30, "mapped"),
    ] {
        let mut setup = offsets(LOAD);
        setup.header[word] |= bits;
        setup.case(false).check_fails(&["`TLD", message]);
    }
    let outside = "shl.b32 %n, %i, 5; suld.b.2d.b32.trap {%a}, [%t, {%n, %j}];";
    offsets(outside).case(false).check_fails(&["`SULD", "trap"]);
}

/// A plane of white texels, sampled where the position is `x` along its middle.
fn along_the_middle(wrap: u32) -> Setup {
    let picture = Picture { is_linear: true, wrap: Wrap::Border([0.25, 0.5, 2.0, 0.0]), ..FLAT };
    let mut setup = Setup::new(picture, "mov.f32 %y, 0.5; tex.2d.v4.f32.f32 RESULT, [%t, {%x, %y}];");
    setup.texels.fill(u32::MAX);
    setup.sampler[0] = wrap;
    setup
}

#[test]
fn the_shader_applies_the_borders_that_vulkan_lacks() {
    let side = SIDE as f32;
    type Mode = (u32, fn(f32) -> f32);
    let modes: [Mode; 4] =
        [(3, |x| x), (4, |x| x.clamp(0.0, 1.0)), (6, |x| x.abs().max(0.5)), (7, |x| x.abs().clamp(0.5, 1.0))];
    for (wrap, fold) in modes {
        let model = |input: &[u32]| {
            let x = fold(f32::from_bits(input[0])) * side;
            let inside = (x + 0.5).clamp(0.0, 1.0).min((side + 0.5 - x).clamp(0.0, 1.0));
            [0.25, 0.5, 1.0, 0.0].map(|border: f32| (inside + border * (1.0 - inside)).to_bits())
        };
        along_the_middle(wrap).check(false, model);
        if wrap == 4 {
            along_the_middle(wrap).check(true, model);
        }
    }
}

#[test]
fn depth_beside_stencil_is_compared_and_its_stencil_is_loaded() {
    let compare = "tex.2d.v4.f32.f32 RESULT, [%t, {%x, %y}], %z;";
    // Each has a depth of one half and a stencil of 0x12. The comparison is "less", and the sources are R, R, R and 1.
    for (format, texel) in [(0x7494_912b, 0x1280_0000), (0x76dc_8a29, 0x8000_0012)] {
        let mut setup = Setup::new(FLAT, compare);
        (setup.header[0], setup.sampler[0]) = (format, 0x600);
        setup.texels.fill(texel);
        setup.check(false, |input| {
            let passes = f32::from(u8::from(f32::from_bits(input[2]) < 0.5));
            [passes, passes, passes, 1.0].map(f32::to_bits)
        });
    }
    let mut setup = Setup::new(FLAT, "tex.2d.v4.u32.s32 RESULT, [%t, {%i, %j}];");
    setup.header[0] = 0x601c_912b;
    setup.texels.fill(0x1280_0000);
    setup.check(false, |_| [0x12, 0, 0, 1]);
}

#[test]
fn a_formatted_store_goes_back_through_the_sources() {
    // The sources are B, G, R and A, so red is the third byte.
    let mut setup = offsets(
        "mov.f32 %x, 1.0; mov.f32 %y, 0.2; mov.f32 %z, -3.0; sust.p.2d.v4.b32.trap [%t, {%i, %j}], {%x, %y, %z, %o};",
    );
    setup.header[0] = 0x54e2_4908;
    let mut expected = setup.texels.clone();
    (0..64).for_each(|index| expected[block_linear_offset(index % 8 * 4, index / 8) as usize / 4] = 0x00ff_3300);
    setup.case(false).expect("image", expected).check();
}

#[test]
fn handles_from_a_short_array_of_constants_are_bound() {
    // Odd columns take the parameter's high word, and the bank's offset can have only those two values.
    const BODY: &str = "and.b32 %n, %i, 1; mov.u64 %long, handle; mad.wide.u32 %long, %n, 4, %long;
        ld.param.u32 %n, [%long]; cvt.u64.u32 %t, %n;
        tex.2d.v4.u32.s32 {%a, %m, %n, %o}, [%t, {%i, %j}];
        mov.f32 %x, 0.0; tex.level.2d.v4.u32.f32 {%b, %m, %n, %o}, [%t, {%x, %x}], %x;";
    let picture = Picture::new(Kind::Plane, Texel::R32Uint);
    let (mut setup, texels) = (Setup::new(picture, BODY), to_words(&picture.texels(0)));
    // The other handle names the null header.
    for column in 0..2 {
        setup.handle = HANDLE << (32 * column);
        let shaders = setup.check(false, |given| match given[4] % 2 == column {
            true => [texels[(given[5] * SIDE + given[4]) as usize], texels[0], 0, 0],
            false => [0; 4],
        });
        assert!(!shaders.iter().any(uses_heap));
    }

    // A stale handle is an error only for the lanes that take it.
    setup.handle = 0xf_ffff << 32 | HANDLE;
    setup.case(false).check_fails(&["past the end of the pool"]);
    setup.body = format!("shr.u32 %i, %i, 3; {BODY}").leak();
    setup.check(false, |given| [texels[(given[5] * SIDE) as usize], texels[0], 0, 0]);
}

#[test]
fn a_scaled_image_gives_the_same_texels_whether_it_is_bound_or_picked() {
    for picks in [false, true] {
        let expected = Vec::from_iter(inputs(0).chunks(12).flat_map(loaded));
        offsets(LOAD).case(picks).scale(3.0).expect("out", expected).check_vulkan();
    }
}
