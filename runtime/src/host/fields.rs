//! Sets the fields of a profile by name, for command lines and configuration files.

use super::{Denormals, DescriptorSizes, FloatControls, HostProfile};

/// A profile has no such field, or the field no such value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{field}` cannot be `{value}`: {problem}")]
pub struct FieldError {
    field: String,
    value: String,
    problem: String,
}

/// A value that text can replace, whole or at a path of field names.
trait Field {
    fn assign(&mut self, path: Option<&str>, text: &str) -> Result<(), String>;
}

fn whole<T>(path: Option<&str>, parsed: Option<T>, expected: &str) -> Result<T, String> {
    match path {
        Some(_) => Err("it has no fields of its own".into()),
        None => parsed.ok_or_else(|| format!("it is {expected}")),
    }
}

macro_rules! scalars {
    ($($ty:ty: $expected:literal),*) => {$(
        impl Field for $ty {
            fn assign(&mut self, path: Option<&str>, text: &str) -> Result<(), String> {
                whole(path, text.parse().ok(), $expected).map(|value| *self = value)
            }
        }
    )*};
}

scalars!(bool: "true or false", u8: "a number below 256", u32: "a number below 2^32");

impl Field for Denormals {
    fn assign(&mut self, path: Option<&str>, text: &str) -> Result<(), String> {
        let parsed = match text.replace('-', "_").as_str() {
            "unknown" => Some(Self::Unknown),
            "flushed" => Some(Self::Flushed),
            "kept" => Some(Self::Kept),
            "kept_in_compute" => Some(Self::KeptInCompute),
            "flushed_in_arithmetic" => Some(Self::FlushedInArithmetic),
            _ => None,
        };
        whole(path, parsed, "unknown, flushed, kept, kept_in_compute or flushed_in_arithmetic").map(|own| *self = own)
    }
}

impl Field for Option<DescriptorSizes> {
    fn assign(&mut self, path: Option<&str>, text: &str) -> Result<(), String> {
        *self = match (path, text) {
            (None, "none") => None,
            _ => {
                let mut sizes = self.unwrap_or(DescriptorSizes::new(64, 16, 32, 4));
                sizes.assign(path, text)?;
                Some(sizes)
            }
        };
        Ok(())
    }
}

/// The pattern has no `..`, so a field that is not listed stops the build, as "inaccessible".
macro_rules! structs {
    ($($ty:ident { $($field:ident)* })*) => {$(
        impl Field for $ty {
            fn assign(&mut self, path: Option<&str>, text: &str) -> Result<(), String> {
                let (Self { $($field),* }, path) = (self, path.unwrap_or_default());
                let (name, rest) = path.split_once('.').map_or((path, None), |(name, rest)| (name, Some(rest)));
                match name {
                    $(stringify!($field) => $field.assign(rest, text),)*
                    _ => Err(format!("the fields are {}", [$(stringify!($field)),*].join(", "))),
                }
            }
        }
    )*};
}

structs! {
    HostProfile {
        spirv_minor subgroup_size lockstep_subgroups splits_long_logic speculates_uniform_loads subgroup_arithmetic
        max_invocations max_shared_bytes max_buffer_range buffer_alignment max_uniform_range max_buffers
        tessellation geometry transform_feedback demotes draw_parameters pixel_interlock
        max_mesh_invocations max_mesh_size max_mesh_shared_bytes max_mesh_output_bytes
        max_mesh_components max_mesh_layers max_groups
        device_addresses robust_buffers float64 buffer_atomics64 shared_atomics64 narrow_storage explicit_layout
        preserves_special_floats orders_zeros tame_reciprocals honours_aliasing max_images max_samplers storage_images
        multisampled_storage image_atomics64 cube_arrays min_lod descriptor_indexing descriptor_heap ray_queries
        pixel_subgroup_size pixel_quads vertex_stores pixel_stores barycentrics stencil_export vertex_layers
        pixel_layers clip_distances sample_shading dual_source_blend uniform_control_flow cuts_loops_short
        widest_rounded_float max_vertex_outputs max_pixel_inputs concurrent_subgroups drops_special_doubles float16
        keeps_half_denormals singles doubles unrolls_wrongly misjudges_ranges fuses_halves
        int64 memory_model subgroup_operations varying_subgroups storage_reads cull_distances
        robust_images precise_logarithm implicit_half_controls
        loses_loop_values rough_float_edges slow_mesh_shaders saturates_conversions widens_mesh_barriers
    }
    FloatControls {
        denormals can_preserve can_flush rounds_to_nearest rounds_toward_zero fuses honours_zeros packs_to_nearest
    }
    DescriptorSizes { image buffer acceleration_structure sampler alignment }
}

impl HostProfile {
    /// Sets a field from text: `("robust_buffers", "true")`, `("max_buffers", "31")` or
    /// `("singles.denormals", "kept_in_compute")`. A hyphen may stand for an underscore.
    ///
    /// `descriptor_heap` takes `none`. To set one of its sizes gives the host a heap, with lavapipe's other sizes.
    pub fn set(&mut self, field: &str, value: &str) -> Result<(), FieldError> {
        let assigned = self.assign(Some(&field.replace('-', "_")), value);
        assigned.map_err(|problem| FieldError { field: field.into(), value: value.into(), problem })
    }
}
