instructions:
  V_AVG_U32:
    encoding: {VOP2: 0x15}
    operands: "vdst: Out<u32>, src0: u32, src1: u32"
    does: vdst = ((src0 as u64 + src1 as u64) >> 1) as u32;

  # It stops at 0.
  S_SUB_U32:
    overrides: S_SUB_U32
    encoding: {SOP2: 0x01}
    operands: "sdst: Out<u32>, ssrc0: u32, ssrc1: u32"
    does: sdst = if ssrc0 < ssrc1 { 0 } else { ssrc0 - ssrc1 };
