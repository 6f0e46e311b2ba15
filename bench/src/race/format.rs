//! The formats of texels and of vertex attributes.

use fastrand::Rng;
use half::f16;
use serde::Deserialize;
use wavelift::image::{Number, TexelType};
use wavelift::vulkan::ash::vk;

/// A format has a job file's name, such as `rgba16_float`, or GLSL's, such as `rgba16f`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Format {
    /// The bits in each channel, from the lowest.
    pub widths: [u8; 4],
    pub number: Number,
    pub host: vk::Format,
}

/// Vulkan numbers the formats of one layout in a run, in these orders.
const BYTES: &[Number] = {
    use Number::*;
    &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Srgb]
};
const HALVES: &[Number] = {
    use Number::*;
    &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float]
};
const WORDS: &[Number] = &[Number::Uint, Number::Sint, Number::Float];

const LAYOUTS: [(&str, [u8; 4], vk::Format, &[Number]); 12] = [
    ("r8", [8, 0, 0, 0], vk::Format::R8_UNORM, BYTES),
    ("rg8", [8, 8, 0, 0], vk::Format::R8G8_UNORM, BYTES),
    ("rgba8", [8; 4], vk::Format::R8G8B8A8_UNORM, BYTES),
    ("rgb10a2", [10, 10, 10, 2], vk::Format::A2B10G10R10_UNORM_PACK32, BYTES.split_at(6).0),
    ("rg11b10", [11, 11, 10, 0], vk::Format::B10G11R11_UFLOAT_PACK32, &[Number::Float]),
    ("r16", [16, 0, 0, 0], vk::Format::R16_UNORM, HALVES),
    ("rg16", [16, 16, 0, 0], vk::Format::R16G16_UNORM, HALVES),
    ("rgba16", [16; 4], vk::Format::R16G16B16A16_UNORM, HALVES),
    ("r32", [32, 0, 0, 0], vk::Format::R32_UINT, WORDS),
    ("rg32", [32, 32, 0, 0], vk::Format::R32G32_UINT, WORDS),
    ("rgb32", [32, 32, 32, 0], vk::Format::R32G32B32_UINT, WORDS),
    ("rgba32", [32; 4], vk::Format::R32G32B32A32_UINT, WORDS),
];

impl TryFrom<String> for Format {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let plain = name.to_lowercase().replace('_', "").replace("r11fg11fb10", "rg11b10").replace("d32", "r32");
        let format = LAYOUTS.iter().find_map(|&(prefix, widths, ..)| {
            let number = match plain.strip_prefix(prefix)? {
                "" | "unorm" => Number::Unorm,
                "snorm" => Number::Snorm,
                "ui" | "uint" => Number::Uint,
                "i" | "sint" => Number::Sint,
                "f" | "float" => Number::Float,
                "srgb" => Number::Srgb,
                _ => return None,
            };
            Self::new(widths, number)
        });
        format.ok_or_else(|| format!("`{name}` is not a known format"))
    }
}

/// A multiple of 1/256 from 0 up to 1. Short sums of their products are exact, whether or not a host fuses.
pub fn real(rng: &mut Rng) -> f32 {
    f32::from(rng.u8(..)) / 256.0
}

impl Format {
    pub const FLOAT: Self = Self { widths: [32, 0, 0, 0], number: Number::Float, host: vk::Format::R32_SFLOAT };
    pub const UINT: Self = Self { widths: [32, 0, 0, 0], number: Number::Uint, host: vk::Format::R32_UINT };

    fn new(widths: [u8; 4], number: Number) -> Option<Self> {
        let &(.., first, run) = LAYOUTS.iter().find(|layout| layout.1 == widths)?;
        let place = run.iter().position(|&other| other == number)?;
        Some(Self { widths, number, host: vk::Format::from_raw(first.as_raw() + place as i32) })
    }

    /// Four channels of 8 or of 32 bits.
    pub fn rgba(width: u8, texels: TexelType) -> Self {
        let number = match texels {
            TexelType::Uint => Number::Uint,
            TexelType::Sint => Number::Sint,
            _ if width == 8 => Number::Unorm,
            _ => Number::Float,
        };
        Self::new([width; 4], number).expect("both layouts have these numbers")
    }

    pub fn bytes(self) -> usize {
        self.channels().sum::<u32>() as usize / 8
    }

    /// The width of each channel that it has.
    pub fn channels(self) -> impl Iterator<Item = u32> {
        self.widths.into_iter().map(u32::from).filter(|&width| width > 0)
    }

    pub fn texels(self) -> TexelType {
        match self.number {
            Number::Uint => TexelType::Uint,
            Number::Sint => TexelType::Sint,
            _ => TexelType::Float,
        }
    }

    /// Fills one texel: floats with reals, and other channels with any bits.
    pub fn randomise(self, texel: &mut [u8], rng: &mut Rng) {
        self.pack(texel, |width| match (self.number, width) {
            (Number::Float, _) => float_bits(real(rng), width),
            _ => rng.u32(..),
        });
    }

    /// Fills one texel with the bits that `channel` gives for each width in turn.
    pub fn pack(self, texel: &mut [u8], mut channel: impl FnMut(u32) -> u32) {
        let (mut bits, mut shift) = (0u128, 0);
        for width in self.channels() {
            bits |= u128::from(channel(width) & u32::MAX >> (32 - width)) << shift;
            shift += width;
        }
        texel.copy_from_slice(&bits.to_le_bytes()[..texel.len()]);
    }

    /// The width and the bits of each of a texel's channels.
    pub fn unpack(self, texel: &[u8]) -> impl Iterator<Item = (u32, u32)> {
        let mut rest = texel.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        self.channels().map(move |width| {
            let bits = rest as u32 & u32::MAX >> (32 - width);
            rest >>= width;
            (width, bits)
        })
    }
}

/// A float of 10 or 11 bits is a half with no sign and a shorter fraction.
pub fn float_bits(value: f32, width: u32) -> u32 {
    if width == 32 { value.to_bits() } else { u32::from(f16::from_f32(value).to_bits()) >> 15u32.saturating_sub(width) }
}

pub fn float_value(bits: u32, width: u32) -> f32 {
    if width == 32 {
        f32::from_bits(bits)
    } else {
        f16::from_bits((bits << 15u32.saturating_sub(width)) as u16).to_f32()
    }
}
