instructions:
  # Its opcode is the top of a common scheduling word.
  SPARE:
    encoding: {UNGUARDED: 0x0018}
    does: r[1] = 7;
