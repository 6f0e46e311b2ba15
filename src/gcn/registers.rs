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
