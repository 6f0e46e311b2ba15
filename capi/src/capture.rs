//! Writes dispatches and draws as jobs, and replays those.

use std::ffi::{c_char, c_void};
use std::iter::successors;
use std::ops::Range;

use wavelift::job::{self, Capture, Captured, DrawCapture, Drawing, Job, Outcome, Texels};
use wavelift::vulkan::ash::vk;
use wavelift::vulkan::{Device, DrawState, VertexStream};
use wavelift::{FloatMode, Groups, PERSISTENT_BYTES};

use crate::abi::{Growing, borrow, c_string, items, pick, put, read, read_or_default, text};
use crate::draw::with_stages;
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::extensions::offered;
use crate::guest::{WaveliftDispatch, WaveliftRange, with_dispatch};
use crate::launch::{Launch, WaveliftLaunch};
use crate::options::WaveliftOptions;
use crate::schedule::WaveliftDrawCall;

const STEP_LIMIT: u64 = 100_000_000;

/// An image as your texture cache has it. A capture needs this of each tiled image.
#[repr(C)]
pub struct WaveliftCapturedImage {
    pub descriptor: [u32; 8],
    /// Each level in view, and in that each layer, row after row with no gaps. They are in the guest's format.
    pub bytes: *const u8,
    pub size: usize,
}

/// What the capture of a dispatch needs besides its shader. Each pointer may be null.
#[repr(C)]
pub struct WaveliftDispatchCapture {
    pub struct_size: u32,
    pub groups: [u32; 3],
    /// Whether the group counts lie at `indirect_address` instead.
    pub indirect: u32,
    pub image_count: u32,
    pub indirect_address: u64,
    /// How many instructions the interpreter may run to find the memory. 0 stands for 100,000,000.
    pub step_limit: u64,
    pub images: *const WaveliftCapturedImage,
    /// The job takes their `floats`.
    pub options: *const WaveliftOptions,
    /// The `WAVELIFT_PERSISTENT_BYTES` that GDS holds.
    pub gds: *const u8,
}

/// What the capture of a draw needs besides its shaders. The job's targets start cleared.
#[repr(C)]
pub struct WaveliftDrawCapture {
    pub struct_size: u32,
    /// The width, the height and the layers of the targets. 0 layers stand for 1. The job is not scaled, so this and the
    /// viewports are in the guest's pixels.
    pub size: [u32; 3],
    /// The `VkFormat` of each target, or 0 where there is none.
    pub colour_formats: [u32; 8],
    pub depth_format: u32,
    pub image_count: u32,
    pub vertex_buffer_count: u32,
    pub memory_count: u32,
    /// The guest memory of each buffer of transform feedback, up to the last that is not empty.
    pub feedback: [WaveliftRange; 4],
    pub call: *const WaveliftDrawCall,
    /// A `VkGraphicsPipelineCreateInfo` that also holds the values of its dynamic state, and whose pointers are null or
    /// valid. Null stands for no culling, test or blending, and a viewport over all of the targets.
    pub pipeline_create_info: *const c_void,
    /// The guest memory of each binding of its vertex input, by number. Only a vertex shader with `inputs` has any.
    pub vertex_buffers: *const WaveliftRange,
    pub images: *const WaveliftCapturedImage,
    /// Further guest memory, such as what untraced pointers reach.
    pub memory: *const WaveliftRange,
    /// The job takes their `floats`. They may be null.
    pub options: *const WaveliftOptions,
}

// SAFETY: it is integers and pointers that may be null, with no padding.
unsafe impl Growing for WaveliftDispatchCapture {}
// SAFETY: as above.
unsafe impl Growing for WaveliftDrawCapture {}

unsafe fn read_images<'a>(images: *const WaveliftCapturedImage, count: u32) -> Result<Vec<Texels<'a>>> {
    // SAFETY: the caller keeps the header's rules.
    unsafe {
        let images = items(images, count as usize, "images")?.iter();
        images.map(|image| Ok(Texels::new(image.descriptor, items(image.bytes, image.size, "bytes")?))).collect()
    }
}

unsafe fn read_floats(options: *const WaveliftOptions) -> Result<FloatMode> {
    // SAFETY: the caller keeps the header's rules.
    let options = unsafe { read_or_default(options, "options") }?;
    pick([FloatMode::Fast, FloatMode::Strict, FloatMode::Guest], options.floats, "float mode")
}

unsafe fn tell(captured: Captured, may_lack_memory: *mut u32) -> Result {
    // SAFETY: the caller keeps the header's rules.
    if may_lack_memory.is_null() { Ok(()) } else { unsafe { put(may_lack_memory, captured.may_lack_memory.into()) } }
}

/// Writes a dispatch as `job.yaml` in a folder, with the guest memory that it needs. Call it before the dispatch runs,
/// while that memory is final. One that is refused or faults is captured too, and its job replays to the same error.
/// `may_lack_memory` may be null, and is told whether the job may lack memory that the shader reaches.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_capture_dispatch(
    launch: *const WaveliftLaunch,
    dispatch: *const WaveliftDispatch,
    capture: *const WaveliftDispatchCapture,
    folder: *const c_char,
    may_lack_memory: *mut u32,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let (launch, given, folder) = (borrow(launch, "launch")?, read(capture, "capture")?, text(folder, "folder")?);
        let (images, floats) = (read_images(given.images, given.image_count)?, read_floats(given.options)?);
        let groups =
            if given.indirect == 0 { Groups::Direct(given.groups) } else { Groups::Indirect(given.indirect_address) };
        with_dispatch(dispatch, |dispatch| {
            let mut capture = match &launch.0 {
                Launch::Gcn(launch) => Capture::new(&**launch, dispatch, groups),
                Launch::Maxwell(launch) => Capture::new(&**launch, dispatch, groups),
                Launch::Rdna2(launch) => Capture::new(&**launch, dispatch, groups),
                _ => return Err(Failure::invalid("`launch` is no compute shader's")),
            };
            if let Some(gds) = given.gds.cast::<[u8; PERSISTENT_BYTES as usize]>().as_ref() {
                capture = capture.gds(gds);
            }
            let step_limit = if given.step_limit == 0 { STEP_LIMIT } else { given.step_limit };
            tell(capture.images(&images).float(floats).step_limit(step_limit).write(folder)?, may_lack_memory)
        })
    })
}

/// The step rates that a vertex input chains.
unsafe fn read_divisors<'a>(
    input: &vk::PipelineVertexInputStateCreateInfo<'a>,
) -> Result<&'a [vk::VertexInputBindingDivisorDescriptionEXT]> {
    // SAFETY: the chain is valid, and each of its structures is what its type says.
    unsafe {
        let first = input.p_next.cast::<vk::BaseInStructure<'_>>();
        let mut chain = successors(Some(first), |link| Some(link.as_ref()?.p_next)).filter(|link| !link.is_null());
        let wanted = vk::StructureType::PIPELINE_VERTEX_INPUT_DIVISOR_STATE_CREATE_INFO_EXT;
        let Some(link) = chain.find(|&link| (*link).s_type == wanted) else { return Ok(&[]) };
        let state = &*link.cast::<vk::PipelineVertexInputDivisorStateCreateInfoEXT<'_>>();
        items(state.p_vertex_binding_divisors, state.vertex_binding_divisor_count as usize, "pVertexBindingDivisors")
    }
}

unsafe fn read_streams(
    input: &vk::PipelineVertexInputStateCreateInfo<'_>,
    buffers: &[WaveliftRange],
) -> Result<Vec<VertexStream>> {
    let counts = [input.vertex_binding_description_count, input.vertex_attribute_description_count];
    // SAFETY: the structure is valid.
    let (divisors, bindings, attributes) = unsafe {
        (
            read_divisors(input)?,
            items(input.p_vertex_binding_descriptions, counts[0] as usize, "pVertexBindingDescriptions")?,
            items(input.p_vertex_attribute_descriptions, counts[1] as usize, "pVertexAttributeDescriptions")?,
        )
    };
    let stream = |&vk::VertexInputAttributeDescription { location, binding, format, offset }: &_| {
        let described = bindings.iter().find(|it| it.binding == binding);
        let described = described.ok_or_else(|| Failure::invalid(format!("there is no vertex binding {binding}")))?;
        let Range { start, end } = Range::from(*pick(buffers, binding, "vertex buffer")?);
        let bytes = start.saturating_add(offset.into()).min(end)..end;
        let mut stream = VertexStream::new(location, format, bytes, described.stride);
        stream.per_instance = described.input_rate == vk::VertexInputRate::INSTANCE;
        stream.step_rate = divisors.iter().find(|it| it.binding == binding).map_or(1, |it| it.divisor);
        Ok(stream)
    };
    attributes.iter().map(stream).collect()
}

/// A pipeline's fixed-function state, and its samples.
unsafe fn read_state(info: &vk::GraphicsPipelineCreateInfo<'_>, buffers: &[WaveliftRange]) -> Result<(DrawState, u32)> {
    let (mut state, mut samples) = (DrawState::default(), 1);
    // SAFETY: each pointer of the structure is null or valid.
    unsafe {
        if let Some(input) = info.p_vertex_input_state.as_ref() {
            state.attributes = read_streams(input, buffers)?;
        }
        if let Some(it) = info.p_input_assembly_state.as_ref() {
            (state.topology, state.primitive_restart) = (it.topology, it.primitive_restart_enable != 0);
        }
        if let Some(it) = info.p_tessellation_state.as_ref() {
            state.patch = it.patch_control_points;
        }
        if let Some(it) = info.p_viewport_state.as_ref() {
            state.viewports = items(it.p_viewports, it.viewport_count as usize, "pViewports")?.into();
            state.scissors = items(it.p_scissors, it.scissor_count as usize, "pScissors")?.into();
        }
        if let Some(it) = info.p_rasterization_state.as_ref() {
            (state.rasterize, state.depth_clamp) = (it.rasterizer_discard_enable == 0, it.depth_clamp_enable != 0);
            (state.cull, state.front_face) = (it.cull_mode, it.front_face);
        }
        if let Some(it) = info.p_multisample_state.as_ref() {
            (samples, state.alpha_to_coverage) = (it.rasterization_samples.as_raw(), it.alpha_to_coverage_enable != 0);
        }
        if let Some(it) = info.p_depth_stencil_state.as_ref() {
            state.depth_test = (it.depth_test_enable != 0).then_some(it.depth_compare_op);
            state.depth_write = it.depth_test_enable != 0 && it.depth_write_enable != 0;
            state.stencil = (it.stencil_test_enable != 0).then_some([it.front, it.back]);
        }
        if let Some(it) = info.p_color_blend_state.as_ref() {
            state.blends = items(it.p_attachments, it.attachment_count as usize, "pAttachments")?.into();
            state.blend_constants = it.blend_constants;
        }
    }
    Ok((state, samples))
}

/// The same for the stages that `wavelift_translate_draw` takes, which all have the same memory. The job holds what their
/// plans name, and so lacks what only the running shaders find.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_capture_draw(
    launches: *const *const WaveliftLaunch,
    dispatches: *const *const WaveliftDispatch,
    count: usize,
    capture: *const WaveliftDrawCapture,
    folder: *const c_char,
    may_lack_memory: *mut u32,
) -> WaveliftStatus {
    let format = |&number: &u32| vk::Format::from_raw(number as i32);
    let ranges = |ranges: &[WaveliftRange]| Vec::from_iter(ranges.iter().map(|&range| Range::from(range)));
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let (given, folder) = (read(capture, "capture")?, text(folder, "folder")?);
        let (call, [width, height, layers]) = (read(given.call, "call")?.to_rust()?, given.size);
        let (images, floats) = (read_images(given.images, given.image_count)?, read_floats(given.options)?);
        let info = given.pipeline_create_info.cast::<vk::GraphicsPipelineCreateInfo<'_>>().as_ref();
        let buffers = items(given.vertex_buffers, given.vertex_buffer_count as usize, "vertex_buffers")?;
        let (mut state, samples) = read_state(&info.copied().unwrap_or_default(), buffers)?;
        let memory = ranges(items(given.memory, given.memory_count as usize, "memory")?);
        let (mut colours, mut feedback) =
            (Vec::from_iter(given.colour_formats.iter().map(format)), ranges(&given.feedback));
        while colours.pop_if(|last| *last == vk::Format::UNDEFINED).is_some() {}
        while feedback.pop_if(|last| last.is_empty()).is_some() {}
        state.blends.truncate(colours.len());
        with_stages(launches, dispatches, count, |stages| {
            let capture =
                DrawCapture::new(stages, call, &state, [width, height]).layers(layers.max(1)).samples(samples);
            let capture = capture.colours(&colours).feedback(&feedback).images(&images).memory(&memory).float(floats);
            let capture = if given.depth_format == 0 { capture } else { capture.depth(format(&given.depth_format)) };
            tell(capture.write(folder)?, may_lack_memory)
        })
    })
}

fn run(path: &str, interprets: bool) -> std::result::Result<Outcome, job::Error> {
    match Job::load_with(path, &offered()) {
        Err(job::Error::Draws(_)) if !interprets => {
            let drawing = Drawing::load_with(path, &offered())?;
            drawing.run(&Device::builder().open()?, &drawing.options())
        }
        Ok(job) if !interprets => job.run(&Device::builder().open()?, &job.options()),
        job => job?.interpret(STEP_LIMIT),
    }
}

/// Runs a job file on a Vulkan device that it opens, or a dispatch on the interpreter if `interpret` is 1. It then calls
/// `visit` with the name and the bytes of each region and target. Unlike the `wavelift` command, it has the instructions
/// that this build of the library adds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_replay(
    job: *const c_char,
    interpret: u32,
    visit: Option<unsafe extern "C" fn(user: *mut c_void, name: *const c_char, bytes: *const u8, size: usize)>,
    user: *mut c_void,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let visit = visit.ok_or_else(|| Failure::invalid("`visit` is null"))?;
        let outcome = run(text(job, "job")?, interpret != 0)?;
        let targets = outcome.pictures().iter().map(|picture| (picture.name(), picture.bytes()));
        for (name, bytes) in outcome.regions().chain(targets) {
            visit(user, c_string(name).as_ptr(), bytes.as_ptr(), bytes.len());
        }
        Ok(())
    })
}
