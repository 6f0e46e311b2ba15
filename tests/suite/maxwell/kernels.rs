//! The PTX kernels of `tests/kernels/maxwell`, built by ptxas, against models of what the PTX manual says.

use std::fs;
use std::path::Path;

use super::{float_models, inputs, integer_models, thread_models};
use crate::harness::{Case, at_subgroup_sizes};

pub const THREADS: usize = 96;
const GROUPS: usize = 8;
const OUTPUTS: usize = 40;
/// The words of `out` for each thread.
const SLOT: usize = 64;

/// The words that a thread writes, from its index and its workgroup's inputs. Those left out are zeros.
type Model = fn(usize, &[[u32; 4]]) -> Vec<u32>;

/// Values of several types as a list of words, low words first.
macro_rules! words {
    ($($value:expr),* $(,)?) => { [$(crate::maxwell::kernels::Words::words($value)),*].concat() };
}
pub(super) use words;

pub trait Words {
    fn words(self) -> Vec<u32>;
}

macro_rules! impl_words {
    ($($ty:ty),*) => {$(
        impl Words for $ty {
            fn words(self) -> Vec<u32> {
                (0..size_of::<Self>().div_ceil(4)).map(|index| (self as i128 >> (32 * index)) as u32).collect()
            }
        }
    )*};
}
impl_words!(bool, u8, i8, u16, i16, u32, i32, u64, i64, u128);

pub fn pair(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// What PTX's `set` gives.
pub fn mask(holds: bool) -> u32 {
    if holds { u32::MAX } else { 0 }
}

pub const NAMES: [&str; 10] =
    ["carries", "bits", "video", "rounding", "conversions", "halves", "widths", "atomics", "warps", "flow"];

/// A kernel's file inside `frame.ptx`.
pub fn source(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels/maxwell");
    let read = |name: &str| fs::read_to_string(folder.join(format!("{name}.ptx"))).unwrap().replace('\r', "");
    let zero = |index| format!("mov.b32 %o{index}, 0;\n");
    let store = |index: usize| {
        let four = [0, 1, 2, 3].map(|part| format!("%o{}", index + part)).join(", ");
        format!("st.global.v4.b32 [%own+{}], {{{four}}};\n", 4 * index)
    };
    let own = read(name);
    let (declarations, body) = own.split_once("// body\n").unwrap();
    read("frame")
        .replace("// declarations\n", declarations)
        .replace("// zeros\n", &(0..OUTPUTS).map(zero).collect::<String>())
        .replace("// body\n", body)
        .replace("// stores\n", &(0..OUTPUTS).step_by(4).map(store).collect::<String>())
}

fn case(name: &str, model: Model) -> Case {
    let given = inputs(4 * THREADS * GROUPS);
    let results =
        given.as_chunks().0.chunks(THREADS).flat_map(|group| {
            (0..THREADS).flat_map(|thread| model(thread, group).into_iter().chain([0; SLOT]).take(SLOT))
        });
    Case::ptx(source(name))
        .workgroup([THREADS as u32, 1, 1])
        .groups([GROUPS as u32, 1, 1])
        .pointer("in", given.clone())
        .pointer("out", vec![0; SLOT * THREADS * GROUPS])
        .expect("out", results)
}

macro_rules! kernels {
    ($($float:ident: $module:ident::$name:ident,)*) => {$(
        #[test]
        fn $name() {
            let case = || case(stringify!($name), $module::$name).key("float", stringify!($float));
            at_subgroup_sizes(&[8], || drop(case().check()));
        }
    )*};
}

kernels! {
    fast: integer_models::carries,
    fast: integer_models::bits,
    fast: integer_models::video,
    strict: float_models::rounding,
    strict: float_models::conversions,
    strict: float_models::halves,
    fast: thread_models::widths,
    fast: thread_models::atomics,
    fast: thread_models::flow,
}

#[test]
fn warps() {
    at_subgroup_sizes(&[4, 8, 16], || drop(case("warps", thread_models::warps).check()));
}

/// ptxas makes one `I2I` of each pair.
#[test]
fn the_least_half_is_its_own_negation_before_it_is_widened() {
    let source = "
        .version 7.0\n.target sm_53\n.address_size 64
        .visible .entry widen(.param .u64 out) {
            .reg .b16 %given, %half; .reg .b32 %word; .reg .u64 %out;
            ld.param.u64 %out, [out];
            ld.volatile.global.u16 %given, [%out];
            abs.s16 %half, %given; cvt.s32.s16 %word, %half; st.global.u32 [%out+4], %word;
            ld.volatile.global.u16 %given, [%out];
            neg.s16 %half, %given; cvt.s32.s16 %word, %half; st.global.u32 [%out+8], %word;
            ld.volatile.global.u16 %given, [%out];
            abs.s16 %half, %given; cvt.u32.u16 %word, %half; st.global.u32 [%out+12], %word;
            ret;
        }";
    let case = Case::ptx(source).workgroup([1, 1, 1]).pointer("out", [0x8000, 0, 0, 0]);
    case.expect("out", [0x8000, 0xffff_8000, 0xffff_8000, 0x8000]).check();
}
