//! What becomes of each bit of the registers that are RDNA2's own.
//!
//! The fields are those that Mesa lists for GFX10 and GFX10.3. A bit that is in none is refused as reserved.

use super::fields::Use::{Harmless, Honoured, Refused};
pub(super) use super::fields::*;

const RSRC2_GRAPHICS: &[Field] = &[
    Field("USER_SGPR_MSB", 27, 27, Honoured),
    Field("SHARED_VGPR_CNT", 28, 31, Refused("sharing of VGPRs between the halves of a wave")),
];

pub(super) const RSRC1_COMPUTE: Register = Register(
    "COMPUTE_PGM_RSRC1",
    &[
        RSRC1,
        &[
            Field("DEBUG_MODE", 22, 22, Refused("a trap after each instruction")),
            Field("BULKY", 24, 24, Harmless),
            Field("CDBG_USER", 25, 25, Refused("a debugger")),
            Field("FP16_OVFL", 26, 26, Honoured),
            Field("WGP_MODE", 29, 29, Harmless),
            Field("MEM_ORDERED", 30, 30, Harmless),
            Field("FWD_PROGRESS", 31, 31, Harmless),
        ],
    ],
);

/// The wave's own register, as the instruction set guide has it. A shader can read every field back.
pub(super) const MODE: Register =
    Register("MODE", &[MODE_FIELDS, &[Field("FP16_OVFL", 23, 23, Honoured), Field("DISABLE_PERF", 27, 27, Harmless)]]);

pub(super) const RSRC1_PS: Register = Register(
    "SPI_SHADER_PGM_RSRC1_PS",
    &[
        RSRC1,
        &[
            Field("CU_GROUP_DISABLE", 24, 24, Harmless),
            Field("MEM_ORDERED", 25, 25, Harmless),
            Field("FWD_PROGRESS", 26, 26, Harmless),
            Field("LOAD_PROVOKING_VTX", 27, 27, Refused("the provoking vertex's number")),
            Field("FP16_OVFL", 29, 29, Honoured),
        ],
    ],
);

pub(super) const RSRC2_PS: Register = Register(
    "SPI_SHADER_PGM_RSRC2_PS",
    &[
        RSRC2,
        RSRC2_GRAPHICS,
        &[
            Field("WAVE_CNT_EN", 7, 7, Refused("a count of waves")),
            Field("EXTRA_LDS_SIZE", 8, 15, Honoured),
            Field("EXCP_EN", 16, 24, Honoured),
            Field("LOAD_COLLISION_WAVEID", 25, 25, Honoured),
            Field("LOAD_INTRAWAVE_COLLISION", 26, 26, Honoured),
        ],
    ],
);

pub(super) const RSRC1_VS: Register = Register(
    "SPI_SHADER_PGM_RSRC1_VS",
    &[
        RSRC1,
        &[
            Field("VGPR_COMP_CNT", 24, 25, Honoured),
            Field("CU_GROUP_ENABLE", 26, 26, Harmless),
            Field("MEM_ORDERED", 27, 27, Harmless),
            Field("FWD_PROGRESS", 28, 28, Harmless),
            Field("FP16_OVFL", 31, 31, Honoured),
        ],
    ],
);

pub(super) const RSRC2_VS: Register = Register(
    "SPI_SHADER_PGM_RSRC2_VS",
    &[
        RSRC2,
        RSRC2_GRAPHICS,
        &[
            Field("OC_LDS_EN", 7, 7, Honoured),
            Field("SO_BASE_EN", 8, 11, Honoured),
            Field("SO_EN", 12, 12, Honoured),
            Field("EXCP_EN", 13, 21, Honoured),
            Field("PC_BASE_EN", 22, 22, Refused("the base of the parameter cache")),
            Field("DISPATCH_DRAW_EN", 24, 24, Refused("a draw that a dispatch feeds")),
        ],
    ],
);

pub(super) const RSRC1_GS: Register = Register(
    "SPI_SHADER_PGM_RSRC1_GS",
    &[
        RSRC1,
        &[
            Field("CU_GROUP_ENABLE", 24, 24, Harmless),
            Field("MEM_ORDERED", 25, 25, Harmless),
            Field("FWD_PROGRESS", 26, 26, Harmless),
            Field("WGP_MODE", 27, 27, Harmless),
            Field("GS_VGPR_COMP_CNT", 29, 30, Honoured),
            Field("FP16_OVFL", 31, 31, Honoured),
        ],
    ],
);

pub(super) const RSRC2_GS: Register = Register(
    "SPI_SHADER_PGM_RSRC2_GS",
    &[
        RSRC2,
        RSRC2_GRAPHICS,
        &[
            Field("EXCP_EN", 7, 15, Honoured),
            // A register that is not loaded may hold anything, and so its id too.
            Field("ES_VGPR_COMP_CNT", 16, 17, Harmless),
            Field("OC_LDS_EN", 18, 18, Honoured),
            Field("LDS_SIZE", 19, 26, Honoured),
        ],
    ],
);

pub(super) const SHADER_STAGES_EN: Register = Register(
    "VGT_SHADER_STAGES_EN",
    &[&[
        Field("GS_FAST_LAUNCH", 19, 19, Honoured),
        Field("GS_FAST_LAUNCH", 20, 20, Refused("the second kind of fast launch")),
        // A draw's list of stages says whether it has these two.
        Field("LS_EN", 0, 0, Harmless),
        Field("HS_EN", 2, 2, Harmless),
        Field("LS_EN", 1, 1, Refused("a compute shader in the draw")),
        // An ES_EN of 1 is a domain shader, and one of 2 is the vertex half of an NGG shader.
        Field("ES_EN", 3, 3, Honoured),
        Field("ES_EN", 4, 4, Harmless),
        Field("GS_EN", 5, 5, Honoured),
        Field("VS_EN", 6, 6, Honoured),
        Field("VS_EN", 7, 7, Refused("a geometry shader without NGG")),
        Field("DYNAMIC_HS", 8, 8, Harmless),
        Field("DISPATCH_DRAW_EN", 9, 9, Refused("a draw that a dispatch feeds")),
        Field("DIS_DEALLOC_ACCUM", 10, 11, Harmless),
        Field("VS_WAVE_ID_EN", 12, 12, Refused("an id for each wave")),
        Field("PRIMGEN_EN", 13, 13, Honoured),
        Field("ORDERED_ID_MODE", 14, 14, Harmless),
        Field("MAX_PRIMGRP_IN_WAVE", 15, 18, Harmless),
        Field("HS_W32_EN", 21, 21, Honoured),
        Field("GS_W32_EN", 22, 22, Honoured),
        Field("VS_W32_EN", 23, 23, Honoured),
        Field("NGG_WAVE_ID_EN", 24, 24, Honoured),
        Field("PRIMGEN_PASSTHRU_EN", 25, 25, Honoured),
        Field("PRIMGEN_PASSTHRU_NO_MSG", 26, 26, Harmless),
    ]],
);

pub(super) const RSRC1_HS: Register = Register(
    "SPI_SHADER_PGM_RSRC1_HS",
    &[
        RSRC1,
        &[
            Field("MEM_ORDERED", 24, 24, Harmless),
            Field("FWD_PROGRESS", 25, 25, Harmless),
            Field("WGP_MODE", 26, 26, Harmless),
            Field("LS_VGPR_COMP_CNT", 28, 29, Harmless),
            Field("FP16_OVFL", 30, 30, Honoured),
        ],
    ],
);

pub(super) const RSRC2_HS: Register = Register(
    "SPI_SHADER_PGM_RSRC2_HS",
    &[
        RSRC2,
        RSRC2_GRAPHICS,
        &[
            // A merged shader's first eight SGPRs are always there.
            Field("OC_LDS_EN", 7, 7, Harmless),
            Field("TG_SIZE_EN", 8, 8, Harmless),
            Field("EXCP_EN", 9, 17, Honoured),
            Field("LDS_SIZE", 18, 26, Honoured),
        ],
    ],
);

pub(super) const GS_ONCHIP_CNTL: Register = Register(
    "VGT_GS_ONCHIP_CNTL",
    &[&[
        Field("ES_VERTS_PER_SUBGRP", 0, 10, Honoured),
        Field("GS_PRIMS_PER_SUBGRP", 11, 21, Honoured),
        Field("GS_INST_PRIMS_IN_SUBGRP", 22, 31, Harmless),
    ]],
);

pub(super) const GE_CNTL: Register = Register(
    "GE_CNTL",
    &[&[
        Field("PRIM_GRP_SIZE", 0, 8, Honoured),
        Field("VERT_GRP_SIZE", 9, 17, Honoured),
        Field("BREAK_WAVE_AT_EOI", 18, 18, Harmless),
        Field("PACKET_TO_ONE_PA", 19, 19, Harmless),
    ]],
);

pub(super) const MAX_OUTPUT_PER_SUBGROUP: Register =
    Register("GE_MAX_OUTPUT_PER_SUBGROUP", &[&[Field("MAX_VERTS_PER_SUBGROUP", 0, 9, Honoured)]]);

pub(super) const NGG_SUBGRP_CNTL: Register = Register(
    "GE_NGG_SUBGRP_CNTL",
    &[&[Field("PRIM_AMP_FACTOR", 0, 8, Honoured), Field("THDS_PER_SUBGRP", 9, 17, Honoured)]],
);

pub(super) const PRIMITIVEID_EN: Register = Register(
    "VGT_PRIMITIVEID_EN",
    &[&[
        Field("PRIMITIVEID_EN", 0, 0, Harmless),
        Field("DISABLE_RESET_ON_EOI", 1, 1, Refused("primitive ids that run on through instances")),
        Field("NGG_DISABLE_PROVOK_REUSE", 2, 2, Honoured),
    ]],
);

pub(super) const VS_OUT_CONFIG: Register = Register(
    "SPI_VS_OUT_CONFIG",
    &[&[
        Field("VS_EXPORT_COUNT", 1, 5, Honoured),
        Field("VS_HALF_PACK", 6, 6, Harmless),
        Field("NO_PC_EXPORT", 7, 7, Harmless),
        Field("PRIM_EXPORT_COUNT", 8, 12, Honoured),
    ]],
);

pub(super) const SHADER_IDX_FORMAT: Register =
    Register("SPI_SHADER_IDX_FORMAT", &[&[Field("IDX0_EXPORT_FORMAT", 0, 3, Honoured)]]);
