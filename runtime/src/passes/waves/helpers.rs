//! Makes the writes of a pixel's helpers.
//!
//! To the guest's hardware a helper is a lane like any other, so one that is active writes. A host drops what helpers
//! write. So the first covered lane of each quad, its *proxy*, makes their writes after its own, and hands back what
//! their atomics return. Compilers leave whole-quad mode before a write; there the mask shows it, and nothing is added.
//!
//! ```text
//! store [%a] <- %x if %mask    =>    store [%a] <- %x if %mask
//!                                    for each of the three other lanes of the quad:
//!                                        store [its %a] <- its %x if this is the proxy, and that one a helper in %mask
//! ```
//!
//! Lavapipe 22 gives a helper zeros from a storage buffer, so there the proxy makes its vector loads too.

use crate::analysis::quads::needs_quad;
use crate::analysis::{Level, Uniformity};
use crate::host::HostProfile;
use crate::ir::{Action, Builder, Ir, Kind, MemoryOp, Program, Rewrite, ValueMap, ZERO, rebuild};
use crate::model::{Input, Ops, Space, Value};
use crate::{Op, Type};

/// Sweeps after which every mask is taken to hold helpers.
const MAX_SWEEPS: usize = 16;

/// The program comes back only if a helper may write. It then exchanges within quads.
pub(crate) fn write_for_helpers(ir: &mut Ir, program: &Program, host: &HostProfile) -> Option<Program> {
    let Program { body, live } = program;
    let is_shared = |value| needs_quad(ir, value) || ir.operands_of(Op::Shuffle, value).is_some();
    let loads_too = host.cuts_loops_short && live.non_arithmetic().any(is_shared);
    let is_dropped = |op: &&MemoryOp| match op.action {
        Action::Load => loads_too && op.access.space == Space::Global && !op.access.scalar,
        _ => !matches!(op.access.space, Space::Private | Space::Shared),
    };
    let write = |value| ir.memory_op(value).filter(is_dropped);
    live.non_arithmetic().find(|&value| ir.stage().has_quads() && write(value).is_some())?;
    let is_exact = exact_masks(ir, program);
    let writes =
        Vec::from_iter(live.non_arithmetic().filter(|&value| write(value).is_some_and(|op| !is_exact(op.when))));
    if writes.is_empty() {
        return None;
    }
    let mut pass = Proxies { map: ValueMap::new(live), uniformity: Uniformity::of(ir, program), writes };
    let body = rebuild(ir, body, live, &mut pass);
    Some(Program::new(ir, body))
}

/// Tells the booleans, and the words of masks, that hold in no helper. A loop's parameters start as such.
fn exact_masks(ir: &Ir, Program { body, live }: &Program) -> impl Fn(Value) -> bool + use<> {
    let mut exact = vec![true; ir.len()];
    ir.planned_values.iter().for_each(|&value| exact[value.index()] = ir.as_constant(value) == Some(0));
    let is_settled = (0..MAX_SWEEPS).any(|_| {
        let mut is_settled = true;
        for value in live.all() {
            let [a, b, c] = ir[value].operands.map(|operand| exact[operand.index()]);
            let holds = match ir[value].kind {
                Kind::Input(Input::COVERED) => true,
                Kind::Param => body.incoming(ir, value).all(|argument| exact[argument.index()]),
                Kind::Op(Op::And) => a || b,
                Kind::Op(Op::Or | Op::Xor | Op::Pack | Op::LaneBit) => a && b,
                Kind::Op(Op::Select) => c && (b || a && ir[value].ty == Type::Bool),
                Kind::Op(Op::Assume) => b,
                Kind::Op(Op::BallotLow | Op::BallotHigh | Op::Low | Op::High) => a,
                _ => false,
            };
            is_settled &= std::mem::replace(&mut exact[value.index()], holds) == holds;
        }
        is_settled
    });
    move |value| is_settled && exact[value.index()]
}

/// A value as the lane has it whose index differs in the bits of `distance`.
fn across(builder: &mut Builder<'_>, value: Value, distance: u64) -> Value {
    let inst = builder.ir[value];
    match inst.ty {
        _ if inst.is_planned() => value,
        _ if inst.kind == Kind::List => {
            let items = inst.operands.map(|item| across(builder, item, distance));
            builder.remake(value, items)
        }
        Type::Bool => {
            let one = builder.word(1);
            let own = builder.select(value, one, ZERO);
            let theirs = across(builder, own, distance);
            builder.op(Op::ULt, &[ZERO, theirs])
        }
        Type::B32 => {
            let lane = builder.input(Input::LaneIndex);
            let neighbour = builder.op_with(Op::Xor, lane, distance);
            builder.op(Op::Shuffle, &[value, neighbour])
        }
        Type::B64 => {
            let halves = [Op::Low, Op::High].map(|half| {
                let own = builder.op(half, &[value]);
                across(builder, own, distance)
            });
            builder.op(Op::Pack, &halves)
        }
    }
}

fn is_proxy(builder: &mut Builder<'_>, covered: Value) -> Value {
    let lane = builder.input(Input::LaneIndex);
    (1..4).fold(covered, |is_first, distance| {
        let neighbour = builder.op_with(Op::Xor, lane, distance);
        let terms = [builder.op(Op::ULt, &[neighbour, lane]), across(builder, covered, distance)];
        let comes_before = builder.op(Op::And, &terms);
        let is_ahead = builder.not(comes_before);
        builder.and(is_first, is_ahead)
    })
}

struct Proxies {
    map: ValueMap,
    uniformity: Uniformity,
    /// Those that a helper may make, in order.
    writes: Vec<Value>,
}

impl Rewrite for Proxies {
    const KEEPS_ARITHMETIC: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        // Lowering keeps this copy from the helpers.
        self.map.copy(builder, old);
        let Some(&write) = builder.ir.memory_op(old).filter(|_| self.writes.binary_search(&old).is_ok()) else {
            return;
        };
        let covered = builder.input(Input::COVERED);
        let (is_helper, is_proxy) = (builder.not(covered), is_proxy(builder, covered));
        let asks = builder.and(self.map.get(builder, write.when), is_helper);
        for distance in 1..4 {
            let theirs = write.map(|operand| match self.map.get(builder, operand) {
                own if self.uniformity.get(operand) == Level::Lane => across(builder, own, distance),
                shared => shared,
            });
            let is_asked = across(builder, asks, distance);
            let when = builder.and(is_proxy, is_asked);
            let results = builder.memory(MemoryOp { when, ..theirs });
            if write.action != Action::Store {
                let is_served = across(builder, when, distance);
                for (own, result) in self.map.results.iter_mut().zip(results).take(write.access.count.into()) {
                    let answer = across(builder, result, distance);
                    *own = builder.select(is_served, answer, *own);
                }
            }
        }
    }
}
