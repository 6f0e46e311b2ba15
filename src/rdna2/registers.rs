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
            Field("EXTRA_LDS_SIZE", 8, 15, LDS),
            Field("EXCP_EN", 16, 24, Honoured),
            Field("LOAD_COLLISION_WAVEID", 25, 25, Refused("ordered shading")),
            Field("LOAD_INTRAWAVE_COLLISION", 26, 26, Refused("ordered shading")),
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
            Field("OC_LDS_EN", 7, 7, Refused("tessellation")),
            Field("SO_BASE_EN", 8, 11, Refused("stream-out")),
            Field("SO_EN", 12, 12, Refused("stream-out")),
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
            Field("OC_LDS_EN", 18, 18, Refused("tessellation")),
            Field("LDS_SIZE", 19, 26, LDS),
        ],
    ],
);

pub(super) const SHADER_STAGES_EN: Register = Register(
    "VGT_SHADER_STAGES_EN",
    &[&[
        Field("GS_FAST_LAUNCH", 19, 20, Refused("a mesh shader")),
        Field("LS_EN", 0, 1, Refused("tessellation")),
        Field("HS_EN", 2, 2, Refused("tessellation")),
        // An ES_EN of 2 is the vertex half of an NGG shader.
        Field("ES_EN", 3, 3, Refused("tessellation")),
        Field("ES_EN", 4, 4, Harmless),
        Field("GS_EN", 5, 5, Refused("a geometry shader")),
        Field("VS_EN", 6, 6, Refused("tessellation")),
        Field("VS_EN", 7, 7, Refused("a geometry shader")),
        Field("DYNAMIC_HS", 8, 8, Harmless),
        Field("DISPATCH_DRAW_EN", 9, 9, Refused("a draw that a dispatch feeds")),
        Field("DIS_DEALLOC_ACCUM", 10, 11, Harmless),
        Field("VS_WAVE_ID_EN", 12, 12, Refused("an id for each wave")),
        Field("PRIMGEN_EN", 13, 13, Honoured),
        Field("ORDERED_ID_MODE", 14, 14, Harmless),
        Field("MAX_PRIMGRP_IN_WAVE", 15, 18, Harmless),
        Field("HS_W32_EN", 21, 21, Harmless),
        Field("GS_W32_EN", 22, 22, Honoured),
        Field("VS_W32_EN", 23, 23, Honoured),
        Field("NGG_WAVE_ID_EN", 24, 24, Refused("an id for each wave")),
        Field("PRIMGEN_PASSTHRU_EN", 25, 25, Honoured),
        Field("PRIMGEN_PASSTHRU_NO_MSG", 26, 26, Harmless),
    ]],
);
