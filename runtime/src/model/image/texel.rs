//! Decodes texels on the CPU, for the interpreter.

use super::{Aspect, Compression, DepthStencil, Format, Number};

impl Format {
    /// The channels of the texel at `[x, y]` of an element, as floats or integers. A missing fourth channel is 1, and
    /// the others are 0, as on a host.
    pub(crate) fn decode(self, element: [u8; 16], [x, y]: [u32; 2]) -> [u32; 4] {
        let bits = u128::from_le_bytes(element);
        match self {
            Self::Channels(widths, number) => {
                let mut first = 0;
                std::array::from_fn(|channel| {
                    let width = u32::from(widths[channel]).min(32);
                    let field = (bits >> first) as u32 & u32::MAX.checked_shr(32 - width).unwrap_or(0);
                    first += width;
                    match (width, channel) {
                        (0, 3) => self.one(),
                        (0, _) => 0,
                        (_, 3) if number == Number::Srgb => channel_value(field, width, Number::Unorm),
                        _ => channel_value(field, width, number),
                    }
                })
            }
            Self::SharedExponent => {
                let scale = 2f32.powi((bits >> 27 & 31) as i32 - 24);
                let [r, g, b] = [0, 9, 18].map(|first| (bits >> first & 511) as f32 * scale);
                [r, g, b, 1.0].map(f32::to_bits)
            }
            Self::Blocks(scheme, number) => block_texel(scheme, number, element, (y % 4 * 4 + x % 4) as usize),
            Self::DepthStencil(packing, aspect) => {
                let (first, width, number) = match (packing, aspect) {
                    (DepthStencil::D24S8, Aspect::Depth) => (0, 24, Number::Unorm),
                    (DepthStencil::D24S8, Aspect::Stencil) => (24, 8, Number::Uint),
                    (DepthStencil::S8D24, Aspect::Depth) => (8, 24, Number::Unorm),
                    (DepthStencil::S8D24, Aspect::Stencil) => (0, 8, Number::Uint),
                    (DepthStencil::D32S8, Aspect::Depth) => (0, 32, Number::Float),
                    (DepthStencil::D32S8, Aspect::Stencil) => (32, 8, Number::Uint),
                };
                Self::Channels([width, 0, 0, 0], number).decode((bits >> first).to_le_bytes(), [x, y])
            }
            Self::Other(_) => [0; 4],
        }
    }

    /// Whether [`Format::decode`] knows it. Of compressed formats it knows the BC ones.
    pub(crate) fn is_decodable(self) -> bool {
        use Compression::{Bc1, Bc2, Bc3, Bc4, Bc5, Bc6, Bc7};
        !matches!(self, Self::Blocks(..) | Self::Other(_))
            || matches!(self, Self::Blocks(Bc1 | Bc2 | Bc3 | Bc4 | Bc5 | Bc6 | Bc7, _))
    }

    /// Whether a depth comparison clamps its reference to the range from 0 to 1.
    pub(crate) fn clamps_references(self) -> bool {
        matches!(
            self,
            Self::Channels(_, Number::Unorm) | Self::DepthStencil(DepthStencil::D24S8 | DepthStencil::S8D24, _)
        )
    }

    pub(crate) fn holds_integers(self) -> bool {
        matches!(self, Self::Channels(_, Number::Uint | Number::Sint) | Self::DepthStencil(_, Aspect::Stencil))
    }

    pub(crate) fn one(self) -> u32 {
        if self.holds_integers() { 1 } else { 1f32.to_bits() }
    }
}

fn channel_value(field: u32, width: u32, number: Number) -> u32 {
    let (ones, signed) = (u32::MAX >> (32 - width), (field << (32 - width)) as i32 >> (32 - width));
    let real = match (number, width) {
        (Number::Uint, _) | (Number::Float | Number::Ufloat, 17..) => return field,
        (Number::Sint, _) => return signed as u32,
        (Number::Unorm, _) => field as f32 / ones as f32,
        (Number::Snorm, _) => (signed as f32 / (ones >> 1) as f32).max(-1.0),
        (Number::Uscaled, _) => field as f32,
        (Number::Sscaled, _) => signed as f32,
        (Number::Float | Number::Ufloat, _) => {
            half::f16::from_bits((field << 15u32.saturating_sub(width)) as u16).into()
        }
        (Number::Srgb, _) => match f64::from(field) / f64::from(ones) {
            low @ ..=0.04045 => (low / 12.92) as f32,
            high => ((high + 0.055) / 1.055).powf(2.4) as f32,
        },
    };
    real.to_bits()
}

fn block_texel(scheme: Compression, number: Number, block: [u8; 16], texel: usize) -> [u32; 4] {
    let mut reals = [0.0; 48];
    let channels = match scheme {
        Compression::Bc4 => 1,
        Compression::Bc5 => 2,
        _ => 3,
    };
    let decode_bytes = match scheme {
        Compression::Bc1 => bcdec_rs::bc1,
        Compression::Bc2 => bcdec_rs::bc2,
        Compression::Bc3 => bcdec_rs::bc3,
        Compression::Bc7 => bcdec_rs::bc7,
        Compression::Bc4 | Compression::Bc5 | Compression::Bc6 => {
            let decode = [bcdec_rs::bc4_float, bcdec_rs::bc5_float, bcdec_rs::bc6h_float][channels - 1];
            decode(&block, &mut reals, 4 * channels, matches!(number, Number::Snorm | Number::Float));
            let mut texel_reals = [0.0, 0.0, 0.0, 1.0];
            texel_reals[..channels].copy_from_slice(&reals[texel * channels..][..channels]);
            return texel_reals.map(f32::to_bits);
        }
        _ => return [0; 4],
    };
    let (mut bytes, mut element) = ([0; 64], [0; 16]);
    decode_bytes(&block, &mut bytes, 16);
    element[..4].copy_from_slice(&bytes[4 * texel..][..4]);
    Format::Channels([8; 4], number).decode(element, [0; 2])
}
