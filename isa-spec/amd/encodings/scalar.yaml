encodings:
  SOP2:
    match: {30..=31: 0b10}
    fields: {op: 23..=29, sdst: 16..=22 as ScalarReg, ssrc1: 8..=15 as ScalarSource, ssrc0: 0..=7 as ScalarSource}

  SOPK:
    match: {28..=31: 0b1011}
    carved_from: SOP2
    fields: {op: 23..=27, sdst: 16..=22 as ScalarReg, simm16: 0..=15}
    operands:
      literal: Literal

  SOP1:
    match: {23..=31: 0b101111101}
    carved_from: SOPK
    fields: {sdst: 16..=22 as ScalarReg, op: 8..=15, ssrc0: 0..=7 as ScalarSource}
    operands:
      exec: "Implied { code: EXEC }"

  SOPC:
    match: {23..=31: 0b101111110}
    carved_from: SOPK
    fields: {op: 16..=22, ssrc1: 8..=15 as ScalarSource, ssrc0: 0..=7 as ScalarSource}

  SOPP:
    match: {23..=31: 0b101111111}
    carved_from: SOPK
    fields: {op: 16..=22, simm16: 0..=15}
