//! Finds the buffers that nothing writes, and whether barriers need to order buffers at all.
//!
//! Most shaders read some buffers, talk through LDS, and then write others. A host runs that faster if the first are
//! declared `NonWritable`, and if the barriers order only LDS.
//!
//! ```text
//! // resource 0 is unwritten
//! // resources 0 and 1 are apart
//! // barriers skip buffers
//! %2 = Load 1x4 Global[$7, %1, $2] if true
//! %3: b32 = Element(0) %2
//! %4: b1 = Barrier
//! %5 = Store 1x4 Global[$9, %1, $5] <- %3 if true
//! ```
//!
//! Both findings rely on the two resources being confined, and apart. They are so in the dispatch being translated, and
//! the plan checks it for every other. One global access that may leave its resource spoils both findings.

use super::{Lockstep, Traces};
use crate::ir::{Block, Ir, Kind, Program};
use crate::model::Space;
use crate::model::ids::{Id, Table};
use crate::shader::plan::{ResourceId, ResourceSet};

/// The most pairs of resources that a plan is given to check.
const MAX_PAIRS: usize = 256;

/// The default assumes nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BufferUsage {
    /// The resources that the shader writes through no binding.
    unwritten: ResourceSet,
    /// No barrier parts a write to a buffer from another access to the same bytes.
    pub barriers_skip_buffers: bool,
}

impl BufferUsage {
    pub fn is_unwritten(&self, resource: ResourceId) -> bool {
        self.unwritten.contains(resource)
    }
}

/// The fewest and the most barriers that may come before an access, in the order of the blocks.
type Phases = [u32; 2];

fn join(known: Option<Phases>, [first, last]: Phases) -> Phases {
    known.map_or([first, last], |[earlier, later]| [earlier.min(first), later.max(last)])
}

#[derive(Clone, Copy, Default)]
struct Use {
    accesses: Option<Phases>,
    writes: Option<Phases>,
}

/// Adds the pairs that it takes to be apart to `lockstep.disjoint`.
pub(crate) fn buffer_usage(
    ir: &Ir,
    program: &Program,
    traces: &Traces,
    lockstep: &mut Lockstep,
    are_apart: impl Fn(ResourceId, ResourceId) -> bool,
) -> BufferUsage {
    let Some(uses) = uses(ir, program, traces) else { return BufferUsage::default() };
    let written: Vec<_> = uses.entries().filter_map(|(resource, used)| Some((resource, used.writes?))).collect();
    if written.len() * uses.len() > MAX_PAIRS {
        return BufferUsage::default();
    }
    let pair = |a: ResourceId, b: ResourceId| [a.min(b), a.max(b)];
    let (mut unwritten, mut parted) = (ResourceSet::default(), Vec::new());
    for (resource, used) in uses.entries().filter(|(_, used)| used.accesses.is_some()) {
        if used.writes.is_none() && written.iter().all(|&(other, _)| are_apart(resource, other)) {
            unwritten.insert(resource);
            lockstep.disjoint.extend(written.iter().map(|&(other, _)| pair(resource, other)));
        }
        let others = written.iter().filter(|&&(_, writes)| matches!(join(used.accesses, writes), [a, b] if a != b));
        parted.extend(others.map(|&(other, _)| pair(resource, other)));
    }
    let is_local = |&access| ir.memory_op(access).is_some_and(|op| op.access.space == Space::Shared);
    let barriers_skip_buffers = !lockstep.signals.exist()
        && lockstep.ordered.iter().all(is_local)
        && parted.iter().all(|&[a, b]| a != b && are_apart(a, b));
    lockstep.disjoint.extend(parted.into_iter().filter(|_| barriers_skip_buffers));
    lockstep.disjoint.sort_unstable();
    lockstep.disjoint.dedup();
    BufferUsage { unwritten, barriers_skip_buffers }
}

/// How each resource is used, unless some access is not held inside one.
fn uses(ir: &Ir, Program { body, live }: &Program, traces: &Traces) -> Option<Table<ResourceId, Use>> {
    let (mut barriers, mut accesses) = (0, Vec::new());
    // Where the outermost open loop ends, the barriers before it, and its first access.
    let (mut end, mut before, mut first) = (Block::ENTRY, 0, 0);
    let (mut uses, mut non_arithmetic) = (Table::<_, Use>::default(), live.non_arithmetic().peekable());
    for block in body.blocks.ids() {
        if block >= end {
            end = if ir.is_header(block) { ir.nests()[block].end } else { block };
            (before, first) = (barriers, accesses.len());
        }
        while let Some(value) = non_arithmetic.next_if(|&value| ir[value].block() == Some(block)) {
            barriers += u32::from(matches!(ir[value].kind, Kind::Barrier | Kind::Rendezvous));
            let Some(op) = ir.memory_op(value) else { continue };
            match op.access.space {
                Space::Shared | Space::Private | Space::Image => {}
                Space::Draw | Space::Indices if !op.writes() => {}
                Space::Global
                    if let &[resource] = traces.of(value)
                        && (op.window.is_some_and(|window| window.checked)
                            || traces.confinement.keeps_to_itself(resource)) =>
                {
                    accesses.push((resource, op.writes(), [barriers; 2]));
                }
                _ => return None,
            }
        }
        if block.plus(1) == end {
            accesses[first..].iter_mut().for_each(|access| access.2 = [before, barriers]);
        }
    }
    for (resource, writes, phases) in accesses {
        let count = uses.len().max(resource.to_index() + 1);
        uses.resize(count, Use::default());
        let used = &mut uses[resource];
        used.accesses = Some(join(used.accesses, phases));
        used.writes = if writes { Some(join(used.writes, phases)) } else { used.writes };
    }
    Some(uses)
}
