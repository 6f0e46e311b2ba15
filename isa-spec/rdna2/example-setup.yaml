# Where operands lie in examples of the encodings that GCN lacks.
example_setup:
  operands:
    SMEM:
      sdata: {in: "sgpr[8]", sdata: 8}
      sbase: {in: "sgpr[4]", sbase: 2}
      soffset: {in: "sgpr[2]", soffset: 2}
    GLOBAL, SCRATCH:
      saddr: {in: "sgpr[4]", saddr: 4}
