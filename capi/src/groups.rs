//! The launch states of RDNA2 stages that can run as groups.

use wavelift::rdna2::{GroupRegisters, HullLaunch};
use wavelift::{Assembly, Topology};

use crate::abi::{Growing, create, read};
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::extensions::extended;
use crate::guest::{pick_chip, pick_wave};
use crate::launch::WaveliftLaunch;
use crate::stages::{WaveliftRdna2Vertex, vertex_builder};

/// The topologies that Vulkan lacks. They follow the values of `VkPrimitiveTopology`.
#[expect(dead_code)]
#[repr(u32)]
pub enum WaveliftTopology {
    Rectangles = 11,
    Quads = 12,
    QuadStrip = 13,
}

/// What is fixed about how a draw's primitives are put together.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct WaveliftAssembly {
    /// A `VkPrimitiveTopology` or a `WaveliftTopology`.
    pub topology: u32,
    /// 2 or 4, or 0 for a draw with no indices.
    pub index_bytes: u32,
    /// Whether an index of all ones starts afresh.
    pub restart: u32,
    /// Whether the draw's counts lie in GPU memory.
    pub indirect: u32,
}

/// What lets the stage of a `WaveliftRdna2Vertex` run as groups. A register that is 0 stands for groups of one wave.
#[repr(C)]
pub struct WaveliftRdna2Groups {
    pub struct_size: u32,
    /// A domain shader takes no notice of it.
    pub assembly: WaveliftAssembly,
    /// The most layers that the targets have, or 0 if that is not known.
    pub layers: u32,
    /// It counts only with a geometry or a mesh shader, or for rectangles.
    pub vgt_gs_out_prim_type: u32,
    pub vgt_gs_onchip_cntl: u32,
    pub ge_cntl: u32,
    pub vgt_esgs_ring_itemsize: u32,
    pub ge_max_output_per_subgroup: u32,
    pub ge_ngg_subgrp_cntl: u32,
    pub vgt_gs_max_vert_out: u32,
    pub vgt_gs_instance_cnt: u32,
    pub vgt_primitiveid_en: u32,
    pub spi_vs_out_config: u32,
    pub spi_shader_idx_format: u32,
}

/// The launch state of a merged LS and HS. A dispatch's arguments are its user data, the two words of s0 and s1, and the
/// address of any second half.
#[repr(C)]
pub struct WaveliftRdna2Hull {
    pub struct_size: u32,
    /// A `WaveliftChip`.
    pub chip: u32,
    /// 32 or 64.
    pub wave_size: u32,
    /// `SPI_SHADER_PGM_RSRC1_HS` and `RSRC2_HS`.
    pub rsrc1: u32,
    pub rsrc2: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    /// Its topology is always the patches of `vgt_ls_hs_config`.
    pub assembly: WaveliftAssembly,
    pub vgt_ls_hs_config: u32,
    pub vgt_tf_param: u32,
    /// `VGT_HOS_MIN_TESS_LEVEL` and `VGT_HOS_MAX_TESS_LEVEL`. A maximum of 0 stands for 64.
    pub min_level: f32,
    pub max_level: f32,
}

// SAFETY: it is words, with no padding.
unsafe impl Growing for WaveliftRdna2Groups {}
// SAFETY: as above.
unsafe impl Growing for WaveliftRdna2Hull {}

impl WaveliftAssembly {
    pub fn to_rust(self) -> Result<Assembly> {
        let topology =
            Topology::numbered(self.topology, 1).filter(|_| self.topology <= WaveliftTopology::QuadStrip as u32);
        let topology = topology.ok_or_else(|| Failure::invalid(format!("{} is no topology", self.topology)))?;
        let bytes = u8::try_from(self.index_bytes).unwrap_or(u8::MAX);
        Ok(Assembly::new(topology).indexed(bytes, self.restart != 0).indirect(self.indirect != 0))
    }
}

/// As `wavelift_rdna2_vertex_launch_new`, for a stage that `wavelift_translate_draw` may run as groups: an NGG shader
/// that culls, a geometry, mesh or domain shader, or a plain one with stream-out or a topology that Vulkan lacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_rdna2_group_launch_new(
    state: *const WaveliftRdna2Vertex,
    groups: *const WaveliftRdna2Groups,
    out: *mut *mut WaveliftLaunch,
) -> WaveliftStatus {
    let make = |state: WaveliftRdna2Vertex, groups: WaveliftRdna2Groups| {
        let mut registers = GroupRegisters::default();
        registers.vgt_gs_out_prim_type = Some(groups.vgt_gs_out_prim_type);
        registers.vgt_gs_onchip_cntl = groups.vgt_gs_onchip_cntl;
        registers.ge_cntl = groups.ge_cntl;
        registers.vgt_esgs_ring_itemsize = groups.vgt_esgs_ring_itemsize;
        registers.ge_max_output_per_subgroup = groups.ge_max_output_per_subgroup;
        registers.ge_ngg_subgrp_cntl = groups.ge_ngg_subgrp_cntl;
        registers.vgt_gs_max_vert_out = groups.vgt_gs_max_vert_out;
        registers.vgt_gs_instance_cnt = groups.vgt_gs_instance_cnt;
        registers.vgt_primitiveid_en = groups.vgt_primitiveid_en;
        registers.spi_vs_out_config = groups.spi_vs_out_config;
        registers.spi_shader_idx_format = groups.spi_shader_idx_format;
        let launch = vertex_builder(&state)?.assembly(groups.assembly.to_rust()?).group_registers(registers);
        Ok(WaveliftLaunch::from(launch.layers(groups.layers.try_into().unwrap_or(0)).build()?))
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { create(out, || make(read(state, "state")?, read(groups, "groups")?)) })
}

/// The first stage of a draw that tessellates. Only `wavelift_translate_draw` takes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_rdna2_hull_launch_new(
    state: *const WaveliftRdna2Hull,
    out: *mut *mut WaveliftLaunch,
) -> WaveliftStatus {
    let make = |state: WaveliftRdna2Hull| {
        let launch = HullLaunch::builder(pick_wave(state.wave_size)?, state.vgt_ls_hs_config, state.vgt_tf_param);
        let launch = extended!(RDNA2, launch)
            .chip(pick_chip(state.chip)?)
            .program_resources(state.rsrc1, state.rsrc2)
            .scratch(state.scratch_bytes)
            .assembly(state.assembly.to_rust()?)
            .levels(state.min_level, if state.max_level == 0.0 { 64.0 } else { state.max_level });
        Ok(WaveliftLaunch::from(launch.build()?))
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { create(out, || make(read(state, "state")?)) })
}
