//! The stages of a pipeline, and what each can do.
//!
//! The translator and the interpreter ask a stage questions, and never which stage it is. So a new stage answers them
//! in this file, and adds its built-ins to the SPIR-V back end.

mod interface;
pub(crate) mod link;
mod operation;
mod options;
mod primitives;
mod slot;
mod source;

pub use self::interface::*;
pub use self::operation::{Idiom, StageOp};
pub(crate) use self::operation::{NO_PARAMETER, NO_SHARED_BYTES, REFUSALS};
pub use self::options::{AttributeType, Comparison, FeedbackBuffer, MAX_FEEDBACK_BUFFERS, StageOptions};
pub(crate) use self::options::{Capture, CarriedClips};
pub use self::primitives::*;
pub use self::slot::{Interpolation, Slot, Spot};
pub use self::source::{AttributeLayout, VertexSource};
use super::Cause;
use super::groups::GroupState;
use super::image::TexelType;

/// The most colour targets.
pub const MAX_TARGETS: usize = 8;
/// The most parameters, of four words each, that pass from one stage to the next.
pub const MAX_PARAMETERS: usize = 32;

/// The kind of shader that a guest launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// A compute shader.
    #[default]
    Compute,
    /// A vertex shader.
    Vertex {
        /// Whether loads at the vertex's or the instance's index become vertex attributes.
        attributes: bool,
    },
    /// A tessellation control shader. A wave is one patch, with a lane for each vertex that it writes.
    Control(ControlState),
    /// A tessellation evaluation shader, with a lane for each point of a patch's domain.
    Evaluation(EvaluationState),
    /// A geometry shader, with a lane for each invocation on a primitive.
    Geometry(GeometryState),
    /// A mesh shader, whose workgroup makes vertices and primitives. Only the interpreter runs one.
    Mesh,
    /// A workgroup whose lane `n` makes vertex `n` and primitive `n`. Only a [grouped](crate::model::groups) draw has one.
    Group(GroupState),
    /// A pixel shader.
    Pixel(PixelState),
    /// A compute shader that stands in for a vertex or a geometry shader. Only translation makes one.
    #[doc(hidden)]
    StandIn,
}

/// What the translator needs to know of a pixel shader's pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PixelState {
    /// What each colour target holds.
    pub targets: [TexelType; MAX_TARGETS],
    /// Whether colour 1 is the second source of target 0's blending.
    pub dual_source: bool,
    /// Whether the depth and stencil tests come before the shader.
    pub early_tests: bool,
    /// Whether they do if the shader cannot change them. Only a shader that writes memory, or may report a fault, can tell.
    pub prefers_early_tests: bool,
    /// A bit for each parameter that the stage before it exports.
    pub fed: u32,
    /// Whether two fused multiply-adds of the vertices' values and the weights become the host's interpolation.
    pub interpolates_by_fma: bool,
    /// A bit for each colour target that holds normalised numbers of at most 10 bits.
    pub normalised: u8,
    /// Whether it runs for each sample, even if it reads nothing that differs between them.
    pub per_sample: bool,
    /// Whether the shaders of one pixel run one after another, in the order of their primitives.
    pub ordered: bool,
    /// What it promises of the depth that it exports.
    pub depth_bound: DepthBound,
    /// What the draw is of, if that is known.
    pub primitive: Option<Primitive>,
}

/// How a pixel shader's depth compares with that of its primitive. A bound lets a host skip hidden pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DepthBound {
    /// It may be anything.
    #[default]
    None,
    /// It is no greater.
    AtMost,
    /// It is no less.
    AtLeast,
}

impl PixelState {
    /// Whether a colour goes to a target that clamps it to 1, and is too coarse to show the denormals of f16.
    pub(crate) fn is_normalised(&self, colour: u8) -> bool {
        self.normalised >> if self.dual_source { 0 } else { colour } & 1 != 0
    }
}

impl Stage {
    /// Its name in messages.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Compute | Self::StandIn => "compute",
            Self::Vertex { .. } => "vertex",
            Self::Control(_) => "control",
            Self::Evaluation(_) => "evaluation",
            Self::Geometry(_) => "geometry",
            Self::Mesh => "mesh",
            Self::Group(_) => "group",
            Self::Pixel(_) => "pixel",
        }
    }

    /// What a host does with its module, if it can be translated.
    pub fn role(&self) -> Option<Role> {
        match self {
            Self::Compute | Self::StandIn => Some(Role::Compute),
            Self::Vertex { .. } => Some(Role::Vertex),
            Self::Pixel(_) => Some(Role::Pixel),
            Self::Control(_) => Some(Role::Control),
            Self::Evaluation(_) => Some(Role::Evaluation),
            Self::Geometry(_) => Some(Role::Geometry),
            Self::Mesh => None,
            Self::Group(state) => Some(if state.is_mesh { Role::Mesh } else { Role::Compute }),
        }
    }

    /// The same stage, told what the one before it exports.
    #[must_use]
    pub fn after(mut self, before: &StageInterface) -> Self {
        let written = before.parameters_written();
        match &mut self {
            Self::Evaluation(state) => (state.fed, state.fed_patch) = (written, before.patch_parameters_written()),
            Self::Control(ControlState { fed, .. })
            | Self::Geometry(GeometryState { fed, .. })
            | Self::Pixel(PixelState { fed, .. }) => *fed = written,
            _ => {}
        }
        self
    }

    /// A bit for each parameter of a vertex, and of a patch, that the stage before it exports.
    pub fn fed(&self) -> [u32; 2] {
        match *self {
            Self::Evaluation(state) => [state.fed, state.fed_patch],
            Self::Control(ControlState { fed, .. })
            | Self::Geometry(GeometryState { fed, .. })
            | Self::Pixel(PixelState { fed, .. }) => [fed, 0],
            _ => [0; 2],
        }
    }

    /// Refuses a state, or options, that no such stage has.
    pub fn check(&self, options: Option<&StageOptions>) -> Result<(), Cause> {
        let problem = match *self {
            Self::Control(ControlState { vertices, .. }) if !(1..=MAX_PATCH_VERTICES).contains(&vertices) => {
                Some(format!("a patch has 1 to {MAX_PATCH_VERTICES} vertices, not {vertices}"))
            }
            Self::Geometry(GeometryState { max_vertices: 0, .. } | GeometryState { invocations: 0, .. }) => {
                Some("a geometry shader has at least one invocation, and room for at least one vertex".into())
            }
            Self::Geometry(GeometryState { output, .. }) if output != output.without_adjacency() => {
                Some("a geometry shader emits points, lines or triangles, with no adjacency".into())
            }
            Self::Geometry(_) => options.and_then(|options| options.problem(MAX_FEEDBACK_BUFFERS as u8)),
            _ => options.and_then(|options| options.problem(self.ends_vertex().into())),
        };
        problem.map_or(Ok(()), |problem| Err(Cause::Launch(problem)))
    }

    /// Whether it is part of a draw. If not, it is dispatched over a grid of workgroups.
    pub fn is_drawn(&self) -> bool {
        !matches!(self, Self::Compute | Self::StandIn)
    }

    /// Whether the translator picks the invocations, as a workgroup with an id and a size. If not, the host makes one
    /// for each lane, and groups them as it likes.
    pub fn picks_invocations(&self) -> bool {
        self.fills_waves() || matches!(self, Self::StandIn)
    }

    /// Whether its waves are the guest's own, with all their lanes. If not, the guest's hardware may group them as it likes.
    pub fn fills_waves(&self) -> bool {
        matches!(self, Self::Compute | Self::Mesh | Self::Group(_))
    }

    /// Whether its lanes have memory that they share.
    pub fn has_shared_memory(&self) -> bool {
        matches!(self, Self::Compute | Self::Mesh | Self::Group(_))
    }

    /// Whether it cannot use shared memory, if its launch gives it so many bytes. In a stage with no workgroups, they are
    /// each wave's own.
    pub(crate) fn lacks_shared_memory(&self, bytes: u32) -> bool {
        !self.has_shared_memory() && bytes == 0
    }

    /// Whether a barrier has other waves to wait for. If not, a wave is alone in its group.
    pub fn has_barriers(&self) -> bool {
        matches!(self, Self::Compute | Self::Mesh | Self::Group(_))
    }

    /// Whether its lanes come in quads of two by two, which helper lanes fill, and which give samples their gradients.
    pub fn has_quads(&self) -> bool {
        matches!(self, Self::Pixel(_))
    }

    /// Whether the host interpolates its inputs over a primitive.
    pub fn interpolates(&self) -> bool {
        matches!(self, Self::Pixel(_))
    }

    /// Whether a lane can drop its outputs.
    pub fn discards(&self) -> bool {
        matches!(self, Self::Pixel(_))
    }

    /// Whether it can read back what it stored to an output.
    pub fn loads_outputs(&self) -> bool {
        !matches!(self, Self::Compute | Self::StandIn | Self::Group(_) | Self::Pixel(_))
    }

    /// Whether a lane hands on one vertex when it ends.
    pub fn ends_vertex(&self) -> bool {
        matches!(self, Self::Vertex { .. } | Self::Evaluation(_))
    }

    /// How many lanes make up a wave, if that is one patch whose outputs they all read and write in lockstep.
    pub fn patch_lanes(&self) -> Option<u32> {
        if let Self::Control(state) = self { Some(state.vertices.into()) } else { None }
    }

    /// Whether it emits vertices one by one, and ends primitives.
    pub fn emits_vertices(&self) -> bool {
        matches!(self, Self::Geometry(_))
    }

    /// Whether it says how many vertices and primitives it makes.
    pub fn sets_mesh_counts(&self) -> bool {
        matches!(self, Self::Mesh | Self::Group(_))
    }

    /// The most vertices whose outputs a lane can load.
    pub fn input_vertices(&self) -> u32 {
        match self {
            Self::Compute | Self::StandIn | Self::Vertex { .. } | Self::Mesh | Self::Group(_) => 0,
            Self::Control(_) | Self::Evaluation(_) => MAX_PATCH_VERTICES.into(),
            Self::Geometry(state) => state.input.vertices(),
            Self::Pixel(_) => 3,
        }
    }

    /// Whether a spec can load this input: the lane's own, or that of a vertex of its primitive.
    pub fn has_input(&self, slot: Slot, at_vertex: bool) -> bool {
        use Slot::*;
        match (self, at_vertex) {
            (Self::Compute | Self::StandIn | Self::Mesh | Self::Group(_), _) | (Self::Vertex { .. }, true) => false,
            (Self::Vertex { .. }, false) => {
                matches!(slot, VertexIndex | InstanceIndex | BaseInstance | PrimitiveIndex | Attribute(_))
            }
            (Self::Control(_), false) => matches!(slot, PrimitiveIndex | InvocationIndex | PatchSize),
            (Self::Evaluation(_), false) => {
                matches!(slot, PrimitiveIndex | PatchSize | DomainPoint(_) | TessLevel(_) | Patch(_))
            }
            (Self::Geometry(_), false) => matches!(slot, PrimitiveIndex | InvocationIndex),
            (Self::Control(_) | Self::Evaluation(_) | Self::Geometry(_), true) => {
                matches!(slot, Position(_) | Parameter(_))
            }
            (Self::Pixel(_), false) => matches!(
                slot,
                Position(_)
                    | Centre(_)
                    | Covered
                    | FrontFacing
                    | SampleIndex
                    | SampleMask
                    | Layer
                    | PrimitiveIndex
                    | Weight(..)
                    | PointCoordinate(_)
            ),
            (Self::Pixel(_), true) => matches!(slot, Parameter(_)),
        }
    }

    /// Whether it can store this output: the lane's own, or that of a vertex or a primitive which it names.
    pub fn has_output(&self, slot: Slot, at_vertex: bool) -> bool {
        use Slot::*;
        match self {
            Self::Compute | Self::StandIn => false,
            Self::Vertex { .. } | Self::Evaluation(_) | Self::Geometry(_) => !at_vertex && slot.is_of_vertex(),
            Self::Control(_) => !at_vertex && (matches!(slot, Position(_) | Parameter(_)) || slot.is_of_patch()),
            Self::Group(_) => !at_vertex && (slot.is_of_vertex() || matches!(slot, Index(_))),
            Self::Mesh => at_vertex && (slot.is_of_vertex() || matches!(slot, Index(_))),
            Self::Pixel(_) => !at_vertex && matches!(slot, Colour(_) | Depth | Stencil | SampleMask),
        }
    }

    /// An input that no host gives it.
    pub fn missing_input(&self) -> Option<Slot> {
        matches!(self, Self::Vertex { .. }).then_some(Slot::PrimitiveIndex)
    }

    /// An input that is missing, or that slows the host, so that it is worth proving that nothing reads it.
    pub fn costly_input(&self) -> Option<Slot> {
        self.missing_input().or(matches!(self, Self::Pixel(_)).then_some(Slot::SampleIndex))
    }

    /// What it may hand on, if it is a group.
    pub fn group_state(&self) -> Option<GroupState> {
        if let Self::Group(state) = *self { Some(state) } else { None }
    }

    /// The state of the pipeline's pixel operations, for the stage that feeds them.
    pub fn pixel_state(&self) -> Option<PixelState> {
        if let Self::Pixel(state) = *self { Some(state) } else { None }
    }

    /// Whether the guest asks that loads at the vertex's or the instance's index become vertex attributes.
    pub fn fetches_attributes(&self) -> bool {
        matches!(self, Self::Vertex { attributes: true })
    }

    /// Whether the guest asks that two fused multiply-adds become the host's interpolation.
    pub fn interpolates_by_fma(&self) -> bool {
        matches!(self, Self::Pixel(PixelState { interpolates_by_fma: true, .. }))
    }
}
