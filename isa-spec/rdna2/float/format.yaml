# The three float formats, and what MODE says about them. `T` is f16, f32 or f64 throughout this folder.
#
# Fast floats are the host's arithmetic, with f16 computed as f32. Strict floats use integer and exact primitives, and
# give the host only operations that are exact on normal numbers. Where a rule is called measured, the measurement is
# the AnyPS5 project's, on gfx1030 to gfx1036.
functions: |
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

  /// What an invalid operation gives. It is negative (measured).
  const fn invalid<T>() -> T {
      T::from_bits(sign_mask::<T>() | infinity::<T>() | quiet_bit::<T>())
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

  fn is_signalling<T>(x: T) -> bool {
      not_a_number(x) & (x.to_bits() & quiet_bit::<T>() == 0)
  }

  /// The index of the highest set bit of a number that is not 0.
  fn top_bit<B>(x: B) -> u32 {
      if B::BITS < 64 { find_msb(x) } else if high(x) != 0 { find_msb(high(x)) + 32 } else { find_msb(low(x)) }
  }

  /// Rounding directions, as MODE and the control word of an exact primitive number them.
  const TO_NEAREST: u32 = 0;
  const UPWARD: u32 = 1;
  const DOWNWARD: u32 = 2;
  const TOWARD_ZERO: u32 = 3;
  const FLUSH_RESULT: u32 = 4;

  fn ieee_mode() -> bool {
      bit(mode, 9)
  }

  /// f16 and f64 share their fields of MODE.
  fn direction<T>() -> u32 {
      bits(mode, if T == f32 { 0 } else { 2 }, 2)
  }

  fn keeps_denormal_results<T>() -> bool {
      bit(mode, if T == f32 { 5 } else { 7 })
  }

  fn flush_control<T>() -> u32 {
      if keeps_denormal_results::<T>() { 0 } else { FLUSH_RESULT }
  }

  fn rounding_control<T>() -> u32 {
      direction::<T>() | flush_control::<T>()
  }

  fn flush<T>(x: T) -> T {
      if is_tiny(x) { T::from_bits(sign_of(x)) } else { x }
  }

  /// An operand as MODE has it read.
  fn float_input<T>(x: T) -> T {
      if !strict_floats() { x } else if bit(mode, if T == f32 { 4 } else { 6 }) { x } else { flush(x) }
  }

  /// The same, with a number that no host flushes in the place of a denormal.
  fn normal_input<T>(x: T) -> T {
      let x = float_input(x);
      if strict_floats() && is_tiny(x) && magnitude(x) != 0 { T::from_bits(x.to_bits() | smallest_normal::<T>()) } else { x }
  }

  fn quieted<T>(x: T) -> T {
      T::from_bits(x.to_bits() | quiet_bit::<T>())
  }

  /// A NaN operand as a result. It is quieted only in IEEE mode (measured).
  fn passed_nan<T>(x: T) -> T {
      if ieee_mode() { quieted(x) } else { x }
  }

  /// `result`, or the operand `x` if that is a NaN.
  fn unless_nan<T>(x: T, result: T) -> T {
      if strict_floats() && not_a_number(x) { passed_nan(x) } else { result }
  }

  /// The same bits for a NaN, and no flush.
  fn half_to_single(x: f16) -> f32 {
      if strict_floats() { widen_f16(x) } else { f16_to_f32(x) }
  }

  /// An f16 or f32 operand as an f32.
  fn single_input<T>(x: T) -> f32 {
      if T == f16 { half_to_single(float_input(x)) } else { float_input(x) }
  }

  /// With FP16_OVFL, an infinity from finite operands becomes the largest number (measured).
  fn limit_overflow(x: f16, finite_operands: bool) -> f16 {
      if bit(mode, 23) && finite_operands && is_infinite(x) { f16::from_bits(x.to_bits() - 1) } else { x }
  }

  /// Rounds a double, which may itself be rounded to odd, to f16 or f32.
  fn narrow<T>(x: f64, control: u32) -> T {
      if T == f16 { limit_overflow(resize::<f16>(narrow_to_f16(x, control)), is_finite(x)) } else { narrow_to_f32(x, control) }
  }

  fn single_to_half(x: f32) -> f16 {
      if strict_floats() {
          narrow::<f16>(widen_f32(x), rounding_control::<f16>())
      } else {
          limit_overflow(resize::<f16>(f32_to_f16(x)), is_finite(x))
      }
  }
