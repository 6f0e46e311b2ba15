# Attributes: the words that pass from stage to stage, each at its own address. A `word` here is an address over 4.
#
# The launch links the stages by their program headers. It gives each word that the next stage reads a place among the
# host's parameters, apart from the position.
state:
  # A byte for each word: 0 for one that the stage before does not write, or else 1 more than its place.
  input_places: "[u32; 64]"
  output_places: "[u32; 64]"
  # A bit for each word that the header declares.
  input_map: "[u32; 8]"
  output_map: "[u32; 8]"
  # The same for those that program A writes, and for those that a passthrough shader passes on.
  first_program_map: "[u32; 8]"
  passed_map: "[u32; 8]"
  # The words of a patch, with its levels, and the vertices that a control shader writes.
  patch_words: u32
  patch_vertices: u32

registers:
  # The generic attributes that program A leaves for B.
  handed: "[u32; 128]"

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

kinds:
  Attribute:
    parameters: "base: u32, offset: i32, width: u32"
    print: |
      print!("a[");
      print_address(base, if base == RZ { offset & 0x3ff } else { offset }, width);
      print!("]");
    read: attribute_address(base, offset)

  Displacement:
    parameters: "code: u32"
    print: |
      if ra != RZ { print_register(ra); }
      let offset = if ra == RZ { code as i32 & 0x3ff } else { (code as i32) << 21 >> 21 };
      if offset != 0 { print!("{}", on(ra != RZ, ", ")); print_signed(offset); }
    read: attribute_address(ra, (code as i32) << 21 >> 21)

instructions:
  ALD:
    encoding: {ATTRIBUTE: 0xefd8}
    fields: {output: 32}
    operands: "d: u32, attribute: u32, #[optional] vertex: u32"
    print: syntax([on(output, ".O"), on(patch, ".P"), on(physical, ".PHYS"), ATTRIBUTE_SIZES[words]])
    does: |
      let access = if patch { Access::PatchLoad } else if output { Access::OutputLoad } else { Access::Load };
      for i in 0..4 {
          if i <= words { r[rd + i] = access_attribute(access, 0, attribute, i, vertex, vertex); }
      }

  # `vertex` is the handle that `OUT` gave.
  AST:
    encoding: {ATTRIBUTE: 0xeff0}
    operands: "attribute: u32, d: u32, #[optional] vertex: u32"
    print: syntax([on(patch, ".P"), on(physical, ".PHYS"), ATTRIBUTE_SIZES[words]])
    does: |
      let access = if patch { Access::PatchStore } else { Access::Store };
      for i in 0..4 {
          if i <= words { _ = access_attribute(access, 0, attribute, i, r[rd + i], r[rd + i]); }
      }

  # The hardware packs the attributes that are declared, and this gives one's place there. Here that is its address.
  AL2P:
    encoding: {PLAIN: 0xefa0}
    fields: {offset: 20..=30 as Displacement, output: 32, extra: 44..=46, words: 47..=48}
    operands: "extra: bool, d: Out<u32>, offset: u32"
    print: syntax([on(output, ".O"), ATTRIBUTE_SIZES[words]])
    does: |
      if program_stage == ProgramStage::Compute { refuse(NO_STAGE); }
      if raw_field(extra) != PT { refuse("the meaning of its predicate is not known"); }
      d = offset;

  # It finds a vertex in the buffer between two stages. Here a vertex's handle is its number.
  ISBERD:
    encoding: {MEMORY: 0xefd0}
    fields: {skew: 31, output: 32, area: 33..=34, size: 47..=48}
    values: {offset: 0}
    valid: size != 3
    operands: "d: Out<u32>, address: u32"
    print: |
      syntax([on(output, ".O"), ["", ".PATCH", ".PRIM", ".ATTR"][area], on(skew, ".SKEW"), ["", ".U16", ".32"][size]])
    does: |
      if program_stage == ProgramStage::Compute { refuse(NO_STAGE); }
      if skew || output || area != 0 { refuse("it reads the buffer between two stages as bytes"); }
      d = address;

functions: |
  const ATTRIBUTE_SIZES: [&str; 4] = ["", ".64", ".96", ".128"];

  const PRIMITIVE_ID: u32 = 0x60 / 4;
  const LAYER: u32 = 0x64 / 4;
  const VIEWPORT: u32 = 0x68 / 4;
  const POINT_SIZE: u32 = 0x6c / 4;
  const POSITION: u32 = 0x70 / 4;
  const GENERICS: u32 = 0x80 / 4;
  const COLOURS: u32 = 0x280 / 4;
  const BACK_COLOURS: u32 = 0x2a0 / 4;
  const DISTANCES: u32 = 0x2c0 / 4;
  const POINT_COORDINATES: u32 = 0x2e0 / 4;
  const DOMAIN_POINT: u32 = 0x2f0 / 4;
  const INSTANCE_ID: u32 = 0x2f8 / 4;
  const VERTEX_ID: u32 = 0x2fc / 4;
  const TEXTURE_COORDINATES: u32 = 0x300 / 4;
  const VIEWPORT_MASK: u32 = 0x3a0 / 4;
  const FRONT_FACE: u32 = 0x3fc / 4;
  /// A patch starts with six levels. Compilers start its values after those, or two words later.
  const LEVELS: u32 = 6;
  const PATCH_VALUES: u32 = 8;

  enum Access { Load, OutputLoad, PatchLoad, Store, PatchStore, Interpolate, Pass }

  /// The low bits stay apart, so that an index of whole vectors is seen to reach only one word of each.
  fn attribute_address(base: u32, offset: i32) -> u32 {
      let (index, offset) = (r[base], offset as u32);
      if base == RZ {
          offset & 0x3ff
      } else if constant_or(index & 15, 1) == 0 {
          index + (offset & !15) | offset & 15
      } else {
          index + offset
      }
  }

  fn is_in_run(word: u32, first: u32, count: u32) -> bool {
      word - first < count
  }

  fn input_place(word: u32) -> u32 {
      bits(input_places[word / 4], 8 * (word % 4), 8)
  }

  fn output_place(word: u32) -> u32 {
      bits(output_places[word / 4], 8 * (word % 4), 8)
  }

  fn is_output(word: u32) -> bool {
      bit(output_map[word / 32], word % 32)
  }

  /// A vector that no stage writes is (0, 0, 0, 1), as measured on a Switch.
  fn default_word(word: u32) -> u32 {
      if word % 4 == 3 && is_in_array(word) { ONE } else { 0 }
  }

  fn is_in_array(word: u32) -> bool {
      is_in_run(word, POSITION, POINT_COORDINATES - POSITION) || is_in_run(word, TEXTURE_COORDINATES, 40)
  }

  /// Makes an access `step` words after an address. One that is computed tries each word that it may name, and any other
  /// reads 0. `how`, `a` and `b` go to `access_word`.
  fn access_attribute(access: Access, how: u32, address: u32, step: u32, a: u32, b: u32) -> u32 {
      let known = constant_or(address, u32::MAX);
      let mut found = 0;
      if program_stage == ProgramStage::Compute {
          refuse(NO_STAGE);
      } else if known != u32::MAX {
          found = access_word(access, how, known / 4 + step, a, b);
      } else {
          let search = Search { access, how, step, phase: constant_or(address & 12, 16), address: address & !3, a, b };
          found = search_attributes(search);
      }
      found
  }

  /// `phase` is the address's bits 2 and 3, or 16 if they are not known.
  struct Search { access: Access, how: u32, step: u32, phase: u32, address: u32, a: u32, b: u32 }

  fn search_attributes(search: Search) -> u32 {
      let mut found = 0;
      for row in 0..16 { found |= search_row(search, 16 * row); }
      found
  }

  fn search_row(search: Search, first: u32) -> u32 {
      let mut found = 0;
      for i in 0..16 { found |= try_word(search, first + i); }
      found
  }

  fn try_word(search: Search, word: u32) -> u32 {
      let address = 4 * (word - search.step);
      let is_declared = match search.access {
          Access::PatchLoad | Access::PatchStore => word < patch_words,
          Access::OutputLoad | Access::Store => is_in_array(word) && is_output(word),
          Access::Pass => bit(passed_map[word / 32], word % 32),
          _ => is_in_array(word) && bit(input_map[word / 32], word % 32),
      };
      let may_be_named = is_declared && (search.phase == 16 || search.phase == address & 12);
      if may_be_named && (search.access == Access::Pass || search.address == address) {
          access_word(search.access, search.how, word, search.a, search.b)
      } else {
          0
      }
  }

  /// Copies what a passthrough shader passes on from one of its vertices.
  fn pass_attributes(vertex: u32) {
      _ = search_attributes(Search { access: Access::Pass, phase: 16, a: vertex, .. });
  }

  /// `a` is a load's vertex or a store's word. `interpolate_word` says what an interpolation takes.
  fn access_word(access: Access, how: u32, word: u32, a: u32, b: u32) -> u32 {
      let mut found = 0;
      match access {
          Access::Load => { found = load_word(word, a); }
          Access::OutputLoad => { found = load_output_word(word, a); }
          Access::PatchLoad => { found = access_patch(word, false, a); }
          Access::Store => { store_word(word, a); }
          Access::PatchStore => { _ = access_patch(word, true, a); }
          Access::Interpolate => { found = interpolate_word(word, how, f32::from_bits(a), b).to_bits(); }
          Access::Pass => { store_word(word, load_word(word, a)); }
      }
      found
  }

  fn load_word(word: u32, vertex: u32) -> u32 {
      if program_stage == ProgramStage::Vertex {
          load_vertex_input(word)
      } else if program_stage == ProgramStage::Pixel {
          refuse("a pixel shader reads its attributes with IPA");
          0
      } else if word == PRIMITIVE_ID {
          primitive_id()
      } else if is_in_run(word, DOMAIN_POINT, 2) {
          load_input(true, StageInput::DomainPoint, word - DOMAIN_POINT)
      } else {
          let vertex = min(vertex, input_vertices - 1);
          if input_place(word) == 0 {
              default_word(word)
          } else if is_in_run(word, POSITION, 4) {
              load_input_at(true, StageInput::Position, word - POSITION, vertex)
          } else {
              vertex_value(true, input_place(word) - 1, vertex)
          }
      }
  }

  fn load_vertex_input(word: u32) -> u32 {
      if word == VERTEX_ID {
          load_input(true, StageInput::VertexIndex, 0)
      } else if word == INSTANCE_ID {
          load_input(true, StageInput::InstanceIndex, 0) - load_input(true, StageInput::BaseInstance, 0)
      } else if word == PRIMITIVE_ID {
          primitive_id()
      } else if !is_in_run(word, GENERICS, 128) {
          default_word(word)
      } else if bit(first_program_map[word / 32], word % 32) && !is_in_first_program() {
          handed[word - GENERICS]
      } else {
          load_input(true, StageInput::Attribute, word - GENERICS)
      }
  }

  /// A control shader names the lane whose output it reads. An evaluation shader finds its point among its outputs.
  fn load_output_word(word: u32, lane: u32) -> u32 {
      let is_position = is_in_run(word, POSITION, 4);
      let output = if is_position { Output::Position } else { Output::Parameter };
      let index = if is_position { word - POSITION } else { output_place(word) - 1 };
      if is_in_run(word, DOMAIN_POINT, 2) {
          load_word(word, lane)
      } else if !is_output(word) {
          default_word(word)
      } else if output_place(word) == 0 {
          refuse("its header does not say that this output is read back");
          0
      } else if program_stage == ProgramStage::Control {
          load_output_at(true, output, index, min(lane, patch_vertices - 1))
      } else {
          load_output(true, output, index)
      }
  }

  fn store_word(word: u32, value: u32) {
      if program_stage == ProgramStage::Pixel { refuse("a pixel shader leaves its outputs in registers"); }
      if is_in_run(word, GENERICS, 128) && is_in_first_program() { handed[word - GENERICS] = value; }
      if is_in_run(word, POSITION, 4) {
          export(true, Output::Position, word - POSITION, value);
      } else if output_place(word) != 0 {
          export(true, Output::Parameter, output_place(word) - 1, value);
      }
      if feeds_rasteriser && is_output(word) {
          if word == LAYER { export(true, Output::Layer, 0, value); }
          if word == VIEWPORT { export(true, Output::Viewport, 0, value); }
          if word == POINT_SIZE { export(true, Output::PointSize, 0, value); }
          if is_in_run(word, DISTANCES, 8) { export(true, Output::Clip, word - DISTANCES, value); }
          if word == VIEWPORT_MASK { store_viewport_mask(value & 0xffff); }
      }
  }

  fn store_viewport_mask(mask: u32) {
      if runs_per_viewport {
          viewport_mask = mask;
      } else {
          if bit_count(mask) != 1 { refuse("only a passthrough geometry shader can draw to no viewport, or to several"); }
          export(true, Output::Viewport, 0, find_lsb(mask) & 15);
      }
  }

  /// The two words after the levels go last, so that values which start at a multiple of 16 bytes keep their vectors.
  fn access_patch(word: u32, stores: bool, value: u32) -> u32 {
      let index = if word < LEVELS {
          word
      } else if word < PATCH_VALUES {
          max(patch_words, PATCH_VALUES) - PATCH_VALUES + word - LEVELS
      } else {
          word - PATCH_VALUES
      };
      let output = if word < LEVELS { Output::TessLevel } else { Output::Patch };
      if word >= max(patch_words, LEVELS) {
          0
      } else if stores {
          export(true, output, index, value);
          0
      } else if program_stage == ProgramStage::Control {
          load_output(true, output, index)
      } else {
          load_input(true, if word < LEVELS { StageInput::TessLevel } else { StageInput::Patch }, index)
      }
  }
