//! Lifts an instruction once for each of the few constants that an operand can be.
//!
//! A shader that indexes a short array of textures loads the handle from a constant bank, at an offset that can take only
//! a few values. The plan can load each of those words. So the instruction is lifted for each, as if the dispatch decided
//! its handle, and each lane keeps the results of its own case. No descriptor is then decoded or looked up on the GPU.

use super::Lifter;
use crate::host::{MAX_IMAGES, MAX_SAMPLERS};
use crate::ir::{Action, Ir, Kind, MemoryOp, TRUE, ZERO};
use crate::model::{Access, Value};
use crate::{Op, Type, evaluate};

/// The most cases of one instruction, and of a whole shader. The second leaves bindings for its other textures.
const MAX_CASES: u64 = 8;
const MAX_TOTAL: usize = MAX_SAMPLERS as usize / 2;
/// How many operations may lie between an index and its offset.
const MAX_DEPTH: u32 = 4;

#[derive(Default)]
pub(super) struct Cases {
    /// Each case of the current instruction: the lanes that take it, and their planned word.
    list: Vec<(Value, Value)>,
    current: usize,
    /// The registers before the instruction, in the order of their variables.
    before: Vec<Value>,
    total: usize,
}

impl Cases {
    #[inline]
    pub fn are_open(&self) -> bool {
        !self.list.is_empty()
    }
}

/// All that a word can be, if that is little.
fn possible_values(ir: &Ir, word: Value, depth: u32) -> Option<Vec<u64>> {
    let inst = &ir[word];
    let derived = || {
        let (Kind::Op(op @ (Op::Add | Op::Or | Op::And | Op::Shl | Op::Mul)), [a, b, _]) = (inst.kind, inst.operands)
        else {
            return None;
        };
        let (bits, sources) = (ir.as_constant(b)?, possible_values(ir, a, depth.checked_sub(1)?)?);
        sources.into_iter().map(|source| evaluate(op, Type::B32, [source, bits, 0])).collect()
    };
    let last = inst.max >> inst.zeros;
    derived().or_else(|| (last < MAX_CASES).then(|| (0..=last).map(|index| index << inst.zeros).collect()))
}

impl Lifter<'_, '_> {
    /// `when`, for the lanes of the case that is being lifted.
    #[inline]
    pub(super) fn in_case(&mut self, when: Value) -> Value {
        match self.cases.list.get(self.cases.current) {
            Some(&(lanes, _)) => self.builder.and(when, lanes),
            None => when,
        }
    }

    /// What `word` is in the case that is being lifted. The instruction has had no effect so far.
    pub(super) fn by_cases(&mut self, word: Value) -> Value {
        if !self.cases.are_open()
            && let Some(list) = self.list_cases(word)
        {
            let before = self.registers.written().map(|(_, value)| value).collect();
            self.cases = Cases { total: self.cases.total + list.len(), list, current: 0, before };
        }
        self.cases.list.get(self.cases.current).map_or(word, |&(_, planned)| planned)
    }

    fn list_cases(&mut self, word: Value) -> Option<Vec<(Value, Value)>> {
        let (ir, host) = (&*self.builder.ir, self.preview.host);
        let Kind::Element(index) = ir[word].kind else { return None };
        let is_plain = |op: &&MemoryOp| op.action == Action::Load && op.when == TRUE && op.access.size == 4;
        let op = *ir.memory_op(ir[word].operands[0]).filter(is_plain)?;
        let mut offsets =
            possible_values(ir, op.offset, MAX_DEPTH).filter(|_| op.window.is_some_and(|it| it.constant))?;
        offsets.sort_unstable();
        offsets.dedup();
        let has_bindings = host.max_images >= MAX_IMAGES && host.max_samplers >= MAX_SAMPLERS;
        if !has_bindings || op.access.aligns || self.cases.total + offsets.len() > MAX_TOTAL {
            return None;
        }
        let case = |start: u64| {
            let offset = self.builder.word((start + 4 * u64::from(index)).try_into().ok()?);
            let [planned, ..] =
                self.load_in_plan(&MemoryOp { offset, access: Access { count: 1, ..op.access }, ..op })?;
            Some((self.builder.op_with(Op::Eq, op.offset, start), planned))
        };
        offsets.into_iter().map(case).collect()
    }

    /// Comes after the first case. Lifts the others by `execute`, and merges what they write.
    #[inline(never)]
    pub(super) fn finish_cases(&mut self, mut execute: impl FnMut(&mut Self)) {
        let mut merged = Vec::new();
        for current in 0..self.cases.list.len() {
            if current > 0 {
                self.cases.current = current;
                execute(self);
            }
            for (variable, (register, value)) in Vec::from_iter(self.registers.written()).into_iter().enumerate() {
                let before = self.cases.before.get(variable).copied().unwrap_or(ZERO);
                if variable == merged.len() {
                    merged.push((register, if current == 0 { value } else { before }));
                }
                merged[variable].1 = self.builder.select(self.cases.list[current].0, value, merged[variable].1);
                if value != before {
                    self.registers.set(register, before);
                }
            }
        }
        for (register, value) in merged.into_iter().filter(|&(register, _)| register != usize::MAX) {
            self.registers.set(register, value);
        }
        self.cases = Cases { total: self.cases.total, ..Cases::default() };
    }
}
