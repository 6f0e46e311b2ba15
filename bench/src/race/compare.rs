//! Compares what a translation left with what its source left.

use wavelift::image::Number;

use super::format::{Format, float_value};

/// How far floats may differ: this share of the source's, or of 1 if that is smaller.
const TOLERANCE: f32 = 2e-3;
/// Where floats decide, a test that is close may go either way, and so a few values may differ by more.
const OUTLIERS: f64 = 1.0 / 500.0;

/// A buffer, an image or a target, after a run.
pub struct Output {
    pub name: String,
    pub format: Format,
    pub is_exact: bool,
    pub tolerance: f32,
    pub bytes: Vec<u8>,
    /// How many of its texels the run changed.
    pub changed: usize,
    /// The texels in a row, if it is a target.
    pub width: Option<usize>,
}

fn is_close(number: Number, tolerance: f32, width: u32, expected: u32, found: u32) -> bool {
    let [a, b] = [expected, found].map(|bits| if number == Number::Float { float_value(bits, width) } else { 0.0 });
    match number {
        _ if expected == found => true,
        Number::Uint | Number::Sint => false,
        // Small integers that share a buffer with floats look like denormals.
        Number::Float if a.is_subnormal() || b.is_subnormal() => false,
        Number::Float if !a.is_finite() => a.is_nan() && b.is_nan(),
        Number::Float => (a - b).abs() <= tolerance * a.abs().max(1.0) || (width < 32 && expected.abs_diff(found) == 1),
        Number::Snorm => {
            (expected.wrapping_sub(found) << (32 - width)).cast_signed().unsigned_abs() >> (32 - width) == 1
        }
        _ => expected.abs_diff(found) == 1,
    }
}

/// Whether a float or a fraction is no further from the expected one than another right one is.
fn is_as_near(number: Number, width: u32, expected: u32, others: [u32; 2]) -> bool {
    let value = |bits: u32| if number == Number::Float { float_value(bits, width) } else { bits as f32 };
    let [right, found] = others.map(|bits| (value(bits) - value(expected)).abs());
    matches!(number, Number::Float | Number::Unorm | Number::Srgb) && found <= right
}

impl Output {
    /// `before` repeats, if it is shorter.
    pub fn new(name: String, (format, is_exact): (Format, bool), before: &[u8], bytes: Vec<u8>) -> Self {
        let pairs = bytes.chunks(format.bytes()).zip(before.chunks(format.bytes()).cycle());
        let changed = if bytes == before { 0 } else { pairs.filter(|(now, then)| now != then).count() };
        Self { name, format, is_exact, tolerance: TOLERANCE, bytes, changed, width: None }
    }

    fn show(&self, texel: &[u8]) -> String {
        let show = |(width, bits)| match self.format.number {
            Number::Float => format!("{:?}", float_value(bits, width)),
            _ => format!("{bits:#x}"),
        };
        Vec::from_iter(self.format.unpack(texel).map(show)).join(" ")
    }

    /// Says where `found` differs from this by more than the `others` do.
    fn difference(&self, others: &[&Self], found: &Self, outliers: Option<f64>) -> Option<String> {
        if self.bytes == found.bytes {
            return None;
        }
        let format = self.format;
        let agree = |index: usize, a: &[u8], b: &[u8]| {
            let is_near = |(channel, ((width, a), (_, b)))| {
                let mut ends = others.iter().filter_map(|other| {
                    format.unpack(&other.bytes[index * format.bytes()..][..format.bytes()]).nth(channel)
                });
                is_close(format.number, self.tolerance, width, a, b)
                    || ends.any(|(_, end)| is_as_near(format.number, width, a, [end, b]))
            };
            a == b || !self.is_exact && format.unpack(a).zip(format.unpack(b)).enumerate().all(is_near)
        };
        let texels = self.bytes.chunks(format.bytes()).zip(found.bytes.chunks(format.bytes()));
        let mut wrong = texels.enumerate().filter(|&(index, (a, b))| !agree(index, a, b));
        let ((index, (expected, found)), count) = (wrong.next()?, 1 + wrong.count());
        let allowed = self.changed as f64 * outliers.unwrap_or(if self.is_exact { 0.0 } else { OUTLIERS });
        let (name, changed, expected, found) = (&self.name, self.changed, self.show(expected), self.show(found));
        (count as f64 > allowed).then(|| {
            format!("{name} differs in {count} values, of {changed} written: number {index} is {found}, not {expected}")
        })
    }
}

/// Fails with each output that differs, or if the source changed none. `others` are further results that are right.
pub fn check(
    expected: &[Output],
    others: &[Vec<Output>],
    found: &[Output],
    outliers: Option<f64>,
) -> Result<(), String> {
    if expected.iter().all(|output| output.changed == 0) {
        return Err("the source changes nothing that is compared, so the comparison proves nothing".into());
    }
    let wrong = Vec::from_iter(expected.iter().zip(found).enumerate().filter_map(|(index, (expected, found))| {
        expected.difference(&Vec::from_iter(others.iter().map(|outputs| &outputs[index])), found, outliers)
    }));
    if wrong.is_empty() { Ok(()) } else { Err(wrong.join("\n")) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timing::bytes;

    fn agree(format: &str, expected: &[u32], found: &[u32]) -> bool {
        let format = Format::try_from(format.to_string()).unwrap();
        let output = |words| [Output::new(String::new(), (format, false), &[0; 4], bytes(words))];
        check(&output(expected), &[], &output(found), None).is_ok()
    }

    #[test]
    fn values_may_differ_by_one_step_or_by_rounding_and_no_more() {
        let [one, near, far] = [1.0, 1.001, 1.003].map(f32::to_bits);
        assert!(agree("r32f", &[one], &[near]) && !agree("r32f", &[one], &[far]));
        assert!(!agree("r32f", &[one], &[f32::NAN.to_bits()]) && !agree("r32f", &[7], &[8]));
        assert!(agree("rgba8", &[0x6400], &[0x6500]) && !agree("rgba8", &[0x6400], &[0x6600]));
        assert!(agree("rgba8_snorm", &[0xff], &[0]) && !agree("rgba8_snorm", &[0xfe], &[0]));
        assert!(!agree("r32ui", &[7], &[8]));
    }

    #[test]
    fn outliers_count_against_what_was_written() {
        let [many, few] = [1000, 10].map(|written| Vec::from_iter((0..1000).map(|i| u32::from(i < written) * 0x40)));
        let spoilt = |words: &[u32]| [&[0x80], &words[1..]].concat();
        assert!(agree("rgba8", &many, &spoilt(&many)) && !agree("rgba8", &few, &spoilt(&few)));
    }

    #[test]
    fn a_value_may_differ_as_much_as_another_right_one() {
        let output =
            |value: f32| vec![Output::new(String::new(), (Format::FLOAT, false), &[0; 4], bytes(&[value.to_bits()]))];
        let agrees = |found| check(&output(0.5), &[output(0.6)], &output(found), None).is_ok();
        assert_eq!([0.35, 0.55, 0.65].map(agrees), [false, true, false]);
    }

    #[test]
    fn two_blank_results_prove_nothing() {
        assert!(!agree("rgba8", &[0], &[0]));
    }
}
