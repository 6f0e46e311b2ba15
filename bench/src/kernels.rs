//! The kernels of the GPU benchmark, with their inputs and expected results.
//!
//! Floats hold small integers, so results are exact whether or not a host fuses.

/// A kernel in both languages.
pub struct Kernel {
    pub name: &'static str,
    pub glsl: &'static str,
    /// Makes its work, for a number of halvings of the full size.
    pub work: fn(u32) -> Work,
}

/// One dispatch. The buffers are the first arguments, and the last of them is the output.
pub struct Work {
    pub size: String,
    pub workgroup: [u32; 3],
    pub groups: [u32; 3],
    pub buffers: Vec<Vec<u32>>,
    pub scalars: Vec<u32>,
    pub expected: Vec<u32>,
}

/// The OpenCL sources are the tests'. They lie outside this package, so they are read when it runs.
pub const OPENCL_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/kernels");

macro_rules! kernels {
    ($($name:ident)*) => {
        [$(Kernel {
            name: stringify!($name),
            glsl: include_str!(concat!("../glsl/", stringify!($name), ".comp")),
            work: $name,
        }),*]
    };
}

pub const KERNELS: [Kernel; 3] = kernels!(saxpy matmul mandelbrot);

/// A number below 16 that depends on every bit of `index`.
fn digit(index: u32) -> f32 {
    ((index ^ index >> 15).wrapping_mul(0x2c1b_3c6d) >> 28) as f32
}

fn bits(values: impl IntoIterator<Item = f32>) -> Vec<u32> {
    values.into_iter().map(f32::to_bits).collect()
}

fn saxpy(halvings: u32) -> Work {
    let n = (1 << 26) >> (2 * halvings);
    Work {
        size: format!("2^{}", u32::ilog2(n)),
        workgroup: [64, 1, 1],
        groups: [n / 64, 1, 1],
        buffers: vec![bits((0..n).map(digit)), bits((n..2 * n).map(digit))],
        scalars: vec![3f32.to_bits(), n],
        expected: bits((0..n).map(|i| 3.0 * digit(i) + digit(n + i))),
    }
}

fn matmul(halvings: u32) -> Work {
    let side = 2048 >> halvings;
    let (n, cells) = (side as usize, side * side);
    let (a, b): (Vec<_>, Vec<_>) = (0..cells).map(|i| (digit(i), digit(cells + i))).unzip();
    let mut c = vec![0.0; n * n];
    for (c_row, a_row) in c.chunks_mut(n).zip(a.chunks(n)) {
        for (factor, b_row) in a_row.iter().zip(b.chunks(n)) {
            c_row.iter_mut().zip(b_row).for_each(|(sum, value)| *sum += factor * value);
        }
    }
    Work {
        size: format!("{side}^3"),
        workgroup: [16, 16, 1],
        groups: [side / 16, side / 16, 1],
        buffers: vec![bits(a), bits(b), vec![!0; n * n]],
        scalars: vec![side, side],
        expected: bits(c),
    }
}

fn mandelbrot(halvings: u32) -> Work {
    const LIMIT: u32 = 256;
    let side: i32 = 4096 >> halvings;
    let (left, top, step) = (-2 << 24, -3 << 23, (3 << 24) / side);
    let times = |a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 24) as i32;
    let escape = |pixel: i32| {
        let (cx, cy) = (left + pixel % side * step, top + pixel / side * step);
        let (mut x, mut y, mut n) = (0, 0, 0);
        while n < LIMIT && times(x, x) + times(y, y) <= 4 << 24 {
            (x, y, n) = (times(x, x) - times(y, y) + cx, 2 * times(x, y) + cy, n + 1);
        }
        n
    };
    Work {
        size: format!("{side}^2"),
        workgroup: [8, 8, 1],
        groups: [side as u32 / 8, side as u32 / 8, 1],
        buffers: vec![vec![!0; (side * side) as usize]],
        scalars: vec![left as u32, top as u32, step as u32, side as u32, LIMIT],
        expected: (0..side * side).map(escape).collect(),
    }
}
