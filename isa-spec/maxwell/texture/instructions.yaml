# The texture and surface instructions, and where their operands lie.
#
# A long form reads two runs of registers. `a` has the layer, as 16 bits, and then the position. `b` has the handle, the
# level or the bias, the offsets, and then the reference or the sample. Each is there only if the instruction has it.
encodings:
  # A bound texture has its index in the instruction, and a bindless one (`.B`) in a register.
  TEXTURE:
    extends: PLAIN
    fields: {rb: 20..=27, shape: 28..=30 as Shape, mask: 31..=34 as Hex, handle: 36..=48 as Hex, nodep: 49}
    values: {bindless: false, slot_b: 0, cache: 0}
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
        typed: false, cache: 0}
    valid: dimension < 6 && clamp != 3
    operands:
      address: "Address { offset: 0 }"
      b: "Gpr { code: rb }"
      surface: "Either { is_immediate: bound, immediate: bits(word(1), 4, 13), code: bits(word(1), 7, 8) }"
      resident: "Predicate { code: PT - resident, optional: !sparse }"
  SURFACE_TRANSFER:
    extends: SURFACE
    fields: {format: 20..=23, cache: 24..=25}
    values: {size: format & 7}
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
    operands: "extra: Out<bool>, d: u32, a: u32, #[optional] b: u32, handle: u32, shape: u32, mask: u32"
    print: |
      let lods = ["", ".LZ", ".LB", ".LL", "", "", ".LBA", ".LLA"];
      texture_syntax([on(bindless, ".B"), lods[lod], on(lc, ".LC"), on(aoffi, ".AOFFI"), on(dc, ".DC"), on(ndv,
          ".NDV")])
    does: |
      let (has_layer, has_lod) = (bit(shape_code(), 0) || lc, lod >= 2);
      let (lod_at, offsets_at) = (rb + bindless as u32, rb + bindless as u32 + has_lod as u32);
      let detail = if bit(lod, 0) { Detail::Level } else { implicit_detail(ndv) };
      let has_bias = has_lod && detail == Detail::Quad;
      let lookup = Lookup {
          shape: shape_code(),
          position: bitcast::<[f32; 3]>(read_position(shape_code(), ra + has_layer as u32)),
          layer: if bit(shape_code(), 0) { r[ra] & 0xffff } else { 0 },
          detail, has_bias,
          lod: if has_bias || has_lod && bit(lod, 0) { f32::from_bits(r[lod_at]) } else { 0.0 },
          has_min_lod: lc, min_lod: if lc { fixed_point(bits(r[ra], 16, 12) as i32) } else { 0.0 },
          compares: dc, reference: f32::from_bits(r[offsets_at + aoffi as u32]),
          offset: if aoffi { read_offsets(shape_code(), guarded(r[offsets_at]), 4, 4) } else { [0; 3] },
          mask: channel_mask(), ..
      };
      write_channels(rd, sample_texture(texture_handle(rb), lookup).0, channel_mask());
      extra = false;

  TLD:
    encoding: {TEXTURE: 0xdc00, BINDLESS: 0xdd00}
    fields: {aoffi: 35, ms: 50, extra: 51..=53, cl: 54, ll: 55}
    operands: "extra: Out<bool>, d: u32, a: u32, #[optional] b: u32, handle: u32, shape: u32, mask: u32"
    print: |
      texture_syntax([on(bindless, ".B"), if ll { ".LL" } else { ".LZ" }, on(aoffi, ".AOFFI"), on(ms, ".MS"), on(cl,
          ".CL")])
    does: |
      let (level_at, offsets_at) = (rb + bindless as u32, rb + bindless as u32 + ll as u32);
      let fetch = Fetch {
          shape: shape_code(),
          position: read_position(shape_code(), ra + (shape_code() & 1)),
          layer: if bit(shape_code(), 0) { r[ra] & 0xffff } else { 0 },
          level: if ll { r[level_at] } else { 0 },
          names_sample: ms, sample: if ms { r[offsets_at + aoffi as u32] } else { 0 },
          offset: if aoffi { read_offsets(shape_code(), guarded(r[offsets_at]), 4, 4) } else { [0; 3] },
          clamps: cl,
      };
      write_channels(rd, load_texture(texture_handle(rb), fetch).0, channel_mask());
      extra = false;

  TLD4:
    encoding: {TLD4_BOUND: 0xc800, TLD4_BINDLESS: 0xdec0}
    fields: {ndv: 35, dc: 50, extra: 51..=53}
    valid: offsets != 3
    operands: "extra: Out<bool>, d: u32, a: u32, #[optional] b: u32, handle: u32, shape: u32, mask: u32"
    print: |
      texture_syntax([COMPONENTS[component], on(bindless, ".B"), ["", ".AOFFI", ".PTP"][offsets], on(dc, ".DC"),
          on(ndv, ".NDV")])
    does: |
      let offsets_at = rb + bindless as u32;
      let lookup = Lookup {
          shape: shape_code(),
          position: bitcast::<[f32; 3]>(read_position(shape_code(), ra + (shape_code() & 1))),
          layer: if bit(shape_code(), 0) { r[ra] & 0xffff } else { 0 },
          compares: dc, reference: f32::from_bits(r[offsets_at + offsets]),
          mask: 1 << component, ..
      };
      let words = if offsets == 0 { [0u32; 2] } else { [guarded(r[offsets_at]), guarded(r[offsets_at + 1])] };
      write_channels(rd, gather_texture(texture_handle(rb), lookup, offsets == 2, words).0, channel_mask());
      extra = false;

  # `a` has the handle, the position, and then the layer, the offsets and the clamp in one word. `b` has each axis's slopes.
  TXD:
    encoding: {TEXTURE: 0xde00, BINDLESS: 0xde40}
    fields: {aoffi: 35, lc: 50, extra: 51..=53}
    operands: "extra: Out<bool>, d: u32, a: u32, b: u32, handle: u32, shape: u32, mask: u32"
    print: texture_syntax([on(bindless, ".B"), on(lc, ".LC"), on(aoffi, ".AOFFI")])
    does: |
      let first = ra + bindless as u32;
      let (last, layer_bits) = (guarded(r[first + axes_of(shape_code())]), if lc { 12u32 } else { 16 });
      let mut lookup = Lookup {
          shape: shape_code(),
          position: bitcast::<[f32; 3]>(read_position(shape_code(), first)),
          layer: if bit(shape_code(), 0) { bits(last, 0, layer_bits) } else { 0 },
          detail: Detail::Slopes,
          has_min_lod: lc, min_lod: if lc { fixed_point((last >> 20) as i32) } else { 0.0 },
          offset: if aoffi { read_offsets(shape_code(), last >> layer_bits, 4, 4) } else { [0; 3] },
          mask: channel_mask(), ..
      };
      for i in 0..6 { if i % 3 < axes_of(shape_code()) { lookup.slopes[i] = f32::from_bits(r[rb + 2 * (i % 3) + i / 3]); } }
      write_channels(rd, sample_texture(texture_handle(ra), lookup).0, channel_mask());
      extra = false;

  TMML:
    encoding: {TEXTURE: 0xdf58}
    fields: {ndv: 35}
    operands: "d: u32, a: u32, handle: u32, shape: u32, mask: u32"
    print: texture_syntax([".LOD", on(ndv, ".NDV")])
    does: measure_lod();

  TMML.B:
    encoding: {BINDLESS: 0xdf60}
    fields: {ndv: 35}
    operands: "d: u32, a: u32, #[optional] b: u32, handle: u32, shape: u32, mask: u32"
    print: texture_syntax([".LOD", on(ndv, ".NDV")])
    does: measure_lod();

  TXA:
    encoding: {TEXTURE: 0xdf40}
    fields: {ndv: 35}
    operands: "d: u32, a: u32, handle: u32, mask: u32"
    print: texture_syntax([on(ndv, ".NDV")])
    refused: no meaning is known for it

  TXQ:
    encoding: {TEXTURE: 0xdf48, BINDLESS: 0xdf50}
    fields: {rb: ~, query: 22..=27 as Query}
    operands: "d: u32, a: u32, query: u32, handle: u32, mask: u32"
    print: texture_syntax([on(bindless, ".B")])
    does: |
      let texture = open_texture(texture_handle(ra));
      if raw_field(query) == 1 {
          write_channels(rd, query_size(texture, r[ra + bindless as u32]), channel_mask());
      } else if raw_field(query) == 2 && channel_mask() == 4 {
          r[rd] = if !texture.exists { 0 } else if has_samples(texture.kind) { sample_count(texture.words) } else { 1 };
      } else {
          refuse("only the queries of a size and of the number of samples have a known meaning");
      }

  TEXS:
    encoding: {SHORT_TEXTURE: 0xd000}
    fields: {components: 50..=52 as Components, mode: 53..=56 as SampleShape, single: 59}
    operands: "second: u32, d: u32, a: u32, #[optional] b: u32, handle: u32, mode: u32, components: u32"
    print: |
      let modes = [".LZ", "", ".LZ", ".LL", ".DC", ".LL.DC", ".LZ.DC", "", ".LZ", ".LZ.DC", "", ".LZ", "", ".LL"];
      texture_syntax([on(!single, ".F16"), modes[mode]])
    does: |
      let mode = raw_field(mode);
      let shape = [0u32, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4, 4, 6, 6][mode];
      let (has_lod, compares) = (bit(0x2028u32, mode), bit(0x0270u32, mode));
      let lod_at = (shape & 1) + axes_of(shape);
      let sources = short_sources(lod_at + has_lod as u32 + compares as u32);
      let mut lookup = Lookup {
          shape,
          layer: if bit(shape, 0) { sources[0] & 0xffff } else { 0 },
          detail: if bit(0x1492u32, mode) { implicit_detail(false) } else { Detail::Level },
          lod: if has_lod { f32::from_bits(sources[lod_at]) } else { 0.0 },
          compares, reference: f32::from_bits(sources[lod_at + has_lod as u32]),
          mask: short_mask(raw_field(components), raw_field(second) != RZ), ..
      };
      for axis in 0..3 { if axis < axes_of(shape) { lookup.position[axis] = f32::from_bits(sources[(shape & 1) + axis]); } }
      write_short(raw_field(second), sample_texture(texture_handle(RZ), lookup), lookup.mask, !single);

  TLDS:
    encoding: {SHORT_TEXTURE: 0xd200}
    fields: {components: 50..=52 as Components, mode: 53..=56 as LoadShape, single: 59}
    operands: "second: u32, d: u32, a: u32, #[optional] b: u32, handle: u32, mode: u32, components: u32"
    print: |
      let modes = match mode { 1 | 5 => ".LL", 4 => ".LZ.AOFFI", 6 => ".LZ.MS", 12 => ".LL.AOFFI", _ => ".LZ" };
      texture_syntax([on(!single, ".F16"), modes])
    does: |
      let mode = raw_field(mode);
      let shape = match mode { 0 | 1 => 0u32, 7 => 4, 8 => 3, _ => 2 };
      let (has_level, has_offsets, level_at) = (bit(0x1022u32, mode), bit(0x1010u32, mode), axes_of(shape));
      // An array's layer is alone in `a`.
      let sources = if mode == 8 { [r[rb], r[rb + 1], 0, 0] } else { short_sources(level_at + has_level as u32 + (has_offsets || mode == 6) as u32) };
      let mut fetch = Fetch {
          shape,
          layer: if mode == 8 { r[ra] & 0xffff } else { 0 },
          level: if has_level { sources[level_at] } else { 0 },
          names_sample: mode == 6, sample: if mode == 6 { sources[level_at] } else { 0 },
          offset: if has_offsets { read_offsets(shape, guarded(sources[level_at + has_level as u32]), 4, 4) } else { [0; 3] }, ..
      };
      for axis in 0..3 { if axis < axes_of(shape) { fetch.position[axis] = sources[axis]; } }
      let mask = short_mask(raw_field(components), raw_field(second) != RZ);
      write_short(raw_field(second), load_texture(texture_handle(RZ), fetch), mask, !single);

  TLD4S:
    encoding: {SHORT_TEXTURE: 0xdf00}
    fields: {dc: 50, aoffi: 51, component: 52..=53, halves: 55}
    operands: "second: u32, d: u32, a: u32, b: u32, handle: u32"
    print: texture_syntax([on(halves, ".F16"), COMPONENTS[component], on(aoffi, ".AOFFI"), on(dc, ".DC")])
    does: |
      let sources = short_sources(2 + aoffi as u32 + dc as u32);
      let lookup = Lookup {
          shape: 2, position: bitcast::<[f32; 3]>([sources[0], sources[1], 0]),
          compares: dc, reference: f32::from_bits(sources[2 + aoffi as u32]), mask: 1 << component, ..
      };
      let words = [if aoffi { guarded(sources[2]) } else { 0 }, 0];
      write_short(raw_field(second), gather_texture(texture_handle(RZ), lookup, false, words), 15, halves);

  # These three invalidate the texture cache, and order its requests. Neither changes a result.
  CCTLT:
    encoding: {PLAIN: 0xebf0}
    fields: {action: 0..=1, handle: 36..=48 as Hex}
    valid: action == 1 || action == 0 && handle == 0
    operands: "handle: u32"
    print: if action == 0 { head([".IVALL"]) } else { syntax([".IVTH"]) }
    does:

  CCTLT.IVTH:
    encoding: {PLAIN: 0xebe8}
    match: {0..=1: 1}
    fields: {handle: 39..=46 as Gpr}
    operands: "handle: u32"
    does:

  STP:
    encoding: {UNGUARDED: 0xeea0}
    fields: {phase: 20..=27 as Hex, waits: 31}
    operands: "phase: u32"
    print: syntax([on(waits, ".WAIT"), PHASES[reuse & 3]])
    does:

  SULD:
    encoding: {SURFACE_TRANSFER: 0xeb00}
    fields: {resident: 30..=32}
    valid: surface_format_exists()
    operands: "resident: Out<bool>, d: u32, address: u32, surface: u32"
    print: surface_transfer_syntax(LOAD_CACHES[cache])
    does: |
      if raw { write_loaded(load_raw()) } else { write_channels(rd, load_formatted(), format) }
      resident = false;

  SUST:
    encoding: {SURFACE_TRANSFER: 0xeb20}
    valid: surface_format_exists()
    operands: "address: u32, d: u32, surface: u32"
    print: surface_transfer_syntax(STORE_CACHES[cache])
    does: if raw { store_raw() } else { store_formatted(format) }

  SURED:
    encoding: {SURFACE: 0xeb40}
    fields: {kind: 20..=22, counts_bytes: 23, operation: 24..=26}
    operands: "address: u32, d: u32, surface: u32"
    print: surface_atomic_syntax(ATOMIC_OPERATIONS[operation])
    does: update_surface(operation, false, rd, RZ);

  SUATOM:
    encoding: {TYPED_SURFACE: 0xea00, SURFACE: 0xea60, SPARSE_SURFACE: 0xeb80}
    fields: {counts_bytes: 28, operation: 29..=32}
    valid: operation < 9 && surface_atomic_exists()
    operands: "resident: Out<bool>, d: u32, address: u32, b: u32, surface: u32"
    print: surface_atomic_syntax(ATOMIC_OPERATIONS[operation])
    does: |
      update_surface(operation, false, rb, rd);
      resident = false;

  SUATOM.CAS:
    encoding: {TYPED_SURFACE: 0xea80, SURFACE: 0xeac0}
    fields: {counts_bytes: 28, unused: 29, resident: 30..=32}
    valid: (raw || !unused && resident == 0) && surface_atomic_exists()
    operands: "resident: Out<bool>, d: u32, address: u32, b: u32, surface: u32"
    print: |
      print_guard(guard);
      print!("SUATOM");
      print_surface_atomic(".CAS");
      operands();
    does: |
      update_surface(0, true, rb, rd);
      resident = false;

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
      print!("{}{}{}{action}", if raw { ".D" } else { ".P" }, on(raw && counts_bytes, ".BA"), DIMENSIONS[dimension]);
      print!("{}{}", on(raw, ATOMIC_KINDS[kind]), CLAMPS[clamp]);
  }

  const fn surface_atomic_syntax(action: &str) {
      head([""]);
      print_surface_atomic(action);
      operands();
  }

  const fn shape_code() -> u32 { raw_field(shape) }

  const fn channel_mask() -> u32 { raw_field(mask) }

  /// A bindless instruction has it in this register.
  const fn texture_handle(register: u32) -> u32 {
      let given = handle_of(!bindless, raw_field(handle), register);
      by_cases(true, given)
  }

  const fn measure_lod() {
      let position = bitcast::<[f32; 3]>(read_position(shape_code(), ra + (shape_code() & 1)));
      let lookup = Lookup { shape: shape_code(), position, detail: implicit_detail(ndv), .. };
      if channel_mask() > 3 { refuse("only its first two results have a known meaning"); }
      write_channels(rd, query_lod(texture_handle(if bindless { rb } else { RZ }), lookup), channel_mask());
  }
