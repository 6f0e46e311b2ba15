//! Translates guest GPU shaders to SPIR-V and runs them on Vulkan.
//!
//! [`translate`] takes a guest's launch state, such as [`rdna2::Launch`], one [`Dispatch`] and a [`HostProfile`]. It
//! needs no device. The [`Shader`] holds the module, and a [`Plan`] that gives the buffers to bind for each dispatch.
//! [`rdna2::VertexLaunch`] and [`rdna2::PixelLaunch`] work in the same way, with a [`Dispatch`] for each stage of a draw,
//! and [`Cache::translate_draw`] translates those together.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> { #[cfg(feature = "rdna2")] {
//! use wavelift::rdna2::{Launch, Wave};
//! use wavelift::{AddressSpace, Dispatch, HostProfile, Options};
//!
//! // v_lshlrev_b32 v1, 2, v0; global_store_dword v1, v0, s[0:1]; s_endpgm
//! let code = [0x3402_0082u32, 0xdc70_8000, 0x0000_0001, 0xbf81_0000];
//! let mut memory = AddressSpace::new();
//! memory.map(0x1000, code.iter().flat_map(|word| word.to_le_bytes()).collect())?;
//! memory.map(0x2000, vec![0; 256])?;
//!
//! let launch = Launch::builder(Wave::Wave64, [64, 1, 1]).user_data(2).build()?;
//! let dispatch = Dispatch::new(0x1000, &[0x2000, 0], &memory);
//! let shader = wavelift::translate(&launch, &dispatch, &HostProfile::default(), &Options::default())?;
//! assert_eq!(shader.plan().evaluate(&dispatch)?.resources[0].range, 0x2000..0x2100);
//! # } Ok(()) }
//! ```
//!
//! | feature | adds |
//! | --- | --- |
//! | `gcn`, `rdna2`, `maxwell` (default) | the module of that instruction set |
//! | `vulkan` | the `vulkan` module, which runs shaders |
//! | `jobs` | the `job` module, which reads job files, AMDHSA code objects and cubins |
//! | `cli` (default) | `vulkan`, `jobs`, and the `wavelift` command |
//! | `macros` (default) | `isa!`, `#[instruction]` and the `custom` module, for instructions of your own |

#[cfg(feature = "macros")]
pub mod custom;
mod extensions;
#[cfg(feature = "gcn")]
pub mod gcn;
#[cfg(feature = "jobs")]
pub mod job;
#[cfg(any(feature = "gcn", feature = "macros", feature = "rdna2"))]
mod listing;
#[cfg(feature = "macros")]
mod macros;
#[cfg(feature = "maxwell")]
pub mod maxwell;
#[cfg(feature = "rdna2")]
pub mod rdna2;
mod stored;

pub use self::extensions::Extensions;
#[cfg(feature = "macros")]
pub use wavelift_macros::instruction;
pub use wavelift_runtime::cache::{
    AsGuest, Cache, CacheStats, DrawError, DrawShader, Progress, Recipe, RecipeStage, Variant, Variants,
};
pub use wavelift_runtime::guest::stored::OpenLaunch;
pub use wavelift_runtime::guest::{
    AddressSpace, Dispatch, DrawCall, DrawValues, Groups, Guest, GuestMemory, Indices, MapError, Region, Shape,
};
pub use wavelift_runtime::host::{
    Denormals, FieldError, FloatControls, FloatMode, HostProfile, Layout, LdsPlacement, NamedHost, Options, Pass,
    UnknownHost, UnknownPass, WaveLowering,
};
pub use wavelift_runtime::interpreter::run as interpret;
pub use wavelift_runtime::isa::Isa;
pub use wavelift_runtime::model::groups::{Assembly, Outlet, Outline, Topology};
pub use wavelift_runtime::model::stage::{
    AttributeLayout, AttributeType, Comparison, ControlInterface, ControlState, DepthBound, Domain,
    EvaluationInterface, EvaluationState, FeedbackBuffer, GeometryInterface, GeometryState, PixelInterface, PixelState,
    Primitive, Reading, Role, Spacing, Stage, StageInterface, StageOptions, Tessellation, VertexAttribute, VertexInput,
    VertexInterface, VertexSource,
};
pub use wavelift_runtime::model::{
    Binding, BindingKind, Cause, DescriptorType, Error, FaultKind, PERSISTENT_BYTES, Site, Usage, image,
};
pub use wavelift_runtime::shader::FormatError;
pub use wavelift_runtime::shader::page_table::{PageTable, Snapshot as PageTableSnapshot};
pub use wavelift_runtime::shader::plan::{Bindings, Change, Mismatch, Origin, Plan, Resource, Unserved};
pub use wavelift_runtime::shader::schedule::Schedule;
pub use wavelift_runtime::shader::{
    AccessPath, AccessReport, Extent, FAULT_WORDS, FetchObstacle, Interface, Obstacle, ObstacleReport, Report, Shader,
    SharedPath, Spill, check_faults, heap,
};
pub use wavelift_runtime::{control_flow_graph, instructions_used, translate};

/// The commands of a draw that runs as groups, and what each of its modules does there.
///
/// A caller with Vulkan code of its own records these. The `Recorder` does so itself.
pub mod schedule {
    pub use wavelift_runtime::model::groups::{Feed, GroupOutputs, GroupState, Patches, Source, Step, Task};
    pub use wavelift_runtime::shader::schedule::{Action, Command, Count, Schedule, drawn_topology, first_drawn};
}

/// Runs one wave of any stage on the CPU, on inputs that the caller gives.
///
/// A [`StageInterpreter`](interpreter::StageInterpreter) runs the lanes of some
/// [`Invocations`](interpreter::Invocations), and leaves their outputs there. [`interpret`] runs a whole dispatch.
pub mod interpreter {
    pub use wavelift_runtime::interpreter::{Emitted, Invocation, Invocations, Slots, StageInterpreter, StageIo};
    pub use wavelift_runtime::interpreter::{Observer, RegisterUse, TraceStep, WritableMemory};
    pub use wavelift_runtime::model::stage::{Interpolation, Slot, Spot};
}

/// Runs translated shaders on a Vulkan device.
///
/// An emulator enables the [`Requirements`](vulkan::Requirements) on its own device and wraps it as a
/// [`Device`](vulkan::Device). A [`Pipeline`](vulkan::Pipeline) holds a shader, and a [`Recorder`](vulkan::Recorder)
/// writes dispatches into the emulator's command buffers. It writes the draws of a
/// [`GraphicsPipeline`](vulkan::GraphicsPipeline) too.
///
/// A program with no Vulkan code of its own opens a device with a [`DeviceBuilder`](vulkan::DeviceBuilder), keeps the
/// guest's regions in a [`Memory`](vulkan::Memory), and runs a [`Batch`](vulkan::Batch).
#[cfg(feature = "vulkan")]
pub mod vulkan {
    pub use wavelift_runtime::vulkan::{Batch, Device, DeviceBuilder, Error, Finished, Memory, Pipeline};
    pub use wavelift_runtime::vulkan::{
        Clear, DrawCall, DrawPipeline, DrawState, GraphicsPipeline, Indices, Pass, Target, VertexStream,
    };
    pub use wavelift_runtime::vulkan::{
        Fault, Feedback, Frame, GuestBuffers, PipelineCache, Recorder, Requirements, ScheduledDraw, ash,
    };
    pub use wavelift_runtime::vulkan::{Heap, HostSampler, HostView, Textures, sampler_info, view_info};
}

/// What generated code needs. It is no part of the stable API.
#[doc(hidden)]
pub mod __private {
    #[cfg(feature = "macros")]
    pub use wavelift_macros::isa;
    pub use wavelift_runtime as runtime;
}
