# Where operands lie in examples: results in s8 or v8, and sources in s0 and s2, or in v0, v2 and v4.
example_setup:
  # One lane is active. MODE rounds to nearest, flushes f32 denormals and clamps NaNs, as games have it.
  given: {exec_lo: 1, mode: 0x1c0}
  operands:
    SOP2, SOPK, SOP1, SOPC:
      sdst: {in: "sgpr[8]", sdst: 8}
      ssrc0: {in: "sgpr[0]", ssrc0: 0}
      ssrc1: {in: "sgpr[2]", ssrc1: 2}
      literal: {in: 32..=63}
      exec: {in: exec_lo}
    Short:
      vdst: {in: "vgpr[8]", vdst: 8}
      scalar: {in: "sgpr[8]", vdst: 8}
      src0: {in: "vgpr[0]", src0: 256}
      src1: {in: "vgpr[2]", vsrc1: 2}
      src2: {in: vcc_lo}
      sdst: {in: vcc_lo}
      exec: {in: exec_lo}
      k: {in: 32..=63}
