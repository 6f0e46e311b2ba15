# A small instruction set whose instructions have a guard, as Maxwell's do.
name: Toy

registers:
  r: "[u32; 16]"
  flag: bool

kinds:
  Reg:
    parameters: "code: u32"
    print: print!("r{code}")
    read: r[code]
    write: r[code] = value

encodings:
  Guarded:
    fields: {guarded: 29, op: 24..=28, rd: 20..=23 as Reg, ra: 16..=19 as Reg}
    print: |
      if guarded { print!("@flag ") }
      mnemonic();
      operands();
    does: if !guarded || flag { body() }

  REGISTER:
    extends: Guarded
    match: {30..=31: 1}
    fields: {b: 0..=3 as Reg}

  IMMEDIATE:
    extends: Guarded
    match: {30..=31: 2}
    fields: {b: 0..=15}

instructions:
  ADD:
    encoding: {REGISTER: 1, IMMEDIATE: 1}
    operands: "rd: Out<u32>, ra: u32, b: u32"
    does: rd = ra + b;

  STORE:
    encoding: {IMMEDIATE: 2}
    operands: "ra: u32, b: Hex<u32>"
    does: |
      store(Location { space: Space::Global, when: true, base: b as u64, offset: 4 * lane_index(), .. }, ra);

  STOP:
    encoding: {IMMEDIATE: 3}
    does: end();
