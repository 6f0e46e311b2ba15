//! Keeps a host's images from hiding a write from a buffer, a pointer, the plan or another image.
//!
//! A host image is a copy of guest memory. That shows only if the image and something else are both written, or if one
//! is read after the other is written. The pass groups accesses by their *destination*, such as one image or one
//! buffer, and looks at each such pair of groups:
//!
//! | their bytes | linear images | a tiled image |
//! | --- | --- | --- |
//! | are apart, or in one host image | The plan checks that. | The same. |
//! | overlap, or are not known | They are lifted again, to reach guest memory. | A lane that gets there faults. |
//!
//! For a linear image that overlaps the buffer at `$9`:
//!
//! ```text
//! // before                                   // after
//! %5 = Store 4x4 Image(Dispatch, ..)[..]      %7 = Store 1x4 Global[$12, %6, $13] ..
//! %6 = Load 1x4 Global[$9, %1, $5] ..         %8 = Load 1x4 Global[$9, %1, $5] ..
//! ```
//!
//! The other passes then order the two as they do any buffers. A sample that comes before every store needs nothing.

use rustc_hash::FxHashMap;

use super::aliasing::MAX_WRITTEN;
use super::precedence::{Point, Precedence};
use super::{Confinement, Traces};
use crate::ir::{Address, FALSE, Ir, Kind, MemoryOp, Program, ZERO};
use crate::model::image::{Placement, TexelType, View};
use crate::model::{ADDRESS_MASK, HeapKey, Input, Ops, Pc, Space, Value};
use crate::planning::{Planner, Preview, Route, Span};
use crate::shader::plan::{ResourceId, ResourceSet};
use crate::{Op, Type};

#[derive(Default)]
pub(crate) struct Sharing {
    /// The routes that instructions need. The rest stands only if none of them is new.
    pub routes: Vec<(Pc, Route)>,
    watched: FxHashMap<Value, Vec<Span>>,
    /// The image accesses that cannot be right wherever they take place, sorted.
    pub clashing: Vec<Value>,
    /// Whether the plan loads words that an image which the shader picks may hold, after a write to that.
    pub may_write_plan: bool,
}

/// Where accesses go.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Destination {
    /// The image of this descriptor.
    Bound([Value; 8]),
    Picked,
    /// The bytes of a checked window, by its base and its extent.
    Window(Value, Value),
    /// A resource's binding, if they are confined to it.
    Resource(ResourceId),
    Anywhere,
}

/// All accesses to one destination.
#[derive(Default)]
struct Group {
    writes: Vec<(Value, Point)>,
    /// With their horizons.
    reads: Vec<(Value, Point)>,
    earliest_write: Option<Point>,
    latest_horizon: Option<Point>,
}

impl Group {
    /// Those that must see a write of the other group, that it must see, or that may write the same bytes.
    fn involved(&self, other: &Self) -> Vec<Value> {
        let is_seen = |write| other.earliest_write.is_some() || other.latest_horizon >= Some(write);
        let writes = self.writes.iter().filter(|write| is_seen(write.1));
        let reads = self.reads.iter().filter(|read| other.earliest_write.is_some_and(|write| write <= read.1));
        writes.chain(reads).map(|access| access.0).collect()
    }

    fn conflicts(&self, other: &Self) -> bool {
        [(self, other), (other, self)].into_iter().any(|(a, b)| {
            a.earliest_write.is_some() && (b.earliest_write.is_some() || b.latest_horizon >= a.earliest_write)
        })
    }
}

struct Analysis<'a, 'p> {
    planner: Planner<'a, 'p>,
    program: &'a Program,
    traces: &'a Traces,
    placements: FxHashMap<[Value; 8], Placement>,
    /// It is found when first needed, with the resources whose confinement is relied on.
    confinement: Option<(Confinement, ResourceSet)>,
    result: Sharing,
}

/// `early_writes` are as in [`Lifted`](crate::front::lift::Lifted).
pub(crate) fn sharing(
    ir: &mut Ir,
    (program, traces): (&Program, &Traces),
    preview: &mut Preview<'_>,
    guards: &mut Vec<(Value, u64)>,
    early_writes: Option<&[Pc]>,
) -> Sharing {
    let mut result = Sharing { routes: traces.images.routes.clone(), ..Sharing::default() };
    if !preview.routing.places_images() || ir.units.is_empty() && preview.routing.in_memory.is_empty() {
        return result;
    }
    let groups = groups(ir, program, traces, preview.trusts_picked());
    for (destination, group) in &groups {
        let is_through_view = |write: &(Value, _)| !preview.routing.routes.has(op(ir, write.0).pc, Route::InMemory);
        preview.image_writes.through_picked_views |=
            *destination == Destination::Picked && group.writes.iter().any(is_through_view);
    }
    let acquires = early_writes.is_some() && Precedence::of(ir, program).acquires();
    let is_early = |ir: &Ir, group: &Group| {
        let is_listed = |write| early_writes.is_some_and(|early| early.binary_search(&op(ir, write).pc).is_ok());
        group.writes.iter().any(|write| acquires || is_listed(write.0))
    };
    result.may_write_plan =
        groups.iter().any(|(destination, group)| *destination == Destination::Picked && is_early(ir, group));
    let (planner, placements) = (Planner { ir, preview, guards }, FxHashMap::default());
    let mut analysis = Analysis { planner, program, traces, placements, confinement: None, result };
    for (index, (destination, group)) in groups.iter().enumerate() {
        if matches!(destination, Destination::Bound(_)) && is_early(analysis.planner.ir, group) {
            let Placement { start, bytes, .. } = analysis.placement(*destination, group).unwrap_or_default();
            analysis.planner.preview.image_writes.early.push([start, bytes]);
        }
        analysis.check_code(*destination, group);
        // Images come first.
        if matches!(destination, Destination::Bound(_) | Destination::Picked) {
            let others = groups[index + 1..].iter().filter(|other| group.conflicts(&other.1));
            others.for_each(|(other_destination, other)| {
                analysis.check([(*destination, group), (*other_destination, other)])
            });
        }
    }
    analysis.finish()
}

fn op(ir: &Ir, access: Value) -> &MemoryOp {
    ir.memory_op(access).expect("a group holds only accesses")
}

/// Those of images come first. There are none if the shader writes nothing.
fn groups(ir: &Ir, program: &Program, traces: &Traces, trusts_picked: bool) -> Vec<(Destination, Group)> {
    let accesses = || program.live.non_arithmetic().filter_map(|value| Some((value, ir.memory_op(value)?)));
    if !accesses().any(|(_, op)| op.writes() && matches!(op.access.space, Space::Global | Space::Image)) {
        return Vec::new();
    }
    let (order, mut groups, mut indices) = (Precedence::of(ir, program), Vec::new(), FxHashMap::default());
    let mut written = Vec::new();
    for (value, op) in accesses() {
        let is_checked = op.window.is_some_and(|window| window.checked);
        let destination = match (ir.image_op(op), traces.of(value)) {
            (Some(image), _) if image.identity.is_none() && trusts_picked && image.filter.is_some() => continue,
            (Some(image), _) if image.identity.is_none() => Destination::Picked,
            (Some(_), _) => {
                let words = ir.items(op.offset);
                let is_new = op.writes() && !written.contains(&words);
                written.extend((is_new && written.len() < MAX_WRITTEN).then_some(words));
                if op.writes() && !written.contains(&words) { Destination::Picked } else { Destination::Bound(words) }
            }
            _ if op.access.space != Space::Global || op.window.is_some_and(|window| window.constant) => continue,
            _ if is_checked && ir[op.base].is_planned() && ir[op.extent].is_planned() => {
                Destination::Window(op.base, op.extent)
            }
            (_, &[resource]) => Destination::Resource(resource),
            _ => Destination::Anywhere,
        };
        let index = *indices.entry(destination).or_insert_with(|| {
            groups.push((destination, Group::default()));
            groups.len() - 1
        });
        let group = &mut groups[index].1;
        if op.writes() {
            let earliest = Precedence::earliest(ir, value);
            group.writes.push((value, earliest));
            group.earliest_write = Some(group.earliest_write.map_or(earliest, |known| known.min(earliest)));
        } else {
            let horizon = order.horizon(ir, value);
            group.reads.push((value, horizon));
            group.latest_horizon = group.latest_horizon.max(Some(horizon));
        }
    }
    groups.sort_by_key(|(destination, _)| !matches!(destination, Destination::Bound(_) | Destination::Picked));
    groups
}

impl Analysis<'_, '_> {
    fn first(&self, group: &Group) -> MemoryOp {
        *op(self.planner.ir, group.writes.iter().chain(&group.reads).next().expect("no group is empty").0)
    }

    fn placement(&mut self, destination: Destination, group: &Group) -> Option<Placement> {
        let Destination::Bound(words) = destination else { return None };
        if !self.placements.contains_key(&words) {
            let list = self.first(group).offset;
            self.placements.insert(words, self.planner.placement(list)?);
        }
        Some(self.placements[&words])
    }

    /// The bytes that the accesses keep to, if those are known.
    fn span(&mut self, destination: Destination, group: &Group) -> Option<Span> {
        let (base, size) = match destination {
            Destination::Bound(_) => {
                return self.placement(destination, group).map(|placement| [placement.start, placement.bytes]);
            }
            Destination::Picked | Destination::Anywhere => return None,
            Destination::Window(base, extent) => (base, extent),
            Destination::Resource(resource) => {
                let Planner { ir, preview, .. } = &mut self.planner;
                let (confinement, relied_on) = self.confinement.get_or_insert_with(|| {
                    (Confinement::of(ir, self.program, self.traces, preview), ResourceSet::default())
                });
                if !confinement.confined().contains(resource) {
                    return None;
                }
                relied_on.insert(resource);
                return Some(self.binding(resource));
            }
        };
        Some(self.widen(base, size))
    }

    fn binding(&mut self, resource: ResourceId) -> Span {
        let size = self.planner.ir.planned(Kind::ResourceSize(resource), Type::B32, [FALSE; 3]);
        self.widen(self.planner.preview.resources[resource].base, size)
    }

    fn widen(&mut self, base: Value, size: Value) -> Span {
        let mask = self.planner.constant(Type::B64, ADDRESS_MASK);
        [self.planner.op(Op::And, &[base, mask]), self.planner.op(Op::Pack, &[size, ZERO])]
    }

    /// Whether the accesses are in guest memory, or can be moved there. A picked image is moved if it turns out linear.
    fn can_be_in_memory(&mut self, destination: Destination, group: &Group) -> bool {
        let Some(placement) = self.placement(destination, group) else { return true };
        let Planner { ir, preview, .. } = &mut self.planner;
        let start = preview.value(ir, placement.start).unwrap_or(0) & ADDRESS_MASK;
        let is_mapped = preview.dispatch.memory.region(start).is_some();
        self.planner.holds(placement.is_addressable) && is_mapped
    }

    /// Whether a bound image has a view. If not, its accesses are faults, and its descriptor may be nonsense.
    fn is_served(&mut self, destination: Destination, group: &Group) -> bool {
        let (Destination::Bound(words), first) = (destination, self.first(group)) else { return true };
        let Planner { ir, preview, .. } = &mut self.planner;
        let texels = TexelType::ALL[ir.as_constant(Address::of(ir, &first).texels).unwrap_or(0).min(2) as usize];
        let view = ir.image_op(&first).map_or_else(View::default, |image| View { texels, ..image.view });
        preview.is_served(ir, words, |descriptor| HeapKey::Image(descriptor, view), first.pc)
    }

    /// Moves the writes of a linear image that may hold the shader's code to guest memory, where they are reported.
    fn check_code(&mut self, destination: Destination, group: &Group) {
        let Some(image) = group.earliest_write.and_then(|_| self.placement(destination, group)) else { return };
        let (planner, entry) = (&mut self.planner, Kind::Input(Input::EntryAddress));
        let ((first, bytes), entry) = (planner.preview.code.hull(), planner.ir.planned(entry, Type::B64, [FALSE; 3]));
        let [first, bytes] = [first as u64, bytes].map(|bits| planner.constant(Type::B64, bits));
        let start = planner.op(Op::Add, &[entry, first]);
        let overlap = planner.overlap([image.start, image.bytes], [start, bytes]);
        let holds_code = planner.op(Op::And, &[image.is_addressable, overlap]);
        if planner.holds(holds_code) {
            self.result.routes.extend(group.writes.iter().map(|write| (op(planner.ir, write.0).pc, Route::InMemory)));
        }
    }

    /// The first of the pair is an image.
    fn check(&mut self, pair: [(Destination, &Group); 2]) {
        let spans = pair.map(|(destination, group)| self.span(destination, group));
        let placements = pair.map(|(destination, group)| self.placement(destination, group));
        if let [Some(a), Some(b)] = spans {
            let mut clash = self.planner.overlap(a, b);
            if let [Some(a), Some(b)] = &placements {
                let is_one_image = self.planner.is_one_image(a, b);
                let are_two = self.planner.op(Op::Not, &[is_one_image]);
                clash = self.planner.op(Op::And, &[clash, are_two]);
            }
            if !self.planner.holds(clash) {
                return;
            }
        }
        let involved = [pair[0].1.involved(pair[1].1), pair[1].1.involved(pair[0].1)];
        let are_images =
            pair.map(|(destination, _)| matches!(destination, Destination::Bound(_) | Destination::Picked));
        if pair.into_iter().all(|(destination, group)| self.can_be_in_memory(destination, group)) {
            let accesses = involved.iter().zip(are_images).filter(|side| side.1).flat_map(|side| side.0);
            self.result.routes.extend(accesses.map(|&access| (op(self.planner.ir, access).pc, Route::InMemory)));
        } else if pair.into_iter().all(|(destination, group)| self.is_served(destination, group)) {
            match (spans, are_images[1]) {
                ([Some(span), _], false) => involved[1].iter().for_each(|&access| self.result.watch(access, span)),
                ([Some(_), Some(_)], true) => self.result.clashing.extend(involved.as_slice().concat()),
                // `aliasing` compares a picked image's address with those of the others.
                _ => {}
            }
        }
    }

    fn finish(mut self) -> Sharing {
        // A module that reaches an image in guest memory gives way to a faster one once nothing else lies there.
        for image in std::mem::take(&mut self.planner.preview.routing.in_memory) {
            let mut is_shared = FALSE;
            for resource in self.planner.preview.resources.ids() {
                if self.planner.preview.resources[resource].base != image[0] {
                    let binding = self.binding(resource);
                    let overlap = self.planner.overlap(image, binding);
                    is_shared = self.planner.op(Op::Or, &[is_shared, overlap]);
                }
            }
            if self.planner.holds_now(is_shared) {
                self.planner.holds(is_shared);
            }
        }
        if let Some((confinement, relied_on)) = self.confinement {
            let Planner { ir, preview, guards } = self.planner;
            guards.extend(confinement.guards(ir, &preview.resources, |resource| relied_on.contains(resource)));
        }
        self.result.clashing.sort_unstable();
        self.result
    }
}

impl Sharing {
    fn watch(&mut self, access: Value, span: Span) {
        self.watched.entry(access).or_default().push(span);
    }

    /// The bytes that a global access may not touch.
    pub fn watched(&self, access: Value) -> &[Span] {
        self.watched.get(&access).map_or(&[], |spans| spans)
    }
}
