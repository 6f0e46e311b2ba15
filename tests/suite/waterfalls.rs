//! Loops that serve the lanes one value at a time. A true waterfall is undone, and a loop whose trips can be told is not.

use crate::harness::{Case, WAVES, Wave, descriptor, lanes};

const BUFFERS: u32 = 4;

fn word(buffer: u32, lane: u32) -> u32 {
    1000 * (buffer + 1) + lane
}

/// The buffer that a lane picks. Its trip is the number of those that earlier lanes picked first.
fn picked(lane: u32) -> u32 {
    (lane * 3 + 2) % BUFFERS
}

/// Runs `text` in the lanes that are no multiple of 5, with the offset of a V# in v3 and their own in v1, and stores v2.
/// The other lanes hold an offset at which nothing is mapped.
fn case(wave: Wave, text: &str, result: impl Fn(u32) -> u32) -> Case {
    let text = format!(
        "v_lshlrev_b32 v1, 2, v0; v_mov_b32 v2, 7; v_mov_b32 v3, 0x7000000; s_mov_b32 s30, 0
        v_mul_u32_u24 v4, 0x3334, v0; v_lshrrev_b32 v4, 16, v4; v_mul_u32_u24 v4, 5, v4; v_cmpx_ne_u32 v4, v0
        v_mad_u32_u24 v3, v0, 3, 2; v_and_b32 v3, 3, v3; v_lshlrev_b32 v3, 4, v3
        {text}
        s_mov_bW EXEC, -1; buffer_store_dword v2, v1, s[0:3], 0 offen; s_endpgm"
    );
    let names = match wave {
        Wave::Wave32 => [("_bW", "_b32"), ("EXEC", "exec_lo"), ("VCC", "vcc_lo"), ("SAVED", "s16"), ("OTHER", "s18")],
        Wave::Wave64 => {
            [("_bW", "_b64"), ("EXEC", "exec"), ("VCC", "vcc"), ("SAVED", "s[16:17]"), ("OTHER", "s[18:19]")]
        }
    };
    let text = names.iter().fold(text.replace("; ", "\n"), |text, (name, own)| text.replace(name, own));
    let (count, first) = (lanes(wave), Case::address(2));
    let table = (0..BUFFERS).flat_map(|buffer| descriptor(first + 256 * u64::from(buffer), 256));
    Case::assembly(wave, text)
        .buffer("out", vec![0; count as usize])
        .pointer("table", table)
        .region("buffers", first, (0..64 * BUFFERS).map(|index| word(index / 64, index % 64)))
        .expect("out", (0..count).map(|lane| if lane % 5 == 0 { 7 } else { result(lane) }))
}

const LOAD: &str = "s_load_dwordx4 s[12:15], s[4:5], s10; buffer_load_dword v2, v1, s[12:15], 0 offen";

/// As LLVM writes it.
fn by_xor(body: &str) -> String {
    format!(
        "top:; v_readfirstlane_b32 s10, v3; v_cmp_eq_u32 VCC, s10, v3; s_and_saveexec_bW SAVED, VCC
        {body}; s_xor_bW EXEC, EXEC, SAVED; s_cbranch_execnz top"
    )
}

/// As ACO writes it.
fn by_break(body: &str) -> String {
    format!(
        "top:; v_readfirstlane_b32 s10, v3; s_mov_bW SAVED, EXEC; v_cmpx_eq_u32 s10, v3; s_cbranch_execz next
        {body}; s_andn2_bW SAVED, SAVED, EXEC; s_cbranch_scc0 done; next:; s_mov_bW EXEC, SAVED; s_branch top; done:"
    )
}

#[track_caller]
fn check(case: &Case, is_undone: bool) {
    for shader in case.check() {
        let has_exchange = shader.report().ir.as_ref().is_some_and(|ir| ir.contains("Shuffle"));
        assert_eq!(has_exchange, !is_undone, "{}", shader.report());
    }
}

fn with_ir(case: Case) -> Case {
    case.options(|options| options.keep_ir(true))
}

#[test]
fn each_lane_reads_through_its_own_descriptor_in_one_trip() {
    let whole = "s_and_b32 s10, s10, 48";
    let by_pairs = format!(
        "v_mov_b32 v4, v3; v_lshrrev_b32 v5, 4, v3; top:; v_readfirstlane_b32 s10, v4; v_readfirstlane_b32 s11, v5
        v_cmp_eq_u64 VCC, s[10:11], v[4:5]; s_and_saveexec_bW SAVED, VCC; {whole}; {LOAD}
        s_xor_bW EXEC, EXEC, SAVED; s_cbranch_execnz top"
    );
    for (wave, text) in WAVES.into_iter().cycle().zip([by_xor(LOAD), by_break(LOAD), by_break(LOAD), by_pairs]) {
        check(&with_ir(case(wave, &text, |lane| word(picked(lane), lane))), true);
    }
}

#[test]
fn a_loop_whose_trips_can_be_told_apart_stays() {
    // Lanes 1 to 4 are the first active ones.
    let trip = |lane: u32| (lane + 3) % 4;
    let wave = Wave::Wave32;
    check(&with_ir(case(wave, &by_xor("v_mov_b32 v2, s30; s_add_u32 s30, s30, 1"), trip)), false);

    let last_value = format!("{}; s_mov_b32 exec_lo, 0xbdef7bde; v_mov_b32 v2, s10", by_xor(""));
    check(&with_ir(case(wave, &last_value, |_| 16 * picked(4))), false);

    let mates = |lane: u32| (0..32).filter(|other| other % 5 != 0 && picked(*other) == picked(lane)).count() as u32;
    check(&with_ir(case(wave, &by_break("s_bcnt1_i32_b32 s11, exec_lo; v_mov_b32 v2, s11"), mates)), false);

    // The lanes that still wait count each trip.
    let waits = by_xor("s_mov_bW OTHER, EXEC; s_mov_bW EXEC, SAVED; v_add_nc_u32 v2, 1, v2; s_mov_bW EXEC, OTHER");
    check(&with_ir(case(wave, &waits, |lane| 8 + trip(lane))), false);

    // Each trip reads what the one before it wrote.
    let relay = by_xor("v_mov_b32 v5, 0; ds_read_b32 v2, v5; v_add_nc_u32 v6, 1, v2; ds_write_b32 v5, v6");
    let relay = format!("v_mov_b32 v5, 0; ds_write_b32 v5, v5; {relay}");
    check(&with_ir(case(wave, &relay, trip).key("lds", 512)), false);
}
