//! Turns the planned values that a module needs into a plan.

use crate::Type;
use crate::ir::{Ir, Kind, Rank};
use crate::model::ids::Table;
use crate::model::{Input, Value};
use crate::shader::plan::{
    Asked, ImageWrites, OwnCode, Plan, PlannedImages, PlannedResource, ResourceId, Step, StepId,
};

use super::Preview;

/// Collects the steps that a module needs.
pub(crate) struct PlanBuilder<'a> {
    ir: &'a Ir,
    plan: Plan,
    /// For each planned value.
    steps: Table<Rank, Option<StepId>>,
    slots: Table<Rank, Option<u32>>,
    pending: Vec<Value>,
    /// The step that binds each resource.
    sizes: Table<ResourceId, StepId>,
}

impl<'a> PlanBuilder<'a> {
    pub fn new(ir: &'a Ir, preview: &Preview<'_>, guards: &[(Value, u64)]) -> Self {
        let count = ir.planned_values.len();
        let plan = Plan { steps: Table::with_capacity(count), code: preview.code.clone(), ..Plan::default() };
        let (steps, slots) = (Table::filled(None, count), Table::filled(None, count));
        let mut builder = Self { ir, plan, steps, slots, pending: Vec::with_capacity(16), sizes: Table::default() };
        for resource in preview.resources.iter() {
            let (base, extent) = (builder.step(resource.base), resource.extent.map(|extent| builder.step(extent)));
            let descriptor = resource.descriptor.map(|words| words.map(|word| builder.step(word)));
            builder.plan.resources.push(PlannedResource { usage: resource.usage, descriptor });
            let size = builder.add(Step::Bind { base, extent, limits: resource.limits(preview.host) });
            builder.sizes.push(size);
        }
        let mut step = |value| builder.step(value);
        let asked = |&Asked { descriptor, usage, answer }: &Asked<Value>| Asked {
            descriptor: descriptor.map(|words| words.map(&mut step)),
            usage,
            answer,
        };
        builder.plan.images = PlannedImages {
            asked: preview.asked.iter().map(asked).collect(),
            images: preview.images.iter().map(|image| image.with_steps(&mut step)).collect(),
            samplers: preview
                .samplers
                .iter()
                .map(|sampler| sampler.with_sampler_steps(preview.routing.widths(), &mut step))
                .collect(),
            unserved: preview.unserved.iter().map(|unserved| unserved.with_steps(&mut step)).collect(),
            writes: preview.routing.places_images().then(|| ImageWrites {
                early: preview.image_writes.early.iter().map(|span| span.map(&mut step)).collect(),
                through_picked_views: preview.image_writes.through_picked_views,
                trusts_picked: (preview.asked.iter().any(|asked| asked.descriptor.is_none()))
                    .then(|| preview.trusts_picked()),
            }),
        };
        builder.plan.guards = guards.iter().map(|&(value, bits)| (builder.step(value), bits)).collect();
        builder.plan.guards.sort_unstable();
        builder.plan.guards.dedup();
        let loose = preview.loose.iter().filter_map(|&(value, kind)| Some((builder.steps[ir[value].rank()]?, kind)));
        builder.plan.loose = loose.collect();
        builder.plan.loose.sort_unstable();
        builder.plan.loose.dedup();
        builder
    }

    fn step(&mut self, value: Value) -> StepId {
        let (ir, mut next) = (self.ir, value);
        loop {
            let (inst, known) = (&ir[next], |value: Value| self.steps[ir[value].rank()]);
            let [a, b, c] = inst.operands;
            let step = match (known(next), known(a), known(b), known(c)) {
                (Some(step), ..) => step,
                _ if inst.is_constant() => self.add(Step::Constant(inst.max)),
                (_, Some(a), Some(b), Some(c)) => match inst.kind {
                    Kind::ResourceSize(index) => self.sizes[index],
                    Kind::ResourcePadding(index) => self.add(Step::Padding(index)),
                    Kind::Input(Input::Argument(index)) => self.add(Step::Argument(index)),
                    Kind::PlanLoad { after_store } => {
                        self.add(Step::Load { when: a, address: b, after_store: after_store || ir.is_reloaded(next) })
                    }
                    Kind::IsReadable => self.add(Step::IsReadable(a)),
                    Kind::Op(op) => self.add(Step::Op(op, ir[inst.operands[op.typed_operand()]].ty, [a, b, c])),
                    _ => self.add(Step::EntryAddress),
                },
                (_, first, second, _) => {
                    self.pending.push(next);
                    next = first.map_or(a, |_| second.map_or(b, |_| c));
                    continue;
                }
            };
            self.steps[inst.rank()] = Some(step);
            let Some(user) = self.pending.pop() else { return step };
            next = user;
        }
    }

    fn add(&mut self, step: Step) -> StepId {
        self.plan.steps.push(step)
    }

    /// The index of a planned value's first word among the parameters.
    pub fn slot(&mut self, value: Value) -> u32 {
        if let Some(slot) = self.slots[self.ir[value].rank()] {
            return slot;
        }
        let (step, slot) = (self.step(value), self.plan.parameters.len() as u32);
        self.plan.parameters.push((step, false));
        self.plan.parameters.extend((self.ir[value].ty == Type::B64).then_some((step, true)));
        self.slots[self.ir[value].rank()] = Some(slot);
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

    pub fn code(&self) -> &OwnCode {
        &self.plan.code
    }

    pub fn parameter_words(&self) -> u32 {
        self.plan.parameters.len() as u32
    }

    pub fn finish(self, disjoint: Vec<[ResourceId; 2]>, untraced_writes: bool) -> Plan {
        Plan { disjoint, untraced_writes, ..self.plan }
    }
}
