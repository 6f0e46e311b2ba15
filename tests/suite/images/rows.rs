//! The instructions that reach several texels of a row, and the others that LLVM lacks. Expected values follow the
//! measurements that `isa-spec/rdna2/image/rows.yaml` credits.

use wavelift::rdna2::{Chip, disassemble};

use super::*;

const R8_UINT: u32 = 5;
const R16_UINT: u32 = 11;
const RG8_UINT: u32 = 18;

/// A 2D instruction on the T# in `s[0:7]` and the S# in `s[12:15]`.
fn words(opcode: u32, dmask: u32, data: u32, address: u32) -> [u32; 2] {
    [0xf000_0008 | (opcode & 0x7f) << 18 | opcode >> 7 | dmask << 8, address | data << 8 | 3 << 21]
}

/// Its data is in `v[4:7]`, and its address in `v[8:10]`, which start as a copy of them.
fn instruction(opcode: u32, dmask: u32) -> String {
    let [first, second] = words(opcode, dmask, 4, 8);
    format!("v_mov_b32 v8, v4; v_mov_b32 v9, v5; v_mov_b32 v10, v6; .long {first}, {second}")
}

/// Each byte of a row is one more than its offset. The second row, 256 bytes on, starts at 0x41.
fn counting() -> Vec<u32> {
    (0..128).map(|word| 0x0403_0201 + 0x0404_0404 * (word % 8 + word / 64 * 16)).collect()
}

#[test]
fn runs_of_texels_load_from_an_aligned_x() {
    // Each lane's x and y. The last two run past the row, and lie below the image.
    let places = [[0, 0], [3, 1], [7, 0], [0, 2]];
    let loads = [
        (0x42, 3, R8_UINT, [[1, 2, 9, 9], [0x43, 0x44, 9, 9], [0, 0, 9, 9], [0, 0, 9, 9]]),
        (0x42, 15, RG8_UINT, [[1, 2, 3, 4], [0x45, 0x46, 0x47, 0x48], [0; 4], [0; 4]]),
        (0x43, 15, R8_UINT, [[1, 2, 3, 4], [0x41, 0x42, 0x43, 0x44], [0; 4], [0; 4]]),
        (0x42, 3, R32_UINT, [[0, 0, 9, 9]; 4]),
        (0x70, 1, R16_UINT, [[0x0403_0201, 0, 9, 9], [0x4847_4645, 1, 9, 9], [0, 0, 9, 9], [0, 2, 9, 9]]),
        (0x71, 1, R8_UINT, [[0x0403_0201, 0, 9, 9], [0x4443_4241, 1, 9, 9], [0, 0, 9, 9], [0, 2, 9, 9]]),
    ];
    for (opcode, dmask, format, loaded) in loads {
        let (texture, lanes) = (Texture::new(PLANE, format, [8, 2, 1]), places.map(|[x, y]| [x, y, 9, 9]));
        let case = case(Wave::Wave32, texture, counting(), lanes.as_flattened(), &instruction(opcode, dmask));
        case.expect("out", loaded.concat()).check();
    }

    let texture = Texture { levels: 2, ..Texture::new(PLANE, R8_UINT, [8, 1, 1]) };
    let case = case(Wave::Wave32, texture, counting(), &[1, 0, 0, 9, 1, 0, 1, 9, 1, 0, 2, 9], &instruction(0x4a, 3));
    case.expect("out", [0x41, 0x42, 0, 9, 1, 2, 1, 9, 0, 0, 2, 9]).check();
}

#[test]
fn runs_of_texels_are_stored_up_to_the_end_of_a_word() {
    let store = |opcode, dmask, x: u32| {
        let [first, second] = words(opcode, dmask, 4, 8);
        let body = format!("v_mov_b32 v8, {x}; v_mov_b32 v9, 0; .long {first}, {second}");
        case(Wave::Wave32, Texture::new(PLANE, R8_UINT, [8, 1, 1]), vec![0; 2], &[0x7788_99aa, 0xbb, 0xcc, 0xdd], &body)
    };
    store(0x53, 15, 1).expect("texels", [0xccbb_ff00, 0]).check();
    store(0x52, 3, 5).expect("texels", [0, 0x00bb_ff00]).check();
    store(0x77, 1, 4).expect("texels", [0, 0x7788_99aa]).check();
    store(0x76, 1, 1).check_fails(&["`image_store_pck2"]);
}

#[test]
fn a_horizontal_gather_takes_four_texels_around_its_position() {
    // The anchor is floor(x - 0.5), and the texels run from one before it.
    let lanes = [[3.75, 0.5], [0.75, 1.5], [7.25, 0.5]].map(|[x, y]| reals([x / 8.0, y / 2.0, 0.0, 0.0]));
    let gather = |opcode, dmask, mode| {
        let texture = Texture::new(PLANE, R8_UINT, [8, 2, 1]);
        let case = case(Wave::Wave32, texture, counting(), lanes.as_flattened(), &instruction(opcode, dmask));
        case.user_data(sampler([mode; 3], 0, 0, 0))
    };
    gather(0x61, 1, 2).expect("out", [3, 4, 5, 6, 0x41, 0x41, 0x42, 0x43, 6, 7, 8, 8]).check();
    gather(0x61, 1, 0).expect("out", [3, 4, 5, 6, 0x48, 0x41, 0x42, 0x43, 6, 7, 8, 1]).check();
    let packed = [0x0605_0403, 0x4342_4141, 0x0808_0706].into_iter().flat_map(|word| [word, 0, 0, 0]);
    gather(0x62, 15, 0).expect("out", packed).check();
}

#[test]
fn an_adjusted_sample_is_the_sample_0x80_below_it() {
    let text = |chip, opcode| disassemble(Wave::Wave32, chip, &words(opcode, 1, 4, 8)).next().unwrap().1;
    for opcode in [0xa0, 0xa8, 0xb0, 0xb8].into_iter().flat_map(|first| [0, 1, 5, 6].map(|lod| first + lod)) {
        assert_eq!(text(Chip::Gfx1013, opcode), text(Chip::Gfx1013, opcode - 0x80).replacen(' ', "_a ", 1));
        assert!(!text(Chip::Gfx1030, opcode).starts_with("image_"));
    }
    // An offset of 2 and -1 texels.
    let lane = [2 | 63 << 8, 0.3125f32.to_bits(), 0.75f32.to_bits(), 9];
    let case = case(Wave::Wave32, Texture::new(PLANE, R8_UINT, [8, 2, 1]), counting(), &lane, &instruction(0xb0, 1));
    case.key("chip", "gfx1013").user_data([0; 4]).expect("out", [5, lane[1], lane[2], 9]).check();
}

#[test]
fn lwe_warns_of_a_level_below_the_limit_and_tfe_of_nothing() {
    let texture = Texture { levels: 3, ..Texture::new(LINE, R32_UINT, [4, 1, 1]) };
    let lanes = [0.0, 1.0, 2.0].map(|level: f32| [0, 9, 9, level.to_bits()]);
    let body = "image_sample_l v4, [v4, v7], s[12:19], s[20:23] dmask:1 dim:1D lwe
        v_mov_b32 v8, 0; v_mov_b32 v10, 7; image_load v[9:10], v8, s[12:19] dmask:1 dim:1D tfe; v_mov_b32 v6, v10";
    let mut warning = texture.words();
    warning[5] |= 0x180 << 8;
    let case = case(Wave::Wave32, texture, (0..192).collect(), lanes.as_flattened(), body);
    let expected = [[128, 1], [64, 1], [0, 9]].into_iter().zip(lanes).flat_map(|([a, b], lane)| [a, b, 7, lane[3]]);
    case.user_data(warning).user_data(sampler([2; 3], 0, 0, 1)).expect("out", expected).check();
}
