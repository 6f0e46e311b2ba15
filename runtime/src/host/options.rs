//! The caller's choices for a translation.

use super::{HeapLayout, Layout, Pass};
use crate::model::groups::{MAX_GROUP_LANES, Outlet};
use crate::model::stage::CarriedClips;
use crate::model::stage::link::Link;

/// How floats are computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FloatMode {
    /// Host arithmetic: NaN bits, denormals, directed rounding and fusing are the host's.
    Fast,
    /// Bit-exact, apart from approximate instructions.
    Strict,
    /// The guest's rounding direction and denormal mode, on host arithmetic where that can obey them. A result differs
    /// only in a NaN's bits, in the last bits of an approximate instruction, or by a rounding if the host cannot fuse.
    #[default]
    Guest,
}

/// Where the guest's shared memory goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LdsPlacement {
    /// Workgroup memory if it fits, else a buffer.
    #[default]
    Auto,
    /// Workgroup memory; a shader that does not fit is refused.
    Shared,
    /// A storage buffer with a slice for each workgroup.
    Buffer,
}

/// How guest lanes map to host invocations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaveLowering {
    /// Lane-local where that is proved, else packed.
    #[default]
    Auto,
    /// One subgroup runs one wave.
    Packed,
    /// One invocation runs one lane; a shader for which that is not proved is refused.
    LaneLocal,
}

/// Which IR the report holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum KeptIr {
    Final,
    After(Pass),
}

impl KeptIr {
    pub fn pass(self) -> Pass {
        match self {
            Self::Final => Pass::Emit,
            Self::After(pass) => pass,
        }
    }
}

/// What a guard is on, if a module can do without it. The numbers are the bits that a spec's `leaves_open` gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Looseness {
    Stride = 1,
    Null = 3,
}

/// The caller's choices for a translation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub(crate) float: FloatMode,
    pub(crate) lds: LdsPlacement,
    pub(crate) waves: WaveLowering,
    pub(crate) tracing: bool,
    pub(crate) specialise: bool,
    pub(crate) open_strides: bool,
    pub(crate) open_nulls: bool,
    pub(crate) scaling: bool,
    pub(crate) optimistic: bool,
    pub(crate) indirect: bool,
    pub(crate) track_writes: bool,
    pub(crate) layout: Layout,
    pub(crate) loop_budget: Option<u32>,
    #[serde(skip)]
    pub(crate) kept_ir: Option<KeptIr>,
    #[serde(skip)]
    pub(crate) time_passes: bool,
    #[serde(skip)]
    pub(crate) list_obstacles: bool,
    pub(crate) heap: HeapLayout,
    pub(crate) debug_info: bool,
    pub(crate) outlet: Outlet,
    pub(crate) group_primitives: u32,
    /// A bit for each parameter that a mesh shader before this one gives its primitives.
    #[serde(skip)]
    pub(crate) per_primitive: u32,
    /// Only the translation of a draw sets it.
    #[serde(skip)]
    pub(crate) link: Link,
    /// The same.
    #[serde(skip)]
    pub(crate) carried_clips: Option<CarriedClips>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            float: FloatMode::default(),
            lds: LdsPlacement::Auto,
            waves: WaveLowering::Auto,
            tracing: true,
            specialise: true,
            open_strides: false,
            open_nulls: false,
            scaling: false,
            optimistic: false,
            indirect: false,
            track_writes: false,
            layout: Layout::default(),
            loop_budget: None,
            kept_ir: None,
            time_passes: false,
            list_obstacles: false,
            heap: HeapLayout::default(),
            debug_info: false,
            outlet: Outlet::Auto,
            group_primitives: MAX_GROUP_LANES,
            per_primitive: 0,
            link: Link::Alone,
            carried_clips: None,
        }
    }
}

impl Options {
    /// The most that the module leaves open.
    pub(crate) fn looseness(&self) -> Option<Looseness> {
        self.open_nulls.then_some(Looseness::Null).or(self.open_strides.then_some(Looseness::Stride))
    }

    /// Chooses how floats are computed.
    pub fn float(self, float: FloatMode) -> Self {
        Self { float, ..self }
    }

    /// Chooses where shared memory goes.
    pub fn lds(self, lds: LdsPlacement) -> Self {
        Self { lds, ..self }
    }

    /// Chooses how lanes map to invocations.
    pub fn waves(self, waves: WaveLowering) -> Self {
        Self { waves, ..self }
    }

    /// Chooses how the primitives of a draw's groups reach the rasteriser.
    pub fn outlet(self, outlet: Outlet) -> Self {
        Self { outlet, ..self }
    }

    /// Gives each of a draw's groups at most so many primitives, from 1 to the default of 256.
    pub fn group_primitives(self, most: u32) -> Self {
        Self { group_primitives: most.clamp(1, MAX_GROUP_LANES), ..self }
    }

    /// Whether to trace pointers to storage buffers, the default. If not, every access goes through the page table.
    pub fn tracing(self, tracing: bool) -> Self {
        Self { tracing, ..self }
    }

    /// Whether to specialise on the dispatch's descriptors, the default. If not, the shader loads and decodes each as it
    /// runs. Its module is then far longer and slower, and shows what a shader whose descriptors are not known does.
    pub fn specialise(self, specialise: bool) -> Self {
        Self { specialise, ..self }
    }

    /// Whether the module takes each buffer's stride as a parameter, so that another makes no variant. It is off by
    /// default, and a [cache](crate::cache::Cache) turns it on for a shader whose strides keep changing.
    pub fn open_strides(self, open_strides: bool) -> Self {
        Self { open_strides, ..self }
    }

    /// The same for whether a buffer's descriptor is null, and for how its range is checked. Strides are then open too.
    pub fn open_nulls(self, open_nulls: bool) -> Self {
        Self { open_nulls, ..self }
    }

    /// Whether the host's images and targets may be larger or smaller than the guest's. It is off by default.
    ///
    /// The module asks each image for its size, and reads the targets' scale from the draw's
    /// [values](crate::guest::DrawValues), so it serves every choice of images and scales.
    pub fn scaling(self, scaling: bool) -> Self {
        Self { scaling, ..self }
    }

    /// Whether to assume that accesses stay in the buffers that they were traced to, where that cannot be proved. It is
    /// off by default, and speeds up shaders that use bare pointers.
    ///
    /// If the assumption fails, the dispatch may go wrong or hang, and is reported afterwards as
    /// [`FaultKind::Assumption`](crate::model::FaultKind::Assumption).
    pub fn optimistic(self, optimistic: bool) -> Self {
        Self { optimistic, ..self }
    }

    /// Whether the group counts lie in GPU memory. It matters only where shared memory goes to a buffer.
    pub fn indirect(self, indirect: bool) -> Self {
        Self { indirect, ..self }
    }

    /// Whether a write that goes through the page table marks its page in
    /// [`BindingKind::WrittenPages`](crate::model::BindingKind::WrittenPages). It is off by default.
    pub fn track_writes(self, track_writes: bool) -> Self {
        Self { track_writes, ..self }
    }

    /// Chooses descriptor sets, binding numbers and push constants.
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// Bounds the work that an invocation does in loops, which by default is unbounded. A shader that needs more ends
    /// with [`FaultKind::LoopBudget`](crate::model::FaultKind::LoopBudget).
    ///
    /// A trip costs about 1 for each host operation in its loop, 32 for an access, 256 for a barrier or a coherent
    /// access, and 2,048 for an atomic on a buffer. A budget of `1 << 28` lasts for seconds. With a budget, any fault also
    /// keeps the remaining workgroups of a shader that has loops from running. After this fault, what the shader writes is
    /// undefined.
    pub fn loop_budget(self, loop_budget: Option<u32>) -> Self {
        Self { loop_budget, ..self }
    }

    /// Widens the shader's own heap layout to its union with this one, for shaders that share a heap. An explicit
    /// stride that the host's descriptors do not fit is refused.
    pub fn heap(self, heap: HeapLayout) -> Self {
        Self { heap, ..self }
    }

    /// Whether the module holds the guest's disassembly as its source text, and ties its code to that with `OpLine`.
    /// It is off by default, and changes nothing else in the module.
    pub fn debug_info(self, debug_info: bool) -> Self {
        Self { debug_info, ..self }
    }

    /// Whether to verify the IR after each pass and keep its text in the report.
    pub fn keep_ir(self, keep_ir: bool) -> Self {
        Self { kept_ir: keep_ir.then_some(KeptIr::Final), ..self }
    }

    /// As [`keep_ir`](Self::keep_ir), but the text is the IR after this pass, with comments on what it did and found.
    pub fn ir_after(self, pass: Pass) -> Self {
        Self { kept_ir: Some(KeptIr::After(pass)), ..self }
    }

    /// Whether the report lists every obstacle to running lane-local. A shader that has one is then lifted again.
    pub fn list_obstacles(self, list_obstacles: bool) -> Self {
        Self { list_obstacles, ..self }
    }

    /// Whether the report gives the time that each pass took.
    pub fn time_passes(self, time_passes: bool) -> Self {
        Self { time_passes, ..self }
    }
}
