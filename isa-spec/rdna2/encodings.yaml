# The encodings that GCN lacks.
encodings:
  # Operands: sdata, sbase (`u64` or `[u32; 4]`), and soffset (`u32`; 0 for null), which prints `offset` too.
  SMEM:
    match: {26..=31: 0b111101}
    words: 2
    fields:
      {sbase: 0..=5, sdata: 6..=12 as ScalarReg, dlc: 14, glc: 16, op: 18..=25, offset: 32..=52 as i32, soffset: 57..=63}
    operands:
      sbase: "ScalarReg { code: sbase * 2 }"
      soffset: "ScalarOffset { code: soffset, offset }"
    print: |
      mnemonic();
      operands();
      if has_operand("sdata") && has_operand("sbase") {
          print_flag(glc, "glc");
          print_flag(dlc, "dlc");
      }

  # `addr: u32` and `saddr: u32`; each reads 0 where it is off.
  SCRATCH:
    extends: Flat
    match: {26..=31: 0b110111, 14..=15: 1}
    operands:
      addr: "FlatAddress { code: addr, words: (saddr == NULL) as u32 }"
      saddr: "FlatBase { code: saddr, off: saddr == NULL || saddr == 127 }"

  # `addr: u64` and `saddr: u64`. With `has_saddr`, addr is one register and its high word is 0; without, saddr is 0.
  GLOBAL:
    extends: Flat
    match: {26..=31: 0b110111, 14..=15: 2}
    values:
      has_saddr: saddr != NULL
    operands:
      addr: "FlatAddress { code: addr, words: if has_saddr { 1 } else { 2 } }"
      saddr: "FlatBase { code: saddr, off: !has_saddr }"

  VOP2_DPP8:
    extends: DPP
    match: {31: 0, 0..=8: 0xe9}
    carved_from: VOP2
    fields: {op: 25..=30, vdst: 17..=24, vsrc1: 9..=16}

  VOP1_DPP8:
    extends: DPP
    match: {25..=31: 0b0111111, 0..=8: 0xe9}
    carved_from: [VOP1, VOP2_DPP8]
    fields: {op: 9..=16, vdst: 17..=24}

  VOPC_DPP8:
    extends: DPP
    match: {25..=31: 0b0111110, 0..=8: 0xe9}
    carved_from: [VOPC, VOP2_DPP8]
    fields: {op: 17..=24, vsrc1: 9..=16}

  VOP2_DPP8_FI:
    extends: DPP
    match: {31: 0, 0..=8: 0xea}
    carved_from: VOP2
    fields: {op: 25..=30, vdst: 17..=24, vsrc1: 9..=16}

  VOP1_DPP8_FI:
    extends: DPP
    match: {25..=31: 0b0111111, 0..=8: 0xea}
    carved_from: [VOP1, VOP2_DPP8_FI]
    fields: {op: 9..=16, vdst: 17..=24}

  VOPC_DPP8_FI:
    extends: DPP
    match: {25..=31: 0b0111110, 0..=8: 0xea}
    carved_from: [VOPC, VOP2_DPP8_FI]
    fields: {op: 17..=24, vsrc1: 9..=16}
