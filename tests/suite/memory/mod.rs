//! RDNA2's memory instructions, against expectations that follow from the instruction set guide's formulas.

mod addressing;
mod confinement;
mod formats;
mod ordered;
mod ordering;
mod polls;
mod records;
mod shared_walks;
mod spaces;

use wavelift::rdna2::Wave;

use crate::harness::{Case, pointer};

/// Where `data` lies.
const DATA: u64 = 0x12_3456_7000;
/// What outputs hold until they are written.
const UNSET: u32 = 0xdead_beef;

const RAW: u32 = 3 << 28;
const FORMAT: u32 = 0x7f << 12;
const ADD_TID: u32 = 1 << 23;
const SWIZZLED: u32 = 0x8000;

/// A V# of `data`, of 32-bit floats unless `control` has a format. `layout` is the high half of word 1, with the stride.
fn describe(layout: u32, records: u32, control: u32) -> [u32; 4] {
    let format = if control & FORMAT == 0 { 22 << 12 } else { 0 };
    [DATA as u32, (DATA >> 32) as u32 | layout << 16, records, control | format | 1 << 24]
}

/// A few lanes that run `code` with a V# in s[0:3] and the address of `data` in s[4:5], and then report from v8 up.
#[derive(Clone)]
struct Probe<'a> {
    wave: Wave,
    code: &'a str,
    descriptor: [u32; 4],
    data: Vec<u32>,
    /// What `data` must become, if it changes.
    stored: Option<Vec<u32>>,
    /// What each lane must report.
    rows: Vec<Vec<u32>>,
    keys: &'a [(&'a str, &'a str)],
}

impl Default for Probe<'_> {
    /// One lane, and data whose word `n` is `100 + n`.
    fn default() -> Self {
        let (descriptor, data) = (describe(0, 1024, RAW), (100..356).collect());
        Self { wave: Wave::Wave32, code: "", descriptor, data, stored: None, rows: vec![vec![]], keys: &[] }
    }
}

impl Probe<'_> {
    fn case(&self, before: &str) -> Case {
        let columns = self.rows[0].len();
        let mut text = format!("{before}\n{}\nv_mul_u32_u24 v1, {}, v0\n", self.code.replace(';', "\n"), 4 * columns);
        for column in 0..columns {
            text += &format!("global_store_dword v1, v{}, s[6:7] offset:{}\n", 8 + column, 4 * column);
        }
        let case = Case::assembly(self.wave, text + "s_endpgm")
            .workgroup([self.rows.len() as u32, 1, 1])
            .user_data(self.descriptor)
            .user_data(pointer(DATA))
            .region("data", DATA, self.data.clone())
            .pointer("out", vec![UNSET; self.rows.len() * columns + 1])
            .expect("out", self.rows.concat().into_iter().chain([UNSET]))
            .expect("data", self.stored.clone().unwrap_or_else(|| self.data.clone()));
        self.keys.iter().fold(case, |case, (key, value)| case.key(key, value))
    }

    /// Runs once as it is, and once with the V# hidden from the dispatch: s8, the group id, is a 0 that only the shader sees.
    #[track_caller]
    fn check(&self) {
        self.case("").check();
        if self.code.contains("s[0:3]") {
            let hide: String = (0..4).map(|word| format!("s_xor_b32 s{word}, s{word}, s8\n")).collect();
            self.case(&hide).check_vulkan();
        }
    }

    /// The default data with some words changed.
    fn changed(words: impl IntoIterator<Item = (u32, u32)>) -> Option<Vec<u32>> {
        let mut data = Self::default().data;
        words.into_iter().for_each(|(index, word)| data[index as usize] = word);
        Some(data)
    }
}

fn each_lane<const N: usize>(lanes: u32, row: impl Fn(u32) -> [u32; N]) -> Vec<Vec<u32>> {
    (0..lanes).map(|lane| row(lane).into()).collect()
}
