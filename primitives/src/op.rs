//! The table of primitives.

/// The width of a value. Values are plain bits: the operation says whether they are signed, unsigned or floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// One bit.
    Bool,
    /// 32 bits. A 16-bit float lies in the low half, and the high half is zero.
    B32,
    /// 64 bits.
    B64,
}

impl Type {
    /// The number of bits.
    pub const fn bits(self) -> u32 {
        match self {
            Type::Bool => 1,
            Type::B32 => 32,
            Type::B64 => 64,
        }
    }

    /// The value with every bit set.
    pub const fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }
}

/// What an operand or a result may be. The `Any`, `Int` and `Float` slots of one operation share one [`Type`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// Any type.
    Any,
    /// A 32-bit or 64-bit integer.
    Int,
    /// A 32-bit or 64-bit float.
    Float,
    /// A boolean.
    Bool,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// A 32-bit float.
    F32,
    /// A 64-bit float.
    F64,
}

impl Slot {
    /// The slot's type, or `None` where it takes the operation's.
    pub const fn fixed(self) -> Option<Type> {
        match self {
            Slot::Any | Slot::Int | Slot::Float => None,
            Slot::Bool => Some(Type::Bool),
            Slot::I32 | Slot::F32 => Some(Type::B32),
            Slot::I64 | Slot::F64 => Some(Type::B64),
        }
    }
}

/// What a primitive promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Class {
    /// The same bits on every host, for all operands.
    Integer,
    /// The host's arithmetic: NaN bits, fusing and the last bits of approximations may differ.
    ///
    /// So may denormals, except in the primitives named `ieee_`. Their `control` operand is a constant in the form of
    /// [`Class::ExactFloat`], to nearest or toward zero, and its bit 2 flushes the operands too.
    HostFloat,
    /// IEEE arithmetic with the same bits on every host, denormals included. The translator builds it from integers.
    ///
    /// An operation is computed first and rounded second, so one rounding serves every operation. A `control` operand
    /// holds the direction in bits 0 and 1: to nearest even, up, down, toward zero. With bit 2 set, a result that is
    /// below the normal range even after rounding with an unbounded exponent becomes a zero of its sign.
    ExactFloat,
    /// Reads other lanes of the wave, so [`evaluate`](crate::evaluate) does not apply.
    Wave,
}

macro_rules! primitives {
    ($($class:ident { $($(#[doc = $doc:literal])+ $op:ident $name:ident($($operand:ident),*) -> $result:ident;)* })*) => {
        /// A pure operation on up to three values.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Op {
            $($($(#[doc = $doc])+ $op,)*)*
        }

        /// [`evaluate`](crate::evaluate) for each lane of `results`. The operands are at least as long.
        pub fn evaluate_lanes(op: Op, ty: Type, operands: [&[u64]; 3], results: &mut [u64]) {
            // Each arm is a loop of its own, with the choice of operation compiled out of it.
            match op { $($(Op::$op => crate::eval::each_lane(Op::$op, ty, operands, results),)*)* }
        }

        impl Op {
            /// Every primitive.
            pub const ALL: &[Op] = &[$($(Op::$op,)*)*];

            /// The name in specs and in printed IR.
            pub const fn name(self) -> &'static str {
                match self { $($(Op::$op => stringify!($name),)*)* }
            }

            /// What the primitive computes, in a sentence or two.
            pub const fn doc(self) -> &'static str {
                match self { $($(Op::$op => concat!($($doc),+),)*)* }
            }

            /// What the primitive promises.
            #[inline]
            pub const fn class(self) -> Class {
                const CLASSES: &[Class] = &[$($({ _ = Op::$op; Class::$class },)*)*];
                CLASSES[self as usize]
            }

            /// What each operand may be.
            #[inline]
            pub const fn operands(self) -> &'static [Slot] {
                const OPERANDS: &[&[Slot]] = &[$($(&[$(Slot::$operand),*],)*)*];
                OPERANDS[self as usize]
            }

            /// What the result is.
            #[inline]
            pub const fn result(self) -> Slot {
                const RESULTS: &[Slot] = &[$($(Slot::$result,)*)*];
                RESULTS[self as usize]
            }
        }
    };
}

impl Op {
    /// The bits of a control word that round toward zero.
    pub const TOWARD_ZERO: u64 = 3;
    /// The bit of a control word that flushes denormals.
    pub const FLUSH: u64 = 4;

    /// Which operand gives the operation its type.
    #[inline]
    pub const fn typed_operand(self) -> usize {
        matches!(self, Op::Select | Op::Assume) as usize
    }

    /// For an `ieee_` primitive that obeys a control word: the host's primitive that does the same to normal numbers,
    /// and the word itself unless it is the third operand.
    #[inline]
    pub const fn controlled(self) -> Option<(Op, Option<u64>)> {
        Some(match self {
            Op::IeeeAdd => (Op::FAdd, None),
            Op::IeeeSub => (Op::FSub, None),
            Op::IeeeMul => (Op::FMul, None),
            Op::IeeeFma => (Op::Fma, Some(0)),
            Op::IeeeFmaFtz => (Op::Fma, Some(Op::FLUSH)),
            Op::IeeeFmaRtz => (Op::Fma, Some(Op::TOWARD_ZERO)),
            Op::IeeeFmaRtzFtz => (Op::Fma, Some(Op::TOWARD_ZERO | Op::FLUSH)),
            Op::IeeeMin => (Op::FMin, None),
            Op::IeeeMax => (Op::FMax, None),
            Op::IeeeEq => (Op::FEq, None),
            Op::IeeeLt => (Op::FLt, None),
            Op::IeeeLe => (Op::FLe, None),
            _ => return None,
        })
    }

    /// For a `pair_` primitive, the one that it applies to each half.
    #[inline]
    pub const fn paired(self) -> Option<Op> {
        Some(match self {
            Op::PairAdd => Op::FAdd,
            Op::PairMul => Op::FMul,
            Op::PairFma => Op::Fma,
            Op::PairMin => Op::FMin,
            Op::PairMax => Op::FMax,
            _ => return None,
        })
    }

    /// The type of the result, given that of the [typed operand](Op::typed_operand).
    #[inline]
    pub const fn result_type(self, ty: Type) -> Type {
        match self.result().fixed() {
            Some(fixed) => fixed,
            None => ty,
        }
    }
}

primitives! {
    Integer {
        /// Bitwise and.
        And and(Any, Any) -> Any;
        /// Bitwise or.
        Or or(Any, Any) -> Any;
        /// Bitwise exclusive or.
        Xor xor(Any, Any) -> Any;
        /// Bitwise complement.
        Not not(Any) -> Any;
        /// The second operand where the first holds, else the third.
        Select select(Bool, Any, Any) -> Any;
        /// The second operand in the lanes where the first holds, and any value in the others.
        /// Reading a register through it lets the translator drop the merge of a masked write.
        Assume assume(Bool, Any) -> Any;
        /// Whether the bits are equal.
        Eq eq(Int, Int) -> Bool;
        /// Unsigned less than.
        ULt ult(Int, Int) -> Bool;
        /// Signed less than.
        SLt slt(Int, Int) -> Bool;
        /// Wrapping sum.
        Add add(Int, Int) -> Int;
        /// Wrapping difference.
        Sub sub(Int, Int) -> Int;
        /// Wrapping product.
        Mul mul(Int, Int) -> Int;
        /// Shifts left, by the count modulo the width.
        Shl shl(Int, I32) -> Int;
        /// Shifts right and fills with zeros, by the count modulo the width.
        LShr lshr(Int, I32) -> Int;
        /// Shifts right and fills with the sign, by the count modulo the width.
        AShr ashr(Int, I32) -> Int;
        /// Unsigned minimum.
        UMin umin(Int, Int) -> Int;
        /// Unsigned maximum.
        UMax umax(Int, Int) -> Int;
        /// Signed minimum.
        SMin smin(Int, Int) -> Int;
        /// Signed maximum.
        SMax smax(Int, Int) -> Int;
        /// The high word of the unsigned product.
        UMulHigh umul_high(I32, I32) -> I32;
        /// The high word of the signed product.
        SMulHigh smul_high(I32, I32) -> I32;
        /// `a + b + carry`. With `carry`, it lets the translator rebuild a 64-bit sum from its halves.
        AddWithCarry add_with_carry(I32, I32, Bool) -> I32;
        /// Whether `a + b + carry` exceeds 32 bits.
        Carry carry(I32, I32, Bool) -> Bool;
        /// The low word of `high:low` shifted right by the count modulo 32.
        FunnelShr funnel_shr(I32, I32, I32) -> I32;
        /// The number of set bits.
        BitCount bit_count(I32) -> I32;
        /// The bits in reverse order.
        BitReverse bit_reverse(I32) -> I32;
        /// The index of the highest set bit, or all ones for zero.
        FindMsb find_msb(I32) -> I32;
        /// The index of the lowest set bit, or all ones for zero.
        FindLsb find_lsb(I32) -> I32;
        /// Fills each group of four bits that has one set.
        WholeQuads whole_quads(I32) -> I32;
        /// Joins a low and a high word.
        Pack pack(I32, I32) -> I64;
        /// The low word.
        Low low(I64) -> I32;
        /// The high word.
        High high(I64) -> I32;
        /// Extends the sign to 64 bits.
        SignExtend sign_extend(I32) -> I64;
    }
    HostFloat {
        /// Sum.
        FAdd fadd(Float, Float) -> Float;
        /// Difference.
        FSub fsub(Float, Float) -> Float;
        /// Product.
        FMul fmul(Float, Float) -> Float;
        /// `a * b + c`, fused where the host fuses.
        Fma fma(Float, Float, Float) -> Float;
        /// Approximate quotient.
        FDiv fdiv(Float, Float) -> Float;
        /// Negation.
        FNeg fneg(Float) -> Float;
        /// Magnitude.
        FAbs fabs(Float) -> Float;
        /// Minimum. A NaN loses to a number, and -0 is below +0.
        FMin fmin(Float, Float) -> Float;
        /// Maximum. A NaN loses to a number, and -0 is below +0.
        FMax fmax(Float, Float) -> Float;
        /// Rounds down to an integer.
        Floor floor(Float) -> Float;
        /// Rounds up to an integer.
        Ceil ceil(Float) -> Float;
        /// Rounds toward zero to an integer.
        Trunc trunc(Float) -> Float;
        /// Rounds to the nearest integer, ties to even.
        RoundEven round_even(Float) -> Float;
        /// Approximate square root.
        Sqrt sqrt(Float) -> Float;
        /// Approximate reciprocal square root.
        Rsqrt rsqrt(Float) -> Float;
        /// Approximate power of two.
        Exp2 exp2(F32) -> F32;
        /// Approximate base-2 logarithm.
        Log2 log2(F32) -> F32;
        /// The same with a small relative error near 1 too, where a host promises only an absolute one. The translator
        /// takes the host's if it serves only to raise the operand to a small constant power.
        Log2NearOne log2_near_one(F32) -> F32;
        /// Approximate sine of radians.
        Sin sin(F32) -> F32;
        /// Approximate cosine of radians.
        Cos cos(F32) -> F32;
        /// Ordered equal.
        FEq feq(Float, Float) -> Bool;
        /// Ordered less than.
        FLt flt(Float, Float) -> Bool;
        /// Ordered less than or equal.
        FLe fle(Float, Float) -> Bool;
        /// Whether the value is a NaN.
        IsNan is_nan(Float) -> Bool;
        /// True, unless the translator sees that the value is no integer that was converted for a division.
        MayBeDivisor may_be_divisor(F32) -> Bool;
        /// Converts an unsigned integer, to nearest even.
        U32ToF32 u32_to_f32(I32) -> F32;
        /// Converts a signed integer, to nearest even.
        I32ToF32 i32_to_f32(I32) -> F32;
        /// Converts an unsigned integer.
        U32ToF64 u32_to_f64(I32) -> F64;
        /// Converts a signed integer.
        I32ToF64 i32_to_f64(I32) -> F64;
        /// Truncates to an unsigned integer. It saturates, and a NaN gives 0.
        FloatToU32 float_to_u32(Float) -> I32;
        /// Truncates to a signed integer. It saturates, and a NaN gives 0.
        FloatToI32 float_to_i32(Float) -> I32;
        /// Widens.
        F32ToF64 f32_to_f64(F32) -> F64;
        /// Narrows, to nearest even.
        F64ToF32 f64_to_f32(F64) -> F32;
        /// Widens the 16-bit float in the low half.
        F16ToF32 f16_to_f32(I32) -> F32;
        /// Narrows to a 16-bit float in the low half, to nearest even.
        F32ToF16 f32_to_f16(F32) -> I32;
        /// The same, for a number that needs no rounding.
        PackF16 pack_f16(F32) -> I32;
        /// Rounds toward zero to a number that a 16-bit float holds, which may be a denormal there.
        TruncToF16 trunc_to_f16(F32) -> F32;
        /// The sums of the 16-bit floats in each half of a word, to nearest and with denormals. It and the other
        /// primitives named `pair_` need a host with 16-bit floats.
        PairAdd pair_add(I32, I32) -> I32;
        /// Their products.
        PairMul pair_mul(I32, I32) -> I32;
        /// `fma` of each half.
        PairFma pair_fma(I32, I32, I32) -> I32;
        /// `fmin` of each half.
        PairMin pair_min(I32, I32) -> I32;
        /// `fmax` of each half.
        PairMax pair_max(I32, I32) -> I32;
        /// Sum under a control word.
        IeeeAdd ieee_add(Float, Float, I32) -> Float;
        /// Difference under a control word.
        IeeeSub ieee_sub(Float, Float, I32) -> Float;
        /// Product under a control word.
        IeeeMul ieee_mul(Float, Float, I32) -> Float;
        /// `fma` to nearest, which keeps denormals.
        IeeeFma ieee_fma(Float, Float, Float) -> Float;
        /// `fma` to nearest, which flushes denormals.
        IeeeFmaFtz ieee_fma_ftz(Float, Float, Float) -> Float;
        /// `fma` toward zero, which keeps denormals.
        IeeeFmaRtz ieee_fma_rtz(Float, Float, Float) -> Float;
        /// `fma` toward zero, which flushes denormals.
        IeeeFmaRtzFtz ieee_fma_rtz_ftz(Float, Float, Float) -> Float;
        /// Negation that keeps a denormal.
        IeeeNeg ieee_neg(Float) -> Float;
        /// Magnitude that keeps a denormal.
        IeeeAbs ieee_abs(Float) -> Float;
        /// `fmin` under a control word.
        IeeeMin ieee_min(Float, Float, I32) -> Float;
        /// `fmax` under a control word.
        IeeeMax ieee_max(Float, Float, I32) -> Float;
        /// Ordered equal under a control word.
        IeeeEq ieee_eq(Float, Float, I32) -> Bool;
        /// Ordered less than under a control word.
        IeeeLt ieee_lt(Float, Float, I32) -> Bool;
        /// Ordered less than or equal under a control word.
        IeeeLe ieee_le(Float, Float, I32) -> Bool;
        /// Flushes an operand or a result of the host's arithmetic. It does nothing where that flushes by itself.
        Ftz ftz(Float) -> Float;
        /// True, unless the translator sees that the value is no signalling NaN.
        MayBeSignalling may_be_signalling(Float) -> Bool;
        /// The first operand, or the second where the third holds. What only the second needs is computed only there.
        Rarely rarely(Int, Int, Bool) -> Int;
    }
    ExactFloat {
        /// Widens the 16-bit float in the low half. A NaN keeps its bits, and is not quieted.
        WidenF16 widen_f16(I32) -> F32;
        /// Widens. A NaN keeps its bits, and is not quieted.
        WidenF32 widen_f32(F32) -> F64;
        /// `a * b + c`, rounded to odd, so that narrowing it rounds only once. Terms that cancel give +0, and every NaN
        /// is the positive quiet one. It costs less where `b` is the constant 1 or `c` the constant -0.
        FmaToOdd fma_to_odd(F32, F32, F32) -> F64;
        /// Narrows to a 16-bit float under a control word. A NaN keeps its sign and top bits, and is quieted.
        NarrowToF16 narrow_to_f16(F64, I32) -> I32;
        /// The same, to a 32-bit float.
        NarrowToF32 narrow_to_f32(F64, I32) -> F32;
        /// The sign of `a * b + c` in bit 63, over a 55-bit fraction that is rounded to odd and has a hidden leading
        /// one. A zero, an infinity or a NaN is given as `fma_to_odd` would give it.
        FmaFraction fma_fraction(F64, F64, F64) -> I64;
        /// The unbiased exponent that goes with `fma_fraction`, or 2^24 for a zero, an infinity or a NaN.
        FmaExponent fma_exponent(F64, F64, F64) -> I32;
        /// Rounds such a fraction and exponent under a control word. From exponent 2^23 up, it is the first operand.
        RoundToF64 round_to_f64(I64, I32, I32) -> F64;
    }
    Wave {
        /// One bit from each of lanes 0 to 31, whether the guest holds them active or not.
        BallotLow ballot_low(Bool) -> I32;
        /// The same for lanes 32 to 63. It is 0 in a narrower wave.
        BallotHigh ballot_high(Bool) -> I32;
        /// This lane's bit of a mask, given as its low and high words. A 32-lane wave ignores the high word.
        LaneBit lane_bit(I32, I32) -> Bool;
        /// Whether the operand holds in any lane, active or not.
        AnyLane any_lane(Bool) -> Bool;
        /// The first operand as it is in the lane that the second names, modulo the wave size, active or not.
        Shuffle shuffle(I32, I32) -> I32;
    }
}
