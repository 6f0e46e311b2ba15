//! Finds the *delicate* words: the interpolated inputs whose last bit can show.
//!
//! A guest adds weighted differences to the first vertex's value, so a word that is the same at all vertices comes out
//! exactly. A host may be a few ulps off. Mostly that is lost among the errors of the weights, which no two GPUs share.
//! It shows where the word reaches a *step*, such as a truncation or a comparison, or is written out in full:
//!
//! ```text
//! %x = interpolate Parameter(0)       delicate: 3.0 less one ulp gives 2
//! %n = float_to_u32 (fmul %x, 2.0)
//! %y = interpolate Parameter(1)       not delicate: the root is approximate on the guest too
//! %c = flt (sqrt %y), 0.5
//! ```
//!
//! A sweep grades each value by how exactly it follows from the inputs. Then the needs of the steps flow back to them.

use super::input_of;
use crate::ir::{Ir, Kind, MemoryOp, OutputOp, Program, UnitOp, ZERO};
use crate::model::ids::SpanTable;
use crate::model::stage::Slot;
use crate::model::{Input, Space, Value};
use crate::{Op, Type};

/// Sweeps after which every word is taken to be delicate.
const MAX_SWEEPS: usize = 8;

/// How a value follows from interpolated words that are the same at all vertices.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grade {
    /// It does not, or only through a step.
    Free,
    Exact,
    /// Also from a filtered texel, which is exact only where its neighbours are equal, as in an opaque alpha.
    Sampled,
    Approximate,
}

/// What is needed of a value, as bits. Each is written out in full, tested for its sign, or goes to a step.
const SHOWN: u8 = 1;
const SIGN: u8 = 2;
const STEP: u8 = 4;

struct Grading<'a> {
    ir: &'a Ir,
    grades: SpanTable<Grade>,
    needs: Vec<(Value, u8)>,
}

/// A bit for each word.
pub(crate) fn delicate_words(ir: &Ir, Program { body, live }: &Program) -> u128 {
    let mut grading = Grading { ir, grades: SpanTable::filled(Grade::Free, live.span()), needs: Vec::new() };
    let is_settled = (0..MAX_SWEEPS).any(|_| {
        let mut carried = Vec::new();
        grading.needs.clear();
        for value in live.all() {
            grading.grades[value] = if !ir[value].is_param() {
                grading.grade(value)
            } else if body.is_loop(body.position(ir, value).0) {
                carried.push(value);
                grading.best(body.incoming(ir, value).chain([value]))
            } else {
                grading.best(body.incoming(ir, value))
            };
        }
        carried.iter().all(|&param| grading.best(body.incoming(ir, param).chain([param])) == grading.get(param))
    });
    if !is_settled {
        return u128::MAX;
    }
    let (mut met, mut words) = (SpanTable::filled(0_u8, live.span()), 0);
    while let Some((value, need)) = grading.needs.pop() {
        let need = match grading.get(value) {
            Grade::Exact => need & !met[value],
            Grade::Sampled => need & !met[value] & !SHOWN,
            Grade::Free | Grade::Approximate => 0,
        };
        if need == 0 {
            continue;
        }
        met[value] |= need;
        match ir[value].kind {
            Kind::Input(Input::Interpolated(word, _)) => words |= u128::from(need != SIGN) << word,
            Kind::Param => grading.needs.extend(body.incoming(ir, value).map(|argument| (argument, need))),
            Kind::Element(_) => {}
            kind => {
                let need = if need & SIGN == 0 || keeps_sign(kind) { need } else { need & !SIGN | STEP };
                grading.need(&ir[value].operands, need);
            }
        }
    }
    words
}

/// Whether its result is zero, or has a sign, that small errors in its operands do not change.
fn keeps_sign(kind: Kind) -> bool {
    use Op::*;
    matches!(
        kind,
        Kind::Subgroup(_)
            | Kind::Op(
                FMul | IeeeMul
                    | FMin
                    | FMax
                    | IeeeMin
                    | IeeeMax
                    | FNeg
                    | FAbs
                    | IeeeNeg
                    | IeeeAbs
                    | Ftz
                    | Select
                    | Assume
            )
    )
}

impl Grading<'_> {
    fn get(&self, value: Value) -> Grade {
        self.grades.get(value).copied().unwrap_or(Grade::Free)
    }

    fn worst(&self, values: &[Value]) -> Grade {
        values.iter().fold(Grade::Free, |worst, &value| worst.max(self.get(value)))
    }

    /// The grade of a choice among values.
    fn best(&self, values: impl IntoIterator<Item = Value>) -> Grade {
        let grades = values.into_iter().map(|value| self.get(value));
        grades.filter(|&grade| grade != Grade::Free).min().unwrap_or(Grade::Free)
    }

    fn need(&mut self, values: &[Value], need: u8) {
        for &value in values {
            if matches!(self.get(value), Grade::Exact | Grade::Sampled) {
                self.needs.push((value, need));
            }
        }
    }

    /// Grades a value, and notes what it needs of its operands.
    fn grade(&mut self, value: Value) -> Grade {
        use Op::*;
        let inst = &self.ir[value];
        let (operands @ [a, b, c], worst) = (inst.operands, self.worst(&inst.operands));
        let need = match inst.kind {
            Kind::Input(Input::Interpolated(..)) => return Grade::Exact,
            Kind::Memory(index) => return self.access(&self.ir.memory[index]),
            _ if worst == Grade::Free => return worst,
            Kind::Op(Select) => return self.best([b, c]),
            Kind::Op(FMin | FMax | IeeeMin | IeeeMax) => return self.best([a, b]),
            Kind::Op(FDiv) if self.get(b) == Grade::Free => return worst,
            Kind::Op(FDiv | Sqrt | Rsqrt | Exp2 | Log2 | Log2NearOne | Sin | Cos) => return Grade::Approximate,
            Kind::Op(FSub) => return if self.excuse_turns(value) { Grade::Approximate } else { worst },
            // A sum with an approximate value has no exact place on either side of a step.
            Kind::Op(FEq | FLt | FLe | IeeeEq | IeeeLt | IeeeLe) if worst == Grade::Approximate => return Grade::Free,
            Kind::Op(FEq | FLt | FLe | IeeeEq | IeeeLt | IeeeLe) => {
                let is_zero = |operand| self.ir.as_constant(operand).is_some_and(|bits| bits & !(1 << 31) == 0);
                if is_zero(a) || is_zero(b) || self.is_bare(a) && self.is_bare(b) { SIGN } else { STEP }
            }
            Kind::Op(Floor | Ceil | Trunc | RoundEven | FloatToU32 | FloatToI32) => STEP,
            Kind::Op(Eq | ULt | SLt | U32ToF32 | I32ToF32 | U32ToF64 | I32ToF64) => STEP,
            Kind::Output(OutputOp::Store(Slot::Colour(word)))
                if self.ir.stage().pixel_state().is_some_and(|state| state.is_normalised(word / 4)) =>
            {
                return Grade::Free;
            }
            Kind::Output(_) => SHOWN,
            _ if inst.ty == Type::Bool => return Grade::Free,
            _ => return worst,
        };
        self.need(&operands, need);
        Grade::Free
    }

    /// Takes back the need of a rounding that has only just found the whole turns of an angle, as a spec's sine does.
    /// The sine hides that step. Any later use of the turns still reaches the angle.
    fn excuse_turns(&mut self, difference: Value) -> bool {
        let [angle, turns, _] = self.ir[difference].operands;
        let rounded = self.ir.operands_of(Op::FAdd, turns).filter(|sum| sum[1] == ZERO).map_or(turns, |sum| sum[0]);
        let is_reduction = self.ir.operands_of(Op::RoundEven, rounded).is_some_and(|operands| operands[0] == angle)
            && difference.0 - rounded.0 <= 2
            && self.needs.pop_if(|need| *need == (angle, STEP)).is_some();
        if is_reduction {
            (self.grades[rounded], self.grades[turns]) = (self.get(angle), self.get(angle));
        }
        is_reduction
    }

    /// Whether it is an input, but for its sign. A host scales two of those alike, so they compare as they should.
    fn is_bare(&self, mut value: Value) -> bool {
        while let Kind::Op(Op::FAbs | Op::FNeg | Op::IeeeAbs | Op::IeeeNeg | Op::Ftz) = self.ir[value].kind {
            value = self.ir[value].operands[0];
        }
        input_of(self.ir, value).is_some()
    }

    fn access(&mut self, op: &MemoryOp) -> Grade {
        let place = [op.base, op.offset, op.extent];
        // A texture unit rounds coordinates far more coarsely.
        if let Some(UnitOp::Image(image)) = self.ir.unit_op(op)
            && image.filter.is_some()
        {
            return if self.worst(&place) == Grade::Free { Grade::Free } else { Grade::Sampled };
        }
        self.need(&place, STEP);
        self.need(&op.data, if matches!(op.access.space, Space::Private | Space::Shared) { STEP } else { SHOWN });
        Grade::Free
    }
}
