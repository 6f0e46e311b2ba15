//! The profiles of the drivers that players use, for translating where there is no device.
//!
//! They follow the sources of Mesa 25.0.7 and MoltenVK 1484e7f, and what NVIDIA's 580 reports. A limit on descriptors
//! that is beyond any module's reach keeps its default.

use std::fmt;
use std::str::FromStr;

use super::{Denormals, FloatControls, HostProfile};

/// A driver on a typical device. A real device may offer more or less, so run only what was translated for its own
/// profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NamedHost {
    /// Mesa's driver for AMD, on RDNA2.
    Radv,
    /// NVIDIA's own driver.
    Nvidia,
    /// Mesa's driver for Intel, on Tiger Lake's integrated GPU.
    Anv,
    /// Mesa's driver for Qualcomm, on an Adreno 740.
    Turnip,
    /// MoltenVK, on a Mac with Apple's GPU.
    MoltenVk,
}

/// No host has this name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no host is named `{0}`: the names are {names}", names = NamedHost::ALL.iter().map(|host| host.name()).collect::<Vec<_>>().join(", "))]
pub struct UnknownHost(String);

impl NamedHost {
    /// Every host.
    pub const ALL: &[Self] = &[Self::Radv, Self::Nvidia, Self::Anv, Self::Turnip, Self::MoltenVk];

    /// Its name in lower case, such as `moltenvk`. Parsing takes any case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Radv => "radv",
            Self::Nvidia => "nvidia",
            Self::Anv => "anv",
            Self::Turnip => "turnip",
            Self::MoltenVk => "moltenvk",
        }
    }

    /// The profile that the Vulkan layer gives that device.
    pub fn profile(self) -> HostProfile {
        let nearest = FloatControls { rounds_to_nearest: true, honours_zeros: true, ..FloatControls::default() };
        let every_mode = FloatControls { can_preserve: true, can_flush: true, rounds_toward_zero: true, ..nearest };
        let common = HostProfile { spirv_minor: 6, uniform_control_flow: true, ..HostProfile::default() };
        let unmeasured = HostProfile { tame_reciprocals: false, stencil_export: true, ..common.clone() };
        let mesa = HostProfile { unrolls_wrongly: true, buffer_alignment: 4, ..unmeasured.clone() };
        // What all but AMD's and NVIDIA's GPUs lack, or are not known to have.
        let integrated = |host| HostProfile {
            float64: false,
            shared_atomics64: false,
            image_atomics64: false,
            multisampled_storage: false,
            orders_zeros: false,
            concurrent_subgroups: false,
            max_mesh_invocations: 0,
            ..host
        };
        match self {
            Self::Radv => HostProfile {
                max_shared_bytes: 64 << 10,
                max_uniform_range: u32::MAX,
                robust_buffers: true,
                robust_images: true,
                precise_logarithm: true,
                honours_aliasing: true,
                ray_queries: true,
                pixel_subgroup_size: 64,
                float16: true,
                fuses_halves: true,
                singles: every_mode,
                doubles: FloatControls { can_preserve: true, ..nearest },
                max_mesh_invocations: 256,
                max_mesh_layers: 8,
                ..mesa
            },
            Self::Nvidia => HostProfile {
                robust_images: true,
                float16: true,
                fuses_halves: true,
                implicit_half_controls: true,
                slow_mesh_shaders: true,
                widens_mesh_barriers: true,
                saturates_conversions: true,
                robust_buffers: true,
                singles: FloatControls {
                    rounds_toward_zero: true,
                    packs_to_nearest: true,
                    ..FloatControls::desktop(Denormals::FlushedInArithmetic)
                },
                doubles: FloatControls { rounds_to_nearest: false, rounds_toward_zero: true, ..common.doubles },
                ..common
            },
            Self::Anv => integrated(HostProfile {
                max_shared_bytes: 64 << 10,
                max_uniform_range: 1 << 27,
                max_pixel_inputs: 116,
                storage_reads: false,
                barycentrics: false,
                float16: true,
                singles: FloatControls { rounds_toward_zero: false, ..every_mode },
                ..mesa
            }),
            Self::Turnip => integrated(HostProfile {
                subgroup_size: 64,
                max_shared_bytes: 32 << 10,
                max_buffer_range: 1 << 27,
                max_pixel_inputs: 124,
                narrow_storage: false,
                min_lod: false,
                pixel_subgroup_size: 0,
                barycentrics: false,
                pixel_interlock: false,
                drops_special_doubles: true,
                keeps_half_denormals: false,
                singles: FloatControls { can_flush: true, ..nearest },
                ..mesa
            }),
            Self::MoltenVk => integrated(HostProfile {
                subgroup_size: 4,
                varying_subgroups: true,
                max_shared_bytes: 32 << 10,
                max_buffers: 31,
                max_images: 128,
                max_samplers: 16,
                max_vertex_outputs: 124,
                max_pixel_inputs: 124,
                buffer_atomics64: false,
                explicit_layout: false,
                pixel_layers: false,
                geometry: false,
                transform_feedback: false,
                cull_distances: false,
                drops_special_doubles: true,
                keeps_half_denormals: false,
                singles: nearest,
                ..unmeasured
            }),
        }
    }
}

impl fmt::Display for NamedHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for NamedHost {
    type Err = UnknownHost;

    fn from_str(name: &str) -> Result<Self, UnknownHost> {
        let found = Self::ALL.iter().find(|host| host.name().eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| UnknownHost(name.into()))
    }
}
