# Interpolation, exports and messages: the instructions of vertex and pixel shaders.
state:
  # A vertex shader's PA_CL_VS_OUT_CNTL.
  output_control: u32
  # The primitive of an NGG shader that the host assembles, where it needs a value. Only extensions read it.
  ngg_primitive: u32
  # The vertices of each primitive that an NGG shader exports, and whether a second word has its layer and its viewport.
  primitive_corners: u32
  primitive_layers: bool
  # The size of the ring that the launch's ring offsets stand for, or 0.
  ring_bytes: u32
  # The bits of a pixel shader's DB_SHADER_CONTROL that enable exports.
  depth_control: u32
  colour_exports: "[ColourExport; 8]"
  # Each attribute's SPI_PS_INPUT_CNTL.
  input_controls: "[u32; 32]"
  # Whether a point sprite's t is 1 at its top.
  sprites_rise: bool

registers:
  # What an NGG shader must ask GS_ALLOC_REQ for. It depends on how many lanes translation gives a wave.
  ngg_counts: u32
  # The primitive that it must export.
  given_primitive: u32
  # Bit 0 is set once it has asked, and bit 1 once it has exported.
  ngg_sent: u32
  # Where the ring starts in the draw's scratch.
  ring_start: u32
  # Whether the pixel is kept. The last export with `vm` decides.
  valid: bool

instructions:
  V_INTERP_P1_F32:
    encoding: {VINTRP: 0}
    operands: "vdst: Out<f32>, src1: f32, attribute: u32"
    does: vdst = interpolate_first(attribute, Part::Word, src1);

  V_INTERP_P2_F32:
    encoding: {VINTRP: 1}
    operands: "vdst: InOut<f32>, src1: f32, attribute: u32"
    does: vdst = interpolate_step(attribute, Part::Word, 2, src1, vdst);

  V_INTERP_MOV_F32:
    encoding: {VINTRP: 2}
    operands: "vdst: Out<f32>, parameter: u32, attribute: u32"
    does: |
      vdst = if parameter >= 2 {
          attribute_at(attribute, Part::Word, 0)
      } else if is_steady(attribute) {
          0.0
      } else {
          attribute_slope(attribute, Part::Word, parameter + 1)
      };

  V_INTERP_P1LL_F16:
    encoding: {VINTRP_E64: 0x342}
    generations: {Gcn: ~}
    values: {halves: true}
    operands: "vdst: Out<f32>, src1: f32, attribute: u32"
    does: vdst = interpolate_first(attribute, half_part(attribute), src1);

  V_INTERP_P1LV_F16:
    encoding: {VINTRP_E64: 0x343}
    generations: {Gcn: ~}
    values: {halves: true}
    operands: "vdst: Out<f32>, src1: f32, attribute: u32, src2: f16"
    does: vdst = interpolate_step(attribute, half_part(attribute), 1, src1, f16_to_f32(src2));

  V_INTERP_P2_F16:
    encoding: {VINTRP_E64: 0x35a}
    generations: {Gcn: ~}
    values: {halves: true}
    operands: "vdst: Out<f16>, src1: f32, attribute: u32, src2: f32"
    does: vdst = single_to_half(interpolate_step(attribute, half_part(attribute), 2, src1, src2));

  EXP:
    encoding: {EXP: 0}
    does: |
      let mut words = [0u32; 4];
      for i in 0..4 {
          if bit(exported(), i) { words[i] = read_vgpr(bits(sources, if compr { i / 2 * 8 } else { i * 8 }, 8), false, Addressing::Direct); }
      }
      if shader_stage == ShaderStage::Compute {
          refuse("only a graphics stage has targets to export to");
      } else if shader_stage == ShaderStage::Hull {
          refuse("a hull shader has no targets to export to");
      } else if generation == Gcn && shader_stage == ShaderStage::Export {
          refuse("an ES or a GS has no targets to export to");
      } else if (shader_stage == ShaderStage::Pixel) != (target <= 9) {
          refuse("its target belongs to another stage");
      } else {
          match target {
              0..=7 => export_colour(words),
              8 => export_depth(words),
              9 => {}
              _ if compr => refuse("a vertex shader's export cannot be compressed"),
              12 => export_vector(Output::Position, 0, words),
              13..=15 => export_extra_position(words),
              20 if shader_stage == ShaderStage::Group => export_primitive(words),
              20 => check_primitive(words[0]),
              32..=63 => export_vector(Output::Parameter, 4 * (target - 32), words),
              _ => refuse("its target is not supported"),
          }
          if vm && target <= 9 { valid = active; }
      }

  S_SENDMSG:
    encoding: {SOPP: 0x10}
    operands: "simm16: Message<u16>"
    does: |
      if generation == Gcn {
          send_geometry_message(simm16);
      } else if simm16 & 15 == ORDERED_PS_DONE && shader_stage == ShaderStage::Pixel {
          // The host keeps the order until the shader ends.
      } else if simm16 & 15 != GS_ALLOC_REQ || shader_stage != ShaderStage::Ngg && shader_stage != ShaderStage::Group {
          refuse("of its messages, only an NGG shader's GS_ALLOC_REQ is supported");
      } else if shader_stage == ShaderStage::Group {
          set_mesh_counts(true, bits(m0, 0, 11), bits(m0, 12, 11));
      } else if may_break(true, m0 & 0x7ff7ff == ngg_counts) {
          refuse("the shader changes the count of vertices or primitives, as NGG culling and geometry shaders do");
      } else {
          ngg_sent |= 1;
      }

functions: |
  struct ColourExport {
      /// As in SPI_SHADER_COL_FORMAT. With 0, nothing is exported.
      format: u32,
      target: u32,
      /// The exported channel that each of the target's takes.
      sources: [u32; 4],
      /// A bit for each channel that CB_SHADER_MASK takes from the shader.
      taken: u32,
      holds_integers: bool,
  }

  const ORDERED_PS_DONE: u16 = 7;
  const GS_ALLOC_REQ: u16 = 9;

  /// A register that other lanes of the quad will read. It matters only if one of the four is active.
  fn for_quad(word: u32) -> u32 {
      if shader_stage == ShaderStage::Pixel {
          assume(lane_bit(whole_quads(exec_lo), if wave == Wave64 { whole_quads(exec_hi) } else { 0 }), word)
      } else {
          word
      }
  }

  /// What an interpolation takes of an attribute's word.
  enum Part { Word, Low, High }

  fn input_control(attribute: u32) -> u32 {
      if shader_stage != ShaderStage::Pixel { refuse("only a pixel shader has attributes") }
      if attribute >= 128 { refuse("there are only 32 attributes") }
      input_controls[attribute / 4 % 32]
  }

  /// FLAT_SHADE, and the bit of OFFSET that asks for the default. With both, each vertex's value is passed as it is.
  const INPUT_FLAT: u32 = 0x400;
  const INPUT_DEFAULT: u32 = 0x20;
  const INPUT_PER_VERTEX: u32 = 0x420;
  /// PT_SPRITE_TEX.
  const INPUT_SPRITE: u32 = 0x2_0000;

  fn is_steady(attribute: u32) -> bool {
      let kind = input_control(attribute) & INPUT_PER_VERTEX;
      kind == INPUT_FLAT || kind == INPUT_DEFAULT || input_control(attribute) & INPUT_SPRITE != 0
  }

  /// In FP16_INTERP_MODE a word holds two halves. Without it, `high` would read the upper half of a float.
  const fn half_part(attribute: u32) -> Part {
      if !bit(input_control(attribute), 19) { refuse("its attribute is not in FP16_INTERP_MODE") }
      if high { Part::High } else { Part::Low }
  }

  fn sprite_coordinate(channel: u32) -> f32 {
      if channel >= 2 {
          if channel == 3 { 1.0 } else { 0.0 }
      } else {
          let coordinate = f32::from_bits(load_input(true, StageInput::PointCoordinate, channel));
          if channel == 1 && sprites_rise { fsub(1.0, coordinate) } else { coordinate }
      }
  }

  fn attribute_at(attribute: u32, part: Part, vertex: u32) -> f32 {
      let control = input_control(attribute);
      // USE_DEFAULT_ATTR1 gives the upper half a default of its own.
      let splits = bit(control, 19) && bit(control, 20);
      if splits && part == Part::Word { refuse("it reads a whole word of an attribute whose upper half has a default") }
      if control & INPUT_SPRITE != 0 {
          if part != Part::Word { refuse("it reads a point sprite's coordinate as halves") }
          sprite_coordinate(attribute & 3)
      } else if splits && part == Part::High {
          if bit(control, if attribute & 3 == 3 { 21 } else { 22 }) { 1.0 } else { 0.0 }
      } else if control & INPUT_PER_VERTEX == INPUT_DEFAULT {
          if bit(control, if attribute & 3 == 3 { 8 } else { 9 }) { 1.0 } else { 0.0 }
      } else {
          let word = vertex_value(true, 4 * bits(control, 0, 5) + (attribute & 3), vertex);
          match part {
              Part::Word => f32::from_bits(word),
              Part::Low => f16_to_f32(word & 0xffff),
              Part::High => f16_to_f32(word >> 16),
          }
      }
  }

  /// P10 or P20.
  fn attribute_slope(attribute: u32, part: Part, vertex: u32) -> f32 {
      let far = attribute_at(attribute, part, vertex);
      if input_control(attribute) & INPUT_PER_VERTEX == INPUT_PER_VERTEX { far } else { fsub(far, attribute_at(attribute, part, 0)) }
  }

  /// It is the host's arithmetic in both float modes, as the weights are the host's.
  fn interpolate_step(attribute: u32, part: Part, vertex: u32, weight: f32, sum: f32) -> f32 {
      if is_steady(attribute) { sum } else { fma(attribute_slope(attribute, part, vertex), weight, sum) }
  }

  fn interpolate_first(attribute: u32, part: Part, weight: f32) -> f32 {
      interpolate_step(attribute, part, 1, weight, attribute_at(attribute, part, 0))
  }

  /// A bit for each channel that is given. A compressed word holds two, and either of their bits enables it.
  fn exported() -> u32 {
      if compr { ((enable | enable >> 1) & 5) * 3 } else { enable }
  }

  fn export_vector(output: Output, first: u32, words: [u32; 4]) {
      for i in 0..4 {
          if bit(enable, i) { export(active, output, first + i, words[i]); }
      }
  }

  /// The position exports after the first hold, in order, those of these that are enabled: the point size, the layer and
  /// the viewport; four distances; four more. A distance that clips also culls.
  fn export_extra_position(words: [u32; 4]) {
      let control = output_control;
      let (clip, cull) = (bits(control, 0, 8), bits(control, 8, 8) & !control);
      let mut position = 13;
      if bit(control, 21) {
          if position == target {
              if bit(control, 16) && bit(enable, 0) { export(active, Output::PointSize, 0, words[0]); }
              if bit(control, 18) && bit(enable, 2) { export(active, Output::Layer, 0, bits(words[2], 0, 11)); }
              let (word, low) = if generation == Gcn { (3, 0) } else { (2, 16) };
              if bit(control, 19) && bit(enable, word) { export(active, Output::Viewport, 0, bits(words[word], low, 4)); }
          }
          position += 1;
      }
      for vector in 0..2 {
          if bit(control, 22 + vector) {
              for i in 0..4 {
                  let (index, is_given) = (4 * vector + i, position == target && bit(enable, i));
                  let below = (1 << index) - 1;
                  if is_given && bit(clip, index) { export(active, Output::Clip, bit_count(clip & below), words[i]); }
                  if is_given && bit(cull, index) { export(active, Output::Cull, bit_count(cull & below), words[i]); }
              }
              position += 1;
          }
      }
      if target >= position { refuse("the launch state does not say what this position export holds") }
  }

  /// An NGG shader must plainly keep its rules in a full wave. If it then runs in waves of one lane, where masks hide
  /// more, they are checked as it runs.
  fn may_break(when: bool, holds: bool) -> bool {
      if surely(holds || !when) { false } else { ngg_counts != 0x1001 || when && !holds }
  }

  /// The host assembles primitives itself, so each lane must hand on the one that it was given. Edge flags are ignored.
  fn check_primitive(word: u32) {
      if shader_stage != ShaderStage::Ngg {
          refuse("only an NGG shader exports primitives");
      } else if may_break(active, word & (NULL_PRIMITIVE | 0x1ff7_fdff >> 10 * (3 - primitive_corners)) == given_primitive) {
          refuse("the shader changes its primitives, as NGG culling and geometry shaders do, or its launch lacks `passthrough`");
      } else if lane_exists() && !active {
          refuse("the shader drops primitives, as NGG culling does");
      }
      ngg_sent |= 2;
  }

  const NULL_PRIMITIVE: u32 = 0x8000_0000;

  /// A null primitive has a vertex that no group has.
  fn export_primitive(words: [u32; 4]) {
      for i in 0..3 {
          if i < primitive_corners && bit(enable, 0) { export(active, Output::Index, i, bits(words[0], 10 * i, 9) | words[0] & NULL_PRIMITIVE); }
      }
      if primitive_layers && bit(enable, 1) {
          export(active, Output::Layer, 0, bits(words[1], 17, 3));
          export(active, Output::Viewport, 0, bits(words[1], 20, 4));
      }
  }

  /// The formats from 4 to 8 pack two channels into a word.
  fn unpack_colour(format: u32, half: u32) -> u32 {
      let signed = half as u16 as i16 as i32;
      match format {
          4 => f16_to_f32(half).to_bits(),
          5 => fdiv(u32_to_f32(half), 65535.0).to_bits(),
          6 => fmax(fdiv(i32_to_f32(signed), 32767.0), -1.0).to_bits(),
          7 => half,
          _ => signed as u32,
      }
  }

  fn export_colour(words: [u32; 4]) {
      let colour = colour_exports[target];
      let format = colour.format;
      if format != 0 && enable != 0 {
          if compr != (format >= 4 && format <= 8) { refuse("whether it is compressed does not agree with its colour's format") }
          let (mut channels, mut given) = (words, exported());
          if compr {
              for i in 0..4 { channels[i] = unpack_colour(format, bits(words[i], 16 * (i % 2), 16)); }
          } else if format == 3 && generation == Gcn {
              given &= 9;
          } else if format == 3 {
              (channels[3], given) = (words[1], enable & 1 | (enable & 2) << 2);
          } else if format != 9 {
              given &= (1 << format) - 1;
          }
          // What the format or CB_SHADER_MASK leaves out is 0, or 1 for alpha.
          let taken = colour.taken & match format { 1 => 1, 2 => 3, 3 => 9, _ => 15 };
          let one = if colour.holds_integers { 1 } else { 0x3f80_0000 };
          for i in 0..4 {
              if !bit(taken, i) { channels[i] = if i == 3 { one } else { 0 }; }
          }
          given |= !taken;
          for i in 0..4 {
              let source = colour.sources[i];
              let word = match source { 0 => channels[0], 1 => channels[1], 2 => channels[2], _ => channels[3] };
              if bit(given, source) { export(active, Output::Colour, 4 * colour.target + i, word); }
          }
      }
  }

  /// Compressed, it has the stencil value in its second half and the sample mask in its third.
  fn export_depth(words: [u32; 4]) {
      let control = depth_control;
      if bit(control, 0) && bit(enable, 0) && !compr { export(active, Output::Depth, 0, words[0]); }
      if bit(control, 1) && bit(exported(), 1) { export(active, Output::Stencil, 0, bits(words[1], if compr { 16 } else { 0 }, 8)); }
      if bit(control, 8) && bit(exported(), 2) { export(active, Output::SampleMask, 0, words[2] & 0xffff); }
  }
