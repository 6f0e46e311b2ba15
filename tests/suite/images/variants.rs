//! Every form of sample and gather, against the same operation in GLSL on the same device, and on the interpreter.
//!
//! The RDNA2 code comes from that GLSL by Mesa's compiler. Forms that it never writes for a compute shader are assembled.

use std::fmt::Write;

use wavelift::GuestMemory;
use wavelift::heap::HeapKey;
use wavelift::image::{ImageShape, SamplerUse, TexelType, View, ViewFormat};
use wavelift::vulkan::{Batch, Memory};

use super::*;
use crate::harness::{
    WAVES, Wave, assert_validation_is_clean, compile_glsl, compile_with_aco, descriptor, device, to_words,
};
use crate::native::NativePipeline;
use crate::random::Random;

const LANES: usize = 64;
/// Mesa's code reaches its descriptors through a 32-bit pointer, under this high half.
const SET: u64 = 0x8000_0000_1000;
/// Hosts round weights to 8 bits or not at all, and levels of detail more coarsely still.
const WEIGHTS: f32 = 0.01;
const LEVELS: f32 = 0.06;
const EXACT: f32 = 1e-6;

const TRILINEAR: [u32; 4] = [0x1000, 0xfff << 12, 1 << 20 | 1 << 22 | 2 << 26, 0];

/// An image and its sampler, as both languages see them.
#[derive(Clone, Copy)]
struct Setup {
    texture: Texture,
    sampler: [u32; 4],
    /// GLSL's name for the combination, such as `usampler2DArray`.
    glsl: &'static str,
}

impl Setup {
    fn new(glsl: &'static str, kind: u32, size: [u32; 3], levels: u32) -> Self {
        let format = match &glsl[..1] {
            _ if glsl.ends_with("Shadow") => R32_FLOAT,
            "u" => RGBA8_UINT,
            "i" => RGBA8_SINT,
            _ => RGBA8_UNORM,
        };
        Self { texture: Texture { levels, ..Texture::new(kind, format, size) }, sampler: TRILINEAR, glsl }
    }

    fn plane(glsl: &'static str) -> Self {
        Self::new(glsl, PLANE, [32, 16, 1], 4)
    }

    fn compares(&self) -> bool {
        self.glsl.ends_with("Shadow")
    }

    fn keys(&self) -> [HeapKey; 2] {
        let (mut view, mut usage) = (View::default(), SamplerUse::default());
        let is_cubes = self.texture.kind == CUBE && self.glsl.contains("Array");
        view.shape = if is_cubes { ImageShape::CubeArray } else { ImageShape::ALL[self.texture.kind as usize - 8] };
        view.texels = [TexelType::Uint, TexelType::Sint, TexelType::Float]["uis".find(&self.glsl[..1]).unwrap()];
        (view.swizzled, view.format) =
            if self.compares() { (false, ViewFormat::Depth) } else { (true, ViewFormat::Native) };
        (usage.compares, usage.integers) = (self.compares(), view.texels != TexelType::Float);
        [HeapKey::Image(self.texture.words(), view), HeapKey::Sampler(self.sampler, usage)]
    }

    /// `p` is a position and a layer, `dx` slopes and a level, `dy` slopes and a reference, and `o` offsets and a level.
    /// `qx` and `qy` are the slopes of the lane's quad.
    fn source(&self, expressions: &[&str]) -> String {
        let texture = self.glsl.replace("sampler", "texture").replace("Shadow", "");
        let sampler = if self.compares() { "samplerShadow" } else { "sampler" };
        let mut source = format!(
            "#version 460
            #extension GL_ARB_sparse_texture_clamp : require
            layout(local_size_x = {LANES}) in;
            layout(binding = 0) buffer Inputs {{ vec4 inputs[]; }};
            layout(binding = 1) buffer Outputs {{ uvec4 outputs[]; }};
            layout(binding = 2) uniform {texture} image;
            layout(binding = 3) uniform {sampler} filters;
            #define t {}(image, filters)
            uvec4 bits(vec4 x) {{ return floatBitsToUint(x); }}
            uvec4 bits(float x) {{ return bits(vec4(x, 0, 0, 0)); }}
            uvec4 bits(uvec4 x) {{ return x; }}
            uvec4 bits(ivec4 x) {{ return uvec4(x); }}
            void main() {{
                uint n = gl_LocalInvocationID.x, q = 4 * (n & ~3u);
                vec4 p = inputs[4 * n], dx = inputs[4 * n + 1], dy = inputs[4 * n + 2];
                ivec4 o = floatBitsToInt(inputs[4 * n + 3]);
                vec3 qx = (inputs[q + 4] - inputs[q]).xyz, qy = (inputs[q + 8] - inputs[q]).xyz;
            ",
            self.glsl
        );
        for (index, expression) in expressions.iter().enumerate() {
            writeln!(source, "outputs[{index} * {LANES} + n] = bits({expression});").unwrap();
        }
        source + "}"
    }

    /// Every real is exact in 16 bits, and no position lies on a texel's edge or centre.
    fn memory(&self, case: Case, rows: usize) -> Case {
        let random = Random::new(self.texture.word_count() as u64);
        let texel = |_| if self.compares() { (random.below(256) as f32 / 256.0).to_bits() } else { random.word() };
        let texels = Vec::from_iter((0..self.texture.word_count()).map(texel));
        let signed = |most: u32| random.below(2 * most + 1) as f32 - most as f32;
        let inputs = (0..LANES / 4).flat_map(|_| {
            let (corner, scale) = ([(); 3].map(|()| 2.0 * signed(250) + 1.0), 1 << random.below(4));
            [(); 4].map(|()| {
                let [x, y, z] = corner.map(|first| (first + 2.0 * signed(8 * scale)) / 512.0);
                let [a, b, c, d, e, f] = [(); 6].map(|()| signed(16 * scale) / 512.0);
                let (level, reference) =
                    ((2 * random.below(14)) as f32 / 8.0 + 0.125, (random.below(256) as f32 + 0.5) / 256.0);
                let reals = [x, y, z, random.below(8) as f32 / 2.0 - 0.25, a, b, c, level, d, e, f, reference];
                let integers = [
                    signed(20),
                    signed(20),
                    signed(20),
                    random.below(self.texture.levels - self.texture.first_level) as f32,
                ];
                [&reals.map(f32::to_bits)[..], &integers.map(|integer| integer as i32 as u32)].concat()
            })
        });
        let buffers =
            [descriptor(Case::address(1), 64 * LANES as u32), descriptor(Case::address(2), 16 * (rows * LANES) as u32)];
        let set = [buffers.as_flattened(), &self.texture.words(), &[0; 8], &self.sampler].concat();
        case.workgroup([LANES as u32, 1, 1])
            .region("texels", Case::address(0), texels)
            .region("in", Case::address(1), inputs.flatten())
            .region("out", Case::address(2), vec![0; 4 * rows * LANES])
            .region("set", SET, set)
            .user_data([0, 0, SET as u32])
    }

    /// What the GLSL leaves in the output.
    fn run_glsl(&self, spirv: &[u32], case: &Case, rows: usize) -> Vec<u32> {
        let (device, job, mut bytes) = (device(), case.load().unwrap(), vec![0; 16 * rows * LANES]);
        let buffers = [(1, 64 * LANES), (2, bytes.len())]
            .map(|(index, size)| Case::address(index)..Case::address(index) + size as u64);
        let pipeline = NativePipeline::new(&device, spirv, buffers.into(), &self.keys(), Vec::new()).unwrap();
        let mut memory = Memory::new(&device, job.memory().clone()).unwrap().with_images(job.guest().descriptors());
        let mut batch = Batch::new(&mut memory).unwrap();
        pipeline.dispatch(&mut batch, [1; 3]).unwrap();
        drop(batch.submit().unwrap());
        assert_validation_is_clean();
        memory.download().unwrap().read(Case::address(2), &mut bytes);
        to_words(&bytes)
    }

    /// Each row has its GLSL, and how far Vulkan may be from that. The interpreter may be as far as hosts differ.
    fn compare(&self, rows: &[(&str, f32)], cases: impl FnOnce(&[u32]) -> Vec<Case>) {
        let spirv = compile_glsl(&self.source(&Vec::from_iter(rows.iter().map(|row| row.0))));
        let cases = Vec::from_iter(cases(&spirv).into_iter().map(|case| self.memory(case, rows.len())));
        let (expected, mut wrong) = (self.run_glsl(&spirv, &cases[0], rows.len()), String::new());
        assert!(expected.chunks(4 * LANES).all(|row| row.iter().any(|&word| word != 0)));
        let is_lavapipe = device().to_string().starts_with("llvmpipe");
        for (index, case) in cases.iter().enumerate() {
            let job = case.load().unwrap();
            for (name, outcome) in
                [("Vulkan", case.on_vulkan(&job).unwrap()), ("the interpreter", job.interpret(100_000))]
            {
                let found = to_words(outcome.unwrap().region("out").unwrap());
                for (&(glsl, tolerance), (found, expected)) in
                    rows.iter().zip(found.chunks(4 * LANES).zip(expected.chunks(4 * LANES)))
                {
                    // Vulkan lets a host be half a level out where it has slopes, and NVIDIA's is. On a cube its
                    // error also depends on the length of the direction.
                    if glsl.contains("Grad") && !is_lavapipe && (name != "Vulkan" || self.texture.kind == CUBE) {
                        continue;
                    }
                    let of_host = if glsl.contains("Grad") {
                        LEVELS
                    } else if glsl.contains("Lod") {
                        WEIGHTS
                    } else {
                        EXACT
                    };
                    let tolerance = if name == "Vulkan" { tolerance } else { tolerance.max(of_host) };
                    let is_real = self.glsl.starts_with('s');
                    let error = |(&a, &b): (&u32, &u32)| {
                        if is_real { (f32::from_bits(a) - f32::from_bits(b)).abs() } else { a.abs_diff(b) as f32 }
                    };
                    let worst = found.iter().zip(expected).map(error).max_by(f32::total_cmp).unwrap();
                    if worst.is_nan() || worst > tolerance {
                        let count = found.iter().zip(expected).filter(|&pair| error(pair) > tolerance).count();
                        writeln!(
                            wrong,
                            "case {index} on {name}: {} `{glsl}` is off by {worst}, in {count} values",
                            self.glsl
                        )
                        .unwrap();
                    }
                }
            }
        }
        assert!(wrong.is_empty(), "{wrong}");
    }

    /// Checks the code that Mesa makes of the expressions, in both wave sizes.
    fn check_compiled(&self, tolerance: f32, expressions: &[&str]) {
        require!(Vulkan, Aco);
        let rows = Vec::from_iter(expressions.iter().map(|&glsl| (glsl, tolerance)));
        self.compare(&rows, |spirv| WAVES.map(|wave| Case::words(wave, &compile_with_aco(wave, spirv))).into());
    }

    /// Checks assembly whose results are in `v[40:43]`. `p`, `dx`, `dy` and `o` are in v4 to v19, and v20 has `o` packed
    /// as an offset. As halves, v21 has `p.xy`, v22 `dx.xy`, v23 `dy.xy`, and v24 `dx.w`.
    fn check_assembled(&self, rows: &[(&str, &str, f32)], cases: impl FnOnce(Case) -> Vec<Case>) {
        require!(Vulkan, Aco, Llvm);
        let mut text =
            "s_movk_i32 s3, 0x8000\n s_load_dwordx8 s[4:11], s[2:3], 0\n s_load_dwordx8 s[12:19], s[2:3], 0x20
            s_load_dwordx4 s[20:23], s[2:3], 0x60\n v_lshlrev_b32 v1, 6, v0\n v_lshlrev_b32 v2, 4, v0
            .irp n, 0, 1, 2, 3\n buffer_load_dwordx4 v[4+4*\\n:7+4*\\n], v1, s[4:7], 0 offen offset:16*\\n\n .endr
            v_and_b32 v20, 63, v16\n v_and_b32 v3, 63, v17\n v_lshl_or_b32 v20, v3, 8, v20
            v_cvt_pkrtz_f16_f32 v21, v4, v5\n v_cvt_pkrtz_f16_f32 v22, v8, v9\n v_cvt_pkrtz_f16_f32 v23, v12, v13
            v_cvt_pkrtz_f16_f32 v24, v11, v11\n"
                .to_owned();
        for (index, (assembly, ..)) in rows.iter().enumerate() {
            let assembly =
                assembly.replace('$', "s[12:19], s[20:23]").replace("2D", "dim:SQ_RSRC_IMG_2D").replace(';', "\n");
            writeln!(text, ".irp n, 40, 41, 42, 43\n v_mov_b32 v\\n, 0\n .endr\n {assembly}").unwrap();
            writeln!(
                text,
                "s_mov_b32 s24, {}\n buffer_store_dwordx4 v[40:43], v2, s[8:11], s24 offen",
                16 * LANES * index
            )
            .unwrap();
        }
        let rows = Vec::from_iter(rows.iter().map(|row| (row.1, row.2)));
        self.compare(&rows, |_| cases(Case::assembly(Wave::Wave32, text + "s_endpgm")));
    }
}

#[test]
fn planes_agree_with_their_glsl() {
    let expressions = [
        "textureLod(t, p.xy, 0)",
        "textureLod(t, p.xy, dx.w)",
        "textureLodOffset(t, p.xy, dx.w, ivec2(-8, 7))",
        "textureProjLod(t, vec3(p.xy, 2), dx.w)",
        "textureGrad(t, p.xy, dx.xy, dy.xy)",
        "textureGradOffset(t, p.xy, dx.xy, dy.xy, ivec2(3, -2))",
        "textureGather(t, p.xy)",
        "textureGather(t, p.xy, 3)",
        "textureGatherOffset(t, p.xy, ivec2(-1, 5), 1)",
        "textureGatherOffset(t, p.xy, o.xy, 2)",
        "texelFetch(t, abs(o.xy) & (textureSize(t, o.w) - 1), o.w)",
        "vec4(textureSize(t, o.w), textureQueryLevels(t), 0)",
    ];
    let plain = Setup::plane("sampler2D");
    plain.check_compiled(EXACT, &expressions);
    // A later first level, a swizzle with constants, mirroring and a white border, a bias, and the nearest level.
    let texture = Texture { first_level: 1, swizzle: 6 | 1 << 3 | 4 << 6 | 5 << 9, ..plain.texture };
    let mut filters = sampler([1, 6, 0], 0, 1, 1);
    (filters[2], filters[3]) = (filters[2] | 0x40, 2 << 30);
    let without_slopes = Vec::from_iter(expressions.into_iter().filter(|glsl| !glsl.contains("Grad")));
    Setup { texture, sampler: filters, ..plain }.check_compiled(EXACT, &without_slopes);
}

#[test]
fn integers_agree_with_their_glsl() {
    for glsl in ["usampler2D", "isampler2D"] {
        let setup = Setup { sampler: sampler([2, 3, 0], 0, 0, 1), ..Setup::plane(glsl) };
        setup.check_compiled(
            0.0,
            &["textureLod(t, p.xy, dx.w)", "textureGather(t, p.xy, 2)", "texelFetch(t, o.xy & 7, 1)"],
        );
    }
}

#[test]
fn lines_arrays_and_volumes_agree_with_their_glsl() {
    Setup::new("sampler1D", LINE, [32, 1, 1], 3).check_compiled(
        EXACT,
        &["textureLodOffset(t, p.x, dx.w, -3)", "textureGrad(t, p.x, dx.x, dy.x)", "texelFetch(t, o.x & 7, o.w)"],
    );
    Setup::new("sampler1DArray", LINE_ARRAY, [32, 1, 3], 3)
        .check_compiled(EXACT, &["textureLod(t, p.xw, dx.w)", "texelFetch(t, ivec2(o.x & 7, o.w), 2)"]);
    let mut layers = Setup::new("sampler2DArray", PLANE_ARRAY, [16, 16, 4], 3);
    layers.texture.first_layer = 1;
    let expressions = [
        "textureLod(t, p.xyw, dx.w)",
        "textureGrad(t, p.xyw, dx.xy, dy.xy)",
        "textureGather(t, p.xyw, 1)",
        "texelFetch(t, ivec3(o.xy & 7, o.w), 1)",
    ];
    layers.check_compiled(EXACT, &expressions);
    let expressions = [
        "textureLodOffset(t, p.xyz, dx.w, ivec3(1, -2, 3))",
        "textureGrad(t, p.xyz, dx.xyz, dy.xyz)",
        "texelFetch(t, o.xyz & 1, o.w)",
    ];
    Setup::new("sampler3D", VOLUME, [16, 8, 8], 3).check_compiled(EXACT, &expressions);
}

/// The guest projects a direction onto its face and we turn that back, so the last bits of a weight can differ.
#[test]
fn cubes_agree_with_their_glsl() {
    // Mesa 22 takes the magnitude of the slope along the major axis, so that must point outward.
    let sloped = "textureGrad(t, p.xyz, abs(dx.xyz) * sign(p.xyz), abs(dy.xyz) * sign(p.xyz))";
    let expressions = ["textureLod(t, p.xyz, dx.w)", sloped, "textureGather(t, p.xyz, 2)"];
    Setup::new("samplerCube", CUBE, [16, 16, 6], 3).check_compiled(WEIGHTS, &expressions);
    Setup::new("samplerCubeArray", CUBE, [16, 16, 24], 2).check_compiled(
        WEIGHTS,
        &["textureLod(t, p, dx.w)", "textureGather(t, p)", "textureLod(t, vec4(p.xyz, -1 - abs(p.w)), 0)"],
    );
    Setup::new("samplerCubeShadow", CUBE, [16, 16, 6], 1).check_compiled(WEIGHTS, &["textureGather(t, p.xyz, dy.w)"]);
}

#[test]
fn comparisons_agree_with_their_glsl() {
    let expressions = [
        "textureLod(t, vec3(p.xy, dy.w), 0)",
        "textureLod(t, vec3(p.xy, dy.w), dx.w)",
        "textureLodOffset(t, vec3(p.xy, dy.w), dx.w, ivec2(2, -1))",
        "textureGrad(t, vec3(p.xy, dy.w), dx.xy, dy.xy)",
        "textureGradOffset(t, vec3(p.xy, dy.w), dx.xy, dy.xy, ivec2(-4, 4))",
        "textureGather(t, p.xy, dy.w)",
        "textureGatherOffset(t, p.xy, dy.w, o.xy)",
    ];
    Setup::plane("sampler2DShadow").check_compiled(EXACT, &expressions);
    let expressions = ["textureGrad(t, vec4(p.xyw, dy.w), dx.xy, dy.xy)", "textureGather(t, p.xyw, dy.w)"];
    Setup::new("sampler2DArrayShadow", PLANE_ARRAY, [16, 16, 4], 2).check_compiled(EXACT, &expressions);
}

#[test]
fn quads_biases_clamps_and_halves_agree_with_their_glsl() {
    let widen = "v_cvt_f32_f16_sdwa v43, v31 src0_sel:WORD_1; v_cvt_f32_f16 v42, v31; v_cvt_f32_f16_sdwa v41, v30 src0_sel:WORD_1; v_cvt_f32_f16 v40, v30";
    let halves = [
        "image_sample_l v[30:31], [v4, v5, v11], $ dmask:15 2D d16",
        "image_gather4_lz v[30:31], v[4:5], $ dmask:2 2D d16",
    ];
    let [sampled, gathered] = halves.map(|instruction| format!("{instruction}; {widen}"));
    let rows = [
        ("image_sample v[40:43], v[4:5], $ dmask:15 2D", "textureGrad(t, p.xy, qx.xy, qy.xy)", EXACT),
        (
            "image_sample_b v[40:43], [v15, v4, v5], $ dmask:15 2D",
            "textureGrad(t, p.xy, qx.xy * exp2(dy.w), qy.xy * exp2(dy.w))",
            WEIGHTS,
        ),
        (
            "image_sample_cd v[40:43], [v8, v9, v12, v13, v4, v5], $ dmask:15 2D",
            "textureGrad(t, p.xy, inputs[q + 1].xy, inputs[q + 2].xy)",
            EXACT,
        ),
        ("image_sample_d_g16 v[40:43], [v22, v23, v4, v5], $ dmask:15 2D", "textureGrad(t, p.xy, dx.xy, dy.xy)", EXACT),
        (
            "image_sample_d_g16 v[40:43], [v22, v23, v21], $ dmask:15 2D a16",
            "textureGrad(t, p.xy, dx.xy, dy.xy)",
            EXACT,
        ),
        ("image_sample_l v[40:43], [v21, v24], $ dmask:15 2D a16", "textureLod(t, p.xy, dx.w)", EXACT),
        (
            "image_sample_l v[40:42], [v4, v5, v11], $ dmask:10 2D tfe",
            "vec4(textureLod(t, p.xy, dx.w).yw, 0, 0)",
            EXACT,
        ),
        (&sampled, "textureLod(t, p.xy, dx.w)", 0.0005),
        (&gathered, "textureGather(t, p.xy, 1)", 0.0005),
        (
            "v_mul_f32 v30, 32.0, v4; v_mul_f32 v31, 16.0, v5; image_sample_lz v[40:43], v[30:31], $ dmask:15 2D unorm",
            "textureLod(t, p.xy, 0)",
            WEIGHTS,
        ),
    ];
    Setup::plane("sampler2D").check_assembled(&rows, |case| vec![case]);

    let rows = [
        (
            "image_sample_cl v[40:43], [v4, v5, v11], $ dmask:15 2D",
            "textureGradClampARB(t, p.xy, qx.xy, qy.xy, dx.w)",
            LEVELS,
        ),
        (
            "image_sample_d_cl v[40:43], [v8, v9, v12, v13, v4, v5, v11], $ dmask:15 2D",
            "textureGradClampARB(t, p.xy, dx.xy, dy.xy, dx.w)",
            LEVELS,
        ),
    ];
    Setup::plane("sampler2D")
        .check_assembled(&rows, |case| vec![case.clone(), case.profile(|host| host.min_lod = false)]);
    let rows = [(
        "image_sample_c_b v40, [v15, v15, v4, v5], $ dmask:1 2D",
        "textureGrad(t, vec3(p.xy, dy.w), qx.xy * exp2(dy.w), qy.xy * exp2(dy.w))",
        WEIGHTS,
    )];
    Setup::plane("sampler2DShadow").check_assembled(&rows, |case| vec![case]);
}

/// GLSL has none of these as one operation, so its side spells out what each means.
#[test]
fn wide_offsets_gathered_levels_and_lod_queries_agree_with_their_glsl() {
    let moved = |level: &str| format!("textureLod(t, p.xy + vec2(o.xy) / textureSize(t, int({level})), {level})");
    let (blended, first) =
        (format!("mix({}, {}, fract(dx.w))", moved("floor(dx.w)"), moved("min(ceil(dx.w), 3)")), moved("0"));
    let gathered = |level: &str, offset: &str| {
        let size = format!("textureSize(t, {level})");
        let corner = |corner| {
            format!(
                "texelFetch(t, (ivec2(floor(p.xy * {size} - 0.5)) + {offset} + ivec2({corner})) & ({size} - 1), {level}).z"
            )
        };
        format!("vec4({})", ["0, 1", "1, 1", "1, 0", "0, 0"].map(corner).join(", "))
    };
    let lod = "0.5 * log2(max(dot(qx.xy * vec2(32, 16), qx.xy * vec2(32, 16)), dot(qy.xy * vec2(32, 16), qy.xy * vec2(32, 16))))";
    let rows = [
        ("image_sample_lz_o v[40:43], [v20, v4, v5], $ dmask:15 2D", &first, EXACT),
        ("image_sample_l_o v[40:43], [v20, v4, v5, v11], $ dmask:15 2D", &blended, WEIGHTS),
        ("image_gather4_l v[40:43], [v4, v5, v11], $ dmask:4 2D", &gathered("int(dx.w + 0.5)", "0"), EXACT),
        ("image_gather4_l_o v[40:43], [v20, v4, v5, v11], $ dmask:4 2D", &gathered("int(dx.w + 0.5)", "o.xy"), EXACT),
        (
            "image_gather4_b v[40:43], [v15, v4, v5], $ dmask:4 2D",
            &gathered(&format!("clamp(int({lod} + dy.w + 0.5), 0, 3)"), "0"),
            EXACT,
        ),
        ("image_get_lod v[40:41], v[4:5], $ dmask:3 2D", &format!("vec4(clamp({lod}, 0, 3), {lod}, 0, 0)"), 1e-4),
    ];
    Setup::plane("sampler2D").check_assembled(&rows.map(|row| (row.0, row.1.as_str(), row.2)), |case| vec![case]);
}
