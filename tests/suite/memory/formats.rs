//! Every buffer format, against a model in `f64` that starts from the formats' names.

use super::{DATA, Probe, RAW, UNSET, Wave, describe};
use crate::harness::{Case, descriptor};
use crate::random::Random;

/// The layouts in the order of their codes, from 1. A name lists the channels from the highest bits down.
const LAYOUTS: [(&str, &[Number]); 14] = [
    ("8", FIXED),
    ("16", ALL),
    ("8_8", FIXED),
    ("32", WHOLE),
    ("16_16", ALL),
    ("10_11_11", ALL),
    ("11_11_10", ALL),
    ("10_10_10_2", FIXED),
    ("2_10_10_10", FIXED),
    ("8_8_8_8", FIXED),
    ("32_32", WHOLE),
    ("16_16_16_16", ALL),
    ("32_32_32", WHOLE),
    ("32_32_32_32", WHOLE),
];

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

use Number::*;

const ALL: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
const FIXED: &[Number] = ALL.split_at(6).0;
const WHOLE: &[Number] = ALL.split_at(4).1;

fn formats() -> impl Iterator<Item = (Vec<u32>, Number)> {
    LAYOUTS.into_iter().flat_map(|(name, numbers)| {
        numbers.iter().map(move |&number| (name.rsplit('_').map(|width| width.parse().unwrap()).collect(), number))
    })
}

/// The value of a float with five exponent bits and no sign, where the top exponent is one like any other.
fn small_float(field: u32, fraction_bits: u32) -> f64 {
    let (exponent, fraction) =
        (field >> fraction_bits, f64::from(field % (1 << fraction_bits)) / f64::from(1 << fraction_bits));
    if exponent == 0 { fraction / 16384.0 } else { (1.0 + fraction) * 2f64.powi(exponent as i32 - 15) }
}

/// The least and the greatest integer in a channel.
fn range(number: Number, width: u32) -> (f64, f64) {
    let count = 2f64.powi(width as i32);
    if matches!(number, Snorm | Sscaled | Sint) { (-count / 2.0, count / 2.0 - 1.0) } else { (0.0, count - 1.0) }
}

fn loaded(number: Number, width: u32, field: u32) -> u32 {
    let (least, greatest) = range(number, width);
    let integer = if f64::from(field) > greatest { f64::from(field) + 2.0 * least } else { f64::from(field) };
    match number {
        _ if width == 32 => field,
        Uint | Sint => integer as i32 as u32,
        Uscaled | Sscaled => (integer as f32).to_bits(),
        Unorm | Snorm => ((integer / greatest).max(-1.0) as f32).to_bits(),
        Float => {
            let (sign, magnitude, fraction_bits) = (field >> 15 << 31, field & 0x7fff, (width - 5).min(10));
            let special =
                magnitude.checked_sub(31 << fraction_bits).map(|payload| 0x7f80_0000 | payload << (23 - fraction_bits));
            sign | special.unwrap_or((small_float(magnitude, fraction_bits) as f32).to_bits())
        }
    }
}

fn stored(number: Number, width: u32, register: u32) -> u32 {
    let ((least, greatest), real) = (range(number, width), f32::from_bits(register));
    let integer = match number {
        _ if width == 32 => return register,
        Uint => f64::from(register),
        Sint => f64::from(register as i32),
        Unorm | Snorm | Uscaled | Sscaled => (f64::from(real.clamp(-1.0, 1.0)) * greatest).round(),
        Float if width < 16 && real.is_sign_negative() => 0.0,
        Float => {
            let fraction_bits = (width - 5).min(10);
            let infinity = 31 << fraction_bits;
            let below = (0..infinity).rfind(|&field| small_float(field, fraction_bits) <= f64::from(real.abs()));
            f64::from(register >> 31 << 15 | if real.is_infinite() { infinity } else { below.unwrap() })
        }
    };
    integer.clamp(least, greatest) as i32 as u32 & ((1 << width) - 1)
}

const LANES: u32 = 32;

/// Workgroup `n` moves one element for each lane from s[0:3] to s[4:7], with the format `n + 1`.
fn across_formats(load: &str, store: &str, from: Vec<u32>, to: Vec<u32>) {
    let text = format!(
        "s_add_u32 s9, s8, 1
        s_lshl_b32 s9, s9, 12
        s_or_b32 s3, s9, {RAW} | 0xfac
        s_mov_b32 s7, s3
        v_lshl_add_u32 v1, s8, 5, v0
        v_lshlrev_b32 v1, 4, v1
        {load} v[4:7], v1, s[0:3], 0 offen
        {store} v[4:7], v1, s[4:7], 0 offen
        s_endpgm"
    );
    let case = Case::assembly(Wave::Wave32, text).groups([77, 1, 1]).key("float", "strict");
    case.buffer("from", from).buffer("to", vec![UNSET; to.len()]).expect("to", to).check();
}

#[test]
fn every_format_loads() {
    let random = Random::new(1);
    let (mut from, mut to) = (Vec::new(), Vec::new());
    for (widths, number) in formats() {
        for lane in 0..LANES {
            let edges = [0, !0, 0x8080_8080, 0x8000_8000, 0x7fff_7fff, 0x7c00_0001, 0xa008_0200];
            let words = [(); 4].map(|()| edges.get(lane as usize).copied().unwrap_or_else(|| random.word()));
            let mut element = words.iter().rev().fold(0, |bits, &word| bits << 32 | u128::from(word));
            from.extend(words);
            let channels = widths.iter().map(|&width| {
                let field = element % (1 << width);
                element >>= width;
                loaded(number, width, field as u32)
            });
            to.extend(channels.collect::<Vec<_>>().into_iter().cycle().take(4));
        }
    }
    across_formats("buffer_load_format_xyzw", "buffer_store_dwordx4", from, to);
}

#[test]
fn every_format_stores() {
    let random = Random::new(2);
    let edges =
        [0.0, -0.0, 0.3, 0.5, -0.5, 1.0, -1.0, 2.5, 65519.0, 65520.0, 1e9, -1e9, 3e-8, 1.000_488_3, f32::INFINITY];
    let (mut from, mut to) = (Vec::new(), Vec::new());
    for (widths, number) in formats() {
        for _ in 0..LANES {
            let registers = [(); 4].map(|()| match number {
                Uint | Sint => (random.word() as i32 >> random.below(32)) as u32,
                _ if random.one_in(3) => random.pick(&edges).to_bits(),
                _ => random.word() & 0x807f_ffff | (110 + random.below(if number == Float { 34 } else { 24 })) << 23,
            });
            let untouched = (0..4).fold(0, |bits, _| bits << 32 | u128::from(UNSET));
            let kept = untouched.checked_shr(widths.iter().sum()).unwrap_or(0);
            let sources = if widths.len() == 2 { [registers[0], registers[3], 0, 0] } else { registers };
            let channels = widths.iter().zip(sources).rev();
            let element = channels
                .fold(kept, |bits, (&width, register)| bits << width | u128::from(stored(number, width, register)));
            from.extend(registers);
            to.extend([0, 32, 64, 96].map(|shift| (element >> shift) as u32));
        }
    }
    across_formats("buffer_load_dwordx4", "buffer_store_format_xyzw", from, to);
}

#[test]
fn every_normalised_value_is_correctly_rounded_with_fast_floats() {
    for (name, number, width) in [
        ("16_UNORM", Unorm, 16),
        ("16_SNORM", Snorm, 16),
        ("10_11_11_UNORM", Unorm, 11),
        ("10_11_11_SNORM", Snorm, 11),
        ("2_10_10_10_UNORM", Unorm, 10),
        ("2_10_10_10_SNORM", Snorm, 10),
        ("8_8_UNORM", Unorm, 8),
        ("8_SNORM", Snorm, 8),
    ] {
        let text = format!(
            "v_lshl_add_u32 v1, s4, 6, v0
            v_lshlrev_b32 v1, 2, v1
            tbuffer_load_format_x v2, v1, s[0:3], 0 format:[BUF_FMT_{name}] offen
            buffer_store_dword v2, v1, s[0:3], 0 offen
            s_endpgm"
        );
        Case::assembly(Wave::Wave64, text)
            .groups([1 << (width - 6), 1, 1])
            .user_data(descriptor(DATA, 4 << width))
            .region("data", DATA, 0..1 << width)
            .expect("data", (0..1 << width).map(|field| loaded(number, width, field)))
            .check();
    }
}

#[test]
fn a_normalised_store_rounds_the_exact_product() {
    for (name, number, width) in [("16_UNORM", Unorm, 16), ("16_SNORM", Snorm, 16), ("8_UNORM", Unorm, 8)] {
        // The floats on both sides of a half, whose product in f32 is often the half itself.
        let (random, greatest) = (Random::new(3), range(number, width).1);
        let halves = (0..128).map(|_| ((f64::from(random.below(greatest as u32)) + 0.5) / greatest) as f32);
        let reals: Vec<u32> =
            halves.flat_map(|half| [half.next_down(), half, half.next_up(), -half]).map(f32::to_bits).collect();
        let text = format!(
            "v_lshl_add_u32 v1, s8, 6, v0
            v_lshlrev_b32 v1, 2, v1
            buffer_load_dword v2, v1, s[0:3], 0 offen
            tbuffer_store_format_x v2, v1, s[4:7], 0 format:[BUF_FMT_{name}] offen
            s_endpgm"
        );
        Case::assembly(Wave::Wave64, text)
            .groups([8, 1, 1])
            .buffer("from", reals.clone())
            .buffer("to", vec![0; reals.len()])
            .expect("to", reals.iter().map(|&real| stored(number, width, real)))
            .check();
    }
}

/// DST_SEL, from a word such as `zyx1`.
fn selecting(channels: &str) -> u32 {
    channels.chars().rev().fold(0, |bits, channel| bits << 3 | "01..xyzw".find(channel).unwrap() as u32)
}

#[test]
fn a_store_undoes_the_order_of_a_load_and_fills_with_zeros() {
    Probe {
        code:
            "buffer_load_format_xyzw v[8:11], off, s[0:3], 0; buffer_store_format_xyzw v[8:11], off, s[0:3], 0 offset:4;
               buffer_store_format_x v8, off, s[0:3], 0 offset:8",
        descriptor: describe(0, 12, RAW | 60 << 12 | selecting("yzwx")),
        data: vec![0x0403_0201, UNSET, UNSET],
        stored: Some(vec![0x0403_0201, 0x0403_0201, 0x0000_0200]),
        rows: vec![vec![2, 3, 4, 1]],
        ..Probe::default()
    }
    .check();
}

#[test]
fn channels_that_a_format_lacks_repeat_unless_the_instruction_names_the_format() {
    for (format, order, row) in
        [(20, "wzy0", [100, 100, 100, 0]), (62, "wz1x", [101, 100, 1, 100]), (72, "wzy1", [100, 102, 101, 1])]
    {
        Probe {
            code: "buffer_load_format_xyzw v[8:11], off, s[0:3], 0;
                   tbuffer_load_format_xyzw v[12:15], off, s[0:3], 0 format:[BUF_FMT_32_32_UINT]",
            descriptor: describe(0, 16, RAW | format << 12 | selecting(order)),
            rows: vec![[row, [100, 101, 0, 0]].concat()],
            ..Probe::default()
        }
        .check();
    }
}

#[test]
fn a_pair_is_stored_from_x_and_w_if_four_channels_are_selected() {
    for (order, pair) in [("xy01", 0x0201), ("yx01", 0x0102), ("xyzw", 0x0401), ("xxxy", 0x0401), ("yyyx", 0x0104)] {
        Probe {
            code: "v_mov_b32 v8, 1; v_mov_b32 v9, 2; v_mov_b32 v10, 3; v_mov_b32 v11, 4;
                   buffer_store_format_xyzw v[8:11], off, s[0:3], 0;
                   tbuffer_store_format_xyzw v[8:11], off, s[0:3], 0 format:[BUF_FMT_8_8_UINT] offset:2",
            descriptor: describe(0, 4, RAW | 18 << 12 | selecting(order)),
            stored: Probe::changed([(0, 0x0201 << 16 | pair)]),
            ..Probe::default()
        }
        .check();
    }
}

#[test]
fn an_element_is_out_of_range_as_a_whole_but_still_selects_one() {
    Probe {
        code: "buffer_load_format_xyz v[8:10], off, s[0:3], 0 offset:4; buffer_load_format_xyz v[11:13], off, s[0:3], 0 offset:8;
               buffer_store_format_xy v[8:9], off, s[0:3], 0 offset:8",
        descriptor: describe(0, 12, RAW | 64 << 12 | selecting("xy10")),
        rows: vec![vec![101, 102, 0x3f80_0000, 0, 0, 0x3f80_0000]],
        ..Probe::default()
    }
    .check();
}

#[test]
fn d16_formats_move_packed_halves() {
    // The bytes 0, 255 and 51 are 0, 1 and 0.2. The float is 1 + 2^-10 + 0.75 * 2^-10, and is truncated.
    Probe {
        code: "v_mov_b32 v9, 0xdeadbeef; v_mov_b32 v10, v9; v_mov_b32 v12, v9;
               buffer_load_format_d16_xyz v[8:9], off, s[0:3], 0; buffer_load_format_d16_hi_x v10, off, s[0:3], 0 offset:8;
               tbuffer_load_format_d16_xy v11, off, s[0:3], 0 format:[BUF_FMT_8_8_SINT];
               tbuffer_load_format_d16_x v12, off, s[0:3], 0 format:[BUF_FMT_32_FLOAT] offset:4;
               buffer_store_format_d16_xyz v[8:9], off, s[0:3], 0 offset:12;
               tbuffer_store_format_d16_xy v11, off, s[0:3], 0 format:[BUF_FMT_32_32_SINT] offset:16;
               buffer_store_format_d16_hi_x v8, off, s[0:3], 0 offset:24",
        descriptor: describe(0, 28, RAW | 56 << 12 | selecting("xyzw")),
        data: vec![0x7733_ff00, 0x3f80_3800, 0xff, UNSET, UNSET, UNSET, UNSET],
        stored: Some(vec![0x7733_ff00, 0x3f80_3800, 0xff, 0x0033_ff00, 0, !0, 0xff]),
        rows: vec![vec![0x3c00_0000, 0xdead_3266, 0x3c00_beef, 0xffff_0000, 0xdead_3c01]],
        ..Probe::default()
    }
    .check();
}

#[test]
fn a_nan_is_stored_as_zero_unless_the_format_has_one() {
    Probe {
        code: "v_mov_b32 v8, 0xffc00000; v_mov_b32 v9, v8; v_mov_b32 v10, v8;
               tbuffer_store_format_xy v[8:9], off, s[0:3], 0 format:[BUF_FMT_16_16_SNORM];
               tbuffer_store_format_xy v[8:9], off, s[0:3], 0 format:[BUF_FMT_16_16_FLOAT] offset:4;
               tbuffer_store_format_xyz v[8:10], off, s[0:3], 0 format:[BUF_FMT_10_11_11_FLOAT] offset:8",
        stored: Probe::changed([(0, 0), (1, 0xfe00_fe00), (2, 0x3f0 << 22 | 0x7e0 << 11 | 0x7e0)]),
        ..Probe::default()
    }
    .check();
}

#[test]
fn a_format_that_only_images_have_is_not_guessed_at() {
    let descriptor = describe(0, 16, RAW | 100 << 12);
    let probe =
        Probe { code: "buffer_load_format_x v8, off, s[0:3], 0", descriptor, rows: vec![vec![0]], ..Probe::default() };
    probe.case("").check_fails(&["buffer_load_format_x"]);
}
