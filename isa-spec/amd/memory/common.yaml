# What the vector memory instructions share.
functions: |
  /// An atomic under the wave's float mode. `b` is the second operand of the operations that have one.
  fn update<T>(at: Location, operation: AtomicOp, a: T, b: T) -> T {
      // On an atomic, `glc` only asks for the old value.
      let at = Location { coherent: false, ..at };
      let denormals = bits(mode, if T::BITS == 32 { 4 } else { 6 }, 2);
      match operation {
          AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax => atomic(at, operation, a, denormals as T),
          AtomicOp::FCompareExchange => {
              if bit(denormals, 0) {
                  atomic(at, operation, a, b)
              } else {
                  atomic(at, AtomicOp::FCompareExchangeFlushed, a, b)
              }
          }
          _ => atomic(at, operation, a, b),
      }
  }

  /// Extends a loaded byte or half to the register or half register that takes it.
  const fn extend_loaded<R, T>(value: T) -> R {
      if T::BITS < 32 { value as R } else { value }
  }

  /// Delivers what a load with the `lds` flag read, to one word of LDS for each lane.
  fn deliver_to_lds<R>(value: R) {
      if R::BITS == 32 {
          let place = (m0 & 0xffff) + offset as u32 + lane_index() * 4;
          store(Location { space: Space::Shared, when: active, offset: place, .. }, value);
      } else {
          refuse("only a load of one whole register can go to LDS");
      }
  }
