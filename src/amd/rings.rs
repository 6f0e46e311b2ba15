//! The rings through which one stage's groups hand data to the next stage's.
//!
//! The guest's own rings are not used: they have room for few groups, and emulators often leave them unmapped. A wave is
//! given ring offsets from [`RING_BASE`] on, and the spec sends each buffer access at such an offset to its group's ring
//! in the draw's scratch, whatever the descriptor.

use wavelift_runtime::guest::groups::Tessellator;
use wavelift_runtime::model::stage::{Domain, Spacing, Tessellation};

use super::{field, registers};

/// As in the spec.
pub(super) const RING_BASE: u32 = 0xb5a0_0000;
/// The largest off-chip block. A group's ring has that, and then the factors of its patches.
pub(super) const OFF_CHIP_BYTES: u32 = 32 << 10;

/// The patches in a group of `VGT_LS_HS_CONFIG`, and the control points that each comes and leaves with.
pub(super) fn patches(configuration: u32) -> Result<(u32, [u32; 2]), String> {
    registers::LS_HS_CONFIG.read(configuration)?;
    match (field(configuration, 0, 8), [8, 14].map(|low| field(configuration, low, 6))) {
        found @ (1.., [1..=32, 1..=32]) => Ok(found),
        _ => Err("VGT_LS_HS_CONFIG needs some patches, with 1 to 32 control points in and out".into()),
    }
}

/// What `VGT_TF_PARAM` asks for, with the bits of `VGT_HOS_MIN_TESS_LEVEL` and `MAX`. The factors start so many bytes
/// after the off-chip block.
pub(super) fn tessellator(parameters: u32, limits: [u32; 2], skipped: u32) -> Result<Tessellator, String> {
    let (mut tessellation, primitives) = (Tessellation::default(), field(parameters, 5, 3));
    // An isoline's factors come in the other order than the host's.
    let (domain, words) = match (field(parameters, 0, 2), primitives) {
        (0, 0 | 1) => (Domain::Isolines, [Some(1), Some(0), None, None, None, None]),
        (1, 0 | 2 | 3) => (Domain::Triangles, [Some(0), Some(1), Some(2), None, Some(3), None]),
        (2, 0 | 2 | 3) => (Domain::Quads, [0, 1, 2, 3, 4, 5].map(Some)),
        _ => return Err("VGT_TF_PARAM has a TYPE or a TOPOLOGY that is reserved, or the two do not go together".into()),
    };
    tessellation.spacing = match field(parameters, 2, 3) {
        0 | 1 => Spacing::Equal,
        2 => Spacing::Odd,
        3 => Spacing::Even,
        _ => return Err("VGT_TF_PARAM has a PARTITIONING that is reserved".into()),
    };
    (tessellation.domain, tessellation.points, tessellation.clockwise) = (domain, primitives == 0, primitives == 2);
    let (doubles, stride) = (field(parameters, 2, 3) == 1, 4 * words.iter().flatten().count() as u32);
    Ok(Tessellator { tessellation, doubles, limits, first_levels: OFF_CHIP_BYTES + skipped, stride, words })
}

/// The bytes of the ring of a group with so many patches.
pub(super) fn ring_bytes(tessellator: &Tessellator, patches: u32) -> u32 {
    (tessellator.first_levels + patches * tessellator.stride).next_multiple_of(16)
}
