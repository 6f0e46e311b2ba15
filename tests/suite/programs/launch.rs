//! The launch that all random programs share: their memory, registers, prologue and epilogue.
//!
//! No program has a race. `input`, `next`, `far` and `table` are only read. A lane writes its own row of `rows`, `spare`,
//! `out`, LDS, GDS and scratch, and its own word of `mail`, which others read in lockstep or between barriers. Each cell
//! of `tally` takes one commutative atomic.
//!
//! | registers | hold |
//! | --- | --- |
//! | v0, v1 | the lane's index in its workgroup and in the dispatch |
//! | v2, v3 | the offset of its row in memory and in LDS |
//! | v4..v11, s20..s25, s36..s39 | the data: eight vectors, six scalars and two masks |
//! | v12..v23, s26..s35 | temporaries, dead between nodes |
//! | v24.., s40..s83 | a counter and three masks for each level of nesting |
//! | v[40:41], s[100:103] | a pointer and a descriptor that the program may change, always to what it may read |
//! | v42, s88..s93 | saved links |
//! | v43 | spilled scalars |
//! | s[0:3], s[4:7], s[84:87], s[96:99] | descriptors of `input`, `rows` or `twin`, `out` and scratch |
//! | s[8:9], s[10:11], s[12:13], s[14:15] | pointers to `table`, `rows`, `input` and `far` |
//! | s16, s17, s18 | two arguments, and the workgroup's index |

use super::tree::{Need, Node};
use crate::random::Random;

/// The bytes in a lane's row.
pub const ROW: u32 = 32;
/// The bytes in each of `input`, `next` and `far`.
pub const INPUT_BYTES: u32 = 0x3c00;

/// Where `table` holds eight descriptors of memory to read.
pub const READABLE_DESCRIPTORS: u32 = 0;
/// Where it holds eight pointers to such memory.
pub const POINTERS: u32 = 0x80;
/// Where it holds eight pointers to its own `POINTERS`.
pub const LINKS: u32 = 0xc0;
/// Where it holds four descriptors of `spare`, whose records are rows. They are all swizzled alike.
pub const SPARE_DESCRIPTORS: u32 = 0x100;
/// Where it holds pointers to `mail`, `tally` and `twin`.
pub const MAIL: u32 = 0x140;
pub const TALLY: u32 = 0x148;
pub const TWIN: u32 = 0x150;

/// After its row, a lane's LDS holds a spilled pointer, a word for its wave and a word for its workgroup.
pub const LDS_SPILL: u32 = ROW;
pub const LDS_WAVE_MAIL: u32 = ROW + 8;
pub const LDS_GROUP_MAIL: u32 = ROW + 12;
pub const LDS_ROW: u32 = ROW + 16;
/// The bytes of 8-byte cells for atomics, in `tally` and after the rows of LDS.
pub const TALLY_BYTES: u32 = 0x100;
pub const SCRATCH_BYTES: u32 = ROW + 8;

pub struct Region {
    pub name: &'static str,
    pub address: u64,
    pub words: Vec<u32>,
}

pub struct Launch {
    pub wave: u32,
    pub workgroup: [u32; 3],
    pub groups: u32,
    pub user_data: Vec<u32>,
    pub regions: Vec<Region>,
    /// Whether `spare` is swizzled. An access to it that is wider than a word then reaches into the next lanes' rows.
    pub is_swizzled: bool,
}

fn split(address: u64) -> [u32; 2] {
    [address as u32, (address >> 32) as u32]
}

/// A V#. `layout` is the high half of word 1.
fn descriptor(address: u64, layout: u32, records: u32, control: u32) -> [u32; 4] {
    [address as u32, (address >> 32) as u32 | layout << 16, records, control | 1 << 24]
}

const RAW: u32 = 0x3001_6fac;
const SWIZZLED: u32 = 0x8000;

/// A format, and an order of channels that is often the plain one.
fn any_format(random: &Random) -> u32 {
    let selectors = (0..4).map(|i| random.pick(&[0, 1, 4, 5, 6, 7]) << (3 * i)).sum();
    (1 + random.below(77)) << 12 | random.pick(&[0xfac, selectors])
}

/// A descriptor that stays in `INPUT_BYTES` for any index below 32 and any offset below 128.
fn readable_descriptor(random: &Random, base: u64) -> [u32; 4] {
    let bounds = random.below(4);
    let layout = random.pick(&[0, 4, 12, 16, 48]) | if random.one_in(4) { SWIZZLED } else { 0 };
    let records = if random.one_in(8) { 0 } else { random.below(if bounds == 3 { 1024 } else { 48 }) };
    let control = any_format(random) | random.below(4) << 21 | u32::from(random.one_in(6)) << 23 | bounds << 28;
    if random.one_in(12) {
        [0; 4]
    } else {
        descriptor(base + 4 * u64::from(random.below(16)), layout, records, control)
    }
}

impl Launch {
    /// If `aliased`, the descriptor in s[4:7] opens `rows`, as the pointer in s[10:11] does. Otherwise it opens `twin`.
    /// With `only_lanes`, there is one workgroup of that many.
    pub fn new(random: &Random, aliased: bool, only_lanes: Option<u32>) -> Self {
        let wave = random.pick(&[32, 64]);
        let workgroup = random.pick(&[
            [wave, 1, 1],
            [64, 1, 1],
            [128, 1, 1],
            [8, 8, 1],
            [16, 4, 2],
            [wave + 1, 1, 1],
            [10, 7, 1],
            [1 + random.below(150), 1, 1],
        ]);
        let (workgroup, groups) = only_lanes.map_or((workgroup, 1 + random.below(3)), |lanes| ([lanes, 1, 1], 1));
        let lanes = workgroup.iter().product::<u32>() * groups;

        // Bases are only multiples of 4. `input` may straddle a 4 GiB boundary, and `next` follows it at once.
        let skew = || 4 * u64::from(random.below(64));
        let input = random.pick(&[0x1_0000_0000, 0x1_ffff_f000]) + skew();
        let next = input + u64::from(INPUT_BYTES);
        let far = 0x7f12_3456_0000 + skew();
        let [table, rows, twin, spare, out, mail, tally] =
            [3, 4, 5, 6, 7, 9, 10].map(|high: u64| (high << 32) + 2 * skew());

        let readable = || random.pick(&[input, next, far]);
        let mut contents: Vec<u32> = (0..8).flat_map(|_| readable_descriptor(random, readable())).collect();
        contents.extend((0..7).flat_map(|_| split(readable() + 0x100 + 4 * u64::from(random.below(1024)))));
        contents.extend(split(next - 8));
        contents.extend((0..8).flat_map(|_| split(table + u64::from(POINTERS + 8 * random.below(8)))));
        let (layout, interleave) = (random.pick(&[ROW, ROW | SWIZZLED]), random.below(4) << 21);
        contents.extend((0..4).flat_map(|bounds| {
            let records = (lanes - random.below(lanes.min(8))) * if bounds == 3 { ROW } else { 1 };
            descriptor(spare, layout, records, any_format(random) | interleave | bounds << 28)
        }));
        contents.extend([mail, tally, twin].into_iter().flat_map(split));

        let mut user_data = Vec::new();
        user_data.extend(descriptor(input, 0, INPUT_BYTES - random.below(64), RAW));
        user_data.extend(descriptor(if aliased { rows } else { twin }, 0, lanes * ROW - random.below(ROW), RAW));
        user_data.extend([table, rows, input, far].into_iter().flat_map(split));
        user_data.extend([random.word(), random.word(), 0, 0]);
        user_data.extend(descriptor(out, 0, lanes * 4 * ROW, RAW));

        let filled = |name, address, bytes: u32| Region {
            name,
            address,
            words: (0..bytes / 4).map(|_| random.word()).collect(),
        };
        let regions = vec![
            filled("input", input, INPUT_BYTES),
            filled("next", next, INPUT_BYTES),
            filled("far", far, INPUT_BYTES),
            Region { name: "table", address: table, words: contents },
            filled("rows", rows, lanes * ROW),
            filled("twin", twin, lanes * ROW),
            filled("spare", spare, lanes.next_multiple_of(64) * ROW),
            filled("out", out, lanes * 4 * ROW),
            filled("mail", mail, lanes * 8),
            filled("tally", tally, TALLY_BYTES),
        ];
        Self { wave, workgroup, groups, user_data, regions, is_swizzled: layout != ROW }
    }

    /// Lanes in a workgroup.
    pub fn lanes(&self) -> u32 {
        self.workgroup.iter().product()
    }

    /// Where the tally lies in LDS.
    pub fn lds_tally(&self) -> u32 {
        self.lanes() * LDS_ROW
    }

    /// The name of the mask that starts at an SGPR.
    pub fn mask(&self, first: u32) -> String {
        if self.wave == 64 { format!("s[{first}:{}]", first + 1) } else { format!("s{first}") }
    }

    pub fn prologue(&self, needs: &[Need]) -> String {
        let ([x, y, _], lanes) = (self.workgroup, self.lanes());
        let mut text = "s_mov_b32 s18, s24; s_mov_b64 s[84:85], s[20:21]; s_mov_b64 s[86:87], s[22:23];".to_owned();
        if x != lanes {
            text += &format!("v_mad_u32_u24 v1, v2, {y}, v1; v_mad_u32_u24 v0, v1, {x}, v0;");
        }
        text += &format!(
            "s_mul_i32 s26, s18, {lanes}; v_add_nc_u32 v1, s26, v0; v_lshlrev_b32 v2, 5, v1;
             buffer_load_dwordx4 v[4:7], v2, s[0:3], 0 offen; buffer_load_dwordx4 v[8:11], v2, s[0:3], 0 offen offset:16;
             s_load_dwordx4 s[20:23], s[12:13], 0x20; s_mov_b32 s24, s16; s_add_u32 s25, s17, s18;"
        );
        if needs.contains(&Need::Lds) {
            text += &format!("v_mul_u32_u24 v3, {LDS_ROW}, v0;");
            text +=
                "ds_write_b128 v3, v[8:11]; ds_write_b128 v3, v[4:7] offset:16; ds_write_b128 v3, v[6:9] offset:32;";
        }
        if needs.contains(&Need::Tally) {
            // A small workgroup takes several turns to cover the cells.
            for first in (0..TALLY_BYTES / 8).step_by(lanes as usize) {
                text += &format!(
                    "v_lshlrev_b32 v12, 3, v0; ds_write_b64 v12, v[4:5] offset:{};",
                    self.lds_tally() + 8 * first
                );
            }
            text += "s_barrier;";
        }
        if needs.contains(&Need::Scratch) {
            let control = 0x3181_6fac | if self.wave == 64 { 3 << 21 } else { 2 << 21 };
            text += &format!(
                "s_mov_b32 s96, 0; s_mov_b32 s97, 0x80000000; s_mov_b32 s98, -1; s_mov_b32 s99, {control:#x};
                 buffer_store_dwordx4 v[6:9], off, s[96:99], 0; buffer_store_dwordx4 v[4:7], off, s[96:99], 0 offset:16;"
            );
        }
        if needs.contains(&Need::Pointer) {
            text += "v_add_co_u32 v40, VCC, s14, 0x400; v_add_co_ci_u32 v41, VCC, s15, 0, VCC;";
        }
        if needs.contains(&Need::Descriptor) {
            text += "s_load_dwordx4 s[100:103], s[8:9], 0;";
        }
        if needs.contains(&Need::Masks) {
            text += &format!("v_cmp_lt_u32 {}, v4, v5; v_cmp_lt_u32 {}, v6, v7;", self.mask(36), self.mask(38));
        }
        text
    }

    /// The nodes that write the data, and what the program has left in the lane's LDS and scratch, to `out`.
    pub fn results(&self, needs: &[Need]) -> Vec<Node> {
        let put = |column: u32, data: &str, prepare: &str| {
            let size = if data.contains(':') { "x4" } else { "" };
            Node::code(format!(
                "{prepare}; v_lshlrev_b32 v12, 2, v2; buffer_store_dword{size} {data}, v12, s[84:87], 0 offen offset:{}",
                4 * column
            ))
        };
        let mut nodes = vec![put(0, "v[4:7]", ""), put(4, "v[8:11]", "")];
        let fold = "v_mov_b32 v13, s20; v_xad_u32 v13, v13, s21, s22; v_xad_u32 v13, v13, s23, s24";
        nodes.push(put(8, "v13", &format!("{fold}; v_xor_b32 v13, s25, v13")));
        let masks =
            format!("v_cndmask_b32 v13, 0, 1, {}; v_cndmask_b32 v13, v13, v4, {}", self.mask(36), self.mask(38));
        let tally = format!(
            "s_barrier; v_and_b32 v13, 31, v0; v_lshlrev_b32 v13, 3, v13; ds_read_b64 v[14:15], v13 offset:{}",
            self.lds_tally()
        );
        let optional = [
            (Need::Masks, put(9, "v13", &masks)),
            (Need::Tally, put(10, "v13", &format!("{tally}; v_xor_b32 v13, v14, v15"))),
            (Need::Lds, put(12, "v[16:19]", "ds_read_b128 v[16:19], v3")),
            (Need::Lds, put(16, "v[16:19]", "ds_read_b128 v[16:19], v3 offset:16")),
            (Need::Scratch, put(20, "v[16:19]", "scratch_load_dwordx4 v[16:19], off, off")),
            (Need::Scratch, put(24, "v[16:19]", "scratch_load_dwordx4 v[16:19], off, off offset:16")),
        ];
        let wanted = optional.into_iter().filter(|(need, _)| needs.contains(need));
        nodes.extend(wanted.map(|(need, node)| node.needing(&[need])));
        nodes
    }
}
