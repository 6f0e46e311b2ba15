# Float arithmetic under an instruction's `rounding` and `denormals`. A directed rounding is exact in fast mode too,
# because compilers build division from it.
functions: |
  const ROUNDINGS: [&str; 4] = ["", ".RM", ".RP", ".RZ"];
  const DENORMALS: [&str; 3] = ["", ".FTZ", ".FMZ"];

  fn direction() -> u32 {
      [TO_NEAREST, DOWNWARD, UPWARD, TOWARD_ZERO][rounding]
  }

  fn is_exact() -> bool {
      strict_floats() || rounding != 0
  }

  /// Whether sums and products are the host's. Those of f32 and f64 may round toward zero too.
  fn host_computes<T>() -> bool {
      !is_exact() || T != f16 && rounding == 3 && !strict_floats() && !fast_floats()
  }

  fn control() -> u32 {
      direction() | if denormals != 0 { FLUSH_RESULT } else { 0 }
  }

  fn operand<T>(value: T) -> T {
      if denormals != 0 && (rounding != 0 || !fast_floats()) { flush(value) } else { value }
  }

  fn signed_as<T>(value: T, neg: bool, abs: bool) -> T {
      if T == f32 && denormals != 0 && !strict_floats() {
          let value = if abs { fabs(value) } else { value };
          if neg { fneg(value) } else { value }
      } else {
          unflushed_sign(value, neg, abs)
      }
  }

  fn unflushed_sign<T>(value: T, neg: bool, abs: bool) -> T {
      let value = if abs { float_abs(value) } else { value };
      if neg { -value } else { value }
  }

  /// The one NaN that f16 and f32 arithmetic gives.
  const fn canonical_nan<T>() -> T {
      T::from_bits(!sign_mask::<T>())
  }

  fn canonical<T>(value: T) -> T {
      if strict_floats() && not_a_number(value) { canonical_nan::<T>() } else { value }
  }

  /// An f64 operation passes on a NaN operand instead, quieted.
  fn double_nan(a: f64, b: f64, c: f64) -> f64 {
      quieted(if not_a_number(b) { b } else if not_a_number(c) { c } else if not_a_number(a) { a } else {
          f64::from_bits(sign_mask::<f64>() | infinity::<f64>())
      })
  }

  /// `.SAT` clamps to [+0, 1], and makes +0 of a NaN.
  fn finished<T>(value: T) -> T {
      if !sat {
          value
      } else if T == f32 && denormals != 0 && !strict_floats() {
          host_extreme(false, host_extreme(true, value, zero::<T>(), FLUSH_RESULT), power_of_two::<T>(0), FLUSH_RESULT)
      } else if value.to_bits() <= infinity::<T>() {
          T::from_bits(min(value.to_bits(), power_of_two::<T>(0).to_bits()))
      } else {
          zero::<T>()
      }
  }

  /// `(a * b + c) * 2^scale`, rounded once.
  fn exactly<T>(a: T, b: T, c: T, scale: i32) -> T {
      let result = exact_fma(operand(a), operand(b), operand(c), direction() == DOWNWARD, scale, control());
      if T != f64 { canonical(result) } else if not_a_number(result) { double_nan(a, b, c) } else { result }
  }

  fn sum<T>(a: T, b: T) -> T {
      if !host_computes::<T>() {
          exactly(a, power_of_two::<T>(0), b, 0)
      } else if T == f16 {
          half_result(fadd(half_operand(a, control()), half_operand(b, control())), control())
      } else {
          host_sum(a, b, control())
      }
  }

  /// With `.FMZ`, a zero makes +0 of any other factor.
  fn factors<T>(a: T, b: T) -> (T, T) {
      if denormals == 2 && is_tiny(a) | is_tiny(b) { (zero::<T>(), zero::<T>()) } else { (a, b) }
  }

  /// Beside a constant that is a plain number, `.FMZ` only makes a zero factor's product +0, as adding +0 does.
  fn product<T>(a: T, b: T, scale: i32) -> T {
      if T == f32 && denormals == 2 && scale == 0 && !is_exact() && surely(!is_tiny(b) & (magnitude(b) < infinity::<T>())) {
          host_fma(a, b, zero::<T>(), FLUSH_RESULT)
      } else {
          any_product(a, b, scale)
      }
  }

  fn any_product<T>(a: T, b: T, scale: i32) -> T {
      let (a, b) = factors(a, b);
      if !host_computes::<T>() || scale != 0 && is_exact() {
          // Of the two zeros, the one that leaves a zero product as it is.
          exactly(a, b, if direction() == DOWNWARD { zero::<T>() } else { minus_zero::<T>() }, scale)
      } else if T == f16 {
          half_result(fmul(half_operand(a, control()), half_operand(b, control())), control())
      } else if scale == 0 {
          host_product(a, b, control())
      } else if fast_floats() {
          fmul(fmul(a, b), power_of_two::<T>(scale))
      } else {
          // The scale goes to the factor that has room for it. If neither has, the product is out of range anyway.
          let (first, second) = if flt(fabs(a), fabs(b)) == (scale > 0) { (a, b) } else { (b, a) };
          ieee_mul(ieee_mul(first, power_of_two::<T>(scale), control()), second, control())
      }
  }

  fn fused<T>(a: T, b: T, c: T) -> T {
      let (a, b) = factors(a, b);
      if !host_computes::<T>() {
          exactly(a, b, c, 0)
      } else if T == f16 {
          let [a, b, c] = [half_operand(a, control()), half_operand(b, control()), half_operand(c, control())];
          half_result(half_fma(a, b, c), control())
      } else {
          host_fma(a, b, c, control())
      }
  }

  /// An integer that orders numbers as floats are ordered, with the zeros equal.
  fn rank<T>(value: T) -> T::Signed {
      let size = magnitude(operand(value)) as T::Signed;
      if sign_of(value) != 0 { -size } else { size }
  }

  fn float_eq<T>(a: T, b: T) -> bool {
      if strict_floats() {
          !unordered(a, b) & (rank(a) == rank(b))
      } else {
          host_compare(HostRelation::Equal, a, b, control())
      }
  }

  fn float_lt<T>(a: T, b: T) -> bool {
      if strict_floats() {
          !unordered(a, b) & (rank(a) < rank(b))
      } else {
          host_compare(HostRelation::Less, a, b, control())
      }
  }

  fn float_le<T>(a: T, b: T) -> bool {
      if strict_floats() {
          !unordered(a, b) & (rank(a) <= rank(b))
      } else {
          host_compare(HostRelation::LessOrEqual, a, b, control())
      }
  }

  /// A NaN loses to a number, and -0 is below +0.
  fn extreme<T>(lesser: bool, a: T, b: T) -> T {
      if strict_floats() {
          let (a, b) = (operand(a), operand(b));
          // Two negative floats are ordered against their bits.
          let (left, right) = (a.to_bits() as T::Signed, b.to_bits() as T::Signed);
          let b_wins = ((right < left) == lesser) != (left & right < 0);
          let winner = if (b_wins & !not_a_number(b)) | not_a_number(a) { b } else { a };
          if T != f64 { canonical(winner) } else if not_a_number(winner) { quieted(winner) } else { winner }
      } else {
          host_extreme(!lesser, a, b, control())
      }
  }
