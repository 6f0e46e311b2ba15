# The SDWA and DPP forms of VOP1, VOP2 and VOPC. A special first source announces their second word.
# `without: [SDWA, DPP]` leaves them out.
encodings:
  SDWA:
    words: 2
    fields:
      src0: 32..=39
      src0_sel: 48..=50
      src0_sext: 51
      src0_neg: 52
      src0_abs: 53
      src0_scalar: 55
      src1_sel: 56..=58
      src1_sext: 59
      src1_neg: 60
      src1_abs: 61
      src1_scalar: 63
    operands:
      src0: >-
        SdwaSource { code: if src0_scalar { src0 } else { V0 + src0 },
                     select: src0_sel, sext: src0_sext, neg: src0_neg, abs: src0_abs }
      src1: >-
        SdwaSource { code: if src1_scalar { vsrc1 } else { V0 + vsrc1 },
                     select: src1_sel, sext: src1_sext, neg: src1_neg, abs: src1_abs }
    generations: {Gcn: {extends: Skippable, valid: has_halves()}}

  SdwaWithResult:
    extends: SDWA
    fields: {vdst: 17..=24, dst_sel: 40..=42, dst_unused: 43..=44, clamp: 45, omod: 46..=47}
    operands:
      vdst: "SdwaResult { code: vdst, select: dst_sel, unused: dst_unused, omod, clamp }"
    print: |
      mnemonic();
      if has_operand("src0") {
          print!("_sdwa");
          operands();
          print_output_modifiers(clamp, omod);
          print_sdwa_result(dst_sel, dst_unused);
          print_selector("src0", src0_sel);
      }
      if has_operand("src1") { print_selector("src1", src1_sel); }

  VOP2_SDWA:
    extends: SdwaWithResult
    match: {31: 0, 0..=8: 0xf9}
    carved_from: VOP2
    fields: {op: 25..=30, vsrc1: 9..=16}
    operands:
      sdst: "Mask { code: VCC }"
      src2: "Mask { code: VCC }"

  VOP1_SDWA:
    extends: SdwaWithResult
    match: {25..=31: 0b0111111, 0..=8: 0xf9}
    carved_from: [VOP1, VOP2_SDWA]
    fields: {op: 9..=16}

  VOPC_SDWA:
    extends: SDWA
    match: {25..=31: 0b0111110, 0..=8: 0xf9}
    carved_from: [VOPC, VOP2_SDWA]
    fields: {op: 17..=24, vsrc1: 9..=16, sdst: 40..=46, has_sdst: 47}
    values: {clamp: false, omod: 0}
    operands:
      sdst: "Mask { code: if has_sdst { sdst } else { VCC } }"
      exec: "Mask { code: EXEC, hidden: true }"
    print: |
      mnemonic();
      print!("_sdwa");
      operands();
      print_selector("src0", src0_sel);
      print_selector("src1", src1_sel);

  DPP:
    words: 2
    fields: {dpp: 32..=63}
    values:
      clamp: false
      omod: 0
      eight: generation == Rdna2 && word(0) & 0x1ff != 0xfa
      fetch_inactive: if eight { word(0) & 0x1ff == 0xea } else { bit(dpp, 18) }
      modifiers: if eight { 0 } else { bits(dpp, 20, 4) }
    operands:
      vdst: "DppResult { code: vdst, dpp, eight }"
      src0: >-
        DppSource { code: dpp & 0xff, dpp, eight, fetch_inactive, neg: bit(modifiers, 0), abs: bit(modifiers, 1) }
      src1: "Source { code: V0 + vsrc1, neg: bit(modifiers, 2), abs: bit(modifiers, 3) }"
      src2: "Mask { code: VCC }"
      sdst: "DppMask { code: VCC, dpp, eight }"
      exec: "DppMask { code: EXEC, dpp, eight, hidden: true }"
    valid: has_halves() && (eight || dpp_control_valid(bits(dpp, 8, 9)))
    print: |
      mnemonic();
      if has_operand("src0") { print!("_dpp") }
      operands();
      if eight { print_dpp8(dpp, fetch_inactive) } else { print_dpp16(dpp) }
    generations: {Gcn: {extends: Skippable}}

  VOP2_DPP16:
    extends: DPP
    match: {31: 0, 0..=8: 0xfa}
    carved_from: VOP2
    fields: {op: 25..=30, vdst: 17..=24, vsrc1: 9..=16}

  VOP1_DPP16:
    extends: DPP
    match: {25..=31: 0b0111111, 0..=8: 0xfa}
    carved_from: [VOP1, VOP2_DPP16]
    fields: {op: 9..=16, vdst: 17..=24}

  VOPC_DPP16:
    extends: DPP
    match: {25..=31: 0b0111110, 0..=8: 0xfa}
    carved_from: [VOPC, VOP2_DPP16]
    fields: {op: 17..=24, vsrc1: 9..=16}
