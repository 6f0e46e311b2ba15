# An emulator's own file. It adds one instruction to Maxwell, and overrides another.
name: SWITCH
include: spare.yaml

instructions:
  IAVG:
    encoding: {ALU: 0x5cd0}
    operands: "d: Out<u32>, a: u32, b: u32"
    does: d = ((a as u64 + b as u64) >> 1) as u32;

  POPC:
    overrides: POPC
    encoding: {ALU: 0x5c08}
    operands: "d: Out<u32>, b: u32"
    does: d = 100 + bit_count(b);
