//! The keys of a job that describes draws, and what its fixed-function state is in Vulkan.

use std::array;
use std::path::PathBuf;

use serde::Deserialize;

use super::format::Format;
use super::guest::DrawKeys;
use super::options::{FeedbackEntry, OptionsEntry};
use crate::job::JobMemory;
use crate::job::file::{Bank, Chip, Float, Isa, RegionEntry, Word, regions, targets};
use crate::vulkan::ash::vk;
use crate::vulkan::{DrawCall, DrawState, Indices, VertexStream};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a job, with keys such as `isa` and `draws`", bound = "")]
pub(super) struct DrawingFile<G: DrawKeys> {
    #[serde(rename = "isa")]
    _isa: Word<Isa>,
    pub chip: Option<Word<Chip>>,
    pub float: Option<Word<Float>>,
    pub extensions: Option<Vec<String>>,
    #[serde(default, deserialize_with = "regions")]
    pub memory: Vec<(String, RegionEntry)>,
    #[serde(deserialize_with = "targets")]
    pub targets: Vec<(String, TargetEntry)>,
    pub draws: Vec<DrawEntry<G>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a target, such as {format: rgba8_unorm, size: [64, 64]}")]
pub(super) struct TargetEntry {
    pub format: Word<Format>,
    pub size: [u32; 2],
    pub layers: Option<u32>,
    pub samples: Option<u32>,
    pub clear: Option<Vec<f64>>,
    pub store: Option<Store>,
    pub scale: Option<f32>,
    pub attach: Option<u64>,
}

/// Where a target goes in guest memory.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a place, such as {address: 0x1000, row_bytes: 256}")]
pub(super) struct Store {
    pub address: u64,
    pub row_bytes: u32,
    pub layer_bytes: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a draw, with keys such as `vertex` and `count`", bound = "")]
pub(super) struct DrawEntry<G: DrawKeys> {
    pub vertex: Option<G::Vertex>,
    pub control: Option<G::Control>,
    pub evaluation: Option<G::Evaluation>,
    pub geometry: Option<G::Geometry>,
    pub mesh: Option<G::Mesh>,
    pub pixel: Option<G::Pixel>,
    pub state: Option<G::State>,
    /// It stands in for all of those.
    pub recipe: Option<PathBuf>,
    #[serde(default)]
    pub options: OptionsEntry,
    #[serde(default)]
    pub feedback: Vec<FeedbackEntry>,
    #[serde(default)]
    pub colours: Vec<Option<String>>,
    pub depth: Option<String>,

    count: Option<u32>,
    instances: Option<u32>,
    #[serde(default)]
    first: u32,
    #[serde(default)]
    first_instance: u32,
    #[serde(default)]
    vertex_offset: i32,
    indices: Option<IndicesEntry>,
    indirect: Option<u64>,
    #[serde(default)]
    pub attributes: Vec<AttributeEntry>,
    topology: Option<Word<Topology>>,
    patch: Option<u32>,
    rasterize: Option<bool>,
    #[serde(default)]
    restart: bool,
    cull: Option<Word<Cull>>,
    front: Option<Word<Front>>,
    #[serde(default)]
    viewports: Vec<ViewportEntry>,
    #[serde(default)]
    scissors: Vec<[u16; 4]>,
    depth_test: Option<Word<Compare>>,
    depth_write: Option<bool>,
    #[serde(default)]
    depth_clamp: bool,
    stencil: Option<StencilEntry>,
    stencil_back: Option<StencilEntry>,
    #[serde(default)]
    blends: Vec<BlendEntry>,
    #[serde(default)]
    blend_constants: [f32; 4],
    #[serde(default)]
    alpha_to_coverage: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "indices, such as {address: 0x1000, bits: 16}")]
struct IndicesEntry {
    address: u64,
    bits: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an attribute, such as {format: rg32_float, buffer: NAME, stride: 8}")]
pub(super) struct AttributeEntry {
    location: Option<u32>,
    pub format: Word<Format>,
    buffer: Bank,
    #[serde(default)]
    offset: u32,
    stride: Option<u32>,
    #[serde(default)]
    per_instance: bool,
    step_rate: Option<u32>,
}

impl AttributeEntry {
    fn host(&self, place: u32, layout: &JobMemory) -> Result<VertexStream, String> {
        let (Word(format), location) = (self.format, self.location.unwrap_or(place));
        let range = layout.range(&self.buffer, &format!("the buffer of attribute {location}"))?;
        let bytes = range.start.saturating_add(self.offset.into())..range.end;
        let mut stream = VertexStream::new(location, format.host(), bytes, self.stride.unwrap_or(format.texel_bytes()));
        (stream.per_instance, stream.step_rate) = (self.per_instance, self.step_rate.unwrap_or(1));
        Ok(stream)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a viewport, such as {area: [0, 0, 64, 64]}")]
struct ViewportEntry {
    area: [f32; 4],
    depths: Option<[f32; 2]>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a stencil test, such as {test: equal, reference: 1}")]
struct StencilEntry {
    test: Option<Word<Compare>>,
    pass: Option<Word<Stencil>>,
    fail: Option<Word<Stencil>>,
    depth_fail: Option<Word<Stencil>>,
    #[serde(default)]
    reference: u8,
    test_mask: Option<u8>,
    write_mask: Option<u8>,
}

/// The factors of the source and of the destination, and what joins them.
type Equation = (Word<Factor>, Word<Operation>, Word<Factor>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a blend, such as {colour: [one, add, one]}")]
struct BlendEntry {
    colour: Option<Equation>,
    alpha: Option<Equation>,
    write: Option<[bool; 4]>,
}

/// Declares the names of a Vulkan enumeration, in the order of its numbers. The first is the default.
macro_rules! names {
    ($($name:ident for $host:ident: $first:ident $($rest:ident)*;)*) => {$(
        #[derive(Clone, Copy, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(super) enum $name { $first, $($rest),* }

        impl $name {
            fn host(word: impl Into<Option<Word<Self>>>) -> vk::$host {
                vk::$host::from_raw(word.into().map_or(0, |Word(name)| name as _))
            }
        }
    )*};
}

names! {
    Topology for PrimitiveTopology: Points Lines LineStrip Triangles TriangleStrip TriangleFan
        LinesAdjacency LineStripAdjacency TrianglesAdjacency TriangleStripAdjacency Patches Rectangles Quads QuadStrip;
    Cull for CullModeFlags: None Front Back Both;
    Front for FrontFace: CounterClockwise Clockwise;
    Compare for CompareOp: Never Less Equal LessEqual Greater NotEqual GreaterEqual Always;
    Stencil for StencilOp: Keep Zero Replace Increment Decrement Invert IncrementWrap DecrementWrap;
    Operation for BlendOp: Add Subtract ReverseSubtract Min Max;
    Factor for BlendFactor:
        Zero One SrcColour OneMinusSrcColour DstColour OneMinusDstColour SrcAlpha OneMinusSrcAlpha DstAlpha
        OneMinusDstAlpha ConstantColour OneMinusConstantColour ConstantAlpha OneMinusConstantAlpha SrcAlphaSaturate
        Src1Colour OneMinusSrc1Colour Src1Alpha OneMinusSrc1Alpha;
}

impl StencilEntry {
    fn host(self) -> vk::StencilOpState {
        let [pass_op, fail_op, depth_fail_op] = [self.pass, self.fail, self.depth_fail].map(Stencil::host);
        let [compare_mask, write_mask] = [self.test_mask, self.write_mask].map(|mask| mask.unwrap_or(0xff).into());
        let (compare_op, reference) =
            (Compare::host(self.test.unwrap_or(Word(Compare::Always))), self.reference.into());
        vk::StencilOpState { fail_op, pass_op, depth_fail_op, compare_op, compare_mask, write_mask, reference }
    }
}

impl BlendEntry {
    fn host(&self) -> vk::PipelineColorBlendAttachmentState {
        let colour = self.colour.unwrap_or((Word(Factor::One), Word(Operation::Add), Word(Factor::Zero)));
        let alpha = self.alpha.unwrap_or(colour);
        let written = self.write.unwrap_or([true; 4]).iter().rev().fold(0, |mask, &on| mask << 1 | u32::from(on));
        vk::PipelineColorBlendAttachmentState {
            blend_enable: self.colour.or(self.alpha).is_some().into(),
            src_color_blend_factor: Factor::host(colour.0),
            color_blend_op: Operation::host(colour.1),
            dst_color_blend_factor: Factor::host(colour.2),
            src_alpha_blend_factor: Factor::host(alpha.0),
            alpha_blend_op: Operation::host(alpha.1),
            dst_alpha_blend_factor: Factor::host(alpha.2),
            color_write_mask: vk::ColorComponentFlags::from_raw(written),
        }
    }
}

impl<G: DrawKeys> DrawEntry<G> {
    pub fn has_dual_source(&self) -> bool {
        let mut equations = self.blends.iter().flat_map(|blend| blend.colour.into_iter().chain(blend.alpha));
        equations.any(|(Word(source), _, Word(target))| (source as u8).max(target as u8) >= Factor::Src1Colour as u8)
    }

    /// The topology, if Vulkan lacks it.
    pub fn console_topology(&self) -> Option<crate::Topology> {
        match self.topology?.0 {
            Topology::Rectangles => Some(crate::Topology::Rectangles),
            Topology::Quads => Some(crate::Topology::Quads),
            Topology::QuadStrip => Some(crate::Topology::QuadStrip),
            _ => None,
        }
    }

    pub fn call(&self) -> Result<DrawCall, String> {
        let mut call = DrawCall::new(self.count.ok_or("`count` is missing")?);
        call.instances = self.instances.unwrap_or(1);
        (call.first, call.first_instance, call.vertex_offset) = (self.first, self.first_instance, self.vertex_offset);
        if call.first.checked_add(call.count).zip(call.first_instance.checked_add(call.instances)).is_none() {
            return Err("its vertices and its instances are numbered below 2^32".into());
        } else if call.vertex_offset != 0 && self.indices.is_none() {
            return Err("`vertex_offset` is added to `indices`; without them, give `first`".into());
        }
        call.indirect = self.indirect;
        if self.indirect.is_some() && (call.first, call.first_instance, call.vertex_offset) != (0, 0, 0) {
            return Err(
                "with `indirect`, the command in memory gives `first`, `first_instance` and `vertex_offset`".into()
            );
        }
        call.indices = match self.indices {
            None => None,
            Some(IndicesEntry { address, bits: 16 }) => Some(Indices::U16(address)),
            Some(IndicesEntry { address, bits: 32 }) => Some(Indices::U32(address)),
            Some(IndicesEntry { bits, .. }) => return Err(format!("indices have 16 or 32 `bits`, not {bits}")),
        };
        Ok(call)
    }

    pub fn state(&self, layout: &JobMemory) -> Result<DrawState, String> {
        let faces = [self.stencil, self.stencil_back.or(self.stencil)];
        if self.depth.is_none() && (self.depth_test.is_some() || self.depth_write == Some(true) || faces[1].is_some()) {
            return Err("a depth or stencil test needs a `depth` target".into());
        }
        let viewport = |&ViewportEntry { area: [x, y, width, height], depths }: &ViewportEntry| {
            let [min_depth, max_depth] = depths.unwrap_or([0.0, 1.0]);
            vk::Viewport { x, y, width, height, min_depth, max_depth }
        };
        let scissor = |&[x, y, width, height]: &[u16; 4]| vk::Rect2D {
            offset: vk::Offset2D { x: x.into(), y: y.into() },
            extent: vk::Extent2D { width: width.into(), height: height.into() },
        };
        let passes = vk::StencilOpState::default().compare_op(vk::CompareOp::ALWAYS);
        let mut state = DrawState::default();
        if self.console_topology().is_none() {
            state.topology = Topology::host(self.topology.unwrap_or(Word(Topology::Triangles)));
        }
        if self.patch.is_some() != (state.topology == vk::PrimitiveTopology::PATCH_LIST) {
            return Err("`patch` and `topology: patches` go together".into());
        }
        (state.patch, state.rasterize) = (self.patch.unwrap_or(state.patch), self.rasterize.unwrap_or(true));
        let attributes = self.attributes.iter().zip(0..).map(|(attribute, place)| attribute.host(place, layout));
        state.attributes = attributes.collect::<Result<_, _>>()?;
        (state.primitive_restart, state.alpha_to_coverage) = (self.restart, self.alpha_to_coverage);
        (state.cull, state.front_face) = (Cull::host(self.cull), Front::host(self.front));
        state.viewports = self.viewports.iter().map(viewport).collect();
        state.scissors = self.scissors.iter().map(scissor).collect();
        state.depth_test = self.depth_test.map(Compare::host);
        state.depth_clamp = self.depth_clamp;
        state.depth_write = self.depth_write.unwrap_or(self.depth_test.is_some());
        state.stencil = faces[1].map(|_| array::from_fn(|face| faces[face].map_or(passes, StencilEntry::host)));
        state.blends = self.blends.iter().map(BlendEntry::host).collect();
        state.blend_constants = self.blend_constants;
        Ok(state)
    }
}
