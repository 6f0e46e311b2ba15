//! The caller's choices for a translation.

use wavelift::{FloatMode, Layout, LdsPlacement, Options, Outlet, WaveLowering};

use crate::abi::{Growing, fill, pick};
use crate::error::{Result, WaveliftStatus, guard};
use crate::images::heap_layout;

/// How floats are computed.
#[expect(dead_code)]
#[repr(u32)]
pub enum WaveliftFloats {
    /// Host arithmetic: NaN bits, denormals, directed rounding and fusing are the host's.
    Fast = 0,
    /// Bit-exact, apart from approximate instructions.
    Strict = 1,
    /// The default: the guest's rounding direction and denormal mode, on host arithmetic where that can obey them.
    Guest = 2,
}

/// Where the guest's shared memory goes.
#[expect(dead_code)]
#[repr(u32)]
pub enum WaveliftLds {
    /// Workgroup memory if it fits, else a buffer.
    Auto = 0,
    Shared = 1,
    Buffer = 2,
}

/// How guest lanes map to host invocations.
#[expect(dead_code)]
#[repr(u32)]
pub enum WaveliftWaves {
    /// Lane-local where that is proved, else packed.
    Auto = 0,
    Packed = 1,
    LaneLocal = 2,
}

/// How the primitives of a draw's groups reach the rasteriser.
#[expect(dead_code)]
#[repr(u32)]
pub enum WaveliftOutlet {
    /// As a plain vertex or evaluation shader where that is proved to do the same, and else as the next. A host with
    /// `slow_mesh_shaders` takes buffers instead.
    Auto = 0,
    /// From a mesh shader, where the host has one that is large enough, and else as the next.
    Mesh = 1,
    /// From buffers, which a compute shader fills and a generated vertex shader reads.
    Buffers = 2,
}

/// A descriptor set, and the first of a run of binding numbers in it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct WaveliftRun {
    pub set: u32,
    pub first_binding: u32,
}

/// The choices for a translation. Start from `wavelift_options_default`.
#[repr(C)]
pub struct WaveliftOptions {
    pub struct_size: u32,
    /// A `WaveliftFloats`.
    pub floats: u32,
    /// A `WaveliftLds`.
    pub lds: u32,
    /// A `WaveliftWaves`.
    pub waves: u32,
    /// Whether to trace pointers to buffers. If not, every access goes through the page table.
    pub tracing: u32,
    /// Whether to make the assumptions that only the running shader can check. It is off by default.
    pub optimistic: u32,
    /// Whether the group counts lie in GPU memory. It matters only where shared memory goes to a buffer.
    pub indirect: u32,
    /// Whether a write through the page table marks its page.
    pub track_writes: u32,
    /// Bounds the work that an invocation does in loops; 1 << 28 lasts for seconds. 0 is no bound.
    pub loop_budget: u32,
    /// The bytes of push constants that a shader may use, as multiples of 4. What does not fit goes to a buffer.
    pub push_constant_offset: u32,
    pub push_constant_size: u32,
    /// The bindings that the guest does not know of. Keep 16 numbers for them.
    pub hidden: WaveliftRun,
    pub buffers: WaveliftRun,
    pub images: WaveliftRun,
    pub samplers: WaveliftRun,
    /// The two bindings of a shader whose shared memory lies in a buffer.
    pub spill: WaveliftRun,
    /// The set of the arrays that stand in for a heap, on a host with descriptor indexing.
    pub array_set: u32,
    /// Whether the resource heap is shared with shaders that load acceleration structures from it.
    pub heap_acceleration_structures: u32,
    /// The resource heap's stride in bytes, or 0 to infer it.
    pub heap_stride: u32,
    /// Whether the module holds the guest's disassembly, and ties its code to that with `OpLine`.
    pub debug_info: u32,
    /// A `WaveliftOutlet`.
    pub outlet: u32,
    /// The most primitives in each of a draw's groups, or 0 for as many as the guest allows.
    pub group_primitives: u32,
    /// Whether the shader loads and decodes each descriptor as it runs. Its module is then far longer and slower.
    pub general: u32,
    /// Whether the report lists every obstacle to running lane-local.
    pub list_obstacles: u32,
    /// Whether each buffer's stride is a parameter, so that another makes no variant. A cache turns it on where that pays.
    pub open_strides: u32,
    /// The same for null descriptors of buffers, and for strides too.
    pub open_nulls: u32,
    /// Whether the host's images and targets may be larger or smaller than the guest's.
    pub scaling: u32,
}

// SAFETY: it is words, with no padding.
unsafe impl Growing for WaveliftOptions {
    fn fallback() -> Self {
        let run = |set, first_binding| WaveliftRun { set, first_binding };
        Self {
            struct_size: 0,
            floats: 2,
            lds: 0,
            waves: 0,
            tracing: 1,
            optimistic: 0,
            indirect: 0,
            track_writes: 0,
            loop_budget: 0,
            push_constant_offset: 0,
            push_constant_size: 128,
            hidden: run(0, 0),
            buffers: run(0, 16),
            images: run(0, 144),
            samplers: run(0, 400),
            spill: run(1, 0),
            array_set: 2,
            heap_acceleration_structures: 0,
            heap_stride: 0,
            debug_info: 0,
            outlet: WaveliftOutlet::Auto as u32,
            group_primitives: 0,
            general: 0,
            list_obstacles: 0,
            open_strides: 0,
            open_nulls: 0,
            scaling: 0,
        }
    }
}

impl WaveliftOptions {
    pub fn to_rust(&self) -> Result<Options> {
        let layout = Layout::default()
            .push_constants(
                self.push_constant_offset..self.push_constant_offset.saturating_add(self.push_constant_size),
            )
            .hidden(self.hidden.set, self.hidden.first_binding)
            .buffers(self.buffers.set, self.buffers.first_binding)
            .images(self.images.set, self.images.first_binding)
            .samplers(self.samplers.set, self.samplers.first_binding)
            .spill(self.spill.set, self.spill.first_binding)
            .arrays(self.array_set);
        Ok(Options::default()
            .float(pick([FloatMode::Fast, FloatMode::Strict, FloatMode::Guest], self.floats, "float mode")?)
            .lds(pick([LdsPlacement::Auto, LdsPlacement::Shared, LdsPlacement::Buffer], self.lds, "LDS placement")?)
            .waves(pick(
                [WaveLowering::Auto, WaveLowering::Packed, WaveLowering::LaneLocal],
                self.waves,
                "wave lowering",
            )?)
            .tracing(self.tracing != 0)
            .optimistic(self.optimistic != 0)
            .indirect(self.indirect != 0)
            .track_writes(self.track_writes != 0)
            .loop_budget(Some(self.loop_budget).filter(|&budget| budget > 0))
            .heap(heap_layout(self.heap_acceleration_structures, self.heap_stride))
            .debug_info(self.debug_info != 0)
            .outlet(pick([Outlet::Auto, Outlet::Mesh, Outlet::Buffers], self.outlet, "outlet")?)
            .group_primitives(if self.group_primitives == 0 { u32::MAX } else { self.group_primitives })
            .specialise(self.general == 0)
            .list_obstacles(self.list_obstacles != 0)
            .open_strides(self.open_strides != 0)
            .open_nulls(self.open_nulls != 0)
            .scaling(self.scaling != 0)
            .layout(layout))
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_options_default(out: *mut WaveliftOptions) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { fill(out, WaveliftOptions::fallback()) })
}

/// The defaults for a `WaveliftStage`, with which the shaders of a pipeline do not meet. A vertex shader has set 0
/// and the push constants below 64. A pixel shader has set 1 and those from 64 to 128. The stages between them share
/// set 0, from bindings 528, 1056 and 1584 on, and push no constants.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_options_for_stage(stage: u32, out: *mut WaveliftOptions) -> WaveliftStatus {
    guard(|| {
        let places = [(0, 0, 0, 128), (0, 0, 0, 64), (1, 0, 64, 64), (0, 528, 0, 0), (0, 1056, 0, 0), (0, 1584, 0, 0)];
        let (set, first, offset, size) = pick(places, stage, "stage")?;
        let mut options = WaveliftOptions::fallback();
        (options.push_constant_offset, options.push_constant_size) = (offset, size);
        for run in [&mut options.hidden, &mut options.buffers, &mut options.images, &mut options.samplers] {
            (run.set, run.first_binding) = (set, run.first_binding + first);
        }
        // SAFETY: the caller keeps the header's rules.
        unsafe { fill(out, options) }
    })
}
