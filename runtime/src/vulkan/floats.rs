//! A device's float controls, cut down to those that a module may declare in any combination.

use ash::vk::{self, ShaderFloatControlsIndependence as Independence};

use crate::host::{Denormals, FloatControls};

/// The drivers whose arithmetic was measured.
#[derive(Clone, Copy)]
pub(super) enum Driver {
    Lavapipe { version: u32, subgroup_size: u32 },
    Nvidia,
    Other,
}

impl Driver {
    /// What it does with the denormals of f32 and of f64, and whether it fuses.
    fn habits(self) -> ([Denormals; 2], bool) {
        match self {
            Driver::Nvidia => ([Denormals::FlushedInArithmetic, Denormals::Kept], true),
            // The processor's control register decides, and Mesa sets it only on x86.
            #[cfg(target_arch = "x86_64")]
            Driver::Lavapipe { version: 26.., subgroup_size } => {
                ([Denormals::Flushed; 2], subgroup_size >= 8 && is_x86_feature_detected!("fma"))
            }
            Driver::Lavapipe { version: ..=22, .. } => ([Denormals::KeptInCompute; 2], false),
            _ => ([Denormals::Unknown; 2], false),
        }
    }
}

/// Whether f16 conversions are the host's, and the controls of f32 and of f64.
pub(super) fn examine(
    offered: &vk::PhysicalDeviceFloatControlsProperties<'_>,
    types: [vk::Bool32; 2],
    driver: Driver,
) -> (bool, [FloatControls; 2]) {
    let [has_halves, has_doubles] = types.map(|flag| flag != vk::FALSE);
    let ([single_denormals, double_denormals], fuses) = driver.habits();
    let controls = |denormals, flags: [vk::Bool32; 5]| {
        let [can_preserve, can_flush, rounds_to_nearest, rounds_toward_zero, special] =
            flags.map(|flag| flag != vk::FALSE);
        // Lavapipe 22 folds them although it offers to preserve zeros.
        let honours_zeros = special && !matches!(driver, Driver::Lavapipe { version: ..26, .. });
        FloatControls {
            denormals,
            can_preserve,
            can_flush,
            rounds_to_nearest,
            rounds_toward_zero,
            fuses,
            honours_zeros,
            packs_to_nearest: false,
        }
    };
    let mut singles = controls(
        single_denormals,
        [
            offered.shader_denorm_preserve_float32,
            offered.shader_denorm_flush_to_zero_float32,
            offered.shader_rounding_mode_rte_float32,
            offered.shader_rounding_mode_rtz_float32,
            offered.shader_signed_zero_inf_nan_preserve_float32,
        ],
    );
    let mut doubles = controls(
        double_denormals,
        [
            offered.shader_denorm_preserve_float64,
            offered.shader_denorm_flush_to_zero_float64,
            offered.shader_rounding_mode_rte_float64,
            offered.shader_rounding_mode_rtz_float64,
            offered.shader_signed_zero_inf_nan_preserve_float64,
        ],
    );
    let half_controls = [
        offered.shader_denorm_preserve_float16,
        offered.shader_rounding_mode_rte_float16,
        offered.shader_signed_zero_inf_nan_preserve_float16,
    ];
    let mut float16 = has_halves && !half_controls.contains(&vk::FALSE);

    // A module with f16 keeps its denormals and rounds to nearest, so the widths that are tied to it do so too.
    match offered.denorm_behavior_independence {
        Independence::ALL => {}
        Independence::TYPE_32_ONLY => {
            doubles.can_flush = false;
            float16 &= doubles.can_preserve || !has_doubles;
        }
        _ => {
            for width in [&mut singles, &mut doubles] {
                (width.can_preserve, width.can_flush) = (false, false);
            }
            float16 = false;
        }
    }
    if offered.rounding_mode_independence != Independence::ALL {
        doubles.rounds_toward_zero = false;
        float16 &= doubles.rounds_to_nearest || !has_doubles;
    }
    if offered.rounding_mode_independence == Independence::NONE {
        let all_have_it = singles.rounds_to_nearest && (doubles.rounds_to_nearest || !has_doubles);
        (singles.rounds_to_nearest, doubles.rounds_to_nearest) = (all_have_it, all_have_it);
        singles.rounds_toward_zero = false;
        float16 &= all_have_it;
    }
    // NVIDIA's rounds to nearest by itself, and the controls of another width can stop it flushing f32.
    if matches!(driver, Driver::Nvidia) {
        doubles.rounds_to_nearest = false;
        singles.packs_to_nearest = true;
    }
    (float16, [singles, doubles])
}

#[test]
fn tied_widths_are_offered_one_mode() {
    let offer = |independence| {
        let all = vk::PhysicalDeviceFloatControlsProperties::default()
            .denorm_behavior_independence(independence)
            .rounding_mode_independence(independence)
            .shader_signed_zero_inf_nan_preserve_float16(true)
            .shader_denorm_preserve_float16(true)
            .shader_denorm_preserve_float32(true)
            .shader_denorm_preserve_float64(true)
            .shader_denorm_flush_to_zero_float32(true)
            .shader_denorm_flush_to_zero_float64(true)
            .shader_rounding_mode_rte_float16(true)
            .shader_rounding_mode_rte_float32(true)
            .shader_rounding_mode_rte_float64(true)
            .shader_rounding_mode_rtz_float32(true)
            .shader_rounding_mode_rtz_float64(true);
        let (float16, widths) = examine(&all, [vk::TRUE; 2], Driver::Other);
        (float16, widths.map(|it| [it.can_preserve, it.can_flush, it.rounds_to_nearest, it.rounds_toward_zero]))
    };
    assert_eq!(offer(Independence::ALL), (true, [[true; 4]; 2]));
    assert_eq!(offer(Independence::TYPE_32_ONLY), (true, [[true; 4], [true, false, true, false]]));
    assert_eq!(offer(Independence::NONE), (false, [[false, false, true, false]; 2]));
}
