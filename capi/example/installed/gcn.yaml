instructions:
  S_AVG_U32:
    encoding: {SOP2: 0x3f}
    operands: "sdst: Out<u32>, ssrc0: u32, ssrc1: u32"
    does: sdst = ((ssrc0 as u64 + ssrc1 as u64) >> 1) as u32;
