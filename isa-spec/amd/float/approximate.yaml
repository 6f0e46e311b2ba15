# Reciprocals, roots, logarithms, powers and sines. The hardware's last bits are not reproduced.
instructions:
  V_{function}_{ty}:
    for:
      function, single, half, which:
        EXP: [0x25, 0x58, "Curve::Exp"]
        LOG: [0x27, 0x57, "Curve::Log"]
        RCP: [0x2a, 0x54, "Curve::Rcp"]
        RSQ: [0x2e, 0x56, "Curve::Rsq"]
        SQRT: [0x33, 0x55, "Curve::Sqrt"]
        SIN: [0x35, 0x60, "Curve::Sin"]
        COS: [0x36, 0x61, "Curve::Cos"]
      ty: [F32, F16]
    encoding: {VOP1: "if ty == F32 { single } else { half }"}
    generations: {Gcn: {only: {Ps4Pro: ty == F16}}}
    operands: "vdst: Out<ty>, src0: ty"
    does: |
      let x = if generation == Gcn && (function == SIN || function == COS) { within_turns(src0) } else { src0 };
      vdst = if ty == F32 { single_curve(which, x) } else { half_curve(which, x) };
    examples:
      - text: v_sin_f32_e32 v8, v0
        given: {src0: -0.0}
        gives: {vdst: -0.0}
      - text: v_log_f32_e32 v8, v0
        given: {src0: 1.0}
        gives: {vdst: 0.0}
      # FP16_OVFL limits it.
      - text: v_rcp_f16_e32 v8, v0
        floats: [fast, guest, strict]
        given: {mode: 0x8001c0, src0: 0x0000}
        gives: {vdst: 0x7bff}

  V_{function}_F64:
    for:
      function, code, which: {RCP: [0x2f, "Curve::Rcp"], RSQ: [0x31, "Curve::Rsq"], SQRT: [0x34, "Curve::Sqrt"]}
    encoding: {VOP1: code}
    operands: "vdst: Out<f64>, src0: f64"
    does: vdst = double_curve(which, src0);
    examples:
      # All are measured.
      - text: v_rcp_f64_e32 v[8:9], v[0:1]
        given: {src0: -0.0}
        gives: {vdst: 0xfff0_0000_0000_0000}
      - text: v_rsq_f64_e32 v[8:9], v[0:1]
        given: {src0: 0.0}
        gives: {vdst: 0x7ff0_0000_0000_0000}
      - text: v_sqrt_f64_e32 v[8:9], v[0:1]
        given: {src0: -0.0}
        gives: {vdst: -0.0}
      - text: v_sqrt_f64_e32 v[8:9], v[0:1]
        floats: strict
        given: {mode: 0x3f0, src0: 0x7ff0_0000_0000_0001}
        gives: {vdst: 0x7ff8_0000_0000_0001}

  # Compilers use this one for integer division.
  V_RCP_IFLAG_F32:
    encoding: {VOP1: 0x2b}
    operands: "vdst: Out<f32>, src0: f32"
    does: vdst = unless_nan(src0, rounded_reciprocal(src0));

functions: |
  enum Curve { Exp, Log, Rcp, Rsq, Sqrt, Sin, Cos }

  const TURN: f32 = 6.2831855;

  fn single_curve(curve: Curve, x: f32) -> f32 {
      if fast_floats() {
          host_curve(curve, x)
      } else if !strict_floats() && (curve != Curve::Sin || host_may_flush::<f32>()) {
          ftz(close_curve(curve, ftz(x)))
      } else if curve == Curve::Sin && magnitude(x) < power_of_two::<f32>(-20).to_bits() {
          // Only the sine has denormals (measured).
          x * TURN
      } else {
          unless_nan(x, careful_curve(curve, flush(x)))
      }
  }

  fn half_curve(curve: Curve, x: f16) -> f16 {
      // A host's sine may be off by more than a small f16's last place.
      let careful = strict_floats() || curve == Curve::Sin || curve == Curve::Cos;
      let wide = single_input(x);
      let result = single_to_half(if careful { careful_curve(curve, wide) } else { host_curve(curve, wide) });
      unless_nan(x, limit_overflow(result, is_finite(x)))
  }

  fn double_curve(curve: Curve, x: f64) -> f64 {
      if fast_floats() {
          host_root(curve, x)
      } else if strict_floats() {
          careful_root(curve, x)
      } else {
          let is_extreme = (exponent_field(x) - 2) as u32 > 2040;
          let is_invalid = curve != Curve::Rcp && sign_of(x) != 0;
          unless_rare(host_root(curve, x), is_extreme | is_invalid, careful_root(curve, x))
      }
  }

  /// The host sees only a number near 1, as it may flush denormals, and Mesa's own sequences lose signs and NaNs.
  /// A root takes an even exponent out.
  fn careful_root(curve: Curve, x: f64) -> f64 {
      let operand = float_input(x);
      let (mantissa, exponent) = split_exponent(operand);
      let odd = curve != Curve::Rcp && exponent & 1 != 0;
      let result = host_root(curve, if odd { fadd(mantissa, mantissa) } else { mantissa });
      let n = match curve { Curve::Rcp => -exponent, Curve::Rsq => -(exponent >> 1), _ => exponent >> 1 };
      // A zero and an infinity are each other's reciprocals.
      let swapped = f64::from_bits(operand.to_bits() ^ infinity::<f64>());
      let special = if curve == Curve::Sqrt || not_a_number(operand) { operand } else { swapped };
      let root = if is_finite(operand) & (magnitude(operand) != 0) { scaled(result, n) } else { special };
      unless_nan(x, if curve != Curve::Rcp && x < 0.0 { invalid::<f64>() } else { root })
  }

  fn host_root<T>(curve: Curve, x: T) -> T {
      match curve { Curve::Rcp => fdiv(power_of_two::<T>(0), x), Curve::Rsq => rsqrt(x), _ => sqrt(x) }
  }

  fn host_curve(curve: Curve, x: f32) -> f32 {
      match curve {
          Curve::Exp => exp2(x),
          Curve::Log => log2(x),
          Curve::Rcp => modest_reciprocal(x),
          Curve::Sin => sin(fmul(part_of_turn(x), TURN)),
          Curve::Cos => cos(fmul(part_of_turn(x), TURN)),
          _ => host_root(curve, x),
      }
  }

  /// The host's function where its error is relative. Near a zero of a sine or a logarithm it would have no bit right.
  fn close_curve(curve: Curve, x: f32) -> f32 {
      match curve {
          Curve::Sin | Curve::Cos => sine_or_cosine(curve, x),
          Curve::Log => log2_near_one(x),
          _ => host_curve(curve, x),
      }
  }

  /// Within a few last places on every host, for an `x` that is no denormal. Results are not denormal either.
  fn careful_curve(curve: Curve, x: f32) -> f32 {
      match curve {
          Curve::Exp => if flt(x, -126.0) { 0.0 } else { exp2(x) },
          Curve::Rcp => rounded_reciprocal(x),
          Curve::Sin | Curve::Cos => if is_finite(x) { sine_or_cosine(curve, x) } else { invalid::<f32>() },
          _ if flt(x, 0.0) => invalid::<f32>(),
          Curve::Log => if flt(0.5, x) & flt(x, 2.0) { logarithm_near_one(x) } else { log2(x) },
          _ => host_root(curve, x),
      }
  }

  /// Turns, reduced to [-0.5, 0.5]. It is exact.
  fn part_of_turn(x: f32) -> f32 {
      fsub(x, round_even(x))
  }

  /// A minimax series over a quarter of a turn, so the zeros are exact, as on hardware.
  fn sine_or_cosine(curve: Curve, x: f32) -> f32 {
      let u = if curve == Curve::Cos {
          fsub(0.25, fabs(part_of_turn(x)))
      } else {
          // Adding 0 leaves -0 its sign in the difference. The sine is symmetric about each quarter.
          let t = fsub(x, fadd(round_even(x), 0.0));
          fmax(fmin(t, fsub(0.5, t)), fsub(-0.5, t))
      };
      odd_series::<5>(u, [39.710957, -76.575, 81.602234, -41.34168, TURN])
  }

  /// Hosts promise only an absolute error here. The series is that of 2 atanh(t) / ln 2.
  fn logarithm_near_one(x: f32) -> f32 {
      let t = fdiv(fsub(x, 1.0), fadd(x, 1.0));
      odd_series::<7>(t, [0.2219531, 0.2623082, 0.3205989, 0.4121986, 0.577078, 0.9617967, 2.88539])
  }

  /// A polynomial in the odd powers of `x`, from the highest down.
  fn odd_series<const N: u32>(x: f32, coefficients: [f32; N]) -> f32 {
      let square = fmul(x, x);
      let mut sum = coefficients[0];
      for i in 1..N { sum = fma(sum, square, coefficients[i]); }
      fmul(sum, x)
  }
