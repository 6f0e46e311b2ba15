//! What becomes of each bit of the registers that are GFX7's own.

use super::fields::Use::{Harmless, Honoured, Refused};
pub(super) use super::fields::*;

const DEBUG_MODE: Field = Field("DEBUG_MODE", 22, 22, Refused("a trap after each instruction"));
const DEBUGGER: Use = Refused("a debugger");

pub(super) const RSRC1_COMPUTE: Register = Register(
    "COMPUTE_PGM_RSRC1",
    &[RSRC1, &[DEBUG_MODE, Field("BULKY", 24, 24, Harmless), Field("CDBG_USER", 25, 25, DEBUGGER)]],
);

pub(super) const MODE: Register = Register("MODE", &[MODE_FIELDS]);

pub(super) const RSRC1_PS: Register = Register(
    "SPI_SHADER_PGM_RSRC1_PS",
    &[
        RSRC1,
        &[
            DEBUG_MODE,
            Field("CU_GROUP_DISABLE", 24, 24, Harmless),
            Field("CACHE_CTL", 25, 27, Harmless),
            Field("CDBG_USER", 28, 28, DEBUGGER),
        ],
    ],
);

pub(super) const RSRC2_PS: Register = Register(
    "SPI_SHADER_PGM_RSRC2_PS",
    &[
        RSRC2,
        &[
            Field("WAVE_CNT_EN", 7, 7, Refused("a count of waves")),
            Field("EXTRA_LDS_SIZE", 8, 15, Honoured),
            Field("EXCP_EN", 16, 24, Honoured),
        ],
    ],
);

pub(super) const RSRC1_VS: Register = Register("SPI_SHADER_PGM_RSRC1_VS", &[RSRC1, LOADS_VERTICES]);
pub(super) const RSRC1_ES: Register = Register("SPI_SHADER_PGM_RSRC1_ES", &[RSRC1, LOADS_VERTICES]);

const LOADS_VERTICES: &[Field] = &[
    DEBUG_MODE,
    Field("VGPR_COMP_CNT", 24, 25, Honoured),
    Field("CU_GROUP_ENABLE", 26, 26, Harmless),
    Field("CACHE_CTL", 27, 29, Harmless),
    Field("CDBG_USER", 30, 30, DEBUGGER),
];

pub(super) const RSRC1_GS: Register = Register(
    "SPI_SHADER_PGM_RSRC1_GS",
    &[
        RSRC1,
        &[
            DEBUG_MODE,
            Field("CU_GROUP_ENABLE", 24, 24, Harmless),
            Field("CACHE_CTL", 25, 27, Harmless),
            Field("CDBG_USER", 28, 28, DEBUGGER),
        ],
    ],
);

pub(super) const RSRC1_HS: Register = Register(
    "SPI_SHADER_PGM_RSRC1_HS",
    &[RSRC1, &[DEBUG_MODE, Field("CACHE_CTL", 24, 26, Harmless), Field("CDBG_USER", 27, 27, DEBUGGER)]],
);

pub(super) const RSRC1_LS: Register = Register(
    "SPI_SHADER_PGM_RSRC1_LS",
    &[
        RSRC1,
        &[
            DEBUG_MODE,
            Field("VGPR_COMP_CNT", 24, 25, Honoured),
            Field("CACHE_CTL", 26, 28, Harmless),
            Field("CDBG_USER", 29, 29, DEBUGGER),
        ],
    ],
);

const OFF_CHIP: Field = Field("OC_LDS_EN", 7, 7, Honoured);

pub(super) const RSRC2_VS: Register = Register(
    "SPI_SHADER_PGM_RSRC2_VS",
    &[
        RSRC2,
        &[
            OFF_CHIP,
            Field("SO_BASE_EN", 8, 11, Honoured),
            Field("SO_EN", 12, 12, Honoured),
            Field("EXCP_EN", 13, 21, Honoured),
            Field("DISPATCH_DRAW_EN", 24, 24, Refused("a draw that a dispatch feeds")),
        ],
    ],
);

/// Only rings on the chip take an ES's LDS.
pub(super) const RSRC2_ES: Register = Register(
    "SPI_SHADER_PGM_RSRC2_ES",
    &[RSRC2, &[OFF_CHIP, Field("EXCP_EN", 8, 16, Honoured), Field("LDS_SIZE", 20, 28, Harmless)]],
);

pub(super) const RSRC2_GS: Register =
    Register("SPI_SHADER_PGM_RSRC2_GS", &[RSRC2, &[Field("EXCP_EN", 7, 15, Honoured)]]);

pub(super) const RSRC2_HS: Register = Register(
    "SPI_SHADER_PGM_RSRC2_HS",
    &[
        RSRC2,
        &[
            OFF_CHIP,
            Field("TG_SIZE_EN", 8, 8, Refused("the size of a hull shader's group")),
            Field("EXCP_EN", 9, 17, Honoured),
        ],
    ],
);

pub(super) const RSRC2_LS: Register = Register(
    "SPI_SHADER_PGM_RSRC2_LS",
    &[RSRC2, &[Field("LDS_SIZE", 7, 15, Honoured), Field("EXCP_EN", 16, 24, Honoured)]],
);

pub(super) const SHADER_STAGES_EN: Register = Register(
    "VGT_SHADER_STAGES_EN",
    &[&[
        Field("STAGES", 0, 7, Honoured),
        Field("DYNAMIC_HS", 8, 8, Honoured),
        Field("DISPATCH_DRAW_EN", 9, 9, Refused("a draw that a dispatch feeds")),
        Field("DIS_DEALLOC_ACCUM", 10, 11, Harmless),
        Field("VS_WAVE_ID_EN", 12, 12, Refused("an id for each wave")),
    ]],
);

/// The rest of it tunes the hardware's own rings.
pub(super) const GS_MODE: Register = Register(
    "VGT_GS_MODE",
    &[&[Field("MODE_AND_TUNING", 0, 20, Harmless), Field("ONCHIP", 21, 22, Refused("rings in LDS"))]],
);

pub(super) const GSVS_RING_ITEMSIZE: Register =
    Register("VGT_GSVS_RING_ITEMSIZE", &[&[Field("ITEMSIZE", 0, 14, Honoured)]]);

pub(super) const GS_VERT_ITEMSIZE: Register =
    Register("VGT_GS_VERT_ITEMSIZE", &[&[Field("ITEMSIZE", 0, 14, Honoured)]]);
