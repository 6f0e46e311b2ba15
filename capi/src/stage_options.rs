//! The fixed-function state that every guest's stages share, and what the stages between vertices and pixels need.

use wavelift::{AttributeType, Comparison, StageInterface, StageOptions};

use crate::abi::{Growing, borrow, fill, pick, read};
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::shader::WaveliftShader;

/// What the host's vertex input gives a shader for an attribute.
#[expect(dead_code)]
#[repr(u32)]
pub enum WaveliftAttributeType {
    Float = 0,
    Uint = 1,
    Sint = 2,
    /// Integers that the shader turns into floats, for a host that lacks the scaled format.
    UnsignedScaled = 3,
    SignedScaled = 4,
    /// Nothing. All four words read as 0.
    Absent = 5,
}

/// What a geometry shader takes or makes.
#[expect(dead_code)]
#[repr(u32)]
pub enum WaveliftPrimitive {
    Point = 0,
    Line = 1,
    Triangle = 2,
    LineAdjacency = 3,
    TriangleAdjacency = 4,
}

/// Fixed-function state that is applied to a stage's inputs and outputs. Zeros change nothing.
#[repr(C)]
pub struct WaveliftStageOptions {
    pub struct_size: u32,
    /// The `WaveliftAttributeType` of each location.
    pub attributes: [u8; 32],
    /// Whether z runs from -w to w in the guest's clip space.
    pub symmetric_depth: u32,
    /// Whether each position's y is negated.
    pub flip_y: u32,
    /// Unless 0, positions are in pixels, and the host's viewport has this width and height.
    pub window: [f32; 2],
    /// Unless 0, the size of points, whatever the shader says.
    pub point_size: f32,
    /// If either has a bit, they say which of the shader's eight clip distances clip, and which only cull.
    pub clip_distances: u32,
    pub cull_distances: u32,
    /// Unless 0, 1 more than the `VkCompareOp` that the alpha of colour 0 must pass against the reference.
    pub alpha_test: u32,
    pub alpha_reference: f32,
    /// Unless 0, a pixel's y counts up from the bottom of a target of this height.
    pub lower_left_height: f32,
    /// A bit for each of the draw's eight clip planes that clips, and for each that only culls.
    pub clip_planes: u32,
    pub cull_planes: u32,
    /// Whether positions move from the guest's viewport to a larger one of the host's, so that neither clips them.
    pub clip_disable: u32,
}

/// What a tessellation or geometry shader reads and makes. A field that its stage lacks is 0.
#[derive(Default)]
#[repr(C)]
pub struct WaveliftPrimitiveInfo {
    pub struct_size: u32,
    /// A bit for each parameter of a vertex that it reads, and for each that it exports.
    pub parameters_read: u32,
    pub parameters: u32,
    /// A bit for each parameter of the patch that a control shader exports, or that an evaluation shader reads.
    pub patch_parameters: u32,
    /// The vertices that a control shader writes, or the most that a geometry shader's invocation emits.
    pub vertices: u32,
    /// How many invocations a geometry shader has for each primitive.
    pub invocations: u32,
    /// The `WaveliftPrimitive` that a geometry shader takes, and the one that it emits.
    pub input: u32,
    pub output: u32,
}

// SAFETY: it is numbers, with no padding.
unsafe impl Growing for WaveliftStageOptions {}
// SAFETY: as above.
unsafe impl Growing for WaveliftPrimitiveInfo {}

/// Null gives the defaults.
pub unsafe fn read_stage_options(given: *const WaveliftStageOptions) -> Result<StageOptions> {
    use AttributeType::{Absent, Float, SignedScaled, Sint, Uint, UnsignedScaled};
    use Comparison::{Always, Equal, Greater, GreaterOrEqual, Less, LessOrEqual, Never, NotEqual};
    // SAFETY: the caller keeps the header's rules.
    let given = if given.is_null() { WaveliftStageOptions::fallback() } else { unsafe { read(given, "options") }? };
    let tests = [Always, Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always];
    let mut options = StageOptions::default()
        .symmetric_depth(given.symmetric_depth != 0)
        .flip_y(given.flip_y != 0)
        .clip_planes(given.clip_planes as u8, given.cull_planes as u8)
        .clip_disable(given.clip_disable != 0)
        .alpha_test(pick(tests, given.alpha_test, "alpha test")?, given.alpha_reference);
    for (location, ty) in given.attributes.into_iter().enumerate() {
        let types = [Float, Uint, Sint, UnsignedScaled, SignedScaled, Absent];
        options = options.attribute(location, pick(types, ty.into(), "type of attribute")?);
    }
    if given.window != [0.0; 2] {
        options = options.window_position(given.window);
    }
    if given.point_size != 0.0 {
        options = options.point_size(given.point_size);
    }
    if given.clip_distances | given.cull_distances != 0 {
        options = options.distances(given.clip_distances as u8, given.cull_distances as u8);
    }
    Ok(if given.lower_left_height == 0.0 { options } else { options.lower_left_origin(given.lower_left_height) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_shader_primitive_info(
    shader: *const WaveliftShader,
    out: *mut WaveliftPrimitiveInfo,
) -> WaveliftStatus {
    let describe = |stage: &StageInterface| {
        let (parameters_read, parameters) = (stage.parameters_read(), stage.parameters_written());
        let mut info = WaveliftPrimitiveInfo { parameters_read, parameters, ..WaveliftPrimitiveInfo::default() };
        match stage {
            StageInterface::Control(own) => {
                (info.patch_parameters, info.vertices) = (own.patch_parameters, own.vertices.into())
            }
            StageInterface::Evaluation(own) => info.patch_parameters = own.patch_parameters_read,
            StageInterface::Geometry(own) => {
                (info.vertices, info.invocations) = (own.max_vertices.into(), own.invocations.into());
                (info.input, info.output) = (own.input as u32, own.output as u32);
            }
            _ => return Err(Failure::invalid("`shader` is no tessellation or geometry shader")),
        }
        Ok(info)
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { fill(out, describe(&borrow(shader, "shader")?.0.interface().stage)?) })
}
