# Loads, stores and atomics. `[Ra + offset]` is 32 bits wide, or with `.E` a register pair. A load or a store
# drops the low bits of its address, down to a multiple of its size, as a Switch's LDC does. A misaligned atomic faults.
# A sparse form's predicate says that a page is not resident, and every page is.
encodings:
  MEMORY:
    extends: PLAIN
    values: {wide: false, cache: 0, unit: 1, offset_bits: 24, slot_b: 0, sparse: false}
    operands:
      address: "Address { offset: offset * unit, width: offset_bits }"
      data: "Gpr { code: rd }"
      resident: "Predicate { code: PT - resident, optional: !sparse }"

  SIZED:
    extends: MEMORY
    fields: {offset: 20..=43 as i32, size: 48..=50}
    values: {resident: 0}
  SPARSE_LOAD:
    extends: SIZED
    fields: {offset: 20..=39 as i32, resident: 41..=43}
    values: {sparse: true, offset_bits: 20}

  # The predicate repeats what the address says: that it is not in the shared window.
  GENERIC:
    extends: MEMORY
    fields: {offset: 20..=51 as i32, wide: 52, size: 53..=55, cache: 56..=57, extra: 58..=60}
    values: {offset_bits: 32}

  ATOMIC:
    extends: MEMORY
    fields: {rb: 20..=27, offset: 28..=47 as i32, wide: 48}
    values: {offset_bits: 20, resident: 0}
    operands:
      b: "Gpr { code: rb }"
      pair: SwapPair
  GLOBAL_ATOMIC:
    extends: ATOMIC
    fields: {operation: 52..=55}
  SPARSE_ATOMIC:
    extends: ATOMIC
    fields: {offset: ~, resident: 41..=43, operation: 44..=47}
    values: {sparse: true, offset: 0}
    valid: ra != RZ
  SHARED_ATOMIC:
    extends: ATOMIC
    fields: {offset: 30..=51 as i32, wide: ~}
    values: {wide: false, unit: 4, offset_bits: 24}

kinds:
  Address:
    parameters: "offset: i32, width: u32"
    print: print_location(offset, width)
    read: |
      if ra == RZ {
          (offset as u32 & low_bits(width)) as T
      } else if T == u64 && wide {
          (pack(guarded(r[ra]), guarded(r[ra + 1])) + offset as u64) as T
      } else {
          (guarded(r[ra]) + offset as u32) as T
      }

  ConstantAddress:
    parameters: "code: u32"
    print: |
      print!("c[{code:#x}][");
      if ra == RZ { print_signed(offset) } else { print_address(ra, offset, 32) }
      print!("]");
    read: code

  # The value to compare and the value to store. They follow one another in the registers, unless one of them is zero.
  SwapPair:
    valid: zeroed != 3 && (zeroed == 1 || rb != RZ) && (zeroed != 0 || rb + 1 + (long as u32) < RZ)
    print: print_register(compared_register()); print!(", "); print_register(stored_register());
    read: "0"

instructions:
  LDG:
    encoding: {SIZED: 0xeed0, SPARSE_LOAD: 0xeec8}
    fields: {wide: 45, cache: 46..=47}
    operands: "resident: Out<bool>, data: u32, address: u64"
    print: syntax([on(wide, ".E"), LOAD_CACHES[cache], SIZES[size]])
    does: |
      resident = false;
      write_loaded(load_sized(global(address)));
    examples:
      - text: LDG.E.64 R8, [R0]
        fields: {size: 5, wide: true}
        given: {address: 0x100f, "global[0x1008]": [1, 2, 3]}
        gives: {"r[8]": [1, 2]}

  STG:
    encoding: {SIZED: 0xeed8}
    fields: {wide: 45, cache: 46..=47}
    valid: size != 7
    operands: "address: u64, data: u32"
    print: syntax([on(wide, ".E"), STORE_CACHES[cache], SIZES[size]])
    does: store_sized(global(address));
    examples:
      - text: STG.E [R0], R8
        fields: {size: 4, wide: true}
        given: {address: 0x1007, data: 9}
        gives: {"global[0x1004]": [9, 0]}

  LDS:
    encoding: {SIZED: 0xef48}
    fields: {uniform: 44}
    valid: size != 7
    operands: "data: u32, address: u32"
    print: syntax([on(uniform, ".U"), if uniform && size == 4 { ".32" } else { SIZES[size] }])
    does: write_loaded(load_sized(aligned(Space::Shared, address)));

  STS:
    encoding: {SIZED: 0xef58}
    valid: size != 7
    operands: "address: u32, data: u32"
    print: syntax([SIZES[size]])
    does: store_sized(aligned(Space::Shared, address));

  # Mesa's compiler hoists a load above the test of its index, so only under CUDA is one past the end a fault.
  LDL:
    encoding: {SIZED: 0xef40}
    fields: {cache: 44..=45}
    valid: size != 7
    operands: "data: u32, address: u32"
    print: syntax([if cache == 1 { ".LU" } else { LOAD_CACHES[cache] }, SIZES[size]])
    does: |
      let at = aligned(Space::Private, address);
      write_loaded(if driver == Cuda || at.offset < local_bytes { load_sized(at) } else { [0; 4] });

  STL:
    encoding: {SIZED: 0xef50}
    fields: {cache: 44..=45}
    valid: size != 7
    operands: "address: u32, data: u32"
    print: syntax([STORE_CACHES[cache], SIZES[size]])
    does: store_sized(aligned(Space::Private, address));

  # A launch with no LDS has no window for it. A store that might go there would seem to let lanes talk.
  LD:
    encoding: {GENERIC: 0x8000}
    operands: "data: u32, address: u64, extra: bool"
    print: syntax([on(wide, ".E"), LOAD_CACHES[cache], SIZES[size]])
    does: |
      write_loaded(if in_window(address, local_window) {
          load_sized(aligned(Space::Private, low(address) & WINDOW_MASK))
      } else if shared_bytes != 0 && in_window(address, shared_window) {
          load_sized(aligned(Space::Shared, low(address) & WINDOW_MASK))
      } else {
          load_sized(global(address))
      });

  ST:
    encoding: {GENERIC: 0xa000}
    valid: size != 7
    operands: "address: u64, data: u32, extra: bool"
    print: syntax([on(wide, ".E"), STORE_CACHES[cache], SIZES[size]])
    does: |
      if in_window(address, local_window) {
          store_sized(aligned(Space::Private, low(address) & WINDOW_MASK));
      } else if shared_bytes != 0 && in_window(address, shared_window) {
          store_sized(aligned(Space::Shared, low(address) & WINDOW_MASK));
      } else {
          store_sized(global(address));
      }

  # The offset is signed beside a register, and their sum does not wrap at the bank's end.
  # In the modes after the first, the index's high half moves on to later banks.
  LDC:
    encoding: {MEMORY: 0xef90}
    fields: {offset: 20..=35 as i32, bank: 36..=40 as ConstantAddress, mode: 44..=45, size: 48..=50}
    valid: size < 6
    operands: "data: u32, bank: u32"
    print: syntax([SIZES[size], ["", ".IL", ".IS", ".ISL"][mode]])
    does: |
      let start = rounded_down(offset as u32 & 0xffff);
      if mode != 0 {
          write_loaded(load_sized(banked_location(bank)));
      } else if ra != RZ {
          write_loaded(load_sized(bank_location(bank, rounded_down(r[ra] + offset as u32))));
      } else if size < 4 {
          write_loaded(load_sized(bank_location(bank, start)));
      } else if size == 4 {
          r[rd] = read_constant::<u32>(bank, start);
      } else {
          write_registers(rd, read_constant::<u64>(bank, start));
      }

  ATOM:
    encoding: {GLOBAL_ATOMIC: 0xed00, SPARSE_ATOMIC: 0xee60}
    fields: {kind: 49..=51}
    valid: kind < 6 && (operation < 9 || operation == 10)
    operands: "resident: Out<bool>, data: u32, address: u64, b: u32"
    print: syntax([on(wide, ".E"), ATOMIC_OPERATIONS[operation], ATOMIC_KINDS[kind]])
    does: |
      resident = false;
      update(in_memory(address), operation, kind, rb, rd);
    examples:
      # The lesser of (1.75, -3) and (2, -4), and then the greater of that and (-1, -0.5).
      - text: ATOM.E.MIN.F16x2.FTZ.RN R8, [R0], R2
        fields: {kind: 4, operation: 1, wide: true}
        given: {address: 0x1000, b: 0xc4004000, "global[0x1000]": 0xc2003f00}
        gives: {data: 0xc2003f00, "global[0x1000]": 0xc4003f00}
      - text: ATOM.E.MAX.F16x2.FTZ.RN R8, [R0], R2
        fields: {kind: 4, operation: 2, wide: true}
        given: {address: 0x1000, b: 0xb800bc00, "global[0x1000]": 0xc4003f00}
        gives: {data: 0xc4003f00, "global[0x1000]": 0xb8003f00}

  RED:
    encoding: {MEMORY: 0xebf8}
    fields: {kind: 20..=22, operation: 23..=25, offset: 28..=47 as i32, wide: 48}
    values: {offset_bits: 20}
    valid: kind < 6
    operands: "address: u64, data: u32"
    print: syntax([on(wide, ".E"), ATOMIC_OPERATIONS[operation], ATOMIC_KINDS[kind]])
    does: update(in_memory(address), operation, kind, rd, RZ);
    examples:
      # (1.5, -2) + (0.25, -1).
      - text: RED.E.ADD.F16x2.FTZ.RN [R0], R8
        fields: {kind: 4, wide: true}
        given: {address: 0x1000, data: 0xbc003400, "global[0x1000]": 0xc0003e00}
        gives: {"global[0x1000]": 0xc2003f00}
      # The signed kind has no increment.
      - text: RED.E.INC.S32 [R0], R8
        fields: {kind: 1, operation: 3, wide: true}
        given: {address: 0x1000, data: 9, "global[0x1000]": 5}
        gives: {"global[0x1000]": 5}

  ATOMS:
    encoding: {SHARED_ATOMIC: 0xec00}
    fields: {kind: 28..=29, operation: 52..=55}
    valid: operation < 9
    operands: "data: u32, address: u32, b: u32"
    print: syntax([ATOMIC_OPERATIONS[operation], ATOMIC_KINDS[if kind == 3 { 5 } else { kind }]])
    does: update(on_chip(Space::Shared, address), operation, if kind == 3 { 5 } else { kind }, rb, rd);

  ATOM.CAS:
    encoding: {ATOMIC: 0xeef0, SPARSE_ATOMIC: 0xee70}
    fields: {long: 49, zeroed: 50..=51}
    operands: "resident: Out<bool>, data: u32, address: u64, pair: u32"
    print: |
      print_guard(guard);
      print!("ATOM{}.CAS{}", on(wide, ".E"), on(long, ".64"));
      operands();
    does: |
      resident = false;
      swap(in_memory(address), false);

  # CAST gives 1 if it stored, and 0 if not.
  ATOMS.{name}:
    for: {name: {CAST: 0xee00, CAST.SPIN: 0xee20, CAS: 0xee40}}
    encoding: {SHARED_ATOMIC: name}
    fields: {zeroed: 28..=29, long: 52}
    operands: "data: u32, address: u32, pair: u32"
    print: syntax([on(long, ".64")])
    does: swap(on_chip(Space::Shared, address), name != CAS);

  MEMBAR:
    encoding: {PLAIN: 0xef98}
    fields: {invalidates: 0..=1, scope: 8..=9}
    print: syntax([[".CTA", ".GL", ".SYS", ".VC"][scope], ["", ".IVALLD", ".IVALLT", ".IVALLTD"][invalidates]])
    does: fence();

  # Prefetches, write-backs and invalidations change nothing that a program can see.
  CCTL:
    encoding: {MEMORY: 0xef60}
    fields: {action: 0..=3, target: 4..=6, offset: 22..=51 as i32, wide: 52}
    values: {unit: 4, offset_bits: 32}
    valid: target < 5 && cache_action_exists()
    operands: "address: u64"
    print: |
      head([on(wide, ".E"), ["", ".U", ".C", ".I", ".CRS"][target], CACHE_ACTIONS[action]]);
      if action == 0 { print_location(offset * unit, offset_bits) } else if action != 6 { operands() }
    does: if action == 0 { refuse("there is no cache to query"); }

  CCTLL:
    encoding: {MEMORY: 0xef80}
    fields: {action: 0..=3, target: 4..=5, offset: 22..=43 as i32}
    values: {unit: 4}
    valid: target == 0 && action != 0 && cache_action_exists()
    operands: "address: u32"
    print: |
      head([CACHE_ACTIONS[action]]);
      if action != 6 { operands(); }
    does:

functions: |
  const SIZES: [&str; 8] = [".U8", ".S8", ".U16", ".S16", "", ".64", ".128", ".U.128"];
  const LOAD_CACHES: [&str; 4] = ["", ".CG", ".CI", ".CV"];
  const STORE_CACHES: [&str; 4] = ["", ".CG", ".CS", ".WT"];
  const CACHE_ACTIONS: [&str; 10] = [".QRY1", ".PF1", ".PF1.5", ".PF2", ".WB", ".IV", ".IVALL", ".RS", "", ".RSLB"];
  const ATOMIC_OPERATIONS: [&str; 11] =
      [".ADD", ".MIN", ".MAX", ".INC", ".DEC", ".AND", ".OR", ".XOR", ".EXCH", "", ".SAFEADD"];
  const ATOMIC_KINDS: [&str; 8] = ["", ".S32", ".U64", ".F32.FTZ.RN", ".F16x2.FTZ.RN", ".S64", ".SD32", ".SD64"];

  /// Without a register, the offset is unsigned.
  fn print_address(base: u32, offset: i32, width: u32) {
      if base == RZ && offset != 0 {
          print!("{:#x}", offset as u32 & low_bits(width));
      } else {
          print_register(base);
          if offset != 0 { print!("+"); print_signed(offset); }
      }
  }

  fn print_location(offset: i32, width: u32) {
      print!("[");
      print_address(ra, offset, width);
      print!("]");
  }

  fn cache_action_exists() -> bool {
      action < 10 && action != 8 && (action != 6 || ra == RZ && offset == 0)
  }

  /// A register as the lanes that run this instruction have it, so that an address made under the same guard is traced.
  fn guarded(word: u32) -> u32 {
      assume(predicate(guard), word)
  }

  /// The odd cache policies go past the first level.
  const fn in_memory(address: u64) -> Location {
      Location { space: Space::Global, when: !is_ticket_counter(address), base: address, coherent: cache & 1 == 1, .. }
  }

  const fn global(address: u64) -> Location {
      Location { aligns: true, ..in_memory(address) }
  }

  const fn rounded_down(offset: u32) -> u32 {
      offset & !([1u32, 1, 2, 2, 4, 8, 16, 16][size] - 1)
  }

  const fn on_chip(space: Space, offset: u32) -> Location {
      Location { space, when: true, offset, .. }
  }

  const fn aligned(space: Space, offset: u32) -> Location {
      on_chip(space, rounded_down(offset))
  }

  fn in_window(address: u64, window: u32) -> bool {
      is_seen_outside(true, address, window, WINDOW_MASK + 1) == 0 && (high(address) == 0) & (low(address) & !WINDOW_MASK == window)
  }

  fn indexed_constant<T>(bank: u32, index: u32, offset: u32) -> T {
      if index == RZ {
          read_constant::<T>(bank, offset)
      } else {
          load::<T>(bank_location(bank, r[index] + offset as i16 as u32 & !3))
      }
  }

  fn banked_location(first: u32) -> Location {
      let index = if mode == 1 { r[ra] + offset as u32 } else { r[ra] };
      let (wanted, mut base, mut extent) = (first + (index >> 16), 0u64, 0u32);
      for i in 0..BANKS {
          if (mode != 3 || i < 14) && wanted == i {
              (base, extent) = (bank_location(i, 0).base, bank_location(i, 0).extent);
          }
      }
      let start = if mode == 1 { index & 0xffff } else { (index & 0xffff) + offset as u32 };
      Location { base, extent, ..bank_location(0, rounded_down(start)) }
  }

  fn load_sized(at: Location) -> [u32; 4] {
      match size {
          0 => [load::<u8>(at) as u32, 0, 0, 0],
          1 => [load::<i8>(at) as u32, 0, 0, 0],
          2 => [load::<u16>(at) as u32, 0, 0, 0],
          3 => [load::<i16>(at) as u32, 0, 0, 0],
          4 => [load::<u32>(at), 0, 0, 0],
          5 => resize::<[u32; 4]>(load::<[u32; 2]>(at)),
          _ => load::<[u32; 4]>(at),
      }
  }

  fn write_loaded(words: [u32; 4]) {
      match size { 0..=4 => r[rd] = words[0], 5 => write_registers(rd, [words[0], words[1]]),
          _ => write_registers(rd, words) }
  }

  fn store_sized(at: Location) {
      match size {
          0 | 1 => store(at, r[rd] as u8),
          2 | 3 => store(at, r[rd] as u16),
          4 => store(at, r[rd]),
          5 => store(at, read_registers::<[u32; 2]>(rd)),
          _ => store(at, read_registers::<[u32; 4]>(rd)),
      }
  }

  /// The operations that each kind has. On a Switch, the others leave memory as it was.
  fn kind_has(kind: u32, operation: u32) -> bool {
      match kind {
          0 => true,
          1 | 2 => operation != 3 && operation != 4,
          3 => operation == 0,
          4 => operation <= 2,
          _ => operation == 1 || operation == 2 || operation == 8,
      }
  }

  fn atomic_operation(operation: u32, kind: u32) -> AtomicOp {
      let signed = kind == 1 || kind == 5;
      match operation {
          _ if !kind_has(kind, operation) => AtomicOp::Or,
          0 if kind == 3 => AtomicOp::FAdd,
          0 if kind == 4 => AtomicOp::PackedHalfAdd,
          1 if kind == 4 => AtomicOp::PackedHalfMin,
          2 if kind == 4 => AtomicOp::PackedHalfMax,
          0 => AtomicOp::Add,
          1 => if signed { AtomicOp::SMin } else { AtomicOp::UMin },
          2 => if signed { AtomicOp::SMax } else { AtomicOp::UMax },
          3 => AtomicOp::Increment,
          4 => AtomicOp::Decrement,
          5 => AtomicOp::And,
          6 => AtomicOp::Or,
          7 => AtomicOp::Xor,
          _ => AtomicOp::Exchange,
      }
  }

  fn update(at: Location, operation: u32, kind: u32, source: u32, result: u32) {
      let chosen = atomic_operation(operation, kind);
      let source = if kind_has(kind, operation) { source } else { RZ };
      if operation > 8 {
          refuse("no meaning is known for SAFEADD");
      } else if kind == 2 || kind == 5 {
          write_registers(result, atomic(at, chosen, read_registers::<u64>(source), 0));
      } else {
          r[result] = atomic(at, chosen, r[source], 0);
      }
  }

  fn compared_register() -> u32 {
      if zeroed == 2 { RZ } else { rb }
  }

  fn stored_register() -> u32 {
      match zeroed { 0 => rb + 1 + long as u32, 1 => RZ, _ => rb }
  }

  fn swap(at: Location, tells: bool) {
      if long { swap_as::<u64>(at, tells) } else { swap_as::<u32>(at, tells) }
  }

  fn swap_as<T>(at: Location, tells: bool) {
      let expected = read_registers::<T>(compared_register());
      let old = atomic(at, AtomicOp::CompareExchange, read_registers::<T>(stored_register()), expected);
      if tells { r[rd] = (old == expected) as u32; } else { write_registers(rd, old); }
  }
