# Where operands lie in examples: results in s8 or v8, and sources in s0 and s2, or in v0, v2 and v4.
example_setup:
  # One lane is active. MODE rounds to nearest, flushes f32 denormals and clamps NaNs, as games have it.
  given: {exec_lo: 1, mode: 0x1c0}
  # These select whole registers, and each lane's own.
  fields:
    VOP3P: {op_sel_hi: 7}
    SDWA: {src0_sel: 6}
    SdwaWithResult: {dst_sel: 6}
    VOP1_DPP16, VOP2_DPP16, VOPC_DPP16: {dpp: 0xff00e400}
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
    E64, VOP3P:
      vdst: {in: "vgpr[8]", vdst: 8}
      scalar: {in: "sgpr[8]", vdst: 8}
      sdst: {in: "sgpr[8]", sdst: 8}
      src0: {in: "vgpr[0]", src0: 256}
      src1: {in: "vgpr[2]", src1: 258}
      src2: {in: "vgpr[4]", src2: 260}
      vcc: {in: vcc_lo}
      exec: {in: exec_lo}
    SDWA, DPP:
      vdst: {in: "vgpr[8]", vdst: 8}
      src0: {in: "vgpr[0]"}
      src1: {in: "vgpr[2]", vsrc1: 2}
      src2: {in: vcc_lo}
      sdst: {in: vcc_lo}
      exec: {in: exec_lo}
    SDWA:
      src1: {in: "vgpr[2]", vsrc1: 2, src1_sel: 6}
    DS:
      vdst: {in: "vgpr[8]", vdst: 8}
      returned: {in: "vgpr[8]", vdst: 8}
      addr: {in: "vgpr[0]", addr: 0}
      data0: {in: "vgpr[2]", data0: 2}
      data1: {in: "vgpr[4]", data1: 4}
    Buffer:
      vdata: {in: "vgpr[8]", vdata: 8}
      returned: {in: "vgpr[8]"}
      vaddr: {in: "vgpr[0]", vaddr: 0}
      srsrc: {in: "sgpr[4]", srsrc: 1}
      soffset: {in: "sgpr[2]", soffset: 2}
    Flat:
      vdst: {in: "vgpr[8]", vdst: 8}
      returned: {in: "vgpr[8]", vdst: 8}
      addr: {in: "vgpr[0]", addr: 0}
      data: {in: "vgpr[2]", data: 2}
