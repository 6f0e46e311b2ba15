//! The frame of every rewriting pass: copy the live values of a body through the builder, which folds them anew.

use super::{Block, Body, Builder, Exit, FALSE, Inst, Ir, Kind, Live};
use crate::model::ids::{SpanTable, Table};
use crate::model::{Ops, Value};
use crate::{Class, Op, Type};

/// What each value of the old body has become.
pub(crate) struct ValueMap {
    /// Until it is copied, a value stands for itself.
    new: SpanTable<u32>,
    /// The results of the latest memory operation, whose `Element`s follow it.
    pub results: [Value; 4],
}

/// Marks a new word that folding cannot tell from the old one. What has only such operands is copied as it is.
const ALIKE: u32 = 1 << 31;

/// Whether it is arithmetic on words.
#[inline(always)]
fn is_plain(inst: &Inst) -> bool {
    matches!(inst.kind, Kind::Op(op) if op != Op::Select && op.class() != Class::Wave) && inst.ty == Type::B32
}

impl ValueMap {
    pub fn new(live: &Live) -> Self {
        Self { new: SpanTable::from_fn(live.span(), |value| value.0 | ALIKE), results: [FALSE; 4] }
    }

    #[inline(always)]
    fn entry(&self, old: Value) -> u32 {
        self.new.get(old).copied().unwrap_or(old.0 | ALIKE)
    }

    /// The new value as the builder's current block knows it.
    #[inline(always)]
    pub fn get(&self, builder: &Builder<'_>, old: Value) -> Value {
        builder.resolve(Value(self.entry(old) & !ALIKE))
    }

    #[inline]
    pub fn set(&mut self, old: Value, new: Value) {
        self.new[old] = new.0;
    }

    /// Gives a value what it has become in another map.
    #[inline]
    pub fn share(&mut self, old: Value, other: &Self) {
        self.new[old] = other.entry(old);
    }

    /// As `set`, for a value that is new and may be like the old one.
    #[inline(always)]
    fn set_copy(&mut self, ir: &Ir, old: Value, new: Value) {
        let (a, b) = (&ir[old], &ir[new]);
        let is_same_kind = match (a.kind, b.kind) {
            (Kind::Op(a), Kind::Op(b)) => a == b,
            (Kind::Param, Kind::Param) | (Kind::Element(_), Kind::Element(_) | Kind::Op(Op::Select)) => true,
            _ => false,
        };
        let is_alike = is_same_kind && b.ty == Type::B32 && (a.max, a.zeros) == (b.max, b.zeros) && !b.is_planned();
        self.new[old] = new.0 | if is_alike { ALIKE } else { 0 };
    }

    /// Copies a value unchanged.
    #[inline(always)]
    pub fn copy(&mut self, builder: &mut Builder<'_>, old: Value) {
        let inst = &builder.ir[old];
        if is_plain(inst) {
            let [a, b, c] = inst.operands;
            let (a, b, c) = (self.entry(a), self.entry(b), self.entry(c));
            if a & b & c & ALIKE != 0 {
                let operands = [Value(a & !ALIKE), Value(b & !ALIKE), Value(c & !ALIKE)];
                let new = builder.append(inst.kind, Type::B32, operands, (inst.max, inst.zeros));
                self.new[old] = new.0 | ALIKE;
                return;
            }
        }
        self.fold_copy(builder, old);
    }

    /// Copies the first of `values` for as long as they are arithmetic that needs no folding. Returns how many.
    #[inline(never)]
    fn copy_run(&mut self, insts: &mut Table<Value, Inst>, block: Block, values: &[Value]) -> usize {
        let mut new = self.new.borrowed();
        for (count, &old) in values.iter().enumerate() {
            let inst = &insts[old];
            let entry = |old: Value| new.get(old).copied().unwrap_or(old.0 | ALIKE);
            let (a, b, c) = (entry(inst.operands[0]), entry(inst.operands[1]), entry(inst.operands[2]));
            // With room to spare, the push needs no call.
            if !is_plain(inst) || a & b & c & ALIKE == 0 || insts.len() == insts.capacity() {
                return count;
            }
            let operands = [Value(a & !ALIKE), Value(b & !ALIKE), Value(c & !ALIKE)];
            new[old] = insts.push(Inst { block: block.into(), operands, ..*inst }).0 | ALIKE;
        }
        values.len()
    }

    #[inline(never)]
    fn fold_copy(&mut self, builder: &mut Builder<'_>, old: Value) {
        let (inst, fresh) = (&builder.ir[old], builder.ir.len());
        let [a, b, c] = inst.operands;
        match inst.kind {
            Kind::Op(Op::Select) if inst.ty == Type::B32 => {
                let [a, b, c] = [self.get(builder, a), Value(self.entry(b) & !ALIKE), Value(self.entry(c) & !ALIKE)];
                let new = builder.copy_select(a, b, c);
                if new.index() >= fresh { self.set_copy(builder.ir, old, new) } else { self.set(old, new) }
            }
            Kind::Op(op) => {
                let new = builder.apply(op, self.get(builder, a), self.get(builder, b), self.get(builder, c));
                if new.index() >= fresh { self.set_copy(builder.ir, old, new) } else { self.set(old, new) }
            }
            Kind::Memory(index) => {
                let op = builder.ir.memory[index].map(|operand| self.get(builder, operand));
                self.results = builder.memory(op);
            }
            Kind::Element(element) => self.set_copy(builder.ir, old, self.results[usize::from(element)]),
            _ => {
                let new = builder.remake(old, [self.get(builder, a), self.get(builder, b), self.get(builder, c)]);
                self.set(old, new);
            }
        }
    }

    /// Appends the live arguments of a block's jump.
    pub fn push_arguments(&self, builder: &Builder<'_>, edge: Edge<'_>, defs: &mut Vec<Value>) {
        defs.extend(edge.live_arguments().map(|(_, argument)| self.get(builder, argument)));
    }

    /// Maps a block's live parameters to the first of its defs, and returns the others.
    pub fn bind<'r>(&mut self, builder: &Builder<'_>, params: &[Value], defs: &'r [Value]) -> &'r [Value] {
        for (&param, &new) in params.iter().zip(defs) {
            let is_own = builder.ir[new].block() == Some(builder.current());
            if is_own { self.set_copy(builder.ir, param, new) } else { self.set(param, new) }
        }
        &defs[params.len()..]
    }
}

impl Builder<'_> {
    /// Makes a value like `old` from other operands. It is neither a parameter nor part of a memory operation.
    pub(crate) fn remake(&mut self, old: Value, operands: [Value; 3]) -> Value {
        let inst = &self.ir[old];
        match inst.kind {
            Kind::Op(op) => self.op(op, &operands),
            Kind::Fault(..) | Kind::Miss if operands[0] == FALSE => FALSE,
            Kind::Output(op) => self.output(op, operands[0], operands[1]),
            Kind::List => self.list_node(operands),
            kind if kind == Kind::Converged || self.ir.has_effect(old) => self.emit(kind, inst.ty, operands),
            kind => self.pure(kind, inst.ty, operands),
        }
    }
}

/// A jump of the old body.
#[derive(Clone, Copy)]
pub(crate) struct Edge<'a> {
    pub body: &'a Body,
    pub live: &'a Live,
    pub from: Block,
    pub to: Block,
}

impl Edge<'_> {
    /// Each live parameter of the target, with its argument.
    pub fn live_arguments(&self) -> impl Iterator<Item = (Value, Value)> {
        let pairs = self.body.params(self.to).iter().zip(self.body.arguments(self.from));
        pairs.map(|(&param, &argument)| (param, argument)).filter(|&(param, _)| self.live.contains(param))
    }
}

/// A pass. By default the variables of an edge are the live parameters of its target.
pub(crate) trait Rewrite {
    /// Whether `value` only copies arithmetic on words, so that it need not be asked.
    const KEEPS_ARITHMETIC: bool = false;
    /// See [`Builder::folds_quads`].
    const FOLDS_QUADS: bool = false;

    fn map(&mut self) -> &mut ValueMap;

    /// Rewrites one live value other than a parameter.
    fn value(&mut self, builder: &mut Builder<'_>, old: Value);

    /// Fills the defs of a jump.
    fn arguments(&mut self, builder: &mut Builder<'_>, edge: Edge<'_>, defs: &mut Vec<Value>) {
        self.map().push_arguments(builder, edge, defs);
    }

    /// Fills the defs of a branch, for a pass that carries values of its own.
    fn state(&self, _defs: &mut Vec<Value>) {}

    /// Takes the defs that a block starts with.
    fn parameters(&mut self, builder: &mut Builder<'_>, _block: Block, params: &[Value], defs: &[Value]) {
        self.map().bind(builder, params, defs);
    }

    /// How many variables a parameter takes.
    fn width(&self, _param: Value) -> usize {
        1
    }

    /// The new condition of the current block's branch.
    fn condition(&mut self, builder: &mut Builder<'_>, old: Value) -> Value {
        self.map().get(builder, old)
    }

    /// Whether the new body is worthless already. It is then left unfinished.
    fn has_given_up(&self) -> bool {
        false
    }

    /// Whether to assume that a loop leaves a variable unchanged. If it does not, that is reported to `refute_invariant`.
    fn assume_invariant(&self, _ir: &Ir, _header: Block, _variable: usize, _entry: Value) -> bool {
        false
    }

    /// The new body is worthless, since the loop does change this variable.
    fn refute_invariant(&mut self, _header: Block, _variable: usize) {}
}

/// It is kept apart from its caller, so that its loop has the registers to itself.
#[inline(never)]
fn rewrite_values<P: Rewrite>(builder: &mut Builder<'_>, mut values: &[Value], pass: &mut P) {
    let (block, takes_runs) = (builder.current(), P::KEEPS_ARITHMETIC && builder.ir.origins().is_none());
    while let Some((&value, mut rest)) = values.split_first() {
        let inst = &builder.ir[value];
        if takes_runs
            && is_plain(inst)
            && let copied @ 1.. = pass.map().copy_run(&mut builder.ir.insts, block, values)
        {
            rest = &values[copied..];
        } else if !builder.ir[value].is_param() {
            builder.ir.inherit(value);
            pass.value(builder, value);
        }
        values = rest;
    }
}

/// Builds the next body.
pub(crate) fn rebuild<P: Rewrite>(ir: &mut Ir, body: &Body, live: &Live, pass: &mut P) -> Body {
    let mut builder = Builder::new(ir, live.all().len() / 2);
    builder.folds_quads = P::FOLDS_QUADS && builder.ir.stage().has_quads();
    let (mut params, mut invariant) = (Vec::with_capacity(32), Vec::new());
    for (block, data) in body.reached() {
        if pass.has_given_up() {
            break;
        }
        params.clear();
        params.extend(body.params(block).iter().filter(|&&param| live.contains(param)));
        invariant.clear();
        if builder.ir.is_header(block) {
            for &param in &params {
                let mut edges = data.predecessors.iter().zip(body.incoming(builder.ir, param));
                let unchanged = edges.all(|(&from, argument)| from < block || argument == param);
                invariant.extend(std::iter::repeat_n(unchanged, pass.width(param)));
            }
        }
        let varies = |ir: &Ir, variable, entry| {
            invariant.get(variable) != Some(&true) && !pass.assume_invariant(ir, block, variable, entry)
        };
        let Some(mut defs) = builder.begin(block, varies) else { continue };
        if !defs.is_empty() {
            pass.parameters(&mut builder, block, &params, &defs);
        }
        if live.values(block).len() > params.len() {
            rewrite_values(&mut builder, live.run(block), pass);
        }
        defs.clear();
        match data.exit {
            Exit::Jump(to) => {
                if defs.capacity() == 0 && !body.arguments(block).is_empty() {
                    defs = builder.new_defs();
                }
                pass.arguments(&mut builder, Edge { body, live, from: block, to }, &mut defs);
                for &variable in &builder.jump(to, defs) {
                    pass.refute_invariant(to, variable);
                }
            }
            Exit::Branch(condition, targets) => {
                builder.ir.inherit(condition);
                let condition = pass.condition(&mut builder, condition);
                pass.state(&mut defs);
                builder.branch(condition, targets, defs);
            }
            exit => builder.leave(exit),
        }
    }
    builder.finish()
}
