//! Reads a vertex attribute from guest memory and converts it, as a host's vertex input would.

use super::writer::{Term, Writer};
use crate::Op;
use crate::model::stage::AttributeLayout;
use crate::model::{Access, Input, Location, Space, Window};

/// The arguments that say where an attribute or a feedback buffer lies: the two words of its address, and its size.
pub const RANGE_ARGUMENTS: usize = 3;
/// No element lies past this many bytes, so that no offset wraps around.
const MAX_BYTES: u32 = 1 << 31;
pub(super) const MAX_STRIDE: u32 = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float,
}

#[derive(Clone, Copy)]
pub(super) struct Format {
    /// The bits of each channel, from the lowest.
    widths: [u32; 4],
    /// Whether blue comes before red.
    is_swapped: bool,
    number: Number,
}

impl Format {
    /// Vulkan numbers the formats of one layout in a run.
    pub fn numbered(format: u32) -> Option<Self> {
        use Number::*;
        let numbers = [Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
        let even = |bits, channels: usize| std::array::from_fn(|channel| if channel < channels { bits } else { 0 });
        let (widths, is_swapped, number) = match format as usize {
            raw @ 9..=57 => {
                let (channels, is_swapped) =
                    [(1, false), (2, false), (3, false), (3, true), (4, false), (4, true), (4, false)][(raw - 9) / 7];
                // The last of each run is sRGB.
                (even(8, channels), is_swapped, *numbers[..6].get((raw - 9) % 7)?)
            }
            raw @ 58..=69 => ([10, 10, 10, 2], raw < 64, numbers[(raw - 58) % 6]),
            raw @ 70..=97 => (even(16, 1 + (raw - 70) / 7), false, numbers[(raw - 70) % 7]),
            raw @ 98..=109 => (even(32, 1 + (raw - 98) / 3), false, numbers[4 + (raw - 98) % 3]),
            122 => ([11, 11, 10, 0], false, Float),
            _ => return None,
        };
        Some(Self { widths, is_swapped, number })
    }

    /// `bits` has the channel at its top.
    fn convert<'w>(self, bits: Term<'w>, width: u32) -> Term<'w> {
        let (unsigned, signed) = (bits >> (32 - width), bits.op(Op::AShr, 32 - width));
        let share = |bits: u32| ((u32::MAX >> (32 - bits)) as f32).recip().to_bits();
        match self.number {
            Number::Unorm => unsigned.unary(Op::U32ToF32).op(Op::FMul, share(width)),
            Number::Snorm => {
                let least = (1_u32 << (width - 1)) - 1;
                signed.op(Op::SMax, least.wrapping_neg()).unary(Op::I32ToF32).op(Op::FMul, share(width - 1))
            }
            Number::Uscaled => unsigned.unary(Op::U32ToF32),
            Number::Sscaled => signed.unary(Op::I32ToF32),
            Number::Sint => signed,
            // The narrowest floats are halves with no sign and a shorter fraction.
            Number::Float if width < 32 => (unsigned << 15_u32.saturating_sub(width)).unary(Op::F16ToF32),
            Number::Uint | Number::Float => unsigned,
        }
    }
}

/// A place in the range whose [arguments](RANGE_ARGUMENTS) start at `argument`.
pub(super) fn locate<'w>(writer: Writer<'w>, argument: u16, when: Term<'w>, offset: Term<'w>) -> Location {
    let [low, high, size] = [0, 1, 2].map(|word| writer.input(Input::Argument(argument + word)));
    let (extent, descriptor) = (size.at_most(MAX_BYTES).value, [writer.word(0).value; 4]);
    let window = Some(Window { extent, checked: true, formatted: false, constant: false, descriptor });
    Location { when: when.value, base: low.op(Op::Pack, high).value, offset: offset.value, window }
}

/// The indices of a vertex, of its instance and of the draw's first instance.
pub(super) type Indices<'w> = [Term<'w>; 3];

/// One channel of a vertex's attribute, whose [arguments](RANGE_ARGUMENTS) start at `argument`. Bytes past its end
/// read as zeros.
pub(super) fn fetch<'w>(
    writer: Writer<'w>,
    (layout, argument): (&AttributeLayout, u16),
    [vertex, instance, first_instance]: Indices<'w>,
    channel: usize,
) -> Option<Term<'w>> {
    let format = Format::numbered(layout.format)?;
    let place = if format.is_swapped && channel < 3 { 2 - channel } else { channel };
    let (first_bit, width) = (format.widths[..place].iter().sum::<u32>(), format.widths[place]);
    if width == 0 {
        let one = if matches!(format.number, Number::Uint | Number::Sint) { 1 } else { 1_f32.to_bits() };
        return Some(writer.word(if channel == 3 { one } else { 0 }));
    }
    let element = match layout.step_rate {
        None => vertex,
        Some(0) => first_instance,
        Some(rate) => first_instance + (instance - first_instance).divide(rate)[0],
    };
    let unit = if format.widths[0].is_multiple_of(8) { width } else { 32 };
    let offset = element.at_most(MAX_BYTES / layout.stride.max(1) + 1) * layout.stride + first_bit / unit * (unit / 8);
    let at = locate(writer, argument, writer.flag(true), offset);
    let access =
        Access { space: Space::Global, size: unit as u8 / 8, count: 1, scalar: false, coherent: false, aligns: false };
    let loaded = writer.wrap(writer.with(|machine| machine.load(access, at))[0]);
    Some(format.convert(loaded << (32 - first_bit % unit - width), width))
}
