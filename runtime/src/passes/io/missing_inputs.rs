//! Runs a shader without inputs that the host lacks: a pixel's raw barycentrics, or a vertex's primitive index.
//!
//! They are often live only in the lanes that a masked write passes by, where nothing reads them. So each becomes 0,
//! and a *taint* goes with every value that may depend on one: a boolean for the lanes in which it does. A taint that
//! surely reaches an effect is refused, and one that may is checked while the shader runs.
//!
//! ```text
//! %p = load_input PrimitiveIndex
//! %v = select %mask, %x, %p             =>    %v = select %mask, %x, 0
//! store_output Parameter(0) <- %v             fault PrimitiveId if not %mask
//!                                             store_output Parameter(0) <- %v
//! ```

use super::interpolation::{Barycentric, Reads};
use super::{has_input, input_of};
use crate::host::HostProfile;
use crate::ir::{
    Block, Builder, Edge, FALSE, Ir, Kind, OutputOp, Program, Rewrite, SubgroupOp, TRUE, ValueMap, ZERO, ZERO64,
    rebuild,
};
use crate::model::ids::SpanTable;
use crate::model::{Cause, FaultKind, Input, Ops, Pc, Value};
use crate::{Op, Type};

/// Sweeps after which every parameter is given a taint.
const MAX_SWEEPS: usize = 16;

/// The inputs that a program loads and the host lacks.
#[derive(Clone, Copy)]
pub(crate) enum MissingInputs {
    /// The one that the stage never has.
    Always(Input),
    Barycentrics(Barycentric),
}

impl MissingInputs {
    pub fn of(ir: &Ir, program: &Program, host: &HostProfile) -> Option<Self> {
        if ir.stage().interpolates() && !host.barycentrics {
            let reads = Reads::of(ir, program);
            return (reads.need_vertices() || reads.mixed() != 0).then(|| Self::Barycentrics(reads.barycentric()));
        }
        let input = Input::Stage(ir.stage().missing_input()?, None);
        has_input(ir, program, input).then_some(Self::Always(input))
    }

    /// Those that are still missing where the stage before supplies copies.
    pub fn beyond_copies() -> Self {
        Self::Barycentrics(Barycentric::default())
    }

    /// Whether a program that has been checked for them may still report one.
    pub fn may_be_used(self, ir: &Ir, checked: &Program) -> bool {
        checked.live.non_arithmetic().any(|value| ir[value].kind == Kind::Fault(self.fault()))
    }

    fn contains(self, ir: &Ir, value: Value) -> bool {
        input_of(ir, value).is_some_and(|input| match self {
            Self::Always(missing) => input == missing,
            Self::Barycentrics(inputs) => inputs.contains(input),
        })
    }

    fn fault(self) -> FaultKind {
        match self {
            Self::Always(_) => FaultKind::PrimitiveId,
            Self::Barycentrics(_) => FaultKind::Barycentrics,
        }
    }

    fn refusal(self) -> Cause {
        match self {
            Self::Always(_) => Cause::Refused(
                "it depends on the primitive id, which no host gives to a vertex and the launch state cannot work out",
            ),
            Self::Barycentrics(_) => {
                Cause::Host("it has no barycentrics, and the shader interpolates in a way of its own".into())
            }
        }
    }
}

struct Tainting {
    map: ValueMap,
    missing: MissingInputs,
    /// Whether each old value may be tainted, and if so its taint.
    may_be_tainted: SpanTable<bool>,
    taints: SpanTable<Value>,
    refusal: Option<Pc>,
}

/// Fails with the pc of an effect that surely depends on a missing input.
pub(crate) fn check_missing_inputs(
    ir: &mut Ir,
    Program { body, live }: &Program,
    missing: MissingInputs,
) -> Result<Program, (Pc, Cause)> {
    let mut may_be_tainted = SpanTable::filled(false, live.span());
    for sweep in 0..=MAX_SWEEPS {
        let mut is_settled = true;
        for value in live.all() {
            let mut is_tainted = missing.contains(ir, value);
            let mut inherit = |from: Value| is_tainted |= may_be_tainted.get(from) == Some(&true);
            if ir[value].is_param() {
                body.incoming(ir, value).for_each(&mut inherit);
                is_tainted |= sweep == MAX_SWEEPS;
            } else {
                ir.for_each_operand(value, inherit);
            }
            is_settled &= std::mem::replace(&mut may_be_tainted[value], is_tainted) == is_tainted;
        }
        if is_settled {
            break;
        }
    }
    let taints = SpanTable::filled(FALSE, live.span());
    let mut pass = Tainting { map: ValueMap::new(live), missing, may_be_tainted, taints, refusal: None };
    let body = rebuild(ir, body, live, &mut pass);
    pass.refusal.map_or_else(|| Ok(Program::new(ir, body)), |pc| Err((pc, missing.refusal())))
}

impl Tainting {
    fn may_be_tainted(&self, old: Value) -> bool {
        self.may_be_tainted.get(old) == Some(&true)
    }

    fn taint(&self, builder: &Builder<'_>, old: Value) -> Value {
        builder.resolve(self.taints.get(old).copied().unwrap_or(FALSE))
    }

    fn any_taint(&self, builder: &mut Builder<'_>, values: &[Value]) -> Value {
        values.iter().fold(FALSE, |any, &old| builder.or(any, self.taint(builder, old)))
    }

    /// Guards an effect that takes place `when` an old boolean holds, and depends on the old `operands`.
    fn check(&mut self, builder: &mut Builder<'_>, at: Pc, when: Value, operands: &[Value]) {
        let data = self.any_taint(builder, operands);
        let is_used = builder.and(self.map.get(builder, when), data);
        let is_wrong = builder.or(is_used, self.taint(builder, when));
        if data == TRUE || is_wrong == TRUE {
            self.refusal.get_or_insert(at);
        }
        builder.fault(is_wrong, self.missing.fault(), at, ZERO64);
    }

    fn taint_of(&mut self, builder: &mut Builder<'_>, old: Value) -> Value {
        let (inst, pc) = (builder.ir[old], builder.ir.pc_of(old));
        let [a, b, c] = inst.operands.map(|operand| self.taint(builder, operand));
        let [x, y, _] = inst.operands.map(|operand| self.map.get(builder, operand));
        match inst.kind {
            Kind::Op(Op::Select) => {
                let chosen = builder.select(x, b, c);
                builder.or(a, chosen)
            }
            // A clean operand may decide the result alone.
            Kind::Op(op @ (Op::And | Op::Or)) if inst.ty == Type::Bool => {
                let [first, second] = [(a, y, b), (b, x, a)].map(|(own, other, other_taint)| {
                    let leaves_open = if op == Op::And { other } else { builder.not(other) };
                    let leaves_open = builder.or(leaves_open, other_taint);
                    builder.and(own, leaves_open)
                });
                builder.or(first, second)
            }
            Kind::Subgroup(op @ (SubgroupOp::Shuffle | SubgroupOp::Quad(_) | SubgroupOp::First)) if a > TRUE => {
                let one = builder.word(1);
                let word = builder.select(a, one, ZERO);
                let theirs = builder.subgroup_op(op, word, y);
                let theirs = builder.op(Op::Eq, &[theirs, one]);
                builder.or(theirs, b)
            }
            Kind::Subgroup(_) if a > TRUE => builder.subgroup_op(SubgroupOp::Any, a, FALSE),
            Kind::Memory(index) => {
                let op = builder.ir.memory[index];
                if op.writes() {
                    self.check(builder, op.pc, op.when, &op.operands()[1..]);
                }
                self.any_taint(builder, &op.operands()[1..])
            }
            Kind::Output(op) => {
                let data = if op == OutputOp::Keep { &[][..] } else { &inst.operands[1..] };
                self.check(builder, pc, inst.operands[0], data);
                FALSE
            }
            _ => self.any_taint(builder, &inst.operands),
        }
    }
}

impl Rewrite for Tainting {
    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        if self.missing.contains(builder.ir, old) {
            self.taints[old] = TRUE;
            return self.map.set(old, ZERO);
        } else if self.may_be_tainted(old) {
            self.taints[old] = self.taint_of(builder, old);
        }
        self.map.copy(builder, old);
    }

    fn condition(&mut self, builder: &mut Builder<'_>, old: Value) -> Value {
        self.check(builder, builder.ir.pc_of(old), TRUE, &[old]);
        self.map.get(builder, old)
    }

    fn arguments(&mut self, builder: &mut Builder<'_>, edge: Edge<'_>, defs: &mut Vec<Value>) {
        for (param, argument) in edge.live_arguments() {
            defs.push(self.map.get(builder, argument));
            defs.extend(self.may_be_tainted(param).then(|| self.taint(builder, argument)));
        }
    }

    fn parameters(&mut self, _: &mut Builder<'_>, _: Block, params: &[Value], mut defs: &[Value]) {
        for &param in params {
            let own;
            (own, defs) = defs.split_at(self.width(param));
            self.map.set(param, own[0]);
            self.taints[param] = own.get(1).copied().unwrap_or(FALSE);
        }
    }

    fn width(&self, param: Value) -> usize {
        1 + usize::from(self.may_be_tainted(param))
    }
}
