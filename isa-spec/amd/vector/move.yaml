# Moves between registers and between lanes.
instructions:
  V_NOP:
    encoding: {VOP1: 0x00}
    does:

  V_{nothing}:
    for: {nothing: {PIPEFLUSH: 0x1b, CLREXCP: 0x41}}
    encoding: {VOP1: nothing}
    generations: {Gcn: {where: nothing == CLREXCP}}
    without: [SDWA, DPP]
    does:

  V_MOV_B32:
    encoding: {VOP1: 0x01}
    generations: {Gcn: {examples: ~}}
    operands: "vdst: Out<u32>, #[signed] src0: u32"
    does: vdst = src0;
    examples:
      # Modifiers change only the sign, even of a NaN or a denormal.
      - text: v_mov_b32_e64 v8, -v0
        form: VOP3
        fields: {neg: 1}
        floats: [fast, guest, strict]
        given: {src0: 0x7f800001}
        gives: {vdst: 0xff800001}
      - text: v_mov_b32_e64 v8, |v0|
        form: VOP3
        fields: {abs: 1}
        floats: [fast, guest, strict]
        given: {src0: 0x80000001}
        gives: {vdst: 1}
      - text: v_mov_b32_sdwa v8, -|v0| dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:DWORD
        form: VOP1_SDWA
        fields: {src0_neg: true, src0_abs: true}
        floats: [fast, guest, strict]
        given: {src0: 5}
        gives: {vdst: 0x80000005}
      - text: v_mov_b32_dpp v8, -|v0| quad_perm:[0,1,2,3] row_mask:0xf bank_mask:0xf
        form: VOP1_DPP16
        fields: {52..=53: 3}
        floats: [fast, guest, strict]
        given: {src0: 5}
        gives: {vdst: 0x80000005}

  V_MOVRELD_B32:
    encoding: {VOP1: 0x42}
    operands: "#[relative] vdst: Out<u32>, src0: u32"
    does: vdst = src0;

  V_MOVRELS_B32:
    encoding: {VOP1: 0x43}
    operands: "vdst: Out<u32>, #[relative] src0: u32"
    does: vdst = src0;

  V_MOVRELSD_B32:
    encoding: {VOP1: 0x44}
    operands: "#[relative] vdst: Out<u32>, #[relative] src0: u32"
    does: vdst = src0;

  V_READFIRSTLANE_B32:
    encoding: {VOP1: 0x02}
    without: [SDWA, DPP]
    operands: "scalar: Out<u32>, #[raw] src0: u32"
    print: |
      mnemonic();
      if word(0) >> 31 != 0 { print!("_e64"); }
      operands();
    does: scalar = shuffle(src0, first_active_lane());
    examples:
      - text: v_readfirstlane_b32_e64 s8, v0
        form: VOP3
        given: {src0: 9}
        gives: {scalar: 9}

  V_READLANE_B32:
    encoding: {VOP3: 0x360}
    generations: {Gcn: {encoding: {VOP2_LANE: 1}}}
    valid: src1 < V0
    operands: "scalar: Out<u32>, #[raw] src0: u32, src1: u32"
    does: scalar = shuffle(src0, src1);

  V_WRITELANE_B32:
    encoding: {VOP3: 0x361}
    generations: {Gcn: {encoding: {VOP2_LANE: 2}}}
    valid: src0 < V0 && src1 < V0
    operands: "#[raw] vdst: InOut<u32>, src0: u32, src1: u32"
    does: vdst = select(lane_index() == src1 & (lane_count() - 1), src0, vdst);
