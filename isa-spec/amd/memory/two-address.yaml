# DS instructions that take both operands from LDS.
instructions:
  DS_{name}_SRC2_{letter}{width}:
    for:
      name, code, operation:
        ADD: [0x80, "AtomicOp::Add"]
        SUB: [0x81, "AtomicOp::Sub"]
        RSUB: [0x82, "AtomicOp::ReverseSub"]
        INC: [0x83, "AtomicOp::Increment"]
        DEC: [0x84, "AtomicOp::Decrement"]
        AND: [0x89, "AtomicOp::And"]
        OR: [0x8a, "AtomicOp::Or"]
        XOR: [0x8b, "AtomicOp::Xor"]
        WRITE: [0x8d, "AtomicOp::Exchange"]
      letter: [U, B]
      width, wide, T: {"32": [0, u32], "64": [0x40, u64]}
    where: (letter == B) == (code >= 0x89)
    encoding: {DS: code + wide}
    generations: {Rdna2: {only: Gfx1013}}
    operands: "addr: u32"
    does: update_from_share::<T>(addr, operation);

  DS_{extreme}_SRC2_{letter}{width}:
    for:
      extreme: [MIN, MAX]
      letter, code, least, greatest:
        I: [0x85, "AtomicOp::SMin", "AtomicOp::SMax"]
        U: [0x87, "AtomicOp::UMin", "AtomicOp::UMax"]
        F: [0x92, "AtomicOp::FMin", "AtomicOp::FMax"]
      width, wide, T: {"32": [0, u32], "64": [0x40, u64]}
    encoding: {DS: code + extreme + wide}
    generations: {Rdna2: {only: Gfx1013}}
    operands: "addr: u32"
    does: update_from_share::<T>(addr, if extreme == MIN { least } else { greatest });

  DS_ADD_SRC2_F32:
    encoding: {DS: 0x95}
    generations:
      Gcn: ~
      Rdna2: {only: Gfx1013}
    operands: "addr: u32"
    does: update_from_share::<u32>(addr, AtomicOp::FAdd);

functions: |
  /// The operand lies a signed number of words from the address. The top bit of the offset says whether that number is
  /// the rest of the offset, or the address register's top 15 bits.
  fn update_from_share<T>(register: u32, operation: AtomicOp) {
      let (address, distance) = if bit(offset, 15) {
          (bits(register, 0, 17), register as i32 >> 17)
      } else {
          (register, bits(offset as i32, 0, 15))
      };
      share_update(address, operation, share_load::<T>(address + 4 * distance as u32), zero::<T>());
  }
