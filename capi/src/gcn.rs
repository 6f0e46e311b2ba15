//! The launch states of GCN, and the console's record of a shader.

use wavelift::gcn::HardwareStage::{Es, Gs, Hs, Ls, Vs};
use wavelift::gcn::{Chip, Launch, PixelLaunch, ShaderRecord, StageRegisters, VertexLaunch};

use crate::abi::{Growing, create, fill, pick, read};
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::extensions::extended;
use crate::groups::WaveliftAssembly;
use crate::guest::{WaveliftDispatch, WaveliftRdna2, with_dispatch};
use crate::launch::WaveliftLaunch;
use crate::stage_options::{WaveliftStageOptions, read_stage_options};
use crate::stages::{WaveliftRdna2Pixel, pixel_launch};

#[expect(dead_code)]
#[repr(u32)]
pub enum WaveliftGcnChip {
    Ps4 = 0,
    Ps4Pro = 1,
    /// A PC's chip as its drivers set it up.
    Gfx700 = 2,
}

/// A stage before the rasteriser. A copy shader is a VS.
#[allow(dead_code)]
#[repr(u32)]
pub enum WaveliftGcnStage {
    Ls = 0,
    Hs = 1,
    Es = 2,
    Gs = 3,
    Vs = 4,
}

/// The launch state of a GCN compute shader. Its `chip` is a `WaveliftGcnChip`, and its `wave_size` is 64.
pub type WaveliftGcn = WaveliftRdna2;

/// The launch state of a GCN pixel shader, with the same two differences.
pub type WaveliftGcnPixel = WaveliftRdna2Pixel;

/// The launch state of one of GCN's stages before the rasteriser. A dispatch's arguments are its user data. With
/// stream-out, five follow: where each of the four buffers goes on, in words, and how many more primitives fit.
#[repr(C)]
pub struct WaveliftGcnVertex {
    pub struct_size: u32,
    /// A `WaveliftGcnChip`.
    pub chip: u32,
    /// A `WaveliftGcnStage`.
    pub stage: u32,
    /// The stage's `SPI_SHADER_PGM_RSRC1` and `RSRC2`.
    pub rsrc1: u32,
    pub rsrc2: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    /// Whether a lone VS's loads at the vertex's or the instance's index become vertex attributes, as far as they can.
    pub fetch_attributes: u32,
    /// Unless 0, the size of points for which a VS exports none.
    pub point_size: f32,
}

/// What all of a draw's stages before the rasteriser are given. The registers of stages that it lacks are ignored.
#[repr(C)]
pub struct WaveliftGcnDraw {
    pub struct_size: u32,
    pub assembly: WaveliftAssembly,
    /// The most layers that the targets have, or 0 if that is not known.
    pub layers: u32,
    pub pa_cl_vs_out_cntl: u32,
    pub vgt_shader_stages_en: u32,
    pub vgt_instance_step_rate_0: u32,
    pub vgt_instance_step_rate_1: u32,
    pub vgt_primitiveid_en: u32,
    pub spi_shader_pgm_rsrc2_ls: u32,
    pub vgt_ls_hs_config: u32,
    pub vgt_tf_param: u32,
    /// The bits of floats. A maximum of 0 stands for 64.
    pub vgt_hos_min_tess_level: u32,
    pub vgt_hos_max_tess_level: u32,
    pub vgt_gs_mode: u32,
    pub vgt_esgs_ring_itemsize: u32,
    pub vgt_gsvs_ring_itemsize: u32,
    pub vgt_gs_vert_itemsize: u32,
    pub vgt_gs_max_vert_out: u32,
    pub vgt_gs_instance_cnt: u32,
    pub vgt_gs_out_prim_type: u32,
}

/// The `OrbShdr` record that follows the code of a PlayStation 4's shader.
#[repr(C)]
pub struct WaveliftGcnRecord {
    pub struct_size: u32,
    pub version: u32,
    /// The console's number for the kind of shader.
    pub kind: u32,
    pub code_bytes: u32,
    pub crc: u32,
    /// The low word first.
    pub hash: [u32; 2],
}

// SAFETY: it is numbers, with no padding.
unsafe impl Growing for WaveliftGcnVertex {}
// SAFETY: as above.
unsafe impl Growing for WaveliftGcnDraw {}
// SAFETY: as above.
unsafe impl Growing for WaveliftGcnRecord {}

fn pick_chip(chip: u32, wave_size: u32) -> Result<Chip> {
    match wave_size {
        64 => pick([Chip::Ps4, Chip::Ps4Pro, Chip::Gfx700], chip, "chip"),
        _ => Err(Failure::new(WaveliftStatus::InvalidLaunch, format!("a wave of GCN has 64 lanes, not {wave_size}"))),
    }
}

impl WaveliftGcnDraw {
    fn registers(&self) -> StageRegisters {
        let mut registers = StageRegisters::default();
        macro_rules! copy {
            ($($name:ident)*) => { $(registers.$name = self.$name;)* };
        }
        copy!(vgt_shader_stages_en vgt_instance_step_rate_0 vgt_instance_step_rate_1 vgt_primitiveid_en);
        copy!(spi_shader_pgm_rsrc2_ls vgt_ls_hs_config vgt_tf_param vgt_hos_min_tess_level vgt_hos_max_tess_level);
        copy!(vgt_gs_mode vgt_esgs_ring_itemsize vgt_gsvs_ring_itemsize vgt_gs_vert_itemsize);
        copy!(vgt_gs_max_vert_out vgt_gs_instance_cnt vgt_gs_out_prim_type);
        registers
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_gcn_launch_new(
    state: *const WaveliftGcn,
    out: *mut *mut WaveliftLaunch,
) -> WaveliftStatus {
    let make = |state: WaveliftGcn| {
        let launch = extended!(GCN, Launch::builder(state.workgroup)).chip(pick_chip(state.chip, state.wave_size)?);
        let launch = launch.grid_in_threads(state.grid_in_threads != 0).program_resources(state.rsrc1, state.rsrc2);
        Ok(WaveliftLaunch::from(launch.apertures(state.lacks_apertures == 0).scratch(state.scratch_bytes).build()?))
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { create(out, || make(read(state, "state")?)) })
}

/// `wavelift_translate_draw` takes a draw's stages in their order. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_gcn_vertex_launch_new(
    state: *const WaveliftGcnVertex,
    draw: *const WaveliftGcnDraw,
    options: *const WaveliftStageOptions,
    out: *mut *mut WaveliftLaunch,
) -> WaveliftStatus {
    let make = |state: WaveliftGcnVertex, draw: WaveliftGcnDraw, options| {
        let launch = extended!(GCN, VertexLaunch::builder(pick([Ls, Hs, Es, Gs, Vs], state.stage, "stage")?))
            .chip(pick_chip(state.chip, 64)?)
            .program_resources(state.rsrc1, state.rsrc2)
            .scratch(state.scratch_bytes)
            .fetch_attributes(state.fetch_attributes != 0)
            .stage_options(options)
            .registers(draw.registers())
            .assembly(draw.assembly.to_rust()?)
            .layers(draw.layers.try_into().unwrap_or(0))
            .output_control(draw.pa_cl_vs_out_cntl);
        let launch = if state.point_size == 0.0 { launch } else { launch.point_size(state.point_size) };
        Ok(WaveliftLaunch::from(launch.build()?))
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { create(out, || make(read(state, "state")?, read(draw, "draw")?, read_stage_options(options)?)) })
}

/// `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_gcn_pixel_launch_new(
    state: *const WaveliftGcnPixel,
    options: *const WaveliftStageOptions,
    out: *mut *mut WaveliftLaunch,
) -> WaveliftStatus {
    let make = |state: WaveliftGcnPixel, options| {
        let launch = extended!(GCN, PixelLaunch::builder()).chip(pick_chip(state.chip, state.wave_size)?);
        pixel_launch!(launch.stage_options(options), state)
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { create(out, || make(read(state, "state")?, read_stage_options(options)?)) })
}

/// Finds the record of the shader at a dispatch's entry point. Translation does not need it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_gcn_record(
    dispatch: *const WaveliftDispatch,
    out: *mut WaveliftGcnRecord,
) -> WaveliftStatus {
    let describe = |record: ShaderRecord| WaveliftGcnRecord {
        struct_size: 0,
        version: record.version.into(),
        kind: record.kind.into(),
        code_bytes: record.code_bytes,
        crc: record.crc,
        hash: [record.hash as u32, (record.hash >> 32) as u32],
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let record = with_dispatch(dispatch, |dispatch| Ok(ShaderRecord::read(dispatch.memory, dispatch.entry)))?;
        fill(out, describe(record.ok_or_else(|| Failure::invalid("no record follows the code"))?))
    })
}
