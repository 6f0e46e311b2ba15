//! The formats of a job's targets and vertex attributes, and how each shows as 8-bit colour.

use std::array;

use half::f16;
use serde::Deserialize;

use crate::image::Number::{self, Float, Sint, Snorm, Srgb, Uint, Unorm};
use crate::image::TexelType;
use crate::vulkan::Clear;
use crate::vulkan::ash::vk;

macro_rules! formats {
    ($($widths:tt: $($name:ident $host:ident $number:ident),*;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(super) enum Format { $($($name,)*)* }

        impl Format {
            /// The host's format, the bits of each channel from the lowest, and how they are read.
            fn parts(self) -> (vk::Format, [u32; 4], Number) {
                match self { $($(Self::$name => (vk::Format::$host, $widths, $number),)*)* }
            }
        }
    };
}

formats! {
    [8, 0, 0, 0]: R8Unorm R8_UNORM Unorm, R8Snorm R8_SNORM Snorm, R8Uint R8_UINT Uint, R8Sint R8_SINT Sint;
    [8, 8, 0, 0]: Rg8Unorm R8G8_UNORM Unorm, Rg8Snorm R8G8_SNORM Snorm, Rg8Uint R8G8_UINT Uint, Rg8Sint R8G8_SINT Sint;
    [8; 4]: Rgba8Unorm R8G8B8A8_UNORM Unorm, Rgba8Snorm R8G8B8A8_SNORM Snorm, Rgba8Uint R8G8B8A8_UINT Uint,
        Rgba8Sint R8G8B8A8_SINT Sint, Rgba8Srgb R8G8B8A8_SRGB Srgb,
        Bgra8Unorm B8G8R8A8_UNORM Unorm, Bgra8Srgb B8G8R8A8_SRGB Srgb;
    [10, 10, 10, 2]: Rgb10a2Unorm A2B10G10R10_UNORM_PACK32 Unorm, Rgb10a2Uint A2B10G10R10_UINT_PACK32 Uint;
    [11, 11, 10, 0]: Rg11b10Float B10G11R11_UFLOAT_PACK32 Float;
    [16, 0, 0, 0]: R16Unorm R16_UNORM Unorm, R16Snorm R16_SNORM Snorm, R16Uint R16_UINT Uint, R16Sint R16_SINT Sint,
        R16Float R16_SFLOAT Float, D16Unorm D16_UNORM Unorm;
    [16, 16, 0, 0]: Rg16Unorm R16G16_UNORM Unorm, Rg16Snorm R16G16_SNORM Snorm, Rg16Uint R16G16_UINT Uint,
        Rg16Sint R16G16_SINT Sint, Rg16Float R16G16_SFLOAT Float;
    [16; 4]: Rgba16Unorm R16G16B16A16_UNORM Unorm, Rgba16Snorm R16G16B16A16_SNORM Snorm,
        Rgba16Uint R16G16B16A16_UINT Uint, Rgba16Sint R16G16B16A16_SINT Sint, Rgba16Float R16G16B16A16_SFLOAT Float;
    [32, 0, 0, 0]: R32Uint R32_UINT Uint, R32Sint R32_SINT Sint, R32Float R32_SFLOAT Float,
        D32Float D32_SFLOAT Float, D32FloatS8 D32_SFLOAT_S8_UINT Float;
    [32, 32, 0, 0]: Rg32Uint R32G32_UINT Uint, Rg32Sint R32G32_SINT Sint, Rg32Float R32G32_SFLOAT Float;
    [32, 32, 32, 0]: Rgb32Uint R32G32B32_UINT Uint, Rgb32Sint R32G32B32_SINT Sint, Rgb32Float R32G32B32_SFLOAT Float;
    [32; 4]: Rgba32Uint R32G32B32A32_UINT Uint, Rgba32Sint R32G32B32A32_SINT Sint, Rgba32Float R32G32B32A32_SFLOAT Float;
}

impl Format {
    pub fn host(self) -> vk::Format {
        self.parts().0
    }

    /// Of a colour or a depth.
    pub fn texel_bytes(self) -> u32 {
        self.parts().1.iter().sum::<u32>() / 8
    }

    pub fn has_stencil(self) -> bool {
        self == Self::D32FloatS8
    }

    pub fn has_depth(self) -> bool {
        matches!(self, Self::D16Unorm | Self::D32Float | Self::D32FloatS8)
    }

    pub fn texels(self) -> TexelType {
        match self.parts().2 {
            Uint => TexelType::Uint,
            Sint => TexelType::Sint,
            _ => TexelType::Float,
        }
    }

    /// Whether it holds normalised numbers of at most 10 bits.
    pub fn is_short_normalised(self) -> bool {
        matches!(self.parts(), (_, [..=10, ..], Unorm | Snorm | Srgb))
    }

    /// By default a depth is 1, and all else is 0.
    pub fn clear(self, values: &[f64]) -> Result<Clear, String> {
        let value = |index: usize| values.get(index).copied().unwrap_or(0.0);
        let is_whole = |value: f64, least: f64, most: f64| value.fract() == 0.0 && (least..=most).contains(&value);
        let fits = |is_signed: bool| {
            self.parts().1.iter().zip(values).filter(|(width, _)| **width > 0).all(|(&width, &value)| {
                let least = if is_signed { -f64::from(1u32 << (width - 1)) } else { 0.0 };
                is_whole(value, least, least + f64::from(u32::MAX >> (32 - width)))
            })
        };
        if self.has_depth() {
            let depth = values.first().copied().unwrap_or(1.0);
            let is_valid = values.len() <= 2 && (0.0..=1.0).contains(&depth) && is_whole(value(1), 0.0, 255.0);
            let clear = is_valid.then_some(Clear::Depth(depth as f32, value(1) as u8));
            return clear.ok_or_else(|| "`clear` is a depth from 0 to 1, and then perhaps a stencil value".into());
        }
        match self.texels() {
            _ if values.len() > 4 => Err("`clear` has at most four channels".into()),
            TexelType::Float => Ok(Clear::Float(array::from_fn(|index| value(index) as f32))),
            TexelType::Uint if fits(false) => Ok(Clear::Uint(array::from_fn(|index| value(index) as u32))),
            TexelType::Sint if fits(true) => Ok(Clear::Sint(array::from_fn(|index| value(index) as i32))),
            _ => Err("`clear` has a value that its integer channel cannot hold".into()),
        }
    }

    /// The format of four words that holds the same kind of number.
    pub fn widened(self) -> Self {
        match self.texels() {
            TexelType::Uint => Self::Rgba32Uint,
            TexelType::Sint => Self::Rgba32Sint,
            _ => Self::Rgba32Float,
        }
    }

    /// Whether two of a shader's words would mean nearly the same in it. Floats may differ by a share, which counts as
    /// one of 1 if they are smaller.
    pub fn is_close(self, a: u32, b: u32, tolerance: f32) -> bool {
        let [x, y] = [a, b].map(f32::from_bits).map(|value| match self.parts().2 {
            Unorm | Srgb => value.clamp(0.0, 1.0),
            Snorm => value.clamp(-1.0, 1.0),
            _ => value,
        });
        let is_near = (x - y).abs() <= tolerance * x.abs().max(1.0) && x.is_finite() || x.is_nan() && y.is_nan();
        a == b || self.texels() == TexelType::Float && is_near
    }

    /// The four words that a shader reads of a texel, with sRGB left as it is. Missing channels are 0, or 1 for alpha.
    pub fn decode(self, texel: &[u8]) -> [u32; 4] {
        let (_, widths, number) = self.parts();
        let mut rest = texel.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let [r, g, b, a] = widths.map(|width| {
            let most = u32::MAX.checked_shr(32 - width).filter(|_| width > 0)?;
            let bits = rest as u32 & most;
            let signed = (bits << (32 - width)).cast_signed() >> (32 - width);
            rest >>= width;
            Some(match number {
                Uint => bits,
                Sint => signed.cast_unsigned(),
                Snorm => (signed as f32 / (most / 2) as f32).max(-1.0).to_bits(),
                Float if width == 32 => bits,
                // The narrower floats are halves with no sign and a shorter fraction.
                Float => f16::from_bits((bits << 15u32.saturating_sub(width)) as u16).to_f32().to_bits(),
                _ => (bits as f32 / most as f32).to_bits(),
            })
        });
        let [r, g, b] = if matches!(self, Self::Bgra8Unorm | Self::Bgra8Srgb) { [b, g, r] } else { [r, g, b] }
            .map(Option::unwrap_or_default);
        [r, g, b, a.unwrap_or(if self.texels() == TexelType::Float { 1f32.to_bits() } else { 1 })]
    }

    /// Fractions from 0 to 1 and integers from 0 to 255 fill the range, and the rest are clamped. A depth is grey.
    pub fn show(self, texel: &[u8]) -> [u8; 4] {
        let [r, g, b, a] = self.decode(texel).map(|word| match self.texels() {
            TexelType::Uint => word.min(255) as u8,
            TexelType::Sint => word.cast_signed().clamp(0, 255) as u8,
            _ => (255.0 * f32::from_bits(word)).round() as u8,
        });
        let a = if self.parts().1[3] == 0 { u8::MAX } else { a };
        if self.has_depth() { [r, r, r, a] } else { [r, g, b, a] }
    }
}
