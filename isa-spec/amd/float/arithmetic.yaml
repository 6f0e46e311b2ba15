# Float arithmetic, comparison and modifiers. The `float_` functions give the operators their meaning.
values:
  # An instruction sets it where it sees or passes on a source's bits, which a host's modifier could flush or quiet.
  moves_bits: false
  # A minimum or a maximum sets it, since in IEEE mode it must see that a NaN is signalling.
  sees_signalling: false

functions: |
  fn float_add<T>(a: T, b: T) -> T {
      if !host_computes::<T>() {
          exact_sum(float_input(a), power_of_two::<T>(0), float_input(b), 0)
      } else if T == f16 {
          if in_host_halves::<T>(false) {
              resize::<f16>(pair_add(a.to_bits() as u32, b.to_bits() as u32))
          } else {
              single_to_half(fadd(single_input(a), single_input(b)))
          }
      } else {
          host_sum(a, b, host_control::<T>())
      }
  }

  /// It negates `b` even if that is a NaN (measured).
  fn float_sub<T>(a: T, b: T) -> T {
      if T == f16 {
          a + -b
      } else if fast_floats() {
          fsub(a, b)
      } else if host_computes::<T>() {
          ieee_sub(a, b, host_control::<T>())
      } else {
          a + -b
      }
  }

  fn float_mul<T>(a: T, b: T) -> T {
      if !host_computes::<T>() {
          exact_product(float_input(a), float_input(b), rounding_control::<T>())
      } else if T == f16 {
          if in_host_halves::<T>(false) {
              resize::<f16>(pair_mul(a.to_bits() as u32, b.to_bits() as u32))
          } else {
              single_to_half(fmul(single_input(a), single_input(b)))
          }
      } else {
          host_product(a, b, host_control::<T>())
      }
  }

  fn fused<T>(a: T, b: T, c: T) -> T {
      if !host_computes::<T>() {
          exact_sum(float_input(a), float_input(b), float_input(c), 0)
      } else if T == f16 {
          if in_host_halves::<T>(true) {
              resize::<f16>(pair_fma(a.to_bits() as u32, b.to_bits() as u32, c.to_bits() as u32))
          } else {
              single_to_half(half_fma(single_input(a), single_input(b), single_input(c)))
          }
      } else {
          host_fma(a, b, c, host_control::<T>())
      }
  }

  /// The multiply-add that rounds twice and flushes as if MODE did (measured on gfx1010).
  fn unfused(a: f32, b: f32, c: f32) -> f32 {
      if host_computes::<f32>() {
          let control = host_control::<f32>() | FLUSH_RESULT;
          host_sum(host_product(a, b, control), c, control)
      } else {
          flush(exact_product(flush(a), flush(b), direction::<f32>() | FLUSH_RESULT) + flush(c))
      }
  }

  /// From operands that are already flushed.
  fn exact_product<T>(a: T, b: T, control: u32) -> T {
      let product = exact_fma(a, b, minus_zero::<T>(), false, 0, control);
      if strict_floats() && not_a_number(product) { first_nan(a, b, zero::<T>()) } else { product }
  }

  /// The factors of a legacy product, in which a zero makes +0 of anything, a NaN too (measured).
  fn legacy_factors(a: f32, b: f32) -> (f32, f32) {
      if has_zero_factor(a, b) { (0.0, 0.0) } else { (a, b) }
  }

  /// To a multiply-add, a denormal factor is a zero in every mode (measured on gfx1010).
  fn unfused_legacy_factors(a: f32, b: f32) -> (f32, f32) {
      if host_may_flush::<f32>() { legacy_factors(a, b) } else if is_tiny(a) | is_tiny(b) { (0.0, 0.0) } else { (a, b) }
  }

  fn has_zero_factor(a: f32, b: f32) -> bool {
      is_zero(a) | is_zero(b)
  }

  fn legacy_product(a: f32, b: f32) -> f32 {
      if has_zero_factor(a, b) { 0.0 } else { a * b }
  }

  /// `(a * b + c) * 2^scale`, rounded once under MODE, from operands that are already flushed.
  fn exact_sum<T>(a: T, b: T, c: T, scale: i32) -> T {
      let sum = exact_fma(a, b, c, direction::<T>() == DOWNWARD, scale, rounding_control::<T>());
      if strict_floats() && not_a_number(sum) { first_nan(a, b, c) } else { sum }
  }

  /// The NaN that `a * b + c` gives: its first NaN operand, but `inf * 0` wins over a NaN addend (measured).
  fn first_nan<T>(a: T, b: T, c: T) -> T {
      let (lesser, greater) = (min(magnitude(a), magnitude(b)), max(magnitude(a), magnitude(b)));
      let invalid_product = (lesser == 0) & (greater == infinity::<T>());
      let last = if not_a_number(c) & !invalid_product { c } else { invalid::<T>() };
      passed_nan(if not_a_number(a) { a } else if not_a_number(b) { b } else { last })
  }

  /// `x * 2^n`, rounded under MODE, from an operand that is already flushed. A NaN's bits are left to the caller.
  fn scaled<T>(x: T, n: i32) -> T {
      let reach = 3 * bias::<T>();
      let n = max(min(n, reach), -reach);
      if !host_rounds::<T>() || T == f64 {
          exactly_scaled(x, n)
      } else if T == f16 {
          single_to_half(fmul(f16_to_f32(x), power_of_two::<f32>(n)))
      } else if T == f32 {
          let field = exponent_field(x) + n;
          let size = if field > 0 { min(magnitude(x) + (n << 23) as u32, infinity::<f32>()) } else { 0 };
          let size = if field > 255 { infinity::<f32>() } else { size };
          let normal = if is_finite(x) & !is_tiny(x) { f32::from_bits(sign_of(x) | size) } else { x };
          if host_may_flush::<f32>() {
              normal
          } else {
              unless_rare(normal, (is_tiny(x) | (field <= 0)) & (magnitude(x) != 0), exactly_scaled(x, n))
          }
      } else {
          x
      }
  }

  fn exactly_scaled<T>(x: T, n: i32) -> T {
      exact_fma(x, power_of_two::<T>(0), minus_zero::<T>(), false, n, rounding_control::<T>())
  }

  /// A mantissa in [0.5, 1) and an exponent. A zero, an infinity or a NaN is itself, with exponent 0.
  fn split_exponent<T>(x: T) -> (T, i32) {
      let shift = if is_tiny(x) { fraction_bits::<T>() - top_bit(magnitude(x)) } else { 0 };
      let fraction = x.to_bits() << shift & smallest_normal::<T>() - 1;
      let mantissa = T::from_bits(sign_of(x) | power_of_two::<T>(-1).to_bits() | fraction);
      let exponent = max(exponent_field(x), 1) - shift as i32 - (bias::<T>() - 1);
      if is_finite(x) & (magnitude(x) != 0) { (mantissa, exponent) } else { (x, 0) }
  }

  fn round_to_integer<T>(x: T, toward: u32) -> T {
      let operand = normal_input(x);
      let rounded = if T == f16 {
          resize::<f16>(pack_f16(host_round(f16_to_f32(operand), toward)))
      } else {
          host_round(operand, toward)
      };
      if strict_floats() { unless_nan(x, T::from_bits(rounded.to_bits() | sign_of(x))) } else { rounded }
  }

  /// An integer that orders numbers as floats are ordered, with the zeros equal.
  fn rank<T>(x: T) -> T::Signed {
      let size = magnitude(float_input(x)) as T::Signed;
      if sign_of(x) != 0 { -size } else { size }
  }

  fn is_zero<T>(x: T) -> bool {
      if host_may_flush::<T>() { x == zero::<T>() } else { magnitude(float_input(x)) == 0 }
  }

  fn float_eq<T>(a: T, b: T) -> bool {
      if host_reads::<T>() {
          host_compare(HostRelation::Equal, a, b, host_control::<T>())
      } else {
          !unordered(a, b) & (rank(a) == rank(b))
      }
  }

  fn float_lt<T>(a: T, b: T) -> bool {
      if host_reads::<T>() {
          host_compare(HostRelation::Less, a, b, host_control::<T>())
      } else {
          !unordered(a, b) & (rank(a) < rank(b))
      }
  }

  fn float_le<T>(a: T, b: T) -> bool {
      if host_reads::<T>() {
          host_compare(HostRelation::LessOrEqual, a, b, host_control::<T>())
      } else {
          !unordered(a, b) & (rank(a) <= rank(b))
      }
  }

  /// The greater or the lesser of two integers or floats. A NaN loses to a number, and -0 is below +0. In IEEE mode a
  /// signalling NaN wins, the first one first (all measured).
  const fn extreme<T>(greater: bool, a: T, b: T) -> T {
      if T::FLOAT { float_extreme(greater, a, b) } else if greater { max(a, b) } else { min(a, b) }
  }

  fn float_extreme<T>(greater: bool, a: T, b: T) -> T {
      if T == f16 {
          if host_reads::<T>() && !sees_signalling_nans() { half_extreme(greater, a, b) } else { exact_extreme(greater, a, b) }
      } else if host_reads::<T>() {
          let signals = sees_signalling_nans()
              && (may_be_signalling(a) && is_signalling(a)) | (may_be_signalling(b) && is_signalling(b));
          if signals { invalid::<T>() } else { host_extreme(greater, a, b, host_control::<T>()) }
      } else {
          exact_extreme(greater, a, b)
      }
  }

  fn sees_signalling_nans() -> bool {
      !fast_floats() && bit(known_mode, 9)
  }

  fn half_extreme(greater: bool, a: f16, b: f16) -> f16 {
      if in_host_halves::<f16>(true) {
          resize::<f16>(pair_extreme(greater, a.to_bits() as u32, b.to_bits() as u32))
      } else {
          let (a, b) = (half_operand(a, host_control::<f16>()), half_operand(b, host_control::<f16>()));
          resize::<f16>(pack_f16(if greater { fmax(a, b) } else { fmin(a, b) }))
      }
  }

  const fn pair_extreme(greater: bool, a: u32, b: u32) -> u32 {
      if greater { pair_max(a, b) } else { pair_min(a, b) }
  }

  fn exact_extreme<T>(greater: bool, a: T, b: T) -> T {
      let (a, b) = (float_input(a), float_input(b));
      let (x, y) = (a.to_bits() as T::Signed, b.to_bits() as T::Signed);
      // Two negative floats are ordered against their bits.
      let b_wins = (if greater { x < y } else { y < x }) != (x & y < 0);
      if !fast_floats() && ieee_mode() && (is_signalling(a) | is_signalling(b)) {
          quieted(if is_signalling(a) { a } else { b })
      } else if (b_wins | not_a_number(a)) & !not_a_number(b) {
          b
      } else {
          a
      }
  }

  /// With a NaN among them, it is their minimum (measured).
  fn median<T>(a: T, b: T, c: T) -> T {
      if T::FLOAT && is_bound(a) && is_bound(b) {
          between(c, a, b)
      } else if T::FLOAT && is_bound(b) && is_bound(c) {
          between(a, b, c)
      } else {
          let (lesser, greater) = (extreme(false, a, b), extreme(true, a, b));
          let any_nan = if T::FLOAT { unordered(a, b) | not_a_number(c) } else { false };
          let capped = extreme(false, if any_nan { lesser } else { greater }, c);
          if any_nan { capped } else { extreme(true, lesser, capped) }
      }
  }

  /// Whether a float is surely a number, where every NaN loses to one.
  const fn is_bound<T>(x: T) -> bool {
      if T::FLOAT { surely(magnitude(x) <= infinity::<T>() && !sees_signalling_nans()) } else { false }
  }

  fn between<T>(x: T, a: T, b: T) -> T {
      extreme(false, extreme(true, x, extreme(false, a, b)), extreme(true, a, b))
  }

  fn input_modifiers<T>(x: T, neg: bool, abs: bool) -> T {
      if !neg && !abs {
          x
      } else if T == f16 || moves_bits {
          negated_if(neg, if abs { T::from_bits(magnitude(x)) } else { x })
      } else if sees_signalling && sees_signalling_nans() {
          negated_if(neg, if abs { T::from_bits(magnitude(x)) } else { x })
      } else if host_may_flush::<T>() {
          let x = if abs { fabs(x) } else { x };
          if neg { fneg(x) } else { x }
      } else {
          let x = if abs { float_abs(x) } else { x };
          if neg { -x } else { x }
      }
  }

  /// omod acts only outside IEEE mode, and only where denormal results are flushed (measured).
  fn output_modifiers<T>(x: T, omod: u32, clamp: bool) -> T {
      let x = if omod != 0 && !ieee_mode() && !keeps_denormal_results::<T>() { apply_omod(x, omod) } else { x };
      if clamp { clamp_to_unit(x) } else { x }
  }

  /// It makes +0 of -0, but a negative number that `div:2` flushes is -0 (measured).
  fn apply_omod<T>(x: T, omod: u32) -> T {
      let n: i32 = if omod == 3 { -1 } else { omod as i32 };
      if T == f32 && host_rounds::<T>() && host_may_flush::<T>() {
          fused(x, power_of_two::<T>(n), zero::<T>())
      } else {
          let product = if !strict_floats() { x * power_of_two::<T>(n) } else if is_finite(x) { scaled(x, n) } else { x };
          if is_tiny(x) { zero::<T>() } else if omod == 3 { flush(product) } else { product }
      }
  }

  /// A NaN becomes +0 with DX10_CLAMP, and otherwise passes.
  fn clamp_to_unit<T>(x: T) -> T {
      let one = power_of_two::<T>(0);
      // Only +0 and the positive numbers lie at or below the bits of infinity.
      let clamped = if T == f32 && !moves_bits && host_may_flush::<T>() {
          host_extreme(false, host_extreme(true, x, zero::<T>(), FLUSH_RESULT), one, FLUSH_RESULT)
      } else if !moves_bits && in_host_halves::<T>(true) && !sees_signalling_nans() {
          extreme(false, extreme(true, x, zero::<T>()), one)
      } else if x.to_bits() <= infinity::<T>() {
          T::from_bits(min(x.to_bits(), one.to_bits()))
      } else {
          zero::<T>()
      };
      if !bit(mode, 8) && not_a_number(x) { x } else { clamped }
  }

  fn widen_mix_source(x: f16) -> f32 {
      single_input(x)
  }
