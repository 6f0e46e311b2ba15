//! The launch states of a Maxwell draw.

use std::ptr;

use wavelift::image::TexelType;
use wavelift::maxwell::{self, Header, PipelineState, ProgramA, Resources, StageLaunch, StreamOut};
use wavelift::{AttributeLayout, Primitive, VertexSource};

use crate::abi::{Growing, borrow_mut, create, items, pick, put, read};
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::groups::WaveliftAssembly;
use crate::guest::{WAVELIFT_MAXWELL_POOL_ARGUMENTS, WaveliftRange};
use crate::launch::WaveliftLaunch;
use crate::stage_options::{WaveliftStageOptions, read_stage_options};

/// The bytes in the program header that comes before a graphics stage's code.
pub const WAVELIFT_MAXWELL_HEADER_BYTES: usize = 80;

/// What transform feedback writes to one buffer for each vertex.
#[repr(C)]
pub struct WaveliftMaxwellStreamOut {
    pub stream: u32,
    /// The bytes from one vertex to the next.
    pub stride: u32,
    /// How many words it takes. With none, the buffer is not filled.
    pub count: u32,
    /// For each word, the address over 4 of its attribute. One that the shader does not write, such as 0xff, is skipped.
    pub attributes: [u8; 128],
}

/// How a vertex attribute lies in guest memory.
#[repr(C)]
pub struct WaveliftAttributeLayout {
    /// A `VkFormat`, or 0 for an attribute that the draw lacks.
    pub format: u32,
    /// The bytes from one element to the next.
    pub stride: u32,
    /// Whether there is an element for each instance, and not for each vertex.
    pub per_instance: u32,
    /// How many instances then share each element. With 0, all do.
    pub step_rate: u32,
}

/// The state of the 3D engine that a draw's shaders depend on.
#[repr(C)]
pub struct WaveliftMaxwellPipeline {
    pub struct_size: u32,
    /// The constant bank in which bound instructions find their handles: `SET_BINDLESS_TEXTURE`.
    pub handle_bank: u32,
    /// Whether a handle's texture index also picks its sampler: `SET_SAMPLER_BINDING`.
    pub linked_samplers: u32,
    /// The bank that lists storage buffers by address and size, 16 bytes apart.
    pub storage_bank: u32,
    /// For each `WaveliftStage`, the first byte of its list, and the byte after its last.
    pub storage_offsets: [[u32; 2]; 6],
    /// Unless 0, a vertex program A runs first, and program B's code lies this many bytes after its own. The vertex
    /// stage's entry is then A's code.
    pub program_distance: i32,
    pub program_a_header: [u8; WAVELIFT_MAXWELL_HEADER_BYTES],
    /// `SET_TESSELLATION_PARAMETERS`.
    pub tessellation_mode: u32,
    /// For an evaluation shader with no control shader: the vertices of a patch, and its four outer and two inner levels.
    pub patch_vertices: u32,
    pub default_levels: [f32; 6],
    /// The `WaveliftPrimitive` that a geometry shader is given.
    pub primitive: u32,
    /// A bit for each attribute, by its address over 4, that a passthrough geometry shader does not pass on.
    pub passthrough_mask: [u32; 8],
    pub feedback: [WaveliftMaxwellStreamOut; 4],
    /// Whether the host draws each quad as two triangles, so that primitive ids must be halved.
    pub quads_as_triangles: u32,
    /// Whether `SR_Y_DIRECTION` is -1.
    pub y_negate: u32,
    /// Whether `IPA.SC` takes the provoking vertex's value.
    pub flat_shading: u32,
    /// Whether a primitive that faces back has the back colours.
    pub two_sided: u32,
    /// Whether a point's second coordinate is 1 at its top.
    pub sprites_rise: u32,
    /// The `WaveliftTexels` of each target.
    pub target_texels: [u32; 8],
    /// The targets that colour 0 goes to, if the header does not ask for several.
    pub target_count: u32,
    /// Whether colour 1 is the second source of target 0's blending.
    pub dual_source: u32,
    /// Whether the depth and stencil tests come before the pixel shader.
    pub early_tests: u32,
    /// Whether the pixel shader runs for each sample.
    pub per_sample: u32,
    /// The samples of a pixel. 0 stands for 1.
    pub samples: u32,
    /// Whether the next two are given. With them, compute shaders stand in for vertex and geometry shaders that the host
    /// cannot run. The vertex stage's arguments then come from `wavelift_maxwell_vertex_arguments`.
    pub has_vertex_source: u32,
    pub assembly: WaveliftAssembly,
    /// By location.
    pub attributes: [WaveliftAttributeLayout; 32],
}

// SAFETY: it is numbers, with no padding.
unsafe impl Growing for WaveliftMaxwellPipeline {}

impl WaveliftMaxwellPipeline {
    pub(crate) fn to_rust(&self) -> Result<PipelineState> {
        use Primitive::{Line, LineAdjacency, Point, Triangle, TriangleAdjacency};
        let (mut state, byte) = (PipelineState::default(), |count: u32| count.min(u8::MAX.into()) as u8);
        if self.program_distance != 0 {
            let header = Header::parse(&self.program_a_header)?;
            state.program_a = Some(ProgramA { header, distance: self.program_distance });
        }
        state.tessellation = maxwell::tessellation_mode(self.tessellation_mode)?;
        (state.patch_vertices, state.default_levels) = (byte(self.patch_vertices.max(1)), self.default_levels);
        state.primitive = pick([Point, Line, Triangle, LineAdjacency, TriangleAdjacency], self.primitive, "primitive")?;
        state.passthrough_mask = self.passthrough_mask;
        for (own, given) in state.feedback.iter_mut().zip(&self.feedback).filter(|(_, given)| given.count != 0) {
            let attributes = given.attributes.get(..given.count as usize);
            let attributes = attributes.ok_or_else(|| Failure::invalid("a feedback buffer takes at most 128 words"))?;
            *own = Some(StreamOut { stream: byte(given.stream), stride: given.stride, attributes: attributes.into() });
        }
        for (own, texels) in state.targets.iter_mut().zip(self.target_texels) {
            *own = pick([TexelType::Float, TexelType::Uint, TexelType::Sint], texels, "type of texel")?;
        }
        (state.target_count, state.samples) = (byte(self.target_count), byte(self.samples.max(1)));
        (state.quads_as_triangles, state.y_negate) = (self.quads_as_triangles != 0, self.y_negate != 0);
        (state.flat_shading, state.two_sided) = (self.flat_shading != 0, self.two_sided != 0);
        (state.sprites_rise, state.dual_source) = (self.sprites_rise != 0, self.dual_source != 0);
        (state.early_tests, state.per_sample) = (self.early_tests != 0, self.per_sample != 0);
        if self.has_vertex_source != 0 {
            let attributes = self.attributes.iter().zip(0..).filter(|(it, _)| it.format != 0).map(|(it, location)| {
                let layout = AttributeLayout::new(location, it.format, it.stride);
                if it.per_instance != 0 { layout.per_instance(it.step_rate) } else { layout }
            });
            state.vertex_source = Some(VertexSource::new(self.assembly.to_rust()?, attributes));
        }
        Ok(state)
    }

    fn resources(&self, header: &Header) -> Resources {
        let [start, end] = self.storage_offsets[crate::stages::WaveliftStage::of(header.role()) as usize];
        let resources = Resources::default().handle_bank(self.handle_bank).linked_samplers(self.linked_samplers != 0);
        resources.storage_buffers(self.storage_bank, start..end)
    }
}

/// Links the `count` stages of a draw, and writes a launch for each to `out`, or nulls after a failure. `headers` holds
/// their program headers one after another, in the pipeline's order. `options` serves the whole pipeline, and may be null.
/// A dispatch's entry is the code after the header.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_maxwell_pipeline_launches_new(
    headers: *const u8,
    count: usize,
    state: *const WaveliftMaxwellPipeline,
    options: *const WaveliftStageOptions,
    out: *mut *mut WaveliftLaunch,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules, and `out` has room for `count` handles.
    guard(|| unsafe {
        (0..count).try_for_each(|index| put(out.wrapping_add(index), ptr::null_mut()))?;
        let headers = items(headers.cast::<[u8; WAVELIFT_MAXWELL_HEADER_BYTES]>(), count, "headers")?;
        let headers = headers.iter().map(|bytes| Ok(Header::parse(bytes)?)).collect::<Result<Vec<_>>>()?;
        let given = read(state, "state")?;
        let mut state = given.to_rust()?;
        (state.options, state.extensions) = (read_stage_options(options)?, crate::extensions::MAXWELL.into());
        let launches = StageLaunch::pipeline(&headers, &state)?.into_iter().zip(&headers);
        let launches = launches.map(|(launch, header)| Ok(launch.with_resources(given.resources(header))?));
        let launches = launches.collect::<Result<Vec<_>>>()?.into_iter();
        launches.enumerate().try_for_each(|(index, launch)| create(out.add(index), || Ok(WaveliftLaunch::from(launch))))
    })
}

/// The arguments of a Maxwell vertex shader that may fetch its own attributes.
pub const WAVELIFT_MAXWELL_VERTEX_ARGUMENTS: usize = 170;

/// Adds up to 32 attributes and 4 buffers of transform feedback, each from number 0 on, to the arguments that
/// `wavelift_maxwell_pool_arguments` has written. An attribute's range starts at its first element, and a buffer's where
/// the draw's first vertex goes. `arguments` has `WAVELIFT_MAXWELL_VERTEX_ARGUMENTS` words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_maxwell_vertex_arguments(
    attributes: *const WaveliftRange,
    attribute_count: usize,
    feedback: *const WaveliftRange,
    feedback_count: usize,
    arguments: *mut u32,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let attributes = items(attributes, attribute_count, "attributes")?.iter().map(|&range| range.into());
        let feedback = items(feedback, feedback_count, "feedback")?.iter().map(|&range| range.into());
        let given = maxwell::Arguments::default().attributes(attributes.enumerate()).feedback(feedback.enumerate());
        let mut words = given.to_words()?;
        words.resize(WAVELIFT_MAXWELL_VERTEX_ARGUMENTS, 0);
        let own = borrow_mut(arguments.cast::<[u32; WAVELIFT_MAXWELL_VERTEX_ARGUMENTS]>(), "arguments")?;
        own[WAVELIFT_MAXWELL_POOL_ARGUMENTS..].copy_from_slice(&words[WAVELIFT_MAXWELL_POOL_ARGUMENTS..]);
        Ok(())
    })
}
