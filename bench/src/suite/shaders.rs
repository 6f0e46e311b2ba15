//! The game-like shaders of `glsl/suite`, with their inputs.

/// A shader and its work.
pub struct Shader {
    pub name: &'static str,
    pub glsl: &'static str,
    /// Makes its work, for a number of halvings of each side of the full size.
    pub work: fn(u32) -> Work,
}

/// One dispatch.
pub struct Work {
    pub workgroup: [u32; 3],
    pub groups: [u32; 3],
    /// In the order of their bindings.
    pub buffers: Vec<Vec<u32>>,
    /// The side of the two RGBA8 images that the buffers are, with a sampler after them.
    pub image_side: Option<u32>,
    /// The shader uses each of them.
    pub constants: Vec<u32>,
    pub results: Results,
}

/// What the last buffer holds afterwards.
#[derive(Clone, Copy)]
pub enum Results {
    Integers,
    Reals,
    /// Words that floats decide, so that a few may differ where a test is close.
    Decisions,
    Pixels,
}

macro_rules! shaders {
    ($($name:ident)*) => {
        [$(Shader { name: stringify!($name), glsl: include_str!(concat!("../../glsl/suite/", stringify!($name), ".comp")), work: $name }),*]
    };
}

pub const SHADERS: [Shader; 12] =
    shaders!(stream reduce scan sort matmul blur culling skinning particles raymarch hashing waves);

fn words(count: u32, seed: u32) -> Vec<u32> {
    let mix = |x: u32| (x ^ x >> 15).wrapping_mul(0x2c1b_3c6d);
    (0..count).map(|index| mix(mix(mix(index.wrapping_add(seed << 28).wrapping_add(1))))).collect()
}

/// Multiples of 1/256 from 0 to 1, so that short sums of products are exact whether or not a host fuses.
fn reals(count: u32, seed: u32) -> Vec<u32> {
    words(count, seed).into_iter().map(|word| ((word >> 24) as f32 / 256.0).to_bits()).collect()
}

fn output(count: u32) -> Vec<u32> {
    vec![0; count as usize]
}

fn line(lanes: u32, size: u32, buffers: Vec<Vec<u32>>, constants: Vec<u32>, results: Results) -> Work {
    Work { workgroup: [size, 1, 1], groups: [lanes / size, 1, 1], buffers, image_side: None, constants, results }
}

fn square(side: u32, size: u32, buffers: Vec<Vec<u32>>, constants: Vec<u32>, results: Results) -> Work {
    Work {
        workgroup: [size, size, 1],
        groups: [side / size, side / size, 1],
        buffers,
        image_side: None,
        constants,
        results,
    }
}

fn stream(halvings: u32) -> Work {
    let n = (1 << 23) >> (2 * halvings);
    line(n, 256, vec![reals(4 * n, 1), reals(4 * n, 2), output(4 * n)], vec![n, 0.75f32.to_bits()], Results::Reals)
}

fn reduce(halvings: u32) -> Work {
    let n = (3 << 25) >> (2 * halvings);
    line(n / 8, 256, vec![words(n, 1), output(n / 2048)], vec![], Results::Integers)
}

fn scan(halvings: u32) -> Work {
    let n = (1 << 25) >> (2 * halvings);
    line(n, 256, vec![words(n, 1), output(n)], vec![], Results::Integers)
}

fn sort(halvings: u32) -> Work {
    let n = (1 << 23) >> (2 * halvings);
    line(n / 2, 256, vec![words(n, 1), output(n)], vec![], Results::Integers)
}

fn matmul(halvings: u32) -> Work {
    let side = 1024 >> halvings;
    square(
        side,
        16,
        vec![reals(side * side, 1), reals(side * side, 2), output(side * side)],
        vec![side],
        Results::Reals,
    )
}

fn blur(halvings: u32) -> Work {
    let side = 4096 >> halvings;
    let (images, texel) = (vec![words(side * side, 1), output(side * side)], 1.0 / side as f32);
    Work { image_side: Some(side), ..square(side, 8, images, vec![texel.to_bits()], Results::Pixels) }
}

fn culling(halvings: u32) -> Work {
    let side = 4096 >> halvings;
    square(
        side,
        16,
        vec![reals(side * side, 1), reals(4096, 2), output(side * side / 8)],
        vec![side, 1024],
        Results::Decisions,
    )
}

fn skinning(halvings: u32) -> Work {
    let n = (1 << 22) >> (2 * halvings);
    let mut vertices = reals(8 * n, 1);
    vertices.iter_mut().skip(3).step_by(4).zip(words(2 * n, 2)).for_each(|(packed, word)| *packed = word | 1);
    line(n, 64, vec![vertices, reals(12 * 256, 3), output(8 * n)], vec![n], Results::Reals)
}

fn particles(halvings: u32) -> Work {
    let n = (1 << 23) >> (2 * halvings);
    line(n, 128, vec![reals(8 * n, 1), output(8 * n), output(1 << 18)], vec![0.0625f32.to_bits()], Results::Integers)
}

fn raymarch(halvings: u32) -> Work {
    let side = 2048 >> halvings;
    square(side, 8, vec![output(side * side)], vec![side], Results::Reals)
}

fn hashing(halvings: u32) -> Work {
    let n = (1 << 22) >> (2 * halvings);
    line(n, 256, vec![words(4 * n, 1), output(2 * n)], vec![64, 1_000_003], Results::Integers)
}

fn waves(halvings: u32) -> Work {
    let n = (1 << 26) >> (2 * halvings);
    line(n, 256, vec![words(n, 1), output(n / 64)], vec![], Results::Integers)
}

impl Results {
    /// Whether two programs' outputs agree. Where floats decide, one word in 500 may not.
    pub fn agree(self, expected: &[u32], found: &[u32]) -> bool {
        let is_close = |(&a, &b): (&u32, &u32)| match self {
            Results::Integers | Results::Decisions => a == b,
            Results::Reals => (f32::from_bits(a) - f32::from_bits(b)).abs() <= 2e-3 * f32::from_bits(a).abs().max(1.0),
            Results::Pixels => a.to_le_bytes().into_iter().zip(b.to_le_bytes()).all(|(a, b)| a.abs_diff(b) <= 1),
        };
        let allowed = if matches!(self, Results::Reals | Results::Decisions) { expected.len() / 500 } else { 0 };
        let written = expected.iter().filter(|&&word| word != 0).count();
        written > 2 * allowed && expected.iter().zip(found).filter(|&pair| !is_close(pair)).count() <= allowed
    }
}
