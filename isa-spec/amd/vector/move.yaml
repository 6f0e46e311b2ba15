# Moves between registers and between lanes.
instructions:
  V_NOP:
    encoding: {VOP1: 0x00}
    does:

  V_{nothing}:
    for: {nothing: {PIPEFLUSH: 0x1b, CLREXCP: 0x41}}
    encoding: {VOP1: nothing}
    without: [SDWA, DPP]
    does:

  V_MOV_B32:
    encoding: {VOP1: 0x01}
    operands: "vdst: Out<u32>, #[signed] src0: u32"
    does: vdst = src0;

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

  V_READLANE_B32:
    encoding: {VOP3: 0x360}
    valid: src1 < V0
    operands: "scalar: Out<u32>, #[raw] src0: u32, src1: u32"
    does: scalar = shuffle(src0, src1);

  V_WRITELANE_B32:
    encoding: {VOP3: 0x361}
    valid: src0 < V0 && src1 < V0
    operands: "#[raw] vdst: InOut<u32>, src0: u32, src1: u32"
    does: vdst = select(lane_index() == src1 & (lane_count() - 1), src0, vdst);
