//! LDS placement: workgroup memory if all of it fits, else a storage buffer with a slice for each workgroup.

use rspirv::spirv::Scope;

use crate::analysis::BufferUsage;
use crate::host::{HeapLayout, HostProfile, LdsPlacement, Options};
use crate::ir::{Action, Ir, Kind, Live, Place};
use crate::model::image::ViewFormat;
use crate::model::stage::Stage;
use crate::model::{Cause, FaultKind};
use crate::shader::SharedPath;
use crate::spirv::Budget;
use crate::spirv::io::can_store;
use crate::spirv::io::group::{culls_by_itself, exchange_words, outputs_of};

/// Where memory goes, and what its accesses need.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Placement {
    pub shared: Option<SharedPath>,
    /// The index of the hidden word that every shared atomic takes, where the host has none of 64 bits.
    pub lock: Option<u32>,
    /// The index of the hidden word with a bit for each wave that has ended.
    pub ended_waves: Option<u32>,
    /// Whether waves may pause, which takes two words after that one.
    pub pauses: bool,
    /// The index of the first hidden word for a vote of the workgroup, and how many there are.
    pub first_vote: u32,
    pub votes: u32,
    /// The index of the first hidden word in which a group's waves say what they have allocated, if it has several.
    pub wave_counts: Option<u32>,
    /// Whether it writes a draw's scratch.
    pub writes_scratch: bool,
    /// Whether every atomic on a buffer takes the fault buffer's lock.
    pub locks_buffers: bool,
    pub writes_buffers: bool,
    pub buffer_usage: BufferUsage,
    pub writes_images: bool,
    /// Whether it loads an acceleration structure.
    pub traces_rays: bool,
    /// The heap's layout, if the module indexes the device's heaps.
    pub heap: Option<HeapLayout>,
    /// The heap's stride, unless the module can compute it from the descriptors that it loads.
    pub heap_stride: Option<u32>,
    /// Whether one invocation's plain accesses may be ordered against another's.
    pub synchronises: bool,
    pub uses_private: bool,
    /// Whether writes through the page table mark their pages.
    pub tracks_writes: bool,
    /// Whether the stage cannot write a fault, and any that it meets is the guest's own.
    pub drops_faults: bool,
    pub stage: Stage,
    /// The guest's lanes in a workgroup.
    pub lanes: u32,
}

impl Placement {
    /// The least scope that takes in every invocation which the guest orders without atomics.
    pub fn near_scope(&self) -> Scope {
        if self.stage.picks_invocations() { Scope::Workgroup } else { Scope::Subgroup }
    }
}

/// Whether it is a fault that a right guest program may meet, so that a result would be wrong with no word of it.
fn must_report(kind: Kind) -> bool {
    use FaultKind::{Misaligned, ScratchOverrun, Trap, Unmapped};
    matches!(kind, Kind::Fault(fault) if !matches!(fault, Unmapped | Misaligned | Trap | ScratchOverrun))
}

pub(crate) fn place(
    ir: &Ir,
    (live, buffer_usage): (&Live, BufferUsage),
    host: &HostProfile,
    options: &Options,
    budget: Option<&Budget>,
) -> Result<Placement, Cause> {
    let mut placement = Placement {
        tracks_writes: options.track_writes,
        buffer_usage,
        stage: ir.stage(),
        lanes: ir.shape().lanes(),
        ..Placement::default()
    };
    let (mut uses_shared, mut wants_views, mut has_wide_atomics, mut has_rendezvous) = (false, false, false, false);
    let (mut picks_descriptors, buffer_atomics64) = (false, host.int64 && host.buffer_atomics64);
    placement.drops_faults =
        !can_store(ir.stage(), host) && !live.non_arithmetic().any(|value| must_report(ir[value].kind));
    for value in live.non_arithmetic() {
        match ir[value].kind {
            Kind::Memory(index) => {
                let op = &ir.memory[index];
                let is_wide_atomic = matches!(op.action, Action::Atomic(_)) && op.access.size == 8;
                match op.place {
                    Place::Shared => {
                        uses_shared = true;
                        wants_views |= op.wide || op.access.size != 4;
                        has_wide_atomics |= is_wide_atomic;
                    }
                    Place::Private => placement.uses_private = true,
                    Place::Unit(_) => {
                        let image = ir.image_op(op);
                        placement.writes_images |= op.writes();
                        placement.traces_rays |= image.is_none();
                        if is_wide_atomic && image.is_some_and(|image| image.view.format == ViewFormat::Raw) {
                            (placement.locks_buffers, placement.writes_buffers) = (true, true);
                        }
                    }
                    _ => {
                        placement.writes_buffers |= op.writes();
                        placement.writes_scratch |= op.writes() && op.place == Place::Draw;
                        placement.locks_buffers |= is_wide_atomic && !buffer_atomics64;
                    }
                }
                placement.synchronises |= op.access.coherent || matches!(op.action, Action::Atomic(_));
            }
            Kind::Rendezvous => (has_rendezvous, placement.synchronises) = (true, true),
            Kind::Barrier | Kind::WaveBarrier | Kind::Fence => placement.synchronises = true,
            Kind::AnyInGroup => placement.votes = placement.votes.max(ir[ir[value].operands[1]].max as u32 + 1),
            Kind::Paused => placement.pauses = true,
            Kind::Find => picks_descriptors = true,
            _ => {}
        }
    }
    if let Some(sizes) = host.descriptor_heap.filter(|_| picks_descriptors) {
        let own = HeapLayout { acceleration_structures: placement.traces_rays, explicit_stride: None };
        let shared = own.union(options.heap);
        let stride = shared.stride(&sizes).map_err(|error| error.cause().clone())?;
        (placement.heap, placement.heap_stride) = (Some(shared), (shared != own).then_some(stride));
    }
    let starts_together = budget.is_some_and(|budget| budget.agrees_to_start(false));
    placement.synchronises |= starts_together;
    let group = outputs_of(ir, live, host);
    let exchanged = group.as_ref().map_or(0, |group| exchange_words(group, culls_by_itself(ir, live, host)));
    let counts = if group.is_some() && ir.shape().waves() > 1 { ir.shape().waves() } else { 0 };
    placement.writes_scratch |= group.is_some_and(|group| !group.state.is_mesh);
    placement.synchronises |= exchanged + counts > 0;
    if !uses_shared && !has_rendezvous && !starts_together && placement.votes + exchanged + counts == 0 {
        return Ok(placement);
    }
    let guest_words = if uses_shared { ir.shape().shared_bytes.div_ceil(4) } else { 0 }.max(exchanged);
    let lay_out = |spilled: bool| {
        let typed = wants_views && (spilled || host.explicit_layout && host.spirv_minor >= 4);
        let has_native_atomics = if spilled { buffer_atomics64 } else { typed && host.int64 && host.shared_atomics64 };
        let lock = (has_wide_atomics && !has_native_atomics).then_some(guest_words);
        let ended_waves = has_rendezvous.then_some(guest_words + u32::from(lock.is_some()));
        let hidden_words = u32::from(lock.is_some()) + u32::from(has_rendezvous) + 2 * u32::from(placement.pauses);
        let first_vote = guest_words + hidden_words;
        let wave_counts = (counts > 0).then_some(first_vote + placement.votes);
        let bytes = 4 * (first_vote + placement.votes + counts).max(starts_together.into());
        let shared = Some(SharedPath { bytes, spilled, typed });
        (bytes, Placement { shared, lock, ended_waves, first_vote, wave_counts, ..placement })
    };
    let (bytes, in_workgroup) = lay_out(false);
    match options.lds {
        LdsPlacement::Auto | LdsPlacement::Shared if bytes <= host.max_shared_bytes => Ok(in_workgroup),
        LdsPlacement::Shared => Err(Cause::Forced(format!(
            "{bytes} bytes of LDS do not fit the host's {} bytes of workgroup memory",
            host.max_shared_bytes
        ))),
        LdsPlacement::Auto | LdsPlacement::Buffer => Ok(lay_out(true).1),
    }
}
