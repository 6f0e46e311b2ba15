# The three float formats, and what MODE says about them. `T` is f16, f32 or f64 throughout this folder.
#
# Fast floats are the host's arithmetic, with f16 computed as f32. Strict floats use integer and exact primitives, and
# give the host only operations that are exact on normal numbers. Where a rule is called measured, the measurement is
# the AnyPS5 project's, on gfx1030 to gfx1036.
functions: |
  /// What an invalid operation gives. It is negative (measured).
  const fn invalid<T>() -> T {
      T::from_bits(sign_mask::<T>() | infinity::<T>() | quiet_bit::<T>())
  }

  fn is_signalling<T>(x: T) -> bool {
      not_a_number(x) & (x.to_bits() & quiet_bit::<T>() == 0)
  }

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

  /// An operand as MODE has it read.
  fn float_input<T>(x: T) -> T {
      if !strict_floats() { x } else if bit(mode, if T == f32 { 4 } else { 6 }) { x } else { flush(x) }
  }

  /// The same, with a number that no host flushes in the place of a denormal.
  fn normal_input<T>(x: T) -> T {
      let x = float_input(x);
      if strict_floats() && is_tiny(x) && magnitude(x) != 0 {
          T::from_bits(x.to_bits() | smallest_normal::<T>())
      } else {
          x
      }
  }

  /// A NaN operand as a result. It is quieted only in IEEE mode (measured).
  fn passed_nan<T>(x: T) -> T {
      if ieee_mode() { quieted(x) } else { x }
  }

  /// `result`, or the operand `x` if that is a NaN.
  fn unless_nan<T>(x: T, result: T) -> T {
      if strict_floats() && not_a_number(x) { passed_nan(x) } else { result }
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
      if T == f16 {
          limit_overflow(resize::<f16>(narrow_to_f16(x, control)), is_finite(x))
      } else {
          narrow_to_f32(x, control)
      }
  }

  fn single_to_half(x: f32) -> f16 {
      if strict_floats() {
          narrow::<f16>(widen_f32(x), rounding_control::<f16>())
      } else {
          limit_overflow(resize::<f16>(f32_to_f16(x)), is_finite(x))
      }
  }
