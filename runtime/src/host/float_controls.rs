//! How a host computes the floats of one width.

/// What a host's arithmetic does with denormals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Denormals {
    /// It may keep or flush any of them, as Vulkan allows.
    #[default]
    Unknown,
    /// It flushes operands and results.
    Flushed,
    /// It keeps them.
    Kept,
    /// It keeps them in compute shaders, and may flush them in other stages.
    KeptInCompute,
    /// It flushes them, but not in a minimum, a maximum or a rounding to a whole number. Under `RoundingModeRTE` it
    /// keeps them in all but `Fma`, comparisons and magnitudes. NVIDIA's driver does so for f32.
    FlushedInArithmetic,
}

/// How a host computes the floats of one width. The default promises nothing.
///
/// A module declares the controls of each width as it needs them. So where a device's `denormBehaviorIndependence` or
/// `roundingModeIndependence` ties widths together, set only a control that all of those widths have, and only one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct FloatControls {
    /// What the driver is known to do where a module declares no denormal mode.
    pub denormals: Denormals,
    /// `shaderDenormPreserveFloat*`.
    pub can_preserve: bool,
    /// `shaderDenormFlushToZeroFloat*`.
    pub can_flush: bool,
    /// `shaderRoundingModeRTEFloat*`.
    pub rounds_to_nearest: bool,
    /// `shaderRoundingModeRTZFloat*`.
    pub rounds_toward_zero: bool,
    /// Whether `Fma` is known to be fused.
    pub fuses: bool,
    /// Whether `x + 0`, `x * 0` and `x - x` are known to be computed, and not taken for `x` or 0.
    pub honours_zeros: bool,
    /// Whether `PackHalf2x16` is known to round to nearest. It counts only for f32.
    pub packs_to_nearest: bool,
}

impl FloatControls {
    /// A desktop GPU, with no denormal control.
    pub(crate) fn desktop(denormals: Denormals) -> Self {
        Self { denormals, rounds_to_nearest: true, fuses: true, honours_zeros: true, ..Self::default() }
    }

    /// Whether a module that was made for `other` is right on this host.
    pub fn covers(self, other: Self) -> bool {
        [self.denormals, Denormals::Unknown].contains(&other.denormals)
            && self.can_preserve >= other.can_preserve
            && self.can_flush >= other.can_flush
            && self.rounds_to_nearest >= other.rounds_to_nearest
            && self.rounds_toward_zero >= other.rounds_toward_zero
            && self.fuses >= other.fuses
            && self.honours_zeros >= other.honours_zeros
            && self.packs_to_nearest >= other.packs_to_nearest
    }
}
