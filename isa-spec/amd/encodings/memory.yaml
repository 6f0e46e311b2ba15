# Memory instructions other than images. A vector operand has the kind VectorReg: any number of words, or 8 or 16 bits
# of a register (the high half with #[high]). A 16-bit result keeps the other half. Results obey EXEC by themselves;
# a body passes `when: active` to its access.
encodings:
  DS:
    match: {26..=31: 0b110110}
    words: 2
    fields:
      offset0: 0..=7
      offset1: 8..=15
      gds: 17
      op: 18..=25
      addr: 32..=39 as VectorReg
      data0: 40..=47 as VectorReg
      data1: 48..=55 as VectorReg
      vdst: 56..=63 as VectorReg
    values:
      offset: offset1 << 8 | offset0
      # True where the two offsets are separate.
      paired: false
      # True for ds_swizzle_b32, whose offset is a pattern.
      swizzle: false
      # False for the atomics that leave out `returned`.
      returns: true
    operands:
      returned: "Returned { code: vdst, glc: returns }"
    print: |
      mnemonic();
      operands();
      if paired {
          print_number("offset0", offset0 as i32);
          print_number("offset1", offset1 as i32);
      } else if swizzle {
          print_swizzle(offset);
      } else {
          print_number("offset", offset as i32);
      }
      print_flag(gds, "gds");
    generations: {Gcn: {extends: Skippable}}

  # Operands: vdata, vaddr (`[u32; 2]`: the index and the offset, each 0 unless enabled), srsrc (`[u32; 4]`), soffset.
  Buffer:
    words: 2
    fields:
      offset: 0..=11
      offen: 12
      idxen: 13
      glc: 14
      dlc: 15
      vaddr: 32..=39
      vdata: 40..=47
      srsrc: 48..=52
      slc: 54
      tfe: 55
      soffset: 56..=63 as ScalarSource
    operands:
      vdata: "VectorReg { code: vdata }"
      vaddr: "BufferAddress { code: vaddr, idxen, offen }"
      srsrc: "ScalarReg { code: srsrc * 4 }"
    generations: {Gcn: {extends: Skippable}}

  MUBUF:
    extends: Buffer
    match: {26..=31: 0b111000}
    fields: {lds: 16, op: 18..=25}
    values: {names_format: false, format: 0}
    operands:
      vdata: "VectorReg { code: vdata, hidden: lds, status: tfe }"
      # What an atomic writes back to vdata with `glc`.
      returned: "ReturnedInPlace { code: vdata, glc }"
    print: |
      mnemonic();
      operands();
      if has_operand("srsrc") {
          print_buffer_modifiers();
          print_flag(lds, "lds");
          print_flag(tfe, "tfe");
      }
    generations: {Gcn: {extends: AddressedBuffer, fields: {lds: 16, op: 18..=24}}}

  MTBUF:
    extends: Buffer
    match: {26..=31: 0b111010}
    fields: {op: [16..=18, 53], format: 19..=25}
    values: {names_format: true}
    print: |
      mnemonic();
      operands();
      if generation == Gcn { print_format_pair(format) } else { print_buffer_format(format) }
      print_buffer_modifiers();
    generations: {Gcn: {extends: AddressedBuffer, fields: {op: 16..=18, format: [23..=25, 19..=22]}}}

  # Operands: vdst, addr, data, saddr. An atomic names `returned` in the place of vdst: it exists only with `glc`.
  Flat:
    words: 2
    fields:
      offset: 0..=11 as i32
      dlc: 12
      lds: 13
      glc: 16
      slc: 17
      op: 18..=24
      addr: 32..=39
      data: 40..=47 as VectorReg
      saddr: 48..=54
      vdst: 56..=63
    operands:
      vdst: "VectorReg { code: vdst, hidden: lds }"
      returned: "Returned { code: vdst, glc }"
    print: |
      mnemonic();
      operands();
      print_number("offset", if word(0) & 0xc000 == 0 { offset & 0xfff } else { offset });
      print_cache_flags();
      print_flag(lds, "lds");
    generations: {Gcn: {extends: Skippable}}

  # `addr: u64`. Its `saddr` is 0, and does not print.
  FLAT:
    extends: Flat
    match: {26..=31: 0b110111, 14..=15: 0}
    operands:
      addr: "VectorReg { code: addr }"
      saddr: "Implied { code: NULL }"
    generations:
      Gcn:
        match: {26..=31: 0b110111}
        fields: {offset: ~, dlc: ~, lds: ~, saddr: ~}
        values: {offset: 0i32, dlc: false, lds: false}
