# The long forms of the vector ALU. `vector.yaml` has the short ones, and says what the operands are.
encodings:
  # `without: [E64]` leaves out the long form.
  E64:
    words: 2
    fields: {op: 16..=25, clamp: 15, src0: 32..=40, src1: 41..=49, src2: 50..=58, omod: 59..=60, neg: 61..=63}
    values:
      # LLVM prints `op_sel` only for some instructions with 16-bit operands, and for v_permlane.
      op_sel_style: |
        match op {
            0x303 | 0x304 | 0x30d | 0x30e | 0x311..=0x313 | 0x340 | 0x34b | 0x351..=0x359 | 0x35e | 0x35f | 0x373 | 0x375 => {
                OpSel::Halves
            }
            _ => OpSel::Hidden,
        }
    operands:
      src0: "Source { code: src0, neg: bit(neg, 0), abs: bit(abs, 0), high: bit(op_sel, 0) }"
      src1: "Source { code: src1, neg: bit(neg, 1), abs: bit(abs, 1), high: bit(op_sel, 1) }"
      src2: "Source { code: src2, neg: bit(neg, 2), abs: bit(abs, 2), high: bit(op_sel, 2) }"
    print: |
      mnemonic();
      if has_operand("src0") && has_form("Short") { print!("_e64"); }
      operands();
      let sources = has_operand("src0") as u32 + has_operand("src1") as u32 + has_operand("src2") as u32;
      if op_sel_style == OpSel::Lanes {
          print_bit_list("op_sel", op_sel, 2, false);
      } else if op_sel_style == OpSel::Halves {
          print_bit_list("op_sel", op_sel & (1 << sources) - 1 | op_sel >> 3 << sources, sources + 1, false);
      }
      print_output_modifiers(clamp, omod);
    generations: {Gcn: {extends: Skippable}}

  VOP3:
    extends: E64
    match: {26..=31: 0b110101}
    fields: {vdst: 0..=7, abs: 8..=10, op_sel: 11..=14}
    operands:
      vdst: "VectorReg { code: vdst, high: bit(op_sel, 3), omod, clamp }"
      scalar: "ScalarReg { code: vdst }"
      vcc: "Mask { code: VCC, hidden: true }"
    generations:
      Gcn:
        extends: Long
        match: {26..=31: 0b110100}
        fields: {vdst: 0..=7, abs: 8..=10, clamp: 11, selected_halves: 12..=15}

  # With both a vector result and a mask. VOP2 brings it only where VOP3 cannot hold the operands.
  VOP3B:
    extends: E64
    match: {26..=31: 0b110101}
    carved_from: VOP3
    fields: {vdst: 0..=7, sdst: 8..=14 as Mask}
    values: {abs: 0, op_sel: 0}
    operands:
      vdst: "VectorReg { code: vdst, omod, clamp }"
    generations:
      Gcn:
        extends: Long
        match: {26..=31: 0b110100}
        values: {abs: 0, op_sel: 0, clamp: false}

  VOPC_E64:
    extends: E64
    match: {24..=31: 0b11010100}
    carved_from: [VOP3, VOP3B]
    fields: {op: 16..=23, sdst: 0..=7 as Mask, abs: 8..=10, op_sel: 11..=14}
    operands:
      exec: "Mask { code: EXEC, hidden: true }"
    generations:
      Gcn:
        extends: Long
        match: {25..=31: 0b1101000, 16: 0}
        fields: {op: 17..=24, sdst: 0..=7 as Mask, abs: 8..=10, clamp: 11, selected_halves: 12..=15}

  # Sources are `[f16; 2]`, `[i16; 2]` or `[u16; 2]` for packed math, and any 32-bit type otherwise.
  VOP3P:
    match: {23..=31: 0b110011000}
    words: 2
    fields:
      vdst: 0..=7
      neg_hi: 8..=10
      op_sel: 11..=13
      op_sel_hi: [59..=60, 14]
      clamp: 15
      op: 16..=22
      src0: 32..=40
      src1: 41..=49
      src2: 50..=58
      neg_lo: 61..=63
    values:
      # True for v_fma_mix*.
      mix: false
    operands:
      vdst: "VectorReg { code: vdst, clamp }"
      src0: >-
        PackedSource { code: src0, select_low: bit(op_sel, 0), select_high: bit(op_sel_hi, 0),
                       neg_low: bit(neg_lo, 0), neg_high: bit(neg_hi, 0), mix }
      src1: >-
        PackedSource { code: src1, select_low: bit(op_sel, 1), select_high: bit(op_sel_hi, 1),
                       neg_low: bit(neg_lo, 1), neg_high: bit(neg_hi, 1), mix }
      src2: >-
        PackedSource { code: src2, select_low: bit(op_sel, 2), select_high: bit(op_sel_hi, 2),
                       neg_low: bit(neg_lo, 2), neg_high: bit(neg_hi, 2), mix }
    print: |
      mnemonic();
      operands();
      let sources = 2 + has_operand("src2") as u32;
      print_bit_list("op_sel", op_sel, sources, false);
      print_bit_list("op_sel_hi", op_sel_hi, sources, !mix);
      if !mix {
          print_bit_list("neg_lo", neg_lo, sources, false);
          print_bit_list("neg_hi", neg_hi, sources, false);
      }
      print_flag(clamp, "clamp");
    generations: {Gcn: {extends: Skippable, valid: lacks_literal()}}
