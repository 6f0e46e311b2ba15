//! Where a T#'s image lies, for a plan or a shader to compute. It is the layout of [`decode_image`](super::decode_image).

use std::cell::RefCell;
use std::sync::LazyLock;

use wavelift_runtime::Op::{self, Add, And, Eq, LShr, Mul, Or, Shl, Sub, ULt, UMax};
use wavelift_runtime::Type;
use wavelift_runtime::image::{Format, Placement, Specializer};
use wavelift_runtime::machine::Value;

use super::{Chip, ROW_ALIGNMENT, decode_format};

/// Sizes are counted in rows' alignments, so that those of a slice fit a word.
const UNIT_BITS: u32 = ROW_ALIGNMENT.ilog2();
const MAX_LEVELS: u32 = 16;

/// The fields of an element's description: its bytes, the logarithm of its side, and whether stubs decode it.
const SIDE_SHIFT: u32 = 5;
const DECODABLE: u32 = 1 << 7;

/// Each format code at which the description of the element changes, with the new one.
static ELEMENTS: LazyLock<Vec<(u32, u32)>> = LazyLock::new(|| {
    let describe = |format: Format| {
        let Some((bytes, side)) = format.element() else { return 1 };
        bytes | side.ilog2() << SIDE_SHIFT | if side == 1 && bytes.is_power_of_two() { DECODABLE } else { 0 }
    };
    let mut runs = Vec::from_iter((0..512).map(|code| (code, describe(decode_format(code)))));
    runs.dedup_by_key(|run| run.1);
    runs
});

/// Lets expressions nest.
struct Arithmetic<'a>(RefCell<&'a mut dyn Specializer>);

/// A value, or a word.
trait Operand: Copy {
    fn value(self, arithmetic: &Arithmetic<'_>) -> Value;
}

impl Operand for Value {
    fn value(self, _: &Arithmetic<'_>) -> Value {
        self
    }
}

impl Operand for u32 {
    fn value(self, arithmetic: &Arithmetic<'_>) -> Value {
        arithmetic.0.borrow_mut().constant(Type::B32, self.into())
    }
}

impl Arithmetic<'_> {
    fn op(&self, op: Op, a: impl Operand, b: impl Operand) -> Value {
        let operands = [a.value(self), b.value(self)];
        self.0.borrow_mut().op(op, &operands[..op.operands().len()])
    }

    fn select(&self, condition: Value, then: impl Operand, otherwise: impl Operand) -> Value {
        let operands = [condition, then.value(self), otherwise.value(self)];
        self.0.borrow_mut().op(Op::Select, &operands)
    }

    fn field(&self, word: impl Operand, low: impl Operand, width: u32) -> Value {
        self.op(And, self.op(LShr, word, low), (1 << width) - 1)
    }

    fn settle(&self, value: Value) -> Value {
        self.0.borrow_mut().settle(value)
    }

    fn is_true(&self, condition: Value) -> bool {
        self.0.borrow().as_constant(condition) == Some(1)
    }

    fn widen(&self, word: impl Operand) -> Value {
        self.op(Op::Pack, word, 0)
    }

    fn all<const N: usize>(&self, conditions: [Value; N]) -> Value {
        conditions[1..].iter().fold(conditions[0], |all, &one| self.op(And, all, one))
    }
}

pub(super) fn place(chip: Chip, ops: &mut dyn Specializer, words: [Value; 8], level: Value) -> Placement {
    let x = Arithmetic(RefCell::new(ops));
    let kind = x.op(And, x.settle(x.op(LShr, words[3], 28)), 7);
    let is_kind = |kinds: u32| x.op(Eq, x.field(kinds, kind, 1), 1);
    let (is_line, is_volume, has_samples) = (is_kind(0b0001_0001), is_kind(0b0000_0100), is_kind(0b1100_0000));
    let (has_layers, has_slices) = (is_kind(0b1011_1000), is_kind(0b1011_1100));
    let (first_level, last_level, top_level) =
        (x.field(words[3], 12, 4), x.field(words[3], 16, 4), x.field(words[5], 4, 4));
    let (last_x, last_y) = (
        x.op(Or, x.op(LShr, words[1], 30), x.op(Shl, x.field(words[2], 0, 12), 2)),
        x.select(is_line, 0, x.field(words[2], 14, 14)),
    );
    let (tiling, format) = (x.field(words[3], 20, 5), x.field(words[1], 20, 9));
    let is_linear = x.settle(x.op(Eq, tiling, 0));
    let element = ELEMENTS[1..]
        .iter()
        .fold(ELEMENTS[0].1.value(&x), |earlier, &(first, own)| x.select(x.op(ULt, format, first), earlier, own));
    let (bytes, side) = (x.field(element, 0, SIDE_SHIFT), x.field(element, SIDE_SHIFT, 2));
    let has_one_level = x.op(Eq, top_level, 0);
    let last_column = match chip {
        Chip::Gfx1013 => 0.value(&x),
        _ => x.select(x.all([has_one_level, is_kind(0b11)]), x.field(words[4], 0, 14), 0),
    };

    let elements = |last, level: Value| x.op(Add, x.op(LShr, last, x.op(Add, side, level)), 1);
    let row_units = |level| {
        let columns = x.op(UMax, elements(last_x, level), x.op(Add, last_column, 1));
        x.op(LShr, x.op(Add, x.op(Mul, columns, bytes), ROW_ALIGNMENT - 1), UNIT_BITS)
    };
    let level_units = |level| x.op(Mul, row_units(level), elements(last_y, level));
    let (zero, level) = (0.value(&x), x.op(Add, first_level, level));
    let (mut slice_units, mut units_before) = (level_units(zero), zero);
    if !x.is_true(x.op(Op::Not, is_linear, 0)) && !x.is_true(x.settle(has_one_level)) {
        for smaller in 1..MAX_LEVELS {
            let units = x.select(x.op(ULt, top_level, smaller), 0, level_units(smaller.value(&x)));
            slice_units = x.op(Add, slice_units, units);
            units_before = x.op(Add, units_before, x.select(x.op(ULt, level, smaller), units, 0));
        }
    }

    let first_slice = x.select(has_layers, x.field(words[4], 16, 13), 0);
    let last_slice = x.field(words[4], 0, 13);
    let is_one_cube = x.op(And, is_kind(0b0000_1000), x.op(Eq, last_slice, first_slice));
    let slice_end = x.op(Add, last_slice, x.select(is_one_cube, 6, 1));
    let slice_end = x.op(UMax, x.select(has_slices, slice_end, 1), first_slice);
    let slice_bytes = x.op(Shl, x.widen(slice_units), UNIT_BITS);
    let linear_bytes = x.op(Mul, slice_bytes, x.widen(x.op(Sub, slice_end, first_slice)));
    let samples = x.select(has_samples, last_level, 0);
    let tiled_bytes = x.op(
        Mul,
        x.widen(x.op(Mul, elements(last_x, zero), elements(last_y, zero))),
        x.widen(x.op(Shl, x.op(Mul, bytes, slice_end), x.op(And, samples, 7))),
    );
    let address = |low| x.op(Shl, x.op(Op::Pack, low, x.field(words[1], 0, 8)), 8);
    // The modes from 16 on keep a choice of pipes and banks in the bits of the address that lie inside a tile.
    let inside_tile = x.select(x.op(Eq, x.op(LShr, tiling, 2), 5), 0xf, x.select(x.op(ULt, tiling, 16), 0, 0xff));
    let tiled_start = address(x.op(And, words[0], x.op(Op::Xor, inside_tile, u32::MAX)));

    // A line, a plane, a volume or samples; and for a linear image, the rest of its layout.
    let family = x.field(0xf464, x.op(Shl, kind, 1), 2);
    let depth = x.op(Shl, slice_end, x.op(Mul, first_level, x.field(words[5], 0, 1)));
    let rows = x.op(Or, top_level, x.op(Shl, x.select(is_volume, depth, last_column), 4));
    let layout = [(family, 7), (tiling, 9), (x.select(is_linear, rows, 0), 14)];
    let layout = layout.into_iter().fold(x.field(element, 0, 7), |all, (own, low)| x.op(Or, all, x.op(Shl, own, low)));
    let levels = x.op(And, x.op(Sub, x.op(Shl, 2, last_level), 1), x.op(Shl, u32::MAX, first_level));

    let mut placement = Placement::default();
    placement.address = address(words[0]);
    placement.geometry = x.op(Op::Pack, x.op(Or, last_x, x.op(Shl, last_y, 14)), layout);
    (placement.levels, placement.slices) = (x.select(has_samples, 1, levels), [first_slice, slice_end]);
    let linear_start = x.op(Add, placement.address, x.op(Mul, slice_bytes, x.widen(first_slice)));
    placement.start = x.select(is_linear, linear_start, tiled_start);
    placement.bytes = x.select(is_linear, linear_bytes, tiled_bytes);
    placement.is_addressable = x.all([
        is_linear,
        is_kind(0b0011_1111),
        x.op(Eq, x.field(words[6], 21, 1), 0),
        x.op(ULt, DECODABLE - 1, element),
        x.op(ULt, last_level, x.op(Add, top_level, 1)),
        x.op(Eq, x.op(Op::High, linear_bytes, 0), 0),
    ]);
    (placement.texel_bytes, placement.slice_bytes) = (bytes, x.op(Shl, slice_units, UNIT_BITS));
    placement.row_bytes = x.op(Shl, row_units(level), UNIT_BITS);
    placement.level_offset = x.op(Shl, units_before, UNIT_BITS);
    placement
}
