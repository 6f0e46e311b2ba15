# GCN's own encodings, and the bases that it puts under the shared ones.
encodings:
  # Every vector instruction.
  Skippable:
    does: if vskip == 0 { body() }

  # The PS4 Pro gives the opcode a top bit, and picks halves of registers.
  Long:
    extends: E64
    fields: {op: [17..=25, 16], clamp: ~}
    values:
      op_sel: if has_halves() { selected_halves } else { 0 }
      op_sel_style: OpSel::Halves
    valid: lacks_literal()

  # Its second source is a scalar.
  VOP2_LANE:
    extends: Short
    match: {27..=31: 0}
    carved_from: [VOP2, VOP2_SDWA, VOP2_DPP16]
    fields: {op: 25..=26, vdst: 17..=24 as VectorReg, src1: 9..=16 as ScalarSource, src0: 0..=8}
    operands:
      scalar: "ScalarReg { code: vdst }"
    brings: {VOP3: op + 0x100}
    valid: src1 != LITERAL
    print: |
      mnemonic();
      operands();

  # Operands: sdata, sbase (`u64` or `[u32; 4]`), and soffset, which is 0 where `offset` holds the bytes.
  SMRD:
    match: {27..=31: 0b11000}
    fields: {place: 0..=7, is_immediate: 8, sbase: 9..=14, sdata: 15..=21 as ScalarReg, op: 22..=26}
    values:
      offset: 4 * (if is_immediate { place } else if place == LITERAL { word(1) } else { 0 }) as u64
      glc: false
      dlc: false
    operands:
      sbase: "ScalarReg { code: sbase * 2 }"
      soffset: "WordOffset { place, is_immediate }"

  # With ADDR64, `vaddr` is the two halves of a pointer.
  AddressedBuffer:
    extends: Buffer
    fields: {dlc: ~, addr64: 15}
    values: {dlc: false}
    operands:
      vaddr: "BufferAddress { code: vaddr, idxen: idxen || addr64, offen: offen || addr64 }"
    valid: "!has_operand(\"vaddr\") || soffset != LITERAL && !(addr64 && (idxen || offen))"

  Image:
    values:
      dim: constant_or(image_shape[0], SHAPE_PLANE)
      nsa: 0u32
      dlc: false
      a16: has_halves() && half_address
      d16: has_halves() && half_data
    does: |
      let kind = specialize(field_of(sgpr[4 * srsrc + T_SHARP.kind.word], T_SHARP.kind));
      let is_settled = is_known(kind) || !coordinates;
      for shape in [SHAPE_PLANE, SHAPE_LINE, SHAPE_VOLUME, SHAPE_CUBE, SHAPE_MULTISAMPLED] {
          let is_meant = shape_family(if coordinates { kind } else { 0 }) == shape;
          if !is_settled && shape == SHAPE_MULTISAMPLED && sampled {
              refuse_if(is_meant && vskip == 0, "the T# that it picks is multisampled, and it samples");
          } else if !is_settled || surely(is_meant) {
              image_shape[0] = with_layers(shape);
              if is_meant && vskip == 0 { body() }
          }
      }

kinds:
  # A number counts words, and a register counts bytes.
  WordOffset:
    parameters: "place: u32, is_immediate: bool"
    valid: is_immediate || place == LITERAL || place < 128 && scalar_valid(place, 1)
    trailing: (!is_immediate && place == LITERAL) as u32
    print: |
      if is_immediate || place == LITERAL {
          print!("{:#x}", if is_immediate { place } else { word(1) })
      } else {
          print_scalar(place, 1)
      }
    read: if is_immediate || place == LITERAL { 0 } else { read_scalar::<T>(place) }

functions: |
  const fn lacks_literal() -> bool {
      !(has_operand("src0") && src0 == LITERAL || has_operand("src1") && src1 == LITERAL || has_operand("src2") && src2 == LITERAL)
  }

  /// An integer with a float's modifiers, for which LLVM has no notation.
  fn print_signed<T>(code: u32, neg: bool, abs: bool) {
      print!("{}{}", if neg { "neg(" } else { "" }, if abs { "|" } else { "" });
      print_source::<T>(code);
      print!("{}{}", if abs { "|" } else { "" }, if neg { ")" } else { "" });
  }
