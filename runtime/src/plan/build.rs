//! From floating values to a plan, and a look at those values for the dispatch being translated.

use std::ops::Range;

use super::evaluate::{bind, read_word};
use super::{Asked, Descriptor, Limits, Plan, PlannedImages, PlannedResource, Step, StepId, Usage};
use crate::guest::Dispatch;
use crate::host::HostProfile;
use crate::ir::{Ir, Kind};
use crate::machine::{Input, Value};
use crate::{Type, evaluate};

/// A resource during translation. Its values are floating.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Traced {
    pub base: Value,
    pub extent: Option<Value>,
    pub descriptor: Option<[Value; 4]>,
    pub usage: Usage,
    /// It is bound as a uniform buffer.
    pub is_uniform: bool,
}

/// No host asks for more of a uniform buffer's offset.
const UNIFORM_ALIGNMENT: u32 = 256;

impl Traced {
    fn limits(&self, host: &HostProfile) -> Limits {
        match self.is_uniform {
            true => Limits { alignment: UNIFORM_ALIGNMENT, max_range: host.uniform_bytes() },
            false => Limits { alignment: host.buffer_alignment.max(4), max_range: host.max_buffer_range },
        }
    }
}

/// The bits of floating values in the dispatch being translated. What is decided from them needs a guard.
pub(crate) struct Preview<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub resources: Vec<Traced>,
    pub images: Vec<Descriptor<[Value; 8]>>,
    pub samplers: Vec<Descriptor<[Value; 4]>>,
    pub asked: Vec<Asked<Value>>,
    pub host: &'a HostProfile,
    known: rustc_hash::FxHashMap<Value, Option<u64>>,
}

impl<'a> Preview<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, host: &'a HostProfile) -> Self {
        let (resources, images, samplers, asked, known) = Default::default();
        Self { dispatch, resources, images, samplers, asked, host, known }
    }

    /// `None` if the value needs a word that is unmapped or not final.
    pub fn value(&mut self, ir: &Ir, value: Value) -> Option<u64> {
        let is_known = |known: &rustc_hash::FxHashMap<_, _>, v| ir.as_constant(v).is_some() || known.contains_key(&v);
        let mut pending: smallvec::SmallVec<[Value; 16]> = smallvec::smallvec![value];
        while let Some(&next) = pending.last() {
            if is_known(&self.known, next) {
                pending.pop();
            } else if let Some(needed) =
                needs(ir, &self.resources, next).into_iter().find(|&v| !is_known(&self.known, v))
            {
                pending.push(needed);
            } else {
                let bits = self.compute(ir, next);
                self.known.insert(next, bits);
            }
        }
        self.recall(ir, value)
    }

    fn recall(&self, ir: &Ir, value: Value) -> Option<u64> {
        ir.as_constant(value).or_else(|| self.known[&value])
    }

    fn compute(&self, ir: &Ir, value: Value) -> Option<u64> {
        let inst = &ir[value];
        let [a, b, c] = needs(ir, &self.resources, value).map(|operand| self.recall(ir, operand));
        let operands = [a?, b?, c?];
        let bound = |index: u16| {
            let resource = &self.resources[usize::from(index)];
            bind(self.dispatch.memory, resource.limits(self.host), operands[0], resource.extent.map(|_| operands[1]))
        };
        match inst.kind {
            Kind::Input(Input::Argument(index)) => Some(self.dispatch.argument(index).into()),
            Kind::Input(_) => Some(self.dispatch.entry),
            Kind::Op(op) => evaluate(op, ir[inst.operands[op.typed_operand()]].ty, operands),
            Kind::PlanLoad { .. } if operands[0] == 0 => Some(0),
            Kind::PlanLoad { .. } => read_word(self.dispatch.memory, operands[1]),
            Kind::ResourceSize(index) => Some(bound(index).1),
            Kind::ResourcePadding(index) => Some(bound(index).0.padding.into()),
            _ => None,
        }
    }

    /// The guest addresses that a resource binds.
    pub fn range(&mut self, ir: &Ir, resource: u16) -> Range<u64> {
        let Traced { base, extent, .. } = self.resources[usize::from(resource)];
        let extent = extent.and_then(|extent| self.value(ir, extent));
        let base = self.value(ir, base).unwrap_or(0);
        bind(self.dispatch.memory, self.resources[usize::from(resource)].limits(self.host), base, extent).0.range
    }
}

/// The values that a floating value is worked out from.
fn needs(ir: &Ir, resources: &[Traced], value: Value) -> [Value; 3] {
    match ir[value].kind {
        Kind::ResourceSize(index) | Kind::ResourcePadding(index) => {
            let resource = &resources[usize::from(index)];
            [resource.base, resource.extent.unwrap_or(resource.base), resource.base]
        }
        _ => ir[value].operands,
    }
}

/// Collects the steps that a module needs.
pub(crate) struct PlanBuilder<'a> {
    ir: &'a Ir,
    plan: Plan,
    steps: rustc_hash::FxHashMap<Value, StepId>,
    slots: rustc_hash::FxHashMap<Value, u32>,
    /// The step that binds each resource.
    sizes: Vec<StepId>,
}

impl<'a> PlanBuilder<'a> {
    pub fn new(ir: &'a Ir, preview: &Preview<'_>, guards: &[(Value, u64)]) -> Self {
        let plan = Plan::default();
        let mut builder = Self { ir, plan, steps: Default::default(), slots: Default::default(), sizes: Vec::new() };
        for resource in &preview.resources {
            let (base, extent) = (builder.step(resource.base), resource.extent.map(|extent| builder.step(extent)));
            let descriptor = resource.descriptor.map(|words| words.map(|word| builder.step(word)));
            builder.plan.resources.push(PlannedResource { usage: resource.usage, descriptor });
            builder.sizes.push(builder.plan.steps.len() as StepId);
            builder.plan.steps.push(Step::Bind { base, extent, limits: resource.limits(preview.host) });
        }
        let mut step = |value| builder.step(value);
        let asked = |&Asked { descriptor, usage, answer }: &Asked<Value>| Asked {
            descriptor: descriptor.map(|words| words.map(&mut step)),
            usage,
            answer,
        };
        builder.plan.images = PlannedImages {
            asked: preview.asked.iter().map(asked).collect(),
            images: preview.images.iter().map(|image| image.planned(&mut step)).collect(),
            samplers: preview.samplers.iter().map(|sampler| sampler.planned(&mut step)).collect(),
        };
        builder.plan.guards = guards.iter().map(|&(value, bits)| (builder.step(value), bits)).collect();
        builder.plan.guards.sort_unstable();
        builder.plan.guards.dedup();
        builder
    }

    fn step(&mut self, value: Value) -> StepId {
        let mut pending: smallvec::SmallVec<[Value; 16]> = smallvec::smallvec![value];
        while let Some(&next) = pending.last() {
            let inst = &self.ir[next];
            let operands = if inst.kind == Kind::Constant { &[][..] } else { &inst.operands };
            if self.steps.contains_key(&next) {
                pending.pop();
                continue;
            }
            if let Some(&needed) = operands.iter().find(|operand| !self.steps.contains_key(operand)) {
                pending.push(needed);
                continue;
            }
            let operand = |index: usize| self.steps[&operands[index]];
            let step = match inst.kind {
                Kind::ResourceSize(index) => {
                    self.steps.insert(next, self.sizes[usize::from(index)]);
                    continue;
                }
                Kind::ResourcePadding(index) => Step::Padding(index),
                Kind::Input(Input::Argument(index)) => Step::Argument(index),
                Kind::Input(_) => Step::EntryAddress,
                Kind::PlanLoad { after_store } => Step::Load { when: operand(0), address: operand(1), after_store },
                Kind::Op(op) => Step::Op(op, self.ir[operands[op.typed_operand()]].ty, [0, 1, 2].map(operand)),
                _ => Step::Constant(inst.max),
            };
            self.steps.insert(next, self.plan.steps.len() as StepId);
            self.plan.steps.push(step);
        }
        self.steps[&value]
    }

    /// The index of a floating value's first word among the parameters.
    pub fn slot(&mut self, value: Value) -> u32 {
        if let Some(&slot) = self.slots.get(&value) {
            return slot;
        }
        let (step, slot) = (self.step(value), self.plan.parameters.len() as u32);
        self.plan.parameters.push((step, false));
        self.plan.parameters.extend((self.ir[value].ty == Type::B64).then_some((step, true)));
        self.slots.insert(value, slot);
        slot
    }

    /// Adds parameters that are zeros, for the host to overwrite.
    pub fn reserve(&mut self, words: u32) {
        let zero = self.step(crate::ir::ZERO);
        self.plan.parameters.extend((0..words).map(|_| (zero, false)));
    }

    /// Makes the first parameters push constants, as many as there is room for. Returns how many that is.
    pub fn push(&mut self, room: u32) -> u32 {
        self.plan.pushed = room.min(self.parameter_words());
        self.plan.pushed
    }

    pub fn parameter_words(&self) -> u32 {
        self.plan.parameters.len() as u32
    }

    pub fn finish(self, disjoint: Vec<[u16; 2]>, untraced_writes: bool) -> Plan {
        Plan { disjoint, untraced_writes, ..self.plan }
    }
}
