# The three float formats, and what MODE says about them. `T` is f16, f32 or f64 throughout this folder.
#
# Floats are the host's arithmetic where the translator knows MODE and a host can obey it, with f16 computed as f32.
# Otherwise, and for strict floats, they use integer and exact primitives, and give the host only operations that are
# exact on normal numbers. Where a rule is called measured, the measurement is the AnyPS5 project's, on gfx1030 to
# gfx1036.
values:
  # MODE at decode time. One that is not known counts as a mode that no host has.
  known_mode: constant_or(mode, 0x255)

functions: |
  /// What an invalid operation gives. It is negative (measured).
  const fn invalid<T>() -> T {
      T::from_bits(sign_mask::<T>() | infinity::<T>() | quiet_bit::<T>())
  }

  fn is_signalling<T>(x: T) -> bool {
      magnitude(x) - (infinity::<T>() + 1) < quiet_bit::<T>() - 1
  }

  fn ieee_mode() -> bool {
      bit(mode, 9)
  }

  /// A chip that only converts f16 rounds it as f32, and always keeps its denormals (CLRX's guide).
  const fn mode_for<T>(word: u32) -> u32 {
      if T == f16 && !has_halves() { (word & 3) << 2 | 0xc0 } else { word }
  }

  /// f16 and f64 share their fields of MODE.
  fn direction<T>() -> u32 {
      bits(mode_for::<T>(mode), if T == f32 { 0 } else { 2 }, 2)
  }

  fn keeps_denormal_results<T>() -> bool {
      bit(mode_for::<T>(mode), if T == f32 { 5 } else { 7 })
  }

  fn flush_control<T>() -> u32 {
      if keeps_denormal_results::<T>() { 0 } else { FLUSH_RESULT }
  }

  fn rounding_control<T>() -> u32 {
      direction::<T>() | flush_control::<T>()
  }

  /// Whether MODE keeps or flushes operands and results alike, as the host's primitives do.
  const fn host_reads<T>() -> bool {
      let denormals = bits(mode_for::<T>(known_mode), if T == f32 { 4 } else { 6 }, 2);
      fast_floats() || !strict_floats() && (denormals == 0 || denormals == 3)
  }

  /// The control word of those primitives.
  const fn host_control<T>() -> u32 {
      let flushes = !bit(mode_for::<T>(known_mode), if T == f32 { 4 } else { 6 });
      bits(mode_for::<T>(known_mode), if T == f32 { 0 } else { 2 }, 2) | if flushes { FLUSH_RESULT } else { 0 }
  }

  /// Whether MODE also rounds to nearest.
  const fn host_rounds<T>() -> bool {
      fast_floats() || host_reads::<T>() && host_control::<T>() & 3 == TO_NEAREST
  }

  /// Whether sums and products are the host's. Those of f32 and f64 may round toward zero too.
  fn host_computes<T>() -> bool {
      host_rounds::<T>() || T != f16 && host_reads::<T>() && host_control::<T>() & 3 == TOWARD_ZERO
  }

  /// Whether `T` is f16, and the host's own arithmetic on it obeys MODE.
  fn in_host_halves<T>(fuses: bool) -> bool {
      T == f16 && host_rounds::<f16>() && surely(!bit(mode, 23)) && has_host_halves(host_control::<f16>(), fuses)
  }

  /// Whether the host is free to flush any operand.
  fn host_may_flush<T>() -> bool {
      fast_floats() || host_reads::<T>() && host_control::<T>() & FLUSH_RESULT != 0
  }

  /// An operand as MODE has it read.
  fn float_input<T>(x: T) -> T {
      if fast_floats() { x } else if bit(mode_for::<T>(mode), if T == f32 { 4 } else { 6 }) { x } else { flush(x) }
  }

  /// The same for the host to round, with a number that no host flushes in the place of a denormal.
  fn normal_input<T>(x: T) -> T {
      if fast_floats() {
          x
      } else if T == f32 && host_may_flush::<T>() {
          ftz(x)
      } else if is_denormal(float_input(x)) {
          T::from_bits(x.to_bits() | smallest_normal::<T>())
      } else {
          float_input(x)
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
      if host_rounds::<f16>() {
          limit_overflow(half_result(x, host_control::<f16>()), is_finite(x))
      } else {
          narrow::<f16>(widen_f32(x), rounding_control::<f16>())
      }
  }
