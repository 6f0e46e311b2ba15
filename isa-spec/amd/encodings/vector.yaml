# The vector ALU. Its operands are:
#   vdst              the result
#   src0, src1, src2  the sources; `src2: bool` is a lane mask, which is VCC in the short forms
#   sdst              `Out<bool>`: a compare's or a carry's mask
#   exec              `Out<bool>`: what v_cmpx writes to EXEC, not printed
#   vcc               `bool`: the mask that v_div_fmas reads, not printed
#   scalar            an SGPR result in the place of vdst
#   k                 the constant of v_fmamk and v_fmaak
# Every form has `clamp` and `omod`. A float result gets them from its operand; an integer body reads `clamp` itself.
encodings:
  Short:
    values: {clamp: false, omod: 0}
    operands:
      src0: "Source { code: src0 }"
      sdst: "Mask { code: VCC }"
      exec: "Mask { code: EXEC, hidden: true }"
    print: |
      mnemonic();
      if has_operand("src0") && has_form("E64") { print!("_e32"); }
      operands();
    generations: {Gcn: {extends: Skippable}}

  VOP2:
    extends: Short
    match: {31: 0}
    fields: {op: 25..=30, vdst: 17..=24 as VectorReg, vsrc1: 9..=16, src0: 0..=8}
    operands:
      src1: "Source { code: V0 + vsrc1 }"
      src2: "Mask { code: VCC }"
      k: Literal
    generations:
      Gcn: {brings: {VOP3: op + 0x100, VOP3B: op + 0x100, VOP2_SDWA: op, VOP2_DPP16: op}}
      Rdna2:
        brings: {VOP3: op + 0x100, VOP3B: op + 0x100, VOP2_SDWA: op, VOP2_DPP16: op, VOP2_DPP8: op, VOP2_DPP8_FI: op}

  VOP1:
    extends: Short
    match: {25..=31: 0b0111111}
    carved_from: VOP2
    fields: {vdst: 17..=24 as VectorReg, op: 9..=16, src0: 0..=8}
    operands:
      scalar: "ScalarReg { code: vdst }"
    generations:
      Gcn: {brings: {VOP3: op + 0x180, VOP1_SDWA: op, VOP1_DPP16: op}}
      Rdna2:
        brings: {VOP3: op + 0x180, VOP1_SDWA: op, VOP1_DPP16: op, VOP1_DPP8: op, VOP1_DPP8_FI: op}

  VOPC:
    extends: Short
    match: {25..=31: 0b0111110}
    carved_from: VOP2
    fields: {op: 17..=24, vsrc1: 9..=16, src0: 0..=8}
    operands:
      src1: "Source { code: V0 + vsrc1 }"
    generations:
      Gcn: {brings: {VOPC_E64: op, VOPC_SDWA: op, VOPC_DPP16: op}}
      Rdna2:
        brings: {VOPC_E64: op, VOPC_SDWA: op, VOPC_DPP16: op, VOPC_DPP8: op, VOPC_DPP8_FI: op}
