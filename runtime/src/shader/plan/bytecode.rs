//! A plan's steps in the form that runs fastest, since an emulator evaluates a plan for every dispatch.
//!
//! Constants are copied in one block and arguments in one loop. The integer operations that descriptors need have codes
//! of their own, and every other step stays as it is.

use std::fmt;
use std::sync::OnceLock;

use super::{Step, StepId};
use crate::guest::Dispatch;
use crate::model::ids::{Id, Table};
use crate::{Op, Type};

/// A plan's bytecode, made on first use. It follows from the steps, so it is neither stored nor compared.
#[derive(Clone, Default)]
pub(crate) struct LazyBytecode(OnceLock<Bytecode>);

impl LazyBytecode {
    pub(super) fn of(&self, steps: &Table<StepId, Step>) -> &Bytecode {
        self.0.get_or_init(|| Bytecode::new(steps))
    }
}

impl PartialEq for LazyBytecode {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for LazyBytecode {}

impl fmt::Debug for LazyBytecode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

#[derive(Clone)]
pub(super) struct Bytecode {
    /// One for each step: its bits if it is a constant.
    initial: Table<StepId, u64>,
    arguments: Vec<(StepId, u16)>,
    /// The remaining steps, in order.
    work: Vec<Work>,
}

#[derive(Clone, Copy)]
struct Work {
    code: Code,
    step: StepId,
    operands: [StepId; 2],
    /// The bits of the result's type.
    ones: u64,
}

#[derive(Clone, Copy)]
enum Code {
    And,
    Or,
    Add,
    Sub,
    Eq,
    ULt,
    UMax,
    Pack,
    Low,
    Shl32,
    LShr32,
    Other,
}

impl Code {
    fn of(op: Op, ty: Type) -> Self {
        match (op, ty) {
            (Op::And, _) => Self::And,
            (Op::Or, _) => Self::Or,
            (Op::Add, _) => Self::Add,
            (Op::Sub, _) => Self::Sub,
            (Op::Eq, _) => Self::Eq,
            (Op::ULt, _) => Self::ULt,
            (Op::UMax, _) => Self::UMax,
            (Op::Pack, _) => Self::Pack,
            (Op::Low, _) => Self::Low,
            (Op::Shl, Type::B32) => Self::Shl32,
            (Op::LShr, Type::B32) => Self::LShr32,
            _ => Self::Other,
        }
    }
}

impl Bytecode {
    fn new(steps: &Table<StepId, Step>) -> Self {
        let mut bytecode = Self {
            initial: Table::filled(0, steps.len()),
            arguments: Vec::new(),
            work: Vec::with_capacity(steps.len()),
        };
        for (step, &kind) in steps.entries() {
            match kind {
                Step::Constant(bits) => bytecode.initial[step] = bits,
                Step::Argument(index) => bytecode.arguments.push((step, index)),
                Step::Op(op, ty, [a, b, _]) => {
                    bytecode.work.push(Work {
                        code: Code::of(op, ty),
                        step,
                        operands: [a, b],
                        ones: op.result_type(ty).ones(),
                    });
                }
                _ => bytecode.work.push(Work {
                    code: Code::Other,
                    step,
                    operands: [StepId::default(); 2],
                    ones: u64::MAX,
                }),
            }
        }
        bytecode
    }

    /// Leaves the result of each step in `results`. `other` works out a step that has no code from the earlier results.
    #[inline]
    pub fn run<E>(
        &self,
        dispatch: &Dispatch<'_>,
        results: &mut Table<StepId, u64>,
        mut other: impl FnMut(StepId, &[u64]) -> Result<u64, E>,
    ) -> Result<(), E> {
        Vec::clone_from(results, &self.initial);
        // As a slice, its bounds stay in registers.
        let values = results.as_mut_slice();
        for &(step, index) in &self.arguments {
            values[step.to_index()] = dispatch.argument(index).into();
        }
        for &Work { code, step, operands, ones } in &self.work {
            let (a, b) = (values[operands[0].to_index()], values[operands[1].to_index()]);
            let bits = match code {
                Code::And => a & b,
                Code::Or => a | b,
                Code::Add => a.wrapping_add(b),
                Code::Sub => a.wrapping_sub(b),
                Code::Eq => (a == b).into(),
                Code::ULt => (a < b).into(),
                Code::UMax => a.max(b),
                Code::Pack => b << 32 | a,
                Code::Low => a,
                Code::Shl32 => a << (b & 31),
                Code::LShr32 => a >> (b & 31),
                Code::Other => other(step, values)?,
            };
            values[step.to_index()] = bits & ones;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guest::AddressSpace;

    #[test]
    fn each_code_agrees_with_the_evaluator() {
        let edges = [0, 1, 31, 32, 37, 0x8000_0000, u32::MAX.into(), 1 << 32, 1 << 63, u64::MAX];
        let (memory, mut values, mut coded) = (AddressSpace::new(), Table::default(), 0);
        for (&op, ty) in Op::ALL.iter().flat_map(|op| [Type::Bool, Type::B32, Type::B64].map(|ty| (op, ty))) {
            for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
                let bytecode = Bytecode::new(
                    &vec![Step::Constant(a), Step::Constant(b), Step::Op(op, ty, [0, 1, 0].map(StepId))].into(),
                );
                if bytecode.run(&Dispatch::new(0, &[], &memory), &mut values, |_, _| Err(())).is_ok() {
                    assert_eq!(
                        Some(values[StepId(2)]),
                        crate::evaluate(op, ty, [a, b, a]),
                        "{op:?} {ty:?} {a:#x} {b:#x}"
                    );
                    coded += 1;
                }
            }
        }
        assert_eq!(coded, (9 * 3 + 2) * edges.len().pow(2));
    }
}
