//! The size of a wave's own workgroup, where the grid is given in threads.
//!
//! The last workgroup along an axis then has only the threads that are left. They fill its waves with no gaps, and a
//! wave that gets none never starts.

use wavelift_runtime::Op;
use wavelift_runtime::guest::{MAX_WORKGROUP_LANES, Shape};
use wavelift_runtime::model::{Input, Value};

use super::program::Start;

pub(super) struct Extent {
    shape: Shape,
    /// The threads along each axis that may be short.
    short: [Option<Value>; 3],
}

impl Extent {
    /// `counts` is the first of the three arguments that hold the grid's threads, if any do. The module is specialised
    /// on whether the workgroup's size divides each.
    pub fn new(wave: &mut Start<'_>, shape: Shape, counts: Option<u16>) -> Self {
        let short = [0, 1, 2].map(|axis: u8| {
            let size = shape.workgroup[usize::from(axis)];
            let threads = wave.0.input(Input::Argument(counts.filter(|_| size > 1)? + u16::from(axis)));
            let whole = wave.word(size);
            let [_, rest] = match size.is_power_of_two() {
                true => [threads, wave.with(Op::And, threads, size - 1)],
                false => divide(wave, threads, whole, size.leading_zeros() + 1),
            };
            let is_ragged = wave.with(Op::UMin, rest, 1);
            let is_ragged = wave.0.specialize(is_ragged);
            (wave.0.as_constant(is_ragged) != Some(0)).then(|| {
                let group = wave.0.input(Input::GroupId(axis));
                let before = wave.with(Op::Mul, group, size);
                let before = wave.0.op(Op::UMin, &[before, threads]);
                let left = wave.0.op(Op::Sub, &[threads, before]);
                wave.with(Op::UMin, left, size)
            })
        });
        Self { shape, short }
    }

    fn is_whole(&self, axes: usize) -> bool {
        self.short[..axes].iter().all(Option::is_none)
    }

    fn size(&self, wave: &mut Start<'_>, axis: usize) -> Value {
        self.short[axis].unwrap_or_else(|| wave.word(self.shape.workgroup[axis]))
    }

    fn lanes(&self, wave: &mut Start<'_>) -> Value {
        let [x, y, z] = [0, 1, 2].map(|axis| self.size(wave, axis));
        let plane = wave.0.op(Op::Mul, &[x, y]);
        wave.0.op(Op::Mul, &[plane, z])
    }

    pub fn waves(&self, wave: &mut Start<'_>) -> Value {
        let lanes = self.lanes(wave);
        let rounded = wave.with(Op::Add, lanes, self.shape.wave - 1);
        wave.with(Op::LShr, rounded, self.shape.wave.ilog2())
    }

    /// The lane's place in its workgroup.
    fn index(&self, wave: &mut Start<'_>) -> Value {
        let [number, lane] = [Input::WaveIndex, Input::LaneIndex].map(|input| wave.0.input(input));
        let first = wave.with(Op::Mul, number, self.shape.wave);
        wave.0.op(Op::Add, &[first, lane])
    }

    /// The first `count` local ids.
    pub fn local_ids(&self, wave: &mut Start<'_>, count: u8) -> impl Iterator<Item = Value> + use<> {
        let last = self.shape.workgroup.iter().rposition(|&size| size > 1).unwrap_or(0);
        let mut ids = [None; 3];
        if self.is_whole(last) {
            (0..count).for_each(|axis| ids[usize::from(axis)] = Some(wave.0.input(Input::LocalId(axis))));
        } else {
            let mut rest = self.index(wave);
            for (axis, id) in ids.iter_mut().enumerate().take(count.into()) {
                let size = self.size(wave, axis);
                let [quotient, remainder] = divide(wave, rest, size, MAX_WORKGROUP_LANES.ilog2());
                (rest, *id) = (quotient, Some(remainder));
            }
        }
        ids.into_iter().flatten()
    }

    /// Ends the wave if it has no lane, and gives the lanes that it has.
    pub fn admit(&self, wave: &mut Start<'_>) -> Value {
        let exists = wave.0.input(Input::LaneExists);
        if self.is_whole(3) {
            return exists;
        }
        let (waves, number) = (self.waves(wave), wave.0.input(Input::WaveIndex));
        let next = wave.with(Op::Add, number, 1);
        let is_surplus = wave.0.op(Op::ULt, &[waves, next]);
        wave.0.end(is_surplus);
        let operands = [self.index(wave), self.lanes(wave)];
        let is_inside = wave.0.op(Op::ULt, &operands);
        wave.0.op(Op::And, &[exists, is_inside])
    }
}

/// Long division, for a quotient of at most `bits` bits. Gives the quotient and the remainder.
fn divide(wave: &mut Start<'_>, dividend: Value, divisor: Value, bits: u32) -> [Value; 2] {
    (0..bits).rev().fold([wave.word(0), dividend], |[quotient, rest], bit| {
        let step = wave.with(Op::Shl, divisor, bit);
        let is_short = wave.0.op(Op::ULt, &[rest, step]);
        let taken = [wave.with(Op::Or, quotient, 1 << bit), wave.0.op(Op::Sub, &[rest, step])];
        [wave.0.op(Op::Select, &[is_short, quotient, taken[0]]), wave.0.op(Op::Select, &[is_short, rest, taken[1]])]
    })
}
