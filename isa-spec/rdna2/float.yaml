# Float rules that operands need.
functions: |
  fn input_modifiers<T>(x: T, neg: bool, abs: bool) -> T {
      let sign = (1 as T::Bits) << (T::BITS - 1);
      let x = if !abs { x } else if T == f16 { T::from_bits(x.to_bits() & !sign) } else { fabs(x) };
      if !neg { x } else if T == f16 { T::from_bits(x.to_bits() ^ sign) } else { fneg(x) }
  }

  fn output_modifiers<T>(x: T, omod: u32, clamp: bool) -> T {
      refuse("omod and clamp have no meaning yet");
      x
  }

  fn widen_mix_source(x: f16) -> f32 {
      f16_to_f32(x)
  }
