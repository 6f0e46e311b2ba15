//! Each bit of each register changes the launch, is harmless, or is refused by its register's name.

use std::fmt::Debug;

use wavelift::Error;
use wavelift::rdna2::PixelInput;

use super::*;

/// Flips each bit of `base`. `map` has a letter for each from bit 31 down, after Mesa's list of GFX10's fields: `u` is
/// used, `-` is harmless, `x` is refused, and a dot is reserved.
#[track_caller]
fn check<T: PartialEq + Debug>(name: &str, base: u32, map: &str, build: impl Fn(u32) -> Result<T, Error>) {
    let (plain, map) = (build(base).unwrap(), map.replace(' ', ""));
    let letter = |index: u32| match build(base ^ 1 << index).map_err(|error| error.to_string()) {
        Ok(launch) if launch == plain => '-',
        Ok(_) => 'u',
        Err(message) if message.contains(&format!("bit {index} of {name} is reserved")) => '.',
        Err(message) if message.contains(name) => 'x',
        Err(message) => panic!("bit {index} of {name}: {message}"),
    };
    assert_eq!(String::from_iter((0..32).rev().map(letter)), map, "{name}");
}

#[test]
fn no_bit_of_a_vertex_launchs_registers_is_dropped() {
    let (plain, ngg) = (|| VertexLaunch::builder(Wave::Wave64), || VertexLaunch::builder(Wave::Wave64).ngg(true));
    let map = "u..- --u- u.ux uuuu uuuu ---- ---- ----";
    check("SPI_SHADER_PGM_RSRC1_VS", 0, map, |word| plain().program_resources(word, 0).build());
    let map = "xxxx u..x .xuu uuuu uuux xxxx uuuu uuuu";
    check("SPI_SHADER_PGM_RSRC2_VS", 0, map, |word| plain().program_resources(0, word).build());
    // The registers come before the choice of NGG here.
    let map = "uu-. ---- u.ux uuuu uuuu ---- ---- ----";
    check("SPI_SHADER_PGM_RSRC1_GS", 0, map, |word| plain().program_resources(word, 0).ngg(true).build());
    let map = "xxxx uuuu uuuu uu-- uuuu uuuu uuuu uuuu";
    check("SPI_SHADER_PGM_RSRC2_GS", 0, map, |word| ngg().program_resources(0, word).build());
    let map = ".... .-u- x--x x--- --ux --x- xux- u-x-";
    check("VGT_SHADER_STAGES_EN", 0, map, |word| plain().stages(word).build());
    let map = ".... .-u- -x-x x--- --ux --x- xux- u-x-";
    check("VGT_SHADER_STAGES_EN", 0x2000, map, |word| plain().stages(word).build());
    let map = ".--x xxx- uuux uuxu uuuu uuuu uuuu uuuu";
    check("PA_CL_VS_OUT_CNTL", 0, map, |word| plain().output_control(word).build());
}

#[test]
fn no_bit_of_a_pixel_launchs_registers_is_dropped() {
    let pixel = || PixelLaunch::builder(Wave::Wave64).inputs(&[PixelInput::X, PixelInput::SampleCoverage]);
    let map = "..u. x--- u.ux uuuu uuuu ---- ---- ----";
    check("SPI_SHADER_PGM_RSRC1_PS", 0, map, |word| pixel().program_resources(word, 0).build());
    let map = "xxxx uuuu uuuu uuuu uuuu uuuu xuuu uuuu";
    check("SPI_SHADER_PGM_RSRC2_PS", 0, map, |word| pixel().program_resources(0, word).build());
    let map = ".... .... .... .... uuuu uuuu xuuu uuuu";
    check("SPI_PS_INPUT_ENA", 0, map, |word| pixel().input_enable(word, 0xffff).build());
    check("SPI_PS_INPUT_ADDR", 0, &map.replace('x', "u"), |word| pixel().input_enable(0, word).build());
    let map = ".... ...u ...u ..ux ...x ...x ...x ...x";
    check("SPI_BARYC_CNTL", 0, map, |word| pixel().barycentric_control(word).build());
    let map = ".... ..-- xuuu uxxx xxx. xuuu ..uu uuuu";
    check("SPI_PS_INPUT_CNTL", 0, map, |word| pixel().input_control(&[0, 1, word]).build());
    check("SPI_SHADER_COL_FORMAT", 0x2222_2222, &"xuuu".repeat(8), |word| pixel().colour_formats(word).build());
    check("CB_SHADER_MASK", 0, &"u".repeat(32), |word| pixel().shader_mask(word).build());
    let map = ".... .... x--- ..-u -uuu u-uu xu-u .xuu";
    check("DB_SHADER_CONTROL", 0, map, |word| pixel().depth_control(word).build());
    assert!(!pixel().depth_control(1 << 11).build().unwrap().allows_alpha_to_coverage());
}

#[test]
fn exceptions_are_refused_only_with_a_trap_handler() {
    let vertex = VertexLaunch::builder(Wave::Wave64).program_resources(0, 1 << 6 | 1 << 13).build();
    assert_mentions(vertex.unwrap_err(), &["EXCP_EN"]);
    let pixel = PixelLaunch::builder(Wave::Wave64).program_resources(0, 1 << 6 | 1 << 24).build();
    assert_mentions(pixel.unwrap_err(), &["EXCP_EN"]);
}
