//! The guest's draw: a strip of eight triangles, of which an NGG shader culls every second pair.

use wavelift::rdna2::{PixelLaunch, VertexLaunch, Wave};
use wavelift::vulkan::DrawCall;
use wavelift::{Assembly, Guest, GuestMemory, Outlet, Topology};

use crate::screen::SIDE;
use crate::{Emulator, Result};

const VERTEX: u64 = 0x20_0000;
const PIXEL: u64 = VERTEX + 0x100;
const PICTURE: u64 = VERTEX + 0x800;

const VERTEX_CODE: [u32; 25] = [
    0x9394_ff02, // s_bfe_u32 s20, s2, 0x9000c
    0x0009_000c,
    0x9395_ff02, // s_bfe_u32 s21, s2, 0x90016
    0x0009_0016,
    0x8f7c_8c15, // s_lshl_b32 m0, s21, 12
    0x887c_147c, // s_or_b32 m0, m0, s20
    0xbf90_0009, // s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
    0x3404_049e, // v_lshlrev_b32 v2, 30, v2
    0xd771_0000, // v_and_or_b32 v0, v2, 0x80000000, v0
    0x0401_ff02,
    0x8000_0000,
    0xf800_0941, // exp prim v0, off, off, off done
    0x0000_0000,
    0x2c02_0a81, // v_lshrrev_b32 v1, 1, v5
    0x3604_0a81, // v_and_b32 v2, 1, v5
    0x7e02_0d01, // v_cvt_f32_u32 v1, v1
    0x7e04_0d02, // v_cvt_f32_u32 v2, v2
    0xd54b_0001, // v_fma_f32 v1, v1, 0.5, -1.0
    0x03cd_e101,
    0xd54b_0002, // v_fma_f32 v2, v2, 2.0, -1.0
    0x03cd_e902,
    0x7e06_02f2, // v_mov_b32 v3, 1.0
    0xf800_08cf, // exp pos0 v1, v2, v3, v3 done
    0x0303_0201,
    0xbf81_0000, // s_endpgm
];
const PIXEL_CODE: [u32; 4] = [
    0x7e00_02f2, // v_mov_b32 v0, 1.0
    0xf800_180f, // exp mrt0 v0, v0, v0, v0 done vm
    0x0000_0000,
    0xbf81_0000, // s_endpgm
];

/// Draws it through a mesh shader, if the device has those, and then through buffers.
pub fn play(emulator: &mut Emulator) -> Result {
    emulator.memory.map(VERTEX..VERTEX + 0x1000, 0x8000)?;
    emulator.write(VERTEX, &VERTEX_CODE);
    emulator.write(PIXEL, &PIXEL_CODE);
    let vertex = VertexLaunch::builder(Wave::Wave64).ngg(true).passthrough(true);
    let vertex = vertex.assembly(Assembly::new(Topology::TriangleStrip)).build()?;
    let pixel = PixelLaunch::builder(Wave::Wave64).build()?;
    for outlet in [Outlet::Auto, Outlet::Buffers] {
        emulator.options = emulator.options.clone().outlet(outlet);
        emulator.write(PICTURE, &[7; (SIDE * SIDE) as usize]);
        let stages: [(&dyn Guest, _); 2] = [(&vertex, VERTEX), (&pixel, PIXEL)];
        emulator.submit_draw(&stages, &DrawCall::new(10), PICTURE)?;
        emulator.finish_frame()?;

        let mut texels = [[0; 4]; (SIDE * SIDE) as usize];
        emulator.memory.read(PICTURE, texels.as_flattened_mut());
        if texels != std::array::from_fn(|index| [if index % 2 == 0 { 255 } else { 0 }; 4]) {
            return Err(format!("the picture is wrong with {outlet:?}").into());
        }
    }
    println!("both draws gave the right picture");
    Ok(())
}
