//! What a scene leaves in its targets, and how two such pictures may differ.

use super::{Result, words};

/// One step of a 16-bit depth buffer.
const DEPTH_TOLERANCE: f32 = 1.0 / 65536.0;

#[derive(Clone)]
pub struct Picture {
    pub size: [u32; 2],
    /// The targets of four 8-bit fractions.
    pub colours: Vec<Vec<u8>>,
    /// The targets of four words.
    pub integers: Vec<Vec<u8>>,
    pub depth: Vec<u8>,
}

impl Picture {
    /// Fails unless every colour is within 1/255, every integer is equal, and every depth is close.
    pub fn check(&self, expected: &Self) -> Result {
        let colours = self.colours.iter().zip(&expected.colours).enumerate();
        for (target, (own, other)) in colours {
            self.compare(&format!("colour target {target}"), own, other, 4, |a, b| a.abs_diff(b) <= 1)?;
        }
        for (own, other) in self.integers.iter().zip(&expected.integers) {
            self.compare("the integer target", &words(own), &words(other), 4, |a, b| a == b)?;
        }
        let [own, other] =
            [self, expected].map(|one| Vec::from_iter(words(&one.depth).into_iter().map(f32::from_bits)));
        self.compare("the depth", &own, &other, 1, |a, b| (a - b).abs() <= DEPTH_TOLERANCE)
    }

    fn compare<T>(&self, what: &str, own: &[T], other: &[T], channels: usize, agree: fn(T, T) -> bool) -> Result
    where
        T: Copy + std::fmt::Debug,
    {
        let pixels = (0..).zip(own.chunks(channels).zip(other.chunks(channels)));
        let wrong = Vec::from_iter(pixels.filter(|(_, (a, b))| !a.iter().zip(*b).all(|(&a, &b)| agree(a, b))));
        let width = self.size[0];
        let show = |(at, (a, b)): &(u32, _)| format!("\n  ({}, {}) is {a:?}, not {b:?}", at % width, at / width);
        let first = String::from_iter(wrong.iter().take(4).map(show));
        if wrong.is_empty() { Ok(()) } else { Err(format!("{what} differs at {} pixels:{first}", wrong.len()).into()) }
    }
}
