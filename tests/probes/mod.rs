//! Kernels in PTX that each make one access to a texture or a surface, with the images that they need.
//!
//! The suite runs what ptxas makes of them on the interpreter and on Vulkan. `wavelift-bench textures` also runs the PTX
//! itself through CUDA.

mod picture;

pub use self::picture::*;

pub const THREADS: u32 = 64;

/// One access. Its PTX has these registers:
///
/// | registers | hold |
/// | --- | --- |
/// | `%t` | the texture or the surface |
/// | `%x`, `%y`, `%z` | floats from -0.25 to 1.25, on no edge of a texel or of half a texel |
/// | `%w`, `%g` | a level from 0 to 2, and the slope that picks it in an image of 16 texels |
/// | `%i`, `%j`, `%k`, `%l` | the thread's own place in 8 x 8 texels, a layer from 0 to 3, and any word |
/// | `%a`, `%b`, `%c`, `%d` | the results, which start as zeros |
#[derive(Clone, Copy)]
pub struct Probe {
    pub name: &'static str,
    pub picture: Picture,
    pub body: &'static str,
}

impl Probe {
    pub fn is_surface(&self) -> bool {
        ["suld", "sust", "sured", "suq"].iter().any(|name| self.body.contains(name))
    }

    /// The kernel takes its inputs, its output and its handle. One that `picks` loads the handle from after its inputs.
    pub fn ptx(&self, picks: bool) -> String {
        let handle = if picks { "ld.global.u64 %t, [%p+32];" } else { "ld.param.u64 %t, [handle];" };
        format!(
            ".version 7.0\n.target sm_53\n.address_size 64
            .visible .entry probe(.param .u64 in, .param .u64 out, .param .u64 handle) {{
                .reg .b64 %p, %q, %t, %long;
                .reg .b32 %x, %y, %z, %w, %g, %i, %j, %k, %l, %a, %b, %c, %d, %n, %m, %o;
                .reg .b16 %h;
                .reg .pred %yes;
                mov.u32 %n, %tid.x;
                ld.param.u64 %p, [in]; mad.wide.u32 %p, %n, {INPUT_BYTES}, %p;
                ld.param.u64 %q, [out]; mad.wide.u32 %q, %n, 16, %q;
                ld.global.v4.b32 {{%x, %y, %z, %w}}, [%p]; ld.global.v4.b32 {{%i, %j, %k, %l}}, [%p+16];
                {handle}
                cvt.rzi.u32.f32 %g, %w; mad.lo.u32 %g, %g, 0x800000, 0x3d800000;
                mov.b32 %a, 0; mov.b32 %b, 0; mov.b32 %c, 0; mov.b32 %d, 0; mov.b32 %o, 0;
                {}
                st.global.v4.b32 [%q], {{%a, %b, %c, %d}};
                ret;
            }}",
            self.body.replace("RESULT", "{%a, %b, %c, %d}")
        )
    }

    /// The first word of two outputs that differs by more than a filter's precision.
    pub fn difference(&self, found: &[u32], wanted: &[u32]) -> Option<String> {
        let is_near = |a: u32, b: u32| {
            let are_reals = self.picture.texel.is_real() && !self.is_surface() && !self.body.contains("txq");
            a == b || are_reals && (f32::from_bits(a) - f32::from_bits(b)).abs() <= 0.012
        };
        let index = found.iter().zip(wanted).position(|(&a, &b)| !is_near(a, b))?;
        Some(format!("word {index} is {:#x}, not {:#x}", found[index], wanted[index]))
    }
}

const INPUT_BYTES: u32 = 48;

/// What each thread loads.
pub fn inputs(handle: u64) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(17);
    let thread = |index: u32| {
        let [x, y, z] = [(); 3].map(|()| ((2 * random.i32(-32..160) + 1) as f32 / 256.0).to_bits());
        let (level, word) = ((index % 3) as f32, random.u32(..));
        [
            x,
            y,
            z,
            level.to_bits(),
            index % 8,
            index / 8,
            random.u32(..4),
            word,
            handle as u32,
            (handle >> 32) as u32,
            0,
            0,
        ]
    };
    (0..THREADS).flat_map(thread).collect()
}

const FLAT: Picture = Picture::new(Kind::Plane, Texel::Rgba8);
const SMOOTH: Picture = Picture { is_linear: true, ..FLAT };
const CHAIN: Picture = Picture { levels: 4, ..FLAT };
const WORDS: Picture = Picture::new(Kind::Plane, Texel::R32Uint);

const fn probe(name: &'static str, picture: Picture, body: &'static str) -> Probe {
    Probe { name, picture, body }
}

const fn shaped(kind: Kind, picture: Picture) -> Picture {
    Picture { kind, ..picture }
}

const SAMPLE: &str = "tex.2d.v4.f32.f32 RESULT, [%t, {%x, %y}];";

#[rustfmt::skip]
pub const PROBES: &[Probe] = &[
    probe("nearest", FLAT, SAMPLE),
    probe("linear", SMOOTH, SAMPLE),
    probe("mirror", Picture { wrap: Wrap::Mirror, ..SMOOTH }, SAMPLE),
    probe("clear-border", Picture { wrap: Wrap::Border([0.0; 4]), ..SMOOTH }, SAMPLE),
    probe("own-border", Picture { wrap: Wrap::Border([0.25, 0.5, 0.75, 1.0]), ..SMOOTH }, SAMPLE),
    probe("base-level", CHAIN, SAMPLE),
    probe("in-texels", Picture { wrap: Wrap::Edge, is_normalised: false, ..FLAT },
        "cvt.rn.f32.u32 %x, %i; mul.f32 %y, %y, 16.0; tex.2d.v4.f32.f32 RESULT, [%t, {%x, %y}];"),
    probe("integers", Picture { texel: Texel::Rgba16Sint, ..FLAT }, "tex.2d.v4.s32.f32 RESULT, [%t, {%x, %y}];"),
    probe("halves", FLAT, "tex.2d.v2.f16x2.f32 {%n, %m}, [%t, {%x, %y}]; cvt.u16.u32 %h, %n; cvt.f32.f16 %a, %h;
        shr.u32 %n, %n, 16; cvt.u16.u32 %h, %n; cvt.f32.f16 %b, %h; shr.u32 %m, %m, 16; cvt.u16.u32 %h, %m; cvt.f32.f16 %d, %h;"),
    probe("two-channels", FLAT, "tex.2d.v4.f32.f32 {%n, %a, %m, %b}, [%t, {%x, %y}];"),
    probe("offset", FLAT, "mov.b32 %n, 3; mov.b32 %m, -8; tex.2d.v4.f32.f32 RESULT, [%t, {%x, %y}], {%n, %m};"),
    probe("any-offset", SMOOTH, "sub.s32 %n, %i, 4; tex.2d.v4.f32.f32 RESULT, [%t, {%x, %y}], {%n, %j};"),
    probe("level", CHAIN, "tex.level.2d.v4.f32.f32 RESULT, [%t, {%x, %y}], %w;"),
    probe("between-levels", Picture { is_linear: true, ..CHAIN },
        "add.f32 %w, %w, 0.5; tex.level.2d.v4.f32.f32 RESULT, [%t, {%x, %y}], %w;"),
    probe("slopes", CHAIN, "tex.grad.2d.v4.f32.f32 RESULT, [%t, {%x, %y}], {%g, %o}, {%o, %o};"),
    probe("slopes-offset", shaped(Kind::PlaneArray, CHAIN),
        "mov.b32 %n, 2; mov.b32 %m, -1; tex.grad.a2d.v4.f32.f32 RESULT, [%t, {%k, %x, %y, %y}], {%o, %o}, {%o, %g}, {%n, %m};"),
    probe("slopes-3d", shaped(Kind::Volume, CHAIN),
        "tex.grad.3d.v4.f32.f32 RESULT, [%t, {%x, %y, %z, %z}], {%o, %o, %g, %g}, {%o, %o, %o, %o};"),
    probe("line", shaped(Kind::Row, SMOOTH), "tex.1d.v4.f32.f32 RESULT, [%t, {%x}];"),
    probe("lines", shaped(Kind::LineArray, FLAT), "tex.a1d.v4.f32.f32 RESULT, [%t, {%k, %x}];"),
    probe("planes", shaped(Kind::PlaneArray, SMOOTH), "tex.a2d.v4.f32.f32 RESULT, [%t, {%k, %x, %y, %y}];"),
    probe("volume", shaped(Kind::Volume, SMOOTH), "tex.3d.v4.f32.f32 RESULT, [%t, {%x, %y, %z, %z}];"),
    probe("volume-level", shaped(Kind::Volume, CHAIN), "tex.level.3d.v4.f32.f32 RESULT, [%t, {%x, %y, %z, %z}], %w;"),
    probe("cube", Picture { wrap: Wrap::Edge, ..shaped(Kind::Cube, FLAT) },
        "sub.f32 %x, %x, 0.503; sub.f32 %y, %y, 0.491; sub.f32 %z, %z, 0.517; tex.cube.v4.f32.f32 RESULT, [%t, {%x, %y, %z, %z}];"),
    probe("cubes", Picture { wrap: Wrap::Edge, ..shaped(Kind::CubeArray, CHAIN) },
        "sub.f32 %x, %x, 0.503; sub.f32 %y, %y, 0.491; sub.f32 %z, %z, 0.517; tex.level.acube.v4.f32.f32 RESULT, [%t, {%k, %x, %y, %z}], %w;"),
    probe("gather", FLAT, "tld4.g.2d.v4.f32.f32 RESULT, [%t, {%x, %y}];"),
    probe("gather-offset", FLAT, "sub.s32 %n, %i, 4; tld4.b.2d.v4.f32.f32 RESULT, [%t, {%x, %y}], {%n, %j};"),
    probe("load", Picture { is_normalised: false, wrap: Wrap::Edge, ..FLAT }, "tex.2d.v4.f32.s32 RESULT, [%t, {%i, %j}];"),
    probe("buffer", Picture { is_normalised: false, wrap: Wrap::Edge, ..shaped(Kind::Buffer, FLAT) },
        "mad.lo.u32 %n, %j, 8, %i; tex.1d.v4.f32.s32 RESULT, [%t, {%n}];"),
    probe("sizes", shaped(Kind::Volume, CHAIN),
        "txq.width.b32 %a, [%t]; txq.level.height.b32 %b, [%t], %k; txq.depth.b32 %c, [%t];"),

    probe("read", FLAT, "shl.b32 %n, %i, 2; suld.b.2d.b32.trap {%a}, [%t, {%n, %j}];"),
    probe("read-outside", FLAT, "mad.lo.s32 %n, %i, 16, -32; suld.b.2d.b32.zero {%a}, [%t, {%n, %j}];
        sub.s32 %m, %j, 4; suld.b.2d.b32.clamp {%b}, [%t, {%n, %m}];"),
    probe("read-parts", FLAT, "suld.b.2d.b8.trap {%h}, [%t, {%i, %j}]; cvt.u32.u8 %a, %h;
        shl.b32 %n, %i, 3; suld.b.2d.v2.b32.trap {%b, %c}, [%t, {%n, %j}];"),
    probe("read-volume", shaped(Kind::Volume, Picture { texel: Texel::Rgba16Sint, ..FLAT }),
        "shl.b32 %n, %i, 3; suld.b.3d.v2.b32.trap {%a, %b}, [%t, {%n, %j, %k, %k}];"),
    probe("write-planes", shaped(Kind::PlaneArray, WORDS), "shl.b32 %n, %i, 2; sust.b.a2d.b32.trap [%t, {%k, %n, %j, %j}], {%l};"),
    probe("write-volume", shaped(Kind::Volume, WORDS), "shl.b32 %n, %i, 2; sust.b.3d.b32.trap [%t, {%n, %j, %k, %k}], {%l};"),
    probe("write-outside", WORDS, "mad.lo.s32 %n, %i, 16, -32; sust.b.2d.b32.zero [%t, {%n, %j}], {%l};"),
    probe("write-bytes", FLAT, "cvt.u16.u32 %h, %l; sust.b.2d.b8.trap [%t, {%i, %j}], {%h};"),
    probe("write-pairs", FLAT, "shl.b32 %n, %i, 3; sust.b.2d.v2.b32.trap [%t, {%n, %j}], {%l, %x};"),
    probe("write-converted", FLAT, "sust.p.2d.v4.b32.trap [%t, {%i, %j}], {%x, %y, %z, %w};"),
    probe("write-saturated", Picture { texel: Texel::Rgba16Sint, ..FLAT }, "sust.p.2d.v4.b32.trap [%t, {%i, %j}], {%l, %i, %x, %k};"),
    probe("add", WORDS, "shl.b32 %n, %k, 2; sured.b.add.2d.u32.trap [%t, {%n, %j}], %l;"),
    probe("least", WORDS, "shl.b32 %n, %k, 2; sured.b.min.2d.s32.trap [%t, {%n, %j}], %l;"),
    probe("greatest-by-header", WORDS, "sured.p.max.2d.b32.trap [%t, {%k, %j}], %l;"),
];
