# The graphics stages' instructions. They decode and print, and are refused.
encodings:
  # Outside a patch, an attribute has an offset or a register (`.PHYS`), and not both.
  ATTRIBUTE:
    extends: PLAIN
    fields: {offset: 20..=30 as i32, patch: 31, vertex: 39..=46 as Gpr, words: 47..=48}
    values:
      slot_b: 0
      physical: "!patch && ra != RZ"
    valid: "!physical || offset == 0"
    operands:
      attribute: "Attribute { base: ra, offset, width: 10 }"

  INTERPOLATE:
    extends: PLAIN
    fields:
      {rb: 20..=27, offset: 28..=37, indexed: 38, rc: 39..=46, pc_in: 47..=50, sat: 51, sample: 52..=53, mode: 54..=55}
    valid: sample != 3 && (indexed || ra == RZ)
    values: {slot_b: 0}
    operands:
      attribute: InterpolatedAttribute
      b: "Gpr { code: rb, optional: !indexed && rc == RZ && pc_in == PT }"
      c: "Gpr { code: rc, optional: true }"
      pc_in: "Predicate { code: pc_in, optional: !indexed }"

kinds:
  Attribute:
    parameters: "base: u32, offset: i32, width: u32"
    print: |
      print!("a[");
      print_address(base, if base == RZ { offset & 0x3ff } else { offset }, width);
      print!("]");
    read: "0"

  InterpolatedAttribute:
    print: |
      print!("a[");
      if indexed { print_register(ra) } else { print!("{offset:#x}") }
      print!("]");
    read: "0"

  Displacement:
    parameters: "code: u32"
    print: |
      if ra != RZ { print_register(ra); }
      let offset = if ra == RZ { code as i32 & 0x3ff } else { (code as i32) << 21 >> 21 };
      if offset != 0 { print!("{}", on(ra != RZ, ", ")); print_signed(offset); }
    read: code

instructions:
  ALD:
    encoding: {ATTRIBUTE: 0xefd8}
    fields: {output: 32}
    operands: "d: u32, attribute: u32, #[optional] vertex: u32"
    print: syntax([on(output, ".O"), on(patch, ".P"), on(physical, ".PHYS"), ATTRIBUTE_SIZES[words]])
    refused: it belongs to a graphics stage

  AST:
    encoding: {ATTRIBUTE: 0xeff0}
    operands: "attribute: u32, d: u32, #[optional] vertex: u32"
    print: syntax([on(patch, ".P"), on(physical, ".PHYS"), ATTRIBUTE_SIZES[words]])
    refused: it belongs to a graphics stage

  AL2P:
    encoding: {PLAIN: 0xefa0}
    fields: {offset: 20..=30 as Displacement, output: 32, extra: 44..=46, words: 47..=48}
    operands: "extra: bool, d: u32, offset: u32"
    print: syntax([on(output, ".O"), ATTRIBUTE_SIZES[words]])
    refused: it belongs to a graphics stage

  IPA:
    encoding: {INTERPOLATE: 0xe000}
    operands: "d: u32, attribute: u32, b: u32, c: u32, pc_in: bool"
    print: |
      let (modes, samples) = ([".PASS", "", ".CONSTANT", ".SC"], ["", ".CENTROID", ".OFFSET"]);
      syntax([on(indexed, ".IDX"), modes[mode], samples[sample], on(sat, ".SAT")])
    refused: it belongs to a graphics stage

  ISBERD:
    encoding: {MEMORY: 0xefd0}
    fields: {skew: 31, output: 32, area: 33..=34, size: 47..=48}
    values: {offset: 0}
    valid: size != 3
    operands: "d: u32, address: u32"
    print: |
      syntax([on(output, ".O"), ["", ".PATCH", ".PRIM", ".ATTR"][area], on(skew, ".SKEW"), ["", ".U16", ".32"][size]])
    refused: it belongs to a graphics stage

  PIXLD:
    encoding: {MEMORY: 0xefe8}
    fields: {offset: 20..=27 as i32, mode: 31..=33, extra: 45..=47}
    values: {offset_bits: 8}
    valid: mode < 6
    operands: "d: u32, extra: bool, address: u32"
    print: syntax([["", ".COVMASK", ".COVERED", ".OFFSET", ".CENTROID_OFFSET", ".MY_INDEX"][mode]])
    refused: it belongs to a graphics stage

  OUT:
    encoding: {REG: 0xfbe0, CONST: 0xebe0, IMM: 0xf6e0}
    fields: {action: 39..=40}
    values: {slot_b: 0}
    valid: action != 0
    operands: "d: u32, a: u32, b: u32"
    print: syntax([["", ".EMIT", ".CUT", ".EMIT_THEN_CUT"][action]])
    refused: it belongs to a graphics stage

  KIL:
    encoding: {LEAVE: 0xe330}
    fields: {_unused: 51}
    operands: "test: bool"
    refused: it belongs to a graphics stage

  VOTE.VTG:
    encoding: {PLAIN: 0x50e0}
    fields: {state: 20..=47 as Hex, mode: 48..=49}
    valid: mode != 3
    operands: "state: u32"
    print: syntax([[".R", ".A", ".RA"][mode]])
    refused: it belongs to a graphics stage

  # They make a quad's helper lanes active, and undo that.
  "{quads}":
    for: {quads: {SAM: 0xe370, RAM: 0xe380}}
    encoding: {UNGUARDED: quads}
    fields: {_unused: 51}
    refused: it belongs to a graphics stage

functions: |
  const ATTRIBUTE_SIZES: [&str; 4] = ["", ".64", ".96", ".128"];
