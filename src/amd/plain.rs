//! What the generations share of a vertex or domain shader that is merged with no other, and that exports its results.

use wavelift_runtime::guest::groups::{Group, Term};
use wavelift_runtime::model::stage::{Slot, StageOp};

use super::bit;
use super::wave::Registers;

/// `SO_EN`, above the four bits of `SO_BASE_EN`.
const STREAM_OUT: u32 = 4;

/// Bits of `PA_CL_VS_OUT_CNTL`.
pub(super) const POINT_SIZE: u32 = 16;
const LAYER: u32 = 18;
const VIEWPORT: u32 = 19;
const MISC_VECTOR: u32 = 21;
const DISTANCE_VECTORS: u32 = 22;

/// What a vertex shader exports besides its position and parameters. By default it is nothing.
///
/// The point size, the layer and the viewport share the second position export. Distances fill the next ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct VertexOutputs {
    /// Whether it gives the size of points.
    pub point_size: bool,
    /// Whether it picks the layer.
    pub layer: bool,
    /// Whether it picks the viewport.
    pub viewport: bool,
    /// A bit for each of the eight distances that clips.
    pub clip_distances: u8,
    /// A bit for each that culls.
    pub cull_distances: u8,
}

impl VertexOutputs {
    /// As `PA_CL_VS_OUT_CNTL`.
    pub(super) fn control(self) -> u32 {
        let VertexOutputs { point_size, layer, viewport, clip_distances, cull_distances } = self;
        let distances = clip_distances | cull_distances;
        let flags = [
            (point_size, POINT_SIZE),
            (layer, LAYER),
            (viewport, VIEWPORT),
            (point_size || layer || viewport, MISC_VECTOR),
            (distances & 0x0f != 0, DISTANCE_VECTORS),
            (distances & 0xf0 != 0, DISTANCE_VECTORS + 1),
        ];
        let masks = u32::from(clip_distances) | u32::from(cull_distances) << 8;
        flags.into_iter().fold(masks, |word, (is_set, index)| word | u32::from(is_set) << index)
    }
}

/// Which SGPRs follow the user data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Plain {
    /// As bits 8 to 12 of `SPI_SHADER_PGM_RSRC2_VS`.
    pub streams: u32,
    /// The offset of the off-chip block, if there is one.
    pub off_chip: Option<u32>,
}

impl Plain {
    /// Fills in the SGPRs. `streamed` gives the first two of those for stream-out.
    pub fn start<'w>(self, wave: &Registers<'w, '_>, active: Term<'w>, streamed: impl FnOnce() -> [Term<'w>; 2]) {
        let mut words = match bit(self.streams, STREAM_OUT) {
            true => streamed().into(),
            false => Vec::from_iter(self.off_chip.map(|_| wave.writer.word(0))),
        };
        words.extend((0..4).filter(|&buffer| bit(self.streams, buffer.into())).map(|buffer| wave.extra(buffer)));
        words.extend(self.off_chip.map(|offset| wave.writer.word(offset)));
        wave.start_with(words, active);
    }

    /// The same for a group of one wave, whose primitives are handed on as they came.
    pub fn enter_group<'w>(self, wave: &Registers<'w, '_>, group: &Group<'w>) {
        let (writer, corners) = (wave.writer, group.corners.len() as u32);
        let written = || wave.extra(4).beyond(group.earlier).at_most(group.primitives) * corners;
        self.start(wave, group.lane.below(group.vertices), || [written() << 16, group.earlier * corners]);
        writer.stage_op(writer.flag(true), StageOp::SetMeshCounts([group.vertices.value, group.primitives.value]));
        group.corners.iter().zip(0..).for_each(|(&lane, corner)| writer.export(Slot::Index(corner), lane));
    }
}

/// The setters that each generation's builder has.
macro_rules! vertex_methods {
    () => {
        /// Promises that the targets have at most so many layers. A host's mesh shaders may reach only a few, so without
        /// this, groups that pick a layer may have to go through buffers.
        pub fn layers(mut self, layers: u16) -> Self {
            self.0.layers = layers;
            self
        }

        /// Chooses whether loads at the vertex's or the instance's index become Vulkan vertex attributes, as far as they can.
        pub fn fetch_attributes(mut self, attributes: bool) -> Self {
            self.0.attributes = attributes;
            self
        }

        /// Says what the position exports after the first hold.
        pub fn outputs(self, outputs: VertexOutputs) -> Self {
            self.output_control(outputs.control())
        }

        /// The same from `PA_CL_VS_OUT_CNTL`.
        pub fn output_control(mut self, register: u32) -> Self {
            self.0.outputs = register;
            self
        }

        /// Gives points this size unless the shader exports one. Vulkan needs a size to draw points.
        pub fn point_size(mut self, pixels: f32) -> Self {
            self.0.point_size = Some(pixels.to_bits());
            self
        }
    };
}

pub(super) use vertex_methods;
