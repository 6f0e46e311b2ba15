//! Vertex and pixel shaders: their launch states, and what their pipelines need.

use wavelift::image::TexelType;
use wavelift::rdna2::{PixelLaunch, VertexLaunch, VertexLaunchBuilder};
use wavelift::{PixelInterface, Reading, Role, StageInterface, VertexAttribute, VertexInterface};

use crate::abi::{Growing, borrow, create, fill, pick, read};
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::extensions::extended;
use crate::guest::{pick_chip, pick_wave};
use crate::launch::WaveliftLaunch;
use crate::shader::WaveliftShader;
use crate::stage_options::{WaveliftStageOptions, read_stage_options};

/// The kind of a shader.
#[repr(u32)]
pub enum WaveliftStage {
    Compute = 0,
    Vertex = 1,
    Pixel = 2,
    Control = 3,
    Evaluation = 4,
    Geometry = 5,
    Mesh = 6,
}

impl WaveliftStage {
    pub fn of(role: Role) -> Self {
        match role {
            Role::Vertex => Self::Vertex,
            Role::Pixel => Self::Pixel,
            Role::Control => Self::Control,
            Role::Evaluation => Self::Evaluation,
            Role::Geometry => Self::Geometry,
            Role::Mesh => Self::Mesh,
            _ => Self::Compute,
        }
    }
}

/// The launch state of an RDNA2 vertex shader. A dispatch's arguments are its user data and then, for an NGG shader,
/// the two words of s0 and s1 and the address of any second half.
#[repr(C)]
pub struct WaveliftRdna2Vertex {
    pub struct_size: u32,
    /// A `WaveliftChip`.
    pub chip: u32,
    /// 32 or 64.
    pub wave_size: u32,
    /// `SPI_SHADER_PGM_RSRC1` and `RSRC2`, of the VS or for NGG of the GS. They give MODE and the count of user data.
    pub rsrc1: u32,
    pub rsrc2: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    /// `VGT_SHADER_STAGES_EN`. A geometry or a mesh shader needs `wavelift_rdna2_group_launch_new`.
    pub stages: u32,
    /// `PA_CL_VS_OUT_CNTL`.
    pub output_control: u32,
    /// Whether loads at the vertex's or the instance's index become vertex attributes, as far as they can.
    pub fetch_attributes: u32,
    /// Unless 0, the size of points for which the shader exports none. Vulkan needs a size to draw points.
    pub point_size: f32,
    /// Unless 0, the draw is a list with no indices and a first vertex of 0, whose primitives have this many vertices.
    /// Only then does a plain vertex shader have a primitive id.
    pub list_vertices: u32,
}

/// The launch state of an RDNA2 pixel shader. A dispatch's arguments are its user data.
#[repr(C)]
pub struct WaveliftRdna2Pixel {
    pub struct_size: u32,
    /// A `WaveliftChip`.
    pub chip: u32,
    /// 32 or 64.
    pub wave_size: u32,
    /// `SPI_SHADER_PGM_RSRC1_PS` and `RSRC2_PS`.
    pub rsrc1: u32,
    pub rsrc2: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    /// `SPI_PS_INPUT_ENA`.
    pub input_enable: u32,
    /// `SPI_PS_INPUT_ADDR`.
    pub input_address: u32,
    /// `SPI_BARYC_CNTL`.
    pub barycentric_control: u32,
    /// `SPI_PS_INPUT_CNTL_0` and those after it.
    pub input_control: [u32; 32],
    /// The `parameters` of the vertex shader's `WaveliftVertexInfo`. Attributes that name others take their defaults.
    /// For `wavelift_translate_draw`, set all bits, and it clears those that are not fed.
    pub fed: u32,
    /// `SPI_SHADER_COL_FORMAT`.
    pub colour_formats: u32,
    /// `CB_SHADER_MASK`.
    pub shader_mask: u32,
    /// `DB_SHADER_CONTROL`. Clear its `Z_ORDER` if the pipeline turns alpha into coverage, which keeps the tests late.
    pub depth_control: u32,
    /// Whether the second colour is the second source of the first target's blending.
    pub dual_source: u32,
    /// The `WaveliftTexels` of each target.
    pub target_texels: [u32; 8],
    /// For each channel of each target, 1 to 4 for the exported channel that it takes, or 0 for its own.
    pub swizzles: [[u8; 4]; 8],
    /// A bit for each target that is UNORM, SNORM or sRGB with at most 10 bits a channel. It only makes the shader faster.
    pub normalised_targets: u32,
    /// The vertices in each of the draw's primitives: 1, 2 or 3, or with neighbours 4 or 6. With 1, an attribute with
    /// `PT_SPRITE_TEX` is the point's coordinate. With 0, triangles are assumed and such an attribute is refused.
    pub primitive_vertices: u32,
    /// `PNT_SPRITE_TOP_1`: whether a point's t runs upward.
    pub sprites_rise: u32,
}

/// What a vertex shader reads and writes, or what the vertices of an evaluation or geometry shader hold.
#[repr(C)]
pub struct WaveliftVertexInfo {
    pub struct_size: u32,
    /// For `wavelift_shader_vertex_attribute`.
    pub attribute_count: u32,
    /// A bit for each parameter that it exports. Parameter n is four floats at location n.
    pub parameters: u32,
    /// How many it writes.
    pub clip_distances: u32,
    pub cull_distances: u32,
    /// Whether it writes each of these.
    pub point_size: u32,
    pub layer: u32,
    pub viewport: u32,
    /// For each `WaveliftTexels`, a bit for each location at which your own vertex input must supply that kind of number.
    pub inputs: [u32; 3],
    /// A bit for each buffer of transform feedback that it fills.
    pub feedback_buffers: u32,
}

/// A vertex attribute of raw words. The shader converts them, and ignores those that lie past the buffer's end.
#[repr(C)]
pub struct WaveliftVertexAttribute {
    pub struct_size: u32,
    pub location: u32,
    /// Which of the plan's buffers is the vertex buffer. Bind it with no padding.
    pub buffer: u32,
    /// Its first byte in each record.
    pub offset: u32,
    pub stride: u32,
    /// A `VkFormat`, from `R32_UINT` to `R32G32B32A32_UINT`.
    pub format: u32,
    /// Whether there is a record for each instance, and not for each vertex.
    pub per_instance: u32,
}

/// What a pixel shader reads and writes.
#[repr(C)]
pub struct WaveliftPixelInfo {
    pub struct_size: u32,
    /// A bit for each parameter that it reads.
    pub parameters: u32,
    /// A bit for each colour target that it writes. The others need a write mask of 0.
    pub targets: u32,
    /// The `WaveliftTexels` of each target that it writes.
    pub target_texels: [u32; 8],
    /// Whether it writes each of these.
    pub dual_source: u32,
    pub depth: u32,
    pub stencil: u32,
    pub sample_mask: u32,
    /// Whether it can discard a pixel.
    pub discards: u32,
    /// Whether the depth and stencil tests come before it.
    pub early_tests: u32,
    /// Whether it runs for each sample.
    pub per_sample: u32,
    /// Whether it uses `VK_KHR_fragment_shader_barycentric`.
    pub barycentrics: u32,
    /// A bit for each channel that it writes to each target, as in `VkColorComponentFlags`.
    pub channels: [u8; 8],
    /// How it reads each parameter: 0 not at all, 1 flat, 2 for each vertex, 3 with perspective, 4 linearly.
    pub readings: [u8; 32],
    /// Where it interpolates each: 1 at the centre, 2 at the centroid, 3 at the sample, and 0 nowhere or at several.
    pub spots: [u8; 32],
}

// SAFETY: it is numbers, with no padding.
unsafe impl Growing for WaveliftRdna2Vertex {}
// SAFETY: as above.
unsafe impl Growing for WaveliftRdna2Pixel {}
// SAFETY: as above.
unsafe impl Growing for WaveliftVertexInfo {}
// SAFETY: as above.
unsafe impl Growing for WaveliftVertexAttribute {}
// SAFETY: as above.
unsafe impl Growing for WaveliftPixelInfo {}

pub fn vertex_builder(state: &WaveliftRdna2Vertex) -> Result<VertexLaunchBuilder> {
    let launch = extended!(RDNA2, VertexLaunch::builder(pick_wave(state.wave_size)?))
        .chip(pick_chip(state.chip)?)
        .program_resources(state.rsrc1, state.rsrc2)
        .scratch(state.scratch_bytes)
        .stages(state.stages)
        .output_control(state.output_control)
        .fetch_attributes(state.fetch_attributes != 0);
    let launch = if state.point_size == 0.0 { launch } else { launch.point_size(state.point_size) };
    Ok(if state.list_vertices == 0 { launch } else { launch.list(state.list_vertices) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_rdna2_vertex_launch_new(
    state: *const WaveliftRdna2Vertex,
    out: *mut *mut WaveliftLaunch,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    unsafe { wavelift_rdna2_vertex_launch_with_options(state, std::ptr::null(), out) }
}

/// The same with fixed-function state, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_rdna2_vertex_launch_with_options(
    state: *const WaveliftRdna2Vertex,
    options: *const WaveliftStageOptions,
    out: *mut *mut WaveliftLaunch,
) -> WaveliftStatus {
    let make = |state, options| Ok(WaveliftLaunch::from(vertex_builder(&state)?.stage_options(options).build()?));
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { create(out, || make(read(state, "state")?, read_stage_options(options)?)) })
}

/// Finishes either generation's builder of a pixel shader.
macro_rules! pixel_launch {
    ($builder:expr, $state:ident) => {{
        use wavelift::image::TexelType::{Float, Sint, Uint};
        let mut launch = $builder
            .program_resources($state.rsrc1, $state.rsrc2)
            .scratch($state.scratch_bytes)
            .input_enable($state.input_enable, $state.input_address)
            .barycentric_control($state.barycentric_control)
            .input_control(&$state.input_control)
            .fed($state.fed)
            .colour_formats($state.colour_formats)
            .shader_mask($state.shader_mask)
            .depth_control($state.depth_control)
            .normalised_targets($state.normalised_targets as u8)
            .dual_source($state.dual_source != 0);
        if $state.primitive_vertices != 0 {
            use wavelift::Primitive::{Line, LineAdjacency, Point, Triangle, TriangleAdjacency};
            let mut primitives = [Point, Line, Triangle, LineAdjacency, TriangleAdjacency].into_iter();
            let primitive = primitives.find(|primitive| primitive.vertices() == $state.primitive_vertices);
            let primitive = primitive.ok_or_else(|| Failure::invalid("a primitive has 1, 2, 3, 4 or 6 vertices"))?;
            launch = launch.point_sprites($state.sprites_rise != 0).primitive(primitive);
        }
        for (target, (texels, swizzle)) in $state.target_texels.into_iter().zip($state.swizzles).enumerate() {
            let texels = pick([Float, Uint, Sint], texels, "type of texel")?;
            let channels = std::array::from_fn(|own| swizzle[own].checked_sub(1).unwrap_or(own as u8));
            launch = launch.target_type(target, texels).swizzle(target, channels);
        }
        Ok(WaveliftLaunch::from(launch.build()?))
    }};
}

pub(crate) use pixel_launch;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_rdna2_pixel_launch_new(
    state: *const WaveliftRdna2Pixel,
    out: *mut *mut WaveliftLaunch,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    unsafe { wavelift_rdna2_pixel_launch_with_options(state, std::ptr::null(), out) }
}

/// The same with fixed-function state, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_rdna2_pixel_launch_with_options(
    state: *const WaveliftRdna2Pixel,
    options: *const WaveliftStageOptions,
    out: *mut *mut WaveliftLaunch,
) -> WaveliftStatus {
    let make = |state: WaveliftRdna2Pixel, options| {
        let launch = extended!(RDNA2, PixelLaunch::builder(pick_wave(state.wave_size)?)).chip(pick_chip(state.chip)?);
        pixel_launch!(launch.stage_options(options), state)
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { create(out, || make(read(state, "state")?, read_stage_options(options)?)) })
}

fn vertex(WaveliftShader(shader): &WaveliftShader) -> Result<&VertexInterface> {
    shader.interface().stage.vertex_outputs().ok_or_else(|| Failure::invalid("`shader` is no vertex shader"))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_shader_vertex_info(
    shader: *const WaveliftShader,
    out: *mut WaveliftVertexInfo,
) -> WaveliftStatus {
    let describe = |vertex: &VertexInterface| WaveliftVertexInfo {
        struct_size: 0,
        attribute_count: vertex.attributes.len() as u32,
        parameters: vertex.parameters,
        clip_distances: vertex.clip_distances.into(),
        cull_distances: vertex.cull_distances.into(),
        point_size: vertex.point_size.into(),
        layer: vertex.layer.into(),
        viewport: vertex.viewport.into(),
        inputs: [TexelType::Float, TexelType::Uint, TexelType::Sint].map(|texels| {
            let inputs = vertex.inputs.iter().filter(|input| input.texels == texels);
            inputs.fold(0, |bits, input| bits | 1_u32.unbounded_shl(input.location))
        }),
        feedback_buffers: vertex.feedback_buffers.into(),
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { fill(out, describe(vertex(borrow(shader, "shader")?)?)) })
}

/// One of a vertex shader's attributes, in the order of their locations.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_shader_vertex_attribute(
    shader: *const WaveliftShader,
    index: u32,
    out: *mut WaveliftVertexAttribute,
) -> WaveliftStatus {
    let describe = |&VertexAttribute { location, resource, offset, stride, words, per_instance, .. }: &_| {
        // `R32_UINT` is 98, and each further word adds 3.
        let (format, per_instance) = (95 + 3 * u32::from(words), per_instance.into());
        WaveliftVertexAttribute { struct_size: 0, location, buffer: resource, offset, stride, format, per_instance }
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { fill(out, describe(pick(&vertex(borrow(shader, "shader")?)?.attributes, index, "attribute")?)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_shader_pixel_info(
    shader: *const WaveliftShader,
    out: *mut WaveliftPixelInfo,
) -> WaveliftStatus {
    let describe = |pixel: &PixelInterface| WaveliftPixelInfo {
        struct_size: 0,
        parameters: pixel.parameters,
        targets: pixel.targets.iter().rev().fold(0, |bits, texels| bits << 1 | u32::from(texels.is_some())),
        target_texels: pixel.targets.map(|texels| texels.unwrap_or_default() as u32),
        dual_source: pixel.dual_source.into(),
        depth: pixel.depth.into(),
        stencil: pixel.stencil.into(),
        sample_mask: pixel.sample_mask.into(),
        discards: pixel.discards.into(),
        early_tests: pixel.early_tests.into(),
        per_sample: pixel.per_sample.into(),
        barycentrics: pixel.barycentrics.into(),
        channels: pixel.channels,
        readings: pixel.readings.map(|reading| match reading {
            None => 0,
            Some(Reading::Flat) => 1,
            Some(Reading::Interpolated { linear, .. }) => 3 + u8::from(linear),
            Some(_) => 2,
        }),
        spots: pixel.readings.map(|reading| match reading {
            Some(Reading::Interpolated { spot: Some(spot), .. }) => 1 + spot as u8,
            _ => 0,
        }),
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        match &borrow(shader, "shader")?.0.interface().stage {
            StageInterface::Pixel(pixel) => fill(out, describe(pixel)),
            _ => Err(Failure::invalid("`shader` is no pixel shader")),
        }
    })
}
