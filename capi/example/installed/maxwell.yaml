instructions:
  ZEROS:
    overrides: POPC
    encoding: {ALU: 0x5c08}
    operands: "d: Out<u32>, b: u32"
    does: d = 32 - bit_count(b);
