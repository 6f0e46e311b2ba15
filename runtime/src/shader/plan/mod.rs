//! The resource plan: what the host works out for each dispatch.
//!
//! A plan is the IR's planned values as a straight-line program. It gives the parameters and the buffers, and checks
//! all that translation assumed of the dispatch, so that a module holds no address and is never used where it is wrong.

mod bytecode;
mod check;
mod code;
pub(crate) mod evaluate;
mod images;
mod mismatch;
mod resources;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub(crate) use self::code::OwnCode;
pub(crate) use self::evaluate::{Broken, overlap};
pub(crate) use self::images::{Asked, Descriptor, ImageWrites, PlannedImages};
pub use self::mismatch::{Change, Mismatch, Origin};
pub(crate) use self::resources::{ResourceId, ResourceSet};

use super::stored::{TypeName, op_name};
use crate::host::Looseness;
use crate::model::ids::{Table, id};
use crate::model::image::{ImageBinding, SamplerBinding};
use crate::model::{Cause, Error, FaultKind, HeapKey, Usage};
use crate::{Op, Type};

id! {
    /// A step of a plan, and its result.
    #[derive(Serialize, Deserialize)]
    #[serde(transparent)]
    pub(crate) struct StepId(u32);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Step {
    Constant(u64),
    Argument(u16),
    EntryAddress,
    /// With the type of its typed operand.
    Op(#[serde(with = "op_name")] Op, #[serde(with = "TypeName")] Type, [StepId; 3]),
    /// A word of guest memory, or 0 unless `when` holds.
    Load {
        when: StepId,
        address: StepId,
        after_store: bool,
    },
    /// Whether the word at this address is mapped and final.
    IsReadable(StepId),
    /// Binds the next resource, and gives its size.
    Bind {
        base: StepId,
        extent: Option<StepId>,
        limits: Limits,
    },
    /// The padding of a resource that is bound already.
    Padding(ResourceId),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PlannedResource {
    pub(crate) usage: Usage,
    pub(crate) descriptor: Option<[StepId; 4]>,
}

/// The host's limits on a binding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Limits {
    pub(crate) alignment: u32,
    pub(crate) max_range: u32,
}

/// How to find a shader's parameters and buffers for a dispatch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Plan {
    pub(crate) steps: Table<StepId, Step>,
    /// Steps that must give these bits.
    pub(crate) guards: Vec<(StepId, u64)>,
    /// The steps among those whose guards a more general module does without.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) loose: Vec<(StepId, Looseness)>,
    /// Each word of the parameters: a step, and whether it is the high word.
    pub(crate) parameters: Vec<(StepId, bool)>,
    /// How many of them are push constants.
    pub(crate) pushed: u32,
    pub(crate) resources: Table<ResourceId, PlannedResource>,
    /// Resources that must not overlap.
    pub(crate) disjoint: Vec<[ResourceId; 2]>,
    pub(crate) untraced_writes: bool,
    pub(crate) images: PlannedImages,
    /// The binding of a written resource ends before it.
    pub(crate) code: OwnCode,
    #[serde(skip)]
    pub(crate) bytecode: bytecode::LazyBytecode,
}

/// An evaluated plan.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bindings {
    /// The guest address of the shader.
    pub entry: u64,
    /// The contents of [the push constants](crate::shader::Interface::push_constants).
    pub push_constants: Vec<u32>,
    /// The contents of the parameter buffer, a multiple of 16 bytes.
    pub parameters: Vec<u32>,
    /// The guest buffers, in the order of their indices.
    pub resources: Vec<Resource>,
    /// The images, in the order of their indices.
    pub images: Vec<ImageBinding>,
    /// The samplers, in the order of their indices.
    pub samplers: Vec<SamplerBinding>,
    /// The descriptors that are not bound because guest memory does not [serve](crate::guest::GuestMemory::serves) them.
    pub unserved: Vec<Unserved>,
    /// See [`ImageWrites`]. It is `None` if the module does nothing about writes that its images may hide.
    pub(crate) through_picked_views: Option<bool>,
    /// Whether the shader has stores or atomics that were not traced, and so may write any mapped address.
    pub untraced_writes: bool,
    /// Room for the result of each step. It is empty between evaluations.
    values: Table<StepId, u64>,
}

impl Bindings {
    /// Turns a [`FaultKind::InvalidDescriptor`] of this dispatch into an error that says why. Any other stays as it is.
    pub fn explain(&self, error: Error) -> Error {
        let is_invalid = matches!(error.cause(), Cause::Fault { kind: FaultKind::InvalidDescriptor, .. });
        let explained = error.site().filter(|_| is_invalid).and_then(|site| {
            let unserved = self.unserved.iter().find(|unserved| unserved.offset == site.offset)?;
            Some(Error::at(site.clone(), Cause::Image(unserved.cause.clone())))
        });
        explained.unwrap_or(error)
    }
}

/// An image or a sampler that the host does not have. A lane that uses it faults.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unserved {
    /// The descriptor, and what the shader needs of it.
    pub key: HeapKey,
    /// The instruction that uses it, in bytes from the entry point.
    pub offset: i64,
    /// What guest memory answered.
    pub cause: String,
}

/// A range of guest memory to bind as a storage buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource {
    /// The guest addresses, within one region. If it is empty, bind any buffer of 16 bytes or more.
    pub range: Range<u64>,
    /// The binding starts this many bytes before the range, so that its offset in the host buffer is aligned.
    pub padding: u32,
    /// What the shader does there.
    pub usage: Usage,
    /// The guest's descriptor, unless the resource comes from a bare pointer.
    pub descriptor: Option<[u32; 4]>,
}
