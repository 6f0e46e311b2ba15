# Moves between registers and between lanes that GCN lacks.
instructions:
  V_MOVRELSD_2_B32:
    encoding: {VOP1: 0x48}
    operands: "#[relative_high] vdst: Out<u32>, #[relative_low] src0: u32"
    does: vdst = src0;

  V_SWAP_B32:
    encoding: {VOP1: 0x65}
    without: [E64, SDWA, DPP]
    operands: "vdst: InOut<u32>, src0: InOut<u32>"
    does: |
      let old = vdst;
      vdst = src0;
      src0 = old;

  # If either register is out of range, neither is written (measured).
  V_SWAPREL_B32:
    encoding: {VOP1: 0x68}
    without: [E64, SDWA, DPP]
    operands: "#[relative_high] vdst: InOut<u32>, #[relative_low] src0: InOut<u32>"
    does: |
      let (first, second) = if swaps_within_range() { (src0, vdst) } else { (vdst, src0) };
      vdst = first;
      src0 = second;

  # Each lane reads its own row of 16, or the row beside it. op_sel holds FI and BOUND_CTRL.
  V_PERMLANE{rows}_B32:
    for:
      rows, code, across: {"16": [0x377, 0], X16: [0x378, 16]}
    encoding: {VOP3: code}
    values: {op_sel_style: "OpSel::Lanes"}
    operands: "vdst: InOut<u32>, #[raw] src0: u32, src1: u32, src2: u32"
    does: |
      let lane = lane_index();
      let source = (lane & !15 ^ across) | (if lane & 8 == 0 { src1 } else { src2 }) >> (lane * 4) & 15;
      let fetched = shuffle(src0, source);
      vdst = if bit(op_sel, 0) || lane_is_active(source) { fetched } else if bit(op_sel, 1) { 0 } else { vdst };

functions: |
  fn swaps_within_range() -> bool {
      let destination = vdst + relative_offset(Addressing::RelativeHigh);
      let source = src0 - V0 + relative_offset(Addressing::RelativeLow);
      max(destination, source) < 256
  }
