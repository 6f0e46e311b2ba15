//! Structured buffers, whose accesses need no page table once the plan has found their last record bound.

use wavelift::{AccessPath, Shader};

use super::{DATA, Probe, describe, each_lane};
use crate::harness::descriptor;

const BY_INDEX: u32 = 1 << 28;

fn path(shader: &Shader) -> AccessPath {
    shader.report().accesses[0].path
}

#[test]
fn records_of_any_stride_are_proved() {
    for (words, name) in [(1, "dword"), (2, "dwordx2"), (3, "dwordx3"), (4, "dwordx4")] {
        for (stride, bounds) in [(12, BY_INDEX), (16, 0), (32, BY_INDEX)] {
            let last = 7 + words;
            let code = format!("buffer_load_{name} v[8:{last}], v0, s[0:3], 0 idxen; s_waitcnt vmcnt(0)");
            let word = |lane: u32, word| if lane < 5 { 100 + lane * stride / 4 + word } else { 0 };
            let rows = (0..8).map(|lane| (0..words).map(|index| word(lane, index)).collect()).collect();
            let probe = Probe { code: &code, descriptor: describe(stride, 5, bounds), rows, ..Probe::default() };
            // The fourth word of the last short record lies past the range that the descriptor gives.
            let expected = if 4 * words > stride { AccessPath::Traced } else { AccessPath::Proved };
            for robust in [false, true] {
                let case = probe.case("").profile(move |host| host.robust_buffers &= robust);
                assert!(case.check().iter().all(|shader| path(shader) == expected), "{name}, stride {stride}");
            }
        }
    }
}

#[test]
fn stores_and_atomics_stop_at_the_last_record() {
    let code = "buffer_store_short v0, v0, s[0:3], 0 idxen; buffer_atomic_add v0, v0, s[0:3], 0 idxen offset:4";
    let stored = Probe::changed((0..5).flat_map(|lane| [(2 * lane, lane), (2 * lane + 1, 101 + 3 * lane)]));
    let probe = Probe { code, descriptor: describe(8, 5, 0), stored, rows: vec![vec![]; 8], ..Probe::default() };
    for shader in probe.case("").check() {
        assert!(shader.report().accesses.iter().all(|access| access.path == AccessPath::Proved));
        assert!(!shader.interface().paged_writes);
    }
}

#[test]
fn an_index_whose_offset_wraps_reads_nothing() {
    let code = "v_lshl_or_b32 v1, v0, 29, 1; buffer_load_dword v8, v1, s[0:3], 0 idxen";
    let rows = each_lane(4, |lane| [if lane == 0 { 102 } else { 0 }]);
    Probe { code, descriptor: describe(8, 5, 0), rows, ..Probe::default() }.check();
}

#[test]
fn records_that_run_on_into_another_region_take_another_variant() {
    let probe = |records| Probe {
        code: "v_add_nc_u32 v1, 126, v0; buffer_load_dword v8, v1, s[0:3], 0 idxen",
        descriptor: describe(8, records, 0),
        rows: each_lane(4, |lane| [if 126 + lane < records { 352 + 2 * lane } else { 0 }]),
        ..Probe::default()
    };
    let [inside, beyond] = [128, 130].map(|records| probe(records).case("").region("next", DATA + 1024, 356..360));
    assert!(beyond.check().iter().all(|shader| path(shader) == AccessPath::Traced));
    for shader in inside.check() {
        assert_eq!(path(&shader), AccessPath::Proved);
        let serves = |records| {
            let case = probe(records).case("").region("next", DATA + 1024, 356..360);
            shader.plan().evaluate(&case.load().unwrap().dispatch()).is_ok()
        };
        assert_eq!([1, 127, 128, 129, 1 << 29, u32::MAX].map(serves), [true, true, true, false, false, false]);
    }
}

#[test]
fn a_formatted_load_of_a_raw_buffer_is_proved() {
    let mut raw = descriptor(DATA, 22);
    raw[3] = raw[3] & !super::FORMAT | 64 << 12;
    let code = "v_lshlrev_b32 v1, 3, v0; buffer_load_format_xy v[8:9], v1, s[0:3], 0 offen";
    let rows = each_lane(4, |lane| if lane < 2 { [100 + 2 * lane, 101 + 2 * lane] } else { [0; 2] });
    let shaders = Probe { code, descriptor: raw, rows, ..Probe::default() }.case("").check();
    assert!(shaders.iter().all(|shader| path(shader) == AccessPath::Proved));
}
