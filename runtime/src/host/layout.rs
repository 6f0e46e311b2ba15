//! Where a module's descriptors and push constants go.

use std::ops::Range;

use crate::model::stage::Role;
use crate::model::{Binding, BindingKind, Cause};

/// The binding numbers that the default layout keeps for hidden bindings.
const HIDDEN_BINDINGS: u32 = 16;
/// The most images and samplers that a shader binds, and where the default layout starts them.
pub(crate) const MAX_IMAGES: u32 = 256;
pub(crate) const MAX_SAMPLERS: u32 = 128;
const FIRST_IMAGE: u32 = 144;
/// The push constants that every device has.
const DEFAULT_PUSH_BYTES: u32 = 128;
/// The words through which a host steers a shader whose shared memory is spilled.
pub(crate) const SPILL_WORDS: u32 = 3;

/// A descriptor set, and the first of a run of binding numbers in it.
type Start = (u32, u32);

/// The caller's choice of descriptor sets, binding numbers and push constants.
///
/// Bindings come in runs, and each kind has a fixed place in its run. A module declares only those that it uses.
/// Runs may share a set; a shader in which two bindings would meet is refused.
///
/// | run | default set, first binding | holds, from its first binding on |
/// | --- | --- | --- |
/// | hidden | 0, 0 | `Parameters`, `Faults`, `PageTable`, `Persistent`, `WrittenPages`, `DescriptorTable`, `Misses`, `DrawScratch`, `DrawIndices`; 16 numbers are kept for it |
/// | buffers | 0, 16 | the plan's resources |
/// | images | 0, 144 | the plan's images |
/// | samplers | 0, 400 | the plan's samplers |
/// | arrays | 2, 0 | `SampledImageArray`, `StorageImageArray`, `SamplerArray`, `SceneArray`, in a set of their own |
/// | spill | 1, 0 | `SharedSlices`, `GroupCounts` |
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Layout {
    hidden: Start,
    buffers: Start,
    images: Start,
    samplers: Start,
    arrays: u32,
    spill: Start,
    push_constants: Range<u32>,
}

impl Default for Layout {
    fn default() -> Self {
        Self {
            hidden: (0, 0),
            buffers: (0, HIDDEN_BINDINGS),
            images: (0, FIRST_IMAGE),
            samplers: (0, FIRST_IMAGE + MAX_IMAGES),
            arrays: 2,
            spill: (1, 0),
            push_constants: 0..DEFAULT_PUSH_BYTES,
        }
    }
}

impl Layout {
    /// For the vertex shader of a pipeline whose pixel shader has [`Layout::pixel`]: set 0, and push constants `0..64`.
    pub fn vertex() -> Self {
        Self::default().push_constants(0..DEFAULT_PUSH_BYTES / 2)
    }

    /// For that pixel shader: set 1, and push constants `64..128`. The two share the arrays, in set 2.
    pub fn pixel() -> Self {
        let Self { hidden, buffers, images, samplers, arrays, spill, .. } = Self::default();
        let [hidden, buffers, images, samplers] = [hidden, buffers, images, samplers].map(|(_, first)| (1, first));
        let push_constants = DEFAULT_PUSH_BYTES / 2..DEFAULT_PUSH_BYTES;
        Self { hidden, buffers, images, samplers, arrays, spill, push_constants }
    }

    /// The usual one for a role. Those of a pipeline's stages do not meet.
    pub fn of(role: Role) -> Self {
        match role {
            Role::Compute => Self::default(),
            Role::Vertex | Role::Mesh => Self::vertex(),
            Role::Control => Self::beside_vertex(1),
            Role::Evaluation => Self::beside_vertex(2),
            Role::Geometry => Self::beside_vertex(3),
            Role::Pixel => Self::pixel(),
        }
    }

    /// A device need have only four sets, so the stages after the vertex shader share its set. They push no constants.
    fn beside_vertex(place: u32) -> Self {
        let Self { hidden, buffers, images, samplers, arrays, spill, .. } = Self::default();
        let moved = |(set, first): Start| (set, first + place * (FIRST_IMAGE + MAX_IMAGES + MAX_SAMPLERS));
        let [hidden, buffers, images, samplers] = [hidden, buffers, images, samplers].map(moved);
        Self { hidden, buffers, images, samplers, arrays, spill, push_constants: 0..0 }
    }

    /// Places the bindings that the guest does not know of.
    pub fn hidden(self, set: u32, first_binding: u32) -> Self {
        Self { hidden: (set, first_binding), ..self }
    }

    /// Places the guest's buffers.
    pub fn buffers(self, set: u32, first_binding: u32) -> Self {
        Self { buffers: (set, first_binding), ..self }
    }

    /// Places the guest's images.
    pub fn images(self, set: u32, first_binding: u32) -> Self {
        Self { images: (set, first_binding), ..self }
    }

    /// Places the guest's samplers.
    pub fn samplers(self, set: u32, first_binding: u32) -> Self {
        Self { samplers: (set, first_binding), ..self }
    }

    /// Chooses the set of the arrays that stand in for a heap, on a host with descriptor indexing.
    pub fn arrays(self, set: u32) -> Self {
        Self { arrays: set, ..self }
    }

    /// Places the two bindings of a shader whose shared memory is spilled.
    pub fn spill(self, set: u32, first_binding: u32) -> Self {
        Self { spill: (set, first_binding), ..self }
    }

    /// Chooses the bytes of push constants that a shader may use: `0..128` by default. Both ends are multiples of 4,
    /// and the range may be empty. Parameters that do not fit go to [`BindingKind::Parameters`].
    pub fn push_constants(self, bytes: Range<u32>) -> Self {
        Self { push_constants: bytes, ..self }
    }

    /// The set and the binding number of a kind.
    pub(crate) fn place(&self, kind: BindingKind) -> (u32, u32) {
        let ((set, first), index) = match kind {
            BindingKind::Parameters => (self.hidden, 0),
            BindingKind::Faults => (self.hidden, 1),
            BindingKind::PageTable => (self.hidden, 2),
            BindingKind::Persistent => (self.hidden, 3),
            BindingKind::WrittenPages => (self.hidden, 4),
            BindingKind::DescriptorTable => (self.hidden, 5),
            BindingKind::Misses => (self.hidden, 6),
            BindingKind::DrawScratch => (self.hidden, 7),
            BindingKind::DrawIndices => (self.hidden, 8),
            BindingKind::SampledImage(index) | BindingKind::StorageImage(index) => (self.images, index),
            BindingKind::Sampler(index) => (self.samplers, index),
            BindingKind::SampledImageArray => ((self.arrays, 0), 0),
            BindingKind::StorageImageArray => ((self.arrays, 0), 1),
            BindingKind::SamplerArray => ((self.arrays, 0), 2),
            BindingKind::SceneArray => ((self.arrays, 0), 3),
            BindingKind::SharedSlices => (self.spill, 0),
            BindingKind::GroupCounts => (self.spill, 1),
            BindingKind::Resource(index) | BindingKind::Constants(index) => (self.buffers, index),
        };
        (set, first.saturating_add(index))
    }

    /// The first byte of the push constants, and how many words they may hold. The `steering` words stay together.
    pub(crate) fn push_room(&self, steering: u32) -> Result<(u32, u32), Cause> {
        let Range { start, end } = self.push_constants;
        if start > end || !(start | end).is_multiple_of(4) {
            return Err(Cause::Forced(format!("the layout's push constants, {start}..{end}, are not whole words")));
        }
        let words = (end - start) / 4;
        Ok((start, if words < steering { 0 } else { words }))
    }
}

/// Puts bindings in order, and refuses two in one place.
pub(crate) fn sort(bindings: &mut [Binding]) -> Result<(), Cause> {
    bindings.sort_by_key(|binding| (binding.set, binding.binding));
    match bindings
        .array_windows()
        .find(|[a, b]| a.set == b.set && (a.binding == b.binding || a.kind.is_array() != b.kind.is_array()))
    {
        Some([a, b]) if a.binding != b.binding => Err(Cause::Forced(format!(
            "the layout puts both {:?} and {:?} in set {}, which the arrays need alone",
            a.kind, b.kind, a.set
        ))),
        Some([a, b]) => Err(Cause::Forced(format!(
            "the layout puts both {:?} and {:?} at binding {} of set {}",
            a.kind, b.kind, a.binding, a.set
        ))),
        None => Ok(()),
    }
}
