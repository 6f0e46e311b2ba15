# Images, interpolation and exports.
encodings:
  # Operands: vdata, vaddr, srsrc and ssamp. An instruction's values say how many registers the first two have.
  MIMG:
    match: {26..=31: 0b111100}
    words: 2 + nsa
    fields:
      op: [18..=24, 0]
      nsa: 1..=2
      dim: 3..=5
      dlc: 7
      dmask: 8..=11
      unorm: 12
      glc: 13
      r128: 15
      tfe: 16
      lwe: 17
      slc: 25
      vaddr: 32..=39
      vdata: 40..=47
      srsrc: 48..=52
      ssamp: 53..=57
      a16: 62
      d16: 63
    values:
      # How many of an offset, a bias and a reference value come first in the address.
      extras: 0
      gradients: Gradients::None
      coordinates: true
      # Whether a level, a lod or a clamp comes last.
      level: false
      data: ImageData::Texel
      sampled: false
    operands:
      vdata: "ImageRegisters { code: vdata }"
      vaddr: "ImageAddress { code: vaddr }"
      srsrc: "ScalarReg { code: srsrc * 4 }"
      ssamp: "ScalarReg { code: ssamp * 4 }"
    print: |
      mnemonic();
      if sampled && nsa != 0 { print!(" ") }
      operands();
      if dmask != 0 { print!(" dmask:{dmask:#x}") }
      if generation == Rdna2 {
          print!(" dim:SQ_RSRC_IMG_{}", ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"][dim]);
      }
      print_flag(unorm, "unorm");
      print_cache_flags();
      for (set, name) in [(r128, "r128"), (a16, "a16"), (tfe, "tfe"), (lwe, "lwe")] { print_flag(set, name); }
      print_flag(generation == Gcn && da, "da");
      print_flag(d16, "d16");
    generations:
      Gcn:
        extends: Image
        words: 2
        fields:
          op: [18..=24, 0]
          dmask: 8..=11
          unorm: 12
          glc: 13
          da: 14
          r128: 15
          tfe: 16
          lwe: 17
          slc: 25
          vaddr: 32..=39
          vdata: 40..=47
          srsrc: 48..=52
          ssamp: 53..=57
          half_address: 62
          half_data: 63

  VINTRP:
    match: {26..=31: 0b110010}
    fields: {vsrc: 0..=7, channel: 8..=9, attr: 10..=15, op: 16..=17, vdst: 18..=25 as VectorReg}
    operands:
      src1: "Source { code: V0 + vsrc }"
      parameter: "Parameter { code: vsrc }"
      attribute: "Attribute { attr, channel }"
    brings: {VINTRP_E64: op + 0x200}
    print: |
      mnemonic();
      if generation == Rdna2 { print!("_e32"); }
      operands();
    generations: {Gcn: {extends: Skippable, brings: ~}}

  VINTRP_E64:
    extends: VOP3
    match: {}
    carved_from: [VOP3, VOP3B, VOPC_E64]
    fields: {src0: ~, attr: 32..=37, channel: 38..=39, high: 40}
    values: {halves: false}
    operands:
      parameter: "Parameter { code: src1 }"
      attribute: "Attribute { attr, channel }"
    print: |
      mnemonic();
      if !halves { print!("_e64") }
      operands();
      print_flag(halves && high, "high");
      print_output_modifiers(clamp, omod);
    generations: {Gcn: ~}

  EXP:
    match: {27..=31: 0b11111}
    words: 2
    fields: {enable: 0..=3, target: 4..=9, compr: 10, done: 11, vm: 12, op: 26, sources: 32..=63}
    print: |
      mnemonic();
      match target {
          0..=7 => print!(" mrt{target}"),
          8 => print!(" mrtz"),
          9 => print!(" null"),
          12..=16 if generation == Rdna2 || target < 16 => print!(" pos{}", target - 12),
          20 if generation == Rdna2 => print!(" prim"),
          32..=63 => print!(" param{}", target - 32),
          _ => print!(" invalid_target_{target}"),
      }
      for i in 0..4 {
          print!("{}", if i == 0 { " " } else { ", " });
          print_address(bits(sources, if compr { i / 2 * 8 } else { i * 8 }, 8), bit(enable, i) as u32);
      }
      print_flag(done, "done");
      print_flag(compr, "compr");
      print_flag(vm, "vm");
    generations: {Gcn: {extends: Skippable}}
