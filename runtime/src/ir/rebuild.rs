//! The frame of every rewriting pass: copy the live values of a body through the builder, which folds them anew.

use super::{Block, Body, Builder, Exit, FALSE, Ir, Kind, Live};
use crate::machine::Value;

/// What each value of the old body has become.
pub(crate) struct ValueMap {
    first: usize,
    new: Vec<Value>,
    /// The results of the latest memory operation, whose `Element`s follow it.
    pub results: [Value; 4],
}

const UNMAPPED: Value = Value(u32::MAX);

impl ValueMap {
    pub fn new(live: &Live) -> Self {
        Self { first: live.span().start, new: vec![UNMAPPED; live.span().len()], results: [FALSE; 4] }
    }

    /// The new value, unless `old` is floating or was never copied.
    #[inline]
    pub fn lookup(&self, old: Value) -> Option<Value> {
        self.new.get(old.index().wrapping_sub(self.first)).copied().filter(|&new| new != UNMAPPED)
    }

    /// The new value as the builder's current block knows it.
    #[inline]
    pub fn get(&self, builder: &Builder<'_>, old: Value) -> Value {
        builder.resolve(self.lookup(old).unwrap_or(old))
    }

    #[inline]
    pub fn set(&mut self, old: Value, new: Value) {
        self.new[old.index() - self.first] = new;
    }

    /// Copies a value unchanged.
    #[inline]
    pub fn copy(&mut self, builder: &mut Builder<'_>, old: Value) {
        let new = match builder.ir[old].kind {
            Kind::Memory(index) => {
                let op = builder.ir.memory[index as usize].map(|operand| self.get(builder, operand));
                self.results = builder.memory(op);
                return;
            }
            Kind::Element(element) => self.results[usize::from(element)],
            _ => {
                let operands = builder.ir[old].operands.map(|operand| self.get(builder, operand));
                builder.remake(old, operands)
            }
        };
        self.set(old, new);
    }

    /// Appends the live arguments of a block's jump.
    pub fn push_arguments(&self, builder: &Builder<'_>, edge: Edge<'_>, row: &mut Vec<Value>) {
        row.extend(edge.live_arguments().map(|(_, argument)| self.get(builder, argument)));
    }

    /// Maps a block's live parameters to the start of its row, and returns the rest of the row.
    pub fn bind<'r>(&mut self, params: &[Value], row: &'r [Value]) -> &'r [Value] {
        params.iter().zip(row).for_each(|(&param, &new)| self.set(param, new));
        &row[params.len()..]
    }
}

impl Builder<'_> {
    /// Makes a value like `old` from other operands. It is neither a parameter nor part of a memory operation.
    #[inline]
    pub(crate) fn remake(&mut self, old: Value, operands: [Value; 3]) -> Value {
        let inst = &self.ir[old];
        match inst.kind {
            Kind::Op(op) => self.fold(op, operands),
            Kind::Fault(..) | Kind::Miss if operands[0] == FALSE => FALSE,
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
        let pairs = self.body.blocks[self.to].params.iter().zip(&self.body.blocks[self.from].arguments);
        pairs.map(|(&param, &argument)| (param, argument)).filter(|&(param, _)| self.live.contains(param))
    }
}

/// A pass. By default a row holds the live parameters of the block that it goes to.
pub(crate) trait Rewrite {
    fn map(&mut self) -> &mut ValueMap;

    /// Rewrites one live value other than a parameter.
    fn value(&mut self, builder: &mut Builder<'_>, old: Value);

    /// Fills the row of a jump.
    fn arguments(&mut self, builder: &mut Builder<'_>, edge: Edge<'_>, row: &mut Vec<Value>) {
        self.map().push_arguments(builder, edge, row);
    }

    /// Fills the row of a branch, for a pass that carries values of its own.
    fn state(&self, _row: &mut Vec<Value>) {}

    /// Takes a block's row.
    fn parameters(&mut self, _builder: &mut Builder<'_>, _block: Block, params: &[Value], row: &[Value]) {
        self.map().bind(params, row);
    }

    /// How many columns a parameter takes.
    fn width(&self, _param: Value) -> usize {
        1
    }

    /// The new condition of the current block's branch.
    fn condition(&mut self, builder: &mut Builder<'_>, old: Value) -> Value {
        self.map().get(builder, old)
    }

    /// Whether to guess that a loop leaves a column as it enters. A wrong guess is reported to `guessed_wrong`.
    fn guess_invariant(&self, _ir: &Ir, _header: Block, _column: usize, _entry: Value) -> bool {
        false
    }

    /// The new body is worthless, since the loop does change this column.
    fn guessed_wrong(&mut self, _header: Block, _column: usize) {}
}

/// Builds the next body.
pub(crate) fn rebuild(ir: &mut Ir, body: &Body, live: &Live, pass: &mut impl Rewrite) -> Body {
    let mut builder = Builder::new(ir, live.span().len());
    let (mut params, mut invariant) = (Vec::new(), Vec::new());
    for (block, data) in body.reached() {
        params.clear();
        params.extend(data.params.iter().filter(|&&param| live.contains(param)));
        invariant.clear();
        if builder.ir.is_header(block) {
            for &param in &params {
                let mut edges = data.predecessors.iter().zip(body.incoming(builder.ir, param));
                let unchanged = edges.all(|(&from, argument)| from < block || argument == param);
                invariant.extend(std::iter::repeat_n(unchanged, pass.width(param)));
            }
        }
        let varies = |ir: &Ir, column, entry| {
            invariant.get(column) != Some(&true) && !pass.guess_invariant(ir, block, column, entry)
        };
        let Some(mut row) = builder.begin(block, varies) else { continue };
        if !row.is_empty() {
            pass.parameters(&mut builder, block, &params, &row);
        }
        for value in live.values(data) {
            if builder.ir[value].kind != Kind::Param {
                builder.ir.inherit(value);
                pass.value(&mut builder, value);
            }
        }
        row.clear();
        match data.exit {
            Exit::Jump(to) => {
                pass.arguments(&mut builder, Edge { body, live, from: block, to }, &mut row);
                builder.jump(to, row).into_iter().for_each(|column| pass.guessed_wrong(to, column));
            }
            Exit::Branch(condition, targets) => {
                builder.ir.inherit(condition);
                let condition = pass.condition(&mut builder, condition);
                pass.state(&mut row);
                builder.branch(condition, targets, row);
            }
            exit => builder.leave(exit),
        }
    }
    builder.finish()
}
