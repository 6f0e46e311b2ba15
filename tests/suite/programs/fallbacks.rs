//! The general paths that a run can be forced onto.

use wavelift::vulkan::Device;
use wavelift::{LdsPlacement, Options, WaveLowering};

use crate::harness::Case;
use crate::random::Random;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fallback {
    Packed,
    Untraced,
    LdsInBuffer,
    Optimistic,
    OldSpirv,
    CoarseAlignment,
    FewBuffers,
    NoDeviceAddresses,
    NoFloat64,
    NoBufferAtomics64,
    NoSharedAtomics64,
    NoNarrowStorage,
    NoExplicitLayout,
    NoSpecialFloats,
    LoopBudget,
    FewInvocations,
    NoRobustBuffers,
    NoSubgroupArithmetic,
    UnorderedZeros,
    NoInt64,
    NoMemoryModel,
    VaryingSubgroups,
    LostLoopValues,
}

use Fallback::*;

/// Each fallback, and one in how many runs forces it.
const ODDS: [(Fallback, u32); 23] = [
    (Packed, 3),
    (Untraced, 5),
    (LdsInBuffer, 4),
    (Optimistic, 5),
    (OldSpirv, 6),
    (CoarseAlignment, 5),
    (FewBuffers, 8),
    (NoDeviceAddresses, 10),
    (NoFloat64, 8),
    (NoBufferAtomics64, 4),
    (NoSharedAtomics64, 4),
    (NoNarrowStorage, 4),
    (NoExplicitLayout, 4),
    (NoSpecialFloats, 8),
    (LoopBudget, 2),
    (FewInvocations, 6),
    (NoRobustBuffers, 2),
    (NoSubgroupArithmetic, 3),
    (UnorderedZeros, 3),
    (NoInt64, 5),
    (NoMemoryModel, 5),
    (VaryingSubgroups, 6),
    (LostLoopValues, 6),
];

#[derive(Clone, Debug, Default)]
pub struct Fallbacks(Vec<Fallback>);

impl Fallbacks {
    pub fn of_seed(seed: u64) -> Self {
        let random = Random::new(!seed);
        Self(ODDS.into_iter().filter(|&(_, odds)| random.one_in(odds)).map(|(fallback, _)| fallback).collect())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Those whose bit is set in `kept`.
    pub fn subset(&self, kept: u64) -> Self {
        Self((0..self.count()).filter(|index| kept >> index & 1 != 0).map(|index| self.0[index]).collect())
    }

    pub fn lacks_device_addresses(&self) -> bool {
        self.0.contains(&NoDeviceAddresses)
    }

    pub fn options(&self, options: Options) -> Options {
        self.0.iter().fold(options, |options, fallback| match fallback {
            Packed => options.waves(WaveLowering::Packed),
            Untraced => options.tracing(false),
            LdsInBuffer => options.lds(LdsPlacement::Buffer),
            Optimistic => options.optimistic(true),
            LoopBudget => options.loop_budget(Some(1 << 28)),
            _ => options,
        })
    }

    pub fn weaken(&self, device: Device) -> Device {
        let mut host = device.profile().clone();
        for fallback in &self.0 {
            match fallback {
                // Explicit layout needs SPIR-V 1.4.
                OldSpirv => (host.spirv_minor, host.explicit_layout) = (3, false),
                CoarseAlignment => host.buffer_alignment = 256,
                FewBuffers => host.max_buffers = 6,
                NoDeviceAddresses => host.device_addresses = false,
                NoFloat64 => host.float64 = false,
                NoBufferAtomics64 => host.buffer_atomics64 = false,
                NoSharedAtomics64 => host.shared_atomics64 = false,
                NoNarrowStorage => host.narrow_storage = false,
                NoExplicitLayout => host.explicit_layout = false,
                NoSpecialFloats => host.preserves_special_floats = false,
                FewInvocations => host.max_invocations = 2 * host.subgroup_size,
                NoRobustBuffers => host.robust_buffers = false,
                NoSubgroupArithmetic => host.subgroup_arithmetic = false,
                UnorderedZeros => host.orders_zeros = false,
                LostLoopValues => host.loses_loop_values = true,
                // With subgroups of 16, lavapipe aborts where it joins two words into an address.
                NoInt64 => host.int64 &= host.splits_long_logic,
                NoMemoryModel => (host.memory_model, host.descriptor_heap) = (false, None),
                VaryingSubgroups => (host.varying_subgroups, host.subgroup_size) = (true, 4),
                Packed | Untraced | LdsInBuffer | Optimistic | LoopBudget => {}
            }
        }
        device.with_profile(host).unwrap()
    }

    pub fn force(&self, case: Case) -> Case {
        let (options, device) = (self.clone(), self.clone());
        case.options(move |given| options.options(given)).device(move |given| device.weaken(given))
    }
}
