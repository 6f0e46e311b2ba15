//! The kernels of the GPU benchmark, with their inputs and expected results.
//!
//! Floats hold small integers, so results are exact whether or not a host fuses.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use wavelift::job::Job;
use wavelift::{AddressSpace, GuestMemory};

use crate::Result;
use crate::timing::bytes;

/// A kernel in OpenCL C.
pub struct Kernel {
    pub name: &'static str,
    /// Whether it is one of the tests', and has a twin in GLSL.
    pub has_twin: bool,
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

/// Some sources lie outside this package, so all are read when it runs.
pub const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

pub const KERNELS: [Kernel; 6] = [
    Kernel { name: "saxpy", has_twin: true, work: saxpy },
    Kernel { name: "matmul", has_twin: true, work: matmul },
    Kernel { name: "mandelbrot", has_twin: true, work: mandelbrot },
    Kernel { name: "reduce", has_twin: false, work: reduce },
    Kernel { name: "histogram", has_twin: false, work: histogram },
    Kernel { name: "hashing", has_twin: false, work: hashing },
];

impl Kernel {
    pub fn source(&self) -> PathBuf {
        let folder = if self.has_twin { "../tests/kernels" } else { "opencl" };
        Path::new(PACKAGE).join(folder).join(self.name).with_extension("cl")
    }
}

impl Work {
    /// Where the buffers lie in guest memory.
    pub fn ranges(&self) -> Vec<Range<u64>> {
        self.buffers.iter().zip(1u64..).map(|(words, n)| n << 40..(n << 40) + size_of_val(&words[..]) as u64).collect()
    }

    pub fn output(&self) -> Range<u64> {
        self.ranges().pop().unwrap_or_default()
    }

    /// Loads a compiled kernel at `address`, as a job without its buffers, since all contenders share one memory.
    pub fn job(&self, isa: &str, code: &Path, address: u64) -> Result<Job> {
        let scratch = tempfile::tempdir()?;
        fs::copy(code, scratch.path().join("code")).map_err(|error| format!("{}: {error}", code.display()))?;
        let pointers = self.ranges().into_iter().map(|range| format!("{{u64: {}}}", range.start));
        let arguments: Vec<_> = pointers.chain(self.scalars.iter().map(|word| format!("{{u32: {word}}}"))).collect();
        let (Work { workgroup, groups, .. }, arguments) = (self, arguments.join(", "));
        let text = format!(
            "{{isa: {isa}, code: code, code_address: {address}, workgroup: {workgroup:?}, groups: {groups:?}, args: [{arguments}]}}"
        );
        fs::write(scratch.path().join("job.yaml"), text)?;
        Ok(Job::load(scratch.path().join("job.yaml"))?)
    }

    /// The buffers, with the code of these jobs and the kernel arguments that they share.
    pub fn memory(&self, jobs: &[Job]) -> Result<AddressSpace> {
        let mut memory = AddressSpace::new();
        for (range, words) in self.ranges().iter().zip(&self.buffers) {
            memory.map(range.start, bytes(words))?;
        }
        for (address, bytes) in jobs.iter().flat_map(|job| job.memory().iter()) {
            if memory.region(address).is_none() {
                memory.map(address, bytes.into())?;
            }
        }
        Ok(memory)
    }
}

fn scrambled(index: u32) -> u32 {
    (index ^ index >> 15).wrapping_mul(0x2c1b_3c6d)
}

/// A number below 16 that depends on every bit of `index`.
fn digit(index: u32) -> f32 {
    (scrambled(index) >> 28) as f32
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

/// Workgroups of 256 lanes that each take `share` of the input.
fn in_shares(input: Vec<u32>, share: u32, scalars: Vec<u32>, expected: Vec<u32>) -> Work {
    Work {
        size: format!("2^{}", input.len().ilog2()),
        workgroup: [256, 1, 1],
        groups: [input.len() as u32 / share, 1, 1],
        buffers: vec![input, vec![0; expected.len()]],
        scalars,
        expected,
    }
}

fn reduce(halvings: u32) -> Work {
    let input = Vec::from_iter((0..(1 << 27) >> (2 * halvings)).map(scrambled));
    let sums = input.chunks(2048).map(|words| words.iter().copied().fold(0, u32::wrapping_add)).collect();
    in_shares(input, 2048, vec![], sums)
}

fn histogram(halvings: u32) -> Work {
    let (input, mut bins) = (Vec::from_iter((0..(1 << 27) >> (2 * halvings)).map(scrambled)), vec![0; 256]);
    input.iter().for_each(|word| bins[(word >> 24) as usize] += 1);
    in_shares(input, 4096, vec![], bins)
}

fn hashing(halvings: u32) -> Work {
    const ROUNDS: u32 = 128;
    let mix = |(a, b): (u32, u32), round: u32| {
        let a = a.wrapping_add(b ^ round);
        let b = b.rotate_left(13) ^ a;
        (a.rotate_left(7).wrapping_add(b >> 3), b)
    };
    let indices = 0..(1 << 22) >> (2 * halvings);
    let hashes = indices.clone().map(|index| (0..ROUNDS).fold((scrambled(index), index), mix)).map(|(a, b)| a ^ b);
    in_shares(indices.map(scrambled).collect(), 256, vec![ROUNDS], hashes.collect())
}
