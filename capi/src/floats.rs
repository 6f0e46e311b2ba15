//! How a host computes floats.

use wavelift::{Denormals, FloatControls};

use crate::abi::pick;
use crate::error::Result;

/// What a host's arithmetic does with denormals.
#[expect(dead_code)]
#[repr(u32)]
pub enum WaveliftDenormals {
    /// It may keep or flush any of them, as Vulkan allows.
    Unknown = 0,
    Flushed = 1,
    Kept = 2,
    /// It keeps them in compute shaders, and may flush them in other stages.
    KeptInCompute = 3,
    /// It flushes them, but not in a minimum, a maximum or a rounding to a whole number. Under `RoundingModeRTE` it
    /// keeps them in all but `Fma`. NVIDIA's driver does so for f32.
    FlushedInArithmetic = 4,
}

const DENORMALS: [Denormals; 5] =
    [Denormals::Unknown, Denormals::Flushed, Denormals::Kept, Denormals::KeptInCompute, Denormals::FlushedInArithmetic];

/// How a host computes the floats of one width. Zeros promise nothing. Where a device's independence properties tie
/// widths together, set only a control that all of those widths have, and only one.
#[repr(C)]
pub struct WaveliftFloatControls {
    /// A `WaveliftDenormals`: what the driver is known to do where a module declares no denormal mode.
    pub denormals: u32,
    /// `shaderDenormPreserveFloat*`.
    pub can_preserve: u32,
    /// `shaderDenormFlushToZeroFloat*`.
    pub can_flush: u32,
    /// `shaderRoundingModeRTEFloat*`.
    pub rounds_to_nearest: u32,
    /// `shaderRoundingModeRTZFloat*`.
    pub rounds_toward_zero: u32,
    /// Whether `Fma` is known to be fused.
    pub fuses: u32,
    /// Whether `x + 0`, `x * 0` and `x - x` are known to be computed, and not taken for `x` or 0.
    pub honours_zeros: u32,
    /// Whether `PackHalf2x16` is known to round to nearest. It counts only for f32.
    pub packs_to_nearest: u32,
}

impl WaveliftFloatControls {
    pub fn from_rust(controls: FloatControls) -> Self {
        Self {
            denormals: DENORMALS.iter().position(|&known| known == controls.denormals).unwrap_or(0) as u32,
            can_preserve: controls.can_preserve.into(),
            can_flush: controls.can_flush.into(),
            rounds_to_nearest: controls.rounds_to_nearest.into(),
            rounds_toward_zero: controls.rounds_toward_zero.into(),
            fuses: controls.fuses.into(),
            honours_zeros: controls.honours_zeros.into(),
            packs_to_nearest: controls.packs_to_nearest.into(),
        }
    }

    pub fn to_rust(&self) -> Result<FloatControls> {
        let mut controls = FloatControls::default();
        controls.denormals = pick(DENORMALS, self.denormals, "denormal behaviour")?;
        controls.can_preserve = self.can_preserve != 0;
        controls.can_flush = self.can_flush != 0;
        controls.rounds_to_nearest = self.rounds_to_nearest != 0;
        controls.rounds_toward_zero = self.rounds_toward_zero != 0;
        controls.fuses = self.fuses != 0;
        controls.honours_zeros = self.honours_zeros != 0;
        controls.packs_to_nearest = self.packs_to_nearest != 0;
        Ok(controls)
    }
}
