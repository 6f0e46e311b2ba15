//! The numbers that an emulator gives each draw, and that make no variants.
//!
//! A module reads them as arguments past the guest's own, so a plan carries them like any other word.

use crate::model::Input;

/// What [`Options::scaling`](crate::host::Options::scaling) and some [`StageOptions`](crate::model::stage::StageOptions)
/// read for each draw. Each stage of the draw is [given](super::Dispatch::with_values) the same.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct DrawValues {
    /// The host's pixels for each of the guest's, along each axis of the targets. The default is 1.
    pub target_scale: f32,
    /// The factors of x, y, z and w for each user clip plane.
    pub clip_planes: [[f32; 4]; 8],
    /// Where clipping is disabled, the guest's viewport: its x, y, width and height, as in a `VkViewport`.
    pub viewport: [f32; 4],
    /// The larger viewport that the host then draws with, in the guest's pixels too.
    pub host_viewport: [f32; 4],
}

impl Default for DrawValues {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// A float that a module reads of the [`DrawValues`].
#[derive(Clone, Copy)]
pub(crate) enum DrawValue {
    Scale,
    InverseScale,
    /// Half the side of a host pixel in guest pixels, and at most a half.
    HalfPixel,
    /// What x or y is multiplied by, to move it to the host's viewport.
    ViewportFactor(u8),
    /// How much of w is added then.
    ViewportShift(u8),
    /// With the plane and the axis.
    Plane(u8, u8),
}

const FIRST_ARGUMENT: u16 = 0xff00;

impl DrawValue {
    pub fn input(self) -> Input {
        let place = match self {
            Self::Scale => 0,
            Self::InverseScale => 1,
            Self::HalfPixel => 2,
            Self::ViewportFactor(axis) => 4 + axis,
            Self::ViewportShift(axis) => 6 + axis,
            Self::Plane(plane, axis) => 8 + 4 * plane + axis,
        };
        Input::Argument(FIRST_ARGUMENT + u16::from(place))
    }
}

impl DrawValues {
    pub(crate) const DEFAULT: Self = Self {
        target_scale: 1.0,
        clip_planes: [[0.0; 4]; 8],
        viewport: [0.0, 0.0, 1.0, 1.0],
        host_viewport: [0.0, 0.0, 1.0, 1.0],
    };

    /// An argument past the guest's own. It is 0 unless it is a [`DrawValue`].
    pub(crate) fn argument(&self, index: u16) -> u32 {
        let Some(place) = index.checked_sub(FIRST_ARGUMENT).map(usize::from) else { return 0 };
        let along = |viewport: [f32; 4]| [viewport[place % 2], viewport[2 + place % 2]];
        let ([start, size], [host_start, host_size]) = (along(self.viewport), along(self.host_viewport));
        let value = match place {
            0 => self.target_scale,
            1 => self.target_scale.recip(),
            2 => 0.5 / self.target_scale.max(1.0),
            4 | 5 => size / host_size,
            6 | 7 => (2.0 * (start - host_start) + size - host_size) / host_size,
            8..40 => self.clip_planes.as_flattened()[place - 8],
            _ => 0.0,
        };
        value.to_bits()
    }
}
