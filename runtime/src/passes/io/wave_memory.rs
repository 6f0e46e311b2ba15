//! Keeps a wave's shared memory in private memory, in a stage whose invocations share none on the host.
//!
//! Mostly each lane spills to words of its own. [`split_shared`] makes those private, and so values:
//!
//! ```text
//! Store Shared[(shl LaneIndex, 2) + 256] <- %x    =>    Store Private[4] <- %x
//! ```
//!
//! Otherwise a wave is one invocation or one quad, and [`replicate_shared`] gives each invocation a copy of all of it.
//! Each makes the writes of the whole quad, in the order of the lanes:
//!
//! ```text
//! Store Shared[%a] <- %x if %m    =>    for each lane of the quad:
//!                                           Store Private[its %a] <- its %x if its %m
//! ```

use rustc_hash::FxHashMap;

use crate::analysis::lane_index::in_lane;
use crate::ir::expand::ranges::fits;
use crate::ir::{Action, Builder, FALSE, Ir, MemoryOp, Program, Rewrite, SubgroupOp, ValueMap, ZERO, rebuild};
use crate::model::{Access, Ops, Space, Value};
use crate::{Op, Type};

/// Every access's size divides this.
const ALIGNMENT: u32 = 16;

/// The accesses to shared memory, where the host has none.
pub(crate) fn wave_accesses<'a>(ir: &'a Ir, program: &'a Program) -> impl Iterator<Item = &'a MemoryOp> {
    let applies = ir.shape().shared_bytes != 0 && !ir.stage().has_shared_memory();
    let accesses = program.live.non_arithmetic().take_while(move |_| applies).filter_map(|value| ir.memory_op(value));
    accesses.filter(|op| op.access.space == Space::Shared)
}

/// The program comes back only if no two lanes can reach the same word.
pub(crate) fn split_shared(ir: &mut Ir, program: &Program) -> Option<Program> {
    // A *column* is a word for each lane.
    let (mut columns, mut owners, mut count) = (FxHashMap::default(), FxHashMap::default(), 0);
    for op in wave_accesses(ir, program) {
        if op.access.size != 4 {
            return None;
        }
        for element in 0..op.access.count {
            let address = |lane| in_lane(ir, op.offset, lane).map(|offset| offset + 4 * u64::from(element));
            let column = owners.get(&address(0)?).map_or(count, |&(column, _)| column);
            for lane in 0..ir.shape().wave {
                let address = address(lane).filter(|at| at % 4 == 0 && at + 4 <= ir.shape().shared_bytes.into())?;
                let owner = if column == count {
                    *owners.entry(address).or_insert((column, lane))
                } else {
                    *owners.get(&address)?
                };
                (owner == (column, lane)).then_some(())?;
            }
            count = count.max(column + 1);
            columns.insert((op.offset, element), column);
        }
    }
    (count != 0).then(|| move_shared(ir, program, 4 * count, Shared::Split(columns)))
}

/// For a program in which each invocation runs its own lanes. The program comes back only if it uses shared memory.
pub(crate) fn replicate_shared(ir: &mut Ir, program: &Program) -> Option<Program> {
    let end = wave_accesses(ir, program).map(|op| ir[op.offset].max + u64::from(op.access.bytes())).max()?;
    let bytes = end.min(ir.shape().shared_bytes.into()) as u32;
    Some(move_shared(ir, program, bytes, Shared::Replicated(bytes)))
}

/// What becomes of shared memory.
enum Shared {
    /// With the column of each element at each old offset.
    Split(FxHashMap<(Value, u8), u32>),
    /// With its size.
    Replicated(u32),
}

struct Moving {
    map: ValueMap,
    shared: Shared,
    /// Where the private memory that there was starts now, and its size. It comes last, so that an overrun is still one.
    scratch: [u32; 2],
}

fn move_shared(ir: &mut Ir, program: &Program, bytes: u32, shared: Shared) -> Program {
    let scratch = [bytes.next_multiple_of(ALIGNMENT), ir.shape().private_bytes];
    ir.grow_private(scratch[0]);
    let body =
        rebuild(ir, &program.body, &program.live, &mut Moving { map: ValueMap::new(&program.live), shared, scratch });
    Program::new(ir, body)
}

/// A value as a lane of the quad has it.
fn broadcast(builder: &mut Builder<'_>, value: Value, lane: u8) -> Value {
    match builder.ir[value].ty {
        _ if builder.ir[value].is_planned() => value,
        Type::B32 => builder.subgroup_op(SubgroupOp::Quad(lane * 0x55), value, FALSE),
        Type::Bool => {
            let one = builder.word(1);
            let own = builder.select(value, one, ZERO);
            let theirs = broadcast(builder, own, lane);
            builder.op(Op::ULt, &[ZERO, theirs])
        }
        Type::B64 => {
            let halves = [Op::Low, Op::High].map(|half| {
                let own = builder.op(half, &[value]);
                broadcast(builder, own, lane)
            });
            builder.op(Op::Pack, &halves)
        }
    }
}

/// Makes an access to the invocation's copy. Out of range, a load gives 0 and a store is dropped.
fn in_copy(builder: &mut Builder<'_>, op: MemoryOp, bytes: u32) -> [Value; 4] {
    let (mut results, size, end) = ([ZERO; 4], op.access.size, builder.word(bytes));
    for (index, result) in results.iter_mut().enumerate().take(op.access.count.into()) {
        let inside = fits(builder, op.offset, u32::from(size) * (index as u32 + 1), end);
        let offset = builder.op_with(Op::Add, op.offset, u64::from(size) * index as u64);
        let part = MemoryOp { when: builder.and(op.when, inside), ..op.element(index, offset) };
        let ([value, ..], zero) = (builder.memory(part), builder.constant(op.element_type(), 0));
        *result = builder.select(inside, value, zero);
    }
    results
}

fn in_every_copy(builder: &mut Builder<'_>, op: MemoryOp, bytes: u32) -> [Value; 4] {
    if op.action == Action::Load || !builder.ir.stage().has_quads() {
        return in_copy(builder, op, bytes);
    }
    let invocation = builder.subgroup_op(SubgroupOp::Invocation, FALSE, FALSE);
    let own_lane = builder.op_with(Op::And, invocation, 3);
    let old = (0..4).fold(builder.constant(op.element_type(), 0), |others, lane| {
        let theirs = op.map(|operand| broadcast(builder, operand, lane));
        let ([old, ..], is_own) = (in_copy(builder, theirs, bytes), builder.op_with(Op::Eq, own_lane, lane.into()));
        builder.select(is_own, old, others)
    });
    [old, ZERO, ZERO, ZERO]
}

impl Rewrite for Moving {
    const KEEPS_ARITHMETIC: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        let is_local = |op: &&MemoryOp| matches!(op.access.space, Space::Shared | Space::Private);
        let Some(&before) = builder.ir.memory_op(old).filter(is_local) else { return self.map.copy(builder, old) };
        let access = Access { space: Space::Private, coherent: false, scalar: false, ..before.access };
        let op = MemoryOp { access, ..before.map(|operand| self.map.get(builder, operand)) };
        match &self.shared {
            _ if before.access.space == Space::Private => {
                let [start, size] = self.scratch;
                let bounded = builder.op_with(Op::UMin, op.offset, size.next_multiple_of(ALIGNMENT).into());
                let offset = builder.op_with(Op::Add, bounded, start.into());
                self.map.results = builder.memory(MemoryOp { offset, ..op });
            }
            Shared::Split(columns) => {
                for element in 0..op.access.count {
                    let offset = builder.word(4 * columns[&(before.offset, element)]);
                    self.map.results[usize::from(element)] = builder.memory(op.element(element.into(), offset))[0];
                }
            }
            &Shared::Replicated(bytes) => self.map.results = in_every_copy(builder, op, bytes),
        }
    }
}
