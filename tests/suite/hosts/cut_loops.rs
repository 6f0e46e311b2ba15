//! Lavapipe 22 ends loops after 65,535 trips in all. There a longer shader must end in a fault, and elsewhere be right.

use std::path::Path;

use wavelift::WaveLowering;

use crate::harness::{Case, Wave, assert_mentions, to_words, wavelift};

/// Debian's lavapipe, and the loader that knows it.
const SYSTEM_DRIVER: &str = "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json";

fn generate(seed: u32, trips: u32) -> u32 {
    (0..trips).fold(seed, |word, _| word.wrapping_mul(1_664_525).wrapping_add(12_345))
}

/// Steps a generator in one loop for each count, with `between` before the store.
fn generator(counts: &[u32], between: &str) -> (Case, Vec<u32>) {
    let repeat = |index| {
        format!(
            "top{index}: s_nop {index}\n v_mul_lo_u32 v2, 1664525, v2\n v_add_nc_u32 v2, 12345, v2
            s_sub_u32 s{0}, s{0}, 1\n s_cmp_lg_u32 s{0}, 0\n s_cbranch_scc1 top{index}\n",
            4 + index
        )
    };
    let loops = String::from_iter((0..counts.len()).map(repeat));
    let text = format!(
        "v_lshlrev_b32 v1, 2, v0\n v_mov_b32 v2, v0\n{loops}{between}\n buffer_store_dword v2, v1, s[0:3], 0 offen\n s_endpgm"
    );
    let expected = Vec::from_iter((0..4).map(|lane| generate(lane, counts.iter().sum())));
    let case = Case::assembly(Wave::Wave32, text).workgroup([4, 1, 1]).buffer("out", [0; 4]);
    (case.user_data(counts.iter().copied()).expect("out", expected.clone()), expected)
}

#[test]
fn the_check_leaves_a_short_shader_alone() {
    for waves in [WaveLowering::Auto, WaveLowering::Packed] {
        let (case, _) = generator(&[300, 20], "s_barrier");
        case.options(move |it| it.waves(waves)).profile(|host| host.cuts_loops_short = true).check_vulkan();
    }
}

#[test]
fn the_command_never_gives_what_a_cut_loop_left() {
    require!(Llvm, Vulkan);
    for (counts, between, cut) in [(&[70_000][..], "", "s_nop 0"), (&[40_000, 30_000, 9], "s_barrier", "s_nop 1")] {
        let ((case, expected), folder) = (generator(counts, between), tempfile::tempdir().unwrap());
        let job = case.write(folder.path());
        for backend in ["vulkan", "auto"] {
            let mut command = wavelift();
            if Path::new(SYSTEM_DRIVER).exists() {
                command.env("VK_DRIVER_FILES", SYSTEM_DRIVER).env_remove("LD_LIBRARY_PATH");
            }
            let output = command.args(["run", "--backend", backend, "--out"]).args([folder.path(), &job]);
            let output = output.output().unwrap();
            let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            if said.contains("Mesa 22.") {
                assert_mentions(&said, &["65,535", cut]);
                assert_eq!(output.status.success(), backend == "auto", "{said}");
            }
            if output.status.success() {
                assert_eq!(to_words(&std::fs::read(folder.path().join("out.bin")).unwrap()), expected, "{said}");
            } else {
                assert_mentions(said, &["65,535"]);
            }
        }
    }
}
