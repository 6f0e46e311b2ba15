//! An fma of singles that is rounded once to a half, where rounding to a single first would end on a tie.

use fastrand::Rng;
use rustc_apfloat::ieee::{Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};
use wavelift::rdna2::Wave;

use crate::harness::Case;

const LANES: u32 = 256;

/// For operands whose exact result has at most 113 bits.
fn rounded_once(operands: [f32; 3]) -> u32 {
    let [a, b, c]: [Quad; 3] = operands.map(|x| Single::from_bits(x.to_bits().into()).convert(&mut false).value);
    let half: Half = a.mul_add(b, c).value.convert(&mut false).value;
    half.to_bits() as u32
}

#[test]
fn a_tie_goes_to_the_side_of_the_exact_sum() {
    let random = &mut Rng::with_seed(1);
    let rows = Vec::from_iter((0..LANES).map(|lane| {
        let (below, sign) = (random.u32(..0x7bff), if random.bool() { 1.0 } else { -1.0 });
        let [low, high] = [below, below + 1].map(|bits| {
            let single: Single = Half::from_bits(bits.into()).convert(&mut false).value;
            f32::from_bits(single.to_bits() as u32)
        });
        let (tie, a, away) = (sign * (low + high) / 2.0, 1.0 + random.f32(), random.bool());
        let (nudge, side) = (if away { sign } else { -sign }, (below + u32::from(away)) | u32::from(sign < 0.0) << 15);
        let operands = match lane % 4 {
            // The product underflows, and then the addend is the least normal number.
            0 => return ([1e-30, nudge * 1e-30, tie], side),
            1 => return ([tie, 1.0, nudge * f32::MIN_POSITIVE], side),
            2 => [a, tie / a, 0.0],
            _ => [a, 0.7 * tie, tie - a * (0.7 * tie)],
        };
        (operands, rounded_once(operands))
    }));
    let text = "v_mul_u32_u24 v1, 12, v0
        buffer_load_dwordx3 v[2:4], v1, s[0:3], 0 offen
        v_mov_b32 v5, 0
        v_fma_mixlo_f16 v5, v2, v3, v4
        v_lshlrev_b32 v1, 2, v0
        buffer_store_dword v5, v1, s[4:7], 0 offen
        s_endpgm";
    for denormals in [12, 15] {
        Case::assembly(Wave::Wave32, format!("s_denorm_mode {denormals}\n{text}"))
            .workgroup([LANES, 1, 1])
            .buffer("operands", rows.iter().flat_map(|row| row.0.map(f32::to_bits)))
            .buffer("out", [0; LANES as usize])
            .expect("out", rows.iter().map(|row| row.1))
            .check();
    }
}

#[test]
fn a_median_of_two_constants_is_a_clamp_that_takes_a_nan_to_the_lesser() {
    let given = [f32::NAN, -0.0, 0.25, 3.0, f32::NEG_INFINITY];
    for operands in ["0, 1.0, v2", "v2, 1.0, 0", "1.0, v2, 0"] {
        let text = format!(
            "v_lshlrev_b32 v1, 2, v0
            buffer_load_dword v2, v1, s[0:3], 0 offen
            v_med3_f32 v2, {operands}
            buffer_store_dword v2, v1, s[0:3], 0 offen
            s_endpgm"
        );
        let case = Case::assembly(Wave::Wave32, text).workgroup([5, 1, 1]).buffer("data", given.map(f32::to_bits));
        case.expect("data", [0.0, 0.0, 0.25, 1.0, 0.0].map(f32::to_bits)).check();
    }
}
