//! The operations on a stage's inputs and outputs, and which stage has which.

use super::{Interpolation, Slot, Spot, Stage};
use crate::model::Value;

/// The streams that a geometry shader can emit to.
const MAX_STREAMS: u64 = 4;

/// What a spec or a launch state does with a stage's inputs and outputs. An `Option<Value>` names a vertex; without
/// one, the slot is the lane's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StageOp {
    /// Gives an input. A boolean is 0 or 1.
    LoadInput(Slot, Option<Value>),
    /// Gives a word of the parameters, interpolated over the primitive.
    Interpolate(u8, Interpolation),
    /// Gives the word that an output holds.
    LoadOutput(Slot, Option<Value>),
    /// Writes a word to an output.
    StoreOutput(Slot, Option<Value>, Value),
    /// Drops the pixel's outputs when the shader ends. Until then the lane runs on, and so helps its quad.
    Discard,
    /// Adds a vertex with the present outputs to a stream.
    EmitVertex(u8),
    /// Ends a stream's strip.
    EndPrimitive(u8),
    /// Sets how many vertices and primitives a mesh has.
    SetMeshCounts([Value; 2]),
    /// Gives a word of the parameters at two floats' distance in pixels from the centre, with no perspective if the flag is set.
    InterpolateAt(u8, bool, [Value; 2]),
    /// Gives a float in the right or lower pixel of the lane's row or column of its quad, less that in the other.
    Derivative(u8, Value),
    /// Drops the pixel at once. Its lane runs on as a helper, for as long as the host has a use for one.
    Demote,
    /// Has all four lanes of the quad run what follows, even if they have branched apart; or with `false`, ends that.
    /// What the lanes that it wakes write to registers is unspecified afterwards.
    JoinQuad(bool),
    /// Gives 1 if the translator sees that the first value is related so to the second, and otherwise 0.
    Recognise(Idiom, [Value; 2]),
    /// Gives 1 if every wave that was launched before this one has ended, or waits at a barrier. If not, the instruction
    /// must do nothing, and runs again later.
    HasLaunchTurn,
}

/// How one value may follow from another, where a guest's compiler spells out what a host does in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Idiom {
    /// It is its approximate reciprocal.
    Reciprocal,
    /// It is its value in the quad's other lane along this axis.
    Neighbour(u8),
}

// Stored modules hold the hashes of these texts, so they never change.
pub(crate) const NO_PARAMETER: &str = "it reads a parameter that this stage does not have";
const NO_SHARED_MEMORY: &str = "a vertex or pixel shader cannot use LDS";
pub(crate) const NO_SHARED_BYTES: &str = "it uses LDS, and the launch state gives it none";
const NO_LAUNCH_ORDER: &str = "it waits for the waves that were launched before it, which only a compute shader can";
const NO_INPUT: &str = "it loads an input that this stage does not have";
const NO_INTERPOLATION: &str = "it interpolates, which only a pixel shader can";
const NO_OUTPUT_TO_LOAD: &str = "it loads an output that this stage cannot read back";
const NO_OUTPUT: &str = "it exports something that this stage does not have";
const NO_DISCARD: &str = "it discards, which only a pixel shader can";
const NO_EMIT: &str = "it emits a vertex, which only a geometry shader can";
const NO_CUT: &str = "it ends a primitive, which only a geometry shader can";
const NO_STREAM: &str = "its stream is not a constant below 4";
const NO_MESH: &str = "it sets mesh counts, which only a mesh shader can";
const NO_QUAD: &str = "it works on a quad, which only a pixel shader has";

/// Every reason for which a stage refuses an instruction.
#[rustfmt::skip]
pub(crate) const REFUSALS: [&str; 14] = [
    NO_PARAMETER, NO_SHARED_MEMORY, NO_INPUT, NO_INTERPOLATION, NO_OUTPUT_TO_LOAD, NO_OUTPUT, NO_DISCARD, NO_EMIT, NO_CUT,
    NO_STREAM, NO_MESH, NO_QUAD, NO_SHARED_BYTES, NO_LAUNCH_ORDER,
];

impl StageOp {
    /// Reads the arguments after `when` of the built-in function `stage_operation`, which the prelude wraps.
    pub(crate) fn decode(
        [operation, kind, index, has_vertex, vertex, word]: [Value; 6],
        as_constant: impl Fn(Value) -> Option<u64>,
    ) -> Result<Self, &'static str> {
        let [operation, kind, index] = [operation, kind, index].map(|value| as_constant(value).unwrap_or(u64::MAX));
        let at = (as_constant(has_vertex) != Some(0)).then_some(vertex);
        let stream = || if index < MAX_STREAMS { Ok(index as u8) } else { Err(NO_STREAM) };
        // The order is that of the prelude's `StageOperation`.
        Ok(match operation {
            0 => Self::LoadInput(Slot::input(kind, index).ok_or(if kind == 0 { NO_PARAMETER } else { NO_INPUT })?, at),
            1 => {
                let spot = *Spot::ALL.get(kind as usize / 2).ok_or(NO_PARAMETER)?;
                let slot = Slot::input(0, index).ok_or(NO_PARAMETER)?;
                Self::Interpolate(slot.word(), Interpolation { linear: kind % 2 == 1, spot })
            }
            2 => Self::LoadOutput(Slot::output(kind, index).ok_or(NO_OUTPUT_TO_LOAD)?, at),
            3 => Self::StoreOutput(Slot::output(kind, index).ok_or(NO_OUTPUT)?, at, word),
            4 => Self::Discard,
            5 => Self::EmitVertex(stream()?),
            6 => Self::EndPrimitive(stream()?),
            7 => Self::SetMeshCounts([vertex, word]),
            8 => Self::InterpolateAt(Slot::input(0, index).ok_or(NO_PARAMETER)?.word(), kind == 1, [vertex, word]),
            9 => Self::Derivative(index as u8 & 1, word),
            10 => Self::Demote,
            11 => Self::JoinQuad(kind == 1),
            13 => Self::HasLaunchTurn,
            _ if kind == 0 => Self::Recognise(Idiom::Reciprocal, [vertex, word]),
            _ => Self::Recognise(Idiom::Neighbour(index as u8 & 1), [vertex, word]),
        })
    }

    /// Refuses it by name, in a stage that does not have it.
    pub(crate) fn check(self, stage: &Stage) -> Result<Self, &'static str> {
        let (is_there, reason) = match self {
            Self::LoadInput(slot @ Slot::Parameter(_), vertex) => {
                (stage.has_input(slot, vertex.is_some()), NO_PARAMETER)
            }
            Self::LoadInput(slot, vertex) => (stage.has_input(slot, vertex.is_some()), NO_INPUT),
            Self::Interpolate(..) | Self::InterpolateAt(..) => (stage.interpolates(), NO_INTERPOLATION),
            Self::LoadOutput(slot, vertex) => {
                // A patch's lanes read what each of them stores as its own.
                let is_own = vertex.is_none() || stage.patch_lanes().is_some() && !slot.is_of_patch();
                (stage.loads_outputs() && stage.has_output(slot, !is_own), NO_OUTPUT_TO_LOAD)
            }
            Self::StoreOutput(slot, vertex, _) => (stage.has_output(slot, vertex.is_some()), NO_OUTPUT),
            Self::Discard | Self::Demote => (stage.discards(), NO_DISCARD),
            Self::Derivative(..) => (stage.has_quads(), NO_QUAD),
            Self::HasLaunchTurn => (!stage.is_drawn() || stage.group_state().is_some(), NO_LAUNCH_ORDER),
            Self::JoinQuad(_) | Self::Recognise(..) => return Ok(self),
            Self::EmitVertex(_) => (stage.emits_vertices(), NO_EMIT),
            Self::EndPrimitive(_) => (stage.emits_vertices(), NO_CUT),
            Self::SetMeshCounts(_) => (stage.sets_mesh_counts(), NO_MESH),
        };
        if is_there { Ok(self) } else { Err(reason) }
    }
}
