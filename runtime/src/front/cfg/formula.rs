//! Jump targets as planned values, so that the plan can check them for each dispatch.
//!
//! A table's entry is a *formula*: loads and arithmetic on the dispatch's arguments and the entry point's address. The
//! plan demands that each still leads to a target that the shader has, or to nothing that could be code. So a changed
//! table is a mismatch, and one that has only moved is not.

use rustc_hash::FxHashMap;

use crate::ir::{FALSE, Ir, Kind, Rank, TRUE, ZERO};
use crate::model::ids::Table;
use crate::model::{ADDRESS_MASK, Input, Pc, Value};
use crate::planning::Preview;
use crate::{Op, Type, evaluate};

/// With no more targets than this, a table's entries may change among them.
const FEW_TARGETS: usize = 8;

/// What a planned value derives from.
#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub entry: bool,
    /// An argument, or a word of memory.
    pub data: bool,
}

/// How a formula was found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Finding {
    Derived,
    /// In a table of unknown length, whose entries lead past this jump.
    Scanned(Pc),
    Guessed,
}

pub(super) struct Formulas<'a, 'p> {
    pub ir: &'a mut Ir,
    pub preview: &'a mut Preview<'p>,
    /// For the first planned values.
    origins: Table<Rank, Origin>,
    /// Booleans that the plan is to demand.
    conditions: Vec<Value>,
}

impl<'a, 'p> Formulas<'a, 'p> {
    pub fn new(ir: &'a mut Ir, preview: &'a mut Preview<'p>) -> Self {
        Self { ir, preview, origins: Table::default(), conditions: Vec::new() }
    }

    pub fn bits(&mut self, formula: Value) -> Option<u64> {
        self.preview.value(self.ir, formula)
    }

    pub fn address(&mut self, formula: Value) -> Option<u64> {
        self.bits(formula).map(|bits| bits & ADDRESS_MASK)
    }

    pub fn place(&self, address: u64) -> Pc {
        Pc(address as i64 - self.preview.dispatch.address_of(Pc(0)) as i64)
    }

    pub fn origin(&mut self, formula: Value) -> Origin {
        let ir = &*self.ir;
        while self.origins.next_id() <= ir[formula].rank() {
            let inst = &ir[ir.planned_values[self.origins.next_id()]];
            let operands = || inst.operands.map(|operand| self.origins[ir[operand].rank()]);
            let origin = match inst.kind {
                Kind::Constant => Origin::default(),
                Kind::Input(Input::EntryAddress) => Origin { entry: true, data: false },
                Kind::Op(_) => {
                    Origin { entry: operands().iter().any(|it| it.entry), data: operands().iter().any(|it| it.data) }
                }
                _ => Origin { entry: operands().iter().any(|it| it.entry), data: true },
            };
            self.origins.push(origin);
        }
        self.origins[ir[formula].rank()]
    }

    pub fn apply(&mut self, op: Op, operands: [Value; 3]) -> Value {
        let ty = self.ir[operands[op.typed_operand()]].ty;
        let constants = operands.map(|operand| self.ir.as_constant(operand));
        match constants {
            [Some(a), Some(b), Some(c)] if let Some(bits) = evaluate(op, ty, [a, b, c]) => {
                self.ir.constant(op.result_type(ty), bits)
            }
            [_, Some(0), _] if matches!(op, Op::Add | Op::Or) => operands[0],
            _ => self.ir.plan_only(Kind::Op(op), op.result_type(ty), operands),
        }
    }

    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.apply(op, [a, b, FALSE])
    }

    /// The constant is 32 bits wide for a shift, and else as wide as the value.
    pub fn with(&mut self, op: Op, value: Value, bits: u64) -> Value {
        let constant = self.ir.constant(if op == Op::Shl { Type::B32 } else { self.ir[value].ty }, bits);
        self.binary(op, value, constant)
    }

    fn is_readable(&mut self, address: Value) -> Value {
        self.ir.plan_only(Kind::IsReadable, Type::Bool, [address, FALSE, FALSE])
    }

    /// Lets the shader serve only while a condition is false, if it is now.
    pub fn forbid(&mut self, condition: Value) {
        let opposite = self.apply(Op::Not, [condition, FALSE, FALSE]);
        self.demand(opposite);
    }

    fn demand(&mut self, condition: Value) {
        if condition != TRUE && self.bits(condition) == Some(1) {
            self.conditions.push(condition);
        }
    }

    /// Lets the shader serve only while nothing can be read at an address, if that is so now.
    pub fn await_word(&mut self, address: Value) {
        let is_readable = self.is_readable(address);
        self.forbid(is_readable);
    }

    /// Loads up to four bytes. Those that are not final count as they are now.
    pub fn load(&mut self, address: Value, size: u8) -> Option<Value> {
        let start = if size < 4 { self.with(Op::And, address, !3) } else { address };
        let mut word = self.ir.plan_only(Kind::PlanLoad { after_store: false }, Type::B32, [TRUE, start, FALSE]);
        if self.bits(word).is_none() {
            self.await_word(start);
            let (start, mut bytes) = (self.address(start)?, [0; 4]);
            let is_mapped = self.preview.dispatch.memory.read(start, &mut bytes) == 4;
            word = is_mapped.then(|| self.ir.constant(Type::B32, u32::from_le_bytes(bytes).into()))?;
        }
        if size < 4 {
            let low = self.apply(Op::Low, [address, FALSE, FALSE]);
            let shift = self.with(Op::Shl, low, 3);
            let shifted = self.binary(Op::LShr, word, shift);
            word = self.with(Op::And, shifted, (1 << (8 * size)) - 1);
        }
        Some(word)
    }

    /// Lets the shader serve only while these words lie at an address. Returns false if the plan cannot read them.
    pub fn demand_words(&mut self, address: Value, words: &[u32]) -> bool {
        let is_same = |(&word, offset): (&u32, u64)| {
            let place = self.with(Op::Add, address, offset);
            let found = self.ir.plan_only(Kind::PlanLoad { after_store: false }, Type::B32, [TRUE, place, FALSE]);
            let condition = self.with(Op::Eq, found, word.into());
            (self.bits(condition) == Some(1)).then_some(condition)
        };
        let conditions: Option<Vec<_>> = words.iter().zip((0..).step_by(4)).map(is_same).collect();
        conditions.map(|conditions| self.conditions.extend(conditions)).is_some()
    }

    pub fn widen(&mut self, word: Value) -> Value {
        self.binary(Op::Pack, word, ZERO)
    }

    fn entry(&mut self) -> Value {
        self.ir.plan_only(Kind::Input(Input::EntryAddress), Type::B64, [FALSE; 3])
    }

    /// Lets the shader serve only while there is no code at `pc`.
    pub fn await_code(&mut self, pc: Pc) {
        let entry = self.entry();
        let address = self.with(Op::Add, entry, pc.0 as u64);
        self.await_word(address);
    }

    /// Demands that a formula lead to one of a jump's sorted `targets`, or to nothing that could be code.
    pub fn watch(&mut self, formula: Value, finding: Finding, targets: &[Pc]) {
        let (Some(address), origin) = (self.address(formula), self.origin(formula)) else { return };
        let own = self.place(address);
        let is_target = targets.binary_search(&own).is_ok();
        if !origin.data && (origin.entry || !is_target) {
            return;
        }
        let entry = self.entry();
        let distance = self.binary(Op::Sub, formula, entry);
        let distance = self.with(Op::And, distance, ADDRESS_MASK);
        let allowed = if targets.len() <= FEW_TARGETS { targets } else { &[own][..usize::from(is_target)] };
        let mut fits = FALSE;
        for pc in allowed {
            let is_this = self.with(Op::Eq, distance, pc.0 as u64 & ADDRESS_MASK);
            fits = self.binary(Op::Or, is_this, fits);
        }
        if !is_target {
            let mut may_be_code = self.is_readable(formula);
            let low_bits = self.with(Op::And, distance, 3);
            let is_aligned = self.with(Op::Eq, low_bits, 0);
            may_be_code = self.binary(Op::And, may_be_code, is_aligned);
            if let Finding::Scanned(jump) = finding {
                let ahead = self.with(Op::Sub, distance, jump.0 as u64 + 1);
                let ahead = self.with(Op::And, ahead, ADDRESS_MASK);
                let is_ahead = self.with(Op::ULt, ahead, ADDRESS_MASK / 2);
                may_be_code = self.binary(Op::And, may_be_code, is_ahead);
            }
            // A guess that leads to no code now is a pointer to data, which any dispatch may change.
            let stays = match self.bits(may_be_code) {
                Some(1) if finding != Finding::Guessed => self.with(Op::Eq, distance, own.0 as u64 & ADDRESS_MASK),
                _ => self.apply(Op::Not, [may_be_code, FALSE, FALSE]),
            };
            fits = self.binary(Op::Or, stays, fits);
        }
        self.demand(fits);
    }

    pub fn finish(self) -> TargetGuards {
        let (ir, mut guards) = (&*self.ir, TargetGuards::default());
        let (mut numbers, mut pending) = (FxHashMap::<Value, usize>::default(), Vec::new());
        for &condition in &self.conditions {
            pending.push(condition);
            while let Some(&value) = pending.last() {
                let inst = &ir[value];
                let term = match inst.operands.iter().find(|operand| !numbers.contains_key(operand)) {
                    _ if inst.is_constant() => Term::Constant(inst.ty, inst.max),
                    Some(&operand) => {
                        pending.push(operand);
                        continue;
                    }
                    None => Term::Computed(inst.kind, inst.ty, inst.operands.map(|operand| numbers[&operand])),
                };
                numbers.entry(value).or_insert_with(|| {
                    guards.terms.push(term);
                    guards.terms.len() - 1
                });
                pending.pop();
            }
            guards.conditions.push(numbers[&condition]);
        }
        guards
    }
}

#[derive(Clone, Copy)]
enum Term {
    Constant(Type, u64),
    /// With the numbers of earlier terms.
    Computed(Kind, Type, [usize; 3]),
}

/// The conditions under which the proposed targets suffice. They outlive the IR that they were found in.
#[derive(Default)]
pub(crate) struct TargetGuards {
    terms: Vec<Term>,
    conditions: Vec<usize>,
}

impl TargetGuards {
    /// Adds them to the guards of a shader.
    pub fn add_to(&self, ir: &mut Ir, guards: &mut Vec<(Value, u64)>) {
        let mut values = Vec::<Value>::with_capacity(self.terms.len());
        for &term in &self.terms {
            values.push(match term {
                Term::Constant(ty, bits) => ir.constant(ty, bits),
                Term::Computed(kind, ty, operands) => {
                    // The shader checks the real target, so a word that it overwrites does no harm here.
                    let kind =
                        if let Kind::PlanLoad { .. } = kind { Kind::PlanLoad { after_store: false } } else { kind };
                    ir.plan_only(kind, ty, operands.map(|number| values[number]))
                }
            });
        }
        guards.extend(self.conditions.iter().map(|&number| (values[number], 1)));
    }
}
