//! What to write in the place of Rust that bodies do not have.

use syn::Expr;

use super::Ty;

pub(super) const REFERENCES: &str = "there are no references: drop the `&` or the `*`";
const WRAPS: &str = "integers wrap";
const LOOPS: &str = "loop over a range or an array: `for i in 0..4`, `for x in array`";
const CASTS: &str = "convert integers with `as`, and floats with a function such as `u32_to_f32(a)`";

/// For a function or a method of Rust's numbers and arrays. Its operands are `a`, `b` and `c`.
pub(super) fn function(name: &str) -> Option<String> {
    let plain = ["wrapping_", "unchecked_", "strict_"].iter().find_map(|prefix| name.strip_prefix(prefix));
    let (reason, code) = match (plain, name) {
        (Some("add" | "add_signed" | "add_unsigned"), _) => (WRAPS, "a + b"),
        (Some("sub" | "sub_signed" | "sub_unsigned"), _) => (WRAPS, "a - b"),
        (Some("mul"), _) => (WRAPS, "a * b"),
        (Some("neg"), _) | (_, "neg") => (WRAPS, "-a"),
        (Some("abs"), _) => (WRAPS, "abs(a)"),
        (Some("shl"), _) => ("shift counts wrap", "a << b"),
        (Some("shr"), _) | (_, "shr") => ("shift counts wrap", "a >> b"),
        (Some("div"), _) | (_, "div" | "checked_div" | "div_euclid") => ("for values known at decode time", "a / b"),
        (Some("rem"), _) | (_, "rem" | "checked_rem" | "rem_euclid") => ("for values known at decode time", "a % b"),
        (_, "overflowing_add" | "checked_add") => ("for the sum of `u32`s and its carry", "(a + b, a + b < a)"),
        (_, "overflowing_sub" | "checked_sub") => ("for the difference of `u32`s and its borrow", "(a - b, a < b)"),
        (_, "overflowing_mul" | "checked_mul") => ("for `u32`s", "(a * b, umul_high(a, b) != 0)"),
        (_, "widening_mul" | "carrying_mul") => ("for both words of the product of `u32`s", "(a * b, umul_high(a, b))"),
        (_, "carrying_add") => ("for `u32`s", "(add_with_carry(a, b, c), carry(a, b, c))"),
        (_, "saturating_add") => ("for unsigned integers", "a + min(b, !a)"),
        (_, "saturating_sub") => ("for unsigned integers", "a - min(a, b)"),
        (_, "saturating_mul") => ("for `u32`s", "if umul_high(a, b) != 0 { u32::MAX } else { a * b }"),
        (_, "abs_diff") => ("for integers", "max(a, b) - min(a, b)"),
        (_, "unsigned_abs") => ("for an `i32`", "abs(a) as u32"),
        (_, "midpoint") => ("for unsigned integers", "(a & b) + ((a ^ b) >> 1)"),
        (_, "clamp") => ("for integers", "min(max(a, b), c)"),
        (_, "signum") => ("for an `i32`", "min(max(a, -1), 1)"),
        (_, "count_ones" | "popcount") => ("for 32 bits", "bit_count(a)"),
        (_, "count_zeros") => ("for 32 bits", "bit_count(!a)"),
        (_, "leading_zeros") => ("for 32 bits", "31 - find_msb(a)"),
        (_, "leading_ones") => ("for 32 bits", "31 - find_msb(!a)"),
        (_, "trailing_zeros") => ("for 32 bits", "min(find_lsb(a), 32)"),
        (_, "trailing_ones") => ("for 32 bits", "min(find_lsb(!a), 32)"),
        (_, "ilog2") => ("for 32 bits", "find_msb(a)"),
        (_, "is_power_of_two") => ("for 32 bits", "bit_count(a) == 1"),
        (_, "reverse_bits") => ("for 32 bits", "bit_reverse(a)"),
        (_, "rotate_left") => ("for 32 bits", "funnel_shr(a, a, 32 - b)"),
        (_, "rotate_right") => ("for 32 bits", "funnel_shr(a, a, b)"),
        (_, "swap_bytes") => ("for a `u32`", "funnel_shr(a, a, 8) & 0xff00_ff00 | funnel_shr(a, a, 24) & 0x00ff_00ff"),
        (_, "to_le_bytes" | "to_ne_bytes") => ("for 32 bits", "bitcast::<[u8; 4]>(a)"),
        (_, "from_le_bytes" | "from_ne_bytes" | "transmute") => ("for the same bits as a `u32`", "bitcast::<u32>(a)"),
        (_, "cast_signed") => ("for a `u32`", "a as i32"),
        (_, "cast_unsigned") => ("for an `i32`", "a as u32"),
        (_, "mul_add") => ("for floats", "fma(a, b, c)"),
        (_, "recip") => ("for floats", "1.0 / a"),
        (_, "fract") => ("for floats", "a - trunc(a)"),
        (_, "round" | "round_ties_even") => ("to round ties to even", "round_even(a)"),
        (_, "exp") => ("for an `f32`", "exp2(a * 1.442695)"),
        (_, "ln") => ("for an `f32`", "log2(a) * 0.6931472"),
        (_, "powf" | "powi") => ("for a positive `f32`", "exp2(log2(a) * b)"),
        (_, "copysign") => ("for `f32`s", "f32::from_bits(a.to_bits() & !(1 << 31) | b.to_bits() & 1 << 31)"),
        (_, "is_sign_negative") => ("for an `f32`", "bit(a.to_bits(), 31)"),
        (_, "is_sign_positive") => ("for an `f32`", "!bit(a.to_bits(), 31)"),
        (_, "is_negative") => ("for a signed integer", "a < 0"),
        (_, "pow") => ("for a power of two", "1 << b"),
        (_, "swap") => ("to exchange two variables", "(a, b) = (b, a)"),
        (_, "len") => ("for the length of the array type `T`", "T::LEN"),
        (_, "default") => ("for all zeros", "zero::<T>()"),
        (_, "clone" | "copied") => ("every value is copied", "a"),
        (_, "then" | "then_some" | "unwrap" | "unwrap_or" | "Some") => {
            ("there is no `Option`", "if c { a } else { b }")
        }
        (_, "from" | "into" | "try_from" | "try_into") => return Some(CASTS.into()),
        (_, "iter" | "into_iter" | "iter_mut" | "enumerate" | "zip" | "rev" | "step_by" | "map" | "fold" | "sum") => {
            return Some(LOOPS.into());
        }
        _ => return None,
    };
    Some(format!("{reason}: write `{code}`"))
}

/// For `min`, `max` and `abs`, which take integers.
pub(super) fn of_floats(name: &str) -> Option<&'static str> {
    match name {
        "min" => Some("for floats: write `fmin(a, b)`"),
        "max" => Some("for floats: write `fmax(a, b)`"),
        "abs" => Some("for floats: write `fabs(a)`"),
        _ => None,
    }
}

/// For the name of a type, a module or a value.
pub(super) fn name(name: &str) -> Option<&'static str> {
    Some(match name {
        "usize" | "isize" => "an index or a count may have any integer type: drop the cast, or write `u32`",
        "u128" | "i128" => "integers have at most 64 bits: write `[u64; 2]`, or `umul_high(a, b)` for a wide product",
        "std" | "core" => "there are no modules: write `min(a, b)` or `u32::MAX`",
        "Option" | "None" | "Result" => "there is no `Option`: pair the value with a `bool`",
        "Vec" => "arrays have a fixed length: write `[u32; 4]`",
        "String" | "char" => "text has the type `&str`",
        _ => return None,
    })
}

/// For a constant of Rust's floats.
pub(super) fn constant(ty: &Ty, name: &str) -> Option<String> {
    let &Ty::Float(width) = ty else { return None };
    let fraction = match width {
        16 => 10,
        32 => 23,
        _ => 52,
    };
    let (sign, smallest) = (1u64 << (width - 1), 1u64 << fraction);
    let infinity = sign - smallest;
    let bits = match name {
        "INFINITY" => infinity,
        "NEG_INFINITY" => sign | infinity,
        "NAN" => infinity | smallest >> 1,
        "MAX" => infinity - 1,
        "MIN" => sign | (infinity - 1),
        "MIN_POSITIVE" => smallest,
        "EPSILON" => ((infinity >> fraction >> 1) - fraction) << fraction,
        _ => return None,
    };
    Some(format!("write `{ty}::from_bits({bits:#x})`"))
}

/// For an `as` that is refused.
pub(super) fn cast(from: Option<&Ty>, to: &Ty) -> String {
    let code = match (from, to) {
        (Some(Ty::Int { .. }), Ty::Bool) => "a != 0".into(),
        (Some(Ty::Bool), Ty::Float(_)) => "if a { 1.0 } else { 0.0 }".into(),
        (Some(from @ Ty::Int { bits: ..=32, .. }), Ty::Float(32 | 64)) => {
            format!("{}32_to_{to}(a)", if from.is_signed() { 'i' } else { 'u' })
        }
        (Some(Ty::Float(32 | 64)), Ty::Int { bits: 32, .. }) => format!("float_to_{to}(a)"),
        (Some(Ty::Float(32)), Ty::Float(16)) => "resize::<f16>(f32_to_f16(a))".into(),
        (Some(from @ Ty::Float(32)), Ty::Float(64)) | (Some(from @ Ty::Float(_)), Ty::Float(32)) => {
            format!("{from}_to_{to}(a)")
        }
        _ => return "`as` makes integers; use `!= 0`, `bitcast::<T>(x)` or a conversion such as `i32_to_f32`".into(),
    };
    let is_same_size = from.and_then(Ty::bits).is_some_and(|bits| to.bits() == Some(bits));
    let bits = if is_same_size { format!(", or `bitcast::<{to}>(a)` for the same bits") } else { String::new() };
    format!("`as` makes integers from integers: write `{code}`{bits}")
}

/// For an expression that bodies cannot have.
pub(super) fn expression(expr: &Expr) -> &'static str {
    match expr {
        Expr::Return(_) => "there is no `return`: put the rest in an `else`, and end a function with its value",
        Expr::While(_) | Expr::Loop(_) => "loops are unrolled: write `for i in 0..32 { if condition { .. } }`",
        Expr::Break(_) | Expr::Continue(_) => {
            "loops are unrolled: keep a `let mut done = false;`, and test it with `if`"
        }
        Expr::Closure(_) => "there are no closures: define a `fn` under `functions`",
        Expr::Reference(_) => REFERENCES,
        Expr::Let(_) => "there is no `if let`: write a `match`",
        Expr::Range(_) => "a range stands bare after `for .. in`; for bits, write `bits(a, low, width)`",
        Expr::Try(_) => "nothing fails: drop the `?`, and report a fault with `fault(FaultKind::Trap)`",
        Expr::Unsafe(_) => "nothing is unsafe: drop the word",
        _ => "see docs/spec-language.md",
    }
}

/// For a macro other than `print!`.
pub(super) fn invocation(name: &str) -> &'static str {
    match name {
        "panic" | "todo" | "unimplemented" | "unreachable" => "write `refuse(\"why\")`",
        "assert" | "assert_eq" | "assert_ne" | "debug_assert" => "write `if !condition { refuse(\"why\") }`",
        "matches" => "write `match a { 1 | 2 => true, _ => false }`",
        "vec" => "write an array: `[a, b]`",
        _ => "the only one is `print!`",
    }
}
