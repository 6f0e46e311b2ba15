//! The state of the 3D engine that a draw's shaders depend on, and the linking of its stages.

use wavelift_runtime::model::image::TexelType;
use wavelift_runtime::model::stage::{
    Domain, FeedbackBuffer, MAX_FEEDBACK_BUFFERS, MAX_PATCH_VERTICES, MAX_TARGETS, Primitive, Role, Spacing,
    StageOptions, Tessellation, VertexSource,
};
use wavelift_runtime::model::{Cause, Error};

use super::attributes::{self as attribute, AttributeSet, Link, Mode};
use super::{Extension, Header, Resources};

/// All that is fixed about a draw's shaders besides their headers and their code.
///
/// Each [`StageLaunch`](super::StageLaunch) keeps only the part that concerns its stage.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PipelineState {
    /// The attributes' types, the depth range, the point size, the alpha test and so on. By default no clip distance is
    /// enabled. Transform feedback is given in `feedback`.
    pub options: StageOptions,
    /// Where the shaders find their textures and storage buffers. A stage can be given
    /// [its own](super::StageLaunch::with_resources).
    pub resources: Resources,
    /// Instructions to add or to override.
    pub extensions: Vec<Extension>,
    /// A vertex program that runs before the one of the first header.
    pub program_a: Option<ProgramA>,
    /// How patches are cut up. [`tessellation_mode`] reads it from its register.
    pub tessellation: Tessellation,
    /// The vertices of a patch, for an evaluation shader that has no control shader. The default is 3.
    pub patch_vertices: u8,
    /// The four outer and two inner levels of such a patch. By default they are 1.
    pub default_levels: [f32; 6],
    /// Where the draw's vertices come from. Only a host that lacks geometry shaders, stores in the vertex stage or
    /// transform feedback needs it, and the vertex shader's [attributes](super::Arguments::attributes) with it.
    pub vertex_source: Option<VertexSource>,
    /// What a geometry shader is given.
    pub primitive: Primitive,
    /// A bit for each attribute, by its address over 4, that a passthrough geometry shader does not pass on.
    pub passthrough_mask: [u32; 8],
    /// What transform feedback writes to each buffer.
    pub feedback: [Option<StreamOut>; MAX_FEEDBACK_BUFFERS],
    /// Whether the host draws each of the guest's quads as two triangles, so that primitive ids must be halved.
    pub quads_as_triangles: bool,
    /// Whether `SR_Y_DIRECTION` is -1.
    pub y_negate: bool,
    /// Whether `IPA.SC` takes the provoking vertex's value.
    pub flat_shading: bool,
    /// Whether a primitive that faces back has the back colours.
    pub two_sided: bool,
    /// Whether a point's second coordinate is 1 at its top.
    pub sprites_rise: bool,
    /// What each colour target holds.
    pub targets: [TexelType; MAX_TARGETS],
    /// The targets that colour 0 goes to, if the header does not ask for several. The default is 1.
    pub target_count: u8,
    /// Whether colour 1 is the second source of target 0's blending.
    pub dual_source: bool,
    /// Whether the depth and stencil tests come before the pixel shader.
    pub early_tests: bool,
    /// Whether the pixel shader runs for each sample.
    pub per_sample: bool,
    /// The samples of a pixel: 1, 2, 4, 8 or 16. Only `PIXLD` tells it. The default is 1.
    pub samples: u8,
}

impl Default for PipelineState {
    fn default() -> Self {
        Self {
            options: StageOptions::default(),
            resources: Resources::default(),
            extensions: Vec::new(),
            program_a: None,
            tessellation: Tessellation::default(),
            patch_vertices: 3,
            default_levels: [1.0; _],
            vertex_source: None,
            primitive: Primitive::Triangle,
            passthrough_mask: [0; _],
            feedback: Default::default(),
            quads_as_triangles: false,
            y_negate: false,
            flat_shading: false,
            two_sided: false,
            sprites_rise: false,
            targets: Default::default(),
            target_count: 1,
            dual_source: false,
            early_tests: false,
            per_sample: false,
            samples: 1,
        }
    }
}

/// The first of two vertex programs. Both run as one shader, whose entry is this one's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProgramA {
    /// Its header.
    pub header: Header,
    /// The address of program B's code, less that of its own.
    pub distance: i32,
}

/// What transform feedback writes to one buffer for each vertex.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StreamOut {
    /// The stream whose vertices it takes.
    pub stream: u8,
    /// The bytes from one vertex to the next.
    pub stride: u32,
    /// For each word, the address over 4 of its attribute. One that the shader does not write, such as 0xff, is skipped.
    pub attributes: Vec<u8>,
}

/// Reads `SET_TESSELLATION_PARAMETERS`.
pub fn tessellation_mode(register: u32) -> Result<Tessellation, Error> {
    let field = |low: u32| (register >> low & 3) as usize;
    let domain = [Domain::Isolines, Domain::Triangles, Domain::Quads].get(field(0));
    let spacing = [Spacing::Equal, Spacing::Odd, Spacing::Even].get(field(4));
    match domain.zip(spacing).filter(|_| register & !0x333 == 0) {
        Some((&domain, &spacing)) => {
            Ok(Tessellation { domain, spacing, clockwise: field(8) == 2, points: field(8) == 0 })
        }
        None => Err(refusal(format!("{register:#x} is no tessellation mode"))),
    }
}

pub(super) fn refusal(problem: impl Into<String>) -> Error {
    Cause::Launch(problem.into()).into()
}

/// A stage, with what it takes from the one before it and leaves for the next.
#[derive(Clone, Copy)]
pub(super) struct Linked {
    pub header: Header,
    pub reads: AttributeSet,
    pub writes: AttributeSet,
    /// What a passthrough shader passes on. It is among both of those.
    pub passed: AttributeSet,
    pub input: Link,
    pub output: Link,
    /// Whether it is the last before the rasteriser.
    pub is_last: bool,
}

impl PipelineState {
    fn problem(&self, headers: &[Header]) -> Option<String> {
        let roles = Vec::from_iter(headers.iter().map(Header::role));
        let is_unpaired = roles.contains(&Role::Control) && !roles.contains(&Role::Evaluation);
        Some(if roles.first() != Some(&Role::Vertex) || !roles.is_sorted_by(|earlier, later| earlier < later) {
            let given = Vec::from_iter(roles.iter().map(|role| role.name())).join(", ");
            format!("a draw's stages start with a vertex shader and follow in order, and these are [{given}]")
        } else if is_unpaired {
            "a control shader needs an evaluation shader".into()
        } else if let Some(first) = self.program_a.filter(|first| first.header.role() != Role::Vertex) {
            format!("program A is a {} shader", first.header.role().name())
        } else if let Some(first) = self.program_a.filter(|first| first.distance == 0 || first.distance % 32 != 0) {
            format!("programs A and B lie a multiple of 32 bytes apart, not {}", first.distance)
        } else if !(1..=MAX_PATCH_VERTICES).contains(&self.patch_vertices) {
            format!("a patch has 1 to {MAX_PATCH_VERTICES} vertices, not {}", self.patch_vertices)
        } else if !self.samples.is_power_of_two() || self.samples > 16 {
            format!("a pixel has 1, 2, 4, 8 or 16 samples, not {}", self.samples)
        } else if usize::from(self.target_count) > MAX_TARGETS {
            format!("there are at most {MAX_TARGETS} colour targets, not {}", self.target_count)
        } else {
            return None;
        })
    }

    /// How a pixel shader reads a word. A back colour is read as its front one is.
    fn mode(&self, header: &Header, word: u8) -> Option<Mode> {
        let is_back = self.two_sided && (attribute::BACK_COLOURS..attribute::DISTANCES).contains(&word);
        let word = if is_back { word - (attribute::BACK_COLOURS - attribute::COLOURS) } else { word };
        if header.role() == Role::Pixel { header.mode(word) } else { None }
    }

    pub(super) fn link(&self, headers: &[Header]) -> Result<Vec<Linked>, Error> {
        self.problem(headers).map_or(Ok(()), |problem| Err(refusal(problem)))?;
        let last = headers.iter().rposition(|header| header.role() != Role::Pixel).unwrap_or(0);
        let captured =
            AttributeSet::from_iter(self.feedback.iter().flatten().flat_map(|it| it.attributes.iter().copied()));
        let (mut stages, mut before) = (Vec::<Linked>::new(), AttributeSet::default());
        for (index, &header) in headers.iter().enumerate() {
            let (mut reads, mut writes, mut passed) = (header.inputs(), header.outputs(), AttributeSet::default());
            if let Some(first) = self.program_a.filter(|_| index == 0) {
                (reads, writes) = (reads | first.header.inputs(), writes | first.header.outputs());
            } else if header.role() == Role::Pixel {
                reads = (0..=u8::MAX).filter(|&word| self.mode(&header, word).is_some()).collect();
            } else if header.passes_through() {
                let next = headers.get(index + 1);
                let is_read = |&word: &u8| next.is_some_and(|next| self.mode(next, word).is_some());
                let wanted = AttributeSet::rasterised() | captured | (0..=u8::MAX).filter(is_read).collect();
                passed = before & wanted & !AttributeSet(self.passthrough_mask);
                (reads, writes) = (reads | passed, writes | passed);
            }
            let (input, output) = (Link::default(), Link::default());
            stages.push(Linked { header, reads, writes, passed, input, output, is_last: index == last });
            before = writes;
        }
        for index in 0..=last {
            let (own, next) = (stages[index], stages.get(index + 1).copied());
            let mut handed = own.writes & next.map(|next| next.reads).unwrap_or_default();
            let mut kept =
                own.header.read_back() | if own.is_last { own.writes & captured } else { AttributeSet::default() };
            if let Some(first) = self.program_a.filter(|_| index == 0) {
                kept = kept | first.header.read_back();
            }
            match own.header.role() {
                // The lanes of a patch can share only what they export.
                Role::Control => handed = handed | kept,
                // Only a geometry shader replaces the host's primitive id.
                Role::Geometry => {}
                _ => handed = handed & !AttributeSet::from_iter([attribute::PRIMITIVE_ID]),
            }
            let output = Link::new(handed, kept, |word| self.mode(&next?.header, word)).ok_or_else(|| {
                refusal(format!("the {} shader's outputs need more than 32 vectors", own.header.role().name()))
            })?;
            stages[index].output = output;
            stages.get_mut(index + 1).into_iter().for_each(|next| next.input = output);
        }
        Ok(stages)
    }

    /// The options of one stage.
    pub(super) fn options_of(&self, stage: &Linked, patch_parameters: u32) -> StageOptions {
        let distances =
            (0..8).fold(0, |bits, index| bits | u8::from(stage.writes.contains(attribute::DISTANCES + index)) << index);
        let options = self.options.of_stage(stage.header.role(), stage.is_last.then_some(distances));
        let buffers = self.feedback.iter().enumerate().filter_map(|(buffer, layout)| Some((buffer, layout.as_ref()?)));
        let options = buffers.filter(|_| stage.is_last).fold(options, |options, (buffer, layout)| {
            let words = layout.attributes.iter().map(|&word| stage.output.slot(word)).collect();
            options.feedback(buffer, FeedbackBuffer { stream: layout.stream, stride: layout.stride, words })
        });
        options.exporting(stage.output.exported, patch_parameters)
    }
}
