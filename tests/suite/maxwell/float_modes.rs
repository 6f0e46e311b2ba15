//! Default floats against the interpreter, with random roundings, flushes and modifiers. See `crate::floats`.

use std::ops::RangeInclusive;

use super::{EXIT, SCHEDULE, bundled, decode, text};
use crate::alu::host_fuses;
use crate::floats::Format::{self, F16, F32, F64};
use crate::floats::{FIRST_RESULT, LANES, RECORD, assert_agree, records, seeded};
use crate::harness::{Case, pointer};

/// R2 points to the lane's record, whose operands go to R4, R6 and R8.
const PROLOGUE: [u64; 6] = [
    0xf0c8_0000_0217_0000, // S2R R0, SR_TID.X
    0x4c18_8404_0007_0002, // ISCADD R2.CC, R0, c[0x1][0x0], 0x8
    0x4c10_0804_0017_ff03, // IADD.X R3, RZ, c[0x1][0x4]
    0xeed5_2000_0007_0204, // LDG.E.64 R4, [R2]
    0xeed5_2000_0087_0206, // LDG.E.64 R6, [R2+0x8]
    0xeed5_2000_0107_0208, // LDG.E.64 R8, [R2+0x10]
];
/// MOV R11, RZ
const CLEAR: u64 = 0x5c98_0780_0ff7_000b;
/// STG.E.64 [R2], R10
const STORE: u64 = 0xeedd_2000_0007_020a;

/// R10 from R4 and R6; the same with R8, or with PT.
const TWO: u64 = 0x0067_040a;
const THREE: u64 = TWO | 8 << 39;
const TEST: u64 = TWO | 7 << 39;

/// An opcode, its other fixed bits, the bits of its rounding and of its other modifiers, and its result's format.
struct Form(u64, u64, u64, u64, Option<Format>);

fn bits(runs: &[RangeInclusive<u32>]) -> u64 {
    runs.iter().cloned().flatten().map(|bit| 1 << bit).sum()
}

fn forms(format: Format) -> Vec<Form> {
    let (own, rounding) = (Some(format), 3 << 39);
    let mut forms = match format {
        F16 => vec![
            Form(0x5d10, TWO, 0, bits(&[30..=32, 39..=39, 43..=44]), own),
            Form(0x5d08, TWO, 0, bits(&[30..=32, 39..=40, 44..=44]), own),
            Form(0x5d00, THREE, 0, bits(&[30..=32, 37..=38]), own),
            Form(0x5d18, TEST, 0, bits(&[35..=38, 43..=44, 50..=50]), None),
        ],
        F32 => vec![
            Form(0x5c58, TWO, rounding, bits(&[44..=46, 48..=50]), own),
            Form(0x5c68, TWO, rounding, bits(&[44..=45, 48..=48]), own),
            Form(0x5c68, TWO, 0, bits(&[41..=45, 50..=50]), own),
            Form(0x5c60, TEST, 0, bits(&[42..=42, 44..=46, 48..=49]), own),
            Form(0x5800, TEST, 0, bits(&[43..=44, 48..=55]), None),
        ],
        F64 => vec![
            Form(0x5c70, TWO, rounding, bits(&[45..=46, 48..=49]), own),
            Form(0x5c80, TWO, rounding, bits(&[48..=48]), own),
            Form(0x5c50, TEST, 0, bits(&[42..=42, 45..=46, 48..=49]), own),
            Form(0x5900, TEST, 0, bits(&[43..=44, 48..=54]), None),
        ],
    };
    match format {
        F32 if host_fuses() => forms.push(Form(0x5980, THREE, 3 << 51, bits(&[48..=49, 53..=54]), own)),
        F64 if host_fuses() => forms.push(Form(0x5b70, THREE, 3 << 50, bits(&[48..=49]), own)),
        _ => {}
    }
    // F2F to each format, and F2I.
    let conversion = |size: u64| TWO & 0xffff_00ff | (format as u64 + 1) << 10 | size << 8;
    let modifiers = bits(&[44..=45, 49..=49]);
    for to in Format::ALL {
        let integral = if to == format { rounding | 1 << 42 } else { 0 };
        forms.push(Form(0x5ca8, conversion(to as u64 + 1), rounding, modifiers | integral, Some(to)));
    }
    forms.push(Form(0x5cb0, conversion(2), 0, modifiers | rounding | 1 << 12, None));
    forms
}

#[test]
fn roundings_and_flushes_are_obeyed() {
    require!(Vulkan);
    let random = &mut seeded();
    for (batch, format) in [F16, F32, F32, F64].into_iter().enumerate() {
        let (mut code, mut instructions, forms) = (PROLOGUE.to_vec(), Vec::new(), forms(format));
        let count = if format == F64 { 2 * forms.len() } else { RECORD - FIRST_RESULT };
        for (index, &Form(opcode, fixed, rounding, modifiers, result)) in
            (FIRST_RESULT..).zip(forms.iter().cycle().take(count))
        {
            let varied = if random.u8(..3) == 0 { modifiers | rounding } else { modifiers };
            let mut words = std::iter::repeat_with(|| opcode << 48 | fixed | random.u64(..) & varied);
            let word = words.find(|&word| decode(word).is_some()).unwrap();
            code.extend([CLEAR, word, STORE | (8 * index as u64) << 20]);
            instructions.push((text(word), result));
        }
        code.push(EXIT);
        let case = Case::maxwell(&bundled(&code, SCHEDULE))
            .workgroup([LANES, 1, 1])
            .region("records", Case::address(0), records(random, format))
            .region("pointers", 0x1004, pointer(Case::address(0)))
            .key("banks", "{1: pointers}");
        assert_agree(&format!("maxwell-{format:?}-{batch}"), &case, &instructions);
    }
}
