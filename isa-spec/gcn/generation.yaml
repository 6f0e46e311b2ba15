# GFX7, the second generation of GCN. No rule here was measured by this project. The sources are LLVM, Mesa, shadPS4 and
# the guide of the CLRX assembler.
include: ../amd
generation: Gcn
name: Gcn

settings:
  wave: [Wave64]
  # Gfx700 is a PC's chip as its drivers set it up, with buffers at any alignment.
  chip: [Ps4, Ps4Pro, Gfx700]

example_setup:
  given: {m0: -1}
  operands:
    SMRD:
      sdata: {in: "sgpr[8]", sdata: 8}
      sbase: {in: "sgpr[4]", sbase: 2}
      soffset: {in: "sgpr[2]", place: 2}
