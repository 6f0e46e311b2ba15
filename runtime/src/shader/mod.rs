//! A translated shader, and what a host must give it.

mod fetch;
pub mod heap;
pub mod page_table;
pub mod plan;
mod report;
pub mod schedule;
pub(crate) mod stored;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::fetch::FetchObstacle;
use self::plan::Plan;
pub use self::report::*;
pub use self::stored::FormatError;
use crate::guest::{Dispatch, Guest, refusal};
use crate::host::HeapLayout;
use crate::model::groups::{Step, Task};
use crate::model::stage::{Role, StageInterface};
use crate::model::{ADDRESS_MASK, Binding, BindingKind, Cause, Error, FaultKind, Pc};

/// The words of the fault buffer: the [kind](FaultKind) or 0; two for the pc's offset from the entry point; two for an
/// address; and a lock for emulated atomics. Low words come first. The host zeroes it, and the first fault stays.
pub const FAULT_WORDS: usize = 6;

/// A translated shader. Its entry point is `main`.
///
/// It serializes whole, by [`Shader::to_bytes`] or through serde.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Shader {
    pub(crate) spirv: Vec<u32>,
    pub(crate) plan: Plan,
    pub(crate) interface: Interface,
    pub(crate) report: Report,
    /// Each run of instructions: its distance from the entry point, and its bytes.
    pub(crate) code: Vec<(i64, u32)>,
}

impl Shader {
    /// The SPIR-V module.
    pub fn spirv(&self) -> &[u32] {
        &self.spirv
    }

    /// The resource plan.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// What the pipeline needs.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// What a host does with it.
    pub fn role(&self) -> Role {
        self.interface.stage.role()
    }

    /// A name that no other module of its draw has, for files: its role's, or that of its part in a draw of groups.
    pub fn name(&self) -> &'static str {
        match self.interface.step.as_ref().map(|step| (step.task, step.outputs.is_some())) {
            Some((Task::SumIndices, _)) => "sums",
            Some((Task::ListPrimitives, _)) => "primitives",
            Some((Task::Count, _)) => "counts",
            Some((Task::Groups(_), false)) => "hull",
            Some((Task::Groups(_), true)) if self.role() == Role::Compute => "groups",
            Some((Task::Patches(_), _)) => "patches",
            Some((Task::Split, _)) => "runs",
            _ => self.role().name(),
        }
    }

    /// The guest code that was translated, if the shader starts at `entry`. It must not change while the shader is used.
    /// It leaves out a fetch shader whose words the plan checks.
    pub fn code_ranges(&self, entry: u64) -> impl Iterator<Item = Range<u64>> {
        self.code.iter().map(move |&(offset, bytes)| {
            let start = entry.wrapping_add_signed(offset) & ADDRESS_MASK;
            start..start + u64::from(bytes)
        })
    }

    /// Whether it is a compute or pixel shader that can change nothing. A null descriptor often makes one.
    pub fn has_no_effect(&self) -> bool {
        use BindingKind::{DrawScratch, Persistent, StorageImage, StorageImageArray};
        let Interface { bindings, paged_writes, heap, stage, .. } = &self.interface;
        let is_written =
            |it: &Binding| matches!(it.kind, StorageImage(_) | StorageImageArray | Persistent | DrawScratch);
        let has_outputs = match stage {
            StageInterface::Compute => false,
            StageInterface::Pixel(it) => {
                it.targets.iter().any(Option::is_some) || it.depth || it.stencil || it.sample_mask || it.discards
            }
            _ => true,
        };
        let may_write = *paged_writes || heap.is_some() || bindings.iter().any(is_written);
        !(has_outputs || may_write || self.report.accesses.iter().any(|access| access.writes))
    }

    /// The paths that translation took, and why.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

/// What a shader's pipeline needs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Interface {
    /// Every binding that the module declares, hidden ones too, in order of set and number.
    pub bindings: Vec<Binding>,
    /// How far it reaches into each resource, in the order of their indices. A stored shader of version 1 has none.
    pub extents: Vec<Extent>,
    /// The bytes of push constants that it declares, which [`Bindings::push_constants`](crate::shader::plan::Bindings) fill.
    pub push_constants: Range<u32>,
    /// If set, the pipeline needs full subgroups of this size.
    pub subgroup_size: Option<u32>,
    /// How to dispatch if shared memory went to a buffer. Otherwise one host workgroup runs one guest workgroup.
    pub spill: Option<Spill>,
    /// Set if a grid past the host's limits can run in parts. The shader adds this many words, for x, y and z, to its
    /// workgroup's id, and reads no later axis. They are its first push constants or, if it has none, its first
    /// parameters. The plan leaves them as zeros.
    pub first_group_words: Option<u32>,
    /// Whether the shader can write through the page table: by a store that was not traced, or that leaves its buffer.
    pub paged_writes: bool,
    /// Whether its atomics on buffers take a lock that only its own dispatch knows, for want of 64-bit ones. A barrier
    /// must part it from other dispatches with atomics on the same words. The recorder adds one before and after.
    pub locks_atomics: bool,
    /// Set if the module indexes the heaps of `VK_EXT_descriptor_heap`. Its pipeline then has no layout, and its
    /// bindings must be mapped into the heaps too.
    pub heap: Option<HeapLayout>,
    /// Its stage, with what a graphics pipeline needs.
    pub stage: StageInterface,
    /// Its part in a draw that runs as groups, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<Box<Step>>,
}

/// How far a shader reaches into one of its [resources](crate::shader::plan::Bindings::resources).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Extent {
    /// No access ends past this many bytes from the resource's start. It is `None` if translation proves no bound.
    pub bytes: Option<u32>,
    /// The furthest that an access ends, counting only the constant in its offset. Where the rest is an index times a
    /// stride, that is how much of a record the shader uses.
    pub record_bytes: u32,
}

/// How to dispatch a shader whose shared memory lies in a buffer.
///
/// The host steers it through three words that the plan leaves as zeros: the first three push constants or, if the
/// shader has none, the first three parameters.
///
/// Host workgroup `(x, y, z)` of `(X, Y, Z)` uses slice `(z * Y + y) * X + x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Spill {
    /// The bytes in one slice, a multiple of 16.
    pub slice_bytes: u32,
    /// If false, the three words are added to the host's workgroup id, so that a grid can be run in parts.
    /// If true, any number of host workgroups along x take the guest's groups in turn, and the first word is
    /// the index of the word in [`GroupCounts`](crate::model::BindingKind::GroupCounts) where the counts start.
    pub pooled: bool,
}

/// Turns what a finished dispatch left in its fault buffer into an error that names the instruction.
pub fn check_faults(words: [u32; FAULT_WORDS], guest: &dyn Guest, dispatch: &Dispatch<'_>) -> Result<(), Error> {
    let (code, long) = (words[0], |first: usize| u64::from(words[first + 1]) << 32 | u64::from(words[first]));
    if code == 0 {
        return Ok(());
    }
    let Some(&kind) = FaultKind::ALL.iter().find(|&&kind| kind as u32 == code) else {
        return Err(Cause::Internal(format!("the fault buffer holds the unknown code {code}")).into());
    };
    let (isa, pc) = (guest.isa(), Pc(long(1) as i64));
    let refusal = (kind == FaultKind::Unsupported).then(|| refusal::decode(long(3), isa, dispatch, pc)).flatten();
    let address = Some(long(3)).filter(|_| {
        use FaultKind::{BadJump, CodeWrite, Misaligned, OutsideBinding, Unmapped};
        matches!(kind, Unmapped | Misaligned | BadJump | OutsideBinding | CodeWrite)
    });
    Err(dispatch.error_at(isa, pc, Cause::Fault { kind, address }).with_refusal(refusal))
}
