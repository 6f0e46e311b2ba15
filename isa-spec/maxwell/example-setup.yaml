# Where operands lie in examples: results in R8, P0 and P1, and sources in R0, R2, R4 and P2.
example_setup:
  fields:
    PLAIN: {guard: 7}
  operands:
    Word:
      d: {in: "r[8]", 0..=7: 8}
      a: {in: "r[0]", 8..=15: 0}
      pd: {in: "p[0]", pd: 0}
      pe: {in: "p[1]", pe: 1}
      pc_in: {in: "p[2]", pc_in: 2}
    REG, VIDEO, ATOMIC:
      b: {in: "r[2]", 20..=27: 2}
    REG, IMM, VIDEO:
      c: {in: "r[4]", 39..=46: 4}
    IMM, IMM32:
      b: {in: immediate}
    MEMORY:
      address: {in: "r[0]", 8..=15: 0}
      data: {in: "r[8]", 0..=7: 8}
