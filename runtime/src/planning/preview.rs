//! The bits that planned values have in the dispatch being translated, and the resources found so far.

use std::ops::Range;

use super::Routing;
use crate::evaluate;
use crate::guest::Dispatch;
use crate::host::{HostProfile, Looseness};
use crate::ir::{Ir, Kind, Rank};
use crate::model::ids::Table;
use crate::model::{HeapKey, Input, Pc, Usage, Value};
use crate::shader::plan::evaluate::{bind, read_word};
use crate::shader::plan::{Asked, Descriptor, ImageWrites, Limits, OwnCode, Resource, ResourceId};

/// A resource during translation. Its values are planned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Traced {
    pub base: Value,
    pub extent: Option<Value>,
    pub descriptor: Option<[Value; 4]>,
    pub usage: Usage,
    /// It is bound as a uniform buffer.
    pub is_uniform: bool,
    /// Its extent is the size that the guest's driver lists, which no access checks.
    pub is_listed: bool,
}

/// No host asks for more of a uniform buffer's offset.
pub(crate) const UNIFORM_ALIGNMENT: u32 = 256;

impl Traced {
    pub(crate) fn limits(&self, host: &HostProfile) -> Limits {
        match self.is_uniform {
            true => Limits { alignment: UNIFORM_ALIGNMENT, max_range: host.uniform_bytes() },
            false => Limits { alignment: host.buffer_alignment.max(4), max_range: host.max_buffer_range },
        }
    }
}

/// The bits of planned values in the dispatch being translated. What is decided from them needs a guard.
pub(crate) struct Preview<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub resources: Table<ResourceId, Traced>,
    /// The address and the size of each buffer that the guest's driver lists.
    pub buffers: Vec<[Value; 2]>,
    /// The planned values whose guards a more general module does without.
    pub loose: Vec<(Value, Looseness)>,
    /// Whether an instruction has asked for the [reserved](crate::guest::Shape::reserved_shared) shared memory.
    pub reserves_shared: bool,
    pub images: Vec<Descriptor<[Value; 8]>>,
    pub samplers: Vec<Descriptor<[Value; 8]>>,
    pub asked: Vec<Asked<Value>>,
    pub unserved: Vec<Descriptor<[Value; 8]>>,
    pub routing: Routing,
    pub image_writes: ImageWrites<Value>,
    pub host: &'a HostProfile,
    pub code: OwnCode,
    /// The bits of the first planned values.
    known: Table<Rank, Option<u64>>,
}

impl<'a> Preview<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, host: &'a HostProfile) -> Self {
        let (resources, images, samplers, asked, unserved, routing, image_writes, code, known) = Default::default();
        Self {
            dispatch,
            resources,
            buffers: Vec::new(),
            loose: Vec::new(),
            reserves_shared: false,
            images,
            samplers,
            asked,
            unserved,
            routing,
            image_writes,
            host,
            code,
            known,
        }
    }

    /// Forgets all values, for an arena that starts afresh.
    pub fn restart(&mut self, code: OwnCode, routing: Routing) {
        let mut known = std::mem::take(&mut self.known);
        known.clear();
        known.reserve(256);
        *self = Self { known, code, routing, ..Self::new(self.dispatch, self.host) };
    }

    /// See [`ImageWrites::trusts_picked`].
    pub fn trusts_picked(&self) -> bool {
        self.routing.places_images() && self.dispatch.picks_only_unwritten()
    }

    /// Whether guest memory serves the key of a bound descriptor. If not, the plan demands that it still does not.
    pub fn is_served(&mut self, ir: &Ir, words: [Value; 8], key: impl FnOnce([u32; 8]) -> HeapKey, pc: Pc) -> bool {
        let key = key(words.map(|word| self.value(ir, word).unwrap_or(0) as u32));
        let is_served = self.dispatch.memory.serves(key).is_ok();
        let unserved = Descriptor { words, bits: key.to_words()[0], usage: Usage::default(), offset: pc.0 };
        self.unserved.extend((!is_served && self.unserved.last() != Some(&unserved)).then_some(unserved));
        is_served
    }

    /// `None` if the value needs a word that is unmapped or not final.
    pub fn value(&mut self, ir: &Ir, value: Value) -> Option<u64> {
        let inst = &ir[value];
        if inst.is_constant() || !inst.is_planned() {
            return ir.as_constant(value);
        }
        while self.known.next_id() <= inst.rank() {
            self.known.push(self.compute(ir, ir.planned_values[self.known.next_id()]));
        }
        self.known[inst.rank()]
    }

    fn compute(&self, ir: &Ir, value: Value) -> Option<u64> {
        let inst = &ir[value];
        if inst.is_constant() {
            return Some(inst.max);
        }
        let ([a, b, c], recall) = (needs(ir, &self.resources, value), |operand: Value| self.known[ir[operand].rank()]);
        let operands = [recall(a)?, recall(b)?, recall(c)?];
        let bound = |index| self.bind(index, [operands[0], operands[1]]);
        match inst.kind {
            Kind::Input(Input::Argument(index)) => Some(self.dispatch.argument(index).into()),
            Kind::Input(_) => Some(self.dispatch.entry),
            Kind::Op(op) => evaluate(op, ir[inst.operands[op.typed_operand()]].ty, operands),
            Kind::PlanLoad { .. } if operands[0] == 0 => Some(0),
            Kind::PlanLoad { .. } => read_word(self.dispatch.memory, operands[1]),
            Kind::IsReadable => Some(read_word(self.dispatch.memory, operands[0]).is_some().into()),
            Kind::ResourceSize(index) => Some(bound(index).1),
            Kind::ResourcePadding(index) => Some(bound(index).0.padding.into()),
            _ => None,
        }
    }

    /// Whether a uniform buffer has room for this many bytes, wherever they start.
    pub fn fits_uniform(&mut self, ir: &Ir, size: Value) -> bool {
        self.value(ir, size).is_some_and(|size| size + u64::from(UNIFORM_ALIGNMENT) <= self.host.uniform_bytes().into())
    }

    fn bind(&self, resource: ResourceId, [base, extent]: [u64; 2]) -> (Resource, u64) {
        let traced = &self.resources[resource];
        bind((self.dispatch, &self.code), (traced.limits(self.host), traced.usage), base, traced.extent.map(|_| extent))
    }

    fn binding(&mut self, ir: &Ir, resource: ResourceId) -> (Resource, u64) {
        let Traced { base, extent, .. } = self.resources[resource];
        let bits = [base, extent.unwrap_or(base)].map(|value| self.value(ir, value).unwrap_or(0));
        self.bind(resource, bits)
    }

    /// The guest addresses that a resource binds.
    pub fn range(&mut self, ir: &Ir, resource: ResourceId) -> Range<u64> {
        self.binding(ir, resource).0.range
    }

    /// The bytes of a resource that are bound.
    pub fn size(&mut self, ir: &Ir, resource: ResourceId) -> u64 {
        self.binding(ir, resource).1
    }
}

/// The values that a planned value is worked out from.
fn needs(ir: &Ir, resources: &Table<ResourceId, Traced>, value: Value) -> [Value; 3] {
    match ir[value].kind {
        Kind::ResourceSize(index) | Kind::ResourcePadding(index) => {
            let resource = &resources[index];
            [resource.base, resource.extent.unwrap_or(resource.base), resource.base]
        }
        _ => ir[value].operands,
    }
}
