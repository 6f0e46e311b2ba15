# Where operands lie in examples of the long encodings. `amd/example-setup.yaml` has the short ones.
example_setup:
  # These select whole registers, and each lane's own.
  fields:
    VOP3P: {op_sel_hi: 7}
    SDWA: {src0_sel: 6}
    SdwaWithResult: {dst_sel: 6}
    VOP1_DPP16, VOP2_DPP16, VOPC_DPP16: {dpp: 0xff00e400}
  operands:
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
    SMEM:
      sdata: {in: "sgpr[8]", sdata: 8}
      sbase: {in: "sgpr[4]", sbase: 2}
      soffset: {in: "sgpr[2]", soffset: 2}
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
    GLOBAL, SCRATCH:
      saddr: {in: "sgpr[4]", saddr: 4}
