//! Reads a stored plan, which is untrusted. Every index in it is checked here, so that evaluating it cannot panic.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::bytecode::LazyBytecode;
use super::code::MAX_RUNS;
use super::{OwnCode, Plan, PlannedImages, PlannedResource, ResourceId, Step, StepId};
use crate::host::Looseness;
use crate::model::ids::{Id, Table};

/// Far more than translation makes. Evaluation compares each resource with each late word.
const MAX_RESOURCES: usize = 1024;

#[derive(Deserialize)]
#[serde(remote = "Plan", deny_unknown_fields)]
struct Unchecked {
    steps: Table<StepId, Step>,
    guards: Vec<(StepId, u64)>,
    #[serde(default)]
    loose: Vec<(StepId, Looseness)>,
    parameters: Vec<(StepId, bool)>,
    pushed: u32,
    resources: Table<ResourceId, PlannedResource>,
    disjoint: Vec<[ResourceId; 2]>,
    untraced_writes: bool,
    images: PlannedImages,
    #[serde(default)]
    code: OwnCode,
    #[serde(skip)]
    bytecode: LazyBytecode,
}

impl<'de> Deserialize<'de> for Plan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let plan = Unchecked::deserialize(deserializer)?;
        if plan.is_sound() { Ok(plan) } else { Err(D::Error::custom("the plan has an impossible index or limit")) }
    }
}

impl Plan {
    pub(crate) fn has_resource(&self, index: u32) -> bool {
        (index as usize) < self.resources.len()
    }

    pub(crate) fn has_image(&self, index: u32) -> bool {
        (index as usize) < self.images.images.len()
    }

    pub(crate) fn has_sampler(&self, index: u32) -> bool {
        (index as usize) < self.images.samplers.len()
    }

    fn is_sound(&self) -> bool {
        let Self {
            steps,
            guards,
            loose: _,
            parameters,
            pushed,
            resources,
            disjoint,
            untraced_writes: _,
            images,
            code,
            bytecode: _,
        } = self;
        let mut bound = 0;
        let are_ordered = steps.entries().all(|(own, step)| {
            let is_earlier = |step: StepId| step < own;
            match *step {
                Step::Constant(_) | Step::Argument(_) | Step::EntryAddress => true,
                Step::Op(_, _, operands) => operands.into_iter().all(is_earlier),
                Step::Load { when, address, after_store: _ } => is_earlier(when) && is_earlier(address),
                Step::IsReadable(address) => is_earlier(address),
                Step::Bind { base, extent, limits } => {
                    bound += 1;
                    is_earlier(base) && extent.is_none_or(is_earlier) && limits.alignment.is_power_of_two()
                }
                Step::Padding(resource) => resource.to_index() < bound,
            }
        });
        let exists = |step: StepId| steps.get(step).is_some();
        are_ordered
            && bound == resources.len()
            && bound <= MAX_RESOURCES
            && code.0.len() <= MAX_RUNS
            && guards.iter().all(|&(step, _)| exists(step))
            && *pushed as usize <= parameters.len()
            && parameters.iter().all(|&(step, _)| exists(step))
            && resources.iter().flat_map(|resource| resource.descriptor).flatten().all(exists)
            && images.samplers.iter().all(|sampler| matches!(sampler.words.len(), 4 | 8))
            && images.steps().all(exists)
            && images.written_early().count() <= MAX_RESOURCES
            && disjoint.as_flattened().iter().all(|&resource| self.has_resource(resource.into()))
    }
}

#[cfg(test)]
impl Plan {
    /// A plan with every kind of step, and a value other than the default in every field.
    pub(crate) fn sample() -> Self {
        use super::{Asked, Descriptor, ImageWrites, Limits, Usage};
        use crate::model::image::{Conversion, ImageUse};

        let limits = Limits { alignment: 16, max_range: 1 << 20 };
        let usage = Usage { read: true, written: true, atomic: true, formatted: true };
        let id = StepId;
        Self {
            steps: vec![
                Step::EntryAddress,
                Step::Argument(1),
                Step::Constant(0x100),
                Step::Op(crate::Op::Add, crate::Type::B64, [0, 2, 1].map(id)),
                Step::Load { when: id(2), address: id(1), after_store: true },
                Step::Bind { base: id(3), extent: Some(id(4)), limits },
                Step::Bind { base: id(0), extent: Some(id(2)), limits },
                Step::Padding(ResourceId::from_index(1)),
                Step::IsReadable(id(1)),
            ]
            .into(),
            guards: vec![(id(4), 64)],
            loose: vec![(id(4), Looseness::Stride)],
            parameters: vec![(id(5), false), (id(3), true), (id(7), false)],
            pushed: 1,
            resources: vec![PlannedResource { usage, descriptor: Some([1, 2, 4, 5].map(id)) }; 2].into(),
            disjoint: vec![[0, 1].map(ResourceId::from_index)],
            untraced_writes: true,
            code: OwnCode(vec![(-4, 4)]),
            bytecode: LazyBytecode::default(),
            images: PlannedImages {
                images: vec![Descriptor { words: [1, 2, 4, 5, 1, 2, 4, 5].map(id), bits: 0x295, usage, offset: -4 }; 2],
                samplers: vec![Descriptor { words: [4, 2, 1, 7].map(id).into(), bits: 3, usage, offset: 12 }; 2],
                asked: vec![
                    Asked {
                        descriptor: Some([id(2); 8]),
                        usage: ImageUse::Sample,
                        answer: Conversion::SWIZZLE.with_filter(true),
                    },
                    Asked { descriptor: None, usage: ImageUse::Store, answer: Conversion::FORMAT },
                ],
                unserved: vec![Descriptor { words: [2; 8].map(id), bits: 2 << 28, usage, offset: 8 }],
                writes: Some(ImageWrites {
                    early: vec![[3, 2].map(id)],
                    through_picked_views: true,
                    trusts_picked: Some(true),
                }),
            },
        }
    }
}
