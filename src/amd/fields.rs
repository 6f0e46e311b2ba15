//! What becomes of each bit of a register that a launch takes, and the registers that the generations share.
//!
//! The fields are those that Mesa lists. A bit that is in none is refused as reserved.

use self::Use::{Harmless, Honoured, Refused};

/// `width` bits of a register or a descriptor's word, from bit `low`.
pub(super) fn field(word: u32, low: u32, width: u32) -> u32 {
    word >> low & ((1 << width) - 1)
}

pub(super) fn bit(word: u32, index: u32) -> bool {
    field(word, index, 1) == 1
}

#[derive(Clone, Copy)]
pub(super) enum Use {
    /// The launch acts on it, or refuses the values that it cannot.
    Honoured,
    /// No result depends on it.
    Harmless,
    /// It asks for this, which is not supported.
    Refused(&'static str),
}

/// A name, the first and the last bit, and their use.
pub(super) struct Field(pub &'static str, pub u32, pub u32, pub Use);

/// A register's name and its fields. Stages share some groups of them.
pub(super) struct Register(pub &'static str, pub &'static [&'static [Field]]);

impl Register {
    /// The bits of `word` that are honoured, or the refusal of another.
    pub fn read(&self, word: u32) -> Result<u32, String> {
        let (Self(register, groups), mut known, mut honoured) = (self, 0, 0);
        for &Field(name, first, last, usage) in groups.iter().copied().flatten() {
            let mask = u32::MAX >> (31 - last) & u32::MAX << first;
            known |= mask;
            match usage {
                Honoured => honoured |= mask,
                Refused(what) if word & mask != 0 => {
                    return Err(format!("{register}.{name} asks for {what}, which is not supported"));
                }
                _ => {}
            }
        }
        match word & !known {
            0 => Ok(word & honoured),
            reserved => Err(format!("bit {} of {register} is reserved", reserved.trailing_zeros())),
        }
    }
}

pub(super) const RSRC1: &[Field] = &[
    Field("VGPRS", 0, 5, Harmless),
    Field("SGPRS", 6, 9, Harmless),
    Field("PRIORITY", 10, 11, Harmless),
    Field("FLOAT_MODE", 12, 19, Honoured),
    Field("PRIV", 20, 20, Refused("a privileged wave")),
    Field("DX10_CLAMP", 21, 21, Honoured),
    Field("IEEE_MODE", 23, 23, Honoured),
];

pub(super) const RSRC2: &[Field] =
    &[Field("SCRATCH_EN", 0, 0, Honoured), Field("USER_SGPR", 1, 5, Honoured), Field("TRAP_PRESENT", 6, 6, Honoured)];

pub(super) const MODE_FIELDS: &[Field] = &[
    Field("FP_ROUND", 0, 3, Honoured),
    Field("FP_DENORM", 4, 7, Honoured),
    Field("DX10_CLAMP", 8, 8, Honoured),
    Field("IEEE", 9, 9, Honoured),
    Field("LOD_CLAMPED", 10, 10, Harmless),
    Field("DEBUG", 11, 11, EXCEPTIONS),
    Field("EXCP_EN", 12, 20, EXCEPTIONS),
];

/// With no trap handler, an exception changes nothing.
pub(super) const EXCEPTIONS: Use = Harmless;

/// The unit of the fields that give a size of LDS.
pub(super) const LDS_GRANULE: u32 = 512;

pub(super) const RSRC2_COMPUTE: Register = Register(
    "COMPUTE_PGM_RSRC2",
    &[&[
        Field("SCRATCH_EN", 0, 0, Honoured),
        Field("USER_SGPR", 1, 5, Honoured),
        Field("TRAP_PRESENT", 6, 6, Honoured),
        Field("TGID_EN", 7, 9, Honoured),
        Field("TG_SIZE_EN", 10, 10, Honoured),
        Field("TIDIG_COMP_CNT", 11, 12, Honoured),
        Field("EXCP_EN_MSB", 13, 14, Honoured),
        Field("LDS_SIZE", 15, 23, Honoured),
        Field("EXCP_EN", 24, 30, Honoured),
    ]],
);

/// The fields of MODE that call a trap handler, if there is one.
pub(super) const MODE_TRAPS: u32 = 0x1f_f800;

pub(super) const LS_HS_CONFIG: Register = Register(
    "VGT_LS_HS_CONFIG",
    &[&[
        Field("NUM_PATCHES", 0, 7, Honoured),
        Field("HS_NUM_INPUT_CP", 8, 13, Honoured),
        Field("HS_NUM_OUTPUT_CP", 14, 19, Honoured),
    ]],
);

pub(super) const TF_PARAM: Register = Register(
    "VGT_TF_PARAM",
    &[&[
        Field("TYPE", 0, 1, Honoured),
        Field("PARTITIONING", 2, 4, Honoured),
        Field("TOPOLOGY", 5, 7, Honoured),
        Field("RESERVED_REDUC_AXIS", 8, 8, Harmless),
        Field("DEPRECATED", 9, 9, Harmless),
        Field("NUM_DS_WAVES_PER_SIMD", 10, 13, Harmless),
        Field("DISABLE_DONUTS", 14, 14, Harmless),
        Field("RDREQ_POLICY", 15, 16, Harmless),
        Field("DISTRIBUTION_MODE", 17, 18, Harmless),
        Field("DETECT_ONE", 19, 19, Harmless),
        Field("DETECT_ZERO", 20, 20, Harmless),
        Field("MTYPE", 23, 25, Harmless),
    ]],
);

pub(super) const ESGS_RING_ITEMSIZE: Register =
    Register("VGT_ESGS_RING_ITEMSIZE", &[&[Field("ITEMSIZE", 0, 14, Honoured)]]);

pub(super) const GS_MAX_VERT_OUT: Register =
    Register("VGT_GS_MAX_VERT_OUT", &[&[Field("MAX_VERT_OUT", 0, 10, Honoured)]]);

pub(super) const GS_INSTANCE_CNT: Register = Register(
    "VGT_GS_INSTANCE_CNT",
    &[&[
        Field("ENABLE", 0, 0, Honoured),
        Field("CNT", 2, 8, Honoured),
        Field("EN_MAX_VERT_OUT_PER_GS_INSTANCE", 31, 31, Honoured),
    ]],
);

/// Only the first stream is drawn.
pub(super) const GS_OUT_PRIM_TYPE: Register = Register(
    "VGT_GS_OUT_PRIM_TYPE",
    &[&[
        Field("OUTPRIM_TYPE", 0, 5, Honoured),
        Field("OUTPRIM_TYPE_1", 8, 13, Harmless),
        Field("OUTPRIM_TYPE_2", 16, 21, Harmless),
        Field("OUTPRIM_TYPE_3", 22, 27, Harmless),
        Field("UNIQUE_TYPE_PER_STREAM", 31, 31, Harmless),
    ]],
);

pub(super) const VS_OUT_CNTL: Register = Register(
    "PA_CL_VS_OUT_CNTL",
    &[&[
        Field("CLIP_DIST_ENA", 0, 7, Honoured),
        Field("CULL_DIST_ENA", 8, 15, Honoured),
        Field("USE_VTX_POINT_SIZE", 16, 16, Honoured),
        Field("USE_VTX_EDGE_FLAG", 17, 17, Refused("a vertex's edge flag")),
        Field("USE_VTX_RENDER_TARGET_INDX", 18, 18, Honoured),
        Field("USE_VTX_VIEWPORT_INDX", 19, 19, Honoured),
        Field("USE_VTX_KILL_FLAG", 20, 20, Refused("a vertex's kill flag")),
        Field("VS_OUT_MISC_VEC_ENA", 21, 21, Honoured),
        Field("VS_OUT_CCDIST_VEC_ENA", 22, 23, Honoured),
        Field("VS_OUT_MISC_SIDE_BUS_ENA", 24, 24, Harmless),
        Field("USE_VTX_GS_CUT_FLAG", 25, 25, Refused("a vertex's cut flag")),
        Field("USE_VTX_SHD_OBJPRIM_ID", 26, 26, Refused("a primitive id that a vertex exports")),
        Field("USE_VTX_LINE_WIDTH", 27, 27, Refused("a line width that a vertex exports")),
        Field("USE_VTX_VRS_RATE", 28, 28, Refused("a shading rate that a vertex exports")),
        Field("BYPASS_RATE_COMBINER", 29, 30, Harmless),
    ]],
);

pub(super) const PS_INPUT_ENA: Register = Register(
    "SPI_PS_INPUT_ENA",
    &[&[
        Field("PERSP_AND_LINEAR", 0, 6, Honoured),
        Field("LINE_STIPPLE_TEX_ENA", 7, 7, Refused("line stipple")),
        Field("POS_AND_OTHERS", 8, 15, Honoured),
    ]],
);

pub(super) const PS_INPUT_ADDR: Register = Register("SPI_PS_INPUT_ADDR", &[&[Field("INPUTS", 0, 15, Honoured)]]);

pub(super) const BARYC_CNTL: Register = Register(
    "SPI_BARYC_CNTL",
    &[&[
        Field("PERSP_CENTER_CNTL", 0, 0, Refused("another spot for the centre's weights")),
        Field("PERSP_CENTROID_CNTL", 4, 4, Refused("another spot for the centroid's weights")),
        Field("LINEAR_CENTER_CNTL", 8, 8, Refused("another spot for the centre's weights")),
        Field("LINEAR_CENTROID_CNTL", 12, 12, Refused("another spot for the centroid's weights")),
        Field("POS_FLOAT_LOCATION", 16, 17, Honoured),
        Field("POS_FLOAT_ULC", 20, 20, Honoured),
        Field("FRONT_FACE_ALL_BITS", 24, 24, Honoured),
    ]],
);

pub(super) const PS_INPUT_CNTL: Register = Register(
    "SPI_PS_INPUT_CNTL",
    &[&[
        Field("OFFSET", 0, 5, Honoured),
        Field("DEFAULT_VAL", 8, 9, Honoured),
        Field("FLAT_SHADE", 10, 10, Honoured),
        Field("ROTATE_PC_PTR", 11, 11, Refused("another order of a primitive's vertices")),
        Field("CYL_WRAP", 13, 16, Refused("cylindrical wrapping")),
        Field("PT_SPRITE_TEX", 17, 17, Honoured),
        Field("DUP", 18, 18, Refused("a duplicated attribute")),
        Field("FP16_INTERP_MODE", 19, 19, Honoured),
        Field("USE_DEFAULT_ATTR1", 20, 20, Honoured),
        Field("DEFAULT_VAL_ATTR1", 21, 22, Honoured),
        Field("PT_SPRITE_TEX_ATTR1", 23, 23, Refused("the coordinate of point sprites")),
        // A half that is not valid may hold anything.
        Field("ATTR_VALID", 24, 25, Harmless),
    ]],
);

pub(super) const SHADER_CONTROL: Register = Register(
    "DB_SHADER_CONTROL",
    &[&[
        Field("Z_EXPORT_ENABLE", 0, 0, Honoured),
        Field("STENCIL_TEST_VAL_EXPORT_ENABLE", 1, 1, Honoured),
        Field("STENCIL_OP_VAL_EXPORT_ENABLE", 2, 2, Refused("an export of the stencil operation's value")),
        Field("Z_ORDER", 4, 4, Honoured),
        // A second test, just before the shader, only saves work.
        Field("Z_ORDER", 5, 5, Harmless),
        Field("KILL_ENABLE", 6, 6, Honoured),
        Field("EXEC_ON_HIER_FAIL", 9, 9, Honoured),
        // Without it, the hardware may skip a shader whose draw changes no target.
        Field("EXEC_ON_NOOP", 10, 10, Harmless),
        Field("CONSERVATIVE_Z_EXPORT", 13, 14, Honoured),
        Field("COVERAGE_TO_MASK_ENABLE", 7, 7, Refused("a mask that is made from coverage")),
        Field("MASK_EXPORT_ENABLE", 8, 8, Honoured),
        Field("ALPHA_TO_MASK_DISABLE", 11, 11, Honoured),
        Field("DEPTH_BEFORE_SHADER", 12, 12, Honoured),
        Field("DUAL_QUAD_DISABLE", 15, 15, Harmless),
        Field("PRIMITIVE_ORDERED_PIXEL_SHADER", 16, 16, Honoured),
        // A host orders whole pixels, and shades each whether or not it overlaps.
        Field("EXEC_IF_OVERLAPPED", 17, 17, Harmless),
        Field("POPS_OVERLAP_NUM_SAMPLES", 20, 22, Harmless),
        Field("PRE_SHADER_DEPTH_COVERAGE_ENABLE", 23, 23, Honoured),
    ]],
);
