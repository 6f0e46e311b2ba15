//! The stages before the rasteriser, and the registers that they share.

use wavelift_runtime::guest::groups::Tessellator;
use wavelift_runtime::model::groups::{MAX_GROUP_LANES, Outline};

use super::registers::{self, LDS_GRANULE};
use super::{bit, field, rings};

/// A stage before the rasteriser. A draw has a VS, and before it perhaps an ES and a GS, and before those an LS and an HS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HardwareStage {
    /// A vertex shader that leaves its results in LDS.
    Ls,
    /// A hull shader.
    Hs,
    /// A vertex or domain shader that leaves its results for a GS.
    Es,
    /// A geometry shader.
    Gs,
    /// A vertex or domain shader that exports its results, or the copy shader that exports a GS's.
    Vs,
}

/// The registers that all of a draw's stages before the rasteriser are given. Those of stages that the draw lacks are
/// ignored. Each is 0 by default, which stands for a draw with only a VS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct StageRegisters {
    /// Which stages the draw has.
    pub vgt_shader_stages_en: u32,
    /// What the instance id is divided by for v1. With 0, v1 is 0.
    pub vgt_instance_step_rate_0: u32,
    /// The same for v2.
    pub vgt_instance_step_rate_1: u32,
    /// Whether a VS has the primitive id in v2 instead.
    pub vgt_primitiveid_en: u32,
    /// The size of the LDS that the LS, the HS and the domain shader share.
    pub spi_shader_pgm_rsrc2_ls: u32,
    /// The patches in a group, and their control points.
    pub vgt_ls_hs_config: u32,
    /// What the tessellator makes.
    pub vgt_tf_param: u32,
    /// The least level, as the bits of a float.
    pub vgt_hos_min_tess_level: u32,
    /// The greatest, or 0 for 64. A lower one saves scratch.
    pub vgt_hos_max_tess_level: u32,
    /// Whether the rings of a GS lie in LDS, which is refused.
    pub vgt_gs_mode: u32,
    /// The words that an ES hands on for each vertex.
    pub vgt_esgs_ring_itemsize: u32,
    /// The words that a GS hands on for each primitive, in all of its streams.
    pub vgt_gsvs_ring_itemsize: u32,
    /// The words of each vertex of its first stream.
    pub vgt_gs_vert_itemsize: u32,
    /// The most vertices that it makes of one primitive.
    pub vgt_gs_max_vert_out: u32,
    /// How many instances of it take each primitive.
    pub vgt_gs_instance_cnt: u32,
    /// The kind of primitive that it makes.
    pub vgt_gs_out_prim_type: u32,
}

/// A group's ring has its LDS, then the off-chip block, and then the factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Patches {
    /// The most in a group.
    pub count: u32,
    /// The control points that each comes with, and those that it leaves with.
    pub points: [u32; 2],
    pub lds_bytes: u32,
    pub tessellator: Tessellator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Geometry {
    /// What each lane of the ES hands on, and each of the GS.
    pub item_bytes: [u32; 2],
    pub has_streams: bool,
    pub vertices: u32,
    pub instances: u32,
    pub outline: Outline,
}

impl StageRegisters {
    /// The values of `VGT_SHADER_STAGES_EN` for a draw with or without tessellation, and a geometry shader.
    pub fn stages_for(tessellates: bool, has_geometry: bool) -> u32 {
        [[0, 0xb0], [0x45, 0xad]][usize::from(tessellates)][usize::from(has_geometry)]
    }

    /// Whether an HS may leave its results off the chip. Its factors then follow a word of control.
    pub(super) fn has_dynamic_hull(&self) -> bool {
        bit(self.vgt_shader_stages_en, 8)
    }

    pub(super) fn read(&self) -> Result<(Option<Patches>, Option<Geometry>), String> {
        let stages = registers::SHADER_STAGES_EN.read(self.vgt_shader_stages_en)?;
        let (tessellates, has_geometry) = (bit(stages, 2), bit(stages, 5));
        if stages & 0xff != Self::stages_for(tessellates, has_geometry) {
            return Err(format!("the stages of VGT_SHADER_STAGES_EN {stages:#x} do not go together"));
        }
        Ok((tessellates.then(|| self.patches()).transpose()?, has_geometry.then(|| self.geometry()).transpose()?))
    }

    fn patches(&self) -> Result<Patches, String> {
        let (count, points) = rings::patches(self.vgt_ls_hs_config)?;
        let lds_bytes = field(self.spi_shader_pgm_rsrc2_ls, 7, 9) * LDS_GRANULE;
        let greatest = Some(self.vgt_hos_max_tess_level).filter(|&bits| bits != 0).unwrap_or(64.0_f32.to_bits());
        let skipped = lds_bytes + 4 * u32::from(self.has_dynamic_hull());
        let parameters = registers::TF_PARAM.read(self.vgt_tf_param)?;
        let tessellator = rings::tessellator(parameters, [self.vgt_hos_min_tess_level, greatest], skipped)?;
        Ok(Patches { count, points, lds_bytes, tessellator })
    }

    fn geometry(&self) -> Result<Geometry, String> {
        registers::GS_MODE.read(self.vgt_gs_mode)?;
        let vertices = registers::GS_MAX_VERT_OUT.read(self.vgt_gs_max_vert_out)?;
        let input = registers::ESGS_RING_ITEMSIZE.read(self.vgt_esgs_ring_itemsize)?;
        let output = registers::GSVS_RING_ITEMSIZE.read(self.vgt_gsvs_ring_itemsize)?;
        let drawn = registers::GS_VERT_ITEMSIZE.read(self.vgt_gs_vert_itemsize)? * vertices;
        let instancing = registers::GS_INSTANCE_CNT.read(self.vgt_gs_instance_cnt)?;
        if !(1..=MAX_GROUP_LANES).contains(&vertices) {
            return Err(format!("VGT_GS_MAX_VERT_OUT must be from 1 to {MAX_GROUP_LANES}, and is {vertices}"));
        } else if input.max(output).max(drawn) > MAX_ITEM_WORDS {
            return Err(format!("a lane of an ES or a GS hands on at most {MAX_ITEM_WORDS} words"));
        }
        let outline = match registers::GS_OUT_PRIM_TYPE.read(self.vgt_gs_out_prim_type)? {
            0 => Outline::Point,
            1 => Outline::Line,
            2 => Outline::Triangle,
            other => return Err(format!("VGT_GS_OUT_PRIM_TYPE {other} is reserved")),
        };
        let has_streams = output > drawn;
        Ok(Geometry {
            item_bytes: [input, if has_streams { output.next_power_of_two() } else { drawn }]
                .map(|words| 4 * words.max(1)),
            has_streams,
            vertices,
            instances: if bit(instancing, 0) { field(instancing, 2, 7).max(1) } else { 1 },
            outline,
        })
    }
}

/// Four streams of the largest stride that a descriptor can have.
const MAX_ITEM_WORDS: u32 = 1 << 14;
