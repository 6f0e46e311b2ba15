//! Checks that a draw's state gives its shaders what they take. Vulkan leaves anything else undefined.

use ash::vk::PrimitiveTopology as Topology;

use super::state::DrawState;
use crate::model::stage::{Primitive, Role, StageInterface, VertexInput};
use crate::shader::Shader;
use crate::vulkan::Error;

impl DrawState {
    /// What its topology makes, unless that is patches.
    pub fn primitive(&self) -> Option<Primitive> {
        Some(match self.topology {
            Topology::POINT_LIST => Primitive::Point,
            Topology::LINE_LIST | Topology::LINE_STRIP => Primitive::Line,
            Topology::TRIANGLE_LIST | Topology::TRIANGLE_STRIP | Topology::TRIANGLE_FAN => Primitive::Triangle,
            Topology::LINE_LIST_WITH_ADJACENCY | Topology::LINE_STRIP_WITH_ADJACENCY => Primitive::LineAdjacency,
            Topology::TRIANGLE_LIST_WITH_ADJACENCY | Topology::TRIANGLE_STRIP_WITH_ADJACENCY => {
                Primitive::TriangleAdjacency
            }
            _ => return None,
        })
    }

    pub(super) fn check_suits(&self, stages: &[&Shader]) -> Result<(), Error> {
        if !self.rasterize && stages.iter().any(|stage| stage.role() == Role::Pixel) {
            return Err(Error::Invalid("a draw that makes no pixels has no pixel shader".into()));
        }
        let Some(StageInterface::Vertex(vertex)) = stages.first().map(|first| &first.interface().stage) else {
            return Ok(());
        };
        for &VertexInput { location, texels } in &vertex.inputs {
            let given = self.attributes.iter().find(|stream| stream.location == location);
            if given.and_then(|stream| stream.describe()).is_none_or(|(_, found)| found != texels) {
                return Err(Error::Invalid(format!(
                    "the vertex shader needs an attribute {location} of {texels:?} values"
                )));
            }
        }
        let unpaired = || Err(Error::Invalid("tessellation shaders and a list of patches go together".into()));
        let mut made = self.primitive();
        for stage in stages {
            match (&stage.interface().stage, made) {
                (StageInterface::Evaluation(_), Some(_)) => return unpaired(),
                (StageInterface::Evaluation(evaluation), None) => made = Some(evaluation.tessellation.primitive()),
                (StageInterface::Geometry(geometry), Some(given)) if geometry.input != given => {
                    let input = geometry.input;
                    return Err(Error::Invalid(format!(
                        "the geometry shader takes a {input:?}, and is given a {given:?}"
                    )));
                }
                _ => {}
            }
        }
        if made.is_none() && self.topology == Topology::PATCH_LIST { unpaired() } else { Ok(()) }
    }
}
