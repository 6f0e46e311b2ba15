# Takes IEEE floats apart and rounds them. Every spec starts with this folder, so it holds no rule of any one machine.
functions: |
  /// Rounding directions, as the control word of an exact primitive numbers them.
  const TO_NEAREST: u32 = 0;
  const UPWARD: u32 = 1;
  const DOWNWARD: u32 = 2;
  const TOWARD_ZERO: u32 = 3;
  const FLUSH_RESULT: u32 = 4;

  const fn fraction_bits<T>() -> u32 {
      match T { f16 => 10, f32 => 23, _ => 52 }
  }

  const fn bias<T>() -> i32 {
      match T { f16 => 15, f32 => 127, _ => 1023 }
  }

  const fn sign_mask<T>() -> T::Bits {
      (1 as T::Bits) << (T::BITS - 1)
  }

  const fn smallest_normal<T>() -> T::Bits {
      (1 as T::Bits) << fraction_bits::<T>()
  }

  const fn quiet_bit<T>() -> T::Bits {
      smallest_normal::<T>() >> 1
  }

  const fn infinity<T>() -> T::Bits {
      sign_mask::<T>() - smallest_normal::<T>()
  }

  /// `2^n`, for an `n` in the normal range.
  const fn power_of_two<T>(n: i32) -> T {
      T::from_bits(((n + bias::<T>()) as u32 as T::Bits) << fraction_bits::<T>())
  }

  const fn minus_zero<T>() -> T {
      T::from_bits(sign_mask::<T>())
  }

  fn magnitude<T>(x: T) -> T::Bits {
      x.to_bits() & !sign_mask::<T>()
  }

  fn sign_of<T>(x: T) -> T::Bits {
      x.to_bits() & sign_mask::<T>()
  }

  fn exponent_field<T>(x: T) -> i32 {
      (magnitude(x) >> fraction_bits::<T>()) as i32
  }

  fn is_finite<T>(x: T) -> bool {
      magnitude(x) < infinity::<T>()
  }

  fn is_infinite<T>(x: T) -> bool {
      magnitude(x) == infinity::<T>()
  }

  /// Whether it is a zero or a denormal.
  fn is_tiny<T>(x: T) -> bool {
      magnitude(x) < smallest_normal::<T>()
  }

  fn not_a_number<T>(x: T) -> bool {
      if T == f16 { magnitude(x) > infinity::<T>() } else if strict_floats() { magnitude(x) > infinity::<T>() } else { is_nan(x) }
  }

  fn unordered<T>(a: T, b: T) -> bool {
      not_a_number(a) | not_a_number(b)
  }

  /// The index of the highest set bit of a number that is not 0.
  fn top_bit<B>(x: B) -> u32 {
      if B::BITS < 64 { find_msb(x) } else if high(x) != 0 { find_msb(high(x)) + 32 } else { find_msb(low(x)) }
  }

  fn flush<T>(x: T) -> T {
      if is_tiny(x) { T::from_bits(sign_of(x)) } else { x }
  }

  fn quieted<T>(x: T) -> T {
      T::from_bits(x.to_bits() | quiet_bit::<T>())
  }

  fn negated_if<T>(negate: bool, x: T) -> T {
      if negate { T::from_bits(x.to_bits() ^ sign_mask::<T>()) } else { x }
  }

  #[replaceable]
  fn float_neg<T>(x: T) -> T {
      let flipped = T::from_bits(x.to_bits() ^ sign_mask::<T>());
      if T == f16 { flipped } else if strict_floats() { flipped } else if fast_floats() { fneg(x) } else { ieee_neg(x) }
  }

  fn float_abs<T>(x: T) -> T {
      let size = T::from_bits(magnitude(x));
      if T == f16 { size } else if strict_floats() { size } else if fast_floats() { fabs(x) } else { ieee_abs(x) }
  }

  fn is_denormal<T>(x: T) -> bool {
      magnitude(x) - 1 < smallest_normal::<T>() - 1
  }

  /// `usual`, or `exact` where `rare` holds. Only there is it computed.
  const fn unless_rare<T>(usual: T, rare: bool, exact: T) -> T {
      T::from_bits(rarely(usual.to_bits(), exact.to_bits(), rare))
  }

  /// The host's arithmetic on f32 or f64, under a control word that is known at decode time and rounds to nearest or
  /// toward zero. Fast floats ignore the word.
  const fn host_sum<T>(a: T, b: T, control: u32) -> T {
      if fast_floats() { fadd(a, b) } else { ieee_add(a, b, control) }
  }

  const fn host_product<T>(a: T, b: T, control: u32) -> T {
      if fast_floats() { fmul(a, b) } else { ieee_mul(a, b, control) }
  }

  fn host_fma<T>(a: T, b: T, c: T, control: u32) -> T {
      if fast_floats() {
          fma(a, b, c)
      } else if control == FLUSH_RESULT {
          ieee_fma_ftz(a, b, c)
      } else if control == TO_NEAREST {
          ieee_fma(a, b, c)
      } else if control == TOWARD_ZERO {
          ieee_fma_rtz(a, b, c)
      } else {
          ieee_fma_rtz_ftz(a, b, c)
      }
  }

  fn host_extreme<T>(greater: bool, a: T, b: T, control: u32) -> T {
      if fast_floats() {
          if greater { fmax(a, b) } else { fmin(a, b) }
      } else if greater {
          ieee_max(a, b, control)
      } else {
          ieee_min(a, b, control)
      }
  }

  enum HostRelation { Equal, Less, LessOrEqual }

  /// It takes f16 too.
  fn host_compare<T>(relation: HostRelation, a: T, b: T, control: u32) -> bool {
      if T == f16 {
          plain_compare(relation, half_operand(a, control), half_operand(b, control))
      } else if fast_floats() {
          plain_compare(relation, a, b)
      } else {
          match relation {
              HostRelation::Equal => ieee_eq(a, b, control),
              HostRelation::Less => ieee_lt(a, b, control),
              _ => ieee_le(a, b, control),
          }
      }
  }

  const fn plain_compare<T>(relation: HostRelation, a: T, b: T) -> bool {
      match relation { HostRelation::Equal => feq(a, b), HostRelation::Less => flt(a, b), _ => fle(a, b) }
  }

  /// Whether the host's own f16 serves a control word. `fuses` asks for its fma, minimum and maximum too.
  fn has_host_halves(control: u32, fuses: bool) -> bool {
      !strict_floats() && (control == TO_NEAREST || fast_floats()) && if fuses { host_fuses_halves() } else { host_halves() }
  }

  /// Otherwise f16 is computed in f32, where no sum or product of two is denormal, and rounding either twice does no harm.
  fn half_operand(x: f16, control: u32) -> f32 {
      f16_to_f32(if control & FLUSH_RESULT != 0 && !fast_floats() { flush(x) } else { x })
  }

  /// Rounds to nearest. A flush takes what would not round up to 2^-14 with eleven bits.
  fn half_result(x: f32, control: u32) -> f16 {
      let flushes = control & FLUSH_RESULT != 0 && !fast_floats() && magnitude(x) < 0x387f_f000;
      resize::<f16>(f32_to_f16(if flushes { f32::from_bits(sign_of(x)) } else { x }))
  }

  /// Knuth's: a sum, and what its rounding lost.
  const fn two_sum(a: f32, b: f32) -> (f32, f32) {
      let sum = fadd(a, b);
      let part = fsub(sum, a);
      (sum, fadd(fsub(a, fsub(sum, part)), fsub(b, part)))
  }

  /// `a * b + c` of widened halves, rounded to odd. The product is exact.
  fn half_fma(a: f32, b: f32, c: f32) -> f32 {
      if fast_floats() {
          fma(a, b, c)
      } else {
          let (sum, lost) = two_sum(fmul(a, b), c);
          let odd = sum.to_bits() - ((sum.to_bits() ^ lost.to_bits()) >> 31) | 1;
          if flt(0.0, fabs(lost)) { f32::from_bits(odd) } else { sum }
      }
  }

  /// Rounds to nearest.
  fn double_to_single(x: f64, control: u32) -> f32 {
      if fast_floats() {
          f64_to_f32(x)
      } else {
          let underflows = magnitude(x) - 1 < power_of_two::<f64>(-126).to_bits() - 1;
          unless_rare(f64_to_f32(x), underflows, narrow_to_f32(x, control))
      }
  }

  fn single_to_double(x: f32) -> f64 {
      if fast_floats() { f32_to_f64(x) } else { unless_rare(f32_to_f64(x), is_denormal(x), widen_f32(x)) }
  }

  /// The same bits for a NaN, and no flush.
  fn half_to_single(x: f16) -> f32 {
      if strict_floats() { widen_f16(x) } else { f16_to_f32(x) }
  }

  /// Terms that cancel give -0 if `mirrored`, as rounding down wants. A NaN's bits are left to the caller.
  fn exact_fma<T>(a: T, b: T, c: T, mirrored: bool, scale: i32, control: u32) -> T {
      if T == f64 {
          let (a, c) = (negated_if(mirrored, a), negated_if(mirrored, c));
          let fraction = negated_if(mirrored, f64::from_bits(fma_fraction(a, b, c)));
          round_to_f64(fraction.to_bits(), fma_exponent(a, b, c) as i32 + scale, control)
      } else {
          let [a, b, c] = if T == f16 { [widen_f16(a), widen_f16(b), widen_f16(c)] } else { [a, b, c] };
          let sum = sum_to_odd(a, b, c, mirrored);
          let scales = scale != 0 && is_finite(sum) && !is_tiny(sum);
          narrow::<T>(if scales { f64::from_bits(sum.to_bits() + pack(0, scale << 20)) } else { sum }, control)
      }
  }

  fn sum_to_odd(a: f32, b: f32, c: f32, mirrored: bool) -> f64 {
      negated_if(mirrored, fma_to_odd(negated_if(mirrored, a), b, negated_if(mirrored, c)))
  }

  /// Rounds a double, which may itself be rounded to odd, to f16 or f32.
  #[replaceable]
  fn narrow<T>(x: f64, control: u32) -> T {
      if T == f16 { resize::<f16>(narrow_to_f16(x, control)) } else { narrow_to_f32(x, control) }
  }

  fn host_round<T>(x: T, toward: u32) -> T {
      if toward == TO_NEAREST {
          round_even(x)
      } else if toward == UPWARD {
          ceil(x)
      } else if toward == DOWNWARD {
          floor(x)
      } else {
          trunc(x)
      }
  }

  /// The host's reciprocal, with a Newton step where a divisor's is too large: integer division that starts from a
  /// reciprocal recovers from a low one, but not from a high one. A step upward would overshoot on a host that splits
  /// `fma`.
  fn modest_reciprocal(x: f32) -> f32 {
      if !may_be_divisor(x) {
          fdiv(1.0, x)
      } else if tame_reciprocals() {
          let guess = fdiv(1.0, x);
          let excess = fma(x, guess, -1.0);
          if excess.to_bits() < power_of_two::<f32>(-1).to_bits() { fma(fneg(excess), guess, guess) } else { guess }
      } else {
          // A split `fma` would round a small excess away.
          rounded_reciprocal(x)
      }
  }

  /// The reciprocal rounded to nearest, from a host quotient that may be many last places off. Denormals count as zeros.
  fn rounded_reciprocal(x: f32) -> f32 {
      let divisor = (x.to_bits() & 0x7f_ffff | 0x80_0000) as i32;
      let guess = fdiv(power_of_two::<f32>(47), i32_to_f32(divisor));
      let quotient = float_to_i32(guess) as i32;
      // The products are close to 2^47, so their low words are their signed distances from it.
      let steps = fmul(i32_to_f32(quotient * divisor), fmul(guess, power_of_two::<f32>(-47)));
      let below = quotient - float_to_i32(ceil(steps)) as i32;
      let nearest = below + (-2 * below * divisor > divisor) as i32;
      let size = nearest + ((252 - exponent_field(x)) << 23);
      let size = if is_tiny(x) { infinity::<f32>() } else if size < 0x80_0000 { 0 } else { size as u32 };
      if not_a_number(x) { x } else { f32::from_bits(sign_of(x) | size) }
  }
