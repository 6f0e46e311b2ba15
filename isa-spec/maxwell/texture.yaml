# Textures and surfaces. They decode and print, and are refused.
encodings:
  # A bound texture has its index in the instruction, and a bindless one (`.B`) in a register.
  TEXTURE:
    extends: PLAIN
    fields: {rb: 20..=27, shape: 28..=30 as Shape, mask: 31..=34 as Hex, handle: 36..=48 as Hex, nodep: 49}
    values: {bindless: false, slot_b: 0}
    operands:
      b: "Gpr { code: rb }"
  BINDLESS:
    extends: TEXTURE
    fields: {handle: ~}
    values: {bindless: true, handle: 0}
    operands:
      handle: "Hex { code: handle }"

  TEX_BOUND: {extends: TEXTURE, fields: {aoffi: 54, lod: 55..=57, lc: 58}}
  TEX_BINDLESS: {extends: BINDLESS, fields: {aoffi: 36, lod: 37..=39, lc: 40}}
  TLD4_BOUND: {extends: TEXTURE, fields: {offsets: 54..=55, component: 56..=57}}
  TLD4_BINDLESS: {extends: BINDLESS, match: {40: 0}, fields: {offsets: 36..=37, component: 38..=39}}

  # The short forms, which write two register pairs.
  SHORT_TEXTURE:
    extends: TEXTURE
    fields: {shape: ~, mask: ~, second: 28..=35 as Gpr}

  SURFACE:
    extends: PLAIN
    fields: {dimension: 33..=35, clamp: 49..=50, bound: 51, raw: 52}
    values: {slot_b: 0, sparse: false, resident: 0, rb: "bits(word(0), 20, 8)", kind: "bits(word(1), 4, 3)",
        typed: false}
    valid: dimension < 6 && clamp != 3
    operands:
      address: "Address { offset: 0 }"
      b: "Gpr { code: rb }"
      surface: "Either { is_immediate: bound, immediate: bits(word(1), 4, 13), code: bits(word(1), 7, 8) }"
      resident: "Predicate { code: PT - resident, optional: !sparse }"
  TYPED_SURFACE:
    extends: SURFACE
    fields: {bound: ~, raw: ~, kind: 51..=53}
    values: {bound: true, raw: true, typed: true}
  SPARSE_SURFACE:
    extends: SURFACE
    fields: {bound: ~, raw: ~, sparse_result: 51..=53}
    values: {bound: false, raw: true, sparse: true, resident: sparse_result}

kinds:
  Shape:
    parameters: "code: u32"
    print: print!("{}{}", on(bit(code, 0), "ARRAY_"), ["1D", "2D", "3D", "CUBE"][code >> 1])
    read: code

  # One shape for each value of a short form's mode.
  SampleShape:
    parameters: "code: u32"
    print: print!("{}", match code { 0 => "1D", 1..=6 => "2D", 7..=9 => "ARRAY_2D", 10 | 11 => "3D", _ => "CUBE" })
    valid: code < 14
    read: code

  LoadShape:
    parameters: "code: u32"
    print: print!("{}", match code { 0 | 1 => "1D", 7 => "3D", 8 => "ARRAY_2D", _ => "2D" })
    valid: bit(0x11f7u32, code)
    read: code

  Components:
    parameters: "code: u32"
    print: |
      let (few, many) = (["R", "G", "B", "A", "RG", "RA", "GA", "BA"], ["RGB", "RGA", "RBA", "GBA", "RGBA"]);
      print!("{}", if second == RZ { few[code] } else { many[code] })
    valid: second == RZ || code < 5
    read: code

  Query:
    parameters: "code: u32"
    print: |
      match code {
          1 => print!("TEX_HEADER_DIMENSION"),
          2 => print!("TEX_HEADER_TEXTURE_TYPE"),
          5 => print!("TEX_HEADER_SAMPLER_POS"),
          16..=22 => print!("TEX_SAMPLER_{}", ["FILTER", "LOD", "WRAP", "BORDER_COLOR"][code / 2 - 8]),
          _ => print!("{}", code / 2),
      }
    valid: code == 1 || code == 2 || code == 5 || code >= 6 && code & 1 == 0
    read: code

instructions:
  TEX:
    encoding: {TEX_BOUND: 0xc000, TEX_BINDLESS: 0xde80}
    fields: {ndv: 35, dc: 50, extra: 51..=53}
    valid: lod != 4 && lod != 5
    operands: "extra: bool, d: u32, a: u32, #[optional] b: u32, handle: u32, shape: u32, mask: u32"
    print: |
      let lods = ["", ".LZ", ".LB", ".LL", "", "", ".LBA", ".LLA"];
      texture_syntax([on(bindless, ".B"), lods[lod], on(lc, ".LC"), on(aoffi, ".AOFFI"), on(dc, ".DC"), on(ndv,
          ".NDV")])
    refused: textures are not emulated

  TLD:
    encoding: {TEXTURE: 0xdc00, BINDLESS: 0xdd00}
    fields: {aoffi: 35, ms: 50, extra: 51..=53, cl: 54, ll: 55}
    operands: "extra: bool, d: u32, a: u32, #[optional] b: u32, handle: u32, shape: u32, mask: u32"
    print: |
      texture_syntax([on(bindless, ".B"), if ll { ".LL" } else { ".LZ" }, on(aoffi, ".AOFFI"), on(ms, ".MS"), on(cl,
          ".CL")])
    refused: textures are not emulated

  TLD4:
    encoding: {TLD4_BOUND: 0xc800, TLD4_BINDLESS: 0xdec0}
    fields: {ndv: 35, dc: 50, extra: 51..=53}
    valid: offsets != 3
    operands: "extra: bool, d: u32, a: u32, #[optional] b: u32, handle: u32, shape: u32, mask: u32"
    print: |
      texture_syntax([COMPONENTS[component], on(bindless, ".B"), ["", ".AOFFI", ".PTP"][offsets], on(dc, ".DC"),
          on(ndv, ".NDV")])
    refused: textures are not emulated

  TXD:
    encoding: {TEXTURE: 0xde00, BINDLESS: 0xde40}
    fields: {aoffi: 35, lc: 50, extra: 51..=53}
    operands: "extra: bool, d: u32, a: u32, b: u32, handle: u32, shape: u32, mask: u32"
    print: texture_syntax([on(bindless, ".B"), on(lc, ".LC"), on(aoffi, ".AOFFI")])
    refused: textures are not emulated

  TMML:
    encoding: {TEXTURE: 0xdf58}
    fields: {ndv: 35}
    operands: "d: u32, a: u32, handle: u32, shape: u32, mask: u32"
    print: texture_syntax([".LOD", on(ndv, ".NDV")])
    refused: textures are not emulated

  TMML.B:
    encoding: {BINDLESS: 0xdf60}
    fields: {ndv: 35}
    operands: "d: u32, a: u32, #[optional] b: u32, handle: u32, shape: u32, mask: u32"
    print: texture_syntax([".LOD", on(ndv, ".NDV")])
    refused: textures are not emulated

  TXA:
    encoding: {TEXTURE: 0xdf40}
    fields: {ndv: 35}
    operands: "d: u32, a: u32, handle: u32, mask: u32"
    print: texture_syntax([on(ndv, ".NDV")])
    refused: textures are not emulated

  TXQ:
    encoding: {TEXTURE: 0xdf48, BINDLESS: 0xdf50}
    fields: {rb: ~, query: 22..=27 as Query}
    operands: "d: u32, a: u32, query: u32, handle: u32, mask: u32"
    print: texture_syntax([on(bindless, ".B")])
    refused: textures are not emulated

  TEXS:
    encoding: {SHORT_TEXTURE: 0xd000}
    fields: {components: 50..=52 as Components, mode: 53..=56 as SampleShape, single: 59}
    operands: "second: u32, d: u32, a: u32, #[optional] b: u32, handle: u32, mode: u32, components: u32"
    print: |
      let modes = [".LZ", "", ".LZ", ".LL", ".DC", ".LL.DC", ".LZ.DC", "", ".LZ", ".LZ.DC", "", ".LZ", "", ".LL"];
      texture_syntax([on(!single, ".F16"), modes[mode]])
    refused: textures are not emulated

  TLDS:
    encoding: {SHORT_TEXTURE: 0xd200}
    fields: {components: 50..=52 as Components, mode: 53..=56 as LoadShape, single: 59}
    operands: "second: u32, d: u32, a: u32, #[optional] b: u32, handle: u32, mode: u32, components: u32"
    print: |
      let modes = match mode { 1 | 5 => ".LL", 4 => ".LZ.AOFFI", 6 => ".LZ.MS", 12 => ".LL.AOFFI", _ => ".LZ" };
      texture_syntax([on(!single, ".F16"), modes])
    refused: textures are not emulated

  TLD4S:
    encoding: {SHORT_TEXTURE: 0xdf00}
    fields: {dc: 50, aoffi: 51, component: 52..=53, halves: 55}
    operands: "second: u32, d: u32, a: u32, b: u32, handle: u32"
    print: texture_syntax([on(halves, ".F16"), COMPONENTS[component], on(aoffi, ".AOFFI"), on(dc, ".DC")])
    refused: textures are not emulated

  CCTLT:
    encoding: {PLAIN: 0xebf0}
    fields: {action: 0..=1, handle: 36..=48 as Hex}
    valid: action == 1 || action == 0 && handle == 0
    operands: "handle: u32"
    print: if action == 0 { head([".IVALL"]) } else { syntax([".IVTH"]) }
    refused: textures are not emulated

  CCTLT.IVTH:
    encoding: {PLAIN: 0xebe8}
    match: {0..=1: 1}
    fields: {handle: 39..=46 as Gpr}
    operands: "handle: u32"
    refused: textures are not emulated

  STP:
    encoding: {UNGUARDED: 0xeea0}
    fields: {phase: 20..=27 as Hex, waits: 31}
    operands: "phase: u32"
    print: syntax([on(waits, ".WAIT"), PHASES[reuse & 3]])
    refused: textures are not emulated

  SULD:
    encoding: {SURFACE: 0xeb00}
    fields: {format: 20..=23, cache: 24..=25, resident: 30..=32}
    valid: surface_format_exists()
    operands: "resident: bool, d: u32, address: u32, surface: u32"
    print: surface_transfer_syntax(LOAD_CACHES[cache])
    refused: surfaces are not emulated

  SUST:
    encoding: {SURFACE: 0xeb20}
    fields: {format: 20..=23, cache: 24..=25}
    valid: surface_format_exists()
    operands: "address: u32, d: u32, surface: u32"
    print: surface_transfer_syntax(STORE_CACHES[cache])
    refused: surfaces are not emulated

  SURED:
    encoding: {SURFACE: 0xeb40}
    fields: {kind: 20..=22, bytes: 23, operation: 24..=26}
    operands: "address: u32, d: u32, surface: u32"
    print: surface_atomic_syntax(ATOMIC_OPERATIONS[operation])
    refused: surfaces are not emulated

  SUATOM:
    encoding: {TYPED_SURFACE: 0xea00, SURFACE: 0xea60, SPARSE_SURFACE: 0xeb80}
    fields: {bytes: 28, operation: 29..=32}
    valid: operation < 9 && surface_atomic_exists()
    operands: "resident: bool, d: u32, address: u32, b: u32, surface: u32"
    print: surface_atomic_syntax(ATOMIC_OPERATIONS[operation])
    refused: surfaces are not emulated

  SUATOM.CAS:
    encoding: {TYPED_SURFACE: 0xea80, SURFACE: 0xeac0}
    fields: {bytes: 28, unused: 29, resident: 30..=32}
    valid: (raw || !unused && resident == 0) && surface_atomic_exists()
    operands: "resident: bool, d: u32, address: u32, b: u32, surface: u32"
    print: |
      print_guard(guard);
      print!("SUATOM");
      print_surface_atomic(".CAS");
      operands();
    refused: surfaces are not emulated

functions: |
  const COMPONENTS: [&str; 4] = [".R", ".G", ".B", ".A"];
  const DIMENSIONS: [&str; 6] = [".1D", ".1D_BUFFER", ".1D_ARRAY", ".2D", ".2D_ARRAY", ".3D"];
  const PHASES: [&str; 4] = ["", ".T", ".P", ".INVALIDPHASE3"];
  const CLAMPS: [&str; 3] = [".IGN", "", ".TRAP"];

  /// The bits that elsewhere mean reuse give a texture instruction's phase.
  const fn texture_syntax<const N: u32>(suffixes: [&str; N]) {
      head(suffixes);
      print!("{}{}", on(nodep, ".NODEP"), PHASES[reuse & 3]);
      operands();
  }

  fn surface_format_exists() -> bool {
      if raw { format & 7 != 7 } else { format != 0 }
  }

  /// A bound surface's index lies where a raw atomic's type would.
  fn surface_atomic_exists() -> bool {
      typed || !(bound && raw)
  }

  const fn surface_transfer_syntax(policy: &str) {
      head([if raw { ".D" } else { ".P" }, on(raw && bit(format, 3), ".BA"), DIMENSIONS[dimension], policy]);
      if raw {
          print!("{}", SIZES[format & 7]);
      } else if format != 15 {
          print!(".");
          for i in 0..4 { print!("{}", on(bit(format, i), ["R", "G", "B", "A"][i])); }
      }
      print!("{}", CLAMPS[clamp]);
      operands();
  }

  fn print_surface_atomic(action: &str) {
      print!("{}{}{}{action}", if raw { ".D" } else { ".P" }, on(raw && bytes, ".BA"), DIMENSIONS[dimension]);
      print!("{}{}", on(raw, ATOMIC_KINDS[kind]), CLAMPS[clamp]);
  }

  const fn surface_atomic_syntax(action: &str) {
      head([""]);
      print_surface_atomic(action);
      operands();
  }
